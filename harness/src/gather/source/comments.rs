//! Finds comments, which syn drops. Text in strings is passed over.

use std::sync::Arc;

use crate::model::crd::Location;

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Comment {
    file: Arc<str>,
    pub line: usize,
    pub last_line: usize,
    /// Without the slashes. Consecutive lines of one kind are one comment.
    pub text: String,
    pub is_doc: bool,
    /// Whether code stands before it on its line.
    pub is_trailing: bool,
}

impl Comment {
    pub fn location(&self) -> Location {
        Location::new(&*self.file, self.line)
    }
}

pub fn scan(source: &str, file: &Arc<str>) -> Vec<Comment> {
    let (mut comments, mut line, mut counted, mut at) = (Vec::<Comment>::new(), 1, 0, 0);
    while let Some(skipped) =
        source.as_bytes()[at..].iter().position(|byte| matches!(byte, b'/' | b'"' | b'\''))
    {
        let (before, rest) = source.split_at(at + skipped);
        let length = match rest.as_bytes() {
            [b'/', b'/', ..] => rest.find('\n').unwrap_or(rest.len()),
            [b'/', b'*', ..] => block_length(rest),
            [b'"', ..] => string_length(before, rest),
            [b'\'', b'\\', _, tail @ ..] => {
                3 + tail.iter().position(|byte| *byte == b'\'').map_or(0, |end| end + 1)
            }
            [b'\'', b'"' | b'/', b'\'', ..] => 3,
            _ => 1,
        };
        at = before.len() + length;
        if !rest.starts_with("//") && !rest.starts_with("/*") {
            continue;
        }
        line += before[counted..].matches('\n').count();
        counted = before.len();
        let raw = &rest[..length];
        let comment = Comment {
            file: file.clone(),
            line,
            last_line: line + raw.matches('\n').count(),
            text: raw.trim_start_matches(['/', '*', '!']).trim_end_matches("*/").trim().to_owned(),
            is_doc: (raw.starts_with("///") && !raw.starts_with("////"))
                || (raw.starts_with("/**") && !raw.starts_with("/***")),
            is_trailing: !before.rsplit('\n').next().unwrap_or_default().trim().is_empty(),
        };
        let continues = |last: &&mut Comment| {
            last.last_line + 1 == line
                && last.is_doc == comment.is_doc
                && !last.is_trailing
                && !comment.is_trailing
        };
        match comments.last_mut().filter(continues) {
            Some(last) => {
                last.last_line = comment.last_line;
                last.text.extend(["\n", &comment.text]);
            }
            None => comments.push(comment),
        }
    }
    comments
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

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{support::testing::fuzz_rounds, support::testing::word_salad};

    #[test]
    fn strings_and_characters_hold_no_comments() {
        let source = "// a\n// b\nf(\"// \\\" no\", r#\"\" // no\"#, '\"', '\\''); // c\n/* d /* e */ */\n/// f\nfn g<'a>() {}";
        let found: Vec<_> = scan(source, &"f".into())
            .into_iter()
            .map(|it| (it.line, it.text, it.is_doc, it.is_trailing))
            .collect();
        let expected = [
            (1, "a\nb", false, false),
            (3, "c", false, true),
            (4, "d /* e */", false, false),
            (5, "f", true, false),
        ];
        assert_eq!(
            found,
            expected.map(|(line, text, is_doc, is_trailing)| (
                line,
                text.to_owned(),
                is_doc,
                is_trailing
            ))
        );
    }

    #[test]
    fn any_text_gives_comments_in_order() {
        let mut random = fastrand::Rng::with_seed(13);
        for _ in 0..fuzz_rounds(20_000) {
            let source = word_salad("// /* */ / * \" ' \\ r # \n é a", "", &mut random);
            assert!(
                scan(&source, &"f".into()).is_sorted_by_key(|comment| comment.line),
                "{source}"
            );
        }
    }
}
