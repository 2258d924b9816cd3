//! Backs breaks with objects that anyone can try on a cluster.

use super::{Comparison, verdict};
use crate::{
    diagnostic::Witness,
    model::{
        diff::CrdChange,
        object::{ChangeKind, Consequence, Evidence, Harm, Search},
    },
    support::{prose, threads},
};

/// For all the searches of one CRD, in the units of one search's own limit.
const BUDGET: usize = 2_000_000;
/// Searches run in parallel, a batch at a time. The budget is checked only between batches, so
/// that the same breaks get a witness on every run.
const BATCH: usize = 8;

/// For each change, its witness if it is a break and we find one.
pub fn find(comparison: &Comparison, changes: &[CrdChange]) -> Vec<Option<Witness>> {
    let mut witnesses = vec![None; changes.len()];
    let breaks: Vec<_> = changes
        .iter()
        .enumerate()
        .filter(|(_, change)| comparison.verdict(change).is_a_break())
        .filter_map(|(position, change)| {
            Some((position, change, verdict::harm_to_show(&change.edit)?))
        })
        .collect();
    let mut spent = 0;
    for batch in breaks.chunks(BATCH) {
        if spent > BUDGET {
            break;
        }
        let searches = threads::map(batch, |(_, change, harm)| search(comparison, change, harm));
        for ((position, ..), (witness, effort)) in batch.iter().zip(searches) {
            spent += effort;
            witnesses[*position] = witness;
        }
    }
    witnesses
}

/// With the effort that it took.
fn search(
    &Comparison { servers, old, new, .. }: &Comparison,
    change: &CrdChange,
    harm: &Harm,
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
        let (evidence, spent) =
            Search { server: servers.newest(), old, new, version, path: change.path(), harm }.run();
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
    Witness { object, place: path, fate, update }
}
