//! Runs an expression: names, fields, logic and macros. Functions are in `functions` and `kubernetes`.

use super::{
    ast::{Access, Element, Expr, Loop, LoopKind},
    functions,
    types::unescape,
    value::{Fault, Outcome, Val, fail, type_named},
};

/// About the server's own budget for one rule.
const MAX_STEPS: usize = 2_000_000;

pub fn evaluate<'a>(expr: &'a Expr, variables: Vec<(&'a str, Val)>) -> Outcome {
    let mut evaluator = Evaluator { variables, steps: 0 };
    let outcome = evaluator.eval(expr);
    evaluator.spend(0).and(outcome)
}

struct Evaluator<'a> {
    variables: Vec<(&'a str, Val)>,
    steps: usize,
}

impl<'a> Evaluator<'a> {
    fn eval(&mut self, expr: &'a Expr) -> Outcome {
        self.spend(1)?;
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
        if self.steps > MAX_STEPS {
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
                let args = args.iter().map(|arg| self.eval(arg)).collect::<Outcome<Vec<_>>>()?;
                let result = functions::call(function, &args)?;
                if matches!(function, "+" | "replace" | "join") {
                    // What grows is charged by its size, so that a rule cannot double a value without end.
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
        let (outer, first) = (self.variables.len(), values[0].clone());
        self.variables.extend(it.variables.iter().map(String::as_str).zip(values));
        let kept = it.filter.as_ref().map_or(Ok(true), |filter| self.eval(filter)?.as_bool());
        let body = kept.and_then(|kept| kept.then(|| self.eval(&it.body)).transpose());
        self.variables.truncate(outer);
        Ok(body?.map(|body| (first, body)))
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
        Val::Object(fields) if field.contains("__") => fields.get(&unescape(field)),
        Val::Object(fields) => fields.get(field),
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
