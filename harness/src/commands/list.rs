//! `list`: the CRDs, their Rust types, and the types that are left out.

use crate::{
    diagnostic::Result,
    facts::{
        Flags,
        coverage::Coverage,
        project::{Project, Purpose},
    },
    gather::Progress,
    report::{Report, Topic},
    rules::source::discovery,
    triage,
};

pub fn run(flags: &Flags, progress: Progress) -> Result<Report> {
    let project = Project::gather(flags, Purpose::Listing, progress)?;
    let inventory = project.inventory()?;
    let findings = discovery::check(&inventory);
    let outcome = triage::of_a_workspace(&project, &inventory, findings, Coverage::default());
    Ok(Report::of(Topic::List, &project, &inventory, outcome))
}
