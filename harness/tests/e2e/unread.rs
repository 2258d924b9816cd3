//! Whatever is skipped is said, and what cannot be read is refused with its cause.

use insta::assert_snapshot;

use crate::{
    crd_files::{a_break, crd},
    project::{NEW, Project, resource},
};

const OBJECT: &str =
    "apiVersion: example.com/v1\nkind: Widget\nmetadata: {name: a}\nspec: {size: 1}\n";
const IMPACT: &str = "impact old.yaml new.yaml --objects";

#[test]
fn files_that_were_joined_without_a_separator_are_refused() {
    let project = a_break("joined");
    project
        .write("objects.yaml", &OBJECT.repeat(2))
        .write("crds.yaml", &crd("widgets", "").repeat(2));
    assert_snapshot!(project.check(&format!("{IMPACT} objects.yaml")).cannot_check(), @"
    error: objects.yaml:5: the top-level key `apiVersion` is repeated
    help: put `---` between two documents, or remove one of the two keys
    ");
    assert!(
        project.check("lint crds.yaml").cannot_check().contains("crds.yaml:19: the top-level key")
    );
}

#[test]
fn what_a_folder_of_objects_has_and_we_do_not_read_is_named() {
    let project = a_break("passed-over");
    let line = r#"{"apiVersion":"example.com/v1","kind":"Widget","metadata":{"name":"b"},"spec":{"size":10}}"#;
    for (file, text) in
        [("a.yaml", OBJECT), ("b.jsonl", line), ("c.txt", OBJECT), (".old/d.yaml", OBJECT)]
    {
        project.write(&format!("objects/{file}"), text);
    }
    project.write("objects/e.yaml", &OBJECT.replace("Widget", "widget"));
    assert_snapshot!(project.check(&format!("{IMPACT} objects")).fails().stdout, @"
    a (objects/e.yaml:1)
      note[object-not-checked]: not checked: no CRD of `example.com` here has the kind `widget`
    b (widgets.example.com, objects/b.jsonl:1)
      error[object-refused]: `spec.size`: it must be at most 9; the object cannot be created again, and an unrelated update is forgiven

    1 of 2 objects are refused at `spec.size`
    not read, since only YAML and JSON files are, in plain folders: `objects/.old`, `objects/c.txt`
    1 of 2 objects harmed, 1 not checked
    ");
    assert_snapshot!(project.json("lint old.yaml --samples objects").passes().table("findings", "file message"), @"
    objects/c.txt not checked: objects/c.txt seems to hold a sample, and has no extension that we read
    objects/e.yaml `a`: not checked: no CRD of `example.com` here has the kind `widget`
    ");
}

#[test]
fn a_sample_with_an_unknown_extension_is_noticed_in_any_encoding() {
    let project = a_break("encoded-samples");
    let marked = format!("\u{feff}{OBJECT}");
    let encodings = [
        Vec::from_iter(marked.encode_utf16().flat_map(u16::to_le_bytes)),
        Vec::from_iter(marked.encode_utf16().flat_map(u16::to_be_bytes)),
        marked.clone().into_bytes(),
        [b"# caf\xe9\n", OBJECT.as_bytes()].concat(),
    ];
    for bytes in encodings {
        project.write("objects/a.yaml", OBJECT);
        std::fs::write(project.root.join("objects/b.txt"), bytes).unwrap();
        let run = project.json("lint old.yaml --samples objects").passes();
        assert_eq!(run.table("findings", "file"), "objects/b.txt");
    }
}

#[test]
fn a_broken_sample_in_markdown_is_reported_however_it_spells_its_kind() {
    let project = a_break("quoted-sample");
    for start in [
        "apiVersion: \"example.com/v1\"\nkind: 'Widget'",
        "{\"apiVersion\": \"example.com/v1\", \"kind\": \"Widget\",",
        "- apiVersion:   example.com/v1\n  kind: Widget # ours",
    ] {
        project.write("use.md", &format!("```yaml\n{start}\nspec: [1\n```\n"));
        assert_eq!(
            project.json("lint old.yaml --samples use.md").fails().findings(),
            "error sample-refused widgets.example.com"
        );
    }
}

#[test]
fn ignored_crds_are_left_out_of_files_and_named() {
    let project = a_break("ignored-in-files");
    let vendored = crd("gizmos", "").replace("example.com", "vendor.io");
    project.write("crd-check.toml", "ignore = ['*.vendor.io']").write("gizmos.yaml", &vendored);
    project.write("both.yaml", &format!("{}---\n{vendored}", project.read("old.yaml")));
    assert_snapshot!(project.check("diff both.yaml old.yaml").passes().stdout, @"
    `ignore` leaves out `gizmos.vendor.io`
    1 CRD: no findings
    ");
    assert_eq!(project.json("lint gizmos.yaml").table("crds", "name"), "gizmos.vendor.io");
}

#[test]
fn braces_in_a_crd_that_is_in_no_chart_are_text() {
    let project = a_break("braces");
    let text = crd(
        "widgets",
        "a: {type: string, default: '{{ .Name }}', description: 'Write {{ \"{{\" }}.'}",
    );
    project.write("crd.yaml", &text).check("lint crd.yaml").passes();
    project.write("Chart.yaml", "").write("templates/crd.yaml", &text);
    assert!(project.check("lint templates").cannot_check().contains("a Helm expression decides"));
}

#[test]
fn a_false_space_and_a_comment_in_json_are_named() {
    let project = a_break("accidents");
    let cause = |arguments: &str, file: &str, text: &str| {
        let error = project.write(file, text).check(arguments).cannot_check();
        error.lines().next().unwrap().to_owned()
    };
    let objects = |text: &str| cause(&format!("{IMPACT} a.json"), "a.json", text);
    let patch = |text: &str| cause("lint old.yaml", "patch.yaml", text);
    let mut causes = vec![
        objects("// Dumped today.\n{\"kind\": \"Widget\"}"),
        objects("{ /* a */\n\"kind\": \"Widget\"}"),
        objects("{\"kind\": \"Widget\",\n\"url\": \"https://a\" // b\n}"),
        objects("{\"kind\": \"Widget\",\n# b\n}"),
        objects("{\"kind\":\u{a0}\"Widget\"}"),
        objects("kind: Widget\nspec:\n\u{a0}\u{a0}size: 1\n"),
    ];
    project.write("crd-check.toml", "[[patch]]\nfile = 'patch.yaml'");
    causes.extend([
        patch("spec:\n  scope:\u{a0}Cluster\n"),
        patch("-\u{a0}op: remove\n  path: /a\n"),
    ]);
    causes.push(cause("lint old.yaml", "crd-check.toml", "ignore =\u{a0}[]"));
    causes.push(cause(
        "lint old.yaml",
        "crd-check.toml",
        "[[patch]]\nreplace = { A = 'v{patch}' }",
    ));
    assert_snapshot!(causes.join("\n"), @"
    error: a.json:1: a comment, which JSON cannot have
    error: a.json:1: a comment, which JSON cannot have
    error: a.json:2: a comment, which JSON cannot have
    error: a.json:2: a comment, which JSON cannot have
    error: a.json:1: a no-break space, or another character that only looks like a space
    error: a.json:3: a no-break space, or another character that only looks like a space
    error: crd-check.toml:2: patch.yaml:2: a no-break space, or another character that only looks like a space
    error: crd-check.toml:2: patch.yaml:1: a no-break space, or another character that only looks like a space
    error: crd-check.toml:1: a no-break space, or another character that only looks like a space
    error: crd-check.toml:1: `replace` has the unknown placeholder `{patch}`
    ");
}

#[test]
fn a_crd_that_only_the_command_prints_has_no_round_trip_and_says_so() {
    let project = Project::package("printed-only", NEW, "");
    project.write("crd.yaml", &crd("widgets", "size: {type: integer}"));
    project.write("crd-check.toml", "command = ['cat', 'crd.yaml']");
    assert_eq!(
        project.json("round-trip").passes().findings(),
        "note round-trip-not-checked widgets.example.com "
    );
}

#[test]
fn descriptions_are_the_same_in_a_checkout_with_crlf() {
    let project = Project::package(
        "crlf-docs",
        NEW,
        &resource("Widget", "#[doc = include_str!(\"a.md\")] a: bool"),
    );
    project.write(
        "crd-check.toml",
        "[[patch]]\nreplace = { V = '{major}.{minor}' }\n[[manifest]]\npath = 'crd.yaml'",
    );
    project.write("src/a.md", "One\n\ntwo V\nthree.\n").check("--accept").passes();
    let rendered = project.check("render").stdout;
    project.edit("src/a.md", "\n", "\r\n").check("").passes();
    assert!(project.check("render").stdout == rendered && rendered.contains("two 0.1\n"));
}
