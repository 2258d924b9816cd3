//! What a removed or a newly served version does to an object of any version.

use serde_json::Value;

use super::impact::{OBJECT_REFUSED, exact, unreachable};
use crate::{
    diagnostic::{Fact, Findings, ObjectFate, Unreachable},
    model::{
        crd::{Crd, FieldPath, Schema, Step, Version, items_of},
        object::{decode, is_in_a_resource_field},
    },
};

pub fn check(object: &Value, old: &Crd, new: &Crd, out: &mut Findings) {
    let managers = items_of(&object["metadata"]["managedFields"]);
    for version in removed(old, new) {
        let api_version = format!("{}/{}", old.group(), version.name);
        if managers.iter().any(|manager| manager["apiVersion"] == api_version) {
            unreachable(Unreachable::ManagedThrough(version.name.clone()), out);
        }
    }
    if !new.converts_by_webhook() {
        let is_newly_served =
            |now: &&Version| now.served && old.version(&now.name).is_none_or(|was| !was.served);
        for version in new.versions.iter().filter(is_newly_served) {
            incomplete(object, old, new, version, out);
        }
    }
}

pub fn removed<'a>(old: &'a Crd, new: &'a Crd) -> impl Iterator<Item = &'a Version> {
    old.versions.iter().filter(|version| new.version(&version.name).is_none())
}

fn incomplete(object: &Value, old: &Crd, new: &Crd, version: &Version, out: &mut Findings) {
    // It gets the defaults of the version that it is stored in, and of no other.
    let Some(stored) = old.storage().and_then(|was| new.version(&was.name)) else { return };
    let mut missing = Vec::new();
    find_missing(&decode(object, &stored.schema), &version.schema, FieldPath::ROOT, &mut missing);
    missing.retain(|path| !is_in_a_resource_field(path));
    for path in missing {
        let what = format!(
            "the new version `{}` requires it, and the object lacks it{}",
            version.name,
            exact(&path)
        );
        out.add(&OBJECT_REFUSED, &path.general(), what)
            .harm("that version shows the object without it, so a client whose type needs it cannot list")
            .help("set the field in the object, make it optional, or add a conversion webhook")
            .about(Fact::Object(path, ObjectFate::Incomplete(version.name.clone())));
    }
}

fn find_missing(value: &Value, schema: &Schema, path: &FieldPath, missing: &mut Vec<FieldPath>) {
    if let Some(fields) = value.as_object() {
        missing.extend(
            schema
                .required
                .iter()
                .filter(|name| !fields.contains_key(*name))
                .map(|name| path.field(name)),
        );
        for (name, field) in fields {
            if let Some((step, node)) = schema.member(name) {
                find_missing(field, node, &path.then(step), missing);
            }
        }
    }
    if let Some(node) = &schema.items {
        for (index, item) in items_of(value).iter().enumerate() {
            find_missing(item, node, &path.then(Step::Index(index)), missing);
        }
    }
}
