//! `init`: proposes settings, takes the first snapshots, and runs the check.
//! Running it again changes nothing.

use crate::{
    diagnostic::Result,
    facts::{
        Flags, adoption,
        coverage::Coverage,
        project::{Project, Purpose},
        workspace::{Facts, Options},
    },
    gather::Progress,
    report::Report,
    rules::{self, files::manifests::Difference},
    store::{
        action,
        snapshots::{self, Mode},
    },
    triage,
};

pub fn run(flags: &Flags, progress: Progress) -> Result<Report> {
    // What the flags say goes into the settings, so that the next plain check is the same as ours.
    let plain = &adoption::without_what_settings_say(flags, progress);
    let changes = action::apply(&adoption::plan(flags, plain, progress)?)?;

    let project = Project::gather(plain, Purpose::Checking, progress)?;
    let inventory = project.inventory()?;
    let stored = snapshots::read_all(&project.workspace.root, &inventory)?;
    let (options, mut coverage) =
        (Options { mode: Some(Mode::AcceptNew), ..Options::default() }, Coverage::default());
    let facts =
        Facts::gather(&project, &inventory, &stored, options, progress)?.record(&mut coverage);
    let findings = rules::workspace::check(&facts, Difference::MayBeOnPurpose);
    let outcome = triage::of_the_check(&facts, findings, coverage);
    let changes = [facts.write(progress)?, changes].concat();
    let patches = adoption::suggest_patches(&inventory, &facts.manifests);
    let report = Report { patches, ..Report::of_the_check(facts, outcome, changes) };
    if report.changes.is_empty() {
        progress("        Note the workspace is already set up; nothing changed");
    }
    Ok(report)
}
