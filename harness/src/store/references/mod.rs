//! The API reference that `[[reference]]` asks for: which pages are out of step, and what to write
//! because of it.

mod cells;
mod page;
mod types;

use std::{
    collections::BTreeMap,
    ops::Range,
    path::{Path, PathBuf},
};

use super::action::{Action, NotOurs, UserFile};
use crate::{
    codec::saved::Splice,
    config::{Config, Located, PathPattern, Reference},
    diagnostic::Result,
    gather::{files, git},
    inventory::Inventory,
    model::crd::Location,
    support::paths,
};

#[derive(Default)]
pub struct Review {
    pub obstacles: Vec<Obstacle>,
    pub mismatches: Vec<Mismatch>,
    /// Pages for all CRDs, of which this run knows only some.
    pub unchecked: Vec<String>,
    /// Files that open with our mark, at a path where we would not have written them.
    pub copies: Vec<String>,
    actions: Vec<Action>,
}

/// While there is one, nothing is exported.
pub enum Obstacle {
    LeavesTheWorkspace {
        setting: Location,
        file: String,
    },
    /// The file lacks our mark, or is a copy of another page.
    NotOurPage(Location),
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
    for Reference { path: Located { value: pattern, location } } in &config.references {
        let mut pages: BTreeMap<_, Vec<_>> = BTreeMap::new();
        for resource in inventory.finished() {
            pages.entry(pattern.path_for(&resource.crd)).or_default().push(resource);
        }
        for (file, resources) in pages {
            match git::inside_the_repository(root, &file) {
                None => review
                    .obstacles
                    .push(Obstacle::LeavesTheWorkspace { setting: location.clone(), file }),
                Some(_) if !knows_all && !pattern.names_one_crd() => review.unchecked.push(file),
                Some(path) => {
                    let wanted = page::write(&resources);
                    if let Some(found) = UserFile::read(&path, &file)? {
                        compare(&found, &our_bytes(root, pattern, &found), wanted, &mut review);
                    } else {
                        review.actions.push(Action::create(&path, &file, wanted));
                        review.mismatches.push(Mismatch::Missing(file));
                    }
                    written.push(path);
                }
            }
        }
    }
    if knows_all {
        for reference in &config.references {
            strays(root, &reference.path.value, &written, &mut review)?;
        }
    }
    Ok(review)
}

fn compare(file: &UserFile, ours: &[Range<usize>], wanted: String, review: &mut Review) {
    let found = file.text();
    if found.trim_end() == wanted.trim_end() {
        return;
    }
    let line = 1 + found.lines().zip(wanted.lines()).take_while(|(a, b)| a == b).count();
    match file.edit(ours, vec![Splice { bytes: 0..found.len(), text: wanted }]) {
        Ok((action, _)) => {
            review.mismatches.push(Mismatch::Stale(Location::new(&file.label, line)));
            review.actions.push(action);
        }
        Err(NotOurs { line }) => {
            review.obstacles.push(Obstacle::NotOurPage(Location::new(&file.label, line)))
        }
    }
}

/// All of a page that we wrote, and nothing of any other. A copy has our mark too, but it does not
/// stand at the path of the CRD that it describes.
fn our_bytes(root: &Path, pattern: &PathPattern, file: &UserFile) -> Vec<Range<usize>> {
    let is_a_copy = page::subject_of(file.text()).is_some_and(|crd| {
        git::inside_the_repository(root, &pattern.path_for(&crd)).as_ref() != Some(&file.path)
    });
    Vec::from_iter(
        (file.text().starts_with(page::MARK) && !is_a_copy).then_some(0..file.text().len()),
    )
}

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
        let label = paths::label_within(root, &found);
        if let Some(path) = git::inside_the_repository(root, &label)
            && !written.contains(&path)
            && let Ok(Some(file)) = UserFile::read(&path, &label)
            && file.text().starts_with(page::MARK)
        {
            match file.remove(&our_bytes(root, pattern, &file)) {
                Ok(action) if page::subject_of(file.text()).is_some() => {
                    review.mismatches.push(Mismatch::Orphaned(label));
                    review.actions.push(action);
                }
                _ => review.copies.push(label),
            }
        }
    }
    Ok(())
}
