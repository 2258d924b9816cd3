//! Where a build's compiled crates are. Every path is one that cargo or the compiler named, so the
//! layout of the build directory does not matter.

use std::{
    collections::BTreeSet,
    path::{Path, PathBuf},
};

use crate::support::paths;

/// The files of each compiled crate.
#[derive(Default)]
pub struct Libraries(Vec<Vec<PathBuf>>);

impl Libraries {
    pub fn add(&mut self, files: impl IntoIterator<Item = impl Into<PathBuf>>) {
        self.0.push(files.into_iter().map(Into::into).collect());
    }

    /// The flags with which the compiler finds any of them. To a program of ours, even a member's
    /// direct dependencies are indirect, and `--extern` does not serve for those.
    pub fn search_flags(&self) -> Vec<String> {
        let folders = BTreeSet::from_iter(self.0.iter().flatten().filter_map(|file| file.parent()));
        folders.iter().map(|folder| format!("-Ldependency={}", folder.display())).collect()
    }

    /// The code and the metadata of the crate that `file` belongs to. Cargo may keep them apart,
    /// and gives a library only the metadata of its dependencies, where a program needs both.
    pub fn files_to_link(&self, file: &Path) -> BTreeSet<PathBuf> {
        let own = self.0.iter().find(|files| files.iter().any(|own| own == file));
        let parts =
            own.into_iter().flatten().filter(|own| paths::has_extension(own, &["rlib", "rmeta"]));
        parts.cloned().chain([file.to_owned()]).collect()
    }

    /// The flags that give a program the crate of `file` under this name.
    pub fn extern_flags(&self, name: &str, file: &Path) -> Vec<String> {
        self.files_to_link(file).iter().map(|file| extern_flag(name, file)).collect()
    }
}

pub fn extern_flag(name: &str, file: &Path) -> String {
    format!("--extern={name}={}", file.display())
}
