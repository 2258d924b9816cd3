//! Walks a schema from the top.
//! At each path it starts from an object that both sides take, and changes one value.

use serde_json::{Value, json};

use super::{
    Breadth, Exploration, GapReason, Serde,
    bulk::Bulk,
    observations::{Observations, Trip},
    reading::{self, Failure, SerdeError},
    type_under_test::{Goal, TypeUnderTest},
};
use crate::model::{
    crd::{Crd, FieldPath, Schema, Step, Type, Version},
    object::{Cause, Examples, RESOURCE_FIELDS},
    server::Server,
    trial_objects::{Generator, Substitutes, values},
};

/// How far serde's own field names are followed behind a free-form schema, where they may be
/// recursive.
const MAX_FREE_DEPTH: usize = 3;
/// Stands for any key that neither side names.
const ANY_KEY: &str = "key";

pub struct Subject<'a> {
    pub server: Server,
    pub crd: &'a Crd,
    pub version: &'a Version,
    /// Where k8s-openapi's types stand. Inside them, only pruning is looked for.
    pub built_in: &'a [FieldPath],
    /// The fields that the source shows behind a replaced schema. Under `flatten`, serde does not
    /// tell their names.
    pub undeclared: &'a [FieldPath],
    /// The user's own objects of this version, for the values that we cannot make up.
    pub samples: &'a [Value],
    /// The paths to try, with all that is below them. The root stands for the whole schema.
    pub parts: &'a [FieldPath],
}

pub fn explore(subject: &Subject, serde: &mut dyn Serde) -> Exploration {
    let made_up = explore_with(subject, serde, &[]);
    let lacks_a_value = made_up
        .gaps
        .iter()
        .any(|gap| matches!(gap.reason, GapReason::NoStoredValue | GapReason::NoReadableValue));
    if !lacks_a_value || subject.samples.is_empty() {
        return made_up;
    }
    explore_with(subject, serde, subject.samples)
}

fn explore_with(subject: &Subject, serde: &mut dyn Serde, samples: &[Value]) -> Exploration {
    let generator = &Generator::new(subject.server, subject.crd, subject.version, samples);
    let mut explorer = Explorer {
        subject,
        rust: TypeUnderTest::new(generator, serde),
        generator,
        examples: &generator.examples,
        substitutes: Substitutes::new(),
        observations: Observations::new(subject),
        bulk: Bulk::default(),
    };
    explorer.start();
    explorer.observations.close()
}

pub(super) struct Explorer<'a> {
    pub subject: &'a Subject<'a>,
    pub rust: TypeUnderTest<'a>,
    pub generator: &'a Generator<'a>,
    pub examples: &'a Examples,
    /// For the places where serde does not take every value, or where the type is not the user's.
    pub substitutes: Substitutes,
    pub observations: Observations<'a>,
    pub bulk: Bulk,
}

