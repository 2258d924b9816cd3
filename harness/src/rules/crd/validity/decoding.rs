//! Keywords that the server does not know or does not support, and values of the wrong JSON type.

use std::borrow::Cow;

use JsonType::{Anything, Flag, Integer, List, Map, Number, Record, Schema, Text};
use serde_json::Value;

use super::NOT_CHECKED;
use crate::{
    diagnostic::{Finding, Findings, Severity, rules},
    model::crd::{Crd, FieldPath, Step, Type, items_of, known},
    support::prose,
};

rules! { Validity;
    MALFORMED "malformed" Error {
        "A keyword has a value of the wrong JSON type",
        "The server cannot decode the CRD, and refuses it with HTTP 400.",
        "give the keyword a value of the type named; in Rust, look at `schema_with` or `extend` on this field",
    }
    UNKNOWN_KEYWORD "unknown-keyword" Error {
        "The CRD has a keyword that Kubernetes does not know",
        "`kubectl apply` refuses the CRD. A client without strict validation gets it accepted, with the keyword \
         dropped, so what it asks for is never checked. Inside a list or a map every client gets that, so there it is \
         a warning.",
        "remove it, or say the same with a keyword that CRDs have",
    }
    FORBIDDEN_KEYWORD "forbidden-keyword" Error {
        "The schema uses a keyword that CRDs may not have",
        "The server refuses the CRD, so nobody can install the operator.",
        "remove the keyword; in Rust, give the field another schema with `#[schemars(with = ..)]`",
    }
}

