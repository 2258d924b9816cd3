//! Small pieces of wording that messages share.

use std::fmt::Display;

use serde_json::Value;

/// How many characters of a user's value or rule a message shows.
pub const MAX_QUOTED: usize = 100;

/// "1 field", "2 fields".
pub fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

/// "`a`, `b`, `c`", cut short where a reader would stop reading.
pub fn code_list(items: impl IntoIterator<Item = impl Display>) -> String {
    const SHOWN: usize = 8;
    let items: Vec<_> = items.into_iter().map(|item| format!("`{item}`")).collect();
    match items.len() {
        0 => "none".to_owned(),
        1..=SHOWN => items.join(", "),
        all => format!("{} and {} more", items[..SHOWN].join(", "), all - SHOWN),
    }
}

/// A value as compact JSON on one line.
pub fn value(value: &Value) -> String {
    shorten(&value.to_string(), MAX_QUOTED)
}

/// "`3`", or "none".
pub fn optional(value: Option<impl Display>) -> String {
    value.map_or_else(
        || "none".to_owned(),
        |value| format!("`{}`", shorten(&value.to_string(), MAX_QUOTED)),
    )
}

/// One line of at most `limit` characters.
pub fn shorten(text: &str, limit: usize) -> String {
    let mut line: String =
        text.trim().chars().take(limit).map(|c| if c.is_control() { ' ' } else { c }).collect();
    if text.trim().chars().nth(limit).is_some() {
        line.push('…');
    }
    line
}

/// Two texts for "from .. to ..". Long ones start shortly before they differ.
pub fn contrast(old: &str, new: &str) -> [String; 2] {
    const CONTEXT: usize = 24;
    let shared = old.chars().zip(new.chars()).take_while(|(a, b)| a == b).count();
    let is_long = old.chars().count().max(new.chars().count()) > MAX_QUOTED;
    let skipped = if is_long { shared.saturating_sub(CONTEXT) } else { 0 };
    [old, new].map(|text| {
        let rest: String = text.chars().skip(skipped).collect();
        format!("`{}{}`", if skipped > 0 { "…" } else { "" }, shorten(&rest, MAX_QUOTED))
    })
}

/// The candidate that `word` is most likely a misspelling of.
pub fn closest<'a>(word: &str, candidates: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let scored =
        candidates.into_iter().map(|candidate| (strsim::jaro_winkler(word, candidate), candidate));
    scored
        .filter(|(score, _)| *score > 0.85)
        .max_by(|a, b| a.0.total_cmp(&b.0))
        .map(|(_, candidate)| candidate)
}
