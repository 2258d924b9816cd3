//! A conversion that keeps a value in an annotation must not let it override a later edit.

use serde_json::Value;

use super::{Converter, Fault, FaultKind, trip::Route};
use crate::model::{
    crd::{FieldPath, Step},
    object::{Examples, RESOURCE_FIELDS},
    round_trip::values,
};

/// For each object.
const MAX_EDITS: usize = 16;

/// Edits each value of `seen`, which a client has read in the route's own version, and sends it
/// through the other. `original` is the object before any conversion annotated it.
pub fn undone(
    route: Route,
    converter: &mut Converter,
    seen: &Value,
    original: &Value,
) -> Vec<Fault> {
    let annotations = FieldPath::dotted("metadata.annotations");
    let (kept, own) = (annotations.find_in(seen), annotations.find_in(original));
    if kept.is_none() || kept == own {
        return Vec::new();
    }
    let mut faults = Vec::new();
    for (place, value) in edits(route, seen).into_iter().take(MAX_EDITS) {
        let edited = place.set_in(seen, value.clone());
        let has_the_old_value = |back: &Value| place.find_in(back) == place.find_in(seen);
        let Ok(trip) = route.follow(converter, &edited) else { continue };
        // The conversion may only have filled in a default that happens to be the old value.
        if has_the_old_value(&trip.back)
            && route
                .follow(converter, &annotations.set_in(&edited, own.cloned()))
                .is_ok_and(|control| !has_the_old_value(&control.back))
        {
            faults.push(route.fault(seen, &place, Some(&trip), FaultKind::UndoesEdit(value)));
        }
    }
    faults
}

/// For each scalar, another value and no value, as far as the server takes those.
fn edits(route: Route, object: &Value) -> Vec<(FieldPath, Option<Value>)> {
    let examples = Examples::default();
    let mut places = Vec::new();
    scalars(object, FieldPath::root(), &mut places);
    let mut edits = Vec::new();
    for place in places {
        let Some(node) = route.own.schema.at(&place) else { continue };
        let is_taken = |value: &Option<Value>| {
            let verdict =
                route.server.admit(&place.set_in(object, value.clone()), route.own, Some(object));
            verdict.violations.is_empty() && place.find_in(&verdict.stored) != place.find_in(object)
        };
        let another = values::candidates(&examples, node).into_iter().map(Some).find(is_taken);
        let removal =
            Some(None).filter(|nothing| place.last_field().is_some() && is_taken(nothing));
        edits.extend(another.into_iter().chain(removal).map(|value| (place.clone(), value)));
    }
    edits
}

fn scalars(value: &Value, path: FieldPath, places: &mut Vec<FieldPath>) {
    match value {
        Value::Object(fields) => {
            for (name, field) in fields
                .iter()
                .filter(|(name, _)| !path.is_root() || !RESOURCE_FIELDS.contains(&name.as_str()))
            {
                scalars(field, path.field(name), places);
            }
        }
        Value::Array(items) => items
            .iter()
            .enumerate()
            .for_each(|(index, item)| scalars(item, path.then(Step::Index(index)), places)),
        Value::Null => {}
        _ => places.push(path),
    }
}
