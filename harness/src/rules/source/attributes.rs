//! Attributes that promise what the CRD does not hold.

use semver::Version;

use super::advice::Extension;
use crate::{
    diagnostic::{Finding, Findings, rules},
    gather::source::{Attr, Attrs, FieldType, Site, Slot},
    inventory::Resource,
    model::crd::{FieldPath, Schema, Type},
    support::prose,
};

rules! { DataLoss;
    CONSTRAINT_NOT_IN_SCHEMA "constraint-not-in-schema" Warning {
        "A constraint that is written in Rust does not reach the schema",
        "The server stores objects that the attribute seems to refuse, and adding the check later is a break.",
        "write it with an attribute that your derive reads: `#[schemars(..)]`, or `#[x_kube(validation = ..)]` under `KubeSchema`",
    }
    DEFAULT_NOT_IN_SCHEMA "default-not-in-schema" Warning {
        "serde has a default that the schema does not show",
        "schemars leaves out a default that `skip_serializing_if` would skip. Objects are stored without the value, so \
         a change to the default changes all of them, and no snapshot shows it.",
        "remove `skip_serializing_if` from the field",
    }
}

pub fn check(resource: &Resource, kube: Option<&Version>) -> Vec<Finding> {
    let mut findings = Vec::new();
    for rust in &resource.types {
        for version in rust.versions.iter().filter_map(|name| resource.crd.version(name)) {
            let out = &mut Findings::new(&resource.crd.name, Some(&version.name), &mut findings);
            for (path, item) in &rust.layout.types {
                if let Some(schema) = version.schema.at(path) {
                    let extension = Extension::for_type(&item.item.attrs, kube);
                    constraints(&item.item.attrs, &item.item.site, extension, path, schema, out);
                }
            }
            for slot in
                rust.layout.slots.iter().filter(|slot| !slot.is_variant && !slot.is_flattened())
            {
                if let Some(schema) = version.schema.at(&slot.path) {
                    let extension = Extension::for_type(&slot.owner.item.attrs, kube);
                    let member = slot.member;
                    constraints(&member.attrs, &member.site, extension, &slot.path, schema, out);
                    hidden_default(slot, schema, out);
                }
            }
        }
    }
    findings
}

fn constraints(
    attrs: &Attrs,
    site: &Site,
    extension: Extension,
    path: &FieldPath,
    schema: &Schema,
    out: &mut Findings,
) {
    for attr in attrs.active().filter(|attr| attr.may_constrain()) {
        let Some(lacking) = lacking(attr, schema) else { continue };
        let what = format!(
            "`{}` does not reach the schema, which has no {lacking}",
            prose::shorten(&attr.text(), prose::MAX_QUOTED)
        );
        let help = match attr.key.as_str() {
            _ if attrs.replaces_schema() => "put it into the schema that replaces the field's own".to_owned(),
            "rule" | "validation" => extension.for_a_rule().to_owned(),
            _ if schema.values().is_some() && matches!(extension, Extension::SchemaWith | Extension::XKubeWithAnotherDerive) => "schemars has no `length` for maps: set `maxProperties` or `minProperties` with `#[schemars(schema_with = ..)]`".to_owned(),
            _ if schema.values().is_some() => "schemars has no `length` for maps: write `#[schemars(extend(\"maxProperties\" = ..))]`, or `minProperties`".to_owned(),
            _ if attr.tool == "schemars" => "move it to a field of the type that it applies to; for the items of a list, write `inner(..)`".to_owned(),
            key => format!("say it in `#[schemars({key}(..))]` too"),
        };
        out.at(site.file.locate_between(attr.start, attr.end))
            .add(&CONSTRAINT_NOT_IN_SCHEMA, path, what)
            .harm("the server does not check it")
            .help(help);
    }
}

/// What the attribute promises, if the schema lacks it.
fn lacking(attr: &Attr, schema: &Schema) -> Option<&'static str> {
    let text = attr.text();
    let sets = |bound: &str| text.contains(&format!("{bound}=")) || text.contains("equal=");
    let (extent, [min, max]) = match schema.kind {
        Some(Type::Array) => (schema.item_count, ["`minItems`", "`maxItems`"]),
        Some(Type::Object) => (schema.property_count, ["`minProperties`", "`maxProperties`"]),
        _ => (schema.length, ["`minLength`", "`maxLength`"]),
    };
    match attr.key.as_str() {
        "rule" | "validation" if schema.rules.is_empty() => Some("CEL rule"),
        // A rule or a junctor may say the same in other words.
        _ if !schema.rules.is_empty() || schema.branches().next().is_some() => None,
        "length" if sets("min") && extent.min.is_none() => Some(min),
        "length" if sets("max") && extent.max.is_none() => Some(max),
        "range" if sets("min") && schema.minimum.is_none() => Some("`minimum`"),
        "range" if sets("max") && schema.maximum.is_none() => Some("`maximum`"),
        "regex" | "pattern" if schema.pattern.is_none() => Some("`pattern`"),
        _ => None,
    }
}

fn hidden_default(slot: &Slot, schema: &Schema, out: &mut Findings) {
    const SKIPS_NOTHING_BUT_EMPTINESS: [&str; 3] = ["is_none", "is_empty", "not"];
    let attrs = &slot.member.attrs;
    let (Some(default), Some(skip)) =
        (attrs.get("serde", "default"), attrs.get("serde", "skip_serializing_if"))
    else {
        return;
    };
    let predicate =
        skip.value.as_deref().unwrap_or_default().rsplit("::").next().unwrap_or_default();
    // The default of a number or a string cannot change. A function's result or an enum's can.
    let can_change =
        default.value.is_some() || matches!(slot.ty, FieldType::Own(item, _) if item.is_enum());
    if can_change
        && schema.default.is_none()
        && !SKIPS_NOTHING_BUT_EMPTINESS.contains(&predicate)
        && !slot.path.is_under("status")
    {
        out.at(slot.member.site.file.locate_between(default.start, default.end))
            .add(
                &DEFAULT_NOT_IN_SCHEMA,
                &slot.path,
                "`skip_serializing_if` hides its default from the schema",
            )
            .harm("a change to the default would change every stored object, with no drift");
    }
}
