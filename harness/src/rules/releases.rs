//! Judges for each release of Kubernetes, and tells each finding once, with the releases that it
//! holds for.

use std::{collections::HashMap, hash::Hash};

use crate::{
    diagnostic::{Fact, Finding},
    model::server::{Feature, Server, Servers},
};

/// What decides whether an object can be created.
pub const ON_CREATE: [Feature; 4] = [
    Feature::OptionalOldSelf,
    Feature::LenientOffsets,
    Feature::NameFormats,
    Feature::NumberFormats,
];

pub fn each(servers: Servers, judge: impl FnMut(Server) -> Vec<Finding>) -> Vec<Finding> {
    each_group(servers, |_, _| false, judge)
}

/// Releases that have the same of these features are judged together.
pub fn each_kind(
    servers: Servers,
    features: &[Feature],
    judge: impl FnMut(Server) -> Vec<Finding>,
) -> Vec<Finding> {
    each_group(
        servers,
        |a, b| features.iter().all(|feature| a.has(*feature) == b.has(*feature)),
        judge,
    )
}

fn each_group(
    servers: Servers,
    are_alike: impl FnMut(&Server, &Server) -> bool,
    mut judge: impl FnMut(Server) -> Vec<Finding>,
) -> Vec<Finding> {
    let all = servers.all();
    let groups: Vec<_> = all.chunk_by(are_alike).collect();
    if let [only] = groups[..] {
        return judge(only[0]);
    }
    let mut merged = Vec::<Finding>::new();
    let mut positions: HashMap<_, Vec<usize>> = HashMap::new();
    for group in groups {
        let release = group[0].release;
        for finding in judge(group[0]) {
            let at_its_place = positions.entry(place_of(&finding)).or_default();
            // Several findings at one place with one fact are paired in their order.
            let is_the_same = |position: &&usize| {
                let earlier = &merged[**position];
                earlier.fact == finding.fact && !earlier.releases.contains(&release)
            };
            let position = at_its_place.iter().find(is_the_same).copied().unwrap_or(merged.len());
            if position == merged.len() {
                at_its_place.push(position);
                merged.push(finding);
            }
            merged[position].releases.extend(group.iter().map(|server| server.release));
        }
    }
    for finding in &mut merged {
        if finding.releases.len() == all.len() {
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
