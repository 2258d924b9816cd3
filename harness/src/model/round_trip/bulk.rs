//! Keeps the work on a large object near its size.
//!
//! Trying one field at a time sends the whole object once for each value of each field. So the
//! plain fields first get their values all at once, and only those that show a fault are then
//! tried alone.

use std::collections::HashSet;

use serde_json::{Value, json};

use super::{
    explore::Explorer,
    reading::{self, SerdeError},
};
use crate::model::{
    crd::{FieldPath, Schema, Step, Type},
    object::RESOURCE_FIELDS,
    trial_objects::values,
};

/// With fewer plain fields, trying each alone is as quick.
const MIN_FIELDS: usize = 32;
/// A group this small that shows a fault is not split again.
const MIN_GROUP: usize = 8;

#[derive(Default)]
pub struct Bulk {
    /// The objects whose plain fields have been tried together.
    holders: HashSet<FieldPath>,
    /// The fields that came back unharmed with each of their values.
    sound: HashSet<FieldPath>,
}

impl Bulk {
    pub fn is_sound(&self, field: &FieldPath) -> bool {
        self.sound.contains(field)
    }
}

/// A field that has nothing below it, and the values that the server stores there.
struct Field {
    path: FieldPath,
    /// `None` leaves the field out.
    values: Vec<Option<Value>>,
}

impl Explorer<'_> {
    /// Tries the plain fields at and below `path`, as far as `base` has the objects that hold them.
    pub(super) fn try_in_bulk(&mut self, base: &Value, path: &FieldPath, object: &Schema) {
        let mut fields = Vec::new();
        self.collect(base, path, object, &mut fields);
        if fields.len() < MIN_FIELDS {
            return;
        }
        let Some((_, known_faults)) = self.written_back(base) else { return };
        let with_values = |(path, field, is_optional): (FieldPath, &Schema, bool)| {
            self.examples.rest();
            let mut values = values::candidates(self.examples, field);
            values.retain(|value| self.examples.admits(field, value));
            if values.is_empty() || known_faults.contains(&path) {
                return None;
            }
            let mut values: Vec<_> = values.into_iter().map(Some).collect();
            if is_optional {
                values.push(None);
            }
            if (is_optional || field.nullable) && (field.choices.is_empty() || !field.nullable) {
                values.push(Some(Value::Null));
            }
            Some(Field { path, values })
        };
        let mut fields: Vec<_> = fields.into_iter().filter_map(with_values).collect();

        for round in 0..fields.iter().map(|field| field.values.len()).max().unwrap_or(0) {
            let group: Vec<_> = fields.iter().filter(|field| round < field.values.len()).collect();
            let faulty = self.faulty_in(&group, round, base, &known_faults);
            fields.retain(|field| !faulty.contains(&field.path));
        }
        self.bulk.sound.extend(fields.into_iter().map(|field| field.path));
    }

    /// Each plain field with its schema, and whether an object may leave it out.
    fn collect<'s>(
        &mut self,
        base: &Value,
        path: &FieldPath,
        object: &'s Schema,
        fields: &mut Vec<(FieldPath, &'s Schema, bool)>,
    ) {
        // Which variant serde reads may depend on any of its fields.
        let is_plain = object.branches().next().is_none() && !self.observations.is_built_in(path);
        if !is_plain || path.find_in(base).is_none() || !self.bulk.holders.insert(path.clone()) {
            return;
        }
        let is_resource = path.is_root() || object.embedded_resource;
        for (name, field) in object.fields() {
            let own = path.field(name);
            match field.kind {
                _ if is_resource && RESOURCE_FIELDS.contains(&name.as_str()) => {}
                Some(Type::Object) => self.collect(base, &own, field, fields),
                Some(Type::Array) | None => {}
                Some(_) if self.observations.is_built_in(&own) => {}
                Some(_) => {
                    fields.push((own, field, !object.requires(name) || field.default.is_some()))
                }
            }
        }
    }

    /// The fields that may have a fault with their value of this round.
    fn faulty_in(
        &mut self,
        group: &[&Field],
        round: usize,
        base: &Value,
        known_faults: &HashSet<FieldPath>,
    ) -> HashSet<FieldPath> {
        let mut object = base.clone();
        for field in group {
            field.path.set(&mut object, field.values[round].clone());
        }
        match self.written_back(&object) {
            Some((stored, faults)) if faults.is_subset(known_faults) => {
                let has_changed = |field: &&&Field| {
                    let value = field.values[round].as_ref().filter(|value| !value.is_null());
                    value.is_some() && field.path.find_in(&stored) != value
                };
                group.iter().filter(has_changed).map(|field| field.path.clone()).collect()
            }
            _ if group.len() <= MIN_GROUP => group.iter().map(|field| field.path.clone()).collect(),
            _ => {
                let halves = group.chunks(group.len().div_ceil(2));
                halves.flat_map(|half| self.faulty_in(half, round, base, known_faults)).collect()
            }
        }
    }

    /// What the server stores of serde's answer, and where it refuses or prunes that.
    fn written_back(&mut self, object: &Value) -> Option<(Value, HashSet<FieldPath>)> {
        self.stored(object)?;
        let written = self.rust.read(object).ok()?;
        let (server, version) = (self.subject.server, self.subject.version);
        let verdict = server.admit(&written, version, None);
        let refused =
            verdict.violations.into_iter().chain(server.refusals_of_apply(&written, version));
        let pruned = verdict.pruned.into_iter().map(|change| change.path);
        Some((verdict.stored, refused.map(|violation| violation.path).chain(pruned).collect()))
    }

    /// Whether serde refuses this value, or the lack of one, whatever else the object has.
    ///
    /// serde stops at a value of the wrong type before it misses any field, and it misses the
    /// fields of an inner struct first. So a small object can often show it.
    pub(super) fn is_surely_unreadable(
        &mut self,
        context: &Value,
        path: &FieldPath,
        value: Option<&Value>,
    ) -> bool {
        if self.bulk.sound.is_empty() {
            return false;
        }
        let small = match (value, path.parent(), path.last_field()) {
            (Some(value), ..) => with_nothing_but(path, value.clone()),
            (None, Some(holder), Some(name)) => {
                let Some(own) = holder.find_in(context) else { return false };
                with_nothing_but(&holder, FieldPath::root().field(name).set_in(own, None))
            }
            (None, ..) => return false,
        };
        let expected = if value.is_some() { "invalid type" } else { "missing field" };
        reading::read(&mut self.rust, &small).is_err_and(|failure| {
            self.rust.is_same_place(&failure.at, path)
                && matches!(&failure.error, SerdeError::Unreadable(message) if message.starts_with(expected))
        })
    }
}

fn with_nothing_but(path: &FieldPath, value: Value) -> Value {
    path.steps().iter().rev().fold(value, |inner, step| match step {
        Step::Field(key) | Step::Key(key) => json!({ key: inner }),
        Step::Index(_) | Step::Items | Step::Values => json!([inner]),
    })
}
