//! Makes up small values that a schema admits, leaning towards the edges of a rival schema.

mod hints;
mod lists;
mod objects;
mod scalars;
mod sketches;

use std::{
    cell::{Cell, RefCell},
    collections::{BTreeSet, HashMap, HashSet},
    rc::Rc,
};

use hints::collect_hints;
use serde_json::{Value, json};

use super::{decode::apply_defaults, validate::check_value};
use crate::model::crd::{Schema, Step, Type};

/// The most that one search may spend.
/// A value costs a unit for each of its parts, and for each check on them.
pub const MAX_EFFORT: usize = 300_000;
const MAX_REPAIR_STEPS: usize = 6;
/// No example has a string, list or map larger than this.
const MAX_SIZE: i64 = 70_000;
const MAX_ITEMS: i64 = 1_100;
/// The most values of an `enum` that are tried.
const MAX_CHOICES: usize = 200;
/// How many of a field's values are tried, and how many when it is combined with another's.
const BREADTH: usize = 24;
const PAIR_BREADTH: usize = 6;

#[derive(Default)]
pub struct Examples {
    /// The literals and field names of the rules and junctors in play.
    literals: Vec<Value>,
    names: BTreeSet<String>,
    effort: Cell<usize>,
    /// By the address of their schema.
    known: RefCell<HashMap<usize, Rc<[Value]>>>,
    smallest: RefCell<HashMap<usize, Value>>,
    in_samples: HashMap<usize, Vec<Value>>,
}

