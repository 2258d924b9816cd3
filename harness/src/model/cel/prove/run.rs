//! Runs expressions on the unknown value, for one case.

use std::rc::Rc;

use serde_json::Value;

use super::{
    Premises, Sketch, Want,
    facts::{Choices, Facts, Sort, Term, size_of},
    loops::Lists,
    places::{Place, Role, Time},
};
use crate::model::{
    cel::{
        self,
        ast::{Access, Expr},
        canonical, eval,
        value::{Fault, Val, type_named},
    },
    crd::{FieldPath, Type, canonical_numbers},
    server::Server,
};

/// What an expression comes to.
#[derive(Clone)]
pub enum Sym<'a> {
    Constant(Val),
    At(Place<'a>),
    Term(Term<'a>),
    /// An optional that has this value.
    Some(Box<Sym<'a>>),
}

impl Sym<'_> {
    pub fn key(&self) -> String {
        match self {
            Self::Constant(value) => format!("{value:?}"),
            Self::At(place) => place.key(),
            Self::Term(Term { key, sort: Sort::Digits }) => format!("string({key})"),
            Self::Term(Term { key, sort: Sort::Quantity }) => format!("quantity({key})"),
            Self::Term(term) => term.key.clone(),
            Self::Some(inner) => format!("some({})", inner.key()),
        }
    }
}

pub enum Stop {
    /// The expression ends in an error.
    Fails,
    /// No old value is like this case.
    Excluded,
    OutOfSteps,
}

pub type Eval<T> = Result<T, Stop>;

pub type Scope<'a> = Vec<(String, Sym<'a>)>;

pub struct Run<'a> {
    pub facts: Facts<'a>,
    pub steps: usize,
    max_steps: usize,
    pub(super) sketch: Sketch,
    pub(super) entered: Vec<Place<'a>>,
    pub(super) lists: Lists<'a>,
}

impl<'a> Run<'a> {
    pub fn new(choices: Choices, max_steps: usize) -> Self {
        Self {
            facts: Facts::new(choices),
            steps: 0,
            max_steps,
            sketch: Sketch::default(),
            entered: Vec::new(),
            lists: Lists::default(),
        }
    }

    /// What the value is like in this case, if the old rules hold in it and the goal does not.
    pub fn refute(
        &mut self,
        premises: &Premises<'a>,
        goal: &Expr,
        is_old_self_optional: bool,
        facts: &[Rc<Expr>],
    ) -> Eval<Sketch> {
        let root = |variable, time| Place {
            variable,
            path: FieldPath::root(),
            old: premises.old,
            new: premises.new,
            time,
            role: if premises.is_root { Role::Resource } else { Role::of(premises.old) },
        };
        let is_created = is_old_self_optional && !self.facts.is("has(oldSelf)".to_owned());
        let scope = |time| {
            let old_self = match Sym::At(root("oldSelf", time)) {
                _ if is_created => Sym::Constant(Val::Optional(None)),
                stored if is_old_self_optional => Sym::Some(stored.into()),
                stored => stored,
            };
            vec![("self".to_owned(), Sym::At(root("self", time))), ("oldSelf".to_owned(), old_self)]
        };
        self.entered.extend(["self", "oldSelf"].map(|variable| root(variable, Time::Before)));
        if self.outcome(goal, &scope(Time::After))? == Some(true) {
            return Err(Stop::Excluded);
        }
        for fact in facts {
            self.assume(fact, &scope(Time::Before))?;
        }
        let mut visited = 0;
        while let Some(place) = self.entered.get(visited).cloned() {
            self.assume_its_own_validation(Place { time: Time::Before, ..place })?;
            visited += 1;
        }
        self.finish()
    }

    fn assume(&mut self, fact: &Expr, scope: &Scope<'a>) -> Eval<()> {
        if self.outcome(fact, scope)? == Some(true) { Ok(()) } else { Err(Stop::Excluded) }
    }

