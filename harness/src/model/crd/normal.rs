//! The normal form: two CRDs that differ only in order or spelling get the same one.
//!
//! It follows the schema's structure, so a property named `required` or a list inside a `default`
//! stays data.

use serde::Deserialize;
use serde_json::{Map, Value, json};

use super::priority;

type Object = Map<String, Value>;

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Descriptions {
    #[default]
    Keep,
    Ignore,
}

const SET_BY_THE_SERVER: [&str; 6] =
    ["creationTimestamp", "generation", "managedFields", "resourceVersion", "selfLink", "uid"];

pub fn normalize(document: &Value, descriptions: Descriptions) -> Value {
    let mut crd = document.clone();
    canonical_numbers(&mut crd);
    unify_line_ends(&mut crd);
    if let Some(crd) = crd.as_object_mut() {
        crd.remove("status");
        edit(crd, "metadata", metadata);
        edit(crd, "spec", |spec| self::spec(spec, descriptions));
    }
    // Keys are already sorted, unless another crate in the build turned on serde_json's
    // `preserve_order`.
    crd.sort_all_objects();
    crd
}

/// Spells each number as the server returns it: `1.0` is `1`, and what exceeds int64 is a float.
pub fn canonical_numbers(value: &mut Value) {
    const INT64_LIMIT: f64 = 9_223_372_036_854_775_808.0;
    match value {
        Value::Number(number) if !number.is_i64() => match number.as_f64() {
            Some(float) if float.fract() == 0.0 && float.abs() < INT64_LIMIT => {
                *value = json!(float as i64)
            }
            Some(float) => *value = json!(float),
            None => {}
        },
        Value::Array(items) => items.iter_mut().for_each(canonical_numbers),
        Value::Object(fields) => fields.values_mut().for_each(canonical_numbers),
        _ => {}
    }
}

/// `include_str!` gives a text the line ends of the checkout, which differ from machine to machine.
/// Returns whether any was changed.
pub fn unify_line_ends(document: &mut Value) -> bool {
    const TEXTS: [&str; 6] =
        ["deprecationWarning", "description", "message", "messageExpression", "rule", "title"];
    let mut has_changed = false;
    visit_nodes(document, &mut |node| {
        for (key, value) in node {
            if let Value::String(text) = value
                && TEXTS.contains(&key.as_str())
                && text.contains("\r\n")
            {
                *text = text.replace("\r\n", "\n");
                has_changed = true;
            }
        }
    });
    has_changed
}

/// Those of the schemas and the printer columns. A field or a default of that name is data.
pub fn edit_descriptions(document: &mut Value, change: &mut impl FnMut(&mut String)) {
    visit_nodes(document, &mut |node| {
        if let Some(Value::String(text)) = node.get_mut("description") {
            change(text);
        }
    });
}

/// The versions, their printer columns, their schemas and the CEL rules in those.
fn visit_nodes(document: &mut Value, change: &mut impl FnMut(&mut Object)) {
    fn visit(node: &mut Object, change: &mut impl FnMut(&mut Object)) {
        change(node);
        for (keyword, value) in node {
            match (keyword.as_str(), value) {
                ("properties", Value::Object(fields)) => {
                    each_object(fields.values_mut(), |field| visit(field, change))
                }
                (
                    "schema" | "openAPIV3Schema" | "items" | "additionalProperties" | "not",
                    Value::Object(child),
                ) => visit(child, change),
                (
                    "versions"
                    | "additionalPrinterColumns"
                    | "allOf"
                    | "anyOf"
                    | "oneOf"
                    | "x-kubernetes-validations",
                    Value::Array(children),
                ) => each_object(children.iter_mut(), |child| visit(child, change)),
                _ => {}
            }
        }
    }
    if let Some(Value::Object(spec)) = document.get_mut("spec") {
        visit(spec, change);
    }
}

fn metadata(metadata: &mut Object) {
    edit(metadata, "annotations", |annotations| {
        annotations.remove("kubectl.kubernetes.io/last-applied-configuration");
    });
    metadata.retain(|key, value| !SET_BY_THE_SERVER.contains(&key.as_str()) && !is_empty(value));
}

