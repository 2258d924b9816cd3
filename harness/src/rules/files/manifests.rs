//! The manifests that a project ships against today's CRDs.

use super::{Gate, settings::INVALID_SETTING};
use crate::{
    diagnostic::{Fact, Finding, Severity, rules},
    model::{
        crd::{Crd, Location},
        diff::{CrdEdit, Edit},
    },
    rules::crd::validity::NOT_CHECKED,
    store::manifests::{Mismatch, Obstacle, Owner, Reason, Refusal, Review, Unchecked},
    support::prose::code_list,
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
    NOT_SHIPPED "crd-not-shipped" Warning {
        "The project has manifests, and none is for this CRD",
        "Users who install the project do not get the CRD, so the operator's watch gets 404. It is a gap.",
        "add it to the `crd` of a `[[manifest]]`, and run `cargo crd-check export`; if it is another project's, name it in `ignore`",
    }
    ORPHANED "manifest-orphaned" Error {
        "A shipped manifest has a CRD that the Rust types no longer define",
        "Users install a CRD that nothing reconciles. It is a warning for a CRD that seems to be another project's.",
        "run `cargo crd-check export`, which removes it",
    }
    FOREIGN_METADATA "foreign-metadata" Note {
        "A shipped manifest has metadata that the Rust types do not render",
        "Nobody is hurt if it was written by hand, and `export` leaves it. With `snapshots = false` it is a warning, \
         since nothing shows whether the types once had it.",
        "name it in `keep`, `labels` or `annotations` of the `[[manifest]]`, or delete it if it is left over",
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

/// What is known of why a shipped file differs from the types.
#[derive(Clone, Copy, PartialEq)]
pub enum Difference {
    /// The settings account for all that the project means to differ.
    OutOfDate,
    /// The project is being set up, and its generator may do more than print.
    MayBeOnPurpose,
}

pub fn check(review: &Review, difference: Difference, gate: Gate) -> Vec<Finding> {
    let mismatches = review
        .curable
        .iter()
        .chain(&review.lasting)
        .flat_map(|own| mismatch(own, difference, gate));
    review.obstacles.iter().map(obstacle).chain(mismatches).collect()
}

fn mismatch(mismatch: &Mismatch, difference: Difference, gate: Gate) -> Vec<Finding> {
    let top = |file: &str| Location::new(file, 1);
    let finding = match mismatch {
        Mismatch::Stale { file, shipped, wanted } => return stale(file, shipped, wanted, difference, gate),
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
        Mismatch::Unframed { file, crd } => {
            let what = format!("{file} lacks its header or footer");
            Finding::new(&STALE, what).of(crd.clone()).at(top(file))
        }
        Mismatch::StaleBesideAnAction { place, crd, paths } => {
            let what = format!("{} differs from the Rust types in {}", place.file, code_list(paths));
            Finding::new(&STALE, what)
                .advising("a Helm action is in the way, so make the change by hand; if the action prints that key, name the key in `keep`")
                .of(crd.clone())
                .at(place.clone())
        }
        Mismatch::Unclaimed { place, crd, paths, may_be_left_over } => {
            let what = format!("the Rust types do not render what {} has at {}", place.file, code_list(paths));
            let severity = if *may_be_left_over { Severity::Warning } else { Severity::Note };
            Finding { severity, ..Finding::new(&FOREIGN_METADATA, what).of(crd.clone()).at(place.clone()) }
        }
        Mismatch::OrphanedAmongOtherText { place, crd } => {
            let help = format!("delete the file by hand, since line {} is not ours", place.line);
            orphaned(place, crd, Owner::ThisProject).advising(help)
        }
        Mismatch::NeverExpanded { file } => never_expanded(file),
        Mismatch::Orphaned { place, crd, owner } => orphaned(place, crd, *owner),
    };
    vec![finding]
}

pub fn gap(unchecked: &Unchecked) -> Finding {
    match unchecked {
        Unchecked::Unreadable { file, error, .. } => {
            let help =
                format!("{}; no manifest is written until this one can be read", error.next_step);
            Finding::new(&STALE, format!("the manifest cannot be read: {}", error.cause))
                .advising(help)
                .at(Location::new(file, error.line.unwrap_or(1)))
                .keyed(file)
        }
        Unchecked::NotShipped { crd } => {
            Finding::new(&NOT_SHIPPED, format!("no manifest ships `{crd}`"))
        }
        Unchecked::Templated { place, paths, .. } => {
            let what = format!(
                "a Helm action in {} decides {}, which is not checked",
                place.file,
                code_list(paths)
            );
            Finding::new(&NOT_CHECKED, what)
                .advising("write the value out, or name its part in `keep`; or check what `helm template` prints, and waive this")
                .at(place.clone())
                .keyed(format!("{}: {}", place.file, Vec::from_iter(paths.iter().map(ToString::to_string)).join(", ")))
        }
        Unchecked::Copy { place, crd } => {
            let what = format!("{} has another copy of `{crd}`, which is not checked", place.file);
            Finding::new(&NOT_CHECKED, what)
                .advising("give the file a `[[manifest]]` of its own, or delete it")
                .at(place.clone())
                .keyed(&place.file)
        }
        Unchecked::UnreadableStray { file, cause } => {
            let what = format!(
                "{file} fits a manifest's path, belongs to no CRD, and cannot be read: {cause}"
            );
            let finding = Finding::new(&ORPHANED, what).advising("correct the file, or delete it");
            Finding {
                severity: Severity::Warning,
                ..finding.at(Location::new(file, 1)).keyed(file)
            }
        }
    }
}

pub fn never_expanded(file: &str) -> Finding {
    let what = format!("{file} has Helm actions, and Helm does not expand a chart's `crds/`");
    Finding::new(&TEMPLATE_IN_CRDS, what).at(Location::new(file, 1))
}

fn stale(
    file: &str,
    shipped: &Crd,
    wanted: &Crd,
    difference: Difference,
    gate: Gate,
) -> Vec<Finding> {
    let mut findings = Vec::new();
    for (mut finding, change) in gate.changed_fields(&STALE, shipped, wanted) {
        finding.locate_in(shipped);
        if difference == Difference::MayBeOnPurpose {
            finding.help(format!(
                "if the file is out of date, run `cargo crd-check export`; if it differs on purpose, {} accounts for that",
                setting_for(&change.edit)
            ));
        }
        finding.about(Fact::Stale { change, file: file.to_owned() });
        findings.push(finding);
    }
    findings
}

fn setting_for(edit: &CrdEdit) -> &'static str {
    match edit {
        CrdEdit::Schema(change) if change.edit == Edit::Description => {
            "a `[[patch]]` with `replace`, or `descriptions = \"ignore\"`"
        }
        CrdEdit::Metadata { .. }
        | CrdEdit::WebhookAdded
        | CrdEdit::WebhookRemoved { .. }
        | CrdEdit::WebhookChanged { .. }
        | CrdEdit::ConversionSettings
        | CrdEdit::Invisible => "`labels`, `annotations` or `keep` in its `[[manifest]]`",
        _ => "a `[[patch]]` with a `file`",
    }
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
        Obstacle::Refused { file, refusal } => refused(file, refusal),
        Obstacle::WouldDropConversion { place, crd } => {
            let what =
                format!("{} has a conversion webhook, which the rendered CRD lacks", place.file);
            Finding::new(&CONVERSION_DROPPED, what).of(crd.clone()).at(place.clone())
        }
    }
}

