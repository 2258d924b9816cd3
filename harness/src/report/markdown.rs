//! The report as upgrade notes, for a pull request or a changelog. Breaks come first.

use super::{
    Report, Topic,
    entries::{Entry, fold},
    printable, tables, text,
};
use crate::diagnostic::{Finding, Group, Severity};

const SECTIONS: [&str; 5] = ["Breaking changes", "Errors", "Warnings", "Other changes", "Notes"];
const ROWS_SHOWN: usize = 20;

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
    let entries = fold(report.told());
    for (position, heading) in SECTIONS.iter().enumerate() {
        let items: Vec<_> =
            entries.iter().filter(|entry| section(entry.first()) == position).map(item).collect();
        blocks
            .extend((!items.is_empty()).then(|| format!("### {heading}\n\n{}", items.join("\n"))));
    }
    blocks.extend(text::summary(report).iter().map(|line| escape(line)));
    // Users read these notes, and a count of no workarounds tells them nothing.
    blocks.extend(text::workaround_count(report).filter(|_| !report.workarounds.is_empty()));
    blocks.retain(|block| !block.is_empty());
    blocks.join("\n\n") + "\n"
}

/// An index into `SECTIONS`.
fn section(finding: &Finding) -> usize {
    match (finding.severity, finding.rule.group == Group::Compat) {
        (Severity::Error, true) => 0,
        (Severity::Error, false) => 1,
        (Severity::Warning, _) => 2,
        (Severity::Note, true) => 3,
        (Severity::Note, false) => 4,
    }
}

fn item(entry: &Entry) -> String {
    let first = entry.first();
    let subject =
        entry.subject().map(|subject| format!("**{}**: ", escape(&subject))).unwrap_or_default();
    let mut details = Vec::new();
    let statement = if entry.rows.len() == 1 {
        first.message()
    } else {
        details.extend(entry.lines(ROWS_SHOWN).iter().map(|line| escape(line)));
        entry.shared_harm().map_or(entry.headline(), |harm| format!("{}; {harm}", entry.headline()))
    };
    match &first.waiver {
        Some(justification) => {
            details.push(format!("Waived: {}", escape(&justification.reason)));
            details.extend(
                justification
                    .migration
                    .iter()
                    .map(|migration| format!("Migration: {}", escape(migration))),
            );
            details.extend(justification.link.iter().map(|url| format!("See {}", link(url))));
        }
        None if first.severity != Severity::Note => {
            details.extend(first.help.iter().map(|help| format!("Way out: {}", escape(help))))
        }
        None => {}
    }
    let details: String = details.iter().map(|detail| format!("\n  - {detail}")).collect();
    format!("- {subject}{} (`{}`){details}", escape(&statement), first.rule.id)
}

pub fn table(rows: &[Vec<String>]) -> String {
    let [heading, body @ ..] = rows else { return String::new() };
    let line = |row: &Vec<String>| {
        format!("| {} |", row.iter().map(|cell| escape(cell)).collect::<Vec<_>>().join(" | "))
    };
    let lines = [line(heading), format!("|{}", " --- |".repeat(heading.len()))]
        .into_iter()
        .chain(body.iter().map(line));
    if body.is_empty() { String::new() } else { lines.collect::<Vec<_>>().join("\n") }
}

fn link(url: &str) -> String {
    let is_plain = url.starts_with("http")
        && url.contains("://")
        && url.chars().all(|c| c.is_ascii_graphic() && !"<>`|".contains(c));
    if is_plain { format!("<{url}>") } else { escape(url) }
}

/// One line on which only `code` is still markup.
fn escape(text: &str) -> String {
    let line = printable(&text.split_whitespace().collect::<Vec<_>>().join(" "));
    let plain = |text: &str| {
        let escaped = text.chars().map(|c| match c {
            '<' => "&lt;".to_owned(),
            '>' => "&gt;".to_owned(),
            '&' => "&amp;".to_owned(),
            '\\' | '`' | '*' | '_' | '[' | ']' | '|' | '~' | '$' => format!("\\{c}"),
            // Without a word joiner, GitHub would notify whoever has that name.
            '@' => "@&#8288;".to_owned(),
            _ => c.to_string(),
        });
        escaped.collect::<String>()
    };
    let parts: Vec<_> = line.split('`').collect();
    let is_balanced = parts.len() % 2 == 1 && !line.contains("``");
    let looks_like_a_tag = |text: &str| {
        text.split('<')
            .skip(1)
            .any(|rest| rest.starts_with(|c: char| c.is_ascii_alphabetic() || c == '/' || c == '!'))
    };
    let piece = |(index, part): (usize, &&str)| match index % 2 {
        1 if !part.contains('|') && !looks_like_a_tag(part) => format!("`{part}`"),
        _ => plain(part),
    };
    let escaped =
        if is_balanced { parts.iter().enumerate().map(piece).collect() } else { plain(&line) };
    if escaped.starts_with(['#', '-', '+']) { format!("\\{escaped}") } else { escaped }
}
