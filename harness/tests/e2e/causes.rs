//! One edit gives one entry, at the Rust line that was edited.

use insta::assert_snapshot;

use crate::project::{DERIVE, NEW, OLD, PRELUDE, Project, Stack, package_manifest, resource};

const CAUSES: &str = "rule path cause file line";

/// Three CRDs, each of which uses `Shelf` twice.
fn shelves(name: &str) -> Project {
    let kinds =
        ["Oven", "Kiln", "Rack"].map(|kind| resource(kind, "top: Shelf, spare: Vec<Shelf>"));
    let shelf =
        format!("{DERIVE}\npub struct Shelf {{\n    height: String,\n    width: bool,\n}}\n");
    Project::package(name, NEW, &(kinds.concat() + &shelf))
}

#[test]
fn a_field_that_six_paths_lose_is_one_entry_one_annotation_and_one_waiver() {
    let project = shelves("cause-shared");
    project
        .write("crd-check.toml", "[[manifest]]\npath = 'crds/{plural}.yaml'\n")
        .check("--accept")
        .passes();
    project.release("v1.0.0").commit().edit("src/lib.rs", "    height: String,\n", "");

    let text = project.check("--release").fails().stdout;
    assert_snapshot!(text, @r#"
    error[field-removed]: `api::Shelf::height`: the field (string) was removed (6 places in 3 CRDs)
     --> src/lib.rs:6:12
      |
    6 | pub struct Shelf {
      |            ^^^^^
      |
      = at: kilns.example.com v1: `spec.spare[*].height`, `spec.top.height`
            ovens.example.com v1: `spec.spare[*].height`, `spec.top.height`
            racks.example.com v1: `spec.spare[*].height`, `spec.top.height`
      = stale: the snapshots; if this is meant, run `cargo insta review` or `cargo crd-check --accept`, and commit the snapshot
               crds/kilns.yaml, crds/ovens.yaml, crds/racks.yaml; run `cargo crd-check export`, and commit the file
      = note: stored objects lose the value, and manifests that set it are refused; after a rollback, v1.0.0 cannot read what the new release leaves here
      = witness: an object with `spec.spare[0].height: "a"` loses the value
      = help: keep the field and mark it deprecated, or remove it in a new version; `impact` counts the objects that have it

    To ship a break, paste its block into crd-check.toml, give the reason, and add a `migration` for users:

    [[waiver]]
    rule = "field-removed"
    item = "api::Shelf::height"
    against = "v1.0.0"
    reason = "<why this is worth it>"

    3 CRDs against v1.0.0: 1 error
    0 workarounds
    checked: snapshots, manifests, round-trip, skew, release against v1.0.0
    "#);
    assert_snapshot!(project.check("--format github").fails().stdout, @"
    ::error file=src/lib.rs,line=6,title=snapshot-drift::`api::Shelf::height`: the field (string) was removed (6 places in 3 CRDs); this is a break (field-removed)%0Aat: kilns.example.com v1: `spec.spare[*].height`, `spec.top.height`%0Aovens.example.com v1: `spec.spare[*].height`, `spec.top.height`%0Aracks.example.com v1: `spec.spare[*].height`, `spec.top.height`%0Astale: crds/kilns.yaml, crds/ovens.yaml, crds/racks.yaml; run `cargo crd-check export`, and commit the file%0Ahelp: if this is meant, run `cargo insta review` or `cargo crd-check --accept`, and commit the snapshot
    crd-check: 3 CRDs: 1 error
    crd-check: 0 workarounds
    crd-check: checked: snapshots, manifests, round-trip
    ");

    let run = project.json("--release --accept").fails();
    assert_snapshot!(run.table("findings", CAUSES), @r#"
    field-removed spec.spare[*].height {"item":"api::Shelf::height","package":"api","version":"0.1.0"} src/lib.rs 6
    field-removed spec.top.height {"item":"api::Shelf::height","package":"api","version":"0.1.0"} src/lib.rs 6
    field-removed spec.spare[*].height {"item":"api::Shelf::height","package":"api","version":"0.1.0"} src/lib.rs 6
    field-removed spec.top.height {"item":"api::Shelf::height","package":"api","version":"0.1.0"} src/lib.rs 6
    field-removed spec.spare[*].height {"item":"api::Shelf::height","package":"api","version":"0.1.0"} src/lib.rs 6
    field-removed spec.top.height {"item":"api::Shelf::height","package":"api","version":"0.1.0"} src/lib.rs 6
    "#);
    let waiver = run.report()["findings"][0]["waive_with"].as_str().unwrap().to_owned();
    assert!(text.contains(&waiver));
    project.append("crd-check.toml", &waiver.replace("<why this is worth it>", "Never read."));
    project
        .append("crd-check.toml", "\nmigration = 'Delete it from your manifests.'\n")
        .check("--release")
        .passes();

    project.edit(
        "src/lib.rs",
        "    width: bool,\n",
        "    /// In cm.\n    width: bool,\n    depth: Option<u32>,\n",
    );
    assert_snapshot!(project.check("--release --accept --format markdown").passes().stdout, @r#"
    ## CRD check

    - **waived** `field-removed`: `api::Shelf::height`: the field (string) was removed (6 places in 3 CRDs) (`src/lib.rs:6`)
      - at: kilns.example.com v1: `spec.spare[*].height`, `spec.top.height`
      - at: ovens.example.com v1: `spec.spare[*].height`, `spec.top.height`
      - at: racks.example.com v1: `spec.spare[*].height`, `spec.top.height`
      - note: stored objects lose the value, and manifests that set it are refused; after a rollback, v1.0.0 cannot read what the new release leaves here
      - witness: an object with `spec.spare[0].height: "a"` loses the value
      - reason: Never read.
      - migration: Delete it from your manifests.
    - **warning** `number-overflows`: `api::Shelf::depth`: the schema admits numbers outside `u32` (0 to 4294967295) (6 places in 3 CRDs) (`src/lib.rs:9`)
      - at: kilns.example.com v1: `spec.spare[*].depth`, `spec.top.depth`
      - at: ovens.example.com v1: `spec.spare[*].depth`, `spec.top.depth`
      - at: racks.example.com v1: `spec.spare[*].depth`, `spec.top.depth`
      - note: one stored object with such a number makes the whole list unreadable
      - witness: an object with `spec.spare[0].depth: 4294967296` is stored, and cannot be read
      - help: bound the field with `#[schemars(range(min = .., max = ..))]`
    - **note** `documentation-changed`: `api::Shelf::width`: the description changed (6 places in 3 CRDs)
    - **note** `field-added`: `api::Shelf::depth`: the field (integer) was added (6 places in 3 CRDs)

    updated snapshots/kilns.example.com.snap\
    updated snapshots/ovens.example.com.snap\
    updated snapshots/racks.example.com.snap\
    updated crds/kilns.yaml\
    updated crds/ovens.yaml\
    updated crds/racks.yaml\
    3 CRDs against v1.0.0: 1 warning, 2 notes, 1 waived\
    0 workarounds\
    checked: snapshots, manifests, round-trip, skew, release against v1.0.0
    "#);
    project.edit("src/lib.rs", "    width: bool,\n", "").check("--release --accept").fails();
}

#[test]
fn each_ordinary_edit_gives_one_entry_at_its_own_line() {
    let types = format!(
        "#[derive(Default)] {DERIVE} #[serde(rename_all = \"camelCase\", default)]\n\
         pub struct Shelf {{\n    max_load: i64,\n    /// Of what.\n    finish: Finish,\n    port: Port,\n    label: Label,\n}}\n\
         /// A coat.\n#[derive(Default)] {DERIVE}\npub enum Finish {{\n    #[default]\n    Matt,\n    Gloss,\n}}\n\
         {DERIVE}\npub enum Source {{\n    Git(String),\n    Image(String),\n}}\n\
         type Port = i64;\n\
         #[derive(Default)] {DERIVE}\npub struct Label(\n    String,\n);\n\
         {DERIVE}\npub struct Common {{\n    zone_name: Option<String>,\n    owner: Option<String>,\n}}\n\
         {DERIVE}\npub struct Pool<T> {{\n    config: T,\n}}\n"
    );
    let fields = "#[serde(default)] top: Shelf, finish: Finish, source: Source, port: Port, label: Label, #[serde(flatten)] common: Common";
    let source = resource("Oven", &format!("{fields},\n    pool: Pool<Label>"))
        + &resource("Kiln", &format!("{fields}, pool: Pool<Common>"));
    let project = Project::package("cause-edits", NEW, &(source + &types));
    project.check("--accept").passes();
    let original = project.release("v1.0.0").read("src/lib.rs");

    let edits = [
        ("max_load: i64", "top_load: i64"),
        ("    max_load: i64,\n", ""),
        ("    max_load: i64,", "    #[serde(skip)] max_load: i64,"),
        ("Matt", "Dull"),
        ("    Gloss,\n", ""),
        ("Git(", "Repository("),
        ("A coat.", "A paint."),
        ("Of what.", "Of the top."),
        ("Port = i64", "Port = bool"),
        ("    String,", "    #[schemars(length(max = 9))] String,"),
        ("    zone_name: Option<String>,\n", ""),
        ("owner: Option<String>", "owner: String"),
        ("Pool<Label>", "Pool<bool>"),
    ];
    let mut told = String::new();
    for (from, to) in edits {
        project.write("src/lib.rs", &original).edit("src/lib.rs", from, to);
        let annotations = project.check("--against v1.0.0 --format github").fails().stdout;
        let [only] = Vec::from_iter(annotations.lines().filter(|line| line.starts_with("::")))[..]
        else {
            panic!("{from}: {annotations}");
        };
        let line: usize =
            only.split("line=").nth(1).unwrap().split(',').next().unwrap().parse().unwrap();
        let message = only.splitn(3, "::").last().unwrap().split([';', '%']).next().unwrap();
        told += &format!(
            "{} | {message}\n",
            project.read("src/lib.rs").lines().nth(line - 1).unwrap().trim()
        );
    }
    assert_snapshot!(told, @r#"
    top_load: i64, | `api::Shelf::max_load`: the field (integer) was removed and `topLoad` was added, which may be a rename (2 places in 2 CRDs)
    pub struct Shelf { | `api::Shelf::max_load`: the field (integer) was removed (2 places in 2 CRDs)
    #[serde(skip)] max_load: i64, | `api::Shelf::max_load`: the field (integer) was removed (2 places in 2 CRDs)
    Dull, | `api::Finish::Dull`: `enum` lost `"Matt"` and gained `"Dull"`, which may be a rename (4 places in 2 CRDs)
    pub enum Finish { | `api::Finish::Gloss`: `enum` lost `"Gloss"` (4 places in 2 CRDs)
    Repository(String), | `api::Source::Git`: the field (string) was removed and `Repository` was added, which may be a rename (2 places in 2 CRDs)
    pub enum Finish { | `api::Finish`: the description changed (2 places in 2 CRDs)
    finish: Finish, | `api::Shelf::finish`: the description changed (2 places in 2 CRDs)
    type Port = bool; | `api::Port`: the type changed from integer to boolean (4 places in 2 CRDs)
    #[schemars(length(max = 9))] String, | `api::Label`: `maxLength: 9` was added (5 places in 2 CRDs)
    pub struct Common { | `api::Common::zone_name`: the field (string) was removed (3 places in 2 CRDs)
    owner: String, | `api::Common::owner`: the field went from optional to required (3 places in 2 CRDs)
    pool: Pool<bool> } | ovens.example.com v1: `spec.pool.config`: the type changed from string to boolean
    "#);
}

#[test]
fn types_are_followed_through_attribute_macros() {
    let project = Project::package("cause-macros", NEW, "");
    let files = [
        ("src/lib.rs", include_str!("../corpus/attribute-macro/lib.rs")),
        ("src/ext.rs", include_str!("../corpus/attribute-macro/ext.rs")),
        ("src/kiln.rs", include_str!("../corpus/attribute-macro/kiln.rs")),
        ("src/oven.rs", include_str!("../corpus/attribute-macro/oven.rs")),
        ("src/shelf.rs", include_str!("../corpus/attribute-macro/shelf.rs")),
        ("editions/src/lib.rs", include_str!("../corpus/attribute-macro/editions.rs")),
        (
            "editions/Cargo.toml",
            "package = { name = 'editions', edition = '2021' }\nlib.proc-macro = true",
        ),
    ];
    files.iter().for_each(|(file, text)| _ = project.write(file, text));
    project.append("Cargo.toml", "editions.path = 'editions'\n").lock().check("--accept").passes();

    project.edit("src/kiln.rs", "glaze: String", "glaze: bool").edit(
        "src/shelf.rs",
        "height: u32",
        "height: String",
    );
    project.edit("src/oven.rs", "fuel: String", "fuel: bool");
    assert_snapshot!(project.json("").fails().table("findings", CAUSES), @r#"
    snapshot-drift spec.glaze {"item":"api::FiringSpec::glaze","package":"api","version":"0.1.0"} src/kiln.rs 7
    snapshot-drift spec.burners.config.fuel {"item":"api::Burner::fuel","package":"api","version":"0.1.0"} src/oven.rs 21
    snapshot-drift spec.shelf.height {"item":"api::Shelf::height","package":"api","version":"0.1.0"} src/shelf.rs 5
    object-unreadable spec.extras {"item":"api::Extras","package":"api","version":"0.1.0"} src/oven.rs 28
    "#);
}

/// An operator whose types come from `framework`, which is no member, through a renamed dependency
/// and a re-export.
fn with_a_framework(name: &str, stack: Stack) -> Project {
    let project =
        Project::package(name, stack, &resource("Widget", "placement: kit::prelude::Placement"));
    use_stack(&project, stack);
    project.write(
        "framework/src/lib.rs",
        "mod placement;\nmod unrelated;\npub mod prelude { pub use crate::placement::*; }\n",
    );
    project.write(
        "framework/src/unrelated.rs",
        "// WORKAROUND: it is no part of any CRD.\npub struct Unrelated;\n",
    );
    project.write(
        "framework/src/placement.rs",
        &format!(
            "{PRELUDE}{DERIVE}\npub struct Placement {{\n    zone: String,\n    nodes: Selector,\n    spare: Selector,\n    off: Off,\n}}\n\
             {DERIVE}\npub struct Off {{}}\n\
             {DERIVE}\n#[schemars(deny_unknown_fields)]\npub struct Selector {{\n    #[serde(flatten)]\n    labels: BTreeMap<String, String>,\n}}\n"
        ),
    );
    project.lock();
    project
}

fn use_stack(project: &Project, stack: Stack) {
    let own =
        package_manifest("api", stack) + "kit = { package = 'framework', path = 'framework' }\n";
    project.write("Cargo.toml", &format!("[workspace]\nexclude = ['framework']\n{own}"));
    project.write("framework/Cargo.toml", &package_manifest("framework", stack));
}

#[test]
fn a_marker_in_a_dependency_is_needed_and_then_harmful() {
    let project = with_a_framework("cause-marker", OLD);
    let run = project.json("--accept --deny warnings").passes();
    assert_snapshot!(run.table("workarounds", "package file line state"), @"framework framework/src/placement.rs 12 needed");
    assert_snapshot!(project.json("workarounds --verify").passes().table("workarounds", "verified"), @"not tried: it is in a dependency");

    use_stack(&project, NEW);
    assert_snapshot!(project.lock().check("--accept").fails().stdout, @"
    error[workaround-harmful]: widgets.example.com v1: `spec.placement.nodes`: `schemars(deny_unknown_fields)` is harmful with schemars 1.2.3
      --> framework/src/placement.rs:12:12
       |
    12 | #[schemars(deny_unknown_fields)]
       |            ^^^^^^^^^^^^^^^^^^^
       |
       = from: `framework::Selector` of framework 0.1.0, which `api::WidgetSpec::placement` brings in (src/lib.rs:2)
       = help: it is in framework 0.1.0, which has to mend it; fixed in schemars 0.9.0: remove it in the change that moves to schemars 1 (kube 2.0), where it makes the server refuse every key
               see https://github.com/GREsau/schemars/issues/259

    updated snapshots/widgets.example.com.snap

    1 CRD: 1 error
    1 workaround: 1 harmful
    checked: snapshots, round-trip
    ");
}

#[test]
fn drift_from_a_dependency_names_its_versions_and_the_field_that_brings_it_in() {
    let project = with_a_framework("cause-dependency", OLD);
    project.check("--accept").passes();
    project.release("v1.0.0").edit("framework/Cargo.toml", "\"0.1.0\"", "\"0.2.0\"");
    project.edit("framework/src/placement.rs", "zone: String", "zone: bool").lock();
    assert_snapshot!(project.check("--against v1.0.0").fails().stdout, @r#"
    error[type-changed]: widgets.example.com v1: `spec.placement.zone`: the type changed from string to boolean
     --> framework/src/placement.rs:4:5
      |
    4 |     zone: bool,
      |     ^^^^
      |
      = from: `framework::Placement::zone` of framework 0.2.0 (it was 0.1.0), which `api::WidgetSpec::placement` brings in (src/lib.rs:2)
      = stale: the snapshots; if this is meant, run `cargo insta review` or `cargo crd-check --accept`, and commit the snapshot
      = note: objects with a value of the old type are refused; one that is already stored stops the new operator's watch, since serde cannot read: invalid type: string "a", expected a boolean; after a rollback, v1.0.0 cannot read what the new release leaves here
      = witness: an object with `spec.placement.zone: "a"` can no longer be created
      = help: add a field of the new type beside the old one, or change the type in a new version

    To ship a break, paste its block into crd-check.toml, give the reason, and add a `migration` for users:

    [[waiver]]
    rule = "type-changed"
    crd = "widgets.example.com"
    path = "spec.placement.zone"
    change = "type: boolean"
    against = "v1.0.0"
    reason = "<why this is worth it>"

    1 CRD against v1.0.0: 1 error
    1 workaround: 1 needed
      framework/src/placement.rs:12: schemars(deny_unknown_fields) https://github.com/GREsau/schemars/issues/259
    checked: snapshots, round-trip, skew, release against v1.0.0
    "#);

    // Only the edition of 2015 has this syntax.
    project.append("framework/src/placement.rs", "fn async() {}");
    project.edit("framework/Cargo.toml", "2021", "2015").edit(
        "framework/src/lib.rs",
        "mod placement;",
        "extern crate kube; extern crate schemars; extern crate serde;\nmod placement;",
    );
    assert_snapshot!(project.json("").fails().table("findings", "severity rule path file line"), @"
    error snapshot-drift spec.placement.zone src/lib.rs 2
    note source-unreadable
    note empty-object spec.placement.off src/lib.rs 2
    ");
}

#[test]
fn a_change_inside_a_kubernetes_type_is_one_entry_that_names_it() {
    let fields = "probe: Option<k8s_openapi::api::core::v1::Lifecycle>";
    let project = Project::package("cause-kubernetes", OLD, &resource("Widget", fields));
    project.check("--accept").passes();
    project.release("v1.0.0").upgrade();
    let findings = project.json("--against v1.0.0").fails().report()["findings"].take();
    let inside = findings
        .as_array()
        .unwrap()
        .iter()
        .find(|it| it["path"] == "spec.probe.stopSignal")
        .unwrap();
    assert_snapshot!(inside["cause"], @r#"{"earlier_version":"0.21.1","item":"k8s_openapi::Lifecycle","package":"k8s-openapi","through":{"file":"src/lib.rs","item":"api::WidgetSpec::probe","line":2},"version":"0.29.0"}"#);
}

#[test]
fn without_source_one_change_to_several_crds_is_one_entry() {
    let project = shelves("cause-diff");
    project.write("old.yaml", &project.check("render").stdout).edit(
        "src/lib.rs",
        "height",
        "level",
    );
    project.write("new.yaml", &project.check("render").stdout);
    let text = project.check("diff old.yaml new.yaml").fails().stdout;
    assert_snapshot!(text, @r#"
    error[field-removed]: `height`: the field (string) was removed and `level` was added, which may be a rename (6 places in 3 CRDs)
    --> old.yaml:23
     = at: kilns.example.com v1: `spec.spare[*].height`, `spec.top.height`
           ovens.example.com v1: `spec.spare[*].height`, `spec.top.height`
           racks.example.com v1: `spec.spare[*].height`, `spec.top.height`
     = also: `spec.spare[*].level`: a required field was added (`required-added`, 6 places)
     = note: stored objects lose the value, and manifests that set it are refused
     = witness: an object with `spec.spare[0].height: "a"` loses the value
     = help: if it was renamed to `level`, keep the old name with `#[serde(rename = "height")]`; the server does not move the value

    To ship a break, paste its block into crd-check.toml, give the reason, and add a `migration` for users:

    [[waiver]]
    rule = "field-removed"
    crd = "{kilns,ovens,racks}.example.com"
    path = "spec.{spare[*],top}.height"
    reason = "<why this is worth it>"

    [[waiver]]
    rule = "required-added"
    crd = "{kilns,ovens,racks}.example.com"
    path = "spec.{spare[*],top}.level"
    reason = "<why this is worth it>"

    3 CRDs: 1 error
    "#);
    let waivers = &text[text.find("[[waiver]]").unwrap()..text.find("3 CRDs: ").unwrap()];
    project
        .write("crd-check.toml", &waivers.replace("<why", "<so"))
        .check("diff old.yaml new.yaml")
        .passes();
}

#[test]
fn github_gets_ten_annotations_of_a_level_and_the_last_counts_the_rest() {
    let fields = |ty: &str| String::from_iter((0..12).map(|number| format!("a{number}: {ty},")));
    let project = Project::package("cause-github", NEW, &resource("Widget", &fields("bool")));
    project.check("--accept").passes();
    let output =
        project.edit("src/lib.rs", "bool", "String").check("--format github").fails().stdout;
    let annotations: Vec<_> = output.lines().filter(|line| line.starts_with("::error")).collect();
    assert_eq!(annotations[9..], ["::error title=crd-check::3 more errors are in the step's log"]);
    assert!(output.contains("1 CRD: 12 errors"), "{output}");
}
