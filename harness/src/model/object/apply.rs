//! What only server-side apply refuses.
//! Other requests drop a null that the schema does not allow before they validate.

use serde_json::Value;

use super::{Demand, RESOURCE_FIELDS, Violation};
use crate::model::{
    crd::{FieldPath, Schema, Step, Version},
    server::Server,
};

impl Server {
    pub fn refusals_of_apply(self, object: &Value, version: &Version) -> Vec<Violation> {
        let mut found = Vec::new();
        stray_nulls(object, &version.schema, &mut Vec::new(), &mut found);
        found
    }
}

fn stray_nulls(value: &Value, schema: &Schema, path: &mut Vec<Step>, found: &mut Vec<Violation>) {
    if let (Value::Array(items), Some(own)) = (value, &schema.items) {
        for (index, item) in items.iter().enumerate() {
            path.push(Step::Index(index));
            stray_nulls(item, own, path, found);
            path.pop();
        }
    }
    let is_resource = path.is_empty() || schema.embedded_resource;
    for (name, field) in value.as_object().into_iter().flatten() {
        if is_resource && RESOURCE_FIELDS.contains(&name.as_str()) {
            continue;
        }
        path.push(Step::Field(name.clone()));
        let mut refuse = |demand| {
            found.push(Violation {
                path: FieldPath::from_iter(path.clone()),
                demand,
                forgiven: false,
            })
        };
        match schema.for_key(name) {
            Some(own) if !field.is_null() => stray_nulls(field, own, path, found),
            Some(own)
                if !own.nullable
                    && own.default.is_none()
                    && (own.kind.is_some() || own.int_or_string) =>
            {
                refuse(Demand::Type(own.type_name().into()));
            }
            None if field.is_null() && schema.undeclared().is_none() => refuse(Demand::Declared),
            _ => {}
        }
        path.pop();
    }
}
