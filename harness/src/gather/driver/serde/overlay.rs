//! The copy of a member's source that names its resources to our macro. No line of it moves.

use std::{
    collections::BTreeMap,
    fs,
    ops::Range,
    path::{Component, Path, PathBuf},
};

use cargo_metadata::diagnostic::{Diagnostic, DiagnosticSpan};

use super::{Job, Unreached};
use crate::{
    diagnostic::{Error, Result},
    gather::{
        cargo::Workspace,
        source::{CallSite, Index},
    },
    support::paths,
};

/// What the copy calls a dependency whose types are included.
pub const INCLUDED: &str = "crd_check_included";

pub struct Overlay<'a> {
    job: &'a Job,
    workspace: &'a Workspace,
    pub calls: Vec<Call<'a>>,
    pub unreached: BTreeMap<String, Unreached>,
    /// Where each call stands in the copy, by the name that the compiler gives its file.
    written: Vec<(PathBuf, Range<usize>, &'a str)>,
}

#[derive(Hash)]
pub struct Call<'a> {
    /// Of a type or of a function.
    path: &'a str,
    macro_name: &'static str,
    /// Twins under opposite `cfg`s each have one.
    sites: Vec<CallSite>,
    /// What to try if that does not compile, last first.
    other_sites: Vec<CallSite>,
}

impl<'a> Overlay<'a> {
    pub fn plan(job: &'a Job, workspace: &'a Workspace, index: &Index) -> Self {
        let mut overlay = Self {
            job,
            workspace,
            calls: Vec::new(),
            unreached: BTreeMap::new(),
            written: Vec::new(),
        };
        let krate = index.crate_of(&job.package, &job.root_file);
        let compiled: Vec<_> = overlay.copied_files().map(|file| overlay.label(&file)).collect();
        let types = job.type_paths.iter().map(|path| (path, "expose"));
        let functions = job.functions.iter().map(|path| (path, "expose_conversion"));
        for (path, macro_name) in types.chain(functions) {
            let from_outside = |public: &String| CallSite {
                file: overlay.label(&job.root_file),
                offset: 0,
                name: format!(
                    "{INCLUDED}{}",
                    public[public.find("::").unwrap_or(0)..].replace("::", "::r#")
                ),
            };
            let mut other_sites = Vec::from_iter(
                job.included.get(path).into_iter().flatten().rev().map(from_outside),
            );
            let sites = match other_sites.pop() {
                Some(site) => vec![site],
                None => krate
                    .map(|krate| index.call_sites_for(krate, path, &compiled))
                    .unwrap_or_default(),
            };
            if sites.is_empty() {
                overlay.unreached.insert(path.clone(), Unreached::Nameless);
            } else {
                overlay.calls.push(Call { path, macro_name, sites, other_sites });
            }
        }
        overlay
    }

    /// A file that the source names by its full path is read where it is.
    fn copied_files(&self) -> impl Iterator<Item = PathBuf> {
        let is_root_relative = self.job.root_file.starts_with(&self.workspace.root);
        let files = self
            .job
            .inputs
            .files
            .iter()
            .filter(move |file| file.is_relative() || !is_root_relative);
        files.map(|file| self.workspace.root.join(file))
    }

    fn label(&self, file: &Path) -> String {
        paths::label_within(&self.workspace.root, &paths::tidy(file))
    }

    /// Returns the copy of the root file.
    pub fn write(&mut self) -> Result<PathBuf> {
        self.written.clear();
        for original in self.copied_files().collect::<Vec<_>>() {
            let (copy, label) = (copy_of(&self.job.folder, &original), self.label(&original));
            let mut bytes =
                fs::read(&original).map_err(|error| Error::io("read", &original, &error))?;
            if label == self.label(&self.job.root_file)
                || self.calls.iter().flat_map(|call| &call.sites).any(|site| site.file == label)
            {
                bytes =
                    self.with_calls(&String::from_utf8_lossy(&bytes), &label, &copy).into_bytes();
            }
            let folder = copy.parent().unwrap_or(&copy);
            fs::create_dir_all(folder)
                .and_then(|()| fs::write(&copy, bytes))
                .map_err(|error| Error::io("write", &copy, &error))?;
        }
        Ok(copy_of(&self.job.folder, &self.job.root_file))
    }

