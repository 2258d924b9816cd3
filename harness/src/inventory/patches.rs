//! Applies `[[patch]]` to the CRDs, before anything judges, snapshots or writes them.

use std::collections::BTreeMap;

use semver::Version;
use serde_json::Value;
use serde_yaml::Value as Ordered;

use super::{Inventory, Resource, excerpt};
use crate::{
    config::{
        self, Config, Located,
        patch::{Operation, PLACEHOLDERS, Patch},
    },
    diagnostic::{Error, Result},
    gather::source::Index,
    model::crd::{self, Crd, Location},
};

/// What one operation of a patch did to a CRD. Both sides leave out the fields that it did not touch.
pub struct Patching {
    pub location: Location,
    pub before: Value,
    pub after: Value,
}

/// Every patch is tried, so that the CRDs are as near to what is shipped as they can be.
pub fn apply(config: &Config, index: &Index, inventory: &mut Inventory) -> Vec<Error> {
    let sees_every_crd = inventory.has_every_crd();
    let mut errors = Vec::new();
    for patch in &config.patches {
        let mut resources = inventory
            .resources
            .iter_mut()
            .filter(|resource| patch.is_for(&resource.crd.name))
            .peekable();
        if sees_every_crd
            && resources.peek().is_none()
            && let Some(pattern) = &patch.crd
        {
            let next_step = "correct its `crd`; `cargo crd-check list` shows the names";
            errors.push(Error::at(
                config::FILE,
                pattern.location.line,
                "the patch matches no CRD",
                next_step,
            ));
        }
        for resource in resources {
            let outcome = apply_to(resource, patch, index, config);
            // A CRD that lacks a version may well lack what the patch names.
            if !inventory.unfinished.contains(&resource.crd.name) {
                errors.extend(outcome.err());
            }
        }
    }
    errors
}

fn apply_to(resource: &mut Resource, patch: &Patch, index: &Index, config: &Config) -> Result<()> {
    let name = resource.crd.name.clone();
    let refuse = |cause: String| {
        let line = patch.file.as_ref().map_or(patch.location.line, |file| file.location.line);
        let next_step =
            "correct the patch, or limit it with `crd`; its paths are those of the rendered CRD";
        Error::at(
            config::FILE,
            line,
            format!("the patch does not apply to `{name}`: {cause}"),
            next_step,
        )
    };
    let mut document = resource.crd.document.clone();
    for Located { value: operation, location } in &patch.operations {
        let places = match operation {
            Operation::Merge(_) => vec![Vec::new()],
            Operation::Json(operation) => excerpt::places_of(operation),
        };
        let places: Vec<_> = places.iter().map(Vec::as_slice).collect();
        let mut before = excerpt::toward(&places, &document);
        match operation {
            Operation::Merge(merge) => json_patch::merge(&mut document, merge),
            Operation::Json(operation) => {
                json_patch::patch(&mut document, std::slice::from_ref(operation)).map_err(
                    |error| refuse(format!("{location}: {} at `{}`", error.kind, error.path)),
                )?
            }
        }
        if document["metadata"]["name"] != name {
            return Err(refuse(format!("{location}: it would change the CRD's name")));
        }
        let mut after = excerpt::toward(&places, &document);
        excerpt::without_what_is_shared(&mut before, &mut after);
        resource.patchings.push(Patching { location: location.clone(), before, after });
    }

    let package = resource.types.first().and_then(|rust| {
        index
            .crates()
            .chain(index.dependencies())
            .find(|krate| krate.target.package == rust.name.package)
    });
    let version = package.map(|krate| &krate.target.version);
    let mut replace = BTreeMap::new();
    for (from, to) in &patch.replace {
        let unknown =
            || refuse("no package defines it, so it has no version to fill in".to_owned());
        replace.insert(from.as_str(), filled_in(to, version).ok_or_else(unknown)?);
    }
    crd::edit_descriptions(&mut document, &mut |text| *text = replaced(text, &replace));

    let crd = config.view(Crd::new(document, None));
    resource.is_storage_a_guess &= crd.storage().map(|version| &version.name)
        == resource.crd.storage().map(|version| &version.name);
    resource.shipped = in_order_of(&resource.shipped, &crd.document);
    resource.crd = crd;
    Ok(())
}

/// `None` if the text has a placeholder, and there is no version.
fn filled_in(text: &str, version: Option<&Version>) -> Option<String> {
    let Some(version) = version else {
        return (!PLACEHOLDERS.iter().any(|name| text.contains(name))).then(|| text.to_owned());
    };
    let values = [version.to_string(), version.major.to_string(), version.minor.to_string()];
    Some(replaced(text, &PLACEHOLDERS.into_iter().zip(values).collect()))
}

/// In one pass, longest first, so that `URL` cannot spoil `DOCS_URL` or what has taken its place.
fn replaced(mut text: &str, replace: &BTreeMap<&str, String>) -> String {
    let mut done = String::new();
    loop {
        let found = replace
            .iter()
            .filter_map(|(from, to)| Some((text.find(from)?, std::cmp::Reverse(from.len()), to)));
        let Some((start, std::cmp::Reverse(length), to)) = found.min() else { return done + text };
        done.extend([&text[..start], to]);
        text = &text[start + length..];
    }
}

/// A mapping keeps the order that the user's code gave it, and one with new keys is sorted, as
/// k8s-openapi's are.
pub fn in_order_of(model: &Ordered, value: &Value) -> Ordered {
    match value {
        Value::Array(items) => {
            items.iter().enumerate().map(|(index, item)| in_order_of(&model[index], item)).collect()
        }
        Value::Object(fields) => {
            let known = model
                .as_mapping()
                .into_iter()
                .flat_map(|mapping| mapping.keys())
                .filter_map(Ordered::as_str);
            let mut keys: Vec<&str> = known.filter(|key| fields.contains_key(*key)).collect();
            if keys.len() < fields.len() {
                keys = fields.keys().map(String::as_str).collect();
                keys.sort_unstable();
            }
            Ordered::Mapping(
                keys.into_iter()
                    .map(|key| (key.into(), in_order_of(&model[key], &fields[key])))
                    .collect(),
            )
        }
        scalar => serde_yaml::to_value(scalar).unwrap_or_default(),
    }
}
