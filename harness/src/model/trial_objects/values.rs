//! The values to try at one node.

use std::collections::HashSet;

use serde_json::{Value, json};

use crate::model::{
    crd::{Schema, Step, Type},
    formats,
    object::Examples,
    pattern,
};

/// Strings that types which parse their text are likely to take.
pub const PARSABLE: [&str; 16] = [
    "1s",
    "1",
    "1Mi",
    "https://example.com/a",
    "192.0.2.1",
    "192.0.2.0/24",
    "192.0.2.1:80",
    "a/b",
    "a:b",
    "1.2.3",
    "2024-06-15T12:30:45+02:00",
    "2024-06-15",
    "123e4567-e89b-42d3-a456-426614174000",
    "YWJj",
    "* * * * *",
    "a@example.com",
];

/// Spellings that one of the server's formats takes, and that Rust's usual parser for it does not.
const ONLY_FOR_GO: [&str; 12] = [
    "/a",
    "010.0.0.1",
    "::ffff:10.0.0.1",
    "::ffff:010.0.0.1",
    "010.0.0.0/8",
    "123e4567-e89b42d3a456426614174000",
    "123e4567-e89b32d3a456426614174000",
    "123e4567-e89b52d3a456426614174000",
    "0000.5e00.5301",
    "2024-06-15T12:30:45,5Z",
    "1 week",
    "-1.5h",
];

/// The server takes any key in a map, and the Rust type of the keys may not.
pub const ODD_KEYS: [&str; 6] = ["", "a b", "a=b", "A.b/c", "é", "-1"];

/// Just past the range of each of Rust's integer types, and the ends of the server's.
const INTEGER_EDGES: [i64; 11] =
    [-1, 128, 256, -129, 32_768, 65_536, -32_769, 1 << 31, 1 << 32, -(1 << 31) - 1, i64::MAX];

pub fn of_each_type() -> [Value; 6] {
    [json!("a"), json!(1), json!(true), json!({}), json!([]), json!(0.5)]
}

/// Plain values first. Not all of them need satisfy the schema.
pub fn candidates(examples: &Examples, schema: &Schema) -> Vec<Value> {
    let mut values = match schema.kind {
        _ if !schema.choices.is_empty() => return schema.choices.clone(),
        Some(Type::Object) => objects(examples, schema),
        Some(Type::Array) => lists(examples, schema),
        None if !schema.int_or_string => of_each_type().into_iter().chain([json!("b")]).collect(),
        _ => scalars(examples, schema),
    };
    values.extend_from_slice(examples.in_samples(schema));
    let mut seen = HashSet::new();
    values.retain(|value| seen.insert(value.clone()));
    values
}

/// The candidates that the node admits, and that its Rust type can hold.
pub fn usable(examples: &Examples, node: &Schema) -> Vec<Value> {
    let mut values = candidates(examples, node);
    values.retain(|own| fits_its_integer_type(own, node) && examples.admits(node, own));
    values
}

/// The smallest object, and the smallest for each branch of its junctors.
fn objects(examples: &Examples, schema: &Schema) -> Vec<Value> {
    let mut objects = Vec::from_iter(examples.smallest_with(schema, []));
    for branch in schema.one_of.iter().chain(&schema.any_of) {
        objects.extend(examples.smallest_with(schema, &branch.required));
    }
    objects
}

fn lists(examples: &Examples, schema: &Schema) -> Vec<Value> {
    let item = schema.items.as_deref().and_then(|items| examples.first(items));
    [item, None]
        .into_iter()
        .filter_map(|item| examples.around(schema, &Step::Items, item))
        .collect()
}

fn scalars(examples: &Examples, schema: &Schema) -> Vec<Value> {
    let mut values = Vec::from_iter(schema.default.clone());
    values.extend(examples.probes(schema, None));
    if schema.admits(Type::Integer) {
        values.extend(INTEGER_EDGES.map(Value::from));
    }
    if schema.admits(Type::String) {
        if let Some(pattern) = &schema.pattern {
            let samples = pattern::samples(pattern);
            // A pattern without `$` admits anything after its match.
            values.extend(samples.first().map(|sample| json!(format!("{sample} !"))));
            values.extend(samples.into_iter().map(Value::from));
        }
        if let Some(format) = schema.format.as_deref().and_then(formats::enforced) {
            values.extend(
                PARSABLE
                    .into_iter()
                    .chain(ONLY_FOR_GO)
                    .filter(|text| (format.accepts)(text))
                    .map(Value::from),
            );
        }
    }
    values
}

/// Guesses at what serde wants, from what its message or the field's description quotes, and then
/// from common values.
pub fn guesses(prose: &[&str]) -> Vec<Value> {
    quoted_in(prose).into_iter().chain(PARSABLE).map(Value::from).chain(of_each_type()).collect()
}

pub fn quoted_in<'a>(prose: &[&'a str]) -> Vec<&'a str> {
    prose.iter().flat_map(|text| text.split(['`', '"']).skip(1).step_by(2)).take(8).collect()
}

/// The names in serde's "unknown variant `x`, expected one of `a`, `b`".
pub fn variants_in(message: &str) -> Vec<String> {
    match message.strip_prefix("unknown variant ").and_then(|rest| rest.split_once(", expected ")) {
        Some((_, expected)) => expected.split('`').skip(1).step_by(2).map(str::to_owned).collect(),
        None => Vec::new(),
    }
}

/// No operator reads a number that its own type cannot hold, and the round trip says so.
pub fn fits_its_integer_type(value: &Value, node: &Schema) -> bool {
    let integer =
        formats::INTEGERS.iter().find(|integer| Some(integer.format) == node.format.as_deref());
    integer
        .zip(value.as_i64())
        .is_none_or(|(integer, number)| (integer.min..=integer.max).contains(&number))
}
