//! CRDs that the server accepts and that then hurt, as far as the CRD alone shows.
//! `serde_gaps` adds the Rust side.

use std::cell::LazyCell;

use serde_json::Value;

use super::Known;
use crate::{
    diagnostic::{Fact, Findings, Severity, rules},
    model::{
        crd::{
            Additional, CelRule, Crd, FieldPath, ListType, NodeId, Schema, Step, Type, Version,
            priority,
        },
        diff,
        object::{self, Cause},
    },
    support::prose::{self, code_list},
};

rules! { DataLoss;
    EMPTY_OBJECT "empty-object" Warning {
        "An object has no properties, so everything in it is pruned",
        "Users' data in this field is dropped without an error, or `kubectl apply` fails with `unknown field`. \
         A marker such as `gzip: {}` is meant to be empty, so it is a warning only where the Rust type reads keys, and a note where no source is at hand.",
        "declare its fields, or give it `x-kubernetes-preserve-unknown-fields: true` with `#[schemars(schema_with = ..)]`",
    }
    NESTED_VALUES_PRUNED "nested-values-pruned" Error {
        "A map of free-form values empties the objects in it",
        "`additionalProperties: true` keeps the keys but gives their values no schema, so `{a: {k: 1}}` is stored as \
         `{a: {}}`.",
        "replace the schema with `type: object` and `x-kubernetes-preserve-unknown-fields: true`, using \
         `#[schemars(schema_with = ..)]`; adding the flag with `extend` does not stop the pruning",
    }
    UNSTORABLE_VALUE "unstorable-value" Error {
        "A variant or a field can never be stored",
        "The schema offers it and then refuses every object that uses it, so the operator cannot write what its own \
         types allow.",
        "make the variants distinct, and their values fit the field's other validation",
    }
    BARE_YAML_WORD "bare-yaml-word" Error {
        "kubectl reads a bare `On`, `Off`, `y` or `n` as a boolean",
        "The CRD is accepted with `true` or `false` in place of the word, so objects that use the word are refused or \
         pruned.",
        "put the word in quotes, or let `export` write the file",
    }
    CEL_READS_OPTIONAL_FIELD "cel-reads-optional-field" Warning {
        "A CEL rule reads an optional field without `has()`",
        "The rule fails with `no such key` for an object that leaves the field out, and that error is never \
         forgiven on update. It is reported only if we find such an object that the rule would otherwise take. \
         It is a note if that object has no `spec` at all.",
        "test for the field first, as in `!has(self.x) || self.x > 0`, or make it required",
    }
    VERSIONS_DISAGREE "versions-disagree" Warning {
        "Served versions have different fields, and there is no conversion webhook",
        "The server converts by pruning. A field that the storage version lacks is never stored, which is an error; a \
         write through a version that lacks a stored field erases it, which is only a note once that version or field is deprecated.",
        "give the versions the same fields, or add a conversion webhook with a `[[patch]]`; if something else adds one \
         later, say so under `[conversion]` in crd-check.toml",
    }
    CRD_TOO_LARGE "crd-too-large" Warning {
        "The CRD is too large for `kubectl apply`, or for etcd",
        "Client-side apply copies the CRD into an annotation, which may hold 256 KiB. Helm makes no such copy, so \
         a CRD that only a chart ships is spared. Past 1.5 MiB etcd refuses it however it is sent, which is an error.",
        "give large embedded types a schema that preserves unknown fields; or have users apply it with `--server-side`, and waive this",
    }
    SET_OF_OBJECTS "set-of-objects" Error {
        "A list of type `set` holds objects",
        "The server accepts the CRD, and then fails every server-side apply of an object that has an item there, even one of its status.",
        "make it a list of type `map` with keys, or of type `atomic`",
    }
}

/// Compact JSON that just fits the annotation, and that just fits etcd.
const APPLY_LIMIT: usize = 262_078;
const ETCD_LIMIT: usize = 1_570_000;

/// What the Rust type does with the keys of an object that declares none.
#[derive(Clone, Copy, PartialEq)]
pub enum Keys {
    Read,
    /// It is empty by design, or another rule tells of it.
    NotRead,
    Unknown,
}

