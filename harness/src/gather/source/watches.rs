//! Whether the operator reads a resource through kube's `DeserializeGuard`.

use serde::{Deserialize, Serialize};

use super::{Index, lex};

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum Watch {
    /// One unreadable object fails the whole list.
    Plain,
    /// One unreadable object is only skipped.
    Guarded,
}

impl Index {
    /// It is guarded if some member has a `DeserializeGuard<..>` of a type with this name.
    pub fn watch_of(&self, type_path: &str) -> Watch {
        let name = type_path.rsplit("::").next().unwrap_or_default();
        let mut files = self.crates().flat_map(|krate| &krate.files);
        if files.any(|file| file.text.contains(GUARD) && guards(&file.text, name)) {
            Watch::Guarded
        } else {
            Watch::Plain
        }
    }
}

const GUARD: &str = "DeserializeGuard";

fn guards(source: &str, name: &str) -> bool {
    let tokens: Vec<_> = lex::tokens(source).map(|bytes| &source[bytes]).collect();
    tokens.split(|token| *token == GUARD).skip(1).any(|after| {
        let mut argument = after.iter().take_while(|token| **token != ">");
        after.iter().find(|token| !token.starts_with(':')) == Some(&"<")
            && argument.any(|token| *token == name)
    })
}
