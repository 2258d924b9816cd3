//! Checks the example objects in some files.

use std::path::{Path, PathBuf};

use crate::{
    diagnostic::{Finding, Result},
    gather::{files, samples},
    rules::samples::Checker,
    support::paths,
};

#[derive(Default)]
pub struct Outcome {
    pub findings: Vec<Finding>,
    /// How many samples belong to the CRDs.
    pub matched: usize,
}

/// The files that an entry of `samples` names.
pub fn files_of(root: &Path, pattern: &str) -> Result<Vec<PathBuf>> {
    if root.join(pattern).exists() {
        samples::files_in(&root.join(pattern))
    } else {
        files::files_matching(root, pattern)
    }
}

/// Findings name the files from `root`.
pub fn check(root: &Path, files: &[PathBuf], checker: &mut Checker) -> Result<Outcome> {
    let mut outcome = Outcome::default();
    for file in files {
        samples::read(file, &paths::label_within(root, file), |sample| {
            if let Some(findings) = checker.check(&sample) {
                outcome.matched += 1;
                outcome.findings.extend(findings);
            } else {
                outcome.findings.extend(checker.near_miss(&sample));
            }
        })?;
    }
    Ok(outcome)
}
