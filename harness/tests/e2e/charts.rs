//! The upgrade from one Helm chart to the next, as real Helm renders the two.

use std::{env, fs};

use insta::assert_snapshot;
use serde_json::Value;

use crate::project::{NEW, Project, Run, path_with, repository, resource};

/// The rules whose hits and near misses are here and in `charts_with_helm`.
pub const RULES: [&str; 7] = [
    "chart-crd-not-applied",
    "chart-deletes-crd",
    "chart-not-checked",
    "chart-rollback-deletes",
    "chart-too-large",
    "chart-uninstall-deletes",
    "chart-upgrade-refused",
];

pub const CHART: &str = "apiVersion: v2\nname: demo\nversion: 1.0.0\n";

pub fn with_helm(project: &Project, arguments: &str) -> Run {
    let path = path_with(env::var_os("KUBEBUILDER_ASSETS").unwrap());
    Run::of(project.checker(&format!("{arguments} --format json")).env("PATH", path))
}

pub fn of_charts(run: &Run) -> String {
    let table = run.table("findings", "group severity rule file message");
    Vec::from_iter(table.lines().filter_map(|line| line.strip_prefix("chart "))).join("\n")
}

#[test]
#[ignore = "needs KUBEBUILDER_ASSETS, with helm in it"]
fn each_recorded_harm_is_found_and_no_safe_upgrade_is_flagged() {
    let cases = fs::read_to_string(repository().join("harness/tests/corpus/charts.jsonl")).unwrap();
    let mut told = String::new();
    for case in cases.lines().map(|line| serde_json::from_str::<Value>(line).unwrap()) {
        let project = Project::empty("recorded-charts");
        for side in ["old", "new"] {
            for (file, text) in case[side].as_object().unwrap() {
                project.write(&format!("{side}/{file}"), text.as_str().unwrap());
            }
        }
        let found = of_charts(&with_helm(&project, "diff old/chart new/chart"));
        let observed = &case["observed"];
        let is_grave = observed["upgrade"] != "ok" || observed["crd_after_upgrade"] == "gone";
        assert_eq!(found.contains("error "), is_grave, "{}: {found}", case["name"]);
        assert_eq!(found.is_empty(), case["verdict"] == "safe", "{}: {found}", case["name"]);
        told.extend(found.lines().map(|line| format!("{line}\n")));
    }
    assert_snapshot!(told, @"
    error chart-deletes-crd new/chart/crds/widgets.yaml in the chart `demo`, the CRD was a template, and is now in `crds/`; `helm upgrade` deletes it, with all its objects
    error chart-upgrade-refused new/chart/templates/widgets.yaml in the chart `demo`, the CRD was in `crds/`, and is now a template; `helm upgrade` fails with `invalid ownership metadata`
    warning chart-crd-not-applied new/chart/crds/widgets.yaml the CRD changed, and in the chart `demo` it is in `crds/`; clusters keep the old CRD; manifests that set `spec.color` are refused, or lose the value
    warning chart-crd-not-applied new/chart/crds/gadgets.yaml the CRD is new, and in the chart `demo` it is in `crds/`; the upgrade does not create it, so the operator's watch gets 404
    warning chart-rollback-deletes new/chart/templates/gadgets.yaml in the chart `demo`, the CRD was not rendered, and is now a template; `helm rollback` deletes it, with all its objects
    error chart-deletes-crd new/chart/charts/x/crds/widgets.yaml in the chart `demo`, the CRD was a template, and is now in `crds/`; `helm upgrade` deletes it, with all its objects
    error chart-deletes-crd old/chart/templates/widgets.yaml in the chart `demo`, the CRD was a template, and is now not rendered; `helm upgrade` deletes it, with all its objects
    warning chart-deletes-crd new/chart/templates/widgets.yaml with the last release's values, the chart `demo` no longer renders the CRD; `helm upgrade --reuse-values` deletes it, with all its objects
    error chart-deletes-crd new/chart/templates/widgets.yaml in the chart `demo`, the CRD was a template, and is now an upgrade hook; `helm upgrade` deletes it, with all its objects
    error chart-deletes-crd old/chart/templates/widgets.yaml in the chart `demo`, the CRD was a template, and is now not rendered; `helm upgrade` deletes it, with all its objects
    error chart-deletes-crd old/chart/templates/gadgets.yaml in the chart `demo`, the CRD was a template, and is now not rendered; `helm upgrade` deletes it, with all its objects
    ");
}

/// A released workspace whose chart renders its CRD if a value says so.
fn released(name: &str) -> Project {
    let project = Project::package(name, NEW, &resource("Widget", "size: Option<i64>"));
    let settings = "[[manifest]]\npath = 'chart/templates/crd.yaml'\nheader = '{{- if .Values.crds }}'\nfooter = '{{- end }}'\n";
    project
        .write("chart/Chart.yaml", CHART)
        .write("chart/values.yaml", "crds: false")
        .write("crd-check.toml", settings);
    project.check("--accept").passes();
    project.release("v1.0.0");
    project
}

#[test]
#[ignore = "needs KUBEBUILDER_ASSETS, with helm in it"]
fn a_release_judges_the_chart_with_its_values_and_takes_a_waiver() {
    let project = released("chart-release");
    project.commit();
    assert_snapshot!(of_charts(&with_helm(&project, "--release").fails()), @"error chart-not-checked chart/Chart.yaml the upgrade of the chart `demo` was not checked for `widgets.example.com`, which its values leave out");

    project.append("crd-check.toml", "[chart-values]\ndemo = ['ci.yaml']\n");
    assert_snapshot!(with_helm(&project, "--release").cannot_check(), @"
    error: crd-check.toml:6: there is no file `ci.yaml`
    help: name it from the folder of crd-check.toml
    ");
    project.write("ci.yaml", "crds: true").release("v1.1.0");
    assert_eq!(of_charts(&with_helm(&project, "--release").passes()), "");

    // HEAD is the release, and only the chart has changed since.
    project.git("mv chart/templates chart/crds");
    project.write("crd-check.toml", "[chart-values]\ndemo = ['ci.yaml']\n");
    project.write("chart/crds/crd.yaml", &project.check("render").stdout);
    let before = project.files();
    let run = with_helm(&project, "--release").fails();
    assert_eq!(project.files(), before);
    assert_snapshot!(of_charts(&run), @"error chart-deletes-crd chart/crds/crd.yaml in the chart `demo`, the CRD was a template, and is now in `crds/`; `helm upgrade` deletes it, with all its objects");
    let waiver = run.report()["findings"][0]["waive_with"]
        .as_str()
        .unwrap()
        .replace("<why this is worth it>", "Unused.");
    project.append("crd-check.toml", &waiver);
    with_helm(&project, "--release --deny warnings").passes();

    project.write("chart/templates/name.yaml", "name: {{ required \"set a name\" .Values.name }}");
    assert_snapshot!(of_charts(&with_helm(&project, "--release").fails()), @"error chart-not-checked chart/Chart.yaml the upgrade of the chart `demo` was not checked: `helm template` fails: execution error at (demo/templates/name.yaml:1:9): set a name");
}

#[test]
#[ignore = "needs KUBEBUILDER_ASSETS, with helm in it"]
fn a_crd_is_judged_however_the_template_brings_it_in() {
    let project = Project::empty("chart-shapes");
    let crd = |plural: &str| {
        serde_yaml::to_string(&crate::versions::widgets(&[(
            "v1",
            serde_json::json!({ "type": "object" }),
        )]))
        .unwrap()
        .replace("widgets", plural)
    };
    let kept = crd("widgets")
        .replace("\nmetadata:\n", "\nmetadata:\n  annotations: {helm.sh/resource-policy: keep}\n");
    let found = |old: &str, new: &str| {
        for (side, template) in [("old", old), ("new", new)] {
            project
                .write(&format!("{side}/Chart.yaml"), CHART)
                .write(&format!("{side}/templates/crds.yaml"), template);
            project.write(
                &format!("{side}/templates/_crd.tpl"),
                &format!("{{{{ define \"crd\" }}}}{}{{{{ end }}}}", crd("widgets")),
            );
        }
        of_charts(&with_helm(&project, "diff old new")) + "\n"
    };
    let include = "{{ include \"crd\" . }}";
    assert_eq!(found(&crd("widgets"), include), "\n");
    let told = [
        found(&kept, include),
        found(
            &format!("{}---\n{}", crd("widgets"), crd("gadgets")),
            &(crd("widgets") + &crd("gadgets")),
        ),
        found(include, "{{ if .Release.IsInstall }}\n{{ include \"crd\" . }}\n{{ end }}"),
        found(&kept, &kept.replace("resource-policy: keep", "hook: pre-upgrade")),
    ];
    assert_snapshot!(told.concat(), @"
    warning chart-uninstall-deletes new/templates/crds.yaml in the chart `demo`, the CRD lost `helm.sh/resource-policy: keep`; `helm uninstall` now deletes it, with all its objects
    error chart-deletes-crd old/templates/crds.yaml in the chart `demo`, the CRD was a template, and is now not rendered; `helm upgrade` deletes it, with all its objects
    error chart-deletes-crd old/templates/crds.yaml in the chart `demo`, the CRD was a template, and is now not rendered; `helm upgrade` deletes it, with all its objects
    warning chart-upgrade-refused new/templates/crds.yaml in the chart `demo`, the CRD is an upgrade hook; with Helm 3, the upgrade fails with `already exists`
    ");
}

#[test]
#[ignore = "needs KUBEBUILDER_ASSETS, with helm in it"]
fn the_examples_chart_keeps_its_crd_even_if_it_is_dropped() {
    let (project, example) =
        (Project::empty("chart-example"), repository().join("examples/node-set/chart"));
    for file in ["Chart.yaml", "values.yaml", "templates/crd.yaml"] {
        project.write(&format!("old/{file}"), &fs::read_to_string(example.join(file)).unwrap());
    }
    project.write("new/Chart.yaml", CHART);
    assert_eq!(with_helm(&project, "diff old old").passes().findings(), "");
    assert_eq!(
        with_helm(&project, "diff old new").fails().findings().trim(),
        "error crd-removed nodesets.infra.example.com"
    );
}

#[test]
#[ignore = "needs KUBEBUILDER_ASSETS, with helm in it"]
fn a_template_that_asks_the_cluster_about_its_crd_is_a_gap() {
    let crd = serde_yaml::to_string(&crate::versions::widgets(&[(
        "v1",
        serde_json::json!({ "type": "string" }),
    )]))
    .unwrap();
    let conditions = [
        (r#"not (lookup "apiextensions.k8s.io/v1" "CustomResourceDefinition" "" "a")"#, true),
        (r#"not (.Capabilities.APIVersions.Has "example.com/v1")"#, true),
        ("eq .Release.Revision 1", true),
        (r#".Capabilities.APIVersions.Has "apps/v1""#, false),
        ("not .Values.lookup", false),
    ];
    for (condition, is_a_gap) in conditions {
        let project = Project::empty("chart-asks");
        let template = format!("{{{{ if {condition} }}}}\n{crd}{{{{ end }}}}\n");
        project.write("chart/Chart.yaml", CHART).write("chart/templates/crd.yaml", &template);
        let found = of_charts(&with_helm(&project, "diff chart chart"));
        assert_eq!(found.starts_with("error chart-not-checked"), is_a_gap, "{condition}: {found}");
    }
}

#[test]
fn without_helm_the_chart_is_a_gap_and_the_crds_are_still_compared() {
    let project = Project::empty("chart-without-helm");
    for (side, kind) in [("old", "integer"), ("new", "string")] {
        let crd = crate::versions::widgets(&[("v1", serde_json::json!({ "type": kind }))]);
        project
            .write(&format!("{side}/Chart.yaml"), CHART)
            .write(&format!("{side}/crds/crd.json"), &crd.to_string());
    }
    let run =
        Run::of(project.checker("diff old new --format json").env("PATH", &project.root)).fails();
    assert!(run.findings().contains("type-changed"));
    assert!(of_charts(&run).starts_with("error chart-not-checked new/Chart.yaml the upgrade of the chart `demo` was not checked: could not run `helm`"));

    fs::remove_dir_all(project.root.join("new/crds")).unwrap();
    assert!(
        Run::of(project.checker("diff old new").env("PATH", &project.root))
            .cannot_check()
            .contains("could not run `helm`")
    );
}
