//! `round-trip`, and the real serde for the other commands that use it.

use super::conversion::Conversions;
use crate::{
    config::Config,
    diagnostic::{Finding, Findings, Group, Result},
    facts::{
        Flags, markers,
        project::{Project, Purpose},
        trials::Operator,
    },
    gather::Progress,
    inventory::{Inventory, Resource, RustType},
    model::{
        crd::Version,
        round_trip::{self, Subject},
        server::Servers,
    },
    report::{Report, Topic},
    rules::{
        self, releases,
        source::{discovery, resources},
    },
    support::threads,
    triage,
};

pub fn run(flags: &Flags, progress: Progress) -> Result<Report> {
    let project = Project::gather(flags, Purpose::RoundTrip, progress)?;
    let inventory = project.inventory()?;
    let known = resources::check(
        &inventory,
        project.config.kubernetes,
        &markers::find(&project, &inventory),
        None,
    );
    let mut conversions = Conversions::of_project(&project, &inventory)?;
    let converted = conversions.check_project(&project, &inventory, None, &mut Operator::default());
    conversions.finish()?;
    let mut findings = triage::some(
        &project,
        &inventory,
        [known, explore(&inventory, &project.config)?, converted].concat(),
    );
    findings.retain(|finding| {
        matches!(finding.rule.group, Group::RoundTrip | Group::Conversion)
            || finding.witness.is_some()
    });
    findings.extend(triage::some(&project, &inventory, discovery::check(&inventory)));
    Ok(Report::of(Topic::Findings, &project, &inventory, findings))
}

/// Nothing, unless the project was gathered for round trips.
pub fn explore(inventory: &Inventory, config: &Config) -> Result<Vec<Finding>> {
    let (mut subjects, mut findings) = (Vec::new(), Vec::new());
    if !config.round_trip {
        return Ok(findings);
    }
    for resource in inventory.finished() {
        for version in resource.crd.versions.iter().filter(|version| version.served) {
            match resource.type_of(&version.name) {
                Some(rust) => subjects.push((resource, version, rust)),
                None => rules::objects::round_trip::without_a_type(&mut Findings::new(
                    &resource.crd.name,
                    Some(&version.name),
                    &mut findings,
                )),
            }
        }
    }
    let per_version = threads::map(&subjects, |(resource, version, rust)| {
        explore_one(config.kubernetes, resource, version, rust)
    });
    for found in per_version {
        findings.extend(found?);
    }
    Ok(findings)
}

fn explore_one(
    servers: Servers,
    resource: &Resource,
    version: &Version,
    rust: &RustType,
) -> Result<Vec<Finding>> {
    let (crd, Some(reach)) = (&resource.crd, rust.serde) else { return Ok(Vec::new()) };
    let endpoint = match reach {
        Ok(endpoint) => endpoint,
        Err(why) => {
            let mut findings = Vec::new();
            let out = &mut Findings::new(&crd.name, Some(&version.name), &mut findings);
            rules::objects::round_trip::unreached(rust, why, out);
            return Ok(findings);
        }
    };
    let built_in = &Vec::from_iter(rust.layout.built_in.iter().map(|(path, _)| path.clone()));
    let undeclared = &rust.layout.undeclared;
    let watch = resource.watch().unwrap_or(rust.watch);
    let serde = &mut endpoint.start()?;
    Ok(releases::each_kind(servers, &releases::ON_CREATE, |server| {
        let subject = Subject { server, crd, version, built_in, undeclared };
        let exploration = round_trip::explore(&subject, serde);
        let mut findings = Vec::new();
        let out = &mut Findings::new(&crd.name, Some(&version.name), &mut findings);
        rules::objects::round_trip::check(&exploration, watch, out);
        findings
    }))
}
