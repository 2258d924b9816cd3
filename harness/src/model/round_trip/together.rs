//! The faults that need several values at once: in the fullest objects, in the user's samples, and
//! in long lists.

use serde_json::Value;

use super::{explore::Explorer, observations::Observations};
use crate::model::{
    crd::{FieldPath, Schema},
    object::{ChangeKind, differences},
    trial_objects::in_order_of,
};

/// A set of this many items is written in the same order twice once in 479 million times.
const LONG_LIST: usize = 12;
/// A shorter list is written again until chance is as small as that.
const ORDERS: f64 = 4e8;

/// Where an object comes from. A sample may have a value that serde leaves out as its default.
#[derive(Clone, Copy, PartialEq)]
enum Source {
    MadeUp,
    Sample,
}

impl<'a> Explorer<'a> {
    /// From now on, the fullest objects have at `path` only what these objects have there.
    pub(super) fn substitute(&mut self, path: &FieldPath, readable: &[Value]) {
        let values = readable.iter().filter_map(|object| path.find_in(object).cloned());
        self.substitutes.insert(self.root().general_path(path), values.collect());
    }

    pub(super) fn try_whole_objects(&mut self, smallest: &Value) {
        if !self.subject.parts.contains(FieldPath::ROOT) {
            return;
        }
        for object in self.generator.fullest(smallest, &self.substitutes) {
            self.try_at_once(object, Source::MadeUp);
        }
        // One that cannot be read has a finding of its own.
        for sample in self.subject.samples {
            if self.stored(sample).is_some() && self.rust.read(sample).is_ok() {
                self.try_at_once(sample.clone(), Source::Sample);
            }
        }
    }

    pub(super) fn try_variants(&mut self, base: &Value, path: &FieldPath, node: &Schema) {
        if node.may_have_variants() {
            for object in self.with_each_variant(base, path, node) {
                self.try_at_once(object, Source::MadeUp);
            }
        }
    }

    /// Under `#[serde(tag = ..)]`, serde does not tell a variant's fields, so they come from the source.
    pub(super) fn try_fields_of_variants(&mut self, base: &Value, path: &FieldPath, node: &Schema) {
        let mut names = self.names_in_the_source(path);
        names.retain(|name| !node.properties.contains_key(name));
        if !names.is_empty() {
            for object in self.with_each_variant(base, path, node) {
                self.try_undeclared(&object, path, &names);
            }
        }
    }

    fn with_each_variant(&self, base: &Value, path: &FieldPath, node: &Schema) -> Vec<Value> {
        let values =
            self.generator.full_variants(node, &self.root().general_path(path), &self.substitutes);
        values
            .into_iter()
            .filter_map(|value| self.generator.place(base, path, Some(value)))
            .collect()
    }

    /// A value that serde cannot read hides every other fault, so the object is tried again without it.
    fn try_at_once(&mut self, object: Value, source: Source) {
        let generator = self.generator;
        generator.cure(object, |object| {
            if let Some(reason) = self.rust.stop {
                self.observations.note_gap(FieldPath::ROOT, reason);
                return None;
            }
            let (seen, unreadable) = self.observe(object, source);
            for path in self.observations.news_in(&seen) {
                let shows_it = |own: &Value| self.observe(own, source).0.has_a_fault_at(&path);
                let small = generator.shrink(object.clone(), shows_it).object;
                let (seen, _) = self.observe(&small, source);
                self.observations.adopt(seen, &path);
            }
            unreadable
        });
    }

    /// What this object alone shows, and the place that serde cannot read.
    fn observe(&mut self, object: &Value, source: Source) -> (Observations<'a>, Option<FieldPath>) {
        let mut seen = Observations::new(self.subject);
        match self.rust.read_closely(object) {
            Ok(written) => {
                let trip = seen.note_write(object, FieldPath::ROOT, &in_order_of(object, &written));
                if source == Source::MadeUp {
                    let changes =
                        differences(object, &trip.rewritten, self.root(), ChangeKind::Altered);
                    seen.note_erasures(object, changes);
                }
                (seen, None)
            }
            Err(failure) => {
                seen.note_failure(object, &failure);
                (seen, Some(failure.at))
            }
        }
    }

    /// The server takes a new order for a change, so a status that has one wakes the operator again.
    pub(super) fn try_order(&mut self, base: &Value, path: &FieldPath, node: &Schema) {
        if !path.is_under("status") {
            return;
        }
        let general = self.root().general_path(path);
        let list = self.generator.long_list(node, &general, &self.substitutes, LONG_LIST);
        let Some(Value::Array(items)) = list.filter(|own| own.get(1).is_some()) else { return };
        let orders: f64 = (1..=items.len()).map(|number| number as f64).product();
        let Some(object) = self.generator.place(base, path, Some(items.into())) else { return };
        // A set within the items has a finding of its own.
        let mut order = || {
            let written = self.rust.read(&object).ok()?;
            let (sent, written) =
                (path.find_in(&object)?.as_array()?, path.find_in(&written)?.as_array()?);
            Some(Vec::from_iter(sent.iter().zip(written).map(|(own, item)| in_order_of(own, item))))
        };
        let first = order();
        if (0..ORDERS.log(orders).ceil() as usize).any(|_| order() != first) {
            let pair =
                path.find_in(&object).and_then(Value::as_array).map(|own| Value::from(&own[..2]));
            let small = self.generator.place(base, path, pair).unwrap_or(object);
            self.observations.note_disorder(&small, path);
        }
    }
}
