//! GitHub knows a file by its path in the repository, wherever the workspace is in it.

use std::path::{Path, PathBuf};

use crate::{
    diagnostic::{Error, Result},
    gather::git,
    model::crd::Location,
    support::paths,
    triage::Triaged,
};

#[derive(Default)]
pub struct Repository {
    /// The top of the work tree, if there is one.
    pub top: Option<PathBuf>,
    /// What the findings' files are relative to.
    pub folder: PathBuf,
    /// Stands for the place of a finding that has none.
    pub main_file: String,
}

impl Repository {
    pub fn of(folder: &Path, main_file: &str) -> Self {
        Self {
            top: git::work_tree_of(folder).map(Path::to_owned),
            folder: folder.to_owned(),
            main_file: main_file.to_owned(),
        }
    }

    /// For a command that names its files from the current folder.
    pub fn here(main_file: &Path) -> Result<Self> {
        let here =
            std::env::current_dir().map_err(|error| Error::io("find", Path::new("."), &error))?;
        Ok(Self::of(&here, &paths::label(main_file)))
    }

    pub fn path_of(&self, location: &Location) -> String {
        let file = paths::tidy(&self.folder.join(&location.file));
        match self.top.as_ref().and_then(|top| file.strip_prefix(top).ok()) {
            Some(within) if location.file != paths::STDIN_LABEL => paths::label(within),
            _ => location.file.clone(),
        }
    }

    /// A dependency's line may be outside the repository, where nothing can be annotated.
    /// The field that brings it in is not.
    pub fn within_reach<'a>(&self, location: &'a Location, finding: &'a Triaged) -> &'a Location {
        let is_outside = Path::new(&self.path_of(location)).is_absolute();
        match finding.cause.as_ref().and_then(|cause| cause.import.as_ref()) {
            Some(import) if is_outside => &import.location,
            _ => location,
        }
    }
}
