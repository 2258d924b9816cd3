//! Keeps one fault for each path, and what could not be tried.

use std::collections::BTreeMap;

use serde_json::Value;

use super::{Exploration, Fault, FaultKind, GapReason, handover::overlap, places::ANY_KEY};
use crate::model::{
    crd::{FieldPath, Step},
    object::{Cause, ChangeKind, differences},
    round_trip::{self, Failure},
    trial_objects::Generator,
};

pub struct Record<'a> {
    source: &'a Generator<'a>,
    target: &'a Generator<'a>,
    faults: BTreeMap<FieldPath, Fault>,
    gaps: BTreeMap<FieldPath, GapReason>,
}

impl<'a> Record<'a> {
    pub fn new(source: &'a Generator<'a>, target: &'a Generator<'a>) -> Self {
        Self { source, target, faults: BTreeMap::new(), gaps: BTreeMap::new() }
    }

    pub fn path_of(&self, place: &FieldPath) -> FieldPath {
        let path = self.source.version.schema.general_path(place);
        let general = |step: &Step| match step {
            Step::Field(name) if name == ANY_KEY => Step::Values,
            other => other.clone(),
        };
        path.steps().iter().map(general).collect()
    }

    pub fn has_a_fault_at(&self, place: &FieldPath) -> bool {
        self.faults.contains_key(&self.path_of(place))
    }

    pub fn gap(&mut self, place: &FieldPath, reason: GapReason) {
        self.gaps.entry(self.path_of(place)).or_insert(reason);
    }

    pub fn failure(&mut self, stored: &Value, Failure { at, error }: &Failure) {
        let value = at.find_in(stored).filter(|value| !value.is_null()).cloned();
        self.add(stored, at, FaultKind::Unreadable(error.clone(), vec![value]));
    }

    /// An object that the server may refuse is no witness, so its fault is a gap.
    pub fn add(&mut self, object: &Value, at: &FieldPath, kind: FaultKind) {
        if self.source.stored(object).is_none() {
            return self.gap(at, GapReason::Objects(round_trip::GapReason::NoStoredValue));
        }
        let (path, shown_at) = (self.path_of(at), self.shown_at(object, at));
        let fault =
            Fault { path: path.clone(), object: object.clone(), at: at.clone(), kind, shown_at };
        match self.faults.get_mut(&path) {
            Some(known) => known.take_in(fault),
            None => _ = self.faults.insert(path, fault),
        }
    }

    fn shown_at(&self, object: &Value, at: &FieldPath) -> Vec<FieldPath> {
        let Generator { server, version, .. } = self.target;
        let admission = server.admit(object, version, None);
        // A rule on the holder may be about any of its fields.
        let refused = admission.violations.into_iter().filter(|own| {
            own.path.starts_with(at) || (at.starts_with(&own.path) && own.cause() != Cause::Rule)
        });
        let changed = differences(
            object,
            &admission.stored,
            &self.source.version.schema,
            ChangeKind::Altered,
        );
        let places = refused.map(|own| own.path).chain(changed.into_iter().map(|own| own.path));
        places.filter(|place| overlap(place, at)).map(|place| self.path_of(&place)).collect()
    }

    pub fn close(self) -> Exploration {
        let has_a_fault_within = |path: &FieldPath| {
            self.faults.range(path..).take_while(|(own, _)| own.starts_with(path)).count() > 1
        };
        // A struct's default moves with that of each of its fields.
        let is_explained = |fault: &&Fault| {
            matches!(fault.kind, FaultKind::Moved { .. }) && has_a_fault_within(&fault.path)
        };
        let faults = self.faults.values().filter(|fault| !is_explained(fault)).cloned().collect();
        let is_settled = |(path, reason): &(FieldPath, GapReason)| {
            *reason == GapReason::Objects(round_trip::GapReason::NoStoredValue)
                && self.faults.contains_key(path)
        };
        Exploration { faults, gaps: self.gaps.into_iter().filter(|gap| !is_settled(gap)).collect() }
    }
}

impl Fault {
    /// Keeps the graver of two faults at one path. One that the schemas do not show is graver, since
    /// nothing else would tell of it.
    fn take_in(&mut self, mut other: Self) {
        let gravity =
            |own: &Self| (own.shown_at.is_empty(), matches!(own.kind, FaultKind::Unreadable(..)));
        if gravity(&other) > gravity(self) {
            std::mem::swap(self, &mut other);
        }
        if let (FaultKind::Unreadable(_, known), FaultKind::Unreadable(error, values)) =
            (&mut self.kind, other.kind)
        {
            let is_a_variant = error.is_an_unknown_variant();
            for value in values {
                if (is_a_variant || value.is_none()) && !known.contains(&value) {
                    known.push(value);
                }
            }
        }
    }
}
