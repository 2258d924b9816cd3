//! The API reference that `[[reference]]` asks for: which pages are out of step, and what to write
//! because of it.

mod cells;
mod page;
mod types;

use std::{
    collections::BTreeMap,
    path::{Path, PathBuf},
};

use super::action::Action;
use crate::{
    codec::file,
    config::{Config, Located, PathPattern},
    diagnostic::Result,
    gather::{files, git},
    inventory::Inventory,
    model::crd::Location,
    support::paths,
};

#[derive(Default)]
pub struct Review {
    /// The settings whose path leaves the repository, with that path.
    pub obstacles: Vec<(Location, String)>,
    pub mismatches: Vec<Mismatch>,
    /// Pages for all CRDs, of which this run knows only some.
    pub unchecked: Vec<String>,
    actions: Vec<Action>,
}

pub enum Mismatch {
    Missing(String),
    /// From this line on.
    Stale(Location),
    Orphaned(String),
}

impl Review {
    /// The writes, whose mismatches are then gone from the review.
    pub fn take_actions(&mut self) -> Vec<Action> {
        self.mismatches.clear();
        std::mem::take(&mut self.actions)
    }
}

pub fn review(root: &Path, config: &Config, inventory: &Inventory) -> Result<Review> {
    let mut review = Review::default();
    let knows_all = inventory.has_every_crd();
    let mut written = Vec::new();
    for Located { value: pattern, location } in &config.references {
        let mut pages: BTreeMap<_, Vec<_>> = BTreeMap::new();
        for resource in inventory.finished() {
            pages.entry(pattern.path_for(&resource.crd)).or_default().push(resource);
        }
        for (file, resources) in pages {
            match git::inside_the_repository(root, &file) {
                None => review.obstacles.push((location.clone(), file)),
                Some(_) if !knows_all && !pattern.names_one_crd() => review.unchecked.push(file),
                Some(path) => {
                    compare(&path, file, page::write(&resources), &mut review)?;
                    written.push(path);
                }
            }
        }
    }
    if knows_all {
        for pattern in &config.references {
            strays(root, &pattern.value, &written, &mut review)?;
        }
    }
    Ok(review)
}

fn compare(path: &Path, file: String, wanted: String, review: &mut Review) -> Result<()> {
    let mismatch = if path.exists() {
        let found = file::read_text_as(path, &file)?;
        if found.trim_end() == wanted.trim_end() {
            return Ok(());
        }
        Mismatch::Stale(Location::new(
            file,
            1 + found.lines().zip(wanted.lines()).take_while(|(a, b)| a == b).count(),
        ))
    } else {
        Mismatch::Missing(file)
    };
    review.mismatches.push(mismatch);
    review.actions.push(Action::Write(path.to_owned(), wanted));
    Ok(())
}

/// Only a page that says that we wrote it is ours to delete.
fn strays(
    root: &Path,
    pattern: &PathPattern,
    written: &[PathBuf],
    review: &mut Review,
) -> Result<()> {
    if !pattern.is_per_crd() {
        return Ok(());
    }
    for found in files::files_matching(root, &pattern.glob())? {
        let file = paths::label_within(root, &found);
        let is_ours =
            |path: &Path| file::read_text(path).is_ok_and(|text| text.starts_with(page::MARK));
        if let Some(path) = git::inside_the_repository(root, &file)
            .filter(|path| !written.contains(path) && is_ours(path))
        {
            review.mismatches.push(Mismatch::Orphaned(file));
            review.actions.push(Action::Remove(path));
        }
    }
    Ok(())
}
