//! Calls of kube's `merge_crds`, whose last argument is the version that the code stores.

use std::collections::BTreeSet;

use super::{Index, lex};
use crate::model::crd::Location;

pub struct Merge {
    /// The words in its arguments, which may include the kind.
    pub words: BTreeSet<String>,
    pub stored: String,
    pub location: Location,
}

impl Index {
    /// Those of the members, where the version is a literal.
    pub fn merges(&self) -> Vec<Merge> {
        let mut seen = BTreeSet::new();
        let files = self.crates().flat_map(|krate| &krate.files);
        let files =
            files.filter(|file| seen.insert(&file.label) && file.text.contains("merge_crds"));
        files.flat_map(|file| merges_in(&file.text, &file.label)).collect()
    }
}

fn merges_in(source: &str, file: &str) -> Vec<Merge> {
    let mut tokens = lex::tokens(source).filter(|bytes| !source[bytes.clone()].starts_with("//"));
    let mut merges = Vec::new();
    while let Some(call) = tokens.find(|bytes| source[bytes.clone()] == *"merge_crds") {
        let mut depth = 0;
        let is_within = |token: &&str| {
            depth += i32::from(*token == "(") - i32::from(*token == ")");
            depth > 0
        };
        let arguments: Vec<_> =
            tokens.clone().map(|bytes| &source[bytes]).take_while(is_within).collect();
        if let [.., ",", last] | [.., ",", last, ","] = arguments[..]
            && let Ok(stored) = serde_json::from_str(last)
        {
            merges.push(Merge {
                words: arguments.iter().map(|word| (*word).to_owned()).collect(),
                stored,
                location: Location::new(file, 1 + source[..call.start].matches('\n').count()),
            });
        }
    }
    merges
}
