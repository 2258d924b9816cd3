//! Every rule has a hit with its message, and a near miss. The cases are in `tests/rules/`.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde_json::Value;

use crate::project::{DERIVE, NEW, OLD, PRELUDE, Project, Run, package_manifest, resource};

#[test]
fn every_rule_has_a_case() {
    let mut with_a_case: Vec<_> =
        file_cases().into_keys().chain(workspace_cases().into_keys()).collect();
    with_a_case.extend(crate::conversion::RULES.map(String::from));
    with_a_case.extend(crate::charts::RULES.map(String::from));
    with_a_case.extend(crate::skew::RULES.map(String::from));
    // Its cases are in `online`.
    with_a_case.push("workaround-issue-closed".to_owned());
    let mut all: Vec<_> = Project::empty("all-rules")
        .json("explain")
        .table("rules", "id")
        .lines()
        .map(String::from)
        .collect();
    with_a_case.sort();
    all.sort();
    assert_eq!(with_a_case, all);
}

#[test]
fn rules_on_files() {
    let project = Project::empty("rule-cases");
    let mut wrong = Vec::new();
    for (rule, case) in file_cases() {
        // Some rules are off until they are given a level.
        project.write("crd-check.toml", &format!("rules.{rule} = 'warning'"));
        let [near_miss, hit] =
            [&case.near_miss, &case.hit].map(|sketch| case.run(sketch, &project));
        wrong.extend(disagreement(&rule, &case.says, &near_miss, &hit));
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}

#[test]
fn rules_on_the_source_of_a_workspace() {
    run_in_one_project("rules-on-source", |case| case.has_rust());
}

#[test]
fn rules_on_the_files_of_a_workspace() {
    run_in_one_project("rules-on-files", |case| !case.has_rust());
}

/// The cases that leave the Rust as it is share one build.
fn run_in_one_project(name: &str, is_wanted: fn(&WorkspaceCase) -> bool) {
    let project = Project::package(name, NEW, "");
    let mut wrong = Vec::new();
    for (rule, case) in workspace_cases().into_iter().filter(|(_, case)| is_wanted(case)) {
        project.reset(match case.stack {
            StackName::Old => OLD,
            StackName::New => NEW,
        });
        let mut stage = Stage { project: &project, fields: String::new(), rust: String::new() };
        stage.write_the_source();
        stage.set(&case.given);
        let [near_miss, hit] =
            [&case.near_miss, &case.hit].map(|scene| stage.set(scene).json(&case.run));
        wrong.extend(disagreement(&rule, &case.says, &near_miss, &hit));
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}

fn disagreement(rule: &str, expected: &str, near_miss: &Run, hit: &Run) -> Option<String> {
    let message = |run: &Run| {
        let findings: Vec<Value> = serde_json::from_value(run.report()["findings"].take()).unwrap();
        findings
            .iter()
            .find(|finding| finding["rule"] == rule)
            .map(|finding| finding["message"].clone())
    };
    match (message(near_miss), message(hit)) {
        (Some(message), _) => Some(format!("{rule}: the near miss says {message}")),
        (None, None) => Some(format!("{rule}: the hit gives only\n{}", hit.findings())),
        (None, Some(message)) if message != expected => Some(format!("{rule} says: {message}")),
        (None, Some(_)) => None,
    }
}

fn file_cases() -> BTreeMap<String, FileCase> {
    serde_yaml::from_str(include_str!("../rules/files.yaml")).unwrap()
}

fn workspace_cases() -> BTreeMap<String, WorkspaceCase> {
    serde_yaml::from_str(include_str!("../rules/workspaces.yaml")).unwrap()
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
struct FileCase {
    old: Option<Sketch>,
    new: Sketch,
    hit: Sketch,
    near_miss: Sketch,
    says: String,
}

/// How a CRD differs from the plainest one. Each text is the inside of a YAML mapping.
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
struct Sketch {
    /// The schema of `spec.x`, which is otherwise a string.
    x: Option<String>,
    /// The properties of `status`.
    status: Option<String>,
    /// More keys for the root schema, the version `v1`, and the CRD's `spec`.
    root: String,
    version: String,
    spec: String,
    /// Either of these adds the version `v2`.
    v2: Option<String>,
    v2_x: Option<String>,
    plural: Option<String>,
    /// The plural of a second, unrelated CRD.
    beside: Option<String>,
    /// The `names` of a second CRD in the same group, whose plural is `gadgets`.
    sibling: Option<String>,
    /// The release to `lint` for.
    kubernetes: Option<String>,
    /// The length of a description.
    padding: usize,
    /// The `spec` of an object, for `impact`.
    object: Option<String>,
}

impl FileCase {
    fn run(&self, sketch: &Sketch, project: &Project) -> Run {
        let Some(old) = &self.old else {
            let flag = sketch.kubernetes.as_ref().map(|release| format!(" --kubernetes {release}"));
            return project
                .write("crd.yaml", &sketch.crds())
                .json(&format!("lint crd.yaml{}", flag.unwrap_or_default()));
        };
        project.write("old.yaml", &old.crds());
        let Some(spec) = &sketch.object else {
            return project.write("new.yaml", &sketch.crds()).json("diff old.yaml new.yaml");
        };
        let object = format!(
            "{{apiVersion: example.com/v1, kind: Widget, metadata: {{name: a}}, spec: {{{spec}}}}}"
        );
        project.write("new.yaml", &self.new.crds()).write("a.yaml", &object);
        project.json("impact old.yaml new.yaml --objects a.yaml")
    }
}

impl Sketch {
    fn crds(&self) -> String {
        let x = self.x.as_deref().unwrap_or("type: string");
        let mut versions = vec![self.version("name: v1, storage: true", x, &self.version)];
        if self.v2.is_some() || self.v2_x.is_some() {
            let (x, more) =
                (self.v2_x.as_deref().unwrap_or(x), self.v2.as_deref().unwrap_or_default());
            versions.push(self.version("name: v2, storage: false", x, more));
        }
        let crd = |plural: &str, group: &str, kind: &str| {
            format!(
                "---\napiVersion: apiextensions.k8s.io/v1\nkind: CustomResourceDefinition\n\
                 metadata: {{name: {plural}.{group}}}\n\
                 spec: {{group: {group}, names: {{kind: {kind}, plural: {plural}}}, scope: Namespaced, \
                 versions: [{}], <<: {{{}}}}}\n",
                versions.join(", "),
                self.spec
            )
        };
        let beside = self.beside.as_ref().map(|plural| crd(plural, "example.org", "Gadget"));
        let sibling = self.sibling.as_ref().map(|names| {
            crd("gadgets", "example.com", "Gadget").replace("kind: Gadget, plural: gadgets", names)
        });
        crd(self.plural.as_deref().unwrap_or("widgets"), "example.com", "Widget")
            + &beside.unwrap_or_default()
            + &sibling.unwrap_or_default()
    }

    fn version(&self, identity: &str, x: &str, more: &str) -> String {
        let mut properties = format!("spec: {{type: object, properties: {{x: {{{x}}}}}}}");
        if let Some(status) = &self.status {
            properties += &format!(", status: {{type: object, properties: {{{status}}}}}");
        }
        let description = "a".repeat(self.padding);
        let root = format!(
            "type: object, description: '{description}', properties: {{{properties}}}, {}",
            self.root
        );
        format!(
            "{{{identity}, served: true, schema: {{openAPIV3Schema: {{{root}}}}}, <<: {{{more}}}}}"
        )
    }
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
struct WorkspaceCase {
    stack: StackName,
    /// The arguments of the check.
    run: String,
    given: Scene,
    near_miss: Scene,
    hit: Scene,
    says: String,
}

impl WorkspaceCase {
    fn has_rust(&self) -> bool {
        [&self.given, &self.near_miss, &self.hit]
            .iter()
            .any(|scene| scene.fields.is_some() || scene.rust.is_some())
    }
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "lowercase")]
enum StackName {
    Old,
    #[default]
    New,
}

/// Changes to a package `api` with a resource `Widget`, made in this order.
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Scene {
    /// Of `WidgetSpec`.
    fields: Option<String>,
    /// More items. `DERIVE` is the usual derives, and `RESOURCE(Kind)` or `RESOURCE(Widget, v2)` an
    /// empty resource.
    rust: Option<String>,
    /// The items of a second member.
    member: Option<String>,
    settings: Option<String>,
    files: BTreeMap<String, String>,
    /// A file, a text in it, and what replaces that.
    edit: Option<[String; 3]>,
    /// `tag NAME`, `git ..`, `upgrade` to the new stack, or the arguments of a check that must
    /// pass.
    steps: Vec<String>,
}

struct Stage<'a> {
    project: &'a Project,
    fields: String,
    rust: String,
}

impl Stage<'_> {
    fn write_the_source(&self) {
        let source = format!("{PRELUDE}{}{}", resource("Widget", &self.fields), expand(&self.rust));
        self.project.write("src/lib.rs", &source);
    }

    fn set(&mut self, scene: &Scene) -> &Project {
        let project = self.project;
        if scene.fields.is_some() || scene.rust.is_some() {
            self.fields = scene.fields.clone().unwrap_or(self.fields.clone());
            self.rust = scene.rust.clone().unwrap_or(self.rust.clone());
            self.write_the_source();
        }
        if let Some(rust) = &scene.member {
            project.write(
                "Cargo.toml",
                &format!("[workspace]\nmembers = ['more']\n{}", package_manifest("api", NEW)),
            );
            project.write("more/Cargo.toml", &package_manifest("more", NEW));
            project.write("more/src/lib.rs", &format!("{PRELUDE}{}", expand(rust))).lock();
        }
        if let Some(settings) = &scene.settings {
            project.write("crd-check.toml", settings);
        }
        for (file, text) in &scene.files {
            project.write(file, text);
        }
        if let Some([file, from, to]) = &scene.edit {
            project.edit(file, from, to);
        }
        for step in &scene.steps {
            match step.split_once(' ').unwrap_or((step, "")) {
                ("tag", name) => _ = project.release(name).commit(),
                ("git", arguments) => _ = project.git(arguments),
                ("upgrade", _) => _ = project.upgrade(),
                _ => _ = project.check(step).passes(),
            }
        }
        project
    }
}

fn expand(rust: &str) -> String {
    rust.replace("DERIVE", DERIVE)
        .replace("RESOURCE(Gadget)", &resource("Gadget", ""))
        .replace("RESOURCE(Widget)", &resource("Widget", ""))
        .replace("RESOURCE(Widget, v2)", &resource("Widget", "").replace("v1", "v2"))
}
