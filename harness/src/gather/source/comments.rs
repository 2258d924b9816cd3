//! Finds comments, which syn drops. Text in strings is passed over.

use std::{ops::Range, sync::Arc};

use super::lex;
use crate::model::crd::Location;

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Comment {
    file: Arc<str>,
    pub line: usize,
    pub last_line: usize,
    pub bytes: Range<usize>,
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
    let (mut comments, mut line, mut counted) = (Vec::<Comment>::new(), 1, 0);
    for token in lex::tokens(source) {
        let (before, raw) = (&source[..token.start], &source[token.clone()]);
        if !matches!(raw.as_bytes(), [b'/', b'/' | b'*', ..]) {
            continue;
        }
        line += before[counted..].matches('\n').count();
        counted = before.len();
        let comment = Comment {
            file: file.clone(),
            line,
            last_line: line + raw.matches('\n').count(),
            bytes: token.start..token.start + raw.trim_end().len(),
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
                last.bytes.end = comment.bytes.end;
                last.text.extend(["\n", &comment.text]);
            }
            None => comments.push(comment),
        }
    }
    comments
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
            .map(|comment| (comment.line, comment.text, comment.is_doc, comment.is_trailing))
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
