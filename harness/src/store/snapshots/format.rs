//! A snapshot's name and text: insta's text format, holding one CRD in normal form.

use std::path::Path;

use crate::{
    codec::{documents, yaml},
    diagnostic::Error,
    model::{crd::Crd, formats},
};

const FORMAT: u32 = 1;
const DESCRIPTION: &str = "crd-check snapshot, format";
const REPAIR: &str = "restore it from git, or write it again with `cargo crd-check --accept`";
/// Room for a conflict marker or a licence before our header.
const HEADER_LINES: usize = 12;

/// Why a file gives no CRD.
#[derive(Clone)]
pub enum Unreadable {
    /// Accepting writes it again.
    Damaged(Error),
    /// It is sound, and not ours to write over.
    NotOurs(Error),
}

impl Unreadable {
    pub fn into_error(self) -> Error {
        match self {
            Self::Damaged(error) | Self::NotOurs(error) => error,
        }
    }
}

/// The CRD that an accepted snapshot is named after.
pub fn crd_name(file: &Path) -> Option<&str> {
    file.file_name()?.to_str()?.strip_suffix(".snap").filter(|name| is_crd_name(name))
}

/// No such name can lead out of the folder.
pub fn is_crd_name(name: &str) -> bool {
    name.contains('.') && formats::is_dns_subdomain(name)
}

/// Other tools keep files in `snapshots/` too, and some have names that a CRD could have.
pub fn has_our_header(text: &str) -> bool {
    text.lines().take(HEADER_LINES).any(|line| line.contains(DESCRIPTION))
}

pub fn parse(text: &str, file: &str) -> Result<Crd, Unreadable> {
    if let Some(format) = format_of(text).filter(|format| *format > FORMAT) {
        let cause = format!("the snapshot is from a later crd-check: it has the format {format}");
        return Err(Unreadable::NotOurs(Error::at(file, 2, cause, "upgrade crd-check")));
    }
    if is_a_tests_snapshot(text) {
        let cause = "this is the snapshot of a test, and it has the name of a CRD";
        return Err(Unreadable::NotOurs(Error::at(
            file,
            2,
            cause,
            "give the test's snapshot another name",
        )));
    }
    let damaged = |line, cause| Err(Unreadable::Damaged(Error::at(file, line, cause, REPAIR)));
    let mut crds = documents::crds_among(text, file, |_, _| {}).map_err(|error| {
        Unreadable::Damaged(Error::new(error.cause, format!("{}, or {REPAIR}", error.next_step)))
    })?;
    match crds.as_slice() {
        [crd] if crd.versions.is_empty() => {
            damaged(text.lines().count(), "the snapshot's CRD has no versions; it may be truncated")
        }
        [_] => Ok(crds.remove(0)),
        _ => damaged(1, "the snapshot is corrupt: it does not hold exactly one CRD"),
    }
}

fn is_a_tests_snapshot(text: &str) -> bool {
    text.starts_with("---\nsource: ") && !has_our_header(text)
}

fn format_of(text: &str) -> Option<u32> {
    let (_, number) =
        text.lines().take(HEADER_LINES).find_map(|line| line.split_once(DESCRIPTION))?;
    number.trim_matches([' ', '"', '\'']).parse().ok()
}

pub fn text(crd: &Crd, input_file: Option<&str>) -> String {
    header(input_file) + &yaml::write(&crd.normal)
}

/// No `source`: with one, `cargo insta test --unreferenced=delete` takes the file for a dead
/// test's.
pub fn header(input_file: Option<&str>) -> String {
    let input_file = input_file.map(|file| yaml::write(&serde_json::json!({ "input_file": file })));
    format!("---\ndescription: \"{DESCRIPTION} {FORMAT}\"\n{}---\n", input_file.unwrap_or_default())
}
