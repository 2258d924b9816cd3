//! Validates a pruned and defaulted value.
//! On an update, the server forgives much of what has not changed.

use std::collections::{HashMap, HashSet};

use serde_json::{Map, Value};

use super::{Cause, Demand, embedded, keywords::complaints};
use crate::model::{
    cel::{self, Fault},
    crd::{Additional, FieldPath, ListType, Schema, Step, items_of},
    server::{Feature, Server},
};

#[derive(Debug, Clone, PartialEq)]
pub struct Violation {
    pub path: FieldPath,
    pub demand: Demand,
    /// Whether ratcheting lets the update through all the same.
    pub forgiven: bool,
}

impl Violation {
    pub fn cause(&self) -> Cause {
        self.demand.cause()
    }
}

/// Violations by their place, so that a long list costs no search for each item.
pub struct Violations<'a>(HashMap<&'a FieldPath, Vec<&'a Demand>>);

impl Violations<'_> {
    /// Whether it has the same demand on the same value, forgiven or not.
    pub fn has(&self, other: &Violation) -> bool {
        self.0.get(&other.path).is_some_and(|demands| demands.contains(&&other.demand))
    }
}

impl<'a> FromIterator<&'a Violation> for Violations<'a> {
    fn from_iter<I: IntoIterator<Item = &'a Violation>>(violations: I) -> Self {
        let mut by_path: HashMap<_, Vec<_>> = HashMap::new();
        for Violation { path, demand, .. } in violations {
            by_path.entry(path).or_default().push(demand);
        }
        Self(by_path)
    }
}

/// What an update replaces.
#[derive(Clone, Copy)]
pub struct Update<'a> {
    pub stored: &'a Value,
    /// Whether to pretend that some other field directly in `spec` changes too.
    pub edits_spec: bool,
}

/// Validates a whole object, for a create or an update.
pub fn validate(
    server: Server,
    object: &Value,
    schema: &Schema,
    update: Option<Update>,
) -> Vec<Violation> {
    let mut walk = Walk {
        edits_spec: update.is_some_and(|update| update.edits_spec),
        is_object: true,
        server,
        ..Walk::default()
    };
    walk.node(object, update.map(|update| update.stored), schema, false);
    let has_duplicates =
        |violations: &[Violation]| violations.iter().any(|found| found.cause() == Cause::Duplicate);
    // One duplicate anywhere in the stored object turns the check off for all lists.
    if has_duplicates(&walk.found)
        && update
            .is_some_and(|update| has_duplicates(&validate(server, update.stored, schema, None)))
    {
        walk.found
            .iter_mut()
            .filter(|found| found.cause() == Cause::Duplicate)
            .for_each(|found| found.forgiven = true);
    }
    walk.found
}

/// Validates one value on its own, as the default release does.
pub fn check_value(value: &Value, schema: &Schema) -> Vec<Violation> {
    Server::default().check_value(value, None, schema)
}

impl Server {
    /// Validates one value on its own. With `old`, transition rules run too.
    pub fn check_value(
        self,
        value: &Value,
        old: Option<&Value>,
        schema: &Schema,
    ) -> Vec<Violation> {
        let mut walk = Walk { server: self, ..Walk::default() };
        walk.node(value, old, schema, false);
        walk.found
    }
}

#[derive(Default)]
struct Walk {
    server: Server,
    path: Vec<Step>,
    found: Vec<Violation>,
    is_object: bool,
    edits_spec: bool,
}

impl Walk {
    /// `old` is the stored value at the same place. Where values cannot be paired, as in an atomic
    /// list, the nearest parent decides what counts as unchanged.
    fn node(
        &mut self,
        value: &Value,
        old: Option<&Value>,
        schema: &Schema,
        parent_unchanged: bool,
    ) {
        let is_edited = self.is_object
            && match self.path.as_slice() {
                [] => true,
                [Step::Field(name)] => self.edits_spec && name == "spec",
                _ => false,
            };
        let unchanged = parent_unchanged
            || (!is_edited && old.is_some_and(|old| is_unchanged(value, old, schema)));
        for demand in complaints(self.server, value, schema) {
            self.add(None, demand, unchanged);
        }
        match value {
            Value::Null => return,
            Value::Object(fields) => self.object(fields, old, schema, unchanged),
            Value::Array(items) => self.list(items, old, schema, unchanged),
            _ => {}
        }
        self.junctors(value, schema, unchanged);
        self.rules(value, old.filter(|old| !old.is_null()), schema, unchanged);
    }

    fn object(
        &mut self,
        fields: &Map<String, Value>,
        old: Option<&Value>,
        schema: &Schema,
        unchanged: bool,
    ) {
        for name in schema.required.iter().filter(|name| !fields.contains_key(*name)) {
            self.add(Some(Step::Field(name.clone())), Demand::Required, unchanged);
        }
        if schema.embedded_resource {
            for (name, detail) in embedded::complaints(fields) {
                self.add(Some(Step::Field(name.into())), Demand::Resource(detail.into()), false);
            }
        }
        for (name, field) in fields {
            if let Some((step, own)) = schema.member(name) {
                self.below(step, field, old.and_then(|old| old.get(name)), own, unchanged);
            } else if schema.additional == Additional::Forbidden {
                self.add(Some(Step::Key(name.clone())), Demand::Forbidden, unchanged);
            }
        }
    }

