//! A conversion that keeps a value in an annotation must not let it override a later edit.

use serde_json::Value;

use super::{Breakdown, Converter, Fault, FaultKind, trip::Route};
use crate::model::{
    crd::{FieldPath, Step},
    object::{Examples, RESOURCE_FIELDS},
    trial_objects::values,
};

/// An object with more edits than this gets several at once, so that the work stays near its size.
const GROUPS: usize = 16;

#[derive(Clone)]
struct Edit {
    place: FieldPath,
    /// `None` removes the value.
    value: Option<Value>,
}

/// Edits each value of `seen`, which a client has read in the route's own version, and sends it
/// through the other. `original` is the object before any conversion annotated it.
pub fn faults(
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
    let (mut faults, mut groups) = (Vec::new(), groups(route, seen));
    while let Some(group) = groups.pop() {
        let edited = with_edits(seen, &group);
        let without_what_was_kept = annotations.set_in(&edited, own.cloned());
        match (route.follow(converter, &edited), &group[..]) {
            (Ok(trip), _) => {
                for Edit { place, value } in &group {
                    let has_the_old_value =
                        |back: &Value| place.find_in(back) == place.find_in(seen);
                    // The conversion may only have filled in a default that happens to be the old value.
                    if has_the_old_value(&trip.back)
                        && route
                            .follow(converter, &without_what_was_kept)
                            .is_ok_and(|control| !has_the_old_value(&control.back))
                    {
                        let kind = FaultKind::UndoesEdit(value.clone());
                        faults.push(route.fault(seen, place, Some(&trip), kind));
                    }
                }
            }
            (Err((_, Breakdown::NotTried)), _) => {
                faults.push(route.fault(
                    &edited,
                    FieldPath::ROOT,
                    None,
                    FaultKind::Fails(Breakdown::NotTried),
                ));
            }
            (Err((_, breakdown)), [Edit { place, .. }]) => {
                faults.push(match route.follow(converter, &without_what_was_kept) {
                    Ok(_) => {
                        route.fault(&edited, place, None, FaultKind::FailsAfterEdit(breakdown))
                    }
                    Err((_, own)) => {
                        route.fault(&without_what_was_kept, place, None, FaultKind::Fails(own))
                    }
                });
            }
            (Err(_), several) => groups.extend(several.iter().rev().map(|edit| vec![edit.clone()])),
        }
    }
    faults
}

fn with_edits(object: &Value, edits: &[Edit]) -> Value {
    let mut edited = object.clone();
    edits.iter().for_each(|edit| edit.place.set(&mut edited, edit.value.clone()));
    edited
}

/// For each scalar, another value and no value, as far as the server takes those. The first is last.
fn groups(route: Route, object: &Value) -> Vec<Vec<Edit>> {
    let (examples, root, mut places) = (Examples::default(), &route.own.schema, Vec::new());
    scalars(object, FieldPath::root(), &mut places);
    // Each holds the ways to make one edit.
    let mut choices = Vec::new();
    for (place, node) in places.iter().filter_map(|place| Some((place, root.at(place)?))) {
        examples.rest();
        let mut others = values::candidates(&examples, node);
        others.retain(|value| {
            Some(value) != place.find_in(object) && values::fits_its_integer_type(value, node)
        });
        let edit = |value| Edit { place: place.clone(), value };
        choices.push(Vec::from_iter(others.into_iter().map(Some).map(edit)));
        let holder = place.parent().and_then(|holder| root.at(&holder));
        if holder.zip(place.last_field()).is_some_and(|(holder, name)| !holder.requires(name)) {
            choices.push(vec![edit(None)]);
        }
    }
    let are_taken = |edits: &[Edit]| {
        let verdict = route.server.admit(&with_edits(object, edits), route.own, Some(object));
        let has_an_effect =
            |Edit { place, .. }: &Edit| place.find_in(&verdict.stored) != place.find_in(object);
        verdict.violations.is_empty() && edits.iter().all(has_an_effect)
    };
    let mut groups = Vec::new();
    for start in 0..GROUPS.min(choices.len()) {
        let members = || choices[start..].iter().step_by(GROUPS);
        let together = Vec::from_iter(members().filter_map(|ways| ways.first().cloned()));
        if !together.is_empty() && are_taken(&together) {
            groups.push(together);
        } else {
            let alone = |ways: &Vec<Edit>| {
                ways.chunks(1).find(|edit| are_taken(edit)).map(<[Edit]>::to_vec)
            };
            groups.extend(members().filter_map(alone));
        }
    }
    groups.reverse();
    groups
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
