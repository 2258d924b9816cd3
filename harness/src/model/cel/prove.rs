//! Proves that a rule holds for every value that an older schema admitted.
//!
//! It is sound and far from complete: `false` means only that no proof was found.

use std::cell::Cell;

use serde_json::Value;

use super::{
    ast::{Access, Element, Expr, Literal, Loop, LoopKind},
    eval,
    types::unescape,
    value::Val,
};
use crate::model::crd::{Additional, CelRule, Schema, Type};

const MAX_STEPS: usize = 20_000;

pub struct Premises<'a> {
    /// What the values satisfied.
    pub old: &'a Schema,
    /// What defaults them before the rule runs.
    pub new: &'a Schema,
    pub rules: &'a [CelRule],
}

pub fn proves(premises: &Premises, goal: &CelRule) -> bool {
    let Ok(expr) = super::parse(&goal.rule) else { return false };
    let is_transition = expr.uses("oldSelf");
    // A premise counts only if the server checked it whenever it will check the goal.
    let applies = |rule: &&CelRule| {
        !super::is_transition_rule(rule)
            || (is_transition && rule.runs_without_old_self() == goal.runs_without_old_self())
    };
    let subject = Some(Node { old: premises.old, new: premises.new });
    let scope = vec![
        ("self".to_owned(), subject),
        ("oldSelf".to_owned(), subject.filter(|_| !goal.runs_without_old_self())),
    ];
    let prover = Prover { scope, steps: &Cell::new(0) };
    let parsed =
        premises.rules.iter().filter(applies).filter_map(|rule| super::parse(&rule.rule).ok());
    let facts: Vec<_> = parsed.map(|fact| prover.simplify(&fact)).collect();
    prover.follows(&facts, &prover.simplify(&expr))
}

#[derive(Clone, Copy)]
struct Node<'a> {
    old: &'a Schema,
    new: &'a Schema,
}

#[derive(Clone)]
struct Prover<'a> {
    scope: Vec<(String, Option<Node<'a>>)>,
    steps: &'a Cell<usize>,
}

impl<'a> Prover<'a> {
    fn follows(&self, facts: &[Expr], goal: &Expr) -> bool {
        if self.steps.replace(self.steps.get() + 1) > MAX_STEPS {
            return false;
        }
        let facts: Vec<Expr> = facts.iter().flat_map(conjuncts).cloned().collect();
        let refuted = |fact: &Expr| *fact == Expr::bool(false) || facts.contains(&negate(fact));
        if *goal == Expr::bool(true) || facts.contains(goal) || facts.iter().any(refuted) {
            return true;
        }
        let assuming = |fact: Expr, goal| self.follows(&[facts.as_slice(), &[fact]].concat(), goal);
        let directly = match (goal, goal.as_call()) {
            (_, Some(("&&", parts))) => return parts.iter().all(|part| self.follows(&facts, part)),
            (_, Some(("||", [a, b]))) => [(a, b), (b, a)].into_iter().any(|(one, other)| {
                if self.cannot_fail(&facts, other) {
                    assuming(negate(other), one)
                } else {
                    self.follows(&facts, one)
                }
            }),
            (_, Some(("?:", [condition, then, otherwise]))) => {
                let decided = facts.contains(condition) || facts.contains(&negate(condition));
                (decided || self.cannot_fail(&facts, condition))
                    && assuming(condition.clone(), then)
                    && assuming(negate(condition), otherwise)
            }
            (Expr::Loop(it), _) if it.kind == LoopKind::All => self.holds_for_all(&facts, it),
            _ => self.follows_by_comparison(&facts, goal),
        };
        directly || self.follows_by_cases(&facts, goal)
    }

