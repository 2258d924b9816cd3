//! `workarounds`: the markers, and with `--verify` an experiment on each.

use super::round_trip;
use crate::{
    codec::file,
    config::{Config, workaround::Show},
    diagnostic::Result,
    facts::{
        Flags,
        markers::{self, Marker, Verification},
        project::{Project, Purpose},
    },
    gather::{self, Progress, Reading, cargo::TempCopy},
    inventory::{self, Inventory},
    report::{Report, Topic},
    rules::source::{
        discovery, resources,
        workarounds::{
            self,
            verify::{self, Trial},
        },
    },
    triage,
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
    let mut markers = markers::find(&project, &inventory);
    markers.retain(|marker| options.all || marker.show != Show::Cited);
    if options.verify {
        let with = trial(&inventory, &project.config)?;
        for marker in &mut markers {
            try_without(marker, &project, &with, progress)?;
        }
    }
    if options.online {
        markers::ask_github(&mut markers, progress)?;
    }
    // A file that could not be parsed may hold markers.
    let unreadable = discovery::unreadable_source(&inventory).into_iter();
    let findings = triage::some(
        &project,
        &inventory,
        unreadable.chain(workarounds::findings(&markers)).collect(),
    );
    Ok(Report {
        workarounds: markers,
        ..Report::of(Topic::Workarounds, &project, &inventory, findings)
    })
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
