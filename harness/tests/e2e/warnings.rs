//! A warning needs harm. Each claim about the server is also put to a real one.

use insta::assert_snapshot;
use serde_json::{Value, json};
use test_apiserver::{ApiServer, CRDS};

use crate::{
    bakery::{crd, crd_in, described, list, object, text, texts, version, with},
    project::{NEW, Project, resource},
};

/// The level and the rule of each finding, for each pair of schemas of `spec`.
fn verdicts(name: &str, pairs: &[(&str, Value, Value)]) -> String {
    let project = Project::empty(name);
    let line = |(label, old, new): &(&str, Value, Value)| {
        project.crds("old.yaml", &[crd("Oven", old)]).crds("new.yaml", &[crd("Oven", new)]);
        let found = project.json("diff old.yaml new.yaml").table("findings", "severity rule");
        format!("{label}: {}\n", found.replace('\n', ", "))
    };
    pairs.iter().map(line).collect()
}

fn holding(field: Value) -> Value {
    object(json!({ "x": field }))
}

fn atomic(schema: Value) -> Value {
    with(schema, json!({ "x-kubernetes-map-type": "atomic" }))
}

fn keyed(item: Value, keys: &[&str]) -> Value {
    let keywords = json!({ "x-kubernetes-list-type": "map", "x-kubernetes-list-map-keys": keys });
    with(list(&with(item, json!({ "required": ["a", "b"] }))), keywords)
}

fn nullable(schema: Value) -> Value {
    with(schema, json!({ "nullable": true }))
}

