//! Objects that have every field set, with values that differ, and two items in each list and map.

use std::collections::{BTreeSet, HashMap};

use serde_json::{Value, json};

use super::{Generator, values, with_metadata};
use crate::model::{
    crd::{FieldPath, ListType, Schema, Step, Type},
    object::{RESOURCE_FIELDS, apply_defaults, check_value},
};

/// The only values to use at some paths of the schema, since others are known to fail and would hide
/// what else is wrong. With none, the field is left out if it can be.
pub type Substitutes = HashMap<FieldPath, Vec<Value>>;

impl Generator<'_> {
    /// The first has every boolean on. Any two booleans or enums of one object differ in some other.
    pub fn fullest(&self, smallest: &Value, substitutes: &Substitutes) -> Vec<Value> {
        let (root, mut most) = (&self.version.schema, 1);
        root.walk(&FieldPath::root(), &mut |_, node| {
            most = node.fields().filter(|(_, field)| has_few_values(field)).count().max(most);
        });
        let fill = |round| {
            let mut filler = Filler { generator: self, substitutes, round, count: 0 };
            let object = filler.object(root, &FieldPath::root(), smallest.clone(), 0);
            self.cure(with_metadata(&object), |_| None)
        };
        (0..=most.next_power_of_two().ilog2() as usize).filter_map(fill).collect()
    }

    /// The fullest value of each variant of an object. `path` is in the schema.
    pub fn full_variants(
        &self,
        node: &Schema,
        path: &FieldPath,
        substitutes: &Substitutes,
    ) -> Vec<Value> {
        let mut filler = Filler { generator: self, substitutes, round: 0, count: 0 };
        self.variants(node).into_iter().map(|seed| filler.object(node, path, seed, 0)).collect()
    }

    /// A list of at most `length` items that differ.
    pub fn long_list(
        &self,
        node: &Schema,
        path: &FieldPath,
        substitutes: &Substitutes,
        length: usize,
    ) -> Option<Value> {
        Filler { generator: self, substitutes, round: 0, count: 0 }.list(node, path, 0..length)
    }

    /// The smallest value for each branch of a junctor, or else for each value of a tag.
    pub fn variants(&self, node: &Schema) -> Vec<Value> {
        self.examples.rest();
        let branches = node.one_of.iter().chain(&node.any_of);
        let mut seeds = Vec::from_iter(
            branches.filter_map(|own| self.examples.smallest_with(node, &own.required)),
        );
        if seeds.is_empty()
            && let Some((name, tag)) = tag_of(node)
        {
            let with = |choice: &Value| {
                self.examples.around(node, &Step::Field(name.clone()), Some(choice.clone()))
            };
            seeds.extend(tag.choices.iter().filter_map(with));
        }
        if seeds.is_empty() {
            seeds.extend(self.examples.first(node));
        }
        seeds.retain(Value::is_object);
        seeds.dedup();
        seeds
    }
}

struct Filler<'a> {
    generator: &'a Generator<'a>,
    substitutes: &'a Substitutes,
    round: usize,
    /// Of the scalars so far, which makes each differ from the others.
    count: usize,
}

