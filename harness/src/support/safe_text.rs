//! Users' text must not steer a terminal, or give orders to the CI runner that reads the log.

pub fn is_unsafe(c: char) -> bool {
    let reorders_or_breaks_lines = matches!(c, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
    (c.is_control() && c != '\n' && c != '\t') || reorders_or_breaks_lines
}

/// For text that may have several lines.
pub fn printable(text: &str) -> String {
    let text: String = text.chars().map(|c| if is_unsafe(c) { '\u{fffd}' } else { c }).collect();
    // GitHub runs a line that starts with `::`.
    // It and Azure run their older commands anywhere in a line.
    let disarm = |line: &str| {
        let line = line.replace("##[", "#\\#[").replace("##vso[", "#\\#vso[");
        if line.trim_start().starts_with("::") { line.replacen("::", "\\::", 1) } else { line }
    };
    text.split('\n').map(disarm).collect::<Vec<_>>().join("\n")
}

pub fn one_line(text: &str) -> String {
    printable(&text.replace('\n', "\\n"))
}
