//! One chart as Helm renders it, at the baseline and today.

use std::collections::{BTreeMap, BTreeSet};

use crate::{
    diagnostic::{Error, Result},
    facts::coverage::{Check, Coverage, Gap, Scope},
    gather::helm::CHART_FILE,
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
    /// Today's templates of CRDs that would render otherwise in a cluster.
    pub asking_the_cluster: Vec<String>,
}

pub struct ChartGap {
    pub chart: String,
    pub location: Location,
    pub cause: ChartObstacle,
}

pub enum ChartObstacle {
    TodayFails(Error),
    BaselineFails(Error),
    /// The values leave these CRDs out.
    NotRendered(BTreeSet<String>),
    AsksTheCluster(String),
}

pub struct Side {
    pub folder: String,
    pub chart: Result<Chart>,
}

impl Upgrade {
    pub fn note_coverage(&self, coverage: &mut Coverage) {
        let scope = || Scope::Chart(self.name.clone());
        coverage.done(Check::Chart, scope());
        for cause in self.obstacles() {
            let gap =
                ChartGap { chart: self.name.clone(), location: self.new.locate(CHART_FILE), cause };
            coverage.gap(Check::Chart, scope(), Gap::Chart(gap));
        }
    }

    fn obstacles(&self) -> Vec<ChartObstacle> {
        let (old, new) = match (self.old.as_ref().map(|old| &old.chart), &self.new.chart) {
            (_, Err(error)) => return vec![ChartObstacle::TodayFails(error.clone())],
            (Some(Err(error)), _) => return vec![ChartObstacle::BaselineFails(error.clone())],
            (None, Ok(_)) => return Vec::new(),
            (Some(Ok(old)), Ok(new)) => (old, new),
        };
        let is_unseen =
            |name: &&String| !old.crds.contains_key(*name) && !new.crds.contains_key(*name);
        let unseen = BTreeSet::from_iter(self.written.iter().filter(is_unseen).cloned());
        let asking = self.asking_the_cluster.iter().cloned().map(ChartObstacle::AsksTheCluster);
        asking.chain((!unseen.is_empty()).then_some(ChartObstacle::NotRendered(unseen))).collect()
    }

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
