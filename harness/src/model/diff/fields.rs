//! Walks two schemas together, pairing each field with whatever governs it on the other side.

use std::{borrow::Cow, collections::BTreeSet};

use super::{
    Change, Edit, Effect, Keeper, Merge, Pair, Refused, cel_rules, junctors, keywords,
    presence::{self, Holder},
    values,
};
use crate::{
    model::{
        crd::{Additional, ListType, Schema, Step, Type},
        object::RESOURCE_FIELDS,
    },
    support::prose,
};

pub(super) fn compare(pair: &Pair, changes: &mut Vec<Change>) {
    if is_same_leaf(pair.old, pair.new) {
        return;
    }
    let (old, new) = (junctors::flatten(pair.old), junctors::flatten(pair.new));
    let is_flattened = matches!((&old, &new), (Cow::Owned(_), _) | (_, Cow::Owned(_)));
    if is_flattened && old == new {
        if pair.old != pair.new {
            changes.push(pair.change(Edit::AllOfRespelled, Effect::Harmless));
        }
        return;
    }
    let pair = &Pair { old: &old, new: &new, path: pair.path.clone() };
    if (&old.description, &old.title) != (&new.description, &new.title) {
        changes.push(pair.change(Edit::Description, Effect::Harmless));
    }

    if (old.kind, old.int_or_string) != (new.kind, new.int_or_string) {
        let retyped = Edit::Type { from: old.type_name(), to: new.type_name() };
        if values::kinds(&old).any(|kind| !new.admits(kind)) {
            // The node's other changes are moot.
            changes.push(pair.change(retyped, Effect::Refuses(Refused::AsEdited)));
            return;
        }
        changes.push(pair.change(retyped, Effect::Harmless));
    }

    keywords::compare(pair, changes);
    junctors::compare(pair, changes);
    cel_rules::compare(pair, changes);
    if old.admits(Type::Object) {
        object(pair, changes);
    }
    if old.admits(Type::Array) {
        list(pair, changes);
    }
}

/// Other nodes are walked even if they are equal: comparing them whole would visit each field once
/// for every level above it.
fn is_same_leaf(old: &Schema, new: &Schema) -> bool {
    old.properties.is_empty() && old.items.is_none() && old.values().is_none() && old == new
}

fn object(pair: &Pair, changes: &mut Vec<Change>) {
    let Pair { old, new, path } = pair;
    let is_resource = path.is_root() || (old.embedded_resource && new.embedded_resource);
    for name in old.properties.keys().chain(new.properties.keys()).collect::<BTreeSet<_>>() {
        if is_resource && RESOURCE_FIELDS.contains(&name.as_str()) {
            resource_field(pair, name, changes);
        } else {
            field(pair, name, changes);
        }
    }
    undeclared_keys(pair, changes);
    presence::compare_required(pair, changes);

    let (from, to) = (old.map_type.unwrap_or_default(), new.map_type.unwrap_or_default());
    if old.kind == Some(Type::Object) && from != to {
        changes.push(pair.change(Edit::MapType { from, to }, Effect::Alters));
    }
    if !old.embedded_resource && new.embedded_resource {
        changes.push(pair.change(Edit::EmbeddedResourceAdded, Effect::Refuses(Refused::AsEdited)));
    } else if old.embedded_resource && !new.embedded_resource {
        let keeps = |name: &&str| new.properties.contains_key(*name) || new.preserves_unknown;
        let effect =
            if RESOURCE_FIELDS.iter().all(keeps) { Effect::Unchecked } else { Effect::Alters };
        changes.push(pair.change(Edit::EmbeddedResourceRemoved, effect));
    }
}

fn field(parent: &Pair, name: &str, changes: &mut Vec<Change>) {
    let (declared_old, declared_new) = (parent.old.field(name), parent.new.field(name));
    // Making a path for each unchanged field would cost its depth.
    if declared_old.zip(declared_new).is_some_and(|(old, new)| is_same_leaf(old, new)) {
        return;
    }
    let path = parent.path.field(name);
    let old = declared_old.map(Cow::Borrowed).or_else(|| parent.old.undeclared());
    let new = declared_new.map(Cow::Borrowed).or_else(|| parent.new.undeclared());
    match (old.as_deref(), new.as_deref()) {
        (Some(old), Some(new)) => {
            let pair = Pair { old, new, path };
            let holder = Holder::Field {
                was_required: parent.old.requires(name),
                is_required: parent.new.requires(name),
                object: parent.new,
            };
            let mut own = held(&pair, holder);
            if declared_old.is_none() && own.is_empty() {
                own.push(
                    pair.change(
                        Edit::FieldDeclared { type_name: new.type_name() },
                        Effect::Harmless,
                    ),
                );
            } else if declared_new.is_none() && parent.new.values().is_none() {
                // All that the field's schema no longer checks has one cause.
                own.retain(|change| change.effect.is_break());
                own.push(pair.change(
                    Edit::FieldUndeclared { type_name: old.type_name() },
                    Effect::Unchecked,
                ));
            }
            changes.append(&mut own);
        }
        (Some(old), None) => {
            let successor = likely_successor(parent, name, old).map(str::to_owned);
            let edit = Edit::FieldRemoved { type_name: old.type_name(), successor };
            changes.push(Change::new(path, edit, Effect::Alters));
        }
        // A required field with no default is a change to `required`.
        (None, Some(new)) if new.default.is_some() || !parent.new.requires(name) => {
            let edit =
                Edit::FieldAdded { type_name: new.type_name(), default: new.default.clone() };
            changes.push(Change::new(path, edit, Effect::Harmless));
        }
        (None, _) => {}
    }
}

