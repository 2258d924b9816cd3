//! Walks two schemas together, pairing each field with whatever governs it on the other side.

use std::{borrow::Cow, collections::BTreeSet};

use super::{
    Pair, cel_rules,
    definition::DOCUMENTATION_CHANGED,
    junctors,
    presence::{self, Holder},
    values::{self, VALIDATION_LOST},
};
use crate::{
    diagnostic::{Findings, Severity, rules},
    model::{
        crd::{Additional, FieldPath, Schema, Step, Type},
        object::RESOURCE_FIELDS,
    },
    support::prose,
};

rules! { Compat;
    FIELD_REMOVED "field-removed" Error {
        "A field was removed",
        "The server hides the value in every stored object at once, and erases it on the object's next write, even \
         one to a label or to status. `kubectl apply` refuses manifests that still set it.",
        "keep the field and mark it deprecated, or remove it in a new version; `impact` counts the objects that have it",
    }
    UNKNOWN_FIELDS_PRUNED "unknown-fields-pruned" Error {
        "A map or free-form object no longer keeps its keys",
        "The keys that the schema no longer covers are hidden in every stored object at once, and erased on its next \
         write.",
        "keep the map, or `x-kubernetes-preserve-unknown-fields`; after a schemars upgrade, run `workarounds`",
    }
    FIELD_ADDED "field-added" Note { "A field was added", "Nobody is hurt.", "" }
    MERGE_CHANGED "merge-changed" Error {
        "A list's type or keys, or a map's type, changed",
        "Server-side apply merges and owns the value differently, so the same apply gives another result or a \
         conflict. A set or a keyed list also refuses duplicates that were stored before.",
        "keep the list or map type, and change it in a new version",
    }
    EMBEDDED_RESOURCE_CHANGED "embedded-resource-changed" Error {
        "An object became an embedded resource, or stopped being one",
        "An embedded resource must have `apiVersion` and `kind`, on every update too. Without the mark, those and \
         `metadata` are pruned.",
        "keep `x-kubernetes-embedded-resource` as it was",
    }
}

pub fn compare(pair: &Pair, out: &mut Findings) {
    if pair.old == pair.new {
        return;
    }
    let (old, new) = (junctors::flatten(pair.old), junctors::flatten(pair.new));
    if old == new {
        out.add(&values::WIDENED, &pair.path, "`allOf` was respelled");
        return;
    }
    let pair = &Pair { old: &old, new: &new, path: pair.path.clone() };
    if (&old.description, &old.title) != (&new.description, &new.title) {
        out.add(&DOCUMENTATION_CHANGED, &pair.path, "the description changed");
    }
    if !values::compare_types(pair, out) {
        return;
    }
    values::compare_keywords(pair, out);
    junctors::compare(pair, out);
    cel_rules::compare(pair, out);
    if old.admits(Type::Object) {
        object(pair, out);
    }
    if old.admits(Type::Array) {
        list(pair, out);
    }
}

/// The outermost fields of `full` that `other` would prune.
pub fn lacking(full: &Schema, other: &Schema) -> Vec<FieldPath> {
    let mut findings = Vec::new();
    compare(
        &Pair { old: full, new: other, path: FieldPath::root() },
        &mut Findings::new("", None, &mut findings),
    );
    let pruned = findings
        .into_iter()
        .filter(|found| [&FIELD_REMOVED, &UNKNOWN_FIELDS_PRUNED].contains(&found.rule));
    pruned.filter_map(|found| found.path).collect()
}

/// The schema for the keys that an object does not declare; `None` if they are pruned or refused.
pub fn undeclared(object: &Schema) -> Option<Cow<'_, Schema>> {
    match &object.additional {
        Additional::Values(values) => Some(Cow::Borrowed(values)),
        Additional::Allowed => Some(Cow::Owned(Schema { nullable: true, ..Schema::default() })),
        Additional::Unset if object.preserves_unknown => Some(Cow::Owned(Schema::anything())),
        Additional::Unset | Additional::Forbidden => None,
    }
}

