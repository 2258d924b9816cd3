//! Drift, orphans, `--accept` and `init`.

use std::{fs, thread};

use insta::assert_snapshot;

use crate::project::{NEW, Project, Run, resource};

const SNAPSHOT: &str = "snapshots/widgets.example.com.snap";
const PENDING: &str = "snapshots/widgets.example.com.snap.new";

#[test]
fn drift_is_shown_at_the_rust_field_and_waits_for_review() {
    let project =
        Project::package("drift", NEW, &resource("Widget", "\n    pub log_level: String,\n"));
    assert_snapshot!(project.json("").fails().findings(), @"error snapshot-missing widgets.example.com");
    project.check("--accept").passes();
    assert!(project.has(SNAPSHOT) && !project.has(PENDING));
    assert_snapshot!(project.check("").passes().stdout, @"
    1 CRD: no findings
    0 workarounds
    checked: snapshots, round-trip
    ");

    project.edit("src/lib.rs", "String", "bool");
    Run::of(project.checker("").env("CI", "true")).fails();
    assert!(!project.has(PENDING));
    assert_snapshot!(project.check("").fails().stdout, @"
    error[snapshot-drift]: widgets.example.com v1: `spec.logLevel`: the type changed from string to boolean
     --> src/lib.rs:3:9
      |
    3 |     pub log_level: bool,
      |         ^^^^^^^^^
      |
      = note: this is a break (type-changed)
      = help: if this is meant, run `cargo insta review` or `cargo crd-check --accept`, and commit the snapshot

    1 CRD: 1 error
    0 workarounds
    checked: snapshots, round-trip
    ");
    assert!(
        project.read(PENDING).contains("type: boolean")
            && !project.read(SNAPSHOT).contains("type: boolean")
    );

    project.edit("src/lib.rs", "bool", "String").check("").passes();
    assert!(!project.has(PENDING));
}

#[test]
fn an_orphan_fails_unless_its_package_was_not_selected() {
    let project = Project::workspace(
        "orphans",
        &[("a", &resource("Widget", "")), ("b", &resource("Gadget", ""))],
    );
    project.check("--accept").passes();
    assert_snapshot!(project.json("-p b --accept").passes().table("crds", "name"), @"gadgets.example.com");
    project.check("--exclude a").passes();
    assert!(project.has(SNAPSHOT));

    project.write("a/src/lib.rs", "");
    assert_snapshot!(project.json("").fails().findings(), @"error snapshot-orphaned widgets.example.com");
    project.check("--accept").passes();
    assert!(!project.has(SNAPSHOT));
}

#[test]
fn a_corrupt_snapshot_gets_its_line_and_one_saved_on_windows_is_read() {
    let project = Project::package("corrupt", NEW, &resource("Widget", ""));
    project.check("--accept").passes();
    let text = project.read(SNAPSHOT);
    project.write(SNAPSHOT, &format!("\u{feff}{}", text.replace('\n', "\r\n"))).check("").passes();
    project.write(SNAPSHOT, &text.replace("\nspec:", "\n<<<<<<< HEAD\nspec:"));
    assert_snapshot!(project.check("").cannot_check(), @"
    error: snapshots/widgets.example.com.snap:9: a git conflict marker
    help: resolve the merge conflict, or restore it from git, or write it again with `cargo crd-check --accept`
    ");
    project.check("--accept").passes();
    assert_eq!(project.read(SNAPSHOT), text);
    assert_snapshot!(project.edit(SNAPSHOT, "format 1", "format 2").check("--accept").cannot_check(), @"
    error: snapshots/widgets.example.com.snap:2: the snapshot is from a later crd-check: it has the format 2
    help: upgrade crd-check
    ");
}

#[test]
fn no_name_leads_out_of_the_snapshots_folder() {
    let source = resource("Widget", "").replace("namespaced", "plural = \"../../escaped\"");
    let project = Project::package("escape", NEW, &source);
    let before = project.files();
    assert_snapshot!(project.json("--accept").fails().table("findings", "rule"), @"
    invalid-name
    snapshot-missing
    ");
    assert_eq!(project.files(), before);
}

#[test]
fn runs_at_once_leave_a_snapshot_whole() {
    let project = Project::package("at-once", NEW, &resource("Widget", "a: String"));
    thread::scope(|scope| {
        (0..3).for_each(|_| _ = scope.spawn(|| project.check("--accept").passes()))
    });
    project.check("").passes();
}

/// A file that is never written in place cannot be left half written, whenever the run is killed.
#[test]
fn a_snapshot_is_replaced_and_never_written_in_place() {
    let project = Project::package("atomic", NEW, &resource("Widget", "a: String"));
    project.check("--accept").passes();
    let before = project.read(SNAPSHOT);
    fs::hard_link(project.root.join(SNAPSHOT), project.root.join("same-file")).unwrap();
    project.edit("src/lib.rs", "String", "bool").check("--accept").passes();
    assert_eq!(project.read("same-file"), before);
    assert_eq!(project.read(SNAPSHOT), before.replace("string", "boolean"));
}

#[test]
fn init_says_what_it_changed_keeps_comments_and_is_idempotent() {
    let project = Project::workspace("init", &[("api", &resource("Widget", ""))]);
    project.edit("Cargo.lock", "\nversion = 4\n", "\nversion = 3\n");
    assert!(project.json("").fails().table("findings", "help").contains("cannot reach snapshots/"));
    assert_snapshot!(project.check("init").passes().stdout, @"
    created snapshots/widgets.example.com.snap
    created snapshots/lib.rs
    created snapshots/Cargo.toml
    updated Cargo.toml
    updated Cargo.lock
    created .gitignore
    created crd-check.toml

    1 CRD: no findings
    0 workarounds
    checked: snapshots, round-trip
    ");
    assert_snapshot!(project.read("Cargo.toml"), @r#"
    [workspace]
    resolver = "2"
    members = [
        "api", # the api crate
        "snapshots",
    ]
    "#);
    let after = project.files();
    assert!(project.check("init").passes().stderr.contains("nothing changed"));
    project.check("--locked").passes();
    assert_eq!(project.files(), after);
    assert!(project.read("Cargo.lock").contains("\nversion = 3\n"));
}

#[test]
fn render_keeps_the_codes_own_form_and_descriptions_can_be_left_out_of_snapshots() {
    let project = Project::package("render", NEW, &resource("Widget", "/// First.\na: String"));
    project.write("crd-check.toml", "descriptions = 'ignore'").check("--accept").passes();
    project.edit("src/lib.rs", "First", "Second").check("").passes();
    let rendered = project.check("render widgets").passes().stdout;
    assert!(
        rendered.contains("description: Second.") && rendered.contains("singular: widget"),
        "{rendered}"
    );
    assert_snapshot!(project.check("render gadgets").cannot_check(), @"
    error: there is no CRD `gadgets`
    help: the workspace has `widgets.example.com`
    ");
}

#[test]
fn a_sample_that_would_be_pruned_or_refused_fails_the_check() {
    let project = Project::package("samples", NEW, &resource("Widget", "size: u16"));
    let sample =
        "apiVersion: example.com/v1\nkind: Widget\nmetadata: {name: a}\nspec:\n  size: 1\n";
    project
        .write("crd-check.toml", "samples = ['samples']")
        .write("samples/a.yaml", sample)
        .check("--accept")
        .passes();
    project.edit("samples/a.yaml", "size: 1", "size: -1\n  colour: red");
    assert_snapshot!(project.json("").fails().table("findings", "rule file line message"), @"
    sample-refused samples/a.yaml 6 `spec.colour` of `a`: the CRD has no such field; it is pruned, or kubectl refuses the sample
    sample-refused samples/a.yaml 5 `spec.size` of `a`: it must be at least 0; the sample is refused
    ");
}

#[test]
fn other_tools_files_are_neither_orphans_nor_part_of_a_release() {
    let project = Project::package("foreign-snapshots", NEW, &resource("Widget", ""));
    project
        .write("snapshots/help.stdout.snap", "Usage: api")
        .write("snapshots/help.stdout.snap.new", "Usage: api!");
    let before = project.write(SNAPSHOT, "cut sh").files();
    project.check("--accept").passes();
    assert!(
        before.keys().eq(project.files().keys()) && project.read(SNAPSHOT).contains("kind: Widget")
    );
    project.release("v1.0.0").commit().check("--release").passes();

    let of_a_test = "---\nsource: tests/crd.rs\nexpression: crd\n---\na\n";
    assert_snapshot!(project.write(SNAPSHOT, of_a_test).check("--accept").cannot_check(), @"
    error: snapshots/widgets.example.com.snap:2: this is the snapshot of a test, and it has the name of a CRD
    help: give the test's snapshot another name
    ");
    assert_eq!(project.read(SNAPSHOT), of_a_test);
}

#[test]
fn drift_is_reported_where_no_pending_file_can_be_written() {
    let project = Project::package("read-only", NEW, &resource("Widget", "a: String"));
    project.check("--accept").passes();
    // Permissions do not stop root, but a folder in the file's place does.
    project.write(&format!("{PENDING}/in-the-way"), "").edit("src/lib.rs", "String", "bool");
    let run = project.json("").fails();
    assert_eq!(run.findings(), "error snapshot-drift widgets.example.com spec.a");
    assert!(run.stderr.contains("note: could not write"), "{}", run.stderr);
}

#[test]
fn azure_counts_as_ci_and_instas_settings_file_decides_what_is_written() {
    let project = Project::package("insta-settings", NEW, &resource("Widget", ""));
    Run::of(project.checker("").env("TF_BUILD", "True")).fails();
    project.write("insta.yaml", "behavior:\n  update: no\n").check("").fails();
    assert!(!project.has("snapshots"));
    Run::of(project.checker("").env("INSTA_UPDATE", "new")).fails();
    assert!(project.has(PENDING));
    project.write(".config/insta.yaml", "behavior:\n  update: always\n").check("").passes();
    assert_snapshot!(project.edit(".config/insta.yaml", "always", "often").check("").cannot_check(), @"
    error: .config/insta.yaml: `behavior.update` cannot be `often`
    help: use `auto`, `always`, `new`, `unseen`, `no` or `force`
    ");
}

#[test]
fn a_sample_with_our_group_and_another_kind_is_not_skipped_in_silence() {
    let project = Project::package("sample-kinds", NEW, &resource("Widget", ""));
    let samples = [
        "example.com/v1, kind: Widget",
        "example.com/v1, kind: Wigdet",
        "apps/v1, kind: Deployment",
    ]
    .map(|start| format!("{{apiVersion: {start}, metadata: {{name: a}}, spec: {{}}}}\n"));
    project.write("crd-check.toml", "samples = ['a.yaml']").write("a.yaml", &samples.join("---\n"));
    assert_snapshot!(project.json("--accept").passes().table("findings", "severity file line message"), @"warning a.yaml 3 `a`: not checked: no CRD of `example.com` here has the kind `Wigdet`");
}