/// The changes to a value that may also be absent or null in its holder.
fn held(pair: &Pair, holder: Holder) -> Vec<Change> {
    let mut changes = presence::compare(pair, holder);
    compare(pair, &mut changes);
    changes
}

/// The server keeps these whether or not the schema declares them.
fn resource_field(parent: &Pair, name: &str, changes: &mut Vec<Change>) {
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
    let (old, new) = (governing(parent.old), governing(parent.new));
    compare(&Pair { old: &old, new: &new, path: parent.path.field(name) }, changes);
}

fn likely_successor<'a>(parent: &Pair<'a>, name: &str, removed: &Schema) -> Option<&'a str> {
    const MAX_PAIRS: usize = 250_000;
    let (old, new) = (parent.old.properties.len(), parent.new.properties.len());
    if old * old.max(new) > MAX_PAIRS {
        return None;
    }
    // The fields that only one side has, and that have the shape of the removed one.
    let alike = |own: &'a Schema, other: &Schema| {
        Vec::from_iter(own.fields().filter(|(name, field)| {
            !other.properties.contains_key(*name)
                && field.type_name() == removed.type_name()
                && field.properties.keys().eq(removed.properties.keys())
        }))
    };
    let (gone, added) = (alike(parent.old, parent.new), alike(parent.new, parent.old));
    // A rename leaves the doc comment as it was. Where there is none, nothing else may be as likely.
    let with_its_description = |fields: &[(&'a String, &Schema)]| {
        let own = fields.iter().filter(|(_, field)| field.description == removed.description);
        Vec::from_iter(own.map(|(name, _)| name.as_str()))
    };
    match (&with_its_description(&gone)[..], &with_its_description(&added)[..]) {
        ([_], [only]) if removed.description.is_some() || added.len() == 1 => Some(only),
        _ => prose::closest(name, added.iter().map(|(name, _)| name.as_str())),
    }
}

fn undeclared_keys(pair: &Pair, changes: &mut Vec<Change>) {
    let is_map = pair.old.values().is_some();
    let path = if is_map { pair.path.then(Step::Values) } else { pair.path.clone() };
    let keeper = match pair.old.additional {
        Additional::Unset => Keeper::PreserveUnknownFields,
        _ => Keeper::AdditionalProperties,
    };
    match (pair.old.undeclared().as_deref(), pair.new.undeclared().as_deref()) {
        (Some(_), None) if pair.new.additional == Additional::Forbidden => {
            let effect = Effect::Refuses(Refused::AsEdited);
            changes.push(Change::new(path, Edit::UndeclaredKeysForbidden(keeper), effect));
        }
        (Some(_), None) => {
            changes.push(Change::new(path, Edit::UndeclaredKeysPruned(keeper), Effect::Alters))
        }
        (None, Some(_)) => {
            changes.push(Change::new(path, Edit::UndeclaredKeysKept, Effect::Harmless))
        }
        (Some(old), Some(new)) if is_map => {
            changes.extend(held(&Pair { old, new, path }, Holder::Map))
        }
        (Some(old), Some(new)) => {
            let mut below = Vec::new();
            compare(&Pair { old, new, path: path.then(Step::Values) }, &mut below);
            for change in below.into_iter().filter(|change| change.effect.is_break()) {
                changes.push(Change { path: path.clone(), for_undeclared_keys: true, ..change });
            }
        }
        (None, None) => {}
    }
}

fn list(pair: &Pair, changes: &mut Vec<Change>) {
    let merge = |list: &Schema| {
        let list_type = list.list_type.unwrap_or_default();
        let keys = if list_type == ListType::Map { list.list_map_keys.clone() } else { Vec::new() };
        Merge { list_type, keys }
    };
    let (from, to) = (merge(pair.old), merge(pair.new));
    if from != to {
        let effect = match to.list_type {
            ListType::Atomic => Effect::Alters,
            ListType::Set | ListType::Map => Effect::Refuses(Refused::AsEdited),
        };
        changes.push(pair.change(Edit::ListType { from, to }, effect));
    }
    if pair.old.items.is_some() || pair.new.items.is_some() {
        let (old, new) = (items(pair.old), items(pair.new));
        changes.extend(held(
            &Pair { old: &old, new: &new, path: pair.path.then(Step::Items) },
            Holder::List,
        ));
    }
}

/// A list that preserves unknown fields does so for its items.
fn items(list: &Schema) -> Cow<'_, Schema> {
    let mut items = match &list.items {
        Some(items) => Cow::Borrowed(items.as_ref()),
        None => Cow::Owned(Schema { nullable: true, ..Schema::default() }),
    };
    if list.preserves_unknown {
        items.to_mut().preserves_unknown = true;
    }
    items
}
