//! The small pattern languages of `crd-check.toml`.
//! General glob crates give `[*]` a meaning, which field paths need.

mod covering;
mod fields;

pub use covering::Neighbours;
pub use fields::FieldGlob;
use regex_automata::meta::Regex;

/// `*` stands for any text.
pub fn matches(pattern: &str, text: &str) -> bool {
    let Some((head, tail)) = pattern.split_once('*') else { return pattern == text };
    let (middle, last) = tail.rsplit_once('*').unwrap_or(("", tail));
    let inside = text.strip_prefix(head).and_then(|rest| rest.strip_suffix(last));
    inside
        .and_then(|rest| {
            middle.split('*').try_fold(rest, |rest, part| Some(rest.split_once(part)?.1))
        })
        .is_some()
}

/// A pattern over files: `*` stays within one folder, `**` crosses folders, and `{a,b}` is either.
#[derive(Debug, Clone)]
pub struct FileGlob(Regex);

impl FileGlob {
    /// Fails with what is wrong with the pattern.
    pub fn new(pattern: &str) -> Result<Self, &'static str> {
        let (mut regex, mut rest, mut depth) = (String::new(), pattern, 0_usize);
        while let Some(next) = rest.chars().next() {
            let (piece, length) = match next {
                '*' if rest.starts_with("**/") => ("(?:.*/)?".to_owned(), 3),
                '*' if rest.starts_with("**") => (".*".to_owned(), 2),
                '*' => ("[^/]*".to_owned(), 1),
                '{' => {
                    depth += 1;
                    ("(?:".to_owned(), 1)
                }
                ',' if depth > 0 => ("|".to_owned(), 1),
                '}' => {
                    depth = depth.checked_sub(1).ok_or(UNOPENED)?;
                    (")".to_owned(), 1)
                }
                _ => (regex_syntax::escape(&next.to_string()), next.len_utf8()),
            };
            regex += &piece;
            rest = &rest[length..];
        }
        if depth > 0 {
            return Err(UNCLOSED);
        }
        anchored(&regex).map(Self)
    }

    pub fn matches(&self, path: &str) -> bool {
        self.0.is_match(path)
    }
}

const UNOPENED: &str = "a `}` closes nothing";
const UNCLOSED: &str = "a `{` is never closed";

fn anchored(regex: &str) -> Result<Regex, &'static str> {
    Regex::new(&format!("(?s)^(?:{regex})$")).map_err(|_| "it is too long, or nested too deeply")
}

/// The `crd` of a setting: a name, or a pattern in which `*` is any text and `{a,b}` is either.
#[derive(Debug, Clone)]
pub enum CrdGlob {
    Name(String),
    Pattern(FileGlob),
}

impl CrdGlob {
    /// Fails with what is wrong with the pattern.
    pub fn new(text: &str) -> Result<Self, &'static str> {
        if text.contains(['*', '{', '}']) {
            FileGlob::new(text).map(Self::Pattern)
        } else {
            Ok(Self::Name(text.to_owned()))
        }
    }

    pub fn matches(&self, crd: &str) -> bool {
        match self {
            Self::Name(name) => name == crd,
            Self::Pattern(glob) => glob.matches(crd),
        }
    }

    pub fn name(&self) -> Option<&str> {
        match self {
            Self::Name(name) => Some(name),
            Self::Pattern(_) => None,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_star_in_a_name_is_any_text() {
        assert!(
            matches("*.cert-manager.io", "issuers.acme.cert-manager.io")
                && matches("a*b*c", "abxc")
        );
        assert!(!matches("*.cert-manager.io", "cert-manager.io") && !matches("ab*ba", "aba"));
    }

    #[test]
    fn a_star_in_a_file_name_stays_in_its_folder() {
        let matches = |pattern, path| FileGlob::new(pattern).unwrap().matches(path);
        assert!(
            matches("a/*.{yml,yaml}", "a/b.yaml")
                && matches("**/b", "b")
                && !matches("a/*", "a/b/c")
        );
        assert_eq!(FileGlob::new("a/{b").err(), Some(UNCLOSED));
    }
}
