//! The rules for a structural schema, for patterns, and for list and map types.

use serde_json::{Value, json};

use super::{
    NOT_CHECKED,
    decoding::{branches, has_content, is_set},
};
use crate::{
    diagnostic::{Fact, Finding, Findings, rules},
    model::{
        crd::{Additional, FieldPath, ListType, MapType, Schema, Step, Type, Version},
        object::RESOURCE_FIELDS,
        pattern::{self, Unreadable},
        server::{Feature, Server},
    },
    support::prose::{self, code_list},
};

rules! { Validity;
    NOT_STRUCTURAL "not-structural" Error {
        "The schema is not structural",
        "The server needs one type for each field, said outside any junctor, so that it can prune and default. It \
         refuses the CRD, so nobody can install the operator.",
        "change the Rust type, or give the field a structural schema with `#[schemars(schema_with = ..)]`",
    }
    INVALID_PATTERN "invalid-pattern" Error {
        "A pattern is not a Go regular expression",
        "The server refuses the CRD, so nobody can install the operator.",
        "rewrite it in RE2 syntax, or say it with a CEL rule",
    }
    INVALID_LIST_TYPE "invalid-list-type" Error {
        "A list type, its keys or a map type does not fit the schema",
        "The server refuses the CRD, so nobody can install the operator.",
        "a set needs scalar or atomic items; a list of type `map` needs scalar keys that are required or defaulted",
    }
}

const FREE_FORM_HELP: &str = "for a `serde_json::Value`, use `#[schemars(schema_with = ..)]` with `type: object` and \
    `x-kubernetes-preserve-unknown-fields: true`; for an untagged enum of a number and a string, use `IntOrString`";
const ENUM_HELP: &str =
    "an untagged or documented enum in Rust is the usual cause: use one flat enum or `IntOrString`";
const MIXED_ENUM_HELP: &str = "a CRD gives each field one type, so give the variants of an untagged enum a field each; \
    for a number or a string, use `IntOrString`";

pub fn check(server: Server, json: &Value, version: &Version, out: &mut Findings) {
    let (root, path) = (&version.schema, FieldPath::root());
    let mut problems = Vec::new();
    if root.kind.is_some_and(|kind| kind != Type::Object)
        || root.nullable
        || root.additional != Additional::Unset
    {
        problems.push(
            "the root must be an object, not nullable, and without `additionalProperties`"
                .to_owned(),
        );
    }
    if version.has_status_subresource {
        problems.extend(keywords_beside_status(json).map(|keyword| {
            format!("with the status subresource, the root may not have `{keyword}`")
        }));
    }
    if !is_plain_metadata(server, &json["properties"]["metadata"]) {
        problems.push("`metadata` may restrict only `name` and `generateName`".to_owned());
    }
    let undeclared = root.branches().filter_map(|branch| first_undeclared(branch, root, &path));
    problems.extend(undeclared.map(|field| {
        format!("a junctor at the root names `{field}`, which the schema does not declare")
    }));
    for problem in problems {
        out.add_whole(&NOT_STRUCTURAL, problem);
    }
    node(server, json, root, &path, false, out);
}

fn node(
    server: Server,
    json: &Value,
    schema: &Schema,
    path: &FieldPath,
    in_metadata: bool,
    out: &mut Findings,
) {
    let names_a_type = json["type"].as_str().is_some_and(|name| !name.is_empty());
    let lacks_a_type = !names_a_type && !schema.int_or_string && !schema.preserves_unknown;
    // Types in the branches in place of one on the node are a single fault.
    if !lacks_a_type {
        check_branches(server, json, path, out);
    }
    if names_a_type && schema.kind.is_none() {
        out.add(
            &NOT_STRUCTURAL,
            path,
            format!("the type `{}` does not exist in CRDs", prose::value(&json["type"])),
        )
        .help("use `nullable: true` for null; in Rust, replace `()` or a unit struct");
    } else if lacks_a_type {
        advise_on_a_type(out.add(&NOT_STRUCTURAL, path, "`type` must not be empty"), schema);
    }
    if !schema.properties.is_empty()
        && !matches!(schema.additional, Additional::Unset | Additional::Allowed)
    {
        let what = "`additionalProperties` and `properties` are mutually exclusive";
        let finding = out.add(&NOT_STRUCTURAL, path, what);
        match schema.additional {
            Additional::Forbidden => finding
                .help("remove `deny_unknown_fields` from the struct")
                .about(Fact::FixedInKube(semver::Version::new(3, 0, 1))),
            _ => finding.help("make the flattened map a named field"),
        };
    }
    for problem in extensions(json, schema, path.is_root(), in_metadata) {
        out.add(&NOT_STRUCTURAL, path, problem);
    }
    for problem in merging(json, schema) {
        out.add(&INVALID_LIST_TYPE, path, problem);
    }
    check_pattern(server, json, path, out);
    for (step, child) in schema.children() {
        let (json, enters_metadata) = match &step {
            Step::Field(name) => (
                &json["properties"][name],
                (path.is_root() || schema.embedded_resource)
                    && RESOURCE_FIELDS.contains(&name.as_str()),
            ),
            Step::Items => (&json["items"], false),
            _ => (&json["additionalProperties"], false),
        };
        node(server, json, child, &path.then(step), in_metadata || enters_metadata, out);
    }
}

