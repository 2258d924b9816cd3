//! One version's Rust type in a trial: counts what it is asked, and turns an object that it cannot read
//! into one that it can, so that one fault does not hide the others.

use serde_json::{Value, json};

use super::{
    GapReason, Names, Serde, TripResult,
    reading::{self, Failure, SerdeError},
};
use crate::model::{
    crd::{FieldPath, Schema, Step},
    object::apply_defaults,
    trial_objects::{Generator, values},
};

/// For one version of a CRD.
pub const MAX_OBJECTS: usize = 50_000;
/// Each may take a new process.
const MAX_CRASHES: usize = 200;
/// The most faults of one object that are worked around.
const MAX_REPAIRS: usize = 24;

#[derive(Clone, Copy, PartialEq)]
pub enum Goal {
    Stored,
    /// The object need only be one that the operator could write.
    Readable,
}

pub struct TypeUnderTest<'a> {
    pub generator: &'a Generator<'a>,
    serde: &'a mut dyn Serde,
    objects: usize,
    crashes: usize,
    /// Why it should be asked no more.
    pub stop: Option<GapReason>,
}

impl Serde for TypeUnderTest<'_> {
    fn trip(&mut self, json: &str) -> TripResult {
        if self.stop == Some(GapReason::TooManyCrashes) {
            return TripResult::Unreadable { offset: 0, message: String::new() };
        }
        let answer = self.serde.trip(json);
        self.objects += 1;
        self.crashes += usize::from(matches!(answer, TripResult::Crashed(_)));
        if self.crashes > MAX_CRASHES || matches!(answer, TripResult::Hangs) {
            self.stop = Some(GapReason::TooManyCrashes);
        } else if self.objects > MAX_OBJECTS {
            self.stop = Some(GapReason::TooManyObjects);
        }
        answer
    }

    fn names_at(&mut self, path: &FieldPath) -> Names {
        if self.stop.is_some() { Names::default() } else { self.serde.names_at(path) }
    }

    fn debug(&mut self, json: &str) -> String {
        if self.stop.is_some() { String::new() } else { self.serde.debug(json) }
    }
}

impl<'a> TypeUnderTest<'a> {
    pub fn new(generator: &'a Generator<'a>, serde: &'a mut dyn Serde) -> Self {
        Self { generator, serde, objects: 0, crashes: 0, stop: None }
    }

    pub fn root(&self) -> &'a Schema {
        &self.generator.version.schema
    }

    pub fn is_same_place(&self, one: &FieldPath, other: &FieldPath) -> bool {
        self.root().general_path(one) == self.root().general_path(other)
    }

    /// What it writes back, given the object with the schema's defaults.
    pub fn read(&mut self, object: &Value) -> Result<Value, Failure> {
        let mut as_served = object.clone();
        apply_defaults(&mut as_served, self.root());
        reading::read(self, &as_served)
    }

    /// As `read`, with a failure followed down to the value that causes it.
    pub fn read_closely(&mut self, object: &Value) -> Result<Value, Failure> {
        self.read(object).map_err(|failure| reading::narrow(self, object, failure))
    }

    /// The names of the variants, if an enum stands at `path`.
    pub fn variants(&mut self, context: &Value, path: &FieldPath) -> Vec<String> {
        let asked = self.names_at(path).variants;
        if !asked.is_empty() {
            return asked;
        }
        // Behind `flatten` serde asks for nothing, but it still says what it expected.
        let failure = self.read(&path.set_in(context, Some(json!("?")))).err();
        failure.map(|failure| values::variants_in(failure.error.message())).unwrap_or_default()
    }

    /// The repaired object, or the last attempt and why it failed. `seen` gets each failure on the way.
    pub fn repair(
        &mut self,
        mut object: Value,
        goal: Goal,
        mut seen: impl FnMut(&Value, &Failure),
    ) -> Result<Value, (Value, Failure)> {
        let mut repairs = 0;
        loop {
            let Err(failure) = self.read_closely(&object) else { return Ok(object) };
            seen(&object, &failure);
            repairs += 1;
            match self.past(&object, &failure, goal) {
                Some(better) if repairs <= MAX_REPAIRS => object = better,
                _ => return Err((object, failure)),
            }
        }
    }

    /// The object with another value where it failed, such that serde gets further.
    pub fn past(&mut self, object: &Value, failure: &Failure, goal: Goal) -> Option<Value> {
        if failure.error == SerdeError::Hangs || failure.at.is_root() {
            return None;
        }
        for alternative in self.alternatives(object, failure) {
            if goal == Goal::Stored && self.generator.stored(&alternative).is_none() {
                continue;
            }
            let next = self.read_closely(&alternative).err();
            if next.is_none_or(|next| !self.is_same_place(&next.at, &failure.at)) {
                return Some(alternative);
            }
        }
        None
    }

    fn alternatives(&mut self, object: &Value, Failure { at, error }: &Failure) -> Vec<Value> {
        let node = self.root().at(at);
        let mut replacements =
            node.map(|node| values::candidates(&self.generator.examples, node)).unwrap_or_default();
        // Behind a free-form schema, it may be an enum or the tag of one.
        if node.is_none() {
            let variants = self.variants(object, at);
            replacements
                .extend(variants.iter().flat_map(|name| [json!(name), json!({ name: null })]));
        }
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
