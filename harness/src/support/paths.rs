//! Paths as reports write them.

use std::path::{Component, Path, PathBuf};

/// A path as reports write it, the same on every system.
pub fn label(path: &Path) -> String {
    if path == Path::new("-") {
        return STDIN_LABEL.to_owned();
    }
    plain(path).to_string_lossy().replace(std::path::MAIN_SEPARATOR, "/")
}

pub fn label_within(root: &Path, path: &Path) -> String {
    label(plain(path).strip_prefix(plain(root)).unwrap_or(path))
}

/// Without the prefix of a verbatim Windows path, as in `\\?\C:` or `//?/C:`, which only some tools write.
pub fn plain(path: &Path) -> &Path {
    let rest =
        path.to_str().and_then(|text| text.strip_prefix(r"\\?\").or(text.strip_prefix("//?/")));
    rest.filter(|rest| rest.get(1..2) == Some(":")).map_or(path, Path::new)
}

/// As `label_within`, with `..` for a path outside `root`.
pub fn label_from(root: &Path, path: &Path) -> String {
    let (root, path) = (plain(root), plain(path));
    let shared = root.ancestors().enumerate().find(|(_, folder)| path.starts_with(folder));
    let (steps_up, shared) = shared.unwrap_or((0, root));
    "../".repeat(steps_up) + &label_within(shared, path)
}

/// Without `..`, so that one file has one name. Links are not followed.
pub fn tidy(path: &Path) -> PathBuf {
    let mut tidy = PathBuf::new();
    for component in plain(path).components() {
        if component == Component::ParentDir && tidy.file_name().is_some() {
            tidy.pop();
        } else {
            tidy.push(component);
        }
    }
    tidy
}

pub fn join_labels(folder: &str, path: &str) -> String {
    label(&tidy(&Path::new(folder).join(path)))
}

pub fn has_extension(file: &Path, extensions: &[&str]) -> bool {
    file.extension()
        .is_some_and(|own| extensions.iter().any(|extension| own.eq_ignore_ascii_case(extension)))
}

pub const STDIN_LABEL: &str = "<stdin>";

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_verbatim_windows_path_is_the_same_file() {
        assert_eq!(
            label_within(Path::new("C:/api"), Path::new("//?/C:/api/src/lib.rs")),
            "src/lib.rs"
        );
        assert_eq!(label_from(Path::new("//?/C:/api"), Path::new("C:/chart")), "../chart");
        assert_eq!(tidy(Path::new("//?/C:/api/../lib.rs")), Path::new("C:/lib.rs"));
        assert_eq!(plain(Path::new("//?/UNC/host/share")), Path::new("//?/UNC/host/share"));
    }
}
