//! What `helm upgrade`, `rollback` and `uninstall` do to a CRD, given where two charts have it.

use std::collections::BTreeMap;

use super::{
    crd::{Crd, text_of},
    diff::{self, CrdChange, CrdEdit},
};

/// The most that the Secret of a release can hold.
pub const MAX_SECRET_BYTES: usize = 1 << 20;

/// A chart as Helm renders it.
pub struct Chart {
    /// By name.
    pub crds: BTreeMap<String, Placed>,
    /// The large parts of the JSON that Helm stores for a release.
    pub release: String,
}

pub struct Placed {
    pub crd: Crd,
    pub placement: Placement,
    /// The file that it is rendered from, within the chart.
    pub source: String,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Placement {
    Template,
    /// With `helm.sh/resource-policy: keep`.
    KeptTemplate,
    UpgradeHook,
    /// A hook that no upgrade runs.
    InstallHook,
    CrdsFolder,
}

#[derive(Debug, Clone, PartialEq)]
pub enum Hazard {
    Deleted {
        is_now_in_crds: bool,
    },
    DeletedWithReusedValues,
    /// The old chart installed it without Helm's marks of ownership.
    NotOwned,
    /// It was released, and the old chart did not install it.
    MayNotBeOwned,
    /// Helm 3 creates a hook anew, and fails since it never deletes a CRD for that.
    HookExists {
        was_a_hook: bool,
    },
    NotApplied {
        /// `None` for a new CRD.
        changes: Option<Vec<CrdChange>>,
        /// The template, if it is a hook and not in `crds/`.
        hook: Option<String>,
    },
    RollbackDeletes,
    UninstallDeletes,
}

impl Chart {
    /// Helm stores the base64 of the release's gzip, at its best compression.
    pub fn secret_bytes(&self) -> usize {
        const GZIP_FRAME: usize = 18;
        let deflated = miniz_oxide::deflate::compress_to_vec(self.release.as_bytes(), 9);
        (deflated.len() + GZIP_FRAME).div_ceil(3) * 4
    }
}

impl Placement {
    pub fn of_template(crd: &Crd) -> Self {
        let annotations = &crd.document["metadata"]["annotations"];
        match text_of(&annotations["helm.sh/hook"]) {
            events if events.contains("-upgrade") => Self::UpgradeHook,
            events if !events.is_empty() => Self::InstallHook,
            _ if annotations["helm.sh/resource-policy"] == "keep" => Self::KeptTemplate,
            _ => Self::Template,
        }
    }

    fn is_part_of_the_release(self) -> bool {
        matches!(self, Self::Template | Self::KeptTemplate)
    }
}

pub fn is_deleted(old: Option<&Placed>, new: Option<&Placed>) -> bool {
    old.is_some_and(|old| old.placement == Placement::Template)
        && new.is_none_or(|new| !new.placement.is_part_of_the_release())
}

/// `was_released` says whether users can have the CRD from elsewhere than the old chart.
pub fn hazard(old: Option<&Placed>, new: Option<&Placed>, was_released: bool) -> Option<Hazard> {
    use Placement::{CrdsFolder, InstallHook, KeptTemplate, Template, UpgradeHook};
    if is_deleted(old, new) {
        return Some(Hazard::Deleted {
            is_now_in_crds: new.is_some_and(|new| new.placement == CrdsFolder),
        });
    }
    let new = new?;
    let hook = (new.placement == InstallHook).then(|| new.source.clone());
    let Some(old) = old else {
        return match new.placement {
            Template | KeptTemplate if was_released => Some(Hazard::MayNotBeOwned),
            Template => Some(Hazard::RollbackDeletes),
            CrdsFolder | InstallHook if !was_released => {
                Some(Hazard::NotApplied { changes: None, hook })
            }
            _ => None,
        };
    };
    match (old.placement, new.placement) {
        (_, CrdsFolder | InstallHook) => {
            let mut changes = diff::between(&old.crd, &new.crd);
            changes.retain(|change| {
                !matches!(change.edit, CrdEdit::Metadata { .. } | CrdEdit::Invisible)
            });
            (!changes.is_empty()).then_some(Hazard::NotApplied { changes: Some(changes), hook })
        }
        (was, UpgradeHook) => Some(Hazard::HookExists { was_a_hook: was == UpgradeHook }),
        (KeptTemplate, Template) => Some(Hazard::UninstallDeletes),
        (Template | KeptTemplate, _) => None,
        _ if !claims_to_be_helms(&old.crd) => Some(Hazard::NotOwned),
        (_, Template) => Some(Hazard::RollbackDeletes),
        (_, KeptTemplate) => None,
    }
}

fn claims_to_be_helms(crd: &Crd) -> bool {
    let metadata = &crd.document["metadata"];
    metadata["labels"]["app.kubernetes.io/managed-by"] == "Helm"
        && ["meta.helm.sh/release-name", "meta.helm.sh/release-namespace"]
            .iter()
            .all(|key| metadata["annotations"][key].is_string())
}
