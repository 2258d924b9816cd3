//! Turns an object that serde cannot read into one that it can, so that one fault does not hide the
//! others.

use serde_json::Value;

use super::{
    explore::Explorer,
    reading::{self, Failure, Trouble},
    values,
};
use crate::model::crd::Step;

/// The most faults of one object that are worked around.
const MAX_MENDS: usize = 24;

#[derive(Clone, Copy, PartialEq)]
pub enum Staying {
    Stored,
    /// The object need only be one that the operator could write.
    Readable,
}

impl Explorer<'_> {
    /// The mended object, or the last attempt and why it failed.
    pub(super) fn mend(
        &mut self,
        mut object: Value,
        staying: Staying,
    ) -> Result<Value, (Value, Failure)> {
        let mut mends = 0;
        loop {
            let Err(failure) = self.read(&object) else { return Ok(object) };
            let failure = reading::narrow(self, &object, failure);
            if staying == Staying::Stored {
                self.ledger.note_failure(&object, &failure);
            }
            mends += 1;
            match self.past(&object, &failure, staying) {
                Some(better) if mends <= MAX_MENDS => object = better,
                _ => return Err((object, failure)),
            }
        }
    }

    /// The object with another value where it failed, such that serde gets further.
    fn past(&mut self, object: &Value, failure: &Failure, staying: Staying) -> Option<Value> {
        if failure.trouble == Trouble::Hangs || failure.at.is_root() {
            return None;
        }
        for alternative in self.alternatives(object, failure) {
            if staying == Staying::Stored && self.stored(&alternative).is_none() {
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

    fn alternatives(&self, object: &Value, Failure { at, trouble }: &Failure) -> Vec<Value> {
        let node = self.root().at(at);
        let mut replacements =
            node.map(|node| values::candidates(&self.examples, node)).unwrap_or_default();
        let description = node.and_then(|node| node.description.as_deref()).unwrap_or_default();
        replacements.extend(values::guesses(&[trouble.message(), description]));
        let mut alternatives: Vec<_> =
            replacements.into_iter().map(|value| at.set_in(object, Some(value))).collect();

        // It may be the key of a map that serde cannot parse.
        if let Some(map) = at.parent()
            && self.root().at(&map).is_some_and(|map| map.values().is_some())
        {
            let without = at.set_in(object, None);
            for key in values::guesses(&[trouble.message()]).iter().filter_map(Value::as_str) {
                alternatives.push(
                    map.then(Step::Key(key.to_owned()))
                        .set_in(&without, at.find_in(object).cloned()),
                );
            }
        }
        alternatives
    }
}
