//! Advice from the Kubernetes API conventions. None of it is an error by default.

use crate::{
    diagnostic::{Findings, rules},
    model::crd::{Crd, FieldPath, Schema, Type},
    support::prose::code_list,
};

rules! { Convention;
    LIST_TYPE_MISSING "list-type-missing" Note {
        "A list of conditions has no list type",
        "Server-side apply treats a list without a type as one value, so two controllers that each set a condition \
         overwrite each other's.",
        "set `x-kubernetes-list-type: map` and `x-kubernetes-list-map-keys: [type]`",
    }
    UNTYPED_LIST "untyped-list" Off {
        "Any list has no list type",
        "Server-side apply treats the list as one value, so managers cannot share it, and giving it a type later is a \
         break.",
        "set `x-kubernetes-list-type` to `atomic`, `set` or `map`",
    }
    CONDITION_SHAPE "condition-shape" Note {
        "Conditions lack the standard fields",
        "`kubectl wait --for=condition` and health checks look for `type` and `status`, and people for the rest.",
        "use `k8s_openapi::apimachinery::pkg::apis::meta::v1::Condition`",
    }
    STATUS_WITHOUT_SUBRESOURCE "status-without-subresource" Note {
        "There is a `status`, but no status subresource",
        "Whoever may edit the object may forge its status, and each status write raises `metadata.generation`. Adding \
         the subresource after a release is a break.",
        "name the status type in `#[kube(status = ..)]`",
    }
    STATUS_FIELD_REQUIRED "status-field-required" Note {
        "`status` requires a field",
        "A new object has no status, so the server refuses a first patch or apply that sets only other fields.",
        "make it an `Option` or give it a default, unless the operator always writes the whole status",
    }
    IMPERATIVE_FIELD "imperative-field" Note {
        "A field of `spec` names an action, not a state",
        "A spec says what should be, and is applied again and again. A field such as `nodesToDelete` goes stale once \
         it is acted on: the controller must edit the spec or remember what it did, and GitOps tools put the request back.",
        "describe the result: let users lower a count such as `spec.workers`, and annotate the machines that should go first",
    }
    BOOLEAN_FIELD "boolean-field" Off {
        "A field is a boolean",
        "A choice of two tends to grow a third, and a boolean cannot.",
        "use an enum that names the choices",
    }
    FLOAT_FIELD "float-field" Off {
        "A field is a floating-point number",
        "Floats do not survive every client's round trip unchanged, which shows as endless differences.",
        "use an integer in a smaller unit, or a `Quantity`",
    }
    MAP_FIELD "map-field" Off {
        "A field is a map of objects",
        "Keys carry meaning that no schema describes, and that users cannot tell from field names.",
        "use a list of type `map` whose items have a `name`",
    }
    UNSIGNED_FIELD "unsigned-field" Off {
        "A field is an unsigned integer",
        "The server does not know the unsigned formats, and clients in other languages map them differently.",
        "use `i32` or `i64` with `#[schemars(range(min = 0))]`",
    }
}

const ACTIONS: [&str; 14] = [
    "add", "create", "delete", "destroy", "drain", "evict", "kill", "purge", "reboot", "recreate",
    "remove", "replace", "reset", "restart",
];

pub fn check(crd: &Crd, out: &mut Findings) {
    for version in crd.versions.iter().filter(|version| version.served) {
        let out = &mut out.in_version(&version.name);
        if version.schema.properties.contains_key("status") && !version.has_status_subresource {
            out.add(
                &STATUS_WITHOUT_SUBRESOURCE,
                &FieldPath::dotted("status"),
                "it is not served as a subresource",
            );
        }
        if let Some(status) = version.schema.field("status").filter(|own| own.properties.len() > 1)
        {
            let is_needed = |(name, field): &(&String, &Schema)| {
                status.requires(name) && field.default.is_none()
            };
            let needed = Vec::from_iter(status.fields().filter(is_needed).map(|(name, _)| name));
            if !needed.is_empty() {
                let what =
                    format!("a first patch of it is refused unless it has {}", code_list(needed));
                out.add(&STATUS_FIELD_REQUIRED, &FieldPath::dotted("status"), what);
            }
        }
        // The normal form drops `atomic`, but saying it is what `untyped-list` asks for.
        let root = Schema::read(&crd.written_version(&version.name)["schema"]["openAPIV3Schema"]);
        root.walk(&FieldPath::root(), &mut |path, schema| field(path, schema, out));
    }
}

