//! The report for scripts. Keys are only ever added; what does not apply is absent.

use serde_json::{Value, json};

use super::{Report, checks, tables};
use crate::{
    diagnostic::{Certainty, Suggestion},
    facts::{
        coverage::Scope,
        markers::{Marker, Verification},
    },
    inventory::TypeRef,
    triage::{RustItem, Triaged, totals::Totals, waivers::Purpose},
};

pub const FORMAT_VERSION: u32 = 1;

pub fn render(report: &Report) -> String {
    let crds = report.crds.iter().map(|crd| {
        let types = crd.types.iter().map(rust_type);
        present(json!({
            "name": crd.name,
            "versions": crd.versions,
            "storage": crd.storage,
            "types": types.collect::<Value>(),
        }))
    });
    let left_out = report.left_out.iter().map(|(rust, reason)| {
        let mut entry = rust_type(rust);
        entry["reason"] = reason.as_str().into();
        entry
    });
    let waivers = report.waiver_writer(Purpose::ToPaste).for_each(&report.findings);
    let waiver_of = |found| waivers.get(&std::ptr::from_ref(found)).map(|block| &**block);
    let findings = report.findings.iter().map(|found| finding(found, waiver_of(found)));
    pretty_with(
        findings,
        "findings",
        present(json!({
            "format_version": FORMAT_VERSION,
            "crds": crds.collect::<Value>(),
            "checks": checks(report),
            "findings": [],
            "workarounds": report.workarounds.iter().map(workaround).collect::<Value>(),
            "left_out": (!report.left_out.is_empty()).then(|| left_out.collect::<Value>()),
            "baseline": report.baselines.first().map(|baseline| &baseline.name),
            "totals": report.totals.as_ref().map(totals),
            "patches": (!report.patches.is_empty()).then_some(&report.patches),
            "ignored": (!report.ignored.is_empty()).then_some(&report.ignored),
            "changes": (!report.changes.is_empty()).then_some(&report.changes),
        })),
    )
}

fn checks(report: &Report) -> Value {
    let mut entries = Vec::new();
    for ((check, scope), (standing, reason)) in checks::entries(&report.coverage) {
        let mut entry =
            json!({ "check": check.name(), "state": standing.name(), "reason": reason });
        match scope {
            Scope::Project => {}
            Scope::Crd(name) => entry["crd"] = json!(name),
            Scope::Chart(name) => entry["chart"] = json!(name),
            Scope::Baseline(name) => entry["against"] = json!(name),
        }
        entries.push(present(entry));
    }
    entries.into()
}

fn rust_type(TypeRef { path, package, location }: &TypeRef) -> Value {
    json!({ "path": path, "package": package, "file": location.file, "line": location.line })
}

fn finding(finding: &Triaged, waive_with: Option<&str>) -> Value {
    let path = finding.path.as_ref().map(ToString::to_string);
    let releases: Vec<_> = finding.releases.iter().map(ToString::to_string).collect();
    present(json!({
        "rule": finding.rule.id,
        "group": finding.rule.group.name(),
        "severity": finding.severity.name(),
        "waived": finding.waiver.is_some(),
        "waiver": finding.waiver,
        "waive_with": waive_with,
        "gap": finding.is_a_gap().then_some(true),
        "only_against": finding.only_against,
        "cause": finding.cause.as_deref().map(cause),
        "crd": finding.crd,
        "version": finding.version,
        "path": path,
        "object": finding.object.as_ref().map(|object| &object.name),
        "message": finding.message(),
        "help": finding.help,
        "edit": finding.suggestion.as_deref().map(edit),
        "file": finding.location.as_ref().map(|at| &at.file),
        "line": finding.location.as_ref().map(|at| at.line),
        "witness": finding.witness.as_ref().map(|witness| &witness.object),
        "witness_update": finding.witness.as_ref().and_then(|witness| witness.update.as_ref()),
        "witness_shown": finding.witness.as_ref().and_then(|witness| witness.shown.as_ref()),
        "witness_back": finding.witness.as_ref().and_then(|witness| witness.back.as_ref()),
        "kubernetes": (!releases.is_empty()).then_some(releases),
    }))
}

fn edit(Suggestion { title, certainty, file, replacements }: &Suggestion) -> Value {
    let replacements = replacements.iter().map(|own| {
        let [start, end] = own.span().map(|at| json!({ "line": at.line, "column": at.column }));
        json!({ "start": start, "end": end, "text": own.text })
    });
    json!({ "title": title, "certain": *certainty == Certainty::Certain, "file": file, "replacements": replacements.collect::<Value>() })
}

fn cause(item: &RustItem) -> Value {
    let import = item.import.as_ref();
    present(json!({
        "item": item.name,
        "package": item.package,
        "version": item.version,
        "earlier_version": import.and_then(|import| import.earlier_version.as_ref()),
        "through": import.map(|import| json!({ "item": import.field, "file": import.location.file, "line": import.location.line })),
    }))
}

fn workaround(marker: &Marker) -> Value {
    let issues = marker.issues.iter().map(|(url, issue)| {
        present(json!({ "url": url, "state": issue.state.name(), "title": issue.title }))
    });
    present(json!({
        "file": marker.location.file,
        "line": marker.location.line,
        "marker": marker.text,
        "package": marker.package,
        "state": marker.state,
        "links": marker.upstream.iter().chain(&marker.tracking).collect::<Vec<_>>(),
        "upstream": marker.upstream,
        "tracking": marker.tracking,
        "issues": (!marker.issues.is_empty()).then(|| issues.collect::<Value>()),
        "next_step": marker.next_step,
        "verified": marker.verification.as_ref().map(|verification| match verification {
            Verification::Seen(seen) => seen.clone(),
            Verification::NotTried(why) => format!("not tried: {why}"),
        }),
    }))
}

fn totals(totals: &Totals) -> Value {
    let changes = totals.harms.iter().map(
        |((crd, change), objects)| json!({ "crd": crd, "change": tables::harm(change), "objects": objects }),
    );
    present(json!({
        "passed_over": (!totals.census.passed_over.is_empty()).then_some(&totals.census.passed_over),
        "objects": totals.census.matched,
        "harmed": totals.harmed,
        "not_checked": totals.census.not_checked,
        "without_managed_fields": Some(totals.census.without_managed_fields).filter(|objects| *objects > 0),
        "skipped": totals.census.skipped,
        "changes": changes.collect::<Value>(),
    }))
}

/// Drops the object's own nulls. Those further down, as in a witness, are data.
pub fn present(mut object: Value) -> Value {
    if let Some(fields) = object.as_object_mut() {
        fields.retain(|_, value| !value.is_null());
    }
    object
}

pub fn pretty(mut value: Value) -> String {
    value.sort_all_objects();
    format!("{value:#}\n")
}

/// As `pretty`, with the items in the empty list under `key`.
/// There may be very many, so each is written as it is made.
pub fn pretty_with(items: impl Iterator<Item = Value>, key: &str, frame: Value) -> String {
    let (frame, opening) = (pretty(frame), format!("\"{key}\": ["));
    let Some((before, after)) = frame.split_once(&opening) else { return frame };
    let margin = &before[before.trim_end_matches(' ').len()..];
    let mut text = format!("{before}{opening}");
    for item in items {
        text += if text.ends_with('[') { "" } else { "," };
        pretty(item).lines().for_each(|line| text.extend(["\n", margin, "  ", line]));
    }
    if !text.ends_with('[') {
        text.extend(["\n", margin]);
    }
    text + after
}
