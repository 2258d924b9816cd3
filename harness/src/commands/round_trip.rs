//! `round-trip`, and the real serde for the other commands that use it.

use std::collections::HashMap;

use serde_json::Value;

use super::{Project, workarounds};
use crate::{
    diagnostic::{Finding, Findings, Group, Result},
    gather::{Progress, Running, cargo::CargoFlags},
    inventory::{Inventory, Resource, RustType},
    model::{
        crd::{Crd, FieldPath, Version},
        round_trip::{self, Failure, Subject},
        server::Server,
    },
    report::{Report, Topic},
    rules::{self, discovery, impact::Operator, resources},
    support::threads,
};

pub fn run(flags: &CargoFlags, progress: Progress) -> Result<Report> {
    let project = Project::gather_for(flags, super::Purpose::RoundTrip, progress)?;
    let inventory = project.inventory()?;
    let known = resources::check(&inventory, &workarounds::markers(&project, &inventory), None);
    let mut findings = rules::round_trip::merge(explore(&inventory)?, known);
    findings.retain(|it| it.rule.group == Group::RoundTrip || it.witness.is_some());
    findings.extend(discovery::check(&inventory));
    Ok(project.report(Topic::Findings, &inventory, project.judged(&inventory, findings)))
}

/// Nothing, unless the project was gathered for round trips.
pub fn explore(inventory: &Inventory) -> Result<Vec<Finding>> {
    let mut subjects = Vec::new();
    for resource in inventory.finished() {
        for version in resource.crd.versions.iter().filter(|version| version.served) {
            subjects.extend(resource.type_of(&version.name).map(|rust| (resource, version, rust)));
        }
    }
    let per_version =
        threads::map(&subjects, |(resource, version, rust)| explore_one(resource, version, rust));
    Ok(per_version.into_iter().collect::<Result<Vec<_>>>()?.concat())
}

fn explore_one(resource: &Resource, version: &Version, rust: &RustType) -> Result<Vec<Finding>> {
    let mut findings = Vec::new();
    let out = &mut Findings::new(&resource.crd.name, Some(&version.name), &mut findings);
    match rust.serde {
        None => {}
        Some(Err(why)) => rules::round_trip::unreached(rust, why, out),
        Some(Ok(entry)) => {
            let subject = Subject {
                server: Server::default(),
                crd: &resource.crd,
                version,
                built_in: &Vec::from_iter(
                    rust.layout.built_in.iter().map(|(path, _)| path.clone()),
                ),
            };
            rules::round_trip::check(&round_trip::explore(&subject, &mut entry.start()?), out);
        }
    }
    Ok(findings)
}

/// The serde of every type that has been reached, by CRD and version.
#[derive(Default)]
pub struct RealOperator<'a>(HashMap<(String, String), Running<'a>>);

impl<'a> RealOperator<'a> {
    pub fn of(inventory: &'a Inventory) -> Self {
        let mut types = HashMap::new();
        for resource in inventory.finished() {
            for rust in &resource.types {
                let Some(Ok(entry)) = rust.serde else { continue };
                for version in &rust.versions {
                    types.insert((resource.crd.name.clone(), version.clone()), entry.lazily());
                }
            }
        }
        Self(types)
    }
}

impl Operator for RealOperator<'_> {
    fn cannot_read(
        &mut self,
        crd: &Crd,
        version: &str,
        object: &Value,
        place: &FieldPath,
    ) -> Option<Failure> {
        let serde = self.0.get_mut(&(crd.name.clone(), version.to_owned()))?;
        round_trip::unreadable(serde, object, place)
    }
}
