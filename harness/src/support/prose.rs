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

/// On one line. It ends with the first paragraph, if no full stop comes before.
pub fn first_sentence(text: &str) -> String {
    const MAX_LENGTH: usize = 200;
    const ABBREVIATIONS: [&str; 4] = ["e.g.", "i.e.", "vs.", "cf."];
    const OPENERS: [&str; 10] =
        ["Default", "Defaults", "For", "If", "It", "More", "See", "The", "This", "When"];
    // Authors often end a sentence with the line, and without a full stop.
    let goes_on =
        |line: &&str| line.split_whitespace().next().is_some_and(|own| !OPENERS.contains(&own));
    let mut lines = text.trim().lines();
    let paragraph = lines.next().into_iter().chain(lines.take_while(goes_on));
    let (mut words, mut is_in_code) = (Vec::new(), false);
    for word in paragraph.flat_map(str::split_whitespace) {
        words.push(word);
        is_in_code ^= word.matches('`').count() % 2 == 1;
        let is_abbreviated = ABBREVIATIONS.iter().any(|own| word.to_lowercase().ends_with(own));
        if word.ends_with('.') && !is_in_code && !is_abbreviated {
            break;
        }
    }
    shorten(&words.join(" "), MAX_LENGTH)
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
