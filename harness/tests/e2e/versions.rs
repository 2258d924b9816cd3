//! What `impact` says of objects when a version comes or goes.

use insta::assert_snapshot;
use serde_json::{Value, json};

use crate::project::Project;

/// Widgets in these versions, each with the schema of its `spec`. The first is stored.
pub fn widgets(versions: &[(&str, Value)]) -> Value {
    let version = |(name, spec): &(&str, Value)| {
        let schema = json!({ "type": "object", "properties": { "spec": spec } });
        json!({ "name": name, "served": true, "storage": *name == versions[0].0, "schema": { "openAPIV3Schema": schema } })
    };
    json!({
        "apiVersion": "apiextensions.k8s.io/v1",
        "kind": "CustomResourceDefinition",
        "metadata": { "name": "widgets.example.com" },
        "spec": {
            "group": "example.com",
            "names": { "kind": "Widget", "plural": "widgets" },
            "scope": "Namespaced",
            "versions": Value::from_iter(versions.iter().map(version)),
        },
    })
}

fn impact(name: &str, [old, new]: [Value; 2], objects: &[&str]) -> String {
    let objects =
        String::from_iter(objects.iter().map(|fields| {
            format!("---\n{{apiVersion: example.com/v1, kind: Widget, {fields}}}\n")
        }));
    let project = Project::empty(name);
    project
        .write("old.json", &old.to_string())
        .write("new.json", &new.to_string())
        .write("objects.yaml", &objects);
    project.check("impact old.json new.json --objects objects.yaml").fails().stdout
}

#[test]
fn an_object_whose_managers_name_a_removed_version_is_harmed() {
    let version = |name| (name, json!({ "type": "object" }));
    let objects = [
        "metadata: {name: old-client, managedFields: [{apiVersion: example.com/v1}, {apiVersion: example.com/v1alpha1}]}",
        "metadata: {name: new-client, managedFields: [{apiVersion: example.com/v1}]}",
        "metadata: {name: plain-dump}",
    ];
    let crds = [widgets(&[version("v1"), version("v1alpha1")]), widgets(&[version("v1")])];
    assert_snapshot!(impact("managed-fields", crds, &objects), @"
    old-client (widgets.example.com, objects.yaml:2)
      error[object-refused]: its `managedFields` name `v1alpha1`, which is removed; every server-side apply to it fails; have its manager apply it through a version that stays, or patch `managedFields` to `[{}]`

    1 of 3 objects are refused: its `managedFields` name `v1alpha1`, which is removed
    a version is removed, and `managedFields` could not be checked in 1 object; dump them with `kubectl get --show-managed-fields`
    1 of 3 objects harmed
    ");
}

#[test]
fn an_object_that_lacks_what_a_new_version_requires_is_counted() {
    let spec = |port: Value, required: &[&str]| {
        let item =
            json!({ "type": "object", "required": required, "properties": { "port": port } });
        json!({ "type": "object", "properties": { "routes": { "type": "array", "items": item } } })
    };
    let v1 = ("v1", spec(json!({ "type": "integer" }), &[]));
    let v2 = ("v2", spec(json!({ "type": "integer", "default": 80 }), &["port"]));
    let objects = [
        "metadata: {name: lacks}, spec: {routes: [{port: 1}, {}]}",
        "metadata: {name: has}, spec: {routes: [{port: 1}]}",
    ];
    let crds = [widgets(std::slice::from_ref(&v1)), widgets(&[v1, v2])];
    assert_snapshot!(impact("required-by-a-new-version", crds, &objects), @"
    lacks (widgets.example.com, objects.yaml:2)
      error[object-refused]: `spec.routes[*].port`: the new version `v2` requires it, and the object lacks it (at `spec.routes[1].port`); that version shows the object without it, so a client whose type needs it cannot list

    1 of 2 objects lack `spec.routes[*].port`, which `v2` requires
    1 of 2 objects harmed
    ");
}
