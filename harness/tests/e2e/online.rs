//! `workarounds --online`, with a stand-in for `gh`.

use std::env;

use insta::assert_snapshot;

use crate::project::{NEW, Project, Run, path_with, resource};

/// It answers by the issue's number, as GitHub's REST API does.
const GH: &str = r#"echo "$*" >> asked
case "$2" in
  */1) echo '{"state": "open", "title": "Still <b>open</b>\u001b[31m"}' ;;
  */2) echo '{"state": "closed", "state_reason": "completed", "title": "Fixed"}' ;;
  */3) echo '{"state": "closed", "state_reason": "not_planned", "title": "No"}' ;;
  */4) echo '{"state": "closed", "title": "A fix", "pull_request": {"merged_at": "2026-01-01T00:00:00Z"}}' ;;
  */5) echo '{"state": "closed", "title": "A try", "pull_request": {"merged_at": null}}' ;;
  */6) echo 'gh: This issue was deleted (HTTP 410)' >&2; exit 1 ;;
  *) echo 'gh: Not Found (HTTP 404)' >&2; exit 1 ;;
esac"#;

#[test]
fn each_issue_is_asked_for_once_and_a_known_version_outranks_its_state() {
    let comments = [
        "kube#1",
        "kube#2",
        "https://github.com/kube-rs/kube/issues/2#issuecomment-9 until kube 99",
        "kube#3",
        "https://github.com/kube-rs/kube/pull/4",
        "kube#1 until kube 99, tracked in #2",
        "other/crate#5 until kube 99",
        "kube#6 kube#7",
        "https://notgithub.com/a/b/issues/2 https://github.com/kube-rs/kube/discussions/2",
    ];
    let fields = comments
        .iter()
        .enumerate()
        .map(|(index, comment)| format!("\n// WORKAROUND: {comment}\nf{index}: String,"));
    let project = Project::package("online", NEW, &resource("Widget", &String::from_iter(fields)));
    project
        .edit("Cargo.toml", "edition", "repository = 'https://github.com/acme/operator'\nedition")
        .write_script("bin/gh", GH);
    let run = |arguments: &str| {
        Run::of(project.checker(arguments).env("PATH", path_with(project.root.join("bin"))))
    };

    run("workarounds").passes();
    assert!(!project.has("asked"));
    let report = run("workarounds --online --format json").passes();
    assert_snapshot!(project.read("asked"), @"
    api repos/kube-rs/kube/issues/1
    api repos/kube-rs/kube/issues/2
    api repos/kube-rs/kube/issues/3
    api repos/kube-rs/kube/issues/4
    api repos/acme/operator/issues/2
    api repos/other/crate/issues/5
    api repos/kube-rs/kube/issues/6
    api repos/kube-rs/kube/issues/7
    ");
    let findings = report.table("findings", "severity rule message");
    assert_snapshot!(Vec::from_iter(findings.lines().filter(|line| line.starts_with("warning"))).join("\n"), @"
    warning workaround-issue-closed `spec.f1`: `WORKAROUND comment` is still here, and https://github.com/kube-rs/kube/issues/2 is closed as completed
    warning workaround-issue-closed `spec.f3`: `WORKAROUND comment` is still here, and https://github.com/kube-rs/kube/issues/3 is closed as not planned
    warning workaround-issue-closed `spec.f4`: `WORKAROUND comment` is still here, and https://github.com/kube-rs/kube/pull/4 is merged
    warning workaround-issue-closed `spec.f5`: `WORKAROUND comment` is still here, and https://github.com/acme/operator/issues/2 is closed as completed
    ");
    assert_snapshot!(report.table("workarounds", "issues").replace("https://github.com/", ""), @r#"
    [{"state":"open","title":"Still <b>open</b>\u001b[31m","url":"kube-rs/kube/issues/1"}]
    [{"state":"closed as completed","title":"Fixed","url":"kube-rs/kube/issues/2"}]
    [{"state":"closed as completed","title":"Fixed","url":"kube-rs/kube/issues/2"}]
    [{"state":"closed as not planned","title":"No","url":"kube-rs/kube/issues/3"}]
    [{"state":"merged","title":"A fix","url":"kube-rs/kube/pull/4"}]
    [{"state":"closed as completed","title":"Fixed","url":"acme/operator/issues/2"},{"state":"open","title":"Still <b>open</b>\u001b[31m","url":"kube-rs/kube/issues/1"}]
    [{"state":"closed as not planned","title":"A try","url":"other/crate/issues/5"}]
    [{"state":"not found","url":"kube-rs/kube/issues/6"},{"state":"not found","url":"kube-rs/kube/issues/7"}]
    [{"state":"not asked","url":"kube-rs/kube/discussions/2"},{"state":"not asked","url":"https://notgithub.com/a/b/issues/2"}]
    "#);
    let table = run("workarounds --online --color always").stdout;
    assert!(
        table.contains("closed as completed: Fixed") && !table.contains("open</b>\u{1b}"),
        "{table}"
    );
    assert!(run("workarounds --online --format markdown").stdout.contains("Still &lt;b&gt;open"));

    for refusal in [
        "To get started with GitHub CLI, please run: gh auth login",
        "gh: API rate limit exceeded (HTTP 403)",
    ] {
        project.write_script("bin/gh", &format!("echo '{refusal}' >&2; exit 4"));
        assert!(run("workarounds --online").cannot_check().contains(refusal));
    }
    let path = env::var_os("PATH").unwrap();
    let without_gh =
        env::join_paths(env::split_paths(&path).filter(|bin| !bin.join("gh").exists()));
    let run = Run::of(project.checker("workarounds --online").env("PATH", without_gh.unwrap()));
    assert_snapshot!(run.cannot_check(), @"
    error: could not run `gh`: No such file or directory (os error 2)
    help: install it, and put it on PATH
    ");
}
