//! The upgrade from one Helm chart to the next, as far as it concerns CRDs.

use std::collections::BTreeSet;

use super::compat::{definition::DOCUMENTATION_CHANGED, rule_for};
use crate::{
    diagnostic::{Fact, Finding, Findings, Severity, rules},
    facts::charts::{ChartGap, ChartObstacle, EarlierUpgrade, Outcome, Upgrade},
    model::{
        chart::{Hazard, MAX_SECRET_BYTES, Occasion, Placement, Risk, Switch},
        diff::{CrdChange, CrdEdit, Edit},
    },
    support::prose::code_list,
};

rules! { Chart;
    DELETES_CRD "chart-deletes-crd" Error {
        "The upgrade deletes a CRD and its objects",
        "Helm deletes what the last release rendered and this one does not, and the server then deletes every object. A \
         rollback does not bring them back. It is a warning if that happens only under `--reuse-values`.",
        "leave it in `templates/` for one release, with the annotation `helm.sh/resource-policy: keep`, and move or drop it in the next",
    }
    SKIP_DELETES "chart-skip-deletes" Note {
        "An upgrade from an earlier release deletes a CRD and its objects",
        "Users who skip the release that added `helm.sh/resource-policy: keep` have a CRD without it, which Helm deletes.",
        "tell users which release they may not skip, as `--format notes` does",
    }
    UPGRADE_REFUSED "chart-upgrade-refused" Error {
        "Helm refuses to take over a CRD that is already there",
        "A CRD from `crds/`, a hook or kubectl lacks Helm's marks of ownership, so the upgrade fails. It is a warning where \
         only some users meet that: those who applied the CRD themselves, or, for a hook, those who did not install with Helm 4.",
        "leave it where it was; or annotate it with `helm.sh/resource-policy: keep`, and give users the flags that `--format notes` prints",
    }
    TOO_LARGE "chart-too-large" Error {
        "The release does not fit into its Secret",
        "Helm stores the chart's files and what they render in one Secret of at most 1 MiB. Past that, every install and \
         upgrade fails, though `helm lint` and `helm template` pass. It is a warning from 90% on.",
        "move the CRDs to the `templates/` of a subchart, whose files are not stored, or shorten their descriptions",
    }
    NOT_APPLIED "chart-crd-not-applied" Warning {
        "The upgrade does not apply a new or changed CRD",
        "Helm installs `crds/` once, and never upgrades it, so the new operator runs against the old CRD. It is a note if \
         only descriptions or the like changed.",
        "give users the commands that `--format notes` prints, and waive this",
    }
    ROLLBACK_DELETES "chart-rollback-deletes" Warning {
        "A rollback deletes a CRD and its objects",
        "Helm deletes what the earlier release did not render, also when a failed upgrade is rolled back automatically.",
        "annotate the CRD with `helm.sh/resource-policy: keep`",
    }
    UNINSTALL_DELETES "chart-uninstall-deletes" Warning {
        "An uninstall now deletes a CRD that it used to keep",
        "Users who reinstall the chart, as they safely could before, lose every object.",
        "restore the annotation `helm.sh/resource-policy: keep`",
    }
    NOT_CHECKED "chart-not-checked" Warning {
        "The upgrade of a chart could not be judged",
        "Helm is missing, the chart needs values or a dependency, or it is gone. The upgrade may delete a CRD, or leave it \
         as it was. It is a gap. It is only a note for a missing dependency that shows no sign of your CRDs, and for a \
         release before the baseline.",
        "name files of values that render it under `[chart-values]` in crd-check.toml",
    }
}

pub fn check(upgrade: &Upgrade) -> Vec<Finding> {
    let Upgrade { name, location, unseen_dependencies, .. } = upgrade;
    let mut findings = Vec::from_iter(too_large(upgrade));
    for (crd, risk) in &upgrade.risks {
        let mut finding = finding(name, crd, risk);
        if let Some(earlier) = upgrade.earlier_name.as_ref().filter(|earlier| *earlier != name) {
            finding.what = format!("the chart `{earlier}` is now `{name}`, and {}", finding.what);
        }
        findings.push(finding);
    }
    if !unseen_dependencies.is_empty() {
        let what = format!(
            "the chart `{name}` was checked without {}, which cannot be had offline",
            code_list(unseen_dependencies)
        );
        let note =
            Finding::new(&NOT_CHECKED, what).at(location.clone()).advising(COMMIT_THE_ARCHIVE);
        findings.push(Finding { severity: Severity::Note, ..note });
    }
    findings
}

pub fn check_earlier(EarlierUpgrade { chart, location, outcome }: &EarlierUpgrade) -> Finding {
    match outcome {
        Outcome::Deletes(crd, risk) => finding(chart, crd, risk),
        Outcome::NotTried(release, error) => {
            let what = format!(
                "upgrades of the chart `{chart}` from {release} and earlier were not tried: {}",
                error.cause
            );
            let note = Finding::new(&NOT_CHECKED, what).at(location.clone());
            Finding { severity: Severity::Note, help: None, ..note }
        }
    }
}

