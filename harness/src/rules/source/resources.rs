//! The rules that need only a CRD, run on the workspace's own, with what its source adds to them.

use std::collections::BTreeSet;

use super::{attributes, serde_gaps};
use crate::{
    diagnostic::{Finding, Group},
    facts::{baseline::Baseline, markers::Marker},
    inventory::Inventory,
    model::server::{Feature, Servers},
    rules::{
        crd::{advice, lint_knowing, names},
        releases,
    },
    support::threads,
};

pub fn check(
    inventory: &Inventory,
    servers: Servers,
    markers: &[Marker],
    baselines: &[Baseline],
) -> Vec<Finding> {
    let per_crd = threads::map(&inventory.resources, |resource| {
        let mut findings = lint_knowing(&resource.crd, servers, |version, path| {
            serde_gaps::keys_at(resource, version, path)
        });
        findings.extend(releases::each_kind(servers, &[Feature::NumberFormats], |server| {
            serde_gaps::check(server, resource, markers)
        }));
        findings.extend(attributes::check(resource));
        findings
    });
    let mut findings = per_crd.concat();
    findings.extend(names::check(inventory.resources.iter().map(|resource| &resource.crd)));
    for baseline in baselines {
        drop_advice_that_comes_too_late(&mut findings, baseline);
    }
    findings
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
