use insta::assert_snapshot;

use crate::{
    diagnostic::Severity,
    model::{
        crd::Crd,
        server::{Release, Servers},
    },
    rules::testing::{crd_with_field, lines, lint, validity, validity_on},
    support::testing::{changes, corpus},
};

#[test]
fn every_recorded_verdict_agrees() {
    let cases = corpus("validity.jsonl");
    let disagreements: Vec<_> = (cases.iter().map(|case| (case, validity(&case["crd"]))))
        .filter(|(case, found)| {
            case["accepted"] != found.is_empty()
                || found.iter().any(|finding| finding.severity != Severity::Error)
        })
        .map(|(case, found)| format!("{}: {}", case["name"], lines(&found)))
        .collect();
    assert_eq!((cases.len(), disagreements), (123, vec![]));
}

#[test]
fn each_release_gets_its_recorded_verdict() {
    let mut wrong = Vec::new();
    // Whether `\p{Letter}` compiles follows the Go that built the server, and not its release.
    for case in corpus("releases.jsonl").iter().filter(|case| case["id"] != "pattern-unicode-alias")
    {
        for (name, accepted) in case["accepted"].as_object().unwrap() {
            let servers: Servers = name.parse().unwrap();
            let findings =
                crate::rules::testing::lint_on(&Crd::new(case["crd"].clone(), None), servers);
            let is_refused = findings.iter().any(|finding| finding.severity == Severity::Error);
            let drops = findings.iter().any(|finding| finding.rule.id == "key-dropped");
            let is_unsure = validity_on(servers.oldest(), &case["crd"])
                .iter()
                .any(|finding| finding.severity == Severity::Note);
            if *accepted == is_refused
                || (!is_refused && (is_unsure || drops == case["dropped"][name].is_null()))
            {
                wrong.push(format!(
                    "{} on {name}, accepted: {accepted}\n{}",
                    case["id"],
                    lines(&findings)
                ));
            }
        }
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}

#[test]
fn a_finding_names_its_releases_and_the_spelling_that_all_take() {
    let crd = crd_with_field(
        "type: object, properties: {namespace: {type: string}}, x-kubernetes-validations: [{rule: 'has(self.namespace)'}]",
    );
    let findings = crate::rules::testing::lint_on(&crd, "1.30..1.34".parse().unwrap());
    assert_eq!((findings.len(), &findings[0].releases[..]), (1, &[Release(30), Release(31)][..]));
    assert!(format!("{findings:?}").contains("__namespace__"));
    assert_snapshot!(lines(&crate::rules::testing::lint_on(&crd, Servers::Default)), @"note needs-newer-kubernetes: `spec.x`: the oldest Kubernetes that takes the CRD is 1.32, since the rule `has(self.namespace)` does not compile: the field `namespace` needs Kubernetes 1.32; `__namespace__` works in every release");
}

#[test]
fn both_sides_of_every_change_are_valid() {
    for case in changes() {
        assert_eq!(
            lines(&[validity(&case["old"]), validity(&case["new"])].concat()),
            "",
            "{}",
            case["name"]
        );
    }
}

#[test]
fn a_malformed_keyword_is_a_finding_at_its_path() {
    assert_snapshot!(lint("{type: array, items: {type: string, maxLength: five}}"), @r#"
    error malformed: `spec.x[*]`: `maxLength` has `"five"` where an integer must be
    note untyped-list: `spec.x`: the list has no list type
    "#);
    assert_snapshot!(lint("{type: object, properties: {a: {$ref: '#/definitions/Gone'}}}"), @r##"error forbidden-keyword: `spec.x.a`: `$ref` ("#/definitions/Gone") is not supported"##);
    assert_snapshot!(lint("{type: string, maxlength: 5}"), @"error unknown-keyword: `spec.x`: `maxlength` is not a keyword of CRDs");
}

#[test]
fn what_is_beyond_a_limit_is_not_checked() {
    let rule = format!("{}true{}", "(".repeat(300), ")".repeat(300));
    let found = crate::support::threads::on_a_deep_stack(|| {
        lint(&format!("{{type: string, x-kubernetes-validations: [{{rule: '{rule}'}}]}}"))
    });
    assert!(
        found.starts_with("note not-checked:") && found.contains("limit of 200 levels"),
        "{found}"
    );
}

#[test]
fn what_the_server_drops_without_refusing_is_a_warning() {
    assert_snapshot!(lint("{type: array, items: {type: string, const: a}}"), @"
    warning unknown-keyword: `spec.x[*]`: `const` is not a keyword of CRDs; the server drops it without a word
    note untyped-list: `spec.x`: the list has no list type
    ");
    assert_snapshot!(lint("{type: string, items: true}"), @"warning malformed: `spec.x`: `items` must be a schema");
    assert_snapshot!(lint("{type: array, items: true}"), @"
    error malformed: `spec.x`: `items` must be a schema
    note untyped-list: `spec.x`: the list has no list type
    ");
}

#[test]
fn finalizers_are_names_and_an_empty_junctor_counts_beside_status() {
    let mut crd = crd_with_field("type: string").document;
    crd["metadata"]["finalizers"] = serde_json::json!(["example.com/a", "a b"]);
    crd["spec"]["versions"][0]["subresources"]["status"] = serde_json::json!({});
    crd["spec"]["versions"][0]["schema"]["openAPIV3Schema"]["anyOf"] = serde_json::json!([]);
    assert_snapshot!(lines(&validity(&crd)), @"
    error invalid-name: `a b` is not a valid finalizer
    error not-structural: with the status subresource, the root may not have `anyOf`
    ");
}

#[test]
fn a_format_clause_must_suit_its_value() {
    let with = |rule: &str| {
        lint(&format!("{{type: integer, x-kubernetes-validations: [{{rule: \"{rule}\"}}]}}"))
    };
    assert_snapshot!(with("'%d%% %.1f %s'.format([self, 1.5, [duration('1s')]]) != ''"), @"");
    assert_snapshot!(with("'%f'.format([self]) != ''"), @"error invalid-cel: `spec.x`: the rule `'%f'.format([self]) != ''` does not compile: `%f` cannot format int");
    assert_snapshot!(with("'%s'.format([[optional.of(1)]]) != ''"), @"error invalid-cel: `spec.x`: the rule `'%s'.format([[optional.of(1)]]) != ''` does not compile: `%s` cannot format optional(int)");
    assert_snapshot!(with("'%z'.format([self]) != ''"), @"error invalid-cel: `spec.x`: the rule `'%z'.format([self]) != ''` does not compile: `format` has no clause `%z`");
}

#[test]
fn of_versions_with_one_schema_only_the_first_is_judged() {
    let mut crd = crd_with_field("type: string").document;
    let mut second = crd["spec"]["versions"][0].clone();
    (second["name"], second["storage"]) = ("v2".into(), false.into());
    second["schema"]["openAPIV3Schema"]["dependencies"] = serde_json::json!({});
    second["schema"]["openAPIV3Schema"]["description"] = "".into();
    crd["spec"]["versions"].as_array_mut().unwrap().push(second);
    assert_snapshot!(lines(&validity(&crd)), @"");
    crd["spec"]["versions"][1]["schema"]["openAPIV3Schema"]["title"] = "Other".into();
    assert_snapshot!(lines(&validity(&crd)), @"error forbidden-keyword: `dependencies` is not supported");
}

#[test]
fn a_default_at_the_root_must_be_a_resource() {
    let mut crd = crd_with_field("type: string").document;
    crd["spec"]["versions"][0]["schema"]["openAPIV3Schema"]["default"] = serde_json::json!({});
    assert_snapshot!(lines(&validity(&crd)), @"error invalid-default: the default `{}` is invalid: `apiVersion` is required of a resource");
}

#[test]
fn an_empty_keyword_does_not_restrict_metadata() {
    let with = |metadata| {
        let mut crd = crd_with_field("type: string").document;
        crd["spec"]["versions"][0]["schema"]["openAPIV3Schema"]["properties"]["metadata"] =
            metadata;
        validity(&crd).len()
    };
    assert_eq!(
        with(serde_json::json!({ "type": "object", "patternProperties": {}, "definitions": {} })),
        0
    );
    assert_eq!(with(serde_json::json!({ "type": "object", "maxProperties": 1 })), 1);
}

#[test]
fn no_word_in_a_url_passes_for_a_helm_action() {
    let mut crd = crate::rules::testing::crd_with_field("type: string").document;
    let webhook = serde_json::json!({ "clientConfig": { "url": "http://templated.example.com" }, "conversionReviewVersions": ["v1"] });
    crd["spec"]["conversion"] = serde_json::json!({ "strategy": "Webhook", "webhook": webhook });
    insta::assert_snapshot!(crate::rules::testing::lines(&crate::rules::testing::validity(&crd)), @"error invalid-conversion: conversion: the `url` must be https, with a host and no user, query or fragment");
}
