//! One cause is one entry, with one waiver that covers its places and no other.

use insta::assert_snapshot;
use serde_json::{Value, json};

use crate::{
    bakery::{crd, crd_in, list, object, text, texts, version, with},
    helm::Helm,
    project::{DERIVE, NEW, Project, Run, resource},
};

fn headings(run: &Run) -> String {
    let is_one =
        |line: &&str| ["error", "warning", "note"].iter().any(|level| line.starts_with(level));
    Vec::from_iter(run.stdout.lines().filter(is_one)).join("\n")
}

/// Three CRDs that embed one type, each at other paths. The oven also has these fields.
fn embedding(source: &Value, own: &str) -> [Value; 3] {
    let mut oven = texts(own);
    oven["properties"]["source"] = source.clone();
    oven["properties"]["spares"] = list(source);
    [
        crd("Oven", &oven),
        crd(
            "Kiln",
            &object(
                json!({ "firing": object(json!({ "source": source })), "source": texts("tape") }),
            ),
        ),
        crd("Hob", &object(json!({ "rings": list(&object(json!({ "feed": source }))) }))),
    ]
}

#[test]
fn a_trimmed_type_is_one_entry_and_its_waiver_covers_no_other_place() {
    let project = Project::empty("fold-trimmed");
    let (full, trimmed) = (texts("disk tape drum card"), texts("disk"));
    project
        .crds("old.yaml", &embedding(&full, "tape"))
        .crds("new.yaml", &embedding(&trimmed, "tape"));
    assert_snapshot!(project.check("diff old.yaml new.yaml").fails().stdout, @r#"
    error[field-removed]: a field was removed (3 fields, at 4 places in 3 CRDs)
    --> old.yaml:6
     = fields: `card`, `drum`, `tape`: the field (string) was removed
     = at: hobs.example.com v1: `spec.rings[*].feed`
           kilns.example.com v1: `spec.firing.source`
           ovens.example.com v1: `spec.source`, `spec.spares[*]`
     = note: stored objects lose the value, and manifests that set it are refused
     = witness: an object with `spec.rings[0].feed.card: "a"` loses the value
     = help: keep the field and mark it deprecated, or remove it in a new version; `impact` counts the objects that have it

    To ship a break, paste its block into crd-check.toml, give the reason, and add a `migration` for users:

    [[waiver]]
    rule = "field-removed"
    places = [
      { crd = "hobs.example.com", path = "spec.rings[*].feed.{card,drum,tape}" },
      { crd = "kilns.example.com", path = "spec.firing.source.{card,drum,tape}" },
      { crd = "ovens.example.com", path = "spec.{source,spares[*]}.{card,drum,tape}" },
    ]
    reason = "<why this is worth it>"

    3 CRDs: 1 error
    "#);
    let report = project.json("diff old.yaml new.yaml").report();
    let findings = report["findings"].as_array().unwrap();
    assert!(
        findings.len() == 12
            && findings.iter().all(|own| own["waive_with"] == findings[0]["waive_with"])
    );

    // A field of the same name is no part of the type.
    project.crds("worse.yaml", &embedding(&trimmed, ""));
    assert_snapshot!(headings(&project.check("diff old.yaml worse.yaml")), @"
    error[field-removed]: a field was removed (3 fields, at 4 places in 3 CRDs)
    error[field-removed]: ovens.example.com v1: `spec.tape`: the field (string) was removed
    ");
    project.waive_all("diff old.yaml new.yaml").check("diff old.yaml new.yaml").passes();
    project.check("diff old.yaml worse.yaml").fails();

    // The waiver has this path for the oven, and not for the kiln.
    let mut crds = embedding(&trimmed, "tape");
    crds[1] = crd(
        "Kiln",
        &object(json!({ "firing": object(json!({ "source": trimmed })), "source": texts("") })),
    );
    project.crds("other.yaml", &crds).check("diff old.yaml other.yaml").fails();
}

#[test]
fn several_edits_to_a_type_share_a_block_that_names_each() {
    let project = Project::empty("fold-edits");
    let source =
        |keywords: Value| object(json!({ "port": with(json!({ "type": "integer" }), keywords) }));
    let side = |file, keywords| project.crds(file, &embedding(&source(keywords), ""));
    side("old.yaml", json!({}));
    side("new.yaml", json!({ "minimum": 1, "maximum": 9 }));
    side("tighter.yaml", json!({ "minimum": 1, "maximum": 8 }));
    assert_snapshot!(headings(&project.check("diff old.yaml new.yaml").fails()), @"error[bound-tightened]: `port`: `minimum: 1` was added (4 places in 3 CRDs)");
    project.waive_all("diff old.yaml new.yaml").check("diff old.yaml new.yaml").passes();
    assert_eq!(project.read("crd-check.toml").matches("[[waiver]]").count(), 1);
    project.check("diff old.yaml tighter.yaml").fails();
}

#[test]
fn a_field_that_all_lose_is_told_once_and_a_rename_keeps_its_advice() {
    let project = Project::empty("fold-apart");
    let side = |oven, others| {
        [crd("Oven", &texts(oven)), crd("Kiln", &texts(others)), crd("Hob", &texts(others))]
    };
    project.crds("old.yaml", &side("resync keepDays own", "resync keepDays"));
    project.crds("new.yaml", &side("keepDay", "keepDay"));
    assert_snapshot!(headings(&project.check("diff old.yaml new.yaml").fails()), @"
    error[field-removed]: `keepDays`: the field (string) was removed and `keepDay` was added, which may be a rename (3 places in 3 CRDs)
    error[field-removed]: `resync`: the field (string) was removed (3 places in 3 CRDs)
    error[field-removed]: ovens.example.com v1: `spec.own`: the field (string) was removed
    ");
}

#[test]
fn fields_that_a_struct_loses_are_one_entry_at_that_struct() {
    let source = |fields: &str| {
        resource("Oven", "source: Source, spares: Vec<Source>")
            + &resource("Kiln", "fuel: Source")
            + &format!("{DERIVE}\npub struct Source {{ disk: String, {fields} }}\n")
    };
    let project =
        Project::package("fold-rust", NEW, &source("tape: Option<String>, drum: Option<bool>"));
    project.write("crd-check.toml", "round-trip = false\n").check("--accept").passes();
    project
        .release("v1.0.0")
        .edit("src/lib.rs", "tape: Option<String>, drum: Option<bool>", "")
        .commit();
    assert_snapshot!(project.check("--release").fails().stdout, @r#"
    error[field-removed]: `api::Source`: a field was removed (2 fields, at 3 places in 2 CRDs)
     --> src/lib.rs:5:12
      |
    5 | pub struct Source { disk: String,  }
      |            ^^^^^^
      |
      = fields: `drum`: the field (boolean) was removed
                `tape`: the field (string) was removed
      = at: kilns.example.com v1: `spec.fuel`
            ovens.example.com v1: `spec.source`, `spec.spares[*]`
      = stale: the snapshots; if this is meant, run `cargo insta review` or `cargo crd-check --accept`, and commit the snapshot
      = note: stored objects lose the value, and manifests that set it are refused
      = witness: an object with `spec.fuel.drum: true` loses the value
      = help: keep the field and mark it deprecated, or remove it in a new version; `impact` counts the objects that have it

    To ship a break, paste its block into crd-check.toml, give the reason, and add a `migration` for users:

    [[waiver]]
    rule = "field-removed"
    places = [
      { crd = "kilns.example.com", path = "spec.fuel.{drum,tape}" },
      { crd = "ovens.example.com", path = "spec.{source,spares[*]}.{drum,tape}" },
    ]
    against = "v1.0.0"
    reason = "<why this is worth it>"

    2 CRDs against v1.0.0: 1 error
    0 workarounds
    checked: snapshots, release against v1.0.0; off: round-trip, skew against v1.0.0
    "#);
    project.check("--accept").passes();
    project.waive_all("--release").check("--release --deny warnings").passes();

    project.edit("crd-check.toml", "fuel.", "furl.");
    assert_snapshot!(project.json("--release").fails().table("findings", "rule waived path line"), @"
    field-removed false spec.fuel.drum 5
    field-removed false spec.fuel.tape 5
    field-removed true spec.source.drum 5
    field-removed true spec.source.tape 5
    field-removed true spec.spares[*].drum 5
    field-removed true spec.spares[*].tape 5
    waiver-unused false 5
    ");
    project.release("v1.1.0").commit();
    assert_snapshot!(project.json("--release").passes().table("findings", "rule line"), @"waiver-lapsed 3");
}

#[test]
fn a_frozen_version_is_one_warning_until_it_is_deprecated() {
    let project = Project::empty("fold-versions");
    let lint = |frozen: Value, stored: &Value| {
        let versions = [version("v1", stored, &texts("")), frozen];
        project.crds("all.yaml", &["Oven", "Kiln"].map(|kind| crd_in(kind, &versions)));
        headings(&project.check("lint all.yaml"))
    };
    let frozen = |fields| version("v1alpha1", &texts(fields), &texts(""));
    let stored = object(json!({ "name": text(), "owner": text(), "door": texts("side lock") }));
    assert_snapshot!(lint(frozen("name"), &stored), @"
    warning[versions-disagree]: `v1alpha1` lacks this field of the storage version `v1` (4 places in 2 CRDs)
    note[empty-object]: `status`: the object declares no fields (2 places in 2 CRDs); whatever users put in it is pruned
    ");
    assert_snapshot!(lint(with(frozen("name"), json!({ "deprecated": true })), &stored), @"
    note[empty-object]: `status`: the object declares no fields (2 places in 2 CRDs); whatever users put in it is pruned
    note[versions-disagree]: `v1alpha1` lacks this field of the storage version `v1` (4 places in 2 CRDs); a write through that version erases it
    ");
    assert_snapshot!(lint(frozen("name rings"), &texts("name")), @"
    error[versions-disagree]: `rings`: the storage version `v1` lacks this field of `v1alpha1` (2 places in 2 CRDs)
    note[empty-object]: `status`: the object declares no fields (2 places in 2 CRDs); whatever users put in it is pruned
    ");
}

#[test]
#[ignore = "needs KUBEBUILDER_ASSETS, with helm in it"]
fn a_folder_that_helm_does_not_apply_is_one_warning_that_names_each_crd() {
    let project = Project::empty("fold-chart");
    project.chart("old", "demo", &[]).chart("new", "demo", &[]);
    project.crds("old/crds/all.yaml", &["Oven", "Kiln"].map(|kind| crd(kind, &texts("name"))));
    let kinds = [("Oven", "name size"), ("Kiln", "name glaze"), ("Hob", "name")];
    project.crds("new/crds/all.yaml", &kinds.map(|(kind, fields)| crd(kind, &texts(fields))));
    assert_snapshot!(Run::of(&mut Helm::Four.checker(&project, "diff old new")).passes().stdout, @"
    warning[chart-crd-not-applied]: the CRD is new, and in the chart `demo` it is in `crds/` (3 CRDs)
    --> new/crds/all.yaml:1
     = at: hobs.example.com: the upgrade does not create it, so the operator's watch gets 404
     = also: kilns.example.com: the CRD changed, and in the chart `demo` it is in `crds/`; clusters keep the old CRD; manifests that set `spec.glaze` are refused, or lose the value
             ovens.example.com: the CRD changed, and in the chart `demo` it is in `crds/`; clusters keep the old CRD; manifests that set `spec.size` are refused, or lose the value
     = help: give users the commands that `--format notes` prints, and waive this

    note[crd-added]: hobs.example.com: the CRD was added
    note[field-added]: kilns.example.com v1: `spec.glaze`: the field (string) was added
    note[field-added]: ovens.example.com v1: `spec.size`: the field (string) was added

    3 CRDs: 1 warning, 3 notes
    checked: chart
    ");
}
