//! The parts of a text report that are not findings.

use std::collections::BTreeMap;

use super::{Detail, Report};
use crate::{
    config::workaround::State,
    diagnostic::Finding,
    facts::markers::{Marker, Verification},
    gather::github::Issue,
    support::{
        prose::{self, count},
        safe_text::{one_line, printable},
    },
    triage::{
        Triaged,
        totals::{ObjectHarm, Totals},
    },
};

pub fn crd_rows(report: &Report) -> Vec<Vec<String>> {
    let mut rows = vec![["CRD", "VERSIONS", "TYPE", "PLACE"].map(str::to_owned).to_vec()];
    for crd in &report.crds {
        let mark = |version: &String| {
            if crd.versions.len() > 1 && crd.storage.as_ref() == Some(version) {
                format!("{version} (stored)")
            } else {
                version.clone()
            }
        };
        let mut own =
            Some([crd.name.clone(), crd.versions.iter().map(mark).collect::<Vec<_>>().join(", ")]);
        let types = crd.types.iter().map(|rust| [rust.path.clone(), rust.location.to_string()]);
        let printed = crd.types.is_empty().then(|| ["from `command`".to_owned(), String::new()]);
        rows.extend(
            types.chain(printed).map(|rust| [own.take().unwrap_or_default(), rust].concat()),
        );
    }
    rows
}

pub fn left_out_rows(report: &Report) -> Vec<Vec<String>> {
    let rows = report
        .left_out
        .iter()
        .map(|(rust, reason)| vec![rust.path.clone(), rust.location.to_string(), reason.clone()]);
    [["LEFT OUT", "PLACE", "REASON"].map(str::to_owned).to_vec()].into_iter().chain(rows).collect()
}

pub fn workaround_rows(markers: &[Marker]) -> Vec<Vec<String>> {
    let mut rows =
        vec![["PLACE", "MARKER", "STATE", "LINKS", "NEXT STEP"].map(str::to_owned).to_vec()];
    for marker in markers {
        let line = |url: &String, role: &str| match marker.issues.get(url) {
            None => format!("{url}{role}"),
            Some(Issue { state, title: None }) => format!("{url}{role}\n  {}", state.name()),
            Some(Issue { state, title: Some(title) }) => {
                format!("{url}{role}\n  {}: {}", state.name(), prose::shorten(title, 80))
            }
        };
        let tracking = marker.tracking.iter().map(|url| line(url, " (tracking)"));
        let links = Vec::from_iter(marker.upstream.iter().map(|url| line(url, "")).chain(tracking))
            .join("\n");
        let next_step = match &marker.verification {
            None => marker.next_step.clone(),
            Some(Verification::Seen(seen)) => format!("{}\nverified: {seen}", marker.next_step),
            Some(Verification::NotTried(why)) => format!("{}\nnot tried: {why}", marker.next_step),
        };
        rows.push(vec![
            marker.location.to_string(),
            if marker.is_ours {
                marker.text.clone()
            } else {
                format!("{}\nin {}", marker.text, marker.package)
            },
            marker.state.name().to_owned(),
            links,
            next_step,
        ]);
    }
    rows
}

pub fn crds(report: &Report) -> String {
    [aligned(&crd_rows(report)), aligned(&left_out_rows(report))].join("\n\n").trim().to_owned()
}

pub fn workarounds(markers: &[Marker]) -> String {
    aligned(&workaround_rows(markers))
}

pub fn workaround_count(markers: &[Marker]) -> String {
    let mut by_state = BTreeMap::new();
    markers.iter().for_each(|marker| *by_state.entry(marker.state).or_insert(0) += 1);
    let states: Vec<_> =
        by_state.into_iter().map(|(state, number)| format!("{number} {}", state.name())).collect();
    format!(
        "{}{}{}",
        count(markers.len(), "workaround"),
        if states.is_empty() { "" } else { ": " },
        states.join(", ")
    )
}

/// The line and link of the first few markers that have no entry of their own.
pub fn quiet_workarounds(markers: &[Marker]) -> impl Iterator<Item = String> {
    const SHOWN: usize = 3;
    let quiet = markers.iter().filter(|marker| marker.state == State::Needed);
    quiet.take(SHOWN).map(|marker| {
        let link = marker.link.as_deref().unwrap_or_default();
        format!("  {}: {} {link}", marker.location, marker.text).trim_end().to_owned()
    })
}

