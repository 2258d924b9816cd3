//! Just enough of Rust's syntax to tell code from comments and literals, at a fraction of a
//! parser's cost.

use std::ops::Range;

/// Each word, comment, string, character and other byte, in order. White space is left out.
pub fn tokens(source: &str) -> impl Iterator<Item = Range<usize>> + Clone {
    let is_in_a_word =
        |byte: &u8| byte.is_ascii_alphanumeric() || *byte == b'_' || !byte.is_ascii();
    let mut end = 0;
    std::iter::from_fn(move || {
        let start =
            end + source.as_bytes()[end..].iter().position(|byte| !byte.is_ascii_whitespace())?;
        let (before, rest) = source.split_at(start);
        end = start
            + match rest.as_bytes() {
                [b'/', b'/', ..] => rest.find('\n').unwrap_or(rest.len()),
                [b'/', b'*', ..] => block_length(rest),
                [b'"', ..] => string_length(before, rest),
                [b'\'', b'\\', _, tail @ ..] => {
                    tail.iter().position(|byte| *byte == b'\'').map_or(1, |close| close + 4)
                }
                [b'\'', _, b'\'', ..] => 3,
                bytes => bytes.iter().take_while(|byte| is_in_a_word(byte)).count().max(1),
            };
        Some(start..end)
    })
}

fn block_length(text: &str) -> usize {
    let (mut depth, mut at) = (0, 0);
    while let Some(pair) = text.as_bytes().get(at..at + 2) {
        depth += i32::from(pair == b"/*") - i32::from(pair == b"*/");
        at += if pair == b"/*" || pair == b"*/" { 2 } else { 1 };
        if depth == 0 {
            return at;
        }
    }
    text.len()
}

fn string_length(before: &str, text: &str) -> usize {
    let prefix = before.trim_end_matches('#');
    if prefix.ends_with('r') {
        let closing = format!("\"{}", &before[prefix.len()..]);
        return text[1..].find(&closing).map_or(text.len(), |end| 1 + end + closing.len());
    }
    let mut escaped = true;
    let is_end = |byte: u8| {
        let was_escaped = std::mem::replace(&mut escaped, false);
        escaped = !was_escaped && byte == b'\\';
        !was_escaped && byte == b'"'
    };
    text.bytes().position(is_end).map_or(text.len(), |end| end + 1)
}
