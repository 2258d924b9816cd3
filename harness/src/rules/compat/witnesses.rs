//! Backs breaks with objects that anyone can try on a cluster.

use std::collections::HashMap;

use crate::{
    diagnostic::{Finding, Severity, Witness},
    model::{
        crd::Crd,
        object::{ChangeKind, Consequence, Evidence, Search},
        server::Server,
    },
    support::{prose, threads},
};

/// For all the searches of one CRD, in the units of one search's own limit.
const BUDGET: usize = 2_000_000;
/// Each witness is checked against all the CEL rules of its field, so one for every rule would take
/// quadratic time.
const MAX_AT_ONE_PATH: usize = 56;
/// Searches run in parallel, a batch at a time. The budget is checked only between batches, so
/// that the same breaks get a witness on every run.
const BATCH: usize = 8;

pub fn attach(server: Server, findings: &mut [Finding], old: &Crd, new: &Crd) {
    let mut breaks: Vec<_> = findings
        .iter_mut()
        .filter(|it| it.severity == Severity::Error && it.claim.is_some())
        .collect();
    let mut seen = HashMap::new();
    breaks.retain(|it| {
        let count = seen.entry((it.version.clone(), it.path.clone())).or_insert(0);
        *count += 1;
        *count <= MAX_AT_ONE_PATH
    });
    let mut spent = 0;
    for batch in breaks.chunks_mut(BATCH) {
        if spent > BUDGET {
            return;
        }
        let outcomes = threads::map(batch, |finding| {
            let mut effort = 0;
            (search(server, finding, [old, new], &mut effort), effort)
        });
        for (finding, (witness, effort)) in batch.iter_mut().zip(outcomes) {
            spent += effort;
            if witness.is_some() && finding.claim.as_ref().is_some_and(|claim| !claim.is_proven) {
                finding.harm("objects like the witness are refused");
            }
            finding.witness = witness.map(Box::new);
        }
    }
}

fn search(
    server: Server,
    finding: &Finding,
    [old, new]: [&Crd; 2],
    effort: &mut usize,
) -> Option<Witness> {
    let (path, claim) = (finding.path.as_ref()?, finding.claim.as_ref()?);
    let own = old.version(finding.version.as_deref()?)?;
    // An object cannot be sent in a version that is not served, but it is stored through one that
    // is.
    let mut versions = old
        .versions
        .iter()
        .filter(|version| version.served && (!own.served || version.name == own.name));
    versions.find_map(|version| {
        let (evidence, spent) = Search { server, old, new, version, path, harm: &claim.harm }.run();
        *effort += spent;
        evidence.map(witness)
    })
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
