//! `list`: the CRDs, their Rust types, and the types that are left out.

use crate::{
    diagnostic::Result,
    facts::coverage::Coverage,
    facts::{
        Flags,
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
    Ok(Report::of(
        Topic::List,
        &project,
        &inventory,
        triage::of_a_workspace(
            &project,
            &inventory,
            discovery::check(&inventory),
            Coverage::default(),
        ),
    ))
}
