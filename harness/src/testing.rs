//! What the unit tests share: the corpora, tiny CRDs, and findings as one line each.

use serde_json::Value;

use crate::{
    codec::documents,
    diagnostic::{Finding, Group},
    model::crd::Crd,
    rules::{self, compat},
};

pub fn corpus_path(name: &str) -> std::path::PathBuf {
    std::path::Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/corpus").join(name)
}

pub fn corpus(name: &str) -> Vec<Value> {
    std::fs::read_to_string(corpus_path(name))
        .unwrap()
        .lines()
        .map(|line| serde_json::from_str(line).unwrap())
        .collect()
}

pub fn changes() -> Vec<Value> {
    corpus("changes.jsonl")
}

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
        .map(|it| format!("{} {}: {}\n", it.severity.name(), it.rule.id, it.message()))
        .collect()
}

pub fn validity(crd: &Value) -> Vec<Finding> {
    let mut findings = rules::lint(&Crd::new(crd.clone(), None));
    findings.retain(|finding| finding.rule.group == Group::Validity);
    findings
}

pub fn lint(schema: &str) -> String {
    lines(&rules::lint(&crd_with_field(schema)))
}

pub fn compare(old: &str, new: &str) -> String {
    lines(&compat::compare(&crd_with_field(old), &crd_with_field(new)))
}

/// Reorders every list in a CRD whose order has no meaning, and respells its bounds.
pub fn shuffle(crd: &Value, random: &mut fastrand::Rng) -> Value {
    const SETS: &str = "required enum versions oneOf anyOf allOf shortNames categories selectableFields x-kubernetes-validations";
    match crd {
        Value::Array(items) => items.iter().map(|item| shuffle(item, random)).collect(),
        Value::Object(fields) => {
            let mut fields: Vec<_> = fields.iter().collect();
            random.shuffle(&mut fields);
            let shuffled = fields.into_iter().map(|(key, value)| {
                let mut value =
                    if key == "default" { value.clone() } else { shuffle(value, random) };
                match &mut value {
                    Value::Array(items) if SETS.split(' ').any(|set| set == key) => {
                        random.shuffle(items)
                    }
                    Value::Number(number) if key.ends_with("imum") => {
                        value = number.as_f64().into()
                    }
                    _ => {}
                }
                (key.clone(), value)
            });
            Value::Object(shuffled.collect())
        }
        other => other.clone(),
    }
}

/// `quick`, unless `CRD_CHECK_FUZZ` asks for a longer run.
pub fn fuzz_rounds(quick: usize) -> usize {
    std::env::var("CRD_CHECK_FUZZ").map_or(quick, |rounds| rounds.parse().unwrap())
}

/// A few of the space-separated pieces, at random.
pub fn word_salad(pieces: &str, glue: &str, random: &mut fastrand::Rng) -> String {
    let pieces: Vec<_> = pieces.split(' ').collect();
    (0..random.usize(1..12))
        .map(|_| pieces[random.usize(..pieces.len())])
        .collect::<Vec<_>>()
        .join(glue)
}
