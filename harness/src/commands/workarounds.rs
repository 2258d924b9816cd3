//! `workarounds`: the markers, and with `--verify` an experiment on each.

use crate::{
    codec::file,
    config::workaround::Show,
    diagnostic::Result,
    facts::{
        Flags,
        coverage::Coverage,
        markers::{self, Marker, Verification},
        project::{Project, Purpose},
        samples::Samples,
        trials,
    },
    gather::{Progress, cargo::TempCopy},
    inventory::Inventory,
    report::{Report, Topic},
    rules::{
        objects::round_trip,
        source::{
            discovery, resources,
            workarounds::{
                self,
                verify::{self, JudgedBuild},
            },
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
    let mut markers = markers::find(&project, &inventory)?;
    markers.retain(|marker| options.all || marker.show != Show::Cited);
    if options.verify {
        let with = trial(&project, &inventory)?;
        for marker in &mut markers {
            try_without(marker, &project, &with, progress)?;
        }
    }
    if options.online {
        markers::ask_github(&mut markers, progress)?;
    }
    // A file that could not be parsed may hold markers.
    let findings = [discovery::unreadable_source(&inventory), workarounds::findings(&markers)];
    let outcome =
        triage::of_a_workspace(&project, &inventory, findings.concat(), Coverage::default());
    Ok(Report {
        workarounds: markers,
        ..Report::of(Topic::Workarounds, &project, &inventory, outcome)
    })
}

/// The experiment compares faults. What a round trip leaves untried is the main check's to tell.
fn trial<'a>(
    project @ Project { config, .. }: &Project,
    inventory: &'a Inventory,
) -> Result<JudgedBuild<'a>> {
    let round_trips = trials::try_round_trips(config, inventory, &Samples::default())?;
    let mut findings = resources::check(project, inventory, &[], &[], &[].into());
    findings.extend(round_trip::check(&round_trips.record(&mut Coverage::default())));
    Ok(JudgedBuild { servers: config.kubernetes, inventory, findings })
}

fn try_without(
    marker: &mut Marker,
    project: &Project,
    with: &JudgedBuild,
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
    let edited = copy.open(&project.workspace).and_then(|workspace| {
        Project::from_settings(workspace, project.config.clone(), Purpose::RoundTrip, progress)
    });
    match edited {
        Ok(edited) => {
            let inventory = edited.take_stock(&edited.config)?;
            verify::judge(marker, with, Ok(&trial(&edited, &inventory)?))
        }
        Err(error) => verify::judge(marker, with, Err(&error.cause)),
    }
    Ok(())
}
