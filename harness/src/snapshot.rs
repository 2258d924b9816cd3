//! The snapshot files: insta's text format, holding one CRD in normal form.

use std::{
    collections::BTreeMap,
    fs,
    path::{Path, PathBuf},
};

use crate::{
    crd::Crd,
    error::{Error, Result},
    formats, input, yaml,
};

pub const FOLDER: &str = "snapshots";

const FORMAT: u32 = 1;
const DESCRIPTION: &str = "crd-check snapshot, format";
const REPAIR: &str = "restore it from git, or write it again with `crd-check --accept`";

/// What is on disk for one CRD name.
#[derive(Default)]
pub struct Stored {
    pub accepted: Option<Result<Crd>>,
    /// What cargo-insta makes of the accepted and of the pending file.
    accepted_view: Option<InstaView>,
    pending_view: Option<InstaView>,
    pub has_pending: bool,
}

struct InstaView {
    input_file: Option<String>,
    body: String,
}

impl Stored {
    /// The Rust file that the snapshot was taken from.
    pub fn input_file(&self) -> Option<&str> {
        self.accepted_view.as_ref()?.input_file.as_deref()
    }

    /// Whether writing `text` would change nothing that a reviewer sees.
    pub fn already_holds(&self, text: &str, pending: bool) -> bool {
        let view = if pending { &self.pending_view } else { &self.accepted_view };
        view.as_ref()
            .is_some_and(|view| text.trim_end() == format!("{}{}", header(view.input_file.as_deref()), view.body))
    }
}

/// `None` for a name that is no CRD's, so that no name can lead out of the folder.
pub fn path(root: &Path, name: &str, pending: bool) -> Option<PathBuf> {
    is_crd_name(name).then(|| root.join(FOLDER).join(format!("{name}.snap{}", if pending { ".new" } else { "" })))
}

/// The CRD that an accepted snapshot is named after. insta's own snapshots have names that no CRD can have.
pub fn crd_name(file: &Path) -> Option<&str> {
    file.file_name()?.to_str()?.strip_suffix(".snap").filter(|name| is_crd_name(name))
}

fn is_crd_name(name: &str) -> bool {
    name.contains('.') && formats::is_dns_subdomain(name)
}

pub fn read_all(root: &Path) -> Result<BTreeMap<String, Stored>> {
    let folder = root.join(FOLDER);
    let mut all: BTreeMap<String, Stored> = BTreeMap::new();
    if !folder.exists() {
        return Ok(all);
    }
    for entry in fs::read_dir(&folder).map_err(|error| Error::io("read", &folder, &error))? {
        let file = entry.map_err(|error| Error::io("read", &folder, &error))?.path();
        let is_pending = input::has_extension(&file, &["new"]);
        let accepted_file = if is_pending { file.with_extension("") } else { file.clone() };
        let Some(name) = crd_name(&accepted_file) else { continue };
        let is_within_limits = fs::metadata(&file).is_ok_and(|it| it.len() <= yaml::MAX_FILE_BYTES as u64);
        let bytes = is_within_limits.then(|| fs::read(&file).ok()).flatten().unwrap_or_default();
        // insta prints advice about any other start, which it takes for a format of long ago.
        let by_insta = bytes.starts_with(b"---").then(|| insta::Snapshot::from_file(&file).ok()).flatten();
        if by_insta.as_ref().is_some_and(|snapshot| snapshot.metadata().source().is_some()) {
            continue;
        }
        let view = by_insta.and_then(|snapshot| {
            Some(InstaView {
                input_file: snapshot.metadata().input_file().map(str::to_owned),
                body: snapshot.as_text()?.to_string(),
            })
        });
        let stored = all.entry(name.to_owned()).or_default();
        if is_pending {
            (stored.has_pending, stored.pending_view) = (true, view);
        } else {
            let label = input::label_within(root, &file);
            let text = if is_within_limits { input::decode(bytes, &label) } else { input::read_text(&file) };
            (stored.accepted, stored.accepted_view) = (Some(text.and_then(|text| parse(&text, &label))), view);
        }
    }
    Ok(all)
}

pub fn parse(text: &str, file: &str) -> Result<Crd> {
    if let Some(format) = format_of(text).filter(|format| *format > FORMAT) {
        return Err(Error::at(file, 2, format!("{NEWER_FORMAT} {format}"), "upgrade crd-check"));
    }
    let mut crds = input::plain_crds(text, file)
        .map_err(|error| Error::new(error.cause, format!("{}, or {REPAIR}", error.next_step)))?;
    match (crds.pop(), crds.is_empty()) {
        (Some(crd), true) if crd.versions.is_empty() => Err(Error::at(
            file,
            text.lines().count(),
            "the snapshot's CRD has no versions; it may be truncated",
            REPAIR,
        )),
        (Some(crd), true) => Ok(crd),
        _ => Err(Error::at(file, 1, "the snapshot is corrupt: it does not hold exactly one CRD", REPAIR)),
    }
}

const NEWER_FORMAT: &str = "the snapshot is from a later crd-check: it has the format";

/// Such a file is not corrupt, and must not be written over.
pub fn is_from_a_later_release(error: &Error) -> bool {
    error.cause.contains(NEWER_FORMAT)
}

fn format_of(text: &str) -> Option<u32> {
    let line = text.lines().take(4).find_map(|line| line.split_once(DESCRIPTION))?.1;
    line.trim_matches([' ', '"', '\'']).parse().ok()
}

pub fn text(crd: &Crd, input_file: Option<&str>) -> String {
    header(input_file) + &yaml::write(&crd.normal)
}

/// No `source`: with one, `cargo insta test --unreferenced=delete` takes the file for a dead test's.
fn header(input_file: Option<&str>) -> String {
    let input_file = input_file.map(|file| yaml::write(&serde_json::json!({ "input_file": file })));
    format!("---\ndescription: \"{DESCRIPTION} {FORMAT}\"\n{}---\n", input_file.unwrap_or_default())
}