impl Filler<'_> {
    /// `item` is the position in the lists above. Only first items have two of their own, or a value
    /// would double with each level. `turn` picks among few values.
    fn value(
        &mut self,
        node: &Schema,
        path: &FieldPath,
        item: usize,
        turn: usize,
    ) -> Option<Value> {
        self.count += 1;
        if let Some(values) = self.substitutes.get(path) {
            return pick(values, self.count);
        }
        match node.kind {
            _ if !node.choices.is_empty() => {
                let choices = node.choices.iter().rev().filter(|choice| !choice.is_null());
                pick(&Vec::from_iter(choices.cloned()), turn + item).filter(|own| fits(own, node))
            }
            Some(Type::Boolean) => {
                Some(json!((turn + item).is_multiple_of(2))).filter(|own| fits(own, node))
            }
            Some(Type::Object) => {
                let seed = pick(&self.generator.variants(node), self.round + item)?;
                Some(self.object(node, path, seed, item))
            }
            Some(Type::Array) => self.list(node, path, item..(item + 1).max(2)),
            _ => self.scalar(node),
        }
    }

    fn scalar(&self, node: &Schema) -> Option<Value> {
        // It fits into every integer type.
        let number = 2 + self.count as i64 % 100;
        let above_the_minimum =
            node.minimum.map(|bound| (bound.value as i64).saturating_add(number));
        let made_up = [json!(format!("v{}", self.count)), json!(number)].into_iter();
        let works = |value: &Value| fits(value, node) && values::fits_its_integer_type(value, node);
        made_up.chain(above_the_minimum.map(Value::from)).find(works).or_else(|| {
            self.generator.examples.rest();
            let mut others = values::candidates(&self.generator.examples, node);
            others.retain(works);
            // The later ones are odd on purpose.
            others.truncate(3);
            pick(&others, self.count)
        })
    }

    fn list(
        &mut self,
        node: &Schema,
        path: &FieldPath,
        positions: std::ops::Range<usize>,
    ) -> Option<Value> {
        let (schema, path) = (node.items.as_deref()?, path.then(Step::Items));
        let mut items = Vec::new();
        for position in positions {
            let item = self.value(schema, &path, position, 0);
            items.extend(item.filter(|item| !items.contains(item)));
        }
        if !has_demands(node) {
            return Some(items.into());
        }
        let mut shorter = (1..=items.len()).rev().map(|length| Value::from(&items[..length]));
        shorter.find(|list| fits(list, node)).or_else(|| self.generator.examples.first(node))
    }

    /// Adds to `seed`, which is valid and says which variant this is.
    fn object(&mut self, node: &Schema, path: &FieldPath, mut seed: Value, item: usize) -> Value {
        let branches = node.one_of.iter().chain(&node.any_of);
        let keys_of_variants = BTreeSet::from_iter(branches.flat_map(|branch| &branch.required));
        let tag = tag_of(node).map(|(name, _)| name);
        let is_a_resource = path.is_root() || node.embedded_resource;

        let (mut members, mut rank) = (Vec::new(), 0);
        for (name, field) in node.fields() {
            let is_of_another_variant = keys_of_variants.contains(name) && seed.get(name).is_none();
            let is_fixed =
                tag == Some(name) || (is_a_resource && RESOURCE_FIELDS.contains(&name.as_str()));
            if !is_of_another_variant && !is_fixed {
                // Each round after the first takes another bit of the field's rank.
                let turn = (rank << 1 >> self.round) & 1;
                rank += usize::from(has_few_values(field));
                members.extend(
                    self.value(field, &path.field(name), item, turn).map(|own| (name.clone(), own)),
                );
            }
        }
        if let Some(values) = node.values() {
            for (position, key) in
                [(item, "key"), (1, "other")].into_iter().take(if item == 0 { 2 } else { 1 })
            {
                let value = self.value(values, &path.then(Step::Values), position, 0);
                members.extend(value.map(|own| (key.to_owned(), own)));
            }
        }

        let mut whole = seed.clone();
        members.iter().for_each(|(name, value)| whole[name] = value.clone());
        if !has_demands(node) || fits(&whole, node) {
            return whole;
        }
        for (name, value) in members {
            let with_it = FieldPath::root().field(&name).set_in(&seed, Some(value));
            if fits(&with_it, node) {
                seed = with_it;
            }
        }
        seed
    }
}

fn pick(values: &[Value], turn: usize) -> Option<Value> {
    Some(values[turn.checked_rem(values.len())?].clone())
}

/// The field that may say which variant an object is.
fn tag_of(node: &Schema) -> Option<(&String, &Schema)> {
    node.fields().find(|(name, field)| node.requires(name) && !field.choices.is_empty())
}

fn has_few_values(node: &Schema) -> bool {
    node.kind == Some(Type::Boolean) || !node.choices.is_empty()
}

/// Whether valid parts can make an invalid whole.
fn has_demands(node: &Schema) -> bool {
    !node.rules.is_empty()
        || node.branches().next().is_some()
        || !node.is_list_of(ListType::Atomic)
        || [node.item_count, node.property_count] != [Default::default(); 2]
}

fn fits(value: &Value, node: &Schema) -> bool {
    let mut defaulted = value.clone();
    apply_defaults(&mut defaulted, node);
    check_value(&defaulted, node).is_empty()
}
