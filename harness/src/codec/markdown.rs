//! Users' text, made safe to put in Markdown.

use crate::support::safe_text::printable;

/// A block that no line of the text can end.
pub fn fenced(language: &str, text: &str) -> String {
    let fence = "`".repeat(most_backticks_in(text).max(2) + 1);
    format!("{fence}{language}\n{}\n{fence}", printable(text.trim_end()))
}

/// A span of code that nothing in the text can end.
pub fn span(text: &str) -> String {
    let most = most_backticks_in(text);
    let (ticks, gap) = ("`".repeat(most + 1), if most > 0 { " " } else { "" });
    format!("{ticks}{gap}{}{gap}{ticks}", printable(text))
}

/// In a row.
fn most_backticks_in(text: &str) -> usize {
    text.split(|c| c != '`').map(str::len).max().unwrap_or(0)
}

/// The cells are Markdown already. Empty if there is only the heading.
pub fn table(heading: &[&str], rows: &[Vec<String>]) -> String {
    if rows.is_empty() {
        return String::new();
    }
    let lines = [heading.join(" | "), vec!["---"; heading.len()].join(" | ")]
        .into_iter()
        .chain(rows.iter().map(|row| row.join(" | ")));
    lines.map(|line| format!("| {line} |")).collect::<Vec<_>>().join("\n")
}

/// One line on which only `code` is still markup.
pub fn escape(text: &str) -> String {
    let line = printable(&text.split_whitespace().collect::<Vec<_>>().join(" "));
    let parts: Vec<_> = line.split('`').collect();
    let is_balanced = parts.len() % 2 == 1 && !line.contains("``");
    let looks_like_a_tag = |text: &str| {
        text.split('<')
            .skip(1)
            .any(|rest| rest.starts_with(|c: char| c.is_ascii_alphabetic() || c == '/' || c == '!'))
    };
    let piece = |(index, part): (usize, &&str)| match index % 2 {
        1 if !part.contains('|') && !looks_like_a_tag(part) => format!("`{part}`"),
        _ => literal(part),
    };
    let escaped =
        if is_balanced { parts.iter().enumerate().map(piece).collect() } else { literal(&line) };
    if escaped.starts_with(['#', '-', '+']) { format!("\\{escaped}") } else { escaped }
}

/// Text that would end the span or its table's cell, or read as a tag, is escaped in place of that.
pub fn code(text: &str) -> String {
    if text.contains('`') { escape(text) } else { escape(&format!("`{text}`")) }
}

/// A link if it is plainly one to the web, and otherwise text.
pub fn link(url: &str) -> String {
    let is_plain = url.starts_with("http")
        && url.contains("://")
        && url.chars().all(|c| c.is_ascii_graphic() && !"<>`|".contains(c));
    if is_plain { format!("<{url}>") } else { escape(url) }
}

/// Text in which no character is markup, unless it starts a line.
pub fn literal(text: &str) -> String {
    let escaped = text.chars().map(|c| match c {
        '<' => "&lt;".to_owned(),
        '>' => "&gt;".to_owned(),
        '&' => "&amp;".to_owned(),
        '\\' | '`' | '*' | '_' | '[' | ']' | '|' | '~' | '$' => format!("\\{c}"),
        // Without a word joiner, GitHub would notify whoever has that name.
        '@' => "@&#8288;".to_owned(),
        _ => c.to_string(),
    });
    escaped.collect()
}
