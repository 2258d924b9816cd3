//! The main check.

mod facts;
mod judge;

use facts::Facts;

use super::{
    Flags,
    project::{Project, Purpose},
};
use crate::{
    diagnostic::Result,
    gather::{Progress, memo},
    report::{Compared, Report, Topic},
    rules::files::manifests::Difference,
    store::{
        action,
        snapshots::{self, Mode},
    },
};

pub struct Options<'a> {
    /// `None` leaves it to insta's variables and settings.
    pub mode: Option<Mode>,
    pub release: bool,
    pub against: Option<&'a str>,
    pub difference: Difference,
}

pub fn run(flags: &Flags, options: &Options, progress: Progress) -> Result<Report> {
    let project = Project::gather(flags, Purpose::Checking, progress)?;
    if options.release {
        memo::forget(&project.workspace)?;
    }
    let inventory = project.inventory()?;
    let stored = snapshots::read_all(&project.workspace.root, &inventory)?;
    let facts = Facts::gather(&project, &inventory, &stored, options, progress)?;

    let findings = judge::findings(&facts, options)?;
    let findings = project.triage(&inventory, facts.baseline.as_ref()).triage_all(findings);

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
        ..project.report(Topic::Check, &inventory, findings)
    })
}
