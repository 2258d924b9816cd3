//! Gathers a chart's dependencies without the network.

use std::{
    collections::BTreeMap,
    path::{Path, PathBuf},
};

use serde_json::{Value, json};

use super::{
    CHART_FILE,
    chart::{Chart, MissingDependency, Suspicion, data_in},
    is_a_chart,
    output::MISSING_DEPENDENCY,
    packing::{self, Files},
};
use crate::{
    codec::{file, yaml::helm},
    diagnostic::Result,
    model::crd::text_of,
    support::paths,
};

const MAX_DEPTH: usize = 16;

/// `at_hand` are folders and archives of charts, with their labels. One of them is taken for a remote
/// dependency that has its name and its version.
pub fn load(folder: &Path, label: &str, at_hand: &[(PathBuf, String)]) -> Result<Chart> {
    Loader { at_hand, parents: Vec::new() }.folder(folder, label.to_owned())
}

struct Loader<'a> {
    at_hand: &'a [(PathBuf, String)],
    /// The real folder of each chart that is being loaded, if it has one.
    parents: Vec<Option<PathBuf>>,
}

impl Loader<'_> {
    fn folder(&mut self, folder: &Path, label: String) -> Result<Chart> {
        self.assemble(Chart::new(label, packing::read_folder(folder)?), Some(folder))
    }

    /// `None` if it is no archive of a chart.
    fn archive(&mut self, bytes: &[u8], label: String) -> Result<Option<Chart>> {
        let files = packing::unpack(bytes).ok().filter(|files| files.contains_key(CHART_FILE));
        let chart = files.map(|files| Chart { is_an_archive: true, ..Chart::new(label, files) });
        chart.map(|chart| self.assemble(chart, None)).transpose()
    }

    fn assemble(&mut self, mut chart: Chart, folder: Option<&Path>) -> Result<Chart> {
        if self.parents.len() < MAX_DEPTH {
            self.parents.push(folder.and_then(|folder| folder.canonicalize().ok()));
            self.take_subcharts(&mut chart, folder)?;
            self.supply_dependencies(&mut chart, folder)?;
            self.parents.pop();
        }
        Ok(chart)
    }

    /// What is in `charts/` and is no chart stays among the files, for Helm to pass over or refuse.
    fn take_subcharts(&mut self, chart: &mut Chart, folder: Option<&Path>) -> Result<()> {
        let mut entries = BTreeMap::<String, Files>::new();
        for (path, bytes) in &chart.files {
            if let Some(path) = path.strip_prefix("charts/") {
                let (entry, path) = path.split_once('/').unwrap_or((path, ""));
                entries.entry(entry.to_owned()).or_default().insert(path.to_owned(), bytes.clone());
            }
        }
        for (entry, files) in entries.into_iter().filter(|(name, _)| !name.starts_with(['_', '.']))
        {
            let entry = format!("charts/{entry}");
            let label = chart.locate(&entry).file;
            let subchart = match files.get("") {
                Some(bytes) if entry.ends_with(".tgz") => self.archive(bytes, label)?,
                _ if files.contains_key(CHART_FILE) => {
                    let is_an_archive = chart.is_an_archive;
                    let subchart = Chart { is_an_archive, ..Chart::new(label, files) };
                    let folder = folder.map(|folder| folder.join(&entry));
                    Some(self.assemble(subchart, folder.as_deref())?)
                }
                _ => None,
            };
            if let Some(subchart) = subchart {
                chart.files.retain(|path, _| !Path::new(path).starts_with(&entry));
                chart.subcharts.push(subchart);
            }
        }
        Ok(())
    }

    fn supply_dependencies(&mut self, chart: &mut Chart, folder: Option<&Path>) -> Result<()> {
        let (mut entries, mut supplied) = (chart.dependencies(), Vec::new());
        for entry in entries.iter_mut().filter(|entry| entry["name"].is_string()) {
            let name = text_of(&entry["name"]);
            if !supplied.contains(&name) {
                let Some(subchart) = self.dependency(chart, folder, entry)? else { continue };
                chart.subcharts.retain(|own| own.name != name);
                chart.subcharts.push(subchart);
                supplied.push(name);
            }
            // Helm heeds a `condition` only if the version fits, and releases often set that last.
            entry["version"] = json!(">=0.0.0-0");
        }
        if !supplied.is_empty() {
            let mut listing = chart.data(chart.dependencies_file());
            listing["dependencies"] = entries.into();
            chart.files.insert(chart.dependencies_file().to_owned(), listing.to_string().into());
        }
        Ok(())
    }

    /// `None` if the one in `charts/` will do. The folder of a `file://` dependency comes before
    /// that, which may be left from an earlier build.
    fn dependency(
        &mut self,
        chart: &Chart,
        folder: Option<&Path>,
        entry: &Value,
    ) -> Result<Option<Chart>> {
        let [name, version, repository] =
            ["name", "version", "repository"].map(|key| text_of(&entry[key]));
        let local = repository.strip_prefix("file://");
        if let Some((folder, path)) = folder.zip(local)
            && self.can_enter(&folder.join(path))
        {
            return self.folder(&folder.join(path), chart.locate(path).file).map(Some);
        }
        if chart.subcharts.iter().any(|own| own.name == name) {
            return Ok(None);
        }
        let mut is_a_namesake = false;
        for (path, label) in self.at_hand {
            if path.ends_with(format!("{name}-{version}.tgz"))
                && let Some(chart) = self.archive(&file::read_bytes(path)?, label.clone())?
            {
                return Ok(Some(chart));
            }
            if self.can_enter(path) {
                let metadata = data_in(Some(&file::read_bytes(&path.join(CHART_FILE))?));
                if metadata["name"] == name && metadata["version"] == version {
                    return self.folder(path, label.clone()).map(Some);
                }
                is_a_namesake |= metadata["name"] == name;
            }
        }
        let suspicion = match local {
            Some(_) => Suspicion::Local,
            None if is_a_namesake || name.contains("crd") => Suspicion::ByName,
            None => Suspicion::None,
        };
        let missing = MissingDependency { name, version, suspicion, values: Value::Null };
        Ok(Some(stand_in(missing, paths::join_labels(&chart.label, "charts"))))
    }

    fn can_enter(&self, folder: &Path) -> bool {
        is_a_chart(folder) && !self.parents.contains(&folder.canonicalize().ok())
    }
}

/// It renders only a word on itself, so that Helm tells whether the values turn it on.
fn stand_in(missing: MissingDependency, label: String) -> Chart {
    let metadata = json!({ "apiVersion": "v2", "name": missing.name, "version": "0.0.0" });
    let template = format!(
        "{MISSING_DEPENDENCY}: {}\nvalues: {{{{ omit .Values \"global\" | toJson }}}}\n",
        helm::escape(&json!(missing).to_string())
    );
    let files = [(CHART_FILE, metadata.to_string()), ("templates/missing.yaml", template)];
    let files = files.map(|(path, text)| (path.to_owned(), text.into_bytes()));
    Chart { stands_in_for: Some(missing), ..Chart::new(label, files.into()) }
}
