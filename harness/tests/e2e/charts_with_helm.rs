//! Our verdict on a chart, against what real Helm does on a real API server.

use std::collections::BTreeSet;

use base64::{Engine, engine::general_purpose::STANDARD};
use serde_json::{Value, json};
use test_apiserver::{ApiServer, CRDS};

use crate::{
    charts::{CHART, of_charts, with_helm},
    project::{Project, Run},
    versions::widgets,
};

#[derive(Debug, Clone, Copy, PartialEq)]
enum Place {
    Nowhere,
    Template,
    Kept,
    SwitchedOff,
    Included,
    Subchart,
    CrdsFolder,
    InstallHook,
}

const PLACES: [Place; 8] = [
    Place::Nowhere,
    Place::Template,
    Place::Kept,
    Place::SwitchedOff,
    Place::Included,
    Place::Subchart,
    Place::CrdsFolder,
    Place::InstallHook,
];

/// A CRD in a group of its own, so that one release can hold many cases.
fn put(project: &Project, chart: &str, group: &str, place: Place, fields: &[&str]) {
    let properties =
        Value::from_iter(fields.iter().map(|name| (*name, json!({ "type": "string" }))));
    let mut crd = widgets(&[("v1", json!({ "type": "object", "properties": properties }))]);
    match place {
        Place::Kept => {
            crd["metadata"]["annotations"] = json!({ "helm.sh/resource-policy": "keep" })
        }
        Place::InstallHook => {
            crd["metadata"]["annotations"] = json!({ "helm.sh/hook": "pre-install" })
        }
        _ => {}
    }
    let text = serde_yaml::to_string(&crd).unwrap().replace("example.com", group);
    let write = |folder: &str, text: &str| {
        _ = project.write(&format!("{chart}/{folder}/{group}.yaml"), text)
    };
    match place {
        Place::Nowhere => {}
        Place::Template | Place::Kept | Place::InstallHook => write("templates", &text),
        Place::SwitchedOff => {
            write("templates", &format!("{{{{ if .Values.crds }}}}\n{text}{{{{ end }}}}"))
        }
        Place::Included => {
            write("files", &text);
            write("templates", &format!("{{{{ .Files.Get \"files/{group}.yaml\" }}}}"));
        }
        Place::Subchart => write("charts/sub/templates", &text),
        Place::CrdsFolder => write("crds", &text),
    }
}

struct Cluster<'a> {
    server: ApiServer,
    project: &'a Project,
}

impl Cluster<'_> {
    fn helm(&self, arguments: &str) -> Run {
        let mut helm = self.project.command("helm", arguments);
        for name in ["HELM_CACHE_HOME", "HELM_CONFIG_HOME", "HELM_DATA_HOME"] {
            helm.env(name, self.project.root.join("helm"));
        }
        Run::of(self.server.connect(&mut helm))
    }

    /// The CRD's fields, or `None` if it is gone or going.
    fn fields(&self, group: &str) -> Option<usize> {
        let crd = self.server.get(&format!("{CRDS}/widgets.{group}")).ok()?;
        let fields = &crd["spec"]["versions"][0]["schema"]["openAPIV3Schema"]["properties"]["spec"]
            ["properties"];
        crd["metadata"]["deletionTimestamp"].is_null().then(|| fields.as_object().unwrap().len())
    }
}

