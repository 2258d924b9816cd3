//! A planned change to the user's files, and making it.

use std::path::{Path, PathBuf};

use crate::{codec::file, diagnostic::Result, support::paths};

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Action {
    Write(PathBuf, String),
    Remove(PathBuf),
}

impl Action {
    /// For a file that the user wrote. If it is a link, the link stays and its target is edited.
    pub fn edit(path: PathBuf, text: String) -> Self {
        let target = if path.is_symlink() { path.canonicalize().ok() } else { None };
        Self::Write(target.unwrap_or(path), text)
    }
}

/// Returns what it did, a line for each file.
pub fn apply(root: &Path, actions: &[Action]) -> Result<Vec<String>> {
    let act = |action: &Action| {
        let (verb, path) = match action {
            Action::Write(path, text) => {
                let verb = if path.exists() { "updated" } else { "created" };
                file::write(path, text).map(|()| (verb, path))?
            }
            Action::Remove(path) => file::remove(path).map(|()| ("removed", path))?,
        };
        Ok(format!("{verb} {}", paths::label_within(root, path)))
    };
    actions.iter().map(act).collect()
}