    /// Splits on the first fact that has alternatives.
    fn follows_by_cases(&self, facts: &[Expr], goal: &Expr) -> bool {
        let alternatives = |fact: &Expr| match fact.as_call()? {
            ("||", [a, b]) => Some([vec![a.clone()], vec![b.clone()]]),
            ("?:", [test, then, otherwise]) => {
                Some([vec![test.clone(), then.clone()], vec![negate(test), otherwise.clone()]])
            }
            _ => None,
        };
        facts
            .iter()
            .enumerate()
            .find_map(|(index, fact)| Some((index, alternatives(fact)?)))
            .is_some_and(|(index, cases)| {
                cases.iter().all(|case| {
                    self.follows(&[&facts[..index], &facts[index + 1..], case].concat(), goal)
                })
            })
    }

    fn holds_for_all(&self, facts: &[Expr], goal: &Loop) -> bool {
        let same_loop = |fact: &Expr| match fact {
            Expr::Loop(it)
                if (it.kind, &it.range, &it.variables)
                    == (goal.kind, &goal.range, &goal.variables) =>
            {
                Some(it.body.clone())
            }
            _ => None,
        };
        let bodies: Vec<_> = facts.iter().filter_map(same_loop).collect();
        (!bodies.is_empty() || self.is_present(facts, &goal.range))
            && self.inside(goal).follows(&bodies, &goal.body)
    }

    fn follows_by_comparison(&self, facts: &[Expr], goal: &Expr) -> bool {
        let Some((term, ..)) = comparison(goal) else { return false };
        let from_schema = self.schema_facts(facts, term);
        facts.iter().chain(&from_schema).any(|fact| implies(fact, goal))
    }

    /// What the old schema's keywords say about a field, or about its size.
    fn schema_facts(&self, facts: &[Expr], term: &Expr) -> Vec<Expr> {
        let (field, is_size) = match term.as_call() {
            Some(("size", [field])) => (field, true),
            _ => (term, false),
        };
        let Some(Node { old, .. }) = self.node(field).filter(|_| self.is_present(facts, field))
        else {
            return Vec::new();
        };
        let fact = |operator, value: Literal| {
            Expr::call(operator, vec![term.clone(), Expr::Literal(value)])
        };
        if is_size {
            let extent = match old.kind {
                Some(Type::String) if old.format.is_none() => old.length,
                Some(Type::Array) => old.item_count,
                Some(Type::Object) => old.property_count,
                _ => return Vec::new(),
            };
            return vec![
                fact(">=", Literal::Int(extent.least())),
                fact("<=", Literal::Int(extent.most())),
            ];
        }
        let low = old.minimum.map(|bound| {
            fact(if bound.exclusive { ">" } else { ">=" }, Literal::Double(bound.value))
        });
        let high = old.maximum.map(|bound| {
            fact(if bound.exclusive { "<" } else { "<=" }, Literal::Double(bound.value))
        });
        let entry = |choice| Some(Element { key: None, value: scalar(choice)?, optional: false });
        let choices = old
            .choices
            .iter()
            .map(entry)
            .collect::<Option<Vec<_>>>()
            .filter(|choices| !choices.is_empty());
        let among =
            choices.map(|choices| Expr::call("in", vec![term.clone(), Expr::List(choices)]));
        [low, high].into_iter().filter(|_| !old.int_or_string).chain([among]).flatten().collect()
    }

    /// Folds constants, decides what the schemas say about fields that old objects cannot have, and moves `!` inwards.
    fn simplify(&self, expr: &Expr) -> Expr {
        match expr {
            Expr::Has { operand, field } => match self.new_field(operand, field) {
                // Reading the operand could fail, and then so does the test.
                Some(default) if self.is_present(&[], operand) => Expr::bool(default.is_some()),
                _ => expr.clone(),
            },
            Expr::Select { operand, field, access } if self.is_present(&[], operand) => {
                match self.new_field(operand, field) {
                    Some(None) if *access == Access::Optional => {
                        Expr::call("optional.none", Vec::new())
                    }
                    Some(Some(default)) if *access == Access::Plain => {
                        scalar(default).unwrap_or_else(|| expr.clone())
                    }
                    _ => expr.clone(),
                }
            }
            Expr::Call { function, args, is_method } => {
                let args: Vec<_> = args.iter().map(|arg| self.simplify(arg)).collect();
                match (function.as_str(), args.as_slice()) {
                    ("!", [inner]) => negate(inner),
                    ("?:", [Expr::Literal(Literal::Bool(test)), then, other]) => {
                        if *test { then } else { other }.clone()
                    }
                    ("==", [inner, Expr::Literal(Literal::Bool(false))])
                        if matches!(inner, Expr::Has { .. }) =>
                    {
                        negate(inner)
                    }
                    _ => fold(Expr::Call {
                        function: function.clone(),
                        args,
                        is_method: *is_method && function != "size",
                    }),
                }
            }
            Expr::Loop(it) => Expr::Loop(Box::new(Loop {
                body: self.inside(it).simplify(&it.body),
                ..Loop::clone(it)
            })),
            _ => expr.clone(),
        }
    }

