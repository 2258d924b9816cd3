//! CRDs inside Helm templates.
//! Templating around a CRD or in its metadata is set aside; in its API it is refused.

use std::ops::Range;

use super::{
    Flaw, line_at,
    template_objects::{entry, indentation, is_content, objects_in},
};
use crate::{
    codec::documents::CRD_KIND,
    model::crd::{FieldPath, Step, Templated},
};

/// How a template says `{{` literally.
const LITERAL_BRACES: [&str; 3] = ["{{`{{`}}", r#"{{ "{{" }}"#, r#"{{"{{"}}"#];
const LITERAL_CLOSING_BRACES: [&str; 3] = ["{{`}}`}}", r#"{{ "}}" }}"#, r#"{{"}}"}}"#];

/// Stands for an action while the lines are sorted out. Decoded text never holds a NUL.
pub(super) const ACTION: char = '\0';

/// Helm deletes this text from whatever it renders.
pub const NO_VALUE: &str = "<no value>";

/// One `{{ .. }}`.
pub struct Action {
    pub bytes: Range<usize>,
    pub kind: Kind,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    /// It only prints these braces.
    Escape(&'static str),
    Comment,
    /// `if`, `range`, `with`, `define` or `block`.
    Open,
    Else,
    End,
    /// Any other. It may print anything.
    Output,
}

pub fn escape(text: &str) -> String {
    text.replace("{{", LITERAL_BRACES[0])
}

pub fn has_escapes(text: &str) -> bool {
    LITERAL_BRACES.iter().any(|escape| text.contains(escape))
}

/// Whether some line has `{{` where YAML cannot, as against inside a description.
pub fn has_actions(text: &str) -> bool {
    let text = LITERAL_BRACES.iter().fold(text.to_owned(), |text, escape| text.replace(escape, ""));
    let is_action = |line: &str| {
        line.starts_with("{{") || ["{{-", ": {{", "- {{"].iter().any(|action| line.contains(action))
    };
    text.lines().any(is_action)
}

pub fn actions(template: &str) -> Result<Vec<Action>, Flaw> {
    let (mut actions, mut done) = (Vec::new(), 0);
    while let Some(start) = template[done..].find("{{").map(|offset| done + offset) {
        let (length, kind) = first_action(&template[start..]).ok_or_else(|| {
            let line = line_at(template.as_bytes(), start);
            Flaw::new(line, "a Helm `{{` is never closed", "close it with `}}`")
        })?;
        done = start + length;
        actions.push(Action { bytes: start..done, kind });
    }
    Ok(actions)
}

/// The length and the kind of the action that `text` starts with.
fn first_action(text: &str) -> Option<(usize, Kind)> {
    for (escapes, braces) in [(LITERAL_BRACES, "{{"), (LITERAL_CLOSING_BRACES, "}}")] {
        if let Some(escape) = escapes.iter().find(|escape| text.starts_with(**escape)) {
            return Some((escape.len(), Kind::Escape(braces)));
        }
    }
    let body = text.trim_start_matches(['{', '-']).trim_start();
    let kind = match body.split(|c: char| !c.is_alphanumeric()).next() {
        _ if body.starts_with("/*") => Kind::Comment,
        Some("if" | "range" | "with" | "define" | "block") => Kind::Open,
        Some("else") => Kind::Else,
        Some("end") => Kind::End,
        _ => Kind::Output,
    };
    let skipped = if kind == Kind::Comment { text.find("*/").unwrap_or(0) } else { 0 };
    Some((skipped + text[skipped..].find("}}")? + "}}".len(), kind))
}

/// The template as YAML in which every byte is where it was.
/// An action is blank where it stands for whole lines, and a word where it is in a value.
pub fn mask(template: &str, actions: &[Action]) -> String {
    let marked = replace(template, actions, |kind, text| {
        let filler = match kind {
            Kind::Escape(_) => 'x',
            Kind::Comment => ' ',
            _ => ACTION,
        };
        text.bytes().map(|byte| if byte == b'\n' { '\n' } else { filler }).collect()
    });
    let lines: Vec<_> = marked.split('\n').collect();
    let masked = lines.iter().enumerate().map(|(index, line)| {
        line.replace(ACTION, if stands_for_lines(&lines[index..]) { " " } else { "x" })
    });
    masked.collect::<Vec<_>>().join("\n")
}

/// What Helm renders, if the template has no actions but escapes.
pub fn unescape(template: &str) -> Result<Option<String>, Flaw> {
    let marked = mark_actions(template)?;
    Ok((!marked.contains(ACTION)).then_some(marked))
}

/// The documents of a template that hold a CRD, as plain YAML, each on its own lines still.
/// Actions may decide the parts of a CRD at the `kept` paths.
pub fn strip(template: &str, kept: &[FieldPath]) -> Result<String, Flaw> {
    let marked = mark_actions(template)?;
    let lines: Vec<_> = marked.lines().collect();
    let (mut yaml, mut lines_above) = (String::new(), 0);
    for document in documents_in(&lines) {
        let actions_in_the_api = actions_in_the_api_of_each_crd(document, kept);
        if actions_in_the_api.is_empty() {
            yaml.push_str(&"\n".repeat(document.len()));
        } else if let Some(index) = actions_in_the_api.into_iter().flatten().next() {
            return Err(Flaw::new(
                lines_above + index + 1,
                "a Helm expression decides part of the CRD's name or spec",
                "render the chart with `helm template`, and check its output",
            ));
        } else {
            for (index, line) in document.iter().enumerate() {
                let value = if stands_for_lines(&document[index..]) { "" } else { Templated::MARK };
                yaml.extend([line.replace(ACTION, value).as_str(), "\n"]);
            }
        }
        lines_above += document.len();
    }
    Ok(yaml)
}

/// Whether the template has an object that is no CRD.
pub fn has_other_resources(template: &str) -> bool {
    let marked = mark_actions(template).unwrap_or_default();
    let lines: Vec<_> = marked.lines().collect();
    let mut objects = documents_in(&lines).flat_map(objects_in);
    objects.any(|object| !["", CRD_KIND].contains(&object.kind))
}

fn documents_in<'a>(lines: &'a [&'a str]) -> impl Iterator<Item = &'a [&'a str]> {
    lines.chunk_by(|_, next| !next.starts_with("---"))
}

/// For each CRD of the document, the first line on which an action decides its name or its API.
fn actions_in_the_api_of_each_crd(document: &[&str], kept: &[FieldPath]) -> Vec<Option<usize>> {
    let is_an_objects = |line: &&str| is_content(line) && !line.starts_with("---");
    let start = document.iter().position(is_an_objects).unwrap_or(document.len());
    let end = document.iter().rposition(is_an_objects).map_or(start, |last| last + 1);
    let body = &document[start..end];
    // In brackets, as in JSON, indentation says nothing of what an action decides.
    if body.first().is_some_and(|line| line.trim_start().starts_with('{')) {
        let action = body.iter().position(|line| line.contains(ACTION)).map(|index| start + index);
        return Vec::from_iter(body.iter().any(|line| line.contains(CRD_KIND)).then_some(action));
    }
    let crds = objects_in(document).into_iter().filter(|object| object.kind == CRD_KIND);
    crds.map(|crd| Some(crd.lines.start + first_action_in_the_api(&document[crd.lines], kept)?))
        .collect()
}

fn mark_actions(template: &str) -> Result<String, Flaw> {
    let marked = replace(template, &actions(template)?, |kind, text| {
        let line_ends = text.matches('\n').collect::<String>();
        match kind {
            Kind::Escape(braces) => braces.to_owned(),
            Kind::Comment => line_ends,
            _ => format!("{ACTION}{line_ends}"),
        }
    });
    Ok(marked.replace(NO_VALUE, ""))
}

fn replace(template: &str, actions: &[Action], with: impl Fn(Kind, &str) -> String) -> String {
    let (mut text, mut done) = (String::new(), 0);
    for Action { bytes, kind } in actions {
        text.extend([&template[done..bytes.start], &with(*kind, &template[bytes.clone()])]);
        done = bytes.end;
    }
    text + &template[done..]
}

/// Whether the actions on the first of these lines print lines of their own, and not a value.
/// They do if they stand alone, or as in `labels: {{- include .. }}` above more labels.
fn stands_for_lines(lines: &[&str]) -> bool {
    let line = lines[0];
    if !line.contains(ACTION) {
        return false;
    }
    let opens_a_block = || {
        let next = lines[1..].iter().find(|line| is_content(line));
        next.is_some_and(|next| indentation(next) > indentation(line))
    };
    match line.trim_end_matches([ACTION, ' ']) {
        "" => true,
        key => key.ends_with(':') && !key.contains(ACTION) && opens_a_block(),
    }
}

/// The index of the first line of a CRD on which an action decides its name or part of its API.
fn first_action_in_the_api(document: &[&str], kept: &[FieldPath]) -> Option<usize> {
    // The keys that hold the last line of content, and the first action that has followed it.
    let (mut holders, mut bare_action) = (Vec::<(usize, &str)>::new(), None);
    let mut was_in_the_spec = false;
    for (index, line) in document.iter().enumerate() {
        if !is_content(line) || line.starts_with("---") {
            let is_an_action = line.contains(ACTION) && !line.contains('#');
            bare_action = bare_action.or(is_an_action.then_some(index));
            continue;
        }
        let indent = indentation(line);
        holders.retain(|(outer, _)| *outer < indent);
        holders.push((indent, entry(line).0));
        let keys: Vec<_> = holders.iter().map(|(_, key)| *key).collect();

        let is_in_the_spec = keys[0] == "spec" && !is_the_files_own(&keys, kept);
        if was_in_the_spec && is_in_the_spec && bare_action.is_some() {
            return bare_action;
        }
        let is_in_the_api = match keys[..] {
            ["spec", "versions", "served" | "storage" | "deprecated"] => false,
            ["metadata", "name"] => true,
            _ => is_in_the_spec,
        };
        if is_in_the_api && line.contains(ACTION) {
            return Some(index);
        }
        (was_in_the_spec, bare_action) = (is_in_the_spec, None);
    }
    None
}

fn is_the_files_own(keys: &[&str], kept: &[FieldPath]) -> bool {
    let path: FieldPath = keys.iter().take(3).map(|key| Step::Field((*key).to_owned())).collect();
    keys.get(1) == Some(&"conversion") || kept.iter().any(|part| path.starts_with(part))
}
