//! The script of the GitHub Action, run step by step as a runner would.

use std::fs;

use crate::project::{NEW, Project, Run, repository, resource};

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
