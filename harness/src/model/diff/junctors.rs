//! Changes to `allOf`, `anyOf`, `oneOf` and `not`, and what they imply about a node.

use std::borrow::Cow;

use serde_json::Value;

use super::{Change, Edit, Effect, Junctor, Pair, logic::counterexample};
use crate::model::crd::{Bound, Extent, Schema, Type};

pub(super) fn compare(pair: &Pair, changes: &mut Vec<Change>) {
    let Pair { old, new, .. } = pair;
    if is_same(old, new) {
        let is_filled_in = |(name, field): (&String, &Schema)| {
            field.default.is_some() && !old.properties.contains_key(name)
        };
        if new.branches().next().is_some()
            && new.fields().any(is_filled_in)
            && let Some(refused) = counterexample(old, new, &only_junctors(new))
        {
            changes.push(pair.change(Edit::DefaultMeetsJunctors, Effect::Refuses(refused)));
        }
        return;
    }
    if only_gained_variants(old, new) {
        changes.push(
            pair.change(
                Edit::Junctors { from: junctors(old), to: junctors(new) },
                Effect::Harmless,
            ),
        );
        return;
    }
    let checks_less = || {
        new.branches().next().is_none() && counterexample(new, new, &only_junctors(old)).is_some()
    };
    let effect = match counterexample(old, new, &only_junctors(new)) {
        Some(refused) => Effect::Refuses(refused),
        None if checks_less() => Effect::Unchecked,
        None => Effect::Harmless,
    };
    changes.push(pair.change(Edit::Junctors { from: junctors(old), to: junctors(new) }, effect));
}

/// Whether the junctors of `schema` make every value satisfy `goal`.
pub(super) fn implies(schema: &Schema, goal: &Schema) -> bool {
    schema.branches().next().is_some() && counterexample(schema, schema, goal).is_none()
}

pub(super) fn always_has(object: &Schema, field: &str) -> bool {
    implies(object, &Schema { required: [field.to_owned()].into(), ..Schema::default() })
}

pub(super) fn needs_a_field(object: &Schema) -> bool {
    [&object.one_of, &object.any_of]
        .iter()
        .any(|all| !all.is_empty() && all.iter().all(|branch| !branch.required.is_empty()))
}

/// Moves what `allOf` says about a node into the node's own keywords, where they can hold it.
pub(super) fn flatten(schema: &Schema) -> Cow<'_, Schema> {
    if schema.all_of.is_empty() {
        return Cow::Borrowed(schema);
    }
    let mut flat = Schema { all_of: Vec::new(), ..schema.clone() };
    for branch in &schema.all_of {
        let mut rest = flatten(branch).into_owned();
        absorb(&mut flat, &mut rest);
        if rest != Schema::default() {
            flat.all_of.push(rest);
        }
    }
    Cow::Owned(flat)
}

/// Takes from `branch` whatever `node` can say itself.
fn absorb(node: &mut Schema, branch: &mut Schema) {
    let tighter = |own: Option<Bound>, other: Option<Bound>, inwards: f64| {
        own.into_iter().chain(other).max_by(|a, b| {
            (a.value * inwards).total_cmp(&(b.value * inwards)).then(a.exclusive.cmp(&b.exclusive))
        })
    };
    node.minimum = tighter(node.minimum, branch.minimum.take(), 1.0);
    node.maximum = tighter(node.maximum, branch.maximum.take(), -1.0);
    for (own, other) in [
        (&mut node.length, &mut branch.length),
        (&mut node.item_count, &mut branch.item_count),
        (&mut node.property_count, &mut branch.property_count),
    ] {
        *own = Extent {
            min: own.min.max(other.min.take()),
            max: own.max.into_iter().chain(other.max.take()).min(),
        };
    }
    node.required.append(&mut branch.required);
    if node.choices.is_empty() {
        node.choices = std::mem::take(&mut branch.choices);
    }
    node.pattern = node.pattern.take().or_else(|| branch.pattern.take());
    node.multiple_of = node.multiple_of.or_else(|| branch.multiple_of.take());
    node.format = node.format.take().or_else(|| branch.format.take());
    for (name, field) in &mut node.properties {
        field.all_of.extend(branch.properties.remove(name).map(|field| *field));
    }
    if let Some(items) = &mut node.items {
        items.all_of.extend(branch.items.take().map(|items| *items));
    }
}

fn is_same(old: &Schema, new: &Schema) -> bool {
    (&old.all_of, &old.any_of, &old.one_of, &old.not)
        == (&new.all_of, &new.any_of, &new.one_of, &new.not)
}

/// Whether the only difference is branches that no old object can match, and which so change
/// nothing for it.
fn only_gained_variants(old: &Schema, new: &Schema) -> bool {
    let is_new = |name: &String| old.field(name).is_none();
    let may_match = |branch: &&Schema| !branch.required.iter().any(is_new);
    let is_kept = |was: &[Schema], now: &[Schema]| {
        was.is_empty() == now.is_empty() && was.iter().eq(now.iter().filter(may_match))
    };
    old.kind == Some(Type::Object)
        && old.undeclared().is_none()
        && !old.embedded_resource
        && new.fields().all(|(name, field)| {
            field.default.as_ref() == old.field(name).and_then(|own| own.default.as_ref())
        })
        && (&old.all_of, &old.not) == (&new.all_of, &new.not)
        && is_kept(&old.one_of, &new.one_of)
        && is_kept(&old.any_of, &new.any_of)
}

pub(super) fn only_junctors(schema: &Schema) -> Schema {
    let Schema { all_of, any_of, one_of, not, .. } = schema;
    Schema {
        all_of: all_of.clone(),
        any_of: any_of.clone(),
        one_of: one_of.clone(),
        not: not.clone(),
        ..Schema::default()
    }
}

fn junctors(schema: &Schema) -> Vec<Junctor> {
    let not = schema.not.as_deref().map_or(&[][..], std::slice::from_ref);
    let all = [
        ("allOf", &schema.all_of[..]),
        ("anyOf", &schema.any_of),
        ("oneOf", &schema.one_of),
        ("not", not),
    ];
    let present = all.into_iter().filter(|(_, branches)| !branches.is_empty());
    present.map(|(keyword, branches)| Junctor { keyword, variants: variants(branches) }).collect()
}

fn variants(branches: &[Schema]) -> Vec<String> {
    let mut variants = Vec::new();
    for branch in branches {
        if branch.required.is_empty() && branch.choices.is_empty() {
            return Vec::new();
        }
        variants.extend(branch.required.iter().cloned());
        variants.extend(branch.choices.iter().map(Value::to_string));
    }
    variants
}
