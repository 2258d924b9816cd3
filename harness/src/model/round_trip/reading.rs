//! Gives an object to serde, and finds the place in it that serde fails on.

use serde_json::{Value, json};

use super::{Serde, TripResult};
use crate::model::crd::{FieldPath, Step};

#[derive(Debug, Clone, PartialEq)]
pub struct Failure {
    pub at: FieldPath,
    pub error: SerdeError,
}

#[derive(Debug, Clone, PartialEq)]
pub enum SerdeError {
    /// With serde's message, as are the next three.
    Unreadable(String),
    /// It is a key of the map that serde cannot read.
    UnreadableKey(String),
    Unwritable(String),
    Crashed(String),
    Hangs,
}

impl SerdeError {
    pub fn message(&self) -> &str {
        match self {
            Self::Unreadable(message)
            | Self::UnreadableKey(message)
            | Self::Unwritable(message)
            | Self::Crashed(message) => message,
            Self::Hangs => "",
        }
    }

    /// A type that has crashed too often is no longer asked.
    pub fn was_run(&self) -> bool {
        *self != Self::Unreadable(String::new())
    }

    pub fn is_an_unknown_variant(&self) -> bool {
        self.message().starts_with("unknown variant")
    }

    pub fn duplicate_field(&self) -> Option<&str> {
        self.message().strip_prefix("duplicate field `")?.strip_suffix('`')
    }

    fn missing_field(&self) -> Option<&str> {
        self.message().strip_prefix("missing field `")?.strip_suffix('`')
    }
}

/// Why the operator cannot read what the object has within `place`, if it cannot.
pub fn unreadable(serde: &mut dyn Serde, object: &Value, place: &FieldPath) -> Option<Failure> {
    let mut object = object.clone();
    loop {
        let failure = read(serde, &object)
            .err()
            .filter(|failure| !matches!(failure.error, SerdeError::Unwritable(_)))?;
        let failure = narrow(serde, &object, failure);
        if failure.at.starts_with(place) {
            return Some(failure);
        }
        // serde stops at the first fault, so one elsewhere is taken out of its way.
        let in_the_way = failure.at.ancestors().find(|path| path.find_in(&object).is_some())?;
        if place.starts_with(&in_the_way) {
            return None;
        }
        object = in_the_way.set_in(&object, None);
    }
}

/// What serde writes back.
/// A failure is placed at the value that holds its cause, which may be far above it.
pub fn read(serde: &mut dyn Serde, object: &Value) -> Result<Value, Failure> {
    let (at, error) = match serde.trip(&object.to_string()) {
        TripResult::Written(written) => return Ok(written),
        TripResult::Unreadable { offset, message } => {
            (path_at(object, offset), SerdeError::Unreadable(message))
        }
        TripResult::Unwritable(message) => (FieldPath::root(), SerdeError::Unwritable(message)),
        TripResult::Crashed(how) => (FieldPath::root(), SerdeError::Crashed(how)),
        TripResult::Hangs => (FieldPath::root(), SerdeError::Hangs),
    };
    let at = match error.missing_field() {
        Some(name) => at.field(name),
        None => at,
    };
    Err(Failure { at, error })
}

/// Follows a failure down to the value that causes it.
///
/// Under `flatten`, serde says only that it failed at the end of the struct. So we look for the
/// value whose removal cures the object.
pub fn narrow(serde: &mut dyn Serde, object: &Value, mut failure: Failure) -> Failure {
    if let Some(holder) = failure.at.parent()
        && let Some(place) = place_of_a_missing_field(serde, object, &holder, &failure.error)
    {
        failure.at = place;
    } else if failure.error != SerdeError::Hangs {
        while let Some(child) = child_at_fault(serde, object, &failure) {
            failure.at = child;
        }
    }
    failure
}

