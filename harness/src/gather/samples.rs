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

pub enum Sample {
    Object {
        value: Value,
        origin: Origin,
        coverage: Coverage,
    },
    /// A block in Markdown that is no YAML. A page may well have such blocks about other things.
    Unreadable {
        text: String,
        location: Location,
        cause: String,
    },
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Coverage {
    Whole,
    Excerpt,
}

pub fn can_hold_samples(file: &Path) -> bool {
    paths::has_extension(file, &MARKDOWN) || files::can_hold_objects(file)
}

pub fn read(path: &Path, label: &str, mut take: impl FnMut(Sample)) -> Result<()> {
    let text = file::read_text(path)?;
    if !paths::has_extension(path, &MARKDOWN) {
        return documents::parse_objects(&text, label, |value, origin| {
            take(Sample::Object { value, origin, coverage: Coverage::Whole });
            Ok(())
        });
    }
    for block in yaml_blocks::find(&text) {
        let coverage = if block.is_excerpt { Coverage::Excerpt } else { Coverage::Whole };
        let parsed = documents::parse_objects_below(
            block.lines_above,
            &block.text,
            label,
            |value, origin| {
                take(Sample::Object { value, origin, coverage });
                Ok(())
            },
        );
        if let (Err(error), Coverage::Whole) = (parsed, coverage) {
            take(Sample::Unreadable {
                text: block.text,
                location: Location::new(label, block.lines_above + 1),
                cause: error.cause,
            });
        }
    }
    Ok(())
}
