//! Most of an operator is the bodies of functions, and parsing them would be most of an idle check.

use std::ops::Range;

use super::lex;

/// The source with each body emptied that holds no item. All else keeps its line and its column.
pub fn emptied(source: &str) -> String {
    let (mut kept, mut copied) = (String::new(), 0);
    let mut tokens = lex::tokens(source);
    while let Some(token) = tokens.next() {
        if &source[token] == "fn"
            && let Some(body) = plain_body(source, &mut tokens)
        {
            let (lines, last_line) = source[body.clone()]
                .rsplit_once('\n')
                .map_or((0, &source[body.clone()]), |(earlier, last)| {
                    (earlier.matches('\n').count() + 1, last)
                });
            kept.extend([
                &source[copied..body.start],
                &"\n".repeat(lines),
                &" ".repeat(last_line.chars().count()),
            ]);
            copied = body.end;
        }
    }
    kept + &source[copied..]
}

/// What is between the braces of the function whose `fn` was just read, unless it may declare
/// something.
fn plain_body(
    source: &str,
    tokens: &mut (impl Iterator<Item = Range<usize>> + Clone),
) -> Option<Range<usize>> {
    // `fn(u8)` is a type.
    if &source[tokens.next()?] == "(" {
        return None;
    }
    let (mut depth, mut start) = (0, None);
    loop {
        let before = tokens.clone();
        let token = tokens.next()?;
        match (&source[token.clone()], start) {
            ("{", None) if depth == 0 => start = Some(token.end),
            ("}", Some(start)) if depth == 0 => return Some(start..token.start),
            (";" | "}" | ")" | "]", None) if depth == 0 => return None,
            ("{" | "(" | "[", _) => depth += 1,
            ("}" | ")" | "]", _) => depth -= 1,
            (
                "struct" | "enum" | "type" | "trait" | "mod" | "macro_rules" | "CustomResource",
                _,
            )
            | ("impl" | "fn", Some(_)) => {
                // It may be the next function.
                *tokens = before;
                return None;
            }
            _ => {}
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::support::testing::{fuzz_rounds, word_salad};

    #[test]
    fn only_a_body_without_items_is_emptied() {
        assert_eq!(
            emptied("fn a(b: [u8; 1]) { '}'; \"é}\" } struct C;"),
            "fn a(b: [u8; 1]) {           } struct C;"
        );
        assert_eq!(emptied("fn a() {\n// struct }\n x }"), "fn a() {\n\n   }");
        assert_eq!(emptied("fn a() { fn b() { 1 } }"), "fn a() { fn b() {   } }");
        for kept in [
            "fn a() { struct B { c: u8 } }",
            "trait A { fn b(); } const C: D = D { e: 1 };",
            "impl A for fn(u8) { const B: u8 = 1; }",
            "m!(fn a, enum B { C })",
        ] {
            assert_eq!(emptied(kept), kept);
        }
    }

    #[test]
    fn any_text_keeps_its_lines() {
        let mut random = fastrand::Rng::with_seed(14);
        for _ in 0..fuzz_rounds(20_000) {
            let source = word_salad("fn\ta{ fn { } ( ) ; // /* \" ' \\ \n é", "", &mut random);
            assert_eq!(
                emptied(&source).split('\n').count(),
                source.split('\n').count(),
                "{source}"
            );
        }
    }
}
