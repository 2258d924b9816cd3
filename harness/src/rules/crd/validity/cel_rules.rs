//! `x-kubernetes-validations`: each rule must compile and stay within the server's budget.

use super::{KEY_DROPPED, NOT_CHECKED, resolve};
use crate::{
    diagnostic::{Fact, Findings, rules},
    model::{
        cel::{self, CompileError, Declared, Expected, MAX_REQUEST_BYTES},
        crd::{Additional, CelRule, FieldPath, ListType, Schema, Step, Type},
        server::{Feature, Server},
    },
    support::prose,
};

rules! { Validity;
    INVALID_CEL "invalid-cel" Error {
        "A CEL rule does not compile, or its options are not allowed",
        "The server refuses the CRD, so nobody can install the operator.",
        "correct the rule; it sees fields by their serialized names, not their Rust names",
    }
    CEL_TOO_COSTLY "cel-too-costly" Error {
        "A CEL rule's estimated cost is over the server's budget",
        "Where a list, map or string has no bound, the server assumes that it fills a 3 MiB request. It refuses the \
         CRD, so nobody can install the operator.",
        "bound what the rule reads and the lists around it, with `#[schemars(length(max = ..))]`",
    }
}

const RULE_BUDGET: u64 = 10_000_000;
const SCHEMA_BUDGET: u64 = 100_000_000;
/// Past this many times the budget, the exact cost tells a reader nothing.
const FAR_OVER: u64 = 100;

pub fn check(server: Server, root: &Schema, out: &mut Findings) {
    let mut costs = Vec::new();
    node(
        root,
        &Position { server, path: FieldPath::root(), repeats: Some(1), has_old_self: true },
        &mut costs,
        out,
    );
    let total = costs.iter().copied().fold(0, u64::saturating_add);
    // An expression that is over budget by itself has its own finding.
    if total > SCHEMA_BUDGET && costs.iter().all(|cost| *cost <= RULE_BUDGET) {
        out.add_whole(
            &CEL_TOO_COSTLY,
            format!("all the rules together {}", over(total, SCHEMA_BUDGET)),
        );
    }
}

struct Position {
    server: Server,
    path: FieldPath,
    /// How many values of this node an object can hold; `None` without a bound.
    repeats: Option<u64>,
    /// Whether the server can match a value here with its stored self.
    has_old_self: bool,
}

/// Adds the cost of each expression here and below to `costs`.
fn node(schema: &Schema, at: &Position, costs: &mut Vec<u64>, out: &mut Findings) {
    if !schema.rules.is_empty() {
        let is_resource = at.path.is_root() && schema.kind == Some(Type::Object);
        match if is_resource {
            Some(Declared::resource(schema, at.server))
        } else {
            Declared::of(schema, at.server)
        } {
            Some(subject) => {
                for rule in &schema.rules {
                    check_rule(rule, schema, &subject, at, costs, out);
                }
            }
            None => {
                _ = out.add(
                    &INVALID_CEL,
                    &at.path,
                    "a rule cannot be attached to a value that has no type",
                )
            }
        }
    }
    let elements = match schema.kind {
        Some(Type::Array) => schema.item_count.max,
        Some(Type::Object) if schema.additional != Additional::Unset => schema.property_count.max,
        _ => Some(1),
    };
    let repeats = at
        .repeats
        .zip(elements)
        .map(|(outer, own)| outer.saturating_mul(own.max(0).unsigned_abs()));
    for (step, child) in schema.children() {
        let has_old_self =
            at.has_old_self && (step != Step::Items || schema.is_list_of(ListType::Map));
        node(
            child,
            &Position { server: at.server, path: at.path.then(step), repeats, has_old_self },
            costs,
            out,
        );
    }
}

