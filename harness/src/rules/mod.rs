//! Judging: every rule, and the catalogue of them. Nothing here reads or writes a file.

pub mod baseline;
pub mod causes;
pub mod compat;
pub mod conventions;
pub mod data_loss;
#[cfg(test)]
pub mod differential;
pub mod discovery;
pub mod drift;
pub mod impact;
pub mod manifests;
pub mod policy;
pub mod references;
pub mod resources;
pub mod round_trip;
pub mod samples;
pub mod serde_gaps;
pub mod settings;
#[cfg(test)]
pub mod testing;
pub mod validity;
pub mod workarounds;

use crate::{
    diagnostic::{Catalogue, Finding, Findings},
    model::crd::{Crd, FieldPath, Version},
};

pub fn catalogue() -> Catalogue {
    let by_file = [
        discovery::RULES,
        settings::RULES,
        validity::definition::RULES,
        validity::decoding::RULES,
        validity::structure::RULES,
        validity::defaults::RULES,
        validity::cel_rules::RULES,
        validity::RULES,
        serde_gaps::RULES,
        data_loss::RULES,
        round_trip::RULES,
        compat::schema::RULES,
        compat::versions::RULES,
        compat::definition::RULES,
        compat::RULES,
        baseline::RULES,
        impact::RULES,
        samples::RULES,
        workarounds::RULES,
        drift::RULES,
        manifests::RULES,
        references::RULES,
        conventions::RULES,
    ];
    Catalogue::new(by_file.concat())
}

/// The rules that need only a CRD.
pub fn lint(crd: &Crd) -> Vec<Finding> {
    lint_knowing(crd, |_, _| false)
}

/// `is_explained` says which objects without fields the Rust source accounts for.
fn lint_knowing(crd: &Crd, is_explained: impl Fn(&Version, &FieldPath) -> bool) -> Vec<Finding> {
    let mut findings = Vec::new();
    let out = &mut Findings::new(&crd.name, None, &mut findings);
    validity::check(crd, out);
    data_loss::check(crd, is_explained, out);
    conventions::check(crd, out);
    findings
}

/// The conventions alone.
pub fn advice(crd: &Crd) -> Vec<Finding> {
    let mut findings = Vec::new();
    conventions::check(crd, &mut Findings::new(&crd.name, None, &mut findings));
    findings
}
