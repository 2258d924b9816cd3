//! The report as GitHub Actions annotations.

use super::{Report, printable, text};
use crate::diagnostic::{Finding, Severity};

pub fn render(report: &Report) -> String {
    let annotation = |finding: &Finding| {
        let command = match finding.severity {
            Severity::Error | Severity::Warning if finding.waiver.is_none() => {
                finding.severity.name()
            }
            _ => "notice",
        };
        let place = finding.location.as_ref().map(|at| {
            format!("file={},line={},", property(&report.repository.path_of(at)), at.line)
        });
        format!(
            "::{command} {}title={}::{}\n",
            place.unwrap_or_default(),
            property(finding.rule.id),
            data(&statement(finding))
        )
    };
    // The prefix keeps a line that starts with a user's text from being read as a command.
    let closing = text::summary(report).into_iter().chain(text::workaround_count(report));
    let summary = closing.map(|line| format!("crd-check: {}\n", data(&line)));
    report.findings.iter().map(annotation).chain(summary).collect()
}

/// A finding that stands alone: its CRD, its message, and its waiver or way out.
pub fn statement(finding: &Finding) -> String {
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

fn data(text: &str) -> String {
    printable(&text.replace('%', "%25").replace('\r', "%0D").replace('\n', "%0A"))
}

fn property(text: &str) -> String {
    data(text).replace(':', "%3A").replace(',', "%2C")
}