    /// For a field that the old schema pruned: its default under the new one, if any.
    fn new_field(&self, parent: &Expr, field: &str) -> Option<Option<&'a Value>> {
        let (Node { old, new }, name) = (self.node(parent)?, unescape(field));
        let was_pruned = !old.properties.contains_key(&name)
            && !old.preserves_unknown
            && old.additional == Additional::Unset;
        let is_implied = ["apiVersion", "kind", "metadata", "name", "generateName"]
            .contains(&&*name)
            && old.properties.is_empty();
        Some(
            new.field(&name)
                .filter(|_| was_pruned && !is_implied && name != "metadata")?
                .default
                .as_ref(),
        )
    }

    /// Whether the expression is a field that every value has, given the facts.
    fn is_present(&self, facts: &[Expr], expr: &Expr) -> bool {
        match expr {
            Expr::Name(name) => {
                self.node(expr).is_some_and(|node| !node.old.nullable || name == "self")
            }
            Expr::Select { operand, field, access: Access::Plain } => {
                let name = unescape(field);
                let always =
                    self.node(operand).zip(self.node(expr)).is_some_and(|(parent, own)| {
                        !own.old.nullable
                            && (parent.old.requires(&name)
                                || (own.old.default.is_some() && own.new.default.is_some()))
                    });
                facts.contains(&Expr::Has { operand: operand.clone(), field: field.clone() })
                    || (always && self.is_present(facts, operand))
            }
            _ => false,
        }
    }

    /// Whether the expression surely gives a value, so that it is either true or false.
    fn cannot_fail(&self, facts: &[Expr], expr: &Expr) -> bool {
        match (expr, expr.as_call()) {
            (Expr::Literal(_), _) => true,
            (Expr::Has { operand, .. }, _) => self.is_present(facts, operand),
            (_, Some(("!" | "&&" | "||" | "==" | "!=", args))) => {
                args.iter().all(|arg| self.cannot_fail(facts, arg))
            }
            _ => self.is_present(facts, expr),
        }
    }

    fn node(&self, expr: &Expr) -> Option<Node<'a>> {
        match expr {
            Expr::Name(name) => self.scope.iter().rev().find(|(variable, _)| variable == name)?.1,
            Expr::Select { operand, field, access: Access::Plain } => {
                let (parent, name) = (self.node(operand)?, unescape(field));
                Some(Node { old: parent.old.field(&name)?, new: parent.new.field(&name)? })
            }
            _ => None,
        }
    }

    fn inside(&self, it: &Loop) -> Self {
        let items = self.node(&it.range).and_then(|list| {
            Some(Node { old: list.old.items.as_ref()?, new: list.new.items.as_ref()? })
        });
        let mut inner = self.clone();
        inner.scope.extend(it.variables.iter().rev().cloned().zip([items, None]));
        inner
    }
}

fn conjuncts(expr: &Expr) -> Vec<&Expr> {
    match expr.as_call() {
        Some(("&&", parts)) => parts.iter().flat_map(conjuncts).collect(),
        _ => vec![expr],
    }
}

