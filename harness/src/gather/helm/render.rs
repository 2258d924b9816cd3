//! Runs `helm template` on a copy of a chart.

use std::{collections::BTreeSet, env, fs, path::Path, process::Command};

use super::{
    VALUES_FILE,
    chart::Chart,
    cluster::{self, Cluster, Surroundings},
    output::Rendering,
    switches, written,
};
use crate::{
    codec::{file, yaml},
    diagnostic::{Error, Result},
    gather::{files, process},
    model::{chart::Switch, server::Release},
    support::prose,
};

#[derive(Clone, Copy)]
pub struct Request<'a> {
    pub chart: &'a Chart,
    /// Files of values.
    pub values: &'a [Vec<u8>],
    pub switches: &'a [Switch],
    pub kubernetes: Release,
    pub step: Step<'a>,
    /// From an earlier rendering, which spares Helm failing on each again.
    pub left_out: &'a [String],
}

#[derive(Clone, Copy)]
pub enum Step<'a> {
    Install,
    Upgrade(&'a Rendering, Surroundings),
    /// `--reuse-values` puts the defaults of the earlier chart in the place of the new ones.
    UpgradeReusingValues(&'a Rendering, &'a Chart),
}

pub fn render(request: Request) -> Result<Rendering> {
    let cluster = match request.step {
        Step::Install => Cluster { release: None, surroundings: Surroundings::Empty },
        Step::Upgrade(old, surroundings) => Cluster { release: Some(old), surroundings },
        Step::UpgradeReusingValues(old, _) => {
            Cluster { release: Some(old), surroundings: Surroundings::Empty }
        }
    };
    let scratch = files::temporary_folder()?;
    write_copy(scratch.path(), request, &cluster)?;
    let mut helm = command(scratch.path(), request, &cluster);

    // Where we stand in for something, a template may fail that does not fail for users.
    let may_fail = request.chart.missing_dependencies().next().is_some()
        || cluster.surroundings == Surroundings::Crowded;
    let mut left_out = request.left_out.to_vec();
    loop {
        for path in &left_out {
            file::remove(&scratch.path().join("chart").join(path))?;
        }
        let output = process::finish(&mut helm)?;
        if output.status.success() {
            let rendering = Rendering::read(&scratch.path().join("output"), request.chart)?;
            return Ok(Rendering { left_out, ..rendering });
        }
        let said = String::from_utf8_lossy(&output.stderr);
        let error = said.split_once("Error: ").map_or(&*said, |(_, error)| error);
        match template_without_crds_named_in(error, request.chart) {
            Some(path) if may_fail && !left_out.contains(&path) => left_out.push(path),
            _ => return Err(failure(error)),
        }
    }
}

fn write_copy(scratch: &Path, request: Request, cluster: &Cluster) -> Result<()> {
    let write = |path: &str, bytes: &[u8]| {
        let path = scratch.join(path);
        let written = fs::create_dir_all(path.parent().unwrap_or(scratch));
        written.and_then(|()| fs::write(&path, bytes)).map_err(|e| Error::io("write", &path, &e))
    };
    for file in request.chart.all_files() {
        let path = format!("chart/{}", file.path_in_copy);
        if file.is_in_crds() {
            write(&path, file.bytes)?;
        } else {
            write(&path, &cluster::with_calls_answered(file.bytes))?;
        }
    }
    if let Step::UpgradeReusingValues(_, old) = request.step {
        let defaults = old.files.get(VALUES_FILE).map_or(&[][..], Vec::as_slice);
        write(&format!("chart/{VALUES_FILE}"), &cluster::with_calls_answered(defaults))?;
    }
    for (number, values) in request.values.iter().enumerate() {
        write(&values_file(number), &cluster::with_calls_answered(values))?;
    }
    for (path, text) in cluster.templates() {
        write(&format!("chart/{path}"), text.as_bytes())?;
    }
    let helpers = request.chart.missing_helpers().into_iter();
    let empty = helpers.map(|name| format!("{{{{ define {name:?} }}}}{{{{ end }}}}"));
    write("chart/templates/_crd-check.missing.tpl", String::from_iter(empty).as_bytes())
}

fn values_file(number: usize) -> String {
    format!("values-{number}.yaml")
}

fn command(scratch: &Path, request: Request, cluster: &Cluster) -> Command {
    let mut helm = process::command("helm", scratch);
    helm.args(["template", cluster::RELEASE, "./chart", "--namespace", cluster::NAMESPACE]);
    // A schema for the values may refer to one on the network.
    helm.args(["--include-crds", "--output-dir=output", "--skip-schema-validation"]);
    helm.arg(format!("--kube-version={}.0", request.kubernetes));
    helm.args(cluster.release.map(|_| "--is-upgrade"));
    helm.args(cluster.apis().iter().map(|api| format!("--api-versions={api}")));
    helm.args((0..request.values.len()).map(|number| format!("--values={}", values_file(number))));
    helm.args(request.switches.iter().map(|switch| format!("--set={switch}")));
    // These can name a server to ask, or a database that holds the releases.
    for (name, _) in env::vars_os() {
        if ["HELM_", "KUBERNETES_"].iter().any(|prefix| name.to_string_lossy().starts_with(prefix))
        {
            helm.env_remove(name);
        }
    }
    for name in ["KUBECONFIG", "HELM_CACHE_HOME", "HELM_CONFIG_HOME", "HELM_DATA_HOME"] {
        helm.env(name, scratch.join("none"));
    }
    helm
}

/// Its path in the copy.
fn template_without_crds_named_in(error: &str, chart: &Chart) -> Option<String> {
    let words = error.split(|c: char| c.is_whitespace() || "():\"".contains(c));
    let file =
        words.filter_map(|word| chart.file(word)).find(|file| file.is_a_printed_template())?;
    written::names_in(&yaml::decode_lossily(file.bytes)).is_empty().then_some(file.path_in_copy)
}

fn failure(error: &str) -> Error {
    let first_paragraph = error.split("\n\n").next().unwrap_or(error);
    let words = Vec::from_iter(first_paragraph.split_whitespace()).join(" ");
    Error::new(
        format!("`helm template` fails: {}", prose::shorten(&words, 300)),
        "if it needs values, name their files under `[chart-values]` in crd-check.toml",
    )
}

impl Chart {
    /// The named templates that it includes, and that only a missing dependency can define.
    fn missing_helpers(&self) -> BTreeSet<String> {
        if self.missing_dependencies().next().is_none() {
            return BTreeSet::new();
        }
        let (mut used, mut defined) = (BTreeSet::new(), BTreeSet::new());
        for file in self.all_files().iter().filter(|file| file.path.starts_with("templates/")) {
            let text = yaml::decode_lossily(file.bytes);
            let pieces = Vec::from_iter(text.split('"'));
            for pair in pieces.windows(2) {
                match pair[0].trim_end().rsplit(|c: char| !c.is_alphabetic()).next() {
                    Some("include" | "template") => used.insert(pair[1].to_owned()),
                    Some("define" | "block") => defined.insert(pair[1].to_owned()),
                    _ => false,
                };
            }
        }
        used.retain(|name| !defined.contains(name) && !name.contains(char::is_whitespace));
        used
    }

    /// Whether a helper that we leave empty decides what some template prints.
    pub fn has_a_missing_helper_in_a_condition(&self) -> bool {
        let helpers = self.missing_helpers();
        self.all_files().iter().any(|file| {
            switches::conditions_in(&yaml::decode_lossily(file.bytes))
                .any(|condition| condition.split('"').any(|piece| helpers.contains(piece)))
        })
    }
}
