//! Judges what serde answered, and keeps the first example of each fault.

use std::collections::{BTreeMap, HashSet};

use serde_json::Value;

use super::{
    Breadth, Exploration, Fault, FaultKind, GapReason, Request, Subject, Untried,
    reading::{Failure, SerdeError},
};
use crate::model::{
    crd::{FieldPath, Schema},
    object::{Cause, Change, Violation},
};

/// What is asked of serde. A path has one fault for each.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
enum Question {
    Survives,
    Reads,
    Keeps,
    IsAccepted,
    IsStored,
    IsTheSameEachTime,
}

pub struct Observations<'a> {
    subject: &'a Subject<'a>,
    faults: BTreeMap<(FieldPath, Question), Fault>,
    gaps: BTreeMap<FieldPath, GapReason>,
    visited: HashSet<FieldPath>,
    /// Where some value went from the server to the operator and back.
    working: HashSet<FieldPath>,
}

/// One value, before and after the operator wrote its object back.
pub struct Trip {
    object: Value,
    /// What the server then stores.
    pub rewritten: Value,
    before: Value,
    after: Value,
    /// Whether `after` is the schema's default for a field that serde left out.
    is_defaulted: bool,
}

impl Trip {
    pub fn is_respelled(&self) -> bool {
        self.before.is_string() && self.after.is_string() && self.before != self.after
    }

    fn has_changed_meaning(&self) -> bool {
        // An `f32` has seven digits.
        let is_near = |before: f64, after: f64| (before - after).abs() <= 1e-6 * before.abs();
        match (self.before.as_f64(), self.after.as_f64()) {
            (Some(before), Some(after)) => !is_near(before, after),
            _ => self.is_defaulted && self.before != self.after,
        }
    }
}

impl<'a> Observations<'a> {
    pub fn new(subject: &'a Subject<'a>) -> Self {
        Self {
            subject,
            faults: BTreeMap::new(),
            gaps: BTreeMap::new(),
            visited: HashSet::new(),
            working: HashSet::new(),
        }
    }

