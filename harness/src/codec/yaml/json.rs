//! Streams of JSON values, one after another or with `---` between them.

use serde::{Deserialize, de::DeserializeOwned};
use serde_json::Value;

use super::{
    Document, Flaw, diagnose,
    encoding::line_at,
    limits::{self, MAX_DEPTH, Size},
    parse,
};
use crate::model::crd::{Layout, canonical_numbers};

/// JSON has escapes and tabs that YAML refuses, so it gets its own reader. `{a: 1}` is still YAML.
pub fn looks_like_json(text: &str) -> bool {
    let mut inside = skip_separators(text).strip_prefix('{').map(str::trim_start);
    inside.take_if(|inside| inside.starts_with(['"', '}'])).is_some()
}

pub fn read(text: &str, take: &mut impl FnMut(Document) -> Result<(), Flaw>) -> Result<(), Flaw> {
    let (mut rest, mut line) = (text, 1);
    loop {
        let start = skip_separators(rest);
        line += rest[..rest.len() - start.len()].matches('\n').count();
        if start.is_empty() {
            return Ok(());
        }
        let shifted = |flaw: Flaw| Flaw { line: flaw.line + line - 1, ..flaw };
        if !looks_like_json(start) {
            let mut take = |document: Document| {
                take(Document { first_line: line, layout: Layout::default(), ..document })
            };
            return parse::read(start, &mut take).map_err(shifted);
        }
        let length = measure(start).map_err(shifted)?;
        let mut value: Value = deserialize(&start[..length]).map_err(shifted)?;
        canonical_numbers(&mut value);
        take(Document { value, first_line: line, layout: Layout::default() })?;
        line += start[..length].matches('\n').count();
        rest = &start[length..];
    }
}

/// Where the first document of a text ends, with the white space after it, if it is JSON.
pub fn length_of_first(text: &str) -> Option<usize> {
    if !looks_like_json(text) {
        return None;
    }
    let start = text.len() - skip_separators(text).len();
    let end = start + measure(&text[start..]).ok()?;
    Some(text.len() - text[end..].trim_start().len())
}

/// Reads one JSON value within our limits, keeping numbers as they are spelled.
pub fn parse_json<T: DeserializeOwned>(text: &str) -> Result<T, Flaw> {
    deserialize(&text[..measure(text)?])
}

fn deserialize<'a, T: Deserialize<'a>>(text: &'a str) -> Result<T, Flaw> {
    let mut deserializer = serde_json::Deserializer::from_str(text);
    deserializer.disable_recursion_limit();
    T::deserialize(&mut deserializer).map_err(|error| {
        let described = error.to_string();
        let cause = described.split(" at line ").next().unwrap_or_default();
        let at = text
            .lines()
            .nth(error.line().saturating_sub(1))
            .and_then(|line| line.get(error.column().saturating_sub(1)..));
        if at.is_some_and(|rest| rest.starts_with(diagnose::is_a_false_space)) {
            diagnose::false_space(error.line())
        } else if at.is_some_and(|rest| rest.starts_with('#')) {
            diagnose::json_comment(error.line())
        } else if error.is_eof() {
            parse::truncated(error.line(), cause)
        } else {
            Flaw::new(
                error.line(),
                format!("not valid JSON: {cause}"),
                "correct the syntax on that line",
            )
        }
    })
}

fn skip_separators(mut text: &str) -> &str {
    loop {
        text = text.trim_start();
        if !text.starts_with('#')
            && !text.starts_with("---\n")
            && !text.starts_with("--- #")
            && text != "---"
        {
            return text;
        }
        text = text.split_once('\n').map_or("", |(_, rest)| rest);
    }
}

/// The length of the first value, found without building it so that the limits apply first.
fn measure(text: &str) -> Result<usize, Flaw> {
    let (mut depth, mut size, mut in_string, mut escaped) =
        (0_usize, Size::default(), false, false);
    for (offset, byte) in text.bytes().enumerate() {
        match byte {
            _ if escaped => escaped = false,
            b'\\' if in_string => escaped = true,
            b'"' => in_string = !in_string,
            _ if in_string => {}
            b'}' | b']' if depth <= 1 => return Ok(offset + 1),
            b'}' | b']' => depth -= 1,
            b'{' | b'[' if depth == MAX_DEPTH => {
                return Err(limits::too_deep(line_at(text.as_bytes(), offset)));
            }
            b'{' | b'[' | b',' | b':' => {
                let opens = usize::from(matches!(byte, b'{' | b'['));
                depth += opens;
                size.add(Size { collections: opens, values: 1, text_bytes: 0 });
                if let Some(excess) = size.excess() {
                    return Err(limits::too_large(line_at(text.as_bytes(), offset), excess));
                }
            }
            _ => {}
        }
    }
    Ok(text.len())
}
