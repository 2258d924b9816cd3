//! What was checked: an entry for each check and scope, and the report's last line.

use std::collections::BTreeMap;

use crate::{
    facts::coverage::{Check, Coverage, Scope, State},
    rules::gaps,
};

/// Ordered so that the one which speaks for several comes last.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Standing {
    Off,
    Done,
    Gap,
}

impl Standing {
    pub fn name(self) -> &'static str {
        match self {
            Self::Off => "off",
            Self::Done => "done",
            Self::Gap => "gap",
        }
    }
}

/// With the first reason, for one that is off or has gaps.
pub fn entries(coverage: &Coverage) -> BTreeMap<(Check, &Scope), (Standing, Option<String>)> {
    let mut entries = BTreeMap::<_, (Standing, _)>::new();
    for (check, scope, state) in coverage.states() {
        let entry = match state {
            State::Done => (Standing::Done, None),
            State::Off(reason) => (Standing::Off, Some(reason.clone())),
            State::Gap(gap) => (Standing::Gap, Some(gaps::finding(scope, gap).message())),
        };
        if entries.get(&(*check, scope)).is_none_or(|(known, _)| *known < entry.0) {
            entries.insert((*check, scope), entry);
        }
    }
    entries
}

/// As in `checked: snapshots, release against v1.4.0; gaps: chart; off: round-trip`.
pub fn last_line(coverage: &Coverage) -> Option<String> {
    let mut checks = BTreeMap::<Check, (Standing, Vec<&str>)>::new();
    for ((check, scope), (standing, _)) in entries(coverage) {
        let (overall, baselines) = checks.entry(check).or_insert((standing, Vec::new()));
        *overall = standing.max(*overall);
        if let Scope::Baseline(name) = scope {
            baselines.push(name);
        }
    }
    let name = |(check, (_, baselines)): (&Check, &(Standing, Vec<&str>))| match &baselines[..] {
        [] => check.name().to_owned(),
        names => format!("{} against {}", check.name(), names.join(" and ")),
    };
    let mut parts = Vec::new();
    for (label, wanted) in
        [("checked", Standing::Done), ("gaps", Standing::Gap), ("off", Standing::Off)]
    {
        let names = Vec::from_iter(checks.iter().filter(|(_, (own, _))| *own == wanted).map(name));
        if !names.is_empty() {
            parts.push(format!("{label}: {}", names.join(", ")));
        }
    }
    (!parts.is_empty()).then(|| parts.join("; "))
}
