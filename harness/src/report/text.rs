//! The report for a terminal, in rustc's style.

use annotate_snippets::{AnnotationKind, Group, Level, Origin, Renderer, Snippet};

use super::{
    Detail, Report, Topic,
    entries::{Entry, fold},
    safe_text::{one_line, printable},
    tables,
    waivers::WaiverWriter,
};
use crate::{
    diagnostic::{Finding, Severity},
    support::prose::count,
};

/// Past this many rows, an entry lists its statements instead of its paths.
const ROWS_SHOWN: usize = 8;
const NOTES_SHOWN: usize = 3;

pub fn render(report: &Report, detail: Detail) -> String {
    let mut blocks = match report.topic {
        Topic::List => vec![tables::crds(report)],
        Topic::Workarounds => vec![tables::workarounds(&report.workarounds)],
        Topic::Impact => vec![tables::objects(&report.findings)],
        Topic::Check | Topic::Findings => Vec::new(),
    };
    let entries = fold(report.told().filter(|_| report.topic != Topic::Impact));
    let (brief, full): (Vec<_>, Vec<_>) = entries
        .iter()
        .partition(|entry| entry.first().severity == Severity::Note && detail == Detail::Brief);
    blocks.extend(full.iter().map(|entry| {
        diagnostic(entry, if detail == Detail::Full { usize::MAX } else { ROWS_SHOWN })
    }));
    blocks.push(brief.iter().flat_map(|entry| notes(entry)).collect::<Vec<_>>().join("\n"));

    let writer = WaiverWriter::new(report);
    let waivers: Vec<_> =
        entries.iter().filter_map(|entry| writer.blocks(&entry.findings)).collect();
    if !waivers.is_empty() {
        let advice = "To ship a break, paste its block into crd-check.toml, give the reason, and add a `migration` for users:";
        blocks.push(format!("{advice}\n\n{}", waivers.join("\n\n")));
    }
    blocks.push(printable(&report.changes.join("\n")));
    let closing: Vec<_> = summary(report).into_iter().chain(workaround_count(report)).collect();
    blocks.push(printable(&closing.join("\n")));
    blocks.retain(|block| !block.is_empty());
    blocks.join("\n\n") + "\n"
}

fn level(finding: &Finding) -> Level<'static> {
    match finding.severity {
        _ if finding.waiver.is_some() => Level::NOTE.with_name("waived"),
        Severity::Error => Level::ERROR,
        Severity::Warning => Level::WARNING,
        Severity::Note => Level::NOTE,
    }
}

fn diagnostic(entry: &Entry, rows_shown: usize) -> String {
    let first = entry.first();
    let is_single = entry.rows.len() == 1;
    let title = match first.subject() {
        _ if !is_single => entry.headline(),
        Some(subject) => format!("{subject}: {}", first.what),
        None => first.what.clone(),
    };
    let subject =
        entry.subject().filter(|_| !first.crd.as_ref().is_some_and(|crd| title.contains(crd)));
    let title = subject.map_or(title.clone(), |subject| format!("{subject}: {title}"));
    let mut group =
        Group::with_title(level(first).primary_title(one_line(&title)).id(first.rule.id));

    // Advice that fits many fields is a list. Other findings are few, and each is worth its line of Rust.
    let has_snippets = entry.rows.len() <= rows_shown
        && (is_single || first.severity == Severity::Error)
        && entry
            .rows
            .iter()
            .all(|row| row.location.as_ref().is_some_and(|at| at.snippet.is_some()));
    let lines = if is_single {
        Vec::new()
    } else {
        entry.lines(rows_shown).iter().map(|line| one_line(line)).collect()
    };
    for (index, at) in entry.rows.iter().filter_map(|row| row.location.as_ref()).enumerate() {
        match at.snippet.as_ref().filter(|_| has_snippets) {
            Some((text, underline)) => {
                let annotation = AnnotationKind::Primary
                    .span(underline.clone())
                    .label(lines.get(index).cloned());
                group = group.element(
                    Snippet::source(text.as_str())
                        .line_start(at.line)
                        .path(one_line(&at.file))
                        .annotation(annotation),
                );
            }
            None if index == 0 => {
                group = group.element(Origin::path(one_line(&at.file)).line(at.line))
            }
            None => {}
        }
    }
    let mut remarks = Vec::new();
    remarks.extend((!has_snippets && !lines.is_empty()).then(|| ("at", lines.join("\n"))));
    remarks.extend(entry.shared_harm().map(|harm| ("note", one_line(harm))));
    let witness = entry.rows.iter().find_map(|row| row.witness.as_ref());
    remarks.extend(witness.map(|witness| {
        ("witness", one_line(&format!("an object {} {}", witness.excerpt(), witness.fate)))
    }));
    match &first.waiver {
        Some(justification) => {
            let parts = [
                ("reason", Some(&justification.reason)),
                ("migration", justification.migration.as_ref()),
                ("link", justification.link.as_ref()),
            ];
            remarks.extend(
                parts.into_iter().filter_map(|(name, text)| Some((name, text?.trim().to_owned()))),
            );
        }
        None => remarks.extend(first.help.clone().map(|help| ("help", help))),
    }
    let group = group.elements(
        remarks
            .into_iter()
            .map(|(name, text)| Level::NOTE.with_name(name).message(printable(&text))),
    );
    Renderer::styled().term_width(400).render(&[group])
}

/// A few notes take a line each, and many take one together.
fn notes(entry: &Entry) -> Vec<String> {
    let first = entry.first();
    let examples: Vec<_> = entry.rows.iter().filter_map(|row| row.subject()).take(2).collect();
    let texts = match entry.rows.len() {
        ..=NOTES_SHOWN => entry.rows.iter().map(|row| row.message()).collect(),
        _ if examples.is_empty() => entry.lines(usize::MAX),
        _ => vec![format!("{}: {}, …", entry.headline(), examples.join(", "))],
    };
    let line = |text: String| {
        let title =
            one_line(&first.crd.as_ref().map_or(text.clone(), |crd| format!("{crd}: {text}")));
        Renderer::styled()
            .render(&[Group::with_title(level(first).primary_title(title).id(first.rule.id))])
    };
    texts.into_iter().map(line).collect()
}

pub fn summary(report: &Report) -> Vec<String> {
    let mut lines = report.totals.as_ref().map(tables::totals).unwrap_or_default();
    if report.topic == Topic::Impact {
        return lines;
    }
    let waived = report.findings.iter().filter(|finding| finding.waiver.is_some()).count();
    let counts = [Severity::Error, Severity::Warning, Severity::Note]
        .map(|severity| (report.count(severity), severity.name()));
    let mut parts: Vec<_> = counts
        .into_iter()
        .filter(|(number, _)| *number > 0)
        .map(|(number, noun)| count(number, noun))
        .collect();
    parts.extend((waived > 0).then(|| format!("{waived} waived")));
    let against = report
        .baseline
        .as_ref()
        .map(|baseline| format!(" against {}", baseline.name))
        .unwrap_or_default();
    let outcome = if parts.is_empty() { "no findings".to_owned() } else { parts.join(", ") };
    lines.push(format!("{}{against}: {outcome}", count(report.crds.len(), "CRD")));
    lines
}

pub fn workaround_count(report: &Report) -> Option<String> {
    matches!(report.topic, Topic::Check | Topic::Workarounds)
        .then(|| tables::workaround_count(&report.workarounds))
}
