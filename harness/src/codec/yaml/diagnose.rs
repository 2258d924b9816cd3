//! Names the everyday accidents behind a syntax error, which the parser reports far from their
//! cause.

use super::{Flaw, line_at};

pub fn familiar_cause(text: &str) -> Option<Flaw> {
    conflict_marker(text).or_else(|| {
        let line = 1 + text.lines().position(is_cargo_output)?;
        let next_step = "redirect only standard output: drop `2>&1`";
        Some(Flaw::new(line, "cargo's output is mixed into the YAML", next_step))
    })
}

pub fn conflict_marker(text: &str) -> Option<Flaw> {
    let is_a_marker = |line: &str| line.starts_with("<<<<<<< ") || line.starts_with(">>>>>>> ");
    let line = 1 + text.lines().position(is_a_marker)?;
    Some(Flaw::new(line, "a git conflict marker", "resolve the merge conflict"))
}

/// What a web page or a word processor leaves where a space should be.
pub fn is_a_false_space(c: char) -> bool {
    matches!(c, '\u{a0}' | '\u{2000}'..='\u{200b}' | '\u{202f}' | '\u{3000}')
}

pub fn false_space(line: usize) -> Flaw {
    let cause = "a no-break space, or another character that only looks like a space";
    Flaw::new(line, cause, "replace it with a plain space")
}

/// A parser may notice one only a line or two later.
pub fn false_space_near(line: usize, text: &str) -> Option<Flaw> {
    let mut nearby = (1..).zip(text.lines()).take(line + 1).skip(line.saturating_sub(3));
    nearby.find(|(_, text)| text.contains(is_a_false_space)).map(|(line, _)| false_space(line))
}

/// One that stands where YAML needs a space, and so silently turns a mapping or a list into text.
pub fn false_space_in_the_layout(text: &str) -> Option<Flaw> {
    let has_one = |line: &str| {
        let body = line.trim_start_matches([' ', '-']);
        let value = body.split_once(':').filter(|(key, _)| !key.contains([' ', '"', '\'']));
        body.starts_with(is_a_false_space)
            || value.is_some_and(|(key, value)| {
                key.ends_with(is_a_false_space)
                    || value.trim_start_matches(' ').starts_with(is_a_false_space)
            })
    };
    text.lines().position(has_one).map(|index| false_space(index + 1))
}

pub fn json_comment(line: usize) -> Flaw {
    Flaw::new(line, "a comment, which JSON cannot have", "remove the comment")
}

/// For a text that is JSON but for its comments. YAML would take those for text.
pub fn comment_in_json(text: &str) -> Option<Flaw> {
    let is_a_comment = |rest: &str| rest.starts_with("//") || rest.starts_with("/*");
    let body = text.trim_start();
    let opening = body.strip_prefix(['{', '[']).unwrap_or(body).trim_start();
    if !is_a_comment(opening) && (!body.starts_with(['{', '[']) || !opening.starts_with(['"', '{']))
    {
        return None;
    }
    let (mut in_string, mut is_escaped) = (false, false);
    for (offset, c) in text.char_indices() {
        match c {
            _ if is_escaped => is_escaped = false,
            '\\' => is_escaped = true,
            '"' => in_string = !in_string,
            _ if in_string => {}
            '/' if is_a_comment(&text[offset..]) => {
                return Some(json_comment(line_at(text.as_bytes(), offset)));
            }
            // A bare word that JSON lacks: this is YAML or a template after all.
            _ if c.is_alphabetic() && !"truefalsnE".contains(c) => return None,
            '\'' | '#' => return None,
            _ => {}
        }
    }
    None
}

fn is_cargo_output(line: &str) -> bool {
    // Cargo right-aligns its verbs to column 12.
    [
        "   Compiling ",
        "    Finished `",
        "    Finished dev",
        "    Finished release",
        "     Running `",
        "    Updating crates",
    ]
    .iter()
    .any(|verb| line.starts_with(verb))
}
