//! Judging for the releases that the user names.

use insta::assert_snapshot;

use crate::project::Project;

/// A CRD with a status, and these keys in the schema of `spec`.
fn crd(keys: &str) -> String {
    format!(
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
    subresources: {{status: {{}}}}
    schema:
      openAPIV3Schema:
        type: object
        properties:
          spec: {{type: object, properties: {{namespace: {{type: string}}, size: {{type: integer}}}}, {keys}}}
          status: {{type: object, properties: {{ready: {{type: boolean}}}}}}
"
    )
}

#[test]
fn the_flag_overrides_the_setting_and_a_finding_names_its_releases() {
    let project = Project::empty("kubernetes-range");
    project.write("crd.yaml", &crd("x-kubernetes-validations: [{rule: has(self.namespace)}]"));
    project.write("crd-check.toml", "kubernetes = '1.30..1.34'");
    assert_snapshot!(project.check("lint crd.yaml").fails().stdout, @"
    error[invalid-cel]: widgets.example.com v1: `spec`: on Kubernetes 1.30 to 1.31, the rule `has(self.namespace)` does not compile: the field `namespace` needs Kubernetes 1.32; `__namespace__` works in every release
    --> crd.yaml:17
     = help: correct the rule; it sees fields by their serialized names, not their Rust names

    1 CRD: 1 error
    ");
    assert_eq!(
        project.json("lint crd.yaml").report()["findings"][0]["kubernetes"],
        serde_json::json!(["1.30", "1.31"])
    );
    assert_eq!(project.json("lint crd.yaml --kubernetes 1.32").passes().findings(), "");
}

#[test]
fn a_release_that_is_unknown_or_a_backwards_range_cannot_be_checked() {
    let project = Project::empty("kubernetes-unknown");
    project.write("crd.yaml", &crd(""));
    for bad in ["1.28", "2.0", "1.34..1.30", "latest"] {
        let error = project.check(&format!("lint crd.yaml --kubernetes {bad}")).cannot_check();
        assert!(error.contains("1.29 to 1.37"), "{error}");
    }
    project.write("crd-check.toml", "kubernetes = '1.34..1.30'");
    assert_snapshot!(project.check("lint crd.yaml").cannot_check(), @"
    error: crd-check.toml:1: the range `1.34..1.30` is backwards: write `1.30..1.34`; we know Kubernetes 1.29 to 1.37
    help: correct `kubernetes`
    ");
}

#[test]
fn what_an_update_is_forgiven_follows_the_release() {
    let project = Project::empty("kubernetes-ratcheting");
    let rule = "x-kubernetes-validations: [{rule: '!has(self.size) || self.size < 5'}]";
    project.write("old.yaml", &crd("")).write("new.yaml", &crd(rule));
    project.write("a.yaml", "{apiVersion: example.com/v1, kind: Widget, metadata: {name: a}, spec: {size: 9}, status: {ready: true}}");
    let told = |release: &str| {
        let run = project
            .json(&format!("impact old.yaml new.yaml --objects a.yaml --kubernetes {release}"));
        format!("{release}\n{}\n", run.table("findings", "rule message"))
    };
    assert_snapshot!(["1.29", "1.32", "1.33"].map(told).concat(), @"
    1.29
    object-refused `spec` of `a`: it must satisfy `!has(self.size) || self.size < 5`; the object cannot be created again, and every update is refused
    1.32
    object-refused `spec` of `a`: it must satisfy `!has(self.size) || self.size < 5`; the object cannot be created again, and an update of a label is forgiven, but the operator's writes to its status are refused
    1.33
    object-refused `spec` of `a`: it must satisfy `!has(self.size) || self.size < 5`; the object cannot be created again, and an update of a label is forgiven, but any edit of `spec` is refused
    ");
    assert_snapshot!(project.check("diff old.yaml new.yaml --kubernetes 1.29..1.34").fails().stdout, @r#"
    error[cel-rule-added]: widgets.example.com v1: `spec`: the CEL rule `!has(self.size) || self.size < 5` was added
    --> new.yaml:17
     = note: objects like the witness are refused; before Kubernetes 1.30, a stored one can no longer be updated at all; before Kubernetes 1.33, the operator can no longer write a stored one's status
     = witness: an object with `spec: {"size":5}` can no longer be created
     = help: limit the rule to new fields with `has(..)`, or keep it no stricter than before; if it is, waive this

    To ship a break, paste its block into crd-check.toml, give the reason, and add a `migration` for users:

    [[waiver]]
    rule = "cel-rule-added"
    crd = "widgets.example.com"
    path = "spec"
    change = "!has(self.size) || self.size < 5"
    reason = "<why this is worth it>"

    1 CRD: 1 error
    "#);
}

#[test]
fn from_1_37_on_a_name_is_known_to_be_short() {
    let project = Project::empty("kubernetes-names");
    let list =
        serde_json::json!({ "type": "array", "maxItems": 100, "items": { "type": "integer" } });
    let mut crd = crate::versions::widgets(&[(
        "v1",
        serde_json::json!({ "type": "object", "required": ["list"], "properties": { "list": list } }),
    )]);
    let root = &mut crd["spec"]["versions"][0]["schema"]["openAPIV3Schema"];
    root["required"] = serde_json::json!(["spec"]);
    root["x-kubernetes-validations"] = serde_json::json!([{ "rule": "self.spec.list.all(item, self.metadata.name.matches('^[a-z]+$'))" }]);
    project.write("crd.json", &crd.to_string());
    assert!(
        project
            .json("lint crd.json --kubernetes 1.36")
            .fails()
            .findings()
            .contains("cel-too-costly")
    );
    project.json("lint crd.json --kubernetes 1.37").passes();
}

#[test]
fn a_duration_of_an_integer_never_runs_and_from_1_37_on_does_not_compile() {
    let project = Project::empty("kubernetes-duration");
    let lint = |duration: &str| {
        let rule = format!("rule: \"{duration} <= duration('1h')\"");
        project.write(
            "crd.yaml",
            &crd(&format!("required: [size], x-kubernetes-validations: [{{{rule}}}]")),
        );
        project.json("lint crd.yaml --kubernetes 1.35..1.37").table("findings", "rule kubernetes")
    };
    for duration in ["duration(self.size)", "duration(self.size * 60)", "duration(size([self]))"] {
        assert_eq!(lint(duration), "invalid-cel [\"1.37\"]\nunstorable-value [\"1.35\",\"1.36\"]");
    }
    assert_eq!(lint("duration(5)").matches("invalid-cel").count(), 2);
    assert_eq!(lint("timestamp(self.size) - timestamp(0)"), "");
}
