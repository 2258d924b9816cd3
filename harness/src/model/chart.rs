//! What `helm upgrade`, `rollback` and `uninstall` do to a CRD, given where two charts have it.

use std::{collections::BTreeMap, fmt};

use super::{
    crd::{Crd, Location, text_of},
    diff::{self, CrdChange, CrdEdit},
};

/// The most that the Secret of a release can hold.
pub const MAX_SECRET_BYTES: usize = 1 << 20;

/// The CRDs that a chart renders, by name.
pub type Crds = BTreeMap<String, Placed>;

#[derive(Clone)]
pub struct Placed {
    pub crd: Crd,
    pub place: Place,
}

#[derive(Debug, Clone, PartialEq)]
pub struct Place {
    pub placement: Placement,
    /// The file as Helm names it, as in `bakery/charts/crds/templates/oven.yaml`.
    pub source: String,
    /// The file as the repository has it.
    pub location: Location,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Placement {
    Template,
    /// With `helm.sh/resource-policy: keep`.
    KeptTemplate,
    /// A template that a first install renders, and an upgrade does not.
    InstallOnlyTemplate,
    /// It runs before Helm deletes what the release no longer has, so its own annotations decide that.
    PreUpgradeHook {
        is_kept: bool,
    },
    PostUpgradeHook,
    /// A hook that no upgrade runs.
    InstallHook,
    CrdsFolder,
}

/// A boolean value that users set.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Switch {
    /// As `--set` takes it.
    pub path: String,
    pub value: bool,
}

/// What an upgrade does to one CRD.
#[derive(Debug, Clone, PartialEq)]
pub struct Risk {
    pub hazard: Hazard,
    /// It holds for users who set these.
    pub switches: Vec<Switch>,
    pub was: Option<Place>,
    pub now: Option<Place>,
}

#[derive(Debug, Clone, PartialEq)]
pub enum Hazard {
    Deleted(Occasion),
    /// The upgrade from the release `from`, which is before the baseline, deletes it.
    SkipDeletes {
        from: String,
        /// The release after `from`, if that keeps the CRD.
        through: Option<String>,
    },
    /// The old chart installed it without Helm's marks of ownership.
    NotOwned,
    /// It was released, and the old chart did not install it.
    MayNotBeOwned,
    /// Helm creates a hook anew, and fails since it never deletes a CRD for that.
    HookExists,
    NotApplied {
        /// `None` for a new CRD.
        changes: Option<Vec<CrdChange>>,
    },
    RollbackDeletes,
    UninstallDeletes,
}

/// Which upgrade deletes a CRD, the gravest first.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Occasion {
    ThisUpgrade,
    /// From the new chart to itself.
    NextUpgrade,
    /// In a cluster that has the other objects and APIs that the chart asks about.
    CrowdedCluster,
    ReusedValues,
}

impl Placement {
    pub fn of_template(crd: &Crd) -> Self {
        let annotations = &crd.document["metadata"]["annotations"];
        let is_kept = annotations["helm.sh/resource-policy"] == "keep";
        match text_of(&annotations["helm.sh/hook"]) {
            events if events.contains("pre-upgrade") => Self::PreUpgradeHook { is_kept },
            events if events.contains("post-upgrade") => Self::PostUpgradeHook,
            events if !events.is_empty() => Self::InstallHook,
            _ if is_kept => Self::KeptTemplate,
            _ => Self::Template,
        }
    }

    pub fn is_part_of_the_release(self) -> bool {
        matches!(self, Self::Template | Self::KeptTemplate)
    }

    pub fn is_an_upgrade_hook(self) -> bool {
        matches!(self, Self::PreUpgradeHook { .. } | Self::PostUpgradeHook)
    }
}

impl fmt::Display for Switch {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}={}", self.path, self.value)
    }
}

impl Risk {
    pub fn of(hazard: Hazard, switches: &[Switch], [was, now]: [Option<&Placed>; 2]) -> Self {
        let [was, now] = [was, now].map(|placed| placed.map(|placed| placed.place.clone()));
        Self { hazard, switches: switches.to_vec(), was, now }
    }

    /// Where the CRD was, and where it is now.
    pub fn placements(&self) -> [Option<Placement>; 2] {
        [&self.was, &self.now].map(|place| place.as_ref().map(|place| place.placement))
    }
}

/// The CRDs of the release `old` that an upgrade to `new` deletes.
pub fn deleted<'a>(old: &'a Crds, new: &'a Crds) -> impl Iterator<Item = &'a String> {
    old.keys().filter(|name| is_deleted(old.get(*name), new.get(*name)))
}

/// The CRDs of the release `old` that stay in the cluster, though `new` does not have them. Helm 3
/// cannot roll such an upgrade back.
pub fn saved_by_keep<'a>(old: &'a Crds, new: &'a Crds) -> impl Iterator<Item = &'a String> {
    let has_left = |name: &String| {
        !new.get(name).is_some_and(|own| own.place.placement.is_part_of_the_release())
    };
    old.iter()
        .filter(move |(name, own)| own.place.placement == Placement::KeptTemplate && has_left(name))
        .map(|(name, _)| name)
}

fn is_deleted(old: Option<&Placed>, new: Option<&Placed>) -> bool {
    let [old, new] = [old, new].map(|placed| placed.map(|placed| placed.place.placement));
    match (old, new) {
        (Some(old), Some(Placement::PreUpgradeHook { is_kept })) => {
            old.is_part_of_the_release() && !is_kept
        }
        (Some(Placement::Template), new) => !new.is_some_and(Placement::is_part_of_the_release),
        _ => false,
    }
}

/// `was_released` says whether users can have the CRD from elsewhere than the old chart.
pub fn hazard(old: Option<&Placed>, new: Option<&Placed>, was_released: bool) -> Option<Hazard> {
    use Placement::{
        CrdsFolder, InstallHook, InstallOnlyTemplate, KeptTemplate, PostUpgradeHook,
        PreUpgradeHook, Template,
    };
    if is_deleted(old, new) {
        return Some(Hazard::Deleted(Occasion::ThisUpgrade));
    }
    let new = new?;
    let Some(old) = old else {
        return match new.place.placement {
            Template | KeptTemplate if was_released => Some(Hazard::MayNotBeOwned),
            Template => Some(Hazard::RollbackDeletes),
            CrdsFolder | InstallHook | InstallOnlyTemplate if !was_released => {
                Some(Hazard::NotApplied { changes: None })
            }
            _ => None,
        };
    };
    match (old.place.placement, new.place.placement) {
        (_, CrdsFolder | InstallHook | InstallOnlyTemplate) => {
            let mut changes = diff::between(&old.crd, &new.crd);
            changes.retain(|change| {
                !matches!(change.edit, CrdEdit::Metadata { .. } | CrdEdit::Invisible)
            });
            (!changes.is_empty()).then_some(Hazard::NotApplied { changes: Some(changes) })
        }
        (_, PreUpgradeHook { .. } | PostUpgradeHook) => Some(Hazard::HookExists),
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
