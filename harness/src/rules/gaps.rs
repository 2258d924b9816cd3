//! The finding for each gap. The module of each check has its words.

use std::collections::HashSet;

use super::{charts, compat, files, objects, source};
use crate::{
    diagnostic::{Fact, Finding, Severity},
    facts::{
        coverage::{Coverage, Gap, Scope},
        trials::{RoundTripGap, SkewGap, SkewObstacle},
    },
    model::{
        crd::FieldPath,
        round_trip::{GapReason, Untried},
        skew::GapReason::Objects,
    },
};

/// A gap in several checks, or against both baselines, is told once.
pub fn findings(coverage: &Coverage) -> Vec<Finding> {
    let of_the_round_trip = coverage.gaps().filter(|(_, gap)| matches!(gap, Gap::RoundTrip(_)));
    let obstacles = HashSet::<_>::from_iter(of_the_round_trip.filter_map(obstacle));
    let repeats_it = |gap: (&Scope, &Gap)| {
        matches!(gap.1, Gap::Skew(_)) && obstacle(gap).is_some_and(|own| obstacles.contains(&own))
    };
    let mut told = HashSet::new();
    let all = coverage.gaps().filter(|gap| !repeats_it(*gap));
    let all = all.map(|(scope, gap)| finding(scope, gap));
    all.filter(|finding| told.insert(finding.identity())).collect()
}

/// What can stop the round trip and skew alike, in a version of a CRD.
#[derive(PartialEq, Eq, Hash)]
enum Obstacle<'a> {
    Unreached,
    Untried(&'a FieldPath, GapReason),
}

fn obstacle<'a>((scope, gap): (&'a Scope, &'a Gap)) -> Option<(&'a Scope, &'a str, Obstacle<'a>)> {
    let (version, obstacle) = match gap {
        Gap::RoundTrip(RoundTripGap::Unreached { version, .. })
        | Gap::Skew(SkewGap { cause: SkewObstacle::Unreached { version, .. }, .. }) => {
            (version, Obstacle::Unreached)
        }
        Gap::RoundTrip(RoundTripGap::Untried { version, part: Untried { path, reason } })
        | Gap::Skew(SkewGap {
            cause: SkewObstacle::Untried { version, path, reason: Objects(reason) },
            ..
        }) => (version, Obstacle::Untried(path, *reason)),
        _ => return None,
    };
    Some((scope, version, obstacle))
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

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{facts::coverage::Check, model::skew};

    #[test]
    fn a_gap_of_the_round_trip_stands_for_one_of_skew_only_if_the_cause_is_the_same() {
        let rules_with = |reason: skew::GapReason| {
            let (scope, version) = (|| Scope::Crd("a.b.c".into()), || "v1".to_owned());
            let (mut coverage, path) = (Coverage::default(), FieldPath::dotted("spec.a"));
            let part = Untried { path: path.clone(), reason: GapReason::NoStoredValue };
            let own = RoundTripGap::Untried { version: version(), part };
            coverage.gap(Check::RoundTrip, scope(), Gap::RoundTrip(own));
            let cause = SkewObstacle::Untried { version: version(), path, reason };
            coverage.gap(Check::Skew, scope(), Gap::Skew(SkewGap { baseline: "v1".into(), cause }));
            Vec::from_iter(findings(&coverage).iter().map(|finding| finding.rule.id))
        };
        let both = ["round-trip-not-checked", "skew-not-checked"];
        assert_eq!(rules_with(Objects(GapReason::NoStoredValue)), both[..1]);
        assert_eq!(rules_with(Objects(GapReason::NoReadableValue)), both);
        assert_eq!(rules_with(skew::GapReason::HiddenDefault), both);
    }
}
