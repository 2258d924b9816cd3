//! `workarounds`: the markers, and with `--verify` an experiment on each.

use std::fs;

use super::Project;
use crate::{
    codec::file,
    config::workaround::Show,
    diagnostic::Result,
    gather::{
        self, Progress,
        cargo::{CargoFlags, TempCopy},
    },
    inventory::{self, Inventory},
    report::{Report, Topic},
    rules::workarounds::{self, Marker, Sources, Verification, verify},
    support::paths,
};

pub fn run(
    flags: &CargoFlags,
    verifies: bool,
    shows_all: bool,
    progress: Progress,
) -> Result<Report> {
    let project = Project::gather(flags, false, progress)?;
    let inventory = project.inventory()?;
    let mut markers = markers(&project, &inventory);
    markers.retain(|marker| shows_all || marker.show != Show::Cited);
    if verifies {
        markers
            .iter_mut()
            .try_for_each(|marker| try_without(marker, &project, &inventory, progress))?;
    }
    // A file that could not be parsed may hold markers.
    let unreadable = inventory
        .findings
        .iter()
        .filter(|finding| finding.rule == &inventory::SOURCE_UNREADABLE)
        .cloned();
    let findings = project.with_policy(unreadable.chain(workarounds::findings(&markers)).collect());
    Ok(Report { workarounds: markers, ..project.report(Topic::Workarounds, &inventory, findings) })
}

pub fn markers(project: &Project, inventory: &Inventory) -> Vec<Marker> {
    let Project { workspace, config, gathered } = project;
    let with_crds: Vec<_> = workspace
        .members()
        .iter()
        .filter(|it| {
            inventory
                .resources
                .iter()
                .flat_map(|resource| &resource.types)
                .any(|rust| rust.package == it.name.as_str())
        })
        .collect();
    // The root's patches and shared dependencies hold for every member.
    let root = with_crds.first().map(|package| (workspace.root.join("Cargo.toml"), package));
    let paths = root
        .into_iter()
        .chain(with_crds.iter().map(|package| (package.manifest_path.clone().into(), package)));
    let manifests: Vec<_> = paths
        .filter_map(|(path, package)| {
            Some((
                paths::label_within(&workspace.root, &path),
                fs::read_to_string(&path).ok()?,
                package.name.to_string(),
            ))
        })
        .collect();
    workarounds::find(&Sources {
        inventory,
        index: &gathered.index,
        lockfile: &gathered.lockfile,
        members: workspace.members(),
        manifests: &manifests,
        own_entries: &config.workarounds,
    })
}

fn try_without(
    marker: &mut Marker,
    project: &Project,
    with: &Inventory,
    progress: Progress,
) -> Result<()> {
    let (file, text) = match verify::source_without(marker) {
        Ok(source) => source,
        Err(why) => {
            marker.verification = Some(Verification::NotTried(why));
            return Ok(());
        }
    };
    progress(&format!("   Verifying {file}:{} in a temporary copy", marker.location.line));
    let copy = TempCopy::of(&project.workspace)?;
    file::write(&copy.root.join(file), &text)?;
    let control =
        verify::Control { inventory: with, is_whole_workspace: project.workspace.is_whole() };
    let workspace =
        copy.open(&project.workspace).and_then(|workspace| workspace.configured(&project.config));
    match workspace
        .and_then(|workspace| gather::gather(&workspace, &project.config, false, progress))
    {
        Ok(gathered) => {
            control.judge(
                marker,
                Ok(&inventory::take(&gathered, &project.config, project.workspace.selected())),
            );
        }
        Err(error) => control.judge(marker, Err(&error.cause)),
    }
    Ok(())
}
