//! Walks the source's schema from the top. At each path it starts from an object that the source reads,
//! and changes one value.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use super::{
    Direction, Exploration, FaultKind, GapReason, Side,
    handover::{Handover, Receipt},
    meaning::{self, DefaultChange, Reading, Readings},
    objects::in_samples,
    places::{self, Child, Place},
    record::Record,
};
use crate::model::{
    crd::{FieldPath, Schema},
    object::decode,
    round_trip::{
        GapReason::{NoReadableValue, NoStoredValue},
        Goal, Serde, TypeUnderTest, misfit,
    },
    server::Server,
    trial_objects::{Generator, Substitutes, values},
};

/// Behind a free-form schema, how many lists, maps and flattened structs are followed in a row. serde
/// gives those no name, by which to see that a type is recursive.
const MAX_NAMELESS_LEVELS: usize = 4;

/// `samples` are the user's own objects of this version.
pub fn explore(
    server: Server,
    direction: Direction,
    [source, target]: [Side; 2],
    samples: &[Value],
) -> Exploration {
    let generator = &Generator::new(server, source.crd, source.version, samples);
    let of_the_target = &Generator::new(server, target.crd, target.version, samples);
    let handover = Handover::new(
        direction,
        TypeUnderTest::new(generator, source.serde),
        TypeUnderTest::new(of_the_target, target.serde),
    );
    let record = Record::new(generator, of_the_target);
    let mut walk = Walk {
        generator,
        handover,
        record,
        samples,
        substitutes: Substitutes::new(),
        open_types: Vec::new(),
    };
    walk.start();
    walk.record.close()
}

pub(super) struct Walk<'a> {
    pub generator: &'a Generator<'a>,
    pub handover: Handover<'a>,
    pub record: Record<'a>,
    pub samples: &'a [Value],
    /// For the places that the fullest objects must not fill in by themselves.
    pub substitutes: Substitutes,
    /// The Rust types on the way from a free-form schema down to here.
    open_types: Vec<String>,
}

/// What came of trying a place in one object. In another variant of its holder, more may come of it.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Outcome {
    Tried,
    /// The source reads no value there.
    Unread,
    Untried(GapReason),
}

