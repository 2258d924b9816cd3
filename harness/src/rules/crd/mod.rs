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
    diagnostic::{Fact, Finding, Findings, Severity},
    model::{
        crd::{Crd, FieldPath, Version},
        server::Servers,
    },
};

/// What is known of a CRD beside its own text.
#[derive(Clone, Copy)]
pub struct Known<'a> {
    /// What the Rust source does with an object that declares no fields.
    pub keys_at: &'a dyn Fn(&Version, &FieldPath) -> Keys,
    /// The version that rendered it.
    pub kube: Option<&'a semver::Version>,
    pub is_only_in_charts: bool,
}

impl Known<'_> {
    pub const NOTHING: Self =
        Self { keys_at: &|_, _| Keys::Unknown, kube: None, is_only_in_charts: false };
}

pub fn lint(crd: &Crd, servers: Servers, known: &Known) -> Vec<Finding> {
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
    data_loss::check(crd, known, out);
    conventions::check(crd, out);
    findings.iter_mut().for_each(|finding| offer_an_upgrade(finding, known.kube));
    findings
}

fn offer_an_upgrade(finding: &mut Finding, kube: Option<&semver::Version>) {
    if let (Some(Fact::FixedInKube(fixed)), Some(help)) =
        (finding.fact.as_deref(), &mut finding.help)
        && kube.is_none_or(|locked| locked < fixed)
    {
        *help += &format!("; or upgrade to kube {fixed}");
    }
}

/// The conventions alone.
pub fn advice(crd: &Crd) -> Vec<Finding> {
    let mut findings = Vec::new();
    conventions::check(crd, &mut Findings::new(&crd.name, None, &mut findings));
    findings
}
