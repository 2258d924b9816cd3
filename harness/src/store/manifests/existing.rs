//! One manifest that exists: what is out of step in it, and the edit that puts that right.

use super::{
    Contents, Mismatch, Obstacle, Owner, Refusal, Review, Reviewer, Shipped, Unchecked,
    layout::Frame,
    orphaned,
    ownership::{Merged, Ownership, metadata_of},
    place_of, read_back,
    target::{Share, Target},
    update::{EditDepth, Fate, Update},
};
use crate::{
    codec::yaml::outline::Syntax,
    gather::files,
    model::crd::{Crd, FieldPath, Location, Templated},
    store::action::{Action, UserFile},
};

#[derive(Clone, Copy)]
pub struct Existing<'a> {
    pub reviewer: &'a Reviewer<'a>,
    pub target: &'a Target<'a>,
    pub file: &'a UserFile,
    pub contents: &'a Contents,
    /// Snapshots as the last commit has them.
    pub committed: &'a [Crd],
    pub keep: &'a [FieldPath],
}

/// How to bring the file up to date.
struct Plan {
    mismatches: Vec<Mismatch>,
    /// `None` if there is no mismatch.
    edit: Result<Option<Action>, Refusal>,
}

impl Existing<'_> {
    pub fn review(&self, review: &mut Review) {
        let Self { target, contents, .. } = *self;
        let label = || target.label.clone();
        if files::is_in_a_charts_crds(&target.path) && contents.has_actions(self.file.text()) {
            review.lasting.push(Mismatch::NeverExpanded { file: label() });
        }
        if let Err(error) = &contents.crds {
            let (crd, error) = (target.sole_crd(), error.clone());
            return review.unchecked.push(Unchecked::Unreadable { file: label(), crd, error });
        }
        let fates = self.fates(contents);
        for (crd, fate) in contents.whole_crds().zip(&fates) {
            match fate {
                Fate::Current(wanted) | Fate::Stale(wanted) => {
                    let kept = self.keep.to_vec();
                    review.shipped.push(Shipped { file: label(), crd: crd.clone(), kept });
                    self.note_values_that_stay(crd, &wanted.merged, review);
                    review.obstacles.extend(dropped_conversion(crd, &wanted.crd));
                }
                Fate::Foreign => {
                    review.lasting.push(orphaned(crd, &target.label, self.reviewer.owner(crd)))
                }
                Fate::Dropped(_) | Fate::Untouched => {}
            }
        }

        let mut plan = self.plan(&fates);
        if plan.edit.is_err()
            && let Some((rest, by_hand)) = self.plan_around_the_metadata(&fates)
        {
            review.lasting.extend(by_hand);
            plan = rest;
        }
        review.curable.extend(plan.mismatches);
        match plan.edit {
            Ok(action) => review.actions.extend(action),
            Err(refusal) => review.obstacles.push(Obstacle::Refused { file: label(), refusal }),
        }
    }

    /// One for each whole CRD.
    fn fates(&self, contents: &Contents) -> Vec<Fate> {
        let Self { reviewer, target, .. } = *self;
        let fate = |crd: &Crd| {
            let committed = self.committed.iter().filter(|own| own.name == crd.name);
            let earlier = committed.chain(reviewer.snapshot_of(crd)).collect();
            let wanted = target.wanted_in_place_of(crd, &Ownership { keep: self.keep, earlier });
            match (wanted, reviewer.owner(crd)) {
                (Some(wanted), _) if target.as_compared(crd).normal == wanted.crd.normal => {
                    Fate::Current(wanted)
                }
                (Some(wanted), _) => Fate::Stale(wanted),
                _ if target.share == Share::Part || reviewer.config.ignores(&crd.name) => {
                    Fate::Untouched
                }
                (None, Owner::ThisProject) => {
                    Fate::Dropped(reviewer.foreign_parts(crd, target.setting))
                }
                // A bundle may ship other projects' CRDs.
                (None, Owner::Another) if contents.has_other_resources => Fate::Untouched,
                (None, _) => Fate::Foreign,
            }
        };
        contents.whole_crds().map(fate).collect()
    }

    fn plan(&self, fates: &[Fate]) -> Plan {
        let mismatches = self.mismatches(self.file.text(), self.contents, fates);
        let edit = if mismatches.is_empty() { Ok(None) } else { self.edit(fates).map(Some) };
        Plan { mismatches, edit }
    }

    /// Where a Helm action keeps us from writing a label or an annotation, that is left to the
    /// user, and the rest of the file is still written.
    fn plan_around_the_metadata(&self, fates: &[Fate]) -> Option<(Plan, Vec<Mismatch>)> {
        let (mut keep, mut by_hand) = (self.keep.to_vec(), Vec::new());
        for (crd, fate) in self.contents.whole_crds().zip(fates) {
            let Fate::Stale(wanted) = fate else { continue };
            let paths = differing_metadata(crd, &wanted.crd);
            if !paths.is_empty() && self.contents.syntax == Syntax::Template {
                keep.extend(paths.clone());
                let (place, crd) = (self.place_of_the_metadata(crd), crd.name.clone());
                by_hand.push(Mismatch::StaleBesideAnAction { place, crd, paths });
            }
        }
        let around = Existing { keep: &keep, ..*self };
        let plan = (!by_hand.is_empty()).then(|| around.plan(&around.fates(self.contents)))?;
        plan.edit.is_ok().then_some((plan, by_hand))
    }

    /// The least edit whose text reads as it should.
    fn edit(&self, fates: &[Fate]) -> Result<Action, Refusal> {
        let Self { target, file, contents, .. } = *self;
        let mut first_refusal = None;
        for reach in [EditDepth::Meaning, EditDepth::Spelling, EditDepth::WholeCrd] {
            let (action, text) = Update { target, file, contents, fates }.plan(reach)?;
            let after = Contents::of(&text, &target.label, target.syntax, &target.setting.keep);
            let is_done = || {
                !text.contains(Templated::MARK)
                    && self.mismatches(&text, &after, &self.fates(&after)).is_empty()
            };
            match read_back::require_as_planned(target, contents, fates, &after) {
                Ok(()) if is_done() => return Ok(action),
                Ok(()) => {}
                Err(refusal) => _ = first_refusal.get_or_insert(refusal),
            }
        }
        Err(first_refusal.unwrap_or_else(|| target.cannot_be_edited()))
    }

    /// What an edit of the text would put right.
    fn mismatches(&self, text: &str, contents: &Contents, fates: &[Fate]) -> Vec<Mismatch> {
        let target = self.target;
        let file = || target.label.clone();
        let mut mismatches = Vec::new();
        for rendered in &target.rendered {
            if contents.whole_crds().all(|crd| crd.name != rendered.name) {
                mismatches.push(Mismatch::Lacks { file: file(), crd: rendered.name.clone() });
            }
        }
        for (crd, fate) in contents.whole_crds().zip(fates) {
            match fate {
                Fate::Stale(wanted) => mismatches.push(Mismatch::Stale {
                    file: file(),
                    shipped: target.as_compared(crd).into(),
                    wanted: wanted.crd.clone().into(),
                }),
                Fate::Dropped(_) => mismatches.push(orphaned(crd, &file(), Owner::ThisProject)),
                Fate::Current(_) | Fate::Untouched | Fate::Foreign => {}
            }
        }
        if mismatches.is_empty() && !has_its_frame(target, text, contents) {
            mismatches.push(Mismatch::Unframed { file: file(), crd: target.sole_crd() });
        }
        mismatches
    }

    /// The values that stay as the file has them, although no setting asks for that.
    fn note_values_that_stay(&self, shipped: &Crd, merged: &Merged, review: &mut Review) {
        let crd = || shipped.name.clone();
        if !merged.unclaimed.is_empty() {
            review.lasting.push(Mismatch::Unclaimed {
                place: self.place_of_the_metadata(shipped),
                crd: crd(),
                paths: merged.unclaimed.clone(),
                may_be_left_over: !self.reviewer.config.snapshots,
            });
        }
        if !merged.templated.is_empty() {
            let (place, paths) = (place_of(shipped, &self.target.label), merged.templated.clone());
            review.unchecked.push(Unchecked::Templated { place, crd: crd(), paths });
        }
    }

    fn place_of_the_metadata(&self, crd: &Crd) -> Location {
        let place = crd.origin.as_ref().map(|origin| origin.locate(&FieldPath::dotted("metadata")));
        place.unwrap_or_else(|| place_of(crd, &self.target.label))
    }
}

