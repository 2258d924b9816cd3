//! The upgrades from releases before the baseline, for users who skip some.

use std::{collections::BTreeSet, ptr};

use super::{
    Charts,
    edition::{Edition, Install, Ours},
    lineage::{self, Pair},
};
use crate::{
    diagnostic::{Error, Result},
    gather::{git::Git, helm},
    model::{
        chart::{self, Hazard, Placement, Risk, Switch},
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

/// A tag, and the chart as it was there.
type Released<'a> = (&'a str, &'a Edition);

/// The way back through the releases of one of today's charts.
struct Search<'a> {
    today: &'a Edition,
    /// The CRDs that need no further look: today's chart renders them, or a later release deletes them.
    settled: Option<BTreeSet<String>>,
    /// What has turned CRDs on in later releases.
    switches: Vec<Vec<Switch>>,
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
        let mut later = None::<(&str, Vec<Edition>)>;
        for &release in releases {
            let commit = format!("refs/tags/{release}");
            let charts = git
                .switch_offline(&copy, &commit)
                .and_then(|()| self.in_copy(&copy, &git.files_named(&commit, helm::CHART_FILE)?));
            for search in searches.iter_mut().filter(|search| !search.has_ended()) {
                let outcome = charts.as_ref().map_err(Error::clone).and_then(|charts| {
                    let Some(old) = self.earlier_self(search.today, charts) else { return Ok(()) };
                    let next = later.as_ref().and_then(|(release, charts)| {
                        Some((*release, self.earlier_self(search.today, charts)?))
                    });
                    search.visit((release, old), next, &ours)
                });
                let not_tried = |error| Outcome::NotTried(release.to_owned(), error);
                search.outcomes.extend(outcome.err().map(not_tried));
            }
            later = charts.ok().map(|charts| (release, charts));
        }
        Ok(searches.into_iter().flat_map(|search| search.finish(releases[0], &crds)).collect())
    }

    fn earlier_self<'b>(&'b self, today: &Edition, charts: &'b [Edition]) -> Option<&'b Edition> {
        lineage::pairs(charts, &self.today).into_iter().find_map(|pair| match pair {
            Pair::Both(old, new) if ptr::eq(new, today) => Some(old),
            _ => None,
        })
    }
}

impl<'a> Search<'a> {
    fn new(today: &'a Edition) -> Self {
        Self { today, settled: None, switches: Vec::new(), outcomes: Vec::new() }
    }

    fn has_ended(&self) -> bool {
        matches!(self.outcomes.last(), Some(Outcome::NotTried(..)))
    }

    /// `next` is the release after this one.
    fn visit(
        &mut self,
        (release, old): Released,
        next: Option<Released>,
        ours: &Ours,
    ) -> Result<()> {
        for install in self.installs_at_risk(old, ours)? {
            // An upgrade that Helm refuses deletes nothing.
            let Ok(new) = self.today.upgrade(&install) else { continue };
            let (old, new) = (&install.rendering.crds, &new.crds);
            let settled = self.settled.get_or_insert_default();
            let is_new = |name: &&String| ours.contains(name) && settled.insert((*name).clone());
            let deleted = Vec::from_iter(chart::deleted(old, new).filter(is_new));
            let next = next.filter(|_| !deleted.is_empty());
            let stopover =
                next.and_then(|(tag, chart)| Some((tag, chart.upgrade(&install).ok()?.crds)));
            for name in deleted {
                let through = stopover.as_ref().filter(|(_, crds)| {
                    crds.get(name).is_some_and(|own| own.place.placement == Placement::KeptTemplate)
                });
                let through = through.map(|(tag, _)| (*tag).to_owned());
                let hazard = Hazard::SkipDeletes { from: release.to_owned(), through };
                let risk = Risk::of(hazard, &install.switches, [old.get(name), new.get(name)]);
                self.outcomes.push(Outcome::Deletes(name.clone(), risk.into()));
            }
        }
        Ok(())
    }

    /// Helm is not run for a release whose text has no CRD that is left to lose.
    fn installs_at_risk(&mut self, old: &Edition, ours: &Ours) -> Result<Vec<Install>> {
        let mut at_risk = Vec::from_iter(old.chart.written_crds());
        at_risk.retain(|crd| crd.may_be_a_template && ours.may_contain(crd.name.as_deref()));
        if at_risk.is_empty() {
            return Ok(Vec::new());
        }
        let settled = match &mut self.settled {
            Some(settled) => settled,
            unknown => unknown.insert(always_rendered(self.today)?),
        };
        if at_risk.iter().all(|crd| crd.name.as_ref().is_some_and(|name| settled.contains(name))) {
            return Ok(Vec::new());
        }
        let by_default = old.install(&[])?;
        let known = Vec::from_iter(self.switches.iter().filter_map(|own| old.install(own).ok()));
        let is_open = |crd: &str| {
            ours.contains(crd)
                && !settled.contains(crd)
                && known.iter().all(|own| !own.rendering.has_in_the_release(crd))
        };
        let is_wanted = |crd: Option<&str>| crd.map_or(known.is_empty(), is_open);
        let more = old.installs_with_more_crds(&by_default.rendering, is_wanted);
        self.switches.extend(more.iter().map(|install| install.switches.clone()));
        Ok([by_default].into_iter().chain(known).chain(more).collect())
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
    let upgraded = today.upgrade(&today.install(&[])?)?;
    Ok(upgraded.crds.keys().filter(|name| upgraded.has_in_the_release(name)).cloned().collect())
}
