//! Where things are written, so that a finding can point at them.

use std::{fmt, ops::Range, sync::Arc};

use super::{FieldPath, Step};

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Location {
    /// Relative to the workspace, or as the user named it.
    pub file: String,
    pub line: usize,
    /// The text of the line and the bytes of it to underline, for Rust source.
    pub snippet: Option<(String, Range<usize>)>,
}

impl Location {
    pub fn new(file: impl Into<String>, line: usize) -> Self {
        Self { file: file.into(), line, snippet: None }
    }
}

impl fmt::Display for Location {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", self.file, self.line)
    }
}

/// A node of a document, as a hash of the keys that lead to it: cheap enough to record for every
/// node.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct NodeId(u64);

impl NodeId {
    pub const ROOT: Self = Self(0xcbf2_9ce4_8422_2325);

    pub fn key(self, key: &str) -> Self {
        self.mix(key.bytes().chain([0xff]))
    }

    pub fn index(self, index: usize) -> Self {
        self.mix(index.to_le_bytes().into_iter().chain([0xfe]))
    }

    fn mix(self, bytes: impl Iterator<Item = u8>) -> Self {
        Self(
            bytes
                .fold(self.0, |hash, byte| (hash ^ u64::from(byte)).wrapping_mul(0x0100_0000_01b3)),
        )
    }
}

/// What reading a document loses: its lines, and words that kubectl took for booleans.
#[derive(Debug, Default)]
pub struct Layout {
    /// Sorted by node.
    pub lines: Vec<(NodeId, usize)>,
    pub bare_words: Vec<(NodeId, String)>,
}

/// The document, or the item of a list, that something was read from.
#[derive(Debug, Clone)]
pub struct Origin {
    pub file: String,
    pub first_line: usize,
    pub node: NodeId,
    pub layout: Arc<Layout>,
}

impl Origin {
    pub fn line_of(&self, node: NodeId) -> Option<usize> {
        let lines = &self.layout.lines;
        lines.binary_search_by_key(&node, |(node, _)| *node).ok().map(|index| lines[index].1)
    }

    pub fn location(&self) -> Location {
        self.locate(&FieldPath::root())
    }

    /// The line of a value in the object, or of the nearest that holds it.
    pub fn locate(&self, path: &FieldPath) -> Location {
        let node_at = |path: FieldPath| {
            path.steps().iter().fold(self.node, |node, step| match step {
                Step::Field(name) | Step::Key(name) => node.key(name),
                Step::Index(index) => node.index(*index),
                Step::Items | Step::Values => node,
            })
        };
        let line = path.ancestors().find_map(|path| self.line_of(node_at(path)));
        Location::new(&self.file, line.unwrap_or(self.first_line))
    }

    /// How the file spelled the key or value at `node`, if it was a bare `On`, `y` or the like.
    pub fn bare_word(&self, node: NodeId) -> Option<&str> {
        self.layout.bare_words.iter().find(|(at, _)| *at == node).map(|(_, word)| word.as_str())
    }
}
