//! The manifests that a project ships against today's CRDs: what is out of step, and what to write
//! because of it.

mod contents;
pub mod layout;
mod problem;
pub mod respell;
mod strays;
mod target;
mod text;
mod update;

use std::path::Path;

pub use contents::Contents;
use layout::Frame;
pub use problem::{Mismatch, Obstacle, Owner, Reason, Refusal};
pub use target::order_versions_as_in;
use target::{Share, Target};
pub use text::json;
use update::{Fate, Reach, Update};

use super::snapshots::Snapshots;
use crate::{
    config::{Config, Manifest},
    diagnostic::Result,
    gather::{files, git},
    inventory::{Inventory, Resource},
    model::crd::{Crd, FieldPath, Location},
    store::action::{Action, UserFile},
};

#[derive(Default)]
pub struct Review {
    pub obstacles: Vec<Obstacle>,
    /// What only the user can put right.
    pub lasting: Vec<Mismatch>,
    /// What the actions put right.
    pub curable: Vec<Mismatch>,
    /// Our CRDs as the files have them.
    pub shipped: Vec<Shipped>,
    actions: Vec<Action>,
}

/// A CRD in a manifest, with the parts that the manifest keeps.
pub struct Shipped {
    pub file: String,
    pub crd: Crd,
    pub kept: Vec<FieldPath>,
}

