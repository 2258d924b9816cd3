//! `render`: the CRDs as a cluster would get them.

use serde_yaml::Value as Ordered;

use crate::{
    codec::yaml,
    diagnostic::{Error, Result},
    facts::{
        Flags,
        coverage::Coverage,
        project::{Project, Purpose},
    },
    gather::{Progress, cargo::Workspace},
    model::crd::Crd,
    report::{Format, Report, Topic},
    rules::source::discovery,
    store::manifests,
    support::prose,
    triage,
};

/// The CRDs, and a report for standard error.
/// A CRD that lacks a version is never printed: applying it would do harm.
pub fn run(
    flags: &Flags,
    names: &[String],
    format: Format,
    progress: Progress,
) -> Result<(String, Report)> {
    let workspace = Workspace::open(&flags.cargo)?;
    let project = Project::from_workspace(workspace, flags, Purpose::CrdsOnly, progress)?;
    let inventory = project.inventory()?;
    let answers_to = |name: &str, crd: &Crd| {
        [&crd.name, crd.plural(), crd.kind()].iter().any(|own| own.eq_ignore_ascii_case(name))
    };
    let is_known = |name: &&String| {
        inventory.unfinished.contains(*name)
            || inventory.resources.iter().any(|resource| answers_to(name, &resource.crd))
    };
    if let Some(unknown) = names.iter().find(|name| !is_known(name)) {
        let known = prose::code_list(inventory.resources.iter().map(|entry| &entry.crd.name));
        return Err(Error::new(
            format!("there is no CRD `{unknown}`"),
            format!("the workspace has {known}"),
        ));
    }
    let is_wanted = |crd: &Crd| names.is_empty() || names.iter().any(|name| answers_to(name, crd));
    let documents: Vec<&Ordered> = inventory
        .finished()
        .filter(|resource| is_wanted(&resource.crd))
        .map(|resource| &resource.shipped)
        .collect();
    let text = match format {
        Format::Json => manifests::json(&documents),
        _ => documents.iter().map(yaml::write).collect::<Vec<_>>().join("---\n"),
    };
    let mut findings = discovery::check(&inventory);
    findings.retain(|finding| {
        finding.crd.as_ref().is_none_or(|name| {
            names.is_empty()
                || names.contains(name)
                || inventory.get(name).is_some_and(|resource| is_wanted(&resource.crd))
        })
    });
    let outcome = triage::of_a_workspace(&project, &inventory, findings, Coverage::default());
    Ok((text, Report::of(Topic::Findings, &project, &inventory, outcome)))
}
