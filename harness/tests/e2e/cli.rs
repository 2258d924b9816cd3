//! The commands that need only files, and how the binary treats its streams.

use std::{fs, io, process::Stdio};

use insta::assert_snapshot;

use crate::{
    crd_files::{a_break, crd},
    project::{NEW, Project, Run, resource},
};

#[test]
fn diff_reads_every_document_folders_and_standard_input() {
    let project = a_break("diff");
    let other = crd("others", "a: {type: string}");
    project.write("before/a.yaml", &format!("{other}---\n{}", project.read("old.yaml")));
    project.write("after.yaml", &format!("{other}---\n{}", project.read("new.yaml")));
    let after = fs::File::open(project.root.join("after.yaml")).unwrap();
    assert_snapshot!(Run::of(project.checker("crd-check diff before -").stdin(after)).fails().stdout, @r#"
    error[bound-tightened]: widgets.example.com v1: `spec.size`: `maximum: 9` was added
    --> <stdin>:37
     = note: objects with a higher value are refused
     = witness: an object with `spec.size: 10` can no longer be created
     = help: keep the bound and enforce the limit in the controller; if no valid use is outside it, waive this

    error[field-removed]: widgets.example.com v1: `spec.vlan`: the field (string) was removed
    --> before/a.yaml:37
     = note: stored objects lose the value, and manifests that set it are refused
     = witness: an object with `spec.vlan: "a"` loses the value
     = help: keep the field and mark it deprecated, or remove it in a new version; `impact` counts the objects that have it

    To ship a break, paste its block into crd-check.toml, give the reason, and add a `migration` for users:

    [[waiver]]
    rule = "bound-tightened"
    crd = "widgets.example.com"
    path = "spec.size"
    change = "maximum: 9"
    reason = "<why this is worth it>"

    [[waiver]]
    rule = "field-removed"
    crd = "widgets.example.com"
    path = "spec.vlan"
    reason = "<why this is worth it>"

    2 CRDs: 2 errors
    "#);
    assert_snapshot!(project.write("none.yaml", "kind: Pod").check("diff old.yaml none.yaml").cannot_check(), @"
    error: none.yaml:1: no CRD (CustomResourceDefinition) was found here
    help: name a file or folder that holds a document with `kind: CustomResourceDefinition`
    ");
}

#[test]
fn impact_counts_the_harm_and_keeps_values_secret() {
    let project = a_break("impact");
    let object = |name, spec| {
        format!(
            "{{apiVersion: example.com/v1, kind: Widget, metadata: {{name: {name}, namespace: a}}, spec: {spec}}}"
        )
    };
    let objects = [
        object("fine", "{size: 1}"),
        object("big", "{size: 10}"),
        object("tagged", "{vlan: secret}"),
    ];
    project.write(
        "objects.yaml",
        &format!("{}\n---\nkind: Pod\napiVersion: v1", objects.join("\n---\n")),
    );
    let command = "impact old.yaml new.yaml --objects objects.yaml";
    assert_snapshot!(project.check(command).fails().stdout, @"
    a/big (widgets.example.com, objects.yaml:3)
      error[object-refused]: `spec.size`: it must be at most 9; the object cannot be created again, and an unrelated update is forgiven
    a/tagged (widgets.example.com, objects.yaml:5)
      error[value-lost]: `spec.vlan`: the value is lost

    1 of 3 objects are refused at `spec.size`
    1 of 3 objects lose `spec.vlan`
    2 of 3 objects harmed, 1 of other kinds skipped
    ");
    assert!(!project.json(command).stdout.contains("secret"));
    assert!(project.check(&format!("{command} --show-values")).stdout.contains("secret"));
    project.write("objects.yaml", &objects[0]).check(command).passes();
    assert_snapshot!(project.write("objects.yaml", "kind: Pod").check(command).cannot_check(), @"
    error: no object matches a CRD (`widgets.example.com`), so nothing was checked; 1 of other kinds skipped
    help: check the paths, or the context and the namespace
    ");
}

#[test]
fn warnings_fail_only_on_request() {
    let project = Project::empty("deny");
    project.write("crd.yaml", &crd("widgets", "a: {type: object, x-kubernetes-validations: [{rule: 'self.b > 0'}], properties: {b: {type: integer}}}")).check("lint crd.yaml").passes();
    project.check("lint crd.yaml --deny warnings").fails();
}

#[test]
fn colour_is_optional_and_a_closed_pipe_changes_no_verdict() {
    let project = a_break("streams");
    let has_colour = |arguments: &str, variables: &[(&str, &str)]| {
        let mut diff = project.checker(&format!("diff old.yaml new.yaml {arguments}"));
        Run::of(diff.envs(variables.iter().copied())).stdout.contains('\u{1b}')
    };
    assert!(has_colour("--color always", &[]) && has_colour("", &[("CLICOLOR_FORCE", "1")]));
    assert!(!has_colour("", &[]) && !has_colour("", &[("CLICOLOR_FORCE", "1"), ("NO_COLOR", "1")]));

    let (reader, writer) = io::pipe().unwrap();
    drop(reader);
    let closed = Run::of(project.checker("diff old.yaml new.yaml").stdout(Stdio::from(writer)));
    assert_eq!(closed.fails().stderr, "");
}

#[test]
fn the_same_input_gives_the_same_bytes() {
    let project = a_break("same-bytes");
    for format in ["text", "json", "sarif", "github", "markdown"] {
        let [first, second] = [(); 2]
            .map(|()| project.check(&format!("diff old.yaml new.yaml --format {format}")).fails());
        assert!(
            first.stdout == second.stdout && first.stdout.contains("field-removed"),
            "{format}"
        );
    }
}

#[test]
fn completions_know_the_subcommands() {
    assert!(
        Project::empty("completions")
            .check("completions bash")
            .passes()
            .stdout
            .contains("workarounds")
    );
}

#[test]
fn impact_tells_objects_of_one_name_apart_by_their_files() {
    let project = a_break("same-name");
    for (file, spec) in [("a", "{}"), ("b", "{vlan: b}"), ("c", "{vlan: c}")] {
        let object = format!(
            "{{apiVersion: example.com/v1, kind: Widget, metadata: {{name: demo}}, spec: {spec}}}"
        );
        project.write(&format!("objects/{file}.yaml"), &object);
    }
    let command = "impact old.yaml new.yaml --objects objects";
    assert_snapshot!(project.check(command).fails().stdout, @"
    demo (widgets.example.com, objects/b.yaml:1)
      error[value-lost]: `spec.vlan`: the value is lost
    demo (widgets.example.com, objects/c.yaml:1)
      error[value-lost]: `spec.vlan`: the value is lost

    2 of 3 objects lose `spec.vlan`
    2 of 3 objects harmed
    ");
    let notes = project.check(&format!("{command} --format markdown")).stdout;
    assert!(notes.contains("objects/b.yaml") && notes.contains("objects/c.yaml"), "{notes}");
}

#[test]
fn a_malformed_side_cannot_be_compared() {
    let project = a_break("malformed-side");
    project.write("quoted.yaml", &crd("widgets", "size: {type: integer, maximum: '10'}"));
    assert_snapshot!(project.check("diff new.yaml quoted.yaml").cannot_check(), @r#"
    error: quoted.yaml:18: `widgets.example.com` is malformed, so it cannot be compared: `spec.size`: `maximum` has `"10"` where a number must be
    help: correct it; `cargo crd-check lint` lists every such fault
    "#);
    project.write("misspelled.yaml", &crd("widgets", "size: {type: int}"));
    assert!(
        project
            .check("diff misspelled.yaml new.yaml")
            .cannot_check()
            .contains("does not exist in CRDs")
    );
}

#[test]
fn a_summary_is_appended_beside_the_report() {
    let project = a_break("summary");
    project.write("summary.md", "Earlier.\n");
    let annotations =
        project.check("diff old.yaml new.yaml --format github --summary summary.md").fails().stdout;
    let notes = project.check("diff old.yaml new.yaml --format markdown").fails().stdout;
    assert!(annotations.contains("::error "), "{annotations}");
    assert_eq!(project.read("summary.md"), format!("Earlier.\n{notes}"));
    assert!(
        project
            .check("diff old.yaml new.yaml --summary no/such.md")
            .cannot_check()
            .contains("no/such.md")
    );
    assert!(project.check("explain --summary summary.md").cannot_check().contains("`--summary`"));
}

#[test]
fn render_writes_its_report_to_the_summary() {
    let project = Project::package("render-summary", NEW, &resource("Widget", "size: String"));
    assert!(project.check("render --summary summary.md").passes().stdout.contains("kind: Widget"));
    assert!(project.read("summary.md").contains("1 CRD: no findings"));
}

#[test]
fn help_names_the_command_as_its_user_types_it() {
    let project = Project::package("as-typed", NEW, &resource("Widget", "size: String"));
    let xtask = project.root.join(format!("xtask{}", std::env::consts::EXE_SUFFIX));
    fs::hard_link(env!("CARGO_BIN_EXE_cargo-crd-check"), &xtask).unwrap();
    let embedded = Run::of(&mut project.command(xtask.to_str().unwrap(), "explain nothing"));
    assert!(embedded.cannot_check().contains("`cargo xtask crd-check explain`"));
    assert!(project.check("explain nothing").cannot_check().contains("`cargo crd-check explain`"));

    let waiver = "[[waiver]]\nrule = 'snapshot-missing'\ncrd = 'gadgets.example.com'\nreason = '`cargo crd-check`'";
    project.write("crd-check.toml", waiver).append("src/lib.rs", &resource("Gadget", "a: String"));
    let report = Run::of(&mut project.command(xtask.to_str().unwrap(), "")).fails().stdout;
    assert!(report.contains("`cargo xtask crd-check --accept`"), "{report}");
    assert!(report.contains("reason: `cargo crd-check`"), "{report}");
}