const COMMIT_THE_ARCHIVE: &str =
    "if a dependency holds your CRDs, commit its archive in `charts/`, or take it by `file://`";

pub fn gap(ChartGap { chart, location, cause }: &ChartGap) -> Finding {
    let listed = |crds: &BTreeSet<String>| Vec::from_iter(crds.iter().cloned()).join(", ");
    let (why, help, key) = match cause {
        ChartObstacle::TodayFails(error) => {
            (format!(": {}", error.cause), error.next_step.as_str(), "fails".to_owned())
        }
        ChartObstacle::FailsWithSwitches { switches, crds, error } => (
            format!(" for {}: {}{}", code_list(crds), with(switches), error.cause),
            "give it what it needs under `[chart-values]`; if it refuses that value on purpose, see that users keep their CRDs, and waive this",
            format!("fails with {}", listed(&switches.iter().map(Switch::to_string).collect())),
        ),
        ChartObstacle::BaselineFails(error) => (
            format!(": at the baseline, {}", error.cause),
            error.next_step.as_str(),
            "failed at the baseline".to_owned(),
        ),
        ChartObstacle::NotRendered(crds) => (
            format!(" for {}, which its values leave out, and no switch turns on", code_list(crds)),
            NOT_CHECKED.way_out,
            format!("leaves out {}", listed(crds)),
        ),
        ChartObstacle::MissingDependency(name) => (
            format!(": its dependency `{name}` may hold CRDs, and cannot be had offline"),
            COMMIT_THE_ARCHIVE,
            format!("lacks {name}"),
        ),
        ChartObstacle::MayBeInADependency(crds) => (
            format!(
                ": `helm upgrade` deletes {}, unless a dependency that cannot be had offline makes up for that",
                code_list(crds)
            ),
            "run `helm dependency build` on the chart, and check again",
            format!("may lose {}", listed(crds)),
        ),
        ChartObstacle::Gone(crds) => (
            format!(": it shipped {}, and is gone", code_list(crds)),
            "if its users upgrade to another chart, run `cargo crd-check diff` on a copy of the old one and that; then waive this",
            "is gone".to_owned(),
        ),
    };
    Finding::new(&NOT_CHECKED, format!("the upgrade of the chart `{chart}` was not checked{why}"))
        .advising(help)
        .at(location.clone())
        .keyed(format!("{chart} {key}"))
}

fn too_large(Upgrade { name, location, secret_bytes, .. }: &Upgrade) -> Option<Finding> {
    let what = format!(
        "a release of the chart `{name}` takes about {} KiB, and its Secret holds {}",
        secret_bytes >> 10,
        MAX_SECRET_BYTES >> 10
    );
    let mut finding = Finding::new(&TOO_LARGE, what).at(location.clone());
    if *secret_bytes > MAX_SECRET_BYTES {
        finding.harm("every install and upgrade fails");
    } else {
        finding.harm("past that, every install and upgrade fails").severity = Severity::Warning;
    }
    (*secret_bytes >= MAX_SECRET_BYTES / 10 * 9).then_some(finding)
}

/// As in "it is now ..".
fn place(placement: Option<Placement>) -> &'static str {
    match placement {
        None => "not rendered",
        Some(Placement::Template | Placement::KeptTemplate) => "a template",
        Some(Placement::InstallOnlyTemplate) => "rendered only by a first install",
        Some(Placement::PreUpgradeHook { .. } | Placement::PostUpgradeHook) => "an upgrade hook",
        Some(Placement::InstallHook) => "a hook that no upgrade runs",
        Some(Placement::CrdsFolder) => "in `crds/`",
    }
}

/// The start of a statement that holds only for users who set these.
fn with(switches: &[Switch]) -> String {
    if switches.is_empty() { String::new() } else { format!("with {}, ", code_list(switches)) }
}

