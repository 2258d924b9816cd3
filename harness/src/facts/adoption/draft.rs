//! The settings that `init` proposes, and their text.

use std::{
    collections::{BTreeMap, BTreeSet},
    fmt,
};

use toml_edit::{Array, InlineTable, Key, Value};

use crate::{
    config::Config,
    diagnostic::{Catalogue, Result},
    model::server::Servers,
    support::prose,
};

#[derive(Clone, Default, PartialEq)]
pub struct Draft {
    pub packages: Vec<String>,
    pub features: Vec<String>,
    /// The CRDs or types that kopium generated.
    pub copies: Vec<String>,
    /// Other projects' CRDs in our manifests.
    pub vendored: BTreeSet<String>,
    pub kubernetes: String,
    pub samples: Vec<String>,
    /// Each with how many faults it has.
    pub failing_samples: Vec<(String, usize)>,
    pub release: Vec<(&'static str, String)>,
    pub webhooks: BTreeSet<String>,
    /// The conversion functions, by CRD.
    pub functions: BTreeMap<String, String>,
    pub replace: BTreeMap<String, String>,
    pub manifests: Vec<Manifest>,
    /// The files with our CRDs that get no `[[manifest]]`, and why.
    pub passed_over: Vec<(String, &'static str)>,
}

impl Draft {
    /// The settings as a check would read them.
    pub fn config(&self) -> Result<Config> {
        Config::parse(&self.to_string(), &Catalogue::default())
    }

    pub fn without_what_is_set_in(mut self, config: &Config) -> Self {
        if !config.packages.is_empty() {
            self.packages.clear();
        }
        if !config.features.is_empty() {
            self.features.clear();
        }
        if config.kubernetes != Servers::Default {
            self.kubernetes.clear();
        }
        self
    }
}

#[derive(Clone, Default, PartialEq)]
pub struct Manifest {
    pub path: String,
    /// Empty for all.
    pub crds: Vec<String>,
    pub header: String,
    pub footer: String,
    pub labels: BTreeMap<String, String>,
    pub annotations: BTreeMap<String, String>,
    pub keep: Vec<&'static str>,
}

impl fmt::Display for Draft {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut top = list("packages", &self.packages) + &list("features", &self.features);
        let ignored: BTreeSet<_> = self.copies.iter().chain(&self.vendored).collect();
        if !ignored.is_empty() {
            let whose = if self.vendored.is_empty() { ", which kopium copied" } else { "" };
            top += &format!(
                "# Other projects' CRDs{whose}.\n{}",
                list("ignore", &Vec::from_iter(ignored))
            );
        }
        top += &text("kubernetes", &self.kubernetes);
        top += &list("samples", &self.samples);
        for (path, faults) in &self.failing_samples {
            top += &format!(
                "# The samples in {} have {}. Add it to `samples` to see them.\n",
                Value::from(path),
                prose::count(*faults, "fault")
            );
        }

        for (path, why) in &self.passed_over {
            top += &format!("# {} is not checked: {why}.\n", Value::from(path));
        }

        let release = self.release.iter().map(|(key, value)| text(key, value));
        let not_run = self.webhooks.iter().filter(|crd| !self.functions.contains_key(*crd));
        let run = self.functions.iter().map(|(crd, path)| {
            format!("{} = {{ function = {} }}\n", Key::new(crd), Value::from(path))
        });
        let webhooks = not_run.map(|crd| text(&Key::new(crd).to_string(), "webhook")).chain(run);
        let tables = [
            ("[release]", release.collect()),
            ("[conversion]", webhooks.collect()),
            ("[[patch]]", map("replace", &self.replace)),
        ];
        let tables = tables
            .into_iter()
            .filter(|(_, body)| !body.is_empty())
            .map(|(name, body)| format!("{name}\n{body}"));
        let blocks =
            [top].into_iter().chain(tables).chain(self.manifests.iter().map(Manifest::to_string));
        f.write_str(&blocks.filter(|block| !block.is_empty()).collect::<Vec<_>>().join("\n"))
    }
}

impl fmt::Display for Manifest {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let crd = if self.crds.len() > 1 {
            format!("{{{}}}", self.crds.join(","))
        } else {
            self.crds.concat()
        };
        let texts = [
            ("path", &self.path),
            ("crd", &crd),
            ("header", &self.header),
            ("footer", &self.footer),
        ]
        .map(|(key, value)| text(key, value));
        write!(
            f,
            "[[manifest]]\n{}{}{}{}",
            texts.concat(),
            map("labels", &self.labels),
            map("annotations", &self.annotations),
            list("keep", &self.keep)
        )
    }
}

/// Each of these is a line, or nothing for an empty value.
fn text(key: &str, value: &str) -> String {
    if value.is_empty() { String::new() } else { format!("{key} = {}\n", Value::from(value)) }
}

fn list(key: &str, items: &[impl AsRef<str>]) -> String {
    if items.is_empty() {
        String::new()
    } else {
        format!("{key} = {}\n", Array::from_iter(items.iter().map(AsRef::as_ref)))
    }
}

fn map(key: &str, entries: &BTreeMap<String, String>) -> String {
    if entries.is_empty() {
        String::new()
    } else {
        format!("{key} = {}\n", InlineTable::from_iter(entries))
    }
}