    fn list(&mut self, items: &[Value], old: Option<&Value>, schema: &Schema, unchanged: bool) {
        let (mut seen, counterparts) = (HashSet::new(), by_identity(old, schema));
        for (index, item) in items.iter().enumerate() {
            if !schema.is_list_of(ListType::Atomic) && !seen.insert(identity(item, schema)) {
                self.add(Some(Step::Index(index)), Demand::Unique, false);
            }
            if let Some(own) = &schema.items {
                let old = counterparts.get(&identity(item, schema)).copied();
                self.below(Step::Index(index), item, old, own, unchanged);
            }
        }
    }

    fn junctors(&mut self, value: &Value, schema: &Schema, unchanged: bool) {
        let server = self.server;
        let matching = |branches: &[Schema]| {
            branches.iter().filter(|b| server.check_value(value, None, b).is_empty()).count()
        };
        if matching(&schema.all_of) < schema.all_of.len() {
            self.add(None, Demand::AllOf, unchanged);
        }
        if !schema.any_of.is_empty() && matching(&schema.any_of) == 0 {
            self.add(None, Demand::AnyOf, unchanged);
        }
        if !schema.one_of.is_empty() && matching(&schema.one_of) != 1 {
            self.add(None, Demand::ExactlyOneOf, unchanged);
        }
        if schema.not.as_deref().is_some_and(|not| server.check_value(value, None, not).is_empty())
        {
            self.add(None, Demand::Not, unchanged);
        }
    }

    fn rules(&mut self, value: &Value, old: Option<&Value>, schema: &Schema, unchanged: bool) {
        for rule in &schema.rules {
            let text = || rule.rule.clone();
            match cel::holds(self.server, rule, schema, value, old) {
                Ok(true) => {}
                Ok(false) => {
                    let forgiven = unchanged && !cel::is_transition_rule(rule);
                    self.add(None, Demand::Rule(text()), forgiven);
                }
                Err(Fault::Error(error)) => self.add(
                    None,
                    Demand::RuleRuns { rule: text(), error: error.to_string() },
                    false,
                ),
                Err(Fault::Unsupported(what)) => self.add(
                    None,
                    Demand::UnmodelledRule { rule: text(), needs: what.to_string() },
                    false,
                ),
            }
        }
    }

    fn below(
        &mut self,
        step: Step,
        value: &Value,
        old: Option<&Value>,
        schema: &Schema,
        unchanged: bool,
    ) {
        self.path.push(step);
        self.node(value, old, schema, unchanged);
        self.path.pop();
    }

    fn add(&mut self, step: Option<Step>, demand: Demand, forgiven: bool) {
        let path = self.path.iter().cloned().chain(step).collect();
        self.found.push(Violation {
            path,
            demand,
            forgiven: forgiven && self.server.has(Feature::Ratcheting),
        });
    }
}

/// What makes an item of a set, or of a list of type `map`, the same as another.
fn identity<'a>(item: &'a Value, list: &Schema) -> Vec<&'a Value> {
    if list.is_list_of(ListType::Map) {
        list.list_map_keys.iter().map(|key| &item[key]).collect()
    } else {
        vec![item]
    }
}

/// Only in a list of type `map` can an item be matched with its stored self.
fn by_identity<'a>(
    old_list: Option<&'a Value>,
    list: &Schema,
) -> HashMap<Vec<&'a Value>, &'a Value> {
    let old_items =
        old_list.filter(|_| list.is_list_of(ListType::Map)).map(items_of).unwrap_or_default();
    // Of two with the same keys, the first counts.
    old_items.iter().rev().map(|item| (identity(item, list), item)).collect()
}

/// The server compares through the schema, so an object with a key that has none always counts as
/// changed.
fn is_unchanged(value: &Value, old: &Value, schema: &Schema) -> bool {
    match (value, old) {
        (Value::Object(fields), Value::Object(old_fields)) => {
            let same = |(name, field): (&String, _)| {
                let own = schema.for_key(name);
                own.zip(old_fields.get(name))
                    .is_some_and(|(own, old)| is_unchanged(field, old, own))
            };
            fields.len() == old_fields.len() && fields.iter().all(same)
        }
        (Value::Array(items), Value::Array(old_items)) if schema.is_list_of(ListType::Map) => {
            let counterparts = by_identity(Some(old), schema);
            let same = |item| {
                let pair = counterparts.get(&identity(item, schema)).zip(schema.items.as_deref());
                pair.is_some_and(|(old, own)| is_unchanged(item, old, own))
            };
            items.len() == old_items.len() && items.iter().all(same)
        }
        _ => value == old,
    }
}
