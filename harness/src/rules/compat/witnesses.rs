//! Backs breaks with objects that anyone can try on a cluster.

use crate::{
    diagnostic::{Finding, Severity, Witness},
    model::{
        crd::{Crd, Schema},
        object::{ChangeKind, Evidence, Outcome},
        server::Server,
    },
    support::{prose, threads},
};

/// A search takes time in step with the fields of an object, so a CRD gets this many, divided by those of its widest.
const SEARCH_BUDGET: usize = 100_000;

pub fn attach(server: Server, findings: &mut [Finding], old: &Crd, new: &Crd) {
    let breaks = findings.iter_mut().filter(|finding| finding.severity == Severity::Error);
    let widest = old
        .versions
        .iter()
        .chain(&new.versions)
        .map(|version| widest(&version.schema))
        .fold(1, usize::max);
    let breaks: Vec<_> = breaks.take(SEARCH_BUDGET / widest).collect();
    let witnesses = threads::map(&breaks, |finding| search(server, finding, old, new));
    for (finding, witness) in breaks.into_iter().zip(witnesses) {
        if witness.is_some() && finding.claim.as_ref().is_some_and(|claim| !claim.is_proven) {
            finding.harm("objects like the witness are refused");
        }
        finding.witness = witness;
    }
}

fn widest(schema: &Schema) -> usize {
    let below = schema
        .properties
        .values()
        .map(Box::as_ref)
        .chain(schema.items.as_deref())
        .chain(schema.values());
    below.map(widest).fold(schema.properties.len(), usize::max)
}

fn search(server: Server, finding: &Finding, old: &Crd, new: &Crd) -> Option<Witness> {
    let (path, claim) = (finding.path.as_ref()?, finding.claim.as_ref()?);
    let own = old.version(finding.version.as_deref()?)?;
    // An object cannot be sent in a version that is not served, but it is stored through one that is.
    let mut versions = old
        .versions
        .iter()
        .filter(|version| version.served && (!own.served || version.name == own.name));
    let Evidence { object, path, outcome } =
        versions.find_map(|version| server.find_witness(old, new, version, path, &claim.harm))?;
    let fate = match outcome {
        Outcome::UpdateRefused => "can no longer be updated".to_owned(),
        Outcome::CreateRefused => "can no longer be created".to_owned(),
        Outcome::Changed(change) => {
            let after = change
                .after
                .map_or("nothing".to_owned(), |value| format!("`{}`", prose::value(&value)));
            match change.kind {
                ChangeKind::Lost if path.find_in(&object).is_some() => "loses the value".to_owned(),
                ChangeKind::Lost | ChangeKind::Altered => format!("reads as {after}"),
                ChangeKind::AlteredOnCreate => format!("gets {after} when it is created again"),
            }
        }
    };
    Some(Witness { object, place: path, fate })
}
