//! The report as SARIF 2.1.0, for code scanning.

use serde_json::{Value, json};

use super::{
    Report,
    json::{present, pretty},
};
use crate::{
    finding::{Finding, Rule},
    prose::percent_encode,
    rules,
};

pub fn render(report: &Report) -> String {
    let mut rules = rules::catalogue();
    rules.retain(|rule| report.findings.iter().any(|finding| finding.rule == *rule));
    pretty(json!({
        "$schema": "https://json.schemastore.org/sarif-2.1.0.json",
        "version": "2.1.0",
        "runs": [{
            "tool": { "driver": { "name": "crd-check", "version": env!("CARGO_PKG_VERSION"), "rules": rules.iter().map(|it| rule(it)).collect::<Value>() } },
            "results": report.findings.iter().map(|finding| result(finding, &rules)).collect::<Value>(),
        }],
    }))
}

fn rule(rule: &Rule) -> Value {
    json!({
        "id": rule.id,
        "shortDescription": { "text": rule.summary },
        "fullDescription": { "text": rule.harm },
        "help": { "text": super::reference::explanation(rule) },
        "properties": { "tags": [rule.group.name()] },
    })
}

fn result(finding: &Finding, rules: &[&Rule]) -> Value {
    let location = finding.location.as_ref().map(|at| {
        let artifact = json!({ "uri": percent_encode(&at.file, "/") });
        json!([{ "physicalLocation": { "artifactLocation": artifact, "region": { "startLine": at.line.max(1) } } }])
    });
    present(json!({
        "ruleId": finding.rule.id,
        "ruleIndex": rules.iter().position(|rule| *rule == finding.rule),
        "level": finding.severity.name(),
        "message": { "text": escape(&super::github::statement(finding)) },
        "locations": location,
        "suppressions": finding.waiver.as_ref().map(|excuse| json!([{ "kind": "external", "justification": excuse.reason }])),
    }))
}

/// In a SARIF message, `[text](target)` is a link and `{0}` an argument.
fn escape(text: &str) -> String {
    text.replace("](", "\\](").replace('{', "{{").replace('}', "}}")
}
