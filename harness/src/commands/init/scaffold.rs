//! What a workspace needs so that cargo-insta finds the snapshots, and git ignores the pending
//! ones.

use std::{fs, path::Path};

use toml_edit::{Array, DocumentMut};

use crate::{
    diagnostic::{Error, Result},
    gather::cargo::{Workspace, lockfile},
    store::{action::Action, snapshots},
};

const SNAPSHOTS_MANIFEST: &str = r#"# cargo-insta looks for snapshots only inside packages, so this folder is one.
[package]
name = "crd-snapshots"
version = "0.0.0"
edition = "2021"
publish = false

[lib]
path = "lib.rs"
test = false
doctest = false
"#;
const SNAPSHOTS_LIB: &str = "//! The CRD snapshots, as a package that cargo-insta can find.\n";
const PENDING: &str = "*.snap.new";

pub fn snapshots_member(workspace: &Workspace) -> Result<Vec<Action>> {
    let path = workspace.root.join("Cargo.toml");
    let text = fs::read_to_string(&path).map_err(|error| Error::io("read", &path, &error))?;
    let by_hand = || {
        Error::new(
            "could not add `snapshots` to the members in Cargo.toml",
            "add it by hand, and run `init` again",
        )
    };
    let mut manifest: DocumentMut = text.parse().map_err(|_| by_hand())?;
    let table =
        manifest.get_mut("workspace").and_then(|it| it.as_table_like_mut()).ok_or_else(by_hand)?;
    let members = table
        .entry("members")
        .or_insert(toml_edit::value(Array::new()))
        .as_array_mut()
        .ok_or_else(by_hand)?;
    add_member(members, snapshots::FOLDER);
    let edited = if text.contains("\r\n") {
        manifest.to_string().replace("\r\n", "\n").replace('\n', "\r\n")
    } else {
        manifest.to_string()
    };

    // The member's files come first: cargo cannot open a workspace that lists a member without
    // them.
    let own_files = [("lib.rs", SNAPSHOTS_LIB), ("Cargo.toml", SNAPSHOTS_MANIFEST)]
        .map(|(name, text)| (workspace.root.join(snapshots::FOLDER).join(name), text));
    let is_new_package = !own_files[1].0.exists();
    let missing = own_files.into_iter().filter(|(path, _)| !path.exists());
    let mut actions: Vec<_> =
        missing.map(|(path, text)| Action::Write(path, text.to_owned())).collect();
    actions.push(Action::edit(path, edited));
    if is_new_package && let Some(text) = lockfile::Lockfile::read(&workspace.root).text {
        let text = lockfile::with_empty_member(&text, "crd-snapshots", "0.0.0");
        actions.push(Action::edit(workspace.root.join(lockfile::FILE), text));
    }
    Ok(actions)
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
    let path = root.join(".gitignore");
    let mut text = String::new();
    if path.exists() {
        text = fs::read_to_string(&path).map_err(|error| Error::io("read", &path, &error))?;
    }
    if text.lines().any(|line| line.trim().ends_with(PENDING)) {
        return Ok(None);
    }
    Ok(Some(Action::edit(path, appended(&text, &format!("{PENDING}\n")))))
}

pub fn appended(text: &str, addition: &str) -> String {
    let joined =
        format!("{}{addition}", if text.is_empty() || text.ends_with('\n') { "" } else { "\n" });
    format!("{text}{}", if text.contains("\r\n") { joined.replace('\n', "\r\n") } else { joined })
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
