//! `export`: writes the manifests and the API reference.

use super::{
    Flags,
    project::{Project, Purpose},
};
use crate::{
    diagnostic::{Error, Result},
    gather::Progress,
    report::{Report, Topic},
    rules::{self, files::manifests::Difference, source::discovery},
    store::{
        action::{self, Action},
        manifests, references, snapshots,
    },
};

pub fn run(flags: &Flags, progress: Progress) -> Result<Report> {
    let project = Project::gather(flags, Purpose::CrdsOnly, progress)?;
    if project.config.manifests.is_empty() && project.config.references.is_empty() {
        let next_step = "add one with a `path`, such as \"crds/{name}.yaml\"; `cargo crd-check init` proposes one for existing files";
        return Err(Error::new(
            "crd-check.toml has no `[[manifest]]` or `[[reference]]`, so there is nothing to export",
            next_step,
        ));
    }
    let inventory = project.inventory()?;
    let root = &project.workspace.root;
    let mut review =
        project.review_manifests(&inventory, &snapshots::read_all(root, &inventory)?)?;
    let mut pages = references::review(root, &project.config, &inventory)?;
    let changes = action::apply(&actions(&mut review, &mut pages))?;
    let findings = [
        discovery::check(&inventory),
        rules::files::manifests::check(&review, Difference::OutOfDate),
        rules::files::references::check(&pages),
    ];
    let findings = project.triaged(&inventory, findings.concat());
    Ok(Report { changes, ..project.report(Topic::Findings, &inventory, findings) })
}

/// Nothing is written while anything stands in the way.
pub fn actions(manifests: &mut manifests::Review, pages: &mut references::Review) -> Vec<Action> {
    if !manifests.obstacles.is_empty() || !pages.obstacles.is_empty() {
        return Vec::new();
    }
    [manifests.take_actions(), pages.take_actions()].concat()
}
