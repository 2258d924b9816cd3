//! Pairs each chart that ships our CRDs with its earlier self, and has Helm render both.

mod upgrade;

use std::path::{Path, PathBuf};

pub use upgrade::{ChartGap, ChartObstacle, Side, Upgrade};

use crate::{
    config::{self, Config},
    diagnostic::{Error, Result},
    gather::{
        cargo::Workspace,
        files,
        git::{self, Git},
        helm::{self, Request, Step},
    },
    model::crd::Crd,
    support::{paths, threads},
};

/// Today's charts in a workspace's repository.
pub struct Charts<'a> {
    workspace: &'a Workspace,
    config: &'a Config,
    top: &'a Path,
    folders: Vec<PathBuf>,
}

impl<'a> Charts<'a> {
    pub fn find(workspace: &'a Workspace, config: &'a Config) -> Result<Self> {
        let (top, folders) = match git::work_tree_of(&workspace.root) {
            Some(top) => (top, helm::charts_among(Git::open(top)?.tracked_or_trackable()?)),
            None => {
                (workspace.root.as_path(), helm::charts_among(files::files_below(&workspace.root)?))
            }
        };
        Ok(Self { workspace, config, top, folders })
    }

    /// `crds` are the project's own, of both times.
    pub fn since_commit(&self, git: &Git, commit: &str, crds: &[&Crd]) -> Result<Vec<Upgrade>> {
        if self.folders.is_empty() {
            return Ok(Vec::new());
        }
        let copy = git.check_out(commit, self.workspace)?;
        self.since(&copy.top, &copy.root, crds)
    }

    /// The folder is a chart, or holds some.
    pub fn since_folder(&self, folder: &Path, crds: &[&Crd]) -> Result<Vec<Upgrade>> {
        self.since(folder, &self.workspace.root, crds)
    }

    fn since(&self, old_top: &Path, old_root: &Path, crds: &[&Crd]) -> Result<Vec<Upgrade>> {
        let earlier = if old_top.is_dir() {
            helm::charts_among(files::files_below(old_top)?)
        } else {
            Vec::new()
        };
        let names = Vec::from_iter(crds.iter().map(|crd| crd.name.as_str()));
        let mut upgrades = Vec::new();
        for new in &self.folders {
            let in_place = old_top.join(new.strip_prefix(self.top).unwrap_or(new));
            let has_moved = |old: &&PathBuf| helm::name_of(old) == helm::name_of(new);
            let old = if helm::is_a_chart(&in_place) {
                Some(&in_place)
            } else {
                earlier.iter().find(has_moved)
            };
            let written = helm::crds_written_in(new, &names)?;
            let written_then = old.map(|old| helm::crds_written_in(old, &names)).transpose()?;
            if written.is_empty() && written_then.is_none_or(|names| names.is_empty()) {
                continue;
            }
            let label = paths::label_from(&self.workspace.root, new);
            let old = old.map(|old| Folder {
                path: old,
                label: label.clone(),
                settings_folder: old_root,
            });
            let mut upgrade = render(
                old,
                Folder { path: new, label, settings_folder: &self.workspace.root },
                self.config,
            )?;
            upgrade.keep_only(|name| names.contains(&name));
            upgrade.written = written.into_iter().map(str::to_owned).collect();
            upgrade.asking_the_cluster = helm::templates_that_ask_the_cluster(new, &names)?;
            upgrades.push(upgrade);
        }
        Ok(upgrades)
    }
}

/// `None` unless both are charts. `crds` are those that were read from their files.
pub fn between(old: &Path, new: &Path, crds: &[Crd], config: &Config) -> Result<Option<Upgrade>> {
    if !helm::is_a_chart(old) || !helm::is_a_chart(new) {
        return Ok(None);
    }
    let [old, new] = [old, new].map(|path| Folder {
        path,
        label: paths::label(path),
        settings_folder: &config.folder,
    });
    let names = Vec::from_iter(
        crds.iter().map(|crd| crd.name.as_str()).filter(|name| !config.ignores(name)),
    );
    let asking_the_cluster = helm::templates_that_ask_the_cluster(new.path, &names)?;
    let mut upgrade = Upgrade { asking_the_cluster, ..render(Some(old), new, config)? };
    upgrade.written = crds.iter().map(|crd| crd.name.clone()).collect();
    upgrade.keep_only(|name| !config.ignores(name));
    Ok(Some(upgrade))
}

struct Folder<'a> {
    path: &'a Path,
    label: String,
    /// Where the files of values are named from, as they were at that time.
    settings_folder: &'a Path,
}

fn render(old: Option<Folder>, new: Folder, config: &Config) -> Result<Upgrade> {
    let name = helm::name_of(new.path).unwrap_or(new.label.clone());
    let (mut old_values, mut values) = (Vec::new(), Vec::new());
    for setting in config.chart_values.get(&name).into_iter().flatten() {
        let today = new.settings_folder.join(&setting.value);
        if !today.is_file() {
            let cause = format!("there is no file `{}`", setting.value);
            return Err(Error::at(
                config::FILE,
                setting.location.line,
                cause,
                "name it from the folder of crd-check.toml",
            ));
        }
        let earlier = old.as_ref().map(|old| old.settings_folder.join(&setting.value));
        old_values.push(earlier.filter(|file| file.is_file()).unwrap_or(today.clone()));
        values.push(today);
    }

    let upgrade = Request {
        chart: new.path,
        values: &values,
        kubernetes: config.kubernetes.newest().release,
        step: Step::Upgrade,
    };
    let install = |old: &Folder| Side {
        chart: helm::render(Request {
            chart: old.path,
            values: &old_values,
            step: Step::Install,
            ..upgrade
        }),
        folder: old.label.clone(),
    };
    let (chart, earlier) = threads::both(|| helm::render(upgrade), || old.as_ref().map(install));
    let with_reused_values = match (old, &chart) {
        (Some(old), Ok(_)) => {
            helm::render_with_defaults_of(old.path, Request { values: &old_values, ..upgrade })?
        }
        _ => None,
    };
    Ok(Upgrade {
        name,
        old: earlier,
        new: Side { chart, folder: new.label },
        with_reused_values,
        written: Vec::new(),
        asking_the_cluster: Vec::new(),
    })
}
