//! The steps that a chart's users must take. `e2e/chart_advice.rs` runs each under Helm 3 and Helm 4.

use std::collections::BTreeSet;

use super::{
    Item, Kinds, codes,
    steps::{Step, shell, words},
};
use crate::{
    codec::markdown::{code, escape},
    model::chart::{Hazard, Occasion, Place, Placement, Risk, Switch},
    rules::charts::is_documentation,
    support::grouping::group,
};

/// The CRDs that run some risk, for each set of values that leads to it. With the start of a sentence
/// that holds only for those who set them.
pub fn by_values<'a>(
    items: &[Item<'a>],
    holds: impl Fn(&Risk) -> bool,
) -> Vec<(String, BTreeSet<&'a str>)> {
    let risks = items
        .iter()
        .filter_map(|item| Some((&item.risk().filter(|own| holds(own))?.switches, item.crd)));
    let with_its_condition = |(switches, crds): (&Vec<Switch>, Vec<&'a str>)| {
        let condition = if switches.is_empty() {
            String::new()
        } else {
            format!("Only if you set {}: ", codes(switches))
        };
        (condition, BTreeSet::from_iter(crds))
    };
    group(risks).into_iter().map(with_its_condition).collect()
}

fn annotate(crds: &BTreeSet<&str>) -> String {
    shell(&[format!(
        "kubectl annotate crd {} helm.sh/resource-policy=keep --overwrite",
        words(crds)
    )])
}

pub fn do_not_skip(items: &[Item], kinds: &Kinds) -> Vec<Step> {
    let skips = items.iter().filter_map(|item| match item.hazard()? {
        Hazard::SkipDeletes { from, through } => Some(((from, through), item.crd)),
        _ => None,
    });
    let step = |((from, through), crds): ((&String, &Option<String>), Vec<&str>)| {
        let (from, crds) = (escape(from), BTreeSet::from_iter(crds));
        let harm = format!(
            "`helm upgrade` from {from} deletes {} with all objects",
            kinds.definitions(&crds)
        );
        let text = match through.as_deref().map(escape) {
            Some(through) => format!(
                "**Do not skip {through}.** {harm}. If you run {from} or earlier, upgrade to {through} first, or run:"
            ),
            None => format!(
                "**If you run {from} or earlier, protect your objects.** {harm}, unless you first run:"
            ),
        };
        vec![text, annotate(&crds)]
    };
    group(skips).into_iter().map(step).collect()
}

pub fn protect(items: &[Item], kinds: &Kinds) -> Vec<Step> {
    let mut steps = Vec::new();
    for (occasion, upgrade) in [
        (Occasion::ThisUpgrade, "`helm upgrade` deletes"),
        (Occasion::NextUpgrade, "Once this version is installed, the next `helm upgrade` deletes"),
        (
            Occasion::CrowdedCluster,
            "Depending on what else your cluster has, `helm upgrade` deletes",
        ),
        (Occasion::ReusedValues, "`helm upgrade --reuse-values` deletes"),
    ] {
        // A hook would take the annotation away from a CRD that has it.
        let can_be_saved = |risk: &Risk| {
            risk.placements()[0] != Some(Placement::KeptTemplate) || !is_now_a_hook(risk)
        };
        for (condition, crds) in
            by_values(items, |risk| risk.hazard == Hazard::Deleted(occasion) && can_be_saved(risk))
        {
            let text = format!(
                "{condition}**Protect your objects.** {upgrade} {} with all objects, unless you first run:",
                kinds.definitions(&crds)
            );
            steps.push(vec![text, annotate(&crds)]);
        }
    }
    steps
}

