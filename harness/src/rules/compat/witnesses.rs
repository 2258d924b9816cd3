//! Backs breaks with objects that anyone can try on a cluster.

use super::{Comparison, verdict};
use crate::{
    diagnostic::Witness,
    model::{
        crd::Schema,
        diff::CrdChange,
        object::{ChangeKind, Consequence, Evidence, Harm, MAX_EFFORT, Search, WayDown},
    },
    support::prose,
};

/// What each field and rule of a CRD adds to the effort that its searches may take together.
const BUDGET_FOR_A_NODE: usize = 300;
/// Nearly every witness takes less.
const QUICK_SEARCH: usize = 40_000;

/// For each change, its witness if it is a break and we find one.
///
/// Every break gets a quick search first, so that a few hard ones cannot use up the budget.
pub fn find(comparison: &Comparison, changes: &[CrdChange]) -> Vec<Option<Witness>> {
    let mut witnesses = vec![None; changes.len()];
    let way_down = WayDown::default();
    let mut budget = MAX_EFFORT
        + BUDGET_FOR_A_NODE
            * comparison.old.versions.iter().map(|version| size(&version.schema)).sum::<usize>();
    for limit in [QUICK_SEARCH, MAX_EFFORT] {
        for (change, witness) in changes.iter().zip(&mut witnesses) {
            if witness.is_none()
                && budget > 0
                && comparison.verdict(change).is_a_break()
                && let Some(harm) = verdict::harm_to_show(&change.edit)
            {
                let effort;
                (*witness, effort) = search(comparison, change, &harm, &way_down, limit);
                budget = budget.saturating_sub(effort);
            }
        }
    }
    witnesses
}

fn size(schema: &Schema) -> usize {
    let below = schema
        .properties
        .values()
        .map(Box::as_ref)
        .chain(schema.items.as_deref())
        .chain(schema.values());
    1 + schema.rules.len() + below.map(size).sum::<usize>()
}

/// With the effort that it took.
fn search(
    &Comparison { servers, old, new, .. }: &Comparison,
    change: &CrdChange,
    harm: &Harm,
    way_down: &WayDown,
    limit: usize,
) -> (Option<Witness>, usize) {
    let Some(own) = change.version.as_deref().and_then(|name| old.version(name)) else {
        return (None, 0);
    };
    // An object cannot be sent in a version that is not served, but it is stored through one that
    // is.
    let mut versions = old
        .versions
        .iter()
        .filter(|version| version.served && (!own.served || version.name == own.name));
    let mut effort = 0;
    let evidence = versions.find_map(|version| {
        let (evidence, spent) = Search {
            server: servers.newest(),
            old,
            new,
            version,
            path: change.path(),
            harm,
            way_down,
        }
        .run(limit);
        effort += spent;
        evidence
    });
    (evidence.map(witness), effort)
}

fn witness(Evidence { object, path, outcome }: Evidence) -> Witness {
    let fate = match &outcome {
        Consequence::UpdateRefused => "can no longer be updated".to_owned(),
        Consequence::CreateRefused => "can no longer be created".to_owned(),
        Consequence::TransitionRefused(updated) => {
            format!("can no longer be updated to one {}", Witness::excerpt_of(updated, &path))
        }
        Consequence::Changed(change) => {
            let after = change
                .after
                .as_ref()
                .map_or("nothing".to_owned(), |value| format!("`{}`", prose::value(value)));
            match change.kind {
                ChangeKind::Lost if path.find_in(&object).is_some() => "loses the value".to_owned(),
                ChangeKind::Lost | ChangeKind::Altered => format!("reads as {after}"),
                ChangeKind::AlteredOnCreate => format!("gets {after} when it is created again"),
            }
        }
    };
    let update =
        if let Consequence::TransitionRefused(updated) = outcome { Some(updated) } else { None };
    Witness { object, place: path, fate, update, ..Witness::default() }
}
