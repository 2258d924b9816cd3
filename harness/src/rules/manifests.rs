//! The manifests that a project ships against today's CRDs.

use super::{drift, settings::INVALID_SETTING};
use crate::{
    diagnostic::{Finding, Severity, rules},
    model::crd::{Crd, Location},
    store::manifests::{Loss, Mismatch, Obstacle, Owner, Review},
};

rules! { Snapshot;
    STALE "manifest-stale" Error {
        "A shipped manifest differs from the Rust types",
        "Users install the file, so their cluster's schema is not the one that the operator was built for.",
        "run `cargo crd-check export`, and commit the file",
    }
    MISSING "manifest-missing" Error {
        "A shipped manifest is missing",
        "Users who install the project do not get the CRD.",
        "run `cargo crd-check export`, and commit the file",
    }
    ORPHANED "manifest-orphaned" Error {
        "A shipped manifest has a CRD that the Rust types no longer define",
        "Users install a CRD that nothing reconciles. It is a warning for a CRD that seems to be another project's.",
        "run `cargo crd-check export`, which removes it",
    }
    TEMPLATE_IN_CRDS "template-in-crds" Warning {
        "A file in a chart's `crds/` has Helm actions",
        "Helm does not expand the files there, so the install fails, or the cluster gets the braces as text.",
        "move the file to the chart's `templates/`, or take the actions out",
    }
    CONVERSION_DROPPED "conversion-dropped" Error {
        "Writing a manifest would drop its conversion webhook",
        "The Rust types cannot declare one. Without it the server converts by pruning, so objects lose the fields \
         that their versions do not share. No manifest is written.",
        "to keep it, add `keep = [\"spec.conversion\"]` to the manifest, or add it with a `[[patch]]`; to drop it, \
         delete it from the file by hand",
    }
}

pub fn check(review: &Review) -> Vec<Finding> {
    let mismatches = review.curable.iter().chain(&review.lasting).flat_map(mismatch);
    review.obstacles.iter().map(obstacle).chain(mismatches).collect()
}

fn mismatch(mismatch: &Mismatch) -> Vec<Finding> {
    let top = |file: &str| Location::new(file, 1);
    let finding = match mismatch {
        Mismatch::Stale { file, shipped, wanted } => return stale(file, shipped, wanted),
        Mismatch::Missing { file, crd } => {
            Finding::new(&MISSING, format!("{file} does not exist")).of(crd.clone()).at(top(file))
        }
        Mismatch::MissingAndPartlyKnown { file } => Finding::new(
            &MISSING,
            format!("{file} does not exist"),
        )
        .advising(
            "it is for all CRDs, so run `cargo crd-check export` once they all render, and without `-p`",
        )
        .at(top(file)),
        Mismatch::Lacks { file, crd } => {
            Finding::new(&MISSING, format!("{file} lacks `{crd}`")).of(crd.clone()).at(top(file))
        }
        Mismatch::Unreadable { file, crd, cause } => {
            Finding::new(&STALE, format!("the manifest cannot be read: {cause}"))
                .of(crd.clone())
                .at(top(file))
        }
        Mismatch::Unframed { file, crd } => {
            let what = format!(
                "{file} lacks its header or footer, or has a description that Helm would change"
            );
            Finding::new(&STALE, what).of(crd.clone()).at(top(file))
        }
        Mismatch::NeverExpanded { file } => never_expanded(file),
        Mismatch::Orphaned { place, crd, owner } => orphaned(place, crd, *owner),
        Mismatch::UnreadableStray { file, cause } => {
            let what = format!(
                "{file} fits a manifest's path, belongs to no CRD, and cannot be read: {cause}"
            );
            let finding = Finding::new(&ORPHANED, what)
                .advising("correct the file, or delete it")
                .at(top(file));
            Finding { severity: Severity::Warning, ..finding }
        }
    };
    vec![finding]
}

pub fn never_expanded(file: &str) -> Finding {
    let what = format!("{file} has Helm actions, and Helm does not expand a chart's `crds/`");
    Finding::new(&TEMPLATE_IN_CRDS, what).at(Location::new(file, 1))
}

fn stale(file: &str, shipped: &Crd, wanted: &Crd) -> Vec<Finding> {
    let mut findings = drift::differences(&STALE, shipped, wanted);
    for finding in &mut findings {
        finding.stale_file = Some(file.to_owned());
        finding.location =
            shipped.locate(finding.version.as_deref(), &finding.path.clone().unwrap_or_default());
    }
    findings
}

fn obstacle(obstacle: &Obstacle) -> Finding {
    match obstacle {
        Obstacle::LeavesTheWorkspace { setting, file } => Finding::new(
            &INVALID_SETTING,
            format!("the manifest path `{file}` leaves the repository"),
        )
        .at(setting.clone()),
        Obstacle::Collision { setting, file, crds: [first, second] } => {
            let what = format!("`{first}` and `{second}` would both be written to `{file}`");
            Finding::new(&INVALID_SETTING, what).at(setting.clone())
        }
        Obstacle::WouldLose { setting, file, loss } => {
            let (why, help) = match loss {
                Loss::OtherResources => (
    "it holds something other than CRDs, and no CRD that can be read".to_owned(),
    "correct the file or the path; to start a bundle, paste in what `cargo crd-check render` prints",
),
Loss::HelmActions => (
    "its Helm actions would be lost".to_owned(),
    "name the templated parts in `keep`, such as `spec.conversion` or `metadata.labels`",
),
Loss::Structure => (
    "it cannot be edited safely, so that the parts that are not ours stay as they are".to_owned(),
    "write each CRD as a document of its own, in block style and with the setting's `header` and `footer`",
),
Loss::AnotherProjectsCrd(name) => (
                    format!("it holds `{name}`, which seems to be another project's"),
                    "give the CRDs a file of their own, or delete that one from the file",
                ),
                Loss::UnknownCrds => (
                    "it cannot be read, and this run does not know all its CRDs".to_owned(),
                    "correct the file, or run `cargo crd-check export` once all CRDs render, and without `-p`",
                ),
            };
            Finding::new(&INVALID_SETTING, format!("{file} cannot be written: {why}"))
                .advising(help)
                .at(setting.clone())
        }
        Obstacle::WouldDropConversion { place, crd } => {
            let what =
                format!("{} has a conversion webhook, which the rendered CRD lacks", place.file);
            Finding::new(&CONVERSION_DROPPED, what).of(crd.clone()).at(place.clone())
        }
    }
}

fn orphaned(place: &Location, crd: &str, owner: Owner) -> Finding {
    let what = format!("{} holds `{crd}`, which does not belong there any more", place.file);
    let mut finding = Finding::new(&ORPHANED, what).of(crd.to_owned()).at(place.clone());
    if owner != Owner::ThisProject {
        finding.help("delete the file, or name its CRD in `ignore`");
    }
    if owner == Owner::Another {
        finding.severity = Severity::Warning;
    }
    finding
}
