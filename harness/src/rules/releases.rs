//! Judges for each release of Kubernetes, and tells each finding once, with the releases that it
//! holds for.

use std::collections::HashMap;

use crate::{
    diagnostic::Finding,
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
    each_group(servers, |a, b| features.iter().all(|it| a.has(*it) == b.has(*it)), judge)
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
    let (mut merged, mut positions) = (Vec::<Finding>::new(), HashMap::new());
    for group in groups {
        for finding in judge(group[0]) {
            let place = finding.location.as_ref().map(ToString::to_string);
            let key = (
                finding.rule.id,
                finding.severity,
                finding.crd.clone(),
                finding.version.clone(),
                place,
                finding.message(),
            );
            let position = *positions.entry(key).or_insert(merged.len());
            if position == merged.len() {
                merged.push(finding);
            }
            merged[position].releases.extend(group.iter().map(|server| server.release));
        }
    }
    for finding in &mut merged {
        finding.releases.sort();
        finding.releases.dedup();
        if finding.releases.len() == all.len() {
            finding.releases.clear();
        }
    }
    merged
}
