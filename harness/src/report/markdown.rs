//! The report for the authors of a pull request. Breaks come first.

use std::collections::BTreeSet;

use super::{
    Report, Topic,
    layout::{self, Audience, Block, Label, LineLimit},
    tables, text,
};
use crate::{
    codec::markdown::{self, escape},
    diagnostic::{Group, Severity},
    model::diff::Edit,
    support::prose,
    triage::{Triaged, entries},
};

const LIMIT: LineLimit = LineLimit::Lines(20);

pub fn render(report: &Report) -> String {
    let since =
        report.baseline.as_ref().map(|baseline| format!(" since {}", escape(&baseline.name)));
    let mut blocks =
        vec![since.map_or("## CRD check".to_owned(), |since| format!("## CRD changes{since}"))];
    match report.topic {
        Topic::List => {
            blocks.extend([table(&tables::crd_rows(report)), table(&tables::left_out_rows(report))])
        }
        Topic::Workarounds => blocks.push(table(&tables::workaround_rows(&report.workarounds))),
        _ => {}
    }
    let is_for_users =
        |finding: &&Triaged| finding.rule.group == Group::Compat && finding.is_a_change();
    let (for_users, for_developers): (Vec<_>, Vec<_>) = report.told().partition(is_for_users);
    let (changes, others) = (
        layout::blocks(entries::by_cause(&for_users)),
        layout::blocks(entries::with_lists(entries::by_cause(&for_developers))),
    );
    blocks.extend(upgrade_notes(&changes));
    let mut rest = sections(
        &others,
        Audience::Developers,
        ["Errors", "Warnings", "Notes"],
        if report.baseline.is_some() { "####" } else { "###" },
    );
    let has_findings = !rest.is_empty();
    rest.extend(
        text::summary(report, &Vec::from_iter(changes.into_iter().chain(others)))
            .iter()
            .map(|line| escape(line)),
    );
    // Users read these notes, and a count of no workarounds tells them nothing.
    if !report.workarounds.is_empty() {
        rest.extend(text::workaround_count(report));
    }
    if report.baseline.is_some() && has_findings {
        rest.insert(0, "### For developers\n\n<details>\n<summary>Findings that users need not know of</summary>".to_owned());
        rest.push("</details>".to_owned());
    }
    blocks.extend(rest);
    blocks.retain(|block| !block.is_empty());
    blocks.join("\n\n") + "\n"
}

/// Breaks, then additions, with all changed descriptions as one line.
fn upgrade_notes(changes: &[Block]) -> Vec<String> {
    let is_about_docs = |entry: &&Block| {
        entry.findings.iter().all(|finding| finding.edit() == Some(&Edit::Description))
    };
    let (docs, others): (Vec<_>, Vec<_>) = changes.iter().partition(is_about_docs);
    let mut blocks = sections(
        others,
        Audience::Users,
        ["Breaking changes", "Warnings", "Additions and other changes"],
        "###",
    );
    if !docs.is_empty() {
        let crds: BTreeSet<_> = docs
            .iter()
            .flat_map(|entry| &entry.findings)
            .filter_map(|finding| finding.crd.as_ref())
            .collect();
        blocks.push(escape(&format!("Descriptions changed in {}.", prose::code_list(crds))));
    }
    blocks
}

/// A heading for each severity.
fn sections<'a>(
    entries: impl IntoIterator<Item = &'a Block<'a>> + Clone,
    audience: Audience,
    headings: [&str; 3],
    level: &str,
) -> Vec<String> {
    let mut blocks = Vec::new();
    for (severity, heading) in
        [Severity::Error, Severity::Warning, Severity::Note].into_iter().zip(headings)
    {
        let own = entries.clone().into_iter().filter(|entry| entry.severity() == severity);
        let items: Vec<_> = own.map(|entry| item(entry, audience)).collect();
        if !items.is_empty() {
            blocks.push(format!("{level} {heading}\n\n{}", items.join("\n")));
        }
    }
    blocks
}

fn item(entry: &Block, audience: Audience) -> String {
    let subject = entry.crd().map(|crd| format!("**{}**: ", escape(&crd))).unwrap_or_default();
    let statement =
        entry.title(audience) + &entry.harm().map(|harm| format!("; {harm}")).unwrap_or_default();
    let mut details = String::new();
    for (label, lines) in entry.reach(audience, LIMIT).into_iter().chain(entry.ending()) {
        let opening = match label {
            Label::Help if entry.severity() == Severity::Note => continue,
            Label::Help => "Way out: ",
            Label::Reason => "Waived: ",
            Label::Migration => "Migration: ",
            Label::Link => "See ",
            Label::From => "From ",
            Label::Stale => "Out of date: ",
            Label::At | Label::Also | Label::Note | Label::Witness => "",
        };
        for line in lines {
            let text = if label == Label::Link { markdown::link(&line) } else { escape(&line) };
            details += &format!("\n  - {opening}{text}");
        }
    }
    format!("- {subject}{} (`{}`){details}", escape(&statement), entry.first().rule.id)
}

fn table(rows: &[Vec<String>]) -> String {
    let [heading, body @ ..] = rows else { return String::new() };
    let escaped = |row: &Vec<String>| row.iter().map(|cell| escape(cell)).collect();
    markdown::table(
        &Vec::from_iter(heading.iter().map(String::as_str)),
        &Vec::from_iter(body.iter().map(escaped)),
    )
}
