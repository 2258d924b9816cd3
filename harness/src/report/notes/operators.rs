//! What one release's operator makes of the other's objects. It is told from the trials themselves, so
//! that no level and no waiver changes the verdict.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use serde_json::Value;

use super::{
    Item, Kinds, codes,
    steps::{Step, shell, words},
};
use crate::{
    codec::markdown::code,
    facts::{
        coverage::{Gap, Scope},
        trials::SkewTrial,
    },
    gather::source::Watch,
    model::skew::{Direction, Fault, FaultKind},
    report::Report,
    support::prose,
};

/// The trials against the release that the notes are about.
pub struct Operators<'a> {
    trials: Vec<&'a SkewTrial>,
    /// The CRDs of both releases that were not tried, or only in part.
    pub untried: BTreeSet<&'a str>,
}

/// An object that an operator cannot read.
type Unreadable<'a> = (&'a SkewTrial, &'a Fault, &'a [Option<Value>]);

/// Why the old operator meets an object that it cannot read.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Cause {
    Status,
    Removal,
    Novelty,
}

impl Cause {
    fn headline(self, is_guarded: bool) -> String {
        let headline = match (self, is_guarded) {
            (Self::Novelty, false) => {
                "**A rollback stops the old operator if you use what is new.**"
            }
            (Self::Novelty, true) => {
                "**After a rollback, the old operator skips objects that use what is new.**"
            }
            (_, false) => "**A rollback can stop the old operator,** whatever you set.",
            (_, true) => {
                "**After a rollback, the old operator can skip objects,** whatever you set."
            }
        };
        let objects = match self {
            Self::Status => "a status that the new operator may write",
            Self::Removal => "an object that has lost a removed field",
            Self::Novelty => "these objects",
        };
        format!("{headline} It cannot read {objects}")
    }
}

impl<'a> Operators<'a> {
    pub fn of(report: &'a Report) -> Self {
        let is_ours = |name: &str| report.baselines.first().is_some_and(|own| own.name == name);
        let trials = Vec::from_iter(report.skew.iter().filter(|trial| is_ours(&trial.baseline)));
        let has_a_gap = |crd: &str| {
            report.coverage.gaps().any(|(scope, gap)| {
                *scope == Scope::Crd(crd.to_owned())
                    && matches!(gap, Gap::Skew(own) if is_ours(&own.baseline))
            })
        };
        let released = BTreeSet::from_iter(report.old_crds.iter().map(|crd| &crd.name));
        let old_crds = report
            .crds
            .iter()
            .filter(|crd| released.contains(&crd.name))
            .map(|crd| crd.name.as_str());
        let untried =
            old_crds.filter(|crd| has_a_gap(crd) || trials.iter().all(|own| own.crd != *crd));
        Self { untried: untried.collect(), trials }
    }

    pub fn differ(&self) -> bool {
        self.trials.iter().any(|trial| !trial.faults.is_empty())
    }

    fn faults(&self, direction: Direction) -> impl Iterator<Item = (&'a SkewTrial, &'a Fault)> {
        let trials = self.trials.iter().filter(move |trial| trial.direction == direction);
        trials.flat_map(|trial| trial.faults.iter().map(move |fault| (*trial, fault)))
    }

