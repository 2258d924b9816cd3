//! CRDs as files, for the commands that need no workspace.

use crate::project::Project;

pub fn crd(plural: &str, properties: &str) -> String {
    format!(
        "apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {{name: {plural}.example.com}}
spec:
  group: example.com
  names: {{kind: Widget, plural: {plural}}}
  scope: Namespaced
  versions:
  - name: v1
    served: true
    storage: true
    schema:
      openAPIV3Schema:
        type: object
        properties:
          spec:
            type: object
            properties: {{{properties}}}
"
    )
}

/// `old.yaml` and `new.yaml`: `spec.vlan` is removed, and `spec.size` gets a maximum.
pub fn a_break(name: &str) -> Project {
    let project = Project::empty(name);
    project
        .write("crd-check.toml", "")
        .write("old.yaml", &crd("widgets", "size: {type: integer}, vlan: {type: string}"));
    project.write("new.yaml", &crd("widgets", "size: {type: integer, maximum: 9}"));
    project
}