/// serde misses a field of a tagged enum only once it has left that enum, so the field may belong to a
/// value below `holder`. It belongs where a misfit draws another error.
fn place_of_a_missing_field(
    serde: &mut dyn Serde,
    object: &Value,
    holder: &FieldPath,
    error: &SerdeError,
) -> Option<FieldPath> {
    let place = holder.field(error.missing_field()?);
    if holder.find_in(object)?.is_object() && place.find_in(object).is_none() {
        let other = read(serde, &place.set_in(object, Some(misfit()))).err();
        if other.is_none_or(|own| {
            own.error != *error && !own.error.message().starts_with("unknown field")
        }) {
            return Some(place);
        }
    }
    holder
        .children_in(object)
        .iter()
        .find_map(|child| place_of_a_missing_field(serde, object, child, error))
}

/// No field reads this, apart from one that takes any JSON.
pub fn misfit() -> Value {
    json!([[{ "?": [] }, true]])
}

fn child_at_fault(serde: &mut dyn Serde, object: &Value, failure: &Failure) -> Option<FieldPath> {
    // serde misses a required field only after it has read the others, and before those that are
    // flattened. So that error leaves open whether the field was at fault.
    let mut required = Vec::new();
    for (step, _) in children(failure.at.find_in(object)?).into_iter().rev() {
        let child = failure.at.then(step);
        match read(serde, &child.set_in(object, None)) {
            Err(other) if other.error == failure.error => {}
            Err(other)
                if other
                    .error
                    .missing_field()
                    .is_some_and(|name| child.last_field() == Some(name)) =>
            {
                required.push(child)
            }
            _ => return Some(child),
        }
    }
    if required.len() < 2 {
        return required.pop();
    }
    // Only the flattened ones are suspects, and serde cannot place an error within those.
    let is_flattened = |child: &FieldPath| {
        read(serde, &child.set_in(object, Some(misfit())))
            .err()
            .is_none_or(|other| other.error != failure.error && !other.at.starts_with(child))
    };
    let position = required.iter().position(is_flattened).unwrap_or(0);
    Some(required.swap_remove(position))
}

fn children(value: &Value) -> Vec<(Step, &Value)> {
    match value {
        Value::Object(fields) => {
            fields.iter().map(|(key, field)| (Step::Field(key.clone()), field)).collect()
        }
        Value::Array(items) => {
            items.iter().enumerate().map(|(index, item)| (Step::Index(index), item)).collect()
        }
        _ => Vec::new(),
    }
}

/// The innermost value whose compact JSON, with its key, touches the offset.
fn path_at(mut value: &Value, mut offset: usize) -> FieldPath {
    let mut path = FieldPath::root();
    'descent: loop {
        // After the bracket, and then after each comma.
        let mut start = 1;
        for (step, child) in children(value) {
            let key_length = match &step {
                Step::Field(key) => Value::from(key.as_str()).to_string().len() + ":".len(),
                _ => 0,
            };
            let end = start + key_length + child.to_string().len();
            if (start..=end).contains(&offset) {
                (path, value, offset) =
                    (path.then(step), child, offset.saturating_sub(start + key_length));
                continue 'descent;
            }
            start = end + 1;
        }
        return path;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[derive(serde::Deserialize)]
    #[expect(dead_code, reason = "only the errors matter")]
    struct Shelf {
        boxes: Vec<Shelf>,
        height: u8,
    }

    #[test]
    fn an_offset_leads_to_the_value_that_serde_stopped_at() {
        let place = |object: Value| {
            let error = serde_json::from_str::<Shelf>(&object.to_string()).err().unwrap();
            path_at(&object, error.column()).to_string()
        };
        assert_eq!(place(json!({ "boxes": [], "height": 256 })), "height");
        assert_eq!(place(json!({ "boxes": { "é": 1 }, "height": 1 })), "boxes");
        assert_eq!(
            place(json!({ "a": "é", "boxes": [{ "boxes": [], "height": 1 }, { "boxes": [] }] })),
            "boxes[1]"
        );
    }
}
