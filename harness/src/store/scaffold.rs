//! What a workspace needs so that cargo-insta finds the snapshots, and git ignores the pending
//! ones.

use std::path::Path;

use toml_edit::{Array, DocumentMut};

use crate::{
    diagnostic::{Error, Result},
    gather::cargo::lockfile,
    store::{
        action::{Action, NotOurs, UserFile},
        snapshots,
    },
};

/// With a later edition, cargo would warn of a workspace that names no resolver.
const SNAPSHOTS_MANIFEST: &str = r#"# cargo-insta looks for snapshots only inside packages, so this folder is one.
[package]
name = "crd-snapshots"
version = "0.0.0"
edition = "2018"
publish = false

[lib]
path = "lib.rs"
test = false
doctest = false
"#;
const SNAPSHOTS_LIB: &str = "//! The CRD snapshots, as a package that cargo-insta can find.\n";
const PENDING: &str = "*.snap.new";

pub fn snapshots_member(root: &Path) -> Result<Vec<Action>> {
    let by_hand = || {
        Error::new(
            "could not add `snapshots` to the members in Cargo.toml",
            "add it by hand, and run `init` again",
        )
    };
    let file = read(root, "Cargo.toml")?.ok_or_else(by_hand)?;
    let mut manifest: DocumentMut = file.text().parse().map_err(|_| by_hand())?;
    let table = manifest
        .get_mut("workspace")
        .and_then(|item| item.as_table_like_mut())
        .ok_or_else(by_hand)?;
    let members = table
        .entry("members")
        .or_insert(toml_edit::value(Array::new()))
        .as_array_mut()
        .ok_or_else(by_hand)?;
    add_member(members, snapshots::FOLDER);

    // The member's files come first: cargo cannot open a workspace that lists a member without
    // them.
    let mut actions = Vec::new();
    for (name, text) in [("lib.rs", SNAPSHOTS_LIB), ("Cargo.toml", SNAPSHOTS_MANIFEST)] {
        let label = format!("{}/{name}", snapshots::FOLDER);
        if read(root, &label)?.is_none() {
            actions.push(Action::create(&root.join(&label), &label, text.to_owned()));
        }
    }
    actions.push(extended(&file, &manifest.to_string())?);
    let is_new_package = !root.join(snapshots::FOLDER).join("Cargo.toml").exists();
    if is_new_package && let Some(file) = read(root, lockfile::FILE)? {
        let text = lockfile::with_empty_member(file.text(), "crd-snapshots", "0.0.0");
        actions.push(extended(&file, &text)?);
    }
    Ok(actions)
}

fn read(root: &Path, name: &str) -> Result<Option<UserFile>> {
    UserFile::read(&root.join(name), name)
}

/// Nothing in these files is ours, so we only add to them.
pub fn extended(file: &UserFile, text: &str) -> Result<Action> {
    file.extend_to(text).map_err(|NotOurs { line }| {
        let next_step =
            "make the addition by hand, as docs/adopting.md lists it, and run `init` again";
        Error::at(&file.label, line, "adding to the file would change this line", next_step)
    })
}

/// In a list with a member to a line, the new one gets a line too, and the last one keeps its
/// comment.
fn add_member(members: &mut Array, name: &str) {
    let raw = |text: Option<&toml_edit::RawString>| {
        text.and_then(|text| text.as_str()).unwrap_or_default().to_owned()
    };
    let indent = members
        .iter()
        .last()
        .and_then(|last| Some(raw(last.decor().prefix()).rsplit_once('\n')?.1.to_owned()));
    let (Some(indent), Some(last)) = (indent, members.iter_mut().last()) else {
        return members.push(name);
    };
    let after_last = raw(last.decor().suffix());
    last.decor_mut().set_suffix("");
    let comments = after_last + &raw(Some(members.trailing()));
    members.push_formatted(
        toml_edit::Value::from(name).decorated(format!("{}\n{indent}", comments.trim_end()), ""),
    );
    members.set_trailing("\n");
    members.set_trailing_comma(true);
}

pub fn ignore_pending(root: &Path) -> Result<Option<Action>> {
    const FILE: &str = ".gitignore";
    let line = format!("{PENDING}\n");
    let Some(file) = read(root, FILE)? else {
        return Ok(Some(Action::create(&root.join(FILE), FILE, line)));
    };
    let covers_ours = |line: &str| {
        let folder = line.trim_end().strip_suffix(PENDING);
        folder.is_some_and(|folder| ["", "**/", "snapshots/", "/snapshots/"].contains(&folder))
    };
    if file.text().lines().any(covers_ours) {
        return Ok(None);
    }
    extended(&file, &appended(file.text(), &line)).map(Some)
}

pub fn appended(text: &str, lines: &str) -> String {
    let is_at_a_lines_start = text.is_empty() || text.ends_with('\n') || lines.is_empty();
    format!("{text}{}{lines}", if is_at_a_lines_start { "" } else { "\n" })
}

#[cfg(test)]
mod tests {
    use toml_edit::DocumentMut;

    use super::add_member;

    fn with_member(text: &str) -> String {
        let mut document: DocumentMut = text.parse().unwrap();
        add_member(document["members"].as_array_mut().unwrap(), "snapshots");
        document.to_string()
    }

    #[test]
    fn a_new_member_follows_the_lists_layout_and_keeps_its_comments() {
        assert_eq!(
            with_member("members = [\"a\"] # all\n"),
            "members = [\"a\", \"snapshots\"] # all\n"
        );
        assert_eq!(
            with_member("members = [\n  \"a\", # first\n]\n"),
            "members = [\n  \"a\", # first\n  \"snapshots\",\n]\n"
        );
        assert_eq!(
            with_member("members = [\n  \"a\" # first\n]\n"),
            "members = [\n  \"a\", # first\n  \"snapshots\",\n]\n"
        );
    }
}
