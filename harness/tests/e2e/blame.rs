//! Each warning has evidence, and points at the right thing.

use insta::assert_snapshot;

use crate::project::{NEW, Project, Run, resource};

/// A line for each finding that is no advice on conventions.
fn findings(run: &Run) -> String {
    let row = |finding: &serde_json::Value| {
        let keys = [
            &finding["severity"],
            &finding["rule"],
            &finding["crd"],
            &finding["path"],
            &finding["cause"]["item"],
        ];
        keys.map(|value| value.as_str().unwrap_or_default().trim_end_matches(".example.com"))
            .join(" ")
    };
    let report = run.report();
    let all = report["findings"].as_array().unwrap().iter();
    all.filter(|finding| finding["group"] != "convention").map(row).collect::<Vec<_>>().join("\n")
}

#[test]
fn faults_behind_maps_and_flatten_are_found_where_they_are() {
    let project = Project::package("blame", NEW, "");
    project
        .write("src/lib.rs", include_str!("../corpus/blame/lib.rs"))
        .write("crd-check.toml", "round-trip = true");
    assert_snapshot!(findings(&project.json("--accept")), @"
    warning crd-too-large markers  api::MarkerSpec
    warning empty-object markers spec.raw api::MarkerSpec::raw
    warning none-refused ovens spec.fans.zones.Middle.speed api::Fan::speed
    warning none-refused ovens spec.fans.zones.Top.speed api::Fan::speed
    warning object-unreadable formats spec.ip api::FormatSpec::ip
    warning object-unreadable hiddens spec.pod api::FreeForm::pod
    warning object-unreadable hiddens spec.timer api::FreeForm::timer
    warning value-erased hiddens spec.pod api::FreeForm::pod
    warning value-erased hiddens spec.timer api::FreeForm::timer
    warning object-unreadable keys spec.labels api::KeySpec::labels
    warning object-unreadable siblings spec.optional.minutes api::Word
    warning object-unreadable siblings spec.required.minutes api::Word
    note object-unreadable guardeds spec.name api::Word
    ");

    project
        .edit("src/lib.rs", "    Middle,\n", "")
        .edit("src/lib.rs", "    Medium,\n", "")
        .write("crd-check.toml", "");
    let drift = findings(&project.json(""));
    assert_snapshot!(Vec::from_iter(drift.lines().filter(|line| line.contains("drift"))).join("\n"), @"
    error snapshot-drift ovens spec.fans.zones.Middle api::Zone::Middle
    error snapshot-drift ovens spec.fans.zones.Top.speed api::Speed::Medium
    ");
    assert!(
        project
            .check("")
            .stdout
            .contains("the variant `api::Zone::Middle`, which was a key of this map")
    );
}

#[test]
fn an_attribute_that_never_reaches_the_schema_is_reported_on_its_line() {
    let project = Project::package("attributes", NEW, "");
    project.append(
        "Cargo.toml",
        "garde = { version = \"=0.22.0\", default-features = false, features = [\"derive\"] }\n",
    );
    project
        .write("src/lib.rs", include_str!("../corpus/attributes/lib.rs"))
        .write("crd-check.toml", "round-trip = true");
    assert_snapshot!(project.lock().json("--accept").passes().table("findings", "severity rule crd line"), @"
    warning default-not-in-schema faulties.hidden.example.com 60
    warning constraint-not-in-schema faulties.length.example.com 33
    warning alias-pruned faulties.root.example.com 82
    warning constraint-not-in-schema faulties.rule.example.com 14
    ");
}

#[test]
fn a_bound_that_the_type_always_had_is_no_break() {
    let project = Project::package("type-bound", NEW, &resource("Kiln", "heat: u32"));
    project
        .write("old.yaml", &project.check("render").passes().stdout)
        .write("crd-check.toml", "round-trip = true");
    project.edit("src/lib.rs", "heat", "#[schemars(range(max = 4294967295u32))] heat");
    assert_snapshot!(project.json("--accept --against old.yaml").passes().table("findings", "severity message"), @"warning `spec.heat`: `maximum: 4294967295` was added; the server now refuses only numbers that the old operator could not read either");
}

#[test]
fn verify_tells_an_attribute_that_causes_a_fault() {
    let helper = "// See https://github.com/kube-rs/kube/issues/844\n\
        fn anything(_: &mut schemars::SchemaGenerator) -> schemars::Schema { schemars::json_schema!({\"x-kubernetes-preserve-unknown-fields\": true}) }";
    let fields = "#[schemars(schema_with = \"anything\")] shelves: BTreeMap<String, String>";
    let project = Project::package("verify-cause", NEW, &(resource("Kiln", fields) + helper));
    assert_snapshot!(project.json("workarounds --verify").table("workarounds", "state verified"), @"harmful without it, `spec.shelves`: the type changed from any value to map; `object-unreadable` at `spec.shelves` goes");
}
