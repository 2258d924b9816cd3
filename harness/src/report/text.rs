//! The report for a terminal, in rustc's style.

use annotate_snippets::{AnnotationKind, Group, Level, Origin, Patch, Renderer, Snippet};

use super::{
    Detail, Report, Topic, checks,
    layout::{Block, Label, LineLimit, Remark},
    tables,
};
use crate::{
    diagnostic::{self, Replacement, Severity, Suggestion, as_invoked},
    facts::adoption::SuggestedPatch,
    support::{
        prose::{code_list, count},
        safe_text::{one_line, printable},
    },
    triage::{Strictness, entries::Folding, waivers::Purpose},
};

/// Past this many rows, an entry lists its statements instead of its paths.
const LIMIT: LineLimit = LineLimit::Lines(8);

const HOW_TO_WAIVE: &str = "To ship a break, paste its block into crd-check.toml, give the reason, and add a `migration` for users:";
const HOW_TO_WAIVE_A_GAP: &str = "To pass with a gap that you cannot close, paste its block into crd-check.toml, and give the reason:";

pub fn render(report: &Report, detail: Detail) -> String {
    let mut blocks = match report.topic {
        Topic::List => vec![tables::crds(report)],
        Topic::Workarounds => vec![tables::workarounds(&report.workarounds)],
        Topic::Impact => vec![tables::objects(&report.findings, detail)],
        Topic::Check | Topic::Findings => Vec::new(),
    };
    let (entries, waived) =
        if report.topic == Topic::Impact { (Vec::new(), 0) } else { report.blocks(detail) };
    let (brief, full): (Vec<_>, Vec<_>) = entries
        .iter()
        .partition(|entry| entry.severity() == Severity::Note && detail == Detail::Brief);
    blocks.extend(full.iter().map(|entry| diagnostic(entry, detail)));
    blocks.push(brief.iter().map(|entry| note(entry)).collect::<Vec<_>>().join("\n"));

    for (how, waivers) in waivers(report, &entries) {
        blocks.push(format!("{how}\n\n{waivers}"));
    }
    for patch in &report.patches {
        blocks.push(printable(&format!("{}\n\n{}", how_to_patch(patch), patch.text.trim_end())));
    }
    blocks.push(printable(&report.changes.join("\n")));
    blocks.push(printable(&closing(report, &entries, waived).join("\n")));
    blocks.retain(|block| !block.is_empty());
    blocks.join("\n\n") + "\n"
}

/// The blocks that would waive the breaks, and those for the gaps, each with what to say of them.
pub fn waivers(report: &Report, entries: &[Block]) -> Vec<(&'static str, String)> {
    let writer = report.waiver_writer(Purpose::ToPaste);
    let (mut gaps, breaks): (Vec<_>, Vec<_>) =
        entries.iter().partition(|entry| entry.first().is_a_gap());
    if report.strictness == Strictness::Everyday {
        gaps.clear();
    }
    let mut sections = Vec::new();
    for (how, entries) in [(HOW_TO_WAIVE, breaks), (HOW_TO_WAIVE_A_GAP, gaps)] {
        let blocks = Vec::from_iter(entries.iter().flat_map(|entry| writer.blocks(entry)));
        sections.extend((!blocks.is_empty()).then(|| (how, blocks.join("\n\n"))));
    }
    sections
}

pub fn how_to_patch(SuggestedPatch { crd, file, .. }: &SuggestedPatch) -> String {
    format!(
        "If {file} differs on purpose, save this patch, and name it as the `file` of a `[[patch]]` with `crd = \"{crd}\"`:"
    )
}

/// The report's last lines. `waived` is the number of warnings that it does not show.
pub fn closing(report: &Report, entries: &[Block], waived: usize) -> Vec<String> {
    let mut lines = Vec::from_iter(how_to_fix(report));
    lines.extend(summary(report, entries));
    lines.extend(workaround_count(report));
    if report.topic == Topic::Check {
        lines.extend(tables::quiet_workarounds(&report.workarounds));
    }
    lines.extend(checks::last_line(&report.coverage));
    if let Some(last) = lines.last_mut().filter(|_| waived > 0) {
        *last += &format!("; waived: {}", count(waived, "warning"));
    }
    lines
}

fn how_to_fix(report: &Report) -> Option<String> {
    let edits = report.certain_edits().len();
    let flags =
        if report.baselines.iter().any(|own| own.is_release) { "--release --fix" } else { "--fix" };
    (edits > 0).then(|| {
        as_invoked(&format!("`cargo crd-check {flags}` can make {}", count(edits, "edit")))
    })
}

fn level(entry: &Block) -> Level<'static> {
    match entry.severity() {
        _ if entry.is_waived() => Level::NOTE.with_name("waived"),
        Severity::Error => Level::ERROR,
        Severity::Warning => Level::WARNING,
        Severity::Note => Level::NOTE,
    }
}

