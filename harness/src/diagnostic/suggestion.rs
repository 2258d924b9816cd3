//! An edit that would clear a finding. Every format shows the same one, and `--fix` makes it.

use std::ops::Range;

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct Suggestion {
    /// What it does, as a command.
    pub title: String,
    pub certainty: Certainty,
    pub file: String,
    /// They do not overlap.
    pub replacements: Vec<Replacement>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Certainty {
    /// `--fix` makes it.
    Certain,
    /// Only the author knows whether it is what they want.
    Offered,
}

/// A part of a file, and the text that takes its place. It goes by lines, so it holds however the
/// file ends them.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct Replacement {
    /// The number of the first of `lines`.
    pub line: usize,
    /// The whole lines that it touches, as they were read.
    pub lines: String,
    /// Within `lines`.
    pub bytes: Range<usize>,
    pub text: String,
}

/// Both count from 1, and the column counts characters.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Position {
    pub line: usize,
    pub column: usize,
}

impl Replacement {
    /// `line` is the number of the line in which the bytes of `source` start.
    pub fn new(source: &str, line: usize, bytes: Range<usize>, text: impl Into<String>) -> Self {
        let start = source[..bytes.start].rfind('\n').map_or(0, |at| at + 1);
        let ends_a_line = !bytes.is_empty() && source[..bytes.end].ends_with('\n');
        let rest = source[bytes.end..].split_inclusive('\n').next().filter(|_| !ends_a_line);
        let lines = source[start..bytes.end + rest.map_or(0, str::len)].to_owned();
        let mut new =
            Self { line, lines, bytes: bytes.start - start..bytes.end - start, text: text.into() };
        new.text = new.text_beside(&new.lines);
        new
    }

    /// The new text, with its lines ended as this one is.
    pub fn text_beside(&self, line: &str) -> String {
        let text = self.text.replace("\r\n", "\n");
        if line.ends_with("\r\n") { text.replace('\n', "\r\n") } else { text }
    }

    pub fn span(&self) -> [Position; 2] {
        [self.bytes.start, self.bytes.end].map(|offset| {
            let before = &self.lines[..offset];
            let own_line = before.rsplit('\n').next().unwrap_or_default();
            Position {
                line: self.line + before.matches('\n').count(),
                column: own_line.chars().count() + 1,
            }
        })
    }
}
