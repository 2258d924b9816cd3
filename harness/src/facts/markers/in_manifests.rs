//! Markers in Cargo.toml: a patch, a git source or an exact pin of a generator.

use toml_edit::{Document, Item, TableLike};

use super::{CargoManifest, Fit, Holder, Marker, Sources, UnjudgedMarker, links};
use crate::{codec::yaml::line_at, config::workaround::KnownWorkaround, model::crd::Location};

pub(super) fn find(sources: &Sources) -> Vec<Marker> {
    let mut markers = Vec::new();
    for CargoManifest { file, text, package, version } in sources.manifests {
        let package = Holder { name: package, version, is_member: true };
        let Ok(document) = Document::parse(text.as_str()) else { continue };
        for (table, role) in dependency_tables(document.as_item()) {
            for (key, dependency) in table.iter() {
                let name = dependency.get("package").and_then(Item::as_str).unwrap_or(key);
                if links::generator_of(name).is_none() {
                    continue;
                }
                let Some(kind) = departure(dependency, role) else { continue };
                let span = table
                    .key(key)
                    .and_then(|key| key.span())
                    .or(dependency.span())
                    .unwrap_or_default();
                let line = line_at(text.as_bytes(), span.start);
                let comments = comments_at(text, line);
                let links = sources.links_in(&comments, package);
                let entry = sources.entries().find(|entry| entry.is_cited_by(&links));
                let entry = entry.map(|entry| (entry, fit(sources, entry, name, package)));
                let mut marker = sources.marker(UnjudgedMarker {
                    location: Location::new(file, line),
                    text: format!("{kind} of {name}"),
                    entry,
                    comments: &comments,
                    links,
                    package,
                });
                marker.state = marker.state.as_remark();
                markers.push(marker);
            }
        }
    }
    markers
}

/// A pin may be what keeps a fault away, so it is needless only where the pinned crate itself has
/// the fix.
fn fit(sources: &Sources, entry: &KnownWorkaround, dependency: &str, member: Holder) -> Fit {
    let is_about_it = links::generator_of(dependency) == Some(entry.package.as_str());
    let locked = sources.locked(entry, member);
    let is_fixed = locked.zip(entry.fixed.as_ref()).is_some_and(|(locked, fixed)| locked >= fixed);
    match (is_about_it, is_fixed) {
        (true, true) => Fit::Whole,
        (true, false) => Fit::Uncited,
        (false, _) => Fit::Loose,
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Role {
    Dependencies,
    Patch,
}

fn dependency_tables(manifest: &Item) -> Vec<(&dyn TableLike, Role)> {
    let below = |key| {
        manifest
            .get(key)
            .and_then(Item::as_table_like)
            .into_iter()
            .flat_map(|table| table.iter().map(|(_, item)| item))
    };
    let holders = [manifest].into_iter().chain(manifest.get("workspace")).chain(below("target"));
    let dependencies = holders
        .filter_map(|holder| holder.get("dependencies"))
        .map(|table| (table, Role::Dependencies));
    dependencies
        .chain(below("patch").map(|table| (table, Role::Patch)))
        .filter_map(|(table, role)| Some((table.as_table_like()?, role)))
        .collect()
}

fn departure(dependency: &Item, role: Role) -> Option<&'static str> {
    if role == Role::Patch {
        return Some("patch");
    }
    if dependency.get("git").is_some() {
        return Some("git source");
    }
    let requirement = dependency.as_str().or_else(|| dependency.get("version")?.as_str())?;
    requirement.trim_start().starts_with('=').then_some("pin")
}

/// The comment lines just above a line, and the one at its end.
fn comments_at(text: &str, line: usize) -> String {
    let lines: Vec<_> = text.lines().take(line).collect();
    let Some((own, above)) = lines.split_last() else { return String::new() };
    let first = above
        .iter()
        .rposition(|line| !line.trim_start().starts_with('#'))
        .map_or(0, |position| position + 1);
    let above = above[first..].iter().map(|line| line.trim_start_matches([' ', '\t', '#']));
    above.chain(own.split_once(" #").map(|(_, comment)| comment)).collect::<Vec<_>>().join("\n")
}
