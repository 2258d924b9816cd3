//! The manifests that a project ships against today's CRDs: what is out of step, and what to write because of it.

mod on_disk;
mod problem;
mod target;
mod text;

pub use on_disk::OnDisk;
pub use problem::{Loss, Mismatch, Obstacle, Owner};
use target::{Share, Target};

use super::snapshots::Snapshots;
use crate::{
    codec::yaml::helm,
    config::{Config, Manifest},
    diagnostic::Result,
    gather::{cargo::Workspace, files},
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
    /// The writes, whose mismatches are then gone from the review. There are none while there is an obstacle.
    pub fn take_actions(&mut self) -> Vec<Action> {
        if !self.obstacles.is_empty() {
            return Vec::new();
        }
        self.curable.clear();
        std::mem::take(&mut self.actions)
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
                let Some(path) = target::inside(&self.workspace.root, &file) else {
                    obstacles.push(Obstacle::LeavesTheWorkspace { setting: at, file });
                    continue;
                };
                if let Some(other) = targets.iter().find(|other| other.path == path) {
                    let crds = [other.wanted[0].crd.name.clone(), first.name.clone()];
                    obstacles.push(Obstacle::Collision { setting: at, file, crds });
                    continue;
                }
                targets.push(Target::new(setting, path, file, &resources, share)?);
            }
        }
        Ok(targets)
    }

    /// The CRDs of each file that a setting stands for.
    fn files_of(&self, setting: &Manifest) -> Vec<(Vec<&'a Resource<'a>>, Share)> {
        let finished: Vec<_> = self.inventory.finished().collect();
        if setting.path.value.is_per_crd() || finished.is_empty() {
            return finished.into_iter().map(|resource| (vec![resource], Share::Whole)).collect();
        }
        let knows_all = self.workspace.is_whole() && self.inventory.is_complete();
        vec![(finished, if knows_all { Share::Whole } else { Share::Part })]
    }

    fn target(&self, target: &Target, review: &mut Review) {
        let file = target.label.clone();
        let mismatches = match &target.on_disk {
            Some(on_disk) => self.mismatches(target, on_disk),
            None if target.share == Share::Part => {
                return review.lasting.push(Mismatch::MissingAndPartlyKnown { file });
            }
            None => vec![Mismatch::Missing { file, crd: target.sole_crd() }],
        };
        if mismatches.is_empty() {
            return;
        }
        review.curable.extend(mismatches);
        review.actions.push(Action::Write(target.path.clone(), text::of(target)));
        let Some(on_disk) = &target.on_disk else { return };
        if let Some(loss) = self.loss(target, on_disk) {
            let setting = target.setting.path.location.clone();
            review.obstacles.push(Obstacle::WouldLose {
                setting,
                file: target.label.clone(),
                loss,
            });
        } else {
            review
                .obstacles
                .extend(dropped_conversion(on_disk, |name| Some(&target.wanted_crd(name)?.crd)));
        }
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
        if target.share == Share::Whole {
            let is_extra = |crd: &&Crd| {
                target.wanted_crd(&crd.name).is_none() && !self.config.ignores(&crd.name)
            };
            mismatches.extend(
                shipped
                    .iter()
                    .filter(is_extra)
                    .map(|crd| orphaned(crd, on_disk, Owner::ThisProject)),
            );
        }
        if mismatches.is_empty() && !text::has_its_frame(target, &on_disk.text) {
            mismatches.push(Mismatch::Unframed { file: file(), crd: target.sole_crd() });
        }
        mismatches
    }

    /// What writing the file would destroy.
    fn loss(&self, target: &Target, on_disk: &OnDisk) -> Option<Loss> {
        if on_disk.holds_other_resources {
            return Some(Loss::OtherResources);
        }
        if would_lose_actions(target, on_disk) {
            return Some(Loss::HelmActions);
        }
        match target.share {
            Share::Part => on_disk.crds.is_err().then_some(Loss::UnknownCrds),
            Share::Whole => {
                let foreign = on_disk
                    .readable_crds()
                    .iter()
                    .find(|crd| self.owner(crd) != Owner::ThisProject)?;
                Some(Loss::AnotherProjectsCrd(foreign.name.clone()))
            }
        }
    }

    /// Looks at the files that fit a per-CRD path and belong to no CRD.
    fn strays(&self, setting: &Manifest, targets: &[Target], review: &mut Review) -> Result<()> {
        let root = &self.workspace.root;
        for path in files::files_matching(root, &setting.path.value.glob())? {
            let file = paths::label_within(root, &path);
            let real_path = target::inside(root, &file);
            if real_path
                .is_none_or(|real_path| targets.iter().any(|target| target.path == real_path))
            {
                continue;
            }
            match OnDisk::read(&path, file.clone()) {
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

fn would_lose_actions(target: &Target, on_disk: &OnDisk) -> bool {
    let has_a_frame = target.setting.header.is_some() || target.setting.footer.is_some();
    // An action in quotes may be plain YAML, so only the values show it.
    let has_quoted_action = |crd: &Crd| {
        let metadata = crd.document["metadata"].to_string();
        metadata.contains("{{") || metadata.contains(helm::STAND_IN)
    };
    let is_new = |crd: &Crd| {
        target.wanted_crd(&crd.name).is_some_and(|wanted| !has_quoted_action(&wanted.crd))
    };
    on_disk.has_actions_within()
        || (on_disk.has_helm_actions && !has_a_frame)
        || (target.is_template
            && on_disk.readable_crds().iter().any(|crd| has_quoted_action(crd) && is_new(crd)))
}

/// kube cannot derive a conversion webhook, so one in a shipped file was put there by hand, or by a generator.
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
