//! Keeps the work on a large struct near its size. Its scalars get their values all at once, and only
//! those that do not come back unchanged are then tried alone.

use std::collections::HashSet;

use serde_json::Value;

use super::{
    handover::Receipt,
    places::{self, Child},
    walk::Walk,
};
use crate::model::{
    crd::{FieldPath, Type},
    trial_objects::values,
};

impl Walk<'_> {
    /// The scalars whose every value the target reads, and writes back as it is.
    pub(super) fn sound_scalars(&mut self, base: &Value, children: &[Child]) -> HashSet<FieldPath> {
        let mut fields = Vec::new();
        for (path, node) in children {
            if node.int_or_string || !matches!(node.kind, None | Some(Type::Object | Type::Array)) {
                let mut values = places::plain_values(&self.generator.examples, node);
                values.retain(|value| values::fits_its_integer_type(value, node));
                fields.extend((!values.is_empty()).then_some((path, values)));
            }
        }
        for round in 0..fields.iter().map(|(_, values)| values.len()).max().unwrap_or(0) {
            let group = Vec::from_iter(
                fields.iter().filter_map(|(path, own)| Some((*path, own.get(round)?))),
            );
            let suspects = self.suspects_in(base, &group);
            fields.retain(|(path, _)| !suspects.contains(path));
        }
        fields.into_iter().map(|(path, _)| path.clone()).collect()
    }

    fn suspects_in(&mut self, base: &Value, group: &[(&FieldPath, &Value)]) -> HashSet<FieldPath> {
        if group.is_empty() {
            return HashSet::new();
        }
        let mut object = base.clone();
        group.iter().for_each(|(path, value)| path.set(&mut object, Some((*value).clone())));
        if let Some(Receipt { stored, failures, reading: Some(reading) }) =
            self.handover.deliver(&object)
            && failures.iter().all(|own| self.record.has_a_fault_at(&own.at))
        {
            let is_sound = |path: &FieldPath, value: &Value| {
                let is_pruned =
                    path.find_in(&stored).is_some() && path.find_in(&reading.given).is_none();
                let is_kept = path.find_in(&reading.written).unwrap_or(&Value::Null) == value;
                (is_pruned || is_kept) && !failures.iter().any(|own| path.starts_with(&own.at))
            };
            let suspects = group.iter().filter(|(path, value)| !is_sound(path, value));
            return suspects.map(|(path, _)| (*path).clone()).collect();
        }
        match group {
            [(path, _)] => [(*path).clone()].into(),
            _ => group
                .chunks(group.len().div_ceil(2))
                .flat_map(|half| self.suspects_in(base, half))
                .collect(),
        }
    }
}
