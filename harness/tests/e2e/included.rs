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
    assert_snapshot!(project.check("init").cannot_check(), @"");
    assert_snapshot!(project.write("crd-check.toml", "include = ['parts::Stove']").check("").cannot_check(), @"");

    let run = project
        .write("crd-check.toml", "include = ['parts::Oven']\nround-trip = true")
        .json("--accept")
        .passes();
    assert_eq!(run.table("crds", "name"), "ovens.example.com");
    assert_snapshot!(run.table("findings", "rule path file line"), @"");
    assert_snapshot!(run.table("workarounds", "state package file line"), @"");

    project.write("crd-check.toml", "include = ['parts::*']").edit(
        "parts/src/private.rs",
        "minutes",
        "seconds",
    );
    assert_snapshot!(project.json("").fails().table("findings", "severity rule crd file"), @"");
}
