//! The script of the GitHub Action, run step by step as a runner would.

use std::fs;

use crate::project::{NEW, Project, Run, path_with, repository, resource};

#[test]
#[ignore = "builds crd-check once more"]
fn it_installs_once_then_annotates_and_summarizes_and_refuses_a_stale_lockfile() {
    let runner = Project::empty("action-runner");
    let project = Project::package("action", NEW, &resource("Widget", "size: Option<i64>"));
    project.check("--accept").passes();
    project
        .release("v1.0.0")
        .edit("src/lib.rs", "size: Option<i64>", "")
        .check("--accept")
        .passes();
    project.commit();

    let action: serde_json::Value =
        serde_yaml::from_str(&fs::read_to_string(repository().join("action.yml")).unwrap())
            .unwrap();
    let steps: Vec<_> = action["runs"]["steps"]
        .as_array()
        .unwrap()
        .iter()
        .filter_map(|step| step["run"].as_str())
        .collect();
    let [identify, install, check] = steps[..] else { panic!("the steps are {steps:?}") };
    let run = |step: &str, root: &str| {
        let mut shell = project.command("bash", "-c");
        shell.arg(step).env("GITHUB_ACTION_PATH", repository()).env("RUNNER_TEMP", &runner.root);
        shell.envs(
            ["GITHUB_OUTPUT", "GITHUB_STEP_SUMMARY"].map(|name| (name, runner.root.join(name))),
        );
        shell.envs([
            ("CI", "true"),
            ("RUNNER_OS", "Linux"),
            ("RUNNER_ARCH", "X64"),
            ("CRD_CHECK_ROOT", root),
        ]);
        shell.env("CRD_CHECK_ARGS", action["inputs"]["args"]["default"].as_str().unwrap());
        Run::of(shell.env("CARGO_PROFILE_RELEASE_OPT_LEVEL", "0"))
    };

    run(identify, "").passes();
    let outputs = runner.read("GITHUB_OUTPUT");
    let root = outputs.lines().find_map(|line| line.strip_prefix("root=")).unwrap();
    assert!(outputs.starts_with("key=crd-check-Linux-X64-"), "{outputs}");
    assert!(run(install, root).passes().stderr.contains("Installed package"));
    assert_eq!(run(install, root).passes().stderr, "");

    let annotations = run(check, root).fails().stdout;
    assert!(annotations.contains("::error file=src/lib.rs,line=2"), "{annotations}");
    assert!(runner.read("GITHUB_STEP_SUMMARY").contains("`spec.size`"));

    let lockfile = project.edit("Cargo.toml", "0.1.0", "0.2.0").read("Cargo.lock");
    assert!(run(check, root).cannot_check().contains("--locked"));
    assert_eq!(project.read("Cargo.lock"), lockfile);
}

#[test]
fn it_can_be_vendored_and_brings_its_own_rust_if_the_jobs_is_too_old() {
    let project = Project::empty("action-vendored");
    for file in [
        "Cargo.toml",
        "Cargo.lock",
        "harness/Cargo.toml",
        "harness/src/lib.rs",
        ".github/action/run.sh",
    ] {
        project.write(
            &format!("tools/crd-check/{file}"),
            &fs::read_to_string(repository().join(file)).unwrap(),
        );
    }
    for program in ["cargo", "rustup"] {
        project.write_script(&format!("bin/{program}"), &format!("echo {program} $1 $2 $3"));
    }
    let step = |name: &str| {
        let mut shell =
            project.command("bash", &format!("tools/crd-check/.github/action/run.sh {name}"));
        shell
            .env("GITHUB_ACTION_PATH", project.root.join("tools/crd-check"))
            .env("GITHUB_OUTPUT", project.root.join("output"));
        shell
            .envs(["RUNNER_TEMP", "CRD_CHECK_ROOT"].map(|name| (name, &project.root)))
            .envs([("RUNNER_OS", "Linux"), ("RUNNER_ARCH", "X64")]);
        Run::of(shell.env("PATH", path_with(project.root.join("bin")))).passes().stdout
    };
    step("identify");
    project.append("tools/crd-check/harness/src/lib.rs", "\n");
    step("identify");
    let output = project.read("output");
    let keys = Vec::from_iter(output.lines().filter(|line| line.starts_with("key=")));
    assert_ne!(keys[0], keys[1]);

    let ours = env!("CARGO_PKG_RUST_VERSION");
    project.write_script("bin/rustc", "echo rustc 1.85.0");
    assert_eq!(
        step("install"),
        format!("rustup toolchain install {ours}\nrustup run {ours} cargo\n")
    );
    project.write_script("bin/rustc", "echo rustc 1.100.0");
    assert_eq!(step("install"), "cargo install --locked --path\n");
}

#[test]
fn the_jobs_flags_and_target_do_not_reach_the_install() {
    let runner = Project::empty("action-flags");
    let manifest = "[package]\nname = 'cargo-crd-check'\nrust-version = \"1.91\"\n[workspace]";
    runner
        .write("harness/Cargo.toml", manifest)
        .write("harness/src/main.rs", "fn main() { let newly_linted = 1; }")
        .write(".cargo/config.toml", "target.'cfg(all())'.rustflags = ['-Dwarnings']")
        .cargo("generate-lockfile --manifest-path harness/Cargo.toml")
        .passes();
    for (variable, value) in [
        ("RUSTFLAGS", "-D warnings"),
        ("CARGO_ENCODED_RUSTFLAGS", "-Dwarnings"),
        ("CARGO_BUILD_TARGET", "wasm32-unknown-unknown"),
    ] {
        let mut shell = runner.command("bash", "");
        shell.arg(repository().join(".github/action/run.sh")).arg("install").env(variable, value);
        shell.envs(["GITHUB_ACTION_PATH", "RUNNER_TEMP"].map(|name| (name, &runner.root)));
        Run::of(shell.env("CRD_CHECK_ROOT", runner.root.join(variable))).passes();
        assert!(runner.has(&format!("{variable}/bin/cargo-crd-check")));
    }
}
