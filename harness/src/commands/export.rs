//! `export`: writes the manifests and the API reference.

use crate::{
    diagnostic::{Error, Result},
    facts::{
        Flags,
        coverage::Coverage,
        project::{Project, Purpose},
    },
    gather::Progress,
    report::{Report, Topic},
    rules::{
        self,
        files::{Gate, manifests::Difference},
        source::discovery,
    },
    store::{self, action, references, snapshots},
    triage,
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
    let mut coverage = Coverage::default();
    let mut review = project
        .review_manifests(&inventory, &snapshots::read_all(root, &inventory)?)?
        .record(&mut coverage);
    let mut pages = references::review(root, &project.config, &inventory)?;
    let changes = action::apply(&store::export_actions(&mut review, &mut pages))?;
    let findings = [
        discovery::check(&inventory),
        rules::files::manifests::check(
            &review,
            Difference::OutOfDate,
            Gate { config: &project.config, inventory: &inventory },
        ),
        rules::files::references::check(&pages),
    ];
    let outcome = triage::of_a_workspace(&project, &inventory, findings.concat(), coverage);
    Ok(Report { changes, ..Report::of(Topic::Findings, &project, &inventory, outcome) })
}
