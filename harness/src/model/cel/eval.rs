//! Runs an expression: names, fields, logic and macros.
//! Functions are in `functions` and `kubernetes`.

use super::{
    ast::{Access, Element, Expr, Loop, LoopKind},
    functions,
    types::unescape,
    value::{Fault, Outcome, Val, fail, type_named},
};
use crate::model::server::{Feature, Server};

/// A guard against rules that do much at no cost.
const MAX_STEPS: usize = 5_000_000;
/// The server stops a rule that has cost more.
pub const COST_LIMIT: usize = 1_000_000;
pub const TOO_COSTLY: &str = "it costs more than the server allows one rule";
/// We count no more than the server does, and somewhat less for some functions.
const SURELY_AFFORDABLE: usize = COST_LIMIT / 10 * 7;

pub fn evaluate<'a>(server: Server, expr: &'a Expr, variables: Vec<(&'a str, Val)>) -> Outcome {
    let mut evaluator = Evaluator { server, variables, steps: 0, cost: 0 };
    let outcome = evaluator.eval(expr);
    evaluator.spend(0)?;
    if evaluator.cost > SURELY_AFFORDABLE {
        return Err(Fault::Unsupported(
            "the exact cost of a rule that is close to the server's limit".into(),
        ));
    }
    outcome
}

struct Evaluator<'a> {
    variables: Vec<(&'a str, Val)>,
    steps: usize,
    cost: usize,
    server: Server,
}

impl<'a> Evaluator<'a> {
    fn eval(&mut self, expr: &'a Expr) -> Outcome {
        self.cost += usize::from(matches!(expr, Expr::Name(_) | Expr::Select { .. }));
        self.spend(1)?;
        match self.value_of(expr)? {
            Val::Undecodable(format) => fail(format!("CEL cannot decode this `{format}`")),
            value => Ok(value),
        }
    }

    fn value_of(&mut self, expr: &'a Expr) -> Outcome {
        match expr {
            Expr::Literal(literal) => Ok(Val::from_literal(literal)),
            Expr::Name(name) => {
                match self.variables.iter().rev().find(|(variable, _)| variable == name) {
                    Some((_, value)) => Ok(value.clone()),
                    None => type_named(name)
                        .map(Val::Type)
                        .ok_or_else(|| Fault::Unsupported(format!("the name `{name}`"))),
                }
            }
            Expr::Select { operand, field, access } => match self.eval(operand) {
                Ok(operand) => select(&operand, field, *access),
                Err(fault) => {
                    expr.dotted().and_then(|name| type_named(&name)).map(Val::Type).ok_or(fault)
                }
            },
            Expr::Has { operand, field } => Ok(Val::Bool(matches!(
                select(&self.eval(operand)?, field, Access::Optional)?,
                Val::Optional(Some(_))
            ))),
            Expr::Call { function, args, .. } => self.call(function, args),
            Expr::List(entries) => {
                Ok(Val::list(self.entries(entries)?.into_iter().map(|(_, value)| value)))
            }
            Expr::Map(entries) => Ok(Val::Map(self.entries(entries)?.into())),
            Expr::Loop(it) => self.comprehension(it),
        }
    }

    fn spend(&mut self, steps: usize) -> Outcome<()> {
        self.steps += steps;
        if self.cost > COST_LIMIT {
            fail(TOO_COSTLY)
        } else if self.steps > MAX_STEPS {
            Err(Fault::Unsupported("a rule that runs too long".into()))
        } else {
            Ok(())
        }
    }

    fn call(&mut self, function: &str, args: &'a [Expr]) -> Outcome {
        match (function, args) {
            ("&&" | "||", _) => decide(function == "||", args.iter().map(|arg| self.eval(arg))),
            ("?:", [condition, then, otherwise]) => {
                let branch = if self.eval(condition)?.as_bool()? { then } else { otherwise };
                self.eval(branch)
            }
            ("or" | "orValue", [optional, fallback]) => match self.eval(optional)? {
                Val::Optional(Some(value)) if function == "orValue" => Ok(Val::clone(&value)),
                Val::Optional(None) => self.eval(fallback),
                present => Ok(present),
            },
            _ => {
                let exprs = args;
                let args = exprs.iter().map(|arg| self.eval(arg)).collect::<Outcome<Vec<_>>>()?;
                self.cost += cost_of_call(function, &args, exprs);
                if is_past_the_end(function, &args) && !self.server.has(Feature::LenientOffsets) {
                    return fail(format!("`{function}` got an offset past the end"));
                }
                let result = functions::call(function, &args)?;
                if matches!(function, "+" | "replace" | "join") {
                    // What grows is charged by its size, so that a rule cannot double a value
                    // without end.
                    self.spend(result.size().unwrap_or(0) / 4)?;
                }
                Ok(result)
            }
        }
    }

    fn entries(&mut self, entries: &'a [Element]) -> Outcome<Vec<(Val, Val)>> {
        let mut values = Vec::new();
        for entry in entries {
            let key = entry.key.as_ref().map_or(Ok(Val::Null), |key| self.eval(key))?;
            match self.eval(&entry.value)? {
                Val::Optional(inner) if entry.optional => {
                    values.extend(inner.map(|value| (key, Val::clone(&value))))
                }
                value => values.push((key, value)),
            }
        }
        Ok(values)
    }

