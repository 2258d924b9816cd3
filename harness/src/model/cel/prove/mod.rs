//! Proves that a rule holds for every value that an older schema admitted, or sketches a value for
//! which it may not.
//!
//! The rule is run on an unknown value. Whenever it asks something that is still open, such as
//! whether a field is there, each answer is tried in turn. A case is dropped when the old schema or
//! its rules exclude it, and the rule is proven if no case is left in which it is not true. What we
//! cannot reason about stays open, so a proof is never wrong, and a sketch may be one that no value
//! fits.

mod calls;
mod facts;
mod loops;
mod places;
mod run;
#[cfg(test)]
mod tests;

use std::rc::Rc;

use facts::Choices;
use run::{Run, Stop};
use serde_json::Value;

use super::{
    Expr,
    ast::{Access, Loop, LoopKind},
    is_transition_rule, parse, unescape, vocabulary,
};
use crate::model::crd::{CelRule, FieldPath, Schema, Step};

/// For one rule.
const MAX_STEPS: usize = 200_000;

pub struct Premises<'a> {
    /// What the values satisfied.
    pub old: &'a Schema,
    /// What defaults them before the rule runs.
    pub new: &'a Schema,
    pub rules: &'a [&'a CelRule],
    /// Whether the node is the root of a resource, which has `kind` and `metadata` undeclared.
    pub is_root: bool,
}

/// What a value must be like to refute a rule. Its paths lead from the rule's own node.
#[derive(Debug, Default)]
pub struct Sketch {
    pub of_self: Vec<(FieldPath, Want)>,
    pub of_old_self: Vec<(FieldPath, Want)>,
}

#[derive(Debug, Clone, PartialEq)]
pub enum Want {
    Absent,
    Present,
    Value(Value),
    Size(i64),
}

/// `false` means only that no proof was found.
pub fn proves(premises: &Premises, goal: &CelRule) -> bool {
    counterexamples(premises, goal).is_empty()
}

/// As `proves`, for a rule that stands further down, at the end of these steps.
pub fn proves_below(premises: &Premises, steps: &[Step], goal: &CelRule) -> bool {
    let own = parse(&goal.rule).ok().filter(|expr| !expr.uses("oldSelf"));
    let Some(lifted) = own.and_then(|expr| lifted(&expr, steps)) else { return false };
    search(premises, goal, Some(Rc::new(lifted))).is_empty()
}

/// `self > 0` at `.sizes[*]` becomes `!has(self.sizes) || self.sizes.all(x, x > 0)`.
fn lifted(rule: &Expr, steps: &[Step]) -> Option<Expr> {
    fn about(subject: &Expr, expr: &Expr) -> Expr {
        match expr {
            Expr::Name(name) if name == "self" => subject.clone(),
            other => other.with_children(|child| about(subject, child)),
        }
    }
    let this = || Expr::Name("self".to_owned());
    steps.iter().enumerate().try_rfold(rule.clone(), |inner, (depth, step)| match step {
        Step::Field(name) if unescape(name) == *name => {
            let (operand, field) = (Box::new(this()), name.clone());
            let value = Expr::Select {
                operand: operand.clone(),
                field: field.clone(),
                access: Access::Plain,
            };
            let is_absent = Expr::call("!", vec![Expr::Has { operand, field }]);
            Some(Expr::call("||", vec![is_absent, about(&value, &inner)]))
        }
        Step::Items => {
            // No rule can have a variable of this name.
            let item = format!("#{depth}");
            let body = about(&Expr::Name(item.clone()), &inner);
            Some(Expr::Loop(Box::new(Loop {
                kind: LoopKind::All,
                range: this(),
                variables: vec![item],
                filter: None,
                body,
            })))
        }
        _ => None,
    })
}

pub fn counterexamples<'a>(premises: &'a Premises<'a>, goal: &CelRule) -> Counterexamples<'a> {
    search(premises, goal, parse(&goal.rule).ok())
}

fn search<'a>(
    premises: &'a Premises<'a>,
    goal: &CelRule,
    parsed: Option<Rc<Expr>>,
) -> Counterexamples<'a> {
    // A premise counts only if the server checked it whenever it will check the goal.
    let applies = |rule: &&&CelRule| {
        !is_transition_rule(rule)
            || (is_transition_rule(goal)
                && rule.runs_without_old_self() == goal.runs_without_old_self())
    };
    let mut facts: Vec<_> =
        premises.rules.iter().filter(applies).filter_map(|rule| parse(&rule.rule).ok()).collect();
    // Those that share most with the goal come first, so that a case is dropped before it is split
    // further.
    let words = parsed.as_deref().map(vocabulary).unwrap_or_default();
    facts.sort_by_cached_key(|fact| {
        std::cmp::Reverse(vocabulary(fact).intersection(&words).count())
    });
    Counterexamples {
        premises,
        gave_up: parsed.is_none(),
        goal: parsed,
        is_old_self_optional: goal.runs_without_old_self(),
        facts,
        choices: Some(Choices::default()),
        steps: 0,
    }
}

pub struct Counterexamples<'a> {
    premises: &'a Premises<'a>,
    goal: Option<Rc<Expr>>,
    is_old_self_optional: bool,
    facts: Vec<Rc<Expr>>,
    /// The answers that lead to the next case. `None` after the last.
    choices: Option<Choices>,
    pub steps: usize,
    gave_up: bool,
}

impl Counterexamples<'_> {
    /// Only those for which this is true as well.
    pub fn assuming(mut self, fact: Expr) -> Self {
        self.facts.insert(0, Rc::new(fact));
        self
    }

    fn is_empty(&mut self) -> bool {
        self.next().is_none() && !self.gave_up
    }
}

impl Iterator for Counterexamples<'_> {
    type Item = Sketch;

    fn next(&mut self) -> Option<Sketch> {
        let goal = self.goal.as_deref()?;
        loop {
            let mut run = Run::new(self.choices.take()?, MAX_STEPS.saturating_sub(self.steps));
            let outcome = run.refute(self.premises, goal, self.is_old_self_optional, &self.facts);
            self.steps += run.steps;
            self.choices = run.facts.choices.next_case();
            match outcome {
                Ok(sketch) => return Some(sketch),
                Err(Stop::OutOfSteps) => (self.gave_up, self.choices) = (true, None),
                Err(Stop::Excluded | Stop::Fails) => {}
            }
        }
    }
}
