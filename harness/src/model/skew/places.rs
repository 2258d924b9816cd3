//! What can stand at a place, and below it. Where the schema is free-form, serde is asked.

use std::borrow::Cow;

use serde_json::{Value, json};

use super::debug_text;
use crate::model::{
    crd::{FieldPath, Schema, Step, Type},
    object::{Examples, RESOURCE_FIELDS},
    round_trip::{Failure, Goal, Names, Serde, TypeUnderTest, misfit},
    trial_objects::values,
};

/// Stands for any key that neither the schema nor serde names.
pub const ANY_KEY: &str = "anyKey";

/// Strings that one parser takes, and a stricter one of its kind may not.
const OTHER_SPELLINGS: [&str; 8] = ["2001:db8::1", "1h30m", "1d", "1.5", "-1", "A", " a", "é"];
/// Longer than any name in Kubernetes.
const LONG_TEXT: usize = 300;
/// One text for every check that forbids a character.
const PUNCTUATION: &str = "a!\"#$%&'()*+,-./:;<=>?@[\\]^_`{|}~\t\né";

/// The values that the schema suggests.
pub fn plain_values(examples: &Examples, node: &Schema) -> Vec<Value> {
    examples.rest();
    let mut values = values::candidates(examples, node);
    if node.choices.is_empty() && node.admits(Type::String) {
        values.extend([json!("a".repeat(LONG_TEXT)), json!(PUNCTUATION)]);
    }
    if node.nullable && !values.contains(&Value::Null) {
        values.push(Value::Null);
    }
    values.retain(|value| examples.admits(node, value));
    values
}

/// Whether no other value of that JSON type would do any better.
pub fn is_hopeless(failure: &Failure) -> bool {
    ["invalid type", "unknown field"].iter().any(|start| failure.error.message().starts_with(start))
}

/// A place in an object, with its schema.
pub type Child<'p> = (FieldPath, Cow<'p, Schema>);

/// A place in an object that the type reads.
pub struct Place<'p> {
    pub context: &'p Value,
    pub path: &'p FieldPath,
    pub node: &'p Schema,
}

impl<'p> Place<'p> {
    pub fn with(&self, value: Value) -> Value {
        self.path.set_in(self.context, Some(value))
    }

    fn failure_with(&self, rust: &mut TypeUnderTest, value: Value) -> Option<Failure> {
        rust.read_closely(&self.with(value)).err()
    }

    /// The values that the schema suggests, and those that the type does.
    pub fn values(&self, rust: &mut TypeUnderTest) -> Vec<Value> {
        let (generator, node) = (rust.generator, self.node);
        let mut values = plain_values(&generator.examples, node);
        if !node.choices.is_empty() {
            return values;
        }
        if node.kind.is_none() && !node.int_or_string {
            values = self.free_values(rust);
        }
        if node.kind == Some(Type::Object) {
            values.extend(generator.variants(node));
        }
        if node.preserves_unknown && values.iter().any(Value::is_object) {
            values.extend(self.tagged_variants(rust));
        }
        if values.iter().any(Value::is_string) {
            values.extend(self.texts(rust).into_iter().map(Value::from));
            // The first that fails is the witness.
            values.sort_by_key(|own| {
                own.as_str().is_some_and(|text| text.len() >= PUNCTUATION.len())
            });
        }
        if node.fields().next().is_none() && node.kind != Some(Type::Array) {
            for name in rust.variants(self.context, self.path) {
                let has_data = self.failure_with(rust, json!(name)).is_some();
                values.push(if has_data { json!({ name: null }) } else { json!(name) });
            }
        }
        values
    }

    /// Those that a parser may take. It may also take its words in another case.
    fn texts(&self, rust: &mut TypeUnderTest) -> Vec<String> {
        let failure = self.failure_with(rust, json!("?"));
        let message = failure.as_ref().map_or("", |own| own.error.message());
        let quoted =
            values::quoted_in(&[message, self.node.description.as_deref().unwrap_or_default()]);
        let cases = quoted
            .iter()
            .flat_map(|word| [word.to_string(), word.to_lowercase(), word.to_uppercase()]);
        cases
            .chain(values::PARSABLE.into_iter().chain(OTHER_SPELLINGS).map(str::to_owned))
            .collect()
    }

