//! Reads the text that an edit would leave. The guard in `action` protects bytes, but an alias can
//! change what an object means while all of its bytes stay.

use super::{Contents, Reason, Refusal, contents::Object, target::Target, update::Fate};
use crate::model::crd::Crd;

/// The CRDs that we had must read as was planned, and every other object as it did before.
/// `fates` has one for each whole CRD of `before`.
pub fn require_as_planned(
    target: &Target,
    before: &Contents,
    fates: &[Fate],
    after: &Contents,
) -> Result<(), Refusal> {
    let (mut planned, mut dropped) = (Vec::new(), Vec::new());
    for (crd, fate) in before.whole_crds().zip(fates) {
        match fate {
            Fate::Current(wanted) | Fate::Stale(wanted) => planned.push(&wanted.crd),
            Fate::Dropped(_) => dropped.push(&crd.name),
            Fate::Untouched | Fate::Foreign => {}
        }
    }
    let had_it = |crd: &&Crd| planned.iter().any(|own| own.name == crd.name);
    let written = after.whole_crds().filter(had_it).map(|crd| target.as_compared(crd).normal);
    if after.crds.is_err() || !written.eq(planned.iter().map(|crd| crd.normal.clone())) {
        return Err(target.cannot_be_edited());
    }

    let is_ours = |crd: &Crd| {
        crd.is_whole() && (target.rendered(&crd.name).is_some() || dropped.contains(&&crd.name))
    };
    let [was, now] = [before, after].map(|contents| {
        let crds = contents.crds.iter().flatten().filter(|crd| !is_ours(crd));
        let crds = crds.filter_map(|crd| Some(Object::new(&crd.document, crd.origin.as_ref()?)));
        Vec::from_iter(contents.others.iter().copied().chain(crds))
    });
    let has_changed = |(position, object): &(usize, &Object)| {
        now.get(*position).map(|own| own.meaning) != Some(object.meaning)
    };
    match was.iter().enumerate().find(has_changed) {
        Some((_, object)) => Err(Refusal { line: object.line, reason: Reason::ChangesANeighbour }),
        None => Ok(()),
    }
}
