//! CEL as kube-apiserver 1.34 has it for validation rules: syntax, types, estimated cost and evaluation.
//!
//! It knows schemas, and nothing of findings.

mod ast;
mod check;
mod cost;
mod eval;
mod functions;
mod guards;
mod kubernetes;
mod lex;
mod parse;
mod prove;
mod signatures;
mod template;
mod types;
mod value;

use std::{cell::RefCell, collections::HashMap, rc::Rc};

use serde_json::Value;

use crate::model::crd::{CelRule, Schema};

pub use ast::{Expr, Literal};
pub use check::Expected;
pub use guards::unguarded_reads;
pub use prove::{Premises, proves};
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
    source: &str,
    rule: &CelRule,
    subject: &Declared,
    expected: Expected,
) -> Result<u64, CompileError> {
    let expr = parse(source)?;
    let checked = check::check(&expr, subject, rule.runs_without_old_self(), expected)?;
    Ok(cost::estimate(&expr, &checked, subject))
}

pub fn is_transition_rule(rule: &CelRule) -> bool {
    parse(&rule.rule).is_ok_and(|expr| expr.uses("oldSelf"))
}

/// Whether `value` satisfies the rule. A transition rule holds where there is no `old` value to compare with.
pub fn holds(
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
            old if rule.runs_without_old_self() => ("oldSelf", value::Val::optional(old)),
            Some(old) => ("oldSelf", old),
            None => return Ok(true),
        });
    }
    variables.push(("self", convert(value)));
    eval::evaluate(&expr, variables)?.as_bool()
}

mod calendar;
#[cfg(test)]
mod tests;
