//! Every change to the user's files, and the guard that each one passes.
//!
//! We replace or delete only bytes that we can show are ours. Whoever plans a change says which
//! those are, and an `Action` exists only if the change stays within them. Only `--fix` edits the user's
//! own text, and only lines that are still as it read them.

use std::{
    collections::HashSet,
    ops::Range,
    path::{Path, PathBuf},
};

use rustfix::{CodeFix, LinePosition, LineRange, Snippet, Solution};

use crate::{
    codec::{
        file,
        lines::Lines,
        saved::{Saved, Splice, spliced},
        yaml::line_at,
    },
    diagnostic::{Error, Position, Replacement, Result, Suggestion},
    support::paths,
};

/// A file that exists, and that may hold somebody's text.
pub struct UserFile {
    pub path: PathBuf,
    pub label: String,
    saved: Saved,
}

/// The line of the first byte that a change would lose, and that is not ours.
#[derive(Debug)]
pub struct NotOurs {
    pub line: usize,
}

#[derive(Clone)]
pub struct Action {
    path: PathBuf,
    label: String,
    operation: Operation,
}

#[derive(Clone)]
enum Operation {
    /// There is no such file, or all of it is ours.
    Write(String),
    Edit(Vec<u8>),
    Remove,
}

impl UserFile {
    /// `None` if there is no such file.
    pub fn read(path: &Path, label: &str) -> Result<Option<Self>> {
        if !path.exists() {
            return Ok(None);
        }
        let saved = Saved::read(path, label)?;
        Ok(Some(Self { path: path.to_owned(), label: label.to_owned(), saved }))
    }

    pub fn text(&self) -> &str {
        &self.saved.text
    }

    pub fn line_at(&self, offset: usize) -> usize {
        line_at(self.text().as_bytes(), offset)
    }

    /// The action, and the text that it leaves.
    pub fn edit(
        &self,
        ours: &[Range<usize>],
        mut splices: Vec<Splice>,
    ) -> Result<(Action, String), NotOurs> {
        splices.sort_by_key(|splice| (splice.bytes.start, !splice.bytes.is_empty()));
        // Two removals may claim the same separator, and an insertion may fall inside a removal.
        let mut done = 0;
        for Splice { bytes, .. } in &mut splices {
            *bytes = bytes.start.max(done)..bytes.end.max(done);
            done = bytes.end;
        }
        self.require_ours(ours, splices.iter().map(|splice| splice.bytes.clone()))?;
        let action = self.action(Operation::Edit(self.saved.with(&splices)));
        Ok((action, spliced(self.text(), &splices)))
    }

    /// For a file in which nothing is ours: `new` must be its text with something added.
    pub fn extend_to(&self, new: &str) -> Result<Action, NotOurs> {
        let (mut splices, mut rest) = (Vec::new(), new);
        for (offset, own) in self.text().char_indices() {
            let (added, after) =
                rest.split_once(own).ok_or_else(|| NotOurs { line: self.line_at(offset) })?;
            if !added.is_empty() {
                splices.push(Splice { bytes: offset..offset, text: added.to_owned() });
            }
            rest = after;
        }
        let end = self.text().len();
        splices.push(Splice { bytes: end..end, text: rest.to_owned() });
        Ok(self.edit(&[], splices)?.0)
    }

    /// Makes these edits, as `cargo fix` would. One that overlaps an earlier one, or whose lines have
    /// changed since they were read, is left out. With the number made, unless that is none.
    pub fn fixed(&self, suggestions: &[&Suggestion]) -> Option<(Action, usize)> {
        let mut number = 0;
        let text = self.saved.own_text();
        let (lines, mut fix, mut made) = (Lines::of(&text), CodeFix::new(&text), HashSet::new());
        for Suggestion { title, replacements, .. } in suggestions {
            // Several workarounds may share one comment.
            let new = replacements.iter().filter(|own| !made.contains(own));
            let Some(parts) = new.map(|own| for_rustfix(own, &lines)).collect() else { continue };
            if fix.apply_solution(&Solution { message: title.clone(), replacements: parts }).is_ok()
            {
                made.extend(replacements);
                number += 1;
            }
        }
        let fixed = fix.finish().ok().filter(|fixed| *fixed != text)?;
        Some((self.action(Operation::Edit(self.saved.encode(&fixed))), number))
    }

    /// Puts the file back as it was read.
    pub fn restored(&self) -> Action {
        self.action(Operation::Edit(self.saved.bytes().to_vec()))
    }

    pub fn remove(&self, ours: &[Range<usize>]) -> Result<Action, NotOurs> {
        self.require_ours(ours, std::iter::once(0..self.text().len()))?;
        Ok(self.action(Operation::Remove))
    }

    /// The guard. White space between our bytes is nobody's.
    fn require_ours(
        &self,
        ours: &[Range<usize>],
        lost: impl Iterator<Item = Range<usize>>,
    ) -> Result<(), NotOurs> {
        let mut may_go: Vec<_> =
            self.text().bytes().map(|byte| byte.is_ascii_whitespace()).collect();
        for bytes in ours {
            may_go[bytes.clone()].fill(true);
        }
        match lost.flatten().find(|offset| !may_go[*offset]) {
            Some(offset) => Err(NotOurs { line: self.line_at(offset) }),
            None => Ok(()),
        }
    }

    fn action(&self, operation: Operation) -> Action {
        Action { path: self.path.clone(), label: self.label.clone(), operation }
    }
}

fn for_rustfix(replacement: &Replacement, lines: &Lines) -> Option<rustfix::Replacement> {
    let (range, text) = lines.find(replacement)?;
    let [start, end] =
        replacement.span().map(|Position { line, column }| LinePosition { line, column });
    let snippet = Snippet { file_name: String::new(), line_range: LineRange { start, end }, range };
    Some(rustfix::Replacement { snippet, replacement: text })
}

impl Action {
    /// For a path at which `UserFile::read` found nothing.
    pub fn create(path: &Path, label: &str, text: String) -> Self {
        Self { path: path.to_owned(), label: label.to_owned(), operation: Operation::Write(text) }
    }

    /// A snapshot is ours whole. Without a text, it is removed.
    pub(super) fn snapshot(root: &Path, path: PathBuf, text: Option<String>) -> Self {
        let operation = text.map_or(Operation::Remove, Operation::Write);
        Self { label: paths::label_within(root, &path), path, operation }
    }
}

/// Returns what it did, a line for each file.
pub fn apply(actions: &[Action]) -> Result<Vec<String>> {
    let mut paths = std::collections::BTreeSet::new();
    if let Some(second) = actions.iter().find(|action| !paths.insert(&action.path)) {
        let cause = format!("two settings would both write {}", second.label);
        return Err(Error::new(cause, "give each its own `path` in crd-check.toml"));
    }
    let act = |Action { path, label, operation }: &Action| {
        let verb = match operation {
            Operation::Remove => "removed",
            _ if path.exists() => "updated",
            _ => "created",
        };
        match operation {
            Operation::Write(text) => file::write(path, text)?,
            Operation::Edit(bytes) => file::rewrite(path, bytes)?,
            Operation::Remove => file::remove(path)?,
        }
        Ok(format!("{verb} {}", label.trim_start_matches("./")))
    };
    actions.iter().map(act).collect()
}
