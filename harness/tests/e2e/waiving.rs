//! `waive`, and how the report tells of what it has waived.

use crate::project::{NEW, Project, Run, resource};

fn waive(project: &Project, arguments: &str, reason: &str) -> Run {
    Run::of(project.checker(&format!("waive {arguments} --reason")).arg(reason))
}

#[test]
fn todays_warnings_become_a_count_and_a_new_one_still_fails() {
    let project =
        Project::package("waive-warnings", NEW, &resource("Widget", "pub a: u32, pub b: Vec<u32>"));
    let settings = "# Ours.\r\nround-trip   = false # too slow\r\n\r\n[rules]\r\n# None yet.";
    project.write("crd-check.toml", settings).check("--accept").passes();
    project.check("--deny warnings").fails();

    waive(&project, "", "Known \"today\",\n[[waiver]] C:\\new").passes();
    let saved = project.read("crd-check.toml");
    assert_eq!(saved.matches('\n').count(), saved.matches("\r\n").count());
    insta::assert_snapshot!(saved.strip_prefix(settings).unwrap(), @r#"


    [[waiver]]
    rule = "number-overflows"
    crd = "widgets.example.com"
    path = "spec.a"
    reason = '''
    Known "today",
    [[waiver]] C:\new'''

    [[waiver]]
    rule = "number-overflows"
    crd = "widgets.example.com"
    path = "spec.b[*]"
    reason = '''
    Known "today",
    [[waiver]] C:\new'''
    "#);
    insta::assert_snapshot!(project.check("--deny warnings").passes().stdout, @"
    1 CRD: no findings
    0 workarounds
    checked: snapshots; off: round-trip; waived: 2 warnings
    ");
    assert_eq!(project.check("-v").stdout.matches("number-overflows").count(), 2);

    assert!(waive(&project, "", "Again.").passes().stdout.contains("nothing to waive"));
    assert_eq!(project.read("crd-check.toml"), saved);
    project
        .edit("src/lib.rs", "pub a:", "pub c: Option<u32>, pub a:")
        .check("--accept --deny warnings")
        .fails();
}

#[test]
fn a_waived_break_stays_in_sight() {
    let project = Project::package(
        "waive-break",
        NEW,
        &resource("Widget", "\n    pub a: u32,\n    pub b: Option<String>,\n"),
    );
    project
        .write("crd-check.toml", "round-trip = false\nwaiver = [] # none\n")
        .check("--accept")
        .passes();
    project.release("v1.0.0").edit("src/lib.rs", "    pub b: Option<String>,\n", "");

    let files = project.files();
    insta::assert_snapshot!(waive(&project, "field-remved", "Unused.").cannot_check(), @"
    error: there is no rule `field-remved`
    help: did you mean `field-removed`? `cargo crd-check explain` lists the rules
    ");
    insta::assert_snapshot!(waive(&project, "", " ").cannot_check(), @"
    error: `--reason` gives no reason
    help: say why the findings are acceptable
    ");
    assert_eq!(project.files(), files);

    // The snapshot is still to be reviewed.
    waive(&project, "field-removed --release", "Unused.").fails();
    insta::assert_snapshot!(project.read("crd-check.toml"), @r#"
    round-trip = false
    waiver = [{ rule = "field-removed", crd = "widgets.example.com", path = "spec.b", against = "v1.0.0", reason = "Unused." }] # none
    "#);
    insta::assert_snapshot!(project.check("--accept --release").passes().stdout, @r#"
    waived[field-removed]: widgets.example.com v1: `spec.b`: the field (string) was removed
     --> src/lib.rs:2:199
      |
    2 | #[derive(CustomResource, Clone, Debug, Deserialize, Serialize, JsonSchema)] #[kube(group = "example.com", version = "v1", kind = "Widget", namespaced)] #[serde(rename_all = "camelCase")] pub struct WidgetSpec {
      |                                                                                                                                                                                                       ^^^^^^^^^^
      |
      = note: stored objects lose the value, and manifests that set it are refused
      = witness: an object with `spec.b: "a"` loses the value
      = reason: Unused.

    warning[number-overflows]: widgets.example.com v1: `spec.a`: the schema admits numbers outside `u32` (0 to 4294967295)
     --> src/lib.rs:3:9
      |
    3 |     pub a: u32,
      |         ^
      |
      = note: one stored object with such a number makes the whole list unreadable
      = help: bound the field with `#[schemars(range(min = .., max = ..))]`
    help: admit only what fits `u32`
      |
    3 ~     #[schemars(range(max = 4294967295u32))]
    4 ~     pub a: u32,
      |

    updated snapshots/widgets.example.com.snap

    1 CRD against v1.0.0: 1 warning, 1 waived
    0 workarounds
    checked: snapshots, release against v1.0.0; off: round-trip, skew against v1.0.0
    "#);
}
