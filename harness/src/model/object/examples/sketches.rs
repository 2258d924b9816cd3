//! Fills a prover's sketch out to a value.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value;

use super::Examples;
use crate::model::{
    cel::{self, Premises, Want},
    crd::{CelRule, FieldPath, ListType, Schema, Step, Type},
};

impl Examples {
    /// A value of `schema` with what the sketch wants, if we find one.
    pub fn after(&self, sketch: &[(FieldPath, Want)], schema: &Schema) -> Option<Value> {
        self.filled(&Vec::from_iter(sketch.iter().map(|(path, want)| (path.steps(), want))), schema)
    }

    /// A value that satisfies the node's rules. To the prover, that is a counterexample to `false`.
    pub(super) fn satisfying(&self, schema: &Schema) -> Option<Value> {
        const MAX_SKETCHES: usize = 8;
        if schema.rules.is_empty() || self.is_exhausted() {
            return None;
        }
        let premises = Premises {
            old: schema,
            new: schema,
            rules: &Vec::from_iter(&schema.rules),
            is_root: false,
        };
        let mut sketches = cel::counterexamples(
            &premises,
            &CelRule { rule: "false".to_owned(), ..CelRule::default() },
        );
        let value = sketches
            .by_ref()
            .take(MAX_SKETCHES)
            .find_map(|sketch| self.after(&sketch.of_self, schema));
        self.spend(sketches.steps / 4);
        value
    }

    /// A value whose lists are long, as far as the rule mentions them, and that fits in etcd.
    pub fn longest_for(&self, rule: &CelRule, schema: &Schema) -> Option<Value> {
        const MAX_BYTES: usize = 1 << 20;
        let words = cel::vocabulary(&*cel::parse(&rule.rule).ok()?);
        let mut lists = Vec::new();
        mentioned_lists(schema, &FieldPath::root(), &words, &mut lists);
        let size = |list: &Schema| Want::Size(list.item_count.most().min(super::MAX_ITEMS));
        let mut value = self.after(
            &Vec::from_iter(lists.iter().map(|(path, list)| (path.clone(), size(list)))),
            schema,
        )?;
        // A bound that somebody wrote is a size that they expect.
        for (path, list) in lists.iter().filter(|(_, list)| list.is_list_of(ListType::Atomic)) {
            if let (Some(item), Some(max)) =
                (path.then(Step::Index(0)).find_in(&value).cloned(), list.item_count.max)
            {
                let room = MAX_BYTES / lists.len() / (item.to_string().len() + 1);
                path.set(
                    &mut value,
                    Some(vec![item; room.min(max.unsigned_abs() as usize)].into()),
                );
            }
        }
        Some(value)
    }

    fn filled(&self, wants: &[(&[Step], &Want)], schema: &Schema) -> Option<Value> {
        let (mut size, mut below) = (0, BTreeMap::<_, Vec<_>>::new());
        for (steps, want) in wants {
            match (steps.split_first(), want) {
                (Some((step, rest)), _) => below.entry(step).or_default().push((rest, *want)),
                (None, Want::Value(value)) => return Some(value.clone()),
                (None, Want::Size(wanted)) => size = *wanted,
                (None, Want::Absent | Want::Present) => {}
            }
        }
        let has_a_size =
            wants.iter().any(|(steps, want)| steps.is_empty() && matches!(want, Want::Size(_)));
        match schema.kind {
            Some(Type::Array) if has_a_size || !below.is_empty() => {
                let items = below
                    .values()
                    .map(|wants| self.filled(wants, schema.items.as_deref()?))
                    .collect::<Option<_>>()?;
                self.list_of(schema, items, size.max(schema.item_count.least()))
            }
            Some(Type::Object) if has_a_size || !below.is_empty() => {
                let mut pins = Vec::new();
                for (step, wants) in below {
                    let (Step::Field(name) | Step::Key(name)) = step else { return None };
                    let is_absent = wants
                        .iter()
                        .any(|(steps, want)| steps.is_empty() && **want == Want::Absent);
                    pins.push((
                        name.clone(),
                        if is_absent {
                            None
                        } else {
                            Some(self.filled(&wants, schema.for_key(name)?)?)
                        },
                    ));
                }
                let missing = size.min(super::MAX_ITEMS)
                    - pins.iter().filter(|(_, value)| value.is_some()).count() as i64;
                pins.extend((0..missing).map(|number| {
                    (format!("key{number}"), schema.values().and_then(|values| self.first(values)))
                }));
                self.object_with(
                    schema,
                    &Vec::from_iter(
                        pins.iter().map(|(name, value)| (name.as_str(), value.clone())),
                    ),
                )
            }
            _ => self.plainest(schema),
        }
    }
}

/// The outermost lists that fields with these names lead to.
fn mentioned_lists<'a>(
    schema: &'a Schema,
    path: &FieldPath,
    names: &BTreeSet<String>,
    lists: &mut Vec<(FieldPath, &'a Schema)>,
) {
    if schema.kind == Some(Type::Array) {
        lists.push((path.clone(), schema));
    }
    for (name, field) in schema.fields().filter(|(name, _)| names.contains(*name)) {
        mentioned_lists(field, &path.field(name), names, lists);
    }
}
