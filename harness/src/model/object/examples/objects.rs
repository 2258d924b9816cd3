//! Objects and maps to try.

use std::collections::HashSet;

use serde_json::{Map, Value, json};

use super::{BREADTH, Examples, MAX_EFFORT, MAX_ITEMS, MAX_REPAIR_STEPS, PAIR_BREADTH};
use crate::model::crd::{Additional, FieldPath, Schema};

impl Examples {
    pub(super) fn objects(&self, schema: &Schema, rival: Option<&Schema>) -> Vec<Value> {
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
        let fields: Vec<_> = if schema.properties.len() <= PAIR_BREADTH {
            schema.fields().collect()
        } else {
            self.mentioned_fields(schema).collect()
        };
        let values_at = |(name, field): &(&String, &Schema), breadth| {
            Vec::from_iter(
                values_of(field, breadth).into_iter().map(|value| ((*name).clone(), value)),
            )
        };
        let singles =
            fields.iter().flat_map(|field| values_at(field, BREADTH)).map(|pin| vec![pin]);
        // There may be very many, so they are made only while there is effort left.
        let fields_in_pairs = fields
            .iter()
            .enumerate()
            .flat_map(|(index, one)| fields[index + 1..].iter().map(move |other| (one, other)));
        let pairs = fields_in_pairs.flat_map(|(one, other)| {
            let breadth = if self.names.contains(one.0) && self.names.contains(other.0) {
                PAIR_BREADTH
            } else {
                1
            };
            let others = values_at(other, breadth);
            values_at(one, breadth).into_iter().flat_map(move |pin| {
                others.clone().into_iter().map(move |other| vec![pin.clone(), other])
            })
        });
        let full = rival
            .and_then(|rival| rival.property_count.max)
            .into_iter()
            .flat_map(|max| [max, max.saturating_add(1)])
            .map(|size| {
                schema
                    .fields()
                    .filter_map(|(name, field)| Some((name.clone(), self.first(field)?)))
                    .take(size.max(0) as usize)
                    .collect()
            });
        let build = |pins: Vec<(String, Value)>| {
            self.object_with(
                schema,
                &Vec::from_iter(
                    pins.iter().map(|(name, value)| (name.as_str(), Some(value.clone()))),
                ),
            )
        };
        // The rest of the effort is for trying them.
        let allowance = self.spent() + MAX_EFFORT.saturating_sub(self.spent()) / 8;
        let all = pins.into_iter().chain(full).chain(singles).chain(pairs);
        all.enumerate()
            .take_while(|(made, _)| *made == 0 || self.spent() < allowance)
            .filter_map(|(_, pins)| build(pins))
            .collect()
    }

    /// The smallest object that we can find with the pinned fields as given.
    pub(super) fn object_with(
        &self,
        schema: &Schema,
        pinned: &[(&str, Option<Value>)],
    ) -> Option<Value> {
        let is_free = |name: &str| pinned.iter().all(|(own, _)| *own != name);
        self.repair(schema, self.assemble(schema, pinned)?, is_free)
    }

    /// An object with the pinned fields, and as many others as it must have. It is not validated.
    pub(super) fn assemble(
        &self,
        schema: &Schema,
        pinned: &[(&str, Option<Value>)],
    ) -> Option<Value> {
        let taken: HashSet<_> = pinned.iter().map(|(name, _)| *name).collect();
        let is_free = |name: &str| !taken.contains(name);
        let mut fields = Map::new();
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
        Some(Value::Object(fields))
    }

    /// Sets one field at a time, whichever leaves the fewest flaws, until rules and junctors are
    /// satisfied.
    fn repair(
        &self,
        schema: &Schema,
        mut object: Value,
        is_free: impl Fn(&str) -> bool,
    ) -> Option<Value> {
        let mut flaws = self.flaws(&object, schema);
        if flaws == 0 || self.is_exhausted() {
            return (flaws == 0).then_some(object);
        }
        let local = Self::hinted_by([schema]);
        local.spend(self.spent());
        let mut untouched: Vec<_> = schema
            .fields()
            .filter(|(name, _)| is_free(name) && local.names.contains(*name))
            .collect();
        untouched.sort_by_key(|(_, field)| (field.choices.is_empty(), field.properties.len()));
        // Most often it lacks only one of several fields, and any value of that will do.
        let with_one_more = untouched.iter().find_map(|(name, field)| {
            // A field that says which variant this is has an `enum`.
            let values = if field.choices.is_empty() {
                Vec::from_iter(local.first(field))
            } else {
                local.some(field).to_vec()
            };
            let mut changed = values
                .into_iter()
                .map(|value| FieldPath::root().field(name).set_in(&object, Some(value)));
            changed.find(|changed| local.flaws(changed, schema) == 0)
        });
        self.effort.set(local.effort.get());
        if with_one_more.is_some() {
            return with_one_more;
        }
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
