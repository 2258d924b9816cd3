//! YAML and JSON, read as kubectl reads them and written so that kubectl agrees.

mod diagnose;
pub mod edit;
mod encoding;
pub mod helm;
mod json;
mod limits;
pub mod outline;
mod parse;
mod scalar;
mod template_objects;
mod write;

pub use diagnose::{conflict_marker, false_space_in_the_layout, false_space_near, familiar_cause};
pub use encoding::{decode, decode_lossily, line_at};
pub use json::{looks_like_json, parse_json};
pub use limits::MAX_FILE_BYTES;
use std::sync::Arc;

use serde_json::Value;

use crate::{
    diagnostic::Error,
    model::crd::{Layout, NodeId, Origin},
};

pub use write::{write, write_as};

pub struct Document {
    pub value: Value,
    pub first_line: usize,
    pub layout: Layout,
}

impl Document {
    pub fn into_parts(mut self, file: &str) -> (Value, Origin) {
        self.layout.lines.sort_by_key(|(node, _)| *node);
        let origin = Origin {
            file: file.to_owned(),
            first_line: self.first_line,
            node: NodeId::ROOT,
            layout: Arc::new(self.layout),
        };
        (self.value, origin)
    }
}

/// Why a text cannot be read. The caller knows which file it is.
#[derive(Debug)]
pub struct Flaw {
    pub line: usize,
    pub cause: String,
    pub next_step: &'static str,
}

impl Flaw {
    fn new(line: usize, cause: impl Into<String>, next_step: &'static str) -> Self {
        Self { line, cause: cause.into(), next_step }
    }

    pub fn in_file(self, file: &str) -> Error {
        Error::at(file, self.line, self.cause, self.next_step)
    }
}

/// Hands over the documents one by one, so that a long stream is never in memory at once.
/// Empty ones are skipped.
pub fn read(text: &str, mut take: impl FnMut(Document) -> Result<(), Flaw>) -> Result<(), Flaw> {
    let mut take_unless_empty =
        |document: Document| if document.value.is_null() { Ok(()) } else { take(document) };
    let outcome = if json::looks_like_json(text) {
        json::read(text, &mut take_unless_empty)
            .map_err(|flaw| diagnose::comment_in_json(text).unwrap_or(flaw))
    } else if let Some(flaw) = diagnose::comment_in_json(text) {
        Err(flaw)
    } else {
        parse::read(text, &mut take_unless_empty)
    };
    outcome.map_err(|flaw| diagnose::familiar_cause(text).unwrap_or(flaw))
}

#[cfg(test)]
mod tests;