    /// The rules of a part that the case has looked at, and the variants of an enum.
    fn assume_its_own_validation(&mut self, place: Place<'a>) -> Eval<()> {
        if place.variable != "self" {
            return Ok(());
        }
        let own_rules = place
            .old
            .rules
            .iter()
            .filter(|rule| !place.path.is_root() && !cel::is_transition_rule(rule));
        for rule in own_rules.filter_map(|rule| cel::parse(&rule.rule).ok()) {
            self.assume(&rule, &vec![("self".to_owned(), Sym::At(place.clone()))])?;
        }

        // A null satisfies `required`, and to a rule it is absent.
        let is_plain = |name: &String| {
            place.old.field(name).is_some_and(|own| !own.nullable) && cel::unescape(name) == *name
        };
        for (branches, most) in [(&place.old.one_of, 1), (&place.old.any_of, usize::MAX)] {
            if !branches.is_empty()
                && place.has_members()
                && branches
                    .iter()
                    .all(|branch| branch.only_requires() && branch.required.iter().all(is_plain))
            {
                let mut matching = 0;
                for branch in branches {
                    self.spend()?;
                    let present = branch
                        .required
                        .iter()
                        .map(|name| self.member(&place, name))
                        .collect::<Eval<Vec<_>>>()?;
                    matching += usize::from(present.iter().all(Option::is_some));
                    if matching > most {
                        return Err(Stop::Excluded);
                    }
                }
                if matching == 0 {
                    return Err(Stop::Excluded);
                }
            }
        }
        Ok(())
    }

    fn finish(&mut self) -> Eval<Sketch> {
        let strings = self.facts.strings().ok_or(Stop::Excluded)?;
        let mut wants = Vec::new();
        for place in &self.entered {
            let sort = if place.old.admits(Type::Number) { Sort::Real } else { Sort::Whole };
            let mut value = strings
                .get(place.name().as_str())
                .cloned()
                .or_else(|| self.facts.example(&Term { key: place.name(), sort }).map(Value::from));
            value.iter_mut().for_each(canonical_numbers);
            let size =
                || self.facts.example(&size_of(&place.name())).map(|size| Want::Size(size as i64));
            wants.extend(value.map(Want::Value).or_else(size).map(|want| (place.clone(), want)));
        }
        wants.into_iter().for_each(|(place, want)| self.want(&place, want));
        Ok(std::mem::take(&mut self.sketch))
    }

    fn spend(&mut self) -> Eval<()> {
        self.steps += 1;
        if self.steps > self.max_steps { Err(Stop::OutOfSteps) } else { Ok(()) }
    }

    /// `None` for an error.
    pub(super) fn outcome(&mut self, expr: &Expr, scope: &Scope<'a>) -> Eval<Option<bool>> {
        match self.eval(expr, scope).and_then(|sym| self.truth(sym)) {
            Ok(truth) => Ok(Some(truth)),
            Err(Stop::Fails) => Ok(None),
            Err(stop) => Err(stop),
        }
    }

    pub(super) fn truth(&mut self, sym: Sym<'a>) -> Eval<bool> {
        match self.settle(sym)? {
            Sym::Constant(Val::Bool(truth)) => Ok(truth),
            Sym::Term(Term { key, sort: Sort::Unknown }) => self
                .facts
                .decide(key, &[Some(false), Some(true), None])
                .flatten()
                .ok_or(Stop::Fails),
            _ => Err(Stop::Fails),
        }
    }

