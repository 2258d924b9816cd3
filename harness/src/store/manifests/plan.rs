//! How a manifest that exists is brought up to date: written whole, edited in place, or not touched
//! at all.

use super::{
    Loss, OnDisk, Owner, Reviewer, in_place,
    target::{Share, Target},
    text,
};
use crate::model::crd::Crd;

impl Reviewer<'_> {
    /// Fails with what writing the file would destroy.
    pub(super) fn new_text(&self, target: &Target, on_disk: &OnDisk) -> Result<String, Loss> {
        let is_extra = |crd: &Crd| self.is_extra(crd, target, on_disk);
        let is_anothers = |crd: &&Crd| self.owner(crd) != Owner::ThisProject;
        if let Some(foreign) =
            on_disk.readable_crds().iter().filter(is_anothers).find(|crd| is_extra(crd))
        {
            return Err(Loss::AnotherProjectsCrd(foreign.name.clone()));
        }
        let keeps_other_crds = on_disk
            .readable_crds()
            .iter()
            .any(|crd| target.wanted_crd(&crd.name).is_none() && !is_extra(crd));
        let in_place = || {
            let text = in_place::edit(target, on_disk, is_extra)?;
            let written = OnDisk::of(text, &target.path, target.label.clone(), target.read_options);
            if self.mismatches(target, &written).is_empty() {
                Ok(written.text)
            } else {
                Err(Loss::Structure)
            }
        };
        match what_is_not_ours(target, on_disk) {
            Some(loss) if on_disk.crds.is_err() || on_disk.readable_crds().is_empty() => Err(loss),
            Some(Loss::Structure) if text::is_json(target) => {
                Ok(text::json_with_kept_parts(target, on_disk))
            }
            Some(_) => in_place(),
            None if target.share == Share::Part && on_disk.crds.is_err() => Err(Loss::UnknownCrds),
            None if target.share == Share::Part => in_place().or_else(|_| Ok(text::whole(target))),
            None if keeps_other_crds => in_place(),
            None => Ok(text::whole(target)),
        }
    }
}

/// What the file has that writing it whole would lose.
fn what_is_not_ours(target: &Target, on_disk: &OnDisk) -> Option<Loss> {
    let has_a_frame = target.setting.header.is_some() || target.setting.footer.is_some();
    let has_more_than_its_frame =
        on_disk.has_helm_actions && (!has_a_frame || on_disk.has_actions_within());
    let has_quoted_actions =
        target.is_template() && !on_disk.has_helm_actions && on_disk.has_any_action();
    if on_disk.holds_other_resources {
        Some(Loss::OtherResources)
    } else if has_more_than_its_frame || has_quoted_actions {
        Some(Loss::HelmActions)
    } else {
        (!target.setting.keep.is_empty()).then_some(Loss::Structure)
    }
}
