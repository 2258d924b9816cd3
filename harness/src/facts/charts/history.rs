//! The upgrades from releases before the baseline, for users who skip some.

use std::collections::BTreeSet;

use super::{
    Charts,
    edition::{Edition, Ours},
    lineage::{self, Pair},
};
use crate::{
    diagnostic::{Error, Result},
    gather::{
        git::Git,
        helm::{self, Step, Surroundings},
    },
    model::{
        chart::{self, Hazard, Placement, Risk},
        crd::{Crd, Location},
    },
};

pub struct EarlierUpgrade {
    pub chart: String,
    pub location: Location,
    pub outcome: Outcome,
}

pub enum Outcome {
    /// From the latest release whose upgrade deletes this CRD.
    Deletes(String, Box<Risk>),
    /// The search ended at this release.
    NotTried(String, Error),
}

/// The way back through the releases of one of today's charts.
struct Search<'a> {
    today: &'a Edition,
    /// The CRDs that need no further look: today's chart renders them, or a later release deletes them.
    settled: Option<BTreeSet<String>>,
    /// The release that was looked at last, and the CRDs that it keeps.
    later: Option<(String, BTreeSet<String>)>,
    /// What has turned CRDs on in later releases.
    switches: Vec<Vec<chart::Switch>>,
    outcomes: Vec<Outcome>,
}

impl Charts<'_> {
    /// `releases` are tags, from the baseline back. `released` are the CRDs of the baseline.
    pub fn look_back(
        &self,
        git: &Git,
        releases: &[&str],
        released: &[Crd],
    ) -> Result<Vec<EarlierUpgrade>> {
        if self.today.is_empty() || releases.len() < 2 {
            return Ok(Vec::new());
        }
        let crds = Vec::from_iter(self.current.iter().copied().chain(released));
        // A CRD that was dropped before the baseline is known only by its group.
        let ours = Ours::InGroups(crds.iter().map(|crd| crd.group()).collect(), self.config);
        let mut searches = Vec::from_iter(self.today.iter().map(Search::new));
        let copy = git.check_out(&format!("refs/tags/{}", releases[0]), self.workspace)?;
        for release in releases {
            let commit = format!("refs/tags/{release}");
            let earlier = git
                .switch_offline(&copy, &commit)
                .and_then(|()| self.in_copy(&copy, &git.files_named(&commit, helm::CHART_FILE)?));
            let pairs = earlier.as_ref().map(|earlier| lineage::pairs(earlier, &self.today));
            for search in searches.iter_mut().filter(|search| !search.has_ended()) {
                let outcome = match &pairs {
                    Ok(pairs) => search.visit(release, pairs, &ours),
                    Err(error) => Err((*error).clone()),
                };
                let not_tried = |error| Outcome::NotTried((*release).to_owned(), error);
                search.outcomes.extend(outcome.err().map(not_tried));
            }
        }
        Ok(searches.into_iter().flat_map(|search| search.finish(releases[0], &crds)).collect())
    }
}

impl<'a> Search<'a> {
    fn new(today: &'a Edition) -> Self {
        Self { today, settled: None, later: None, switches: Vec::new(), outcomes: Vec::new() }
    }

    fn has_ended(&self) -> bool {
        matches!(self.outcomes.last(), Some(Outcome::NotTried(..)))
    }

    fn visit(&mut self, release: &str, pairs: &[Pair], ours: &Ours) -> Result<()> {
        let later = self.later.take();
        let Some(old) = pairs.iter().find_map(|pair| match pair {
            Pair::Both(old, new) if std::ptr::eq(*new, self.today) => Some(*old),
            _ => None,
        }) else {
            return Ok(());
        };
        let mut at_risk = Vec::from_iter(old.chart.written_crds());
        at_risk.retain(|crd| crd.may_be_a_template && ours.may_contain(crd));
        if at_risk.is_empty() {
            return Ok(());
        }
        let settled = match &mut self.settled {
            Some(settled) => settled,
            unknown => unknown.insert(always_rendered(self.today)?),
        };
        at_risk.retain(|crd| crd.name.as_ref().is_none_or(|name| !settled.contains(name)));
        if at_risk.is_empty() {
            return Ok(());
        }

        let mut installs = vec![old.install(&[])?];
        installs.extend(self.switches.iter().filter_map(|switches| old.install(switches).ok()));
        let is_wanted = |crd: Option<&str>| {
            let is_open = |crd: &str| {
                ours.contains(crd)
                    && !settled.contains(crd)
                    && installs[1..].iter().all(|own| !own.rendering.has_in_the_release(crd))
            };
            crd.map_or(installs.len() == 1, is_open)
        };
        let more = old.installs_with_more_crds(&installs[0].rendering, is_wanted);
        self.switches.extend(more.iter().map(|install| install.switches.clone()));
        installs.extend(more);

        let mut kept = BTreeSet::new();
        for install in &installs {
            let old = &install.rendering.crds;
            let is_kept = |name: &&String| old[*name].place.placement == Placement::KeptTemplate;
            kept.extend(old.keys().filter(is_kept).cloned());
            let step = Step::Upgrade(&install.rendering, Surroundings::Empty);
            // An upgrade that Helm refuses deletes nothing.
            let Ok(new) = helm::render(self.today.request(&install.switches, step)) else {
                continue;
            };
            let new = new.crds;
            for name in chart::deleted(old, &new) {
                if ours.contains(name) && settled.insert(name.clone()) {
                    let through = later.as_ref().filter(|(_, kept)| kept.contains(name));
                    let through = through.map(|(release, _)| release.clone());
                    let hazard = Hazard::SkipDeletes { from: release.to_owned(), through };
                    let risk = Risk::of(hazard, &install.switches, [old.get(name), new.get(name)]);
                    self.outcomes.push(Outcome::Deletes(name.clone(), risk.into()));
                }
            }
        }
        self.later = Some((release.to_owned(), kept));
        Ok(())
    }

    /// Without what the upgrade from the baseline already shows, and without a CRD that was simply
    /// removed in some earlier release.
    fn finish(self, baseline: &str, crds: &[&Crd]) -> impl Iterator<Item = EarlierUpgrade> {
        let is_news = move |outcome: &Outcome| match outcome {
            Outcome::NotTried(release, _) => release != baseline,
            Outcome::Deletes(name, risk) => {
                matches!(&risk.hazard, Hazard::SkipDeletes { from, through } if from != baseline
                    && (through.is_some() || crds.iter().any(|crd| crd.name == *name)))
            }
        };
        let chart = &self.today.chart;
        self.outcomes.into_iter().filter(is_news).map(|outcome| EarlierUpgrade {
            chart: chart.name.clone(),
            location: chart.location(),
            outcome,
        })
    }
}

/// The CRDs that are part of the release after an upgrade with the defaults.
fn always_rendered(today: &Edition) -> Result<BTreeSet<String>> {
    let installed = today.install(&[])?.rendering;
    let upgraded =
        helm::render(today.request(&[], Step::Upgrade(&installed, Surroundings::Empty)))?;
    Ok(upgraded.crds.keys().filter(|name| upgraded.has_in_the_release(name)).cloned().collect())
}
