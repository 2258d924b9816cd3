//! The manifests that a project ships against today's CRDs: what is out of step, and what to write
//! because of it.

mod in_place;
mod on_disk;
mod plan;
mod problem;
mod target;
mod text;

pub use on_disk::{OnDisk, ReadOptions};
pub use problem::{Loss, Mismatch, Obstacle, Owner};
use target::{Share, Target};

use super::snapshots::Snapshots;
use crate::{
    config::{Config, Manifest},
    diagnostic::Result,
    gather::{cargo::Workspace, files, git},
    inventory::{Inventory, Resource},
    model::crd::{Crd, FieldPath, Location},
    store::action::Action,
    support::paths,
};

pub use text::json;

#[derive(Default)]
pub struct Review {
    pub obstacles: Vec<Obstacle>,
    /// What only the user can put right.
    pub lasting: Vec<Mismatch>,
    /// What the actions put right.
    pub curable: Vec<Mismatch>,
    actions: Vec<Action>,
}

impl Review {
    /// The writes, whose mismatches are then gone from the review.
    pub fn take_actions(&mut self) -> Vec<Action> {
        self.curable.clear();
        std::mem::take(&mut self.actions)
    }

    /// The CRDs as the manifests have them, where that is no longer so.
    pub fn stale_crds(&self) -> impl Iterator<Item = &Crd> {
        self.curable.iter().filter_map(|mismatch| match mismatch {
            Mismatch::Stale { shipped, .. } => Some(shipped.as_ref()),
            _ => None,
        })
    }
}