fn object(pair: &Pair, out: &mut Findings) {
    let Pair { old, new, path } = pair;
    let is_resource = path.is_root() || (old.embedded_resource && new.embedded_resource);
    for name in old.properties.keys().chain(new.properties.keys()).collect::<BTreeSet<_>>() {
        if is_resource && RESOURCE_FIELDS.contains(&name.as_str()) {
            resource_field(pair, name, out);
        } else {
            field(pair, name, out);
        }
    }
    undeclared_keys(pair, out);
    presence::compare_required(pair, out);

    if old.kind == Some(Type::Object) && old.is_atomic_map() != new.is_atomic_map() {
        let name = |schema: &Schema| if schema.is_atomic_map() { "atomic" } else { "granular" };
        out.add(
            &MERGE_CHANGED,
            path,
            format!("the map type changed from `{}` to `{}`", name(old), name(new)),
        )
        .harm("server-side apply now merges it differently");
    }
    let keeps = |name: &&str| new.properties.contains_key(*name) || new.preserves_unknown;
    if !old.embedded_resource && new.embedded_resource {
        out.add(&EMBEDDED_RESOURCE_CHANGED, path, "it became an embedded resource")
            .harm("objects without `apiVersion` and `kind` here can no longer be written");
    } else if old.embedded_resource && !new.embedded_resource && RESOURCE_FIELDS.iter().all(keeps) {
        out.add(&VALIDATION_LOST, path, "it is no longer checked as an embedded resource");
    } else if old.embedded_resource && !new.embedded_resource {
        out.add(&EMBEDDED_RESOURCE_CHANGED, path, "it is no longer an embedded resource")
            .harm("its `apiVersion`, `kind` and `metadata` are pruned");
    }
}

fn field(parent: &Pair, name: &str, out: &mut Findings) {
    let path = parent.path.field(name);
    let (declared_old, declared_new) = (parent.old.field(name), parent.new.field(name));
    let old = declared_old.map(Cow::Borrowed).or_else(|| undeclared(parent.old));
    let new = declared_new.map(Cow::Borrowed).or_else(|| undeclared(parent.new));
    match (old.as_deref(), new.as_deref()) {
        (Some(old), Some(new)) => {
            let pair = Pair { old, new, path };
            let start = out.count();
            presence::compare(
                &pair,
                Holder::Field {
                    was_required: parent.old.requires(name),
                    is_required: parent.new.requires(name),
                },
                out,
            );
            compare(&pair, out);
            if declared_old.is_none() && out.count() == start {
                out.add(
                    &FIELD_ADDED,
                    &pair.path,
                    format!("the field ({}) is now declared", new.type_name()),
                );
            } else if declared_new.is_none() && parent.new.values().is_none() {
                // All that the field's schema no longer checks has one cause.
                out.retain_since(start, |finding| finding.severity == Severity::Error);
                out.add(
                    &VALIDATION_LOST,
                    &pair.path,
                    format!("the field ({}) is now kept only as an unknown one", old.type_name()),
                );
            }
        }
        (Some(old), None) => {
            let finding = out.add(
                &FIELD_REMOVED,
                &path,
                format!("the field ({}) was removed", old.type_name()),
            );
            finding.harm("stored objects lose the value, and manifests that set it are refused");
            if let Some(successor) = likely_successor(parent, name, old) {
                let (successor, name) = (successor.escape_debug(), name.escape_debug());
                finding.help(format!(
                    "if it was renamed to `{successor}`, keep the old name with `#[serde(rename = \"{name}\")]`; \
                     the server does not move the value"
                ));
            }
        }
        (None, Some(new)) => {
            let default = new
                .default
                .as_ref()
                .map(|value| format!(", with the default `{}`", prose::value(value)));
            if default.is_some() || !parent.new.requires(name) {
                out.add(
                    &FIELD_ADDED,
                    &path,
                    format!(
                        "the field ({}) was added{}",
                        new.type_name(),
                        default.unwrap_or_default()
                    ),
                );
            }
        }
        (None, None) => {}
    }
}

/// The server keeps these whether or not the schema declares them.
fn resource_field(parent: &Pair, name: &str, out: &mut Findings) {
    let governing = |parent: &Schema| {
        let string = || Schema { kind: Some(Type::String), ..Schema::default() };
        let mut own = parent.field(name).cloned().unwrap_or_else(string);
        if name == "metadata" {
            (own.kind, own.preserves_unknown) = (Some(Type::Object), true);
            for field in ["name", "generateName"] {
                own.properties.entry(field.to_owned()).or_insert_with(|| string().into());
            }
        }
        own
    };
    compare(
        &Pair {
            old: &governing(parent.old),
            new: &governing(parent.new),
            path: parent.path.field(name),
        },
        out,
    );
}