    fn with_calls(&mut self, original: &str, label: &str, copy: &Path) -> String {
        let original = &without_shebang(original.trim_start_matches('\u{feff}'));
        let mut insertions = Vec::new();
        for (number, call) in self.calls.iter().enumerate() {
            for CallSite { offset, name, .. } in call.sites.iter().filter(|site| site.file == label)
            {
                // After a last line that is a comment, the call needs a line of its own.
                let gap = if *offset == original.len() { '\n' } else { ' ' };
                insertions.push((
                    *offset,
                    format!(
                        "{gap}crd_check_serde::{}!(\"crd_check_{number}\", {name});",
                        call.macro_name
                    ),
                    call.path,
                ));
            }
        }
        insertions.sort();

        let name =
            copy.strip_prefix(copy_of(&self.job.folder, &self.workspace.root)).unwrap_or(copy);
        let is_root = label == self.label(&self.job.root_file);
        let mut text = String::from(if is_root { "#![no_main] " } else { "" });
        let mut done = 0;
        for (offset, call, path) in insertions {
            text += original.get(done..offset).unwrap_or_default();
            self.written.push((paths::tidy(name), text.len()..text.len() + call.len(), path));
            text += &call;
            done = offset;
        }
        text += original.get(done..).unwrap_or_default();
        if is_root {
            let symbols: Vec<_> =
                (0..self.calls.len()).map(|number| format!("crd_check_{number}")).collect();
            text += &format!("\ncrd_check_serde::main!({});\n", symbols.join(" "));
        }
        text
    }

    /// Moves each call that has an error to its next site, or drops it. Returns whether there was any.
    pub fn revise_calls_behind(&mut self, errors: &[Diagnostic]) -> bool {
        let mut failed = BTreeMap::new();
        for error in errors {
            if let Some(path) = error.spans.iter().find_map(|span| self.call_at(span)) {
                failed.entry(path).or_insert(&error.message);
            }
        }
        self.calls.retain_mut(|call| {
            let Some(message) = failed.get(call.path) else { return true };
            call.sites = Vec::from_iter(call.other_sites.pop());
            if call.sites.is_empty() {
                self.unreached
                    .insert(call.path.to_owned(), Unreached::CallFails(message.to_string()));
            }
            !call.sites.is_empty()
        });
        !failed.is_empty()
    }

    fn call_at(&self, span: &DiagnosticSpan) -> Option<&'a str> {
        let file = paths::tidy(Path::new(&span.file_name));
        let own = self
            .written
            .iter()
            .find(|(copy, bytes, _)| *copy == file && bytes.contains(&(span.byte_start as usize)));
        own.map(|(.., path)| *path).or_else(|| self.call_at(&span.expansion.as_ref()?.span))
    }

    pub fn drop_all(&mut self, why: &Unreached) {
        self.unreached.extend(self.calls.drain(..).map(|call| (call.path.to_owned(), why.clone())));
    }
}

/// Our attribute comes first in the root file, where a `#!` line must. So that line is blanked.
fn without_shebang(source: &str) -> String {
    let first_line = source.lines().next().unwrap_or_default();
    match first_line.strip_prefix("#!") {
        Some(rest) if !rest.trim_start().starts_with('[') => {
            " ".repeat(first_line.len()) + &source[first_line.len()..]
        }
        _ => source.to_owned(),
    }
}

/// The whole path is mirrored, so that `include_str!("../../..")` finds its file.
pub fn copy_of(jobs_folder: &Path, file: &Path) -> PathBuf {
    let below_the_top = paths::plain(file)
        .components()
        .filter(|component| matches!(component, Component::Normal(_) | Component::ParentDir));
    jobs_folder.join("source").join(below_the_top.collect::<PathBuf>())
}
