//! Markdown: users' text made safe to put in it, and the YAML blocks in theirs.

use crate::support::safe_text::printable;

/// A line of a YAML block, or a comment just above it, that says that it shows only part of an
/// object.
const EXCERPT: &str = "crd-check: excerpt";

pub struct YamlBlock {
    /// How many lines of the page stand above its first.
    pub lines_above: usize,
    pub text: String,
    pub is_excerpt: bool,
}

/// The fenced blocks that are marked as YAML, also in lists and quotes.
pub fn yaml_blocks(page: &str) -> Vec<YamlBlock> {
    let mut blocks = Vec::new();
    let (mut lines, mut above) = (page.lines().enumerate(), "");
    while let Some((number, line)) = lines.next() {
        let body = without_margin(line);
        let Some(mark) =
            ['`', '~'].into_iter().find(|mark| body.chars().take_while(|c| c == mark).count() >= 3)
        else {
            above = if body.is_empty() { above } else { body };
            continue;
        };
        let info = body.trim_start_matches(mark);
        if info.contains('`') {
            continue;
        }
        let (fence, margin) = (&body[..body.len() - info.len()], &line[..line.len() - body.len()]);
        let is_the_end = |line: &str| {
            without_margin(line)
                .strip_prefix(fence)
                .is_some_and(|rest| rest.trim_start_matches(mark).trim().is_empty())
        };
        let inside = lines.by_ref().map(|(_, line)| line).take_while(|line| !is_the_end(line));
        let text: String = inside
            .flat_map(|line| [line.strip_prefix(margin).unwrap_or(without_margin(line)), "\n"])
            .collect();
        let language =
            info.trim().split(|c: char| !c.is_alphanumeric()).find(|word| !word.is_empty());
        if language.is_some_and(|name| ["yaml", "yml"].contains(&name.to_lowercase().as_str())) {
            blocks.push(YamlBlock {
                lines_above: number + 1,
                is_excerpt: text.contains(EXCERPT) || above.contains(EXCERPT),
                text,
            });
        }
        above = "";
    }
    blocks
}

fn without_margin(line: &str) -> &str {
    line.trim_start_matches([' ', '\t', '>'])
}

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
