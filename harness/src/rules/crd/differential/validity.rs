//! Does the server take the CRD?

use serde_json::Value;
use test_apiserver::{ApiServer, CRDS};

use super::{model_of, mutate, seeded};
use crate::{
    diagnostic::Severity,
    rules::testing::{lines, validity_on},
    support::{
        prose,
        testing::{changes, corpus, fuzz_rounds},
    },
};

#[test]
#[ignore = "needs KUBEBUILDER_ASSETS"]
fn the_server_agrees_on_mutated_crds() {
    let accepted = corpus("validity.jsonl").into_iter().filter(|case| case["accepted"] == true);
    let valid: Vec<Value> = accepted
        .map(|case| case["crd"].clone())
        .chain(changes().iter().map(|case| case["new"].clone()))
        .chain(
            corpus("releases.jsonl")
                .iter()
                .filter(|case| case["id"] != "pattern-unicode-alias")
                .map(|case| case["crd"].clone()),
        )
        .collect();
    let (server, mut random, rounds) = (ApiServer::start(), seeded(), fuzz_rounds(500));
    let model = model_of(&server);
    let (mut refused, mut not_checked, mut disagreements) = (0, 0, Vec::new());
    for _ in 0..rounds {
        let mut crd = random.choice(&valid).unwrap().clone();
        for _ in 0..random.u8(1..=2) {
            mutate::crd(&mut crd, random.choice(&valid).unwrap(), &mut random);
        }
        let answer =
            server.send("POST", &format!("{CRDS}?dryRun=All&fieldValidation=Strict"), &crd);
        let findings = validity_on(model, &crd);
        let has_errors = findings.iter().any(|finding| finding.severity == Severity::Error);
        // Strict validation refuses some of the keys that the release would drop, and not others.
        if !has_errors && findings.iter().any(|finding| finding.rule.id == "key-dropped") {
            continue;
        }
        refused += usize::from(answer.is_err());
        if !has_errors && findings.iter().any(|finding| finding.severity == Severity::Note) {
            not_checked += 1;
        } else if has_errors != answer.is_err() {
            let said = prose::shorten(&answer.err().unwrap_or("accepted".into()), 600);
            disagreements.push(format!(
                "server: {said}\nours: {}\ncrd: {crd}\n",
                lines(&findings).trim_end()
            ));
        }
    }
    println!(
        "{rounds} CRDs: {refused} refused, {not_checked} not checked, {} disagreements",
        disagreements.len()
    );
    assert!(disagreements.is_empty(), "{}", disagreements.join("\n"));
    assert!(
        (rounds / 4..rounds * 3 / 4).contains(&refused) && not_checked < rounds / 50,
        "the sample is lopsided"
    );
}
