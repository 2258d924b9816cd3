//! A chart's files with those of its dependencies, as `helm dependency update` would leave them.

use std::{io::Write, sync::OnceLock};

use base64::{Engine, engine::general_purpose::STANDARD};
use flate2::{Compression, write::GzEncoder};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{CHART_FILE, VALUES_FILE, packing::Files, written::Written};
use crate::{
    codec::yaml,
    model::crd::{Location, items_of, text_of},
    support::paths,
};

/// Where a chart of `apiVersion: v1` lists its dependencies.
const REQUIREMENTS_FILE: &str = "requirements.yaml";

pub struct Chart {
    pub name: String,
    /// Its folder or its archive, as reports name it.
    pub label: String,
    pub(super) is_an_archive: bool,
    /// Without those of its subcharts.
    pub(super) files: Files,
    pub(super) subcharts: Vec<Chart>,
    /// Set for an empty chart that stands in for a dependency.
    pub(super) stands_in_for: Option<MissingDependency>,
    pub(super) written: OnceLock<Vec<Written>>,
}

/// A dependency that cannot be had offline.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct MissingDependency {
    pub name: String,
    pub version: String,
    pub suspicion: Suspicion,
    /// What the parent sets for it, once that is rendered.
    pub values: Value,
}

/// Why a missing dependency may hold the project's CRDs.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub enum Suspicion {
    None,
    /// It has `crd` in its name, or the name of a chart in the repository.
    ByName,
    /// It is a `file://` dependency, so it can change while its version stays.
    Local,
}

/// A file of a chart or of one of its subcharts.
pub(super) struct File<'a> {
    pub chart: &'a Chart,
    /// Within `chart`.
    pub path: &'a str,
    /// Within the copy that Helm renders.
    pub path_in_copy: String,
    pub bytes: &'a [u8],
}

impl Chart {
    pub(super) fn new(label: String, files: Files) -> Self {
        let name = text_of(&data_in(files.get(CHART_FILE))["name"]);
        Self {
            name: if name.is_empty() { label.clone() } else { name },
            label,
            is_an_archive: false,
            files,
            subcharts: Vec::new(),
            stands_in_for: None,
            written: OnceLock::new(),
        }
    }

    pub fn location(&self) -> Location {
        self.locate(CHART_FILE)
    }

    pub(super) fn locate(&self, path: &str) -> Location {
        let file = paths::join_labels(&self.label, if self.is_an_archive { "" } else { path });
        Location::new(file, 1)
    }

    /// Nobody can install a library.
    pub fn is_a_library(&self) -> bool {
        self.data(CHART_FILE)["type"] == "library"
    }

    /// Itself and its dependencies, at any depth.
    pub fn family(&self) -> Vec<&Chart> {
        [self].into_iter().chain(self.subcharts.iter().flat_map(Self::family)).collect()
    }

    pub fn depends_on(&self, other: &Chart) -> bool {
        self.family()[1..].iter().any(|dependency| dependency.label == other.label)
    }

    pub fn missing_dependencies(&self) -> impl Iterator<Item = &MissingDependency> {
        self.family().into_iter().filter_map(|chart| chart.stands_in_for.as_ref())
    }

    pub fn template_names(&self) -> impl Iterator<Item = &str> {
        self.all_files().into_iter().filter_map(|file| file.path.strip_prefix("templates/"))
    }

    pub(super) fn all_files(&self) -> Vec<File<'_>> {
        let own = self.files.iter().map(|(path, bytes)| File {
            chart: self,
            path,
            path_in_copy: path.clone(),
            bytes,
        });
        let below = self.subcharts.iter().enumerate().flat_map(|(index, subchart)| {
            subchart.all_files().into_iter().map(move |file| file.in_subchart(index))
        });
        own.chain(below).collect()
    }

    /// The file that Helm calls `source`, as in `bakery/charts/ALIAS/templates/oven.yaml`.
    pub(super) fn file(&self, source: &str) -> Option<File<'_>> {
        let (_, path) = source.split_once('/')?;
        let Some(below) = path.strip_prefix("charts/") else {
            let (path, bytes) = self.files.get_key_value(path)?;
            return Some(File { chart: self, path, path_in_copy: path.clone(), bytes });
        };
        let (key, _) = below.split_once('/')?;
        self.subcharts.iter().enumerate().find_map(|(index, subchart)| {
            let is_meant = self.keys_of(subchart).iter().any(|own| own == key);
            Some(subchart.file(below).filter(|_| is_meant)?.in_subchart(index))
        })
    }

    /// The names under which the chart has the subchart's values and templates.
    pub(super) fn keys_of(&self, subchart: &Chart) -> Vec<String> {
        let entries = self.dependencies().into_iter().filter(|own| own["name"] == *subchart.name);
        let key = |entry: Value| entry["alias"].as_str().unwrap_or(&subchart.name).to_owned();
        let keys = Vec::from_iter(entries.map(key));
        if keys.is_empty() { vec![subchart.name.clone()] } else { keys }
    }

    pub(super) fn dependencies(&self) -> Vec<Value> {
        items_of(&self.data(self.dependencies_file())["dependencies"]).to_vec()
    }

    pub(super) fn dependencies_file(&self) -> &'static str {
        if self.files.contains_key(REQUIREMENTS_FILE) { REQUIREMENTS_FILE } else { CHART_FILE }
    }

    pub(super) fn data(&self, path: &str) -> Value {
        data_in(self.files.get(path))
    }

    /// Helm stores the base64 of the gzip of a JSON text, which has what the chart renders and its
    /// own files, and no subchart's.
    pub fn secret_bytes(&self, manifest: &str) -> usize {
        let stored = self.files.iter().map(|(path, bytes)| match path.as_str() {
            CHART_FILE | VALUES_FILE => self.data(path).to_string(),
            _ => format!(r#"{{"name":"{path}","data":"{}"}}"#, STANDARD.encode(bytes)),
        });
        let release = String::from_iter(stored.chain([Value::from(manifest).to_string()]));
        let mut gzip = GzEncoder::new(Vec::new(), Compression::best());
        let packed = gzip.write_all(release.as_bytes()).and_then(|()| gzip.finish());
        packed.expect("a vector takes every write").len().div_ceil(3) * 4
    }
}

impl File<'_> {
    /// Helm prints these, and takes only the definitions of those that start with `_`.
    pub fn is_a_printed_template(&self) -> bool {
        let name = self.path.rsplit('/').next().unwrap_or_default();
        self.path.starts_with("templates/") && !name.starts_with('_')
    }

    pub fn is_in_crds(&self) -> bool {
        self.path.starts_with("crds/")
    }

    fn in_subchart(self, index: usize) -> Self {
        Self { path_in_copy: format!("charts/{index}/{}", self.path_in_copy), ..self }
    }
}

/// Null for a file that cannot be read, which Helm then says.
pub(super) fn data_in(bytes: Option<&Vec<u8>>) -> Value {
    let (text, mut value) = (yaml::decode_lossily(bytes.map_or(&[], Vec::as_slice)), Value::Null);
    let outcome = yaml::read(&text, |document| {
        value = document.value;
        Ok(())
    });
    // Our reader refuses a repeated top-level key, and Helm takes the last.
    if outcome.is_ok() { value } else { serde_yaml::from_str(&text).unwrap_or_default() }
}