pub fn check(crd: &Crd, known @ Known { keys_at, .. }: &Known, out: &mut Findings) {
    for version in crd.versions.iter().filter(|version| version.served || version.storage) {
        let out = &mut out.in_version(&version.name);
        version.schema.walk(&FieldPath::root(), &mut |path, schema| {
            // Object metadata is declared without fields by convention, and the server handles it
            // apart.
            if !path.is_root() && !path.mentions("metadata") {
                if schema.additional == Additional::Allowed {
                    out.add(&NESTED_VALUES_PRUNED, path, "the map's values have no schema")
                        .harm("objects in it are stored empty");
                } else if is_bare(schema)
                    && !is_empty_variant(version, path, schema)
                    && !is_kept_by_its_list(&version.schema, path)
                {
                    empty_object(path, schema, keys_at(version, path), out);
                }
            }
            if !bare_words(crd, version, path, schema, out) {
                unstorable(path, schema, out);
            }
            unguarded_rules(path, schema, out);
            if schema.is_list_of(ListType::Set)
                && schema.items.as_deref().is_some_and(Schema::is_atomic_map)
            {
                out.add(&SET_OF_OBJECTS, path, "the list is a set of objects")
                    .harm("server-side apply fails once it has an item");
            }
        });
        disagreement(crd, version, out);
    }
    size(crd, known, out);
}

fn is_bare(schema: &Schema) -> bool {
    schema.kind == Some(Type::Object) && schema.properties.is_empty() && !schema.embedded_resource
}

/// A variant without data is an empty object by design.
fn is_empty_variant(version: &Version, path: &FieldPath, schema: &Schema) -> bool {
    let (Some(parent), Some(name)) =
        (path.parent().and_then(|parent| version.schema.at(&parent)), path.last_field())
    else {
        return false;
    };
    schema.additional == Additional::Unset
        && parent.one_of.iter().any(|branch| branch.requires(name))
}

/// A list that preserves unknown fields does so for its items.
fn is_kept_by_its_list(root: &Schema, path: &FieldPath) -> bool {
    let items = path.ancestors().take_while(|own| own.steps().last() == Some(&Step::Items));
    items.filter_map(|own| root.at(&own.parent()?)).any(|list| list.preserves_unknown)
}

fn empty_object(path: &FieldPath, schema: &Schema, keys: Keys, out: &mut Findings) {
    let finding = match schema.additional {
        _ if keys == Keys::NotRead => return,
        Additional::Unset if !schema.preserves_unknown && schema.property_count.max != Some(0) => {
            out.add(&EMPTY_OBJECT, path, "the object declares no fields")
                .harm("whatever users put in it is pruned")
        }
        Additional::Forbidden => out
            .add(&EMPTY_OBJECT, path, "the object declares no fields and forbids others")
            .harm("every key in it is refused"),
        _ => return,
    };
    if keys == Keys::Unknown {
        finding.severity = Severity::Note;
    }
}

fn unguarded_rules(path: &FieldPath, schema: &Schema, out: &mut Findings) {
    for rule in &schema.rules {
        let Some(reads) = object::harmful_reads(rule, schema, path.is_root()) else { continue };
        let rule_text = prose::shorten(&rule.rule, 100);
        let what = format!("the rule `{rule_text}` reads {} without `has()`", code_list(reads));
        let finding = out.add(&CEL_READS_OPTIONAL_FIELD, path, what);
        finding.harm("it fails for objects that leave that out");
        if path.is_root() && fails_only_without_spec(rule, schema) {
            finding.severity = Severity::Note;
        }
    }
}

/// Hardly anybody leaves out `spec` itself.
fn fails_only_without_spec(rule: &CelRule, root: &Schema) -> bool {
    let mut root = root.clone();
    root.required.insert("spec".to_owned());
    root.field("spec").is_some() && object::harmful_reads(rule, &root, true).is_none()
}

