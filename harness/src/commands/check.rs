//! The main check.

use std::collections::BTreeSet;

use super::{
    Project,
    baseline::{Baseline, Finder, Search},
    workarounds,
};
use crate::{
    codec::{documents, file},
    config::{Located, Waiver, workaround::Show},
    diagnostic::{Finding, Group, Result, Rule, Severity},
    gather::{Progress, cargo::CargoFlags, files},
    inventory::Inventory,
    model::crd::Crd,
    report::{Compared, Report, Topic},
    rules::{
        self,
        baseline::{Doubt, NO_BASELINE},
        compat, drift, impact,
        policy::Policy,
        serde_gaps,
        settings::{INVALID_SETTING, UNUSED_SETTING},
    },
    store::{
        action,
        snapshots::{self, Mode},
    },
    support::{paths, threads},
};

pub struct Options<'a> {
    pub accepts: bool,
    pub is_release: bool,
    pub against: Option<&'a str>,
}

pub fn run(flags: &CargoFlags, options: &Options, progress: Progress) -> Result<Report> {
    let project = Project::gather(flags, false, progress)?;
    let inventory = project.inventory()?;
    let root = &project.workspace.root;
    let mode = if options.accepts { Mode::Accept } else { Mode::as_insta_would(root)? };
    let stored = snapshots::read_all(root, &inventory)?;
    let Search { baseline, doubts } = baseline(&project, &inventory, options, progress)?;
    let mut markers = workarounds::markers(&project, &inventory);
    markers.retain(|marker| marker.show != Show::Cited);

    let snapshots = project.review_snapshots(&inventory, &stored, mode)?;
    let mut manifests = project.review_manifests(&inventory, &stored)?;
    let exports = if options.accepts { manifests.take_actions() } else { Vec::new() };
    let mut findings = inventory.findings.clone();
    findings.extend(project.drift(&snapshots));
    if options.is_release && !options.accepts && project.config.snapshots {
        findings.extend(drift::pending(&stored));
    }
    findings.extend(rules::manifests::check(&manifests));
    findings.extend(rules::workarounds::findings(&markers));
    findings.extend(lint(&inventory, &findings, baseline.as_ref()));
    findings.extend(samples(&project, &inventory)?);
    findings.extend(unused_settings(&project, &inventory));
    match &baseline {
        Some(baseline) => findings.extend(changes_since(baseline, &project, &inventory)),
        None if options.is_release && doubts.is_empty() => {
            findings.push(Finding::new(&NO_BASELINE, "there is no earlier release to compare with"))
        }
        None => {}
    }
    findings.extend(doubts.iter().map(Doubt::finding));
    inventory.locate(&mut findings);
    let policy = Policy {
        config: &project.config,
        release: baseline.as_ref().and_then(|baseline| baseline.version.as_ref()),
    };
    let findings = policy.apply(findings, |rule, waiver| {
        was_judged(rule, waiver, &project, &inventory, baseline.as_ref())
    });

    let changes = action::apply(root, &[snapshots.actions, exports].concat())?;
    for draft in snapshots.drafts {
        match action::apply(root, &[draft]) {
            Ok(done) => progress(&done.concat()),
            // A read-only checkout has drifted or not all the same.
            Err(error) => progress(&format!("note: {}", error.cause)),
        }
    }
    let baseline = baseline.map(|it| Compared { is_release: it.version.is_some(), name: it.name });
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
    options: &Options,
    progress: Progress,
) -> Result<Search> {
    let finder = Finder {
        workspace: &project.workspace,
        config: &project.config,
        current: inventory,
        progress,
    };
    match options.against {
        Some(name) => Ok(Search { baseline: Some(finder.named(name)?), doubts: Vec::new() }),
        None if options.is_release => finder.last_release(),
        None => Ok(Search::default()),
    }
}

/// Validity, data loss and conventions, less what a marker's finding already says or an old API is stuck with.
fn lint(inventory: &Inventory, so_far: &[Finding], baseline: Option<&Baseline>) -> Vec<Finding> {
    let place = |it: &Finding| (it.crd.clone(), it.path.clone());
    let bad_markers: BTreeSet<_> = so_far
        .iter()
        .filter(|it| {
            it.rule.group == Group::Workaround
                && it.severity == Severity::Error
                && it.rule != &rules::workarounds::UNLINKED
        })
        .map(place)
        .collect();
    let old_crds = baseline.map_or(&[][..], |baseline| &baseline.crds);
    let old_advice: BTreeSet<_> =
        old_crds.iter().flat_map(rules::advice).map(|it| (it.rule.id, place(&it))).collect();
    let per_crd = threads::map(&inventory.resources, |resource| {
        let mut findings = rules::lint(&resource.crd);
        serde_gaps::check(resource, &mut findings);
        findings
    });
    let is_news = |it: &Finding| match it.rule.group {
        Group::Convention => !old_advice.contains(&(it.rule.id, place(it))),
        _ => it.rule != &serde_gaps::FLATTENED_KEYS_LOST || !bad_markers.contains(&place(it)),
    };
    per_crd.into_iter().flatten().filter(is_news).collect()
}

