//! The part of a CRD that one operation of a patch can touch.
//! Keeping two whole CRDs for each operation would take memory for the CRD times the patch.

use json_patch::{PatchOperation, jsonptr::Pointer};
use serde_json::{Map, Value, json};

use crate::model::crd::items_of;

/// The places that an operation may change, each as its steps.
pub fn places_of(operation: &PatchOperation) -> Vec<Vec<String>> {
    let steps =
        |pointer: &Pointer| pointer.tokens().map(|token| token.decoded().into_owned()).collect();
    match operation {
        PatchOperation::Move(moved) => vec![steps(&moved.from), steps(&moved.path)],
        other => vec![steps(other.path())],
    }
}

/// The document without the fields of its schemas that are off the way to these places.
pub fn toward(places: &[&[String]], value: &Value) -> Value {
    if places.iter().any(|steps| steps.is_empty()) {
        return value.clone();
    }
    let below = |step: &str| -> Vec<_> {
        places.iter().filter(|steps| steps[0] == step).map(|steps| &steps[1..]).collect()
    };
    match value {
        // An insertion moves the items behind it, so a list that is the last step stays whole.
        Value::Array(_) if places.iter().any(|steps| steps.len() == 1) => value.clone(),
        Value::Array(items) => items
            .iter()
            .enumerate()
            .map(|(index, item)| toward(&below(&index.to_string()), item))
            .collect(),
        Value::Object(entries) => {
            let entry = |(key, entry): (&String, &Value)| match (key.as_str(), below(key)) {
                ("properties", places) if !places.iter().any(|steps| steps.is_empty()) => {
                    (key.clone(), fields_toward(&places, entry))
                }
                (_, places) => (key.clone(), toward(&places, entry)),
            };
            Value::Object(entries.iter().map(entry).collect())
        }
        scalar => scalar.clone(),
    }
}

fn fields_toward(places: &[&[String]], fields: &Value) -> Value {
    let on_the_way = places.iter().filter_map(|steps| {
        let below: Vec<_> =
            places.iter().filter(|other| other[0] == steps[0]).map(|other| &other[1..]).collect();
        Some((steps[0].clone(), toward(&below, fields.get(&steps[0])?)))
    });
    Value::Object(on_the_way.collect())
}

/// Drops the fields that both sides have alike. One that only one side requires stays, if only as
/// a name.
pub fn without_what_is_shared(before: &mut Value, after: &mut Value) {
    match (before, after) {
        (Value::Array(before), Value::Array(after)) if before.len() == after.len() => {
            before.iter_mut().zip(after).for_each(|(was, now)| without_what_is_shared(was, now));
        }
        (Value::Object(before), Value::Object(after)) => {
            if let (Some(Value::Object(was)), Some(Value::Object(now))) =
                (before.get_mut("properties"), after.get_mut("properties"))
            {
                was.retain(|name, field| {
                    now.get(name) != Some(field) || now.remove(name).is_none()
                });
                keep_only_newly_required_or_optional([before, after]);
            }
            for (key, was) in before {
                after.get_mut(key).into_iter().for_each(|now| without_what_is_shared(was, now));
            }
        }
        _ => {}
    }
}

fn keep_only_newly_required_or_optional(sides: [&mut Map<String, Value>; 2]) {
    let [was, now] = sides.each_ref().map(|side| {
        let names = side.get("required").map(items_of).unwrap_or_default().iter();
        std::collections::BTreeSet::from_iter(names.filter_map(Value::as_str).map(str::to_owned))
    });
    let is_declared =
        |name: &&String| sides.iter().any(|side| side["properties"].get(name).is_some());
    let undeclared: Vec<_> =
        was.symmetric_difference(&now).filter(|name| !is_declared(name)).collect();
    for (side, required) in sides.into_iter().zip([&was - &now, &now - &was]) {
        side.insert("required".to_owned(), Vec::from_iter(required).into());
        undeclared.iter().for_each(|name| side["properties"][name] = json!({}));
    }
}
