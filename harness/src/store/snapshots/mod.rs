//! Today's CRDs against their snapshots: what is out of step, and what to write because of it.

pub mod format;
mod mode;
mod on_disk;

use std::path::PathBuf;

use format::Unreadable;
use on_disk::{File, Stored};

use crate::{
    config::Config,
    diagnostic::Result,
    gather::cargo::Workspace,
    inventory::{Inventory, Resource},
    model::crd::Crd,
    store::action::Action,
};

pub use mode::Mode;
pub use on_disk::{Snapshots, accepted_crds, read_all, replaced_since_the_last_commit};

pub const FOLDER: &str = "snapshots";

#[derive(Default)]
pub struct Review<'a> {
    /// What is still out of step once the actions are done.
    pub mismatches: Vec<Mismatch<'a>>,
    pub actions: Vec<Action>,
    /// On `.snap.new` files. The verdict stands whether or not these can be done.
    pub drafts: Vec<Action>,
}

pub enum Mismatch<'a> {
    /// No CRD may have this name, so no file can be named after it.
    Unnameable(&'a str),
    Missing(&'a str),
    Drifted {
        old: Box<Crd>,
        new: &'a Crd,
    },
    Orphaned(&'a str),
}

pub struct Reviewer<'a> {
    pub workspace: &'a Workspace,
    pub config: &'a Config,
    pub inventory: &'a Inventory<'a>,
    pub mode: Mode,
}

impl<'a> Reviewer<'a> {
    pub fn review(&self, snapshots: &'a Snapshots) -> Result<Review<'a>> {
        let mut review = Review::default();
        if !self.config.snapshots {
            return Ok(review);
        }
        let nothing = Stored::default();
        for resource in self.inventory.finished() {
            self.current(
                resource,
                snapshots.get(&resource.crd.name).unwrap_or(&nothing),
                &mut review,
            )?;
        }
        for (name, stored) in snapshots {
            if self.inventory.lacks(name) && self.would_be_in_view(stored) {
                self.orphan(name, stored, &mut review);
            }
        }
        Ok(review)
    }

    fn current(
        &self,
        resource: &'a Resource,
        stored: &Stored,
        review: &mut Review<'a>,
    ) -> Result<()> {
        let (crd, name) = (&resource.crd, resource.crd.name.as_str());
        if !format::is_crd_name(name) {
            review.mismatches.push(Mismatch::Unnameable(name));
            return Ok(());
        }
        let is_accepted = match self.mode {
            Mode::Accept | Mode::AcceptChanges => true,
            Mode::AcceptNew => stored.accepted.is_none(),
            Mode::ReadOnly | Mode::Ci | Mode::Pending => false,
        };
        let mismatch = match stored.accepted.as_ref().map(|file| &file.crd) {
            None => Some(Mismatch::Missing(name)),
            Some(Ok(old)) => {
                let old = Box::new(self.config.view(old.clone()));
                (old.normal != crd.normal).then_some(Mismatch::Drifted { old, new: crd })
            }
            Some(Err(Unreadable::Damaged(_))) if is_accepted => None,
            Some(Err(unreadable)) => return Err(unreadable.clone().into_error()),
        };
        match mismatch {
            _ if is_accepted => {
                let path = on_disk::accepted_path(&self.workspace.root, name);
                review.actions.extend(self.write(resource, path, stored.accepted.as_ref()));
                self.drop_pending(name, stored, review);
            }
            None => self.drop_pending(name, stored, review),
            Some(mismatch) => {
                review.mismatches.push(mismatch);
                if matches!(self.mode, Mode::Pending | Mode::AcceptNew) {
                    let path = on_disk::pending_path(&self.workspace.root, name);
                    review.drafts.extend(self.write(resource, path, stored.pending.as_ref()));
                }
            }
        }
        Ok(())
    }

    fn orphan(&self, name: &'a str, stored: &Stored, review: &mut Review<'a>) {
        self.drop_pending(name, stored, review);
        if stored.accepted.is_none() {
            return;
        }
        if self.mode == Mode::Accept {
            let root = &self.workspace.root;
            review.actions.push(Action::snapshot(root, on_disk::accepted_path(root, name), None));
        } else {
            review.mismatches.push(Mismatch::Orphaned(name));
        }
    }

    /// Whether the snapshot's CRD would have been found, if it still existed.
    fn would_be_in_view(&self, stored: &Stored) -> bool {
        let workspace = self.workspace;
        if workspace.is_whole() {
            return true;
        }
        // Under `-p` it may only have moved to another package, so it is reported but never
        // deleted.
        let source = stored.accepted.as_ref().and_then(File::input_file);
        let owner = source.and_then(|file| workspace.owner_of(&workspace.root.join(file)));
        self.mode != Mode::Accept
            && owner.is_some_and(|package| workspace.selected().contains(package.name.as_str()))
    }

    fn drop_pending(&self, name: &str, stored: &Stored, review: &mut Review) {
        if stored.pending.is_some() && self.mode != Mode::ReadOnly {
            let root = &self.workspace.root;
            review.drafts.push(Action::snapshot(root, on_disk::pending_path(root, name), None));
        }
    }

    fn write(&self, resource: &Resource, path: PathBuf, before: Option<&File>) -> Option<Action> {
        let text = format::text(
            &resource.crd,
            resource.types.first().map(|rust| rust.name.location.file.as_str()),
        );
        if before.is_some_and(|file| file.already_holds(&text)) {
            return None;
        }
        Some(Action::snapshot(&self.workspace.root, path, Some(text)))
    }
}
