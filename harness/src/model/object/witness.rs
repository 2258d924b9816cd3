//! Searches for an object that the old CRD stores and the new one harms at a given field.

use serde_json::{Value, json};

use super::{
    examples::Examples,
    fate::{Fate, admit, fate},
};
use crate::model::{
    crd::{Crd, FieldPath, Schema, Step, Version},
    formats,
};

/// Tries values at `path`, then leaving it out, then varying its parent. `shows` picks the harm that is meant.
pub fn find_witness<T>(
    old: &Crd,
    new: &Crd,
    version: &Version,
    path: &FieldPath,
    shows: impl Fn(&Value, &Fate) -> Option<T>,
) -> Option<(Value, T)> {
    let root = &version.schema;
    let rival_root = new.version(&version.name).map(|version| &version.schema);
    let rival = |path: &FieldPath| rival_root?.at(path);
    let examples = Examples::hinted_by(
        path.ancestors().flat_map(|path| [root.at(&path), rival(&path)]).flatten(),
    );
    let anything = Schema::anything();
    let node = |path: &FieldPath| {
        let nearest = path.ancestors().find_map(|path| root.at(&path))?;
        root.at(path).or(nearest.preserves_unknown.then_some(&anything))
    };
    let attempt = |at: &FieldPath, value: Option<Value>| {
        let mut value = value;
        for (step, parent) in at.steps().iter().rev().zip(at.ancestors().skip(1)) {
            value = Some(examples.around(node(&parent)?, step, value)?);
        }
        let object = complete(value?, old, version)?;
        let shown = shows(
            &object,
            &fate(&object, old, new).ok().filter(|fate| fate.not_checked.is_empty())?,
        )?;
        Some((object, shown))
    };
    let vary = |at: &FieldPath| {
        let schema = node(at)?;
        let null = (!matches!(at.steps().last(), Some(Step::Items) | None) || schema.nullable)
            .then_some(Value::Null);
        let mut probes = examples.probes(schema, rival(at));
        // Losing an empty object shows little.
        probes.sort_by_key(|value| *value == json!({}));
        probes.into_iter().chain(null).find_map(|value| attempt(at, Some(value)))
    };
    attempt(path, None).or_else(|| vary(path)).or_else(|| vary(&path.parent()?))
}

/// Makes a resource of the value, if the server would store all of it and let it be updated.
fn complete(mut object: Value, crd: &Crd, version: &Version) -> Option<Value> {
    let name_schema = version.schema.at(&FieldPath::dotted("metadata.name"));
    let names =
        name_schema.map(|schema| Examples::default().probes(schema, None)).unwrap_or_default();
    let fields = object.as_object_mut()?;
    fields.insert("apiVersion".into(), json!(format!("{}/{}", crd.group(), version.name)));
    fields.insert("kind".into(), json!(crd.kind()));
    let is_name = |name: &Value| name.as_str().is_some_and(formats::is_dns_subdomain);
    [json!("witness")].into_iter().chain(names).filter(is_name).find_map(|name| {
        object["metadata"] = json!({ "name": name });
        let created = admit(&object, version, None);
        let is_sound = created.pruned.is_empty()
            && created.violations.is_empty()
            && admit(&created.stored, version, Some(&created.stored)).violations.is_empty();
        is_sound.then(|| object.clone())
    })
}
