//! Places where the schema and serde admit different objects, which only the Rust source shows.

use super::edits;
use crate::{
    diagnostic::{Finding, Findings, Severity, rules},
    facts::markers::Marker,
    gather::source::{FieldType, ItemRef, Slot, Watch},
    inventory::{Resource, RustType},
    model::{
        crd::{Additional, FieldPath, Schema, Version},
        formats::{INTEGERS, Integer},
        server::{Feature, Server},
    },
    rules::{
        crd::data_loss::{Keys, UNSTORABLE_VALUE},
        objects::round_trip::IS_SKIPPED,
    },
};

rules! { DataLoss;
    FLATTENED_KEYS_LOST "flattened-keys-lost" Error {
        "A flattened map or value is missing from the schema",
        "serde reads and writes its keys, but the server prunes every one of them, so users' settings vanish without \
         an error.",
        "make the map a named field",
    }
    FLATTEN_DENIES_KEYS "flatten-denies-keys" Error {
        "`#[serde(deny_unknown_fields)]` stands beside a flattened map",
        "serde then refuses every key of the map. One stored object with a key makes the whole list unreadable, so the \
         operator stops.",
        "remove it; only the `schemars` spelling was ever a workaround",
    }
    NONE_REFUSED "none-refused" Warning {
        "An optional enum is written as null, which its schema refuses",
        "`enum` refuses null even where the field is nullable, so the operator cannot write its own `None`.",
        "add `#[serde(skip_serializing_if = \"Option::is_none\")]`",
    }
    ALIAS_PRUNED "alias-pruned" Warning {
        "A serde alias is not in the schema",
        "The server prunes or refuses the old name before serde sees it, so manifests that use it lose the value.",
        "keep the old name as a field of its own, and read both",
    }
    NUMBER_OVERFLOWS "number-overflows" Warning {
        "The schema admits numbers that the Rust type cannot hold",
        "The server stores such a number, and then the operator cannot read that object or any list that holds it. It is a \
         note for an `i32`, which the API conventions ask for, and whose range Kubernetes enforces from 1.36 on.",
        "bound the field with `#[schemars(range(min = .., max = ..))]`",
    }
}

pub fn check(server: Server, resource: &Resource, markers: &[Marker]) -> Vec<Finding> {
    let mut findings = Vec::new();
    for rust in &resource.types {
        for version in rust.versions.iter().filter_map(|name| resource.crd.version(name)) {
            let out = &mut Findings::new(&resource.crd.name, Some(&version.name), &mut findings);
            for slot in &rust.layout.slots {
                let Some(schema) = version.schema.at(&slot.path) else { continue };
                let field = Field { slot, schema, root: &version.schema };
                let out = &mut out.at(slot.member.site.location());
                if matches!(slot.ty.without_option(), FieldType::Map(_, _))
                    && !slot.is_flattened()
                    && refuses_every_key(schema)
                {
                    out.add(&UNSTORABLE_VALUE, &slot.path, "the map's schema forbids every key")
                        .harm("objects that use it are refused")
                        .help("give the schema `additionalProperties` with the type of the values");
                }
                if slot.holds_any_key() {
                    let is_explained = markers
                        .iter()
                        .any(|marker| marker.fails_at(&resource.crd.name, &slot.path));
                    if slot.owner.item.attrs.has("serde", "deny_unknown_fields") {
                        flatten_denies_keys(slot, out);
                    } else if !is_explained {
                        flattened_keys_lost(&field, rust, out);
                    }
                }
                none_refused(&field, out);
                aliases_pruned(&field, out);
                number_overflows(server, &field, resource.watch(), out);
            }
        }
    }
    findings
}

/// What the Rust type does with the keys of an object whose schema declares none.
pub fn keys_at(resource: &Resource, version: &Version, path: &FieldPath) -> Keys {
    let Some(RustType { layout, .. }) = resource.type_of(&version.name) else {
        return Keys::Unknown;
    };
    let is_closed = version.schema.at(path).is_some_and(refuses_every_key);
    let has_a_finding_of_its_own = |slot: &Slot| {
        slot.holds_any_key()
            || (is_closed && matches!(slot.ty.without_option(), FieldType::Map(..)))
    };
    if layout.slots.iter().any(|slot| slot.path == *path && has_a_finding_of_its_own(slot)) {
        return Keys::NotRead;
    }
    let has_fields =
        |item: ItemRef| item.members().iter().any(|field| field.attrs.for_schema("skip").is_none());
    let mut types = layout.slots.iter().filter_map(|slot| slot.ty.at(&slot.path, path));
    let reads_keys = types.any(|ty| match ty {
        FieldType::Json | FieldType::Map(..) | FieldType::Kubernetes(_) => true,
        FieldType::Own(item, _) => !item.is_enum() && has_fields(*item),
        _ => false,
    });
    let is_empty = |(at, item): &(FieldPath, ItemRef)| {
        if item.is_enum() {
            Some(at) == path.parent().as_ref()
        } else {
            at == path && !has_fields(*item)
        }
    };
    // The round trip looks for free-form values inside k8s-openapi's types.
    let is_inside_built_in = layout.built_in.iter().any(|(at, _)| path.starts_with(at));
    if reads_keys {
        Keys::Read
    } else if is_inside_built_in || layout.types.iter().any(is_empty) {
        Keys::NotRead
    } else {
        Keys::Unknown
    }
}

