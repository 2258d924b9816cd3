//! Fills a prover's sketch out to a value.

use std::collections::BTreeMap;

use serde_json::Value;

use super::Examples;
use crate::model::{
    cel::Want,
    crd::{FieldPath, Schema, Step, Type},
};

impl Examples {
    /// A value of `schema` with what the sketch wants, if we find one.
    pub fn after(&self, sketch: &[(FieldPath, Want)], schema: &Schema) -> Option<Value> {
        self.filled(&Vec::from_iter(sketch.iter().map(|(path, want)| (path.steps(), want))), schema)
    }

    fn filled(&self, wants: &[(&[Step], &Want)], schema: &Schema) -> Option<Value> {
        let (mut size, mut below) = (0, BTreeMap::<_, Vec<_>>::new());
        for (steps, want) in wants {
            match (steps.split_first(), want) {
                (Some((step, rest)), _) => below.entry(step).or_default().push((rest, *want)),
                (None, Want::Value(value)) => return Some(value.clone()),
                (None, Want::Size(wanted)) => size = *wanted,
                (None, Want::Absent | Want::Present) => {}
            }
        }
        let has_a_size =
            wants.iter().any(|(steps, want)| steps.is_empty() && matches!(want, Want::Size(_)));
        match schema.kind {
            Some(Type::Array) if has_a_size || !below.is_empty() => {
                let items = below
                    .values()
                    .map(|wants| self.filled(wants, schema.items.as_deref()?))
                    .collect::<Option<_>>()?;
                self.list_of(schema, items, size.max(schema.item_count.least()))
            }
            Some(Type::Object) if has_a_size || !below.is_empty() => {
                let mut pins = Vec::new();
                for (step, wants) in below {
                    let (Step::Field(name) | Step::Key(name)) = step else { return None };
                    let is_absent = wants
                        .iter()
                        .any(|(steps, want)| steps.is_empty() && **want == Want::Absent);
                    pins.push((
                        name.clone(),
                        if is_absent {
                            None
                        } else {
                            Some(self.filled(&wants, schema.for_key(name)?)?)
                        },
                    ));
                }
                let missing = size.min(super::MAX_ITEMS)
                    - pins.iter().filter(|(_, value)| value.is_some()).count() as i64;
                pins.extend((0..missing).map(|number| {
                    (format!("key{number}"), schema.values().and_then(|values| self.first(values)))
                }));
                self.object_with(
                    schema,
                    &Vec::from_iter(
                        pins.iter().map(|(name, value)| (name.as_str(), value.clone())),
                    ),
                )
            }
            _ => self.first(schema),
        }
    }
}
