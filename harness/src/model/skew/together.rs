//! The failures that need several values at once: in the fullest objects, and in the user's samples.

use serde_json::Value;

use super::walk::Walk;
use crate::model::round_trip::Goal;

/// From one of the fullest objects.
const MAX_REMOVALS: usize = 24;

impl Walk<'_> {
    pub(super) fn try_whole_objects(&mut self, smallest: &Value) {
        for object in self.generator.fullest(smallest, &self.substitutes) {
            if let Some(readable) = self.readable_part(object) {
                self.try_whole(&readable);
            }
        }
        for sample in self.samples.iter().filter(|own| self.generator.stored(own).is_some()) {
            self.try_whole(sample);
        }
    }

    /// Without the values that the source does not read beside the others.
    fn readable_part(&mut self, mut object: Value) -> Option<Value> {
        for _ in 0..MAX_REMOVALS {
            let (attempt, failure) =
                match self.handover.source.repair(object, Goal::Stored, |_, _| {}) {
                    Ok(readable) => return Some(readable),
                    Err(unrepaired) => unrepaired,
                };
            let mut flaw = Some(failure.at);
            object = self.generator.cure(attempt, |_| flaw.take())?;
        }
        None
    }

    fn try_whole(&mut self, object: &Value) {
        let failures = self.handover.deliver(object).map(|own| own.failures).unwrap_or_default();
        for failure in failures {
            if self.record.has_a_fault_at(&failure.at) {
                continue;
            }
            let path = self.record.path_of(&failure.at);
            let still_fails = |own: &Value| {
                let failures =
                    self.handover.deliver(own).map(|own| own.failures).unwrap_or_default();
                failures.iter().any(|own| self.record.path_of(&own.at) == path)
                    && self.handover.source.read(own).is_ok()
            };
            let small = self.generator.shrink(object.clone(), still_fails).object;
            self.try_object(&small);
        }
    }
}
