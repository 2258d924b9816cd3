//! Changes to `x-kubernetes-validations`. A rule is safe only with a proof.

use super::{
    Pair, UNPROVEN,
    definition::DOCUMENTATION_CHANGED,
    values::{self, VALIDATION_LOST, WIDENED},
};
use crate::{
    diagnostic::{Findings, rules},
    model::{
        cel::{self, Premises},
        crd::{CelRule, Schema},
    },
    support::prose,
};

rules! { Compat;
    CEL_RULE_ADDED "cel-rule-added" Error {
        "A CEL rule is new or changed, and may refuse what was admitted",
        "Manifests that fail the rule are refused. A stored object is forgiven while the value stays the same, unless \
         the rule uses `oldSelf` or reads an absent field: then every update is refused, of status too.",
        "limit the rule to new fields with `has(..)`, or keep it no stricter than before; if it is, waive this",
    }
}

/// A transition rule is tried on every pair of them.
const MAX_VALUES_TRIED: usize = 600;

fn quote(rule: &CelRule) -> String {
    format!("`{}`", prose::shorten(&rule.rule, 100))
}

pub fn compare(Pair { old, new, path }: &Pair, out: &mut Findings) {
    let is_kept =
        |rule: &CelRule, other: &Schema| other.rules.iter().any(|own| is_same_check(own, rule));
    let mut dropped: Vec<_> = old.rules.iter().filter(|rule| !is_kept(rule, new)).collect();
    for rule in new.rules.iter().filter(|rule| !old.rules.contains(rule)) {
        if is_kept(rule, old) {
            out.add(
                &DOCUMENTATION_CHANGED,
                path,
                format!("the message or spelling of the CEL rule {} changed", quote(rule)),
            );
            continue;
        }
        let is_safe = is_safe(rule, old, new);
        let by_itself = |was: &&CelRule| {
            cel::proves(&Premises { old: &Schema::default(), new, rules: &[(*was).clone()] }, rule)
        };
        let predecessor = dropped
            .iter()
            .position(|was| !is_safe || by_itself(was))
            .map(|index| dropped.remove(index));
        let what = match predecessor {
            Some(was) => format!("the CEL rule {} became {}", quote(was), quote(rule)),
            None => format!("the CEL rule {} was added", quote(rule)),
        };
        match is_safe {
            true => out.add(&WIDENED, path, format!("{what}, and every old object satisfies it")),
            false => out.add(&CEL_RULE_ADDED, path, what).harm(UNPROVEN),
        };
    }
    for rule in dropped {
        let what = format!("the CEL rule {} was removed", quote(rule));
        match is_safe(rule, new, new) {
            true => out.add(&WIDENED, path, format!("{what}; the schema still implies it")),
            false => out.add(&VALIDATION_LOST, path, what).harm("the server no longer checks this"),
        };
    }
}

fn is_same_check(a: &CelRule, b: &CelRule) -> bool {
    a.runs_without_old_self() == b.runs_without_old_self()
        && (a.rule == b.rule
            || matches!((cel::parse(&a.rule), cel::parse(&b.rule)), (Ok(a), Ok(b)) if a == b))
}

fn is_safe(rule: &CelRule, old: &Schema, new: &Schema) -> bool {
    let holds_for_every_value = || {
        let values =
            values::finite_values(old).filter(|values| values.len() <= MAX_VALUES_TRIED)?;
        let earlier: Vec<_> = values
            .iter()
            .map(Some)
            .filter(|_| cel::is_transition_rule(rule))
            .chain([None])
            .collect();
        let holds = |rule: &CelRule, value, earlier| cel::holds(rule, new, false, value, earlier);
        let was_refused =
            |value, earlier| old.rules.iter().any(|was| holds(was, value, earlier) == Ok(false));
        let mut cases =
            values.iter().flat_map(|value| earlier.iter().map(move |earlier| (value, *earlier)));
        Some(cases.all(|(value, earlier)| {
            holds(rule, value, earlier) == Ok(true) || was_refused(value, earlier)
        }))
    };
    cel::proves(&Premises { old, new, rules: &old.rules }, rule)
        || holds_for_every_value() == Some(true)
}
