//! The manifests that a project ships against today's CRDs: what is out of step, and what to write
//! because of it.

mod contents;
mod existing;
pub mod layout;
mod ownership;
mod problem;
mod read_back;
pub mod respell;
mod strays;
mod target;
mod text;
mod update;

use std::{collections::BTreeSet, path::Path};

pub use contents::Contents;
use existing::Existing;
use ownership::Ownership;
pub use problem::{Mismatch, Obstacle, Owner, Reason, Refusal, Unchecked};
pub use target::order_versions_as_in;
use target::{Share, Target};
pub use text::json;

use super::snapshots::{self, Snapshots};
use crate::{
    codec::yaml::edit::as_json,
    config::{Config, Manifest},
    diagnostic::Result,
    gather::{files, git},
    inventory::{Inventory, Resource},
    model::crd::{Crd, FieldPath, Location},
    store::action::Action,
};

#[derive(Default)]
pub struct Review {
    pub obstacles: Vec<Obstacle>,
    /// What only the user can put right.
    pub lasting: Vec<Mismatch>,
    pub unchecked: Vec<Unchecked>,
    /// What the actions put right.
    pub curable: Vec<Mismatch>,
    /// Our CRDs as the files have them.
    pub shipped: Vec<Shipped>,
    /// The names of the CRDs that a chart ships, and no other file.
    pub only_in_charts: BTreeSet<String>,
    actions: Vec<Action>,
}

/// A CRD in a manifest, with the parts that the manifest keeps.
pub struct Shipped {
    pub file: String,
    pub crd: Crd,
    pub kept: Vec<FieldPath>,
}

impl Review {
    /// Whether no manifest may be written.
    pub fn is_blocked(&self) -> bool {
        let is_unreadable = |own: &Unchecked| matches!(own, Unchecked::Unreadable { .. });
        !self.obstacles.is_empty() || self.unchecked.iter().any(is_unreadable)
    }

    pub fn is_stale(&self, crd: &str) -> bool {
        let is_it = |mismatch: &Mismatch| matches!(mismatch, Mismatch::Stale { wanted, .. } if wanted.name == crd);
        self.curable.iter().any(is_it)
    }

    /// The writes, whose mismatches are then gone from the review.
    pub fn take_actions(&mut self) -> Vec<Action> {
        self.curable.clear();
        std::mem::take(&mut self.actions)
    }
}

pub struct Reviewer<'a> {
    pub root: &'a Path,
    pub config: &'a Config,
    pub inventory: &'a Inventory<'a>,
    /// A snapshot shows that a CRD was this project's.
    pub snapshots: &'a Snapshots,
}

fn only_in_charts(targets: &[Target]) -> BTreeSet<String> {
    let (in_charts, plain): (Vec<_>, Vec<_>) =
        targets.iter().partition(|target| files::is_installed_by_helm(&target.path));
    let [in_charts, plain] = [in_charts, plain].map(|targets| {
        BTreeSet::from_iter(
            targets.iter().flat_map(|own| &own.rendered).map(|own| own.name.clone()),
        )
    });
    &in_charts - &plain
}

impl<'a> Reviewer<'a> {
    pub fn review(&self) -> Result<Review> {
        let mut review = Review::default();
        let targets = self.targets(&mut review.obstacles)?;
        review.only_in_charts = only_in_charts(&targets);
        let committed = &self.committed_snapshots(&targets);
        for target in &targets {
            match &target.on_disk {
                Some((file, contents)) => {
                    let keep = &target.setting.keep;
                    Existing { reviewer: self, target, file, contents, committed, keep }
                        .review(&mut review)
                }
                None => missing(target, &mut review),
            }
        }
        if self.inventory.selection.is_whole() {
            for setting in &self.config.manifests {
                self.strays(setting, &targets, &mut review)?;
            }
        }
        let settings = &self.config.manifests;
        for Resource { crd, .. } in self.inventory.finished() {
            if !settings.is_empty() && !settings.iter().any(|setting| setting.is_for(&crd.name)) {
                review.unchecked.push(Unchecked::NotShipped { crd: crd.name.clone() });
            }
        }
        Ok(review)
    }

