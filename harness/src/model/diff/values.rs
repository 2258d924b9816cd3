//! What a node really admits, which may be less than any one of its keywords says.

use serde_json::{Value, json};

use super::junctors;
use crate::model::{
    crd::{Bound, Extent, ListType, Schema, Type},
    formats,
    object::{self, Cause},
};

/// The most integers in a range that are tried one by one.
const MAX_ENUMERATED: f64 = 512.0;

/// Every value that the node admits, null apart, where there are few.
pub(super) fn finite_values(schema: &Schema) -> Option<Vec<Value>> {
    let mut values = match (schema.kind, range(schema)) {
        _ if !schema.choices.is_empty() => schema.choices.clone(),
        _ if schema.int_or_string => return None,
        (Some(Type::Boolean), _) => vec![json!(true), json!(false)],
        (Some(Type::Integer), (Some(low), Some(high)))
            if high.value - low.value <= MAX_ENUMERATED =>
        {
            (low.value as i64..=high.value as i64).map(Value::from).collect()
        }
        _ => return None,
    };
    let rest = schema.without_choices();
    let passes = |value: &Value| {
        object::check_value(value, &rest).iter().all(|found| found.cause() == Cause::NotChecked)
    };
    values.retain(|value| !value.is_null() && passes(value));
    Some(values)
}

/// The types of the values that the node really admits.
pub(super) fn kinds(schema: &Schema) -> impl Iterator<Item = Type> {
    let listed = if schema.choices.is_empty() { None } else { finite_values(schema) };
    Type::ALL.into_iter().filter(move |kind| match &listed {
        Some(values) => values.iter().any(|value| Type::of(value) == Some(*kind)),
        None => schema.admits(*kind) && (*kind != Type::Number || !is_whole(schema)),
    })
}

pub(super) fn is_whole(schema: &Schema) -> bool {
    !schema.admits(Type::Number) || schema.multiple_of.is_some_and(|factor| factor.fract() == 0.0)
}

/// The bounds, pulled in to the nearest value that the node admits.
pub(super) fn range(schema: &Schema) -> (Option<Bound>, Option<Bound>) {
    let step = schema
        .multiple_of
        .filter(|factor| *factor >= 1.0 && factor.fract() == 0.0)
        .or(is_whole(schema).then_some(1.0));
    let pull_in = |bound: Bound, inwards: f64| match step {
        Some(step) => {
            let steps = bound.value / step * inwards;
            let value =
                if bound.exclusive { steps.floor() + 1.0 } else { steps.ceil() } * step * inwards;
            Bound { value, exclusive: false }
        }
        None => bound,
    };
    (
        schema.minimum.map(|bound| pull_in(bound, 1.0)),
        schema.maximum.map(|bound| pull_in(bound, -1.0)),
    )
}

/// The length of a string, within what its format allows.
pub(super) fn length(string: &Schema) -> Extent {
    let (least, most) = string.format.as_deref().map_or((0, i64::MAX), formats::lengths);
    Extent {
        min: Some(string.length.least().max(least)),
        max: Some(string.length.most().min(most)),
    }
}

/// A set holds no more items than there are values.
pub(super) fn item_count(list: &Schema) -> Extent {
    let mut count = list.item_count;
    if list.is_list_of(ListType::Set)
        && let Some(values) = list.items.as_deref().and_then(finite_values)
    {
        count.max = Some(count.most().min(values.len() as i64));
    }
    count
}

pub(super) fn key_count(object: &Schema) -> Extent {
    let defaulted =
        object.fields().filter(|(name, field)| field.default.is_some() && !object.requires(name));
    let always =
        (object.required.len() + defaulted.count()).max(junctors::needs_a_field(object).into());
    let is_closed = object.undeclared().is_none() && !object.embedded_resource;
    let declared = if is_closed { object.properties.len() as i64 } else { i64::MAX };
    Extent {
        min: Some(object.property_count.least().max(always as i64)),
        max: Some(object.property_count.most().min(declared)),
    }
}
