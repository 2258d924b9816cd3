//! The report as SARIF 2.1.0, for code scanning.

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::{Value, json};

use super::{
    Report, Repository,
    json::{present, pretty_with},
};
use crate::{
    diagnostic::{Rule, Severity, Suggestion},
    model::crd::Location,
    rules,
    triage::Triaged,
};

const ESCAPED_IN_A_PATH: &AsciiSet =
    &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b'~').remove(b'/');

pub fn render(report: &Report) -> String {
    let mut rules = rules::catalogue().rules().to_vec();
    rules.retain(|rule| report.findings.iter().any(|finding| finding.rule == *rule));
    let results = report.findings.iter().map(|finding| result(finding, &rules, &report.repository));
    pretty_with(
        results,
        "results",
        json!({
            "$schema": "https://json.schemastore.org/sarif-2.1.0.json",
            "version": "2.1.0",
            "runs": [{
                "tool": {
                    "driver": {
                        "name": "crd-check",
                        "version": env!("CARGO_PKG_VERSION"),
                        "rules": rules.iter().map(|declared| rule(declared)).collect::<Value>(),
                    },
                },
                "columnKind": "unicodeCodePoints",
                "results": [],
            }],
        }),
    )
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

fn result(finding: &Triaged, rules: &[&Rule], repository: &Repository) -> Value {
    // GitHub refuses the whole upload if one result has no location.
    let at = finding
        .location
        .as_ref()
        .map(|at| repository.within_reach(at, finding).clone())
        .unwrap_or_else(|| Location::new(&repository.main_file, 1));
    // It also ignores `suppressions`, and would raise an alert for a waived error.
    let level = if finding.waiver.is_some() { Severity::Note } else { finding.severity };
    present(json!({
        "ruleId": finding.rule.id,
        "ruleIndex": rules.iter().position(|rule| *rule == finding.rule),
        "level": level.name(),
        "message": { "text": escape(&statement(finding)) },
        "locations": [{ "physicalLocation": { "artifactLocation": artifact(&at, repository), "region": { "startLine": at.line.max(1) } } }],
        "fixes": finding.suggestion.as_ref().filter(|_| finding.waiver.is_none()).map(|own| [fix(own, repository)]),
        "suppressions": finding.waiver.as_ref().map(|justification| json!([{ "kind": "external", "justification": justification.reason }])),
    }))
}

fn artifact(at: &Location, repository: &Repository) -> Value {
    json!({ "uri": utf8_percent_encode(&repository.path_of(at), ESCAPED_IN_A_PATH).to_string() })
}

fn fix(
    Suggestion { title, file, replacements, .. }: &Suggestion,
    repository: &Repository,
) -> Value {
    let replacements = replacements.iter().map(|own| {
        let [start, end] = own.span();
        let region = json!({ "startLine": start.line, "startColumn": start.column, "endLine": end.line, "endColumn": end.column });
        json!({ "deletedRegion": region, "insertedContent": { "text": own.text } })
    });
    let change = json!({ "artifactLocation": artifact(&Location::new(file, 1), repository), "replacements": replacements.collect::<Value>() });
    json!({ "description": { "text": escape(title) }, "artifactChanges": [change] })
}

/// In a SARIF message, `[text](target)` is a link, `{0}` is an argument, and a backslash escapes.
fn escape(text: &str) -> String {
    text.replace('\\', "\\\\").replace("](", "\\](").replace('{', "{{").replace('}', "}}")
}

/// A finding that stands alone: its CRD, its message, and its waiver or way out.
fn statement(finding: &Triaged) -> String {
    let subject = [&finding.crd, &finding.version]
        .into_iter()
        .flatten()
        .cloned()
        .collect::<Vec<_>>()
        .join(" ");
    let separator = if subject.is_empty() { "" } else { ": " };
    let ending = match &finding.waiver {
        Some(justification) => Some(format!("\nwaived: {}", justification.reason)),
        None => finding.help.as_ref().map(|help| format!("\nhelp: {help}")),
    };
    format!("{subject}{separator}{}{}", finding.message(), ending.unwrap_or_default())
}
