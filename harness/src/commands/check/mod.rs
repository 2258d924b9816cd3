//! The main check.

mod judge;

use crate::{
    diagnostic::Result,
    facts::{
        Flags,
        project::{Project, Purpose},
        workspace::{Facts, Options},
    },
    gather::Progress,
    report::{Compared, Report, Topic},
    rules::files::manifests::Difference,
    store::{action, snapshots},
    triage,
};

pub fn run(
    flags: &Flags,
    options: &Options,
    difference: Difference,
    progress: Progress,
) -> Result<Report> {
    let project = Project::gather(flags, Purpose::Checking, progress)?;
    let inventory = project.inventory()?;
    let stored = snapshots::read_all(&project.workspace.root, &inventory)?;
    let facts = Facts::gather(&project, &inventory, &stored, options, progress)?;

    let findings = judge::findings(&facts, options, difference)?;
    let findings = triage::Context {
        project: &project,
        inventory: &inventory,
        baseline: facts.baseline.as_ref(),
    }
    .triage_all(findings);

    let changes = action::apply(&facts.writes)?;
    for draft in facts.snapshots.drafts {
        match action::apply(&[draft]) {
            Ok(done) => progress(&done.concat()),
            // A read-only checkout has drifted or not all the same.
            Err(error) => progress(&format!("note: {}", error.cause)),
        }
    }

    Ok(Report {
        workarounds: facts.markers,
        baseline: facts.baseline.map(Compared::from),
        changes,
        ..Report::of(Topic::Check, &project, &inventory, findings)
    })
}
