//! What the server asks of an embedded resource, beyond its schema.

use serde_json::{Map, Value};

use crate::model::formats;

/// The field, and what is asked of it.
pub fn complaints(
    resource: &Map<String, Value>,
) -> impl Iterator<Item = (&'static str, &'static str)> {
    let text = |name| resource.get(name).and_then(Value::as_str).filter(|text| !text.is_empty());
    let flaws = [
        ("apiVersion", text("apiVersion").is_none(), "is required of a resource"),
        (
            "apiVersion",
            text("apiVersion").is_some_and(|text| text.matches('/').count() > 1),
            "must be `group/version`",
        ),
        ("kind", text("kind").is_none(), "is required of a resource"),
        (
            "kind",
            text("kind").is_some_and(|kind| !formats::is_dns_name(&kind.to_lowercase())),
            "must be a kind's name",
        ),
        (
            "metadata",
            !resource.get("metadata").is_none_or(is_metadata),
            "must be valid object metadata",
        ),
    ];
    flaws.into_iter().filter(|(_, found, _)| *found).map(|(field, _, detail)| (field, detail))
}

pub fn is_metadata(metadata: &Value) -> bool {
    let is_text = |value: &Value, fits: fn(&str) -> bool| {
        value.is_null() || value.as_str().is_some_and(|text| text.is_empty() || fits(text))
    };
    let is_map = |map: &Value, fits: &dyn Fn(&str, &Value) -> bool| {
        map.is_null()
            || map.as_object().is_some_and(|map| map.iter().all(|(key, value)| fits(key, value)))
    };
    is_map(metadata, &|key, value| match key {
        "name" => is_text(value, |name| !name.contains(['/', '%']) && ![".", ".."].contains(&name)),
        "namespace" => is_text(value, formats::is_dns_label),
        "labels" => is_map(value, &|key, it| {
            formats::is_qualified_name(key) && is_text(it, formats::is_label_value)
        }),
        "annotations" => is_map(value, &|key, it| {
            formats::is_qualified_name(&key.to_lowercase()) && is_text(it, |_| true)
        }),
        _ => true,
    })
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn the_kind_and_the_metadata_must_be_well_formed() {
        let flawed = |resource: Value| {
            complaints(resource.as_object().unwrap())
                .map(|complaint| complaint.0)
                .collect::<Vec<_>>()
        };
        let metadata = json!({ "name": "", "labels": { "a/b": "c" } });
        assert_eq!(
            flawed(json!({ "apiVersion": "a/v1", "kind": "Pod", "metadata": metadata })),
            [""; 0]
        );
        assert_eq!(
            flawed(json!({ "kind": "1h", "metadata": { "name": true } })),
            ["apiVersion", "kind", "metadata"]
        );
    }
}
