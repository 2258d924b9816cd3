//! A marker's life, and the ways that people write one.

use std::fs;

use insta::assert_snapshot;

use crate::project::{DERIVE, NEW, OLD, Project, Stack, repository, resource};

const MARKER: &str = "#[schemars(deny_unknown_fields)]";
const ISSUE: &str = "https://github.com/GREsau/schemars/issues/259";

/// The database example, on a stack of our choice.
fn database(name: &str, stack: Stack) -> Project {
    let example =
        fs::read_to_string(repository().join("examples/database/src/cluster.rs")).unwrap();
    let project = Project::package(name, stack, "");
    project.write("src/lib.rs", &example);
    project
}

#[test]
fn the_marker_is_needed_then_harmful_then_gone() {
    let project = database("marker-life", OLD);
    assert_snapshot!(project.check("workarounds").passes().stdout, @"
    PLACE          MARKER                         STATE   LINKS                                          NEXT STEP
    src/lib.rs:67  schemars(deny_unknown_fields)  needed  https://github.com/GREsau/schemars/issues/259  fixed in schemars 0.9.0: remove it in the change that moves to schemars 1 (kube 2.0), where it makes the server refuse every key

    1 CRD: no findings
    1 workaround: 1 needed
    ");
    let before = project.files();
    assert_snapshot!(project.json("workarounds --verify").passes().table("workarounds", "state verified"), @"needed without it, `spec.config.affinity.nodeSelector.*`: `additionalProperties` was removed; `flattened-keys-lost` at `spec.config.affinity.nodeSelector` comes");
    assert_eq!(project.files(), before);

    project.upgrade();
    assert_snapshot!(project.check("--accept").fails().stdout, @"
    error[workaround-harmful]: databaseclusters.db.example.com v1: `spec.config.affinity.nodeSelector`: `schemars(deny_unknown_fields)` is harmful with schemars 1.2.3
      --> src/lib.rs:67:12
       |
    67 | #[schemars(deny_unknown_fields)]
       |            ^^^^^^^^^^^^^^^^^^^
       |
       = help: fixed in schemars 0.9.0: remove it in the change that moves to schemars 1 (kube 2.0), where it makes the server refuse every key
               see https://github.com/GREsau/schemars/issues/259
    help: remove the workaround
       |
    65 - // Without this, schemars 0.8 gives the flattened map no schema and the cluster prunes every label:
    66 - // https://github.com/GREsau/schemars/issues/259
    67 - #[schemars(deny_unknown_fields)]
       |

    created snapshots/databaseclusters.db.example.com.snap

    `cargo crd-check --fix` can make 1 edit
    1 CRD: 1 error
    1 workaround: 1 harmful
    checked: snapshots, round-trip
    ");
    assert_snapshot!(project.json("workarounds --verify").fails().table("workarounds", "state"), @"harmful");

    project.edit("src/lib.rs", MARKER, "");
    assert_snapshot!(project.json("--accept").passes().findings(), @"warning workaround-needless databaseclusters.db.example.com spec.config.affinity.nodeSelector");
}

#[test]
fn a_copy_that_does_not_compile_gives_unknown() {
    let project = database("unverifiable", OLD);
    let guard =
        format!("fn main() {{ assert!(include_str!(\"src/lib.rs\").contains({MARKER:?})) }}");
    let run = project.write("build.rs", &guard).json("workarounds --verify").passes();
    let verdict = run.table("workarounds", "state verified");
    assert!(
        verdict.starts_with("unknown the copy without it does not build: error: failed to run"),
        "{verdict}"
    );
}

#[test]
fn links_count_wherever_people_put_them() {
    let headings = [
        format!("// See {ISSUE}, tracked in #41.\n{DERIVE}\n{MARKER}"),
        format!(
            "{DERIVE}\n/* GREsau/schemars#259 */\n#[cfg_attr(all(), schemars(deny_unknown_fields))]"
        ),
        format!("{DERIVE}\n{MARKER} // schemars#259"),
        format!("/// Because of {ISSUE}\n{DERIVE}\n{MARKER}"),
        format!("{DERIVE}\n{MARKER}"),
    ];
    let body = "{ #[serde(flatten)] m: BTreeMap<String, String> }";
    let types: String = headings
        .iter()
        .enumerate()
        .map(|(n, heading)| format!("{heading}\nstruct T{n} {body}\n\n"))
        .collect();
    let project = Project::package(
        "links",
        OLD,
        &(types + &resource("Widget", "a: T0, b: T1, c: T2, d: T3, e: T4")),
    );
    project.edit(
        "Cargo.toml",
        "edition",
        "repository = \"https://github.com/acme/widgets\"\nedition",
    );
    let run = project.json("workarounds").fails();
    assert_snapshot!(run.table("workarounds", "line state upstream tracking"), @r#"
    4 needed ["https://github.com/GREsau/schemars/issues/259"] ["https://github.com/acme/widgets/issues/41"]
    9 needed ["https://github.com/GREsau/schemars/issues/259"] []
    13 needed ["https://github.com/GREsau/schemars/issues/259"] []
    18 needed ["https://github.com/GREsau/schemars/issues/259"] []
    22 needed [] []
    "#);
    assert_snapshot!(run.table("findings", "severity rule path").replace("note workaround-needed", "needed"), @"
    error workaround-unlinked spec.e
    warning workaround-link-in-docs spec.d
    needed spec.a
    needed spec.b
    needed spec.c
    needed spec.d
    needed spec.e
    ");
    assert!(run.table("findings", "help").contains(&format!("// Workaround for {ISSUE}")));
}

#[test]
fn comments_pins_and_own_entries_are_markers_and_ordinary_attributes_are_not() {
    let fields = format!(
        r#"
        // Copied variants, for https://github.com/clux/kube-rs/issues/1622
        a: String,
        // FIXME: kube-rs/kube#99999
        b: String,
        // WORKAROUND: https://github.com/kube-rs/kube/issues/99998 until 9.0
        c: String,
        // TODO: drop this field, and never write {MARKER} here.
        #[schemars(with = "String")]
        d: u64,
        #[schemars(title = "E")] // acme/tools#7
        e: String,
        "#
    );
    let project = Project::package("comments", NEW, &resource("Widget", &fields));
    project
        .edit("Cargo.toml", "kube = { version = \"5.3\"", "# kube-rs/kube#99997\nkube = { version = \"=5.3.0\"")
        .write(
            "crd-check.toml",
            "[[workaround]]\nmarker = 'schemars(title)'\nlinks = ['https://github.com/acme/tools/issues/7']\n\
         crate = 'schemars'\nfixed = '1.0'",
        );
    assert_snapshot!(project.json("workarounds").passes().table("workarounds", "file line marker state next_step"), @r#"
    Cargo.toml 11 pin of kube unknown add `until CRATE VERSION` to its comment, or an entry to `[[workaround]]`
    src/lib.rs 3 comment needless fixed in kube 5.2.0: replace the copied variants with `#[serde(untagged)]`
    src/lib.rs 5 comment unknown add `until CRATE VERSION` to its comment, or an entry to `[[workaround]]`
    src/lib.rs 7 WORKAROUND comment needed fixed in kube 9.0.0: remove it from there on
    src/lib.rs 12 schemars(title="E") needless fixed in schemars 1.0.0: remove it from there on
    "#);
    assert!(
        project.json("workarounds --all").table("workarounds", "marker").contains("schemars(with")
    );
}

#[test]
fn a_file_that_cannot_be_parsed_is_named_and_the_rest_are_read() {
    let project = database("unparsable", OLD);
    project
        .append("src/lib.rs", "#[cfg(feature = \"next\")]\nmod next;\n")
        .write("src/next.rs", "struct {");
    assert_snapshot!(project.json("workarounds").passes().table("findings", "rule file"), @"
    source-unreadable src/next.rs
    workaround-needed src/lib.rs
    ");
}

#[test]
fn removal_is_advised_only_where_all_fits_or_an_experiment_shows_it() {
    let fields = r#"
    #[schemars(schema_with = "anything")]
    scenes: Scenes,
    #[schemars(with = "Vec<String>")]
    names: BTreeSet<String>,
    #[schemars(schema_with = "any_variant")]
    extras: Extras,
    // FIXME: kube-rs/kube#99999
    later: String,
    "#;
    let items = format!(
        r#"{DERIVE} struct Scenes {{ name: String }}
{DERIVE} #[serde(untagged)] enum Extras {{ A {{ a: String }}, B {{ b: String }} }}
// See https://github.com/kube-rs/kube/issues/844
fn anything(generator: &mut schemars::SchemaGenerator) -> schemars::Schema {{ any_variant(generator) }}
fn any_variant(_: &mut schemars::SchemaGenerator) -> schemars::Schema {{
    schemars::json_schema!({{ "type": "object", "x-kubernetes-preserve-unknown-fields": true }})
}}"#
    );
    let project = Project::package("needed-helper", NEW, &(resource("Widget", fields) + &items));
    let guessed = project.check("workarounds --all").passes().stdout;
    assert!(!guessed.contains("needless") && !guessed.contains("remove"), "{guessed}");
    let verified = project.json("workarounds --verify").passes();
    assert_snapshot!(verified.table("workarounds", "line state next_step verified"), @"
    5 needless remove it: the CRDs are the same without it without it, nothing changes
    9 unknown add `until CRATE VERSION` to its comment, or an entry to `[[workaround]]` not tried: only a `schemars` attribute can be taken out
    14 unknown the experiment shows the same faults without it; keep it if you want what it changes without it, `spec.scenes.name`: it is no longer nullable; `spec.scenes.name`: the type changed from any value to string; `spec.scenes`: `x-kubernetes-preserve-unknown-fields` was removed; and 1 more
    ");
}

#[test]
fn a_comment_may_cite_the_issue_or_the_pull_request_that_fixed_it() {
    let cited = [
        (
            "pull/1885 issues/1869 issues/99901",
            r#"#[serde(skip_serializing_if = "Option::is_none")]"#,
            "Option<IntOrString>",
        ),
        ("issues/1941 pull/1942", r#"#[schemars(schema_with = "anything")]"#, "Fuel"),
        (
            "issues/1821 issues/1906 pull/1853 pull/1908 pull/1934",
            "#[serde(default)]",
            "Option<bool>",
        ),
    ];
    let mut fields = String::new();
    for (links, attribute, type_name) in cited {
        for link in links.split(' ') {
            let name = link.replace('/', "_");
            fields += &format!(
                "\n// Workaround for https://github.com/kube-rs/kube/{link}\n{attribute}\n{name}: {type_name},\n"
            );
        }
    }
    let helpers = format!(
        "use k8s_openapi::apimachinery::pkg::util::intstr::IntOrString;
        {DERIVE} #[serde(untagged)] enum Fuel {{ Gas {{ burner: String }}, Wood {{}} }}
        fn anything(_: &mut schemars::SchemaGenerator) -> schemars::Schema {{
            schemars::json_schema!({{ \"type\": \"object\", \"x-kubernetes-preserve-unknown-fields\": true }})
        }}"
    );
    let project = Project::package("marker-links", NEW, &(resource("Oven", &fields) + &helpers));
    assert_snapshot!(project.json("workarounds").table("workarounds", "state upstream"), @r#"
    needless ["https://github.com/kube-rs/kube/pull/1885"]
    needless ["https://github.com/kube-rs/kube/issues/1869"]
    unknown ["https://github.com/kube-rs/kube/issues/99901"]
    needless ["https://github.com/kube-rs/kube/issues/1941"]
    needless ["https://github.com/kube-rs/kube/pull/1942"]
    needless ["https://github.com/kube-rs/kube/issues/1821"]
    needless ["https://github.com/kube-rs/kube/issues/1906"]
    needless ["https://github.com/kube-rs/kube/pull/1853"]
    needless ["https://github.com/kube-rs/kube/pull/1908"]
    needless ["https://github.com/kube-rs/kube/pull/1934"]
    "#);
}