fn refused(file: &str, Refusal { line, reason }: &Refusal) -> Finding {
    let (why, help) = match reason {
        Reason::NotOurs => (
            format!(
                "line {line} has a Helm action, a comment or a hand-written value that would be lost"
            ),
            "make the change by hand, or name that part in `keep`",
        ),
        Reason::ChangesANeighbour => (
            format!("the edit would also change what the object at line {line} means"),
            "if it shares a part with our CRD through a YAML alias, give it a copy of its own",
        ),
        Reason::NoCrdOfOurs => (
            format!("it holds none of our CRDs, and line {line} starts something else"),
            "correct the `path`; to start a bundle, paste in what `cargo crd-check render` prints",
        ),
        Reason::PartialCrd(name) => (
            format!("line {line} starts only a part of `{name}`, such as a patch to it"),
            "correct the `path`, or replace that document with what `cargo crd-check render` prints",
        ),
        Reason::AnotherFrame => (
            format!(
                "it lacks its `header` or `footer`, which would also govern line {line} and below"
            ),
            "make the file and the setting agree by hand",
        ),
        Reason::NoPlaceForACrd => (
            format!(
                "below line {line}, a new CRD would stand in another's `if`, or behind a `-}}}}`"
            ),
            "paste it in by hand, from what `cargo crd-check render` prints",
        ),
        Reason::Layout => (
            format!("the CRD at line {line} is laid out in a way that we cannot edit"),
            "replace it by hand with what `cargo crd-check render` prints",
        ),
    };
    Finding::new(&INVALID_SETTING, format!("{file} cannot be written: {why}"))
        .advising(help)
        .at(Location::new(file, *line))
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
