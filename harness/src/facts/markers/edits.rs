//! The edits that look after a marker in the source: removing it, linking it, and keeping its link out
//! of the docs.

use std::ops::Range;

use super::{links, subjects::Subject};
use crate::{
    codec::removal,
    diagnostic::{Certainty, Suggestion},
    gather::source::{Attr, Comment},
};

/// Which of these applies is for the rules to say.
#[derive(Debug, Clone, Default)]
pub struct Edits {
    pub removal: Option<Suggestion>,
    pub link: Option<Suggestion>,
    pub link_out_of_docs: Option<Suggestion>,
}

/// Whether a text is about the workaround, by its links.
pub type Cites<'a> = &'a dyn Fn(&str) -> bool;

/// With the subject's comments that explain it. Of a doc comment, only the sentences with the link go.
pub fn removal(subject: &Subject, attr: Option<&Attr>, cites: Cites) -> Option<Suggestion> {
    let file = &subject.site.file;
    let is_here =
        |comment: &&&Comment| comment.location().file == file.label && cites(&comment.text);
    let (docs, comments): (Vec<&Comment>, Vec<_>) =
        subject.comments.iter().filter(is_here).partition(|own| own.is_doc);
    let mut pieces =
        Vec::from_iter(attr.map(|attr| removal::of_an_argument(&file.text, file.bytes_of(attr))));
    pieces.extend(comments.iter().map(|comment| comment.bytes.clone()));
    let mut parts = Vec::new();
    for docs in docs.into_iter().filter_map(|comment| Docs::split(&file.text, comment, cites)) {
        match docs.kept.is_empty() {
            true => pieces.push(docs.bytes),
            false => parts.push((docs.bytes.clone(), docs.kept.join(&docs.line_break))),
        }
    }
    parts.extend(
        removal::with_their_space(&file.text, pieces)
            .into_iter()
            .map(|bytes| (bytes, String::new())),
    );
    parts.sort_by_key(|(bytes, _)| bytes.start);
    // Without an attribute of serde, the operator itself would read or write objects differently.
    let certainty = match attr {
        Some(attr) if attr.tool != "schemars" => Certainty::Offered,
        _ => Certainty::Certain,
    };
    let title = if attr.is_some() { "remove the workaround" } else { "remove the comment" };
    (!parts.is_empty()).then(|| file.suggest(title, certainty, parts))?
}

/// Puts the comment on a line of its own, above the attribute. `None` if it would be about other code there.
pub fn link(subject: &Subject, attr: &Attr, comment: &str) -> Option<Suggestion> {
    let file = &subject.site.file;
    let bytes = file.offset((attr.start.0, 0))..file.bytes_of(attr).end;
    let code = &file.text[bytes.clone()];
    let earlier = code.rsplit_once("#[").map_or("", |(earlier, _)| earlier.trim());
    if !(earlier.is_empty() || earlier.ends_with(']')) || earlier.contains(['{', '}']) {
        return None;
    }
    let indent = &code[..code.len() - code.trim_start().len()];
    file.suggest(
        "add the link",
        Certainty::Certain,
        [(bytes, format!("{indent}{comment}\n{code}"))],
    )
}

pub fn link_out_of_docs(subject: &Subject, cites: Cites) -> Option<Suggestion> {
    let file = &subject.site.file;
    let comments = subject.site.comments().iter().filter(|comment| comment.is_doc);
    let parts = Vec::from_iter(comments.filter_map(|own| Docs::split(&file.text, own, cites)).map(
        |docs| {
            let moved = docs.citing.iter().map(|sentence| format!("// {sentence}"));
            (docs.bytes, Vec::from_iter(docs.kept.into_iter().chain(moved)).join(&docs.line_break))
        },
    ));
    (!parts.is_empty())
        .then(|| file.suggest("move the link into a plain comment", Certainty::Certain, parts))?
}

/// A doc comment, without the sentences that cite the workaround.
struct Docs {
    bytes: Range<usize>,
    /// With the indent of the next line.
    line_break: String,
    kept: Vec<String>,
    citing: Vec<String>,
}

impl Docs {
    /// `None` unless it is written with `///`, and has such a sentence.
    fn split(source: &str, comment: &Comment, cites: Cites) -> Option<Self> {
        let lines =
            source[comment.bytes.clone()].lines().map(|line| line.trim().strip_prefix("///"));
        let lines: Vec<&str> = lines.collect::<Option<_>>()?;
        let mut left = vec![String::new(); lines.len()];
        let mut citing = Vec::new();
        for sentence in sentences(&lines) {
            if sentence.iter().any(|(_, part)| cites(part)) {
                citing.extend(sentence.iter().map(|(_, part)| part.trim().to_owned()));
            } else {
                sentence.iter().for_each(|(line, part)| left[*line] += part);
            }
        }
        let mut kept = Vec::from_iter(lines.iter().zip(&left).filter_map(|(line, left)| {
            if line == left {
                return Some(format!("///{line}"));
            }
            (!left.is_empty()).then(|| format!("/// {}", left.trim()))
        }));
        while kept.pop_if(|line| line.trim_end() == "///").is_some() {}
        let before = source[..comment.bytes.start].rsplit('\n').next().unwrap_or_default();
        let line_break = format!("\n{}", &before[..before.len() - before.trim_start().len()]);
        (!citing.is_empty()).then_some(Self {
            bytes: comment.bytes.clone(),
            line_break,
            kept,
            citing,
        })
    }
}

/// Each sentence as its parts, with the index of the line that each part is on.
fn sentences<'a>(lines: &[&'a str]) -> Vec<Vec<(usize, &'a str)>> {
    let parts = lines
        .iter()
        .enumerate()
        .flat_map(|(index, line)| line.split_inclusive(". ").map(move |part| (index, part)));
    let goes_on = |(line, part): &(usize, &str), (next_line, next): &(usize, &str)| {
        let (part, next) = (part.trim(), next.trim());
        // A link on a line of its own may just as well follow a description that has no full stop.
        let leads_to_a_link = part.ends_with(':')
            || part.to_lowercase().ends_with("see")
            || links::admits_to_a_workaround(part);
        let is_open = line + 1 == *next_line && !part.ends_with(['.', '!', '?']);
        is_open
            && if next.trim_start_matches('<').starts_with("http") {
                leads_to_a_link
            } else {
                next.starts_with(char::is_lowercase)
            }
    };
    Vec::from_iter(parts).chunk_by(goes_on).map(<[_]>::to_vec).collect()
}
