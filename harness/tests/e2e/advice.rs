//! Advice that names an edit to the Rust clears its finding. The advice about a CRD file or a
//! setting is followed by the near misses in `tests/rules/`.

use insta::assert_snapshot;

use crate::project::{DERIVE, NEW, OLD, Project, resource};

/// A rule, a part of its help, the fields that get it, and the fields once it is followed.
type Case = [&'static str; 4];

const IN_ONE_BUILD: [Case; 15] = [
    ["alias-pruned", "a variant of its own", "a: Renamed", "a: Mode"],
    ["number-overflows", "range(min", "a: u32", "#[schemars(range(min = 0, max = 9))] a: u32"],
    [
        "none-refused",
        "Option::is_none",
        "a: Option<Mode>",
        r#"#[serde(skip_serializing_if = "Option::is_none")] a: Option<Mode>"#,
    ],
    [
        "alias-pruned",
        "a field of its own",
        r#"#[serde(alias = "b")] a: Option<String>"#,
        "a: Option<String>, b: Option<String>",
    ],
    [
        "empty-object",
        "preserve-unknown-fields",
        r#"#[schemars(schema_with = "bare")] a: serde_json::Value"#,
        r#"#[schemars(schema_with = "free")] a: serde_json::Value"#,
    ],
    [
        "nested-values-pruned",
        "schema_with",
        "a: BTreeMap<String, serde_json::Value>",
        r#"#[schemars(schema_with = "free")] a: BTreeMap<String, serde_json::Value>"#,
    ],
    [
        "constraint-not-in-schema",
        "extend(",
        "#[schemars(length(max = 2))] a: BTreeMap<String, String>",
        r#"#[schemars(length(max = 2), extend("maxProperties" = 2))] a: BTreeMap<String, String>"#,
    ],
    [
        "default-not-in-schema",
        "remove `skip_serializing_if`",
        r#"#[serde(default = "yes", skip_serializing_if = "Clone::clone")] a: bool"#,
        r#"#[serde(default = "yes")] a: bool"#,
    ],
    [
        "object-unreadable",
        "regex(pattern",
        "a: Word",
        r#"#[schemars(regex(pattern = "^[a-z]+$"))] a: Word"#,
    ],
    [
        "object-unreadable",
        "shape of the map",
        r#"#[schemars(schema_with = "anything")] a: BTreeMap<String, String>"#,
        "a: BTreeMap<String, String>",
    ],
    [
        "object-unreadable",
        "keys that parse",
        r#"#[schemars(with = "BTreeMap<String, bool>")] a: BTreeMap<Word, bool>"#,
        r#"#[schemars(with = "BTreeMap<String, bool>", extend("maxProperties" = 4, "x-kubernetes-validations" = [{"rule": "self.all(key, key.matches('^[a-z]+$'))"}]))] a: BTreeMap<Word, bool>"#,
    ],
    [
        "value-erased",
        "write what it reads",
        "#[serde(default, skip_serializing)] a: String",
        "#[serde(default)] a: String",
    ],
    [
        "write-refused",
        "Option::is_none",
        r#"#[schemars(with = "String", default)] a: Option<String>"#,
        r#"#[schemars(with = "String", default)] #[serde(skip_serializing_if = "Option::is_none")] a: Option<String>"#,
    ],
    [
        "immutable-can-be-unset",
        "make the field required",
        r#"#[schemars(extend("x-kubernetes-validations" = [{"rule": "self == oldSelf"}]))] a: Option<bool>"#,
        r#"#[schemars(extend("x-kubernetes-validations" = [{"rule": "self == oldSelf"}]))] a: bool"#,
    ],
    ["forbidden-keyword", "a struct or a `Vec`", "a: (bool, String)", "a: Vec<String>"],
];

/// As `Case`, after a release in which the fields were `old_name: Option<bool>`.
const SINCE_A_RELEASE: [Case; 3] = [
    [
        "field-removed",
        "serde(rename",
        "new_name: Option<bool>",
        r#"#[serde(rename = "oldName")] new_name: Option<bool>"#,
    ],
    [
        "required-added",
        "an `Option`",
        "old_name: Option<bool>, b: String",
        "old_name: Option<bool>, b: Option<String>",
    ],
    [
        "required-added",
        "serde(default)",
        "old_name: Option<bool>, b: String",
        "old_name: Option<bool>, #[serde(default)] b: String",
    ],
];

fn source<'a>(fields: impl IntoIterator<Item = &'a str>) -> String {
    let resources = fields
        .into_iter()
        .enumerate()
        .map(|(number, fields)| resource(&format!("Case{number}x"), fields));
    let helpers = format!(
        r#"{DERIVE} enum Mode {{ A, B }}
        {DERIVE} enum Renamed {{ #[serde(alias = "B")] A }}
        {DERIVE} #[derive(PartialEq, Eq, PartialOrd, Ord)] #[serde(try_from = "String")] struct Word(String);
        impl TryFrom<String> for Word {{
            type Error = &'static str;
            fn try_from(text: String) -> Result<Self, Self::Error> {{
                if !text.is_empty() && text.bytes().all(|c| c.is_ascii_lowercase()) {{ Ok(Self(text)) }} else {{ Err("no word") }}
            }}
        }}
        use schemars::{{Schema, SchemaGenerator, json_schema}};
        fn yes() -> bool {{ true }}
        fn bare(_: &mut SchemaGenerator) -> Schema {{ json_schema!({{"type": "object"}}) }}
        fn anything(_: &mut SchemaGenerator) -> Schema {{ json_schema!({{"x-kubernetes-preserve-unknown-fields": true}}) }}
        fn free(_: &mut SchemaGenerator) -> Schema {{ json_schema!({{"type": "object", "x-kubernetes-preserve-unknown-fields": true}}) }}"#
    );
    resources.chain([helpers]).collect()
}

fn follow(project: &Project, cases: &[Case], arguments: &str) {
    let findings_with = |column: usize| {
        let text =
            crate::project::PRELUDE.to_owned() + &source(cases.iter().map(|case| case[column]));
        project
            .write("src/lib.rs", &text)
            .json(arguments)
            .table("findings", "crd severity rule help")
    };
    let (before, after) = (findings_with(2), findings_with(3));
    let mut wrong = Vec::new();
    for (number, [rule, help, ..]) in cases.iter().enumerate() {
        let is_its_own =
            |line: &&str| line.starts_with(&format!("case{number}x")) && !line.contains(" note ");
        if !before.lines().filter(is_its_own).any(|line| line.contains(rule) && line.contains(help))
        {
            wrong.push(format!("{number}: no `{rule}` that advises {help}"));
        }
        wrong.extend(after.lines().filter(is_its_own).map(str::to_owned));
    }
    assert!(wrong.is_empty(), "{}\n\n{before}", wrong.join("\n"));
}

#[test]
fn advice_about_a_type_clears_its_finding() {
    let project = Project::package("advice", NEW, "");
    follow(project.write("crd-check.toml", "round-trip = true"), &IN_ONE_BUILD, "--accept");
}

#[test]
fn advice_about_a_break_clears_it() {
    let project = Project::package(
        "advice-breaks",
        NEW,
        &source(SINCE_A_RELEASE.map(|_| "old_name: Option<bool>")),
    );
    project.write("old.yaml", &project.check("render").passes().stdout);
    follow(&project, &SINCE_A_RELEASE, "--accept --against old.yaml");
}

/// A type for each derive, with a list of conditions and a rule that no derive reads.
fn with_each_derive(derives: &[&str]) -> String {
    let resource = |(number, derive): (usize, &&str)| {
        let spec = resource(&format!("Case{number}x"), &format!("inner: Inner{number}"))
            .replace("namespaced", &format!("namespaced, status = \"Status{number}\""));
        let derive = DERIVE.replace("JsonSchema", derive);
        format!(
            "{spec}{derive} struct Inner{number} {{ #[validate(rule = \"self != ''\")] name: String }}\n\
             {derive} pub struct Status{number} {{ /* {number} */ conditions: Vec<Condition> }}\n"
        )
    };
    let import = "use k8s_openapi::apimachinery::pkg::apis::meta::v1::Condition;\n";
    import.to_owned() + &String::from_iter(derives.iter().enumerate().map(resource))
}

#[test]
fn advice_fits_the_derive_and_compiles() {
    let project = Project::package(
        "advice-derives",
        NEW,
        &with_each_derive(&["JsonSchema", "kube::KubeSchema"]),
    );
    let advice = project.json("--accept").passes().table("findings", "rule help");
    assert_snapshot!(advice, @r#"
    constraint-not-in-schema derive `KubeSchema` in place of `JsonSchema`, and write `#[x_kube(validation = ..)]`
    constraint-not-in-schema write it as `#[x_kube(validation = ..)]`
    list-type-missing add `#[schemars(extend("x-kubernetes-list-type" = "map", "x-kubernetes-list-map-keys" = ["type"]))]`
    list-type-missing add `#[x_kube(merge_strategy = ListMerge::Map(vec!["type".into()]))]`
    "#);

    let for_conditions = advice.lines().filter(|line| line.starts_with("list-type-missing"));
    for (number, line) in for_conditions.enumerate() {
        project.edit("src/lib.rs", &format!("/* {number} */"), line.split('`').nth(1).unwrap());
    }
    project.edit("src/lib.rs", "JsonSchema)] struct Inner0", "kube::KubeSchema)] struct Inner0");
    project.edit("src/lib.rs", "validate(rule =", "x_kube(validation =");
    assert_eq!(project.json("--accept").passes().findings(), "");
}

#[test]
fn advice_fits_the_locked_kube() {
    let fields = r#"mixed: Mixed, #[schemars(schema_with = "unique")] tags: Vec<String>"#;
    let source = |schema: &str, generator: &str| {
        resource("Oven", fields).replace("namespaced", "namespaced, status = \"Status\"")
            + &format!(
                r#"{DERIVE} #[serde(untagged)] enum Mixed {{ One(String), Many(Vec<String>) }}
                {DERIVE} pub struct Status {{ conditions: Vec<k8s_openapi::apimachinery::pkg::apis::meta::v1::Condition> }}
                fn unique(_: &mut {generator}) -> {schema} {{
                    serde_json::from_value(serde_json::json!({{"type": "array", "items": {{"type": "string"}}, "uniqueItems": true}})).unwrap()
                }}
                {DERIVE} #[serde(deny_unknown_fields)] struct Strict {{ a: bool }}"#
            )
            + &resource("Kiln", "strict: Strict")
    };
    let advice = |name, stack, source: String| {
        Project::package(name, stack, &source)
            .json("--accept")
            .fails()
            .table("findings", "rule path help")
    };
    let old = source("schemars::schema::Schema", "schemars::gen::SchemaGenerator");
    assert_snapshot!(advice("advice-old-kube", OLD, old), @r#"
    not-structural spec.strict remove `deny_unknown_fields` from the struct; or upgrade to kube 3.0.1
    forbidden-keyword spec.tags make it a list of type `set`; for a set in Rust, write `#[schemars(with = "Vec<_>")] // https://github.com/kube-rs/kube/pull/1484`; or upgrade to kube 0.91.0
    list-type-missing status.conditions set `x-kubernetes-list-type: map` and `x-kubernetes-list-map-keys: [type]` with `#[schemars(schema_with = ..)]`
    "#);
    assert_snapshot!(advice("advice-new-kube", NEW, source("schemars::Schema", "schemars::SchemaGenerator")), @r#"
    not-structural spec.mixed a CRD gives each field one type, so give the variants of an untagged enum a field each; for a number or a string, use `IntOrString`
    object-unreadable spec.mixed give the schema the shape of the Rust type; or watch `kube::core::DeserializeGuard<T>`
    list-type-missing status.conditions add `#[schemars(extend("x-kubernetes-list-type" = "map", "x-kubernetes-list-map-keys" = ["type"]))]`
    "#);
}
