//! Takes an object that one release, the source, left in the cluster to the operator of the other, the target.

use std::collections::HashMap;

use serde_json::Value;

use super::{Direction, meaning::Reading};
use crate::model::{
    crd::FieldPath,
    object::decode,
    round_trip::{Failure, GapReason, Goal, SerdeError, TypeUnderTest},
};

/// The most failures of one object that are worked around.
const MAX_MENDS: usize = 200;

pub struct Handover<'a> {
    pub direction: Direction,
    pub source: TypeUnderTest<'a>,
    pub target: TypeUnderTest<'a>,
    /// By its path in the schema, the value that took the target past a failure.
    mends: HashMap<FieldPath, Option<Value>>,
}

/// What the target made of one object.
pub struct Receipt {
    /// The object as the cluster has it.
    pub stored: Value,
    /// serde stops at the first, so each after that was found with the earlier ones mended.
    pub failures: Vec<Failure>,
    /// Of the mended object. `None` if a failure could not be mended.
    pub reading: Option<Reading>,
}

impl Receipt {
    /// The reading, unless a mend has touched the place.
    pub fn reading_of(self, place: &FieldPath) -> Option<Reading> {
        self.reading.filter(|_| !self.failures.iter().any(|own| overlap(&own.at, place)))
    }
}

pub fn overlap(one: &FieldPath, other: &FieldPath) -> bool {
    one.starts_with(other) || other.starts_with(one)
}

impl<'a> Handover<'a> {
    pub fn new(direction: Direction, source: TypeUnderTest<'a>, target: TypeUnderTest<'a>) -> Self {
        Self { direction, source, target, mends: HashMap::new() }
    }

    pub fn stop(&self) -> Option<GapReason> {
        self.source.stop.or(self.target.stop)
    }

    /// What the server gives the target for a stored object.
    pub fn served(&self, stored: &Value) -> Value {
        decode(stored, self.target.root())
    }

    /// `None` if the source could not have left the object.
    pub fn deliver(&mut self, object: &Value) -> Option<Receipt> {
        let stored = self.left_behind(object)?;
        let (mut given, mut failures) = (self.served(&stored), Vec::new());
        let mut mended_places = Vec::new();
        for _ in 0..MAX_MENDS {
            let failure = match self.target.read_closely(&given) {
                Ok(written) => {
                    return Some(Receipt {
                        stored,
                        failures,
                        reading: Some(Reading { given, written }),
                    });
                }
                // It has read the object, and the round trip says that it cannot write it.
                Err(Failure { error: SerdeError::Unwritable(_), .. }) => {
                    let reading = Some(Reading { given, written: Value::Null });
                    return Some(Receipt { stored, failures, reading });
                }
                Err(failure) => failure,
            };
            let mended = self.mend(&given, &failure);
            // Any other comes from a value that we have put there.
            if !mended_places.iter().any(|place| overlap(place, &failure.at)) {
                failures.push(failure.clone());
            }
            mended_places.push(failure.at);
            let Some(mended) = mended else { break };
            given = mended;
        }
        Some(Receipt { stored, failures, reading: None })
    }

    /// The new operator writes the status itself. Before an upgrade, any earlier release may have written it.
    fn left_behind(&mut self, object: &Value) -> Option<Value> {
        let mut stored = decode(object, self.source.root());
        if self.direction == Direction::Rollback && stored.get("status").is_some() {
            stored["status"] = self.source.read(&stored).ok()?["status"].take();
            stored = decode(&stored, self.source.root());
        }
        Some(stored)
    }

    fn mend(&mut self, given: &Value, failure @ Failure { at, .. }: &Failure) -> Option<Value> {
        if at.is_root() || self.target.stop.is_some() {
            return None;
        }
        let (path, value) = (self.target.root().general_path(at), at.find_in(given));
        if let Some(known) = self.mends.get(&path).filter(|known| known.as_ref() != value) {
            return Some(at.set_in(given, known.clone()));
        }
        let without_it = || {
            let smaller = at.set_in(given, None);
            let is_needed = self.mends.get(&path) == Some(&None);
            (value.is_some() && !is_needed).then_some(smaller)
        };
        let mended = self.target.past(given, failure, Goal::Readable).or_else(without_it)?;
        self.mends.insert(path, at.find_in(&mended).cloned());
        Some(mended)
    }
}
