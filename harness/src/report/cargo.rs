//! The report as cargo's JSON messages, for rust-analyzer and bacon.
//!
//! A span has byte offsets and the text of its lines, so this format alone reads the files that it names.

use std::{collections::HashMap, path::Path};

use cargo_metadata::Package;
use serde_json::{Value, json};

use super::{
    Detail, Report,
    layout::{self, Block, Label},
    text,
};
use crate::{
    codec::{lines::Lines, saved::Saved},
    diagnostic::{Certainty, Error, Group, Position, Severity, Suggestion},
    model::crd::Location,
    support::{grouping::distinct, paths},
    triage::entries::{self, Entry},
};

/// Without the last message, which only the caller can give.
pub fn render(report: &Report, detail: Detail) -> String {
    let (mut entries, _) = report.entries(detail);
    // What asks for an edit is underlined where it stands. A note on dozens of fields would only be noise.
    let is_a_plain_note = |own: &mut Entry| {
        own.severity() == Severity::Note && own.first().rule.group != Group::Snapshot
    };
    let notes = Vec::from_iter(
        entries.extract_if(.., |own| detail == Detail::Brief && is_a_plain_note(own)),
    );
    entries.extend(entries::with_lists(notes));
    let (blocks, repository) = (layout::blocks(entries), &report.repository);
    // An editor drops a message that has no place.
    let anywhere = &Location::new(&repository.main_file, 1);
    let places = Vec::from_iter(blocks.iter().map(|entry| {
        entry.location().map_or(anywhere, |at| repository.within_reach(at, entry.first()))
    }));
    let edited = blocks.iter().filter_map(|entry| Some(entry.suggestion()?.file.as_str()));
    let texts = read(&repository.folder, places.iter().map(|at| at.file.as_str()).chain(edited));
    let sources = &Sources::of(&texts);
    let line = |(entry, at): (&Block, &Location)| {
        let file = paths::tidy(&repository.folder.join(&at.file));
        compiler_message(diagnostic(entry, at, sources, detail), &file, &report.members)
    };
    blocks.iter().zip(places).map(line).collect()
}

/// Why the check could not be made. An editor shows nothing of standard error.
pub fn failure(error: &Error, root: &Path, members: &[Package]) -> String {
    let at = error.location().unwrap_or_else(|| Location::new("Cargo.toml", 1));
    let message = json!({
        "message": format!("the CRDs were not checked: {}", error.cause),
        "code": null,
        "level": "error",
        "spans": [Sources::of(&read(root, [at.file.as_str()])).underline(&at)],
        "children": [child("help", &error.next_step, Vec::new())],
        "rendered": format!("error: {error}\n"),
    });
    compiler_message(message, &root.join(&at.file), members)
}

pub fn finished(is_a_success: bool) -> String {
    format!("{}\n", json!({ "reason": "build-finished", "success": is_a_success }))
}

/// rust-analyzer clears old messages by package, so each must be that of a real member.
fn compiler_message(mut message: Value, file: &Path, members: &[Package]) -> String {
    message["$message_type"] = json!("diagnostic");
    let holders = members
        .iter()
        .filter(|own| own.manifest_path.parent().is_some_and(|folder| file.starts_with(folder)));
    let member = holders.max_by_key(|own| own.manifest_path.as_str().len()).or(members.first());
    let target = member.and_then(|own| own.targets.first()).map_or_else(
        || json!({ "name": "crd-check", "kind": ["lib"], "crate_types": ["lib"], "src_path": file, "edition": "2021" }),
        |target| json!(target),
    );
    let line = json!({
        "reason": "compiler-message",
        "package_id": member.map_or("crd-check", |own| own.id.repr.as_str()),
        "manifest_path": member.map(|own| &own.manifest_path),
        "target": target,
        "message": message,
    });
    format!("{line}\n")
}

