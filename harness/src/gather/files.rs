//! Finds the files that the user names, and reads the CRDs in them.

use std::{
    env, fs, io,
    path::{Path, PathBuf},
};

use tempfile::TempDir;
use walkdir::WalkDir;

use crate::{
    codec::{
        documents::{self, CRD_KIND},
        file::read_text,
        yaml::outline::Syntax,
    },
    config::glob::FileGlob,
    diagnostic::{Error, Result},
    model::crd::{Crd, Origin},
    support::paths::{has_extension, label, label_within},
};

/// Every CRD in a file, a folder or `-`. Finding none is an error: an empty comparison would pass.
pub fn read_crds(path: &Path) -> Result<Vec<Crd>> {
    let mut crds = Vec::new();
    for file in files_in(path)? {
        let text = read_text(&file)?;
        // A folder may hold any kind of YAML beside its CRDs.
        if file != path && !text.contains(CRD_KIND) {
            continue;
        }
        let syntax = documents::syntax_of(&text, syntax_by_place(&file));
        crds.extend(documents::read_crds(&text, &label(&file), syntax)?);
    }
    if crds.is_empty() {
        let next_step =
            "name a file or folder that holds a document with `kind: CustomResourceDefinition`";
        let cause = "no CRD (CustomResourceDefinition) was found here";
        return Err(if path.is_dir() {
            Error::new(format!("{}: {cause}", label(path)), next_step)
        } else {
            Error::at(&label(path), 1, cause, next_step)
        });
    }
    Ok(crds)
}

/// One side of a comparison. A CRD may be there twice only if both copies say the same.
pub fn read_distinct_crds(path: &Path) -> Result<Vec<Crd>> {
    let mut crds = read_crds(path)?;
    let refuse = |crd: &Crd, cause: String, next_step| {
        let at = crd.origin.as_ref().map(Origin::location);
        Err(at.map_or(Error::new(&cause, next_step), |at| {
            Error::at(&at.file, at.line, &cause, next_step)
        }))
    };
    if let Some(crd) = crds.iter().find(|crd| crd.name.is_empty() || crd.versions.is_empty()) {
        return refuse(
            crd,
            "the CRD has no name or no versions, so it cannot be compared".into(),
            "it may be truncated; `cargo crd-check lint` says more",
        );
    }
    crds.sort_by(|a, b| a.name.cmp(&b.name));
    if let Some([first, second]) = crds.windows(2).find(|pair| {
        pair[0].name == pair[1].name && pair[0].normal["spec"] != pair[1].normal["spec"]
    }) {
        let other = first.origin.as_ref().map_or("", |origin| &origin.file);
        return refuse(
            second,
            format!("`{}` is also in {other}, and the two differ", first.name),
            "name only one of them",
        );
    }
    crds.dedup_by(|a, b| a.name == b.name);
    Ok(crds)
}

/// What is in a folder.
#[derive(Default)]
pub struct Listing {
    /// Sorted.
    pub files: Vec<PathBuf>,
    /// Files that were not asked for, and folders that were not entered.
    pub passed_over: Vec<PathBuf>,
}

/// `path` itself, or the YAML, JSON and snapshot files below it, sorted.
pub fn files_in(path: &Path) -> Result<Vec<PathBuf>> {
    Ok(listing(path, can_hold_objects)?.files)
}

/// `path` itself, or the wanted files below it.
pub fn listing(path: &Path, is_wanted: fn(&Path) -> bool) -> Result<Listing> {
    if !path.is_dir() {
        return Ok(Listing { files: vec![path.to_owned()], passed_over: Vec::new() });
    }
    let Listing { mut files, mut passed_over } = list(path)?;
    passed_over.extend(files.extract_if(.., |file| !is_wanted(file)));
    passed_over.sort();
    Ok(Listing { files, passed_over })
}

pub fn can_hold_objects(file: &Path) -> bool {
    has_extension(file, &["yaml", "yml", "json", "jsonl", "ndjson", "snap"])
}