fn negate(expr: &Expr) -> Expr {
    const OPPOSITES: [(&str, &str); 4] = [("&&", "||"), ("==", "!="), ("<", ">="), (">", "<=")];
    let opposite = |operator| {
        OPPOSITES.iter().flat_map(|&(a, b)| [(a, b), (b, a)]).find(|pair| pair.0 == operator)
    };
    match (expr, expr.as_call().map(|(operator, args)| (operator, opposite(operator), args))) {
        (Expr::Literal(Literal::Bool(value)), _) => Expr::bool(!value),
        (_, Some(("!", _, [inner]))) => inner.clone(),
        (_, Some(("&&" | "||", Some((_, opposite)), parts))) => {
            Expr::call(opposite, parts.iter().map(negate).collect())
        }
        (_, Some((_, Some((_, opposite)), args))) => Expr::call(opposite, args.to_vec()),
        _ => Expr::call("!", vec![expr.clone()]),
    }
}

/// Replaces a call by its value where that needs no variable, or where `&&` or `||` decides without it.
fn fold(call: Expr) -> Expr {
    match (eval::evaluate(&call, Vec::new()), call.as_call()) {
        (Ok(Val::Bool(value)), _) => Expr::bool(value),
        (Ok(Val::Int(value)), _) => Expr::Literal(Literal::Int(value)),
        (_, Some(("&&" | "||", [Expr::Literal(_), other] | [other, Expr::Literal(_)]))) => {
            other.clone()
        }
        _ => call,
    }
}

fn scalar(value: &Value) -> Option<Expr> {
    Some(Expr::Literal(match value {
        Value::Bool(bool) => Literal::Bool(*bool),
        Value::Number(number) => Literal::Int(number.as_i64()?),
        Value::String(text) => Literal::String(text.clone()),
        _ => return None,
    }))
}

/// `term operator other`, turned so that a constant is on the right.
fn comparison(expr: &Expr) -> Option<(&Expr, &str, &Expr)> {
    let (operator @ ("<" | "<=" | ">" | ">=" | "==" | "!=" | "in"), [left, right]) =
        expr.as_call()?
    else {
        return None;
    };
    let turn = operator != "in" && constant(left).is_some();
    Some(if turn { (right, mirrored(operator), left) } else { (left, operator, right) })
}

fn mirrored(operator: &str) -> &str {
    match operator {
        "<" => ">",
        "<=" => ">=",
        ">" => "<",
        ">=" => "<=",
        symmetric => symmetric,
    }
}

fn constant(expr: &Expr) -> Option<Val> {
    eval::evaluate(expr, Vec::new()).ok()
}

/// Whether one comparison implies another of the same term.
fn implies(fact: &Expr, goal: &Expr) -> bool {
    let (Some((term, known, limit)), Some((goal_term, wanted, goal_limit))) =
        (comparison(fact), comparison(goal))
    else {
        return false;
    };
    let is_weaker = |known: &str| {
        known == wanted
            || matches!(
                (known, wanted),
                ("<" | "==", "<=") | (">" | "==", ">=") | ("<" | ">", "!=")
            )
    };
    if ((term, limit) == (goal_term, goal_limit) && is_weaker(known))
        || ((limit, term) == (goal_term, goal_limit) && known != "in" && is_weaker(mirrored(known)))
    {
        return true;
    }
    let (true, Some(limit), Some(goal_limit)) =
        (term == goal_term, constant(limit), constant(goal_limit))
    else {
        return false;
    };
    let satisfies = |value: &Val| {
        super::functions::call(wanted, &[value.clone(), goal_limit.clone()]) == Ok(Val::Bool(true))
    };
    match (known, wanted, &limit) {
        ("==", ..) => satisfies(&limit),
        ("in", _, Val::List { items, .. }) => items.iter().all(satisfies),
        ("<" | "<=", "<" | "<=" | "!=", _) => {
            limit.compare(&goal_limit).is_some_and(|o| o.is_lt() || (o.is_eq() && is_weaker(known)))
        }
        (">" | ">=", ">" | ">=" | "!=", _) => {
            limit.compare(&goal_limit).is_some_and(|o| o.is_gt() || (o.is_eq() && is_weaker(known)))
        }
        _ => false,
    }
}
