//! The charts that `--release` finds in a repository, and how it follows them through its history.

use insta::assert_snapshot;

use crate::{
    helm::{KEEP, annotated, guarded, notes, of_charts, verdict, with_helm},
    project::{NEW, Project, Run, resource},
};

const LOCAL: &str = "name: api, repository: 'file://../api'";

/// A workspace with its snapshot, and its CRD as YAML.
pub fn workspace(name: &str) -> (Project, String) {
    let project = Project::package(name, NEW, &resource("Widget", "size: Option<i64>"));
    project.check("--accept").passes();
    let crd = project.check("render").stdout;
    (project, crd)
}

fn gate(project: &Project) -> Run {
    with_helm(project.commit(), "--release")
}

#[test]
#[ignore = "needs KUBEBUILDER_ASSETS, with helm in it"]
fn a_release_judges_the_chart_with_its_values_and_takes_a_waiver() {
    let (project, crd) = workspace("chart-release");
    let by_mode = guarded(r#"eq .Values.mode "all""#, &crd);
    project.chart(
        "chart",
        "demo",
        &[("templates/crd.yaml", &by_mode), ("values.yaml", "mode: few")],
    );
    assert_snapshot!(of_charts(&gate(project.release("v1.0.0")).fails()), @"error chart-not-checked chart/Chart.yaml the upgrade of the chart `demo` was not checked for `widgets.example.com`, which its values leave out, and no switch turns on");

    project.write("crd-check.toml", "[chart-values]\ndemo = ['ci.yaml']\n");
    assert_snapshot!(with_helm(&project, "--release").cannot_check(), @"
    error: crd-check.toml:2: there is no file `ci.yaml`
    help: name it from the folder of crd-check.toml
    ");
    project.write("ci.yaml", "mode: all").release("v1.1.0");
    assert_eq!(of_charts(&with_helm(&project, "--release").passes()), "");

    // HEAD is the release, and only the chart and its values have changed since.
    project.chart("chart", "demo", &[("crds/crd.yaml", &crd)]).write("ci.yaml", "{}");
    let before = (project.files(), project.git("status --porcelain"));
    let run = with_helm(&project, "--release").fails();
    assert_eq!((project.files(), project.git("status --porcelain")), before);
    assert_snapshot!(of_charts(&run), @"error chart-deletes-crd chart/crds/crd.yaml in the chart `demo`, the CRD was a template, and is now in `crds/`; `helm upgrade` deletes it, with all its objects");
    assert_eq!(run.report()["baseline"], "v1.1.0");
    let waiver = run.table("findings", "waive_with").replace("<why this is worth it>", "Unused.");
    with_helm(project.append("crd-check.toml", &waiver), "--release --deny warnings").passes();

    project.write("chart/templates/name.yaml", "name: {{ required \"set a name\" .Values.name }}");
    assert_snapshot!(of_charts(&gate(&project).fails()), @"error chart-not-checked chart/Chart.yaml the upgrade of the chart `demo` was not checked: `helm template` fails: execution error at (demo/templates/name.yaml:1:9): set a name");
}

#[test]
#[ignore = "needs KUBEBUILDER_ASSETS, with helm in it"]
fn the_chart_that_users_install_is_judged_for_its_dependencies() {
    let (project, crd) = workspace("chart-parent");
    let api = |file: &str| project.chart("charts/api", "api", &[(file, &crd)]);
    let parent = |values: &str, entries: &[&str]| {
        project
            .chart("charts/demo", "demo", &[("values.yaml", values)])
            .depend("charts/demo", entries)
    };
    let conditional = &format!("{LOCAL}, condition: withCrds");
    api("templates/crd.yaml").chart("charts/board", "board", &[]);
    parent("withCrds: true", &[conditional, "name: board, repository: 'file://../board'"])
        .release("v1.0.0");

    let run = gate(parent("{withCrds: true, replicas: 2}", &[conditional])).passes();
    assert_eq!((&*of_charts(&run), run.table("checks", "chart").trim()), ("", "api\ndemo"));
    let mut told = vec![
        of_charts(&gate(parent("withCrds: false", &[conditional]))),
        of_charts(&gate(parent("", &[]))),
        // The repository has that chart, in that version.
        of_charts(&gate(parent("", &["name: api, repository: 'oci://charts.example.com'"]))),
    ];
    parent("", &[LOCAL]);
    told.push(of_charts(&gate(api("crds/crd.yaml"))));
    assert_snapshot!(told.join("\n"), @"
    error chart-deletes-crd charts/api/templates/crd.yaml in the chart `demo`, the CRD was a template, and is now not rendered; `helm upgrade` deletes it, with all its objects
    error chart-deletes-crd charts/api/templates/crd.yaml in the chart `demo`, the CRD was a template, and is now not rendered; `helm upgrade` deletes it, with all its objects

    error chart-deletes-crd charts/api/crds/crd.yaml in the chart `demo`, the CRD was a template, and is now in `crds/`; `helm upgrade` deletes it, with all its objects
    ");
}

#[test]
#[ignore = "needs KUBEBUILDER_ASSETS, with helm in it"]
fn a_chart_is_found_by_what_it_renders() {
    use base64::{Engine, engine::general_purpose::STANDARD};

    let (project, crd) = workspace("chart-hidden");
    let packed = |file: &str| {
        project
            .chart("chart", "demo", &[])
            .chart("api", "api", &[(file, &crd)])
            .pack("api", "chart")
    };
    assert_eq!(verdict(&gate(packed("templates/crd.yaml").release("v1.0.0")).passes()), "");
    assert_eq!(verdict(&gate(packed("crds/crd.yaml"))), "error chart-deletes-crd");

    let encoded = format!("{{{{ b64dec {:?} }}}}", STANDARD.encode(&crd));
    let switched = guarded(".Values.installCRDs", &crd);
    for (tag, template) in [("v2.0.0", encoded), ("v3.0.0", switched)] {
        let files = [("templates/crd.yaml", &*template), ("values.yaml", "installCRDs: false")];
        gate(project.chart("chart", "demo", &files).release(tag)).passes();
        let found = verdict(&gate(project.chart("chart", "demo", &[])));
        assert!(found.starts_with("error chart-deletes-crd"), "{found}");
    }
}

#[test]
fn a_chart_without_our_crds_needs_no_helm() {
    let (project, crd) = workspace("chart-unrelated");
    let foreign = crd.replace("example.com", "example.org");
    project.chart(
        "chart",
        "demo",
        &[("templates/a.yaml", "{{ fail \"no\" }}"), ("crds/a.yaml", &foreign)],
    );
    let run = project.release("v1.0.0").release("v1.1.0").commit().json("--release").passes();
    assert_eq!((&*of_charts(&run), run.table("checks", "chart").trim()), ("", ""));
}

#[test]
#[ignore = "needs KUBEBUILDER_ASSETS, with helm in it"]
fn a_chart_that_is_renamed_is_followed_and_one_that_is_gone_is_a_gap() {
    let (project, crd) = workspace("chart-renamed");
    let with_crd = [("templates/crd.yaml", &*crd)];
    project.chart("chart", "demo", &with_crd).release("v1.0.0").git("rm -r chart");
    let mut told = vec![of_charts(&gate(&project).fails())];
    assert_eq!(
        verdict(&gate(project.chart("charts/operator", "operator", &with_crd)).passes()),
        ""
    );
    told.push(of_charts(&gate(project.chart("charts/operator", "operator", &[])).fails()));
    told.push(of_charts(&gate(project.chart("charts/agent", "agent", &[])).fails()));
    assert_snapshot!(told.join("\n"), @"
    error chart-not-checked chart/Chart.yaml the upgrade of the chart `demo` was not checked: it shipped `widgets.example.com`, and is gone
    error chart-deletes-crd chart/templates/crd.yaml the chart `demo` is now `operator`, and in the chart `operator`, the CRD was a template, and is now not rendered; `helm upgrade` deletes it, with all its objects
    error chart-not-checked chart/Chart.yaml the upgrade of the chart `demo` was not checked: it shipped `widgets.example.com`, and is gone
    ");
}

#[test]
#[ignore = "needs KUBEBUILDER_ASSETS, with helm in it"]
fn a_chart_is_found_in_a_hidden_folder_and_beside_the_workspace() {
    let (project, crd) = workspace("chart-elsewhere");
    let nested = project.nest("operator");
    project.chart(".helm", "demo", &[("templates/crd.yaml", &crd)]).release("v1.0.0");
    project.chart("../released", "demo", &[("templates/crd.yaml", &crd)]);
    project.chart(".helm", "demo", &[("crds/crd.yaml", &crd)]).commit();
    for baseline in ["--release", "--against ../../released"] {
        let found = of_charts(&with_helm(&nested, baseline));
        assert!(found.starts_with("error chart-deletes-crd ../.helm/crds/crd.yaml"), "{found}");
    }
}

#[test]
#[ignore = "needs KUBEBUILDER_ASSETS, with helm in it"]
fn a_first_release_is_upgraded_to_itself() {
    let (project, crd) = workspace("chart-first");
    let found = |template: &str| {
        verdict(&gate(project.chart("chart", "demo", &[("templates/crd.yaml", template)])))
    };
    assert_eq!(found(&crd), "");
    assert_eq!(found(&guarded(".Release.IsInstall", &crd)), "error chart-deletes-crd");
}

#[test]
#[ignore = "needs KUBEBUILDER_ASSETS, with helm in it"]
fn the_notes_name_the_release_that_may_not_be_skipped() {
    let (project, crd) = workspace("chart-history");
    let (kept, gadgets) = (annotated(&crd, KEEP), crd.replace("widgets", "gadgets"));
    let behind_a_switch = |crd: &str| guarded(".Values.gadgets", crd);
    let release =
        |tag: &str, files: &[(&str, &str)]| project.chart("chart", "demo", files).release(tag);
    release(
        "v0.9.0",
        &[("templates/a.yaml", &crd), ("templates/b.yaml", &behind_a_switch(&gadgets))],
    );
    release(
        "v0.9.1",
        &[
            ("templates/a.yaml", &crd),
            ("templates/b.yaml", &behind_a_switch(&annotated(&gadgets, KEEP))),
        ],
    );
    release("v1.0.0", &[("templates/a.yaml", &crd)]);
    release("v1.1.0", &[("templates/a.yaml", &kept)]);
    release("v1.2.0", &[("templates/a.yaml", &kept)]);
    let run = gate(project.chart("chart", "demo", &[("crds/a.yaml", &crd)])).passes();
    assert_snapshot!(of_charts(&run), @"
    note chart-skip-deletes chart/templates/b.yaml with `gadgets=true`, in v0.9.0 of the chart `demo`, the CRD was a template without `keep`, and it is now not rendered; for users who skip v0.9.1, `helm upgrade` deletes it, with all its objects
    note chart-skip-deletes chart/crds/a.yaml in v1.0.0 of the chart `demo`, the CRD was a template without `keep`, and it is now in `crds/`; for users who skip v1.1.0, `helm upgrade` deletes it, with all its objects
    ");
    assert_snapshot!(notes(&project, "--release"), @"
    ## Upgrading from v1.2.0

    ### Before you upgrade

    1. **Do not skip v0.9.1.** `helm upgrade` from v0.9.0 deletes `gadgets.example.com` with all objects. If you run v0.9.0 or earlier, upgrade to v0.9.1 first, or run:

       ```sh
       kubectl annotate crd gadgets.example.com helm.sh/resource-policy=keep --overwrite
       ```

    2. **Do not skip v1.1.0.** `helm upgrade` from v1.0.0 deletes `widgets.example.com` with all objects. If you run v1.0.0 or earlier, upgrade to v1.1.0 first, or run:

       ```sh
       kubectl annotate crd widgets.example.com helm.sh/resource-policy=keep --overwrite
       ```

    ### Rolling back

    A rollback works, at this cost:

    - **`helm rollback` fails under Helm 3,** without loss, once `keep` has saved `widgets.example.com`. Run `helm upgrade` with the old chart instead.
    ");

    // It holds in later releases too, until those before it are said to be unpublished.
    assert_eq!(of_charts(&gate(project.release("v2.0.0"))), of_charts(&run));
    project.write("crd-check.toml", "release.skip = ['v0.*', 'v1.0.0']");
    assert_eq!(of_charts(&gate(&project)), "");

    release("v0.1.0", &[("templates/a.yaml", &crd), ("templates/b.yaml", "{{ fail \"no\" }}")]);
    project.write("crd-check.toml", "release.skip = ['v0.9.*', 'v1.0.0']");
    assert_snapshot!(of_charts(&gate(project.chart("chart", "demo", &[("crds/a.yaml", &crd)])).passes()), @"note chart-not-checked chart/Chart.yaml upgrades of the chart `demo` from v0.1.0 and earlier were not tried: `helm template` fails: execution error at (demo/templates/b.yaml:1:3): no");
}

#[test]
#[ignore = "needs KUBEBUILDER_ASSETS, with helm in it"]
fn no_release_is_named_whose_own_upgrade_deletes_the_crd() {
    let (project, crd) = workspace("chart-no-stopover");
    let renamed = guarded(".Values.withCrds", &annotated(&crd, KEEP));
    for (tag, template) in [("v1.0.0", &guarded(".Values.crds", &crd)), ("v1.1.0", &renamed)] {
        project.chart("chart", "demo", &[("templates/a.yaml", template)]).release(tag);
    }
    let notes = notes(project.commit(), "--release");
    assert!(
        notes.contains("1. **If you run v1.0.0 or earlier, protect your objects.**"),
        "{notes}"
    );
}
