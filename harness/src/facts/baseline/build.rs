//! Builds a commit in a temporary copy, for its operator's serde, or for CRDs that its files lack.

use super::{Baseline, BaselineFinder};
use crate::{
    config::{self, Config},
    diagnostic::{Error, Result},
    facts::project::{Project, Purpose},
    gather::{
        Unreached,
        cargo::{TempCopy, Workspace},
        git::Git,
        kept_build::{KeptBuild, KeptType, Shelf},
    },
    inventory::{Inventory, Problem},
    model::crd::Crd,
};

/// The Rust types of a baseline, or why it no longer builds.
pub type OldTypes = Result<Vec<KeptType>>;

#[derive(Clone, Copy, PartialEq)]
enum Need {
    Types,
    /// As they were shipped, after the commit's `command` and patches.
    Crds,
}

struct Built {
    kept: KeptBuild,
    crds: Vec<Crd>,
    /// Those that spoil a CRD.
    problems: Vec<Problem>,
}

impl BaselineFinder<'_> {
    /// `None` if there is nothing to run: the baseline is some files, or has none of today's CRDs.
    pub fn old_types(&self, baseline: &Baseline) -> Result<Option<OldTypes>> {
        let is_wanted =
            self.config.round_trip && baseline.crds.iter().any(|crd| self.has_a_type(crd));
        let Some(commit) = baseline.commit.as_ref().filter(|_| is_wanted) else { return Ok(None) };
        let git = Git::open(&self.workspace.root)?;
        let shelf = self.shelf(&git, commit)?;
        // A type may have been missing for a passing reason, such as a `crd()` that timed out.
        if let Some(kept) = shelf.load().filter(|kept| self.has_all(kept, &baseline.crds)) {
            return Ok(Some(Ok(kept.types)));
        }
        (self.progress)(&format!(
            "    Building {} in a temporary copy, to run its serde",
            baseline.name
        ));
        let copy = git.check_out_to_build(commit, self.workspace)?;
        Ok(Some(match self.build(&copy, Need::Types, &baseline.crds) {
            Ok(built) => Ok(shelf.keep(built.kept)?.types),
            Err(error) => Err(copy.explain(error, &baseline.name)),
        }))
    }

    /// With the problems that spoil some of them.
    pub(super) fn built_crds(
        &self,
        git: &Git,
        name: &str,
        commit: &str,
    ) -> Result<(Vec<Crd>, Vec<Problem>)> {
        let shelf = self.shelf(git, commit)?;
        if let Some(documents) = shelf.load().and_then(|kept| kept.crds) {
            return Ok((
                documents.into_iter().map(|own| Crd::new(own, None)).collect(),
                Vec::new(),
            ));
        }
        (self.progress)(&format!(
            "    Building {name} in a temporary copy, since it lacks snapshots or manifests"
        ));
        let copy = git.check_out_to_build(commit, self.workspace)?;
        let Built { kept, crds, problems } = self.build(&copy, Need::Crds, &[]).map_err(|error| {
            Error::new(
                format!("could not get the CRDs of `{name}`: {}", copy.explain(error, name).cause),
                "in place of `--release`, give `--against` a file or folder with that release's CRDs; if it was never published, name it in `skip` under `[release]`",
            )
        })?;
        shelf.keep(kept)?;
        Ok((crds, problems))
    }

    /// Whether the build has a type for each of these CRDs that has one today.
    fn has_all(&self, build: &KeptBuild, crds: &[Crd]) -> bool {
        let mut wanted = crds.iter().filter(|crd| self.has_a_type(crd));
        wanted.all(|crd| build.types.iter().any(|own| own.crd == crd.name))
    }

    fn has_a_type(&self, crd: &Crd) -> bool {
        self.current.get(&crd.name).is_some_and(|resource| !resource.types.is_empty())
    }

    /// Today's settings count, since a commit that has none is built with them.
    fn shelf(&self, git: &Git, commit: &str) -> Result<Shelf> {
        let Config { features, ignore, command, render_timeout, round_trip, .. } = self.config;
        let Config { packages, include, storage, patches, .. } = self.config;
        let names = Vec::from_iter(
            packages.iter().chain(include).chain(storage.values()).map(|own| &own.value),
        );
        let settings =
            (names, features, ignore, command, render_timeout, round_trip, format!("{patches:?}"));
        Ok(Shelf::of(self.workspace, &(git.tree(commit)?, settings)))
    }

    /// `wanted` are the CRDs that the commit is known to have.
    fn build(&self, copy: &TempCopy, need: Need, wanted: &[Crd]) -> Result<Built> {
        let own =
            copy.root.join(config::FILE).exists().then(|| Config::load_for_building(&copy.root));
        // Settings that cannot be read are a gap already, and the types can be had without them.
        let own = own.filter(|own| own.is_ok() || need == Need::Crds).transpose()?;
        let has_settings = own.is_some();
        let mut config = own.unwrap_or_else(|| self.config.clone());
        config.round_trip = self.config.round_trip;
        config.conversions.clear();
        if need == Need::Types {
            config.command = None;
            config.patches.clear();
        }
        let mut old = copy.open(self.workspace)?;
        leave_out_what_it_lacks(&mut old, &mut config);
        let is_narrowed =
            !old.flags.packages.is_empty() || (!has_settings && !config.packages.is_empty());
        let built = self.build_with(old, config.clone(), need)?;

        // Today's choice of members does not hold for a type that was in another.
        if !is_narrowed || self.has_all(&built.kept, wanted) {
            return Ok(built);
        }
        let mut old = copy.open(self.workspace)?;
        old.flags.packages.clear();
        config.packages.retain(|_| has_settings);
        leave_out_what_it_lacks(&mut old, &mut config);
        self.build_with(old, config, need)
    }

    fn build_with(&self, old: Workspace, config: Config, need: Need) -> Result<Built> {
        let project = Project::from_settings(old, config, Purpose::Checking, self.progress)?;
        let inventory = project.take_stock(&project.config)?;
        let problems =
            Vec::from_iter(inventory.problems.iter().filter(|own| own.spoils_a_crd()).cloned());
        let crds = Vec::from_iter(inventory.finished().map(|resource| resource.crd.clone()));
        let are_as_shipped = need == Need::Crds && problems.is_empty();
        let documents =
            are_as_shipped.then(|| crds.iter().map(|crd| crd.document.clone()).collect());
        Ok(Built {
            kept: KeptBuild { types: types_in(&inventory), crds: documents },
            crds,
            problems,
        })
    }
}

/// Today's flags and settings may name a member or a feature that came later.
fn leave_out_what_it_lacks(old: &mut Workspace, config: &mut Config) {
    old.drop_unknown_flags();
    config.features.retain(|feature| old.has_feature(feature));
    if config.packages.iter().any(|name| !old.has_package(&name.value)) {
        config.packages.clear();
    }
}

fn types_in(inventory: &Inventory) -> Vec<KeptType> {
    let mut types = Vec::new();
    for resource in &inventory.resources {
        types.extend(resource.types.iter().map(|rust| KeptType {
            crd: resource.crd.name.clone(),
            versions: rust.versions.clone(),
            path: rust.name.path.clone(),
            watch: resource.watch().unwrap_or(rust.watch),
            serde: rust.serde.cloned().unwrap_or(Err(Unreached::Nameless)),
        }));
    }
    types
}
