//! Macros over a list whose items are unknown.
//!
//! A macro's outcome is a choice. It says something of every item, or that there is one of a
//! certain kind. Each such item gets a place of its own, and all that is said of every item is held
//! against it.

use std::{cmp::Ordering, collections::HashMap};

use super::{
    calls::boolean,
    places::Place,
    run::{Eval, Run, Scope, Stop, Sym},
};
use crate::model::{
    cel::{
        ast::{Expr, Loop, LoopKind},
        canonical,
        value::Val,
    },
    crd::Type,
};

/// A list that is compared with itself would go on naming items for ever.
const MAX_ITEMS: usize = 4;

/// By the list's name.
pub type Lists<'a> = HashMap<String, List<'a>>;

#[derive(Default)]
pub struct List<'a> {
    named_items: usize,
    of_every_item: Vec<Claim<'a>>,
    outcomes: HashMap<String, Option<bool>>,
}

/// That a condition on an item has one of these outcomes, where `None` is an error.
#[derive(Clone)]
struct Claim<'a> {
    list: Place<'a>,
    variable: String,
    condition: Expr,
    scope: Scope<'a>,
    outcomes: Vec<Option<bool>>,
}

impl<'a> Run<'a> {
    pub(super) fn comprehension(
        &mut self,
        it: &Loop,
        expr: &Expr,
        scope: &Scope<'a>,
    ) -> Eval<Sym<'a>> {
        let range = self.eval(&it.range, scope)?;
        let [variable] = &it.variables[..] else { return self.opaque(expr, scope) };
        let list = match range {
            Sym::Constant(Val::List { items, .. }) => {
                return self.unrolled(it, &items, expr, scope);
            }
            Sym::At(list) if list.is_plainly(Type::Array) && list.item(0).is_some() => list,
            _ => return self.opaque(expr, scope),
        };
        let claim = |condition: &Expr| Claim {
            list: list.clone(),
            variable: variable.clone(),
            condition: condition.clone(),
            scope: scope.clone(),
            outcomes: Vec::new(),
        };
        match (it.kind, &it.filter) {
            (LoopKind::All | LoopKind::Exists, _) => self
                .quantify(it.kind == LoopKind::Exists, claim(&it.body))?
                .map(boolean)
                .ok_or(Stop::Fails),
            (LoopKind::ExistsOne, _) if self.quantify(true, claim(&it.body))? == Some(false) => {
                Ok(boolean(false))
            }
            (LoopKind::ToList, Some(filter))
                if self.quantify(true, claim(filter))? == Some(false) =>
            {
                Ok(Sym::Constant(Val::list([])))
            }
            _ => self.opaque(expr, scope),
        }
    }

    fn unrolled(
        &mut self,
        it: &Loop,
        items: &[Val],
        expr: &Expr,
        scope: &Scope<'a>,
    ) -> Eval<Sym<'a>> {
        let scopes = items.iter().map(|item| {
            [&scope[..], &[(it.variables[0].clone(), Sym::Constant(item.clone()))]].concat()
        });
        if matches!(it.kind, LoopKind::All | LoopKind::Exists) {
            return self.either(it.kind == LoopKind::Exists, scopes.map(|scope| (&it.body, scope)));
        }
        let mut results = Vec::new();
        for inner in scopes {
            if let Some(filter) = &it.filter
                && !self.outcome(filter, &inner)?.ok_or(Stop::Fails)?
            {
                continue;
            }
            match self.eval(&it.body, &inner).and_then(|sym| self.settle(sym))? {
                Sym::Constant(value) => results.push(value),
                _ => return self.opaque(expr, scope),
            }
        }
        match it.kind {
            LoopKind::ToList => Ok(Sym::Constant(Val::list(results))),
            LoopKind::ExistsOne => {
                Ok(boolean(results.iter().filter(|own| **own == Val::Bool(true)).count() == 1))
            }
            _ => self.opaque(expr, scope),
        }
    }

    /// The outcome of `exists` with `deciding` true, or of `all` with it false.
    fn quantify(&mut self, deciding: bool, claim: Claim<'a>) -> Eval<Option<bool>> {
        let free = |name: &str| match claim.scope.iter().rev().find(|(own, _)| own == name) {
            _ if name == claim.variable => "$".to_owned(),
            Some((_, sym)) => sym.key(),
            None => name.to_owned(),
        };
        let key = format!(
            "{} {deciding} {}",
            claim.list.key(),
            canonical::spell(&claim.condition, &free)
        );
        let name = claim.list.name();
        if let Some(known) = self.lists.get(&name).and_then(|list| list.outcomes.get(&key)) {
            return Ok(*known);
        }
        let outcome =
            self.facts.decide(key.clone(), &[Some(!deciding), Some(deciding), None]).flatten();
        self.lists.entry(name).or_default().outcomes.insert(key, outcome);
        if outcome != Some(deciding) {
            self.claim_of_all(Claim { outcomes: vec![Some(!deciding), outcome], ..claim.clone() })?;
        }
        if outcome != Some(!deciding) {
            self.claim_of_one(&Claim { outcomes: vec![outcome], ..claim })?;
        }
        Ok(outcome)
    }

    fn claim_of_all(&mut self, claim: Claim<'a>) -> Eval<()> {
        let size = self.size(&claim.list).ok_or(Stop::Excluded)?;
        // A list that cannot be empty has an item to hold the claim against.
        if self.facts.range(&size).0 > 0.0
            && self.lists.get(&claim.list.name()).is_none_or(|list| list.named_items == 0)
        {
            self.name_an_item(&claim.list)?;
        }
        let list = self.lists.entry(claim.list.name()).or_default();
        list.of_every_item.push(claim.clone());
        (0..list.named_items).try_for_each(|index| self.hold(&claim, index))
    }

    fn claim_of_one(&mut self, claim: &Claim<'a>) -> Eval<()> {
        let size = self.size(&claim.list).ok_or(Stop::Excluded)?;
        if self.facts.order(&size, &Val::Int(0)) != Some(Ordering::Greater) {
            return Err(Stop::Excluded);
        }
        match self.name_an_item(&claim.list)? {
            Some(index) => self.hold(claim, index),
            None => Ok(()),
        }
    }

    /// Two named items may be the same one. Taking them as apart only leaves more cases open.
    fn name_an_item(&mut self, place: &Place<'a>) -> Eval<Option<usize>> {
        let list = self.lists.entry(place.name()).or_default();
        let index = list.named_items;
        if index == MAX_ITEMS {
            return Ok(None);
        }
        list.named_items += 1;
        list.of_every_item.clone().iter().try_for_each(|claim| self.hold(claim, index))?;
        Ok(Some(index))
    }

    fn hold(&mut self, claim: &Claim<'a>, index: usize) -> Eval<()> {
        let Some(item) = claim.list.item(index) else { return Ok(()) };
        let scope = [&claim.scope[..], &[(claim.variable.clone(), self.enter(item))]].concat();
        if claim.outcomes.contains(&self.outcome(&claim.condition, &scope)?) {
            Ok(())
        } else {
            Err(Stop::Excluded)
        }
    }
}