pub struct Reviewer<'a> {
    pub workspace: &'a Workspace,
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
            self.target(target, &mut review);
        }
        if self.workspace.is_whole() {
            for setting in
                self.config.manifests.iter().filter(|setting| setting.path.value.is_per_crd())
            {
                self.strays(setting, &targets, &mut review)?;
            }
        }
        Ok(review)
    }

    fn targets(&self, obstacles: &mut Vec<Obstacle>) -> Result<Vec<Target<'a>>> {
        let mut targets: Vec<Target> = Vec::new();
        for setting in &self.config.manifests {
            for (resources, share) in self.files_of(setting) {
                let first = &resources[0].crd;
                let file = setting.path.value.path_for(first);
                let at = setting.path.location.clone();
                let Some(path) = git::inside_the_repository(&self.workspace.root, &file) else {
                    obstacles.push(Obstacle::LeavesTheWorkspace { setting: at, file });
                    continue;
                };
                if let Some(other) = targets.iter().find(|other| other.path == path) {
                    let crds = [other.wanted[0].crd.name.clone(), first.name.clone()];
                    obstacles.push(Obstacle::Collision { setting: at, file, crds });
                    continue;
                }
                targets.push(Target::new(
                    setting,
                    path,
                    file,
                    &resources,
                    share,
                    self.config.descriptions,
                )?);
            }
        }
        Ok(targets)
    }

    /// The CRDs of each file that a setting stands for.
    fn files_of(&self, setting: &Manifest) -> Vec<(Vec<&'a Resource<'a>>, Share)> {
        let is_for_it = |it: &&Resource| {
            setting.crd.as_ref().is_none_or(|pattern| pattern.value.matches(&it.crd.name))
        };
        let finished: Vec<_> = self.inventory.finished().filter(is_for_it).collect();
        if setting.path.value.is_per_crd() || finished.is_empty() {
            return finished.into_iter().map(|resource| (vec![resource], Share::Whole)).collect();
        }

        vec![(finished, if self.inventory.has_every_crd() { Share::Whole } else { Share::Part })]
    }

    fn target(&self, target: &Target, review: &mut Review) {
        let file = target.label.clone();
        let is_templated =
            target.on_disk.as_ref().map_or(target.is_template(), OnDisk::has_any_action);
        if is_templated && files::is_in_a_charts_crds(&target.path) {
            review.lasting.push(Mismatch::NeverExpanded { file: file.clone() });
        }
        let Some(on_disk) = &target.on_disk else {
            if target.share == Share::Part {
                return review.lasting.push(Mismatch::MissingAndPartlyKnown { file });
            }
            review.curable.push(Mismatch::Missing { file, crd: target.sole_crd() });
            return review.actions.push(Action::Write(target.path.clone(), text::whole(target)));
        };
        let mismatches = self.mismatches(target, on_disk);
        if mismatches.is_empty() {
            return;
        }
        review.curable.extend(mismatches);
        match self.new_text(target, on_disk) {
            Ok(text) => {
                review
                    .actions
                    .push(Action::Write(target.path.clone(), on_disk.with_its_line_ends(text)));
                review.obstacles.extend(dropped_conversion(on_disk, |name| {
                    Some(&target.wanted_crd(name)?.crd)
                }));
            }
            Err(loss) => review.obstacles.push(Obstacle::WouldLose {
                setting: target.setting.path.location.clone(),
                file,
                loss,
            }),
        }
    }

    /// Whether the CRD has no business in the file. A bundle may ship other projects' CRDs.
    fn is_extra(&self, crd: &Crd, target: &Target, on_disk: &OnDisk) -> bool {
        target.share == Share::Whole
            && target.wanted_crd(&crd.name).is_none()
            && !self.config.ignores(&crd.name)
            && !(on_disk.holds_other_resources && self.owner(crd) == Owner::Another)
    }

    fn mismatches(&self, target: &Target, on_disk: &OnDisk) -> Vec<Mismatch> {
        let file = || target.label.clone();
        let shipped = match &on_disk.crds {
            Ok(shipped) => shipped,
            Err(error) => {
                return vec![Mismatch::Unreadable {
                    file: file(),
                    crd: target.sole_crd(),
                    cause: error.cause.clone(),
                }];
            }
        };
        let mut mismatches = Vec::new();
        for wanted in target.wanted.iter().map(|wanted| &wanted.crd) {
            let copies: Vec<_> = shipped.iter().filter(|crd| crd.name == wanted.name).collect();
            if copies.is_empty() {
                mismatches.push(Mismatch::Lacks { file: file(), crd: wanted.name.clone() });
            }
            for stale in copies.into_iter().filter(|copy| copy.normal != wanted.normal) {
                mismatches.push(Mismatch::Stale {
                    file: file(),
                    shipped: stale.clone().into(),
                    wanted: wanted.clone().into(),
                });
            }
        }
        let extra = shipped.iter().filter(|crd| self.is_extra(crd, target, on_disk));
        mismatches.extend(extra.map(|crd| orphaned(crd, on_disk, Owner::ThisProject)));
        if mismatches.is_empty() && !text::has_its_frame(target, &on_disk.text) {
            mismatches.push(Mismatch::Unframed { file: file(), crd: target.sole_crd() });
        }
        mismatches
    }

    /// Looks at the files that fit a per-CRD path and belong to no CRD.
    fn strays(&self, setting: &Manifest, targets: &[Target], review: &mut Review) -> Result<()> {
        let root = &self.workspace.root;
        for path in files::files_matching(root, &setting.path.value.glob())? {
            let file = paths::label_within(root, &path);
            let real_path = git::inside_the_repository(root, &file);
            if real_path
                .is_none_or(|real_path| targets.iter().any(|target| target.path == real_path))
            {
                continue;
            }
            match OnDisk::read(&path, file.clone(), ReadOptions::default()) {
                Ok(stray) if stray.holds_other_resources => {}
                Ok(OnDisk { crds: Err(error), .. }) | Err(error) => {
                    review.lasting.push(Mismatch::UnreadableStray { file, cause: error.cause });
                }
                Ok(stray) => self.stray(&stray, review),
            }
        }
        Ok(())
    }

    fn stray(&self, stray: &OnDisk, review: &mut Review) {
        let crds = stray.readable_crds();
        let is_settled =
            |crd: &Crd| self.inventory.lacks(&crd.name) || self.finished_crd(&crd.name).is_some();
        if crds.iter().any(|crd| self.config.ignores(&crd.name) || !is_settled(crd)) {
            return;
        }
        let Some(owner) = crds.iter().map(|crd| self.owner(crd)).min() else { return };
        let mismatch = orphaned(&crds[0], stray, owner);
        if owner == Owner::ThisProject {
            review.curable.push(mismatch);
            review.actions.push(Action::Remove(stray.path.clone()));
            review.obstacles.extend(dropped_conversion(stray, |name| self.finished_crd(name)));
        } else {
            review.lasting.push(mismatch);
        }
    }

    fn finished_crd(&self, name: &str) -> Option<&Crd> {
        self.inventory.finished().map(|resource| &resource.crd).find(|crd| crd.name == name)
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
        } else if self.snapshots.is_empty() {
            Owner::ThisProject
        } else {
            Owner::PerhapsThisProject
        }
    }
}

fn orphaned(crd: &Crd, file: &OnDisk, owner: Owner) -> Mismatch {
    Mismatch::Orphaned { place: place_of(crd, file), crd: crd.name.clone(), owner }
}

fn place_of(crd: &Crd, file: &OnDisk) -> Location {
    crd.locate(None, &FieldPath::root()).unwrap_or_else(|| Location::new(&file.label, 1))
}

/// kube cannot derive a conversion webhook, so one in a shipped file was put there by hand, or by a
/// generator.
fn dropped_conversion<'a>(
    file: &OnDisk,
    successor: impl Fn(&str) -> Option<&'a Crd>,
) -> Option<Obstacle> {
    let has_conversion = |crd: &Crd| !crd.normal["spec"]["conversion"].is_null();
    let Ok(shipped) = &file.crds else {
        let line = file
            .text
            .lines()
            .position(|line| line.contains("strategy") && line.contains("Webhook"))?
            + 1;
        return Some(Obstacle::WouldDropConversion {
            place: Location::new(&file.label, line),
            crd: None,
        });
    };
    let loses_it = |crd: &&Crd| {
        has_conversion(crd) && successor(&crd.name).is_some_and(|new| !has_conversion(new))
    };
    let crd = shipped.iter().find(loses_it)?;
    let place = crd.origin.as_ref()?.locate(&FieldPath::dotted("spec.conversion"));
    Some(Obstacle::WouldDropConversion { place, crd: Some(crd.name.clone()) })
}
