//! Small CRDs of several kinds, as files.

use serde_json::{Value, json};

use crate::project::Project;

pub fn text() -> Value {
    json!({ "type": "string" })
}

pub fn object(properties: Value) -> Value {
    json!({ "type": "object", "properties": properties })
}

pub fn list(items: &Value) -> Value {
    json!({ "type": "array", "items": items })
}

/// An object with a string for each word.
pub fn texts(names: &str) -> Value {
    object(names.split_whitespace().map(|name| (name, text())).collect())
}

/// The schema with these keywords too.
pub fn with(mut schema: Value, keywords: Value) -> Value {
    schema.as_object_mut().unwrap().extend(keywords.as_object().unwrap().clone());
    schema
}

pub fn described(description: &str) -> Value {
    with(text(), json!({ "description": description }))
}

pub fn version(name: &str, spec: &Value, status: &Value) -> Value {
    let schema = json!({ "openAPIV3Schema": object(json!({ "spec": spec, "status": status })) });
    json!({ "name": name, "served": true, "storage": name == "v1", "subresources": { "status": {} }, "schema": schema })
}

pub fn crd_in(kind: &str, versions: &[Value]) -> Value {
    let plural = format!("{}s", kind.to_lowercase());
    json!({
        "apiVersion": "apiextensions.k8s.io/v1",
        "kind": "CustomResourceDefinition",
        "metadata": { "name": format!("{plural}.example.com") },
        "spec": { "group": "example.com", "scope": "Namespaced", "names": { "kind": kind, "plural": plural }, "versions": versions },
    })
}

pub fn crd(kind: &str, spec: &Value) -> Value {
    crd_in(kind, &[version("v1", spec, &texts("phase"))])
}

impl Project {
    /// Writes the CRDs into one file.
    pub fn crds(&self, file: &str, crds: &[Value]) -> &Self {
        self.write(file, &String::from_iter(crds.iter().map(|crd| format!("---\n{crd}\n"))))
    }

    /// Pastes every block that the command prints.
    pub fn waive_all(&self, arguments: &str) -> &Self {
        let report = self.check(arguments).stdout;
        let blocks = report.split("\n\n").filter(|block| block.starts_with("[[waiver]]"));
        let settings =
            Vec::from_iter(blocks).join("\n\n").replace("<why this is worth it>", "Meant.");
        self.append("crd-check.toml", &(settings + "\n"))
    }
}
