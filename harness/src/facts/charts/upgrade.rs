//! The upgrade of one chart since the baseline: what it risks, and what of it could not be rendered.

use std::{
    collections::{BTreeMap, BTreeSet, HashSet},
    mem,
};

use super::{
    edition::{Edition, Ours},
    lineage::Pair,
    obstacles::{self, ChartGap, ChartObstacle},
    trial::{self, Trial},
};
use crate::{
    diagnostic::Error,
    facts::coverage::{Check, Coverage, Gap, Scope},
    gather::helm::Rendering,
    model::{
        chart::{Hazard, Occasion, Risk},
        crd::{Crd, Location},
    },
    support::threads,
};

pub struct Upgrade {
    pub name: String,
    /// Of its `Chart.yaml`.
    pub location: Location,
    /// Its name at the baseline. `None` for a chart that is new.
    pub earlier_name: Option<String>,
    /// By CRD.
    pub risks: Vec<(String, Risk)>,
    /// The CRDs that leave the release, and stay in the cluster.
    pub saved_by_keep: BTreeSet<String>,
    pub obstacles: Vec<ChartObstacle>,
    /// The dependencies that cannot be had offline, and give no cause for a gap.
    pub unseen_dependencies: BTreeSet<String>,
    pub secret_bytes: usize,
    /// What the old chart and the new one install, under any switch. `None` unless Helm rendered both.
    pub crds: Option<[Vec<Crd>; 2]>,
    /// The names of its dependencies, at any depth.
    dependencies: Vec<String>,
}

impl Upgrade {
    /// `None` if the chart brings none of our CRDs to anyone. `released` are the CRDs of the baseline.
    pub(super) fn of(pair: Pair, ours: &Ours, released: &[Crd]) -> Option<Self> {
        let (old, new) = match pair {
            Pair::Both(old, new) => (Some(old), new),
            Pair::New(new) => (None, new),
            Pair::Gone(old) => {
                let obstacles = vec![obstacles::gone(old, ours)?];
                return Some(Self { obstacles, ..Self::empty(Some(old), old) });
            }
        };
        let (today, then) = threads::both(|| new.install(&[]), || old.map(|old| old.install(&[])));
        let installs = then.iter().chain([&today]).flatten();
        let renders_ours = installs.flat_map(|own| own.crds(ours)).next().is_some();
        if !renders_ours && !old.iter().chain([&new]).any(|edition| edition.may_ship(ours)) {
            return None;
        }
        let mut upgrade = Self::empty(old, new);
        match trial::run_all(old.zip(then), (new, today), ours) {
            Ok((trials, obstacles)) => {
                upgrade.obstacles = obstacles;
                upgrade.learn_from(&trials, old, new, ours, released);
            }
            Err(obstacle) => upgrade.obstacles.push(obstacle),
        }
        let has_ours = upgrade.crds.iter().flatten().flatten().any(|crd| ours.contains(&crd.name));
        (has_ours || !upgrade.obstacles.is_empty()).then_some(upgrade)
    }

    fn empty(old: Option<&Edition>, Edition { chart, .. }: &Edition) -> Self {
        Self {
            name: chart.name.clone(),
            location: chart.location(),
            earlier_name: old.map(|old| old.chart.name.clone()),
            risks: Vec::new(),
            saved_by_keep: BTreeSet::new(),
            obstacles: Vec::new(),
            unseen_dependencies: BTreeSet::new(),
            secret_bytes: 0,
            crds: None,
            dependencies: chart.family()[1..].iter().map(|own| own.name.clone()).collect(),
        }
    }

