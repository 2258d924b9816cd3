//! Macros over a list whose items are unknown.
//!
//! A macro's outcome is a choice. It says something of every item, or that there is one of a
//! certain kind. Each such item gets a place of its own, and all that is said of every item is held
//! against it.

use std::{
    cmp::Ordering,
    collections::{BTreeSet, HashMap},
};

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
    crd::{ListType, Type},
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
        macro_call: &Loop,
        expr: &Expr,
        scope: &Scope<'a>,
    ) -> Eval<Sym<'a>> {
        let range = self.eval(&macro_call.range, scope)?;
        let [variable] = &macro_call.variables[..] else { return self.opaque(expr, scope) };
        let list = match range {
            Sym::Constant(Val::List { items, .. }) => {
                return self.unrolled(macro_call, &items, expr, scope);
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
        match (macro_call.kind, &macro_call.filter) {
            (LoopKind::All | LoopKind::Exists, _) => self
                .quantify(macro_call.kind == LoopKind::Exists, claim(&macro_call.body))?
                .map(boolean)
                .ok_or(Stop::Fails),
            (LoopKind::ExistsOne, _)
                if finds_only_itself(&list, variable, &macro_call.body, scope) =>
            {
                Ok(boolean(true))
            }
            (LoopKind::ExistsOne, _)
                if self.quantify(true, claim(&macro_call.body))? == Some(false) =>
            {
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
        macro_call: &Loop,
        items: &[Val],
        expr: &Expr,
        scope: &Scope<'a>,
    ) -> Eval<Sym<'a>> {
        let scopes = items.iter().map(|item| {
            [&scope[..], &[(macro_call.variables[0].clone(), Sym::Constant(item.clone()))]].concat()
        });
        if matches!(macro_call.kind, LoopKind::All | LoopKind::Exists) {
            return self.either(
                macro_call.kind == LoopKind::Exists,
                scopes.map(|scope| (&macro_call.body, scope)),
            );
        }
        let mut results = Vec::new();
        for inner in scopes {
            if let Some(filter) = &macro_call.filter
                && !self.outcome(filter, &inner)?.ok_or(Stop::Fails)?
            {
                continue;
            }
            match self.eval(&macro_call.body, &inner).and_then(|sym| self.settle(sym))? {
                Sym::Constant(value) => results.push(value),
                _ => return self.opaque(expr, scope),
            }
        }
        match macro_call.kind {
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

/// Whether the condition compares `variable` with an item of the same list, by all that tells the
/// items of a set or of a list of type `map` apart. Exactly one item then meets it.
fn finds_only_itself(list: &Place, variable: &str, condition: &Expr, scope: &Scope) -> bool {
    let Some(item) = list.item(0) else { return false };
    let is_scalar = |place: &Place| {
        [Type::String, Type::Integer, Type::Boolean].into_iter().any(|kind| place.is_plainly(kind))
    };
    let is_always_a_scalar = |key: &String| {
        let sides = item.old.field(key).zip(item.new.field(key));
        item.old.requires(key)
            && sides.is_some_and(|(old, new)| {
                !old.nullable && is_scalar(&Place { old, new, ..item.clone() })
            })
    };
    let suffixes = match list.old.list_type {
        Some(ListType::Set) if is_scalar(&item) => vec![String::new()],
        Some(ListType::Map) if list.old.list_map_keys.iter().all(is_always_a_scalar) => {
            list.old.list_map_keys.iter().map(|key| format!(".{key}")).collect()
        }
        _ => return false,
    };
    let compared = |expr: &Expr| match expr {
        Expr::Call { function, args, .. } if function == "==" => {
            args.iter().map(Expr::dotted).collect()
        }
        _ => None,
    };
    let found: BTreeSet<Option<BTreeSet<String>>> =
        condition.conjuncts().into_iter().map(compared).collect();
    scope.iter().enumerate().any(|(position, (other, sym))| {
        let is_shadowed = other == variable || scope[position + 1..].iter().any(|(later, _)| later == other);
        let is_an_item = matches!(sym, Sym::At(place) if place.variable == list.variable && place.path.parent().as_ref() == Some(&list.path));
        let wanted = suffixes.iter().map(|suffix| Some([format!("{variable}{suffix}"), format!("{other}{suffix}")].into()));
        !is_shadowed && is_an_item && found == wanted.collect()
    })
}