impl Review {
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

impl<'a> Reviewer<'a> {
    pub fn review(&self) -> Result<Review> {
        let mut review = Review::default();
        let targets = self.targets(&mut review.obstacles)?;
        for target in &targets {
            match &target.on_disk {
                Some((file, contents)) => self.existing(target, file, contents, &mut review),
                None => missing(target, &mut review),
            }
        }
        if self.inventory.selection.is_whole() {
            for setting in &self.config.manifests {
                self.strays(setting, &targets, &mut review)?;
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
                        let crds = [other, &target].map(|target| target.wanted[0].crd.name.clone());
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

    fn existing(&self, target: &Target, file: &UserFile, contents: &Contents, review: &mut Review) {
        let label = || target.label.clone();
        if files::is_in_a_charts_crds(&target.path) && contents.has_actions(file.text()) {
            review.lasting.push(Mismatch::NeverExpanded { file: label() });
        }
        if let Err(error) = &contents.crds {
            let (crd, error) = (target.sole_crd(), error.clone());
            return review.obstacles.push(Obstacle::Unreadable { file: label(), crd, error });
        }
        for crd in contents.whole_crds() {
            if target.wanted_crd(&crd.name).is_some() {
                let kept = target.setting.keep.clone();
                review.shipped.push(Shipped { file: label(), crd: crd.clone(), kept });
            } else if let Fate::Foreign = self.fate(crd, target, contents) {
                review.lasting.push(orphaned(crd, &target.label, self.owner(crd)));
            }
        }

        let mismatches = self.mismatches(target, file.text(), contents);
        if mismatches.is_empty() {
            return;
        }
        review.curable.extend(mismatches);
        review.obstacles.extend(dropped_conversion(target, contents));
        match self.update(target, file, contents) {
            Ok(action) => review.actions.push(action),
            Err(refusal) => review.obstacles.push(Obstacle::Refused { file: label(), refusal }),
        }
    }

    /// An edit counts only if the text that it leaves reads as the CRDs.
    fn update(
        &self,
        target: &Target,
        file: &UserFile,
        contents: &Contents,
    ) -> Result<Action, Refusal> {
        let fates: Vec<_> =
            contents.whole_crds().map(|crd| self.fate(crd, target, contents)).collect();
        for reach in [Reach::Meaning, Reach::Spelling, Reach::WholeCrd] {
            let (action, text) = Update { target, file, contents, fates: &fates }.plan(reach)?;
            let written = Contents::of(&text, &target.label, target.syntax, &target.setting.keep);
            if written.crds.is_ok() && self.mismatches(target, &text, &written).is_empty() {
                return Ok(action);
            }
        }
        let first = contents.whole_crds().find(|crd| target.wanted_crd(&crd.name).is_some());
        let line = first.map_or(1, |crd| place_of(crd, &target.label).line);
        Err(Refusal { line, reason: Reason::Layout })
    }

    fn fate<'t>(&self, crd: &Crd, target: &'t Target, contents: &Contents) -> Fate<'t> {
        match (target.wanted_crd(&crd.name), self.owner(crd)) {
            (Some(wanted), _) if target.as_compared(crd).normal == wanted.crd.normal => {
                Fate::Current
            }
            (Some(wanted), _) => Fate::Stale(wanted),
            _ if target.share == Share::Part || self.config.ignores(&crd.name) => Fate::Untouched,
            (None, Owner::ThisProject) => Fate::Dropped,
            // A bundle may ship other projects' CRDs.
            (None, Owner::Another) if contents.has_other_resources => Fate::Untouched,
            (None, _) => Fate::Foreign,
        }
    }

    /// What an edit of the file would put right.
    fn mismatches(&self, target: &Target, text: &str, contents: &Contents) -> Vec<Mismatch> {
        let file = || target.label.clone();
        let mut mismatches = Vec::new();
        for wanted in &target.wanted {
            if contents.whole_crds().all(|crd| crd.name != wanted.crd.name) {
                mismatches.push(Mismatch::Lacks { file: file(), crd: wanted.crd.name.clone() });
            }
        }
        for crd in contents.whole_crds() {
            match self.fate(crd, target, contents) {
                Fate::Stale(wanted) => mismatches.push(Mismatch::Stale {
                    file: file(),
                    shipped: target.as_compared(crd).into(),
                    wanted: wanted.crd.clone().into(),
                }),
                Fate::Dropped => mismatches.push(orphaned(crd, &target.label, Owner::ThisProject)),
                Fate::Current | Fate::Untouched | Fate::Foreign => {}
            }
        }
        if mismatches.is_empty() && !has_its_frame(target, text, contents) {
            mismatches.push(Mismatch::Unframed { file: file(), crd: target.sole_crd() });
        }
        mismatches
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

/// Whether the header stands above the first of our CRDs, and the footer below the last.
fn has_its_frame(target: &Target, text: &str, contents: &Contents) -> bool {
    let ours = contents.whole_crds().filter(|crd| target.wanted_crd(&crd.name).is_some());
    let start_of = |crd: &Crd| {
        let lines_above = place_of(crd, &target.label).line - 1;
        text.split_inclusive('\n').take(lines_above).map(str::len).sum()
    };
    let starts: Vec<usize> = ours.map(start_of).collect();
    let span = starts.first().copied().unwrap_or(0)..starts.last().copied().unwrap_or(0);
    let Frame { header, footer } = Frame::around(span, text, target.setting);
    header.is_some() && footer.is_some()
}

fn orphaned(crd: &Crd, file: &str, owner: Owner) -> Mismatch {
    Mismatch::Orphaned { place: place_of(crd, file), crd: crd.name.clone(), owner }
}

fn place_of(crd: &Crd, file: &str) -> Location {
    crd.locate(None, &FieldPath::root()).unwrap_or_else(|| Location::new(file, 1))
}

/// kube cannot derive a conversion webhook, so one in a shipped file was put there by hand, or by a
/// generator.
fn dropped_conversion(target: &Target, contents: &Contents) -> Option<Obstacle> {
    let has_conversion = |crd: &Crd| !crd.normal["spec"]["conversion"].is_null();
    let loses_it = |crd: &&Crd| {
        let wanted = target.wanted_crd(&crd.name);
        wanted.is_some_and(|new| {
            !has_conversion(&new.crd) && has_conversion(&target.as_compared(crd))
        })
    };
    let crd = contents.whole_crds().find(loses_it)?;
    let place = crd.origin.as_ref()?.locate(&FieldPath::dotted("spec.conversion"));
    Some(Obstacle::WouldDropConversion { place, crd: crd.name.clone() })
}

#[cfg(test)]
mod tests;
