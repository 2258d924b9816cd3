//! The main check.

use super::{
    Flags, Project, Purpose,
    baseline::{Finder, Search},
    round_trip::{self, RealOperator},
    samples, workarounds,
};
use crate::{
    config::workaround::Show,
    diagnostic::{Finding, Result},
    gather::Progress,
    inventory::Inventory,
    report::{Compared, Report, Topic},
    rules::{
        self,
        compat::baseline::{Doubt, NO_BASELINE, changes_since},
        files::{drift, settings},
        objects::samples::Checker,
        source::{discovery, resources},
    },
    store::{
        action,
        manifests::Shipped,
        references,
        snapshots::{self, Mode},
    },
    triage::policy::{Policy, was_judged},
};

pub struct Options<'a> {
    /// `None` leaves it to insta's variables and settings.
    pub mode: Option<Mode>,
    pub release: bool,
    pub against: Option<&'a str>,
}

pub fn run(flags: &Flags, options: &Options, progress: Progress) -> Result<Report> {
    let project = Project::gather(flags, Purpose::Checking, progress)?;
    let inventory = project.inventory()?;
    let root = &project.workspace.root;
    let mode = options.mode.map_or_else(|| Mode::as_insta_would(root), Ok)?;
    let stored = snapshots::read_all(root, &inventory)?;
    let mut markers = workarounds::markers(&project, &inventory);
    markers.retain(|marker| marker.show != Show::Cited);

    let snapshots = project.review_snapshots(&inventory, &stored, mode)?;
    let mut manifests = project.review_manifests(&inventory, &stored)?;
    let Search { baseline, doubts } =
        baseline(&project, &inventory, &manifests.shipped, options, progress)?;
    let mut pages = references::review(root, &project.config, &inventory)?;
    let in_snapshots = stored.values().filter_map(|it| it.accepted.as_ref()?.crd.as_ref().ok());
    let earlier = in_snapshots
        .chain(manifests.shipped.iter().map(|it| &it.crd))
        .chain(baseline.iter().flat_map(|it| &it.crds));
    let guesses = settings::guessed_storage(&inventory, &Vec::from_iter(earlier));
    let exports =
        if mode == Mode::Accept { super::exports(&mut manifests, &mut pages) } else { Vec::new() };
    let mut findings = discovery::check(&inventory);
    findings.extend(project.drift(&snapshots));
    if options.release && mode != Mode::Accept && project.config.snapshots {
        findings.extend(drift::pending(&stored));
    }
    findings.extend(rules::files::manifests::check(&manifests));
    findings.extend(rules::files::references::check(&pages));
    findings.extend(rules::source::workarounds::findings(&markers));
    let known =
        resources::check(&inventory, project.config.kubernetes, &markers, baseline.as_ref());
    findings.extend(rules::objects::round_trip::merge(
        round_trip::explore(&inventory, &project.config)?,
        known,
    ));
    let operator = &mut RealOperator::of(&inventory);
    findings.extend(check_samples(&project, &inventory, operator)?);
    findings.extend(settings::unused(&project.config, &inventory));
    findings.extend(guesses);
    findings.extend(settings::storage_in_the_code(&inventory, &project.gathered.index.merges()));
    if let Some(baseline) = &baseline {
        findings.extend(rules::compat::kept_parts::changes_since(
            baseline,
            &manifests.shipped,
            &inventory,
        ));
    }
    match &baseline {
        Some(baseline) => findings.extend(changes_since(
            baseline,
            &inventory,
            &project.gathered.lockfile,
            project.config.kubernetes,
            operator,
        )),
        None if options.release && doubts.is_empty() => {
            findings.push(Finding::new(&NO_BASELINE, "there is no earlier release to compare with"))
        }
        None => {}
    }
    findings.extend(doubts.iter().map(Doubt::finding));
    project.attach_causes(&inventory, baseline.as_ref(), &mut findings);
    let policy = Policy {
        config: &project.config,
        release: baseline.as_ref().and_then(|baseline| baseline.version.as_ref()),
    };
    let findings =
        policy.apply(findings, |waiver| was_judged(waiver, &inventory, baseline.as_ref()));

    let changes = action::apply(&[snapshots.actions, exports].concat())?;
    for draft in snapshots.drafts {
        match action::apply(&[draft]) {
            Ok(done) => progress(&done.concat()),
            // A read-only checkout has drifted or not all the same.
            Err(error) => progress(&format!("note: {}", error.cause)),
        }
    }
    let baseline = baseline.map(|it| Compared {
        is_release: it.version.is_some(),
        is_on_another_branch: it.is_on_another_branch,
        name: it.name,
    });
    Ok(Report {
        workarounds: markers,
        baseline,
        changes,
        ..project.report(Topic::Check, &inventory, findings)
    })
}

fn baseline(
    project: &Project,
    inventory: &Inventory,
    shipped: &[Shipped],
    options: &Options,
    progress: Progress,
) -> Result<Search> {
    let finder = Finder {
        workspace: &project.workspace,
        config: &project.config,
        current: inventory,
        shipped,
        progress,
    };
    match options.against {
        Some(name) => finder.named(name),
        None if options.release => finder.last_release(),
        None => Ok(Search::default()),
    }
}

fn check_samples(
    project: &Project,
    inventory: &Inventory,
    operator: &mut RealOperator,
) -> Result<Vec<Finding>> {
    let (root, mut findings) = (&project.workspace.root, Vec::new());
    let crds: Vec<_> = inventory.finished().map(|resource| &resource.crd).collect();
    let checker = &mut Checker { servers: project.config.kubernetes, crds: &crds, operator };
    for setting in &project.config.samples {
        let outcome = samples::check(root, &samples::files_of(root, &setting.value)?, checker)?;
        findings.extend(outcome.findings);
        if outcome.matched == 0 && project.workspace.is_whole() && inventory.unfinished.is_empty() {
            findings.push(settings::samples_without_objects(setting));
        }
    }
    Ok(findings)
}