/// The JSON type that the server decodes a key into.
#[derive(Clone, Copy)]
enum JsonType {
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
/// for absent.
///
/// Metadata and the webhook are left out: a Helm template may have expressions there.
pub fn first_unreadable_value(crd: &Crd) -> Option<Finding> {
    let (spec, mut findings) = (&crd.document["spec"], Vec::new());
    let out = &mut Findings::new(&crd.name, None, &mut findings);
    conform(&spec["names"], NAMES, "spec.names", &FieldPath::root(), out);
    for entry in items_of(&spec["versions"]) {
        let out = &mut out.in_version(entry["name"].as_str().unwrap_or_default());
        conform(entry, VERSION, "spec.versions", &FieldPath::root(), out);
        for_each_node(
            &entry["schema"]["openAPIV3Schema"],
            &mut FieldPath::root(),
            &mut |node, path| {
                check_types(node, path, out);
                if node["type"]
                    .as_str()
                    .is_some_and(|name| !name.is_empty() && Type::named(name).is_none())
                {
                    out.add(
                        &MALFORMED,
                        path,
                        format!(
                            "the type `{}` does not exist in CRDs",
                            prose::value(&node["type"])
                        ),
                    );
                }
            },
        );
    }
    findings.into_iter().find(|finding| {
        finding.rule == &NOT_CHECKED
            || (finding.rule == &MALFORMED && finding.severity == Severity::Error)
    })
}

pub fn check_definition(document: &Value, out: &mut Findings) {
    conform(document, DEFINITION, "", &FieldPath::root(), out);
}

pub fn check_schema(root: &Value, out: &mut Findings) {
    for_each_node(root, &mut FieldPath::root(), &mut |node, path| {
        check_types(node, path, out);
        forbidden(node, path, out);
    });
}

fn check_types(node: &Value, path: &FieldPath, out: &mut Findings) {
    conform(node, KEYWORDS, "", path, out);
    if !matches!(node["items"], Value::Null | Value::Object(_) | Value::Array(_)) {
        // The server reads any other value as no schema at all.
        let severity = if node["type"] == "array" { Severity::Error } else { Severity::Warning };
        out.add(&MALFORMED, path, "`items` must be a schema").severity = severity;
    }
    if !matches!(node["additionalProperties"], Value::Null | Value::Object(_) | Value::Bool(_)) {
        out.add(&MALFORMED, path, "`additionalProperties` must be a schema or a boolean");
    }
}

/// Parents first. A branch of a junctor has its parent's path.
fn for_each_node(node: &Value, path: &mut FieldPath, visit: &mut impl FnMut(&Value, &FieldPath)) {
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

pub fn branches(node: &Value) -> impl Iterator<Item = (&'static str, &Value)> {
    let listed = ["allOf", "anyOf", "oneOf"]
        .into_iter()
        .flat_map(|name| items_of(&node[name]).iter().map(move |branch| (name, branch)));
    listed.chain(node.get("not").filter(|not| not.is_object()).map(|not| ("not", not)))
}

/// Whether the server sees the keyword as set. It cannot tell an empty or false value from none.
pub fn is_set(value: &Value) -> bool {
    !(value.is_null()
        || value == false
        || value == ""
        || value.as_array().is_some_and(Vec::is_empty))
}

/// As `is_set`, for a keyword whose value may be a map, where an empty one is none too.
pub fn has_content(value: &Value) -> bool {
    is_set(value) && value.as_object().is_none_or(|map| !map.is_empty())
}

fn forbidden(node: &Value, path: &FieldPath, out: &mut Findings) {
    if node["$ref"].is_string() {
        out.add(&FORBIDDEN_KEYWORD, path, format!("`$ref` ({}) is not supported", prose::value(&node["$ref"]))).help(
            "a recursive Rust type cannot be inlined: give the recursive field a schema that preserves unknown fields",
        );
    }
    if node["uniqueItems"] == true {
        out.add(&FORBIDDEN_KEYWORD, path, "`uniqueItems: true` is not supported").help(
            "a set in Rust needs kube 0.91, or `#[schemars(with = \"Vec<_>\")] // https://github.com/kube-rs/kube/pull/1484`",
        );
    }
    if node["items"].as_array().is_some_and(|items| !items.is_empty()) {
        out.add(&FORBIDDEN_KEYWORD, path, "`items` is a list of schemas")
            .help("replace the Rust tuple with a struct or a `Vec`");
    }

    let unsupported = ["id", "$schema", "patternProperties", "definitions"]
        .into_iter()
        .filter(|keyword| has_content(&node[*keyword]));
    for keyword in unsupported.chain(
        ["additionalItems", "dependencies"].into_iter().filter(|keyword| !node[*keyword].is_null()),
    ) {
        let finding = out.add(&FORBIDDEN_KEYWORD, path, format!("`{keyword}` is not supported"));
        match keyword {
            "definitions" => finding
                .help("it comes from a recursive Rust type: give that field a schema that preserves unknown fields"),
            "patternProperties" => {
                finding.help("it comes from a map whose keys are not plain strings: use `String` keys")
            }
            _ => finding,
        };
    }
}

fn conform(
    value: &Value,
    expected_type: JsonType,
    name: &str,
    path: &FieldPath,
    out: &mut Findings,
) {
    let expected = match (expected_type, value) {
        (Anything, _) | (_, Value::Null) => return,
        (Text, Value::String(_))
        | (Flag, Value::Bool(_))
        | (Number, Value::Number(_))
        | (Schema, Value::Object(_)) => {
            return;
        }
        (Integer, Value::Number(number)) if number.is_i64() => return,
        (_, Value::String(_)) if known(value).is_err() => {
            out.add(
                &NOT_CHECKED,
                path,
                format!("`{name}` was not checked: a Helm expression decides it"),
            )
            .help("render the chart with `helm template`, and check its output");
            return;
        }
        (List(inner), Value::Array(items)) => {
            return items.iter().for_each(|item| conform(item, *inner, name, path, out));
        }
        (Map(inner), Value::Object(entries)) => {
            let misfits = entries
                .iter()
                .filter(|(_, entry)| !matches!((inner, entry), (Schema, Value::Object(_))));
            return misfits.for_each(|(key, entry)| {
                conform(entry, *inner, &format!("{name}.{key}"), path, out)
            });
        }
        (Record(keywords), Value::Object(fields)) => {
            for (key, field) in fields {
                let qualified =
                    if name.is_empty() { Cow::from(key) } else { format!("{name}.{key}").into() };
                match keywords.iter().find(|(names, _)| {
                    names.as_bytes().split(|byte| *byte == b' ').any(|own| own == key.as_bytes())
                }) {
                    Some((_, inner)) => conform(field, *inner, &qualified, path, out),
                    None => {
                        let similar = prose::closest(
                            key,
                            keywords.iter().flat_map(|(names, _)| names.split(' ')),
                        );
                        let finding = out.add(
                            &UNKNOWN_KEYWORD,
                            path,
                            format!("`{qualified}` is not a keyword of CRDs"),
                        );
                        finding.help =
                            similar.map(|word| format!("write `{word}`")).or(finding.help.take());
                        // Strict decoding does not reach below `items` or `additionalProperties`.
                        if path
                            .steps()
                            .iter()
                            .any(|step| matches!(step, Step::Items | Step::Values))
                        {
                            finding.harm("the server drops it without a word").severity =
                                Severity::Warning;
                        }
                    }
                }
            }
            return;
        }
        (Text, _) => "a string",
        (Flag, _) => "a boolean",
        (Integer, _) => "an integer",
        (Number, _) => "a number",
        (List(_), _) => "a list",
        (Map(_) | Record(_) | Schema, _) => "an object",
    };
    let finding = out.add(
        &MALFORMED,
        path,
        format!("`{name}` has `{}` where {expected} must be", prose::value(value)),
    );
    if value.is_boolean() && matches!(expected_type, Text) {
        finding.help("if the YAML has a bare `y`, `n`, `on` or `off` here, put it in quotes");
    }
}
