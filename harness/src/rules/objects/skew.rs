//! Where a baseline's operator and today's do not read each other's objects alike.

use serde_json::Value;

use super::round_trip;
use crate::{
    diagnostic::{Fact, Finding, Witness, rules},
    facts::trials::{SkewGap, SkewObstacle, SkewTrial},
    gather::source::Watch,
    model::{
        crd::FieldPath,
        diff::Edit,
        round_trip::SerdeError,
        skew::{Direction, Fault, FaultKind, GapReason},
    },
    support::prose,
};

rules! {
    Skew;
    UPGRADE_UNREADABLE "upgrade-unreadable" Error {
        "The new operator cannot read an object that the last release read",
        "The server does not validate what it serves. After the upgrade, one such object fails every list and watch of \
         its kind, so the operator stops for everyone.",
        "keep reading what the last release read, and refuse it when you reconcile; or waive this, with a `migration` that corrects such objects first",
    }
    CHANGES_MEANING "upgrade-changes-meaning" Error {
        "The new operator takes a stored object for something else",
        "It passes over a field behind a free-form schema, takes two values for one, or has another default where the \
         schema shows none. Nobody edits the object, and the operator acts on it differently.",
        "read stored objects as the last release did; or waive this, with a `migration` that tells users what to set first",
    }
    ROLLBACK_UNREADABLE "rollback-unreadable" Note {
        "The last release cannot read a status that the new operator can write",
        "The server keeps serving it under the old CRD. After a rollback, one such object fails every list and watch of the \
         old operator. A new variant is ordinary, so this is a note, and the upgrade notes tell users.",
        "publish what `--format notes` says of a rollback; a variant with `#[serde(other)]`, or an `Option`, lets this release read the next one's status",
    }
    ROLLBACK_UNREADABLE_IF_USED "rollback-unreadable-if-used" Note {
        "The last release cannot read what users may now write",
        "As `rollback-unreadable`, but only for users who use the new value, or leave the field out.",
        "publish what `--format notes` says of a rollback",
    }
    NOT_CHECKED "skew-not-checked" Warning {
        "The last release's serde was not run against today's, or only in part",
        "That release no longer builds, a type cannot be reached, or no value was found to try. An upgrade may stop the \
         operator unseen, and the upgrade notes cannot say whether a rollback works. It is a gap.",
        "make it build here, as by installing what its build needs; if it cannot, try an upgrade by hand, and waive this",
    }
}

/// Adds the findings of one trial to the changes since its baseline. A break among those that has the
/// same cause gains the fact instead.
pub fn add_to(changes: &mut Vec<Finding>, trial: &SkewTrial) {
    for fault in &trial.faults {
        match break_that_shows(changes, trial, fault) {
            Some(position) => add_the_fact(&mut changes[position], trial, fault),
            None => changes.push(finding(trial, fault)),
        }
    }
}

/// A change that the witness meets may only follow from the break, as a rename's new field does.
fn break_that_shows(changes: &[Finding], trial: &SkewTrial, fault: &Fault) -> Option<usize> {
    let is_at = |own: &Finding, paths: &[FieldPath]| {
        own.crd.as_ref() == Some(&trial.crd)
            && own.version.as_ref() == Some(&trial.version)
            && own.path.as_ref().is_some_and(|path| paths.contains(path))
    };
    let met = changes.iter().filter(|own| is_at(own, &fault.shown_at));
    let paths = Vec::from_iter(met.filter_map(Finding::follows).chain(&fault.shown_at).cloned());
    // A break that only admits less leaves nothing that the old operator has not seen.
    let can_cause_it = |own: &Finding| {
        trial.direction == Direction::Upgrade
            || matches!(
                own.edit(),
                Some(
                    Edit::FieldRemoved { .. }
                        | Edit::Type { .. }
                        | Edit::EnumValues { .. }
                        | Edit::Junctors { .. }
                )
            )
    };
    let is_a_break = |own: &Finding| matches!(own.fact.as_deref(), Some(Fact::Break(_)));
    let breaks = changes
        .iter()
        .enumerate()
        .filter(|(_, own)| is_at(own, &paths) && is_a_break(own) && can_cause_it(own));
    breaks.min_by_key(|(_, own)| !stops_the_new_operator(own)).map(|(position, _)| position)
}

fn stops_the_new_operator(finding: &Finding) -> bool {
    finding.witness.as_ref().is_some_and(|witness| witness.is_unreadable)
}

fn add_the_fact(shown: &mut Finding, trial: &SkewTrial, fault: &Fault) {
    let own = finding(trial, fault);
    let fact = match (trial.direction, &fault.kind) {
        (Direction::Rollback, _) => format!(
            "after a rollback, {} cannot read what the new release leaves here",
            trial.baseline
        ),
        _ if stops_the_new_operator(shown) => return,
        (_, FaultKind::Unreadable(error, _)) => when_stored(error, Some(trial.watch)),
        _ => own.what,
    };
    shown.harm = Some(Vec::from_iter(shown.harm.take().into_iter().chain([fact])).join("; "));
    if trial.direction == Direction::Upgrade {
        shown.witness = shown.witness.take().or(own.witness);
    }
}

/// For a break of the schema, whose stored objects the server forgives.
pub fn when_stored(error: &SerdeError, watch: Option<Watch>) -> String {
    let outcome = match watch {
        Some(Watch::Guarded) => "is skipped by the new operator",
        _ => "stops the new operator's watch",
    };
    format!("one that is already stored {outcome}, since {}", round_trip::cannot(error))
}

