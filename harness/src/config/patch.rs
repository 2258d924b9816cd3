//! `[[patch]]`: what a generator would do to the CRDs after rendering them.

use std::{collections::BTreeMap, path::Path};

use serde_json::Value;

use super::{FILE, Located, glob::CrdGlob};
use crate::{
    codec::{file, yaml},
    diagnostic::{Error, Result},
    model::crd::{FieldPath, Location, Origin, Step},
};

#[derive(Debug, Clone)]
pub struct Patch {
    pub location: Location,
    pub crd: Option<Located<CrdGlob>>,
    pub file: Option<Located<String>>,
    /// Those of `file`, once it is read. Each is at its line there.
    pub operations: Vec<Located<Operation>>,
    /// Texts in descriptions, and what takes their place.
    pub replace: BTreeMap<String, String>,
}

#[derive(Debug, Clone)]
pub enum Operation {
    Merge(Value),
    Json(json_patch::PatchOperation),
}

impl Patch {
    pub fn is_for(&self, crd: &str) -> bool {
        self.crd.as_ref().is_none_or(|pattern| pattern.value.matches(crd))
    }

    pub(super) fn read_its_file(&mut self, root: &Path) -> Result<()> {
        let Some(Located { value: name, location }) = &self.file else { return Ok(()) };
        let at_the_setting =
            |error: Error| Error::at(FILE, location.line, error.cause, error.next_step);
        let text = file::read_text_as(&root.join(name), name).map_err(at_the_setting)?;
        if let Some(flaw) = yaml::false_space_in_the_layout(&text) {
            return Err(at_the_setting(flaw.in_file(name)));
        }
        let mut documents = Vec::new();
        yaml::read(&text, |document| {
            documents.push(document);
            Ok(())
        })
        .map_err(|flaw| at_the_setting(flaw.in_file(name)))?;
        if documents.is_empty() {
            return Err(at_the_setting(Error::new(format!("{name} holds no patch"), EXPECTED)));
        }
        for document in documents {
            let (value, origin) = document.into_parts(name);
            self.operations.extend(operations(value, &origin).map_err(at_the_setting)?);
        }
        Ok(())
    }
}

/// What the texts of `replace` may have, for the version of the CRD's package and its parts.
pub const PLACEHOLDERS: [&str; 3] = ["{version}", "{major}", "{minor}"];

/// The first `{word}` that is none of ours. `{{word}}` and `${word}` are other programs' syntax.
pub fn unknown_placeholder(text: &str) -> Option<&str> {
    text.match_indices('{').find_map(|(start, _)| {
        let found = &text[start..=start + text[start..].find('}')?];
        let word = &found[1..found.len() - 1];
        let is_a_word = word.starts_with(char::is_alphabetic)
            && word.chars().all(|c| c.is_alphanumeric() || matches!(c, '_' | '-'));
        let is_unknown = is_a_word && !PLACEHOLDERS.contains(&found);
        (is_unknown && !text[..start].ends_with(['{', '$'])).then_some(found)
    })
}

const EXPECTED: &str = "write a mapping for a JSON merge patch, or a list of `op`, `path` and `value` for a JSON Patch";

fn operations(patch: Value, origin: &Origin) -> Result<Vec<Located<Operation>>> {
    let refuse = |at: Location, cause: String| Error::at(&at.file, at.line, cause, EXPECTED);
    match patch {
        Value::Object(_) => {
            Ok(vec![Located { value: Operation::Merge(patch), location: origin.location() }])
        }
        Value::Array(items) => {
            let operation = |(index, item)| {
                let location = origin.locate(&FieldPath::root().then(Step::Index(index)));
                match serde_json::from_value(item) {
                    Ok(operation) => Ok(Located { value: Operation::Json(operation), location }),
                    Err(error) => Err(refuse(
                        location,
                        format!("this is no operation of a JSON Patch: {error}"),
                    )),
                }
            };
            items.into_iter().enumerate().map(operation).collect()
        }
        _ => Err(refuse(origin.location(), "a bare value is no patch".to_owned())),
    }
}
