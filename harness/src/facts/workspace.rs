//! All that the main check reads, and the writes that it plans.

use std::mem;

use super::{
    baseline::{Baseline, Doubt, Finder, Search},
    markers::{self, Marker},
    project::Project,
};
use crate::{
    config::workaround::Show,
    diagnostic::Result,
    gather::Progress,
    inventory::Inventory,
    model::crd::Crd,
    store::{
        self,
        action::Action,
        manifests, references,
        snapshots::{self, Mode, Snapshots},
    },
};

pub struct Options<'a> {
    /// `None` leaves it to insta's variables and settings.
    pub mode: Option<Mode>,
    pub release: bool,
    pub against: Option<&'a str>,
}

pub struct Facts<'a> {
    pub project: &'a Project,
    pub inventory: &'a Inventory<'a>,
    pub mode: Mode,
    pub stored: &'a Snapshots,
    pub snapshots: snapshots::Review<'a>,
    pub manifests: manifests::Review,
    pub pages: references::Review,
    pub markers: Vec<Marker>,
    pub baseline: Option<Baseline>,
    pub doubts: Vec<Doubt>,
    /// What they correct is no longer in the reviews above.
    pub writes: Vec<Action>,
}

impl<'a> Facts<'a> {
    pub fn gather(
        project: &'a Project,
        inventory: &'a Inventory,
        stored: &'a Snapshots,
        options: &Options,
        progress: Progress,
    ) -> Result<Self> {
        let Project { workspace, config, .. } = project;
        let mode = options.mode.map_or_else(|| Mode::as_insta_would(&workspace.root), Ok)?;
        let mut markers = markers::find(project, inventory);
        markers.retain(|marker| marker.show != Show::Cited);

        let mut snapshots = project.review_snapshots(inventory, stored, mode)?;
        let mut manifests = project.review_manifests(inventory, stored)?;
        let finder =
            Finder { workspace, config, current: inventory, shipped: &manifests.shipped, progress };
        let Search { baseline, doubts } = match options.against {
            Some(name) => finder.named(name)?,
            None if options.release => finder.last_release()?,
            None => Search::default(),
        };
        let mut pages = references::review(&workspace.root, config, inventory)?;

        let mut writes = mem::take(&mut snapshots.actions);
        if mode == Mode::Accept {
            writes.extend(store::export_actions(&mut manifests, &mut pages));
        }
        Ok(Self {
            project,
            inventory,
            mode,
            stored,
            snapshots,
            manifests,
            pages,
            markers,
            baseline,
            doubts,
            writes,
        })
    }

    /// The CRDs as they were: in the snapshots, in the manifests and at the baseline.
    pub fn earlier_crds(&self) -> Vec<&Crd> {
        let in_snapshots =
            self.stored.values().filter_map(|files| files.accepted.as_ref()?.crd.as_ref().ok());
        let in_manifests = self.manifests.shipped.iter().map(|shipped| &shipped.crd);
        in_snapshots
            .chain(in_manifests)
            .chain(self.baseline.iter().flat_map(|baseline| &baseline.crds))
            .collect()
    }
}