    fn comprehension(&mut self, it: &'a Loop) -> Outcome {
        let rounds: Vec<[Val; 2]> = match self.eval(&it.range)? {
            Val::List { items, .. } if it.variables.len() == 1 => {
                items.iter().map(|v| [v.clone(), Val::Null]).collect()
            }
            Val::List { items, .. } => {
                (0..).zip(items.iter()).map(|(i, item)| [Val::Int(i), item.clone()]).collect()
            }
            Val::Map(entries) => {
                entries.iter().map(|(key, value)| [key.clone(), value.clone()]).collect()
            }
            Val::Optional(inner) => {
                inner.iter().map(|value| [Val::clone(value), Val::Null]).collect()
            }
            other => return fail(format!("a macro cannot go over {}", other.type_name())),
        };
        let mut results =
            rounds.into_iter().filter_map(|values| self.round(it, values).transpose());
        let body = |result: Outcome<(Val, Val)>| result.map(|(_, body)| body);
        match it.kind {
            LoopKind::All | LoopKind::Exists => {
                decide(it.kind == LoopKind::Exists, results.map(body))
            }
            LoopKind::ExistsOne => {
                let matches = results
                    .map(|result| Ok(usize::from(body(result)?.as_bool()?)))
                    .sum::<Outcome<usize>>()?;
                Ok(Val::Bool(matches == 1))
            }
            LoopKind::ToList => results.map(body).collect::<Outcome<Vec<_>>>().map(Val::list),
            LoopKind::ToMap => results.collect::<Outcome<_>>().map(Val::Map),
            LoopKind::ToMapEntries => merge_maps(results.map(body)),
            LoopKind::OptMap => results.next().map(body).transpose().map(Val::optional),
            LoopKind::OptFlatMap => results.next().map_or(Ok(Val::Optional(None)), body),
        }
    }

    /// The first variable and the body's value, unless the filter leaves this round out.
    fn round(&mut self, it: &'a Loop, values: [Val; 2]) -> Outcome<Option<(Val, Val)>> {
        // Each round reads the accumulator, and `all` and `exists` test it first.
        self.cost += if matches!(it.kind, LoopKind::All | LoopKind::Exists) { 3 } else { 1 };
        let (outer, first) = (self.variables.len(), values[0].clone());
        self.variables.extend(it.variables.iter().map(String::as_str).zip(values));
        let kept = it.filter.as_ref().map_or(Ok(true), |filter| self.eval(filter)?.as_bool());
        let body = kept.and_then(|kept| kept.then(|| self.eval(&it.body)).transpose());
        self.variables.truncate(outer);
        Ok(body?.map(|body| (first, body)))
    }
}

fn cost_of_call(function: &str, args: &[Val], exprs: &[Expr]) -> usize {
    let size = |index: usize| match args.get(index) {
        Some(Val::Object(_)) | None => 1,
        Some(value) => value.size().unwrap_or(1),
    };
    let scan = |size: usize| size.div_ceil(10);
    match (function, args) {
        // The server turns a literal list into a set beforehand.
        ("in", [_, Val::List { .. }]) if matches!(exprs[1], Expr::List(_)) => 0,
        ("in", [_, Val::List { .. }]) => size(1),
        ("==" | "!=" | "<" | "<=" | ">" | ">=", _) => scan(size(0).min(size(1))),
        ("matches" | "find" | "findAll", _) => scan(size(0) + 1) * size(1).div_ceil(4),
        ("contains", _) => scan(size(0)) * scan(size(1)),
        ("sets.contains" | "sets.intersects" | "sets.equivalent", _) => size(0) * size(1),
        ("lowerAscii" | "upperAscii" | "substring" | "trim" | "split" | "replace", _) => {
            scan(size(0))
        }
        _ => 1,
    }
}

fn is_past_the_end(function: &str, args: &[Val]) -> bool {
    match (function, args) {
        ("indexOf" | "lastIndexOf", [text @ Val::Str(_), Val::Str(part), Val::Int(offset)]) => {
            !part.is_empty() && usize::try_from(*offset).ok() >= text.size()
        }
        _ => false,
    }
}

/// `||` and `&&`: a deciding operand wins even over another's error.
fn decide(deciding: bool, operands: impl Iterator<Item = Outcome>) -> Outcome {
    let mut worst = None;
    for operand in operands {
        match operand.and_then(|value| value.as_bool()) {
            Ok(value) if value == deciding => return Ok(Val::Bool(deciding)),
            Err(fault) if !matches!(worst, Some(Fault::Unsupported(_))) => worst = Some(fault),
            _ => {}
        }
    }
    worst.map_or(Ok(Val::Bool(!deciding)), Err)
}

fn select(operand: &Val, field: &str, access: Access) -> Outcome {
    let found = match operand {
        // A field that is null counts as absent.
        Val::Object(fields) => {
            let found =
                if field.contains("__") { fields.get(&unescape(field)) } else { fields.get(field) };
            found.filter(|value| !matches!(value, Val::Null))
        }
        Val::Map(entries) => entries
            .iter()
            .find(|(key, _)| matches!(key, Val::Str(key) if **key == *field))
            .map(|e| &e.1),
        Val::Optional(Some(inner)) => return select(inner, field, Access::Optional),
        Val::Optional(None) => return Ok(operand.clone()),
        _ => None,
    };
    match found.cloned() {
        found if access == Access::Optional => Ok(Val::optional(found)),
        Some(value) => Ok(value),
        None => fail(format!("no such key: {field}")),
    }
}

fn merge_maps(maps: impl Iterator<Item = Outcome>) -> Outcome {
    let mut merged: Vec<(Val, Val)> = Vec::new();
    for map in maps {
        let Val::Map(entries) = map? else { return fail("`transformMapEntry` needs maps") };
        if entries.iter().any(|(key, _)| merged.iter().any(|(seen, _)| seen == key)) {
            return fail("`transformMapEntry` made the same key twice");
        }
        merged.extend(entries.iter().cloned());
    }
    Ok(Val::Map(merged.into()))
}
