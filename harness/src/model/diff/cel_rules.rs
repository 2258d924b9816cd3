//! Changes to `x-kubernetes-validations`. A rule is safe only with a proof.

use super::{Change, Edit, Effect, Pair, Refused, values::finite_values};
use crate::model::{
    cel::{self, Premises},
    crd::{CelRule, Schema},
};

/// A transition rule is tried on every pair of them.
const MAX_VALUES_TRIED: usize = 600;

pub(super) fn compare(pair: &Pair, changes: &mut Vec<Change>) {
    let Pair { old, new, .. } = pair;
    let is_kept =
        |rule: &CelRule, other: &Schema| other.rules.iter().any(|own| is_same_check(own, rule));
    let mut dropped: Vec<_> = old.rules.iter().filter(|rule| !is_kept(rule, new)).collect();

    for rule in new.rules.iter().filter(|rule| !old.rules.contains(rule)) {
        if is_kept(rule, old) {
            changes.push(pair.change(Edit::RuleRespelled(rule.clone()), Effect::Harmless));
            continue;
        }
        let is_safe = is_safe(rule, old, new);
        let implies_it = |was: &CelRule| {
            cel::proves(
                &Premises { old: &Schema::default(), new, rules: std::slice::from_ref(was) },
                rule,
            )
        };
        let predecessor = dropped.iter().position(|was| !is_safe || implies_it(was));
        let replaces = predecessor.map(|index| dropped.remove(index).clone());
        let effect = if is_safe { Effect::Harmless } else { Effect::Refuses(Refused::Unproven) };
        changes.push(pair.change(Edit::RuleAdded { rule: rule.clone(), replaces }, effect));
    }
    for rule in dropped {
        let effect = if is_safe(rule, new, new) { Effect::Harmless } else { Effect::Unchecked };
        changes.push(pair.change(Edit::RuleRemoved(rule.clone()), effect));
    }
}

fn is_same_check(a: &CelRule, b: &CelRule) -> bool {
    a.runs_without_old_self() == b.runs_without_old_self()
        && (a.rule == b.rule
            || matches!((cel::parse(&a.rule), cel::parse(&b.rule)), (Ok(a), Ok(b)) if a == b))
}

fn is_safe(rule: &CelRule, old: &Schema, new: &Schema) -> bool {
    cel::proves(&Premises { old, new, rules: &old.rules }, rule)
        || holds_for_every_value(rule, old, new)
}

fn holds_for_every_value(rule: &CelRule, old: &Schema, new: &Schema) -> bool {
    let Some(values) = finite_values(old).filter(|values| values.len() <= MAX_VALUES_TRIED) else {
        return false;
    };
    let mut stored = vec![None];
    if cel::is_transition_rule(rule) {
        stored.extend(values.iter().map(Some));
    }
    values.iter().all(|value| {
        stored.iter().all(|stored| {
            let holds = |rule| cel::holds(rule, new, value, *stored);
            holds(rule) == Ok(true) || old.rules.iter().any(|was| holds(was) == Ok(false))
        })
    })
}
