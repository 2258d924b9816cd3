//! The rules that read one CRD.

pub mod conventions;
pub mod data_loss;
#[cfg(test)]
pub mod differential;
pub mod misleading;
pub mod names;
pub mod pointers;
#[cfg(test)]
mod reading_tests;
#[cfg(test)]
mod recorded;
pub mod validity;

use data_loss::Keys;

use super::releases;
use crate::{
    diagnostic::{Finding, Findings, Severity},
    model::{
        crd::{Crd, FieldPath, Version},
        server::Servers,
    },
};

pub fn lint(crd: &Crd, servers: Servers) -> Vec<Finding> {
    lint_knowing(crd, servers, |_, _| Keys::Unknown)
}

/// `keys_at` says what the Rust source does with an object that declares no fields.
pub fn lint_knowing(
    crd: &Crd,
    servers: Servers,
    keys_at: impl Fn(&Version, &FieldPath) -> Keys,
) -> Vec<Finding> {
    let mut findings = releases::each(servers, |server| {
        let mut findings = validity::check(server, crd);
        misleading::check_for(server, crd, &mut Findings::new(&crd.name, None, &mut findings));
        findings
    });
    if servers == Servers::Default
        && findings.iter().all(|finding| finding.severity != Severity::Error)
    {
        findings.extend(validity::oldest_release(crd));
    }
    let out = &mut Findings::new(&crd.name, None, &mut findings);
    pointers::check(crd, out);
    misleading::check(crd, out);
    data_loss::check(crd, keys_at, out);
    conventions::check(crd, out);
    findings
}

/// The conventions alone.
pub fn advice(crd: &Crd) -> Vec<Finding> {
    let mut findings = Vec::new();
    conventions::check(crd, &mut Findings::new(&crd.name, None, &mut findings));
    findings
}
