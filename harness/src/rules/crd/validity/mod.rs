//! What kube-apiserver checks when a CRD is created. An error here means that it refuses the CRD.
//!
//! These rules read the CRD as it was written, since the server judges spelling that the normal
//! form drops.

pub mod cel_rules;
pub mod decoding;
pub mod defaults;
pub mod definition;
mod selectable;
pub mod structure;

use serde_json::{Map, Value};

use crate::{
    diagnostic::{Finding, Findings, Severity, rules},
    model::{
        crd::{Crd, Schema, Version, items_of},
        server::{Release, Server},
    },
};

rules! { Validity;
    NOT_CHECKED "not-checked" Note {
        "Part of the CRD could not be judged offline",
        "It is beyond a limit or needs something that is not modelled, so the server may still refuse it.",
        "ask a cluster with `kubectl apply --dry-run=server`",
    }
    KEY_DROPPED "key-dropped" Warning {
        "A release of Kubernetes drops a key of the CRD",
        "The CRD is accepted without it, so what the key asks for does not happen there.",
        "do without the key, or raise the oldest release in `kubernetes`",
    }
    NEEDS_RELEASE "needs-newer-kubernetes" Note {
        "Older releases of Kubernetes refuse the CRD",
        "Users on those releases cannot install the operator. This is said only where `kubernetes` is not set.",
        "set `kubernetes` in crd-check.toml to the releases that you support, as in `kubernetes = \"1.31..1.34\"`",
    }
}

pub fn check(server: Server, crd: &Crd) -> Vec<Finding> {
    let mut findings = Vec::new();
    let out = &mut Findings::new(&crd.name, None, &mut findings);
    decoding::check_definition(&crd.document, out);
    definition::check(&crd.document, out);
    let entries = items_of(&crd.document["spec"]["versions"]);
    // Where all versions have the same schema, the server keeps and judges the first.
    let shared = entries
        .first()
        .filter(|first| entries[1..].iter().all(|own| is_alike(&first["schema"], &own["schema"])));
    selectable::across_versions(server, entries, shared.is_some(), out);
    for entry in entries {
        let version = Version::read(entry);
        let out = &mut out.in_version(&version.name);
        definition::check_version(entry, &version, out);
        selectable::check(server, &version, out);
        let root = &shared.unwrap_or(entry)["schema"]["openAPIV3Schema"];
        if !root.is_object() {
            continue;
        }
        // As on the server, each stage runs only on a schema that passed the one before.
        if out.passes(|out| decoding::check_schema(root, out))
            && out.passes(|out| structure::check(server, root, &version, out))
            && out.passes(|out| cel_rules::check(server, &version.schema, out))
        {
            defaults::check(server, &version.schema, out);
        }
    }
    findings
}

/// For a CRD that the default release takes.
pub fn oldest_release(crd: &Crd) -> Option<Finding> {
    let refusal = |minor| {
        check(Server { release: Release(minor) }, crd)
            .into_iter()
            .find(|finding| finding.severity == Severity::Error)
    };
    // What one release refuses, every older one refuses too.
    // So for nearly every CRD, one more check settles it.
    refusal(Release::OLDEST.0)?;
    let (minor, why) = (Release::OLDEST.0..Release::DEFAULT.0)
        .rev()
        .find_map(|minor| Some((minor, refusal(minor)?)))?;
    let what = format!(
        "the oldest Kubernetes that takes the CRD is {}, since {}",
        Release(minor + 1),
        why.what
    );
    Some(Finding {
        version: why.version,
        path: why.path,
        ..Finding::new(&NEEDS_RELEASE, what).of(why.crd)
    })
}

/// Equal to the server, which for most keywords takes an empty value for none.
fn is_alike(a: &Value, b: &Value) -> bool {
    const EMPTY_IS_NONE: &str = "type format title description pattern id nullable uniqueItems exclusiveMinimum \
        exclusiveMaximum required enum allOf anyOf oneOf dependencies definitions patternProperties properties";
    let is_covered = |own: &Map<String, Value>, other: &Value, same: fn(&Value, &Value) -> bool| {
        own.iter().all(|(key, value)| match other.get(key) {
            Some(counterpart) => same(value, counterpart),
            None => {
                EMPTY_IS_NONE.split(' ').any(|name| name == key) && !decoding::has_content(value)
            }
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