/// Returns whether any was found.
fn bare_words(
    crd: &Crd,
    version: &Version,
    path: &FieldPath,
    schema: &Schema,
    out: &mut Findings,
) -> bool {
    let Some(origin) = crd.origin.as_ref().filter(|origin| !origin.layout.bare_words.is_empty())
    else {
        return false;
    };
    let Some(node) = crd.nodes(&version.name, path).pop() else { return false };
    let mut suspects: Vec<NodeId> = Vec::new();
    if matches!(path.last_field(), Some("true" | "false")) {
        suspects.push(node);
    }
    if schema.kind != Some(Type::Boolean) {
        // The file may repeat a value that the normal form has once.
        suspects.extend(
            (0..schema.choices.len() + origin.layout.bare_words.len())
                .map(|index| node.key("enum").index(index)),
        );
    }
    let words: Vec<_> = suspects.into_iter().filter_map(|node| origin.bare_word(node)).collect();
    if !words.is_empty() {
        out.add(
            &BARE_YAML_WORD,
            path,
            format!("kubectl reads the bare {} as a boolean", code_list(&words)),
        )
        .harm("objects that use the word are refused or pruned");
    }
    !words.is_empty()
}

fn unstorable(path: &FieldPath, schema: &Schema, out: &mut Findings) {
    const REFUSED: &str = "objects that use it are refused";
    let rest = LazyCell::new(|| schema.without_choices());
    // A rule that refuses a variant is a decision; a type or a length that does is an accident.
    let is_refused = |choice: &&Value| {
        !choice.is_null()
            && object::check_value(choice, &rest)
                .iter()
                .any(|found| !matches!(found.cause(), Cause::Rule | Cause::NotChecked))
    };
    let refused: Vec<_> = schema.choices.iter().filter(is_refused).map(prose::value).collect();
    if !refused.is_empty() {
        out.add(
            &UNSTORABLE_VALUE,
            path,
            format!("`enum` lists {}, which the field's own schema refuses", code_list(refused)),
        )
        .harm(REFUSED);
    }
    // The server turns a bound into an int64 to compare it with a whole number, and on x86-64 this
    // one overflows.
    if let Some(bound) = schema
        .maximum
        .filter(|bound| bound.value >= i64::MAX as f64 && schema.admits(Type::Integer))
    {
        out.add(
            &UNSTORABLE_VALUE,
            path,
            format!("`maximum: {:e}` does not fit an int64", bound.value),
        )
        .harm("a server on x86-64 refuses every whole number")
        .help("remove the maximum, or keep it within 2^53");
    }
    let is_closed = schema.undeclared().is_none() && !schema.embedded_resource && !path.is_root();
    let is_pruned = |name: &&String| {
        is_closed && schema.kind == Some(Type::Object) && !schema.properties.contains_key(*name)
    };
    if let Some(name) = schema.required.iter().find(is_pruned) {
        out.add(
            &UNSTORABLE_VALUE,
            path,
            format!("`{name}` is required but not declared, so it is pruned first"),
        )
        .harm(REFUSED);
    }
    for (index, branch) in schema.one_of.iter().enumerate() {
        let also_matches = |other: &Schema| {
            other.only_requires() && other.required.iter().all(|name| branch.requires(name))
        };
        let is_shadowed = schema
            .one_of
            .iter()
            .enumerate()
            .any(|(other, own)| other != index && (also_matches(own) || own == branch));
        let is_misfit = !branch.choices.is_empty()
            && branch
                .choices
                .iter()
                .all(|choice| Type::of(choice).is_some_and(|kind| !schema.admits(kind)));
        if is_shadowed || is_misfit || branch.required.iter().any(|name| is_pruned(&name)) {
            let names =
                branch.required.iter().cloned().chain(branch.choices.iter().map(prose::value));
            out.add(
                &UNSTORABLE_VALUE,
                path,
                format!("no value can match only the `oneOf` variant with {}", code_list(names)),
            )
            .harm(REFUSED);
        }
    }
}

