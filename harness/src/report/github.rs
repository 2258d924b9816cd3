//! The report as GitHub Actions annotations.

use super::{
    Detail, Report, Repository,
    layout::{Block, Label, LineLimit},
    text,
};
use crate::{diagnostic::Severity, support::safe_text::printable};

/// GitHub shows no more of one level for a step.
const MAX_ANNOTATIONS: usize = 10;

pub fn render(report: &Report, detail: Detail) -> String {
    let (entries, waived) = report.blocks(detail);
    let mut lines = Vec::new();
    for command in ["error", "warning", "notice"] {
        let own: Vec<_> = entries.iter().filter(|entry| command_for(entry) == command).collect();
        let (shown, left) =
            own.split_at(if own.len() > MAX_ANNOTATIONS { MAX_ANNOTATIONS - 1 } else { own.len() });
        lines.extend(shown.iter().map(|entry| annotation(command, entry, &report.repository)));
        if !left.is_empty() {
            lines.push(format!(
                "::{command} title=crd-check::{} more {command}s are in the step's log",
                left.len()
            ));
        }
        lines.extend(left.iter().map(|entry| {
            logged(&format!("{command}[{}]: {}", entry.first().rule.id, text::heading(entry)))
        }));
    }
    lines.extend(text::closing(report, &entries, waived).iter().map(|line| logged(line)));
    lines.join("\n") + "\n"
}

fn command_for(entry: &Block) -> &'static str {
    match entry.severity() {
        severity @ (Severity::Error | Severity::Warning) if !entry.is_waived() => severity.name(),
        _ => "notice",
    }
}

fn annotation(command: &str, entry: &Block, repository: &Repository) -> String {
    const LIMIT: LineLimit = LineLimit::Lines(20);
    let place = entry.location().map(|at| {
        let at = repository.within_reach(at, entry.first());
        format!("file={},line={},", property(&repository.path_of(at)), at.line)
    });
    let mut message =
        text::heading(entry) + &entry.harm().map(|harm| format!("; {harm}")).unwrap_or_default();
    for (label, lines) in entry.reach(LIMIT).into_iter().chain(entry.ending()) {
        let name = if label == Label::Reason { "waived" } else { label.name() };
        message += &format!("\n{name}: {}", lines.join("\n"));
    }
    format!(
        "::{command} {}title={}::{}",
        place.unwrap_or_default(),
        property(entry.first().rule.id),
        data(&message)
    )
}

/// The prefix keeps a line that starts with a user's text from being read as a command.
fn logged(line: &str) -> String {
    format!("crd-check: {}", data(line))
}

fn data(text: &str) -> String {
    printable(&text.replace('%', "%25").replace('\r', "%0D").replace('\n', "%0A"))
}

fn property(text: &str) -> String {
    data(text).replace(':', "%3A").replace(',', "%2C")
}