impl<'a> Explorer<'a> {
    pub fn root(&self) -> &'a Schema {
        &self.subject.version.schema
    }

    /// What the server stores of the object, if it takes all of it.
    pub fn stored(&self, object: &Value) -> Option<Value> {
        self.generator.stored(object)
    }

    fn start(&mut self) {
        let Some(object) = self.generator.smallest() else {
            return self.observations.note_gap(&FieldPath::root(), GapReason::NoStoredValue);
        };
        if let Some(base) = self.make_readable(object) {
            self.try_stored(&base, &FieldPath::root());
            self.members(std::slice::from_ref(&base), &FieldPath::root(), self.root(), 0);
            self.try_whole_objects(&base);
        }
    }

    /// Each failure on the way is a fault.
    fn repair(&mut self, object: Value) -> Result<Value, (Value, Failure)> {
        let note =
            |object: &Value, failure: &Failure| self.observations.note_failure(object, failure);
        self.rust.repair(object, Goal::Stored, note)
    }

    fn make_readable(&mut self, object: Value) -> Option<Value> {
        let (object, failure) = match self.repair(object) {
            Ok(readable) => return Some(readable),
            Err(unrepaired) => unrepaired,
        };
        self.observations
            .note_gap(&failure.at, self.rust.stop.unwrap_or(GapReason::NoReadableValue));
        if let Some(node) = self.root().at(&failure.at) {
            self.observations.note_visit(&failure.at);
            self.try_misfits(&object, &failure.at, node);
        }
        None
    }

    /// Tries the values of one node in `context`, and then what is below it.
    fn visit(&mut self, context: &Value, path: &FieldPath, node: &Schema, free_depth: usize) {
        let general = self.root().general_path(path);
        if !self
            .subject
            .parts
            .iter()
            .any(|part| general.starts_with(part) || part.starts_with(&general))
        {
            return;
        }
        if let Some(reason) = self.rust.stop {
            return self.observations.note_gap(path, reason);
        }
        let is_inside_built_in =
            path.parent().is_some_and(|parent| self.observations.is_built_in(&parent));
        if is_inside_built_in && !leads_to_a_raw_extension(path.last_field(), node) {
            return;
        }
        self.observations.note_visit(path);
        if self.bulk.is_sound(path) {
            self.observations.note_working(path);
            return self.try_misfits(context, path, node);
        }
        self.examples.rest();
        let mut candidates = values::candidates(self.examples, node);
        if self.observations.is_built_in(path) {
            candidates.truncate(2);
        }

        // The objects from which to explore the children.
        // A scalar has no children, but a value that works shows how serious a fault is.
        let (mut bases, mut unreadable, mut trips) = (Vec::new(), Vec::new(), Vec::new());
        for value in candidates {
            let Some(object) = self.generator.place(context, path, Some(value)) else { continue };
            match self.try_stored(&object, path) {
                Some(trip) => {
                    trips.push(trip);
                    bases.push(object);
                }
                None => unreadable.push(object),
            }
        }
        if bases.is_empty() && unreadable.is_empty() && free_depth == 0 {
            self.observations.note_gap(path, GapReason::NoStoredValue);
        }
        self.judge_what_is_kept(path, &trips);
        if !is_inside_built_in {
            self.try_absent_and_null(context, path);
            self.try_misfits(bases.first().unwrap_or(context), path, node);
        }
        if free_depth > 0 && !unreadable.is_empty() {
            // That serde is stricter than a free-form schema needs showing only once.
            return;
        }
        let is_picky = !unreadable.is_empty() && node.children().next().is_none();
        if matches!(node.kind, Some(Type::Object | Type::Array)) || bases.is_empty() {
            let to_repair = if node.kind == Some(Type::Object) { unreadable.len() } else { 1 };
            for object in unreadable.into_iter().take(to_repair) {
                let Some(repaired) = self.make_readable(object) else { continue };
                self.try_stored(&repaired, path);
                bases.push(repaired);
            }
        }
        if is_picky || self.observations.is_built_in(path) {
            self.substitute(path, &bases);
        }
        self.members(&bases, path, node, free_depth);
        self.items(&bases, path, node, free_depth);
        if let Some(base) = bases.first().filter(|_| !self.observations.is_built_in(path)) {
            self.try_variants(base, path, node);
            self.try_order(base, path, node);
        }
    }

    fn items(&mut self, bases: &[Value], path: &FieldPath, list: &Schema, free_depth: usize) {
        let first = path.then(Step::Index(0));
        if let Some(items) = &list.items
            && let Some(base) = bases.iter().find(|base| first.find_in(base).is_some())
        {
            self.visit(base, &first, items, free_depth);
        }
    }

    fn members(&mut self, bases: &[Value], path: &FieldPath, object: &Schema, free_depth: usize) {
        let Some(plain) =
            bases.iter().find(|base| path.find_in(base).is_some_and(Value::is_object))
        else {
            return;
        };
        self.try_in_bulk(plain, path, object);
        let is_resource = path.is_root() || object.embedded_resource;
        let is_own = |name: &str| !(is_resource && RESOURCE_FIELDS.contains(&name));
        for (name, field) in object.fields().filter(|(name, _)| is_own(name)) {
            let path = path.field(name);
            let base = bases.iter().find(|base| path.find_in(base).is_some()).unwrap_or(plain);
            self.visit(base, &path, field, free_depth);
            if base != plain {
                self.try_beside_another_variant(plain, &path, field);
            }
        }

        let mut names = self.rust.names_at(path).fields;
        names.retain(|name| is_own(name) && !object.properties.contains_key(name));
        match object.undeclared() {
            Some(values) if object.values().is_some() => {
                let own_key =
                    path.find_in(plain).and_then(|map| map.as_object()?.keys().next().cloned());
                let key = own_key.unwrap_or_else(|| self.readable_key(plain, path, &values));
                if key != ANY_KEY {
                    self.substitute(path, bases);
                }
                names.push(key);
                for name in names {
                    self.visit(plain, &path.then(Step::Key(name)), &values, free_depth);
                }
                self.try_odd_keys(plain, path, &values);
            }
            Some(_) if free_depth >= MAX_FREE_DEPTH || path.is_root() => {}
            Some(anything) => {
                if names.is_empty() {
                    names = self.names_in_the_source(path);
                }
                for name in names {
                    self.visit(plain, &path.field(&name), &anything, free_depth + 1);
                }
                self.visit(plain, &path.field(ANY_KEY), &anything, MAX_FREE_DEPTH);
            }
            None => {
                self.try_undeclared(plain, path, &names);
                self.try_fields_of_variants(plain, path, object);
            }
        }
    }

    pub fn names_in_the_source(&self, holder: &FieldPath) -> Vec<String> {
        let holder = Some(self.root().general_path(holder));
        let fields = self.subject.undeclared.iter().filter(|field| field.parent() == holder);
        fields.filter_map(|field| Some(field.last_field()?.to_owned())).collect()
    }

    fn try_odd_keys(&mut self, base: &Value, map: &FieldPath, values: &Schema) {
        let with_key = |key: &str| map.field(key).set_in(base, self.examples.first(values));
        let (plain, odd) = (with_key(ANY_KEY), values::ODD_KEYS.map(with_key));
        let is_known = self.observations.has_failed_to_read(&map.then(Step::Values));
        if is_known || self.observations.is_built_in(map) || self.rust.read(&plain).is_err() {
            return;
        }
        for object in odd {
            if self.stored(&object).is_some()
                && let Err(Failure { error, .. }) = self.rust.read(&object)
            {
                let error = match error {
                    SerdeError::Unreadable(message) if !message.is_empty() => {
                        SerdeError::UnreadableKey(message)
                    }
                    other => other,
                };
                return self
                    .observations
                    .note_failure(&object, &Failure { at: map.clone(), error });
            }
        }
    }

    /// A map's keys may be numbers or variants to serde.
    fn readable_key(&mut self, base: &Value, map: &FieldPath, values: &Schema) -> String {
        let object = map.field(ANY_KEY).set_in(base, self.examples.first(values));
        let repaired = if self.stored(&object).is_some() { self.repair(object).ok() } else { None };
        let key =
            repaired.and_then(|object| map.find_in(&object)?.as_object()?.keys().next().cloned());
        key.unwrap_or_else(|| ANY_KEY.to_owned())
    }

    /// Asks all four questions of an object that the server stores. `focus` is what is new in it.
    fn try_stored(&mut self, object: &Value, focus: &FieldPath) -> Option<Trip> {
        match self.rust.read(object) {
            Ok(written) => Some(self.observations.note_write(object, focus, &written)),
            Err(failure) => {
                let is_plain = !focus
                    .find_in(object)
                    .is_some_and(|value| value.is_object() || value.is_array());
                let is_hang = failure.error == SerdeError::Hangs;
                let failure = if (is_plain || is_hang) && focus.starts_with(&failure.at) {
                    Failure { at: focus.clone(), ..failure }
                } else {
                    reading::narrow(&mut self.rust, object, failure)
                };
                self.observations.note_failure(object, &failure);
                None
            }
        }
    }

    fn judge_what_is_kept(&mut self, path: &FieldPath, trips: &[Trip]) {
        self.observations.note_losses(path, trips);
        // Another spelling is fine, as long as it is the last.
        for trip in trips.iter().filter(|trip| trip.is_respelled()) {
            let Ok(again) = self.rust.read(&trip.rewritten) else { continue };
            self.observations.note_second_trip(path, trip, &again);
        }
    }

    /// serde takes the first untagged variant that fits, and drops the keys of any other.
    fn try_beside_another_variant(&mut self, other: &Value, path: &FieldPath, field: &Schema) {
        let mut trips = Vec::new();
        for value in values::candidates(self.examples, field).into_iter().take(3) {
            let object = path.set_in(other, Some(value));
            if self.stored(&object).is_some()
                && let Ok(written) = self.rust.read(&object)
            {
                trips.push(self.observations.note_write(&object, path, &written));
            }
        }
        self.observations.note_losses(path, &trips);
    }

    fn try_absent_and_null(&mut self, context: &Value, path: &FieldPath) {
        for value in [None, Some(Value::Null)] {
            if value.is_none() && !matches!(path.steps().last(), Some(Step::Field(_))) {
                continue;
            }
            let object = path.set_in(context, value);
            if self.stored(&object).is_some() {
                self.try_stored(&object, path);
            }
        }
    }

    /// Values of a shape that the schema refuses. If serde reads one, the operator can write it.
    ///
    /// Bounds, patterns and rules are left alone: they are meant to be stricter than the type.
    fn try_misfits(&mut self, context: &Value, path: &FieldPath, node: &Schema) {
        let mut readable = Vec::new();
        let mut variants = Vec::new();
        let misfits = values::of_each_type()
            .into_iter()
            .filter(|value| !Type::of(value).is_some_and(|kind| node.admits(kind)));
        let misfits: Vec<_> = misfits.collect();
        for value in &misfits {
            if !self.is_surely_unreadable(context, path, Some(value)) {
                readable.extend(self.rust.read(&path.set_in(context, Some(value.clone()))).ok());
            }
        }
        // A type that takes any JSON leaves it to the schema to say what is valid.
        if readable.len() == misfits.len() && misfits.len() > 2 {
            return;
        }
        if self.observations.is_built_in(path) {
            readable.clear();
        } else if !node.choices.is_empty() || !node.one_of.is_empty() {
            variants = self.rust.variants(context, path);
        }

        let is_a_field = matches!(path.steps().last(), Some(Step::Field(_)));
        let holder = path.parent().and_then(|holder| self.root().at(&holder));
        let is_required =
            holder.zip(path.last_field()).is_none_or(|(holder, name)| holder.requires(name));
        let is_settled = self.bulk.is_sound(path)
            && (!is_required || node.default.is_some())
            && node.choices.is_empty();
        for value in [Some(Value::Null)].into_iter().chain(is_a_field.then_some(None)) {
            if is_settled || self.is_surely_unreadable(context, path, value.as_ref()) {
                continue;
            }
            let object = path.set_in(context, value);
            if self.stored(&object).is_none() {
                readable.extend(reading::read(&mut self.rust, &object).ok());
            }
        }
        for written in readable {
            self.observations.note_misfit(
                path,
                &written,
                &[Cause::Type, Cause::Required, Cause::Enum],
                Breadth::SomeValues,
            );
        }
        for name in variants.into_iter().filter(|name| !node.properties.contains_key(name)) {
            let unit = self.rust.read(&path.set_in(context, Some(json!(name))));
            let written = unit.ok().or_else(|| {
                self.written_with(&path.set_in(context, Some(json!({}))), &path.field(&name))
            });
            if let Some(written) = written {
                self.observations.note_misfit(
                    path,
                    &written,
                    &[Cause::Type, Cause::Enum, Cause::Junctor],
                    Breadth::AVariant,
                );
            }
        }
    }

    /// Keys that the server prunes. If serde writes one back, the operator's data is lost.
    pub fn try_undeclared(&mut self, base: &Value, path: &FieldPath, names: &[String]) {
        for name in names {
            if let Some(written) = self.written_with(base, &path.field(name)) {
                self.observations.note_pruning(&written, None);
            }
        }
        let any_key = path.field(ANY_KEY);
        if self.root().at(&any_key).is_none() {
            let objects = values::of_each_type().map(|value| any_key.set_in(base, Some(value)));
            if let Some(written) = objects.iter().find_map(|object| self.rust.read(object).ok()) {
                self.observations.note_pruning(&written, Some(&any_key));
            }
        }
    }

    /// What serde writes for an object that has some value at `path`.
    fn written_with(&mut self, context: &Value, path: &FieldPath) -> Option<Value> {
        let object = self
            .rust
            .repair(path.set_in(context, Some(json!("a"))), Goal::Readable, |_, _| {})
            .ok()?;
        self.rust.read(&object).ok()
    }
}

/// k8s-openapi gives an empty struct the same schema and serde as a `RawExtension`. Only the name
/// of the field tells them apart.
fn leads_to_a_raw_extension(name: Option<&str>, node: &Schema) -> bool {
    let is_empty = node.kind == Some(Type::Object)
        && node.properties.is_empty()
        && node.undeclared().is_none();
    let leads_to_one = |(step, child): (Step, &Schema)| match step {
        Step::Field(own) => leads_to_a_raw_extension(Some(&own), child),
        _ => leads_to_a_raw_extension(name, child),
    };
    (is_empty && matches!(name, Some("data" | "parameters"))) || node.children().any(leads_to_one)
}