fn likely_successor<'a>(parent: &Pair<'a>, name: &str, removed: &Schema) -> Option<&'a str> {
    const MAX_PAIRS: usize = 250_000;
    if parent.old.properties.len() * parent.new.properties.len() > MAX_PAIRS {
        return None;
    }
    let alike: Vec<&str> = (parent.new.fields())
        .filter(|(added, _)| !parent.old.properties.contains_key(*added))
        .filter(|(_, added)| {
            added.type_name() == removed.type_name()
                && added.properties.keys().eq(removed.properties.keys())
        })
        .map(|(added, _)| added.as_str())
        .collect();
    prose::closest(name, alike.iter().copied())
        .or(alike.first().copied().filter(|_| alike.len() == 1))
}

fn undeclared_keys(pair: &Pair, out: &mut Findings) {
    let path =
        if pair.old.values().is_some() { pair.path.then(Step::Values) } else { pair.path.clone() };
    let keeper = if pair.old.additional == Additional::Unset {
        "x-kubernetes-preserve-unknown-fields"
    } else {
        "additionalProperties"
    };
    match (undeclared(pair.old).as_deref(), undeclared(pair.new).as_deref()) {
        (Some(_), None) if pair.new.additional == Additional::Forbidden => {
            out.add(
                &UNKNOWN_FIELDS_PRUNED,
                &path,
                format!("`{keeper}` gave way to `additionalProperties: false`"),
            )
            .harm("objects with any undeclared key here can no longer be written");
        }
        (Some(_), None) => {
            out.add(&UNKNOWN_FIELDS_PRUNED, &path, format!("`{keeper}` was removed"))
                .harm("stored objects lose every key here that is not declared");
        }
        (Some(old), Some(new)) if pair.old.values().is_some() => {
            let pair = Pair { old, new, path };
            presence::compare(&pair, Holder::Map, out);
            compare(&pair, out);
        }
        (Some(old), Some(new)) if old != new => {
            let start = out.count();
            compare(&Pair { old, new, path: path.then(Step::Values) }, out);
            // The old schema has no node for these keys, so the object that holds them stands for them.
            out.retain_since(start, |finding| finding.severity == Severity::Error);
            for finding in out.since(start) {
                finding.what = format!("for undeclared keys, {}", finding.what);
                finding.path = Some(path.clone());
            }
        }
        (None, Some(_)) => {
            _ = out.add(&values::WIDENED, &path, "it now keeps keys that are not declared")
        }
        _ => {}
    }
}

fn list(pair: &Pair, out: &mut Findings) {
    let merge = |list: &Schema| match list.list_type.as_deref().unwrap_or("atomic") {
        "map" => format!("`map` by {}", prose::code_list(&list.list_map_keys)),
        other => format!("`{other}`"),
    };
    if merge(pair.old) != merge(pair.new) {
        let harm = match pair.new.is_list_of("atomic") {
            true => "server-side apply now replaces the list whole",
            false => "server-side apply now merges it differently, and duplicates are refused",
        };
        out.add(
            &MERGE_CHANGED,
            &pair.path,
            format!("the list type changed from {} to {}", merge(pair.old), merge(pair.new)),
        )
        .harm(harm);
    }
    if pair.old.items.is_some() || pair.new.items.is_some() {
        let (old, new) = (items(pair.old), items(pair.new));
        let pair = Pair { old: &old, new: &new, path: pair.path.then(Step::Items) };
        presence::compare(&pair, Holder::List, out);
        compare(&pair, out);
    }
}

/// A list that preserves unknown fields does so for its items.
fn items(list: &Schema) -> Cow<'_, Schema> {
    let mut items = list
        .items
        .as_deref()
        .map_or(Cow::Owned(Schema { nullable: true, ..Schema::default() }), Cow::Borrowed);
    if list.preserves_unknown {
        items.to_mut().preserves_unknown = true;
    }
    items
}
