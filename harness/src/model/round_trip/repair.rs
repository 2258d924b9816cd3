//! Turns an object that serde cannot read into one that it can, so that one fault does not hide the
//! others.

use serde_json::Value;

use super::{
    explore::Explorer,
    reading::{self, Failure, SerdeError},
};
use crate::model::{crd::Step, trial_objects::values};

/// The most faults of one object that are worked around.
const MAX_REPAIRS: usize = 24;

#[derive(Clone, Copy, PartialEq)]
pub enum Goal {
    Stored,
    /// The object need only be one that the operator could write.
    Readable,
}

impl Explorer<'_> {
    /// The repaired object, or the last attempt and why it failed.
    pub(super) fn repair(
        &mut self,
        mut object: Value,
        goal: Goal,
    ) -> Result<Value, (Value, Failure)> {
        let mut repairs = 0;
        loop {
            let Err(failure) = self.read(&object) else { return Ok(object) };
            let failure = reading::narrow(self, &object, failure);
            if goal == Goal::Stored {
                self.observations.note_failure(&object, &failure);
            }
            repairs += 1;
            match self.past(&object, &failure, goal) {
                Some(better) if repairs <= MAX_REPAIRS => object = better,
                _ => return Err((object, failure)),
            }
        }
    }

    /// The object with another value where it failed, such that serde gets further.
    fn past(&mut self, object: &Value, failure: &Failure, goal: Goal) -> Option<Value> {
        if failure.error == SerdeError::Hangs || failure.at.is_root() {
            return None;
        }
        for alternative in self.alternatives(object, failure) {
            if goal == Goal::Stored && self.stored(&alternative).is_none() {
                continue;
            }
            let has_moved_on = match self.read(&alternative) {
                Ok(_) => true,
                Err(next) => {
                    let next = reading::narrow(self, &alternative, next);
                    !self.is_same_place(&next.at, &failure.at)
                }
            };
            if has_moved_on {
                return Some(alternative);
            }
        }
        None
    }

    fn alternatives(&self, object: &Value, Failure { at, error }: &Failure) -> Vec<Value> {
        let node = self.root().at(at);
        let mut replacements =
            node.map(|node| values::candidates(self.examples, node)).unwrap_or_default();
        let description = node.and_then(|node| node.description.as_deref()).unwrap_or_default();
        replacements.extend(values::guesses(&[error.message(), description]));
        let mut alternatives: Vec<_> =
            replacements.into_iter().map(|value| at.set_in(object, Some(value))).collect();

        // It may be the key of a map that serde cannot parse.
        if let Some(map) = at.parent()
            && self.root().at(&map).is_some_and(|map| map.values().is_some())
        {
            let without = at.set_in(object, None);
            for key in values::guesses(&[error.message()]).iter().filter_map(Value::as_str) {
                alternatives.push(
                    map.then(Step::Key(key.to_owned()))
                        .set_in(&without, at.find_in(object).cloned()),
                );
            }
        }
        alternatives
    }
}
