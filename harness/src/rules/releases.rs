//! Judges for each release of Kubernetes, and tells each finding once, with the releases that it
//! holds for.

use std::{collections::HashMap, hash::Hash};

use crate::{
    diagnostic::{Fact, Finding},
    model::server::{ByRelease, Feature, Server, Servers},
};

pub fn each(servers: Servers, mut judge: impl FnMut(Server) -> Vec<Finding>) -> Vec<Finding> {
    merge(servers.all().into_iter().map(|server| (vec![server.release], judge(server))).collect())
}

/// Releases that have the same of these features are judged together.
pub fn each_kind(
    servers: Servers,
    features: &[Feature],
    judge: impl FnMut(Server) -> Vec<Finding>,
) -> Vec<Finding> {
    merge(servers.each_kind(features, judge))
}

/// Judges what was learned for each kind of release.
pub fn each_result<T>(results: &ByRelease<T>, judge: impl Fn(&T) -> Vec<Finding>) -> Vec<Finding> {
    merge(results.iter().map(|(releases, result)| (releases.clone(), judge(result))).collect())
}

fn merge(mut found: ByRelease<Vec<Finding>>) -> Vec<Finding> {
    if found.len() == 1 {
        return found.remove(0).1;
    }
    let all: usize = found.iter().map(|(releases, _)| releases.len()).sum();
    let mut merged = Vec::<Finding>::new();
    let mut positions: HashMap<_, Vec<usize>> = HashMap::new();
    for (releases, findings) in found {
        for finding in findings {
            let at_its_place = positions.entry(place_of(&finding)).or_default();
            // Several findings at one place with one fact are paired in their order.
            let is_the_same = |position: &&usize| {
                let earlier = &merged[**position];
                earlier.fact == finding.fact && !earlier.releases.contains(&releases[0])
            };
            let position = at_its_place.iter().find(is_the_same).copied().unwrap_or(merged.len());
            if position == merged.len() {
                at_its_place.push(position);
                merged.push(finding);
            }
            merged[position].releases.extend(&releases);
        }
    }
    for finding in &mut merged {
        if finding.releases.len() == all {
            finding.releases.clear();
        }
    }
    merged
}

fn place_of(finding: &Finding) -> impl Hash + Eq + use<> {
    let path = match finding.fact.as_deref() {
        Some(Fact::Object(place, _)) => Some(place.clone()),
        _ => finding.path.clone(),
    };
    let line = finding.location.as_ref().map(|location| location.line);
    (finding.rule.id, finding.severity, finding.crd.clone(), finding.version.clone(), path, line)
}
