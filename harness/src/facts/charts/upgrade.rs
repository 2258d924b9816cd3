//! One chart as Helm renders it, at the baseline and today.

use std::collections::{BTreeMap, BTreeSet};

use crate::{
    diagnostic::{Error, Result},
    model::{
        chart::{self, Chart, Hazard, Placed},
        crd::{Crd, Location},
    },
};

pub struct Upgrade {
    pub name: String,
    /// `None` for a chart that is new.
    pub old: Option<Side>,
    pub new: Side,
    /// The CRDs of today's templates under `--reuse-values`, by name.
    pub with_reused_values: Option<BTreeMap<String, Placed>>,
    /// The CRDs that today's files hold, rendered or not.
    pub written: Vec<String>,
}

pub struct Side {
    pub folder: String,
    pub chart: Result<Chart>,
}

impl Upgrade {
    /// `None` unless Helm rendered both.
    pub fn charts(&self) -> Option<[&Chart; 2]> {
        Some([self.old.as_ref()?.chart.as_ref().ok()?, self.new.chart.as_ref().ok()?])
    }

    pub fn failure(&self) -> Option<&Error> {
        self.old.iter().chain([&self.new]).find_map(|side| side.chart.as_ref().err())
    }

    pub fn keep_only(&mut self, is_ours: impl Fn(&str) -> bool) {
        for chart in self.old.iter_mut().chain([&mut self.new]).flat_map(|side| &mut side.chart) {
            chart.crds.retain(|name, _| is_ours(name));
        }
        self.written.retain(|name| is_ours(name));
    }

    /// By CRD. `released` are the CRDs of the baseline, however they were shipped.
    pub fn hazards(&self, released: &[Crd]) -> Vec<(&str, Hazard)> {
        let Some([old, new]) = self.charts() else { return Vec::new() };
        let mut hazards = Vec::new();
        for name in BTreeSet::from_iter(old.crds.keys().chain(new.crds.keys())) {
            let was = old.crds.get(name);
            let hazard = chart::hazard(
                was,
                new.crds.get(name),
                released.iter().any(|crd| crd.name == *name),
            );
            let reused = self.with_reused_values.as_ref();
            if !matches!(hazard, Some(Hazard::Deleted { .. }))
                && reused.is_some_and(|crds| chart::is_deleted(was, crds.get(name)))
            {
                hazards.push((name.as_str(), Hazard::DeletedWithReusedValues));
            }
            hazards.extend(hazard.map(|hazard| (name.as_str(), hazard)));
        }
        hazards
    }
}

impl Side {
    pub fn locate(&self, file: &str) -> Location {
        Location::new(
            format!("{}/{file}", self.folder.trim_end_matches('/')).trim_start_matches('/'),
            1,
        )
    }

    pub fn placed(&self, crd: &str) -> Option<&Placed> {
        self.chart.as_ref().ok()?.crds.get(crd)
    }
}