    /// Of each JSON type that serde may take.
    fn free_values(&self, rust: &mut TypeUnderTest) -> Vec<Value> {
        // serde also reads a struct from a list, which nobody writes.
        let is_a_struct = !rust.names_at(self.path).fields.is_empty();
        let mut values = vec![Value::Null];
        for value in values::of_each_type() {
            let failure = self.failure_with(rust, value.clone());
            if failure.is_some_and(|own| is_hopeless(&own)) || (is_a_struct && value.is_array()) {
                continue;
            }
            let node = Schema { kind: Type::of(&value), ..Schema::default() };
            match value {
                Value::Object(_) | Value::Array(_) => values.push(value),
                _ => values.extend(plain_values(&Examples::default(), &node)),
            }
        }
        values.rotate_left(1);
        values
    }

    /// An object for each variant of each enum that an empty one lacks, since that may be the tag.
    fn tagged_variants(&self, rust: &mut TypeUnderTest) -> Vec<Value> {
        let Ok(base) = rust.repair(self.with(json!({})), Goal::Readable, |_, _| {}) else {
            return Vec::new();
        };
        let mut values = Vec::new();
        for tag in self.path.children_in(&base) {
            let key = tag.last_field().unwrap_or_default();
            values.extend(rust.variants(&base, &tag).into_iter().map(|name| json!({ key: name })));
        }
        values
    }

    /// The fields, the item or the map's value below the value that `context` has here.
    pub fn children(&self, rust: &mut TypeUnderTest) -> Vec<Child<'p>> {
        let Self { context, path, node } = *self;
        let fields = match path.find_in(context) {
            Some(Value::Object(fields)) => fields,
            Some(Value::Array(items)) if !items.is_empty() => {
                let item = node.items.as_deref().unwrap_or(Schema::anything());
                return vec![(path.then(Step::Index(0)), Cow::Borrowed(item))];
            }
            _ => return Vec::new(),
        };
        let mut children =
            Vec::from_iter(node.fields().map(|(name, own)| (path.field(name), Cow::Borrowed(own))));
        if let Some(values) = node.undeclared().filter(|_| !path.is_root()) {
            let Names { fields: mut names, variants, .. } = rust.names_at(path);
            if names.is_empty() && node.preserves_unknown {
                names = self.unnamed_fields(rust);
            }
            let entry = self.with_an_entry(rust).map(|(_, entry)| entry);
            let key = entry.as_ref().and_then(FieldPath::last_field).unwrap_or(ANY_KEY);
            // An enum has one key, which is its variant.
            names.extend(fields.keys().cloned().chain(variants.is_empty().then(|| key.to_owned())));
            names.sort();
            names.dedup();
            names.retain(|name| node.field(name).is_none());
            children.extend(names.iter().map(|name| (path.field(name), values.clone())));
        }
        if path.is_root() || node.embedded_resource {
            children.retain(|(own, _)| {
                !own.last_field().is_some_and(|name| RESOURCE_FIELDS.contains(&name))
            });
        }
        children
    }

    /// Under `flatten` and `tag`, serde asks for no field. But it fails on a misfit in each that it has.
    fn unnamed_fields(&self, rust: &mut TypeUnderTest) -> Vec<String> {
        let mut names = debug_text::keys(&rust.debug(&self.context.to_string()));
        let written = rust.read(self.context).unwrap_or_default();
        names.extend(
            self.path
                .children_in(&written)
                .iter()
                .filter_map(|own| Some(own.last_field()?.to_owned())),
        );
        let mut is_read = |name: &str| {
            rust.read(&self.path.field(name).set_in(self.context, Some(misfit()))).is_err()
        };
        if is_read(ANY_KEY) {
            return Vec::new();
        }
        names.retain(|name| is_read(name));
        names
    }

    /// An object with one entry in this map. Its keys may be numbers or variants to serde.
    fn with_an_entry(&self, rust: &mut TypeUnderTest) -> Option<(Value, FieldPath)> {
        let entry = json!({ ANY_KEY: rust.generator.examples.first(self.node.values()?) });
        let object = rust.repair(self.with(entry), Goal::Readable, |_, _| {}).ok()?;
        let place = self.path.children_in(&object).pop()?;
        Some((object, place))
    }

    /// This map with each key that a stricter type may refuse.
    pub fn with_each_key(&self, rust: &mut TypeUnderTest) -> Vec<Value> {
        let Some((object, entry)) = self.with_an_entry(rust) else { return Vec::new() };
        let with_key = |key: &str| self.with(json!({ key: entry.find_in(&object) }));
        let failure = rust.read(&with_key("?")).err();
        let variants =
            failure.map(|own| values::variants_in(own.error.message())).unwrap_or_default();
        values::ODD_KEYS
            .into_iter()
            .chain(variants.iter().map(String::as_str))
            .map(with_key)
            .collect()
    }
}