    fn unreadable(&self, direction: Direction) -> Vec<Unreadable<'a>> {
        let with_values = |(trial, fault): (_, &'a Fault)| match &fault.kind {
            FaultKind::Unreadable(_, values) => Some((trial, fault, &values[..])),
            _ => None,
        };
        self.faults(direction).filter_map(with_values).collect()
    }

    pub fn before_upgrading(&self, kinds: &Kinds) -> Vec<Step> {
        let mut steps = Vec::new();
        let unreadable = self.unreadable(Direction::Upgrade);
        if !unreadable.is_empty() {
            let text = format!(
                "**Correct stored objects before the new operator starts.** It cannot read these, {}:",
                outcome(&unreadable)
            );
            steps.push(vec![text, list(&unreadable, kinds)]);
        }
        let defaults =
            self.faults(Direction::Upgrade).filter_map(|(trial, fault)| match &fault.kind {
                FaultKind::Moved { was: Some(was), .. }
                    if fault.at.find_in(&fault.object).is_none() =>
                {
                    Some(format!(
                        "- **{}** {}",
                        kinds.name(&trial.crd),
                        code(&format!("{}: {was}", fault.path))
                    ))
                }
                _ => None,
            });
        let defaults = Vec::from_iter(BTreeSet::from_iter(defaults));
        if !defaults.is_empty() {
            let text = "**Set the old default** in each object that lacks the field, if it is to stay as it is:";
            steps.push(vec![text.to_owned(), defaults.join("\n")]);
        }
        steps
    }

    /// Empty if the old operator read every object that was tried.
    pub fn after_a_rollback(
        &self,
        items: &[Item],
        can_apply_old_crds: bool,
        kinds: &Kinds,
    ) -> Vec<String> {
        let removals = items.iter().filter(|item| item.loses_values());
        let removed = HashSet::<_>::from_iter(removals.map(|item| (item.crd, item.path())));
        let cause = |(trial, fault, _): &Unreadable| match &fault.path {
            path if path.is_under("status") => Cause::Status,
            path if removed.contains(&(trial.crd.as_str(), path)) => Cause::Removal,
            _ => Cause::Novelty,
        };
        let mut by_cause = BTreeMap::<_, Vec<_>>::new();
        for object in self.unreadable(Direction::Rollback) {
            by_cause.entry(cause(&object)).or_default().push(object);
        }
        let (mut paragraphs, mut commands) = (Vec::new(), BTreeSet::new());
        for (cause, objects) in by_cause {
            let opening =
                format!("{}, {}:", cause.headline(are_skipped(&objects)), outcome(&objects));
            paragraphs.extend([opening, list(&objects, kinds)]);
            commands.extend(objects.iter().map(|(trial, fault, _)| {
                let is_apart = fault.path.is_under("status") && trial.has_status_subresource;
                let flag = if is_apart { " --subresource status" } else { "" };
                format!("kubectl edit {} NAME{flag}", words(&[trial.crd.as_str()].into()))
            }));
        }
        if !commands.is_empty() {
            let crds = if can_apply_old_crds { ", and apply the old CRDs" } else { "" };
            let advice = format!(
                "To roll back, stop the new operator{crds}. Correct each such object before you start the old operator:"
            );
            paragraphs.extend([advice, shell(&Vec::from_iter(commands))]);
        }
        paragraphs
    }
}

fn are_skipped(objects: &[Unreadable]) -> bool {
    objects.iter().all(|(trial, ..)| trial.watch == Watch::Guarded)
}

fn outcome(objects: &[Unreadable]) -> &'static str {
    if are_skipped(objects) {
        "and leaves each such object as it is"
    } else {
        "and one such object stops its work on all of that kind"
    }
}

/// What holds in several versions is said once.
fn list(objects: &[Unreadable], kinds: &Kinds) -> String {
    let line = |(trial, fault, values): &Unreadable| {
        format!("- **{}** {}.", kinds.name(&trial.crd), which(fault, values))
    };
    Vec::from_iter(BTreeSet::from_iter(objects.iter().map(line))).join("\n")
}

fn which(Fault { path, kind, .. }: &Fault, values: &[Option<Value>]) -> String {
    let (field, set) =
        (code(&path.to_string()), Vec::from_iter(values.iter().flatten().map(prose::value)));
    let are_all = matches!(kind, FaultKind::Unreadable(error, _) if error.is_an_unknown_variant());
    let with = (!set.is_empty()).then(|| {
        if are_all {
            format!("with {} in {field}", codes(set))
        } else {
            format!("with a value like {} in {field}", codes(set))
        }
    });
    let without = values.contains(&None).then(|| format!("without {field}"));
    Vec::from_iter(with.into_iter().chain(without)).join(", or ")
}

/// An error of an upgrade, without its field and its full stop.
pub fn sentence(Fault { object, at, kind, .. }: &Fault) -> String {
    let quoted = |value: Option<&Value>| {
        value.map_or("another value".to_owned(), |own| code(&prose::value(own)))
    };
    match (kind, at.find_in(object)) {
        (FaultKind::Unreadable(..), None) => "the operator now needs it".to_owned(),
        (FaultKind::Unreadable(..), value) => {
            format!("the operator can no longer read a value like {}", quoted(value))
        }
        (FaultKind::Ignored, _) => "the operator no longer reads it".to_owned(),
        (FaultKind::Merged(other), value) => {
            format!("{} now means the same as {}", quoted(value), quoted(Some(other)))
        }
        (FaultKind::Moved { was, now }, None) => {
            format!(
                "the default was {}, and is now {}, for stored objects too",
                quoted(was.as_ref()),
                quoted(now.as_ref())
            )
        }
        (FaultKind::Moved { was, now }, value) => {
            format!(
                "{} meant {}, and now means {}",
                quoted(value),
                quoted(was.as_ref()),
                quoted(now.as_ref())
            )
        }
    }
}
