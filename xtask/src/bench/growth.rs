//! Pairs of CRDs that are hard on `diff` in one way each, at any size.

pub struct Shape {
    pub name: &'static str,
    /// The smaller of the two sizes. The other is ten times this.
    pub size: usize,
    pub format: &'static str,
    pub make: fn(usize) -> Pair,
}

pub struct Pair {
    pub old: String,
    pub new: String,
    pub settings: String,
}

pub const SHAPES: [Shape; 9] = [
    Shape { name: "tightened rules", size: 50, format: "text", make: tightened_rules },
    Shape { name: "new rules", size: 50, format: "text", make: new_rules },
    Shape { name: "branches of a `oneOf`", size: 100, format: "text", make: one_more_branch },
    Shape { name: "levels", size: 12, format: "text", make: deep_bound },
    Shape {
        name: "levels, each with a new bound",
        size: 12,
        format: "text",
        make: bound_at_each_level,
    },
    Shape { name: "newly required fields", size: 2_000, format: "text", make: required_fields },
    Shape { name: "waivers", size: 1_000, format: "text", make: waived_removals },
    Shape { name: "findings as JSON", size: 24_000, format: "json", make: removed_fields },
    Shape { name: "findings as SARIF", size: 24_000, format: "sarif", make: removed_fields },
];

fn tightened_rules(count: usize) -> Pair {
    pair(&with_rules(count, 100), &with_rules(count, 50))
}

fn new_rules(count: usize) -> Pair {
    pair(&object(count, ""), &with_rules(count, 50))
}

fn one_more_branch(count: usize) -> Pair {
    let union = |count| {
        let branches = for_each_field(count, |name| format!("{{required: [{name}]}}"));
        object(count, &format!("oneOf: [{branches}]"))
    };
    pair(&union(count), &union(count + 1))
}

/// Each level has fields of its own, and the deepest gets a bound.
fn deep_bound(depth: usize) -> Pair {
    let nest = |leaf: &str| {
        let level = object(200, "").replacen("properties: {", "properties: {inner: INNER, ", 1);
        (0..depth).fold(leaf.to_owned(), |inner, _| level.replace("INNER", &inner))
    };
    pair(&nest("{type: integer}"), &nest("{type: integer, maximum: 5}"))
}

fn bound_at_each_level(depth: usize) -> Pair {
    let nest = |leaf: &str| {
        let own = format!("properties: {{inner: INNER, size: {leaf}, ");
        let level = object(200, "").replacen("properties: {", &own, 1);
        (0..depth).fold("{type: integer}".to_owned(), |inner, _| level.replace("INNER", &inner))
    };
    pair(&nest("{type: integer}"), &nest("{type: integer, maximum: 5}"))
}

/// A list whose items get a bound and lose a field, and one object with this many such items.
pub fn long_list(items: usize) -> (Pair, String) {
    let list = |fields: &str| {
        format!(
            "{{type: object, properties: {{list: {{type: array, x-kubernetes-list-type: map, x-kubernetes-list-map-keys: [key], \
             items: {{type: object, required: [key], properties: {{{fields}}}}}}}}}}}"
        )
    };
    let items = for_each_field(items, |name| format!("{{key: {name}, note: a}}"));
    let object = format!(
        "{{apiVersion: example.com/v1, kind: Widget, metadata: {{name: a}}, spec: {{list: [{items}]}}}}"
    );
    (
        pair(
            &list("key: {type: string}, note: {type: string}"),
            &list("key: {type: string, maxLength: 1}"),
        ),
        object,
    )
}

fn required_fields(count: usize) -> Pair {
    let required = format!("required: [{}]", for_each_field(count, str::to_owned));
    pair(&object(count, ""), &object(count, &required))
}

fn removed_fields(count: usize) -> Pair {
    pair(&object(count + 1, ""), &object(1, ""))
}

fn waived_removals(count: usize) -> Pair {
    let waiver = |index| {
        format!(
            "[[waiver]]\nrule = 'field-removed'\ncrd = 'widgets.example.com'\npath = 'spec.f{index}'\nreason = 'Unused.'\n"
        )
    };
    Pair { settings: (1..=count).map(waiver).collect(), ..removed_fields(count) }
}

fn with_rules(count: usize, bound: usize) -> String {
    let rules = for_each_field(count, |name| {
        format!("{{rule: '!has(self.{name}) || self.{name} < {bound}'}}")
    });
    object(count, &format!("x-kubernetes-validations: [{rules}]"))
}

/// The schema of an object with this many fields, and these other keywords.
fn object(count: usize, keywords: &str) -> String {
    let properties = for_each_field(count, |name| format!("{name}: {{type: integer}}"));
    format!("{{type: object, properties: {{{properties}}}, {keywords}}}")
}

fn for_each_field(count: usize, item: impl Fn(&str) -> String) -> String {
    (0..count).map(|index| item(&format!("f{index}")) + ", ").collect()
}

/// From the two schemas of `spec`.
fn pair(old: &str, new: &str) -> Pair {
    const CRD: &str = "apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: widgets.example.com}
spec:
  group: example.com
  names: {kind: Widget, plural: widgets}
  scope: Namespaced
  versions:
  - {name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object, properties: {spec: SPEC}}}}
";
    Pair { old: CRD.replace("SPEC", old), new: CRD.replace("SPEC", new), settings: String::new() }
}
