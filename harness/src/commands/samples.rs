//! Checks the example objects in some files.

use std::path::Path;

use crate::{
    codec::file,
    diagnostic::{Finding, Result},
    gather::{
        files::{self, Listing},
        samples,
    },
    rules::objects::samples::Checker,
    support::paths,
};

#[derive(Default)]
pub struct Checked {
    pub findings: Vec<Finding>,
    /// How many samples belong to the CRDs.
    pub matched: usize,
}

/// The files that an entry of `samples` names.
pub fn files_of(root: &Path, pattern: &str) -> Result<Listing> {
    if root.join(pattern).exists() {
        return files_in(&root.join(pattern));
    }
    Ok(Listing { files: files::files_matching(root, pattern)?, passed_over: Vec::new() })
}

/// `path` itself, or the files below it that can hold samples.
pub fn files_in(path: &Path) -> Result<Listing> {
    files::listing(path, samples::can_hold_samples)
}

/// Findings name the files from `root`.
pub fn check(root: &Path, listing: &Listing, checker: &mut Checker) -> Result<Checked> {
    let mut outcome = Checked::default();
    for file in &listing.files {
        samples::read(file, &paths::label_within(root, file), |sample| {
            if let Some(findings) = checker.check(&sample) {
                outcome.matched += 1;
                outcome.findings.extend(findings);
            } else {
                outcome.findings.extend(checker.near_miss(&sample));
            }
        })?;
    }
    for path in &listing.passed_over {
        if let Ok(text) = file::read_text(path) {
            outcome.findings.extend(checker.passed_over(&text, &paths::label_within(root, path)));
        }
    }
    Ok(outcome)
}
