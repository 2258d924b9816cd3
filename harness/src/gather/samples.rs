//! The example objects in a project's files, and in the YAML blocks of its Markdown.

use std::path::Path;

use serde_json::Value;

use super::files;
use crate::{
    codec::{documents, file, yaml_blocks},
    diagnostic::Result,
    model::crd::{Location, Origin},
    support::paths,
};

const MARKDOWN: [&str; 3] = ["md", "markdown", "mdx"];

/// What may be a sample of one of our CRDs.
pub enum Candidate {
    Object {
        value: Value,
        origin: Origin,
        portion: Portion,
    },
    /// A block in Markdown that is no YAML. A page may well have such blocks about other things.
    Unreadable {
        text: String,
        location: Location,
        cause: String,
        portion: Portion,
    },
}

/// How much of an object a sample shows.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Portion {
    Whole,
    Excerpt,
}

pub fn can_hold_samples(file: &Path) -> bool {
    paths::has_extension(file, &MARKDOWN) || files::can_hold_objects(file)
}

pub fn read(path: &Path, label: &str, mut take: impl FnMut(Candidate)) -> Result<()> {
    let text = file::read_text(path)?;
    if !paths::has_extension(path, &MARKDOWN) {
        return documents::parse_objects(&text, label, |value, origin| {
            take(Candidate::Object { value, origin, portion: Portion::Whole });
            Ok(())
        });
    }
    for block in yaml_blocks::find(&text) {
        let portion = if block.is_excerpt { Portion::Excerpt } else { Portion::Whole };
        let parsed = documents::parse_objects_below(
            block.lines_above,
            &block.text,
            label,
            |value, origin| {
                take(Candidate::Object { value, origin, portion });
                Ok(())
            },
        );
        if let Err(error) = parsed {
            take(Candidate::Unreadable {
                text: block.text,
                location: Location::new(label, block.lines_above + 1),
                cause: error.cause,
                portion,
            });
        }
    }
    Ok(())
}
