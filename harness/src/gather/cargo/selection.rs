//! Which members a run is about: those that cargo's flags name, or else those that `packages` does.

use std::collections::BTreeSet;

use cargo_metadata::Package;

use super::CargoFlags;
use crate::{
    config::{self, Config, glob},
    diagnostic::{Error, Result},
    support::prose,
};

#[derive(Clone, Default)]
pub struct Selection {
    pub selected: BTreeSet<String>,
    /// The members that hold the project's CRDs.
    pub holders: BTreeSet<String>,
    /// The members that hold a conversion function. They are built, selected or not.
    pub converters: BTreeSet<String>,
}

pub fn is_named(spec: &str, package: &str) -> bool {
    glob::matches(spec.split_once('@').map_or(spec, |(name, _version)| name), package)
}

impl Selection {
    pub fn new(members: &[Package], flags: &CargoFlags, config: &Config) -> Result<Self> {
        let all: BTreeSet<String> =
            members.iter().map(|package| package.name.to_string()).collect();
        let named = |spec: &str| {
            let found: Vec<_> = all.iter().filter(|name| is_named(spec, name)).cloned().collect();
            if found.is_empty() {
                let known = prose::code_list(&all);
                return Err(Error::new(
                    format!("the workspace has no package `{spec}`"),
                    format!("it has {known}"),
                ));
            }
            Ok(found)
        };

        let mut holders = if config.packages.is_empty() { all.clone() } else { BTreeSet::new() };
        for spec in &config.packages {
            let at_its_line = |error: Error| {
                Error::at(config::FILE, spec.location.line, error.cause, error.next_step)
            };
            holders.extend(named(&spec.value).map_err(at_its_line)?);
        }
        let mut selected = BTreeSet::new();
        for spec in &flags.packages {
            selected.extend(named(spec)?);
        }
        if flags.workspace {
            selected = all.clone();
        } else if flags.packages.is_empty() {
            selected = holders.clone();
        }
        for spec in &flags.exclude {
            let excluded = named(spec)?;
            selected.retain(|name| !excluded.contains(name));
        }
        if selected.is_empty() {
            return Err(Error::new("`--exclude` leaves no package to check", "exclude fewer"));
        }
        let crates: BTreeSet<_> = config
            .conversion_functions()
            .iter()
            .filter_map(|path| path.split("::").next())
            .collect();
        let converts = |package: &&Package| {
            package.targets.iter().any(|target| crates.contains(&*target.name.replace('-', "_")))
        };
        let converters =
            members.iter().filter(converts).map(|package| package.name.to_string()).collect();
        Ok(Self { selected, holders, converters })
    }

    /// With dependencies whose types are included.
    pub fn with<'a>(&self, dependencies: impl Iterator<Item = &'a String> + Clone) -> Self {
        let mut selection = self.clone();
        selection.selected.extend(dependencies.clone().cloned());
        selection.holders.extend(dependencies.cloned());
        selection
    }

    /// Whether every CRD of the project is in view, so that one that is not found is gone.
    pub fn is_whole(&self) -> bool {
        self.selected.is_superset(&self.holders)
    }
}
