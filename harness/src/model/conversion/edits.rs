//! A conversion that keeps a value in an annotation must not let it override a later edit.

use std::{collections::HashMap, ptr};

use serde_json::Value;

use super::{Breakdown, Converter, Fault, FaultKind, trip::Route};
use crate::model::{
    crd::{FieldPath, Schema, Step},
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

/// What is known of one route's edits, since `Converter::map` does its work several times.
#[derive(Default)]
pub struct Edits {
    /// By the object as text.
    groups: HashMap<String, Vec<Vec<Edit>>>,
    values: HashMap<*const Schema, Vec<Value>>,
}

/// Edits each value of `seen`, which a client has read in the route's own version, and sends it
/// through the other. `original` is the object before any conversion annotated it.
pub fn faults(
    route: Route,
    converter: &mut Converter,
    edits: &mut Edits,
    seen: &Value,
    original: &Value,
) -> Vec<Fault> {
    let annotations = FieldPath::dotted("metadata.annotations");
    let (kept, own) = (annotations.find_in(seen), annotations.find_in(original));
    if kept.is_none() || kept == own {
        return Vec::new();
    }
    let without_what_was_kept = |edited: &Value| annotations.set_in(edited, own.cloned());
    let mut faults = Vec::new();
    for group in edits.of(route, seen) {
        let edited = with_edits(seen, &group);
        let trip = match route.follow(converter, &edited) {
            Ok(trip) => trip,
            Err((_, Breakdown::NotTried)) => {
                faults.push(route.fault(
                    &edited,
                    FieldPath::ROOT,
                    None,
                    FaultKind::Fails(Breakdown::NotTried),
                ));
                continue;
            }
            Err((_, breakdown)) => {
                let (group, breakdown) =
                    fewest_that_fail(route, converter, seen, &group, breakdown);
                let (edited, place) = (with_edits(seen, group), &group[0].place);
                let control = without_what_was_kept(&edited);
                faults.push(match route.follow(converter, &control) {
                    Err((_, own)) => route.fault(&control, place, None, FaultKind::Fails(own)),
                    Ok(_) if breakdown == Breakdown::NotTried => {
                        route.fault(&edited, place, None, FaultKind::Fails(breakdown))
                    }
                    Ok(_) => {
                        route.fault(&edited, place, None, FaultKind::FailsAfterEdit(breakdown))
                    }
                });
                continue;
            }
        };
        for Edit { place, value } in group {
            let has_the_old_value = |back: &Value| place.find_in(back) == place.find_in(seen);
            // The conversion may only have filled in a default that happens to be the old value.
            if has_the_old_value(&trip.back)
                && route
                    .follow(converter, &without_what_was_kept(&edited))
                    .is_ok_and(|control| !has_the_old_value(&control.back))
            {
                faults.push(route.fault(seen, &place, Some(&trip), FaultKind::UndoesEdit(value)));
            }
        }
    }
    faults
}

fn fewest_that_fail<'a>(
    route: Route,
    converter: &mut Converter,
    seen: &Value,
    group: &'a [Edit],
    breakdown: Breakdown,
) -> (&'a [Edit], Breakdown) {
    if group.len() > 1 && breakdown != Breakdown::NotTried {
        for half in group.chunks(group.len().div_ceil(2)) {
            if let Err((_, own)) = route.follow(converter, &with_edits(seen, half)) {
                return fewest_that_fail(route, converter, seen, half, own);
            }
        }
    }
    (group, breakdown)
}

fn with_edits(object: &Value, edits: &[Edit]) -> Value {
    let mut edited = object.clone();
    edits.iter().for_each(|edit| edit.place.set(&mut edited, edit.value.clone()));
    edited
}

impl Edits {
    fn of(&mut self, route: Route, object: &Value) -> Vec<Vec<Edit>> {
        let key = object.to_string();
        if let Some(known) = self.groups.get(&key) {
            return known.clone();
        }
        let (choices, mut groups) = (self.choices(&route.own.schema, object), Vec::new());
        for start in 0..GROUPS.min(choices.len()) {
            let members =
                Vec::from_iter(choices[start..].iter().step_by(GROUPS).map(Vec::as_slice));
            groups.extend(as_far_as_taken(route, object, &members));
        }
        self.groups.entry(key).or_insert(groups).clone()
    }

    /// For each scalar, the ways to give it another value, and the one to remove it.
    fn choices(&mut self, root: &Schema, object: &Value) -> Vec<Vec<Edit>> {
        let (mut places, mut choices) = (Vec::new(), Vec::new());
        scalars(object, FieldPath::root(), &mut places);
        for (place, node) in places.iter().filter_map(|place| Some((place, root.at(place)?))) {
            let values = self
                .values
                .entry(ptr::from_ref(node))
                .or_insert_with(|| values::usable(&Examples::default(), node));
            let edit = |value| Edit { place: place.clone(), value };
            let others = values.iter().filter(|own| Some(*own) != place.find_in(object));
            choices.push(Vec::from_iter(others.cloned().map(Some).map(edit)));
            let holder = place.parent().and_then(|holder| root.at(&holder));
            let is_optional =
                holder.zip(place.last_field()).is_some_and(|(own, name)| !own.requires(name));
            if is_optional && node.default.as_ref() != place.find_in(object) {
                choices.push(vec![edit(None)]);
            }
        }
        choices.retain(|ways| !ways.is_empty());
        choices
    }
}

/// One way to make each edit, in as few groups as the server takes.
fn as_far_as_taken(route: Route, object: &Value, choices: &[&[Edit]]) -> Vec<Vec<Edit>> {
    let are_taken = |edits: &[Edit]| {
        route
            .server
            .admit(&with_edits(object, edits), route.own, Some(object))
            .violations
            .is_empty()
    };
    let together = Vec::from_iter(choices.iter().map(|ways| ways[0].clone()));
    match choices {
        [ways] => Vec::from_iter(ways.chunks(1).find(|edit| are_taken(edit)).map(<[Edit]>::to_vec)),
        _ if are_taken(&together) => vec![together],
        _ => {
            let halves = choices.chunks(choices.len().div_ceil(2));
            halves.flat_map(|half| as_far_as_taken(route, object, half)).collect()
        }
    }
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
