//! Discovery leans on rustc and cargo, so it runs under the oldest and the newest that users may
//! have.

use std::{env, path::Path, process::Command};

use crate::project::{OLD, PRELUDE, Project, Run, package_manifest, path_with, resource};

#[test]
#[ignore = "needs CRD_CHECK_OLDEST_RUST"]
fn the_oldest_rust() {
    does_the_main_job("oldest-rust", "CRD_CHECK_OLDEST_RUST", &[]);
}

#[test]
#[ignore = "needs CRD_CHECK_NEWEST_RUST"]
fn the_newest_rust() {
    does_the_main_job("newest-rust", "CRD_CHECK_NEWEST_RUST", &[]);
}

#[test]
#[ignore = "needs CRD_CHECK_NEWEST_RUST"]
fn the_new_layout_of_the_build_directory() {
    let unstable = [("RUSTC_BOOTSTRAP", "1"), ("CARGO_UNSTABLE_BUILD_DIR_NEW_LAYOUT", "true")];
    does_the_main_job("new-layout", "CRD_CHECK_NEWEST_RUST", &unstable);
}

/// `toolchain` is the variable that names the folder with rustc and cargo.
fn does_the_main_job(name: &str, toolchain: &str, variables: &[(&str, &str)]) {
    let (project, programs) = (Project::empty(name), env::var(toolchain).unwrap());
    let check = |arguments: &str| {
        let mut command: Command = project.checker(&format!("{arguments} --format json"));
        command.env("PATH", path_with(&programs)).env("CARGO", Path::new(&programs).join("cargo"));
        command
            .env("CARGO_TARGET_DIR", Path::new(env!("CARGO_TARGET_TMPDIR")).join(name))
            .env_remove("CARGO_BUILD_BUILD_DIR");
        // Our own lockfile has versions that the oldest cannot build.
        command.env("CARGO_RESOLVER_INCOMPATIBLE_RUST_VERSIONS", "fallback");
        Run::of(command.envs(variables.iter().copied()))
    };
    project
        .write("Cargo.toml", &format!("[workspace]\n{}", package_manifest("api", OLD)))
        .write("crd-check.toml", "round-trip = true")
        .write("src/lib.rs", &format!("{PRELUDE}{}", resource("Widget", "size: i64, name: String")))
        .write(
            "src/main.rs",
            &format!(
                "{PRELUDE}mod hidden {{ use super::*; {} }} fn main() {{}}",
                resource("Gadget", "count: u8")
            ),
        );

    let first = check("--accept").passes();
    assert_eq!(first.table("crds", "name"), "gadgets.example.com\nwidgets.example.com");
    assert!(
        first.findings().contains("number-overflows gadgets.example.com"),
        "{}",
        first.findings()
    );
    project.edit("src/lib.rs", "size: i64,", "");
    assert!(check("").fails().findings().contains("error snapshot-drift widgets.example.com"));
}
