//! The files that Helm takes from a chart's folder, or from its archive.

use std::{
    collections::BTreeMap,
    io::{self, Read},
    path::{Component, Path, PathBuf},
};

use flate2::read::GzDecoder;
use regex_automata::meta::Regex;
use walkdir::WalkDir;

use crate::{
    codec::{file, yaml},
    diagnostic::{Error, Result},
    gather::files,
    support::paths,
};

/// By their paths within the chart.
pub type Files = BTreeMap<String, Vec<u8>>;

const IGNORE_FILE: &str = ".helmignore";

/// Helm's own limit.
const MAX_UNPACKED_BYTES: u64 = 100 << 20;

/// Links are followed. `.helmignore` is applied and left out, since Helm would hold it against the
/// dependencies too once those are unpacked.
pub fn read_folder(folder: &Path) -> Result<Files> {
    let ignore_file = folder.join(IGNORE_FILE);
    let lines = if ignore_file.is_file() { file::read_bytes(&ignore_file)? } else { Vec::new() };
    let lines = yaml::decode_lossily(&lines);
    let lines = lines.lines().chain(["templates/.?*", IGNORE_FILE, ".git"]);
    let rules = Vec::from_iter(lines.filter_map(IgnoreRule::parse));

    let entries = WalkDir::new(folder).min_depth(1).follow_links(true).into_iter();
    let entries = entries.filter_entry(|entry| {
        let (path, is_a_folder) =
            (paths::label_within(folder, entry.path()), entry.file_type().is_dir());
        !rules.iter().any(|rule| rule.ignores(&path, is_a_folder))
            && !files::is_generated(entry.path())
    });
    let mut files = Files::new();
    for entry in entries {
        match entry {
            Ok(entry) if entry.file_type().is_file() => {
                let path = entry.path();
                files.insert(paths::label_within(folder, path), file::read_bytes(path)?);
            }
            Ok(_) => {}
            // A link that leads nowhere, or in a circle, has nothing to read.
            Err(error) if error.path().is_some_and(Path::is_symlink) => {}
            Err(error) => return Err(Error::io("read", folder, &error.into())),
        }
    }
    Ok(files)
}

/// An archive has the chart in a folder of any name.
pub fn unpack(archive: &[u8]) -> io::Result<Files> {
    let mut files = Files::new();
    for entry in tar::Archive::new(GzDecoder::new(archive).take(MAX_UNPACKED_BYTES)).entries()? {
        let mut entry = entry?;
        let path = PathBuf::from_iter(entry.path()?.components().skip(1));
        if path.components().any(|part| !matches!(part, Component::Normal(_))) {
            return Err(io::Error::other("a file lies outside the chart"));
        }
        if entry.header().entry_type().is_file() && path.file_name().is_some() {
            entry.read_to_end(files.entry(paths::label(&path)).or_default())?;
        }
    }
    Ok(files)
}

/// A line of `.helmignore`.
struct IgnoreRule {
    pattern: Regex,
    is_negated: bool,
    is_for_folders: bool,
}

impl IgnoreRule {
    fn parse(line: &str) -> Option<Self> {
        let line = Some(line.trim()).filter(|line| !line.is_empty() && !line.starts_with('#'))?;
        let glob = line.trim_start_matches('!').trim_end_matches('/');
        let mut pattern = String::from(if glob.contains('/') { "^" } else { "(^|/)" });
        let mut characters = glob.trim_start_matches('/').chars();
        while let Some(character) = characters.next() {
            match character {
                '*' => pattern.push_str("[^/]*"),
                '?' => pattern.push_str("[^/]"),
                '[' => {
                    let class = String::from_iter(characters.by_ref().take_while(|c| *c != ']'));
                    pattern.push_str(&format!("[{class}]"));
                }
                '\\' => regex_syntax::escape_into(&characters.next()?.to_string(), &mut pattern),
                _ => regex_syntax::escape_into(&character.to_string(), &mut pattern),
            }
        }
        Some(Self {
            pattern: Regex::new(&format!("{pattern}$")).ok()?,
            is_negated: line.starts_with('!'),
            is_for_folders: line.ends_with('/'),
        })
    }

    /// Unlike git's, Helm's `!` brings nothing back: it ignores all that does not match.
    fn ignores(&self, path: &str, is_a_folder: bool) -> bool {
        let matches = (is_a_folder || !self.is_for_folders) && self.pattern.is_match(path);
        matches != self.is_negated
    }
}