    fn root(&self) -> &'a Schema {
        &self.subject.version.schema
    }

    pub fn is_built_in(&self, path: &FieldPath) -> bool {
        let path = self.root().general_path(path);
        self.subject.built_in.iter().any(|built_in| path.starts_with(built_in))
    }

    /// Behind a free-form schema, the last path that the schema has.
    fn in_schema(&self, at: &FieldPath) -> FieldPath {
        let known = at.ancestors().find_map(|path| Some((self.root().at(&path)?, path)));
        match known {
            Some((node, path)) if node.undeclared().is_some() && node.values().is_none() => {
                self.root().general_path(&path)
            }
            _ => self.root().general_path(at),
        }
    }

    fn add(&mut self, question: Question, object: &Value, at: &FieldPath, kind: FaultKind) {
        let is_users_own = match question {
            // Only the operator writes status, so it meets no value there but its own.
            Question::Survives | Question::Reads | Question::Keeps => {
                !at.is_under("status") && !self.is_built_in(at)
            }
            Question::IsAccepted => !at.parent().is_some_and(|parent| self.is_built_in(&parent)),
            Question::IsStored | Question::IsTheSameEachTime => true,
        };
        if is_users_own && !at.is_under("metadata") {
            let path = self.in_schema(at);
            let fault =
                || Fault { path: path.clone(), object: object.clone(), at: at.clone(), kind };
            self.faults.entry((path.clone(), question)).or_insert_with(fault);
        }
    }

    pub fn has_failed_to_read(&self, path: &FieldPath) -> bool {
        self.faults.contains_key(&(self.in_schema(path), Question::Reads))
    }

    pub fn note_visit(&mut self, path: &FieldPath) {
        self.visited.insert(self.in_schema(path));
    }

    pub fn note_working(&mut self, path: &FieldPath) {
        self.working.insert(self.in_schema(path));
    }

    pub fn note_gap(&mut self, path: &FieldPath, reason: GapReason) {
        if !self.is_built_in(path) {
            self.gaps.entry(self.in_schema(path)).or_insert(reason);
        }
    }

    pub fn note_failure(&mut self, object: &Value, Failure { at, error }: &Failure) {
        let question = match error {
            _ if !error.was_run() => return,
            SerdeError::Unreadable(_) | SerdeError::UnreadableKey(_) => Question::Reads,
            SerdeError::Unwritable(_) => Question::IsAccepted,
            SerdeError::Crashed(_) | SerdeError::Hangs => Question::Survives,
        };
        self.add(question, object, at, FaultKind::Reading(error.clone()));
    }

    /// Sends the server what serde wrote for a stored object.
    pub fn note_write(&mut self, object: &Value, focus: &FieldPath, written: &Value) -> Trip {
        let Subject { server, version, .. } = *self.subject;
        let verdict = server.admit(written, version, None);
        let on_any = verdict
            .violations
            .into_iter()
            .filter(|violation| violation.cause() != Cause::NotChecked)
            .map(|violation| (violation, Request::Any));
        let on_apply = server
            .refusals_of_apply(written, version)
            .into_iter()
            .map(|violation| (violation, Request::ServerSideApply));
        let mut works = focus.find_in(object).is_some_and(|value| !value.is_null());
        for (Violation { path, demand, .. }, request) in on_any.chain(on_apply) {
            works &= self.in_schema(&path) != self.in_schema(focus);
            self.add(
                Question::IsAccepted,
                written,
                &path,
                FaultKind::Refused { demand, request, breadth: Breadth::SomeValues },
            );
        }
        if works {
            self.working.insert(self.in_schema(focus));
        }
        for change in verdict.pruned {
            self.add(Question::IsStored, written, &change.path, FaultKind::Pruned);
        }

        let value = |object| focus.find_in(object).cloned().unwrap_or_default();
        let (before, after) = (value(object), value(&verdict.stored));
        let is_defaulted = value(written).is_null() && !after.is_null();
        Trip { object: object.clone(), rewritten: verdict.stored, before, after, is_defaulted }
    }

    /// What serde wrote for an object that the server refuses at `path`.
    pub fn note_misfit(
        &mut self,
        path: &FieldPath,
        written: &Value,
        causes: &[Cause],
        breadth: Breadth,
    ) {
        let verdict = self.subject.server.admit(written, self.subject.version, None);
        let is_there = |violation: &&Violation| {
            violation.path.starts_with(path)
                && path.starts_with(&violation.path)
                && causes.contains(&violation.cause())
        };
        let Some(Violation { demand, .. }) = verdict.violations.iter().find(is_there) else {
            return;
        };
        if breadth == Breadth::AVariant {
            self.faults.remove(&(self.in_schema(path), Question::IsAccepted));
        }
        self.add(
            Question::IsAccepted,
            written,
            path,
            FaultKind::Refused { demand: demand.clone(), request: Request::Any, breadth },
        );
    }

    /// `made_up` is a key that stands for all that its object does not declare.
    pub fn note_pruning(&mut self, written: &Value, made_up: Option<&FieldPath>) {
        for change in self.subject.server.admit(written, self.subject.version, None).pruned {
            let (at, kind) = match made_up {
                Some(key) if change.path.starts_with(key) => {
                    (key.parent().unwrap_or_default(), FaultKind::OtherKeysPruned)
                }
                _ => (change.path, FaultKind::Pruned),
            };
            self.add(Question::IsStored, written, &at, kind);
        }
    }

    /// One value that is left out may be the field's default, and one that changes may be another
    /// spelling. So a loss takes two values that end alike.
    pub fn note_losses(&mut self, path: &FieldPath, trips: &[Trip]) {
        let scalars: Vec<_> = trips
            .iter()
            .filter(|trip| !trip.before.is_object() && !trip.before.is_array())
            .collect();
        let erased: Vec<_> = scalars.iter().filter(|trip| trip.after.is_null()).collect();
        if let [trip, _, ..] = erased[..] {
            let outermost = path
                .ancestors()
                .take_while(|at| at.find_in(&trip.rewritten).is_none_or(Value::is_null))
                .last();
            return self.add(
                Question::Keeps,
                &trip.object,
                &outermost.unwrap_or_default(),
                FaultKind::Erased,
            );
        }
        let all_end_alike =
            scalars.len() > 1 && scalars.iter().all(|trip| trip.after == scalars[0].after);
        let is_altered = |trip: &&&Trip| {
            trip.has_changed_meaning() || (all_end_alike && trip.before != trip.after)
        };
        if let Some(trip) = scalars.iter().find(is_altered) {
            self.add(Question::Keeps, &trip.object, path, FaultKind::Altered(trip.after.clone()));
        }
    }

    pub fn note_second_trip(&mut self, path: &FieldPath, first: &Trip, written_again: &Value) {
        if let Some(again) = path.find_in(written_again)
            && *again != first.after
        {
            self.add(
                Question::Keeps,
                &first.object,
                path,
                FaultKind::NeverSettles(first.after.clone(), again.clone()),
            );
        }
    }

    /// `changes` are from a stored object to what the server has after the operator wrote it back.
    /// Only texts and items count, since any other value may be a default that serde leaves out.
    pub fn note_erasures(&mut self, object: &Value, changes: Vec<Change>) {
        for Change { path, before, after, .. } in changes {
            let is_any_text = self
                .root()
                .at(&path)
                .is_some_and(|own| own.choices.is_empty() && own.default != before);
            let is_erased = match (before, after.unwrap_or_default()) {
                (Some(Value::String(text)), Value::Null) => is_any_text && !text.is_empty(),
                (Some(Value::Array(all)), Value::Array(left)) => left.len() < all.len(),
                _ => false,
            };
            if is_erased {
                self.add(Question::Keeps, object, &path, FaultKind::Erased);
            }
        }
    }

    pub fn note_disorder(&mut self, object: &Value, list: &FieldPath) {
        self.add(Question::IsTheSameEachTime, object, list, FaultKind::Unordered);
    }

    /// The faults of other observations, at paths where these have none at or above.
    pub fn news_in(&self, other: &Self) -> Vec<FieldPath> {
        let is_known = |path: &FieldPath| self.faults.keys().any(|(own, _)| path.starts_with(own));
        other.faults.keys().map(|(path, _)| path).filter(|path| !is_known(path)).cloned().collect()
    }

    pub fn has_a_fault_at(&self, path: &FieldPath) -> bool {
        self.faults.keys().any(|(own, _)| own == path)
    }

    pub fn adopt(&mut self, other: Self, path: &FieldPath) {
        self.faults.extend(other.faults.into_iter().filter(|((own, _), _)| own == path));
    }

    pub fn close(mut self) -> Exploration {
        let told: HashSet<_> = self.faults.keys().cloned().collect();
        let has = |path: &FieldPath, question: Question| told.contains(&(path.clone(), question));
        // What is pruned or refused is not kept either, and that goes without saying.
        self.faults.retain(|(path, question), _| match question {
            Question::Keeps => !has(path, Question::IsAccepted) && !has(path, Question::IsStored),
            Question::IsAccepted => !has(path, Question::IsStored),
            _ => true,
        });
        for Fault { path, kind, .. } in self.faults.values_mut() {
            if let FaultKind::Refused { breadth: breadth @ Breadth::SomeValues, .. } = kind
                && self.visited.contains(path)
                && !self.working.contains(path)
            {
                *breadth = Breadth::EveryValue;
            }
        }
        Exploration {
            faults: self.faults.into_values().collect(),
            gaps: self.gaps.into_iter().map(|(path, reason)| Untried { path, reason }).collect(),
        }
    }
}
