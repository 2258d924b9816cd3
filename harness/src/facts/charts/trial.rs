//! What becomes of the CRDs of one group of users: those who set the same switches.

use std::collections::BTreeSet;

use super::{
    edition::{Edition, Install, Ours},
    obstacles::ChartObstacle,
};
use crate::{
    diagnostic::Result,
    gather::helm::{self, Rendering, Request, Step, Surroundings},
    model::chart::{self, Crds, Hazard, Occasion, Placement, Risk},
};

pub struct Trial {
    /// `None` for a chart that is new.
    pub old: Option<Rendering>,
    pub new: Install,
    /// After the upgrade. It also has the CRDs that only a first install renders.
    upgraded: Crds,
    deleted_otherwise: Vec<(String, Occasion)>,
}

/// With the defaults first, and then with each switch that turns a CRD on. Each chart comes with its
/// default install. A failure with the defaults ends it, and one with a switch is listed.
pub fn run_all(
    old: Option<(&Edition, Result<Install>)>,
    (new, today): (&Edition, Result<Install>),
    ours: &Ours,
) -> Result<(Vec<Trial>, Vec<ChartObstacle>), ChartObstacle> {
    let today = today.map_err(ChartObstacle::TodayFails)?;
    let (old, then) = old.unzip();
    let then = then.transpose().map_err(ChartObstacle::BaselineFails)?;

    let more_then = old.zip(then.as_ref()).map_or(Vec::new(), |(old, by_default)| {
        old.installs_with_more_crds(&by_default.rendering, |crd| ours.may_contain(crd))
    });
    // Nobody has set a switch that is new, so it matters only for a CRD that the old chart lacked.
    let is_new = |crd: Option<&str>| {
        let mut installs = then.iter().chain(&more_then);
        ours.may_contain(crd)
            && crd.is_none_or(|crd| installs.all(|own| !own.rendering.crds.contains_key(crd)))
    };
    let mut more_today = new.installs_with_more_crds(&today.rendering, is_new);
    more_today.retain(|today| more_then.iter().all(|then| then.switches != today.switches));

    let (mut trials, mut obstacles) = (Vec::new(), Vec::new());
    let mut record = |(switches, crds), outcome| match outcome {
        Ok(trial) => trials.push(trial),
        Err(error) => obstacles.push(ChartObstacle::FailsWithSwitches { switches, crds, error }),
    };
    let subject = |install: &Install| (install.switches.clone(), install.crds(ours));
    for then in more_then {
        let (subject, successor) = (subject(&then), new.successor_of(&then, ours));
        record(subject, successor.and_then(|today| Trial::run(old.zip(Some(then)), new, today)));
    }
    for today in more_today {
        let then = old.map(|old| old.install(&today.switches).or_else(|_| old.install(&[])));
        let then = then.transpose().map_err(ChartObstacle::BaselineFails)?;
        record(subject(&today), Trial::run(old.zip(then), new, today));
    }
    trials.insert(0, Trial::run(old.zip(then), new, today).map_err(ChartObstacle::TodayFails)?);
    Ok((trials, obstacles))
}

impl Trial {
    fn run(old: Option<(&Edition, Install)>, today: &Edition, new: Install) -> Result<Self> {
        let upgrade = |from: &Rendering, surroundings| {
            let step = Step::Upgrade(from, surroundings);
            helm::render(Request {
                left_out: &new.rendering.left_out,
                ..today.request(&new.switches, step)
            })
        };
        let mut deleted_otherwise = Vec::new();
        let mut note = |before: &Rendering, after: &Rendering, occasion| {
            let deleted = chart::deleted(&before.crds, &after.crds);
            deleted_otherwise.extend(deleted.map(|name| (name.clone(), occasion)));
        };

        let mut upgraded = upgrade(&new.rendering, Surroundings::Empty)?;
        note(&new.rendering, &upgraded, Occasion::NextUpgrade);
        if let Some((earlier, Install { switches, rendering: installed })) = &old {
            upgraded = upgrade(installed, Surroundings::Empty)?;

            // These upgrades need not work. One that Helm refuses does no harm.
            let step = Step::UpgradeReusingValues(installed, &earlier.chart);
            let request = Request { values: &earlier.values, ..today.request(switches, step) };
            if let Ok(reused) = helm::render(request) {
                note(installed, &reused, Occasion::ReusedValues);
            }
            // Only what the old chart renders in such a cluster can be deleted there.
            let step = Step::Upgrade(installed, Surroundings::Crowded);
            if let Ok(after) = upgrade(installed, Surroundings::Crowded)
                && chart::deleted(&installed.crds, &after.crds).next().is_some()
                && let Ok(before) = helm::render(earlier.request(switches, step))
            {
                note(&before, &after, Occasion::CrowdedCluster);
            }
        }

        let mut upgraded = upgraded.crds;
        for (name, placed) in &new.rendering.crds {
            upgraded.entry(name.clone()).or_insert_with(|| {
                let mut placed = placed.clone();
                placed.place.placement = Placement::InstallOnlyTemplate;
                placed
            });
        }
        Ok(Self {
            old: old.map(|(_, install)| install.rendering),
            new,
            upgraded,
            deleted_otherwise,
        })
    }

    pub fn saved_by_keep(&self) -> impl Iterator<Item = &String> {
        self.old.iter().flat_map(|old| chart::saved_by_keep(&old.crds, &self.upgraded))
    }

    /// By CRD. `released` are those that users can have, however they were shipped.
    pub fn risks(&self, released: &BTreeSet<&str>) -> Vec<(String, Risk)> {
        let old = self.old.as_ref().map(|old| &old.crds);
        let names = old.into_iter().chain([&self.upgraded]).flat_map(Crds::keys);
        let mut hazards = Vec::new();
        for name in BTreeSet::from_iter(names) {
            let (was, now) = (old.and_then(|old| old.get(name)), self.upgraded.get(name));
            let of_this_upgrade =
                old.and_then(|_| chart::hazard(was, now, released.contains(name.as_str())));
            let occasions = self.deleted_otherwise.iter().filter(|(own, _)| own == name);
            let all = occasions.map(|(_, own)| Hazard::Deleted(*own)).chain(of_this_upgrade);
            hazards.extend(
                all.map(|own| (name.clone(), Risk::of(own, &self.new.switches, [was, now]))),
            );
        }
        hazards
    }
}
