//! The upgrade from one Helm chart to the next, as far as it concerns CRDs.

use std::collections::BTreeSet;

use super::compat::{definition::DOCUMENTATION_CHANGED, rule_for};
use crate::{
    diagnostic::{Fact, Finding, Findings, Severity, rules},
    facts::charts::{ChartGap, ChartObstacle, Upgrade},
    gather::helm::CHART_FILE,
    model::{
        chart::{Hazard, MAX_SECRET_BYTES, Placed, Placement},
        crd::Crd,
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
    UPGRADE_REFUSED "chart-upgrade-refused" Error {
        "Helm refuses to take over a CRD that is already there",
        "A CRD from `crds/`, a hook or kubectl lacks Helm's marks of ownership, so the upgrade fails. It is a warning where \
         only some users meet that: those who applied the CRD themselves, or those of Helm 3.",
        "leave it where it was; or annotate it with `helm.sh/resource-policy: keep`, and have users upgrade with `--take-ownership`",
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
        "tell users to apply the CRDs before they upgrade, as `--format notes` does, and waive this",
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
        "Helm is missing, the chart needs values or dependencies, or it asks the cluster. The upgrade may delete a CRD, or \
         leave it as it was. It is a gap.",
        "name files of values that render it under `[chart-values]` in crd-check.toml",
    }
}

pub fn check(upgrade: &Upgrade, released: &[Crd]) -> Vec<Finding> {
    let mut findings = Vec::from_iter(too_large(upgrade));
    for (crd, hazard) in upgrade.hazards(released) {
        let mut sides = [&upgrade.new].into_iter().chain(&upgrade.old);
        let Some(file) = sides.find_map(|side| Some(side.locate(&side.placed(crd)?.source))) else {
            continue;
        };
        let [was, now] = [upgrade.old.as_ref(), Some(&upgrade.new)]
            .map(|side| place(side.and_then(|side| side.placed(crd))));
        report(
            hazard,
            &upgrade.name,
            [was, now],
            &mut Findings::new(crd, None, &mut findings).at(file),
        );
    }
    findings
}

pub fn gap(ChartGap { chart, location, cause }: &ChartGap) -> Finding {
    let (why, help, key) = match cause {
        ChartObstacle::TodayFails(error) => {
            (format!(": {}", error.cause), error.next_step.as_str(), "fails".to_owned())
        }
        ChartObstacle::BaselineFails(error) => (
            format!(": at the baseline, {}", error.cause),
            error.next_step.as_str(),
            "failed at the baseline".to_owned(),
        ),
        ChartObstacle::NotRendered(crds) => (
            format!(" for {}, which its values leave out", code_list(crds)),
            NOT_CHECKED.way_out,
            format!("leaves out {}", Vec::from_iter(crds.iter().map(String::as_str)).join(", ")),
        ),
        ChartObstacle::AsksTheCluster(template) => (
            format!(": what {template} renders depends on the cluster"),
            "render the CRD whatever the cluster holds, since an upgrade deletes what is no longer rendered; or try the upgrade, and waive this",
            format!("asks the cluster in {template}"),
        ),
    };
    Finding::new(&NOT_CHECKED, format!("the upgrade of the chart `{chart}` was not checked{why}"))
        .advising(help)
        .at(location.clone())
        .keyed(format!("{chart} {key}"))
}

fn too_large(Upgrade { name, new, .. }: &Upgrade) -> Option<Finding> {
    let bytes = new.chart.as_ref().ok()?.secret_bytes();
    let what = format!(
        "a release of the chart `{name}` takes about {} KiB, and its Secret holds {}",
        bytes >> 10,
        MAX_SECRET_BYTES >> 10
    );
    let mut finding = Finding::new(&TOO_LARGE, what).at(new.locate(CHART_FILE));
    if bytes > MAX_SECRET_BYTES {
        finding.harm("every install and upgrade fails");
    } else {
        finding.harm("past that, every install and upgrade fails").severity = Severity::Warning;
    }
    (bytes >= MAX_SECRET_BYTES / 10 * 9).then_some(finding)
}

/// As in "it is now ..".
fn place(placed: Option<&Placed>) -> &'static str {
    match placed.map(|placed| placed.placement) {
        None => "not rendered",
        Some(Placement::Template | Placement::KeptTemplate) => "a template",
        Some(Placement::UpgradeHook) => "an upgrade hook",
        Some(Placement::InstallHook) => "a hook that no upgrade runs",
        Some(Placement::CrdsFolder) => "in `crds/`",
    }
}

