//! A Rust set writes its items in an order of its own, which loses nothing.

use serde_json::Value;

use crate::model::{
    crd::Schema,
    object::{ChangeKind, differences},
};

/// `value`, with the items of each list where `model` has the ones that are most like them.
pub fn in_order_of(model: &Value, value: &Value) -> Value {
    match (model, value) {
        _ if model == value => value.clone(),
        (Value::Object(_), Value::Object(fields)) => {
            fields.iter().map(|(name, own)| (name, in_order_of(&model[name], own))).collect()
        }
        (Value::Array(models), Value::Array(items)) if models.len() == items.len() => {
            let mut left = Vec::from_iter(items);
            let mut take_closest = |model: &Value| {
                let ordered = left.iter().map(|item| in_order_of(model, item)).enumerate();
                let (index, item) = ordered.min_by_key(|(_, item)| losses(model, item))?;
                left.remove(index);
                Some(item)
            };
            models.iter().filter_map(&mut take_closest).collect()
        }
        _ => value.clone(),
    }
}

/// A value that is another counts for more than one that is absent, since it may be another item's.
fn losses(before: &Value, after: &Value) -> (usize, usize) {
    let mut changes = differences(before, after, Schema::anything(), ChangeKind::Altered);
    changes.retain(|change| change.before.is_some());
    (changes.iter().filter(|change| change.after.is_some()).count(), changes.len())
}
