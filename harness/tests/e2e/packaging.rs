//! What users install: the package, a release's archive, and the library in their own xtask.

use std::fs;

use crate::project::{Project, Run, path_with, repository};

fn file(name: &str) -> String {
    fs::read_to_string(repository().join(name)).unwrap()
}

#[test]
fn the_package_holds_the_licence_and_a_changelog_of_its_version() {
    let mut cargo = Project::empty("package-list")
        .command(env!("CARGO"), "package --list --allow-dirty --package crd-harness");
    let listed = Run::of(cargo.current_dir(repository())).passes().stdout;
    for name in ["CHANGELOG.md", "LICENSE"] {
        assert!(listed.lines().any(|line| line == name), "{listed}");
        assert_eq!(file(&format!("harness/{name}")), file(name));
    }
    assert!(file("CHANGELOG.md").contains(concat!("\n## ", env!("CARGO_PKG_VERSION"), "\n")));
}

#[test]
fn the_manuals_commands_install_the_archive_that_a_release_uploads() {
    let workflow: serde_json::Value =
        serde_yaml::from_str(&file(".github/workflows/release.yml")).unwrap();
    let attach = &workflow["jobs"]["binaries"]["steps"].as_array().unwrap().last().unwrap()["run"];
    let manual = file("docs/adopting.md");
    let install = manual.split("```").find(|block| block.contains("curl")).unwrap();

    let (project, tag) = (Project::empty("archive"), concat!("v", env!("CARGO_PKG_VERSION")));
    project
        .write("CHANGELOG.md", "")
        .write("LICENSE", "")
        .write("home/.cargo/bin/other", "")
        .write("dist/bin/cargo-crd-check", "the binary")
        .write_script("bin/rustc", "echo a-target")
        .write_script(
            "bin/gh",
            r#"mkdir -p "URL/releases/download/$3" && mv "$4" "URL/releases/download/$3""#,
        )
        .write_script("bin/curl", r#"cat "$3""#);
    for script in
        [attach.as_str().unwrap(), "rm -r crd-harness-*", install.trim_start_matches("sh")]
    {
        let mut shell = project.command("bash", "-e -o pipefail -c");
        shell.arg(script).env("GITHUB_REF_NAME", tag).env("HOME", project.root.join("home"));
        Run::of(shell.env("PATH", path_with(project.root.join("bin")))).passes();
    }
    assert_eq!(project.read("home/.cargo/bin/cargo-crd-check"), "the binary");
    // One of cargo-binstall's defaults.
    let name = format!("{}-a-target-{tag}", env!("CARGO_PKG_NAME"));
    assert!(project.has(&format!("URL/releases/download/{tag}/{name}.tar.gz")));
    assert!(project.has(&format!("{name}/LICENSE")));
}

#[test]
#[ignore = "needs the registry"]
fn the_readmes_xtask_locks_nothing_that_needs_a_newer_rust() {
    let readme = file("README.md");
    let settings = readme.split("```").find_map(|block| block.strip_prefix("toml\n")).unwrap();
    let (ours, harness) = (env!("CARGO_PKG_RUST_VERSION"), repository().join("harness"));
    let manifest = format!(
        "[workspace]\nresolver = '2'\n[package]\nname = 'xtask'\nrust-version = '{ours}'\n\
         [dependencies]\ncrd-harness.path = {harness:?}"
    );
    let project = Project::empty("fresh-lockfile");
    project
        .write("Cargo.toml", &manifest)
        .write("src/main.rs", "")
        .write(".cargo/config.toml", settings);
    let metadata =
        project.cargo("metadata --format-version=1 --filter-platform=host-tuple").passes();
    let minor =
        |version: &str| version.split('.').nth(1).map(|minor| minor.parse::<u32>().unwrap());
    for package in metadata.report()["packages"].as_array().unwrap() {
        let needed = package["rust_version"].as_str().and_then(minor);
        assert!(needed <= minor(ours), "{} needs Rust {}", package["id"], package["rust_version"]);
    }
}
