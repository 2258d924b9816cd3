//! What kube-apiserver 1.34 checks when a CRD is created. An error here means that it refuses the CRD.
//!
//! These rules read the CRD as it was written, since the server judges spelling that the normal form drops.

pub mod cel_rules;
pub mod decoding;
pub mod defaults;
pub mod definition;
pub mod structure;

use serde_json::{Map, Value};

use crate::{
    diagnostic::{Findings, rules},
    model::crd::{Crd, Schema, Version, items_of},
};

rules! { Validity;
    NOT_CHECKED "not-checked" Note {
        "Part of the CRD could not be judged offline",
        "It is beyond a limit or needs something that is not modelled, so the server may still refuse it.",
        "ask a cluster with `kubectl apply --dry-run=server`",
    }
}

pub fn check(crd: &Crd, out: &mut Findings) {
    decoding::check_definition(&crd.document, out);
    definition::check(&crd.document, out);
    let entries = items_of(&crd.document["spec"]["versions"]);
    // Where all versions have the same schema, the server keeps and judges the first.
    let shared = entries
        .first()
        .filter(|first| entries[1..].iter().all(|it| is_alike(&first["schema"], &it["schema"])));
    for entry in entries {
        let version = Version::read(entry);
        let out = &mut out.in_version(&version.name);
        definition::check_version(entry, &version, out);
        let root = &shared.unwrap_or(entry)["schema"]["openAPIV3Schema"];
        if !root.is_object() {
            continue;
        }
        // As on the server, each stage runs only on a schema that passed the one before.
        if out.passes(|out| decoding::check_schema(root, out))
            && out.passes(|out| structure::check(root, &version, out))
            && out.passes(|out| cel_rules::check(&version.schema, out))
        {
            defaults::check(&version.schema, out);
        }
    }
}

/// Equal to the server, which for most keywords takes an empty value for none.
fn is_alike(a: &Value, b: &Value) -> bool {
    const EMPTY_IS_NONE: &str = "type format title description pattern id nullable uniqueItems exclusiveMinimum \
        exclusiveMaximum required enum allOf anyOf oneOf dependencies definitions patternProperties properties";
    let is_covered = |own: &Map<String, Value>, other: &Value, same: fn(&Value, &Value) -> bool| {
        own.iter().all(|(key, value)| match other.get(key) {
            Some(counterpart) => same(value, counterpart),
            None => EMPTY_IS_NONE.split(' ').any(|it| it == key) && !decoding::has_content(value),
        })
    };
    match (a, b) {
        (Value::Object(left), Value::Object(right)) => {
            is_covered(left, b, is_alike) && is_covered(right, a, |_, _| true)
        }
        _ => a == b,
    }
}

/// Follows `.a.b`  and `['a.b']`, as the server does for `fieldPath` and selectable fields.
fn resolve<'a>(mut path: &str, mut schema: &'a Schema) -> Option<&'a Schema> {
    while !path.is_empty() {
        let (name, rest) = match path.strip_prefix("['") {
            Some(quoted) => quoted.split_once("']")?,
            None => path
                .strip_prefix('.')
                .map(|rest| rest.split_at(rest.find(['.', '[', ']']).unwrap_or(rest.len())))?,
        };
        if name.is_empty() {
            return None;
        }
        schema = schema.for_key(&name.replace("\\'", "'"))?;
        path = rest;
    }
    Some(schema)
}

#[cfg(test)]
mod tests;