#[test]
fn how_a_value_merges_matters_only_outside_an_atomic_one() {
    let (plain, in_a_list) = (|| texts("a b"), |field| holding(list(&holding(field))));
    let in_a_keyed_list =
        |field| holding(keyed(object(json!({ "a": text(), "b": text(), "c": field })), &["a"]));
    let set = || with(list(&text()), json!({ "x-kubernetes-list-type": "set" }));
    assert_snapshot!(verdicts("warn-merge", &[
        ("map in a list", in_a_list(plain()), in_a_list(atomic(plain()))),
        ("map in an atomic map", holding(atomic(holding(atomic(plain())))), holding(atomic(holding(plain())))),
        ("no longer a set", in_a_list(set()), in_a_list(list(&text()))),
        ("one key more", in_a_list(keyed(plain(), &["a"])), in_a_list(keyed(plain(), &["a", "b"]))),
        ("one key fewer", in_a_list(keyed(plain(), &["a", "b"])), in_a_list(keyed(plain(), &["a"]))),
        ("now a set", in_a_list(list(&text())), in_a_list(set())),
        ("map in a keyed list", in_a_keyed_list(plain()), in_a_keyed_list(atomic(plain()))),
        ("map in a plain object", holding(plain()), holding(atomic(plain()))),
    ]), @"
    map in a list: note widened
    map in an atomic map: note widened
    no longer a set: note widened
    one key more: note widened
    one key fewer: error merge-changed
    now a set: error merge-changed
    map in a keyed list: error merge-changed
    map in a plain object: error merge-changed
    ");
}

#[test]
fn a_field_may_gain_null_unless_something_counts_it() {
    let beside = |keywords: Value| {
        [text(), nullable(text())]
            .map(|x| with(object(json!({ "x": x, "y": text() })), keywords.clone()))
    };
    let [one_of, limited] = [
        json!({ "oneOf": [{ "required": ["x"] }, { "required": ["y"] }] }),
        json!({ "maxProperties": 1 }),
    ]
    .map(beside);
    let map = |values| holding(json!({ "type": "object", "additionalProperties": values }));
    assert_snapshot!(verdicts("warn-null", &[
        ("a string", holding(text()), holding(nullable(text()))),
        ("an object", holding(texts("a")), holding(nullable(texts("a")))),
        ("a variant", one_of[0].clone(), one_of[1].clone()),
        ("a counted key", limited[0].clone(), limited[1].clone()),
        ("a map's value", map(text()), map(nullable(text()))),
        ("lost", holding(nullable(text())), holding(text())),
    ]), @"
    a string: note widened
    an object: note widened
    a variant: warning nullable-changed
    a counted key: warning nullable-changed
    a map's value: warning nullable-changed
    lost: warning nullable-changed
    ");
}

#[test]
fn a_format_implies_a_length() {
    let string =
        |format: &str, keywords| holding(with(with(text(), json!({ "format": format })), keywords));
    let without = |format| string(format, json!({}));
    assert_snapshot!(verdicts("warn-format", &[
        ("lost, and implied", string("date-time", json!({ "minLength": 1 })), without("date-time")),
        ("added, and implied", without("uuid"), string("uuid", json!({ "minLength": 32, "maxLength": 36 }))),
        ("added, and tighter", without("uuid"), string("uuid", json!({ "minLength": 36 }))),
        ("lost, and tighter", string("email", json!({ "minLength": 9 })), without("email")),
        ("not enforced", string("password", json!({ "minLength": 1 })), without("password")),
        ("only by new servers", string("k8s-short-name", json!({ "minLength": 1 })), without("k8s-short-name")),
        ("replaced", without("duration"), holding(with(text(), json!({ "pattern": ".*" })))),
    ]), @"
    lost, and implied: note widened
    added, and implied: note widened, note widened
    added, and tighter: error bound-tightened
    lost, and tighter: warning validation-lost
    not enforced: warning validation-lost
    only by new servers: warning validation-lost
    replaced: note widened, note widened
    ");
}

#[test]
fn the_words_and_the_advice_fit_the_change() {
    let project = Project::empty("warn-words");
    let old = object(
        json!({ "timer": nullable(text()), "heat": with(text(), json!({ "default": "low" })) }),
    );
    project
        .crds("old.yaml", &[crd("Oven", &old)])
        .crds("new.yaml", &[crd("Oven", &texts("timer heat"))]);
    assert_snapshot!(project.json("diff old.yaml new.yaml").table("findings", "message help"), @r#"
    `spec.heat`: the default `"low"` was removed; manifests that leave the field out no longer get the value keep the default; or, if the controller now applies the same one, waive this
    `spec.timer`: it is no longer nullable; a server-side apply with a null here is refused, and other writes drop the null keep it nullable; or, if no client applies a null here, as an `Option` without `skip_serializing_if` does, waive this
    "#);
}

#[test]
fn a_new_version_may_leave_out_what_is_deprecated() {
    let project = Project::empty("warn-deprecated");
    let verdict = |description| {
        let v1 = version("v1", &holding(described(description)), &texts(""));
        project.crds("old.yaml", &[crd_in("Oven", std::slice::from_ref(&v1))]);
        project.crds("new.yaml", &[crd_in("Oven", &[v1, version("v2", &texts("y"), &texts(""))])]);
        let findings = ["diff old.yaml new.yaml", "lint new.yaml"]
            .map(|command| project.json(command).table("findings", "severity rule path"));
        findings
            .join("\n")
            .lines()
            .filter(|line| !line.ends_with("spec.y"))
            .collect::<Vec<_>>()
            .join(", ")
    };
    assert_snapshot!(verdict("The size.\n\nDeprecated: it has no effect."), @"note version-lacks-fields , note empty-object status, note empty-object status, note versions-disagree spec.x");
    assert_snapshot!(verdict("Whether to list deprecated trays."), @"warning version-lacks-fields , warning versions-disagree spec.x, note empty-object status, note empty-object status");
}

#[test]
fn helm_never_meets_the_limit_on_annotations() {
    let doc = format!("#[doc = {:?}] pub name: String", "<".repeat(50_000));
    let project = Project::package("warn-large", NEW, &resource("Oven", &doc));
    project.chart("chart", "demo", &[]);
    let warns =
        |arguments: &str| project.json(arguments).passes().findings().contains("crd-too-large");
    let ship = |files: &[&str]| {
        let manifests =
            String::from_iter(files.iter().map(|file| format!("[[manifest]]\npath = '{file}'\n")));
        project.write("crd-check.toml", &format!("round-trip = false\n{manifests}"));
    };
    let files = ["chart/crds/a.yaml", "chart/templates/b.yaml", "deploy/c.yaml"];
    let in_a_workspace = [&files[..0], &files[..2], &files[..]].map(|files| {
        ship(files);
        warns("--accept")
    });
    assert_eq!(in_a_workspace, [true, false, true]);
    assert_eq!(files.map(|file| warns(&format!("lint {file}"))), [false, false, true]);
}

#[test]
fn a_plain_i32_is_only_a_note() {
    let fields = r#"a: i32, b: Vec<i32>, c: u32, #[schemars(with = "i64")] d: i32, #[schemars(with = "i32")] e: i32"#;
    let project = Project::package("warn-i32", NEW, &resource("Oven", fields));
    assert_snapshot!(project.json("--accept").passes().table("findings", "severity rule path"), @"
    warning number-overflows spec.c
    warning object-unreadable spec.d
    note number-overflows spec.a
    note number-overflows spec.b[*]
    note object-unreadable spec.e
    ");
}

#[test]
#[ignore = "needs KUBEBUILDER_ASSETS"]
fn a_real_server_agrees() {
    const OVENS: &str = "/apis/example.com/v1/namespaces/default/ovens";
    let server = ApiServer::start();
    let formats = [
        "bsonobjectid",
        "byte",
        "cidr",
        "creditcard",
        "date",
        "date-time",
        "duration",
        "email",
        "hexcolor",
        "hostname",
        "ipv4",
        "ipv6",
        "isbn",
        "mac",
        "rgbcolor",
        "ssn",
        "uri",
        "uuid",
    ];
    let mut spec = object(json!({
        "plain": list(&holding(texts("a"))),
        "whole": list(&holding(atomic(texts("a")))),
        "timer": text(),
        "door": nullable(texts("a")),
    }));
    for format in formats {
        spec["properties"][format] = with(text(), json!({ "format": format }));
    }
    spec["x-kubernetes-validations"] = json!([{ "rule": "!has(self.door)" }]);
    server.send("POST", CRDS, &crd("Oven", &spec)).unwrap();
    server.wait_until("the CRD is served", || server.get(OVENS).is_ok());
    let oven = |spec: Value| json!({ "apiVersion": "example.com/v1", "kind": "Oven", "metadata": { "name": "a" }, "spec": spec });
    let apply = |spec| server.apply(&format!("{OVENS}/a"), &oven(spec));

    let items = json!([{ "x": { "a": "b" } }]);
    let stored = apply(json!({ "plain": items, "whole": items })).unwrap();
    let owned = &stored["metadata"]["managedFields"][0]["fieldsV1"]["f:spec"];
    assert_eq!([&owned["f:plain"], &owned["f:whole"]], [&json!({}); 2]);

    assert!(apply(json!({ "timer": null })).unwrap_err().contains("null"));
    server.send("PATCH", &format!("{OVENS}/a"), &json!({ "spec": { "timer": null } })).unwrap();
    apply(json!({ "door": null })).expect("CEL takes a null for an absent field");
    for format in formats {
        assert!(apply(json!({ format: "" })).is_err(), "{format}");
    }
    for (format, too_short) in
        [("date-time", "2024-01-01T0:00:00Z"), ("date", "2024-1-01"), ("ipv4", "1.2.3")]
    {
        assert!(apply(json!({ format: too_short })).is_err(), "{format}");
    }
}