/// The entry's title after its CRD, unless that is in it.
pub fn heading(entry: &Block) -> String {
    let title = entry.title();
    match entry.crd() {
        Some(crd) if !entry.first().crd.as_ref().is_some_and(|name| title.contains(name)) => {
            format!("{crd}: {title}")
        }
        _ => title,
    }
}

pub fn diagnostic(entry: &Block, detail: Detail) -> String {
    let mut group = Group::with_title(
        level(entry).primary_title(one_line(&heading(entry))).id(entry.first().rule.id),
    );
    if let Some(at) = entry.location() {
        group = match &at.snippet {
            Some((text, underline)) if entry.is_single() || entry.folding != Folding::List => {
                let snippet =
                    Snippet::source(text.as_str()).line_start(at.line).path(one_line(&at.file));
                group.element(snippet.annotation(AnnotationKind::Primary.span(underline.clone())))
            }
            _ => group.element(Origin::path(one_line(&at.file)).line(at.line)),
        };
    }

    let remarks = remarks(entry, detail).into_iter().map(|(label, lines)| {
        Level::NOTE.with_name(label.name()).message(printable(&lines.join("\n")))
    });
    let groups = [group.elements(remarks)].into_iter().chain(entry.suggestion().map(edit));
    Renderer::styled().term_width(400).render(&Vec::from_iter(groups))
}

fn edit(Suggestion { title, file, replacements, .. }: &Suggestion) -> Group<'_> {
    let snippets = replacements.iter().map(|Replacement { line, lines, bytes, text }| {
        let snippet = Snippet::source(lines.as_str()).line_start(*line).path(one_line(file));
        snippet.patch(Patch::new(bytes.clone(), text.as_str()))
    });
    Group::with_title(Level::HELP.primary_title(one_line(title))).elements(snippets)
}

/// All that stands below the entry's heading and its place.
pub fn remarks(entry: &Block, detail: Detail) -> Vec<Remark> {
    let mut remarks =
        entry.reach(if detail == Detail::Full { LineLimit::Unlimited } else { LIMIT });
    remarks.extend(entry.harm().map(|harm| (Label::Note, vec![harm.to_owned()])));
    let witness = entry.rows.iter().find_map(|row| row.witness.as_ref());
    remarks.extend(witness.map(|witness| {
        (Label::Witness, vec![format!("an object {} {}", witness.excerpt(), witness.fate)])
    }));
    remarks.iter_mut().flat_map(|(_, lines)| lines).for_each(|line| *line = one_line(line));
    remarks.extend(entry.ending());
    remarks
}

fn note(entry: &Block) -> String {
    let title = level(entry).primary_title(one_line_note(entry)).id(entry.first().rule.id);
    Renderer::styled().render(&[Group::with_title(title)])
}

pub fn one_line_note(entry: &Block) -> String {
    let mut text = heading(entry);
    let examples = entry.examples();
    if !examples.is_empty() {
        text += &format!(": {}", examples.join(", "));
    } else if let Some(harm) = entry.harm() {
        text += &format!("; {harm}");
    }
    one_line(&text)
}

fn summary(report: &Report, entries: &[Block]) -> Vec<String> {
    let mut lines = report.totals.as_ref().map(tables::totals).unwrap_or_default();
    let has_a_break = entries.iter().flat_map(|entry| &entry.findings).any(|finding| {
        finding.rule.group == diagnostic::Group::Compat
            && finding.is_unwaived(Severity::Error)
            && !finding.is_a_gap()
    });
    if let Some(baseline) =
        report.baselines.first().filter(|baseline| baseline.is_on_another_branch && has_a_break)
    {
        lines.push(format!(
            "{} is not behind HEAD; if this branch maintains an older series, set `baseline = \"ancestor\"` under `[release]`",
            baseline.name
        ));
    }
    if !report.ignored.is_empty() {
        lines.insert(0, format!("`ignore` leaves out {}", code_list(&report.ignored)));
    }
    if report.topic == Topic::Impact {
        return lines;
    }
    let (waived, standing): (Vec<_>, Vec<_>) = entries.iter().partition(|entry| entry.is_waived());
    let waived = waived.len();
    let counts = [Severity::Error, Severity::Warning, Severity::Note].map(|severity| {
        (standing.iter().filter(|entry| entry.severity() == severity).count(), severity.name())
    });
    let mut parts: Vec<_> = counts
        .into_iter()
        .filter(|(number, _)| *number > 0)
        .map(|(number, noun)| count(number, noun))
        .collect();
    if waived > 0 {
        parts.push(format!("{waived} waived"));
    }
    let names = Vec::from_iter(report.baselines.iter().map(|baseline| baseline.name.as_str()));
    let against =
        if names.is_empty() { String::new() } else { format!(" against {}", names.join(" and ")) };
    let outcome = if parts.is_empty() { "no findings".to_owned() } else { parts.join(", ") };
    lines.push(format!("{}{against}: {outcome}", count(report.crds.len(), "CRD")));
    lines
}

fn workaround_count(report: &Report) -> Option<String> {
    matches!(report.topic, Topic::Check | Topic::Workarounds)
        .then(|| tables::workaround_count(&report.workarounds))
}