fn refuses_every_key(schema: &Schema) -> bool {
    schema.additional == Additional::Forbidden && schema.properties.is_empty()
}

/// A Rust field, and its schema.
struct Field<'a> {
    slot: &'a Slot<'a>,
    schema: &'a Schema,
    root: &'a Schema,
}

fn none_refused(Field { slot, schema, .. }: &Field, out: &mut Findings) {
    let skips_none = ["skip_serializing_if", "skip_serializing", "serialize_with", "with"]
        .iter()
        .any(|key| slot.member.attrs.has("serde", key))
        || slot.owner.item.attrs.has("", "skip_serializing_none");
    let is_named = !slot.member.name.is_empty() && !slot.is_flattened();
    let writes_null = is_named && matches!(slot.ty, FieldType::Option(_)) && !skips_none;
    if writes_null && schema.nullable && !schema.choices.is_empty() {
        out.add(&NONE_REFUSED, &slot.path, "`None` is written as null, which the enum refuses")
            .harm("the operator cannot write it");
    }
}

fn aliases_pruned(Field { slot, schema, root }: &Field, out: &mut Findings) {
    let aliases =
        slot.member.attrs.active().filter(|attr| attr.tool == "serde" && attr.key == "alias");
    for alias in aliases.filter_map(|attr| attr.value.as_deref()) {
        let is_admitted = if slot.is_variant && !schema.choices.is_empty() {
            schema.choices.iter().any(|choice| choice == alias)
        } else {
            let parent = slot.path.parent().and_then(|parent| root.at(&parent));
            parent.is_some_and(|parent| parent.member(alias).is_some() || parent.preserves_unknown)
        };
        if !is_admitted {
            let what = format!("the alias `{alias}` is not in the schema");
            let finding = out.add(&ALIAS_PRUNED, &slot.path, what).harm("it never reaches serde");
            if slot.is_variant {
                finding.help("keep the old name as a variant of its own, and treat both alike");
            }
        }
    }
}

fn number_overflows(
    server: Server,
    Field { slot, root, .. }: &Field,
    watch: Option<Watch>,
    out: &mut Findings,
) {
    let (inner, path) = slot.ty.innermost(&slot.path);
    let integer = INTEGERS.iter().find(|integer| inner.is_named(&[integer.rust]));
    let (Some(integer @ Integer { rust: name, min, max, .. }), Some(schema)) =
        (integer, root.at(&path))
    else {
        return;
    };
    let is_plain_i32 = *name == "i32" && schema.format.as_deref() == Some("int32");
    let is_enforced = is_plain_i32 && server.has(Feature::NumberFormats);
    let is_limited_otherwise =
        is_enforced || !schema.choices.is_empty() || !schema.rules.is_empty();
    let is_typed = schema.kind.is_some() || schema.int_or_string;
    if slot.member.attrs.replaces_schema() || is_limited_otherwise || !is_typed {
        return;
    }
    let admits_less = schema.minimum.is_none_or(|low| low.value < *min as f64);
    let admits_more = schema.maximum.is_none_or(|high| high.value > *max as f64);
    if admits_less || admits_more {
        let what = format!("the schema admits numbers outside `{name}` ({min} to {max})");
        let finding = out.add(&NUMBER_OVERFLOWS, &path, what);
        finding.suggestion = edits::range(slot, &path, schema, integer).map(Box::new);
        if watch == Some(Watch::Guarded) {
            finding.harm(IS_SKIPPED).severity = Severity::Note;
        } else {
            finding.harm("one stored object with such a number makes the whole list unreadable");
        }
        // Only the operator writes status, and its type holds no such number.
        if path.is_under("status") || is_plain_i32 {
            finding.severity = Severity::Note;
        }
    }
}

fn flatten_denies_keys(slot: &Slot, out: &mut Findings) {
    let (owner, field) = (&slot.owner.item.name, &slot.member.name);
    let what = format!("`{owner}` denies unknown fields, so serde refuses every key of `{field}`");
    out.add(&FLATTEN_DENIES_KEYS, &slot.path, what).harm("no object with a key here can be read");
}

fn flattened_keys_lost(Field { slot, schema, .. }: &Field, rust: &RustType, out: &mut Findings) {
    if schema.preserves_unknown
        || matches!(schema.additional, Additional::Values(_) | Additional::Allowed)
    {
        return;
    }
    let is_alone =
        schema.properties.is_empty() && rust.layout.members_of(&slot.path, slot.owner).count() == 1;
    let finding = out.add(
        &FLATTENED_KEYS_LOST,
        &slot.path,
        format!(
            "the flattened `{}::{}` is missing from the schema",
            slot.owner.item.name, slot.member.name
        ),
    );
    finding.harm(if schema.additional == Additional::Forbidden {
        "the server refuses every key of it"
    } else {
        "the server prunes every key of it"
    });
    match slot.ty.without_option() {
        FieldType::Json => finding.help("flatten a `BTreeMap<String, serde_json::Value>` in its place"),
        // Only schemars 0.8 loses a map that stands alone, so that is the version to advise for.
        _ if is_alone && schema.additional == Additional::Unset => finding.help(
            "replace `#[serde(flatten)]` with `#[serde(transparent)]` on the struct, which suits every version; or, on \
             schemars 0.8 only, add `#[schemars(deny_unknown_fields)] // https://github.com/GREsau/schemars/issues/259`",
        ),
        _ => finding,
    };
}
