//! What the tests of rules share: tiny CRDs, and findings as one line each.

use serde_json::Value;

use crate::{
    codec::documents,
    diagnostic::{Finding, Group},
    model::{
        crd::Crd,
        server::{Release, Server, Servers},
    },
    rules::{self, compat},
};

/// A CRD whose `spec.x` has this schema, given as YAML on one line.
pub fn crd_with_field(schema: &str) -> Crd {
    let schema = if schema.starts_with('{') { schema.to_owned() } else { format!("{{{schema}}}") };
    let text = format!(
        "apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {{name: widgets.example.com}}
spec:
  group: example.com
  names: {{kind: Widget, plural: widgets}}
  scope: Namespaced
  versions:
  - name: v1
    served: true
    storage: true
    schema:
      openAPIV3Schema: {{type: object, properties: {{spec: {{type: object, properties: {{x: {schema} }} }} }} }}"
    );
    documents::parse_crds(&text, "test.yaml").unwrap().remove(0)
}

pub fn lines(findings: &[Finding]) -> String {
    findings
        .iter()
        .map(|finding| {
            format!("{} {}: {}\n", finding.severity.name(), finding.rule.id, finding.message())
        })
        .collect()
}

pub fn lint_on(crd: &Crd, servers: Servers) -> Vec<Finding> {
    rules::lint(crd, servers, &rules::crd::Known::NOTHING)
}

pub fn validity(crd: &Value) -> Vec<Finding> {
    validity_on(Server::default(), crd)
}

pub fn validity_on(Server { release }: Server, crd: &Value) -> Vec<Finding> {
    let mut findings = lint_on(&Crd::new(crd.clone(), None), Servers::Between(release, release));
    findings.retain(|finding| finding.rule.group == Group::Validity);
    findings
}

pub fn lint(schema: &str) -> String {
    lines(&lint_on(&crd_with_field(schema), Servers::Between(Release::DEFAULT, Release::DEFAULT)))
}

pub fn compare(old: &str, new: &str) -> String {
    lines(&compat::compare(&crd_with_field(old), &crd_with_field(new)))
}