fn check_rule(
    rule: &CelRule,
    schema: &Schema,
    subject: &Declared,
    at: &Position,
    costs: &mut Vec<u64>,
    out: &mut Findings,
) {
    let quoted = |source: &str| format!("`{}`", prose::shorten(source, 100));
    if let Some(problem) = options(rule, schema, at) {
        out.add(&INVALID_CEL, &at.path, format!("the rule {} {problem}", quoted(&rule.rule)))
            .about(Fact::Expression(
                rule.rule.clone(),
                Err(CompileError::Invalid(problem.to_owned())),
            ));
        return;
    }
    if rule.optional_old_self.is_some() && !at.server.has(Feature::OptionalOldSelf) {
        let since = Feature::OptionalOldSelf.since();
        let what = format!(
            "`optionalOldSelf` of the rule {} is dropped, since it needs Kubernetes {since}",
            quoted(&rule.rule)
        );
        out.add(&KEY_DROPPED, &at.path, what)
            .harm("the rule does not run when an object is created");
    }
    let repeats = at.repeats.unwrap_or(MAX_REQUEST_BYTES / (subject.min_bytes + 1));
    let expressions = [
        ("rule", &rule.rule, Expected::Bool, repeats),
        ("messageExpression", &rule.message_expression, Expected::String, 1),
    ];
    for (noun, source, expected, repeats) in
        expressions.into_iter().filter(|(_, source, ..)| !source.is_empty())
    {
        let what = format!("the {noun} {}", quoted(source));
        let outcome = cel::compile(at.server, source, rule, subject, expected)
            .map(|cost| cost.saturating_mul(repeats));
        costs.extend(outcome.as_ref().ok());
        let finding = match &outcome {
            Ok(cost) if *cost <= RULE_BUDGET => continue,
            Ok(cost) => out.add(
                &CEL_TOO_COSTLY,
                &at.path,
                format!("{what} may {}", over(*cost, RULE_BUDGET)),
            ),
            Err(CompileError::Invalid(cause)) => {
                out.add(&INVALID_CEL, &at.path, format!("{what} does not compile: {cause}"))
            }
            Err(CompileError::NotChecked(cause)) => {
                out.add(&NOT_CHECKED, &at.path, format!("{what} was not checked: {cause}"))
            }
        };
        finding.about(Fact::Expression(
            source.clone(),
            outcome.map(|cost| cost.min(FAR_OVER * RULE_BUDGET)),
        ));
    }
}

fn options(rule: &CelRule, schema: &Schema, at: &Position) -> Option<&'static str> {
    const REASONS: [&str; 4] =
        ["FieldValueInvalid", "FieldValueForbidden", "FieldValueRequired", "FieldValueDuplicate"];
    let is_blank = |text: &str| !text.is_empty() && text.trim().is_empty();
    let has_line_break = |text: &str| text.trim().contains(['\n', '\r']);
    let uses_old_self = cel::is_transition_rule(rule);
    let flaws = [
        (rule.rule.trim().is_empty(), "is empty"),
        (is_blank(&rule.message) || is_blank(&rule.message_expression), "has a blank message"),
        (has_line_break(&rule.message), "has a line break in its message"),
        (
            has_line_break(&rule.rule) && rule.message.is_empty(),
            "has a line break, so it needs a `message`",
        ),
        (
            rule.reason.as_deref().is_some_and(|reason| !REASONS.contains(&reason)),
            "has an unknown `reason`",
        ),
        (
            resolve(&rule.field_path, schema).is_none(),
            "has a `fieldPath` that is not in the schema",
        ),
        (
            uses_old_self && !at.has_old_self,
            "uses `oldSelf` inside a list that is not of type `map`, where items have no stored self",
        ),
        (
            rule.optional_old_self.is_some()
                && at.server.has(Feature::OptionalOldSelf)
                && !uses_old_self
                && cel::parse(&rule.rule).is_ok(),
            "sets `optionalOldSelf` without using `oldSelf`",
        ),
    ];
    flaws.into_iter().find(|(found, _)| *found).map(|(_, problem)| problem)
}

fn over(cost: u64, budget: u64) -> String {
    match cost as f64 / budget as f64 {
        factor if factor > FAR_OVER as f64 => {
            format!("cost more than {FAR_OVER} times the server's budget")
        }
        factor => format!("cost {factor:.2} times the server's budget"),
    }
}
