//! Builds the objects around a value, from its field up to the root.
//!
//! Satisfying the rules of each holder on the way is the slow part of a search for a witness. But
//! the fields that satisfied a holder once nearly always do so again, also where the same type
//! stands at another path. So they are remembered.

use std::{cell::RefCell, collections::HashMap};

use serde_json::Value;

use super::Examples;
use crate::model::crd::{CelRule, FieldPath, Schema, Step};

#[derive(Default)]
pub struct WayDown {
    /// The other fields of each holder, which made it valid.
    holders: RefCell<HashMap<Holder, Value>>,
}

/// Enough to tell one type from another. A mix-up costs only time, since the object is validated.
#[derive(PartialEq, Eq, Hash)]
struct Holder {
    rules: Vec<CelRule>,
    required: Vec<String>,
    step: Step,
}

impl WayDown {
    /// The first `checked` holders above the value are validated. The caller validates the whole.
    pub fn build(
        &self,
        examples: &Examples,
        root: &Schema,
        at: &FieldPath,
        mut value: Option<Value>,
        checked: usize,
    ) -> Option<Value> {
        let declared = Vec::from_iter(root.along(at));
        let undeclared = declared.last()?.preserves_unknown.then(Schema::anything);
        for (height, (depth, step)) in at.steps().iter().enumerate().rev().enumerate() {
            let holder = declared.get(depth).copied().or(undeclared)?;
            let is_checked = height < checked;
            value = Some(match (step, value) {
                (Step::Items, Some(item)) if !is_checked && holder.item_count.least() <= 1 => {
                    Value::Array(vec![item])
                }
                (Step::Field(name), Some(child))
                    if !holder.rules.is_empty() || !holder.required.is_empty() =>
                {
                    self.around_a_field(examples, holder, name, child, is_checked)?
                }
                (step, child) => examples.around(holder, step, child)?,
            });
        }
        value
    }

    fn around_a_field(
        &self,
        examples: &Examples,
        holder: &Schema,
        name: &str,
        child: Value,
        is_checked: bool,
    ) -> Option<Value> {
        let step = Step::Field(name.to_owned());
        let key = Holder {
            rules: holder.rules.clone(),
            required: holder.required.iter().cloned().collect(),
            step: step.clone(),
        };
        let remembered = self.holders.borrow().get(&key).cloned();
        if let Some(mut object) = remembered {
            if !is_checked {
                object[name] = child;
                return Some(object);
            }
            object[name] = child.clone();
            if examples.admits(holder, &object) {
                return Some(object);
            }
        }
        let object = examples.around(holder, &step, Some(child))?;
        let siblings = FieldPath::root().field(name).set_in(&object, None);
        self.holders.borrow_mut().insert(key, siblings);
        Some(object)
    }
}