impl Walk<'_> {
    fn start(&mut self) {
        let Some(smallest) = self.generator.smallest() else {
            return self.record.gap(FieldPath::ROOT, GapReason::Objects(NoStoredValue));
        };
        let base = match self.handover.source.repair(smallest, Goal::Stored, |_, _| {}) {
            Ok(base) => base,
            Err((_, failure)) => {
                return self.record.gap(&failure.at, GapReason::Objects(NoReadableValue));
            }
        };
        self.try_object(&base);
        self.below(std::slice::from_ref(&base), FieldPath::ROOT, self.handover.source.root());
        self.try_whole_objects(&base);
        if let Some(reason) = self.handover.stop() {
            self.record.gap(FieldPath::ROOT, GapReason::Objects(reason));
        }
    }

    /// Records what the target cannot read of the object, if the source reads it.
    pub fn try_object(&mut self, object: &Value) -> Option<Receipt> {
        if self.handover.stop().is_some() {
            return None;
        }
        let receipt = self.handover.deliver(object)?;
        let Some(last) = receipt.failures.last() else { return Some(receipt) };
        self.handover.source.read(object).ok()?;
        for failure in receipt.failures.iter().filter(|own| own.error.was_run()) {
            self.record.failure(&receipt.stored, failure);
        }
        if receipt.reading.is_none() && self.handover.stop().is_none() {
            self.record.gap(&last.at, GapReason::Objects(NoReadableValue));
        }
        Some(receipt)
    }

    /// Tries what is below `path`. Each base has another variant there, and a field may belong to any.
    fn below(&mut self, bases: &[Value], path: &FieldPath, node: &Schema) {
        let mut outcomes = BTreeMap::new();
        for context in bases {
            let mut children = Place { context, path, node }.children(&mut self.handover.source);
            if self.handover.direction == Direction::Upgrade {
                self.try_defaults(context, &children);
            }
            if node.values().is_some() {
                self.try_keys(&Place { context, path, node });
            }
            children.retain(|(own, _)| outcomes.get(own) != Some(&Outcome::Tried));
            let sound = self.sound_scalars(context, &children);
            for (path, node) in &children {
                let outcome = if sound.contains(path) {
                    Outcome::Tried
                } else {
                    self.visit(&Place { context, path, node })
                };
                let known = outcomes.entry(path.clone()).or_insert(outcome);
                if outcome != Outcome::Unread {
                    *known = outcome;
                }
            }
        }
        for (path, outcome) in outcomes {
            if let Outcome::Untried(reason) = outcome {
                self.record.gap(&path, reason);
            }
        }
    }

    fn try_keys(&mut self, map: &Place) {
        for object in map.with_each_key(&mut self.handover.source) {
            if self.handover.source.read(&object).is_err() {
                let value = map.path.find_in(map.context).cloned();
                self.substitutes.insert(self.record.path_of(map.path), Vec::from_iter(value));
            } else if self.generator.stored(&object).is_some() {
                self.try_object(&object);
            }
        }
    }

    fn try_defaults(&mut self, base: &Value, fields: &[Child]) {
        let stored = decode(base, self.handover.source.root());
        let absent =
            Vec::from_iter(fields.iter().filter(|(path, _)| path.find_in(&stored).is_none()));
        if absent.is_empty() {
            return;
        }
        let Some(Receipt { failures, reading: Some(new), .. }) = self.handover.deliver(base) else {
            return;
        };
        let Some(old) = Reading::of(&mut self.handover.source, stored) else { return };
        let readings = &[old, new];
        for (path, node) in absent {
            if failures.iter().any(|own| path.starts_with(&own.at)) {
                continue;
            }
            let values = || {
                let plain = places::plain_values(&self.generator.examples, node);
                [plain, in_samples(self.samples, &self.record.path_of(path)), values::guesses(&[])]
                    .concat()
            };
            match self.handover.change_of_default(path, readings, &values) {
                Some(DefaultChange::Moved(kind)) => self.record.add(&readings[0].given, path, kind),
                Some(DefaultChange::Unproven) => self.record.gap(path, GapReason::HiddenDefault),
                None => {}
            }
        }
    }

    /// Tries each value of one place alone, and then what is below it.
    fn visit(&mut self, place @ &Place { path, node, .. }: &Place) -> Outcome {
        if self.handover.stop().is_some() {
            return Outcome::Unread;
        }
        let objects = self.readable_objects(place);
        let values = objects.iter().flatten().filter_map(|own| path.find_in(&own.given).cloned());
        self.substitutes
            .insert(self.record.path_of(path), values.filter(|own| !own.is_null()).collect());
        let objects = match objects {
            Ok(objects) => objects,
            Err(outcome) => return outcome,
        };
        let is_ignored = meaning::ignores(&mut self.handover.source, path, &objects);
        let bases = Vec::from_iter(objects.iter().map(|own| own.given.clone()));
        let mut readings = Vec::<Readings>::new();
        for old in objects {
            let new = self.try_object(&old.given).and_then(|receipt| receipt.reading_of(path));
            readings
                .extend(new.filter(|new| path.find_in(&new.given).is_some()).map(|new| [old, new]));
        }
        if is_ignored {
            return Outcome::Unread;
        }
        if self.handover.direction == Direction::Upgrade
            && let Some((object, kind)) = self.handover.change_of_values(path, &readings)
        {
            let is_lost = kind == FaultKind::Ignored;
            self.record.add(object, path, kind);
            if is_lost {
                return Outcome::Tried;
            }
        }
        self.descend(bases, path, node);
        Outcome::Tried
    }

    /// Whether both releases have a type of k8s-openapi here, with the same schema. `name` is the source's.
    fn is_kubernetes_own(&mut self, name: &str, path: &FieldPath) -> bool {
        let Handover { source, target, .. } = &mut self.handover;
        let is_built_in = |name: &str| name.starts_with("k8s_openapi::");
        is_built_in(name)
            && is_built_in(&target.names_at(path).type_name)
            && source.root().at(path) == target.root().at(path)
    }

    fn descend(&mut self, mut bases: Vec<Value>, path: &FieldPath, node: &Schema) {
        bases.retain(|base| {
            let served = self.handover.served(base);
            path.find_in(&served).is_some_and(|own| own.is_object() || own.is_array())
        });
        let Some(first) = bases.first() else { return };
        let name = self.handover.source.names_at(path).type_name;
        if self.is_kubernetes_own(&name, path) {
            return;
        }
        let takes_any_json = self.handover.source.read(&path.set_in(first, Some(misfit()))).is_ok();
        // An item must be there to be replaced.
        for base in bases.iter_mut().filter(|base| path.find_in(base) == Some(&json!([]))) {
            path.set(base, Some(json!([null])));
        }
        if self.handover.source.root().at(path).is_some_and(|own| own.children().next().is_some()) {
            self.substitutes.remove(&self.record.path_of(path));
            return self.below(&bases, path, node);
        }
        // Below a value that may be any JSON, one level stands for all.
        let name = if takes_any_json { "any JSON".to_owned() } else { name };
        let nameless_levels = self.open_types.iter().rev().take_while(|own| own.is_empty()).count();
        let is_recursive = if name.is_empty() {
            nameless_levels >= MAX_NAMELESS_LEVELS
        } else {
            self.open_types.contains(&name)
        };
        if is_recursive {
            return;
        }
        self.open_types.push(name);
        self.below(&bases, path, node);
        self.open_types.pop();
    }
}
