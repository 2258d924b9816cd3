//! Keywords that the server does not know or does not support, and values of the wrong JSON type.

use serde_json::Value;

use super::NOT_CHECKED;
use crate::{
    diagnostic::{Fact, Findings, Severity, rules},
    model::crd::{
        FieldPath, Step,
        decoding::{self, Flaw, FlawKind, JsonType},
        items_of,
    },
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

pub fn check_definition(document: &Value, out: &mut Findings) {
    decoding::flaws_of_the_definition(document).iter().for_each(|flaw| report(flaw, out));
}

pub fn check_schema(root: &Value, out: &mut Findings) {
    decoding::for_each_node(root, &mut FieldPath::root(), &mut |node, path| {
        decoding::flaws_of_a_node(node, path).iter().for_each(|flaw| report(flaw, out));
        forbidden(node, path, out);
    });
}

fn report(flaw: &Flaw, out: &mut Findings) {
    let rule = match flaw.kind {
        FlawKind::Templated => &NOT_CHECKED,
        FlawKind::UnknownKeyword { .. } => &UNKNOWN_KEYWORD,
        _ => &MALFORMED,
    };
    let finding = out.add(rule, &flaw.path, flaw.to_string());
    match &flaw.kind {
        FlawKind::Templated => _ = finding.help(decoding::RENDER_THE_CHART),
        FlawKind::UnknownKeyword { similar } => {
            if let Some(word) = similar {
                finding.help(format!("write `{word}`"));
            }
            // Strict decoding does not reach below `items` or `additionalProperties`.
            if flaw.path.steps().iter().any(|step| matches!(step, Step::Items | Step::Values)) {
                finding.harm("the server drops it without a word").severity = Severity::Warning;
            }
        }
        FlawKind::WrongType { value: Value::Bool(_), expected: JsonType::Text } => {
            finding.help("if the YAML has a bare `y`, `n`, `on` or `off` here, put it in quotes");
        }
        FlawKind::ItemsIgnored => finding.severity = Severity::Warning,
        _ => {}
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
            "make it a list of type `set`; for a set in Rust, write `#[schemars(with = \"Vec<_>\")] // https://github.com/kube-rs/kube/pull/1484`",
        ).about(Fact::FixedInKube(semver::Version::new(0, 91, 0)));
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
