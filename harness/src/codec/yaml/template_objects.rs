//! The Kubernetes objects in a Helm template, found by indentation alone, since a template need not
//! be YAML. It is given lines in which `ACTION` stands for each action.

use std::ops::Range;

use super::{helm::ACTION, limits::MAX_DEPTH};
use crate::codec::documents::CRD_KIND;

pub struct Object<'a> {
    pub kind: &'a str,
    pub lines: Range<usize>,
}

/// The document itself, or if it is a `List`, its items.
pub fn objects_in<'a>(document: &[&'a str]) -> Vec<Object<'a>> {
    let mut objects = Vec::new();
    collect(document, 0..document.len(), "", &mut objects);
    objects
}

/// `implied` is the kind that a list such as `SecretList` gives its items.
fn collect<'a>(all: &[&'a str], lines: Range<usize>, implied: &'a str, out: &mut Vec<Object<'a>>) {
    let with_keys = || lines.clone().filter(|index| has_a_key(all[*index]));
    let Some(depth) = with_keys().map(|index| indentation(all[index])).min() else { return };
    let own = || with_keys().filter(|index| indentation(all[*index]) == depth);
    let lines_of = |key: &'static str| own().filter(move |index| entry(all[*index]).0 == key);
    // The branches of an `if` may each have a kind.
    let kinds = lines_of("kind").map(|index| entry(all[index]).1);
    let kind = kinds.max_by_key(|kind| *kind == CRD_KIND).unwrap_or(implied);
    let items = lines_of("items").next().filter(|_| depth < MAX_DEPTH);
    let (Some(item_kind), Some(items)) = (kind.strip_suffix("List"), items) else {
        return out.push(Object { kind, lines });
    };
    let end = own().find(|index| *index > items).unwrap_or(lines.end);
    let dash = |index: usize| {
        let body = all[index].trim_start();
        body.starts_with('-').then(|| all[index].len() - body.len())
    };
    let column = (items + 1..end).find_map(dash);
    let starts =
        Vec::from_iter((items + 1..end).filter(|at| column.is_some() && dash(*at) == column));
    for (start, end) in starts.iter().zip(starts.iter().skip(1).chain([&end])) {
        collect(all, *start..*end, item_kind, out);
    }
}

fn has_a_key(line: &str) -> bool {
    is_content(line) && line.contains(':') && !line.starts_with("---")
}

/// The key and the first word of its value, without their quotes.
pub fn entry(line: &str) -> (&str, &str) {
    let body = &line[indentation(line)..];
    let (key, value) = body.split_once(':').unwrap_or((body, ""));
    let [key, value] = [key, value.split_whitespace().next().unwrap_or_default()]
        .map(|word| word.trim_matches(['"', '\'', ',', ' ']));
    (key, value)
}

pub fn is_content(line: &str) -> bool {
    let body = line.trim_matches([ACTION, ' ']);
    !body.is_empty() && !body.starts_with('#')
}

/// A list's dash counts as indentation.
pub fn indentation(line: &str) -> usize {
    line.len() - line.trim_start_matches([' ', '-']).len()
}
