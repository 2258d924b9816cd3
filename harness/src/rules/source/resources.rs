//! The rules that need only a CRD, run on the workspace's own, with what its source adds to them.

use std::collections::BTreeSet;

use super::{advice::Extension, attributes, serde_gaps};
use crate::{
    diagnostic::{Finding, Group},
    facts::{baseline::Baseline, markers::Marker, project::Project},
    inventory::{Inventory, Resource},
    model::server::Feature,
    rules::{
        crd::{Known, advice, conventions::LIST_TYPE_MISSING, lint, names},
        releases,
    },
    support::threads,
};

pub fn check(
    project: &Project,
    inventory: &Inventory,
    markers: &[Marker],
    baselines: &[Baseline],
    only_in_charts: &BTreeSet<String>,
) -> Vec<Finding> {
    let (servers, lockfile) = (project.config.kubernetes, &project.gathered.lockfile);
    let per_crd = threads::map(&inventory.resources, |resource| {
        let package = resource.types.first().map(|rust| &rust.name.package);
        let known = Known {
            keys_at: &|version, path| serde_gaps::keys_at(resource, version, path),
            kube: package.and_then(|package| lockfile.version_for(package, "kube-core")),
            is_only_in_charts: only_in_charts.contains(&resource.crd.name),
        };
        let mut findings = lint(&resource.crd, servers, &known);
        for finding in findings.iter_mut().filter(|finding| finding.rule == &LIST_TYPE_MISSING) {
            if let Some(extension) = extension_at(finding, resource, &known) {
                finding.help(extension.for_conditions());
            }
        }
        findings.extend(releases::each_kind(servers, &[Feature::NumberFormats], |server| {
            serde_gaps::check(server, resource, markers)
        }));
        findings.extend(attributes::check(resource, known.kube));
        findings
    });
    let mut findings = per_crd.concat();
    findings.extend(names::check(inventory.resources.iter().map(|resource| &resource.crd)));
    for baseline in baselines {
        drop_advice_that_comes_too_late(&mut findings, baseline);
    }
    findings
}

/// For the type that has the finding's field.
fn extension_at(finding: &Finding, resource: &Resource, known: &Known) -> Option<Extension> {
    let slots = &resource.type_of(finding.version.as_deref()?)?.layout.slots;
    let slot =
        slots.iter().find(|slot| slot.has_key && Some(&slot.path) == finding.path.as_ref())?;
    Some(Extension::for_type(&slot.owner.item.attrs, known.kube))
}

/// A released API is stuck with its conventions, so only what is new gets advice.
fn drop_advice_that_comes_too_late(findings: &mut Vec<Finding>, baseline: &Baseline) {
    let key = |finding: &Finding| (finding.rule.id, finding.crd.clone(), finding.path.clone());
    let released: BTreeSet<_> =
        baseline.crds.iter().flat_map(advice).map(|finding| key(&finding)).collect();
    findings.retain(|finding| {
        finding.rule.group != Group::Convention || !released.contains(&key(finding))
    });
}
