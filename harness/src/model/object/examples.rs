//! Makes up small values that a schema admits, leaning towards the edges of a rival schema.

use std::{
    cell::{Cell, RefCell},
    collections::{BTreeSet, HashMap, HashSet},
    rc::Rc,
};

use serde_json::{Map, Value, json};

use super::{decode::apply_defaults, validate::check_value};
use crate::model::{
    cel::{self, Expr, Literal},
    crd::{Additional, Extent, ListType, Schema, Step, Type, canonical_numbers},
    formats,
    pattern::{Search, find_string},
};

/// The most validations that one search may spend.
const MAX_EFFORT: usize = 30_000;
const MAX_REPAIR_STEPS: usize = 6;
/// No example has a string, list or map larger than this.
const MAX_SIZE: i64 = 70_000;
const MAX_ITEMS: i64 = 1_100;
/// The most values of an `enum` that are tried.
const MAX_CHOICES: usize = 200;
/// How many of a field's values are tried, and how many when it is combined with another's.
const BREADTH: usize = 24;
const PAIR_BREADTH: usize = 6;

type Fields = Map<String, Value>;

#[derive(Default)]
pub struct Examples {
    /// The literals and field names of the rules and junctors in play.
    literals: Vec<Value>,
    names: BTreeSet<String>,
    effort: Cell<usize>,
    known: RefCell<HashMap<usize, Rc<[Value]>>>,
}