fn spec(spec: &mut Object, descriptions: Descriptions) {
    edit(spec, "names", |names| {
        let kind = names.get("kind").and_then(Value::as_str).unwrap_or_default().to_owned();
        drop_default(names, "singular", kind.to_lowercase());
        drop_default(names, "listKind", format!("{kind}List"));
        edit_list(names, "shortNames", sort_as_set);
        edit_list(names, "categories", sort_as_set);
        drop_empty(names);
    });
    edit(spec, "conversion", |conversion| {
        drop_default(conversion, "strategy", "None");
        edit(conversion, "webhook", |webhook| {
            edit(webhook, "clientConfig", |client| {
                edit(client, "service", |to| drop_default(to, "port", 443))
            });
        });
        drop_empty(conversion);
    });
    edit_each(spec, "versions", |entry| version(entry, descriptions));
    edit_list(spec, "versions", |versions| {
        versions
            .sort_by_cached_key(|version| priority(version["name"].as_str().unwrap_or_default()));
    });
    drop_default(spec, "preserveUnknownFields", false);
    drop_empty(spec);
}

fn version(version: &mut Object, descriptions: Descriptions) {
    edit(version, "schema", |holder| {
        edit(holder, "openAPIV3Schema", |root| schema(root, descriptions))
    });
    edit(version, "subresources", |subresources| {
        edit(subresources, "scale", drop_empty);
        subresources.retain(|_, value| !value.is_null());
    });
    edit_each(version, "additionalPrinterColumns", |column| {
        if descriptions == Descriptions::Ignore {
            column.remove("description");
        }
        drop_default(column, "priority", 0);
        drop_empty(column);
    });
    edit_list(version, "selectableFields", sort_as_set);
    drop_default(version, "deprecated", false);
    drop_empty(version);
}

fn schema(node: &mut Object, descriptions: Descriptions) {
    let nested = |child: &mut Object| schema(child, descriptions);
    for (keyword, value) in node.iter_mut() {
        match (keyword.as_str(), value) {
            ("properties", Value::Object(fields)) => each_object(fields.values_mut(), nested),
            ("items" | "additionalProperties" | "not", Value::Object(child)) => nested(child),
            ("allOf" | "anyOf" | "oneOf", Value::Array(branches)) => {
                each_object(branches.iter_mut(), nested);
                // A repeated `oneOf` branch can never be the only match, so repeats are kept.
                sort(branches);
            }
            ("x-kubernetes-validations", Value::Array(rules)) => {
                each_object(rules.iter_mut(), cel_rule);
                sort_as_set(rules);
            }
            ("required" | "enum" | "x-kubernetes-list-map-keys", Value::Array(set)) => {
                sort_as_set(set)
            }
            // The server holds bounds as floats, so it cannot tell large neighbours apart.
            ("minimum" | "maximum" | "multipleOf", bound @ Value::Number(_)) => {
                *bound = json!(bound.as_f64());
                canonical_numbers(bound);
            }
            _ => {}
        }
    }
    drop_what_the_type_implies(node);
    node.retain(|keyword, value| match keyword.as_str() {
        "description" if descriptions == Descriptions::Ignore => false,
        // For these an empty or false value says something.
        "default"
        | "example"
        | "items"
        | "not"
        | "additionalProperties"
        | "x-kubernetes-preserve-unknown-fields" => !value.is_null(),
        _ => !is_empty(value) && *value != false,
    });
}

fn cel_rule(rule: &mut Object) {
    drop_default(rule, "reason", "FieldValueInvalid");
    drop_default(rule, "optionalOldSelf", false);
    drop_empty(rule);
}

fn drop_what_the_type_implies(node: &mut Object) {
    match node.get("type").and_then(Value::as_str) {
        Some("array") => drop_default(node, "x-kubernetes-list-type", "atomic"),
        Some("object") => drop_default(node, "x-kubernetes-map-type", "granular"),
        _ => {}
    }
    if node.get("x-kubernetes-int-or-string").is_some_and(|flag| flag == true) {
        let either = json!([{ "type": "integer" }, { "type": "string" }]);
        if let Some(Value::Array(branches)) = node.get_mut("allOf") {
            branches.retain(|branch| *branch != json!({ "anyOf": either }));
        }
        drop_default(node, "anyOf", either);
    }
}

