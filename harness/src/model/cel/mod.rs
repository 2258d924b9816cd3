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
pub use guards::unguarded_reads;
pub use prove::{Premises, Want, counterexamples, proves};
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

fn has_optional_old_self(server: Server, rule: &CelRule) -> bool {
    rule.runs_without_old_self() && server.has(Feature::OptionalOldSelf)
}

pub fn is_transition_rule(rule: &CelRule) -> bool {
    parse(&rule.rule).is_ok_and(|expr| expr.uses("oldSelf"))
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
    let convert = |json| value::Val::from_json(json, schema);
    let mut variables = Vec::new();
    if expr.uses("oldSelf") {
        variables.push(match old.map(convert) {
            old if has_optional_old_self(server, rule) => ("oldSelf", value::Val::optional(old)),
            Some(old) => ("oldSelf", old),
            None => return Ok(true),
        });
    }
    variables.push(("self", convert(value)));
    eval::evaluate(server, &expr, variables)?.as_bool()
}

#[cfg(test)]
mod tests;
