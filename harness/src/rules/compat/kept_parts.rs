//! The parts that a manifest keeps for itself are shipped too, so a release compares them.

use crate::{
    diagnostic::Finding,
    facts::baseline::Baseline,
    inventory::Inventory,
    model::crd::{Crd, FieldPath},
    rules,
    store::manifests::Shipped,
};

/// What changed in those parts of today's files since the baseline.
pub fn changes_since(
    baseline: &Baseline,
    today: &[Shipped],
    inventory: &Inventory,
) -> Vec<Finding> {
    let mut findings = Vec::new();
    for new in today {
        let earlier = || baseline.shipped.iter().filter(|old| old.crd.name == new.crd.name);
        let has_moved = |old: &&Shipped| today.iter().all(|other| other.file != old.file);
        let old = earlier().find(|old| old.file == new.file).or_else(|| earlier().find(has_moved));
        let (Some(old), Some(resource)) = (old, inventory.get(&new.crd.name)) else { continue };
        let parts = [&old.kept[..], &new.kept].concat();
        let [was, now] = [old, new].map(|shipped| {
            Crd::new(resource.crd.document.clone(), None)
                .with_parts_of(&shipped.crd.document, &parts)
        });
        findings.extend(
            rules::compat::compare(&was, &now)
                .into_iter()
                .map(|finding| finding.at(new.crd.locate(None, &FieldPath::root()))),
        );
    }
    findings
}
