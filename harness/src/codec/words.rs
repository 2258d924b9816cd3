//! The words of a text that may be no valid YAML, such as a template. Quotes and brackets count for nothing.

use std::collections::BTreeSet;

pub struct Words<'a>(Vec<&'a str>);

impl<'a> Words<'a> {
    pub fn of(text: &'a str) -> Self {
        let words = text.split(|c: char| !c.is_alphanumeric() && !"./-".contains(c));
        Self(words.filter(|word| !word.is_empty()).collect())
    }

    pub fn contains(&self, word: &str) -> bool {
        self.0.contains(&word)
    }

    /// Each word that follows `key`.
    pub fn after(&self, key: &str) -> BTreeSet<&'a str> {
        self.0.windows(2).filter(|pair| pair[0] == key).map(|pair| pair[1]).collect()
    }
}
