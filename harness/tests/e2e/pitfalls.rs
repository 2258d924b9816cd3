//! Ordinary Rust types that yield bad CRDs, compiled on schemars 0.8 and 1.
//! Each has its fix or a near miss beside it.

use std::collections::BTreeMap;

use insta::assert_snapshot;

use crate::project::{DERIVE, NEW, OLD, Project, Stack, resource};

/// A name, the one field of a spec, and the items that it needs. `@` stands for the derives.
type Case = (&'static str, &'static str, &'static str);

#[rustfmt::skip]
const CASES: &[Case] = &[
    ("FlatMap", "x: T", "@ struct T { #[serde(flatten)] m: Map<String> }"),
    ("FlatMapFixed", "x: T", "@ #[serde(transparent)] struct T { m: Map<String> }"),
    ("FlatMapMarked", "x: T", "@ MARKER struct T { #[serde(flatten)] m: Map<String> }"),
    ("FlatMapDenied", "x: T", "@ #[serde(deny_unknown_fields)] struct T { #[serde(flatten)] m: Map<String> }"),
    ("FlatStruct", "x: T", "@ struct T { #[serde(flatten)] m: U } @ struct U { name: String }"),
    ("Mixed", "x: T", "@ struct T { name: String, #[serde(flatten)] m: Map<String> }"),
    ("MixedMarked", "x: T", "@ MARKER struct T { name: String, #[serde(flatten)] m: Map<String> }"),
    ("MixedFixed", "x: T", "@ struct T { name: String, m: Map<String> }"),
    ("MixedJsonMap", "x: T", "@ struct T { name: String, #[serde(flatten)] m: Map<Value> }"),
    ("MixedJsonMapMarked", "x: T", "@ MARKER struct T { name: String, #[serde(flatten)] m: Map<Value> }"),
    ("MixedJson", "x: T", "@ struct T { name: String, #[serde(flatten)] m: Value }"),
    ("Denied", "x: T", "@ #[serde(deny_unknown_fields)] struct T { name: String }"),
    ("DeniedMarked", "x: T", "@ MARKER struct T { name: String }"),
    ("Json", "x: Value", ""),
    ("JsonOptional", "x: Option<Value>", ""),
    ("JsonFixed", "#[schemars(schema_with = \"any_object\")] x: Value", ""),
    ("JsonMap", "x: Map<Value>", ""),
    ("JsonMapFlat", "x: T", "@ struct T { #[serde(flatten)] m: Map<Value> }"),
    ("JsonMapFixed", "#[schemars(schema_with = \"any_object\")] x: Map<Value>", ""),
    ("Tagged", "x: T", "@ #[serde(tag = \"kind\")] enum T { Disk { path: String }, Bucket { url: String } }"),
    ("TaggedFixed", "x: T", "@ enum T { Disk { path: String }, Bucket { url: String } }"),
    ("Untagged", "x: T", "@ #[serde(untagged)] enum T { Num(i32), Name(String) }"),
    ("UntaggedFixed", "x: k8s_openapi::apimachinery::pkg::util::intstr::IntOrString", ""),
    ("Unions", "x: T", "@ #[serde(untagged)] enum T { A(A), B(B) } @ enum A { Red, Blue } @ enum B { Fast, Safe }"),
    ("UnionsFixed", "x: T", "@ enum T { Red, Blue, Fast, Safe }"),
    ("OptionalEnum", "x: Option<T>", "@ enum T { Fast, Safe }"),
    ("OptionalEnumFixed", "#[serde(skip_serializing_if = \"Option::is_none\")] x: Option<T>", "@ enum T { Fast, Safe }"),
    ("Set", "x: BTreeSet<String>", ""),
    ("SetFixed", "\n#[schemars(with = \"Vec<String>\")] // kube-rs/kube#1484\n x: BTreeSet<String>", ""),
    ("Recursive", "x: T", "@ struct T { name: String, children: Vec<T> }"),
    ("RecursiveFixed", "x: T", "@ struct T { name: String, #[schemars(schema_with = \"any_object\")] children: Map<T> }"),
    ("Alias", "#[serde(alias = \"host\")] x: Option<String>", ""),
    ("AliasFixed", "x: Option<String>, host: Option<String>", ""),
    ("Integer", "x: u32, y: i32, z: u16", ""),
    ("IntegerFixed", "#[schemars(range(max = 4294967295u32))] x: u32, y: i64", ""),
    ("Quantity", "x: k8s_openapi::apimachinery::pkg::api::resource::Quantity", ""),
    ("YamlWords", "y: T", "@ enum T { On, Off, Auto }"),
    ("Large", "x: k8s_openapi::api::core::v1::PodTemplateSpec", ""),
    ("LargeFixed", "#[schemars(schema_with = \"any_object\")] x: k8s_openapi::api::core::v1::PodTemplateSpec", ""),
    ("Unordered", "#[serde(default = \"f\")] x: Vec<String>", "fn f() -> Vec<String> { words::<HashSet<_>>() }"),
    ("UnorderedFixed", "#[serde(default = \"f\")] x: Vec<String>", "fn f() -> Vec<String> { words::<BTreeSet<_>>() }"),
];

const HELPERS: &str = r#"
use serde_json::{Value, json};
type Map<V> = BTreeMap<String, V>;
fn any_object<S: serde::de::DeserializeOwned>(_: &mut impl Sized) -> S {
    serde_json::from_value(json!({ "type": "object", "x-kubernetes-preserve-unknown-fields": true })).unwrap()
}
fn words<S: FromIterator<String> + IntoIterator<Item = String>>() -> Vec<String> {
    ('a'..='z').map(String::from).collect::<S>().into_iter().collect()
}
"#;

/// What the check says of each case, which is a CRD of its own.
/// A case that is not listed got no finding.
fn report(name: &str, stack: Stack) -> String {
    let module = |(kind, field, items): &Case| {
        let items = items
            .replace('@', DERIVE)
            .replace("MARKER", "#[schemars(deny_unknown_fields)] // schemars#259\n");
        let spec = resource(kind, field)
            .replace("namespaced", &format!("plural = \"{}\"", kind.to_lowercase()));
        format!("mod {} {{ use super::*;\n{spec}{items}\n}}\n", kind.to_lowercase())
    };
    let project = Project::package(
        name,
        stack,
        &format!("{HELPERS}{}", CASES.iter().map(module).collect::<String>()),
    );
    let mut by_case: BTreeMap<String, Vec<String>> = BTreeMap::new();
    for line in project.json("--accept").fails().table("findings", "crd severity rule path").lines()
    {
        let (case, finding) = line.split_once(".example.com ").unwrap();
        by_case.entry(case.to_owned()).or_default().push(finding.trim().to_owned());
    }
    by_case.iter().map(|(case, findings)| format!("{case}: {}\n", findings.join(", "))).collect()
}

#[test]
fn on_kube_0_90_with_schemars_0_8() {
    assert_snapshot!(report("pitfalls-old", OLD), @"
    alias: warning alias-pruned spec.x
    denied: error not-structural spec.x
    deniedmarked: error not-structural spec.x
    flatmap: error flattened-keys-lost spec.x
    flatmapdenied: error flatten-denies-keys spec.x, warning round-trip-not-checked spec.x.*
    flatmapmarked: note workaround-needed spec.x
    integer: warning number-overflows spec.x, warning number-overflows spec.z, note number-overflows spec.y
    json: error not-structural spec.x, warning write-pruned spec.x
    jsonmap: error nested-values-pruned spec.x
    jsonmapflat: error nested-values-pruned spec.x
    jsonoptional: error not-structural spec.x, warning write-pruned spec.x
    large: warning crd-too-large
    largefixed: warning object-unreadable spec.x, warning value-erased spec.x
    mixed: error flattened-keys-lost spec.x
    mixedjson: error flattened-keys-lost spec.x
    mixedjsonmapmarked: warning workaround-needless spec.x
    mixedmarked: error not-structural spec.x, error workaround-insufficient spec.x
    optionalenum: warning none-refused spec.x
    recursive: error forbidden-keyword, error forbidden-keyword spec.x.children[*], warning object-unreadable spec.x.children[*], warning object-unreadable spec.x.children[*].name, warning round-trip-not-checked spec.x.children[*].name
    recursivefixed: warning object-unreadable spec.x.children
    set: error forbidden-keyword spec.x
    setfixed: note workaround-needed spec.x
    tagged: error render-failed
    unions: error not-structural spec.x, warning round-trip-not-checked spec.x
    unordered: error render-unstable spec.x
    untagged: error not-structural spec.x
    ");
}

#[test]
fn on_kube_5_with_schemars_1() {
    assert_snapshot!(report("pitfalls-new", NEW), @"
    alias: warning alias-pruned spec.x
    flatmapdenied: error flatten-denies-keys spec.x
    flatmapmarked: error workaround-harmful spec.x
    integer: warning number-overflows spec.x, note number-overflows spec.y
    json: error not-structural spec.x, warning write-pruned spec.x
    jsonmap: error nested-values-pruned spec.x
    jsonmapflat: error nested-values-pruned spec.x
    jsonoptional: error not-structural spec.x, warning write-pruned spec.x
    large: warning crd-too-large
    largefixed: warning object-unreadable spec.x, warning value-erased spec.x
    mixed: error not-structural spec.x
    mixedjsonmapmarked: error workaround-harmful spec.x, warning write-pruned spec.x
    mixedmarked: error workaround-insufficient spec.x, warning write-pruned spec.x
    optionalenum: warning none-refused spec.x
    recursive: error forbidden-keyword spec.x.children[*], warning object-unreadable spec.x.children[*], warning object-unreadable spec.x.children[*].name, warning round-trip-not-checked spec.x.children[*].name
    recursivefixed: warning object-unreadable spec.x.children
    setfixed: warning workaround-needless spec.x
    tagged: error render-failed
    unordered: error render-unstable spec.x
    untagged: error not-structural spec.x, warning object-unreadable spec.x
    ");
}

#[test]
fn the_original_bug_is_shown_at_the_field_with_a_fix_for_the_locked_version() {
    let selector = format!(
        "{DERIVE}\nstruct Selector {{\n    #[serde(flatten)]\n    labels: BTreeMap<String, String>,\n}}\n"
    );
    let project = Project::package(
        "original-bug",
        OLD,
        &(selector + &resource("Widget", "node_selector: Selector")),
    );
    assert_snapshot!(project.check("--accept").fails().stdout, @r#"
    error[flattened-keys-lost]: widgets.example.com v1: `spec.nodeSelector`: the flattened `Selector::labels` is missing from the schema
     --> src/lib.rs:5:5
      |
    5 |     labels: BTreeMap<String, String>,
      |     ^^^^^^
      |
      = note: the server prunes every key of it
      = witness: an object with `spec.nodeSelector: {"key":"a"}` is written, and loses a key
      = help: replace `#[serde(flatten)]` with `#[serde(transparent)]` on the struct, which suits every version; or, on schemars 0.8 only, add `#[schemars(deny_unknown_fields)] // https://github.com/GREsau/schemars/issues/259`

    created snapshots/widgets.example.com.snap

    1 CRD: 1 error
    0 workarounds
    checked: snapshots, round-trip
    "#);
}

#[test]
fn the_enum_that_kube_panics_on_is_named() {
    let source = format!(
        "{DERIVE} #[serde(tag = \"kind\")]\nenum Source {{ Disk {{ path: String }}, Bucket {{ url: String }} }}\n"
    );
    let project =
        Project::package("panicking-enum", NEW, &(source + &resource("Widget", "source: Source")));
    let message = project.json("list").fails().table("findings", "line message");
    assert!(
        message.starts_with("3 ") && message.contains("the enum `Source` (src/lib.rs:3)"),
        "{message}"
    );
}