fn field(path: &FieldPath, schema: &Schema, out: &mut Findings) {
    if path.is_under("spec") && path.last_field().is_some_and(|name| is_imperative(name, schema)) {
        out.add(
            &IMPERATIVE_FIELD,
            path,
            "the name asks for an action, where a spec describes a state",
        );
    }
    match (schema.kind, schema.items.as_deref()) {
        (Some(Type::Array), Some(item)) if *path == FieldPath::dotted("status.conditions") => {
            conditions(path, schema, item, out)
        }
        (Some(Type::Array), _) if schema.list_type.is_none() => {
            _ = out.add(&UNTYPED_LIST, path, "the list has no list type")
        }
        (Some(Type::Boolean), _) => _ = out.add(&BOOLEAN_FIELD, path, "it is a boolean"),
        (Some(Type::Number), _) => _ = out.add(&FLOAT_FIELD, path, "it is a float"),
        (Some(Type::Object), _)
            if schema.values().is_some_and(|values| values.kind != Some(Type::String)) =>
        {
            out.add(&MAP_FIELD, path, "it is a map");
        }
        _ if schema.format.as_deref().is_some_and(|format| format.starts_with("uint")) => {
            out.add(&UNSIGNED_FIELD, path, "it is unsigned");
        }
        _ => {}
    }
}

fn conditions(path: &FieldPath, list: &Schema, item: &Schema, out: &mut Findings) {
    let standard = ["type", "status", "reason", "message", "lastTransitionTime"];
    let missing: Vec<_> =
        standard.into_iter().filter(|name| !item.properties.contains_key(*name)).collect();
    if !missing.is_empty() && !item.preserves_unknown {
        out.add(&CONDITION_SHAPE, path, format!("the conditions lack {}", code_list(missing)));
    } else if list.list_type.is_none() {
        out.add(&LIST_TYPE_MISSING, path, "the conditions are not a list of type `map`");
    }
}

/// `nodesToDelete`, `restartNow`, `forceRestart`, `triggerBackup`.
/// `restartPolicy` and `deleteOnFailure` are states.
fn is_imperative(name: &str, schema: &Schema) -> bool {
    let mut spaced = String::new();
    for c in name.chars() {
        if c.is_uppercase() {
            spaced.push('_');
        }
        spaced.extend(c.to_lowercase());
    }
    let words: Vec<&str> = spaced.split(['_', '-']).filter(|word| !word.is_empty()).collect();
    match words.as_slice() {
        // A proxy's `headersToRemove` describes what it does to every request, and
        // `secondsToRestart` is a delay.
        [.., noun, "to", action] => {
            ACTIONS.contains(action) && *noun != "headers" && schema.kind != Some(Type::Integer)
        }
        [_, .., "now"] => true,
        ["force" | "do" | "trigger", action] => {
            ["restart", "reboot", "reset", "recreate", "backup", "failover"].contains(action)
        }
        _ => false,
    }
}

#[cfg(test)]
mod tests {

    use super::*;
    use crate::{model::server::Servers, rules::testing::crd_with_field};

    #[test]
    fn actions_are_told_from_states() {
        let list = Schema { kind: Some(Type::Array), ..Schema::default() };
        for name in
            ["nodesToDelete", "nodes_to_remove", "restartNow", "forceRestart", "triggerBackup"]
        {
            assert!(is_imperative(name, &list), "{name}");
        }
        for name in
            ["restartPolicy", "deleteOnFailure", "timeToLive", "headersToRemove", "create", "now"]
        {
            assert!(!is_imperative(name, &list), "{name}");
        }
        assert!(!is_imperative(
            "secondsToRestart",
            &Schema { kind: Some(Type::Integer), ..Schema::default() }
        ));
    }

    #[test]
    fn ordinary_fields_get_only_advice_that_is_off_by_default() {
        let findings = crate::rules::testing::lint_on(
            &crd_with_field("{type: array, items: {type: boolean}}"),
            Servers::Default,
        );
        let levels: Vec<_> =
            findings.iter().map(|finding| (finding.rule.id, finding.rule.level)).collect();
        assert_eq!(levels, [("untyped-list", None), ("boolean-field", None)]);
    }
}
