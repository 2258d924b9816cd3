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
    error write-refused ovens.example.com parts/src/private.rs
    error snapshot-missing hobs.example.com parts/src/lib.rs
    error snapshot-drift ovens.example.com parts/src/private.rs
    error snapshot-drift ovens.example.com parts/src/private.rs
    warning object-unreadable ovens.example.com parts/src/private.rs
    warning round-trip-not-checked ovens.example.com parts/src/private.rs
    note workaround-needed ovens.example.com parts/src/private.rs
    ");
}

#[test]
fn a_type_is_found_by_its_public_path_and_one_without_a_schema_does_not_pass() {
    let project = Project::package("reexported", NEW, "");
    let oven = |version: &str| {
        let oven = resource("Oven", "pub address: std::net::IpAddr").replace("v1", version);
        format!("pub mod {version} {{ {PRELUDE}{oven} }}")
    };
    let hob = resource("Hob", "").replace("namespaced", "schema = \"disabled\"");
    let library = format!(
        "{PRELUDE}mod generated {{ {} {} }}\npub use generated::*;\n{hob}",
        oven("v1"),
        oven("v2")
    );
    project
        .write("shelf/Cargo.toml", &package_manifest("shelf", NEW))
        .write("shelf/src/lib.rs", &library)
        .edit("Cargo.toml", "[workspace]", "[workspace]\nexclude = ['shelf']")
        .append("Cargo.toml", "shelf = { path = 'shelf' }\n")
        .lock();
    let check = |include: &str| {
        project.write("crd-check.toml", &format!("include = [{include}]")).json("round-trip")
    };

    assert_snapshot!(check("'shelf::v2::Oven'").passes().table("findings", "rule version path"), @"object-unreadable v2 spec.address");
    assert!(check("'shelf::Oven'").cannot_check().contains("no resource of a dependency"));
    assert_snapshot!(check("'shelf::v2::*', 'shelf::Hob'").fails().table("findings", "rule message"), @"
    crd-not-built `shelf::Hob` is included, but its schema is disabled
    object-unreadable `spec.address`: the server stores a value that serde cannot read: invalid IP address syntax; one such object fails every list and watch
    ");
    project.append("crd-check.toml", "\nignore = ['shelf::Hob']").check("round-trip").passes();
}
