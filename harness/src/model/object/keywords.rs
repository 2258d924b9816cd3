//! What a schema's keywords ask of one value, without looking below it.

use std::cmp::Ordering;

use serde_json::{Number, Value};

use super::demand::{Demand, Unit};
use crate::model::{
    crd::{Bound, Extent, Schema, Type},
    formats, pattern,
    server::Server,
};

/// The demands that the value does not meet.
pub fn complaints(server: Server, value: &Value, schema: &Schema) -> Vec<Demand> {
    let mut found = Vec::new();
    let is_typed = schema.kind.is_some() || schema.int_or_string;
    // The server takes any string or list where a format is enforced, and leaves the rest to the
    // format.
    let is_left_to_the_format = |kind| {
        matches!(kind, Type::String | Type::Array)
            && !schema.admits(Type::Integer)
            && schema.format.as_deref().and_then(formats::enforced).is_some()
    };
    let is_admitted = |kind| schema.admits(kind) || is_left_to_the_format(kind);
    if !Type::of(value).map_or(schema.nullable || !is_typed, is_admitted) {
        return vec![Demand::Type(schema.type_name().into())];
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
    found.extend(
        schema.format.as_deref().and_then(|format| format_complaint(server, value, format)),
    );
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
        let side = match number.as_i64() {
            // On x86-64, a bound that does not fit an int64 becomes the least one.
            Some(whole) if bound.value >= i64::MAX as f64 => Some(whole.cmp(&i64::MIN)),
            Some(whole) => Some(whole.cmp(&(bound.value as i64))),
            None => value.partial_cmp(&bound.value),
        };
        side == Some(outwards) || (bound.exclusive && side == Some(Ordering::Equal))
    };
    found.extend(
        schema.minimum.filter(|bound| is_outside(bound, Ordering::Less)).map(Demand::Minimum),
    );
    found.extend(
        schema.maximum.filter(|bound| is_outside(bound, Ordering::Greater)).map(Demand::Maximum),
    );
    if let Some(factor) =
        schema.multiple_of.filter(|factor| !passes_as_a_multiple(value, as_applied(*factor)))
    {
        found.push(Demand::MultipleOf(factor));
    }
}

/// The server forgives a quotient that is a little too large and none that is too small, so 19.99
/// is no multiple of 0.01.
fn passes_as_a_multiple(number: f64, factor: f64) -> bool {
    if factor.fract() == 0.0 {
        return is_multiple(number, factor);
    }
    let quotient = if factor < 1.0 { 1.0 / factor * number } else { number / factor };
    factor > 0.0 && quotient.fract().abs() <= 1e-9 * (quotient.abs() + quotient.trunc().abs())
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
}

fn format_complaint(server: Server, value: &Value, name: &str) -> Option<Demand> {
    if formats::enforced_from(name).is_some_and(|feature| !server.has(feature)) {
        return None;
    }
    let fits = match (value, formats::enforced(name), formats::range_of(name)) {
        (Value::String(text), Some(format), _) if formats::is_a_corner(format.name, text) => {
            return Some(Demand::UnmodelledFormat(name.to_owned()));
        }
        (Value::String(text), Some(format), _) => (format.accepts)(text),
        (Value::Number(number), _, Some((least, most))) => {
            (least..=most).contains(&number.as_f64()?)
        }
        _ => true,
    };
    (!fits).then(|| Demand::Format(name.to_owned()))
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
                complaints(Server::default(), &value, &Schema::read(&schema)).is_empty(),
                is_taken,
                "{value} under {schema}"
            );
        }
    }
}
