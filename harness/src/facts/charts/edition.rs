//! One chart at one time, and the ways in which users install it.

use std::{collections::BTreeSet, path::Path, slice};

use crate::{
    codec::file,
    config::{self, Config},
    diagnostic::{Error, Result},
    gather::helm::{self, Chart, Rendering, Request, Step, Surroundings, Suspicion, Written},
    model::{chart::Switch, server::Release},
    support::threads,
};

pub struct Edition {
    pub chart: Chart,
    /// What is in the files that `[chart-values]` names for it.
    pub values: Vec<Vec<u8>>,
    pub kubernetes: Release,
}

/// A first install.
pub struct Install {
    pub switches: Vec<Switch>,
    pub rendering: Rendering,
}

impl Install {
    pub fn crds(&self, ours: &Ours) -> BTreeSet<String> {
        self.rendering.crds.keys().filter(|crd| ours.contains(crd)).cloned().collect()
    }
}

/// The CRDs that are judged.
pub enum Ours<'a> {
    Named(BTreeSet<&'a str>),
    /// All in these API groups, apart from what `ignore` names.
    InGroups(BTreeSet<&'a str>, &'a Config),
    /// All apart from what `ignore` names.
    AllBut(&'a Config),
}

impl Ours<'_> {
    pub fn contains(&self, crd: &str) -> bool {
        match self {
            Self::Named(names) => names.contains(crd),
            Self::InGroups(groups, config) => {
                crd.split_once('.').is_some_and(|(_, group)| groups.contains(group))
                    && !config.ignores(crd)
            }
            Self::AllBut(config) => !config.ignores(crd),
        }
    }

    /// `None` is a CRD whose name is not known.
    pub fn may_contain(&self, crd: Option<&str>) -> bool {
        crd.is_none_or(|name| self.contains(name))
    }
}

impl Edition {
    /// The files of values are named from `settings`.
    pub fn of_today(chart: Chart, settings: &Path, config: &Config) -> Result<Self> {
        let mut named = config.chart_values.get(&chart.name).into_iter().flatten();
        if let Some(absent) = named.find(|file| !settings.join(&file.value).is_file()) {
            return Err(Error::at(
                config::FILE,
                absent.location.line,
                format!("there is no file `{}`", absent.value),
                "name it from the folder of crd-check.toml",
            ));
        }
        Self::of_the_past(chart, [settings; 2], config)
    }

    /// Each file of values is taken as it was then, or else as it is today.
    pub fn of_the_past(chart: Chart, then_and_today: [&Path; 2], config: &Config) -> Result<Self> {
        let named = config.chart_values.get(&chart.name).into_iter().flatten();
        let paths = named.filter_map(|file| {
            then_and_today.into_iter().map(|own| own.join(&file.value)).find(|path| path.is_file())
        });
        let values = paths.map(|path| file::read_bytes(&path)).collect::<Result<_>>()?;
        Ok(Self { chart, values, kubernetes: config.kubernetes.newest().release })
    }

    /// Whether its files, or the dependencies that it lacks, may hold one of our CRDs.
    pub fn may_ship(&self, ours: &Ours) -> bool {
        self.chart.written_crds().iter().any(|crd| ours.may_contain(crd.name.as_deref()))
            || self.chart.missing_dependencies().any(|own| own.suspicion != Suspicion::None)
    }

    pub fn request<'a>(&'a self, switches: &'a [Switch], step: Step<'a>) -> Request<'a> {
        let Self { chart, values, kubernetes } = self;
        Request { chart, values, switches, kubernetes: *kubernetes, step, left_out: &[] }
    }

    pub fn install(&self, switches: &[Switch]) -> Result<Install> {
        let rendering = helm::render(self.request(switches, Step::Install))?;
        Ok(Install { switches: switches.to_vec(), rendering })
    }

    /// With the same switches, in an otherwise empty cluster.
    pub fn upgrade(&self, from: &Install) -> Result<Rendering> {
        helm::render(
            self.request(&from.switches, Step::Upgrade(&from.rendering, Surroundings::Empty)),
        )
    }

    /// What the user of an earlier install goes over to. A chart may refuse an old switch, to have its
    /// users set another.
    pub fn successor_of(&self, earlier: &Install, ours: &Ours) -> Result<Install> {
        self.install(&earlier.switches).or_else(|refusal| {
            let by_default = self.install(&[])?;
            let more =
                self.installs_with_more_crds(&by_default.rendering, |crd| ours.may_contain(crd));
            let mut installs = [by_default].into_iter().chain(more);
            installs.find(|own| own.crds(ours).is_superset(&earlier.crds(ours))).ok_or(refusal)
        })
    }

    /// The installs in which switches turn on a CRD that `by_default` leaves out, or has only in
    /// `crds/`. Each switch is tried alone, and then all together.
    pub fn installs_with_more_crds(
        &self,
        by_default: &Rendering,
        is_wanted: impl Fn(Option<&str>) -> bool + Sync,
    ) -> Vec<Install> {
        let is_hidden = |crd: &Written| is_wanted(crd.name.as_deref()) && by_default.may_hide(crd);
        if !self.chart.written_crds().iter().any(is_hidden) {
            return Vec::new();
        }
        let install = |switches: &[Switch]| {
            let request =
                Request { left_out: &by_default.left_out, ..self.request(switches, Step::Install) };
            Some(Install { switches: switches.to_vec(), rendering: helm::render(request).ok()? })
        };
        let adds_to = |known: &[&Rendering], install: &Install| {
            let mut crds = install.rendering.crds.iter();
            crds.any(|(name, crd)| is_wanted(Some(name)) && known.iter().all(|own| own.lacks(crd)))
        };

        let switches = Vec::from_iter(self.chart.switches());
        let alone = threads::map(&switches, |switch| {
            let install = install(slice::from_ref(switch))?;
            Some((switch.clone(), adds_to(&[by_default], &install).then_some(install)))
        });
        let (mut harmless, found): (Vec<_>, Vec<_>) = alone.into_iter().flatten().unzip();
        let mut found = Vec::from_iter(found.into_iter().flatten());

        let known = Vec::from_iter(found.iter().map(|own| &own.rendering).chain([by_default]));
        harmless.retain(|switch| switch.value);
        if let Some(mut together) = install(&harmless).filter(|all| adds_to(&known, all)) {
            for needless in &harmless {
                let mut fewer = together.switches.clone();
                fewer.retain(|switch| switch != needless);
                let has_all = |other: &Install| !adds_to(&[&other.rendering], &together);
                together = install(&fewer).filter(has_all).unwrap_or(together);
            }
            found.push(together);
        }
        found
    }
}
