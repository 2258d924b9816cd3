//! CEL as kube-apiserver has it for validation rules: syntax, types, estimated cost and evaluation.
//!
//! It knows schemas, and nothing of findings.

mod ast;
mod calendar;
mod canonical;
mod check;
mod cost;
mod eval;
mod functions;
mod guards;
mod kubernetes;
mod lex;
mod parse;
mod prove;
mod quantity;
mod signatures;
mod template;
mod types;
mod value;

use std::{cell::RefCell, collections::HashMap, rc::Rc};

use serde_json::Value;

use super::server::{Feature, Server};
use crate::model::crd::{CelRule, Schema};

pub use ast::{Expr, Literal};
pub use canonical::{canonical, vocabulary};
pub use check::Expected;
pub use guards::{unguarded_reads, with_guards};
pub use prove::{Premises, Want, counterexamples, proves, proves_below};
pub use types::{Declared, MAX_REQUEST_BYTES, unescape};
pub use value::Fault;

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum CompileError {
    /// The server refuses the expression, for this reason.
    Invalid(String),
    /// We cannot tell, for this reason.
    NotChecked(String),
}

/// Parses an expression, once for each text.
pub fn parse(source: &str) -> Result<Rc<Expr>, CompileError> {
    thread_local! {
        static PARSED: RefCell<HashMap<String, Result<Rc<Expr>, CompileError>>> = RefCell::default();
    }
    PARSED.with_borrow_mut(|parsed| match parsed.get(source) {
        Some(known) => known.clone(),
        None => {
            parsed.entry(source.to_owned()).or_insert(parse::parse(source).map(Rc::new)).clone()
        }
    })
}

/// Type-checks an expression on `subject`, and returns the server's estimate of its worst cost.
pub fn compile(
    server: Server,
    source: &str,
    rule: &CelRule,
    subject: &Declared,
    expected: Expected,
) -> Result<u64, CompileError> {
    let expr = parse(source)?;
    let checked =
        check::check(server, &expr, subject, has_optional_old_self(server, rule), expected)?;
    if checked.has_unknown_cost {
        return Err(CompileError::NotChecked(
            "the cost of its list functions is not modelled".into(),
        ));
    }
    Ok(cost::estimate(server, &expr, &checked, subject))
}

/// Whether the rule compiles, and has that call, which no server can run.
pub fn calls_duration_of_int(server: Server, rule: &CelRule, schema: &Schema) -> bool {
    let check = || {
        let (expr, subject) = (parse(&rule.rule).ok()?, Declared::of(schema, server)?);
        check::check(server, &expr, &subject, has_optional_old_self(server, rule), Expected::Bool)
            .ok()
    };
    rule.rule.contains("duration") && check().is_some_and(|checked| checked.calls_duration_of_int)
}

fn has_optional_old_self(server: Server, rule: &CelRule) -> bool {
    rule.runs_without_old_self() && server.has(Feature::OptionalOldSelf)
}

pub fn is_transition_rule(rule: &CelRule) -> bool {
    rule.rule.contains("oldSelf") && parse(&rule.rule).is_ok_and(|expr| expr.uses("oldSelf"))
}

/// Whether `value` satisfies the rule.
/// A transition rule holds where there is no `old` value to compare with.
pub fn holds(
    server: Server,
    rule: &CelRule,
    schema: &Schema,
    value: &Value,
    old: Option<&Value>,
) -> Result<bool, Fault> {
    let expr = parse(&rule.rule)
        .map_err(|_| Fault::Unsupported("a rule that could not be parsed".into()))?;
    holds_as(server, rule, &expr, schema, value, old)
}

/// As `holds`, with another expression in the rule's place.
pub fn holds_as(
    server: Server,
    rule: &CelRule,
    expr: &Expr,
    schema: &Schema,
    value: &Value,
    old: Option<&Value>,
) -> Result<bool, Fault> {
    let convert = |json| value::Val::from_json(json, schema);
    let mut variables = Vec::new();
    if is_transition_rule(rule) {
        variables.push(match old.map(convert) {
            old if has_optional_old_self(server, rule) => ("oldSelf", value::Val::optional(old)),
            Some(old) => ("oldSelf", old),
            None => return Ok(true),
        });
    }
    variables.push(("self", convert(value)));
    eval::evaluate(server, expr, variables)?.as_bool()
}

/// Whether the server's own estimate lets the rule cost more than it allows for one value.
pub fn may_be_too_costly(rule: &CelRule, schema: &Schema) -> bool {
    let estimate =
        |subject| compile(Server::default(), &rule.rule, rule, &subject, Expected::Bool).ok();
    Declared::of(schema, Server::default())
        .and_then(estimate)
        .is_some_and(|cost| cost > eval::COST_LIMIT as u64)
}

pub fn is_too_costly(rule: &CelRule, schema: &Schema, value: &Value) -> bool {
    matches!(holds(Server::default(), rule, schema, value, None), Err(Fault::Error(why)) if *why == *eval::TOO_COSTLY)
}

/// The patterns that the node's rules ask of every string, as in `self.matches('^a+$')`.
pub fn required_patterns(schema: &Schema) -> Vec<String> {
    let mut patterns = Vec::new();
    for expr in schema.rules.iter().filter_map(|rule| parse(&rule.rule).ok()) {
        for conjunct in expr.conjuncts() {
            if let Expr::Call { function, args, .. } = conjunct
                && let [Expr::Name(subject), Expr::Literal(Literal::String(pattern))] = &args[..]
                && (function.as_str(), subject.as_str()) == ("matches", "self")
            {
                patterns.push(pattern.clone());
            }
        }
    }
    patterns
}

#[cfg(test)]
mod tests;
