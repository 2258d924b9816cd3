//! How the server decodes a CRD: the keys that it knows, and the JSON type of each.

use std::{borrow::Cow, fmt};

use JsonType::{Anything, Flag, Integer, List, Map, Number, Record, Schema, Text};
use serde_json::Value;

use super::{Crd, FieldPath, Step, Type, items_of, known};
use crate::support::prose;

pub const RENDER_THE_CHART: &str = "render the chart with `helm template`, and check its output";

/// A key that the server cannot decode, or drops.
pub struct Flaw {
    /// In the schema.
    pub path: FieldPath,
    /// As in `spec.names.kind` or `maxLength`.
    pub key: String,
    pub kind: FlawKind,
}

pub enum FlawKind {
    Templated,
    UnknownKeyword {
        similar: Option<&'static str>,
    },
    WrongType {
        value: Value,
        expected: JsonType,
    },
    UnknownType(Value),
    /// It holds no schema, and the node is a list.
    Items,
    /// It holds no schema, which the server takes for none.
    ItemsIgnored,
    AdditionalProperties,
}

impl fmt::Display for Flaw {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let key = &self.key;
        match &self.kind {
            FlawKind::Templated => {
                write!(f, "`{key}` was not checked: a Helm expression decides it")
            }
            FlawKind::UnknownKeyword { .. } => write!(f, "`{key}` is not a keyword of CRDs"),
            FlawKind::WrongType { value, expected } => {
                let expected = match expected {
                    Text => "a string",
                    Flag => "a boolean",
                    Integer => "an integer",
                    Number => "a number",
                    List(_) => "a list",
                    Anything | Map(_) | Record(_) | Schema => "an object",
                };
                write!(f, "`{key}` has `{}` where {expected} must be", prose::value(value))
            }
            FlawKind::UnknownType(name) => {
                write!(f, "the type `{}` does not exist in CRDs", prose::value(name))
            }
            FlawKind::Items | FlawKind::ItemsIgnored => write!(f, "`{key}` must be a schema"),
            FlawKind::AdditionalProperties => write!(f, "`{key}` must be a schema or a boolean"),
        }
    }
}

/// The JSON type that the server decodes a key into.
#[derive(Clone, Copy)]
pub enum JsonType {
    Text,
    Flag,
    Integer,
    Number,
    Anything,
    List(&'static JsonType),
    Map(&'static JsonType),
    Record(&'static [(&'static str, JsonType)]),
    /// Its keywords are checked where the walk comes to it.
    Schema,
}

const DEFINITION: JsonType = Record(&[
    ("apiVersion kind", Text),
    ("metadata", METADATA),
    ("spec", SPEC),
    ("status", Map(&Anything)),
]);
const METADATA: JsonType = Record(&[
    (
        "name generateName namespace selfLink uid resourceVersion creationTimestamp deletionTimestamp",
        Text,
    ),
    ("generation deletionGracePeriodSeconds", Integer),
    ("labels annotations", Map(&Text)),
    ("finalizers", List(&Text)),
    ("ownerReferences managedFields", List(&Anything)),
]);
const SPEC: JsonType = Record(&[
    ("group scope", Text),
    ("preserveUnknownFields", Flag),
    ("names", NAMES),
    ("versions", List(&VERSION)),
    ("conversion", Record(&[("strategy", Text), ("webhook", WEBHOOK)])),
]);
const NAMES: JsonType =
    Record(&[("plural singular kind listKind", Text), ("shortNames categories", List(&Text))]);
const WEBHOOK: JsonType = Record(&[
    ("conversionReviewVersions", List(&Text)),
    (
        "clientConfig",
        Record(&[
            ("url caBundle", Text),
            ("service", Record(&[("name namespace path", Text), ("port", Integer)])),
        ]),
    ),
]);
const VERSION: JsonType = Record(&[
    ("name deprecationWarning", Text),
    ("served storage deprecated", Flag),
    ("schema", Record(&[("openAPIV3Schema", Schema)])),
    ("subresources", Record(&[("status", Record(&[])), ("scale", SCALE)])),
    (
        "additionalPrinterColumns",
        List(&Record(&[("name type format description jsonPath", Text), ("priority", Integer)])),
    ),
    ("selectableFields", List(&Record(&[("jsonPath", Text)]))),
]);
const SCALE: JsonType = Record(&[("specReplicasPath statusReplicasPath labelSelectorPath", Text)]);
const KEYWORDS: JsonType = Record(&[
    (
        "type description format title pattern id $schema $ref x-kubernetes-list-type x-kubernetes-map-type",
        Text,
    ),
    ("properties patternProperties definitions", Map(&Schema)),
    ("required x-kubernetes-list-map-keys", List(&Text)),
    ("default example items additionalProperties additionalItems dependencies", Anything),
    ("nullable exclusiveMinimum exclusiveMaximum uniqueItems x-kubernetes-int-or-string", Flag),
    ("x-kubernetes-preserve-unknown-fields x-kubernetes-embedded-resource", Flag),
    ("minimum maximum multipleOf", Number),
    ("minLength maxLength minItems maxItems minProperties maxProperties", Integer),
    ("enum", List(&Anything)),
    ("allOf anyOf oneOf", List(&Schema)),
    ("not", Schema),
    ("externalDocs", Record(&[("description url", Text)])),
    (
        "x-kubernetes-validations",
        List(&Record(&[
            ("rule message messageExpression reason fieldPath", Text),
            ("optionalOldSelf", Flag),
        ])),
    ),
]);

