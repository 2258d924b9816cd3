//! Judging: every rule, and the catalogue of them. Nothing here reads or writes a file.

pub mod baseline;
pub mod compat;
pub mod conventions;
pub mod data_loss;
#[cfg(test)]
pub mod differential;
pub mod drift;
pub mod impact;
pub mod manifests;
pub mod policy;
pub mod serde_gaps;
pub mod settings;
pub mod validity;
pub mod workarounds;

use crate::{
    diagnostic::{Error, Finding, Findings, Group, Result, Rule},
    inventory,
    model::crd::Crd,
    support::prose,
};

/// Every rule, by group.
pub fn catalogue() -> Vec<&'static Rule> {
    let mut all = [
        inventory::unbuilt::RULES,
        inventory::renderings::RULES,
        inventory::merge::RULES,
        inventory::RULES,
        settings::RULES,
        validity::definition::RULES,
        validity::decoding::RULES,
        validity::structure::RULES,
        validity::defaults::RULES,
        validity::cel_rules::RULES,
        validity::RULES,
        serde_gaps::RULES,
        data_loss::RULES,
        compat::fields::RULES,
        compat::presence::RULES,
        compat::values::RULES,
        compat::junctors::RULES,
        compat::cel_rules::RULES,
        compat::versions::RULES,
        compat::definition::RULES,
        compat::RULES,
        baseline::RULES,
        impact::RULES,
        workarounds::RULES,
        drift::RULES,
        manifests::RULES,
        conventions::RULES,
    ]
    .concat();
    all.sort_by_key(|rule| rule.group);
    all
}

pub fn find(id: &str) -> Result<&'static Rule> {
    let all = catalogue();
    all.iter().copied().find(|rule| rule.id == id).ok_or_else(|| {
        let similar = prose::closest(id, all.iter().map(|rule| rule.id))
            .map(|similar| format!("did you mean `{similar}`? "));
        Error::new(
            format!("there is no rule `{id}`"),
            format!("{}`crd-check explain` lists the rules", similar.unwrap_or_default()),
        )
    })
}

/// Whether the rule can be about a file, so that its waiver need not name a CRD.
pub fn may_have_no_crd(rule: &Rule) -> bool {
    matches!(rule.group, Group::Render | Group::Config | Group::Workaround | Group::Snapshot)
}

/// The rules that need only a CRD.
pub fn lint(crd: &Crd) -> Vec<Finding> {
    let mut findings = Vec::new();
    let out = &mut Findings::new(&crd.name, None, &mut findings);
    validity::check(crd, out);
    data_loss::check(crd, out);
    conventions::check(crd, out);
    findings
}

/// The conventions alone.
pub fn advice(crd: &Crd) -> Vec<Finding> {
    let mut findings = Vec::new();
    conventions::check(crd, &mut Findings::new(&crd.name, None, &mut findings));
    findings
}
