//! Adds waivers to the text of `crd-check.toml`, and takes them out. All else in it stays as it is.

use std::ops::Range;

use toml_edit::{Document, DocumentMut, Item, Table, Value};

use super::FILE;
use crate::{
    codec::{lines::Lines, removal},
    diagnostic::{Certainty, Suggestion},
};

const KEY: &str = "waiver";

/// `blocks` is one or more `[[waiver]]`, with a line end after the last.
pub fn with(text: &str, blocks: &str) -> String {
    let [own, added] = [text, blocks].map(|text| text.parse::<DocumentMut>().unwrap_or_default());
    let (mut own, added) = (own, added.get(KEY).and_then(Item::as_array_of_tables).cloned());
    // TOML lets no table join a list that is written inline.
    if let Some(list) = own.get_mut(KEY).and_then(Item::as_array_mut) {
        list.extend(added.unwrap_or_default().into_iter().map(Table::into_inline_table));
        return own.to_string();
    }
    let line_ends = text.len() - text.trim_end_matches('\n').len();
    let gap = if text.is_empty() { 0 } else { 2_usize.saturating_sub(line_ends) };
    format!("{text}{}{blocks}", "\n".repeat(gap))
}

/// For each waiver in turn. A comment above one stays, since it may be about others too.
pub fn removals(text: &str) -> Vec<Suggestion> {
    let Ok(document) = Document::parse(text) else { return Vec::new() };
    let pieces: Vec<_> = match document.get(KEY) {
        Some(Item::ArrayOfTables(tables)) => {
            tables.iter().filter_map(|own| Some(block(text, extent(own)?))).collect()
        }
        Some(Item::Value(Value::Array(list))) => {
            let items =
                list.iter().filter_map(Value::span).map(|own| removal::of_an_item(text, own));
            items.flat_map(|own| removal::with_their_space(text, vec![own])).collect()
        }
        _ => Vec::new(),
    };
    let lines = Lines::of(text);
    let suggestion = |bytes| Suggestion {
        title: "remove the waiver".to_owned(),
        certainty: Certainty::Certain,
        file: FILE.to_owned(),
        replacements: vec![lines.replacement(bytes, "")],
    };
    pieces.into_iter().map(suggestion).collect()
}

/// From its header to the end of its last value.
fn extent(table: &Table) -> Option<Range<usize>> {
    let end_of = |(_, item): (&str, &Item)| match item {
        Item::ArrayOfTables(tables) => Some(extent(tables.iter().last()?)?.end),
        other => Some(other.span()?.end),
    };
    Some(table.span()?.start..table.iter().filter_map(end_of).max()?)
}

/// Its whole lines, and the empty lines that set it apart from what is above.
fn block(text: &str, table: Range<usize>) -> Range<usize> {
    let rest_of_the_line = text[table.end..].split_inclusive('\n').next().unwrap_or_default();
    let end = table.end + rest_of_the_line.len();
    let above = text[..table.start].trim_end();
    match text[above.len()..].find('\n') {
        Some(line_end) if !above.is_empty() => above.len() + line_end + 1..end,
        _ => 0..text.len() - text[end..].trim_start_matches('\n').len(),
    }
}