fn diagnostic(entry: &Block, at: &Location, sources: &Sources, detail: Detail) -> Value {
    let first = entry.first();
    let is_drift = first.rule.group == Group::Snapshot;
    let level = match entry.severity() {
        _ if entry.is_waived() => "note",
        // Editors show this level as a hint.
        Severity::Note if is_drift => "help",
        severity => severity.name(),
    };
    let children = text::remarks(entry, detail).into_iter().map(|(label, lines)| match label {
        Label::Note | Label::Help => child(label.name(), &lines.join("\n"), Vec::new()),
        _ => child("note", &format!("{}: {}", label.name(), lines.join("\n")), Vec::new()),
    });
    json!({
        "message": text::heading(entry),
        "code": { "code": first.rule.id, "explanation": null },
        "level": level,
        "spans": [sources.underline(at)],
        "children": children.chain(entry.suggestion().map(|own| sources.quick_fix(own))).collect::<Value>(),
        "rendered": format!("{}\n\n", anstream::adapter::strip_str(&text::diagnostic(entry, detail))),
    })
}

fn child(level: &str, message: &str, spans: Vec<Value>) -> Value {
    json!({ "message": message, "code": null, "level": level, "spans": spans, "children": [], "rendered": null })
}

/// The length of each file's byte-order mark, and its text. One that cannot be read is empty.
fn read<'a>(
    folder: &Path,
    labels: impl IntoIterator<Item = &'a str>,
) -> Vec<(&'a str, usize, String)> {
    let text_of = |label| match Saved::read(&folder.join(label), label) {
        Ok(saved) => (label, saved.mark().len(), saved.own_text().into_owned()),
        Err(_) => (label, 0, String::new()),
    };
    distinct(labels).into_iter().map(text_of).collect()
}

struct Sources<'a>(HashMap<&'a str, (usize, Lines<'a>)>);

impl<'a> Sources<'a> {
    fn of(texts: &'a [(&'a str, usize, String)]) -> Self {
        Self(texts.iter().map(|(label, mark, text)| (*label, (*mark, Lines::of(text)))).collect())
    }

    /// The item's name, or else its whole line.
    fn underline(&self, Location { file, line, snippet }: &Location) -> Value {
        let (line, whole) = (1.max(*line), self.0[file.as_str()].1.get(*line).trim_end());
        let (text, bytes) = match snippet {
            Some((text, bytes)) => (text.as_str(), bytes.clone()),
            None => (whole, whole.len() - whole.trim_start().len()..whole.len()),
        };
        self.span(
            file,
            [bytes.start, bytes.end]
                .map(|at| Position { line, column: text[..at].chars().count() + 1 }),
        )
    }

    fn quick_fix(&self, Suggestion { title, certainty, file, replacements }: &Suggestion) -> Value {
        let spans = replacements.iter().map(|own| {
            let text = self.0[file.as_str()]
                .1
                .find(own)
                .map_or_else(|| own.text.clone(), |(_, text)| text);
            let mut span = self.span(file, own.span());
            span["suggested_replacement"] = json!(text);
            span["suggestion_applicability"] = json!(match certainty {
                Certainty::Certain => "MachineApplicable",
                Certainty::Offered => "MaybeIncorrect",
            });
            span
        });
        child("help", title, spans.collect())
    }

    fn span(&self, file: &str, [start, end]: [Position; 2]) -> Value {
        let (mark, lines) = &self.0[file];
        let excerpt = (start.line..=end.line).map(|number| {
            let text = lines.get(number).trim_end_matches(['\r', '\n']);
            json!({
                "text": text,
                "highlight_start": if number == start.line { start.column } else { 1 },
                "highlight_end": if number == end.line { end.column } else { text.chars().count() + 1 },
            })
        });
        json!({
            "file_name": file,
            "byte_start": mark + lines.offset(start),
            "byte_end": mark + lines.offset(end),
            "line_start": start.line,
            "line_end": end.line,
            "column_start": start.column,
            "column_end": end.column,
            "is_primary": true,
            "text": excerpt.collect::<Value>(),
            "label": null,
            "suggested_replacement": null,
            "suggestion_applicability": null,
            "expansion": null,
        })
    }
}
