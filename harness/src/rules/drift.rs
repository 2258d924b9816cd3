//! Today's CRDs against their snapshots, and what to write because of it.

use std::{collections::BTreeMap, path::Path};

use super::compat;
use crate::{
    crd::{Crd, Descriptions, FieldPath, Location},
    error::Result,
    files::Action,
    finding::{Finding, Rule, Severity, rules},
    inventory::{Inventory, Resource},
    snapshot::{self, Stored},
};

rules! { Snapshot;
    DRIFT "snapshot-drift" Error {
        "A CRD differs from its snapshot",
        "The Rust types, or a crate that writes their schema, changed the public API, and nobody has reviewed that yet.",
        "if this is meant, run `cargo insta review` or `crd-check --accept`, and commit the snapshot",
    }
    MISSING "snapshot-missing" Error {
        "A CRD has no snapshot",
        "Changes to it would go unseen.",
        "run `cargo insta review` or `crd-check --accept`, and commit the snapshot",
    }
    ORPHANED "snapshot-orphaned" Error {
        "A snapshot has no CRD",
        "A CRD was removed or renamed, or a feature that builds it is off.",
        "if the CRD is meant to be gone, run `crd-check --accept`, which deletes the snapshot",
    }
    PENDING "snapshot-pending" Error {
        "A snapshot is waiting for review at a release",
        "Somebody saw a change and has not decided on it, so the release may not be what was reviewed.",
        "run `cargo insta review`, or delete the `.snap.new` file",
    }
}

const OUT_OF_REACH: &str =
    "run `crd-check --accept`; `cargo insta review` cannot reach snapshots/ until `crd-check init` makes it a member";

/// What may be written.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Mode {
    /// Nothing at all.
    ReadOnly,
    /// Nothing, but stale pending files go.
    Ci,
    Pending,
    /// First snapshots are accepted, and drift is left for review.
    AcceptNew,
    /// As insta's own `always`, which has no deletion.
    AcceptChanges,
    Accept,
}

pub struct Review<'a> {
    pub root: &'a Path,
    pub inventory: &'a Inventory<'a>,
    pub descriptions: Descriptions,
    pub mode: Mode,
    pub is_release: bool,
    pub is_within_instas_reach: bool,
    /// Whether a snapshot of this Rust file belongs to the selected packages.
    pub is_selected: &'a dyn Fn(Option<&str>) -> bool,
}

impl Review<'_> {
    pub fn judge(&self, stored: &BTreeMap<String, Stored>) -> Result<(Vec<Finding>, Vec<Action>)> {
        let (mut findings, mut actions) = (Vec::new(), Vec::new());
        let nothing = Stored::default();
        for resource in self.inventory.finished() {
            self.resource(resource, stored.get(&resource.crd.name).unwrap_or(&nothing), &mut findings, &mut actions)?;
        }
        for (name, stored) in
            stored.iter().filter(|(name, stored)| self.inventory.lacks(name) && (self.is_selected)(stored.input_file()))
        {
            self.remove(name, true, stored.has_pending, &mut actions);
            if self.mode == Mode::Accept {
                self.remove(name, false, stored.accepted.is_some(), &mut actions);
            } else if stored.accepted.is_some() {
                findings.push(about_the_file(&ORPHANED, name, "", format!("no Rust type defines `{name}` any more")));
            }
        }
        if self.is_release && self.mode != Mode::Accept {
            let pending = stored.iter().filter(|(_, stored)| stored.has_pending);
            findings.extend(
                pending.map(|(name, _)| {
                    about_the_file(&PENDING, name, ".new", format!("a snapshot of `{name}` is pending"))
                }),
            );
        }
        if !self.is_within_instas_reach {
            findings
                .iter_mut()
                .filter(|it| [&DRIFT, &MISSING].contains(&it.rule))
                .for_each(|it| it.help = Some(OUT_OF_REACH.into()));
        }
        Ok((findings, actions))
    }

    fn resource(
        &self,
        resource: &Resource,
        stored: &Stored,
        findings: &mut Vec<Finding>,
        actions: &mut Vec<Action>,
    ) -> Result<()> {
        let (crd, name) = (&resource.crd, &resource.crd.name);
        let accepts_changes = matches!(self.mode, Mode::Accept | Mode::AcceptChanges);
        let missing = |why: &str| Finding {
            path: Some(FieldPath::root()),
            ..Finding::new(&MISSING, format!("`{name}` {why}")).of(name.clone())
        };
        let found = match &stored.accepted {
            _ if snapshot::path(self.root, name, false).is_none() => {
                findings.push(missing("cannot have a snapshot, since no CRD may have that name"));
                return Ok(());
            }
            Some(Ok(old)) => differences(&DRIFT, &old.clone().keeping(self.descriptions), crd),
            Some(Err(error)) if !accepts_changes || snapshot::is_from_a_later_release(error) => {
                return Err(error.clone());
            }
            Some(Err(_)) | None => vec![missing("has no snapshot")],
        };
        let is_accepted = accepts_changes || (self.mode == Mode::AcceptNew && stored.accepted.is_none());
        let is_pending = !is_accepted && !found.is_empty();
        if is_accepted || (is_pending && matches!(self.mode, Mode::Pending | Mode::AcceptNew)) {
            let text = snapshot::text(crd, resource.types.first().map(|rust| rust.location.file.as_str()));
            let path = snapshot::path(self.root, name, is_pending).filter(|_| !stored.already_holds(&text, is_pending));
            actions.extend(path.map(|path| Action::Write(path, text)));
        }
        self.remove(name, true, stored.has_pending && !is_pending, actions);
        findings.extend(found.into_iter().filter(|_| !is_accepted));
        Ok(())
    }

    fn remove(&self, name: &str, pending: bool, exists: bool, actions: &mut Vec<Action>) {
        let path = snapshot::path(self.root, name, pending).filter(|_| exists && self.mode != Mode::ReadOnly);
        actions.extend(path.map(Action::Remove));
    }
}

/// One finding for each path that differs, which says whether the change would pass a release.
pub fn differences(rule: &'static Rule, old: &Crd, new: &Crd) -> Vec<Finding> {
    let mut by_path: BTreeMap<_, Finding> = BTreeMap::new();
    for change in compat::compare(old, new) {
        let verdict = (change.severity == Severity::Error).then(|| format!("this is a break ({})", change.rule.id));
        let finding = by_path.entry((change.version.clone(), change.path.clone())).or_insert_with(|| Finding {
            version: change.version,
            path: change.path,
            ..Finding::new(rule, "").of(change.crd)
        });
        finding.what.extend([if finding.what.is_empty() { "" } else { ", and " }, &change.what]);
        finding.harm = finding.harm.take().or(verdict);
    }
    by_path.into_values().collect()
}

fn about_the_file(rule: &'static Rule, name: &str, suffix: &str, what: String) -> Finding {
    Finding::new(rule, what)
        .of(name.to_owned())
        .at(Location::new(format!("{}/{name}.snap{suffix}", snapshot::FOLDER), 1))
}