impl Examples {
    /// Takes hints from the rules and junctors of these nodes.
    pub fn hinted_by<'a>(nodes: impl IntoIterator<Item = &'a Schema>) -> Self {
        let mut examples = Self::default();
        for node in nodes {
            collect_hints(node, &mut examples.literals, &mut examples.names);
            examples.spend(checks(node));
        }
        let mut seen = HashSet::new();
        examples.literals.retain(|literal| seen.insert(literal.clone()));
        examples
    }

    /// Knows the values in the user's own objects, for the nodes where we could make up none.
    pub fn with_samples(root: &Schema, samples: &[Value]) -> Self {
        let mut examples = Self::default();
        for sample in samples {
            examples.learn(root, sample);
        }
        examples
    }

    /// Keeps a value only if it reaches a node that no earlier one did, and returns whether so.
    fn learn(&mut self, schema: &Schema, value: &Value) -> bool {
        let id = std::ptr::from_ref(schema).addr();
        let mut is_new = !self.in_samples.contains_key(&id) && !value.is_null();
        for (key, field) in value.as_object().into_iter().flatten() {
            is_new |= schema.for_key(key).is_some_and(|own| self.learn(own, field));
        }
        for item in value.as_array().into_iter().flatten() {
            is_new |= schema.items.as_ref().is_some_and(|own| self.learn(own, item));
        }
        if is_new {
            self.in_samples.entry(id).or_default().push(value.clone());
        }
        is_new
    }

    pub fn in_samples(&self, schema: &Schema) -> &[Value] {
        self.in_samples.get(&std::ptr::from_ref(schema).addr()).map_or(&[], Vec::as_slice)
    }

    pub fn is_exhausted(&self) -> bool {
        self.effort.get() > MAX_EFFORT
    }

    /// Values that `schema` admits, plain ones first, then those at its edges and at the rival's.
    pub fn probes(&self, schema: &Schema, rival: Option<&Schema>) -> Vec<Value> {
        let rivals: HashSet<_> = rival.iter().flat_map(|rival| &rival.choices).collect();
        let (kept, lost): (Vec<_>, Vec<_>) =
            schema.choices.iter().partition(|choice| rivals.contains(choice));
        let mut values: Vec<_> = lost.into_iter().chain(kept).take(MAX_CHOICES).cloned().collect();
        if values.is_empty() {
            let kinds = [
                Type::String,
                Type::Number,
                Type::Integer,
                Type::Boolean,
                Type::Object,
                Type::Array,
            ];
            for kind in kinds.into_iter().filter(|kind| schema.admits(*kind)) {
                let both: Vec<_> =
                    [schema].into_iter().chain(rival).flat_map(with_branches).collect();
                match kind {
                    Type::String => {
                        values.extend(self.strings(schema, &both).into_iter().map(Value::from))
                    }
                    Type::Integer | Type::Number => values.extend(self.numbers(&both)),
                    Type::Boolean => values.extend([json!(true), json!(false)]),
                    Type::Object => values.extend(self.objects(schema, rival)),
                    Type::Array => values.extend(self.lists(schema, rival)),
                }
            }
        }
        // Looking each value of a long `enum` up again would take all the effort.
        let rest = (schema.choices.len() > MAX_CHOICES).then(|| schema.without_choices());
        let mut seen = HashSet::new();
        values.retain(|value| {
            seen.insert(value.clone()) && self.flaws(value, rest.as_ref().unwrap_or(schema)) == 0
        });
        values
    }

    /// A value of `schema` that has `child` at `step`, or with `None`, has nothing there.
    ///
    /// The caller validates the outermost value. Doing that at each level would be quadratic.
    pub fn around(&self, schema: &Schema, step: &Step, child: Option<Value>) -> Option<Value> {
        match step {
            Step::Items | Step::Index(_) => {
                self.list_of(schema, child.into_iter().collect(), schema.item_count.least())
            }
            Step::Field(name) if schema.rules.is_empty() && schema.branches().next().is_none() => {
                self.assemble(schema, &[(name, child)])
            }
            Step::Field(name) | Step::Key(name) => self.object_with(schema, &[(name, child)]),
            Step::Values => self.object_with(schema, &[("key", child)]),
        }
    }

    /// Those that a rule or a junctor in play names.
    fn mentioned_fields<'s>(
        &self,
        object: &'s Schema,
    ) -> impl Iterator<Item = (&'s String, &'s Schema)> {
        let found = self.names.iter().filter_map(|name| object.properties.get_key_value(name));
        found.map(|(name, field)| (name, field.as_ref()))
    }

    /// A few values for a node that is not itself under test.
    fn some(&self, schema: &Schema) -> Rc<[Value]> {
        let id = std::ptr::from_ref(schema).addr();
        if let Some(known) = self.known.borrow().get(&id) {
            return known.clone();
        }
        let values: Rc<[Value]> = match schema.kind {
            Some(Type::Object) if schema.choices.is_empty() => {
                let varied = self.mentioned_fields(schema).flat_map(|(name, field)| {
                    let values =
                        self.some(field).iter().take(PAIR_BREADTH).cloned().collect::<Vec<_>>();
                    values
                        .into_iter()
                        .filter_map(|value| self.object_with(schema, &[(name, Some(value))]))
                });
                let with_a_key = schema
                    .values()
                    .and_then(|values| self.around(schema, &Step::Values, self.first(values)));
                self.object_with(schema, &[]).into_iter().chain(with_a_key).chain(varied).collect()
            }
            _ => self.probes(schema, None).into(),
        };
        self.known.borrow_mut().entry(id).or_insert(values).clone()
    }

    pub fn first(&self, schema: &Schema) -> Option<Value> {
        let id = std::ptr::from_ref(schema).addr();
        if let Some(known) = self.smallest.borrow().get(&id) {
            return Some(known.clone());
        }
        let made_up = self.plainest(schema).or_else(|| self.satisfying(schema));
        let first = made_up.or_else(|| self.in_samples(schema).first().cloned())?;
        self.smallest.borrow_mut().insert(id, first.clone());
        Some(first)
    }

    fn plainest(&self, schema: &Schema) -> Option<Value> {
        // `some` would also make each variant of an object.
        let is_an_object = schema.kind == Some(Type::Object) && schema.choices.is_empty();
        let smallest = if is_an_object { self.object_with(schema, &[]) } else { None };
        smallest.or_else(|| self.some(schema).first().cloned())
    }

    /// The smallest object that has these fields.
    pub fn smallest_with<'a>(
        &self,
        schema: &Schema,
        names: impl IntoIterator<Item = &'a String>,
    ) -> Option<Value> {
        let pin = |name: &'a String| {
            (name.as_str(), schema.for_key(name).and_then(|field| self.first(field)))
        };
        self.object_with(schema, &names.into_iter().map(pin).collect::<Vec<_>>())
    }

    pub fn admits(&self, schema: &Schema, value: &Value) -> bool {
        self.flaws(value, schema) == 0
    }

    /// Gives the next search its own allowance of effort.
    pub fn rest(&self) {
        self.effort.set(0);
    }

    /// Nothing is admitted once the effort is spent.
    fn flaws(&self, value: &Value, schema: &Schema) -> usize {
        if self.is_exhausted() {
            return usize::MAX;
        }
        self.spend(weight(value, schema));
        let mut defaulted = value.clone();
        apply_defaults(&mut defaulted, schema);
        check_value(&defaulted, schema).len()
    }

    pub fn spend(&self, effort: usize) {
        self.effort.set(self.effort.get() + effort);
    }

    pub fn spent(&self) -> usize {
        self.effort.get()
    }

    fn hints(&self, nodes: &[&Schema]) -> Vec<Value> {
        let mut literals = self.literals.clone();
        nodes.iter().for_each(|node| collect_hints(node, &mut literals, &mut BTreeSet::new()));
        literals
    }
}

fn with_branches(schema: &Schema) -> Vec<&Schema> {
    [schema].into_iter().chain(schema.branches().flat_map(with_branches)).collect()
}

/// About what it costs to validate the value.
pub fn weight(value: &Value, schema: &Schema) -> usize {
    size_and_weight(value, Some(schema)).1
}

fn size_and_weight(value: &Value, schema: Option<&Schema>) -> (usize, usize) {
    let add = |sum: (usize, usize), (size, weight)| (sum.0 + size, sum.1 + weight);
    let (size, below) = match value {
        Value::Object(fields) => {
            let of_a_field = |(name, field): (&String, _)| {
                size_and_weight(field, schema.and_then(|own| own.for_key(name)))
            };
            fields.iter().map(of_a_field).fold((1, 0), add)
        }
        Value::Array(items) => {
            let own = schema.and_then(|list| list.items.as_deref());
            items.iter().map(|item| size_and_weight(item, own)).fold((1, 0), add)
        }
        Value::String(text) => (1 + text.len() / 100, text.len() / 100),
        _ => (1, 0),
    };
    // Each rule reads the whole value.
    (size, below + schema.map_or(1, |own| checks(own) + size * own.rules.len() / 4))
}

fn checks(schema: &Schema) -> usize {
    1 + 2 * schema.rules.len()
        + schema.branches().count()
        + (schema.required.len() + schema.properties.len() + schema.choices.len()) / 16
}