fn finding(chart: &str, crd: &str, risk: &Risk) -> Finding {
    const DELETES: &str = "`helm upgrade` deletes it, with all its objects";
    const ALWAYS_RENDER: &str =
        "render it whatever the cluster holds: Helm deletes what an upgrade does not render";
    let [was, now] = risk.placements().map(place);
    let moved = format!("in the chart `{chart}`, the CRD was {was}, and is now {now}");
    let (mut findings, has_a_guard) =
        (Vec::new(), risk.placements()[1] == Some(Placement::InstallOnlyTemplate));
    let mut out = Findings::new(crd, None, &mut findings);
    let finding = match &risk.hazard {
        Hazard::Deleted(Occasion::ThisUpgrade) if has_a_guard => out.add_whole(&DELETES_CRD, moved).harm(DELETES).help(ALWAYS_RENDER),
        Hazard::Deleted(Occasion::ThisUpgrade) => out.add_whole(&DELETES_CRD, moved).harm(DELETES),
        Hazard::Deleted(Occasion::NextUpgrade) => out
            .add_whole(&DELETES_CRD, format!("the chart `{chart}` no longer renders the CRD once it has created it"))
            .harm(format!("the next {DELETES}"))
            .help(ALWAYS_RENDER),
        Hazard::Deleted(Occasion::CrowdedCluster) => out
            .add_whole(&DELETES_CRD, format!("in a cluster that has the other objects and APIs that it asks for, the chart `{chart}` no longer renders the CRD"))
            .harm(DELETES)
            .help(ALWAYS_RENDER),
        Hazard::Deleted(Occasion::ReusedValues) => out
            .add_whole(&DELETES_CRD, format!("with the last release's values, the chart `{chart}` no longer renders the CRD"))
            .harm("`helm upgrade --reuse-values` deletes it, with all its objects")
            .help("render it also when the new value is not set, or ship `helm.sh/resource-policy: keep` one release earlier"),
        Hazard::SkipDeletes { from, through } => out
            .add_whole(&SKIP_DELETES, format!("in {from} of the chart `{chart}`, the CRD was a template without `keep`, and it is now {now}"))
            .harm(through.as_ref().map_or(format!("from there, {DELETES}"), |through| format!("for users who skip {through}, {DELETES}"))),
        Hazard::NotOwned => out.add_whole(&UPGRADE_REFUSED, moved).harm("`helm upgrade` fails with `invalid ownership metadata`"),
        Hazard::MayNotBeOwned => out
            .add_whole(&UPGRADE_REFUSED, moved)
            .harm("for users who have the CRD from elsewhere, `helm upgrade` fails with `invalid ownership metadata`"),
        Hazard::HookExists => out
            .add_whole(&UPGRADE_REFUSED, format!("in the chart `{chart}`, the CRD is {now}"))
            .harm("the upgrade fails with `already exists` on every release that Helm 3 installed")
            .help("ship it as a plain template with `helm.sh/resource-policy: keep`"),
        Hazard::NotApplied { changes: Some(changes) } => out
            .add_whole(&NOT_APPLIED, format!("the CRD changed, and in the chart `{chart}` it is {now}"))
            .harm(failures(changes)),
        Hazard::NotApplied { changes: None } => out
            .add_whole(&NOT_APPLIED, format!("the CRD is new, and in the chart `{chart}` it is {now}"))
            .harm("the upgrade does not create it, so the operator's watch gets 404"),
        Hazard::RollbackDeletes => out.add_whole(&ROLLBACK_DELETES, moved).harm("`helm rollback` deletes it, with all its objects"),
        Hazard::UninstallDeletes => out
            .add_whole(&UNINSTALL_DELETES, format!("in the chart `{chart}`, the CRD lost `helm.sh/resource-policy: keep`"))
            .harm("`helm uninstall` now deletes it, with all its objects"),
    };
    let is_kept = risk.placements()[1] == Some(Placement::KeptTemplate);
    if is_kept && matches!(risk.hazard, Hazard::NotOwned | Hazard::MayNotBeOwned) {
        finding.help("leave it where it was; or give users the flags that `--format notes` prints, and waive this");
    }
    finding.severity = lowered(risk).unwrap_or(finding.severity);
    finding.what.insert_str(0, &with(&risk.switches));
    finding.location = risk.now.iter().chain(&risk.was).map(|place| place.location.clone()).next();
    finding.about(Fact::Chart(risk.clone())).clone().keyed(format!("in the chart {chart}"))
}

/// The level of a risk that only some users run, or that is no news.
fn lowered(risk: &Risk) -> Option<Severity> {
    let was_a_hook = risk.placements()[0].is_some_and(Placement::is_an_upgrade_hook);
    match &risk.hazard {
        Hazard::HookExists if was_a_hook => Some(Severity::Note),
        Hazard::NotApplied { changes: Some(changes) } if changes.iter().all(is_documentation) => {
            Some(Severity::Note)
        }
        Hazard::Deleted(Occasion::ReusedValues) | Hazard::MayNotBeOwned | Hazard::HookExists => {
            Some(Severity::Warning)
        }
        _ => None,
    }
}

pub fn is_documentation(change: &CrdChange) -> bool {
    rule_for(&change.edit) == &DOCUMENTATION_CHANGED
}

/// What goes wrong while a cluster lacks these changes.
fn failures(changes: &[CrdChange]) -> String {
    let is_a_new_field = |change: &&CrdChange| {
        matches!(change.schema_edit(), Some(Edit::FieldAdded { .. } | Edit::RequiredFieldAdded))
    };
    let (of_the_operator, of_users): (BTreeSet<_>, BTreeSet<_>) = changes
        .iter()
        .filter(is_a_new_field)
        .map(CrdChange::path)
        .partition(|path| path.is_under("status"));
    let served =
        changes.iter().filter(|change| matches!(change.edit, CrdEdit::VersionServed { .. }));
    let versions = Vec::from_iter(served.flat_map(|change| &change.version));

    let mut parts = vec!["clusters keep the old CRD".to_owned()];
    if !of_the_operator.is_empty() {
        parts.push(format!(
            "a server-side apply of status with {} fails, and other writes lose the value",
            code_list(of_the_operator)
        ));
    }
    if !of_users.is_empty() {
        parts.push(format!(
            "manifests that set {} are refused, or lose the value",
            code_list(of_users)
        ));
    }
    if !versions.is_empty() {
        parts.push(format!("requests to {} get 404", code_list(versions)));
    }
    parts.join("; ")
}
