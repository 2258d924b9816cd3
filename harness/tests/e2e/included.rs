//! CRDs whose types are in a dependency.

use insta::assert_snapshot;

use crate::project::{NEW, PRELUDE, Project, package_manifest, resource};

#[test]
fn a_dependencys_type_is_checked_like_any_other_once_it_is_included() {
    let project = Project::package("included", NEW, "");
    let oven = resource(
        "Oven",
        "\n// WORKAROUND: kube#1 until kube 99\n#[schemars(with = \"String\")] pub minutes: u8",
    );
    let library = format!(
        "{PRELUDE}mod private;\npub use private::*;\npub mod hobs {{ use super::*; {} }}",
        resource("Hob", "")
    );
    project
        .write("parts/Cargo.toml", &package_manifest("parts", NEW))
        .write("parts/src/lib.rs", &library)
        .write("parts/src/private.rs", &format!("{PRELUDE}{oven}"))
        .edit("Cargo.toml", "[workspace]", "[workspace]\nexclude = ['parts']")
        .append("Cargo.toml", "parts = { path = 'parts' }\n")
        .lock();
    assert_snapshot!(project.check("init").cannot_check(), @r#"
    error: no CRD was found in the workspace
    help: its dependencies have some; name those that you ship in crd-check.toml, as in `include = ["parts::hobs::Hob", "parts::private::Oven"]`
    "#);
    assert_snapshot!(project.write("crd-check.toml", "include = ['parts::Stove']").check("").cannot_check(), @"
    error: crd-check.toml:1: `include` names `parts::Stove`, which is no resource of a dependency
    help: check its path and its features; the dependencies have `parts::hobs::Hob`, `parts::private::Oven`
    ");

    let run = project
        .write("crd-check.toml", "include = ['parts::Oven']\nround-trip = true")
        .json("--accept")
        .fails();
    assert_eq!(run.table("crds", "name"), "ovens.example.com");
    assert_snapshot!(run.table("findings", "rule path file line"), @"
    write-refused spec.minutes parts/src/private.rs 4
    object-unreadable spec.minutes parts/src/private.rs 4
    round-trip-not-checked spec.minutes parts/src/private.rs 4
    workaround-needed spec.minutes parts/src/private.rs 3
    ");
    assert_snapshot!(run.table("workarounds", "state package file line"), @"needed parts parts/src/private.rs 3");

    project.write("crd-check.toml", "include = ['parts::*']").edit(
        "parts/src/private.rs",
        "minutes",
        "seconds",
    );
    assert_snapshot!(project.json("").fails().table("findings", "severity rule crd file"), @"
    error snapshot-missing hobs.example.com parts/src/lib.rs
    error snapshot-drift ovens.example.com parts/src/private.rs
    error snapshot-drift ovens.example.com parts/src/private.rs
    note workaround-needed ovens.example.com parts/src/private.rs
    ");
}
