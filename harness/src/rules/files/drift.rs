//! Today's CRDs against their snapshots.

use std::collections::BTreeMap;

use crate::{
    diagnostic::{Finding, Rule, Severity, rules},
    model::crd::{Crd, FieldPath, Location},
    rules::compat,
    store::snapshots::{self, Mismatch, Snapshots},
};

rules! { Snapshot;
    DRIFT "snapshot-drift" Error {
        "A CRD differs from its snapshot",
        "The Rust types, or a crate that writes their schema, changed the public API, and nobody has reviewed that yet.",
        "if this is meant, run `cargo insta review` or `cargo crd-check --accept`, and commit the snapshot",
    }
    MISSING "snapshot-missing" Error {
        "A CRD has no snapshot",
        "Changes to it would go unseen.",
        "run `cargo insta review` or `cargo crd-check --accept`, and commit the snapshot",
    }
    ORPHANED "snapshot-orphaned" Error {
        "A snapshot has no CRD",
        "A CRD was removed or renamed, or a feature that builds it is off.",
        "if the CRD is meant to be gone, run `cargo crd-check --accept`, which deletes the snapshot",
    }
    PENDING "snapshot-pending" Error {
        "A snapshot is waiting for review at a release",
        "Somebody saw a change and has not decided on it, so the release may not be what was reviewed.",
        "run `cargo insta review`, or delete the `.snap.new` file",
    }
}

const OUT_OF_REACH: &str = "run `cargo crd-check --accept`; `cargo insta review` cannot reach snapshots/ until `cargo crd-check init` makes it a member";

/// How the project can accept a change.
#[derive(Clone, Copy, PartialEq)]
pub enum Acceptance {
    ThroughInsta,
    /// `snapshots/` is in no package, where cargo-insta does not look.
    ByFlagOnly,
}

pub fn check(mismatches: &[Mismatch], acceptance: Acceptance) -> Vec<Finding> {
    let to_accept = |finding: Finding| match acceptance {
        Acceptance::ThroughInsta => finding,
        Acceptance::ByFlagOnly => finding.advising(OUT_OF_REACH),
    };
    let missing = |name: &str, why: &str| {
        to_accept(Finding {
            path: Some(FieldPath::root()),
            ..Finding::new(&MISSING, format!("`{name}` {why}")).of(name.to_owned())
        })
    };
    let mut findings = Vec::new();
    for mismatch in mismatches {
        match mismatch {
            Mismatch::Unnameable(name) => {
                findings
                    .push(missing(name, "cannot have a snapshot, since no CRD may have that name"));
            }
            Mismatch::Missing(name) => findings.push(missing(name, "has no snapshot")),
            Mismatch::Drifted { old, new } => {
                findings.extend(differences(&DRIFT, old, new).into_iter().map(to_accept))
            }
            Mismatch::Orphaned(name) => {
                findings.push(about_the_file(
                    &ORPHANED,
                    name,
                    "",
                    format!("no Rust type defines `{name}` any more"),
                ));
            }
        }
    }
    findings
}

/// For a release.
pub fn pending(snapshots: &Snapshots) -> Vec<Finding> {
    let names =
        snapshots.iter().filter(|(_, stored)| stored.pending.is_some()).map(|(name, _)| name);
    names
        .map(|name| {
            about_the_file(&PENDING, name, ".new", format!("a snapshot of `{name}` is pending"))
        })
        .collect()
}

/// One finding for each path that differs, which says whether the change would pass a release.
pub fn differences(rule: &'static Rule, old: &Crd, new: &Crd) -> Vec<Finding> {
    let mut by_path: BTreeMap<_, Finding> = BTreeMap::new();
    for change in compat::compare(old, new) {
        let verdict = (change.severity == Severity::Error)
            .then(|| format!("this is a break ({})", change.rule.id));
        let finding =
            by_path.entry((change.version.clone(), change.path.clone())).or_insert_with(|| {
                Finding {
                    version: change.version,
                    path: change.path,
                    follows: change.follows.clone(),
                    at_a_release: Some(change.rule),
                    ..Finding::new(rule, "").of(change.crd)
                }
            });
        finding.what.extend([if finding.what.is_empty() { "" } else { ", and " }, &change.what]);
        // The path's gravest edit that is no mere consequence speaks for it.
        let is_graver = finding.follows.is_some() || (verdict.is_some() && finding.harm.is_none());
        if finding.edit.is_none() || (change.follows.is_none() && is_graver) {
            (finding.edit, finding.follows) = (change.edit, change.follows);
        }
        finding.harm = finding.harm.take().or(verdict);
    }
    by_path.into_values().collect()
}

fn about_the_file(rule: &'static Rule, name: &str, suffix: &str, what: String) -> Finding {
    Finding::new(rule, what)
        .of(name.to_owned())
        .at(Location::new(format!("{}/{name}.snap{suffix}", snapshots::FOLDER), 1))
}
