//! A file as text. A write is atomic, so a killed run leaves the old file or the new.

use std::{
    fs,
    io::{self, Read, Write},
    path::Path,
};

use tempfile::NamedTempFile;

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
    decode(&read_bytes(path)?, label)
}

/// Stops one byte past the limit, which `decode` then names.
pub fn read_bytes(path: &Path) -> Result<Vec<u8>> {
    let limit = MAX_FILE_BYTES as u64 + 1;
    let mut bytes = Vec::new();
    let outcome = if path == Path::new("-") {
        io::stdin().take(limit).read_to_end(&mut bytes)
    } else {
        fs::File::open(path).and_then(|file| file.take(limit).read_to_end(&mut bytes))
    };
    outcome.map_err(|error| Error::io("read", path, &error))?;
    Ok(bytes)
}

pub fn decode(bytes: &[u8], file: &str) -> Result<String> {
    if bytes.len() > MAX_FILE_BYTES {
        let cause =
            format!("{file}: the file is larger than the limit of {} MiB", MAX_FILE_BYTES >> 20);
        return Err(Error::new(cause, "split it into several files in a folder"));
    }
    yaml::decode(bytes).map_err(|flaw| flaw.in_file(file))
}

/// Puts a new file at the path, in the place of any file or link that is there.
pub fn write(path: &Path, text: &str) -> Result<()> {
    let written =
        draft(path, text.as_bytes()).and_then(|draft| Ok(draft.persist(path).map(drop)?));
    written.map_err(|error| Error::io("write", path, &error))
}

/// Changes a file that exists, and keeps its owner and its links.
/// Where a new file could not have those, it is written in place, which is not atomic.
pub fn rewrite(path: &Path, bytes: &[u8]) -> Result<()> {
    let rewrite = || {
        let real = path.canonicalize()?;
        let draft = draft(&real, bytes)?;
        if can_stand_in(draft.as_file(), &fs::metadata(&real)?) {
            Ok(draft.persist(&real).map(drop)?)
        } else {
            fs::write(&real, bytes)
        }
    };
    rewrite().map_err(|error| Error::io("write", path, &error))
}

fn draft(path: &Path, bytes: &[u8]) -> io::Result<NamedTempFile> {
    let folder = path.parent().unwrap_or(Path::new("."));
    fs::create_dir_all(folder)?;
    // Made as an ordinary file would be, so that the umask decides its mode.
    let mut draft = tempfile::Builder::new()
        .prefix(".crd-check-")
        .suffix(".tmp")
        .make_in(folder, |path| fs::File::create_new(path))?;
    draft.write_all(bytes)?;
    if let Ok(existing) = fs::metadata(path) {
        draft.as_file().set_permissions(existing.permissions())?;
    }
    Ok(draft)
}

/// Gives the draft the original's owner, if it can.
#[cfg(unix)]
fn can_stand_in(draft: &fs::File, original: &fs::Metadata) -> bool {
    use std::os::unix::fs::{MetadataExt, fchown};

    original.nlink() == 1 && fchown(draft, Some(original.uid()), Some(original.gid())).is_ok()
}

#[cfg(not(unix))]
fn can_stand_in(_: &fs::File, _: &fs::Metadata) -> bool {
    true
}

pub fn remove(path: &Path) -> Result<()> {
    match fs::remove_file(path) {
        Err(error) if error.kind() != io::ErrorKind::NotFound => {
            Err(Error::io("remove", path, &error))
        }
        _ => Ok(()),
    }
}
