//! `workarounds`: the markers, and with `--verify` an experiment on each.

use std::{
    collections::{HashMap, hash_map::Entry},
    fs,
};

use super::{
    Flags,
    project::{Project, Purpose},
    round_trip,
};
use crate::{
    codec::file,
    config::{Config, workaround::Show},
    diagnostic::Result,
    gather::{
        self, Progress, Reading,
        cargo::TempCopy,
        github::{self, Issue, IssueState},
    },
    inventory::{self, Inventory},
    report::{Report, Topic},
    rules::source::{
        discovery, resources,
        workarounds::{
            self, CargoManifest, Link, Marker, Sources, Verification,
            verify::{self, Trial},
        },
    },
    support::paths,
};

pub struct Options {
    pub verify: bool,
    pub all: bool,
    pub online: bool,
}

pub fn run(flags: &Flags, options: &Options, progress: Progress) -> Result<Report> {
    let purpose = if options.verify { Purpose::RoundTrip } else { Purpose::CrdsOnly };
    let project = Project::gather(flags, purpose, progress)?;
    let inventory = project.inventory()?;
    let mut markers = markers(&project, &inventory);
    markers.retain(|marker| options.all || marker.show != Show::Cited);
    if options.verify {
        let with = trial(&inventory, &project.config)?;
        for marker in &mut markers {
            try_without(marker, &project, &with, progress)?;
        }
    }
    if options.online {
        ask_github(&mut markers, progress)?;
    }
    // A file that could not be parsed may hold markers.
    let unreadable = discovery::unreadable_source(&inventory).into_iter();
    let findings =
        project.triaged(&inventory, unreadable.chain(workarounds::findings(&markers)).collect());
    Ok(Report { workarounds: markers, ..project.report(Topic::Workarounds, &inventory, findings) })
}

pub fn markers(project: &Project, inventory: &Inventory) -> Vec<Marker> {
    let Project { workspace, config, gathered } = project;
    let with_crds: Vec<_> = workspace
        .members()
        .iter()
        .filter(|member| {
            inventory
                .resources
                .iter()
                .flat_map(|resource| &resource.types)
                .any(|rust| rust.name.package == member.name.as_str())
        })
        .collect();
    // The root's patches and shared dependencies hold for every member.
    let root = with_crds.first().map(|package| (workspace.root.join("Cargo.toml"), package));
    let paths = root
        .into_iter()
        .chain(with_crds.iter().map(|package| (package.manifest_path.clone().into(), package)));
    let mut manifests = Vec::new();
    for (path, package) in paths {
        if let Ok(text) = fs::read_to_string(&path) {
            let file = paths::label_within(&workspace.root, &path);
            manifests.push(CargoManifest {
                file,
                text,
                package: package.name.to_string(),
                version: package.version.clone(),
            });
        }
    }
    workarounds::find(&Sources {
        inventory,
        index: &gathered.index,
        lockfile: &gathered.lockfile,
        members: workspace.members(),
        manifests: &manifests,
        own_entries: &config.workarounds,
    })
}

/// Once for each issue, however its links are spelled.
fn ask_github(markers: &mut [Marker], progress: Progress) -> Result<()> {
    let mut known = HashMap::new();
    for marker in markers {
        for url in marker.upstream.iter().chain(&marker.tracking) {
            let issue = match Link::from_url(url).on_the_issues_api() {
                None => Issue { state: IssueState::NotAsked, title: None },
                Some((repository, number)) => {
                    match known.entry((repository.to_lowercase(), number)) {
                        Entry::Occupied(answer) => Issue::clone(answer.get()),
                        Entry::Vacant(place) => {
                            progress(&format!("      Asking for {repository}#{number}"));
                            place.insert(github::issue(repository, number)?).clone()
                        }
                    }
                }
            };
            marker.issues.insert(url.clone(), issue);
        }
    }
    Ok(())
}

fn trial<'a>(inventory: &'a Inventory, config: &Config) -> Result<Trial<'a>> {
    let mut findings = resources::check(inventory, config.kubernetes, &[], None);
    findings.extend(round_trip::explore(inventory, config)?);
    Ok(Trial { inventory, findings })
}

fn try_without(
    marker: &mut Marker,
    project: &Project,
    with: &Trial,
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
    let workspace =
        copy.open(&project.workspace).and_then(|workspace| workspace.configured(&project.config));
    match workspace.and_then(|workspace| {
        gather::gather(&workspace, &project.config, Reading::Shipped, progress)
    }) {
        Ok(gathered) => {
            let inventory = inventory::take(&gathered, &project.config);
            verify::judge(marker, with, Ok(&trial(&inventory, &project.config)?))
        }
        Err(error) => verify::judge(marker, with, Err(&error.cause)),
    }
    Ok(())
}