fn edit(parent: &mut Object, key: &str, change: impl FnOnce(&mut Object)) {
    if let Some(Value::Object(child)) = parent.get_mut(key) {
        change(child);
    }
}

fn edit_list(parent: &mut Object, key: &str, change: impl FnOnce(&mut Vec<Value>)) {
    if let Some(Value::Array(items)) = parent.get_mut(key) {
        change(items);
    }
}

fn edit_each(parent: &mut Object, key: &str, change: impl FnMut(&mut Object)) {
    edit_list(parent, key, |children| each_object(children.iter_mut(), change));
}

fn each_object<'a>(values: impl Iterator<Item = &'a mut Value>, change: impl FnMut(&mut Object)) {
    values.filter_map(Value::as_object_mut).for_each(change);
}

fn sort(items: &mut [Value]) {
    items.iter_mut().for_each(Value::sort_all_objects);
    items.sort_by_cached_key(|item| match item {
        Value::Number(number) => (0, number.as_i64(), number.to_string()),
        Value::String(text) => (1, None, text.clone()),
        other => (2, None, other.to_string()),
    });
}

fn sort_as_set(items: &mut Vec<Value>) {
    sort(items);
    items.dedup();
}

fn drop_default(parent: &mut Object, key: &str, default: impl Into<Value>) {
    if parent.get(key) == Some(&default.into()) {
        parent.remove(key);
    }
}

fn drop_empty(object: &mut Object) {
    object.retain(|_, value| !is_empty(value));
}

fn is_empty(value: &Value) -> bool {
    match value {
        Value::Null => true,
        Value::String(text) => text.is_empty(),
        Value::Array(items) => items.is_empty(),
        Value::Object(fields) => fields.is_empty(),
        Value::Bool(_) | Value::Number(_) => false,
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::support::testing::{changes, shuffle};

    fn bytes(document: &Value) -> String {
        normalize(document, Descriptions::Keep).to_string()
    }

    fn field(schema: &str, descriptions: Descriptions) -> Value {
        let flow =
            if schema.starts_with('{') { schema.to_owned() } else { format!("{{{schema}}}") };
        let schema: Value = serde_yaml::from_str(&flow).unwrap();
        let crd = json!({ "spec": { "versions": [{ "schema": { "openAPIV3Schema": schema } }] } });
        normalize(&crd, descriptions)["spec"]["versions"][0]["schema"]["openAPIV3Schema"].take()
    }

    #[test]
    fn only_equivalent_cases_share_a_normal_form() {
        for case in changes() {
            let same = bytes(&case["old"]) == bytes(&case["new"]);
            assert_eq!(same, case["verdict"] == "equivalent", "{}", case["name"]);
        }
    }

    #[test]
    fn normalizing_is_idempotent_and_blind_to_shuffling() {
        let mut random = fastrand::Rng::with_seed(2);
        for case in changes() {
            for crd in [&case["old"], &case["new"]] {
                assert_eq!(
                    bytes(&normalize(crd, Descriptions::Keep)),
                    bytes(crd),
                    "{}",
                    case["name"]
                );
                assert_eq!(bytes(&shuffle(crd, &mut random)), bytes(crd), "{}", case["name"]);
            }
        }
    }

    #[test]
    fn a_default_and_a_property_named_like_a_keyword_are_data() {
        let schema = "{description: gone, default: {required: [b, a], description: '', nullable: false}, \
                      properties: {description: {type: string, description: gone}, required: {}}}";
        let expected = json!({
            "default": { "required": ["b", "a"], "description": "", "nullable": false },
            "properties": { "description": { "type": "string" }, "required": {} },
        });
        assert_eq!(field(schema, Descriptions::Ignore), expected);
    }

    #[test]
    fn empty_and_false_defaults_stay() {
        for default in [json!(""), json!([]), json!({}), json!(false), json!(0)] {
            assert_eq!(
                field(&format!("default: {default}"), Descriptions::Keep)["default"],
                default
            );
        }
    }

    #[test]
    fn the_order_of_printer_columns_counts() {
        let with = |columns: Value| {
            bytes(&json!({ "spec": { "versions": [{ "additionalPrinterColumns": columns }] } }))
        };
        assert_ne!(
            with(json!([{ "name": "A" }, { "name": "B" }])),
            with(json!([{ "name": "B" }, { "name": "A" }]))
        );
    }
}
