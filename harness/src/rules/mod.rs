//! Judging: every rule, and the catalogue of them. Nothing here reads or writes a file.

pub mod baseline;
pub mod causes;
pub mod compat;
pub mod conventions;
pub mod conversion;
pub mod data_loss;
#[cfg(test)]
pub mod differential;
pub mod discovery;
pub mod drift;
pub mod impact;
pub mod manifests;
pub mod names;
pub mod pointers;
pub mod policy;
#[cfg(test)]
mod recorded;
pub mod references;
pub mod releases;
pub mod resources;
pub mod round_trip;
pub mod samples;
pub mod serde_gaps;
pub mod settings;
pub mod surprises;
#[cfg(test)]
pub mod testing;
pub mod validity;
pub mod workarounds;

use crate::{
    diagnostic::{Catalogue, Finding, Findings, Severity},
    model::{
        crd::{Crd, FieldPath, Version},
        server::Servers,
    },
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
        names::RULES,
        pointers::RULES,
        surprises::RULES,
        round_trip::RULES,
        conversion::RULES,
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
pub fn lint(crd: &Crd, servers: Servers) -> Vec<Finding> {
    lint_knowing(crd, servers, |_, _| false)
}

/// `is_explained` says which objects without fields the Rust source accounts for.
fn lint_knowing(
    crd: &Crd,
    servers: Servers,
    is_explained: impl Fn(&Version, &FieldPath) -> bool,
) -> Vec<Finding> {
    let mut findings = releases::each(servers, |server| {
        let mut findings = validity::check(server, crd);
        surprises::check_for(server, crd, &mut Findings::new(&crd.name, None, &mut findings));
        findings
    });
    if servers == Servers::Default
        && findings.iter().all(|finding| finding.severity != Severity::Error)
    {
        findings.extend(validity::oldest_release(crd));
    }
    let out = &mut Findings::new(&crd.name, None, &mut findings);
    pointers::check(crd, out);
    surprises::check(crd, out);
    data_loss::check(crd, is_explained, out);
    conversion::check(crd, out);
    conventions::check(crd, out);
    findings
}

/// The conventions alone.
pub fn advice(crd: &Crd) -> Vec<Finding> {
    let mut findings = Vec::new();
    conventions::check(crd, &mut Findings::new(&crd.name, None, &mut findings));
    findings
}
