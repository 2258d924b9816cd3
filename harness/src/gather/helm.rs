//! Asks the user's `helm` what a chart renders. It works on a copy, and reaches no cluster.

use std::{
    collections::BTreeMap,
    fs,
    path::{Path, PathBuf},
};

use base64::{Engine, engine::general_purpose::STANDARD};
use serde_json::Value;
use tempfile::TempDir;
use walkdir::WalkDir;

use super::{files, process};
use crate::{
    codec::{documents::CRD_KIND, file, yaml::outline::Syntax},
    diagnostic::{Error, Result},
    model::{
        chart::{Chart, Placed, Placement},
        crd::{Crd, items_of},
        server::Release,
    },
    support::{paths, prose},
};

pub const CHART_FILE: &str = "Chart.yaml";
pub const VALUES_FILE: &str = "values.yaml";

/// A template that prints what Helm has loaded, so that `.helmignore` is Helm's to read.
const PROBE: &str = r#"crd-check-probe: {{ list .Chart .Values .Files | toJson }}"#;

#[derive(Clone, Copy)]
pub struct Request<'a> {
    pub chart: &'a Path,
    pub values: &'a [PathBuf],
    pub kubernetes: Release,
    pub step: Step,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Step {
    Install,
    Upgrade,
}

pub fn is_a_chart(folder: &Path) -> bool {
    folder.join(CHART_FILE).is_file()
}

/// The folders of the charts among these files, without their subcharts.
pub fn charts_among(files: impl IntoIterator<Item = PathBuf>) -> Vec<PathBuf> {
    let is_a_subchart = |folder: &Path| {
        folder.parent().is_some_and(|parent| {
            parent.ends_with("charts") && parent.with_file_name(CHART_FILE).exists()
        })
    };
    let folders = files
        .into_iter()
        .filter(|file| file.ends_with(CHART_FILE))
        .filter_map(|file| Some(file.parent()?.to_owned()));
    let mut charts: Vec<_> =
        folders.filter(|folder| is_a_chart(folder) && !is_a_subchart(folder)).collect();
    charts.sort();
    charts
}

/// `None` if its `Chart.yaml` cannot be read, which Helm then says.
pub fn name_of(chart: &Path) -> Option<String> {
    let metadata: Value =
        serde_yaml::from_str(&file::read_text(&chart.join(CHART_FILE)).ok()?).ok()?;
    metadata["name"].as_str().map(str::to_owned)
}

/// Those of the CRDs that some file of the chart holds, rendered or not.
pub fn crds_written_in<'a>(chart: &Path, names: &[&'a str]) -> Result<Vec<&'a str>> {
    let mut with_crds = Vec::new();
    for path in files_of(chart).filter(|file| !paths::has_extension(file, &["md", "txt"])) {
        // A file that is no text, such as an icon, holds no CRD.
        let text = file::decode(&file::read_bytes(&path)?, "").into_iter();
        with_crds.extend(text.filter(|text| text.contains(CRD_KIND)));
    }
    let is_written = |name: &&str| with_crds.iter().any(|text| text.contains(name));
    Ok(names.iter().copied().filter(is_written).collect())
}

/// The templates of these CRDs whose actions ask about the cluster, which `helm template` cannot
/// answer as an upgrade does.
pub fn templates_that_ask_the_cluster(chart: &Path, crds: &[&str]) -> Result<Vec<String>> {
    let mut found = Vec::new();
    for path in
        files_of(chart).filter(|path| files::syntax_by_place(path) == Some(Syntax::Template))
    {
        let text = String::from_utf8_lossy(&file::read_bytes(&path)?).into_owned();
        let own = Vec::from_iter(
            crds.iter().filter(|name| text.contains(CRD_KIND) && text.contains(*name)),
        );
        let asks = |action: &str| {
            let names_our_api = own
                .iter()
                .filter_map(|name| name.split_once('.'))
                .any(|(_, group)| action.contains(group));
            action.split(|c: char| c.is_whitespace() || c == '(').any(|word| word == "lookup")
                || action.contains(".Release.Revision")
                || (action.contains(".Capabilities") && names_our_api)
        };
        let mut actions =
            text.split("{{").skip(1).filter_map(|rest| Some(rest.split_once("}}")?.0));
        if !own.is_empty() && actions.any(asks) {
            found.push(paths::label_within(chart, &path));
        }
    }
    Ok(found)
}

fn files_of(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    let entries = WalkDir::new(folder).follow_links(true).sort_by_file_name().into_iter();
    let entries = entries.filter_entry(|entry| {
        !entry.path().ends_with(".git") && !files::is_generated(entry.path())
    });
    entries.flatten().filter(|entry| entry.file_type().is_file()).map(walkdir::DirEntry::into_path)
}

