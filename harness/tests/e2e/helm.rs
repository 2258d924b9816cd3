//! What the tests of charts share: the two Helms, small charts, and a cluster to install them in.

use std::{env, path::PathBuf, process::Command};

use serde_json::{Value, json};
use test_apiserver::{ApiServer, CRDS};

use crate::{
    project::{Project, Run, path_with},
    versions::widgets,
};

pub const CHART: &str = "apiVersion: v2\nname: demo\nversion: 1.0.0\n";
pub const KEEP: &str = "helm.sh/resource-policy: keep";

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Helm {
    Three,
    Four,
}

impl Helm {
    pub fn folder(self) -> PathBuf {
        let name = if self == Self::Three { "CRD_CHECK_HELM_3" } else { "KUBEBUILDER_ASSETS" };
        env::var_os(name).unwrap_or_else(|| panic!("{name} names a folder with helm")).into()
    }

    pub fn checker(self, project: &Project, arguments: &str) -> Command {
        let mut checker = project.checker(arguments);
        checker.env("PATH", path_with(self.folder()));
        checker
    }

    /// Helm itself, with none of the user's settings.
    pub fn command(self, project: &Project, arguments: &str) -> Command {
        let mut helm = project.command(self.folder().join("helm").to_str().unwrap(), arguments);
        for name in ["HELM_CACHE_HOME", "HELM_CONFIG_HOME", "HELM_DATA_HOME"] {
            helm.env(name, project.root.with_file_name("helm"));
        }
        helm
    }
}

pub fn with_helm(project: &Project, arguments: &str) -> Run {
    Run::of(&mut Helm::Four.checker(project, &format!("{arguments} --format json")))
}

pub fn notes(project: &Project, arguments: &str) -> String {
    Run::of(&mut Helm::Four.checker(project, &format!("{arguments} --format notes"))).stdout
}

/// A line for each finding about a chart.
pub fn of_charts(run: &Run) -> String {
    let table = run.table("findings", "group severity rule file message");
    Vec::from_iter(table.lines().filter_map(|line| line.strip_prefix("chart "))).join("\n")
}

/// Only the level and the rule of each.
pub fn verdict(run: &Run) -> String {
    let table = run.table("findings", "group severity rule");
    Vec::from_iter(table.lines().filter_map(|line| line.strip_prefix("chart "))).join(", ")
}

/// `widgets.example.com` with these fields in its `spec`, as YAML.
pub fn crd(fields: &[&str]) -> String {
    let properties =
        Value::from_iter(fields.iter().map(|name| (*name, json!({ "type": "string" }))));
    let crd = widgets(&[("v1", json!({ "type": "object", "properties": properties }))]);
    serde_yaml::to_string(&crd).unwrap()
}

pub fn annotated(crd: &str, annotations: &str) -> String {
    crd.replacen("\nmetadata:\n", &format!("\nmetadata:\n  annotations: {{{annotations}}}\n"), 1)
}

pub fn guarded(condition: &str, text: &str) -> String {
    format!("{{{{- if {condition} }}}}\n{text}{{{{- end }}}}\n")
}

impl Project {
    /// A chart in a folder of its own, in the place of any that is there. It has a ConfigMap, since
    /// Helm installs no empty chart.
    pub fn chart(&self, folder: &str, name: &str, files: &[(&str, &str)]) -> &Self {
        let _ = std::fs::remove_dir_all(self.root.join(folder));
        let settings = "{apiVersion: v1, kind: ConfigMap, metadata: {name: '{{ .Release.Name }}-{{ .Chart.Name }}'}}";
        self.write(&format!("{folder}/Chart.yaml"), &CHART.replace("demo", name));
        for (file, text) in [("templates/settings.yaml", settings)].iter().chain(files) {
            self.write(&format!("{folder}/{file}"), text);
        }
        self
    }

    /// Each entry is the inside of a YAML map, without its `version`.
    pub fn depend(&self, folder: &str, entries: &[&str]) -> &Self {
        let entries = entries.iter().map(|entry| format!("- {{version: 1.0.0, {entry}}}\n"));
        let list = format!("dependencies:\n{}", String::from_iter(entries));
        self.append(&format!("{folder}/Chart.yaml"), &list)
    }

    /// Moves a chart into the `charts/` of another, as an archive.
    pub fn pack(&self, folder: &str, parent: &str) -> &Self {
        let arguments = format!("package {folder} --destination {parent}/charts");
        Run::of(&mut Helm::Four.command(self, &arguments)).passes();
        std::fs::remove_dir_all(self.root.join(folder)).unwrap();
        self
    }
}

pub struct Cluster<'a> {
    pub server: ApiServer,
    pub project: &'a Project,
}

impl<'a> Cluster<'a> {
    pub fn start(project: &'a Project) -> Self {
        Self { server: ApiServer::start(), project }
    }

    pub fn helm(&self, helm: Helm, arguments: &str) -> Run {
        Run::of(self.server.connect(&mut helm.command(self.project, arguments)))
    }

    /// How many fields a CRD has in its `spec`, or `None` if it is gone or going.
    pub fn fields(&self, crd: &str) -> Option<usize> {
        let crd = self.server.get(&format!("{CRDS}/{crd}")).ok()?;
        let schema = &crd["spec"]["versions"][0]["schema"]["openAPIV3Schema"];
        let fields = schema["properties"]["spec"]["properties"].as_object();
        crd["metadata"]["deletionTimestamp"].is_null().then(|| fields.map_or(0, |own| own.len()))
    }
}
