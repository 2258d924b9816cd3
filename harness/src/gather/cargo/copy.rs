//! A throw-away copy of a workspace, to build what must not be built in the user's tree.

use std::{
    fs,
    path::{Path, PathBuf},
};

use tempfile::TempDir;

use super::{CargoFlags, Original, Workspace};
use crate::{
    codec::file,
    diagnostic::{Error, Result},
    gather::files,
};

/// Every copy builds under this name.
/// Its files are always new, so cargo never reuses what it built for an earlier copy.
const SLOT: &str = "copy";

pub struct TempCopy {
    folder: TempDir,
    /// The copy of the repository, or of the workspace alone.
    pub top: PathBuf,
    /// The workspace's root, at or below `top`.
    pub root: PathBuf,
    _turn: fs::File,
}

impl TempCopy {
    /// With nothing in it yet. The workspace is to come at `prefix` below its top.
    pub fn empty(original: &Workspace, prefix: &Path) -> Result<Self> {
        let path = original.scratch.join("copy-lock");
        let turn = fs::create_dir_all(&original.scratch).and_then(|()| fs::File::create(&path));
        let turn = turn
            .and_then(|file| file.lock().map(|()| file))
            .map_err(|error| Error::io("lock", &path, &error))?;
        let folder = files::temporary_folder()?;
        let top = folder.path().join("tree");
        Ok(Self { root: top.join(prefix), top, folder, _turn: turn })
    }

    /// A place for a file that is no part of the copy.
    pub fn beside(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    /// The work tree as it is now.
    /// Links are followed, so that no edit of the copy can reach the original.
    pub fn of(original: &Workspace) -> Result<Self> {
        let copy = Self::empty(original, Path::new(""))?;
        let skipped = [original.metadata.target_directory.as_std_path(), &original.build_directory];
        files::copy_folder(&original.root, &copy.root, &skipped)
            .map_err(|error| Error::io("copy", &original.root, &error))?;
        Ok(copy)
    }

    /// The copy as a workspace that shares the original's compiled dependencies.
    pub fn open(&self, original: &Workspace) -> Result<Workspace> {
        self.take_the_toolchain_of(original)?;
        let manifest_path = Some(self.root.join("Cargo.toml"));
        // The selection is made later, once the flags fit the copy.
        let mut copy = Workspace::open(&CargoFlags {
            manifest_path: manifest_path.clone(),
            ..CargoFlags::default()
        })?;
        copy.flags = CargoFlags { manifest_path, locked: false, ..original.flags.clone() };
        let (scratch, build_directory) =
            (original.scratch.clone(), original.build_directory.clone());
        // A lockfile outside the copy is the user's, and the copy's build must not update it.
        if let Some(lockfile) =
            copy.cargo_config.lockfile.as_mut().filter(|file| !file.starts_with(&self.top))
        {
            *lockfile = self.root.join(super::lockfile::FILE);
        }
        // Without a lockfile of its own, it would get the newest of every dependency, and share none.
        if !copy.lockfile().exists() && original.lockfile().exists() {
            file::write(&copy.lockfile(), &file::read_text(&original.lockfile())?)?;
        }
        let original = Some(Original { root: original.root.clone(), slot: original.slot.clone() });
        Ok(Workspace { scratch, build_directory, slot: SLOT.to_owned(), original, ..copy })
    }

    /// With another compiler, nothing could be shared, and rustup would first download it.
    fn take_the_toolchain_of(&self, original: &Workspace) -> Result<()> {
        const NAMES: [&str; 2] = ["rust-toolchain", "rust-toolchain.toml"];
        let files_above = |folder: &Path| {
            Vec::from_iter(folder.ancestors().flat_map(|own| NAMES.map(|name| own.join(name))))
        };
        for own in files_above(&self.root).iter().filter(|own| own.starts_with(&self.top)) {
            file::remove(own)?;
        }
        match files_above(&original.folder).iter().find(|own| own.is_file()) {
            Some(todays) => file::write(&self.root.join(NAMES[0]), &file::read_text(todays)?),
            None => Ok(()),
        }
    }

    /// The error, with `name` in place of the copy's folder, which is another each time.
    pub fn explain(&self, error: Error, name: &str) -> Error {
        Error { cause: error.cause.replace(&*self.top.to_string_lossy(), name), ..error }
    }
}
