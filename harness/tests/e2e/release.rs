//! The release gate, in real git repositories.

use insta::assert_snapshot;

use crate::project::{NEW, OLD, Project, Run, resource};

const FIELDS: &str = "\n    pub workers: u16,\n    pub nodes_to_delete: Option<Vec<String>>,\n    pub vlan: Option<u16>,\n";

fn operator(name: &str) -> Project {
    Project::package(name, NEW, &resource("NodeSet", FIELDS))
}

fn remove_vlan(project: &Project) -> &Project {
    project.edit("src/lib.rs", "pub vlan: Option<u16>,", "").check("--accept").passes();
    project
}

#[test]
fn a_removal_fails_until_it_is_waived_and_the_next_one_fails_again() {
    let project = operator("gate");
    project.check("init").passes();
    assert_snapshot!(project.commit().json("--release").passes().findings(), @"
    note no-baseline
    note imperative-field nodesets.example.com spec.nodesToDelete
    ");

    project.release("v1.4.0").edit(
        "src/lib.rs",
        "    pub nodes_to_delete: Option<Vec<String>>,\n",
        "",
    );
    project.check("--accept").passes();
    let run = project.commit().check("--release").fails();
    assert_snapshot!(run.stdout, @r#"
    error[field-removed]: nodesets.example.com v1: `spec.nodesToDelete`: the field (array) was removed
     --> src/lib.rs:2:200
      |
    2 | #[derive(CustomResource, Clone, Debug, Deserialize, Serialize, JsonSchema)] #[kube(group = "example.com", version = "v1", kind = "NodeSet", namespaced)] #[serde(rename_all = "camelCase")] pub struct NodeSetSpec {
      |                                                                                                                                                                                                        ^^^^^^^^^^^
      |
      = note: stored objects lose the value, and manifests that set it are refused
      = witness: an object with `spec.nodesToDelete: ["a"]` loses the value
      = help: keep the field and mark it deprecated, or remove it in a new version; `impact` counts the objects that have it

    To ship a break, paste its block into crd-check.toml, give the reason, and add a `migration` for users:

    [[waiver]]
    rule = "field-removed"
    crd = "nodesets.example.com"
    path = "spec.nodesToDelete"
    against = "v1.4.0"
    reason = "<why this is worth it>"

    1 CRD against v1.4.0: 1 error
    0 workarounds
    checked: snapshots, round-trip, skew, release against v1.4.0
    "#);

    let block = project.json("--release").table("findings", "waive_with");
    project
        .write("crd-check.toml", &block.replace("<why this is worth it>", "It names an action."));
    project.append(
        "crd-check.toml",
        "\nmigration = \"Annotate the machines, then lower `spec.workers`.\"\n",
    );
    assert_snapshot!(project.check("--release --format markdown").passes().stdout, @r#"
    ## CRD check

    - **waived** `field-removed`: nodesets.example.com v1: `spec.nodesToDelete`: the field (array) was removed (`src/lib.rs:2`)
      - note: stored objects lose the value, and manifests that set it are refused
      - witness: an object with `spec.nodesToDelete: ["a"]` loses the value
      - reason: It names an action.
      - migration: Annotate the machines, then lower `spec.workers`.

    1 CRD against v1.4.0: 1 waived\
    0 workarounds\
    checked: snapshots, round-trip, skew, release against v1.4.0
    "#);

    let run = remove_vlan(&project).json("--release").fails();
    assert_snapshot!(run.table("findings", "rule path waived"), @"
    field-removed spec.vlan false
    field-removed spec.nodesToDelete true
    ");

    project.release("v2.0.0").commit();
    assert_snapshot!(project.json("--release").passes().findings(), @"warning waiver-lapsed nodesets.example.com");
}

#[test]
fn the_baseline_is_the_highest_release_behind_head() {
    let project = operator("baseline");
    let baseline = || project.json("--release").report()["baseline"].clone();
    project.check("init").passes();
    project
        .release("v1.10.0")
        .release("v1.9.0")
        .release("chart-9.0.0")
        .release("v1.11.0-rc.1")
        .commit();
    project.git("switch --create elsewhere");
    project.release("v3.0.0").git("switch main");
    assert_eq!(baseline(), "v1.10.0");
    project
        .write("crd-check.toml", "release.skip = ['v3.*', 'v1.10.0']")
        .check("--release")
        .passes();
    assert_eq!(baseline(), "v1.9.0");
    project.write("crd-check.toml", "").release("v1.11.0");
    assert_eq!(baseline(), "v1.10.0");
    project.write("crd-check.toml", "release.tags = 'chart-*'");
    assert_eq!(baseline(), "chart-9.0.0");
}

#[test]
fn a_pending_snapshot_fails_a_release() {
    let project = operator("pending");
    project.check("init").passes();
    project
        .release("v1.0.0")
        .commit()
        .edit("src/lib.rs", "pub workers", "a: Option<bool>, pub workers")
        .check("")
        .fails();
    assert_snapshot!(project.json("--release").fails().findings(), @"
    error snapshot-drift nodesets.example.com spec.a
    error snapshot-pending nodesets.example.com
    note field-added nodesets.example.com spec.a
    ");
}

#[test]
fn a_release_without_snapshots_is_read_from_its_manifests() {
    let project = operator("from-manifests");
    project.write("deploy/crds.yaml", &project.check("render").passes().stdout).release("v1.0.0");
    let run = remove_vlan(&project).commit().json("--release").fails();
    assert_snapshot!(run.findings(), @"error field-removed nodesets.example.com spec.vlan");
    assert!(!run.stderr.contains("lacks snapshots or manifests"));
}

#[test]
fn snapshots_that_a_release_no_longer_kept_are_not_its_baseline() {
    let project = Project::package("left-over", NEW, &resource("NodeSet", "pub workers: u16,"));
    project.check("--accept").passes();
    project.write("crd-check.toml", "snapshots = false\n[[manifest]]\npath = 'crds.yaml'");
    project.edit("src/lib.rs", "u16,", "u16, pub vlan: Option<u16>,").check("export").passes();
    let run = remove_vlan(project.release("v1.0.0")).commit().json("--release").fails();
    assert_snapshot!(run.findings(), @"error field-removed nodesets.example.com spec.vlan");
}

#[test]
fn a_release_without_either_is_built_and_the_work_tree_is_left_alone() {
    let project = operator("from-a-build");
    remove_vlan(project.never_built().release("v1.0.0")).git("add src");
    let state = || (project.files(), std::fs::read(project.root.join(".git/index")).unwrap());
    let before = state();
    let run = project.json("--release").fails();
    assert_snapshot!(run.findings(), @"error field-removed nodesets.example.com spec.vlan");
    assert!(run.stderr.matches("temporary copy").count() == 1 && state() == before);
    let again = project.json("--release").fails();
    assert!(again.stdout == run.stdout && !again.stderr.contains("temporary copy"));
}

#[test]
fn a_moved_generator_is_named() {
    let project = Project::package("moved", OLD, &resource("Widget", "port: u16"));
    project.check("init").passes();
    project.release("v1.0.0").upgrade();
    assert_snapshot!(project.json("--accept --against v1.0.0").passes().table("findings", "rule message"), @"
    bound-tightened `spec.port`: `maximum: 65535` was added; the server now refuses only numbers that the old operator could not read either
    generator-moved since v1.0.0, k8s-openapi moved from 0.21.1 to 0.29.0, kube moved from 0.90.0 to 5.3.0, schemars moved from 0.8.22 to 1.2.3
    ");
}

#[test]
fn missing_history_gives_the_git_command() {
    let project = operator("full-clone");
    project.check("init").passes();
    project.release("v1.0.0").commit().commit();
    assert_snapshot!(project.check("--against v0.9").cannot_check(), @"
    error: `v0.9` is neither a path nor a revision of this clone
    help: check its spelling, or run `git fetch --tags`
    ");

    let clone = Project::empty("shallow-clone");
    clone.git(&format!("pull --depth=1 file://{} main", project.root.display()));
    assert_snapshot!(clone.check("--release").cannot_check(), @"
    error: this is a shallow clone, which may hide the last release
    help: run `git fetch --unshallow --tags`; in GitHub Actions, check out with `fetch-depth: 0`
    ");
}

#[test]
fn a_release_on_a_branch_of_its_own_is_named_until_the_settings_choose() {
    let project = operator("release-branches");
    project.check("init").passes();
    project.release("2021.01.05").git("switch --create release");
    project
        .edit("src/lib.rs", "pub workers", "zone: Option<String>, pub workers")
        .check("--accept")
        .passes();
    project.release("2025.04.25").git("switch main");
    assert_snapshot!(project.commit().json("--release").fails().table("findings", "severity message"), @"error the release `2025.04.25` is not behind HEAD, so the baseline is `2021.01.05`");
    project.write("crd-check.toml", "release.baseline = 'highest'");
    assert_snapshot!(project.json("--release").fails().findings(), @"error field-removed nodesets.example.com spec.zone");
}

#[test]
fn a_crd_that_the_releases_manifests_lack_does_not_pass_as_new() {
    let project = operator("partial-manifests");
    project.append("src/lib.rs", &resource("Widget", ""));
    project
        .write("widgets.yaml", &project.check("render widgets").passes().stdout)
        .release("v1.0.0");
    assert_snapshot!(remove_vlan(&project).commit().json("--release").fails().findings(), @"error field-removed nodesets.example.com spec.vlan");
}

#[test]
fn a_hook_of_a_linked_worktree_finds_the_release_from_a_subfolder() {
    let project = operator("hook");
    project.check("init").passes();
    project.nest("operator");
    project.release("v1.0.0").git("worktree add linked");
    let linked = Project::at(project.root.join("linked/operator"));
    let mut in_a_hook = remove_vlan(&linked).checker("--release --format json");
    let git_dir = project.root.join(".git/worktrees/linked");
    let run =
        Run::of(in_a_hook.env("GIT_INDEX_FILE", git_dir.join("index")).env("GIT_DIR", git_dir))
            .fails();
    assert_snapshot!(run.findings(), @"error field-removed nodesets.example.com spec.vlan");
}

#[test]
fn github_gets_paths_from_the_top_of_the_repository_and_a_place_for_every_result() {
    let repository = operator("subfolder");
    repository.append("src/lib.rs", &resource("Widget", "")).check("init").passes();
    let project = repository.nest("operator");
    project.release("v1.0.0").edit("src/lib.rs", &resource("Widget", ""), "");
    remove_vlan(&project).commit();
    assert_snapshot!(project.json("--release").fails().table("findings", "rule file"), @"
    field-removed src/lib.rs
    crd-removed
    ");
    assert!(
        project
            .check("--release --format github")
            .stdout
            .contains("::error file=operator/src/lib.rs,")
    );
    let sarif = project.check("--release --format sarif").report();
    let results = sarif["runs"][0]["results"].as_array().unwrap().iter();
    let files: Vec<_> = results
        .map(|it| &it["locations"][0]["physicalLocation"]["artifactLocation"]["uri"])
        .collect();
    assert_eq!(files, ["operator/src/lib.rs", "operator/Cargo.toml"]);
}

#[test]
fn a_backport_is_compared_with_its_own_series() {
    let project = operator("backport");
    project.write("crd-check.toml", "release.baseline = 'highest'").check("--accept").passes();
    project.commit().git("switch --create release-1.2");
    project.release("1.2.0").git("switch main");
    project
        .edit("src/lib.rs", "pub workers", "zone: Option<String>, pub workers")
        .check("--accept")
        .passes();
    project.commit().git("switch --create release-1.3");
    project.release("1.3.0").git("switch release-1.2");
    assert_eq!(project.commit().json("--release").passes().report()["baseline"], "1.2.0");

    project.git("switch main");
    project.git("merge --no-edit release-1.2");
    assert_eq!(project.json("--release").passes().report()["baseline"], "1.3.0");
    let hint = "1.3.0 is not behind HEAD; if this branch maintains an older series";
    assert!(remove_vlan(&project).check("--release").fails().stdout.contains(hint));
}

#[test]
fn a_webhook_that_only_a_manifest_has_cannot_be_lost_unseen() {
    let second = resource("Widget", "finish: String").replace("v1", "v2");
    let source =
        resource("Widget", "glaze: String") + &format!("mod v2 {{ use super::*; {second} }}");
    let project = Project::package("kept-webhook", NEW, &source);
    let plain = project.check("render").stdout;
    let webhook = "\nspec:\n  conversion:\n    strategy: Webhook\n    webhook:\n      conversionReviewVersions: [v1]\n      clientConfig: {url: 'https://a.example'}\n";
    project.write("crd.yaml", &plain.replace("\nspec:\n", webhook)).check("init").passes();
    project.release("v0.1.0");
    let breaks = |arguments: &str| project.json(arguments).table("findings", "rule file");
    project.edit("crd.yaml", "a.example", "b.example");
    assert_eq!(breaks("--release"), "conversion-changed crd.yaml");

    project.write("old.yaml", &project.read("crd.yaml")).write("crd.yaml", &plain).commit();
    let removed = "conversion-removed crd.yaml";
    assert_eq!([breaks("--release"), breaks("--against old.yaml")], [removed; 2]);
    project.edit("crd-check.toml", "keep = [\"spec.conversion\"]", "").edit(
        "crd-check.toml",
        "crd.yaml",
        "moved.yaml",
    );
    project.check("export").passes();
    assert_eq!(breaks("--release"), removed.replace("crd.yaml", "moved.yaml"));
}
