//! The `path` of a waiver.
//!
//! A pattern and a path are both brought to a form in which steps are set apart by characters that
//! no name has.

use regex_automata::meta::Regex;

use super::{UNCLOSED, UNOPENED, anchored};
use crate::model::crd::{FieldPath, Step};

const NEXT_STEP: char = '\0';
const ITEMS: char = '\u{1}';
const VALUES: char = '\u{2}';

/// `*` stays within one step, `**` crosses steps, and `{a,b}` is either.
/// `["a.b"]` is that one key, and `\*` is the values of a map and no field.
#[derive(Debug, Clone)]
pub struct FieldGlob {
    text: String,
    regex: Regex,
}

impl FieldGlob {
    /// Fails with what is wrong with the pattern.
    pub fn new(pattern: &str) -> Result<Self, &'static str> {
        Ok(Self { text: pattern.to_owned(), regex: anchored(&translate(pattern)?)? })
    }

    /// Matches the CRD itself, and none of its fields.
    pub fn whole_crd() -> Self {
        Self::new("").expect("the empty pattern is well formed")
    }

    pub fn any_path() -> Self {
        Self::new("**").expect("the pattern is well formed")
    }

    pub fn text(&self) -> &str {
        &self.text
    }

    /// Whether it matches only the path that is spelled as it is, with or without quotes.
    pub fn is_plain(&self) -> bool {
        !self.text.replace("[*]", "").contains(['*', '{', '[', '\\'])
    }

    pub fn matches(&self, path: &FieldPath) -> bool {
        self.regex.is_match(&flatten(path))
    }

    /// Format 1 also lets a waiver spell an odd key bare, as `spec.oven.cfg` for
    /// `spec["oven.cfg"]`.
    pub fn matches_unquoted(&self, path: &FieldPath) -> bool {
        let unquoted = path.unquoted();
        unquoted != path.to_string()
            && (unquoted == self.text
                || self.regex.is_match(&flatten(path).replace('.', &NEXT_STEP.to_string())))
    }
}

fn flatten(path: &FieldPath) -> String {
    let mut flat = String::new();
    for (position, step) in path.steps().iter().enumerate() {
        if position > 0 && !matches!(step, Step::Items | Step::Index(_)) {
            flat.push(NEXT_STEP);
        }
        match step {
            Step::Field(name) | Step::Key(name) => flat += &without_marks(name),
            Step::Items | Step::Index(_) => flat.push(ITEMS),
            Step::Values => flat.push(VALUES),
        }
    }
    flat
}

fn without_marks(name: &str) -> String {
    name.chars()
        .map(|c| if c <= VALUES { c.escape_unicode().to_string() } else { c.to_string() })
        .collect()
}

fn translate(pattern: &str) -> Result<String, &'static str> {
    let is_glob = pattern.replace("[*]", "").contains(['*', '{']);
    let (mut regex, mut rest) = (String::new(), pattern);
    // A quoted key needs no dot before it.
    // For each open brace, this is whether a step starts at that brace.
    let (mut starts_a_step, mut braces) = (true, Vec::new());
    while let Some(next) = rest.chars().next() {
        let (piece, length) = match next {
            '[' if rest.starts_with("[\"") => {
                let (key, length) = quoted_key(rest).ok_or("a `[\"` is never closed with `\"]`")?;
                if !starts_a_step {
                    regex.push(NEXT_STEP);
                }
                (regex_syntax::escape(&without_marks(&key)), length)
            }
            '[' if rest.starts_with("[*]") => (ITEMS.to_string(), 3),
            '\\' if rest.starts_with("\\*") => (VALUES.to_string(), 2),
            '*' if rest.starts_with("**") => (".*".to_owned(), 2),
            '*' => (format!("[^{NEXT_STEP}]*"), 1),
            '.' => (NEXT_STEP.to_string(), 1),
            '{' => {
                braces.push(starts_a_step);
                ("(?:".to_owned(), 1)
            }
            ',' if !braces.is_empty() => ("|".to_owned(), 1),
            '}' if is_glob => {
                braces.pop().ok_or(UNOPENED)?;
                (")".to_owned(), 1)
            }
            _ => (regex_syntax::escape(&without_marks(&next.to_string())), next.len_utf8()),
        };
        starts_a_step = match next {
            '{' | ',' => braces.last() == Some(&true),
            other => other == '.',
        };
        regex += &piece;
        rest = &rest[length..];
    }
    if braces.is_empty() { Ok(regex) } else { Err(UNCLOSED) }
}

/// The key of the `["key"]` that `text` starts with, and the length of all that.
fn quoted_key(text: &str) -> Option<(String, usize)> {
    let mut strings = serde_json::Deserializer::from_str(&text[1..]).into_iter();
    let key = strings.next()?.ok()?;
    let end = 1 + strings.byte_offset();
    text[end..].starts_with(']').then_some((key, end + 1))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_star_is_one_step() {
        let matches = |pattern, path: &FieldPath| FieldGlob::new(pattern).unwrap().matches(path);
        let (ports, file) = (
            FieldPath::dotted("spec.ports").then(Step::Items),
            FieldPath::dotted("spec").field("a.b"),
        );
        assert!(
            matches("spec.*.name", &ports.field("name"))
                && matches("spec.**", &ports.field("name"))
        );
        assert!(
            matches("spec.*", &file)
                && matches("spec[\"a.b\"]", &file)
                && !matches("spec.a.b", &file)
        );
        assert!(
            !matches("spec.*", &FieldPath::dotted("spec.a.b")) && !matches("spec.ports", &ports)
        );
    }

    #[test]
    fn a_malformed_pattern_is_refused() {
        let flaws = ["spec.{a,b", "spec.*}", "spec[\"a]"]
            .map(|pattern| FieldGlob::new(pattern).unwrap_err());
        assert_eq!(flaws, [UNCLOSED, UNOPENED, "a `[\"` is never closed with `\"]`"]);
    }
}