pub fn render(request: Request) -> Result<Chart> {
    let (scratch, copy) = copy_of(request.chart)?;
    let stored_whole = files_of(&copy.join("templates")).chain([copy.join("values.schema.json")]);
    let mut release: Vec<_> =
        stored_whole.filter_map(|file| Some(STANDARD.encode(fs::read(file).ok()?))).collect();

    // A file may have `# Source:` lines of its own, so it takes two runs to tell what `crds/` adds.
    let manifest = template(scratch.path(), request, &[])?;
    file::write(&copy.join("templates/crd-check-probe.yaml"), PROBE)?;
    let everything = template(scratch.path(), request, &["--include-crds"])?;

    let mut crds = BTreeMap::new();
    for (source, crd) in crds_in(&everything)? {
        crds.insert(crd.name.clone(), Placed { crd, placement: Placement::CrdsFolder, source });
    }
    crds.extend(templated(&manifest)?);
    release.extend(
        everything
            .lines()
            .filter_map(|line| line.strip_prefix("crd-check-probe: "))
            .map(str::to_owned),
    );
    release.push(Value::from(manifest).to_string());
    Ok(Chart { crds, release: release.join(",") })
}

/// The CRDs in the templates under `--reuse-values`, which puts the defaults of the earlier chart
/// in the place of the new ones. `None` if Helm refuses those, since such an upgrade fails before
/// it does harm.
pub fn render_with_defaults_of(
    earlier: &Path,
    request: Request,
) -> Result<Option<BTreeMap<String, Placed>>> {
    let (scratch, copy) = copy_of(request.chart)?;
    let values = earlier.join(VALUES_FILE);
    let defaults = if values.exists() { file::read_text(&values)? } else { String::new() };
    file::write(&copy.join(VALUES_FILE), &defaults)?;
    template(scratch.path(), request, &[])
        .map_or(Ok(None), |manifest| templated(&manifest).map(Some))
}

/// A folder to run Helm in, and the copy of the chart within it.
fn copy_of(chart: &Path) -> Result<(TempDir, PathBuf)> {
    let scratch = files::temporary_folder()?;
    let copy = scratch.path().join("chart");
    files::copy_folder(chart, &copy, &[]).map_err(|error| Error::io("copy", chart, &error))?;
    Ok((scratch, copy))
}

fn templated(manifest: &str) -> Result<BTreeMap<String, Placed>> {
    let place = |(source, crd): (String, Crd)| {
        (crd.name.clone(), Placed { placement: Placement::of_template(&crd), crd, source })
    };
    Ok(crds_in(manifest)?.into_iter().map(place).collect())
}

fn template(scratch: &Path, request: Request, flags: &[&str]) -> Result<String> {
    let mut helm = process::command("helm", scratch);
    // A schema for the values may refer to one on the network.
    helm.args(["template", "./chart", "--skip-schema-validation"]).args(flags);
    helm.arg(format!("--kube-version={}.0", request.kubernetes));
    helm.args((request.step == Step::Upgrade).then_some("--is-upgrade"));
    for file in request.values {
        helm.arg("--values").arg(file);
    }
    helm.env("KUBECONFIG", scratch.join("none")).env("HELM_NO_PLUGINS", "1");
    let output = process::finish(&mut helm)?;
    if output.status.success() {
        return Ok(String::from_utf8_lossy(&output.stdout).into_owned());
    }
    let said = String::from_utf8_lossy(&output.stderr);
    let error = said.split_once("Error: ").map_or(&*said, |(_, error)| error);
    Err(Error::new(
        format!(
            "`helm template` fails: {}",
            prose::shorten(error.split("\n\n").next().unwrap_or(error), 300)
        ),
        "if it needs values, name their files under `[chart-values]` in crd-check.toml; if it needs dependencies, \
         commit them, or give `--against` a copy of the old chart that has them",
    ))
}

/// Each with its file within the chart.
fn crds_in(manifest: &str) -> Result<Vec<(String, Crd)>> {
    let lines: Vec<_> = manifest.lines().collect();
    let (mut crds, mut source) = (Vec::new(), "");
    for document in lines.split(|line| line.split(' ').next() == Some("---")) {
        if let Some(path) = document.first().and_then(|line| line.strip_prefix("# Source: ")) {
            source = path.split_once('/').map_or(path, |(_chart, file)| file);
        }
        if !document
            .iter()
            .any(|line| line.contains(CRD_KIND) && !line.starts_with("crd-check-probe: "))
        {
            continue;
        }
        // As in Helm, the last of two equal keys wins. So two CRDs without a `---` are only one.
        let object: Value = serde_yaml::from_str(&document.join("\n")).map_err(|error| {
            Error::new(
                format!("what {source} renders cannot be read: {error}"),
                "check it with `helm template`",
            )
        })?;
        let objects = items_of(&object["items"]).iter().chain([&object]);
        let own = objects.filter(|object| object["kind"] == CRD_KIND);
        crds.extend(own.map(|crd| (source.to_owned(), Crd::new(crd.clone(), None))));
    }
    Ok(crds)
}