    fn targets(&self, obstacles: &mut Vec<Obstacle>) -> Result<Vec<Target<'a>>> {
        let mut targets: Vec<Target> = Vec::new();
        for setting in &self.config.manifests {
            for (resources, share) in self.files_of(setting) {
                let file = setting.path.value.path_for(&resources[0].crd);
                let at = setting.path.location.clone();
                let Some(path) = git::inside_the_repository(self.root, &file) else {
                    obstacles.push(Obstacle::LeavesTheWorkspace { setting: at, file });
                    continue;
                };
                let target = Target::new(setting, path, file, &resources, share, self.config)?;
                match targets.iter().find(|other| other.path == target.path) {
                    // One path is a link to the other.
                    Some(other) if other.wants_the_same_as(&target) => {}
                    Some(other) => {
                        let crds = [other, &target].map(|target| target.rendered[0].name.clone());
                        obstacles.push(Obstacle::Collision {
                            setting: at,
                            file: target.label,
                            crds,
                        });
                    }
                    None => targets.push(target),
                }
            }
        }
        Ok(targets)
    }

    /// The CRDs of each file that a setting stands for.
    fn files_of(&self, setting: &Manifest) -> Vec<(Vec<&'a Resource<'a>>, Share)> {
        let finished = self.inventory.finished();
        let finished: Vec<_> =
            finished.filter(|resource| setting.is_for(&resource.crd.name)).collect();
        if setting.path.value.is_per_crd() || finished.is_empty() {
            return finished.into_iter().map(|resource| (vec![resource], Share::Whole)).collect();
        }
        vec![(finished, if self.inventory.has_every_crd() { Share::Whole } else { Share::Part })]
    }

    /// `cargo insta review` updates a snapshot and no manifest. The last commit then still shows
    /// which metadata was ours. Git is asked only about CRDs that have some to account for.
    fn committed_snapshots(&self, targets: &[Target]) -> Vec<Crd> {
        let mut names = BTreeSet::new();
        for target in targets {
            let has_other_metadata = |crd: &&Crd| {
                let ours = target.rendered(&crd.name).map(|own| as_json(&own.document["metadata"]));
                ours.as_ref() != crd.normal.get("metadata")
            };
            names.extend(target.shipped().filter(has_other_metadata).map(|crd| crd.name.as_str()));
        }
        snapshots::replaced_since_the_last_commit(self.root, names)
    }

    fn snapshot_of(&self, crd: &Crd) -> Option<&'a Crd> {
        self.snapshots.get(&crd.name)?.accepted.as_ref()?.crd.as_ref().ok()
    }

    /// The parts of a CRD that is gone which are not ours to remove.
    fn foreign_parts(&self, crd: &Crd, setting: &Manifest) -> Vec<FieldPath> {
        let mut added = serde_yaml::Mapping::new().into();
        target::add_metadata(&mut added, setting);
        let earlier = Vec::from_iter(self.snapshot_of(crd));
        Ownership { keep: &setting.keep, earlier }.foreign_parts(crd, &as_json(&added))
    }

    fn owner(&self, crd: &Crd) -> Owner {
        let is_related = self.inventory.resources.iter().any(|own| own.crd.is_related_to(crd));
        if self.config.ignores(&crd.name) {
            Owner::Another
        } else if self.inventory.get(&crd.name).is_some() || self.snapshots.contains_key(&crd.name)
        {
            Owner::ThisProject
        } else if !is_related {
            Owner::Another
        } else if self.snapshots.is_empty() && crd.is_derived_by_kube() {
            Owner::ThisProject
        } else {
            Owner::PerhapsThisProject
        }
    }
}

fn missing(target: &Target, review: &mut Review) {
    let file = target.label.clone();
    if target.is_template() && files::is_in_a_charts_crds(&target.path) {
        review.lasting.push(Mismatch::NeverExpanded { file: file.clone() });
    }
    if target.share == Share::Part {
        return review.lasting.push(Mismatch::MissingAndPartlyKnown { file });
    }
    review.actions.push(Action::create(&target.path, &file, target.first_text()));
    review.curable.push(Mismatch::Missing { file, crd: target.sole_crd() });
}

fn orphaned(crd: &Crd, file: &str, owner: Owner) -> Mismatch {
    Mismatch::Orphaned { place: place_of(crd, file), crd: crd.name.clone(), owner }
}

fn place_of(crd: &Crd, file: &str) -> Location {
    crd.locate(None, &FieldPath::root()).unwrap_or_else(|| Location::new(file, 1))
}

#[cfg(test)]
mod tests;
