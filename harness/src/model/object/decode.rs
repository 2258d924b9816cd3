//! Pruning and defaulting, which the server applies whenever it reads an object, from a request or
//! from storage.

use serde_json::Value;

use super::RESOURCE_FIELDS;
use crate::model::crd::{Additional, Schema};

const METADATA_FIELDS: &str = "name generateName namespace selfLink uid resourceVersion generation creationTimestamp \
    deletionTimestamp deletionGracePeriodSeconds labels annotations ownerReferences finalizers managedFields";

/// Removes the fields that the schema does not know.
/// A resource keeps its kind, API version and metadata.
pub fn prune_resource(resource: &mut Value, schema: &Schema) {
    prune(resource, Some(schema), Within::Nothing);
}

/// As `prune_resource`, for a value inside one.
pub fn prune_value(value: &mut Value, schema: &Schema) {
    prune(value, Some(schema), Within::Other);
}

/// What holds a value.
#[derive(Clone, Copy, PartialEq)]
enum Within {
    Nothing,
    PreservingList,
    Other,
}

fn prune(value: &mut Value, schema: Option<&Schema>, within: Within) {
    let preserves =
        within == Within::PreservingList || schema.is_some_and(|schema| schema.preserves_unknown);
    match (value, schema) {
        (Value::Array(items), _) => {
            let item_schema = schema.and_then(|schema| schema.items.as_deref());
            let within = if preserves { Within::PreservingList } else { Within::Other };
            items.iter_mut().for_each(|item| prune(item, item_schema, within));
        }
        (Value::Object(fields), None) if !preserves => fields.clear(),
        (Value::Object(fields), Some(schema)) => fields.retain(|name, field| {
            if (within == Within::Nothing || schema.embedded_resource)
                && RESOURCE_FIELDS.contains(&name.as_str())
            {
                if name == "metadata" && field.is_null() {
                    *field = Value::Object(Default::default());
                }
                if let Some(metadata) = field.as_object_mut() {
                    metadata.retain(|name, _| {
                        METADATA_FIELDS.split_whitespace().any(|known| known == name)
                    });
                }
                return true;
            }
            let own = schema.for_key(name);
            if own.is_none() && schema.additional == Additional::Unset {
                return preserves;
            }
            // `additionalProperties: true` keeps the key, but gives its value no schema to survive
            // by.
            prune(field, own, Within::Other);
            true
        }),
        _ => {}
    }
}

/// Fills in defaults. A null that the schema does not allow is taken for an absent value.
pub fn apply_defaults(value: &mut Value, schema: &Schema) {
    let settle = |value: &mut Value, schema: &Schema| {
        if let (true, false, Some(default)) = (value.is_null(), schema.nullable, &schema.default) {
            *value = default.clone();
        }
        apply_defaults(value, schema);
        !value.is_null() || schema.nullable
    };
    match (value, &schema.items) {
        (Value::Object(fields), _) => {
            for name in &schema.defaulted {
                if let Some(default) = schema.field(name).and_then(|field| field.default.as_ref())
                    && !fields.contains_key(name)
                {
                    fields.insert(name.clone(), default.clone());
                }
            }
            fields.retain(|name, field| schema.for_key(name).is_none_or(|own| settle(field, own)));
        }
        (Value::Array(items), Some(item_schema)) => {
            for item in items {
                settle(item, item_schema);
            }
        }
        _ => {}
    }
}

/// Prunes and defaults a resource.
pub fn decode(object: &Value, schema: &Schema) -> Value {
    let mut decoded = object.clone();
    prune_resource(&mut decoded, schema);
    apply_defaults(&mut decoded, schema);
    decoded
}

/// What the server does to a webhook's answer in place of defaulting it.
pub fn drop_stray_nulls(value: &mut Value, schema: &Schema) {
    match (value, &schema.items) {
        (Value::Object(fields), _) => fields.retain(|name, field| {
            let Some(own) = schema.for_key(name) else { return true };
            drop_stray_nulls(field, own);
            !field.is_null() || own.nullable || own.default.is_some()
        }),
        (Value::Array(items), Some(own)) => {
            items.iter_mut().for_each(|item| drop_stray_nulls(item, own))
        }
        _ => {}
    }
}
