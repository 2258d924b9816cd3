//! Upgrade notes that a maintainer can publish as they are.

use insta::assert_snapshot;
use serde_json::{Value, json};

use crate::{
    bakery::{crd, crd_in, described, list, object, text, texts, version, with},
    helm::{self, KEEP, annotated, guarded},
    project::{NEW, OLD, Project, resource},
};

const NOTES: &str = "diff old.yaml new.yaml --format notes";

fn between(name: &str, old: &[Value], new: &[Value]) -> Project {
    let project = Project::empty(name);
    project.crds("old.yaml", old).crds("new.yaml", new);
    project
}

/// Without the last section.
fn notes(project: &Project) -> String {
    project.check(NOTES).stdout.split("\n### Rolling back").next().unwrap().to_owned()
}

#[test]
fn a_change_to_an_embedded_type_is_one_line() {
    let side = |probe: &str, own: &str| {
        ["Oven", "Kiln", "Grill"].map(|kind| {
            let probe = texts(probe);
            let mut spec = texts(if kind == "Kiln" { own } else { "" });
            spec["properties"]["heat"] = probe.clone();
            spec["properties"]["trays"] = list(&object(json!({ "check": probe })));
            crd(kind, &spec)
        })
    };
    let project = between(
        "publish-embedded",
        &side("path legacyPort", ""),
        &side("path timeout tries", "glaze"),
    );
    assert_snapshot!(notes(&project), @"
    ## Upgrade notes

    ### Before you upgrade

    1. **Save the values of removed fields.** The new CRDs hide them at once, and the next write erases them.

       ```sh
       kubectl get grills.example.com,kilns.example.com,ovens.example.com --all-namespaces --output yaml > before-upgrade.yaml
       ```

    2. **Apply the new CRDs,** and do not start the new operator yet. The old CRDs refuse the new fields and values.

    3. **Edit your manifests and objects,** if they use anything that is now refused or lost.

    ### What is now refused or lost

    - **Grill, Kiln, Oven** `spec.heat.legacyPort` and `spec.trays[*].check.legacyPort`: removed. Stored objects lose the value, and manifests that set it are refused.

    ### What is new

    - **Grill, Kiln, Oven** `timeout` and `tries` in `spec.heat` and `spec.trays[*].check`.
    - **Kiln** `spec.glaze`.
    ");
}

#[test]
fn a_new_field_has_its_first_sentence_while_there_is_room() {
    let few = object(json!({
        "warmUp": described("How long to wait, e.g. `1. s`\nor more. It is rounded."),
        "fan": with(described("Which <b>fan</b> to use\nDefaults to the first"), json!({ "default": "left" })),
        "lamp": described("# A [lamp](https://example.com/lamp) for @all\n\nMore."),
    }));
    assert_snapshot!(notes(&between("publish-few", &[crd("Oven", &texts(""))], &[crd("Oven", &few)])), @r#"
    ## Upgrade notes

    As far as the CRDs show, there is nothing to do before you upgrade.

    ### What is new

    - **Oven** `spec.fan`: Which &lt;b&gt;fan&lt;/b&gt; to use. The default is `"left"`.
    - **Oven** `spec.lamp`: **A [lamp](https://example.com/lamp) for @&#8288;all**.
    - **Oven** `spec.warmUp`: How long to wait, e.g. `1. s` or more.
    "#);

    let many = object(
        (10..22).map(|at| (format!("nozzle{at}"), described(&format!("The {at}th.")))).collect(),
    );
    let side = |burner: &Value, kiln: Value| {
        [crd("Oven", &object(json!({ "burner": burner }))), crd("Kiln", &object(kiln))]
    };
    let new = side(&many, json!({ "glaze": described("The finish.") }));
    assert_snapshot!(notes(&between("publish-many", &side(&texts(""), json!({})), &new)), @"
    ## Upgrade notes

    As far as the CRDs show, there is nothing to do before you upgrade.

    ### What is new

    - **Kiln** `spec.glaze`: The finish.
    - **Oven** `nozzle10`, `nozzle11`, `nozzle12`, `nozzle13`, `nozzle14`, `nozzle15`, `nozzle16`, `nozzle17`, `nozzle18`, `nozzle19`, `nozzle20` and `nozzle21` in `spec.burner`.
    ");
}

#[test]
fn a_release_of_additions_fits_on_one_screen() {
    let side = |fields: fn(usize) -> String| {
        Vec::from_iter((0..30).map(|at| crd(&format!("Kind{at}x"), &texts(&fields(at)))))
    };
    let project =
        between("publish-screen", &side(|_| String::new()), &side(|at| format!("a{at} b{at}")));
    let notes = project.check(NOTES).passes().stdout;
    assert!(
        notes.lines().count() <= 24 && (0..30).all(|at| notes.contains(&format!("Kind{at}x"))),
        "{notes}"
    );
}

#[test]
fn what_came_with_kubernetes_is_one_line_and_a_likeness_of_its_types_is_the_projects_own() {
    let side = |in_a_container: &str, alias: &Value, own: &str| {
        let container =
            list(&texts(&format!("name image workingDir imagePullPolicy {in_a_container}")));
        let pod = object(
            json!({ "containers": container, "initContainers": container, "nodeName": text(), "hostAliases": list(alias) }),
        );
        let likeness = texts(&format!("name image command args {in_a_container}"));
        let copy = texts(&format!("image workingDir imagePullPolicy {own}"));
        [
            crd("Oven", &object(json!({ "pod": pod, "helper": likeness }))),
            crd("Kiln", &object(json!({ "loader": pod, "copy": copy }))),
        ]
    };
    let stricter = with(texts("ip"), json!({ "required": ["ip"] }));
    let (old, new) = (side("", &texts("ip names"), ""), side("stdinOnce tty", &stricter, "warmUp"));
    assert_snapshot!(notes(&between("publish-pod", &old, &new)), @"
    ## Upgrade notes

    ### Before you upgrade

    1. **Save the values of removed fields.** The new CRDs hide them at once, and the next write erases them.

       ```sh
       kubectl get kilns.example.com,ovens.example.com --all-namespaces --output yaml > before-upgrade.yaml
       ```

    2. **Apply the new CRDs,** and do not start the new operator yet. The old CRDs refuse the new fields and values.

    3. **Edit your manifests and objects,** if they use anything that is now refused or lost.

    ### What is now refused or lost

    - **Kiln, Oven**: in Kubernetes' own types, `hostAliases[*].ip` (now required); `hostAliases[*].names` (removed, so that the value is lost).

    ### What is new

    - **Kiln** `spec.copy.warmUp`.
    - **Oven** `spec.helper.stdinOnce` and `spec.helper.tty`.
    - **Kiln, Oven**: Kubernetes' own types have additions: `stdinOnce` and `tty`.
    ");
}

#[test]
fn a_type_of_kubernetes_that_the_project_trims_or_replaces_keeps_its_path() {
    let side = |pod: Value| [crd("Oven", &object(json!({ "pod": pod })))];
    let pod = texts("containers nodeName hostname");
    for new in [texts("containers"), object(json!({ "spec": pod }))] {
        let notes = notes(&between("publish-trimmed", &side(pod.clone()), &side(new)));
        assert!(notes.contains("`spec.pod.hostname`") && !notes.contains("Kubernetes"), "{notes}");
    }
}

#[test]
fn what_a_newer_k8s_openapi_brings_is_one_line() {
    let fields = "pod: k8s_openapi::api::apps::v1::StatefulSetSpec, kept: bool";
    let project = Project::package("publish-library", OLD, &resource("Oven", fields));
    project.write("crd-check.toml", "round-trip = false\n").check("--accept");
    project.release("v1.0.0").upgrade().edit(
        "src/lib.rs",
        "kept: bool",
        "kept: bool,\n/// Where to run.\nplace: Option<k8s_openapi::api::core::v1::Affinity>",
    );
    project.check("--accept");
    let notes = project.commit().check("--release --format notes").stdout;
    let changes = notes.lines().filter(|line| line.starts_with("- **Oven**"));
    let (theirs, own): (Vec<_>, Vec<_>) =
        changes.partition(|line| line.contains("Kubernetes' own types"));
    assert!((1..=3).contains(&theirs.len()), "{notes}");
    assert_eq!(own, ["- **Oven** `spec.place`: Where to run."], "{notes}");
}

#[test]
fn no_level_changes_the_notes() {
    let old = object(json!({ "timer": text(), "name": with(text(), json!({ "maxLength": 9 })) }));
    let new = object(json!({ "size": { "type": "integer" }, "name": text() }));
    let project = between("publish-levels", &[crd("Oven", &old)], &[crd("Oven", &new)]);
    let as_it_is = project.check(NOTES).fails().stdout;
    for level in ["warning", "note", "off"] {
        let rules = ["field-removed", "field-added", "validation-lost"]
            .map(|rule| format!("rules.{rule} = '{level}'\n"));
        let run = project.write("crd-check.toml", &rules.concat()).check(NOTES).passes();
        assert_eq!((&run.stdout, run.stderr.as_str()), (&as_it_is, ""), "{level}");
    }
    assert_snapshot!(notes(&project), @"
    ## Upgrade notes

    ### Before you upgrade

    1. **Save the values of removed fields.** The new CRDs hide them at once, and the next write erases them.

       ```sh
       kubectl get ovens.example.com --all-namespaces --output yaml > before-upgrade.yaml
       ```

    2. **Apply the new CRDs,** and do not start the new operator yet. The old CRDs refuse the new fields and values.

    3. **Edit your manifests and objects,** if they use anything that is now refused or lost.

    ### What is now refused or lost

    - **Oven** `spec.timer`: removed. Stored objects lose the value, and manifests that set it are refused.

    ### What is new

    - **Oven** `spec.size`.

    ### Other changes

    - **Oven** `spec.name`: no longer checked: `maxLength: 9`.
    ");
}

#[test]
fn users_only_read_the_status() {
    let side = |status: Value| [crd_in("Oven", &[version("v1", &texts("name"), &object(status))])];
    let phase = |values: Value| with(text(), json!({ "enum": values }));
    let old = side(
        json!({ "door": texts("angle"), "lastBake": text(), "phase": phase(json!(["Hot", "Cold"])), "heat": text() }),
    );
    let door = with(texts("angle"), json!({ "required": ["angle"] }));
    let new = side(
        json!({ "door": door, "phase": phase(json!(["Hot", "Idle"])), "heat": { "type": "integer" }, "wear": { "type": "number" } }),
    );
    assert_snapshot!(between("publish-status", &old, &new).check(NOTES).fails().stdout, @r#"
    ## Upgrade notes

    ### What is now refused or lost

    - **Oven** `status.heat`: now of type integer.
    - **Oven** `status.lastBake`: no longer reported.
    - **Oven** `status.phase`: is no longer `"Cold"`, and can now be `"Idle"`.

    ### What is new

    - **Oven** `status.wear`.

    ### Other changes

    - **Oven** `status.door.angle`: checked differently, which matters only if your own tools write the status.

    ### Rolling back

    Whether the old operator can read the objects that the new release leaves was **not checked**.
    "#);
}

#[test]
fn a_waived_rename_is_a_rename_and_new_names_are_set_after_the_new_crd() {
    let new = with(texts("keepDay owner"), json!({ "required": ["owner"] }));
    let project =
        between("publish-rename", &[crd("Oven", &texts("keepDays"))], &[crd("Oven", &new)]);
    assert!(!notes(&project).contains("renamed"), "nobody has confirmed it");
    let waivers = project.waive_all("diff old.yaml new.yaml").read("crd-check.toml");
    project
        .write("crd-check.toml", &waivers.replace("reason =", "migration = 'Drop it.'\nreason ="));
    assert!(!notes(&project).contains("renamed"), "the migration tells of no new name");
    project.write("crd-check.toml", &format!("rules.field-removed = 'off'\n{waivers}"));
    assert!(notes(&project).contains("renamed"), "no level matters");
    assert_snapshot!(notes(project.write("crd-check.toml", &waivers)), @"
    ## Upgrade notes

    ### Before you upgrade

    1. **Save the values of removed fields.** The new CRDs hide them at once, and the next write erases them.

       ```sh
       kubectl get ovens.example.com --all-namespaces --output yaml > before-upgrade.yaml
       ```

    2. **Apply the new CRDs,** and do not start the new operator yet. The old CRDs refuse the new fields and values.

    3. **Edit your manifests and objects,** if they use anything that is now refused or lost.

    ### What is now refused or lost

    - **Oven** `spec.keepDays`: renamed to `keepDay`. Stored objects lose the value until you set it there.
    - **Oven** `spec.owner`: new, and required.
    ");
}

#[test]
fn they_say_what_they_leave_out_and_a_rule_that_is_off_hides_no_change_of_meaning() {
    let hidden = r#"#[serde(default = "size", skip_serializing_if = "is_usual")] size: i64"#;
    let oven = resource("Oven", hidden)
        + "fn size() -> i64 { 3 }\nfn is_usual(own: &i64) -> bool { *own == size() }\n";
    let project =
        Project::workspace("publish-scope", &[("oven", &oven), ("kiln", &resource("Kiln", ""))]);
    project.check("init").passes();
    project.release("v1.0.0").edit("oven/src/lib.rs", "{ 3 }", "{ 1 }");
    project.write("crd-check.toml", "rules.upgrade-changes-meaning = 'off'\n").commit();
    assert_snapshot!(project.check("--release -p oven --format notes").passes().stdout, @"
    ## Upgrading from v1.0.0

    These notes cover only Oven.

    ### Before you upgrade

    1. **Set the old default** in each object that lacks the field, if it is to stay as it is:

       - **Oven** `spec.size: 3`

    2. **Edit your manifests and objects,** if they use anything that is now refused or lost.

    ### What is now refused or lost

    - **Oven** `spec.size`: the default was `3`, and is now `1`, for stored objects too.

    ### Rolling back

    A rollback works.
    ");
}

#[test]
fn under_a_guard_a_rollback_does_not_stop_the_old_operator() {
    let watch = "pub type Watched = kube::core::DeserializeGuard<Oven>;\n";
    let project =
        Project::package("publish-guard", NEW, &(resource("Oven", "pub door: bool") + watch));
    project.check("init").passes();
    project
        .release("v1.0.0")
        .edit("src/lib.rs", "door: bool", "door: Option<bool>")
        .check("--accept");
    assert_snapshot!(project.commit().check("--release --format notes").passes().stdout, @"
    ## Upgrading from v1.0.0

    There is nothing to do before you upgrade.

    ### Other changes

    - **Oven** `spec.door`: no longer required.

    ### Rolling back

    **After a rollback, the old operator skips objects that use what is new.** It cannot read these objects, and leaves each such object as it is:

    - **Oven** without `spec.door`.

    To roll back, stop the new operator, and apply the old CRDs. Correct each such object before you start the old operator:

    ```sh
    kubectl edit ovens.example.com NAME
    ```

    Going back to the old CRDs has this cost:

    - The old CRDs refuse objects with values that only the new ones accept.
    ");
}

#[test]
#[ignore = "needs KUBEBUILDER_ASSETS, with helm in it"]
fn steps_for_helm_heed_keep_and_name_the_values_that_lead_to_them() {
    let (project, crd) = (Project::empty("publish-helm"), helm::crd(&["name"]));
    let moved = |old: (&str, &str), template: &str| {
        project.chart("old", "demo", &[old, ("values.yaml", "crds: false")]);
        project.chart(
            "new",
            "demo",
            &[("templates/a.yaml", template), ("values.yaml", "crds: false")],
        );
        helm::notes(&project, "diff old new")
    };
    let (in_crds, kept) = (("crds/a.yaml", crd.as_str()), annotated(&crd, KEEP));
    assert!(moved(in_crds, &crd).contains("`helm rollback` deletes"));
    let notes = moved(in_crds, &kept);
    assert!(
        notes.contains("take over** `widgets.example.com`") && !notes.contains("deletes"),
        "{notes}"
    );
    assert!(
        !helm::with_helm(&project, "diff old new").table("findings", "help").contains("annotate")
    );

    let notes = moved(("templates/a.yaml", &guarded(".Values.crds", &crd)), "");
    assert!(notes.contains("Only if you set `crds=true`: **Protect your objects.**"), "{notes}");
}
