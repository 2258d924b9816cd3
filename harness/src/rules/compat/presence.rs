//! What happens when a value is absent or null: `required`, `default` and `nullable`.

use serde_json::Value;

use super::{
    Pair, fields, junctors,
    values::{BOUND_TIGHTENED, WIDENED},
};
use crate::{
    diagnostic::{Findings, Severity, rules},
    model::{
        crd::Schema,
        object::{self, RESOURCE_FIELDS},
    },
    support::prose,
};

rules! { Compat;
    REQUIRED_ADDED "required-added" Error {
        "A field became required",
        "Manifests without the field are refused. A stored object without it is refused on any edit of the object \
         that should hold it.",
        "make it an `Option`, or give a new field a default with `#[serde(default)]`",
    }
    DEFAULT_ADDED "default-added" Error {
        "An existing field gained a default",
        "Stored objects that left the field out now read as having the value, so a controller that treated absence \
         differently changes its behaviour, and GitOps tools see a difference.",
        "apply the default in the controller; if it already treats absence the same way, waive this",
    }
    DEFAULT_CHANGED "default-changed" Error {
        "A default changed or was removed",
        "The same manifest now creates an object with another value, or is refused if the field is required.",
        "keep the default, and change it in a new version",
    }
    NULLABLE_CHANGED "nullable-changed" Error {
        "Null is treated differently",
        "A null that was stored is dropped, replaced by the default or refused, or the other way round. It is a \
         warning when the only difference is null against absent.",
        "keep the field an `Option`, or keep it plain, as it was",
    }
}

/// What holds the value, which decides what the server does with a null.
#[derive(Clone, Copy)]
pub enum Holder {
    Field { was_required: bool, is_required: bool },
    Map,
    List,
}

#[derive(Clone, Copy, PartialEq)]
enum Null {
    Kept,
    Dropped,
    Defaulted,
    Refused,
}

pub fn compare(pair: &Pair, holder: Holder, out: &mut Findings) {
    let start = out.count();
    defaults(pair, holder, out);
    if out.since(start).iter().all(|finding| finding.severity == Severity::Note) {
        nulls(pair, holder, out);
    }
}

fn defaults(Pair { old, new, path }: &Pair, holder: Holder, out: &mut Findings) {
    let could_be_absent = matches!(holder, Holder::Field { was_required: false, .. });
    match (&old.default, &new.default) {
        (None, Some(now)) => {
            let what = format!("the default `{}` was added", prose::value(now));
            match could_be_absent {
                true => out
                    .add(&DEFAULT_ADDED, path, what)
                    .harm("objects that leave the field out now get that value"),
                false => out.add(&WIDENED, path, what),
            };
        }
        (Some(was), None) => {
            let harm = match holder {
                Holder::Field { is_required: true, .. } => {
                    "manifests that leave the field out are now refused"
                }
                _ => "manifests that leave the field out no longer get the value",
            };
            out.add(
                &DEFAULT_CHANGED,
                path,
                format!("the default `{}` was removed", prose::value(was)),
            )
            .harm(harm);
        }
        (Some(was), Some(now)) if was != now => {
            let what = format!(
                "the default changed from `{}` to `{}`",
                prose::value(was),
                prose::value(now)
            );
            // Only what the old schema could hold counts: new fields have findings of their own, as do children.
            let as_stored = |default: &Value, schema: &Schema| {
                let mut value = default.clone();
                object::apply_defaults(&mut value, schema);
                object::prune(&mut value, old, false);
                object::prune(&mut value, new, false);
                value
            };
            match as_stored(was, old) == as_stored(now, new)
                || as_stored(was, new) == as_stored(now, new)
            {
                true => out.add(&WIDENED, path, format!("{what}, which alters no existing field")),
                false => out
                    .add(&DEFAULT_CHANGED, path, what)
                    .harm("manifests that leave the field out get another value"),
            };
        }
        _ => {}
    }
}

fn nulls(Pair { old, new, path }: &Pair, holder: Holder, out: &mut Findings) {
    if old.nullable == new.nullable {
        return;
    }
    let (old_must_stay, new_must_stay) = match holder {
        Holder::Field { was_required, is_required } => (was_required, is_required && was_required),
        Holder::Map => (false, false),
        Holder::List => (true, true),
    };
    let what = format!("it is {} nullable", if new.nullable { "now" } else { "no longer" });
    let (harm, severity) = match (null_in(old, old_must_stay), null_in(new, new_must_stay)) {
        (Null::Refused, _) => {
            out.add(&WIDENED, path, format!("{what}; null was refused before"));
            return;
        }
        (_, Null::Refused) => ("objects with null here are refused", Severity::Error),
        (_, Null::Defaulted) => ("a null now becomes the default", Severity::Error),
        (Null::Defaulted, _) => ("a null no longer becomes the default", Severity::Error),
        (_, Null::Dropped) => ("a null is now dropped, and reads as absent", Severity::Warning),
        (_, Null::Kept) => ("a null is now stored, where it was dropped", Severity::Warning),
    };
    out.add(&NULLABLE_CHANGED, path, what).harm(harm).severity = severity;
}

fn null_in(schema: &Schema, must_stay: bool) -> Null {
    match (schema.nullable, schema.default.is_some()) {
        (true, _) if schema.choices.is_empty() => Null::Kept,
        // An `enum` refuses null even when it is nullable.
        (true, _) => Null::Refused,
        (false, true) => Null::Defaulted,
        (false, false) if must_stay => Null::Refused,
        (false, false) => Null::Dropped,
    }
}

pub fn compare_required(pair: &Pair, out: &mut Findings) {
    let Pair { old, new, path } = pair;
    let has_default = |object: &Schema, name: &str| {
        object.field(name).is_some_and(|field| field.default.is_some())
    };
    for name in new.required.iter().filter(|name| !old.requires(name)) {
        let is_implied = (path.is_root() && RESOURCE_FIELDS.contains(&name.as_str()))
            || (old.embedded_resource && ["apiVersion", "kind"].contains(&name.as_str()));
        let is_new = !old.properties.contains_key(name);
        if is_implied
            || has_default(old, name)
            || has_default(new, name)
            || junctors::always_has(old, name)
        {
            if !is_new {
                out.add(
                    &WIDENED,
                    &path.field(name),
                    "the field is now required, and every object has it",
                );
            }
            continue;
        }
        let what = if is_new {
            "a required field was added"
        } else {
            "the field went from optional to required"
        };
        out.add(&REQUIRED_ADDED, &path.field(name), what).harm("objects without it are refused");
    }
    for name in
        old.required.iter().filter(|name| !new.requires(name) && new.properties.contains_key(*name))
    {
        out.add(&WIDENED, &path.field(name), "the field went from required to optional");
    }

    // A new field's default takes up room that the old objects may have filled.
    let filled_in = new
        .properties
        .keys()
        .filter(|name| !old.properties.contains_key(*name) && has_default(new, name));
    let declared =
        if fields::undeclared(old).is_some() { i64::MAX } else { old.properties.len() as i64 };
    let room = new.property_count.most().saturating_sub(declared.min(old.property_count.most()));
    if let (Some(max), Ok(room)) = (new.property_count.max, usize::try_from(room)) {
        for name in filled_in.skip(room) {
            out.add(
                &BOUND_TIGHTENED,
                &path.field(name),
                format!("its default can take the object past `maxProperties: {max}`"),
            )
            .harm("objects that were full are refused");
        }
    }
}