/// Helm 3's `show crds` runs its files together, so the command has Helm write each on its own.
pub fn apply_by_hand(items: &[Item], kinds: &Kinds) -> Vec<Step> {
    let unapplied = items.iter().filter_map(|item| {
        let risk = item.risk().filter(|risk| is_left_as_it_was(risk))?;
        let place = risk.now.as_ref()?;
        Some((place.source.split('/').next()?, (item.crd, risk, place)))
    });
    let step = |(chart, own): (&str, Vec<(&str, &Risk, &Place)>)| {
        let crds = BTreeSet::from_iter(own.iter().map(|(crd, ..)| *crd));
        let switches = BTreeSet::from_iter(own.iter().flat_map(|(_, risk, _)| &risk.switches));
        let paths = BTreeSet::from_iter(own.iter().map(|(.., place)| path_to_apply(place)));
        let has_templates = own.iter().any(|(.., place)| place.placement != Placement::CrdsFolder);
        let text = format!(
            "**Apply the CRDs by hand,** since `helm upgrade` does not apply {}. `CHART` is the new version of {}{}. Add the \
             values and the namespace that you give to `helm upgrade`.",
            kinds.definitions(&crds),
            code(chart),
            if has_templates { ", and `RELEASE` is your release" } else { "" },
        );
        let commands = [
            "folder=$(mktemp -d)".to_owned(),
            format!(
                "helm template {}CHART --include-crds --output-dir \"$folder\"{}",
                if has_templates { "RELEASE " } else { "" },
                String::from_iter(switches.iter().map(|switch| format!(" --set {switch}"))),
            ),
            format!(
                "kubectl apply --server-side --force-conflicts{}",
                String::from_iter(
                    paths.iter().map(|path| format!(" --filename \"$folder\"/{}", quoted(path)))
                )
            ),
        ];
        vec![text, shell(&commands)]
    };
    group(unapplied).into_iter().map(step).collect()
}

pub fn is_applied_by_hand(item: Item) -> bool {
    item.risk().is_some_and(|risk| is_left_as_it_was(risk) && risk.now.is_some())
}

/// Whether a CRD that users need anew stays as it was, once they have taken the other steps.
fn is_left_as_it_was(risk: &Risk) -> bool {
    match &risk.hazard {
        Hazard::NotApplied { changes: Some(changes) } => !changes.iter().all(is_documentation),
        Hazard::NotApplied { changes: None }
        | Hazard::HookExists
        | Hazard::Deleted(Occasion::ThisUpgrade) => true,
        _ => false,
    }
}

/// A folder of templates has other things too.
fn path_to_apply(Place { placement, source, .. }: &Place) -> &str {
    match source.rsplit_once('/') {
        Some((folder, _)) if *placement == Placement::CrdsFolder => folder,
        _ => source,
    }
}

fn quoted(word: &str) -> String {
    if word.chars().all(|c| c.is_ascii_alphanumeric() || "/._-".contains(c)) {
        word.to_owned()
    } else {
        format!("'{}'", word.replace('\'', r"'\''"))
    }
}

fn is_now_a_hook(risk: &Risk) -> bool {
    risk.placements()[1].is_some_and(Placement::is_an_upgrade_hook)
}

pub fn needs_taking_over(risk: &Risk) -> bool {
    matches!(risk.hazard, Hazard::NotOwned | Hazard::MayNotBeOwned)
}

pub fn add_flags(items: &[Item], kinds: &Kinds) -> Vec<Step> {
    let mut steps = Vec::new();
    for (condition, crds) in by_values(items, needs_taking_over) {
        steps.push(vec![
            format!(
                "{condition}**Let Helm take over** {}, which the chart now manages. Add these flags to `helm upgrade`:",
                kinds.definitions(&crds)
            ),
            "- Helm 3.17 or a later 3: `--take-ownership`\n\
             - Helm 4: `--take-ownership --server-side=true --force-conflicts`"
                .to_owned(),
        ]);
    }
    for (condition, crds) in by_values(items, is_now_a_hook) {
        steps.push(vec![format!(
            "{condition}**Add `--no-hooks` to `helm upgrade`.** The hook for {} can fail, or have Helm delete the CRD with \
             all its objects. The flag also skips any other hook of the chart.",
            kinds.definitions(&crds)
        )]);
    }
    steps
}