    fn learn_from(
        &mut self,
        trials: &[Trial],
        old: Option<&Edition>,
        new: &Edition,
        ours: &Ours,
        released: &[Crd],
    ) {
        let before = Vec::from_iter(trials.iter().filter_map(|trial| trial.old.as_ref()));
        let after = Vec::from_iter(trials.iter().map(|trial| &trial.new.rendering));
        let crds = [&before, &after].map(|renderings| crds_in(renderings));

        let released = BTreeSet::from_iter(released.iter().chain(&crds[0]).map(|crd| &*crd.name));
        let mut doubted = BTreeSet::new();
        for trial in trials {
            for (crd, risk) in
                trial.risks(&released).into_iter().filter(|(crd, _)| ours.contains(crd))
            {
                let has_vanished =
                    risk.hazard == Hazard::Deleted(Occasion::ThisUpgrade) && risk.now.is_none();
                if has_vanished && obstacles::may_be_in_a_dependency(&crd, new, trial) {
                    doubted.insert(crd);
                } else {
                    self.risks.push((crd, risk));
                }
            }
        }
        self.risks.retain(|(crd, risk)| risk.now.is_some() || !doubted.contains(crd));
        keep_one_of_each_kind(&mut self.risks);
        let saved = trials.iter().flat_map(Trial::saved_by_keep);
        self.saved_by_keep = saved.filter(|crd| ours.contains(crd)).cloned().collect();

        let (suspects, others) = obstacles::missing_dependencies(trials, ours);
        self.unseen_dependencies = others;
        self.obstacles.extend(suspects.into_iter().map(ChartObstacle::MissingDependency));
        self.obstacles
            .extend((!doubted.is_empty()).then_some(ChartObstacle::MayBeInADependency(doubted)));
        let mut unrendered = obstacles::unrendered(old, new, [&before, &after], ours);
        unrendered.retain(|crd| !self.obstacles.iter().any(|obstacle| obstacle.is_about(crd)));
        self.obstacles
            .extend((!unrendered.is_empty()).then_some(ChartObstacle::NotRendered(unrendered)));

        let largest = after.iter().map(|own| &own.manifest).max_by_key(|manifest| manifest.len());
        self.secret_bytes = largest.map_or(0, |manifest| new.chart.secret_bytes(manifest));
        self.crds = Some(crds);
    }

    pub fn note_coverage(&self, coverage: &mut Coverage) {
        let scope = || Scope::Chart(self.name.clone());
        coverage.done(Check::Chart, scope());
        for cause in self.obstacles.iter().cloned() {
            let gap = ChartGap { chart: self.name.clone(), location: self.location.clone(), cause };
            coverage.gap(Check::Chart, scope(), Gap::Chart(gap));
        }
    }

    /// Why Helm could not render all of the two charts.
    pub fn failure(&self) -> Option<Error> {
        self.obstacles.iter().find_map(ChartObstacle::failure)
    }
}

/// One cause is one finding, and users install the parent.
pub(super) fn leave_shared_risks_to_the_parent(upgrades: &mut [Upgrade]) {
    for index in 0..upgrades.len() {
        let mut risks = mem::take(&mut upgrades[index].risks);
        let parents =
            upgrades.iter().filter(|own| own.dependencies.contains(&upgrades[index].name));
        let told = Vec::from_iter(parents.flat_map(|parent| &parent.risks));
        risks.retain(|(crd, risk)| {
            !told.iter().any(|(own, told)| own == crd && told.hazard == risk.hazard)
        });
        upgrades[index].risks = risks;
    }
}

/// Each as the first rendering has it.
fn crds_in(renderings: &[&Rendering]) -> Vec<Crd> {
    let all = renderings.iter().rev().flat_map(|rendering| &rendering.crds);
    BTreeMap::from_iter(all).into_values().map(|placed| placed.crd.clone()).collect()
}

/// For each CRD, its gravest deletion, and each other hazard with the first switches that show it.
fn keep_one_of_each_kind(risks: &mut Vec<(String, Risk)>) {
    risks.sort_by_key(|(_, risk)| match risk.hazard {
        Hazard::Deleted(occasion) => Some(occasion),
        _ => None,
    });
    let mut kinds = HashSet::new();
    risks.retain(|(crd, risk)| kinds.insert((crd.clone(), mem::discriminant(&risk.hazard))));
}