/// The first value in the CRD's API that reading passes over, so that a comparison would take it
/// for absent. It comes with its version.
///
/// Metadata and the webhook are left out: a Helm template may have expressions there.
pub fn first_unreadable_value(crd: &Crd) -> Option<(Option<&str>, Flaw)> {
    let first = |flaws: Vec<Flaw>| {
        flaws.into_iter().find(|flaw| {
            !matches!(flaw.kind, FlawKind::UnknownKeyword { .. } | FlawKind::ItemsIgnored)
        })
    };
    let (spec, mut in_names) = (&crd.document["spec"], Vec::new());
    conform(&spec["names"], NAMES, "spec.names", FieldPath::ROOT, &mut in_names);
    if let Some(flaw) = first(in_names) {
        return Some((None, flaw));
    }
    items_of(&spec["versions"]).iter().find_map(|entry| {
        let mut flaws = Vec::new();
        conform(entry, VERSION, "spec.versions", FieldPath::ROOT, &mut flaws);
        for_each_node(
            &entry["schema"]["openAPIV3Schema"],
            &mut FieldPath::root(),
            &mut |node, path| {
                flaws.extend(flaws_of_a_node(node, path));
                if node["type"]
                    .as_str()
                    .is_some_and(|name| !name.is_empty() && Type::named(name).is_none())
                {
                    let kind = FlawKind::UnknownType(node["type"].clone());
                    flaws.push(Flaw { path: path.clone(), key: "type".to_owned(), kind });
                }
            },
        );
        Some((entry["name"].as_str(), first(flaws)?))
    })
}

/// Without those of its schemas.
pub fn flaws_of_the_definition(document: &Value) -> Vec<Flaw> {
    let mut flaws = Vec::new();
    conform(document, DEFINITION, "", FieldPath::ROOT, &mut flaws);
    flaws
}

pub fn flaws_of_a_node(node: &Value, path: &FieldPath) -> Vec<Flaw> {
    let mut flaws = Vec::new();
    conform(node, KEYWORDS, "", path, &mut flaws);
    let mut add =
        |key: &str, kind| flaws.push(Flaw { path: path.clone(), key: key.to_owned(), kind });
    if !matches!(node["items"], Value::Null | Value::Object(_) | Value::Array(_)) {
        add(
            "items",
            if node["type"] == "array" { FlawKind::Items } else { FlawKind::ItemsIgnored },
        );
    }
    if !matches!(node["additionalProperties"], Value::Null | Value::Object(_) | Value::Bool(_)) {
        add("additionalProperties", FlawKind::AdditionalProperties);
    }
    flaws
}

/// Parents first. A branch of a junctor has its parent's path.
pub fn for_each_node(
    node: &Value,
    path: &mut FieldPath,
    visit: &mut impl FnMut(&Value, &FieldPath),
) {
    let Value::Object(keywords) = node else { return };
    visit(node, path);
    for (keyword, value) in keywords {
        match keyword.as_str() {
            "properties" => {
                for (name, field) in value.as_object().into_iter().flatten() {
                    path.descend(Step::Field(name.clone()), |path| {
                        for_each_node(field, path, visit)
                    });
                }
            }
            "items" => path.descend(Step::Items, |path| for_each_node(value, path, visit)),
            "additionalProperties" => {
                path.descend(Step::Values, |path| for_each_node(value, path, visit))
            }
            "allOf" | "anyOf" | "oneOf" => {
                items_of(value).iter().for_each(|branch| for_each_node(branch, path, visit))
            }
            "not" => for_each_node(value, path, visit),
            _ => {}
        }
    }
}

fn conform(value: &Value, expected: JsonType, key: &str, path: &FieldPath, flaws: &mut Vec<Flaw>) {
    let flaw = |key: &str, kind| Flaw { path: path.clone(), key: key.to_owned(), kind };
    match (expected, value) {
        (Anything, _)
        | (_, Value::Null)
        | (Text, Value::String(_))
        | (Flag, Value::Bool(_))
        | (Number, Value::Number(_))
        | (Schema, Value::Object(_)) => {}
        (Integer, Value::Number(number)) if number.is_i64() => {}
        (_, Value::String(_)) if known(value).is_err() => {
            flaws.push(flaw(key, FlawKind::Templated))
        }
        (List(inner), Value::Array(items)) => {
            items.iter().for_each(|item| conform(item, *inner, key, path, flaws))
        }
        (Map(inner), Value::Object(entries)) => {
            for (name, entry) in entries {
                if !matches!((inner, entry), (Schema, Value::Object(_))) {
                    conform(entry, *inner, &format!("{key}.{name}"), path, flaws);
                }
            }
        }
        (Record(keywords), Value::Object(fields)) => {
            for (name, field) in fields {
                let inner_key =
                    if key.is_empty() { Cow::from(name) } else { format!("{key}.{name}").into() };
                let has_the_name = |names: &str| {
                    names.as_bytes().split(|byte| *byte == b' ').any(|own| own == name.as_bytes())
                };
                match keywords.iter().find(|(names, _)| has_the_name(names)) {
                    Some((_, inner)) => conform(field, *inner, &inner_key, path, flaws),
                    None => {
                        let similar = prose::closest(
                            name,
                            keywords.iter().flat_map(|(names, _)| names.split(' ')),
                        );
                        flaws.push(flaw(&inner_key, FlawKind::UnknownKeyword { similar }));
                    }
                }
            }
        }
        _ => flaws.push(flaw(key, FlawKind::WrongType { value: value.clone(), expected })),
    }
}