fn finding(trial: &SkewTrial, fault @ Fault { path, object, at, kind, .. }: &Fault) -> Finding {
    let (mut finding, fate) = match kind {
        FaultKind::Unreadable(error, _) => unreadable(trial, fault, error),
        FaultKind::Ignored => {
            (ignored(&trial.baseline, path), "loses the value in the new operator")
        }
        FaultKind::Merged(other) => {
            let what = format!(
                "the new operator takes {} for the same as {}, and {} did not",
                quoted(at.find_in(object)),
                quoted(Some(other)),
                trial.baseline
            );
            (Finding::new(&CHANGES_MEANING, what), "changes its meaning")
        }
        FaultKind::Moved { was, now } => (
            moved(&trial.baseline, at.find_in(object), [was.as_ref(), now.as_ref()]),
            "changes its meaning",
        ),
    };
    finding.about(Fact::Skew(fault.clone())).witness = Some(Box::new(Witness {
        object: object.clone(),
        place: at.clone(),
        fate: fate.to_owned(),
        is_unreadable: trial.direction == Direction::Upgrade
            && matches!(kind, FaultKind::Unreadable(..)),
        ..Witness::default()
    }));
    finding.of(trial.crd.clone()).in_field(&trial.version, path)
}

/// The finding, and what happens to its witness.
fn unreadable(
    SkewTrial { baseline, direction, watch, .. }: &SkewTrial,
    fault: &Fault,
    error: &SerdeError,
) -> (Finding, &'static str) {
    let (rule, what) = match direction {
        Direction::Upgrade => (
            &UPGRADE_UNREADABLE,
            format!("the new operator cannot read an object that {baseline} read"),
        ),
        Direction::Rollback if fault.path.is_under("status") => (
            &ROLLBACK_UNREADABLE,
            format!("{baseline} cannot read a status that the new operator can write"),
        ),
        Direction::Rollback => (
            &ROLLBACK_UNREADABLE_IF_USED,
            format!("{baseline} cannot read an object that users may now write"),
        ),
    };
    let cause = match error {
        SerdeError::Crashed(_) | SerdeError::Hangs => round_trip::cannot(error),
        // All that serde says of an enum without a variant is "expected value".
        _ if error.message() == "expected value" => "the CRD prunes its variant".to_owned(),
        _ => prose::shorten(error.message(), 200),
    };
    let (occasion, fate) = match direction {
        Direction::Upgrade => ("the upgrade", "is stored, and cannot be read after the upgrade"),
        Direction::Rollback => ("a rollback", "is stored, and cannot be read after a rollback"),
    };
    let harm = match watch {
        Watch::Plain => round_trip::STOPS_THE_WATCH,
        Watch::Guarded => round_trip::IS_SKIPPED,
    };
    let mut finding = Finding::new(rule, format!("{what}: {cause}"));
    finding.harm(format!("after {occasion}, {harm}"));
    if *direction == Direction::Upgrade && fault.at.find_in(&fault.object).is_none() {
        finding.help("make it an `Option`, or give it `#[serde(default)]`; if it was renamed, add the old name with `#[serde(alias = ..)]`");
    }
    (finding, fate)
}

fn ignored(baseline: &str, path: &FieldPath) -> Finding {
    let mut finding = Finding::new(
        &CHANGES_MEANING,
        format!("the new operator passes over a value that {baseline} read"),
    );
    finding.harm("stored objects keep it, and it has no effect");
    if let Some(name) = path.last_field() {
        finding.help(format!(
            "if the field was renamed, keep reading the old name with `#[serde(alias = {name:?})]`"
        ));
    }
    finding
}

/// `value` is what the stored object has.
fn moved(baseline: &str, value: Option<&Value>, [was, now]: [Option<&Value>; 2]) -> Finding {
    let [was, now] = [was, now].map(quoted);
    if value.is_some() {
        let what = format!(
            "{baseline} took {} for {was}, and the new operator takes it for {now}",
            quoted(value)
        );
        return Finding::new(&CHANGES_MEANING, what);
    }
    let mut finding = Finding::new(
        &CHANGES_MEANING,
        format!("serde's default was {was} in {baseline}, and is now {now}"),
    );
    finding.harm("every stored object that lacks the field changes its meaning");
    finding
}

fn quoted(value: Option<&Value>) -> String {
    value.map_or("another value".to_owned(), |value| format!("`{}`", prose::value(value)))
}

pub fn gap(SkewGap { baseline, cause }: &SkewGap) -> Finding {
    let (version, path, why, help) = match cause {
        SkewObstacle::DoesNotBuild(error) => {
            let what = format!("the serde of {baseline} was not run: {}", error.cause);
            return Finding::new(&NOT_CHECKED, what).keyed(format!("{baseline} does not build"));
        }
        SkewObstacle::NoOldType(version) => (
            version,
            FieldPath::ROOT,
            "its build has no Rust type for this version".to_owned(),
            "if a feature turns the type on, give `--features`; if it had none, waive this",
        ),
        SkewObstacle::Unreached { version, type_path, why } => {
            let why =
                format!("the serde of `{type_path}` was not run: {}", round_trip::unreached(why).0);
            (version, FieldPath::ROOT, why, "try an upgrade by hand, and waive this")
        }
        SkewObstacle::Untried { version, path, reason: GapReason::Objects(reason) } => {
            let (why, help) = round_trip::untried(*reason);
            (version, path, why, help)
        }
        SkewObstacle::Untried { version, path, reason: GapReason::HiddenDefault } => (
            version,
            path,
            "serde's default, which the schema hides, may have changed".to_owned(),
            "add an object that spells out the old default to `samples`",
        ),
    };
    Finding::new(&NOT_CHECKED, format!("not tried against {baseline}: {why}"))
        .advising(help)
        .in_field(version, path)
}
