//! Today's CRDs against their snapshots.

use super::Gate;
use crate::{
    diagnostic::{Fact, Finding, Rule, rules},
    model::crd::{FieldPath, Location},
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

/// How the project can accept a change.
#[derive(Clone, Copy, PartialEq)]
pub enum Acceptance {
    ThroughInsta,
    /// `snapshots/` is in no package, and cargo-insta looks only inside packages.
    ByFlagOnly,
}

impl Acceptance {
    fn advice(self, rule: &Rule) -> &'static str {
        match self {
            Self::ThroughInsta => rule.way_out,
            Self::ByFlagOnly => {
                "run `cargo crd-check --accept`; `cargo insta review` cannot reach snapshots/ until `cargo crd-check init` makes it a member"
            }
        }
    }
}

pub fn check(mismatches: &[Mismatch], acceptance: Acceptance, gate: Gate) -> Vec<Finding> {
    let mut findings = Vec::new();
    for mismatch in mismatches {
        match mismatch {
            Mismatch::Unnameable(name) => {
                findings.push(missing(
                    name,
                    "cannot have a snapshot, since no CRD may have that name",
                    acceptance,
                ));
            }
            Mismatch::Missing(name) => findings.push(missing(name, "has no snapshot", acceptance)),
            Mismatch::Drifted { old, new } => {
                for (mut finding, change) in gate.changed_fields(&DRIFT, old, new) {
                    finding.help(acceptance.advice(&DRIFT)).about(Fact::Change(change));
                    findings.push(finding);
                }
            }
            Mismatch::Orphaned(name) => {
                let what = format!("no Rust type defines `{name}` any more");
                findings.push(about_the_file(&ORPHANED, name, "", what));
            }
        }
    }
    findings
}

fn missing(name: &str, why: &str, acceptance: Acceptance) -> Finding {
    let finding = Finding::new(&MISSING, format!("`{name}` {why}")).of(name.to_owned());
    Finding { path: Some(FieldPath::root()), ..finding.advising(acceptance.advice(&MISSING)) }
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

fn about_the_file(rule: &'static Rule, name: &str, suffix: &str, what: String) -> Finding {
    Finding::new(rule, what)
        .of(name.to_owned())
        .at(Location::new(format!("{}/{name}.snap{suffix}", snapshots::FOLDER), 1))
}
