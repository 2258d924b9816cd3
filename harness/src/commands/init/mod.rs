//! `init`: proposes settings, takes the first snapshots, and runs the check.
//! Running it again changes nothing.

mod draft;
mod scaffold;
mod shipped;
mod survey;

use std::fs;

use draft::Draft;

use super::{Flags, Project, Purpose, check};
use crate::{
    config::{self, Config},
    diagnostic::{Error, Finding, Result},
    gather::{Progress, cargo::Workspace},
    inventory::Resource,
    model::diff::Edit,
    report::Report,
    rules::{
        self,
        compat::definition::{CONVERSION_CHANGED, CONVERSION_REMOVED, DOCUMENTATION_CHANGED},
    },
    store::{
        action::{self, Action},
        snapshots::Mode,
    },
};

pub fn run(flags: &Flags, progress: Progress) -> Result<Report> {
    let project = Project::gather(flags, Purpose::CrdsOnly, progress)?;
    let root = &project.workspace.root;
    let mut actions = Vec::new();
    let settings = settings(&project, progress)?;
    if project.config.snapshots && !project.is_within_instas_reach() {
        actions.extend(scaffold::snapshots_member(&project.workspace)?);
    }
    actions.extend(scaffold::ignore_pending(root)?);
    actions.extend(settings);
    let changes = action::apply(root, &actions)?;

    let options = check::Options { mode: Some(Mode::AcceptNew), release: false, against: None };
    let mut report = check::run(flags, &options, progress)?;
    report.findings.iter_mut().filter(|it| it.stale_file.is_some()).for_each(name_the_setting);
    report.changes.extend(changes);
    if report.changes.is_empty() {
        progress("        Note the workspace is already set up; nothing changed");
    }
    Ok(report)
}

fn settings(project: &Project, progress: Progress) -> Result<Option<Action>> {
    let path = project.workspace.root.join(config::FILE);
    if !path.exists() {
        return Ok(Some(Action::Write(path, first_settings(project, progress)?.to_string())));
    }
    // A proposal that the user has commented out or edited is not made again.
    let text = fs::read_to_string(&path).map_err(|error| Error::io("read", &path, &error))?;
    let inventory = project.inventory()?;
    if text.contains("[[manifest]]") || !project.config.manifests.is_empty() {
        return Ok(None);
    }
    let manifests = shipped::survey(&project.workspace.root, &inventory)?.manifests;
    let added = Draft { manifests, ..Draft::default() }.to_string();
    Ok((!added.is_empty())
        .then(|| Action::edit(path, scaffold::appended(&text, &format!("\n{added}")))))
}

fn first_settings(first: &Project, progress: Progress) -> Result<Draft> {
    let (draft, rebuilt) = what_to_build(first, progress)?;
    let project = rebuilt.as_ref().unwrap_or(first);
    let inventory = project.inventory()?;
    let shipped::Shipped { manifests, replace, webhooks } =
        shipped::survey(&project.workspace.root, &inventory)?;
    let (samples, failing_samples) = survey::samples(&project.workspace.root, &inventory)?;
    let release = survey::release(&project.workspace.root, &inventory);
    Ok(Draft {
        round_trip: true,
        manifests,
        replace,
        webhooks,
        samples,
        failing_samples,
        release,
        ..draft
    })
}

/// Other packages or features can change what compiles, so each proposal is built before it is
/// made.
fn what_to_build(first: &Project, progress: Progress) -> Result<(Draft, Option<Project>)> {
    let inventory = first.inventory()?;
    let given = first
        .workspace
        .flags
        .features
        .iter()
        .flat_map(|list| list.split([' ', ',']))
        .filter(|it| !it.is_empty());
    let safe = Draft {
        features: given.map(str::to_owned).collect(),
        ignore: survey::copies(first),
        ..Draft::default()
    };
    let with_features = Draft {
        features: [safe.features.clone(), survey::features(&inventory, &safe.ignore)].concat(),
        ..safe.clone()
    };
    let with_packages = Draft {
        packages: survey::packages(first, &inventory, &safe.ignore),
        ..with_features.clone()
    };

    let mut drafts = vec![with_packages, with_features, safe.clone()];
    drafts.dedup();
    for draft in drafts.into_iter().filter(|draft| *draft != Draft::default()) {
        let config = Config::parse(&draft.to_string(), &rules::catalogue())?;
        let built = Workspace::open(&first.workspace.flags)
            .and_then(|it| Project::from_settings(it, config, Purpose::CrdsOnly, progress));
        if let Ok(project) = built
            && project.inventory().is_ok_and(|now| {
                let is_kept = |it: &&Resource| !project.config.ignores(&it.crd.name);
                inventory.finished().filter(is_kept).all(|it| {
                    now.get(&it.crd.name).is_some_and(|now| now.crd.normal == it.crd.normal)
                })
            })
        {
            return Ok((draft, Some(project)));
        }
    }
    Ok((safe, None))
}

/// A shipped file may be out of date, or its generator may do more than print.
/// Only the user knows which.
fn name_the_setting(finding: &mut Finding) {
    let setting = match (finding.edit.as_deref(), finding.at_a_release) {
        (Some(Edit::Description), _) => {
            "a `[[patch]]` with `replace`, or `descriptions = \"ignore\"`"
        }
        (None, Some(rule))
            if [&CONVERSION_CHANGED, &CONVERSION_REMOVED, &DOCUMENTATION_CHANGED]
                .contains(&rule) =>
        {
            "`labels`, `annotations` or `keep` in its `[[manifest]]`"
        }
        _ => "a `[[patch]]` with a `file`",
    };
    finding.help(format!("if the file is out of date, run `cargo crd-check export`; if it differs on purpose, {setting} accounts for that"));
}
