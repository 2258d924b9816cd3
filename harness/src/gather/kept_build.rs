//! What is kept of the build of a commit. A commit never changes, so it is built once.

use std::{
    collections::BTreeMap,
    fs,
    hash::Hash,
    path::{Path, PathBuf},
};

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{Reach, Unreached, cargo::Workspace, driver, process, source::Watch};
use crate::{
    codec::file,
    diagnostic::{Error, Result},
};

/// For one workspace: the last release, a branch, and the ones before them.
const MAX_KEPT: usize = 4;
const INDEX: &str = "build.json";

#[derive(Serialize, Deserialize)]
pub struct KeptBuild {
    pub types: Vec<KeptType>,
    /// `None` unless all of them were rendered as they were shipped.
    pub crds: Option<Vec<Value>>,
}

#[derive(Serialize, Deserialize)]
pub struct KeptType {
    pub crd: String,
    pub versions: Vec<String>,
    pub path: String,
    pub watch: Watch,
    pub serde: Reach,
}

/// The folder for one build, under the target directory.
pub struct Shelf(PathBuf);

impl Shelf {
    /// `recipe` is all that decides the build, beside cargo's flags.
    pub fn of(workspace: &Workspace, recipe: &impl Hash) -> Self {
        let flags = &workspace.flags;
        let selection = (&flags.packages, flags.workspace, &flags.exclude);
        let features = (&flags.features, flags.all_features, flags.no_default_features);
        let ours = (env!("CARGO_PKG_VERSION"), driver::serde::RUNTIME);
        let name = process::fingerprint(&(recipe, selection, features, ours));
        Self(workspace.scratch.join("commits").join(&workspace.slot).join(name))
    }

    pub fn load(&self) -> Option<KeptBuild> {
        let build: KeptBuild = serde_json::from_slice(&fs::read(self.0.join(INDEX)).ok()?).ok()?;
        let is_whole =
            build.types.iter().flat_map(|own| &own.serde).all(|own| own.program().exists());
        is_whole.then_some(build)
    }

    /// Moves the programs here, before the next copy's build replaces them.
    pub fn keep(&self, mut build: KeptBuild) -> Result<KeptBuild> {
        self.make_room();
        fs::create_dir_all(&self.0).map_err(|error| Error::io("create", &self.0, &error))?;
        let mut moved = BTreeMap::<PathBuf, PathBuf>::new();
        for endpoint in build.types.iter_mut().flat_map(|own| &mut own.serde) {
            let program = endpoint.program().to_owned();
            if !moved.contains_key(&program) {
                let name = format!("serde-{}{}", moved.len(), std::env::consts::EXE_SUFFIX);
                take_out(&program, &self.0.join(&name))?;
                moved.insert(program.clone(), self.0.join(name));
            }
            endpoint.move_to(&moved[&program], &self.0);
        }
        // The cause may be the machine's, such as a full disk, so the next run tries again.
        if !build.types.iter().any(|own| matches!(own.serde, Err(Unreached::CrateFails(_)))) {
            file::write(&self.0.join(INDEX), &serde_json::to_string(&build).unwrap_or_default())?;
        }
        Ok(build)
    }

    /// Removes the oldest builds. One that cannot be removed only takes room.
    fn make_room(&self) {
        let entries =
            self.0.parent().and_then(|holder| fs::read_dir(holder).ok()).into_iter().flatten();
        let mut others = Vec::from_iter(entries.flatten().filter(|own| own.path() != self.0));
        others.sort_by_key(|own| own.metadata().and_then(|own| own.modified()).ok());
        for old in others.iter().rev().skip(MAX_KEPT - 1) {
            let _ = fs::remove_dir_all(old.path());
        }
    }
}

/// The rest of the program's folder is a copy of source that is gone.
fn take_out(program: &Path, to: &Path) -> Result<()> {
    fs::rename(program, to).map_err(|error| Error::io("write", to, &error))?;
    let _ = program.parent().map(fs::remove_dir_all);
    Ok(())
}
