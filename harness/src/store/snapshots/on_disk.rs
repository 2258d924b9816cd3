//! Our files in `snapshots/`, as they are now.

use std::{
    collections::{BTreeMap, BTreeSet},
    fs,
    io::Read,
    path::{Path, PathBuf},
};

use super::{
    FOLDER,
    format::{self, Unreadable},
};
use crate::{
    codec::file,
    diagnostic::{Error, Result},
    gather::git::Git,
    inventory::Inventory,
    model::crd::Crd,
    support::paths,
};

/// What there is for each CRD name.
pub type Snapshots = BTreeMap<String, Stored>;

#[derive(Default)]
pub struct Stored {
    pub accepted: Option<File>,
    pub pending: Option<File>,
}

pub struct File {
    pub crd: Result<Crd, Unreadable>,
    /// What cargo-insta makes of it.
    view: Option<InstaView>,
}

struct InstaView {
    input_file: Option<String>,
    body: String,
}

pub fn accepted_path(root: &Path, name: &str) -> PathBuf {
    root.join(FOLDER).join(format!("{name}.snap"))
}

pub fn pending_path(root: &Path, name: &str) -> PathBuf {
    root.join(FOLDER).join(format!("{name}.snap.new"))
}

/// A file is ours if it has our header.
/// A damaged one may have lost that, so a current CRD's name counts too.
pub fn read_all(root: &Path, inventory: &Inventory) -> Result<Snapshots> {
    let folder = root.join(FOLDER);
    let mut all = Snapshots::new();
    if !folder.exists() {
        return Ok(all);
    }
    for entry in fs::read_dir(&folder).map_err(|error| Error::io("read", &folder, &error))? {
        let path = entry.map_err(|error| Error::io("read", &folder, &error))?.path();
        let is_pending = paths::has_extension(&path, &["new"]);
        let accepted_path = if is_pending { path.with_extension("") } else { path.clone() };
        let Some(name) = format::crd_name(&accepted_path) else { continue };
        if !path.is_file() {
            continue;
        }
        let label = paths::label_within(root, &path);
        let text = file::read_text_as(&path, &label);
        let has_header = match &text {
            Ok(text) => format::has_our_header(text),
            Err(_) => format::has_our_header(&String::from_utf8_lossy(&opening_bytes(&path)?)),
        };
        if !has_header && inventory.get(name).is_none() {
            continue;
        }
        let file = match text {
            Ok(text) => File { crd: format::parse(&text, &label), view: insta_view(&path)? },
            Err(error) => File { crd: Err(Unreadable::Damaged(error)), view: None },
        };
        let stored = all.entry(name.to_owned()).or_default();
        if is_pending {
            stored.pending = Some(file);
        } else {
            stored.accepted = Some(file);
        }
    }
    Ok(all)
}

/// Without those that are damaged, which the review reports.
pub fn accepted_crds(snapshots: &Snapshots) -> impl Iterator<Item = &Crd> {
    snapshots.values().flat_map(|files| &files.accepted).flat_map(|file| &file.crd)
}

/// The snapshots of these CRDs in the last commit, where the work tree has others now.
/// Outside a repository there are none.
pub fn replaced_since_the_last_commit(root: &Path, names: BTreeSet<&str>) -> Vec<Crd> {
    let files = Vec::from_iter(names.iter().map(|name| format!("{FOLDER}/{name}.snap")));
    if files.is_empty() {
        return Vec::new();
    }
    let committed = Git::open(root).and_then(|git| git.read("HEAD", &files)).unwrap_or_default();
    let replaced = |(label, bytes): (&String, Option<Vec<u8>>)| {
        let bytes =
            bytes.filter(|bytes| fs::read(root.join(label)).ok().as_ref() != Some(bytes))?;
        format::parse(&file::decode(&bytes, label).ok()?, label).ok()
    };
    files.iter().zip(committed).filter_map(replaced).collect()
}

fn opening_bytes(path: &Path) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    let outcome = fs::File::open(path).and_then(|file| file.take(1024).read_to_end(&mut bytes));
    outcome.map_err(|error| Error::io("read", path, &error))?;
    Ok(bytes)
}

fn insta_view(path: &Path) -> Result<Option<InstaView>> {
    // insta prints advice about any other start, which it takes for a format of long ago.
    if !opening_bytes(path)?.starts_with(b"---") {
        return Ok(None);
    }
    let Ok(snapshot) = insta::Snapshot::from_file(path) else { return Ok(None) };
    let input_file = snapshot.metadata().input_file().map(str::to_owned);
    Ok(snapshot.as_text().map(|body| InstaView { input_file, body: body.to_string() }))
}

impl File {
    /// The Rust file that the snapshot was taken from.
    pub fn input_file(&self) -> Option<&str> {
        self.view.as_ref()?.input_file.as_deref()
    }

    /// Whether writing `text` would change nothing that a reviewer sees.
    pub fn already_holds(&self, text: &str) -> bool {
        self.view
            .as_ref()
            .is_some_and(|view| text.trim_end() == format::header(self.input_file()) + &view.body)
    }
}
