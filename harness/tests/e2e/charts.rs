//! The upgrade from one Helm chart to the next, as real Helm renders the two.

use std::fs;

use insta::assert_snapshot;
use serde_json::Value;

use crate::{
    helm::{CHART, Helm, KEEP, annotated, crd, of_charts, verdict, with_helm},
    project::{Project, Run, repository},
};

/// The rules whose hits and near misses are in the tests of charts.
pub const RULES: [&str; 8] = [
    "chart-crd-not-applied",
    "chart-deletes-crd",
    "chart-not-checked",
    "chart-rollback-deletes",
    "chart-skip-deletes",
    "chart-too-large",
    "chart-uninstall-deletes",
    "chart-upgrade-refused",
];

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

#[test]
#[ignore = "needs KUBEBUILDER_ASSETS, with helm in it"]
fn a_crd_is_judged_however_the_template_brings_it_in() {
    let project = Project::empty("chart-shapes");
    let crd = |plural: &str| crd(&[]).replace("widgets", plural);
    let kept = annotated(&crd("widgets"), KEEP);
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
    error chart-deletes-crd new/templates/crds.yaml in the chart `demo`, the CRD was a template, and is now rendered only by a first install; `helm upgrade` deletes it, with all its objects
    error chart-deletes-crd new/templates/crds.yaml in the chart `demo`, the CRD was a template, and is now an upgrade hook; `helm upgrade` deletes it, with all its objects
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
fn a_hook_deletes_a_crd_unless_that_is_kept_when_helm_looks() {
    let project = Project::empty("chart-hooks");
    let cases = [
        (KEEP, "helm.sh/hook: 'pre-install,pre-upgrade'", "error chart-deletes-crd"),
        (KEEP, "helm.sh/hook: post-upgrade", "warning chart-upgrade-refused"),
        (KEEP, "helm.sh/hook: pre-install", ""),
        (KEEP, &format!("{KEEP}, example.com/team: bakers"), ""),
        ("", &format!("{KEEP}, helm.sh/hook: pre-upgrade"), "warning chart-upgrade-refused"),
        ("", &format!("{KEEP}, helm.sh/hook: post-upgrade"), "error chart-deletes-crd"),
    ];
    for (old, new, expected) in cases {
        for (side, annotations) in [("old", old), ("new", new)] {
            project.chart(
                side,
                "demo",
                &[("templates/crd.yaml", &annotated(&crd(&[]), annotations))],
            );
        }
        assert_eq!(verdict(&with_helm(&project, "diff old new")), expected, "{old} to {new}");
    }
}

#[test]
#[ignore = "needs KUBEBUILDER_ASSETS, with helm in it"]
fn the_files_that_we_ignore_are_those_that_helm_ignores() {
    let project = Project::empty("chart-ignores");
    let files = ["a.yaml", "b.yaml", "ab.yaml", "sub/a.yaml", "sub/deep/c.yaml", ".hidden.yaml"];
    let rules = [
        "",
        "a.yaml",
        "/a.yaml",
        "templates/a.yaml",
        "/templates/?.yaml",
        "[ab].yaml",
        "[^a].yaml",
        "sub/",
        "a.yaml/",
        "deep",
        "templates/*/a.yaml",
        "a*",
        "\\a.yaml",
        "# a.yaml",
        "\u{feff}b.yaml \r\nc.*\r\n",
        "!*[ls]",
    ];
    let plural = |file: &str| file.replace(['/', '.'], "") + "s";
    project.chart("old", "demo", &[]);
    for file in files {
        project
            .write(&format!("old/templates/{file}"), &crd(&[]).replace("widgets", &plural(file)));
    }
    project.chart("new", "demo", &[("templates/crd.yaml", &crd(&[]))]);
    for rule in rules {
        project.write("old/.helmignore", rule);
        let rendered = Run::of(&mut Helm::Four.command(&project, "template old")).passes().stdout;
        let findings = with_helm(&project, "diff old new").findings();
        for name in files.map(|file| format!(" {}.example.com", plural(file))) {
            let is_deleted = findings.contains(&format!("chart-deletes-crd{name}"));
            assert_eq!(is_deleted, rendered.contains(&name), "{name} under {rule:?}");
        }
        assert!(!findings.contains("chart-not-checked"), "{rule:?}: {findings}");
    }
}

#[test]
#[ignore = "needs KUBEBUILDER_ASSETS, with helm in it"]
fn helm_contacts_nothing_that_the_environment_names() {
    let project = Project::empty("chart-environment");
    let listener = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    listener.set_nonblocking(true).unwrap();
    let address = listener.local_addr().unwrap();
    let schema = format!(r#"{{"$ref": "http://{address}/schema.json"}}"#);
    let remote = format!("name: cache, repository: 'http://{address}/charts'");
    for (side, file) in [("old", "templates/crd.yaml"), ("new", "crds/crd.yaml")] {
        project.chart(side, "demo", &[(file, &crd(&[])), ("values.schema.json", &schema)]);
        project.depend(side, &[&remote]);
    }
    for helm in [Helm::Three, Helm::Four] {
        let run = Run::of(helm.checker(&project, "diff old new --format json").envs([
            ("HELM_DRIVER", "sql".to_owned()),
            (
                "HELM_DRIVER_SQL_CONNECTION_STRING",
                format!("postgresql://{address}/a?connect_timeout=1"),
            ),
            ("HELM_KUBEAPISERVER", format!("http://{address}")),
            ("KUBERNETES_MASTER", format!("http://{address}")),
        ]));
        assert_eq!(verdict(&run), "error chart-deletes-crd, note chart-not-checked");
        assert!(listener.accept().is_err(), "{helm:?}");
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
