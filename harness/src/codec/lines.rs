//! Finds places in a text by their lines, whichever way it ends them.

use std::ops::Range;

use crate::diagnostic::{Position, Replacement};

pub struct Lines<'a> {
    text: &'a str,
    starts: Vec<usize>,
}

impl<'a> Lines<'a> {
    pub fn of(text: &'a str) -> Self {
        let after_line_ends = text.match_indices('\n').map(|(offset, _)| offset + 1);
        Self { text, starts: [0].into_iter().chain(after_line_ends).collect() }
    }

    /// With its end. Empty past the last.
    pub fn get(&self, number: usize) -> &'a str {
        &self.text[self.start_of(number)..self.start_of(number + 1)]
    }

    fn start_of(&self, number: usize) -> usize {
        self.starts.get(number.saturating_sub(1)).copied().unwrap_or(self.text.len())
    }

    pub fn offset(&self, Position { line, column }: Position) -> usize {
        self.start_of(line)
            + self.get(line).chars().take(column - 1).map(char::len_utf8).sum::<usize>()
    }

    pub fn replacement(&self, bytes: Range<usize>, text: impl Into<String>) -> Replacement {
        let line = self.starts.partition_point(|start| *start <= bytes.start);
        Replacement::new(self.text, line, bytes, text)
    }

    /// The bytes to replace, and the new text with this text's line ends. `None` if these are not the
    /// lines that the replacement was made for.
    pub fn find(&self, replacement: &Replacement) -> Option<(Range<usize>, String)> {
        let Replacement { line, lines, .. } = replacement;
        let is_the_same =
            |(expected, number): (&str, usize)| self.get(number).trim_end() == expected.trim_end();
        let [start, end] = replacement.span().map(|position| self.offset(position));
        lines
            .lines()
            .zip(*line..)
            .all(is_the_same)
            .then(|| (start..end, replacement.text_beside(self.get(*line))))
    }
}
