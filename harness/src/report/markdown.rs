//! The text report in Markdown, for a pull request or a job's summary.

use super::{
    Detail, Report, Topic,
    layout::{Block, Label},
    tables, text,
};
use crate::{
    codec::markdown::{self, code, escape, fenced},
    diagnostic::Severity,
};

pub fn render(report: &Report, detail: Detail) -> String {
    let mut blocks = vec!["## CRD check".to_owned()];
    match report.topic {
        Topic::List => {
            blocks.extend([table(&tables::crd_rows(report)), table(&tables::left_out_rows(report))])
        }
        Topic::Workarounds => blocks.push(table(&tables::workaround_rows(&report.workarounds))),
        Topic::Impact | Topic::Check | Topic::Findings => {}
    }
    let (entries, waived) = report.blocks(detail);
    blocks.push(Vec::from_iter(entries.iter().map(|entry| item(entry, detail))).join("\n"));
    for (how, waivers) in text::waivers(report, &entries) {
        blocks.extend([how.to_owned(), fenced("toml", &waivers)]);
    }
    for patch in &report.patches {
        blocks.extend([escape(&text::how_to_patch(patch)), fenced("yaml", &patch.text)]);
    }
    let closing = report.changes.iter().cloned().chain(text::closing(report, &entries, waived));
    blocks.push(Vec::from_iter(closing.map(|line| escape(&line))).join("\\\n"));
    blocks.retain(|block| !block.is_empty());
    blocks.join("\n\n") + "\n"
}

fn item(entry: &Block, detail: Detail) -> String {
    let level = if entry.is_waived() { "waived" } else { entry.severity().name() };
    let opening = format!("- **{level}** `{}`:", entry.first().rule.id);
    if entry.severity() == Severity::Note && detail == Detail::Brief {
        return format!("{opening} {}", escape(&text::one_line_note(entry)));
    }
    let place = entry.location().map(|at| format!(" ({})", code(&at.to_string())));
    let mut item =
        format!("{opening} {}{}", escape(&text::heading(entry)), place.unwrap_or_default());
    for (label, lines) in text::remarks(entry, detail) {
        let safe = if label == Label::Link { markdown::link } else { escape };
        for line in lines {
            item += &format!("\n  - {}: {}", label.name(), safe(&line));
        }
    }
    item
}

fn table(rows: &[Vec<String>]) -> String {
    let [heading, body @ ..] = rows else { return String::new() };
    let escaped = |row: &Vec<String>| row.iter().map(|cell| escape(cell)).collect();
    markdown::table(
        &Vec::from_iter(heading.iter().map(String::as_str)),
        &Vec::from_iter(body.iter().map(escaped)),
    )
}
