//! What goes with a piece of Rust or TOML that is taken out, so that the rest looks as if it had never
//! been there.

use std::ops::Range;

/// An argument of an attribute, with each call around it that it leaves empty, up to the whole attribute.
pub fn of_an_argument(text: &str, argument: Range<usize>) -> Range<usize> {
    let (before, after) = (text[..argument.start].trim_end(), text[argument.end..].trim_start());
    let after = after.strip_prefix(',').unwrap_or(after).trim_start();
    let closed = text.len() - after.len() + 1;
    if let (Some(hash), true) = (before.strip_suffix("#["), after.starts_with(']')) {
        return hash.len()..closed;
    }
    match call_left_empty(before).filter(|_| after.starts_with(')')) {
        Some(start) => of_an_argument(text, start..closed),
        None => of_an_item(text, argument),
    }
}

/// Where the call starts whose opening, or whose condition if it is a `cfg_attr`, ends the text.
fn call_left_empty(before: &str) -> Option<usize> {
    if let Some(name) = before.strip_suffix('(') {
        return Some(
            name.trim_end().trim_end_matches(|c: char| c.is_alphanumeric() || c == '_').len(),
        );
    }
    let attribute = before.rfind("#[")?;
    let start = attribute + before[attribute..].rfind("cfg_attr(")?;
    let mut depth = 0;
    let is_only_a_condition = before.strip_suffix(',')?[start..].chars().all(|c| {
        depth += i32::from(c == '(') - i32::from(c == ')');
        !matches!((depth, c), (1, ',') | (0, ')'))
    });
    (is_only_a_condition && depth == 1).then_some(start)
}

/// An item of a list, with one comma.
pub fn of_an_item(text: &str, item: Range<usize>) -> Range<usize> {
    let before = text[..item.start].trim_end_matches([' ', '\t']);
    match text[item.end..].trim_start_matches([' ', '\t']).strip_prefix(',') {
        Some(rest) => item.start..text.len() - rest.len(),
        None => before.strip_suffix(',').map_or(item.start, str::len)..item.end,
    }
}

/// Joins the pieces that only white space sets apart, and adds the space or the lines that they leave.
pub fn with_their_space(text: &str, mut pieces: Vec<Range<usize>>) -> Vec<Range<usize>> {
    pieces.sort_by_key(|piece| piece.start);
    pieces.dedup_by(|next, last| {
        let is_joined = text.get(last.end..next.start).is_none_or(|gap| gap.trim().is_empty());
        last.end = if is_joined { last.end.max(next.end) } else { last.end };
        is_joined
    });
    let widen = |piece: Range<usize>| {
        let before = text[..piece.start].trim_end_matches([' ', '\t']);
        let after = text[piece.end..].trim_start_matches([' ', '\t']);
        let (start, end) = (before.len(), text.len() - after.len());
        let line_end = after.split_inclusive('\n').next().unwrap_or_default();
        match (before.is_empty() || before.ends_with('\n'), line_end.trim().is_empty()) {
            (true, true) => start..end + line_end.len(),
            (false, true) => start..end,
            _ => piece.start..end,
        }
    };
    pieces.into_iter().map(widen).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_argument_takes_along_what_it_leaves_empty() {
        for (text, left) in [
            ("a\n    #[s(X)]\n    b", "a\n    b"),
            ("a\r\n#[s(X)] \r\nb", "a\r\nb"),
            ("#[s(X,)] pub a: u8", "pub a: u8"),
            ("#[d] #[s(X)]\nb", "#[d]\nb"),
            ("#[s(X, b)]", "#[s(b)]"),
            ("#[s(a, X)]", "#[s(a)]"),
            ("#[s(a, X, b)]", "#[s(a, b)]"),
            ("#[s(\n    a,\n    X,\n)]", "#[s(\n    a,\n)]"),
            ("#[s(\n    X,\n)]\nb", "b"),
            ("#[cfg_attr(any(a, b), s(X))]\nb", "b"),
            ("#[cfg_attr(a, d(e), s(X))]", "#[cfg_attr(a, d(e))]"),
            ("#[cfg_attr(a, s(X), d(e))]", "#[cfg_attr(a, d(e))]"),
            ("#[cfg_attr(a, d)] #[s(b, X)]", "#[cfg_attr(a, d)] #[s(b)]"),
        ] {
            let at = text.find('X').unwrap();
            let gone = with_their_space(text, vec![of_an_argument(text, at..at + 1)]).remove(0);
            assert_eq!([&text[..gone.start], &text[gone.end..]].concat(), left, "{text}");
        }
    }
}
