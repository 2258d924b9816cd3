use insta::assert_snapshot;

use crate::{
    crd::Crd,
    finding::{Group, Severity},
    rules,
    testing::{changes, corpus, lines, lint},
};

fn validity(crd: &serde_json::Value) -> Vec<crate::finding::Finding> {
    let mut findings = rules::lint(&Crd::new(crd.clone(), None));
    findings.retain(|finding| finding.rule.group == Group::Validity);
    findings
}

#[test]
fn every_recorded_verdict_agrees() {
    let cases = corpus("validity.jsonl");
    let disagreements: Vec<_> = (cases.iter().map(|case| (case, validity(&case["crd"]))))
        .filter(|(case, found)| {
            case["accepted"] != found.is_empty() || found.iter().any(|it| it.severity != Severity::Error)
        })
        .map(|(case, found)| format!("{}: {}", case["name"], lines(&found)))
        .collect();
    assert_eq!((cases.len(), disagreements), (123, vec![]));
}

#[test]
fn both_sides_of_every_change_are_valid() {
    for case in changes() {
        assert_eq!(lines(&[validity(&case["old"]), validity(&case["new"])].concat()), "", "{}", case["name"]);
    }
}

#[test]
fn a_malformed_keyword_is_a_finding_at_its_path() {
    assert_snapshot!(lint("{type: array, items: {type: string, maxLength: five}}"), @r#"error malformed: `spec.x[*]`: `maxLength` has `"five"` where an integer must be"#);
    assert_snapshot!(lint("{type: object, properties: {a: {$ref: '#/definitions/Gone'}}}"), @r##"error forbidden-keyword: `spec.x.a`: `$ref` ("#/definitions/Gone") is not supported"##);
    assert_snapshot!(lint("{type: string, maxlength: 5}"), @"error unknown-keyword: `spec.x`: `maxlength` is not a keyword of CRDs");
}

#[test]
fn what_is_beyond_a_limit_is_not_checked() {
    let rule = format!("{}true{}", "(".repeat(300), ")".repeat(300));
    let found = crate::threads::on_a_deep_stack(|| {
        lint(&format!("{{type: string, x-kubernetes-validations: [{{rule: '{rule}'}}]}}"))
    });
    assert!(found.starts_with("note not-checked:") && found.contains("limit of 200 levels"), "{found}");
}
