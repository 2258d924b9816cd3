//! The CRDs to compare with: those of the last release, of a revision, or of some files.

mod build;
mod revision;
pub mod tags;

use std::path::Path;

use super::{
    charts::{Charts, EarlierUpgrade, Upgrade},
    coverage::{Check, Coverage, Covered, Gap, Scope},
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
    inventory::{Inventory, Problem},
    model::crd::Crd,
    store::manifests::Shipped,
};

pub struct Baseline {
    /// The tag, revision or path.
    pub name: String,
    /// `None` for files.
    pub commit: Option<String>,
    /// Set if the baseline is a release.
    pub version: Option<ReleaseVersion>,
    pub is_on_another_branch: bool,
    pub crds: Vec<Crd>,
    /// The CRDs as the manifests had them, with the parts that a manifest kept.
    pub shipped: Vec<Shipped>,
    pub lockfile: Lockfile,
    /// The upgrade from each of the baseline's charts to today's.
    pub charts: Vec<Upgrade>,
    /// What there is to say about the upgrades from the releases before it.
    pub earlier_upgrades: Vec<EarlierUpgrade>,
}

impl Baseline {
    pub fn crd(&self, name: &str) -> Option<&Crd> {
        self.crds.iter().find(|crd| crd.name == name)
    }
}

/// Why the baseline may not be the last release, or not all of it.
pub enum BaselineGap {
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
    NoTagMatches {
        examples: Vec<String>,
        pattern: Option<String>,
    },
    /// The clone was made with `--no-tags`.
    TagsNotFetched,
    /// The clone was made with `--single-branch`, and releases are on other branches.
    BranchesNotFetched,
    /// The baseline's settings, or a manifest of it that kept parts of a CRD.
    UnreadableFile {
        file: String,
        error: Error,
    },
    /// The baseline had to be built, and a CRD of it did not render.
    NotRendered {
        baseline: String,
        problem: Box<Problem>,
    },
}

pub struct BaselineFinder<'a> {
    pub workspace: &'a Workspace,
    pub config: &'a Config,
    /// Today's CRDs, which tell the project's own manifests from those that it only vendors.
    pub current: &'a Inventory<'a>,
    pub shipped: &'a [Shipped],
    pub charts: &'a Charts<'a>,
    pub progress: Progress<'a>,
}

impl BaselineFinder<'_> {
    /// A path if there is one by that name, and otherwise a revision.
    pub fn named(&self, name: &str) -> Result<Covered<Baseline>> {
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
        baseline.charts = self.charts.since_path(Path::new(name), &baseline.crds)?;
        let mut coverage = Coverage::default();
        coverage.done(Check::Release, Scope::Baseline(name.to_owned()));
        for upgrade in &baseline.charts {
            if upgrade.earlier_name.is_some() {
                upgrade.note_coverage(&mut coverage);
            } else {
                let reason = format!("`--against {name}` holds no earlier copy of it");
                coverage.off(Check::Chart, Scope::Chart(upgrade.name.clone()), reason);
            }
        }
        Ok(coverage.of(baseline))
    }

    /// `None` if there is no release, or a gap hides it.
    /// `reads_differently` says whether a baseline's operator and today's do.
    pub fn last_release(
        &self,
        reads_differently: impl Fn(&Baseline) -> Result<bool>,
    ) -> Result<Covered<Option<Baseline>>> {
        let git = Git::open(&self.workspace.root)?;
        let tags = git.tags()?;
        let types = self.current.resources.iter().flat_map(|resource| &resource.types);
        let packages = types.map(|rust| rust.name.package.as_str()).collect();
        let choice = tags::choose(&tags, &self.config.release, &packages);
        let at_tag = |tag: &str| self.at(&git, tag, &git.commit(&format!("refs/tags/{tag}"))?);
        let looking_back = |mut baseline: Baseline| {
            let releases = tags::back_from(&baseline.name, &tags, &self.config.release);
            baseline.earlier_upgrades = self.charts.look_back(&git, &releases, &baseline.crds)?;
            Ok(baseline)
        };

        // Uncommitted changes to the CRDs, or to how they are read, come after the release that HEAD is.
        if let Some(tag) = choice.own
            && git.has_uncommitted_changes()?
        {
            let mut coverage = Coverage::default();
            let baseline = at_tag(tag)?.record(&mut coverage);
            if self.differs_from(&baseline)
                || (git.has_uncommitted_code()? && reads_differently(&baseline)?)
            {
                return Ok(coverage.of(Some(looking_back(baseline)?)));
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
        let (mut gaps, fetched) = (choice.gaps, git.what_is_fetched()?);
        if !fetched.tags && earlier.is_none() {
            gaps.push(BaselineGap::TagsNotFetched);
        }
        let is_on_another_branch = earlier != choice.behind_head;
        let needs_other_branches = self.config.release.baseline == Some(Lineage::Highest);
        if !fetched.all_branches && needs_other_branches && tags.all == tags.behind_head {
            gaps.push(BaselineGap::BranchesNotFetched);
        }

        let mut coverage = Coverage::default();
        for gap in gaps {
            coverage.gap(Check::Release, Scope::Project, Gap::Baseline(gap));
        }
        let found = earlier.map(at_tag).transpose()?.map(|found| found.record(&mut coverage));
        let found = found.map(|baseline| Baseline { is_on_another_branch, ..baseline });
        Ok(coverage.of(found.map(looking_back).transpose()?))
    }

    fn current_crds(&self) -> impl Iterator<Item = &Crd> {
        self.current.resources.iter().map(|resource| &resource.crd)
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
            || baseline.charts.iter().any(|upgrade| !upgrade.risks.is_empty())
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
            commit: None,
            version: self.config.release.version_of(name),
            is_on_another_branch: false,
            crds,
            shipped,
            lockfile,
            charts: Vec::new(),
            earlier_upgrades: Vec::new(),
        }
    }
}
