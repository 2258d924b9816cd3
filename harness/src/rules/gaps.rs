//! The finding for each gap. The module of each check has its words.

use std::collections::HashSet;

use super::{charts, compat, files, objects, source};
use crate::{
    diagnostic::{Fact, Finding, Severity},
    facts::coverage::{Coverage, Gap, Scope},
};

/// A gap in several checks, or against both baselines, is told once.
pub fn findings(coverage: &Coverage) -> Vec<Finding> {
    let mut told = HashSet::new();
    let all = coverage.gaps().map(|(scope, gap)| finding(scope, gap));
    all.filter(|finding| told.insert(finding.identity())).collect()
}

pub fn finding(scope: &Scope, gap: &Gap) -> Finding {
    let mut finding = match gap {
        Gap::Inventory(problem) => source::discovery::finding(problem),
        Gap::Manifest(unchecked) => files::manifests::gap(unchecked),
        Gap::Sample(gap) => objects::samples::gap(gap),
        Gap::RoundTrip(gap) => objects::round_trip::gap(gap),
        Gap::Conversion(gap) => objects::conversion::gap(gap),
        Gap::Skew(gap) => objects::skew::gap(gap),
        Gap::Chart(gap) => charts::gap(gap),
        Gap::Baseline(gap) => compat::baseline::gap(gap),
    };
    if let Scope::Crd(name) = scope {
        finding.crd = Some(name.clone());
    }
    finding.severity = finding.severity.min(Severity::Warning);
    finding.about(Fact::Gap);
    finding
}