fn changes_since(baseline: &Baseline, project: &Project, inventory: &Inventory) -> Vec<Finding> {
    let current: Vec<&Crd> = inventory.finished().map(|resource| &resource.crd).collect();
    let can_be_judged = |old: &&Crd| {
        current.iter().any(|crd| crd.name == old.name)
            || (project.workspace.is_whole() && inventory.lacks(&old.name))
    };
    let mut findings = compat::compare_all(
        &baseline.crds.iter().filter(can_be_judged).collect::<Vec<_>>(),
        &current,
    );

    let changed: BTreeSet<_> = findings.iter().filter_map(|finding| finding.crd.clone()).collect();
    for resource in changed.iter().filter_map(|name| inventory.get(name)) {
        let moves = resource.types.iter().flat_map(|rust| {
            [("kube", "kube-core"), ("schemars", "schemars"), ("k8s-openapi", "k8s-openapi")]
                .map(|it| (rust, it))
        });
        let moves: BTreeSet<_> = (moves.filter_map(|(rust, (name, package))| {
            let (was, now) = (
                baseline.lockfile.version_for(&rust.package, package)?,
                project.gathered.lockfile.version_for(&rust.package, package)?,
            );
            (was != now).then(|| format!("{name} moved from {was} to {now}"))
        }))
        .collect();
        if !moves.is_empty() {
            let what = format!(
                "since {}, {}",
                baseline.name,
                moves.into_iter().collect::<Vec<_>>().join(", ")
            );
            findings
                .push(Finding::new(&compat::GENERATOR_MOVED, what).of(resource.crd.name.clone()));
        }
    }
    findings
}

fn samples(project: &Project, inventory: &Inventory) -> Result<Vec<Finding>> {
    let (root, mut findings) = (&project.workspace.root, Vec::new());
    let crds: Vec<_> = inventory.finished().map(|resource| &resource.crd).collect();
    for setting in &project.config.samples {
        let pattern = &setting.value;
        let files = if root.join(pattern).exists() {
            files::files_in(&root.join(pattern))?
        } else {
            files::files_matching(root, pattern)?
        };
        let mut matched = 0;
        for file in files {
            documents::parse_objects(
                &file::read_text(&file)?,
                &paths::label_within(root, &file),
                |sample, origin| {
                    let found = impact::check_sample(&sample, &origin, &crds);
                    matched += usize::from(found.is_some());
                    findings.extend(found.unwrap_or_default());
                    Ok(())
                },
            )?;
        }
        if matched == 0 && project.workspace.is_whole() && inventory.unfinished.is_empty() {
            let what = format!("the samples `{pattern}` hold no object of the workspace's CRDs");
            findings.push(Finding::new(&INVALID_SETTING, what).at(setting.location.clone()));
        }
    }
    Ok(findings)
}

fn unused_settings(project: &Project, inventory: &Inventory) -> Vec<Finding> {
    let unknown = project
        .config
        .storage
        .iter()
        .filter(|(name, _)| project.workspace.is_whole() && inventory.lacks(name));
    let finding = |(name, version): (_, &Located<String>)| {
        Finding::new(&UNUSED_SETTING, format!("`[storage]` names `{name}`, which no type defines"))
            .at(version.location.clone())
    };
    unknown.map(finding).collect()
}

/// Whether this run could have had a finding for the waiver.
fn was_judged(
    rule: &Rule,
    waiver: &Waiver,
    project: &Project,
    inventory: &Inventory,
    baseline: Option<&Baseline>,
) -> bool {
    let is_in_view = waiver.crd.as_ref().map_or(project.workspace.is_whole(), |name| {
        !inventory.unfinished.contains(name)
            && (project.workspace.is_whole() || inventory.get(name).is_some())
    });
    is_in_view
        && match rule.group {
            // Against a branch, a break that is waived for the release may already be on both sides.
            Group::Compat => baseline.is_some_and(|it| {
                it.version.is_some() || waiver.against.as_ref().is_none_or(|own| *own == it.name)
            }),
            Group::Convention => baseline.is_none(),
            Group::Impact => rule == &impact::SAMPLE_REFUSED,
            _ => true,
        }
}
