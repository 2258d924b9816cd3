//! One CRD from the types that are its versions.

use serde_yaml::Value as Ordered;

use super::{
    Inventory, Problem, ProblemKind, Resource, Statement, patches::in_order_of,
    renderings::Rendered,
};
use crate::{
    codec::yaml,
    config::Config,
    model::crd::{Crd, items_of, priority, text_of, unify_line_ends},
};

pub fn merge<'a>(
    name: &str,
    all: Vec<Rendered<'a>>,
    config: &Config,
    stored_so_far: Option<&String>,
    inventory: &mut Inventory,
) -> Resource<'a> {
    let mut parts = without_duplicates(name, all, inventory);
    let storage = stored_so_far.cloned().or_else(|| storage(name, &parts, config, inventory));
    // As in kube's `merge_crds`, the stored version comes first and gives the names and the
    // metadata.
    parts.sort_by_key(|part| {
        let is_stored = part.rust.versions.iter().any(|own| Some(own) == storage.as_ref());
        (!is_stored, part.rust.versions.first().map(|own| priority(own)))
    });
    for other in &parts[1..] {
        note_conflicts(name, &parts[0], other, inventory);
    }
    let mut shipped = joined(&parts, storage.as_deref());
    let mut document = serde_json::to_value(&shipped).unwrap_or_default();
    if unify_line_ends(&mut document) {
        shipped = in_order_of(&shipped, &document);
    }
    let claims = parts
        .iter()
        .flat_map(|part| items_of(&part.document["spec"]["versions"]))
        .filter(|version| version["storage"] == true);
    Resource {
        crd: config.view(Crd::new(document, None)),
        shipped,
        patchings: Vec::new(),
        is_storage_a_guess: parts.len() > 1
            && claims.count() != 1
            && !config.storage.contains_key(name),
        types: parts.into_iter().map(|part| part.rust).collect(),
    }
}

fn without_duplicates<'a>(
    name: &str,
    mut all: Vec<Rendered<'a>>,
    inventory: &mut Inventory,
) -> Vec<Rendered<'a>> {
    // A library's copy of a shared file comes before a binary's.
    all.sort_by_key(|part| !part.root_file.ends_with("lib.rs"));
    let mut parts: Vec<Rendered> = Vec::new();
    for part in all {
        let clash = parts.iter().find_map(|kept| {
            let version = part.rust.versions.iter().find(|own| kept.rust.versions.contains(own))?;
            Some((kept, version.clone()))
        });
        let Some((kept, version)) = clash else {
            parts.push(part);
            continue;
        };
        let (first, second) = (kept.rust.name.clone(), part.rust.name);
        let is_one_type_in_two_targets =
            kept.root_file != part.root_file && first.location == second.location;
        if !is_one_type_in_two_targets {
            let location = second.location.clone();
            let kind = ProblemKind::DuplicateVersion { version, first, second };
            inventory.fail(Problem::new(Some(name.to_owned()), location, kind));
        }
    }
    parts
}

/// The version to store. `None` leaves the CRD as its one type made it.
fn storage(
    name: &str,
    parts: &[Rendered],
    config: &Config,
    inventory: &mut Inventory,
) -> Option<String> {
    if let Some(setting) = config.storage.get(name) {
        let known: Vec<_> = parts.iter().flat_map(|part| part.rust.versions.clone()).collect();
        if known.contains(&setting.value) {
            return Some(setting.value.clone());
        }
        if !inventory.unfinished.contains(name) {
            let kind = ProblemKind::UnknownStorage { chosen: setting.value.clone(), known };
            inventory.fail(Problem::new(Some(name.to_owned()), setting.location.clone(), kind));
        }
    }
    if parts.len() == 1 {
        return None;
    }
    let versions = parts.iter().flat_map(|part| items_of(&part.document["spec"]["versions"]));
    let best = versions
        .min_by_key(|version| (version["storage"] != true, priority(&text_of(&version["name"]))))?;
    Some(text_of(&best["name"]))
}

fn note_conflicts(name: &str, stored: &Rendered, other: &Rendered, inventory: &mut Inventory) {
    let location = &other.rust.name.location;
    for (key, pointer) in [("kind", "/spec/names/kind"), ("scope", "/spec/scope")] {
        let [stored, other] = [stored, other].map(|part| Statement {
            type_path: part.rust.name.path.clone(),
            value: part.document.pointer(pointer).map(text_of).unwrap_or_default(),
        });
        if stored.value != other.value {
            let kind = ProblemKind::VersionsConflict { key, stored, other };
            inventory.fail(Problem::new(Some(name.to_owned()), location.clone(), kind));
        }
    }
}

/// The first part's document, with the versions of all.
fn joined(parts: &[Rendered], storage: Option<&str>) -> Ordered {
    let mut documents =
        parts.iter().map(|part| yaml::parse_json::<Ordered>(part.json).unwrap_or_default());
    let mut joined = documents.next().unwrap_or_default();
    let versions = joined.get_mut("spec").and_then(|spec| spec.get_mut("versions"));
    let Some(versions) = versions.and_then(Ordered::as_sequence_mut) else { return joined };
    for other in documents {
        versions.extend(other["spec"]["versions"].as_sequence().cloned().unwrap_or_default());
    }
    if storage.is_some() {
        for version in versions.iter_mut().filter_map(Ordered::as_mapping_mut) {
            let is_stored = version.get("name").and_then(Ordered::as_str) == storage;
            version.insert("storage".into(), is_stored.into());
        }
    }
    joined
}
