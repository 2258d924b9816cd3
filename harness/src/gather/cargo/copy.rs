//! A throw-away copy of a workspace, to build what must not be built in the user's tree.

use std::{
    fs,
    path::{Path, PathBuf},
};

use tempfile::TempDir;

use super::{CargoFlags, Workspace};
use crate::{
    diagnostic::{Error, Result},
    gather::files,
};

/// Every copy builds under this name.
/// Its files are always new, so cargo never reuses what it built for an earlier copy.
pub const SLOT: &str = "copy";

pub struct TempCopy {
    folder: TempDir,
    /// The workspace's root within it.
    pub root: PathBuf,
    _turn: fs::File,
}

impl TempCopy {
    /// An empty folder, with the workspace to come at `prefix` within it.
    pub fn empty(original: &Workspace, prefix: &Path) -> Result<Self> {
        let path = original.scratch.join("copy-lock");
        let turn = fs::create_dir_all(&original.scratch).and_then(|()| fs::File::create(&path));
        let turn = turn
            .and_then(|file| file.lock().map(|()| file))
            .map_err(|error| Error::io("lock", &path, &error))?;
        let folder = TempDir::with_prefix("crd-check-")
            .map_err(|error| Error::io("write to", &std::env::temp_dir(), &error))?;
        Ok(Self { root: folder.path().join(prefix), folder, _turn: turn })
    }

    pub fn folder(&self) -> &Path {
        self.folder.path()
    }

    /// The work tree as it is now.
    /// Links are followed, so that no edit of the copy can reach the original.
    pub fn of(original: &Workspace) -> Result<Self> {
        let copy = Self::empty(original, Path::new("workspace"))?;
        let skipped = [original.metadata.target_directory.as_std_path(), &original.build_directory];
        files::copy_folder(&original.root, &copy.root, &skipped)
            .map_err(|error| Error::io("copy", &original.root, &error))?;
        Ok(copy)
    }

    /// The copy as a workspace that shares the original's compiled dependencies.
    pub fn open(&self, original: &Workspace) -> Result<Workspace> {
        let flags = CargoFlags {
            manifest_path: Some(self.root.join("Cargo.toml")),
            locked: false,
            ..original.flags.clone()
        };
        let (scratch, build_directory) =
            (original.scratch.clone(), original.build_directory.clone());
        let mut copy = Workspace::open(&flags)?;
        // A lockfile outside the copy is the user's, and the copy's build must not update it.
        if let Some(lockfile) =
            copy.cargo_config.lockfile.as_mut().filter(|file| !file.starts_with(self.folder()))
        {
            *lockfile = self.root.join(super::lockfile::FILE);
        }
        Ok(Workspace { scratch, build_directory, slot: SLOT.to_owned(), ..copy })
    }
}
