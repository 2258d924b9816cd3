//! The edits that findings carry, and `--fix`.

use std::fs;

use serde_json::Value;

use crate::project::{
    DERIVE, EXAMPLE, NEW, OLD, PRELUDE, Project, Stack, package_manifest, repository, resource,
};

const ISSUE: &str = "https://github.com/GREsau/schemars/issues/259";
const MARKER: &str = "#[schemars(deny_unknown_fields)]";

/// A resource with a flattened map for each of these heads, in types named `A`, `B` and so on.
fn with_maps(name: &str, stack: Stack, heads: &[&str]) -> Project {
    let names = ('A'..).take(heads.len());
    let fields: String =
        names.clone().map(|own| format!("pub {}: {own}, ", own.to_ascii_lowercase())).collect();
    let types: String = names
        .zip(heads)
        .map(|(own, head)| format!("\n{DERIVE}\n{head}\npub struct {own} {{ #[serde(flatten)] pub all: BTreeMap<String, String> }}\n"))
        .collect();
    let project = Project::package_to_check(name, stack, &(resource("Widget", &fields) + &types));
    project.write(".gitignore", "*.snap.new\n").check("--accept");
    project.commit();
    project
}

/// The lines that `--fix` changes. A second run must change none.
fn fixed(project: &Project) -> String {
    project.check("--fix");
    let (diff, files) = (project.git("diff --unified=0"), project.files());
    assert_eq!(project.json("--fix").report().get("changes"), None);
    assert_eq!(project.files(), files);
    let is_a_change = |line: &&str| {
        line.starts_with(['+', '-']) && !line.starts_with("+++") && !line.starts_with("---")
    };
    Vec::from_iter(diff.lines().filter(is_a_change)).join("\n")
}

