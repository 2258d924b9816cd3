use insta::assert_snapshot;
use serde_json::Value;

use crate::{
    diagnostic::{Finding, Severity},
    facts::trials::Operator,
    model::{
        crd::{Crd, FieldPath, strings_of},
        server::Servers,
    },
    rules::{
        objects::impact::Survey,
        testing::{compare, crd_with_field, lines},
    },
    support::testing::{changes, corpus, shuffle},
};

fn sides(case: &Value) -> [Crd; 2] {
    ["old", "new"].map(|side| Crd::new(case[side].clone(), None))
}

fn errors(case: &Value) -> Vec<Finding> {
    let [old, new] = sides(case);
    super::compare_all(Servers::Default, &[&old], &[&new], &mut Operator::default())
        .into_iter()
        .filter(|finding| finding.severity == Severity::Error)
        .collect()
}

fn is_null_only(case: &Value) -> bool {
    case["name"].as_str().unwrap().starts_with("null-only-")
}

fn an_object_can_show(case: &Value) -> bool {
    let effects = ["data-pruned", "value-changed", "create-rejected", "update-rejected"];
    !is_null_only(case)
        && strings_of(&case["effects"]).iter().any(|effect| effects.contains(&effect.as_str()))
}

#[test]
fn every_recorded_change_gets_its_verdict_at_its_path() {
    let mut wrong = Vec::new();
    for case in changes() {
        let [old, new] = sides(&case);
        let (all, errors) = (
            super::compare_all(Servers::Default, &[&old], &[&new], &mut Operator::default()),
            errors(&case),
        );
        let is_right = match case["verdict"].as_str().unwrap() {
            _ if is_null_only(&case) => {
                let is_gained = case["name"] == "null-only-nullable-added";
                let level = if is_gained { Severity::Note } else { Severity::Warning };
                !all.is_empty() && all.iter().all(|finding| finding.severity == level)
            }
            "breaking" => {
                errors.iter().any(|error| case["path"] == error.path.as_ref().unwrap().to_string())
                    && errors.iter().all(|error| error.rule == errors[0].rule)
            }
            "compatible" => errors.is_empty() && !all.is_empty(),
            _ => all.is_empty(),
        };
        wrong.extend(
            (!is_right).then(|| format!("{} at {}:\n{}", case["name"], case["path"], lines(&all))),
        );
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}

#[test]
fn a_shuffled_copy_is_silent() {
    let mut random = fastrand::Rng::with_seed(3);
    for case in changes() {
        let (crd, copy) = (
            Crd::new(case["new"].clone(), None),
            Crd::new(shuffle(&case["new"], &mut random), None),
        );
        assert_eq!(
            lines(&super::compare_all(
                Servers::Default,
                &[&crd],
                &[&copy],
                &mut Operator::default()
            )),
            "",
            "{}",
            case["name"]
        );
    }
}

#[test]
fn a_changed_rule_is_an_error_only_with_a_witness() {
    for case in [corpus("cel-changes.jsonl"), corpus("cel-implied.jsonl")].concat() {
        let errors = errors(&case);
        assert_eq!(
            errors.is_empty(),
            case["verdict"] == "compatible",
            "{}: {}",
            case["name"],
            lines(&errors)
        );
        for error in errors {
            let witness =
                error.witness.unwrap_or_else(|| panic!("{} has no witness", case["name"]));
            assert_eq!(witness.update.is_some(), case["update"].is_object(), "{}", case["name"]);
        }
    }
}

#[test]
fn every_break_that_an_object_can_show_has_a_witness() {
    let showable: Vec<_> = changes().into_iter().filter(an_object_can_show).collect();
    let without =
        showable.iter().filter(|case| errors(case).iter().all(|finding| finding.witness.is_none()));
    assert_eq!(
        (showable.len(), without.map(|case| case["name"].to_string()).collect::<Vec<_>>()),
        (86, vec![])
    );
}

#[test]
fn impact_flags_each_harmed_witness_and_no_probe_of_a_safe_case() {
    for case in changes() {
        let [old, new] = sides(&case).map(|crd| [crd]);
        let mut survey = Survey::new(
            Servers::Default,
            &old,
            &new,
            crate::rules::objects::impact::Values::Hidden,
        );
        if an_object_can_show(&case) {
            survey.add(&case["witness"], None);
            assert!(
                survey.finish().findings.iter().any(|finding| finding.severity == Severity::Error),
                "{}",
                case["name"]
            );
        } else if case["verdict"] != "breaking" {
            case["probes"].as_array().unwrap().iter().for_each(|probe| survey.add(probe, None));
            let results = survey.finish();
            assert_eq!(
                (lines(&results.findings), results.census.skipped),
                (String::new(), 0),
                "{}",
                case["name"]
            );
        }
    }
}

#[test]
fn a_removed_field_hides_its_children_and_hints_at_a_rename() {
    let with = |name: &str| {
        crate::rules::testing::crd_with_field(&format!(
            "type: object, properties: {{{name}: {{type: object, properties: {{a: {{type: string}}}}}}}}"
        ))
    };
    let findings = super::compare(&with("size"), &with("replicas"));
    assert_snapshot!(lines(&findings), @"
    note field-added: `spec.x.replicas`: the field (object) was added
    error field-removed: `spec.x.size`: the field (object) was removed and `replicas` was added, which may be a rename; stored objects lose the value, and manifests that set it are refused
    ");
    assert!(findings.iter().any(|finding| {
        finding.help.as_ref().is_some_and(|help| help.contains("renamed to `replicas`"))
    }));
}

#[test]
fn a_keyword_that_another_already_implied_is_safe() {
    assert_snapshot!(compare("type: string, pattern: '^a{1,5}$'", "type: string, pattern: '^a{1,5}$', maxLength: 5, minLength: 1"), @"
    note widened: `spec.x`: `minLength: 1` was added
    note widened: `spec.x`: `maxLength: 5` was added
    ");
    assert_snapshot!(compare("type: string, pattern: '^a{1,5}$'", "type: string, pattern: '^a{1,5}$', maxLength: 4"), @"error bound-tightened: `spec.x`: `maxLength: 4` was added; objects with a longer string are refused");
    assert_snapshot!(compare("type: string, pattern: '^(a|b)$'", "type: string, enum: [a, b]"), @r#"
    note widened: `spec.x`: `enum: ["a","b"]` was added
    note widened: `spec.x`: `pattern: ^(a|b)$` was removed
    "#);
    assert_snapshot!(compare("type: integer, anyOf: [{minimum: 5}, {enum: [1]}]", "type: integer, minimum: 1"), @"
    note widened: `spec.x`: `minimum: 1` was added
    warning validation-lost: `spec.x`: `anyOf` was removed; the server no longer checks this
    ");
}

#[test]
fn narrowing_to_int32_or_float_counts_unless_the_bounds_fit() {
    assert_snapshot!(compare("type: integer, format: int64", "type: integer, format: int32"), @"error format-narrowed: `spec.x`: `format` changed from `int64` to `int32`; Kubernetes 1.36 and later refuse values that do not fit `int32`");
    assert_snapshot!(compare("type: number, format: double", "type: number, format: float"), @"error format-narrowed: `spec.x`: `format` changed from `double` to `float`; Kubernetes 1.36 and later refuse values that do not fit `float`");
    let bounded =
        |format: &str| format!("type: integer, minimum: 0, maximum: 9000, format: {format}");
    assert_snapshot!(compare(&bounded("int64"), &bounded("int32")), @"note widened: `spec.x`: `format` changed from `int64` to `int32`");
}

#[test]
fn a_dropped_check_is_a_warning_and_a_looser_one_a_note() {
    assert_snapshot!(compare("type: string, maxLength: 5", "type: string"), @"warning validation-lost: `spec.x`: `maxLength: 5` was removed; the server no longer checks this");
    assert_snapshot!(compare("type: string, maxLength: 5", "type: string, maxLength: 6"), @"note widened: `spec.x`: `maxLength` changed from `5` to `6`");
    assert_snapshot!(compare("type: string, x-kubernetes-validations: [{rule: self == oldSelf}]", "type: string"), @"warning validation-lost: `spec.x`: the CEL rule `self == oldSelf` was removed; the server no longer checks this");
}

#[test]
fn a_cel_rule_is_safe_only_with_a_proof() {
    let object = |extra: &str, rules: &[&str]| {
        let rules: Vec<_> = rules.iter().map(|rule| serde_json::json!({ "rule": rule })).collect();
        let list = format!(
            "l: {{type: array, maxItems: 9, items: {{type: object, properties: {{a: {{type: integer}}{extra}}}}}}}"
        );
        format!(
            "type: object, properties: {{{list}, a: {{type: integer, maximum: 1000}}{extra}}}, x-kubernetes-validations: {}",
            Value::from(rules)
        )
    };
    for (old, new, is_safe) in [
        (&[][..], "!(has(self.a) && has(self.b))", true),
        (&[], "has(self.b) ? self.b > self.a : true", true),
        (&[], "self.?b.orValue(1) > 0", true),
        (&[], "!has(self.l) || self.l.all(i, !has(i.b) || i.b > i.a)", true),
        (&[], "!has(oldSelf.b) || has(self.b)", true),
        (&[], "!has(self.a) || self.a <= 1000", true),
        (&["!has(self.a) || self.a < 5"], "!has(self.a) || 9 >= self.a", true),
        (&["has(self.a) && self.a in [1, 2]"], "self.a in [1, 2, 3]", true),
        (&["self.a > 1 && self.a < 9"], "self.a > 1 || has(self.l)", true),
        (&[], "self.l.all(i, !has(i.b))", false),
        (&[], "has(self.a) || has(self.b)", false),
        (&[], "self.a <= 1000", false),
        (&[], "self.b > 0", false),
        (&["self.a < 9"], "self.a < 5", false),
        (&["self.a <= 9"], "self.a != 9", false),
        (&["self.a > 1 || self.a < -1"], "self.a > 1", false),
        (&["self.a == oldSelf.a && self.a > 0"], "self.a > 0", false),
    ] {
        let found = compare(&object("", old), &object(", b: {type: integer}", &[new]));
        assert_eq!(
            !found.contains("could not prove this safe"),
            is_safe,
            "{old:?} to {new}: {found}"
        );
    }
}

#[test]
fn a_value_lost_from_a_long_enum_is_found_and_witnessed() {
    let with = |last: u32| {
        crate::rules::testing::crd_with_field(&format!(
            "type: integer, enum: {:?}",
            Vec::from_iter(0..last)
        ))
    };
    let findings = super::compare_all(
        Servers::Default,
        &[&with(20_000)],
        &[&with(19_999)],
        &mut Operator::default(),
    );
    assert_snapshot!(lines(&findings), @"error enum-narrowed: `spec.x`: `enum` lost `19999`; objects with `19999` are refused");
    assert_eq!(findings[0].witness.as_ref().unwrap().object["spec"]["x"], 19_999);
}

#[test]
fn only_an_inclusive_bound_is_the_integer_types_own() {
    let help = |bound: &str| {
        let with = |more: &str| {
            crate::rules::testing::crd_with_field(&format!("type: integer, format: uint8{more}"))
        };
        super::compare(&with(""), &with(bound)).remove(0).help.unwrap()
    };
    assert!(help(", maximum: 255").contains("that of the integer type"));
    assert!(!help(", maximum: 255, exclusiveMaximum: true").contains("that of the integer type"));
    assert!(!help(", minimum: 0, exclusiveMinimum: true").contains("that of the integer type"));
}

#[test]
fn a_moved_webhook_is_not_called_harmless() {
    let with = |service: &str| {
        let mut crd = crate::rules::testing::crd_with_field("type: string").document;
        let client = serde_json::json!({ "service": { "name": service, "namespace": "n" } });
        crd["spec"]["conversion"] =
            serde_json::json!({ "strategy": "Webhook", "webhook": { "clientConfig": client } });
        Crd::new(crd, None)
    };
    assert_snapshot!(lines(&super::compare(&with("a"), &with("b"))), @r#"warning conversion-changed: the conversion webhook changed: `service.name` from `"a"` to `"b"`; whether it answers there is not checked, and conversions fail if it does not"#);
    assert_snapshot!(lines(&super::compare(&crate::rules::testing::crd_with_field("type: string"), &with("b"))), @"note conversion-changed: a conversion webhook was added");
}

/// The witness of each break, as its excerpt and its fate.
fn witnesses(old: &str, new: &str) -> String {
    let findings = super::compare_all(
        Servers::Default,
        &[&crd_with_field(old)],
        &[&crd_with_field(new)],
        &mut Operator::default(),
    );
    let breaks = findings.iter().filter(|finding| finding.severity == Severity::Error);
    let told = breaks.map(|finding| match &finding.witness {
        Some(witness) => format!("{}: {} {}\n", finding.what, witness.excerpt(), witness.fate),
        None => format!("{}: no witness\n", finding.what),
    });
    told.collect()
}

#[test]
fn a_rule_that_always_holds_does_not_get_the_witness_of_one_that_it_contains() {
    let rules = "[{rule: 'self % 2 == 0'}, {rule: 'self % 2 == 0 || self * 0 == 0'}]";
    assert_snapshot!(witnesses("type: integer", &format!("type: integer, x-kubernetes-validations: {rules}")), @"
    the CEL rule `self % 2 == 0 || self * 0 == 0` was added: no witness
    the CEL rule `self % 2 == 0` was added: with `spec.x: 1` can no longer be created
    ");
}

#[test]
fn the_witness_of_pruned_keys_loses_a_key() {
    let texts = "type: object, additionalProperties: {type: string}";
    let old = format!("type: object, default: {{}}, additionalProperties: {{{texts}}}");
    let new = format!("type: object, properties: {{oven.cfg: {{{texts}, default: {{}}}}}}");
    assert_snapshot!(witnesses(&old, &new), @r#"
    the default `{}` was removed: without `spec.x` gets nothing when it is created again
    the default `{}` was added: without `spec.x["oven.cfg"]` reads as `{}`
    `additionalProperties` was removed: with `spec.x.key: {"key":"a"}` loses the value
    "#);
}

#[test]
fn the_witness_of_a_removed_field_sets_it_even_if_it_had_a_default() {
    let old =
        "type: object, properties: {mode: {type: string, default: bake}, size: {type: string}}";
    assert_snapshot!(witnesses(old, "type: object, properties: {size: {type: string}}"), @r#"the field (string) was removed: with `spec.x.mode: "a"` loses the value"#);
}

#[test]
fn a_removed_webhook_is_a_break_only_if_the_versions_treat_objects_differently() {
    let removal = |key: &str, value: Value| {
        let mut new = crd_with_field("type: string").document;
        let mut second = new["spec"]["versions"][0].clone();
        (second["name"], second["storage"]) = ("v2".into(), false.into());
        FieldPath::dotted(key).set(&mut second["schema"]["openAPIV3Schema"], Some(value));
        new["spec"]["versions"].as_array_mut().unwrap().push(second);
        let mut old = new.clone();
        old["spec"]["conversion"] = serde_json::json!({ "strategy": "Webhook" });
        super::compare(&Crd::new(old, None), &Crd::new(new, None))[0].rule.id
    };
    assert_eq!(removal("properties.spec.description", "Another.".into()), "documentation-changed");
    assert_eq!(
        removal("properties.spec.properties.x.title", "Another".into()),
        "documentation-changed"
    );
    assert_eq!(removal("x-kubernetes-preserve-unknown-fields", true.into()), "conversion-removed");
    assert_eq!(removal("required", vec!["spec"].into()), "conversion-removed");
}

#[test]
fn a_message_shows_the_part_that_changed() {
    let with_column = |column: Value| {
        let mut document = crd_with_field("type: string").document;
        document["spec"]["versions"][0]["additionalPrinterColumns"] = vec![column].into();
        Crd::new(document, None)
    };
    let [old, new] = ["string", "integer"]
        .map(|kind| with_column(serde_json::json!({ "name": "Heat", "type": kind })));
    assert_snapshot!(lines(&super::compare(&old, &new)), @r#"note documentation-changed: the printer column `Heat` changed: `type` from `"string"` to `"integer"`"#);

    let with_default = |more: &str| {
        let padding = "a".repeat(200);
        format!(
            "type: object, x-kubernetes-preserve-unknown-fields: true, default: {{pad: {padding}, {more}}}"
        )
    };
    assert_snapshot!(compare(&with_default("zone: north"), &with_default("extra: null, zone: south")), @r#"error default-changed: `spec.x`: the default changed: `zone` from `"north"` to `"south"`, `extra` from none to `null`; manifests that leave the field out get another value"#);
    assert_snapshot!(compare(&with_default("zones: [a, b]"), &with_default("zones: [a, c]")), @r#"error default-changed: `spec.x`: the default changed: `zones[1]` from `"b"` to `"c"`; manifests that leave the field out get another value"#);
}

#[test]
fn old_rules_are_facts_for_every_kind_of_constraint() {
    let worst = |old_rule: &str, new_field: &str, new_holder: &str| {
        let with = |field: &str, holder: &str| {
            let fields =
                "'n': {type: integer}, s: {type: string}, l: {type: array, items: {type: integer}}";
            let mut document = crd_with_field(&format!("type: object, properties: {{{fields}}}, x-kubernetes-validations: [{{rule: {old_rule:?}}}], {holder}")).document;
            if let Some((path, value)) = field.split_once('=') {
                let fields = &mut document["spec"]["versions"][0]["schema"]["openAPIV3Schema"]["properties"]
                    ["spec"]["properties"]["x"]["properties"];
                FieldPath::dotted(path).set(fields, Some(serde_json::from_str(value).unwrap()));
            }
            Crd::new(document, None)
        };
        super::compare(&with("", ""), &with(new_field, new_holder))
            .iter()
            .map(|finding| finding.severity)
            .min()
            .unwrap()
    };
    for (rule, safe, breaking) in [
        ("!has(self.n) || self.n < 10", "n.maximum=9", "n.maximum=8"),
        ("!has(self.s) || self.s in ['a', 'b']", r#"s.enum=["a","b"]"#, r#"s.enum=["a"]"#),
        ("!has(self.s) || self.s.startsWith('ab')", r#"s.pattern="^a""#, r#"s.pattern="^abc""#),
        ("!has(self.l) || size(self.l) > 1", "l.minItems=2", "l.minItems=3"),
        ("!has(self.l) || self.l.all(i, i > 0)", "l.items.minimum=1", "l.items.minimum=2"),
        (
            "!has(self.n) || self.n > 5",
            r#"n.x-kubernetes-validations=[{"rule":"self > 0"}]"#,
            r#"n.x-kubernetes-validations=[{"rule":"self > 6"}]"#,
        ),
    ] {
        assert_eq!(
            [worst(rule, safe, ""), worst(rule, breaking, "")],
            [Severity::Note, Severity::Error],
            "{rule}"
        );
    }
    assert_eq!(worst("has(self.s)", "", "required: [s]"), Severity::Note);
    assert_eq!(worst("has(self.s) || has(self.l)", "", "required: [s]"), Severity::Error);
}

#[test]
fn a_check_that_moves_into_a_rule_is_not_lost() {
    let as_a_rule = |pattern: &str| {
        format!("type: string, x-kubernetes-validations: [{{rule: \"self.matches('{pattern}')\"}}]")
    };
    assert!(
        !compare("type: string, pattern: '^a+$'", &as_a_rule("^a+$")).contains("validation-lost")
    );
    assert!(compare("type: string, pattern: '^a+$'", &as_a_rule("^a")).contains("validation-lost"));
}

#[test]
fn a_rule_that_always_holds_can_still_cost_too_much() {
    let list = |max: u32| {
        format!("type: array, maxItems: {max}, items: {{type: integer, minimum: 0, maximum: 9}}")
    };
    let with_rule = |max| {
        list(max) + ", x-kubernetes-validations: [{rule: 'self.all(a, self.all(b, a + b < 20))'}]"
    };
    assert_snapshot!(witnesses(&list(20), &with_rule(20)), @"");
    assert!(witnesses(&list(700), &with_rule(700)).ends_with("can no longer be updated\n"));
}

#[test]
fn a_type_at_many_deep_paths_gets_a_witness_at_each() {
    let with = |leaf: &str| {
        let one_of = "x-kubernetes-validations: [{rule: '[has(self.a), has(self.b), has(self.c)].filter(x, x).size() == 1'}]";
        let union = |inner: String| {
            format!(
                "{{type: object, properties: {{a: {inner}, b: {inner}, c: {inner}}}, {one_of}}}"
            )
        };
        let targets = "{type: array, minItems: 1, maxItems: 4, x-kubernetes-validations: [{rule: \"self.all(t, t.kind == 'Oven' && t.group == 'kitchen')\"}], \
            items: {type: object, required: [kind, group], properties: {kind: {type: string, maxLength: 9}, group: {type: string, maxLength: 9}}}}";
        let tree = (0..4).fold(leaf.to_owned(), |inner, _| union(inner));
        format!(
            "type: object, properties: {{targets: {targets}, tree: {tree}}}, x-kubernetes-validations: [{{rule: has(self.targets)}}]"
        )
    };
    let found = witnesses(&with("{type: string}"), &with("{type: string, maxLength: 3}"));
    assert_eq!((found.lines().count(), found.matches("no witness").count()), (81, 0));
}