fn disagreement(crd: &Crd, version: &Version, out: &mut Findings) {
    let Some(stored) =
        crd.storage().filter(|stored| stored.name != version.name && !crd.converts_by_webhook())
    else {
        return;
    };
    for path in diff::lacking(&version.schema, &stored.schema) {
        out.add(
            &VERSIONS_DISAGREE,
            &path,
            format!("the storage version `{}` lacks this field of `{}`", stored.name, version.name),
        )
        .harm("its value is accepted and never stored")
        .about(Fact::VersionLacks)
        .severity = Severity::Error;
    }
    for path in diff::lacking(&stored.schema, &version.schema) {
        let what =
            format!("`{}` lacks this field of the storage version `{}`", version.name, stored.name);
        let finding = out.add(&VERSIONS_DISAGREE, &path, what).about(Fact::VersionLacks);
        finding.harm("a write through that version erases it");
        if version.deprecated || stored.schema.at(&path).is_some_and(Schema::is_deprecated) {
            finding.severity = Severity::Note;
        } else if priority(&stored.name) < priority(&version.name) {
            finding.help(
                "if that version is frozen, mark it `deprecated`, so that its clients are warned; or else give it the \
                 same fields, or a conversion webhook",
            );
        }
    }
    let mut retyped = Vec::new();
    version.schema.walk(&FieldPath::root(), &mut |path, own| {
        let differs = |other: &&Schema| {
            own.kind.zip(other.kind).is_some_and(|(a, b)| !other.admits(a) && !own.admits(b))
        };
        retyped.extend(
            stored
                .schema
                .at(path)
                .filter(differs)
                .map(|other| (path.clone(), own.type_name(), other.type_name())),
        );
    });
    for (path, own, other) in retyped {
        out.add(
            &VERSIONS_DISAGREE,
            &path,
            format!("it is {own} in `{}` and {other} in `{}`", version.name, stored.name),
        )
        .harm("values are not converted, so clients of one version cannot read those of the other");
    }
}

fn size(crd: &Crd, known: &Known, out: &mut Findings) {
    let mut sent =
        serde_json::json!({ "apiVersion": crd.document["apiVersion"], "kind": crd.document["kind"] }).to_string();
    sent.extend(["metadata", "spec"].map(|key| {
        format!("\"{key}\":{},", if key == "spec" { &crd.document[key] } else { &crd.normal[key] })
    }));
    // kubectl escapes these three as `\u003c` and the like.
    let bytes = sent.len() + 5 * sent.matches(['<', '>', '&']).count();
    if bytes > ETCD_LIMIT {
        out.add_whole(
            &CRD_TOO_LARGE,
            format!("the CRD is {bytes} bytes of JSON, over etcd's limit of 1.5 MiB"),
        )
        .harm("a cluster with default settings cannot store it")
        .help("give large embedded types a schema that preserves unknown fields")
        .severity = Severity::Error;
    } else if bytes > APPLY_LIMIT && !known.is_only_in_charts {
        out.add_whole(
            &CRD_TOO_LARGE,
            format!("the CRD is {bytes} bytes of JSON, over the limit of 262144 for annotations"),
        )
        .harm("`kubectl apply` without `--server-side` fails");
    }
}

#[cfg(test)]
mod tests {
    use insta::assert_snapshot;

    use crate::rules::testing::lint;

    #[test]
    fn an_object_must_keep_something() {
        assert_snapshot!(lint("type: object"), @"note empty-object: `spec.x`: the object declares no fields; whatever users put in it is pruned");
        assert_snapshot!(lint("{type: object, x-kubernetes-preserve-unknown-fields: true}"), @"");
        assert_snapshot!(lint("{type: object, additionalProperties: true, x-kubernetes-preserve-unknown-fields: true}"), @"error nested-values-pruned: `spec.x`: the map's values have no schema; objects in it are stored empty");
    }

    #[test]
    fn bare_words_are_named_and_quoted_ones_pass() {
        assert_snapshot!(lint("{type: string, enum: [On, Off, Auto]}"), @"error bare-yaml-word: `spec.x`: kubectl reads the bare `On`, `Off` as a boolean; objects that use the word are refused or pruned");
        assert_snapshot!(lint("{type: object, properties: {y: {type: integer}}}"), @"error bare-yaml-word: `spec.x.true`: kubectl reads the bare `y` as a boolean; objects that use the word are refused or pruned");
        assert_snapshot!(lint("{type: string, enum: ['On', 'Off'], nullable: yes}"), @"");
    }

