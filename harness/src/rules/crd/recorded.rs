//! The rules for single CRDs and values, against what a real server did with them.

use serde_json::json;

use crate::{
    diagnostic::Severity,
    model::{
        crd::{Crd, canonical_numbers, items_of},
        object::Cause,
        server::{Server, Servers},
    },
    rules::{
        self,
        testing::{crd_with_field, lines},
    },
    support::testing::corpus,
};

#[test]
fn each_fault_is_found_and_its_near_miss_is_not() {
    for case in corpus("lints.jsonl") {
        let crds: Vec<_> = items_of(&case["crds"])
            .iter()
            .map(|document| Crd::new(document.clone(), None))
            .collect();
        let mut findings = rules::crd::names::check(&crds);
        findings.extend(crds.iter().flat_map(|crd| rules::testing::lint_on(crd, Servers::Default)));
        let has = |severity| findings.iter().any(|finding| finding.severity == severity);
        let is_right = match case["at_least"].as_str().unwrap() {
            "error" => has(Severity::Error),
            "warning" => has(Severity::Error) || has(Severity::Warning),
            _ => !has(Severity::Error) && !has(Severity::Warning),
        };
        assert!(is_right, "{}: {}", case["name"], lines(&findings));
    }
}

#[test]
fn no_value_gets_a_wrong_answer_and_few_get_none() {
    let (mut wrong, mut not_checked) = (Vec::new(), 0);
    for case in corpus("values.jsonl") {
        let mut document = crd_with_field("type: string").document;
        document["spec"]["versions"][0]["schema"]["openAPIV3Schema"]["properties"]["spec"]["properties"]
            ["x"] = case["schema"].clone();
        let crd = Crd::new(document, None);
        let mut object = json!({ "apiVersion": "example.com/v1", "kind": "Widget", "metadata": { "name": "a" }, "spec": { "x": case["value"] } });
        canonical_numbers(&mut object);
        let violations = Server::default().admit(&object, &crd.versions[0], None).violations;
        if !violations.is_empty()
            && violations.iter().all(|violation| violation.cause() == Cause::NotChecked)
        {
            not_checked += 1;
        } else if case["accepted"] != violations.is_empty() {
            wrong.push(format!("{}: {violations:?}", case["about"]));
        }
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
    assert_eq!(not_checked, 9, "docs/testing.md has this count");
}
