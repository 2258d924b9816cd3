//! The CRDs to compare with: those of the last release, of a revision, or of some files.

mod revision;
pub mod tags;

use std::path::Path;

use super::{
    charts::{Charts, Upgrade},
    crd_files,
};
use crate::{
    config::{Config, Lineage, release::ReleaseVersion},
    diagnostic::{Error, Result},
    gather::{
        Progress,
        cargo::{Workspace, lockfile::Lockfile},
        git::Git,
    },
    inventory::Inventory,
    model::crd::Crd,
    store::manifests::Shipped,
};

pub struct Baseline {
    /// The tag, revision or path.
    pub name: String,
    /// Set if it is a release.
    pub version: Option<ReleaseVersion>,
    pub is_on_another_branch: bool,
    pub crds: Vec<Crd>,
    /// As its manifests had them, with the parts that those kept.
    pub shipped: Vec<Shipped>,
    pub lockfile: Lockfile,
    /// From its charts to today's.
    pub charts: Vec<Upgrade>,
}

/// A reason to think that the baseline is not the last release, or not all of it.
pub enum Doubt {
    /// `higher` is not behind HEAD.
    PassedOver {
        higher: String,
        chosen: Option<String>,
    },
    /// `higher` is named after a package, and `pattern` would match it.
    OtherSeries {
        higher: String,
        pattern: String,
    },
    /// A manifest of the baseline kept parts of a CRD, and cannot be read.
    UnreadableManifest(Error),
    NoTagMatches {
        examples: Vec<String>,
        pattern: Option<String>,
    },
}

#[derive(Default)]
pub struct Search {
    pub baseline: Option<Baseline>,
    pub doubts: Vec<Doubt>,
}

pub struct Finder<'a> {
    pub workspace: &'a Workspace,
    pub config: &'a Config,
    /// Today's CRDs, which tell the project's own manifests from those that it only vendors.
    pub current: &'a Inventory<'a>,
    pub shipped: &'a [Shipped],
    pub progress: Progress<'a>,
}

impl Finder<'_> {
    /// A path if there is one by that name, and otherwise a revision.
    pub fn named(&self, name: &str) -> Result<Search> {
        if name != "-" && !Path::new(name).exists() {
            let git = Git::open(&self.workspace.root)?;
            return self.at(&git, name, &git.commit(name)?);
        }
        let crds = crd_files::side(Path::new(name))?;
        let whole =
            |crd: &Crd| Shipped { file: name.to_owned(), crd: crd.clone(), kept: Vec::new() };
        let shipped = crds.iter().map(whole).collect();
        let kept: Vec<_> =
            self.config.manifests.iter().flat_map(|manifest| manifest.keep.clone()).collect();
        let crds = crds.into_iter().map(|crd| self.with_todays(crd, &kept)).collect();
        let mut baseline = self.baseline(name, crds, shipped, Lockfile::default());
        baseline.charts = Charts::find(self.workspace, self.config)?
            .since_folder(Path::new(name), &self.crds_of_both(&baseline))?;
        Ok(Search { baseline: Some(baseline), doubts: Vec::new() })
    }

    pub fn last_release(&self) -> Result<Search> {
        let git = Git::open(&self.workspace.root)?;
        let tags = git.tags()?;
        let types = self.current.resources.iter().flat_map(|resource| &resource.types);
        let packages = types.map(|rust| rust.name.package.as_str()).collect();
        let choice = tags::choose(&tags, &self.config.release, &packages);
        let at_tag = |tag: &str| self.at(&git, tag, &git.commit(&format!("refs/tags/{tag}"))?);

        // Uncommitted changes to the CRDs come after the release that HEAD is.
        if let Some(tag) = choice.own
            && git.has_uncommitted_changes()?
        {
            let search = at_tag(tag)?;
            if search.baseline.as_ref().is_some_and(|baseline| self.differs_from(baseline)) {
                return Ok(search);
            }
        }
        match self.config.release.baseline {
            // A shallow clone has only the tags of the commits that it fetched.
            Some(Lineage::Highest) => git.require_all_history()?,
            Some(Lineage::Ancestor) | None => git.require_history_since(choice.earlier)?,
        }
        let earlier = match (choice.earlier, choice.behind_head) {
            (Some(highest), Some(own))
                if highest != own && git.branches_off_before(highest, own)? =>
            {
                Some(own)
            }
            (earlier, _) => earlier,
        };
        let mut search = earlier.map(at_tag).transpose()?.unwrap_or_default();
        if let Some(baseline) = &mut search.baseline {
            baseline.is_on_another_branch = earlier != choice.behind_head;
        }
        search.doubts.extend(choice.doubts);
        Ok(search)
    }

    fn current_crds(&self) -> impl Iterator<Item = &Crd> {
        self.current.resources.iter().map(|resource| &resource.crd)
    }

    fn crds_of_both<'b>(&'b self, baseline: &'b Baseline) -> Vec<&'b Crd> {
        self.current_crds().chain(&baseline.crds).collect()
    }

    fn differs_from(&self, baseline: &Baseline) -> bool {
        let is_same =
            |crd: &Crd| baseline.crds.iter().any(|old| old.normal["spec"] == crd.normal["spec"]);
        let has_lost_one =
            self.workspace.is_whole() && baseline.crds.len() > self.current.resources.len();
        let keeps_the_same = |new: &Shipped| {
            let mut earlier = baseline.shipped.iter();
            let old = earlier.find(|old| (&old.file, &old.crd.name) == (&new.file, &new.crd.name));
            old.is_none_or(|old| {
                old.crd.normal["spec"]["conversion"] == new.crd.normal["spec"]["conversion"]
            })
        };
        has_lost_one
            || !self.current_crds().all(is_same)
            || !self.shipped.iter().all(keeps_the_same)
            || baseline.charts.iter().any(|upgrade| !upgrade.hazards(&baseline.crds).is_empty())
    }

    fn baseline(
        &self,
        name: &str,
        crds: Vec<Crd>,
        shipped: Vec<Shipped>,
        lockfile: Lockfile,
    ) -> Baseline {
        let own = crds.into_iter().filter(|crd| !self.config.ignores(&crd.name));
        let crds = own.map(|crd| self.config.view(crd)).collect();
        Baseline {
            name: name.to_owned(),
            version: self.config.release.version_of(name),
            is_on_another_branch: false,
            crds,
            shipped,
            lockfile,
            charts: Vec::new(),
        }
    }
}
