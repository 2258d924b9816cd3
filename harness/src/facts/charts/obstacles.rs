//! What keeps us from rendering a chart as its users get it.

use std::collections::BTreeSet;

use super::{
    edition::{Edition, Ours},
    trial::Trial,
};
use crate::{
    diagnostic::Error,
    gather::helm::{Rendering, Suspicion},
    model::{chart::Switch, crd::Location},
};

pub struct ChartGap {
    pub chart: String,
    pub location: Location,
    pub cause: ChartObstacle,
}

#[derive(Clone)]
pub enum ChartObstacle {
    TodayFails(Error),
    BaselineFails(Error),
    /// Today's chart fails with the switches that turn these CRDs on.
    FailsWithSwitches {
        switches: Vec<Switch>,
        crds: BTreeSet<String>,
        error: Error,
    },
    /// No switch renders these CRDs. A file stands for one whose name a template decides.
    NotRendered(BTreeSet<String>),
    /// It may hold our CRDs, and may have changed.
    MissingDependency(String),
    /// These are no longer rendered, but might be with the missing dependencies.
    MayBeInADependency(BTreeSet<String>),
    /// It had these CRDs, and no chart of today's takes its place.
    Gone(BTreeSet<String>),
}

impl ChartObstacle {
    pub fn failure(&self) -> Option<Error> {
        match self {
            Self::TodayFails(error)
            | Self::BaselineFails(error)
            | Self::FailsWithSwitches { error, .. } => Some(error.clone()),
            Self::MissingDependency(name) => Some(Error::new(
                format!("the chart's dependency `{name}` cannot be had offline"),
                "run `helm dependency build` on both charts, or name them where their `file://` dependencies are beside them",
            )),
            Self::NotRendered(_) | Self::MayBeInADependency(_) | Self::Gone(_) => None,
        }
    }

    pub fn is_about(&self, crd: &str) -> bool {
        matches!(self, Self::FailsWithSwitches { crds, .. } if crds.contains(crd))
    }
}

pub fn gone(old: &Edition, ours: &Ours) -> Option<ChartObstacle> {
    let written =
        old.chart.written_crds().iter().filter(|crd| ours.may_contain(crd.name.as_deref()));
    let mut crds = BTreeSet::from_iter(written.map(|crd| crd.name_or_file().to_owned()));
    crds.extend(old.install(&[]).iter().flat_map(|own| own.crds(ours)));
    (!crds.is_empty()).then_some(ChartObstacle::Gone(crds))
}

/// The CRDs whose text a chart holds, and that none of its renderings shows.
pub fn unrendered(
    old: Option<&Edition>,
    new: &Edition,
    [before, after]: [&[&Rendering]; 2],
    ours: &Ours,
) -> BTreeSet<String> {
    let mut unrendered = BTreeSet::new();
    for (edition, renderings) in old.map(|old| (old, before)).into_iter().chain([(new, after)]) {
        let written = edition.chart.written_crds();
        let is_shown = |name: &String| {
            let mut all = before.iter().chain(renderings);
            // However the old chart had a CRD, an upgrade that renders it deletes nothing.
            after[0].has_in_the_release(name)
                || all.any(|own| own.crds.contains_key(name) || own.carried.contains(name))
        };
        let mut rendered = renderings.iter().flat_map(|own| own.crds.keys());
        let shows_a_nameless_one =
            rendered.any(|name| written.iter().all(|crd| crd.name.as_ref() != Some(name)));
        let lacking = written.iter().filter(|crd| {
            ours.may_contain(crd.name.as_deref())
                && !crd.name.as_ref().map_or(shows_a_nameless_one, is_shown)
        });
        unrendered.extend(lacking.map(|crd| crd.name_or_file().to_owned()));
    }
    unrendered
}

/// A CRD that is no longer rendered at all may have moved to a missing dependency, or may need one.
pub fn may_be_in_a_dependency(crd: &str, today: &Edition, Trial { old, new, .. }: &Trial) -> bool {
    let missing_then = Vec::from_iter(old.iter().flat_map(|old| &old.missing));
    let may_have_moved = new.rendering.missing.iter().any(|dependency| {
        dependency.suspicion != Suspicion::None
            || missing_then.iter().all(|then| then.name != dependency.name)
    });
    let written = today.chart.written_crds().iter();
    let mut copies = written.filter(|own| own.name.as_ref().is_none_or(|name| name == crd));
    may_have_moved
        || copies.any(|copy| {
            (copy.is_included && !new.rendering.left_out.is_empty())
                || today.chart.has_a_missing_helper_in_a_condition()
        })
}

/// The names of those that may have done something to our CRDs, and of the others.
pub fn missing_dependencies(trials: &[Trial], ours: &Ours) -> (BTreeSet<String>, BTreeSet<String>) {
    let (mut suspects, mut others) = (BTreeSet::new(), BTreeSet::new());
    for trial in trials {
        let sides = Vec::from_iter(trial.old.iter().chain([&trial.new.rendering]));
        for side in &sides {
            // Helm refuses a release that has one CRD twice.
            let has_them_all = matches!(ours, Ours::Named(names) if names.iter().all(|name| side.crds.contains_key(*name)));
            for dependency in &side.missing {
                let may_do_harm = match dependency.suspicion {
                    Suspicion::None => false,
                    Suspicion::ByName => sides.iter().any(|own| !own.missing.contains(dependency)),
                    Suspicion::Local => true,
                };
                let names = if may_do_harm && !has_them_all { &mut suspects } else { &mut others };
                names.insert(dependency.name.clone());
            }
        }
    }
    others.retain(|name| !suspects.contains(name));
    (suspects, others)
}