fn advise_on_a_type(finding: &mut Finding, schema: &Schema) {
    if schema.branches().next().is_none() {
        finding.help(FREE_FORM_HELP);
    } else if has_unit_variants(schema) {
        finding.help(ENUM_HELP).about(Fact::FixedInKube(semver::Version::new(5, 2, 0)));
    } else {
        finding.help(MIXED_ENUM_HELP);
    }
}

/// The null of an `Option` is no variant.
fn has_unit_variants(schema: &Schema) -> bool {
    schema.choices.iter().any(Value::is_string) || schema.branches().any(has_unit_variants)
}

fn extensions(
    json: &Value,
    schema: &Schema,
    is_root: bool,
    in_metadata: bool,
) -> impl Iterator<Item = &'static str> {
    let is_embedded = schema.embedded_resource;
    let is_mistyped =
        |name: &str, kind| schema.field(name).is_some_and(|field| field.kind != Some(kind));
    let has_mistyped_fields = is_mistyped("apiVersion", Type::String)
        || is_mistyped("kind", Type::String)
        || is_mistyped("metadata", Type::Object);
    let flaws = [
        (schema.kind == Some(Type::Array) && schema.items.is_none(), "an array needs `items`"),
        (
            json["x-kubernetes-preserve-unknown-fields"] == false,
            "`x-kubernetes-preserve-unknown-fields` must be true or absent",
        ),
        (
            schema.int_or_string && (schema.preserves_unknown || is_embedded),
            "an int-or-string can neither preserve unknown fields nor be a resource",
        ),
        (
            is_embedded
                && (schema.kind != Some(Type::Object) || schema.additional != Additional::Unset),
            "an embedded resource must be an object without `additionalProperties`",
        ),
        (
            is_embedded && !schema.preserves_unknown && schema.properties.is_empty(),
            "an embedded resource needs `properties`, or must preserve unknown fields",
        ),
        (is_embedded && in_metadata, "metadata cannot hold an embedded resource"),
        (
            (is_root || is_embedded) && has_mistyped_fields,
            "a resource's `apiVersion` and `kind` must be strings, and its `metadata` an object",
        ),
    ];
    flaws.into_iter().filter(|(found, _)| *found).map(|(_, problem)| problem)
}

fn merging(json: &Value, schema: &Schema) -> Vec<String> {
    let mut problems = Vec::new();
    for (keyword, kind, allowed) in [
        ("x-kubernetes-map-type", Type::Object, &MapType::ALL.map(MapType::name)[..]),
        ("x-kubernetes-list-type", Type::Array, &ListType::ALL.map(ListType::name)),
    ] {
        if let Some(value) = json[keyword].as_str()
            && (schema.kind != Some(kind) || !allowed.contains(&value))
        {
            problems.push(format!(
                "`{keyword}` belongs on an {}, and is one of {}",
                kind.name(),
                code_list(allowed)
            ));
        }
    }
    if schema.is_list_of(ListType::Map) == schema.list_map_keys.is_empty() {
        problems
            .push("`x-kubernetes-list-map-keys` and the list type `map` go together".to_owned());
    }
    let Some(item) = &schema.items else { return problems };
    if schema.is_list_of(ListType::Atomic) {
        return problems;
    }
    if item.nullable {
        problems
            .push("the items of a set or of a list of type `map` cannot be nullable".to_owned());
    }
    let is_granular = (item.kind == Some(Type::Object) && !item.is_atomic_map())
        || (item.kind == Some(Type::Array) && !item.is_list_of(ListType::Atomic));
    if schema.is_list_of(ListType::Set) && is_granular {
        problems.push("the items of a set must be scalars, or atomic".to_owned());
    }
    for (index, key) in schema.list_map_keys.iter().enumerate() {
        let flaw = match item.field(key) {
            None => "is not a field of the items",
            Some(_) if schema.list_map_keys[..index].contains(key) => "is listed twice",
            Some(field) if matches!(field.kind, Some(Type::Object | Type::Array)) => {
                "is not a scalar"
            }
            Some(field) if field.nullable || (!item.requires(key) && field.default.is_none()) => {
                "must be required or defaulted, and no `Option`"
            }
            Some(_) => continue,
        };
        problems.push(format!("the key `{key}` {flaw}"));
    }
    problems
}

/// The branches that may only validate.
/// The server makes one exception, for the `anyOf` that spells int-or-string.
fn nested_branches(json: &Value) -> Vec<(&'static str, &Value)> {
    let either = json!([{ "type": "integer" }, { "type": "string" }]);
    let is_exempt = |junctor, branch: &Value| match junctor {
        "anyOf" => json["anyOf"] == either,
        "allOf" => std::ptr::eq(branch, &json["allOf"][0]) && *branch == json!({ "anyOf": either }),
        _ => false,
    };
    branches(json).filter(|(junctor, branch)| !is_exempt(junctor, branch)).collect()
}

