//! `round-trip`: the real serde and the conversions against the CRDs.

use crate::{
    diagnostic::{Group, Result},
    facts::{
        Flags,
        coverage::{Check, Coverage},
        markers,
        project::{self, Project, Purpose},
        samples,
        trials::Trials,
    },
    gather::Progress,
    report::{Report, Topic},
    rules::{
        objects::{conversion, round_trip},
        source::resources,
    },
    triage,
};

pub fn run(flags: &Flags, progress: Progress) -> Result<Report> {
    let project = Project::gather(flags, Purpose::RoundTrip, progress)?;
    let inventory = project.inventory()?;
    // The samples only lend their values here, so this command claims nothing about them.
    let samples = samples::of_project(&project, &inventory)?.record(&mut Coverage::default());
    let mut coverage = Coverage::default();
    let trials = Trials::run(&project, &inventory, &samples, &[], &[])?.record(&mut coverage);
    project::note_missing_crds(&inventory, Check::RoundTrip, &mut coverage);

    let markers = markers::find(&project, &inventory)?;
    let findings = [
        resources::check(&project, &inventory, &markers, &[], &[].into()),
        round_trip::check(&trials.round_trips),
        conversion::check(&trials.conversions),
    ];
    let mut outcome = triage::of_a_workspace(&project, &inventory, findings.concat(), coverage);
    outcome.findings.retain(|finding| {
        matches!(finding.rule.group, Group::Render | Group::RoundTrip | Group::Conversion)
            || finding.witness.is_some()
    });
    Ok(Report::of(Topic::Findings, &project, &inventory, outcome))
}
