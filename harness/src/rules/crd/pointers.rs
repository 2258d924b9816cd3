//! Printer columns and `scale` paths, which the server takes without looking where they lead.

use crate::{
    diagnostic::{Findings, rules},
    model::{
        crd::{Crd, Type, Version, text_of},
        json_path::{self, Target},
    },
    support::prose,
};

rules! { DataLoss;
    DEAD_COLUMN "dead-column" Warning {
        "A printer column can never show a value",
        "`kubectl get` shows it empty for every object, or leaves it out.",
        "correct its `jsonPath` or `type` in `#[kube(printcolumn = ..)]`; the path has the serialized names, not the Rust ones",
    }
    DEAD_SCALE_PATH "dead-scale-path" Warning {
        "A path of the `scale` subresource leads nowhere, or to the wrong type",
        "Reading `/scale` fails or gives 0, and `kubectl scale` and autoscalers change nothing.",
        "correct the path in `#[kube(scale(..))]`; it has the serialized names, not the Rust ones",
    }
}

pub fn check(crd: &Crd, out: &mut Findings) {
    for version in crd.versions.iter().filter(|version| version.served) {
        let out = &mut out.in_version(&version.name);
        for column in &version.printer_columns {
            let [name, kind, path] = ["name", "type", "jsonPath"].map(|key| text_of(&column[key]));
            // A column of strings prints any value.
            let shown: &[Type] = match kind.as_str() {
                "integer" | "number" => &[Type::Integer, Type::Number],
                "boolean" => &[Type::Boolean],
                "date" => &[Type::String],
                _ => &Type::ALL,
            };
            if let Some(flaw) = flaw(&path, shown, version) {
                out.add_whole(
                    &DEAD_COLUMN,
                    format!("the {kind} column `{name}` shows `{path}`, {flaw}"),
                )
                .harm("it is always empty");
            }
        }
        let paths = version.scale.iter().flat_map(|scale| {
            [
                (&scale.spec_replicas, Type::Integer),
                (&scale.status_replicas, Type::Integer),
                (&scale.label_selector, Type::String),
            ]
        });
        for (path, kind) in paths {
            if let Some(flaw) = flaw(path, &[kind], version) {
                out.add_whole(
                    &DEAD_SCALE_PATH,
                    format!("`scale` wants a value of type {} at `{path}`, {flaw}", kind.name()),
                );
            }
        }
    }
}

fn flaw(path: &str, wanted: &[Type], version: &Version) -> Option<String> {
    // The server refuses any other, and a rule of `validity` says so.
    if !path.starts_with('.') || version.schema.kind.is_none() {
        return None;
    }
    Some(match json_path::follow(path, &version.schema) {
        Target::Field(field) if !wanted.iter().any(|kind| field.admits(*kind)) => {
            format!("which is of type {}", field.type_name())
        }
        Target::Field(_) | Target::Unknown => return None,
        Target::Missing { key, beside } => {
            let similar = prose::closest(&key.replace('_', ""), beside)
                .map(|name| format!(", only `{name}`"));
            format!("but the schema has no `{key}` there{}", similar.unwrap_or_default())
        }
        Target::NoList => "which takes an item of what is no list".to_owned(),
        Target::Malformed => "which is no JSONPath".to_owned(),
    })
}
