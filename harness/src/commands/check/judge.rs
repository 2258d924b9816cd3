//! Runs every rule on the facts.

use crate::{
    commands::{conversion::Conversions, round_trip, samples},
    diagnostic::{Finding, Result},
    facts::{
        baseline::Doubt,
        project::Project,
        trials::{Converters, Operator},
        workspace::{Facts, Options},
    },
    inventory::Inventory,
    rules::{
        self,
        compat::{
            baseline::{NO_BASELINE, changes_since},
            kept_parts,
        },
        files::{
            drift::{self, Acceptance},
            manifests::Difference,
            settings,
        },
        objects::samples::Checker,
        source::{discovery, resources},
    },
    store::snapshots::Mode,
    support::threads,
};

pub fn findings(facts: &Facts, options: &Options, difference: Difference) -> Result<Vec<Finding>> {
    let Facts { project, inventory, baseline, .. } = facts;
    let operator = &mut Operator::of(inventory);
    let mut conversions = Conversions::of_project(project, inventory)?;
    let (converted, others) = threads::both(
        || conversions.check_project(project, inventory, baseline.as_ref(), operator),
        || {
            threads::both(
                || [of_the_source(facts), of_the_files(facts, options, difference)].concat(),
                || round_trip::explore(inventory, &project.config),
            )
        },
    );
    let (of_source_and_files, round_trips) = others;
    let all = [
        of_source_and_files,
        round_trips?,
        converted,
        check_samples(project, inventory, operator, &mut conversions.converters)?,
        since_the_baseline(facts, options, operator),
    ];
    conversions.finish()?;
    Ok(all.concat())
}

fn of_the_source(Facts { project, inventory, markers, baseline, .. }: &Facts) -> Vec<Finding> {
    let mut findings = discovery::check(inventory);
    findings.extend(rules::source::workarounds::findings(markers));
    findings.extend(resources::check(
        inventory,
        project.config.kubernetes,
        markers,
        baseline.as_ref(),
    ));
    findings
}

fn of_the_files(facts: &Facts, options: &Options, difference: Difference) -> Vec<Finding> {
    let Facts { project, inventory, .. } = facts;
    let acceptance = if project.is_within_instas_reach() {
        Acceptance::ThroughInsta
    } else {
        Acceptance::ByFlagOnly
    };
    let mut findings = drift::check(&facts.snapshots.mismatches, acceptance);
    if options.release && facts.mode != Mode::Accept && project.config.snapshots {
        findings.extend(drift::pending(facts.stored));
    }
    findings.extend(rules::files::manifests::check(&facts.manifests, difference));
    findings.extend(rules::files::references::check(&facts.pages));
    findings.extend(settings::unused(&project.config, inventory));
    findings.extend(settings::guessed_storage(inventory, &facts.earlier_crds()));
    findings.extend(settings::storage_in_the_code(inventory, &project.gathered.index.merges()));
    findings
}

fn since_the_baseline(facts: &Facts, options: &Options, operator: &mut Operator) -> Vec<Finding> {
    let Facts { project, inventory, doubts, .. } = facts;
    let mut findings = Vec::from_iter(doubts.iter().map(Doubt::finding));
    if let Some(baseline) = &facts.baseline {
        let (lockfile, servers) = (&project.gathered.lockfile, project.config.kubernetes);
        findings.extend(kept_parts::changes_since(baseline, &facts.manifests.shipped, inventory));
        findings.extend(changes_since(baseline, inventory, lockfile, servers, operator));
        findings.extend(
            baseline
                .charts
                .iter()
                .flat_map(|upgrade| rules::charts::check(upgrade, &baseline.crds)),
        );
    } else if options.release && doubts.is_empty() {
        findings.push(Finding::new(&NO_BASELINE, "there is no earlier release to compare with"));
    }
    findings
}

fn check_samples(
    project: &Project,
    inventory: &Inventory,
    operator: &mut Operator,
    converters: &mut Converters,
) -> Result<Vec<Finding>> {
    let (root, mut findings) = (&project.workspace.root, Vec::new());
    let crds: Vec<_> = inventory.finished().map(|resource| &resource.crd).collect();
    let checker =
        &mut Checker { servers: project.config.kubernetes, crds: &crds, operator, converters };
    for setting in &project.config.samples {
        let outcome = samples::check(root, &samples::files_of(root, &setting.value)?, checker)?;
        findings.extend(outcome.findings);
        if outcome.matched == 0 && project.workspace.is_whole() && inventory.unfinished.is_empty() {
            findings.push(settings::samples_without_objects(setting));
        }
    }
    Ok(findings)
}
