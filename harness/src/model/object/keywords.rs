//! What a schema's keywords ask of one value, without looking below it.

use std::cmp::Ordering;

use serde_json::{Number, Value};

use super::demand::{Demand, Unit};
use crate::model::{
    crd::{Bound, Extent, Schema, Type},
    formats, pattern,
};

/// The demands that the value does not meet.
pub fn complaints(value: &Value, schema: &Schema) -> Vec<Demand> {
    let mut found = Vec::new();
    let is_typed = schema.kind.is_some() || schema.int_or_string;
    // The server takes any string or list where a format is enforced, and leaves the rest to the format.
    let is_left_to_the_format = |kind| {
        matches!(kind, Type::String | Type::Array)
            && !schema.admits(Type::Integer)
            && schema.format.as_deref().and_then(formats::enforced).is_some()
    };
    let is_admitted = |kind| schema.admits(kind) || is_left_to_the_format(kind);
    if !Type::of(value).map_or(schema.nullable || !is_typed, is_admitted) {
        return vec![Demand::Type(schema.type_name())];
    }
    // Null is refused even where `enum` lists it.
    if !schema.choices.is_empty()
        && (value.is_null() || !schema.choices.iter().any(|choice| is_same(choice, value)))
    {
        found.push(Demand::OneOf(schema.choices.clone()));
    }
    match value {
        Value::Number(number) => number_complaints(number, schema, &mut found),
        Value::String(text) => text_complaints(text, schema, &mut found),
        Value::Array(items) => found.extend(outside(items.len(), schema.item_count, Unit::Item)),
        Value::Object(fields) => {
            found.extend(outside(fields.len(), schema.property_count, Unit::Field))
        }
        Value::Null | Value::Bool(_) => {}
    }
    found
}

fn is_same(choice: &Value, value: &Value) -> bool {
    choice == value
        || (choice.is_number()
            && choice.as_f64() == value.as_f64()
            && choice.is_f64() != value.is_f64())
}

fn number_complaints(number: &Number, schema: &Schema, found: &mut Vec<Demand>) {
    // For a whole number, the server drops the fraction of each bound and factor.
    let as_applied = |limit: f64| if number.is_i64() { limit.trunc() } else { limit };
    let value = number.as_f64().unwrap_or_default();
    let is_outside = |bound: &Bound, outwards| {
        let side = value.partial_cmp(&as_applied(bound.value));
        side == Some(outwards) || (bound.exclusive && side == Some(Ordering::Equal))
    };
    found.extend(schema.minimum.filter(|it| is_outside(it, Ordering::Less)).map(Demand::Minimum));
    found
        .extend(schema.maximum.filter(|it| is_outside(it, Ordering::Greater)).map(Demand::Maximum));
    if let Some(factor) =
        schema.multiple_of.filter(|factor| !is_multiple(value, as_applied(*factor)))
    {
        found.push(Demand::MultipleOf(factor));
    }
}

pub fn is_multiple(number: f64, factor: f64) -> bool {
    let quotient = number / factor;
    let tolerance = if factor.fract() == 0.0 { 0.0 } else { 1e-9 * quotient.abs() };
    factor > 0.0 && (quotient - quotient.round()).abs() <= tolerance
}

fn text_complaints(text: &str, schema: &Schema, found: &mut Vec<Demand>) {
    if schema.length != Extent::default() {
        found.extend(outside(text.chars().count(), schema.length, Unit::Character));
    }
    if let Some(pattern) = &schema.pattern {
        match pattern::is_match(pattern, text) {
            Some(true) => {}
            Some(false) => found.push(Demand::Pattern(pattern.clone())),
            None => found.push(Demand::UnreadablePattern),
        }
    }
    if let Some(name) = schema
        .format
        .as_ref()
        .filter(|name| formats::enforced(name).is_some_and(|it| !(it.accepts)(text)))
    {
        found.push(Demand::Format(name.clone()));
    }
}

fn outside(size: usize, extent: Extent, unit: Unit) -> Option<Demand> {
    match size as i64 {
        size if size < extent.least() => Some(Demand::AtLeast(extent.least(), unit)),
        size if size > extent.most() => Some(Demand::AtMost(extent.most(), unit)),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn the_servers_own_quirks_are_kept() {
        for (schema, value, is_taken) in [
            (json!({ "minimum": 1.5 }), json!(1), true),
            (json!({ "minimum": 1.5 }), json!(1.2), false),
            (json!({ "maximum": 1.5, "exclusiveMaximum": true }), json!(1), false),
            (json!({ "multipleOf": 0.5 }), json!(2), false),
            (json!({ "multipleOf": 0.5 }), json!(2.5), true),
            (json!({ "type": "string", "format": "date" }), json!([1]), true),
            (json!({ "type": "string", "format": "odd" }), json!([1]), false),
        ] {
            assert_eq!(
                complaints(&value, &Schema::read(&schema)).is_empty(),
                is_taken,
                "{value} under {schema}"
            );
        }
    }
}
