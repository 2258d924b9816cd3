//! Changes to `x-kubernetes-validations`. A rule is safe only with a proof.

use std::collections::{BTreeSet, HashMap, HashSet};

use super::{Change, Edit, Effect, Pair, Refused, values::finite_values};
use crate::model::{
    cel::{self, Premises},
    crd::{CelRule, Schema},
    object::{self, Examples},
    server::Server,
};

/// A transition rule is tried on every pair of them.
const MAX_VALUES_TRIED: usize = 600;

/// The most old rules that a proof draws on, and that a new rule is compared with to find the one
/// that it replaces.
pub(super) const MAX_NEIGHBOURS: usize = 24;

pub(super) fn compare(pair: &Pair, changes: &mut Vec<Change>) {
    let Pair { old, new, .. } = pair;
    for rule in &new.rules {
        if reads_another_type(rule, old, new)
            && old.rules.iter().any(|was| check_of(was) == check_of(rule))
            && !is_safe(rule, &Rules::of(old), pair)
        {
            changes.push(
                pair.change(Edit::RuleRetyped(rule.clone()), Effect::Refuses(Refused::Unproven)),
            );
        }
    }
    if old.rules == new.rules {
        return;
    }
    let [before, after] = [old, new].map(|schema| Rules::of(schema));
    let mut dropped: Vec<_> =
        old.rules.iter().filter(|rule| !after.checks.contains(&check_of(rule))).collect();
    let unchanged: HashSet<_> = old.rules.iter().collect();
    let (respelled, added): (Vec<_>, Vec<_>) = new
        .rules
        .iter()
        .filter(|rule| !unchanged.contains(rule))
        .partition(|rule| before.checks.contains(&check_of(rule)));
    changes.extend(
        respelled
            .into_iter()
            .map(|rule| pair.change(Edit::RuleRespelled(rule.clone()), Effect::Harmless)),
    );

    for (rule, replaces) in added.iter().zip(predecessors(&added, &mut dropped, &before)) {
        let effect = if !is_safe(rule, &before, pair) {
            Effect::Refuses(Refused::Unproven)
        } else if is_too_costly(rule, pair) {
            Effect::Refuses(Refused::LongLists)
        } else {
            Effect::Harmless
        };
        changes.push(pair.change(Edit::RuleAdded { rule: (*rule).clone(), replaces }, effect));
    }
    for rule in dropped {
        let effect = if is_safe(rule, &after, &Pair { old: new, new, path: pair.path.clone() }) {
            Effect::Harmless
        } else {
            Effect::Unchecked
        };
        changes.push(pair.change(Edit::RuleRemoved(rule.clone()), effect));
    }
}

/// The rules of one node.
struct Rules<'a> {
    checks: HashSet<(String, bool)>,
    by_word: HashMap<String, Vec<&'a CelRule>>,
}

impl<'a> Rules<'a> {
    fn of(schema: &'a Schema) -> Self {
        let mut by_word: HashMap<_, Vec<_>> = HashMap::new();
        for rule in &schema.rules {
            words_of(rule).into_iter().for_each(|word| by_word.entry(word).or_default().push(rule));
        }
        Self { checks: schema.rules.iter().map(check_of).collect(), by_word }
    }

    /// Those that share a word with the rule, and then those that share one with these.
    /// Rare words come first.
    fn near(&self, rule: &CelRule) -> Vec<&'a CelRule> {
        let sharing = |rule: &CelRule| {
            let mut lists: Vec<_> =
                words_of(rule).iter().filter_map(|word| self.by_word.get(word)).collect();
            lists.sort_by_key(|rules| rules.len());
            Vec::from_iter(lists.into_iter().flatten().copied().take(MAX_NEIGHBOURS))
        };
        let direct = sharing(rule);
        let mut seen = HashSet::new();
        let all = direct.iter().copied().chain(direct.iter().flat_map(|own| sharing(own)));
        all.filter(|own| seen.insert(*own)).take(MAX_NEIGHBOURS).collect()
    }
}

/// The same for rules that differ only in their messages and their spelling.
fn check_of(rule: &CelRule) -> (String, bool) {
    (
        cel::parse(&rule.rule).map_or(rule.rule.clone(), |expr| cel::canonical(&expr)),
        rule.runs_without_old_self(),
    )
}

/// The fields and strings that it mentions. One without a field is about `self` as a whole.
fn words_of(rule: &CelRule) -> BTreeSet<String> {
    let mut words = cel::parse(&rule.rule).map(|expr| cel::vocabulary(&expr)).unwrap_or_default();
    if words.iter().all(|word| word.starts_with('\'')) {
        words.insert("self".to_owned());
    }
    words
}

/// For each added rule, the dropped one that it has most in common with, if that is at least half
/// of their words.
fn predecessors(
    added: &[&CelRule],
    dropped: &mut Vec<&CelRule>,
    before: &Rules,
) -> Vec<Option<CelRule>> {
    let mut unclaimed: HashSet<&CelRule> = dropped.iter().copied().collect();
    let mut pairs = Vec::new();
    for (position, rule) in added.iter().enumerate() {
        for was in before.near(rule).into_iter().filter(|was| unclaimed.contains(was)) {
            let (own, other) = (words_of(rule), words_of(was));
            let likeness =
                own.intersection(&other).count() as f64 / own.union(&other).count() as f64;
            let is_about_values = own.contains("self")
                && cel::is_transition_rule(rule) == cel::is_transition_rule(was);
            if (likeness >= 0.5 && !own.contains("self")) || is_about_values {
                pairs.push((
                    likeness + strsim::sorensen_dice(&rule.rule, &was.rule),
                    position,
                    was,
                ));
            }
        }
    }
    pairs.sort_by(|a, b| b.0.total_cmp(&a.0));
    let mut predecessors = vec![None; added.len()];
    for (_, position, was) in pairs {
        if predecessors[position].is_none() && unclaimed.remove(was) {
            predecessors[position] = Some(was.clone());
        }
    }
    dropped.retain(|rule| unclaimed.contains(rule));
    predecessors
}

/// `size(self)` counts bytes under `format: byte`, and characters without it. A format that is
/// added is a break of its own.
fn reads_another_type(rule: &CelRule, old: &Schema, new: &Schema) -> bool {
    fn differs(old: &Schema, new: &Schema, words: &BTreeSet<String>) -> bool {
        let named = words.iter().map(|word| (old.field(word), new.field(word)));
        let mut below = named
            .chain([(old.items.as_deref(), new.items.as_deref()), (old.values(), new.values())]);
        (old.has_a_cel_type_of_its_own() && !new.has_a_cel_type_of_its_own())
            || below
                .any(|(was, now)| was.zip(now).is_some_and(|(was, now)| differs(was, now, words)))
    }
    differs(old, new, &words_of(rule))
}

/// A rule that is true of every old value still refuses those on which it costs too much.
fn is_too_costly(rule: &CelRule, Pair { old, new, .. }: &Pair) -> bool {
    cel::may_be_too_costly(rule, new)
        && Examples::default().longest_for(rule, old).is_some_and(|value| {
            cel::is_too_costly(rule, new, &value) && object::check_value(&value, old).is_empty()
        })
}

fn is_safe(rule: &CelRule, known: &Rules, Pair { old, new, path }: &Pair) -> bool {
    cel::proves(&Premises { old, new, rules: &known.near(rule), is_root: path.is_root() }, rule)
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
            let holds = |rule| cel::holds(Server::default(), rule, new, value, *stored);
            holds(rule) == Ok(true) || old.rules.iter().any(|was| holds(was) == Ok(false))
        })
    })
}
