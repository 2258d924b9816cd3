//! Judges a marker by experiment: the CRDs with it, against the CRDs of a copy without it.

use std::cmp::Ordering;

use crate::{
    config::workaround::State,
    diagnostic::{Finding, Group, Severity},
    facts::markers::{Marker, Verification},
    inventory::{Inventory, Resource},
    model::{
        diff::{self, CrdChange},
        server::Servers,
    },
    rules::compat::{Verdict, wording},
    support::prose,
};

/// The marker's file and its text without the attribute, or why there is nothing to try.
pub fn source_without(marker: &Marker) -> Result<(&str, String), &'static str> {
    if !marker.is_ours {
        return Err("it is in a dependency");
    }
    let (file, range) =
        marker.removable.as_ref().ok_or("only a `schemars` attribute can be taken out")?;
    if !file.is_in_the_workspace() {
        return Err("its file is generated, or outside the workspace");
    }
    let after = &file.text[range.end..];
    let after = after.trim_start().strip_prefix(',').unwrap_or(after);
    Ok((&file.label, format!("{}{after}", &file.text[..range.start])))
}

/// The CRDs of one build, and what the rules and the round trip find in them.
pub struct JudgedBuild<'a> {
    pub servers: Servers,
    pub inventory: &'a Inventory<'a>,
    pub findings: Vec<Finding>,
}

impl JudgedBuild<'_> {
    fn faults(&self) -> impl Iterator<Item = &Finding> {
        self.findings.iter().filter(|finding| {
            finding.rule.group != Group::Convention && finding.severity != Severity::Note
        })
    }
}

/// `without` is the copy's trial, or why it does not build.
pub fn judge(marker: &mut Marker, with: &JudgedBuild, without: Result<&JudgedBuild, &str>) {
    let (state, seen) = match without.map(|without| compare(marker.state, with, without)) {
        Err(cause) => {
            (State::Unknown, format!("the copy without it does not build: {}", first_error(cause)))
        }
        Ok((State::Needless, _)) if !with.inventory.has_every_crd() => (
            State::Unknown,
            "without it, nothing changes in the CRDs that this run could render".to_owned(),
        ),
        Ok(outcome) => outcome,
    };
    if state != marker.state || (state == State::Unknown && without.is_ok()) {
        marker.next_step = next_step(state).to_owned();
    }
    marker.state = state;
    marker.verification = Some(Verification::Seen(seen));
}

fn next_step(state: State) -> &'static str {
    match state {
        State::Needless => "remove it: the CRDs are the same without it",
        State::Harmful => "remove it: the CRDs have fewer faults without it",
        State::Needed | State::Insufficient => "keep it: the CRDs have more faults without it",
        State::Unknown => {
            "the experiment shows the same faults without it; keep it if you want what it changes"
        }
    }
}

fn compare(expected: State, with: &JudgedBuild, without: &JudgedBuild) -> (State, String) {
    let (mut changes, mut breaks) = (Vec::new(), false);
    for resource @ Resource { crd, .. } in with.inventory.finished() {
        match without.inventory.finished().find(|other| other.crd.name == crd.name) {
            Some(other) => {
                let own = diff::between(crd, &other.crd);
                breaks |= own
                    .iter()
                    .any(|change| Verdict::of(change, with.servers, resource.watch()).is_a_break());
                changes.extend(own);
            }
            None => return (State::Needed, format!("without it, `{}` fails to render", crd.name)),
        }
    }
    let state = match (expected, without.faults().count().cmp(&with.faults().count())) {
        // The schema is wrong either way, which a comparison of the two cannot show.
        (State::Insufficient, _) => State::Insufficient,
        _ if changes.is_empty() => State::Needless,
        (_, Ordering::Less) => State::Harmful,
        (_, Ordering::Greater) | (State::Needed, Ordering::Equal) => State::Needed,
        (State::Harmful, Ordering::Equal) if !breaks => State::Harmful,
        // That the CRD changes is not yet a need.
        (_, Ordering::Equal) => State::Unknown,
    };

    let describe = |change: &CrdChange| match change.path() {
        path if path.is_root() => wording::what(change),
        path => format!("`{path}`: {}", wording::what(change)),
    };
    let mut told: Vec<_> = changes.iter().take(3).map(describe).collect();
    if changes.len() > told.len() {
        told.push(format!("and {} more", changes.len() - told.len()));
    }
    for (one, other, verb) in [(with, without, "goes"), (without, with, "comes")] {
        let is_its_own = |fault: &&Finding| {
            other.faults().all(|own| (own.rule, &own.path) != (fault.rule, &fault.path))
        };
        told.extend(one.faults().find(is_its_own).map(|fault| {
            let place = fault.subject().map(|subject| format!(" at {subject}")).unwrap_or_default();
            format!("`{}`{place} {verb}", fault.rule.id)
        }));
    }
    (
        state,
        format!(
            "without it, {}",
            if told.is_empty() { "nothing changes".to_owned() } else { told.join("; ") }
        ),
    )
}

fn first_error(cause: &str) -> String {
    prose::shorten(cause.lines().find(|line| line.starts_with("error")).unwrap_or(cause), 200)
}
