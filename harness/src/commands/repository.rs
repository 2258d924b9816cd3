//! Where the files that a report names are in their repository.

use std::path::Path;

use crate::{
    diagnostic::{Error, Result},
    gather::git,
    report::Repository,
    support::paths,
};

pub fn of(folder: &Path, main_file: &str) -> Repository {
    Repository {
        top: git::work_tree_of(folder).map(Path::to_owned),
        folder: folder.to_owned(),
        main_file: main_file.to_owned(),
    }
}

/// For a command that names its files from the current folder.
pub fn here(main_file: &Path) -> Result<Repository> {
    let here =
        std::env::current_dir().map_err(|error| Error::io("find", Path::new("."), &error))?;
    Ok(of(&here, &paths::label(main_file)))
}
