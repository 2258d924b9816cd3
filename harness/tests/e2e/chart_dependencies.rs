//! Charts that bring a CRD through a dependency, or have one that cannot be had.

use insta::assert_snapshot;

use crate::{
    helm::{crd, guarded, of_charts, verdict, with_helm},
    project::Project,
};

const DIFF: &str = "diff old/demo new/demo";
const LOCAL: &str = "name: api, repository: 'file://../api'";
const CACHE: &str = "name: cache, repository: 'oci://charts.example.com'";

/// The CRD is a template in `old/`, and in this file in `new/`.
fn sides(now: &str) -> [(&'static str, &str); 2] {
    [("old", "templates/crd.yaml"), ("new", now)]
}

#[test]
#[ignore = "needs KUBEBUILDER_ASSETS, with helm in it"]
fn a_crd_is_followed_into_every_kind_of_dependency() {
    let project = Project::empty("chart-dependencies");
    type Arrange = fn(&Project, &str, &str);
    let kinds: [Arrange; 6] = [
        // The last of two `dependencies` counts.
        |project, demo, _| _ = project.depend(demo, &[CACHE]).depend(demo, &[LOCAL]),
        |project, demo, _| {
            _ = project
                .depend(demo, &[&format!("{LOCAL}, alias: other, condition: crds")])
                .write(&format!("{demo}/values.yaml"), "crds: false")
        },
        |project, demo, api| _ = project.pack(api, demo),
        |project, demo, _| {
            let middle = demo.replace("demo", "middle");
            project.chart(&middle, "middle", &[]).depend(&middle, &[LOCAL]);
            project.depend(demo, &["name: middle, repository: 'file://../middle'"]);
        },
        |project, demo, api| {
            let middle = demo.replace("demo", "middle");
            project.chart(&middle, "middle", &[]).pack(api, &middle).pack(&middle, demo);
        },
        // The dependency is not what the parent's `.helmignore` is about, and has a later version.
        |project, demo, api| {
            project.write(&format!("{demo}/.helmignore"), "crd.yaml");
            project.write(
                &format!("{demo}/requirements.yaml"),
                &format!("dependencies: [{{version: 1.0.0, {LOCAL}}}]"),
            );
            project.edit(&format!("{api}/Chart.yaml"), "1.0.0", "1.1.0-dev");
        },
    ];
    let found = |arrange: Arrange, now: &str| {
        for (side, file) in sides(now) {
            let [demo, api] = ["demo", "api"].map(|name| format!("{side}/{name}"));
            arrange(
                project.chart(&demo, "demo", &[]).chart(&api, "api", &[(file, &crd(&[]))]),
                &demo,
                &api,
            );
        }
        let before = project.git("ls-files --others");
        let found = of_charts(&with_helm(&project, DIFF));
        assert_eq!(project.git("ls-files --others"), before);
        found
    };
    for arrange in kinds {
        assert_eq!(found(arrange, "templates/crd.yaml"), "");
    }
    assert_snapshot!(kinds.map(|arrange| found(arrange, "crds/crd.yaml")).join("\n"), @"
    error chart-deletes-crd new/api/crds/crd.yaml in the chart `demo`, the CRD was a template, and is now in `crds/`; `helm upgrade` deletes it, with all its objects
    error chart-deletes-crd new/api/crds/crd.yaml with `crds=true`, in the chart `demo`, the CRD was a template, and is now in `crds/`; `helm upgrade` deletes it, with all its objects
    error chart-deletes-crd new/demo/charts/api-1.0.0.tgz in the chart `demo`, the CRD was a template, and is now in `crds/`; `helm upgrade` deletes it, with all its objects
    error chart-deletes-crd new/api/crds/crd.yaml in the chart `demo`, the CRD was a template, and is now in `crds/`; `helm upgrade` deletes it, with all its objects
    error chart-deletes-crd new/demo/charts/middle-1.0.0.tgz in the chart `demo`, the CRD was a template, and is now in `crds/`; `helm upgrade` deletes it, with all its objects
    error chart-deletes-crd new/api/crds/crd.yaml in the chart `demo`, the CRD was a template, and is now in `crds/`; `helm upgrade` deletes it, with all its objects
    ");
}

#[test]
#[ignore = "needs KUBEBUILDER_ASSETS, with helm in it"]
fn an_archive_from_an_earlier_build_does_not_hide_the_folder() {
    let project = Project::empty("chart-stale-archive");
    for (side, file) in sides("crds/crd.yaml") {
        let [demo, api] = ["demo", "api"].map(|name| format!("{side}/{name}"));
        project.chart(&demo, "demo", &[]).depend(&demo, &[LOCAL]);
        project.chart(&api, "api", &[("templates/crd.yaml", &crd(&[]))]).pack(&api, &demo);
        project.chart(&api, "api", &[(file, &crd(&[]))]);
    }
    assert_eq!(verdict(&with_helm(&project, DIFF)), "error chart-deletes-crd");
}

#[test]
#[ignore = "needs KUBEBUILDER_ASSETS, with helm in it"]
fn a_missing_dependency_does_not_stop_the_charts_own_crds_from_being_judged() {
    let project = Project::empty("chart-remote");
    let labelled = crd(&[]).replacen(
        "\nmetadata:\n",
        "\nmetadata:\n  labels: {{ include \"cache.labels\" . }}\n",
        1,
    );
    let found = |now: &str| {
        for (side, file) in sides(now) {
            let text = if file.starts_with("crds") { &crd(&[]) } else { &labelled };
            let files = [
                (file, text.as_str()),
                ("templates/port.yaml", "port: {{ .Values.cache.service.port }}"),
                ("templates/host.yaml", "host: {{ template \"cache.host\" .Subcharts.cache }}"),
            ];
            let demo = format!("{side}/demo");
            project.chart(&demo, "demo", &files).depend(&demo, &[CACHE]);
        }
        with_helm(&project, DIFF)
    };
    assert_snapshot!(of_charts(&found("templates/crd.yaml").passes()), @"note chart-not-checked new/demo/Chart.yaml the chart `demo` was checked without `cache`, which cannot be had offline");
    assert_eq!(verdict(&found("crds/crd.yaml")), "error chart-deletes-crd, note chart-not-checked");
}

#[test]
#[ignore = "needs KUBEBUILDER_ASSETS, with helm in it"]
fn a_missing_dependency_that_may_decide_about_a_crd_is_a_gap() {
    let (project, plain) = (Project::empty("chart-missing"), crd(&[]));
    let found = |sides: [(&str, &[&str]); 2]| {
        for (demo, (template, entries)) in ["old/demo", "new/demo"].into_iter().zip(sides) {
            let other = plain.replace("widgets", "gadgets");
            let files = [("templates/crd.yaml", template), ("crds/gadgets.yaml", &other)];
            project.chart(demo, "demo", &files).depend(demo, entries);
        }
        let found = of_charts(&with_helm(&project, DIFF));
        Vec::from_iter(found.lines().filter(|line| !line.starts_with("note"))).join("\n")
    };
    let remote_crds = &CACHE.replace("cache", "demo-crds");
    let by_a_helper = guarded(r#"include "cache.wants" ."#, &plain);
    assert_eq!(found([(&plain, &[CACHE]), (&plain, &[])]), "");
    assert_eq!(found([("", &[remote_crds]), ("", &[remote_crds])]), "");
    let told = [
        found([("", &[remote_crds]), ("", &[])]),
        found([("", &[LOCAL]), ("", &[LOCAL])]),
        found([(&plain, &[]), ("", &[CACHE])]),
        found([(&plain, &[CACHE]), (&by_a_helper, &[CACHE])]),
        found([(&plain, &[CACHE]), ("", &[CACHE])]),
    ];
    assert_snapshot!(told.join("\n"), @"
    error chart-not-checked new/demo/Chart.yaml the upgrade of the chart `demo` was not checked: its dependency `demo-crds` may hold CRDs, and cannot be had offline
    error chart-not-checked new/demo/Chart.yaml the upgrade of the chart `demo` was not checked: its dependency `api` may hold CRDs, and cannot be had offline
    error chart-not-checked new/demo/Chart.yaml the upgrade of the chart `demo` was not checked: `helm upgrade` deletes `widgets.example.com`, unless a dependency that cannot be had offline makes up for that
    error chart-not-checked new/demo/Chart.yaml the upgrade of the chart `demo` was not checked: `helm upgrade` deletes `widgets.example.com`, unless a dependency that cannot be had offline makes up for that
    error chart-deletes-crd old/demo/templates/crd.yaml in the chart `demo`, the CRD was a template, and is now not rendered; `helm upgrade` deletes it, with all its objects
    ");
}

#[test]
#[ignore = "needs KUBEBUILDER_ASSETS, with helm in it"]
fn a_dependency_that_is_broken_absent_or_circular_is_never_a_pass() {
    let project = Project::empty("chart-broken-dependencies");
    project.chart(
        "demo",
        "demo",
        &[("templates/crd.yaml", &crd(&[])), ("charts/api-1.0.0.tgz", "a pointer")],
    );
    let found = of_charts(&with_helm(&project, "diff demo demo").fails());
    assert!(
        found.starts_with("error chart-not-checked") && found.contains("api-1.0.0.tgz"),
        "{found}"
    );

    project.chart("demo", "demo", &[]).depend("demo", &[LOCAL]);
    let error = with_helm(&project, "diff demo demo").cannot_check();
    assert!(error.starts_with("error: the chart's dependency `api` cannot be had"), "{error}");

    project.chart("demo", "demo", &[("templates/crd.yaml", &crd(&[]))]).depend("demo", &[LOCAL]);
    project.chart("api", "api", &[]).depend("api", &["name: demo, repository: 'file://../demo'"]);
    assert_eq!(verdict(&with_helm(&project, "diff demo demo")), "error chart-not-checked");
}
