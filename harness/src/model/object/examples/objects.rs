//! Objects and maps to try.

use serde_json::{Map, Value, json};

use super::{BREADTH, Examples, MAX_ITEMS, MAX_REPAIR_STEPS, PAIR_BREADTH};
use crate::model::crd::{Additional, Schema};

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
    pub(super) fn object_with(
        &self,
        schema: &Schema,
        pinned: &[(&str, Option<Value>)],
    ) -> Option<Value> {
        let is_free = |name: &str| !pinned.iter().any(|(pinned, _)| *pinned == name);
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