fn check_branches(server: Server, json: &Value, path: &FieldPath, out: &mut Findings) {
    let mut nodes = Vec::new();
    for (junctor, branch) in nested_branches(json) {
        collect_nodes(junctor, branch, &mut nodes);
    }
    let mut told = None;
    for (junctor, branch) in nodes {
        let fault = (junctor, misplaced_keywords(server, branch));
        if !fault.1.is_empty() && told.as_ref() != Some(&fault) {
            let what = format!(
                "a branch of `{junctor}` may only validate, so it cannot set {}",
                code_list(&fault.1)
            );
            let keywords = fault.1.iter().map(|keyword| keyword.to_string()).collect();
            out.add(&NOT_STRUCTURAL, path, what).help(ENUM_HELP).about(Fact::Keywords(keywords));
            told = Some(fault);
        }
        check_pattern(server, branch, path, out);
    }
}

/// A branch and every node below it, each with the outermost junctor.
fn collect_nodes<'a>(
    junctor: &'static str,
    branch: &'a Value,
    nodes: &mut Vec<(&'static str, &'a Value)>,
) {
    if !branch.is_object() {
        return;
    }
    nodes.push((junctor, branch));
    let fields = branch["properties"].as_object().into_iter().flat_map(|fields| fields.values());
    for inner in fields.chain([&branch["items"]]).chain(branches(branch).map(|(_, inner)| inner)) {
        collect_nodes(junctor, inner, nodes);
    }
}

fn misplaced_keywords(server: Server, branch: &Value) -> Vec<&String> {
    let is_misplaced = |keyword: &str, value: &Value| match keyword {
        "default"
        | "x-kubernetes-preserve-unknown-fields"
        | "x-kubernetes-list-type"
        | "x-kubernetes-map-type" => !value.is_null(),
        "additionalProperties" if value == false => {
            !server.has(Feature::ClosedBranches)
                || branch["properties"].as_object().is_some_and(|fields| !fields.is_empty())
        }
        "type" | "title" | "description" | "nullable" | "additionalProperties" => is_set(value),
        "properties" => value.get("metadata").is_some(),
        _ => keyword.starts_with("x-kubernetes-") && is_set(value),
    };
    let keywords = branch.as_object().into_iter().flatten();
    keywords
        .filter(|(keyword, value)| is_misplaced(keyword, value))
        .map(|(keyword, _)| keyword)
        .collect()
}

fn check_pattern(server: Server, json: &Value, path: &FieldPath, out: &mut Findings) {
    let Some(text) = json["pattern"].as_str() else { return };
    let shown = prose::shorten(text, 100);
    match pattern::translate_for(server, text) {
        Ok(_) => {}
        Err(Unreadable::Invalid(cause)) => {
            _ = out.add(
                &INVALID_PATTERN,
                path,
                format!("the pattern `{shown}` is invalid: {cause}"),
            )
        }
        Err(Unreadable::BeyondLimits) => {
            out.add(
                &NOT_CHECKED,
                path,
                format!("the pattern `{shown}` was not checked: it is past the limit of length or nesting"),
            );
        }
    }
}

/// A status write validates status alone, so the root may hold nothing that ties it to the other
/// fields.
fn keywords_beside_status(root: &Value) -> impl Iterator<Item = &'static str> {
    let present = "allOf anyOf oneOf not enum minProperties maxProperties default definitions patternProperties \
                   x-kubernetes-map-type x-kubernetes-list-map-keys"
        .split(' ');
    let flags = ["x-kubernetes-embedded-resource", "x-kubernetes-int-or-string"].into_iter();
    present
        .filter(|keyword| !root[keyword].is_null())
        .chain(flags.filter(|keyword| root[keyword] == true))
}

fn is_plain_metadata(server: Server, metadata: &Value) -> bool {
    metadata.as_object().into_iter().flatten().all(|(keyword, value)| match keyword.as_str() {
        "type" | "default" => true,
        "example" | "externalDocs" => value.is_null() || !server.has(Feature::PlainerMetadata),
        "definitions" | "patternProperties" => !has_content(value),
        "properties" => value
            .as_object()
            .into_iter()
            .flatten()
            .all(|(name, _)| name == "name" || name == "generateName"),
        "additionalProperties" => value.is_null(),
        _ => !is_set(value),
    })
}

fn first_undeclared(branch: &Schema, declared: &Schema, path: &FieldPath) -> Option<FieldPath> {
    let below =
        branch.children().filter(|(step, _)| *step != Step::Values).find_map(|(step, inner)| {
            let own = match &step {
                Step::Field(name) => declared.field(name),
                _ => declared.items.as_deref(),
            };
            own.map_or(Some(path.then(step.clone())), |own| {
                first_undeclared(inner, own, &path.then(step))
            })
        });
    below.or_else(|| branch.branches().find_map(|inner| first_undeclared(inner, declared, path)))
}
