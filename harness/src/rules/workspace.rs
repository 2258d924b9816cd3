//! Every rule of the main check.

use super::{
    compat,
    files::{
        Gate,
        drift::{self, Acceptance},
        manifests::{self, Difference},
        references, settings,
    },
    objects::{conversion, round_trip, samples},
    source::{discovery, edits, resources, workarounds},
};
use crate::{
    diagnostic::Finding,
    facts::{trials::Trials, workspace::Facts},
    store::snapshots::Mode,
    support::threads,
};

/// Without the findings for its gaps, which `triage` adds.
pub fn check(facts: &Facts, difference: Difference) -> Vec<Finding> {
    let (of_the_source, since_the_baselines) =
        threads::both(|| of_the_source(facts), || compat::baseline::check(facts));
    let Trials { round_trips, conversions, samples: sample_trials } = &facts.trials;
    let all = [
        of_the_source,
        of_the_files(facts, difference),
        round_trip::check(round_trips),
        conversion::check(conversions),
        samples::check(&facts.samples, sample_trials),
        since_the_baselines,
    ];
    let mut findings = all.concat();
    edits::offer(&mut findings, facts.inventory);
    findings
}

fn of_the_source(
    Facts { project, inventory, markers, baselines, manifests, .. }: &Facts,
) -> Vec<Finding> {
    let problems = inventory.problems.iter().filter(|problem| !problem.is_a_gap());
    let mut findings = Vec::from_iter(problems.map(discovery::finding));
    findings.extend(workarounds::findings(markers));
    findings.extend(resources::check(
        project,
        inventory,
        markers,
        baselines,
        &manifests.only_in_charts,
    ));
    findings
}

fn of_the_files(facts: &Facts, difference: Difference) -> Vec<Finding> {
    let Facts { project, inventory, .. } = facts;
    let acceptance = if project.is_within_instas_reach() {
        Acceptance::ThroughInsta
    } else {
        Acceptance::ByFlagOnly
    };
    let gate = Gate { config: &project.config, inventory };
    let mut findings = drift::check(&facts.snapshots.mismatches, acceptance, gate);
    if facts.options.release && facts.mode != Mode::Accept && project.config.snapshots {
        findings.extend(drift::pending(facts.stored));
    }
    findings.extend(manifests::check(&facts.manifests, difference, gate));
    findings.extend(references::check(&facts.pages));
    findings.extend(settings::unused(&project.config, inventory));
    findings.extend(settings::guessed_storage(inventory, &facts.earlier_crds()));
    findings.extend(settings::storage_in_the_code(inventory, &project.gathered.index.merges()));
    findings
}
