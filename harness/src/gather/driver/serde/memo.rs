//! Remembers what sending objects to a program found, so that an idle check need not send them again.
//!
//! A result is kept with a fingerprint of all that we know it to depend on. That leaves out the
//! files that the user's code reads when it runs, so the release gate starts with `forget`.

use std::{collections::BTreeMap, env, fs, hash::Hash, path::PathBuf, sync::atomic::Ordering};

use serde::{Serialize, de::DeserializeOwned};

use super::Endpoint;
use crate::{
    codec::file,
    diagnostic::Result,
    gather::{
        cargo::Workspace,
        driver::{load, modified, save},
        process,
    },
};

impl Endpoint {
    /// The last result of the experiment with this `name`, if it had the same `inputs`, program,
    /// environment and crd-check. Otherwise it is run.
    pub fn recall_or_run<T: Serialize + DeserializeOwned>(
        &self,
        name: impl Hash,
        inputs: impl Hash,
        experiment: impl FnOnce() -> T,
    ) -> T {
        let Ok(checker) = env::current_exe() else { return experiment() };
        let file = self.memos.join(process::fingerprint(&(&checker, name)));
        let made_from = process::fingerprint(&(
            inputs,
            (&self.program, modified(&self.program), self.index, self.timeout),
            (BTreeMap::from_iter(env::vars_os()), &self.variables),
            modified(&checker),
        ));
        if let Some((earlier, result)) = load::<Option<(String, T)>>(&file)
            && earlier == made_from
        {
            return result;
        }
        let result = experiment();
        if !self.has_failed.load(Ordering::Relaxed) {
            // Without the file, the next check only takes longer.
            let _ = save(&file, &(made_from, &result));
        }
        result
    }
}

/// Every experiment of the workspace is run again when it is next asked for.
pub fn forget(workspace: &Workspace) -> Result<()> {
    let memos = fs::read_dir(folder(workspace)).into_iter().flatten().flatten();
    memos.map(|memo| memo.path()).try_for_each(|memo| file::remove(&memo))
}

pub(super) fn folder(workspace: &Workspace) -> PathBuf {
    workspace.scratch.join("memos").join(&workspace.slot)
}
