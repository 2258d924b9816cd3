//! Small random edits of CRDs and of objects. `mutations.yaml` has the material.

use std::sync::LazyLock;

use fastrand::Rng;
use serde_json::{Value, json};

use crate::{
    model::crd::{items_of, text_of},
    support::testing::word_salad,
};

static POOL: LazyLock<Value> =
    LazyLock::new(|| serde_yaml::from_str(include_str!("mutations.yaml")).unwrap());

/// `donor` is another CRD, to take a piece of schema from.
pub fn crd(crd: &mut Value, donor: &Value, random: &mut Rng) {
    let Some(pointer) = random.choice(schema_nodes(crd)) else { return };
    let node = crd.pointer_mut(&pointer).unwrap();
    match random.u8(..20) {
        0..=7 => set_one_of(&POOL["keywords"], node, random),
        8..=12 => node["x-kubernetes-validations"] = json!([rule(node, random)]),
        13 | 14 => {
            node["pattern"] = word_salad(&text_of(&POOL["pattern_pieces"]), "", random).into()
        }
        15 => *node = json!({ "type": "array", "items": node }),
        16 => *node = json!({ "type": "object", "additionalProperties": node }),
        17 => {
            *node = random
                .choice(schema_nodes(donor))
                .map_or(json!({}), |pointer| donor.pointer(&pointer).unwrap().clone())
        }
        18 => remove_something(&mut crd["spec"], random),
        _ => {
            let (pointer, values) = random.choice(POOL["definition"].as_object().unwrap()).unwrap();
            let (parent, key) = pointer.rsplit_once('/').unwrap();
            if let Some(parent) = crd.pointer_mut(parent) {
                parent[key] = one_of(values, random);
            }
        }
    }
}

/// Edits what is below `spec`.
pub fn object(object: &mut Value, random: &mut Rng) {
    let Some(spec) = object.get_mut("spec") else { return };
    let pointer = random.choice(pointers(spec)).unwrap();
    match (random.u8(..6), spec.pointer_mut(&pointer).unwrap()) {
        (0, _) => remove_something(spec, random),
        (1..=3, Value::Object(fields)) => {
            _ = fields.insert("extra".into(), one_of(&POOL["values"], random))
        }
        (1..=3, Value::Array(items)) => items.extend(items.first().cloned()),
        (1 | 2, Value::String(text)) => *text = text.repeat(2),
        (1 | 2, Value::Number(number)) => {
            *number = number.as_i64().unwrap_or(0).saturating_add(random.i64(-1..=1)).into()
        }
        (_, value) => *value = one_of(&POOL["values"], random),
    }
}

fn rule(node: &Value, random: &mut Rng) -> Value {
    let mut rule = json!({ "rule": expression(node, random) });
    if random.u8(..5) == 0 {
        set_one_of(&POOL["rule_options"], &mut rule, random);
    }
    rule
}

fn expression(node: &Value, random: &mut Rng) -> String {
    let template = text_of(&one_of(&POOL["expressions"], random));
    let field = node["properties"].as_object().and_then(|fields| random.choice(fields.keys()));
    let subject = match field {
        Some(field) if random.u8(..5) > 0 => format!("self.{field}"),
        _ => "self".to_owned(),
    };
    match random.u8(..10) {
        0 => template
            .replacen('@', &format!("({})", expression(node, random)), 1)
            .replace('@', &subject),
        _ => template.replace('@', &subject),
    }
}

fn one_of(values: &Value, random: &mut Rng) -> Value {
    random.choice(items_of(values)).unwrap().clone()
}

fn set_one_of(choices: &Value, target: &mut Value, random: &mut Rng) {
    let (key, values) = random.choice(choices.as_object().unwrap()).unwrap();
    target[key] = one_of(values, random);
}

fn remove_something(value: &mut Value, random: &mut Rng) {
    let pointer = random.choice(pointers(value)).unwrap();
    let Some((parent, key)) = pointer.rsplit_once('/') else { return };
    match value.pointer_mut(parent) {
        Some(Value::Object(fields)) => _ = fields.remove(key),
        Some(Value::Array(items)) => _ = items.pop(),
        _ => {}
    }
}

fn schema_nodes(crd: &Value) -> Vec<String> {
    let is_schema = |pointer: &String| {
        let mut keys = pointer.rsplit('/');
        matches!(keys.next(), Some("openAPIV3Schema" | "items" | "additionalProperties"))
            || keys.next() == Some("properties")
    };
    pointers(crd)
        .into_iter()
        .filter(|pointer| is_schema(pointer) && crd.pointer(pointer).unwrap().is_object())
        .collect()
}

pub fn pointer_step(key: &str) -> String {
    key.replace('~', "~0").replace('/', "~1")
}

/// A JSON pointer to the value, and to everything in it.
pub fn pointers(value: &Value) -> Vec<String> {
    let children: Vec<(String, &Value)> = match value {
        Value::Object(fields) => {
            fields.iter().map(|(key, value)| (pointer_step(key), value)).collect()
        }
        Value::Array(items) => {
            items.iter().enumerate().map(|(index, value)| (index.to_string(), value)).collect()
        }
        _ => Vec::new(),
    };
    let below = children.iter().flat_map(|(key, child)| {
        pointers(child).into_iter().map(move |pointer| format!("/{key}{pointer}"))
    });
    [String::new()].into_iter().chain(below).collect()
}