/// The entries that only one of the two has, or that have different values.
fn differing_metadata(shipped: &Crd, wanted: &Crd) -> Vec<FieldPath> {
    let both = [shipped, wanted].into_iter().flat_map(|crd| metadata_of(&crd.normal));
    // A whole map that an action prints is no entry.
    let entries = both.map(|(path, _)| path).filter(|path| path.steps().len() > 2);
    let mut paths = Vec::from_iter(
        entries.filter(|at| at.find_in(&shipped.normal) != at.find_in(&wanted.normal)),
    );
    paths.sort();
    paths.dedup();
    paths
}

/// Whether the header stands above the first of our CRDs, and the footer below the last.
fn has_its_frame(target: &Target, text: &str, contents: &Contents) -> bool {
    let ours = contents.whole_crds().filter(|crd| target.rendered(&crd.name).is_some());
    let start_of = |crd: &Crd| {
        let lines_above = place_of(crd, &target.label).line - 1;
        text.split_inclusive('\n').take(lines_above).map(str::len).sum()
    };
    let starts: Vec<usize> = ours.map(start_of).collect();
    let span = starts.first().copied().unwrap_or(0)..starts.last().copied().unwrap_or(0);
    let Frame { header, footer } = Frame::around(span, text, target.setting);
    header.is_some() && footer.is_some()
}

/// kube cannot derive a conversion webhook, so one in a shipped file was put there by hand, or by a
/// generator.
fn dropped_conversion(shipped: &Crd, wanted: &Crd) -> Option<Obstacle> {
    let has = |crd: &Crd, key: &str| !crd.normal["spec"]["conversion"][key].is_null();
    let loses_it = ["strategy", "webhook"].iter().any(|key| has(shipped, key) && !has(wanted, key));
    let origin = shipped.origin.as_ref().filter(|_| loses_it)?;
    let place = origin.locate(&FieldPath::dotted("spec.conversion"));
    Some(Obstacle::WouldDropConversion { place, crd: shipped.name.clone() })
}
