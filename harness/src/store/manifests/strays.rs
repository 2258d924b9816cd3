//! The files that fit a per-CRD path, and that belong to none of today's CRDs.

use super::{
    Contents, Mismatch, Owner, Review, Reviewer, Unchecked,
    layout::{self, Frame},
    orphaned, place_of,
    target::{Target, told_syntax},
};
use crate::{
    codec::documents::CRD_KIND,
    config::Manifest,
    diagnostic::Result,
    gather::{files, git},
    model::crd::{Crd, FieldPath, Location},
    store::action::{Action, NotOurs, UserFile},
    support::paths,
};

impl Reviewer<'_> {
    pub(super) fn strays(
        &self,
        setting: &Manifest,
        targets: &[Target],
        review: &mut Review,
    ) -> Result<()> {
        if !setting.path.value.is_per_crd() {
            return Ok(());
        }
        for path in files::files_matching(self.root, &setting.path.value.glob())? {
            let label = paths::label_within(self.root, &path);
            let real_path = git::inside_the_repository(self.root, &label);
            if real_path.is_none_or(|real| targets.iter().any(|target| target.path == real)) {
                continue;
            }
            match UserFile::read(&path, &label) {
                Ok(Some(file)) if file.text().contains(CRD_KIND) => {
                    self.stray(&file, setting, review)
                }
                Ok(_) => {}
                Err(error) => review
                    .unchecked
                    .push(Unchecked::UnreadableStray { file: label, cause: error.cause }),
            }
        }
        Ok(())
    }

    fn stray(&self, file: &UserFile, setting: &Manifest, review: &mut Review) {
        let syntax = told_syntax(setting, &file.path);
        let contents = Contents::of(file.text(), &file.label, syntax, &setting.keep);
        if contents.has_other_resources {
            return;
        }
        if let Err(error) = &contents.crds {
            let (file, cause) = (file.label.clone(), error.cause.clone());
            return review.unchecked.push(Unchecked::UnreadableStray { file, cause });
        }
        for crd in contents.whole_crds().filter(|crd| !self.config.ignores(&crd.name)) {
            let (place, name) = (place_of(crd, &file.label), crd.name.clone());
            if self.inventory.get(&crd.name).is_some() {
                review.unchecked.push(Unchecked::Copy { place, crd: name });
            } else if self.inventory.lacks(&crd.name) {
                self.orphan(crd, file, &contents, setting, review);
            }
        }
    }

    /// We delete only the file that we would have written for the CRD.
    fn orphan(
        &self,
        crd: &Crd,
        file: &UserFile,
        contents: &Contents,
        setting: &Manifest,
        review: &mut Review,
    ) {
        let is_at_our_path =
            setting.path.value.path_for(crd).trim_start_matches("./") == file.label;
        let owner = match self.owner(crd) {
            Owner::ThisProject if !is_at_our_path => Owner::PerhapsThisProject,
            owner => owner,
        };
        if owner != Owner::ThisProject {
            return review.lasting.push(orphaned(crd, &file.label, owner));
        }
        match removal(crd, &self.foreign_parts(crd, setting), file, contents, setting) {
            Ok(action) => {
                review.curable.push(orphaned(crd, &file.label, owner));
                review.actions.push(action);
            }
            Err(NotOurs { line }) => review.lasting.push(Mismatch::OrphanedAmongOtherText {
                place: Location::new(&file.label, line),
                crd: crd.name.clone(),
            }),
        }
    }
}

fn removal(
    crd: &Crd,
    foreign: &[FieldPath],
    file: &UserFile,
    contents: &Contents,
    setting: &Manifest,
) -> Result<Action, NotOurs> {
    let outline = contents.outline(file.text()).ok_or(NotOurs { line: 1 })?;
    let placed = layout::place(contents, &outline).unwrap_or_default();
    let mut ours = Vec::new();
    for own in placed.iter().filter(|placed| placed.crd.name == crd.name) {
        ours.extend(own.our_bytes(&outline, foreign));
        let Frame { header, footer } = Frame::around(own.bytes(), file.text(), setting);
        ours.extend(header.into_iter().chain(footer));
    }
    file.remove(&ours)
}
