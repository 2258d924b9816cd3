//! Acting: the only code that changes a file. Each change is atomic, so a killed run leaves the old or the new.

use std::{
    fs,
    io::{self, Write},
    path::{Path, PathBuf},
};

use crate::{
    diagnostic::error::{Error, Result},
    input,
};

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Action {
    Write(PathBuf, String),
    Remove(PathBuf),
}

/// Returns what it did, a line for each file.
pub fn apply(root: &Path, actions: &[Action]) -> Result<Vec<String>> {
    let act = |action: &Action| {
        let (verb, path) = match action {
            Action::Write(path, text) => {
                let verb = if path.exists() { "updated" } else { "created" };
                write(path, text).map(|()| (verb, path))?
            }
            Action::Remove(path) => remove(path).map(|()| ("removed", path))?,
        };
        Ok(format!("{verb} {}", input::label_within(root, path)))
    };
    actions.iter().map(act).collect()
}

pub fn write(path: &Path, text: &str) -> Result<()> {
    let replace = || {
        let folder = path.parent().unwrap_or(Path::new("."));
        fs::create_dir_all(folder)?;
        // Made as an ordinary file would be, so that the umask decides its mode.
        let mut draft = tempfile::Builder::new()
            .prefix(".crd-check-")
            .suffix(".tmp")
            .make_in(folder, |path| fs::File::create_new(path))?;
        draft.write_all(text.as_bytes())?;
        if let Ok(existing) = fs::metadata(path) {
            draft.as_file().set_permissions(existing.permissions())?;
        }
        draft.persist(path).map(drop).map_err(|error| error.error)
    };
    replace().map_err(|error| Error::io("write", path, &error))
}

pub fn remove(path: &Path) -> Result<()> {
    match fs::remove_file(path) {
        Err(error) if error.kind() != io::ErrorKind::NotFound => {
            Err(Error::io("remove", path, &error))
        }
        _ => Ok(()),
    }
}
