//! A file as text. Each write is atomic, so a killed run leaves the old file or the new.

use std::{
    fs,
    io::{self, Read, Write},
    path::Path,
};

use super::yaml::{self, MAX_FILE_BYTES};
use crate::{
    diagnostic::{Error, Result},
    support::paths::label,
};

/// The decoded text of a file, or of standard input for `-`.
pub fn read_text(path: &Path) -> Result<String> {
    read_text_as(path, &label(path))
}

/// `label` is the file's name in an error.
pub fn read_text_as(path: &Path, label: &str) -> Result<String> {
    let limit = MAX_FILE_BYTES as u64 + 1;
    let mut bytes = Vec::new();
    let outcome = if path == Path::new("-") {
        io::stdin().take(limit).read_to_end(&mut bytes)
    } else {
        fs::File::open(path).and_then(|file| file.take(limit).read_to_end(&mut bytes))
    };
    outcome.map_err(|error| Error::io("read", path, &error))?;
    decode(&bytes, label)
}

pub fn decode(bytes: &[u8], file: &str) -> Result<String> {
    if bytes.len() > MAX_FILE_BYTES {
        let cause =
            format!("{file}: the file is larger than the limit of {} MiB", MAX_FILE_BYTES >> 20);
        return Err(Error::new(cause, "split it into several files in a folder"));
    }
    yaml::decode(bytes).map_err(|flaw| flaw.in_file(file))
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
