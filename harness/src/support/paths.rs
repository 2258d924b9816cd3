//! Paths as reports write them.

use std::path::{Path, PathBuf};

/// A path as reports write it, the same on every system.
pub fn label(path: &Path) -> String {
    if path == Path::new("-") {
        return STDIN_LABEL.to_owned();
    }
    path.to_string_lossy().replace(std::path::MAIN_SEPARATOR, "/")
}

pub fn label_within(root: &Path, path: &Path) -> String {
    label(path.strip_prefix(root).unwrap_or(path))
}

/// As `label_within`, with `..` for a path outside `root`.
pub fn label_from(root: &Path, path: &Path) -> String {
    let shared = root.ancestors().enumerate().find(|(_, folder)| path.starts_with(folder));
    let (steps_up, shared) = shared.unwrap_or((0, root));
    "../".repeat(steps_up) + &label_within(shared, path)
}

/// Without `..`, so that one file has one name. Links are not followed.
pub fn tidy(path: &Path) -> PathBuf {
    let mut tidy = PathBuf::new();
    for component in path.components() {
        if component != std::path::Component::ParentDir || !tidy.pop() {
            tidy.push(component);
        }
    }
    tidy
}

pub fn has_extension(file: &Path, extensions: &[&str]) -> bool {
    file.extension()
        .is_some_and(|own| extensions.iter().any(|extension| own.eq_ignore_ascii_case(extension)))
}

pub const STDIN_LABEL: &str = "<stdin>";
