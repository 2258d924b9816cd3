//! A workspace that has been built and rendered, which most commands start from.

use std::collections::BTreeMap;

use super::{
    Flags,
    coverage::{Check, Coverage, Covered, Gap, Scope},
};
use crate::{
    config::Config,
    diagnostic::{Error, Result},
    gather::{self, Gathered, Progress, cargo::Workspace, git},
    inventory::{self, Inventory, Omission, Resource},
    store::{
        manifests,
        snapshots::{self, Mode, Snapshots},
    },
};

pub use gather::Purpose;

pub struct Project {
    pub workspace: Workspace,
    pub config: Config,
    pub gathered: Gathered,
}

impl Project {
    pub fn gather(flags: &Flags, purpose: Purpose, progress: Progress) -> Result<Self> {
        Self::from_workspace(open_outside_command(flags)?, flags, purpose, progress)
    }

    /// With the workspace's own settings.
    pub fn from_workspace(
        workspace: Workspace,
        flags: &Flags,
        purpose: Purpose,
        progress: Progress,
    ) -> Result<Self> {
        let config = Config::load(&workspace.root, &flags.catalogue)?;
        Self::from_settings(workspace, flags.applied_to(config), purpose, progress)
    }

    pub fn from_settings(
        workspace: Workspace,
        mut config: Config,
        purpose: Purpose,
        progress: Progress,
    ) -> Result<Self> {
        config.round_trip |= purpose == Purpose::RoundTrip;
        // `command` is to add to the CRDs as the types make them, and the patches come after it.
        if gather::is_within_command(&workspace) {
            config.patches.clear();
        }
        require_patches_inside(&workspace, &config)?;
        let workspace = workspace.configured(&config)?;
        let gathered = gather::gather(&workspace, &config, purpose, progress)?;
        Ok(Self { workspace, config, gathered })
    }

