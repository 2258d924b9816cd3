//! All that the main check reads, and the writes that it plans.

use std::mem;

use super::{
    baseline::{Baseline, BaselineFinder},
    charts::{Charts, Upgrade},
    coverage::{Check, Coverage, Covered},
    markers::{self, Marker},
    project::{self, Project},
    samples::{self, Samples},
    trials::{self, SkewTrial, Trials},
};
use crate::{
    config::workaround::Show,
    diagnostic::Result,
    gather::Progress,
    inventory::Inventory,
    model::crd::Crd,
    store::{
        self,
        action::{self, Action},
        manifests, references,
        snapshots::{self, Mode, Snapshots},
    },
};

#[derive(Clone, Copy, Default)]
pub struct Options<'a> {
    /// `None` leaves it to insta's variables and settings.
    pub mode: Option<Mode>,
    pub release: bool,
    pub against: Option<&'a str>,
}

pub struct Facts<'a> {
    pub project: &'a Project,
    pub inventory: &'a Inventory<'a>,
    pub options: Options<'a>,
    pub mode: Mode,
    pub stored: &'a Snapshots,
    pub snapshots: snapshots::Review<'a>,
    pub manifests: manifests::Review,
    pub pages: references::Review,
    pub markers: Vec<Marker>,
    /// The last release comes before what `--against` names.
    pub baselines: Vec<Baseline>,
    /// Set if `--release` finds that this is the first release.
    pub first_charts: Option<Vec<Upgrade>>,
    pub samples: Samples<'a>,
    pub trials: Trials<'a>,
    pub skew: Vec<SkewTrial>,
    /// What these writes correct is no longer in the reviews above.
    writes: Vec<Action>,
}

impl<'a> Facts<'a> {
    pub fn gather(
        project: &'a Project,
        inventory: &'a Inventory,
        stored: &'a Snapshots,
        options: Options<'a>,
        progress: Progress,
    ) -> Result<Covered<Self>> {
        let Project { workspace, config, .. } = project;
        let mut coverage = Coverage::default();
        let mode = options.mode.map_or_else(|| Mode::as_insta_would(&workspace.root), Ok)?;
        let mut markers = markers::find(project, inventory)?;
        markers.retain(|marker| marker.show != Show::Cited);
        let mut snapshots =
            project.review_snapshots(inventory, stored, mode)?.record(&mut coverage);
        let mut manifests = project.review_manifests(inventory, stored)?.record(&mut coverage);
        let mut pages = references::review(&workspace.root, config, inventory)?;

        let shipped = &manifests.shipped;
        let samples = samples::of_project(project, inventory)?.record(&mut coverage);
        let (mut baselines, mut first_charts, mut skew) = (Vec::new(), None, Vec::new());
        if options.release || options.against.is_some() {
            let crds = inventory.resources.iter().map(|resource| &resource.crd).collect();
            let charts = &Charts::find(workspace, config, crds)?;
            let finder =
                BaselineFinder { workspace, config, current: inventory, shipped, charts, progress };
            if options.release {
                let reads_differently = |baseline: &Baseline| {
                    let trials = trials::try_skew(&finder, baseline, &samples)?
                        .record(&mut Coverage::default());
                    Ok(trials.iter().any(|trial| !trial.faults.is_empty()))
                };
                baselines.extend(finder.last_release(reads_differently)?.record(&mut coverage));
                if !coverage.mentions(Check::Release) {
                    first_charts = Some(charts.without_a_baseline().record(&mut coverage));
                }
            }
            if let Some(name) = options.against {
                baselines.push(finder.named(name)?.record(&mut coverage));
            }
            for baseline in &baselines {
                skew.extend(trials::try_skew(&finder, baseline, &samples)?.record(&mut coverage));
            }
        }

        let trials =
            Trials::run(project, inventory, &samples, shipped, &baselines)?.record(&mut coverage);
        let on_every_crd = [
            (Check::Snapshots, config.snapshots),
            (Check::Manifests, !config.manifests.is_empty()),
            (Check::RoundTrip, config.round_trip),
            (Check::Release, !baselines.is_empty()),
            (Check::Skew, !skew.is_empty()),
        ];
        for (check, _) in on_every_crd.into_iter().filter(|(_, applies)| *applies) {
            project::note_missing_crds(inventory, check, &mut coverage);
        }

        let mut writes = mem::take(&mut snapshots.actions);
        if mode == Mode::Accept {
            writes.extend(store::export_actions(&mut manifests, &mut pages));
        }
        Ok(coverage.of(Self {
            project,
            inventory,
            options,
            mode,
            stored,
            snapshots,
            manifests,
            pages,
            markers,
            baselines,
            first_charts,
            samples,
            trials,
            skew,
            writes,
        }))
    }

    /// Makes the planned writes, and returns a line for each.
    pub fn write(&self, progress: Progress) -> Result<Vec<String>> {
        let changes = action::apply(&self.writes)?;
        for draft in &self.snapshots.drafts {
            match action::apply(std::slice::from_ref(draft)) {
                Ok(done) => progress(&done.concat()),
                // A read-only checkout has drifted or not all the same.
                Err(error) => progress(&format!("note: {}", error.cause)),
            }
        }
        Ok(changes)
    }

    /// The CRDs as they were: in the snapshots, in the manifests and at the baseline.
    pub fn earlier_crds(&self) -> Vec<&Crd> {
        let in_snapshots =
            snapshots::accepted_crds(self.stored).filter(|_| self.project.config.snapshots);
        let in_manifests = self.manifests.shipped.iter().map(|shipped| &shipped.crd);
        in_snapshots
            .chain(in_manifests)
            .chain(self.baselines.iter().flat_map(|baseline| &baseline.crds))
            .collect()
    }
}
