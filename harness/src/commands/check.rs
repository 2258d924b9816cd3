//! The main check.

use crate::{
    diagnostic::Result,
    facts::{
        Flags,
        coverage::Coverage,
        project::{Project, Purpose},
        workspace::{Facts, Options},
    },
    gather::Progress,
    report::Report,
    rules::{self, files::manifests::Difference},
    store::snapshots,
    triage,
};

pub fn run(flags: &Flags, options: Options, progress: Progress) -> Result<Report> {
    let project = Project::gather(flags, Purpose::Checking, progress)?;
    let inventory = project.inventory()?;
    let stored = snapshots::read_all(&project.workspace.root, &inventory)?;
    let mut coverage = Coverage::default();
    let facts =
        Facts::gather(&project, &inventory, &stored, options, progress)?.record(&mut coverage);

    let findings = rules::workspace::check(&facts, Difference::OutOfDate);
    let outcome = triage::of_the_check(&facts, findings, coverage);

    let changes = facts.write(progress)?;
    Ok(Report::of_the_check(facts, outcome, changes))
}