    /// A value of which we know only that the same expression gives it again, or fails again.
    pub(super) fn unknown(&mut self, key: String) -> Eval<Sym<'a>> {
        if self.facts.is(format!("fails({key})")) {
            Err(Stop::Fails)
        } else {
            Ok(Sym::Term(Term { key, sort: Sort::Unknown }))
        }
    }

    /// For an expression that is not taken apart.
    pub(super) fn opaque(&mut self, expr: &Expr, scope: &Scope<'a>) -> Eval<Sym<'a>> {
        self.unknown(canonical::spell(expr, &|name| {
            look_up(name, scope).map_or(name.to_owned(), Sym::key)
        }))
    }

    pub(super) fn eval(&mut self, expr: &Expr, scope: &Scope<'a>) -> Eval<Sym<'a>> {
        self.spend()?;
        match expr {
            Expr::Literal(literal) => Ok(Sym::Constant(Val::from_literal(literal))),
            Expr::Name(name) => {
                look_up(name, scope).cloned().map_or_else(|| self.constant(expr, scope), Ok)
            }
            Expr::Select { .. }
                if expr.dotted().is_some_and(|name| type_named(&name).is_some()) =>
            {
                self.constant(expr, scope)
            }
            Expr::Select { operand, field, access } => {
                let operand = self.eval(operand, scope)?;
                let (holder, is_optional) = match &operand {
                    Sym::Some(inner) => (inner.as_ref(), true),
                    other => (other, *access == Access::Optional),
                };
                match holder {
                    Sym::At(place) if place.has_members() && is_optional => {
                        self.member(place, field).map(optional)
                    }
                    Sym::At(place) if place.has_members() => {
                        self.member(place, field)?.ok_or(Stop::Fails)
                    }
                    _ => self.select(operand, expr),
                }
            }
            Expr::Has { operand, field } => match self.eval(operand, scope)? {
                Sym::At(place) if place.has_members() => {
                    Ok(Sym::Constant(Val::Bool(self.member(&place, field)?.is_some())))
                }
                operand => self.select(operand, expr),
            },
            Expr::Call { function, args, .. } => self.call(function, args, scope),
            Expr::List(entries) if entries.iter().all(|entry| !entry.optional) => {
                let items = entries
                    .iter()
                    .map(|entry| self.eval(&entry.value, scope).and_then(|sym| self.settle(sym)))
                    .collect::<Eval<Vec<_>>>()?;
                match constants(&items) {
                    Some(values) => Ok(Sym::Constant(Val::list(values))),
                    None => self.opaque(expr, scope),
                }
            }
            Expr::List(_) | Expr::Map(_) => self.constant(expr, scope),
            Expr::Loop(it) => self.comprehension(it, expr, scope),
        }
    }

    /// The value of an expression that reads no variable.
    fn constant(&mut self, expr: &Expr, scope: &Scope<'a>) -> Eval<Sym<'a>> {
        if scope.iter().any(|(name, _)| expr.uses(name)) {
            return self.opaque(expr, scope);
        }
        match eval::evaluate(Server::default(), expr, Vec::new()) {
            Ok(value) => Ok(Sym::Constant(value)),
            Err(Fault::Error(_)) => Err(Stop::Fails),
            Err(Fault::Unsupported(_)) => self.opaque(expr, scope),
        }
    }

    /// `expr` is a selection or a `has`, on something that is no plain object of the value.
    fn select(&mut self, operand: Sym<'a>, expr: &Expr) -> Eval<Sym<'a>> {
        let holder = Box::new(Expr::Name("it".to_owned()));
        let on_a_variable = match expr.clone() {
            Expr::Select { field, access, .. } => Expr::Select { operand: holder, field, access },
            Expr::Has { field, .. } => Expr::Has { operand: holder, field },
            other => other,
        };
        match operand {
            Sym::Constant(value) => {
                eval::evaluate(Server::default(), &on_a_variable, vec![("it", value)])
                    .map(Sym::Constant)
                    .or(Err(Stop::Fails))
            }
            other => self.opaque(&on_a_variable, &vec![("it".to_owned(), other)]),
        }
    }
}

fn look_up<'s, 'a>(name: &str, scope: &'s Scope<'a>) -> Option<&'s Sym<'a>> {
    scope.iter().rev().find(|(own, _)| own == name).map(|(_, sym)| sym)
}

fn optional(inner: Option<Sym>) -> Sym {
    inner.map_or(Sym::Constant(Val::Optional(None)), |inner| Sym::Some(inner.into()))
}

pub fn constants(syms: &[Sym]) -> Option<Vec<Val>> {
    syms.iter()
        .map(|sym| if let Sym::Constant(value) = sym { Some(value.clone()) } else { None })
        .collect()
}
