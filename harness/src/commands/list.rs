//! `list`: the CRDs, their Rust types, and the types that are left out.

use super::{
    Flags,
    project::{Project, Purpose},
};
use crate::{
    diagnostic::Result,
    gather::Progress,
    report::{Report, Topic},
    rules::source::discovery,
};

pub fn run(flags: &Flags, progress: Progress) -> Result<Report> {
    let project = Project::gather(flags, Purpose::Listing, progress)?;
    let inventory = project.inventory()?;
    Ok(project.report(
        Topic::List,
        &inventory,
        project.triaged(&inventory, discovery::check(&inventory)),
    ))
}