    #[test]
    fn a_variant_that_another_shadows_cannot_be_stored() {
        let with = |branches: &str| {
            lint(&format!(
                "{{type: object, properties: {{a: {{type: string}}, b: {{type: string}}}}, oneOf: {branches}}}"
            ))
        };
        assert_snapshot!(with("[{required: [a]}, {required: [a, b]}]"), @"error unstorable-value: `spec.x`: no value can match only the `oneOf` variant with `a`, `b`; objects that use it are refused");
        assert_snapshot!(with("[{required: [a]}, {required: [b]}]"), @"");
        assert_snapshot!(lint("{type: string, maxLength: 2, enum: [ab, abc]}"), @r#"error unstorable-value: `spec.x`: `enum` lists `"abc"`, which the field's own schema refuses; objects that use it are refused"#);
    }

    #[test]
    fn a_maximum_must_fit_an_int64() {
        assert_snapshot!(lint("{type: integer, maximum: 9223372036854775807}"), @"error unstorable-value: `spec.x`: `maximum: 9.223372036854776e18` does not fit an int64; a server on x86-64 refuses every whole number");
        assert_snapshot!(lint("{type: integer, maximum: 9007199254740992}"), @"");
    }

    #[test]
    fn an_optional_field_needs_a_guard() {
        let with = |rule: &str| {
            lint(&format!(
                "{{type: object, properties: {{a: {{type: integer}}}}, x-kubernetes-validations: [{{rule: '{rule}'}}]}}"
            ))
        };
        assert_snapshot!(with("self.a > 0"), @"warning cel-reads-optional-field: `spec.x`: the rule `self.a > 0` reads `self.a` without `has()`; it fails for objects that leave that out");
        assert_snapshot!(with("!has(self.a) || self.a > 0"), @"");
        assert_snapshot!(with("self.?a.orValue(1) > 0"), @"");
    }

    #[test]
    fn a_read_is_harmless_where_the_rule_would_refuse_the_object_anyway() {
        let warns = |rules: &[&str]| {
            let fields = "a: {type: integer}, b: {type: string}, l: {type: array, maxItems: 9, items: {type: integer}}, \
                o: {type: object, properties: {c: {type: integer}}}";
            let rules: serde_json::Value =
                rules.iter().map(|rule| serde_json::json!({ "rule": rule })).collect();
            let found = lint(&format!(
                "{{type: object, properties: {{{fields}}}, x-kubernetes-validations: {rules}}}"
            ));
            assert!(!found.contains("error"), "{found}");
            found.contains("cel-reads-optional-field")
        };
        for harmless in [
            &["has(self.a) ? self.b == 'x' : true"][..],
            &["!has(self.a) || self.b in ['x', 'y']"],
            &["!has(self.a) || has(self.o.c)"],
            &["!has(self.a) || size(self.l) > 0"],
            &["!self.?b.hasValue() || self.b != 'x'"],
            &["!self.?o.?c.hasValue() || self.o.c > 0"],
            &["has(self.a) == has(self.b)", "!has(self.a) || self.b != 'x'"],
        ] {
            assert!(!warns(harmless), "{harmless:?}");
        }
        for harmful in [
            "self.b == 'x' ? has(self.a) : true",
            "self.b != 'x'",
            "self.l.all(n, n > 0)",
            "size(self.l) <= 3",
            "has(self.a) == (self.b == 'x')",
            "self.b == oldSelf.b",
        ] {
            assert!(warns(&[harmful]), "{harmful}");
        }
    }

    #[test]
    fn a_list_that_preserves_unknown_fields_keeps_those_of_its_items() {
        assert_snapshot!(lint("{type: array, x-kubernetes-preserve-unknown-fields: true, items: {type: object}}"), @"note untyped-list: `spec.x`: the list has no list type");
    }

    #[test]
    fn size_counts_kubectls_escapes() {
        assert_snapshot!(lint(&format!("{{type: string, description: '{}'}}", "a".repeat(50_000))), @"");
        assert_snapshot!(lint(&format!("{{type: string, description: '{}'}}", "<".repeat(50_000))), @"warning crd-too-large: the CRD is 300410 bytes of JSON, over the limit of 262144 for annotations; `kubectl apply` without `--server-side` fails");
    }
}