#[test]
fn a_needed_workaround_gains_its_link_and_keeps_it_out_of_the_docs() {
    let project = with_maps(
        "fix-links",
        OLD,
        &[
            MARKER,
            "#[schemars(\n    title = \"B\",\n    deny_unknown_fields,\n)]",
            &format!("/// Labels. Works around {ISSUE}. Keys are free.\n{MARKER}"),
            &format!("/// Größen.\n///\n/// See {ISSUE}\n{MARKER}"),
            &format!(
                "/// Labels. The attribute is a workaround for\n/// {ISSUE}\n/// and has to stay. Keys are\n/// free.\n{MARKER}"
            ),
            &format!("/// Labels\n/// <{ISSUE}>\n{MARKER}"),
        ],
    );
    assert!(project.check("").fails().stdout.contains("`cargo crd-check --fix` can make 6 edits"));
    insta::assert_snapshot!(fixed(&project), @"
    +// Workaround for https://github.com/GREsau/schemars/issues/259
    +    // Workaround for https://github.com/GREsau/schemars/issues/259
    -/// Labels. Works around https://github.com/GREsau/schemars/issues/259. Keys are free.
    +/// Labels. Keys are free.
    +// Works around https://github.com/GREsau/schemars/issues/259.
    -///
    -/// See https://github.com/GREsau/schemars/issues/259
    +// See https://github.com/GREsau/schemars/issues/259
    -/// Labels. The attribute is a workaround for
    -/// https://github.com/GREsau/schemars/issues/259
    -/// and has to stay. Keys are
    +/// Labels.
    +/// Keys are
    +// The attribute is a workaround for
    +// https://github.com/GREsau/schemars/issues/259
    +// and has to stay.
    -/// <https://github.com/GREsau/schemars/issues/259>
    +// <https://github.com/GREsau/schemars/issues/259>
    ");
    project.check("--accept --deny warnings").passes();
}

#[test]
fn a_harmful_workaround_goes_with_its_comment_and_nothing_else() {
    let project = with_maps(
        "fix-harmful",
        NEW,
        &[
            &format!("// Without this, every key is lost:\n// {ISSUE}\n{MARKER}"),
            &format!("#[schemars(title = \"B\", deny_unknown_fields)] // {ISSUE}"),
            &format!(
                "// Sorted, for stable diffs.\n#[cfg_attr(all(), schemars(deny_unknown_fields))]\n/* Workaround for {ISSUE} */"
            ),
            &format!(
                "/// Labels. Works around {ISSUE}.\n#[serde(rename_all = \"camelCase\")] {MARKER}"
            ),
        ],
    );
    let original = project.read("src/lib.rs");
    insta::assert_snapshot!(fixed(&project), @r#"
    -// Without this, every key is lost:
    -// https://github.com/GREsau/schemars/issues/259
    -#[schemars(deny_unknown_fields)]
    -#[schemars(title = "B", deny_unknown_fields)] // https://github.com/GREsau/schemars/issues/259
    +#[schemars(title = "B")]
    -#[cfg_attr(all(), schemars(deny_unknown_fields))]
    -/* Workaround for https://github.com/GREsau/schemars/issues/259 */
    -/// Labels. Works around https://github.com/GREsau/schemars/issues/259.
    -#[serde(rename_all = "camelCase")] #[schemars(deny_unknown_fields)]
    +/// Labels.
    +#[serde(rename_all = "camelCase")]
    "#);
    let clean = project.read("src/lib.rs");
    assert!(
        project.json("").fails().table("findings", "group").lines().all(|own| own == "snapshot")
    );

    let as_on_windows = |text: &str| format!("\u{feff}{}", text.replace('\n', "\r\n"));
    project.write("src/lib.rs", &as_on_windows(&original));
    let refusal = project.check("--fix").cannot_check();
    insta::assert_snapshot!(refusal, @"
    error: `--fix` would edit src/lib.rs, which has uncommitted changes
    help: commit it first, or add `--allow-dirty`
    ");
    assert_eq!(project.read("src/lib.rs"), as_on_windows(&original));

    let snapshot = project.read("snapshots/widgets.example.com.snap");
    project.checker("--fix --allow-dirty").env("INSTA_UPDATE", "always").output().unwrap();
    assert_eq!(project.read("src/lib.rs"), as_on_windows(&clean));
    assert_eq!(project.read("snapshots/widgets.example.com.snap"), snapshot);
    project.check("--accept --deny warnings").passes();
}

#[test]
fn a_needless_workaround_goes_unless_the_tests_then_fail_to_build() {
    let fields = "\n    // https://github.com/kube-rs/kube/pull/1484\n    #[schemars(with = \"Vec<String>\")]\n    pub tags: BTreeSet<String>,\n";
    let project = Project::package_to_check("fix-needless", NEW, &resource("Widget", fields));
    project.check("--accept").passes();
    let length = project.read("src/lib.rs").len();
    project.write(
        "tests/length.rs",
        &format!("const _: &[u8; {length}] = include_bytes!(\"../src/lib.rs\");\n"),
    );
    let files = project.commit().files();
    insta::assert_snapshot!(project.check("--fix --quiet").cannot_check(), @r#"
    error: every edit was taken back, since the workspace no longer builds
    help: run the check without `--fix`, and make the edits that it shows by hand
    "#);
    assert_eq!(project.files(), files);

    project.write("tests/length.rs", "").commit();
    assert!(project.json("").findings().contains("workaround-needless"));
    insta::assert_snapshot!(fixed(&project), @r#"
    -    // https://github.com/kube-rs/kube/pull/1484
    -    #[schemars(with = "Vec<String>")]
    "#);
    project.check("--accept --deny warnings").passes();
}

#[test]
fn a_comment_stays_while_another_workaround_needs_it() {
    let comment =
        "// https://github.com/kube-rs/kube/pull/1484 and https://github.com/acme/sets/issues/7";
    let fields = format!(
        "\n{comment}\n#[schemars(with = \"Vec<String>\", title = \"a\")]\npub a: BTreeSet<String>, #[schemars(title = \"b\")] pub b: String,\n"
    );
    let project =
        Project::package_to_check("fix-shared-comment", NEW, &resource("Widget", &fields));
    let entry = "[[workaround]]\nmarker = \"schemars(title)\"\nlinks = [\"https://github.com/acme/sets/issues/7\"]\ncrate = \"kube\"\n";
    project.write("crd-check.toml", entry).write(".gitignore", "*.snap.new\n").check("--accept");
    insta::assert_snapshot!(fixed(project.commit()), @r#"
    -#[schemars(with = "Vec<String>", title = "a")]
    +#[schemars(title = "a")]
    "#);
    // Above the line, a link would be about the first field.
    assert_eq!(
        project
            .json("--accept")
            .table("findings", "rule path edit")
            .lines()
            .filter(|own| own.contains("unlinked"))
            .collect::<Vec<_>>(),
        ["workaround-unlinked spec.b"]
    );
}

#[test]
fn a_dependency_is_never_edited() {
    let project = Project::package_to_check(
        "fix-dependency",
        NEW,
        &resource("Widget", "pub a: shared::A, pub b: shared::B"),
    );
    let types = format!(
        "{PRELUDE}{DERIVE}\n// {ISSUE}\n{MARKER}\npub struct A {{ #[serde(flatten)] pub all: BTreeMap<String, String> }}\n\
         {DERIVE}\npub struct B {{\n    pub count: u32,\n}}\n"
    );
    project
        .write("vendor/shared/Cargo.toml", &package_manifest("shared", NEW))
        .write("vendor/shared/src/lib.rs", &types);
    project.edit("Cargo.toml", "[workspace]", "[workspace]\nexclude = [\"vendor\"]");
    project.append("Cargo.toml", "shared = { path = \"vendor/shared\" }\n").lock().commit();

    let run = project.json("--fix").fails();
    assert!(run.findings().contains("workaround-harmful"), "{}", run.findings());
    assert_eq!(run.table("findings", "edit").trim(), "");
    assert_eq!(project.read("vendor/shared/src/lib.rs"), types);
}

#[test]
fn a_lapsed_waiver_goes_and_the_rest_of_the_settings_stay() {
    let project = Project::package_to_check(
        "fix-waivers",
        NEW,
        &resource("Widget", "pub a: Option<String>, pub b: Option<String>"),
    );
    project.check("--accept").passes();
    project
        .release("v2.0.0")
        .edit("src/lib.rs", ", pub b: Option<String>", "")
        .check("--accept")
        .passes();
    let keys = |path: &str, against: &str, separator: &str| {
        let keys = [
            ("rule", "field-removed"),
            ("crd", "widgets.example.com"),
            ("path", path),
            ("against", against),
            ("reason", "Größe"),
        ];
        keys.map(|(key, value)| format!("{key} = \"{value}\"")).join(separator)
    };
    let [lapsed, current] =
        [("spec.old", "v1.0.0"), ("spec.b", "v2.0.0")].map(|(path, tag)| keys(path, tag, "\n"));
    let [lapsed_inline, current_inline] =
        [("spec.old", "v1.0.0"), ("spec.b", "v2.0.0")].map(|(path, tag)| keys(path, tag, ", "));
    for (before, after) in [
        (
            format!("# Ours.\nround-trip = false\n\n[[waiver]]\n{lapsed} # why\n\n# Agreed.\n[[waiver]]\n{current}\n\n[[waiver]]\n{lapsed}"),
            format!("# Ours.\nround-trip = false\n\n# Agreed.\n[[waiver]]\n{current}\n"),
        ),
        (
            format!("round-trip = false\n[[waiver]]\n{lapsed}\n\n[[waiver]]\n{lapsed}\n\n[[waiver]]\n{current}\n").replace('\n', "\r\n"),
            format!("round-trip = false\n\n[[waiver]]\n{current}\n").replace('\n', "\r\n"),
        ),
        (
            format!("round-trip = false\nwaiver = [\n  {{ {lapsed_inline} }},\n  {{ {current_inline} }},\n]\n"),
            format!("round-trip = false\nwaiver = [\n  {{ {current_inline} }},\n]\n"),
        ),
    ] {
        project.write("crd-check.toml", &before).commit();
        assert!(project.json("--release").findings().contains("waiver-lapsed"));
        project.check("--release --fix --deny warnings").passes();
        assert_eq!(project.read("crd-check.toml"), after);
        assert_eq!(project.json("--release --fix").report().get("changes"), None);
    }
}

/// Makes the edits of the SARIF report, as a reader of that format would.
fn take_the_offers(project: &Project) -> String {
    let before = project.commit().read("src/lib.rs");
    let report = project.check("--format sarif --fix").report();
    assert_eq!(project.read("src/lib.rs"), before, "`--fix` makes no edit that is only offered");

    let results = report["runs"][0]["results"].as_array().unwrap();
    let parts = results
        .iter()
        .filter_map(|own| own["fixes"][0]["artifactChanges"][0]["replacements"].as_array())
        .flatten();
    let offset = |region: &Value, [line, column]: [&str; 2]| {
        let [line, column] = [line, column].map(|key| region[key].as_u64().unwrap() as usize - 1);
        before.split_inclusive('\n').take(line).map(str::len).sum::<usize>() + column
    };
    let mut edits = Vec::from_iter(parts.map(|own| {
        let [start, end] = [["startLine", "startColumn"], ["endLine", "endColumn"]]
            .map(|keys| offset(&own["deletedRegion"], keys));
        (start, end, own["insertedContent"]["text"].as_str().unwrap())
    }));
    edits.sort();
    edits.dedup();
    let mut text = before.clone();
    edits.into_iter().rev().for_each(|(start, end, new)| text.replace_range(start..end, new));
    project.write("src/lib.rs", &text).cargo("check").passes();
    Vec::from_iter(text.lines().filter(|line| !before.lines().any(|own| own == *line))).join("\n")
}

#[test]
fn an_offered_name_undoes_a_rename() {
    let source = resource(
        "Widget",
        "\n    pub keep_days: Option<u16>,\n    pub mode: Mode,\n    pub inner: Inner,\n",
    ) + &format!(
        "{DERIVE}\npub enum Mode {{\n    Fast,\n    Slow,\n}}\n{DERIVE}\npub struct Inner {{\n    #[serde(default, rename = \"type\")]\n    pub(crate) kind: String,\n}}\n"
    );
    let project = Project::package_to_check("offer-rename", NEW, &source);
    project.write(".gitignore", "*.snap.new\n").check("--accept").passes();
    project
        .edit("src/lib.rs", "keep_days", "retention_days")
        .edit("src/lib.rs", "Slow", "Careful")
        .edit("src/lib.rs", "\"type\"", "\"class\"");
    insta::assert_snapshot!(take_the_offers(&project), @r#"
    #[serde(rename = "keepDays")]
    #[serde(rename = "Slow")]
    #[serde(default, rename = "type")]
    "#);
    project.check("").passes();
}

#[test]
fn an_offered_range_or_set_clears_its_warning() {
    let spec = "\n    pub a: u32,\n    pub(crate) b: Option<u16>,\n    #[schemars(range(min = 1))]\n    pub c: u32,\n    pub d: Vec<u32>,\n";
    let source = resource("Widget", spec).replace("namespaced", "namespaced, status = \"Status\"")
        + &format!(
            "{DERIVE}\npub struct Status {{\n    pub x: Option<HashSet<String>>,\n    pub y: Option<std::collections::HashSet<String>>,\n}}\n"
        );
    let mut told = Vec::new();
    for (name, stack) in [("offer-old", EXAMPLE), ("offer-new", NEW)] {
        let project = Project::package_to_check(name, stack, &source);
        let before = project.json("--accept").findings();
        assert!(
            before.contains("number-overflows") && before.contains("write-unordered"),
            "{before}"
        );
        told.push(take_the_offers(&project));
        project.check("--accept --deny warnings").passes();
    }
    insta::assert_snapshot!(told.join("\n\n"), @"
    #[schemars(range(max = 4294967295u32))]
    #[schemars(range(max = 65535))]
    #[schemars(range(min = 1, max = 4294967295u32))]
    #[schemars(inner(range(max = 4294967295u32)))]
    pub x: Option<std::collections::BTreeSet<String>>,
    pub y: Option<std::collections::BTreeSet<String>>,

    #[schemars(range(max = 4294967295u32))]
    #[schemars(range(min = 1, max = 4294967295u32))]
    #[schemars(inner(range(max = 4294967295u32)))]
    pub x: Option<std::collections::BTreeSet<String>>,
    pub y: Option<std::collections::BTreeSet<String>>,
    ");
}

#[test]
fn the_database_example_loses_its_workaround_in_the_upgrade() {
    let project = Project::package_to_check("fix-database", EXAMPLE, "");
    for file in ["src/lib.rs", "src/backup.rs", "src/cluster.rs"] {
        project.write(
            file,
            &fs::read_to_string(repository().join("examples/database").join(file)).unwrap(),
        );
    }
    project.check("--accept --deny warnings").passes();
    project.commit().upgrade().commit();
    assert!(project.json("").fails().findings().contains("error workaround-harmful"));

    insta::assert_snapshot!(fixed(&project), @"
    -// Without this, schemars 0.8 gives the flattened map no schema and the cluster prunes every label:
    -// https://github.com/GREsau/schemars/issues/259
    -#[schemars(deny_unknown_fields)]
    ");
    assert!(
        project.json("").fails().table("findings", "group").lines().all(|own| own == "snapshot")
    );
    project.check("--accept").passes();
    assert_eq!(project.json("--deny warnings").passes().table("workarounds", "marker"), "");
}
