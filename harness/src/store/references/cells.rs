//! The parts of a field's row, as Markdown in which users' text stays text.

use serde_json::Value;

use super::types::{Heading, ShownType};
use crate::{
    codec::markdown::{code, escape},
    gather::source::BuiltIn,
    model::crd::{Bound, Extent, ListType, Schema, Type},
};

/// Fixed, so that a later crd-check writes the same page.
const KUBERNETES_API: &str = "https://kubernetes.io/docs/reference/generated/kubernetes-api/v1.34/";

pub fn link(Heading { title, anchor }: &Heading) -> String {
    format!("[{}](#{anchor})", escape(title))
}

pub fn type_of(shown: &ShownType) -> String {
    match shown {
        ShownType::Section(heading) => link(heading),
        ShownType::Kubernetes(it) => {
            format!("[{}]({KUBERNETES_API}{})", escape(&it.name), anchor_of(it))
        }
        ShownType::List(items) => format!("list of {}", type_of(items)),
        ShownType::Map(values) => format!("map of {}", type_of(values)),
        ShownType::Plain(schema) if schema.int_or_string => "integer or string".to_owned(),
        ShownType::Plain(schema)
            if schema.preserves_unknown && schema.kind == Some(Type::Object) =>
        {
            "any object".to_owned()
        }
        ShownType::Plain(schema) => match &schema.format {
            Some(format) => format!("{} ({})", schema.type_name(), escape(format)),
            None => schema.type_name().to_owned(),
        },
    }
}

fn anchor_of(BuiltIn { name, modules }: &BuiltIn) -> String {
    let name = name.to_lowercase();
    match &modules[..] {
        [.., group, version] if version.starts_with('v') => format!("#{name}-{version}-{group}"),
        [.., package] if package == "resource" => format!("#{name}-resource-core"),
        _ => String::new(),
    }
}

pub fn value(value: &Value) -> String {
    code(
        &value
            .as_str()
            .filter(|text| !text.is_empty())
            .map_or_else(|| value.to_string(), str::to_owned),
    )
}

/// What the server asks of a field's value, and of the items in it.
pub fn validation(schema: &Schema, shown: &ShownType) -> Vec<String> {
    let mut lines = limits(schema);
    let inner = match shown {
        ShownType::List(inner) => schema.items.as_deref().map(|items| ("Each item", items, inner)),
        ShownType::Map(inner) => schema.values().map(|values| ("Each value", values, inner)),
        _ => None,
    };
    if let Some((label, schema, shown)) = inner {
        lines.extend(validation(schema, shown).into_iter().map(|line| format!("{label}: {line}")));
    }
    lines
}

pub fn limits(schema: &Schema) -> Vec<String> {
    let mut lines = Vec::new();
    let choices: Vec<_> =
        schema.choices.iter().filter(|choice| !choice.is_null()).map(value).collect();
    if !choices.is_empty() {
        lines.push(format!("One of {}", choices.join(", ")));
    }
    let bound = |bound: Option<Bound>, [inclusive, exclusive]: [&str; 2]| {
        bound.map(|bound| {
            format!("{} {}", if bound.exclusive { exclusive } else { inclusive }, bound.value)
        })
    };
    lines.extend(bound(schema.minimum, ["Minimum", "Above"]));
    lines.extend(bound(schema.maximum, ["Maximum", "Below"]));
    lines.extend(schema.multiple_of.map(|factor| format!("A multiple of {factor}")));
    for (Extent { min, max }, noun) in
        [(schema.length, "length"), (schema.item_count, "items"), (schema.property_count, "keys")]
    {
        lines.extend(
            min.map(|min| format!("Minimum {noun} {min}"))
                .into_iter()
                .chain(max.map(|max| format!("Maximum {noun} {max}"))),
        );
    }
    lines.extend(schema.pattern.as_ref().map(|pattern| format!("Pattern {}", code(pattern))));
    match schema.list_type {
        Some(ListType::Set) => lines.push("No duplicates".to_owned()),
        Some(ListType::Map) => lines.push(format!("Keyed by {}", codes(&schema.list_map_keys))),
        _ => {}
    }
    for rule in &schema.rules {
        let message = if rule.message.is_empty() {
            String::new()
        } else {
            format!(": {}", escape(&rule.message))
        };
        lines.push(format!("Rule {}{message}", code(&rule.rule)));
    }
    lines
}

/// Which fields an enum's variants set.
pub fn alternatives(schema: &Schema) -> Option<String> {
    let (words, branches) = if schema.one_of.is_empty() {
        ("at least one", &schema.any_of)
    } else {
        ("exactly one", &schema.one_of)
    };
    let names: Vec<_> = branches
        .iter()
        .map(|branch| Vec::from_iter(branch.required.iter().map(|name| code(name))).join(" with "))
        .collect();
    (!names.is_empty() && names.iter().all(|own| !own.is_empty()))
        .then(|| format!("Set {words} of: {}.", names.join(", ")))
}

pub fn codes(names: &[String]) -> String {
    names.iter().map(|name| code(name)).collect::<Vec<_>>().join(", ")
}
