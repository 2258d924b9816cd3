//! What happens when a value is absent or null: `required`, `default` and `nullable`.

use serde_json::Value;

use super::{Change, Edit, Effect, Null, Pair, Refused, junctors};
use crate::model::{
    crd::Schema,
    object::{self, RESOURCE_FIELDS},
};

/// What holds the value, which decides what the server does with a null.
#[derive(Clone, Copy)]
pub(super) enum Holder<'a> {
    /// With the new schema of the object that has it.
    Field {
        was_required: bool,
        is_required: bool,
        object: &'a Schema,
    },
    Map,
    List,
}

pub(super) fn compare(pair: &Pair, holder: Holder) -> Vec<Change> {
    match default(pair, holder) {
        // A null is taken for an absent value, so the change to the default covers it.
        Some(change) if change.effect.is_break() => vec![change],
        harmless => harmless.into_iter().chain(null(pair, holder)).collect(),
    }
}

fn default(pair: &Pair, holder: Holder) -> Option<Change> {
    let (edit, effect) = match (&pair.old.default, &pair.new.default) {
        (None, Some(now)) => match holder {
            Holder::Field { was_required: false, .. } => {
                (Edit::DefaultAdded(now.clone()), Effect::Alters)
            }
            _ => (Edit::DefaultAdded(now.clone()), Effect::Harmless),
        },
        (Some(was), None) => match holder {
            Holder::Field { is_required: true, .. } => {
                (Edit::DefaultRemoved(was.clone()), Effect::Refuses(Refused::AsEdited))
            }
            _ => (Edit::DefaultRemoved(was.clone()), Effect::Alters),
        },
        (Some(was), Some(now)) if was != now => {
            let effect =
                if is_stored_alike(pair, was, now) { Effect::Harmless } else { Effect::Alters };
            (Edit::DefaultChanged { from: was.clone(), to: now.clone() }, effect)
        }
        _ => return None,
    };
    Some(pair.change(edit, effect))
}

/// Only what the old schema could hold counts: new fields have changes of their own, as do
/// children.
fn is_stored_alike(Pair { old, new, .. }: &Pair, was: &Value, now: &Value) -> bool {
    let as_stored = |default: &Value, schema: &Schema| {
        let mut value = default.clone();
        object::apply_defaults(&mut value, schema);
        object::prune_value(&mut value, old);
        object::prune_value(&mut value, new);
        value
    };
    let now = as_stored(now, new);
    as_stored(was, old) == now || as_stored(was, new) == now
}

fn null(pair: &Pair, holder: Holder) -> Option<Change> {
    if pair.old.nullable == pair.new.nullable {
        return None;
    }
    // What becomes of a null that is neither allowed nor defaulted.
    let (stray_before, stray_now) = match holder {
        Holder::List | Holder::Field { was_required: true, is_required: true, .. } => {
            (Null::Refused, Null::Refused)
        }
        Holder::Field { was_required: true, is_required: false, .. } => {
            (Null::Refused, Null::Dropped)
        }
        Holder::Map | Holder::Field { was_required: false, .. } => (Null::Dropped, Null::Dropped),
    };
    let (was, now) =
        (null_in(pair.old).unwrap_or(stray_before), null_in(pair.new).unwrap_or(stray_now));
    let effect = match (was, now) {
        (Null::Refused, _) => Effect::Harmless,
        (_, Null::Refused) => Effect::Refuses(Refused::AsEdited),
        (_, Null::Defaulted) | (Null::Defaulted, _) => Effect::Alters,
        (_, Null::Kept) if is_as_good_as_absent(pair, holder) => Effect::Harmless,
        (_, Null::Dropped | Null::Kept) => Effect::NullAgainstAbsent,
    };
    let edit = if pair.new.nullable {
        Edit::NullableAdded { was, now }
    } else {
        Edit::NullableRemoved { was, now }
    };
    Some(pair.change(edit, effect))
}

/// Clients and CEL take a null field for an absent one. A junctor or a limit on the keys counts it, and
/// in a map it is an entry.
fn is_as_good_as_absent(pair: &Pair, holder: Holder) -> bool {
    let (Holder::Field { object, .. }, Some(name)) = (holder, pair.path.last_field()) else {
        return false;
    };
    object.property_count.max.is_none() && !is_in_a_junctor(object, name)
}

fn is_in_a_junctor(object: &Schema, name: &str) -> bool {
    object.branches().any(|branch| {
        branch.requires(name) || branch.field(name).is_some() || is_in_a_junctor(branch, name)
    })
}

/// `None` where the holder decides.
fn null_in(schema: &Schema) -> Option<Null> {
    if schema.nullable {
        // An `enum` refuses null even when it is nullable.
        Some(if schema.choices.is_empty() { Null::Kept } else { Null::Refused })
    } else {
        schema.default.as_ref().map(|_| Null::Defaulted)
    }
}

pub(super) fn compare_required(pair: &Pair, changes: &mut Vec<Change>) {
    let Pair { old, new, path } = pair;
    for name in new.required.difference(&old.required) {
        let was_declared = old.properties.contains_key(name);
        let edit = if was_declared { Edit::MadeRequired } else { Edit::RequiredFieldAdded };
        if !is_always_there(pair, name) {
            changes.push(Change::new(path.field(name), edit, Effect::Refuses(Refused::AsEdited)));
        } else if was_declared {
            changes.push(Change::new(path.field(name), edit, Effect::Harmless));
        }
    }
    for name in old.required.difference(&new.required) {
        if new.properties.contains_key(name) {
            changes.push(Change::new(path.field(name), Edit::MadeOptional, Effect::Harmless));
        }
    }
    overfilling_defaults(pair, changes);
}

fn is_always_there(Pair { old, new, path }: &Pair, name: &str) -> bool {
    (path.is_root() && RESOURCE_FIELDS.contains(&name))
        || (old.embedded_resource && ["apiVersion", "kind"].contains(&name))
        || has_default(old, name)
        || has_default(new, name)
        || junctors::always_has(old, name)
}

fn has_default(object: &Schema, name: &str) -> bool {
    object.field(name).is_some_and(|field| field.default.is_some())
}

/// A new field's default takes up room that the old objects may have filled.
fn overfilling_defaults(Pair { old, new, path }: &Pair, changes: &mut Vec<Change>) {
    let Some(max) = new.property_count.max else { return };
    let declared = if old.undeclared().is_some() { i64::MAX } else { old.properties.len() as i64 };
    let Ok(room) = usize::try_from(max.saturating_sub(declared.min(old.property_count.most())))
    else {
        return;
    };
    let filled_in = new
        .properties
        .keys()
        .filter(|name| !old.properties.contains_key(*name) && has_default(new, name));
    for name in filled_in.skip(room) {
        changes.push(Change::new(
            path.field(name),
            Edit::DefaultOverfills(max),
            Effect::Refuses(Refused::AsEdited),
        ));
    }
}
