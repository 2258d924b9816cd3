//! Lists to try.

use serde_json::{Value, json};

use super::{BREADTH, Examples, MAX_ITEMS, PAIR_BREADTH};
use crate::model::crd::{ListType, Schema};

impl Examples {
    pub(super) fn lists(&self, schema: &Schema, rival: Option<&Schema>) -> Vec<Value> {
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
    pub(super) fn list_of(
        &self,
        schema: &Schema,
        mut items: Vec<Value>,
        size: i64,
    ) -> Option<Value> {
        if let Some(item_schema) = schema.items.as_deref()
            && size <= MAX_ITEMS
        {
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
                let may_repeat = schema.is_list_of(ListType::Atomic);
                let item = if may_repeat {
                    pool.first().cloned()
                } else {
                    fresh.find(|item| !items.contains(item))
                };
                items.push(item?);
            }
        }
        Some(Value::Array(items)).filter(|list| self.flaws(list, schema) == 0)
    }
}