/// The files whose path within the workspace fits a pattern from the settings.
pub fn files_matching(root: &Path, pattern: &str) -> Result<Vec<PathBuf>> {
    let pattern = pattern.trim_start_matches("./");
    let fixed = &pattern[..pattern.find(['*', '{']).unwrap_or(0)];
    let folder = root.join(fixed.rsplit_once('/').map_or("", |(folder, _)| folder));
    let glob = FileGlob::new(pattern).map_err(|flaw| {
        Error::new(
            format!("crd-check.toml: the glob `{pattern}` is malformed: {flaw}"),
            "correct it",
        )
    })?;
    let mut files = if folder.is_dir() { files_below(&folder)? } else { Vec::new() };
    files.retain(|file| glob.matches(&label_within(root, file)));
    Ok(files)
}

/// Every file below a folder, sorted.
/// Hidden folders, build output and links to folders are passed over.
pub fn files_below(folder: &Path) -> Result<Vec<PathBuf>> {
    Ok(list(folder)?.files)
}

fn list(folder: &Path) -> Result<Listing> {
    let mut listing = Listing::default();
    let mut entries = WalkDir::new(folder).min_depth(1).sort_by_file_name().into_iter();
    while let Some(entry) = entries.next() {
        let entry = entry.map_err(|error| Error::io("read", folder, &error.into()))?;
        let is_hidden = entry.file_name().to_string_lossy().starts_with('.');
        if !entry.path().is_dir() {
            listing.files.push(entry.into_path());
        } else if entry.path_is_symlink() {
            listing.passed_over.push(entry.into_path());
        } else if is_hidden || is_generated(entry.path()) {
            entries.skip_current_dir();
            listing.passed_over.push(entry.into_path());
        }
    }
    Ok(listing)
}

pub fn is_generated(folder: &Path) -> bool {
    folder.join("CACHEDIR.TAG").exists() || folder.ends_with("node_modules")
}

/// Helm installs the files there as they are.
pub fn is_in_a_charts_crds(file: &Path) -> bool {
    is_in_a_charts("crds", file)
}

pub fn is_installed_by_helm(file: &Path) -> bool {
    syntax_by_place(file).is_some()
}

/// `None` outside a chart's `templates/` and `crds/`.
pub fn syntax_by_place(file: &Path) -> Option<Syntax> {
    if is_in_a_charts("templates", file) {
        Some(Syntax::Template)
    } else {
        is_in_a_charts_crds(file).then_some(Syntax::Plain)
    }
}

fn is_in_a_charts(name: &str, file: &Path) -> bool {
    file.ancestors()
        .any(|folder| folder.ends_with(name) && folder.with_file_name("Chart.yaml").exists())
}

/// It is removed when it is dropped.
pub fn temporary_folder() -> Result<TempDir> {
    TempDir::with_prefix("crd-check-")
        .map_err(|error| Error::io("write to", &env::temp_dir(), &error))
}

/// Links are followed. Git's folder and build output are left out.
pub fn copy_folder(from: &Path, to: &Path, skipped: &[&Path]) -> io::Result<()> {
    let is_skipped = |path: &Path| {
        path != from && (path.ends_with(".git") || is_generated(path) || skipped.contains(&path))
    };
    for entry in WalkDir::new(from)
        .follow_links(true)
        .into_iter()
        .filter_entry(|entry| !is_skipped(entry.path()))
    {
        let entry = match entry {
            Ok(entry) => entry,
            // A link that leads nowhere, or in a circle, has nothing to copy.
            Err(error) if error.path().is_some_and(Path::is_symlink) => continue,
            Err(error) => return Err(error.into()),
        };
        let destination = to.join(entry.path().strip_prefix(from).map_err(io::Error::other)?);
        if entry.file_type().is_dir() {
            fs::create_dir_all(destination)?;
        } else if entry.file_type().is_file() {
            // `fs::copy` may keep the old modification time, which cargo would take for no change.
            io::copy(&mut fs::File::open(entry.path())?, &mut fs::File::create(destination)?)?;
        }
    }
    Ok(())
}
