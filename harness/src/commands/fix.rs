//! `--fix`: makes the edits that are certain, and checks again.

use std::{collections::BTreeMap, path::Path};

use crate::{
    diagnostic::{Error, Group, Result, Severity},
    facts::Flags,
    gather::{
        Progress,
        cargo::{self, Workspace},
        git::{self, Git},
    },
    report::Report,
    store::{
        action::{self, UserFile},
        snapshots::Mode,
    },
    support::{
        grouping::{distinct, group},
        prose::count,
    },
};

/// One edit can hide or bring up another. `cargo fix` stops after as many rounds.
const MAX_ROUNDS: usize = 4;

const BY_HAND: &str = "run the check without `--fix`, and make the edits that it shows by hand";

#[derive(Clone, Copy, PartialEq)]
pub enum Uncommitted {
    Refuse,
    Edit,
}

pub fn run(
    flags: &Flags,
    uncommitted: Uncommitted,
    check: &dyn Fn(Mode) -> Result<Report>,
    progress: Progress,
) -> Result<Report> {
    let root = &Workspace::open(&flags.cargo)?.root;
    let mut fixer = Fixer { flags, root, uncommitted, progress, fixed: BTreeMap::new() };
    if let Err(error) = fixer.fix(|| check(Mode::ReadOnly)) {
        let taken_back = action::apply(&Vec::from_iter(
            fixer.fixed.values().map(|own| own.original.restored()),
        ))?;
        if taken_back.is_empty() {
            return Err(error);
        }
        let cause = format!("every edit was taken back, since {}", error.cause);
        return Err(Error::new(cause, BY_HAND));
    }
    let mut report = check(Mode::as_insta_would(root)?.without_accepting())?;
    report.changes.extend(
        fixer
            .fixed
            .iter()
            .map(|(file, own)| format!("fixed {file} ({})", count(own.edits, "edit"))),
    );
    Ok(report)
}

struct Fixer<'a> {
    flags: &'a Flags,
    root: &'a Path,
    uncommitted: Uncommitted,
    progress: Progress<'a>,
    /// By label.
    fixed: BTreeMap<String, FixedFile>,
}

struct FixedFile {
    original: UserFile,
    edits: usize,
}

impl Fixer<'_> {
    fn fix(&mut self, check: impl Fn() -> Result<Report>) -> Result<()> {
        let mut report = check()?;
        self.refuse_uncommitted(&report)?;
        let failures = failures_to_render(&report);
        let edits_rust = report.certain_edits().iter().any(|edit| edit.file.ends_with(".rs"));
        let did_compile = edits_rust && self.compiles()?;
        for _ in 0..MAX_ROUNDS {
            if !self.make_edits(&report)? {
                break;
            }
            report = check()?;
            self.refuse_uncommitted(&report)?;
        }
        if failures_to_render(&report) > failures {
            return Err(Error::new("a CRD no longer renders", BY_HAND));
        }
        if did_compile && !self.compiles()? {
            return Err(Error::new("the workspace no longer builds", BY_HAND));
        }
        Ok(())
    }

    /// Returns whether any could be made.
    fn make_edits(&mut self, report: &Report) -> Result<bool> {
        let mut actions = Vec::new();
        for (label, edits) in
            group(report.certain_edits().into_iter().map(|edit| (&edit.file, edit)))
        {
            let Some(path) = git::inside_the_repository(self.root, label) else { continue };
            let Some(original) = UserFile::read(&path, label)? else { continue };
            let Some((action, number)) = original.fixed(&edits) else { continue };
            actions.push(action);
            self.fixed.entry(label.clone()).or_insert(FixedFile { original, edits: 0 }).edits +=
                number;
        }
        Ok(!action::apply(&actions)?.is_empty())
    }

    fn refuse_uncommitted(&self, report: &Report) -> Result<()> {
        if self.uncommitted == Uncommitted::Edit {
            return Ok(());
        }
        let files = distinct(report.certain_edits().into_iter().map(|edit| &edit.file));
        files
            .into_iter()
            .filter(|file| !self.fixed.contains_key(*file))
            .try_for_each(|file| require_committed(self.root, file))
    }

    fn compiles(&self) -> Result<bool> {
        cargo::check::run(&self.flags.cargo, &|_| {}, self.progress)
    }
}

fn require_committed(root: &Path, label: &str) -> Result<()> {
    let path = git::inside_the_repository(root, label).unwrap_or_else(|| root.join(label));
    // The file's own folder finds its repository, which may be a submodule.
    let cause = match Git::open(path.parent().unwrap_or(root)) {
        Ok(git) if git.has_committed(&path)? => return Ok(()),
        Ok(_) => format!("`--fix` would edit {label}, which has uncommitted changes"),
        Err(_) => format!("`--fix` would edit {label}, which is not in a git repository"),
    };
    Err(Error::new(cause, "commit it first, or add `--allow-dirty`"))
}

fn failures_to_render(report: &Report) -> usize {
    let of_rendering = report.findings.iter().filter(|finding| finding.rule.group == Group::Render);
    of_rendering.filter(|finding| finding.severity == Severity::Error).count()
}
