//! Finds the charts that bring our CRDs to users, and has Helm render their upgrades.

mod edition;
mod history;
mod lineage;
mod obstacles;
mod trial;
mod upgrade;

use std::path::{Path, PathBuf};

use edition::{Edition, Ours};
pub use history::{EarlierUpgrade, Outcome};
use lineage::Pair;
pub use obstacles::{ChartGap, ChartObstacle};
pub use upgrade::Upgrade;

use super::coverage::{Coverage, Covered};
use crate::{
    config::Config,
    diagnostic::{Error, Result},
    gather::{
        cargo::{TempCopy, Workspace},
        files,
        git::{self, Git},
        helm::{self, Chart},
    },
    model::crd::Crd,
    support::{paths, threads},
};

/// Today's charts in a workspace's repository.
pub struct Charts<'a> {
    workspace: &'a Workspace,
    config: &'a Config,
    /// The workspace's CRDs.
    current: Vec<&'a Crd>,
    today: Vec<Edition>,
    /// What `helm dependency build` has left in today's charts. A baseline can use those too.
    archives: Vec<(PathBuf, String)>,
}

impl<'a> Charts<'a> {
    pub fn find(
        workspace: &'a Workspace,
        config: &'a Config,
        current: Vec<&'a Crd>,
    ) -> Result<Self> {
        let root = &workspace.root;
        let folders = match git::work_tree_of(root) {
            Some(top) => helm::charts_among(Git::open(top)?.tracked_or_trackable()?),
            None => helm::charts_among(files::files_below(root)?),
        };
        let mut archives = Vec::new();
        for folder in folders.iter().map(|own| own.join("charts")).filter(|own| own.is_dir()) {
            let files = files::listing(&folder, |file| paths::has_extension(file, &["tgz"]))?.files;
            archives.extend(labelled(files, root));
        }
        let charts = load_all(labelled(folders, root), &[])?.into_iter();
        let today = charts.map(|chart| Edition::of_today(chart, root, config));
        Ok(Self { workspace, config, current, today: today.collect::<Result<_>>()?, archives })
    }

    /// `released` are the CRDs of the commit.
    pub fn since_commit(&self, git: &Git, commit: &str, released: &[Crd]) -> Result<Vec<Upgrade>> {
        let chart_files = git.files_named(commit, helm::CHART_FILE)?;
        if chart_files.is_empty() {
            return Ok(self.upgrades_from(&[], released));
        }
        let earlier = self.in_copy(&git.check_out(commit, self.workspace)?, &chart_files)?;
        Ok(self.upgrades_from(&earlier, released))
    }

    /// The path is a chart, or a folder that holds some, or anything else.
    pub fn since_path(&self, path: &Path, released: &[Crd]) -> Result<Vec<Upgrade>> {
        let path = std::path::absolute(path).map_err(|error| Error::io("find", path, &error))?;
        let files = if path.is_dir() { files::files_below(&path)? } else { Vec::new() };
        Ok(self.upgrades_from(&self.earlier(files, &self.workspace.root)?, released))
    }

    /// Before the first release, a chart can still harm those who upgrade it to itself.
    pub fn without_a_baseline(&self) -> Covered<Vec<Upgrade>> {
        let (upgrades, mut coverage) = (self.upgrades_from(&[], &[]), Coverage::default());
        upgrades.iter().for_each(|upgrade| upgrade.note_coverage(&mut coverage));
        coverage.of(upgrades)
    }

    fn in_copy(&self, copy: &TempCopy, chart_files: &[String]) -> Result<Vec<Edition>> {
        self.earlier(chart_files.iter().map(|file| copy.top.join(file)).collect(), &copy.root)
    }

    /// The charts among these files. `root` is the workspace of that time.
    fn earlier(&self, files: Vec<PathBuf>, root: &Path) -> Result<Vec<Edition>> {
        let folders = labelled(helm::charts_among(files), root);
        let charts = load_all(folders, &self.archives)?.into_iter();
        let folders = [root, &self.workspace.root];
        charts.map(|chart| Edition::of_the_past(chart, folders, self.config)).collect()
    }

    fn upgrades_from(&self, earlier: &[Edition], released: &[Crd]) -> Vec<Upgrade> {
        let names = self.current.iter().copied().chain(released).map(|crd| crd.name.as_str());
        let ours = Ours::Named(names.collect());
        let upgrade = |pair: &Pair| Upgrade::of(*pair, &ours, released);
        let upgrades = threads::map(&lineage::pairs(earlier, &self.today), upgrade);
        let mut upgrades = Vec::from_iter(upgrades.into_iter().flatten());
        upgrade::leave_shared_risks_to_the_parent(&mut upgrades);
        upgrades
    }
}

/// `None` unless both are charts. `released` are the CRDs that were read from the old one's files.
pub fn between(
    old: &Path,
    new: &Path,
    released: &[Crd],
    config: &Config,
) -> Result<Option<Upgrade>> {
    if !helm::is_a_chart(old) || !helm::is_a_chart(new) {
        return Ok(None);
    }
    let load = |folder: &Path| helm::load(folder, &paths::label(folder), &[]);
    let new = Edition::of_today(load(new)?, &config.folder, config)?;
    let old = Edition { chart: load(old)?, values: new.values.clone(), ..new };
    Ok(Upgrade::of(Pair::Both(&old, &new), &Ours::AllBut(config), released))
}

fn labelled(paths: Vec<PathBuf>, root: &Path) -> Vec<(PathBuf, String)> {
    paths.into_iter().map(|path| (path.clone(), paths::label_from(root, &path))).collect()
}

/// Those that users can install.
fn load_all(folders: Vec<(PathBuf, String)>, archives: &[(PathBuf, String)]) -> Result<Vec<Chart>> {
    let at_hand = [&folders, archives].concat();
    let charts = folders.iter().map(|(folder, label)| helm::load(folder, label, &at_hand));
    charts.filter(|chart| !chart.as_ref().is_ok_and(Chart::is_a_library)).collect()
}
