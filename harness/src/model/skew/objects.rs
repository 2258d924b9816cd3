//! The objects for one place: those that the server stores and the source reads, with each value there.

use std::collections::HashSet;

use serde_json::Value;

use super::{
    GapReason,
    meaning::Reading,
    places::{self, Place},
    walk::{Outcome, Walk},
};
use crate::model::{
    crd::FieldPath,
    object::decode,
    round_trip::{
        GapReason::{NoReadableValue, NoStoredValue},
        Goal,
    },
};

impl Walk<'_> {
    /// One object for each value, as the source reads it.
    pub(super) fn readable_objects(
        &mut self,
        place @ &Place { path, .. }: &Place,
    ) -> Result<Vec<Reading>, Outcome> {
        let objects = self.objects(place);
        let mut outcome = if objects.is_empty() {
            Outcome::Untried(GapReason::Objects(NoStoredValue))
        } else {
            Outcome::Unread
        };
        let (source, mut readings) = (&mut self.handover.source, Vec::new());
        for mut object in objects {
            let mut failure = source.read_closely(&object).err();
            // An alias cannot stand beside the field's own name.
            if let Some(name) = failure.as_ref().and_then(|own| own.error.duplicate_field()) {
                path.parent().unwrap_or_default().field(name).set(&mut object, None);
                failure = source.read_closely(&object).err();
            }
            if let Some(own) = failure.take_if(|own| !source.is_same_place(&own.at, path)) {
                let goal = if self.generator.stored(&object).is_some() {
                    Goal::Stored
                } else {
                    Goal::Readable
                };
                match source.repair(object.clone(), goal, |_, _| {}) {
                    Ok(repaired) => object = repaired,
                    Err(_) => failure = Some(own),
                }
            }
            match failure {
                None => readings.extend(Reading::of(source, decode(&object, source.root()))),
                Some(own) if places::is_hopeless(&own) => {}
                Some(_) => outcome = Outcome::Untried(GapReason::Objects(NoReadableValue)),
            }
        }
        let has_a_value =
            |own: &Reading| path.find_in(&own.given).is_some_and(|own| !own.is_null());
        if readings.iter().any(has_a_value) { Ok(readings) } else { Err(outcome) }
    }

    /// A CEL rule may tie a value to others in a way that we cannot solve. An object that the server
    /// refuses then stands in: if the target reads even that, the place is checked.
    fn objects(&mut self, place @ &Place { context, path, node }: &Place) -> Vec<Value> {
        let mut values = place.values(&mut self.handover.source);
        values.extend(in_samples(self.samples, &self.record.path_of(path)));
        let (examples, mut seen) = (&self.generator.examples, HashSet::new());
        let (mut stored, mut refused) = (Vec::new(), Vec::new());
        for value in values {
            examples.rest();
            if seen.insert(value.clone()) && examples.admits(node, &value) {
                match self.generator.place(context, path, Some(value.clone())) {
                    Some(object) => stored.push(object),
                    None => refused.push(place.with(value)),
                }
            }
        }
        let has_a_value = |own: &Value| path.find_in(own).is_some_and(|own| !own.is_null());
        if !stored.iter().any(has_a_value) || !node.choices.is_empty() || node.may_have_variants() {
            stored.extend(refused);
        }
        stored
    }
}

/// What the first few samples that have a value at this path of the schema have there.
pub fn in_samples(samples: &[Value], path: &FieldPath) -> Vec<Value> {
    const ENOUGH: usize = 3;
    let values =
        samples.iter().filter_map(|own| path.places_in(own).first()?.find_in(own).cloned());
    values.take(ENOUGH).collect()
}
