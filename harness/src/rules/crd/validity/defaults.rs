//! A default must be a value that the server would store unchanged.

use super::NOT_CHECKED;
use crate::{
    diagnostic::{Findings, rules},
    model::{
        crd::{FieldPath, Schema, Step, canonical_numbers},
        object::{self, Cause, is_in_a_resource_field},
        server::Server,
    },
    support::prose,
};

rules! { Validity;
    INVALID_DEFAULT "invalid-default" Error {
        "A default does not satisfy its own schema",
        "The server refuses the CRD, so nobody can install the operator.",
        "make the `Default` value satisfy the field's validation; skip a `None` in it with `skip_serializing_if`",
    }
}

pub fn check(server: Server, root: &Schema, out: &mut Findings) {
    root.walk(&FieldPath::root(), &mut |path, schema| {
        let Some(mut default) = schema.default.clone() else { return };
        canonical_numbers(&mut default);
        let what = format!("the default `{}`", prose::value(&default));
        if is_in_a_resource_field(path) {
            out.add(
                &INVALID_DEFAULT,
                path,
                format!("{what} is in the resource's own metadata, where none may be"),
            );
            return;
        }
        // The server does not look at defaults below a map's values.
        if path.steps().contains(&Step::Values) {
            return;
        }
        let mut pruned = default.clone();
        if path.is_root() {
            object::prune_resource(&mut pruned, schema);
        } else {
            object::prune_value(&mut pruned, schema);
        }
        if pruned != default && !path.mentions("metadata") {
            out.add(
                &INVALID_DEFAULT,
                path,
                format!("{what} has fields that the schema would prune"),
            );
            return;
        }
        let as_a_resource =
            path.is_root().then(|| Schema { embedded_resource: true, ..schema.clone() });
        let schema = as_a_resource.as_ref().unwrap_or(schema);
        // It is tried both as an update to itself and as a new value.
        // Lists are not checked for duplicates.
        let mut violations = [Some(&default), None]
            .map(|old| server.for_defaults().check_value(&default, old, schema))
            .concat();
        violations.retain(|violation| violation.cause() != Cause::Duplicate);
        violations.sort_by_key(|violation| violation.cause());
        let Some(violation) = violations.first() else { return };
        let part = if violation.path.is_root() {
            "it".to_owned()
        } else {
            format!("`{}`", violation.path)
        };
        match violation.cause() {
            Cause::NotChecked => {
                out.add(&NOT_CHECKED, path, format!("{what} was not checked: {}", violation.demand))
            }
            _ => out.add(
                &INVALID_DEFAULT,
                path,
                format!("{what} is invalid: {part} {}", violation.demand),
            ),
        };
    });
}