impl Examples {
    /// Takes hints from the rules and junctors of these nodes.
    pub fn hinted_by<'a>(nodes: impl IntoIterator<Item = &'a Schema>) -> Self {
        let mut examples = Self::default();
        nodes
            .into_iter()
            .for_each(|node| collect_hints(node, &mut examples.literals, &mut examples.names));
        examples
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
        let mut seen = HashSet::new();
        values.retain(|value| seen.insert(value.clone()) && self.flaws(value, schema) == 0);
        values
    }

    /// A value of `schema` that has `child` at `step`, or with `None`, has nothing there.
    pub fn around(&self, schema: &Schema, step: &Step, child: Option<Value>) -> Option<Value> {
        match step {
            Step::Items | Step::Index(_) => {
                self.list_of(schema, child.into_iter().collect(), schema.item_count.least())
            }
            Step::Field(name) | Step::Key(name) => self.object_with(schema, &[(name, child)]),
            Step::Values => self.object_with(schema, &[("key", child)]),
        }
    }

    /// A few values for a node that is not itself under test.
    fn some(&self, schema: &Schema) -> Rc<[Value]> {
        let id = std::ptr::from_ref(schema).addr();
        if let Some(known) = self.known.borrow().get(&id) {
            return known.clone();
        }
        let values: Rc<[Value]> = match schema.kind {
            Some(Type::Object) if schema.choices.is_empty() => {
                let mentioned = schema.fields().filter(|(name, _)| self.names.contains(*name));
                let varied = mentioned.flat_map(|(name, field)| {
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

    fn first(&self, schema: &Schema) -> Option<Value> {
        self.some(schema).first().cloned()
    }

    fn flaws(&self, value: &Value, schema: &Schema) -> usize {
        self.effort.set(self.effort.get() + 1);
        let mut defaulted = value.clone();
        apply_defaults(&mut defaulted, schema);
        check_value(&defaulted, None, schema).len()
    }

    fn strings(&self, schema: &Schema, both: &[&Schema]) -> Vec<String> {
        let own_pattern: Vec<&str> = schema.pattern.iter().map(String::as_str).collect();
        let search = |also: Option<&str>, refused_by: Option<&str>, min: i64| {
            let length =
                Extent { min: Some(min.max(schema.length.least())), max: schema.length.max };
            let accepted_by = [own_pattern.as_slice(), also.as_slice()].concat();
            if length.least() > MAX_SIZE {
                None
            } else if accepted_by.is_empty() && refused_by.is_none() {
                Some("a".repeat(length.least() as usize))
            } else if let Search::Found(text) = find_string(&accepted_by, refused_by, length) {
                Some(text)
            } else {
                None
            }
        };
        let mut texts: Vec<String> = search(None, None, 1).into_iter().collect();
        texts.extend(self.hints(both).iter().filter_map(Value::as_str).map(str::to_owned));
        texts.extend(["b", "", "A b!", "1"].map(str::to_owned));
        for node in both {
            let formats = node.format.as_deref().and_then(formats::enforced);
            texts.extend(formats.map(|format| format.example.to_owned()));
            texts.extend(node.length.max.and_then(|max| search(None, None, max.saturating_add(1))));
            texts.extend(node.length.min.and_then(|_| search(None, None, 0)));
            if let Some(other) =
                node.pattern.as_deref().filter(|other| !own_pattern.contains(other))
            {
                texts.extend(
                    [
                        search(None, Some(other), 1),
                        search(None, Some(other), 0),
                        search(Some(other), None, 1),
                    ]
                    .into_iter()
                    .flatten(),
                );
            }
        }
        let sizes = self.hints(both).into_iter().filter_map(|hint| hint.as_i64());
        texts.extend(sizes.filter_map(|size| search(None, None, size)));
        texts.extend(schema.pattern.iter().filter_map(|_| search(None, None, 2)));
        texts
    }

    fn numbers(&self, both: &[&Schema]) -> Vec<Value> {
        let mut anchors = vec![1.0, 0.0];
        anchors.extend(
            both.iter()
                .flat_map(|node| [node.minimum, node.maximum])
                .flatten()
                .map(|bound| bound.value),
        );
        anchors.extend(self.hints(both).iter().filter_map(Value::as_f64));
        let unit = both[0].multiple_of.unwrap_or(1.0);
        let near = |anchor: &f64| {
            [0.0, 1.0, -1.0, 2.0, 3.0].map(|steps| ((anchor / unit).ceil() + steps) * unit)
        };
        let mut numbers: Vec<f64> = anchors.iter().flat_map(near).collect();
        numbers.extend(anchors.iter().flat_map(|anchor| [*anchor, anchor + 0.5, anchor - 0.5]));
        numbers.extend(
            both[0].minimum.zip(both[0].maximum).map(|(low, high)| low.value.midpoint(high.value)),
        );
        numbers.push(f64::from(i32::MAX) + 1.0);
        let mut numbers: Vec<Value> =
            numbers.into_iter().map(Value::from).filter(Value::is_number).collect();
        numbers.iter_mut().for_each(canonical_numbers);
        numbers
    }

    fn hints(&self, nodes: &[&Schema]) -> Vec<Value> {
        let mut literals = self.literals.clone();
        nodes.iter().for_each(|node| collect_hints(node, &mut literals, &mut BTreeSet::new()));
        literals
    }

    fn lists(&self, schema: &Schema, rival: Option<&Schema>) -> Vec<Value> {
        let Some(item_schema) = &schema.items else {
            return vec![json!([]), json!([{ "key": "a" }])];
        };
        let least = schema.item_count.least();
        let items = self.some(item_schema);
        let mut starts: Vec<(Vec<Value>, i64)> =
            vec![(Vec::new(), least.max(1)), (Vec::new(), least)];
        starts.extend(items.iter().take(BREADTH).map(|item| (vec![item.clone()], least)));
        if let Some(rival) = rival {
            let sizes = rival.item_count.max.map(|max| max.saturating_add(1)).into_iter();
            starts.extend(
                sizes
                    .chain(self.hints(&[rival]).iter().filter_map(Value::as_i64))
                    .map(|size| (Vec::new(), size)),
            );
            let varied = self.probes(item_schema, rival.items.as_deref());
            let pairs = varied
                .iter()
                .take(PAIR_BREADTH)
                .flat_map(|a| varied.iter().take(4 * BREADTH).map(move |b| (a, b)));
            starts.extend(pairs.map(|(a, b)| (vec![a.clone(), b.clone()], least)));
        }
        starts.into_iter().filter_map(|(start, size)| self.list_of(schema, start, size)).collect()
    }

    /// Pads `items` to `size`, with items that differ where the list's type asks for it.
    fn list_of(&self, schema: &Schema, mut items: Vec<Value>, size: i64) -> Option<Value> {
        if let Some(item_schema) = schema.items.as_deref().filter(|_| size <= MAX_ITEMS) {
            let key =
                schema.list_map_keys.first().and_then(|key| Some((key, item_schema.field(key)?)));
            let pool = self.some(key.map_or(item_schema, |(_, key_schema)| key_schema));
            let numbered = (0..MAX_ITEMS).map(|n| {
                if pool.first().is_some_and(Value::is_string) {
                    json!(format!("a{n}"))
                } else {
                    json!(n)
                }
            });
            let mut fresh = pool.iter().cloned().chain(numbered).filter_map(|value| match key {
                Some((key, _)) => self.object_with(item_schema, &[(key, Some(value))]),
                None => (self.flaws(&value, item_schema) == 0).then_some(value),
            });
            while (items.len() as i64) < size {
                items.push(match schema.is_list_of(ListType::Atomic) {
                    true => pool.first()?.clone(),
                    false => fresh.find(|item| !items.contains(item))?,
                });
            }
        }
        Some(Value::Array(items)).filter(|list| self.flaws(list, schema) == 0)
    }

    fn objects(&self, schema: &Schema, rival: Option<&Schema>) -> Vec<Value> {
        let values_of = |field: &Schema, breadth| {
            self.some(field).iter().take(breadth).cloned().collect::<Vec<_>>()
        };
        let mut pins: Vec<Vec<(String, Value)>> = vec![Vec::new()];
        let extra_values = match &schema.additional {
            Additional::Values(values) => values_of(values, BREADTH),
            Additional::Allowed => vec![json!("a"), json!(1)],
            _ if schema.preserves_unknown => vec![json!("a"), json!(1), json!({ "key": "a" })],
            _ => Vec::new(),
        };
        let rival_names = rival.into_iter().flat_map(|rival| rival.properties.keys());
        let extra_names =
            ["key"].into_iter().chain(rival_names.chain(&self.names).map(String::as_str));
        for name in extra_names.filter(|name| !schema.properties.contains_key(*name)).take(BREADTH)
        {
            pins.extend(extra_values.iter().map(|value| vec![(name.to_owned(), value.clone())]));
        }
        if let (Some(max), Some(value)) =
            (rival.and_then(|rival| rival.property_count.max), extra_values.first())
        {
            pins.push(
                (0..=max.min(MAX_ITEMS)).map(|n| (format!("key{n}"), value.clone())).collect(),
            );
        }
        // In a large object, only the fields that a rule or a junctor names are worth varying.
        let is_small = schema.properties.len() <= PAIR_BREADTH;
        let fields: Vec<_> =
            schema.fields().filter(|(name, _)| is_small || self.names.contains(*name)).collect();
        for (name, field) in &fields {
            pins.extend(
                values_of(field, BREADTH).into_iter().map(|value| vec![((*name).clone(), value)]),
            );
        }
        for (index, (name, field)) in fields.iter().enumerate() {
            for (other_name, other) in &fields[index + 1..] {
                let breadth = if self.names.contains(*name) && self.names.contains(*other_name) {
                    PAIR_BREADTH
                } else {
                    1
                };
                for value in values_of(field, breadth) {
                    let pair = |other| {
                        vec![((*name).clone(), value.clone()), ((*other_name).clone(), other)]
                    };
                    pins.extend(values_of(other, breadth).into_iter().map(pair));
                }
            }
        }
        if let Some(max) = rival.and_then(|rival| rival.property_count.max) {
            let all: Vec<_> = schema
                .fields()
                .filter_map(|(name, field)| Some((name.clone(), self.first(field)?)))
                .collect();
            pins.extend(
                [max, max.saturating_add(1)]
                    .map(|size| all.iter().take(size.max(0) as usize).cloned().collect()),
            );
        }
        let build = |pins: Vec<(String, Value)>| {
            self.object_with(
                schema,
                &pins
                    .iter()
                    .map(|(name, value)| (name.as_str(), Some(value.clone())))
                    .collect::<Vec<_>>(),
            )
        };
        pins.into_iter().take_while(|_| !self.is_exhausted()).filter_map(build).collect()
    }

    /// The smallest object that we can find with the pinned fields as given.
    fn object_with(&self, schema: &Schema, pinned: &[(&str, Option<Value>)]) -> Option<Value> {
        let is_free = |name: &str| !pinned.iter().any(|(pinned, _)| *pinned == name);
        let mut fields = Fields::new();
        if schema.embedded_resource {
            fields
                .extend([("apiVersion".into(), json!("v1")), ("kind".into(), json!("ConfigMap"))]);
        }
        for name in schema
            .required
            .iter()
            .filter(|name| is_free(name) && !fields.contains_key(*name))
            .collect::<Vec<_>>()
        {
            fields.insert(
                name.clone(),
                schema.member(name).map_or(Some(json!("a")), |(_, field)| self.first(field))?,
            );
        }
        fields.extend(
            pinned.iter().filter_map(|(name, value)| Some(((*name).to_owned(), value.clone()?))),
        );
        let mut spare = schema
            .fields()
            .filter(|(name, _)| is_free(name))
            .map(|(name, field)| (name.clone(), field));
        let mut numbered =
            (0..MAX_ITEMS).filter_map(|n| Some((format!("key{n}"), schema.values()?)));
        while (fields.len() as i64) < schema.property_count.least() {
            let (name, field) = spare.next().or_else(|| numbered.next())?;
            fields.entry(name).or_insert(self.first(field)?);
        }
        self.repair(schema, Value::Object(fields), is_free)
    }

    /// Sets one field at a time, whichever leaves the fewest flaws, until rules and junctors are satisfied.
    fn repair(
        &self,
        schema: &Schema,
        mut object: Value,
        is_free: impl Fn(&str) -> bool,
    ) -> Option<Value> {
        let mut flaws = self.flaws(&object, schema);
        if flaws == 0 {
            return Some(object);
        }
        let mut local = Self::hinted_by([schema]);
        local.effort = self.effort.clone();
        let mut untouched: Vec<_> = schema
            .fields()
            .filter(|(name, _)| is_free(name) && local.names.contains(*name))
            .collect();
        for _ in 0..MAX_REPAIR_STEPS {
            let mut best: Option<(usize, usize, Value)> = None;
            for (index, (name, field)) in
                untouched.iter().enumerate().take_while(|_| !local.is_exhausted())
            {
                for value in local.some(field).iter().take(BREADTH) {
                    let mut changed = object.clone();
                    changed[*name] = value.clone();
                    let left = local.flaws(&changed, schema);
                    if left <= flaws
                        && changed != object
                        && best.as_ref().is_none_or(|(fewest, ..)| left < *fewest)
                    {
                        best = Some((left, index, changed));
                    }
                }
            }
            self.effort.set(local.effort.get());
            let index;
            (flaws, index, object) = best?;
            if flaws == 0 {
                return Some(object);
            }
            untouched.remove(index);
        }
        None
    }
}

fn with_branches(schema: &Schema) -> Vec<&Schema> {
    [schema].into_iter().chain(schema.branches().flat_map(with_branches)).collect()
}

fn collect_hints(schema: &Schema, literals: &mut Vec<Value>, names: &mut BTreeSet<String>) {
    literals.extend(schema.choices.iter().take(MAX_CHOICES).cloned());
    for branch in schema.branches() {
        names.extend(branch.required.iter().chain(branch.properties.keys()).cloned());
        [branch]
            .into_iter()
            .chain(branch.fields().map(|(_, field)| field))
            .for_each(|inner| collect_hints(inner, literals, names));
    }
    for expr in schema.rules.iter().filter_map(|rule| cel::parse(&rule.rule).ok()) {
        expr.visit(&mut |node| match node {
            Expr::Select { field, .. } | Expr::Has { field, .. } => {
                names.extend([cel::unescape(field)])
            }
            Expr::Literal(Literal::String(text)) => {
                literals.extend([json!(text), json!(format!("{text}a"))])
            }
            Expr::Literal(Literal::Int(int)) => {
                literals.extend([json!(int.saturating_add(1)), json!(int)])
            }
            Expr::Literal(Literal::Double(double)) => literals.push(json!(double)),
            _ => {}
        });
    }
}
