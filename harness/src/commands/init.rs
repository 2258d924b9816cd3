//! `init`: sets a workspace up and takes the first snapshots. Running it again changes nothing.

use std::{fs, path::Path};

use toml_edit::{Array, DocumentMut};

use super::Project;
use crate::{
    codec::{documents, file},
    config,
    diagnostic::{Error, Result},
    gather::{
        Progress,
        cargo::{CargoFlags, Workspace, lockfile},
        files,
    },
    inventory::Inventory,
    model::crd::Crd,
    report::{Report, Topic},
    rules::discovery,
    store::{
        action::{self, Action},
        manifests::OnDisk,
        snapshots::{self, Mode},
    },
    support::paths,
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

pub fn run(flags: &CargoFlags, progress: Progress) -> Result<Report> {
    let project = Project::gather(flags, progress)?;
    let (inventory, root) = (project.inventory()?, &project.workspace.root);
    let stored = snapshots::read_all(root, &inventory)?;
    let review = project.review_snapshots(&inventory, &stored, Mode::AcceptNew)?;
    let drift = project.drift(&review);

    let mut actions = [review.actions, review.drafts].concat();
    if project.config.snapshots && !project.is_within_instas_reach() {
        actions.extend(snapshots_member(&project.workspace)?);
    }
    actions.extend(ignore_pending(root)?);
    actions.extend(settings(&project, &inventory)?);
    let changes = action::apply(root, &actions)?;

    let findings = project.judged(&inventory, [discovery::check(&inventory), drift].concat());
    if changes.is_empty() {
        progress("        Note the workspace is already set up; nothing changed");
    }
    Ok(Report { changes, ..project.report(Topic::Findings, &inventory, findings) })
}

fn snapshots_member(workspace: &Workspace) -> Result<Vec<Action>> {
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

    // The member's files come first: cargo cannot open a workspace that lists a member without them.
    let own_files = [("lib.rs", SNAPSHOTS_LIB), ("Cargo.toml", SNAPSHOTS_MANIFEST)]
        .map(|(name, text)| (workspace.root.join(snapshots::FOLDER).join(name), text));
    let is_new_package = !own_files[1].0.exists();
    let missing = own_files.into_iter().filter(|(path, _)| !path.exists());
    let mut actions: Vec<_> =
        missing.map(|(path, text)| Action::Write(path, text.to_owned())).collect();
    actions.push(Action::Write(path, edited));
    if is_new_package && let Some(text) = lockfile::Lockfile::read(&workspace.root).text {
        let text = lockfile::with_empty_member(&text, "crd-snapshots", "0.0.0");
        actions.push(Action::Write(workspace.root.join(lockfile::FILE), text));
    }
    Ok(actions)
}

/// In a list with a member to a line, the new one gets a line too, and the last one keeps its comment.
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

fn ignore_pending(root: &Path) -> Result<Option<Action>> {
    let path = root.join(".gitignore");
    let mut text = String::new();
    if path.exists() {
        text = fs::read_to_string(&path).map_err(|error| Error::io("read", &path, &error))?;
    }
    if text.lines().any(|line| line.trim().ends_with(PENDING)) {
        return Ok(None);
    }
    Ok(Some(Action::Write(path, appended(&text, &format!("{PENDING}\n")))))
}

fn appended(text: &str, addition: &str) -> String {
    let joined =
        format!("{}{addition}", if text.is_empty() || text.ends_with('\n') { "" } else { "\n" });
    format!("{text}{}", if text.contains("\r\n") { joined.replace('\n', "\r\n") } else { joined })
}

/// Writes down the features that were given, and proposes settings for the manifests that are already shipped.
fn settings(project: &Project, inventory: &Inventory) -> Result<Option<Action>> {
    let path = project.workspace.root.join(config::FILE);
    if path.exists() && !project.config.manifests.is_empty() {
        return Ok(None);
    }
    let mut added = proposals(&project.workspace.root, inventory)?;
    let Ok(text) = fs::read_to_string(&path) else {
        let features: Array = project
            .workspace
            .flags
            .features
            .iter()
            .flat_map(|list| list.split([' ', ',']))
            .filter(|it| !it.is_empty())
            .collect();
        let features =
            if features.is_empty() { String::new() } else { format!("features = {features}\n") };
        added.insert(0, format!("{features}round-trip = true\n"));
        return Ok((!path.exists()).then(|| Action::Write(path, added.join("\n"))));
    };
    // A proposal that the user has commented out or edited is not made again.
    Ok((!added.is_empty() && !text.contains("[[manifest]]"))
        .then(|| Action::Write(path, appended(&text, &format!("\n{}", added.join("\n"))))))
}

fn proposals(root: &Path, inventory: &Inventory) -> Result<Vec<String>> {
    let is_ours = |crd: &Crd| inventory.get(&crd.name).is_some();
    let mut blocks = Vec::new();
    for file in files::files_below(root)?
        .iter()
        .filter(|file| paths::has_extension(file, &["yaml", "yml", "json"]))
    {
        let is_candidate =
            file::read_text(file).is_ok_and(|text| text.contains(documents::CRD_KIND));
        let Some(Ok(found)) = is_candidate.then(|| {
            OnDisk::read(
                file,
                paths::label_within(root, file),
                crate::store::manifests::Reading::default(),
            )
        }) else {
            continue;
        };
        let crds = found.crds.as_deref().unwrap_or_default();
        let is_test_data =
            found.label.split('/').any(|part| ["tests", "testdata", "fixtures"].contains(&part));
        if crds.is_empty()
            || !crds.iter().all(is_ours)
            || found.holds_other_resources
            || is_test_data
        {
            continue;
        }
        blocks.extend(proposal(&found, crds, inventory).filter(|block| {
            !blocks.iter().any(|known: &String| known.lines().nth(1) == block.lines().nth(1))
        }));
    }
    Ok(blocks)
}

/// `None` where no setting would give this file.
fn proposal(found: &OnDisk, crds: &[Crd], inventory: &Inventory) -> Option<String> {
    let first = &crds[0];
    let (folder, name) = found.label.split_at(found.label.rfind('/').map_or(0, |slash| slash + 1));
    let placeholders = [
        (first.name.as_str(), "{name}"),
        (first.group(), "{group}"),
        (first.plural(), "{plural}"),
        (first.kind(), "{kind}"),
    ];
    let per_crd = placeholders
        .iter()
        .fold(name.to_owned(), |name, (value, placeholder)| name.replace(value, placeholder));
    let pattern = match crds.len() {
        1 if per_crd.replace("{group}", "").contains('{') => per_crd,
        all if all == inventory.resources.len() => name.to_owned(),
        _ => return None,
    };
    let mut table = toml_edit::Table::new();
    table["path"] = toml_edit::value(format!("{folder}{pattern}"));
    if found.has_helm_actions {
        if found.has_actions_within() {
            return None;
        }
        let [header, _, footer] = found.split_frame()?;
        for (key, text) in [("header", header), ("footer", footer)] {
            if !text.is_empty() {
                table[key] = toml_edit::value(text);
            }
        }
    }
    let rendered = &inventory.get(&first.name)?.crd.normal["metadata"];
    for key in ["labels", "annotations"] {
        let added = first.normal["metadata"][key]
            .as_object()
            .into_iter()
            .flatten()
            .filter(|(name, _)| rendered[key].get(name).is_none());
        let added: toml_edit::InlineTable =
            added.filter_map(|(name, value)| Some((name.as_str(), value.as_str()?))).collect();
        if !added.is_empty() {
            table[key] = toml_edit::value(added);
        }
    }
    Some(format!("[[manifest]]\n{table}"))
}

#[cfg(test)]
mod tests {
    use super::*;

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