#[test]
#[ignore = "needs KUBEBUILDER_ASSETS, with helm in it"]
fn helm_does_what_we_say_on_random_changes() {
    let project = Project::empty("random-charts");
    let (cluster, mut random) =
        (Cluster { server: ApiServer::start(), project: &project }, fastrand::Rng::with_seed(24));
    let mut seen = BTreeSet::new();
    for case in 0..24 {
        // A CRD that was switched off may be there by other means, which no chart shows.
        let was = *random
            .choice(&Vec::from_iter(
                PLACES.into_iter().filter(|place| *place != Place::SwitchedOff),
            ))
            .unwrap();
        let now = *random.choice(&PLACES).unwrap();
        let fields = if random.bool() { &["name", "color"][..] } else { &["name"] };
        let (group, [old, new]) = (
            format!("case{case}.example.com"),
            ["old", "new"].map(|side| format!("{case}/{side}")),
        );
        for (chart, place, fields) in [(&old, was, &["name"][..]), (&new, now, fields)] {
            project.write(&format!("{chart}/Chart.yaml"), CHART);
            project.write(&format!("{chart}/charts/sub/Chart.yaml"), &CHART.replace("demo", "sub"));
            project.write(
                &format!("{chart}/templates/config.yaml"),
                "{apiVersion: v1, kind: ConfigMap, metadata: {name: '{{ .Release.Name }}'}}",
            );
            put(&project, chart, &group, place, fields);
        }
        let is_rendered = !matches!(now, Place::Nowhere | Place::SwitchedOff);
        if was == Place::Nowhere && !is_rendered {
            continue;
        }

        cluster.helm(&format!("install r{case} {old}")).passes();
        let upgrade = cluster.helm(&format!("upgrade r{case} {new}"));
        let observed = match cluster.fields(&group) {
            _ if upgrade.stderr.contains("invalid ownership metadata") => {
                "error chart-upgrade-refused"
            }
            None if was != Place::Nowhere => "error chart-deletes-crd",
            found if is_rendered && found != Some(fields.len()) => "warning chart-crd-not-applied",
            _ => {
                upgrade.passes();
                let (undo, verdict) = match was {
                    Place::Kept => {
                        (format!("uninstall r{case}"), "warning chart-uninstall-deletes")
                    }
                    _ => (format!("rollback r{case} 1"), "warning chart-rollback-deletes"),
                };
                cluster.helm(&undo).passes();
                if cluster.fields(&group).is_none() { verdict } else { "" }
            }
        };
        let found = of_charts(&with_helm(&project, &format!("diff {old} {new}")));
        let ours = Vec::from_iter(found.split(' ').take(2)).join(" ");
        assert_eq!(ours, observed, "{was:?} to {now:?} with {fields:?}: {found}");
        seen.insert(observed);
    }
    assert!(seen.len() >= 5, "{seen:?}");
}

#[test]
#[ignore = "needs KUBEBUILDER_ASSETS, with helm in it"]
fn the_size_of_a_release_is_estimated_within_three_percent() {
    let project = Project::empty("large-chart");
    let (cluster, mut random) =
        (Cluster { server: ApiServer::start(), project: &project }, fastrand::Rng::with_seed(1));
    let words =
        Vec::from_iter((0..2000).map(|_| String::from_iter((0..6).map(|_| random.lowercase()))));
    let mut comments = |lines: usize| {
        let mut line = |_| {
            format!(
                "# {}\n",
                Vec::from_iter((0..10).map(|_| words[random.usize(..words.len())].as_str()))
                    .join(" ")
            )
        };
        String::from_iter((0..lines).map(&mut line))
    };
    project
        .write("chart/Chart.yaml", CHART)
        .write("chart/.helmignore", "ignored.txt")
        .write("chart/ignored.txt", &comments(5000));
    put(&project, "chart", "example.com", Place::Kept, &["name"]);
    assert_eq!(of_charts(&with_helm(&project, "diff chart chart").passes()), "");

    project
        .append("chart/templates/example.com.yaml", &comments(7000))
        .write("chart/README.md", &comments(5000));
    let found = of_charts(&with_helm(&project, "diff chart chart"));
    cluster.helm("install demo chart").passes();
    let secret = cluster
        .server
        .get("/api/v1/namespaces/default/secrets/sh.helm.release.v1.demo.v1")
        .unwrap();
    let real =
        STANDARD.decode(secret["data"]["release"].as_str().unwrap()).unwrap().len() as f64 / 1024.0;
    assert!(found.starts_with("warning chart-too-large"), "{real} KiB: {found}");
    let estimate: f64 = found.split(' ').find_map(|word| word.parse().ok()).unwrap();
    assert!((estimate / real - 1.0).abs() < 0.03, "{estimate} KiB, and really {real}");

    project.append("chart/README.md", &comments(3000));
    assert!(
        of_charts(&with_helm(&project, "diff chart chart").fails())
            .starts_with("error chart-too-large")
    );
    assert!(cluster.helm("upgrade demo chart").stderr.contains("Too long"));
}