fn report(hazard: Hazard, chart: &str, [was, now]: [&str; 2], out: &mut Findings) {
    let moved = format!("in the chart `{chart}`, the CRD was {was}, and is now {now}");
    let finding = match &hazard {
        Hazard::Deleted { .. } => out.add_whole(&DELETES_CRD, moved).harm("`helm upgrade` deletes it, with all its objects"),
        Hazard::DeletedWithReusedValues => out
            .add_whole(&DELETES_CRD, format!("with the last release's values, the chart `{chart}` no longer renders the CRD"))
            .harm("`helm upgrade --reuse-values` deletes it, with all its objects")
            .help("render it also when the new value is not set, or ship `helm.sh/resource-policy: keep` one release earlier"),
        Hazard::NotOwned => out.add_whole(&UPGRADE_REFUSED, moved).harm("`helm upgrade` fails with `invalid ownership metadata`"),
        Hazard::MayNotBeOwned => out
            .add_whole(&UPGRADE_REFUSED, moved)
            .harm("for users who have the CRD from elsewhere, `helm upgrade` fails with `invalid ownership metadata`"),
        Hazard::HookExists { .. } => out
            .add_whole(&UPGRADE_REFUSED, format!("in the chart `{chart}`, the CRD is {now}"))
            .harm("with Helm 3, the upgrade fails with `already exists`")
            .help("ship it as a plain template with `helm.sh/resource-policy: keep`, or require Helm 4"),
        Hazard::NotApplied { changes, hook } => {
            let (state, harm) = match changes {
                Some(changes) => ("changed", failures(changes)),
                None => ("is new", "the upgrade does not create it, so the operator's watch gets 404".to_owned()),
            };
            out.add_whole(&NOT_APPLIED, format!("the CRD {state}, and in the chart `{chart}` it is {now}")).harm(harm).help(format!(
                "tell users to run `{}` before they upgrade, as `--format notes` does; then waive this",
                command_to_apply(hook.as_deref())
            ))
        }
        Hazard::RollbackDeletes => out.add_whole(&ROLLBACK_DELETES, moved).harm("`helm rollback` deletes it, with all its objects"),
        Hazard::UninstallDeletes => out
            .add_whole(&UNINSTALL_DELETES, format!("in the chart `{chart}`, the CRD lost `helm.sh/resource-policy: keep`"))
            .harm("`helm uninstall` now deletes it, with all its objects"),
    };
    match &hazard {
        Hazard::HookExists { was_a_hook: true } => finding.severity = Severity::Note,
        Hazard::NotApplied { changes: Some(changes), .. }
            if changes.iter().all(is_documentation) =>
        {
            finding.severity = Severity::Note
        }
        Hazard::DeletedWithReusedValues | Hazard::MayNotBeOwned | Hazard::HookExists { .. } => {
            finding.severity = Severity::Warning
        }
        _ => {}
    }
    finding.about(Fact::Chart(hazard)).key = Some(format!("in the chart {chart}"));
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

/// `hook` is the template of a CRD that is not in `crds/`.
pub fn command_to_apply(hook: Option<&str>) -> String {
    let print = hook.map_or("helm show crds CHART".to_owned(), |template| {
        format!("helm template CHART --show-only {template}")
    });
    format!("{print} | kubectl apply --server-side --force-conflicts -f -")
}
