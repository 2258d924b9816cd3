//! One CRD from the types that are its versions.

use serde_yaml::Value as Ordered;

use super::{Inventory, Resource, renderings::Rendered};
use crate::{
    codec::yaml,
    config::Config,
    diagnostic::{Finding, rules},
    model::crd::{Crd, items_of, priority, text_of},
    rules::settings::INVALID_SETTING,
    support::prose,
};

rules! { Render;
    DUPLICATE_VERSION "duplicate-version" Error {
        "Two types claim the same CRD name and version",
        "A cluster can have only one of them, so the other type reads and writes objects that do not match its schema.",
        "give one another group, kind or version, or name its path in `ignore`",
    }
    VERSIONS_CONFLICT "versions-conflict" Error {
        "The versions of a CRD disagree on its kind or scope",
        "A CRD has one kind and one scope for all its versions, so one of the types cannot work.",
        "make `kind` and `namespaced` the same in each `#[kube(..)]`",
    }
}

pub(super) fn merge<'a>(
    name: &str,
    all: Vec<Rendered<'a>>,
    config: &Config,
    inventory: &mut Inventory,
) -> Resource<'a> {
    let mut parts = without_duplicates(name, all, inventory);
    let storage = storage(name, &parts, config, inventory);
    // As in kube's `merge_crds`, the stored version comes first and gives the names and the metadata.
    parts.sort_by_key(|part| {
        (
            !part.rust.versions.iter().any(|version| Some(version) == storage.as_ref()),
            part.rust.versions.first().map(|it| priority(it)),
        )
    });
    for (part, (what, pointer)) in parts[1..].iter().flat_map(|part| {
        [("kind", "/spec/names/kind"), ("scope", "/spec/scope")].map(|key| (part, key))
    }) {
        let [first, own] = [&parts[0], part]
            .map(|part| part.document.pointer(pointer).map(text_of).unwrap_or_default());
        if first != own {
            let what = format!(
                "`{}` has the {what} `{own}`, and `{}` has `{first}`",
                part.rust.path, parts[0].rust.path
            );
            inventory.fail(
                Finding::new(&VERSIONS_CONFLICT, what)
                    .of(name.to_owned())
                    .at(part.rust.location.clone()),
            );
        }
    }

    let mut documents =
        parts.iter().map(|part| yaml::parse_json::<Ordered>(part.json).unwrap_or_default());
    let mut shipped = documents.next().unwrap_or_default();
    if let Some(versions) = shipped
        .get_mut("spec")
        .and_then(|spec| spec.get_mut("versions"))
        .and_then(Ordered::as_sequence_mut)
    {
        versions.extend(documents.flat_map(|other| {
            other["spec"]["versions"].as_sequence().cloned().unwrap_or_default()
        }));
        for version in
            versions.iter_mut().filter_map(Ordered::as_mapping_mut).filter(|_| storage.is_some())
        {
            let is_stored = version.get("name").and_then(Ordered::as_str) == storage.as_deref();
            version.insert("storage".into(), is_stored.into());
        }
    }
    let crd =
        Crd::with(serde_json::to_value(&shipped).unwrap_or_default(), None, config.descriptions);
    Resource { crd, shipped, types: parts.into_iter().map(|part| part.rust).collect() }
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
        let shared_version = |kept: &Rendered| {
            part.rust.versions.iter().find(|version| kept.rust.versions.contains(version)).cloned()
        };
        match parts.iter().find_map(|kept| Some((kept, shared_version(kept)?))) {
            None => parts.push(part),
            // Two targets that include one file hold one type.
            Some((kept, _))
                if kept.root_file != part.root_file && kept.rust.location == part.rust.location => {
            }
            Some((kept, version)) => {
                let [first, second] = [kept, &part].map(|it| {
                    format!(
                        "`{}` ({}:{})",
                        it.rust.path, it.rust.location.file, it.rust.location.line
                    )
                });
                let finding = Finding::new(
                    &DUPLICATE_VERSION,
                    format!("{first} and {second} both define `{version}` of `{name}`"),
                );
                inventory.fail(
                    Finding { version: Some(version), ..finding }
                        .of(name.to_owned())
                        .at(part.rust.location),
                );
            }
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
    let versions = || parts.iter().flat_map(|part| items_of(&part.document["spec"]["versions"]));
    if let Some(chosen) = config.storage.get(name) {
        if versions().any(|version| version["name"] == *chosen.value) {
            return Some(chosen.value.clone());
        } else if !inventory.unfinished.contains(name) {
            let known = prose::code_list(versions().map(|version| text_of(&version["name"])));
            let finding = Finding::new(
                &INVALID_SETTING,
                format!("`[storage]` names `{}`, but `{name}` has only {known}", chosen.value),
            );
            inventory.fail(finding.of(name.to_owned()).at(chosen.location.clone()));
        }
    }
    let best = versions()
        .min_by_key(|version| (version["storage"] != true, priority(&text_of(&version["name"]))));
    best.filter(|_| parts.len() > 1).map(|version| text_of(&version["name"]))
}