/// What happens to each object, under its name.
pub fn objects(findings: &[Triaged], detail: Detail) -> String {
    let shown = if detail == Detail::Full { usize::MAX } else { 20 };
    let mut lines = Vec::new();
    for of_one in findings
        .chunk_by(|a, b| (&a.object, &a.crd, &a.location) == (&b.object, &b.crd, &b.location))
    {
        let first = &of_one[0];
        let object = first.object.as_ref().map_or("", |object| &object.name);
        let crd = first.crd.as_deref().unwrap_or_default();
        let at = first.location.as_ref().map(|at| format!(", {at}")).unwrap_or_default();
        if !object.is_empty() {
            lines.push(one_line(&format!(
                "{object} ({})",
                format!("{crd}{at}").trim_start_matches(", ")
            )));
        }
        for finding in of_one.iter().take(shown) {
            let level = if finding.waiver.is_some() { "waived" } else { finding.severity.name() };
            let message = Finding { object: None, ..finding.finding.clone() }.message();
            lines.push(one_line(&format!("  {level}[{}]: {message}", finding.rule.id)));
        }
        if of_one.len() > shown {
            lines.push(format!("  and {} more, which `--verbose` lists", of_one.len() - shown));
        }
    }
    lines.join("\n")
}

pub fn totals(totals: &Totals) -> Vec<String> {
    let has_many_crds = totals.census.matched.len() > 1;
    let mut lines = Vec::new();
    for ((crd, change), number) in &totals.harms {
        let of_crd = if has_many_crds { format!(" ({crd})") } else { String::new() };
        let all = totals.census.matched.get(crd).copied().unwrap_or_default();
        lines.push(format!("{number} of {all} objects {}{of_crd}", harm(change)));
    }
    let without_objects = totals.census.matched.iter().filter(|(_, number)| **number == 0);
    lines.extend(
        without_objects
            .map(|(crd, _)| format!("no object of {crd} was found, so nothing is known about it")),
    );
    if !totals.census.passed_over.is_empty() {
        let files = prose::code_list(&totals.census.passed_over);
        lines.push(format!(
            "not read, since only YAML and JSON files are, in plain folders: {files}"
        ));
    }
    if totals.census.without_managed_fields > 0 {
        lines.push(format!(
            "a version is removed, and `managedFields` could not be checked in {}; dump them with `kubectl get --show-managed-fields`",
            count(totals.census.without_managed_fields, "object")
        ));
    }
    let all = count(totals.census.matched.values().sum(), "object");
    let mut parts = vec![format!("{} of {all} harmed", totals.harmed)];
    if totals.census.not_checked > 0 {
        parts.push(format!("{} not checked", totals.census.not_checked));
    }
    if totals.census.skipped > 0 {
        parts.push(format!("{} of other kinds skipped", totals.census.skipped));
    }
    lines.push(parts.join(", "));
    lines
}

/// As the end of a sentence about some objects.
pub fn harm(harm: &ObjectHarm) -> String {
    match harm {
        ObjectHarm::RefusedAt(path) if path.is_root() => "are refused as a whole".to_owned(),
        ObjectHarm::RefusedAt(path) => format!("are refused at `{path}`"),
        ObjectHarm::Unreachable(why) => format!("are refused: {why}"),
        ObjectHarm::Unreadable(path) if path.is_root() => "cannot be read at the top".to_owned(),
        ObjectHarm::Unreadable(path) => format!("cannot be read at `{path}`"),
        ObjectHarm::Lacks(path, version) => format!("lack `{path}`, which `{version}` requires"),
        ObjectHarm::Changed(path) => format!("change at `{path}`"),
        ObjectHarm::Lost(path) => format!("lose `{path}`"),
    }
}

/// Empty if there is only the heading. A cell may have several lines.
pub fn aligned(rows: &[Vec<String>]) -> String {
    let [heading, _, ..] = rows else { return String::new() };
    let width = |column: usize| {
        rows.iter()
            .flat_map(|row| row[column].lines())
            .map(|line| line.chars().count())
            .max()
            .unwrap_or(0)
    };
    let widths: Vec<_> = (0..heading.len()).map(width).collect();
    let lines = rows.iter().flat_map(|row| {
        let height = row.iter().map(|cell| cell.lines().count()).max().unwrap_or(0);
        let line = |index| {
            row.iter()
                .zip(&widths)
                .map(|(cell, width)| format!("{:width$}  ", cell.lines().nth(index).unwrap_or("")))
                .collect::<String>()
        };
        (0..height).map(|index| line(index).trim_end().to_owned()).collect::<Vec<_>>()
    });
    printable(&lines.collect::<Vec<_>>().join("\n"))
}