    /// The inventory as these settings would have it. A new version does not move storage: unless
    /// somebody has chosen, a CRD stores what its snapshot does, or else its manifest.
    pub fn take_stock(&self, config: &Config) -> Result<Inventory<'_>> {
        let inventory = inventory::take(&self.gathered, config, &BTreeMap::new());
        let guessed = Vec::from_iter(inventory.finished().filter(|own| own.is_storage_a_guess));
        if guessed.is_empty() {
            return Ok(inventory);
        }
        let root = &self.workspace.root;
        let snapshots = &snapshots::read_all(root, &inventory)?;
        let review =
            manifests::Reviewer { root, config, inventory: &inventory, snapshots }.review()?;
        let in_snapshots = snapshots::accepted_crds(snapshots).filter(|_| config.snapshots);
        let earlier = Vec::from_iter(in_snapshots.chain(review.shipped.iter().map(|own| &own.crd)));
        let stored_so_far =
            BTreeMap::from_iter(guessed.iter().filter_map(|Resource { crd, types, .. }| {
                let stored = &earlier.iter().find(|old| old.name == crd.name)?.storage()?.name;
                let has_moved = crd.storage()?.name != *stored;
                let is_left = types.iter().any(|rust| rust.versions.contains(stored));
                (has_moved && is_left).then(|| (crd.name.clone(), stored.clone()))
            }));
        if stored_so_far.is_empty() {
            return Ok(inventory);
        }
        Ok(inventory::take(&self.gathered, config, &stored_so_far))
    }

    /// Finding no CRD at all is a failure to check: it must not pass.
    pub fn inventory(&self) -> Result<Inventory<'_>> {
        let inventory = self.take_stock(&self.config)?;
        if !inventory.resources.is_empty()
            && let Some(error) = inventory.patch_errors.first()
        {
            return Err(error.clone());
        }
        if !inventory.resources.is_empty() || !inventory.is_complete() {
            return Ok(inventory);
        }
        let place =
            if self.workspace.is_whole() { "the workspace" } else { "the selected packages" };
        let reasons: String = inventory
            .left_out
            .iter()
            .map(|left_out| format!("\n  `{}` is left out: {}", left_out.rust.path, left_out.why()))
            .collect();
        let next_step = match &self.gathered.on_offer[..] {
            [] => "derive `kube::CustomResource` on a type, or turn on the feature that does with `--features`".to_owned(),
            types => format!("its dependencies have some; name those that you ship in crd-check.toml, as in `include = {types:?}`"),
        };
        Err(Error::new(format!("no CRD was found in {place}{reasons}"), next_step))
    }

    pub fn review_snapshots<'a>(
        &'a self,
        inventory: &'a Inventory,
        stored: &'a Snapshots,
        mode: Mode,
    ) -> Result<Covered<snapshots::Review<'a>>> {
        let Self { workspace, config, .. } = self;
        let review = snapshots::Reviewer { workspace, config, inventory, mode }.review(stored)?;
        let mut coverage = Coverage::default();
        for resource in inventory.finished() {
            let scope = Scope::Crd(resource.crd.name.clone());
            if config.snapshots {
                coverage.done(Check::Snapshots, scope);
            } else {
                coverage.off(Check::Snapshots, scope, "`snapshots = false`");
            }
        }
        for left_out in &inventory.left_out {
            if let Omission::Ignored(name) = &left_out.reason {
                let crd = Some(name.as_str()).filter(|name| !name.contains("::"));
                coverage.off(Check::Snapshots, Scope::of_crd(crd), left_out.why());
            }
        }
        if !inventory.selection.is_whole() {
            coverage.off(Check::Snapshots, Scope::Project, "the flags select only some packages");
        }
        Ok(coverage.of(review))
    }

    pub fn review_manifests(
        &self,
        inventory: &Inventory,
        snapshots: &Snapshots,
    ) -> Result<Covered<manifests::Review>> {
        let (root, config) = (&self.workspace.root, &self.config);
        let review = manifests::Reviewer { root, config, inventory, snapshots }.review()?;
        let mut coverage = Coverage::default();
        for resource in inventory.finished().filter(|_| !config.manifests.is_empty()) {
            coverage.done(Check::Manifests, Scope::Crd(resource.crd.name.clone()));
        }
        for unchecked in &review.unchecked {
            let scope = Scope::of_crd(unchecked.crd());
            coverage.gap(Check::Manifests, scope, Gap::Manifest(unchecked.clone()));
        }
        Ok(coverage.of(review))
    }

    /// cargo-insta looks for snapshots only inside packages.
    pub fn is_within_instas_reach(&self) -> bool {
        self.workspace.owner_of(&self.workspace.root.join(snapshots::FOLDER)).is_some()
    }
}

/// A CRD that is missing or unfinished is a gap in a check that is made on every CRD.
pub fn note_missing_crds(inventory: &Inventory, check: Check, coverage: &mut Coverage) {
    for problem in inventory.problems.iter().filter(|problem| problem.is_a_gap()) {
        let scope = Scope::of_crd(problem.crd.as_deref());
        coverage.gap(check, scope, Gap::Inventory(problem.clone()));
    }
}

/// Called by `command`, we see the CRDs before it has changed them.
/// Such CRDs must be neither compared nor written.
pub fn open_outside_command(flags: &Flags) -> Result<Workspace> {
    let workspace = Workspace::open(&flags.cargo)?;
    if gather::is_within_command(&workspace) {
        let cause = "`command` in crd-check.toml starts the check that runs it";
        return Err(Error::new(cause, "in `command`, call only `cargo crd-check render`"));
    }
    Ok(workspace)
}

fn require_patches_inside(workspace: &Workspace, config: &Config) -> Result<()> {
    let mut files = config.patches.iter().filter_map(|patch| patch.file.as_ref());
    match files.find(|file| git::inside_the_repository(&workspace.root, &file.value).is_none()) {
        Some(file) => {
            let cause = format!("the patch `{}` is outside the repository", file.value);
            Err(Error::at(
                crate::config::FILE,
                file.location.line,
                cause,
                "move it into the repository",
            ))
        }
        None => Ok(()),
    }
}
