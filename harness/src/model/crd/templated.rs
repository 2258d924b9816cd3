//! Values that a Helm action decides, which a CRD from a template may have.

use serde_json::Value;

/// Only Helm knows the value.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Templated;

impl Templated {
    /// What an action reads as. Unicode sets this code point aside for use inside programs, so
    /// nobody's text has it.
    pub const MARK: &str = "\u{fdd0}";
}

/// The value, unless an action decides any part of it.
pub fn known(value: &Value) -> Result<&Value, Templated> {
    let is_known = match value {
        Value::String(text) => !text.contains(Templated::MARK),
        Value::Array(items) => items.iter().all(|item| known(item).is_ok()),
        Value::Object(fields) => {
            fields.iter().all(|(key, field)| !key.contains(Templated::MARK) && known(field).is_ok())
        }
        _ => true,
    };
    if is_known { Ok(value) } else { Err(Templated) }
}
