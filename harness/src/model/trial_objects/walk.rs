//! The smallest object, and then a few for each node of the schema.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use super::{Generator, Substitutes, values, with_metadata};
use crate::{
    model::{
        crd::{FieldPath, Schema, Step},
        object::{RESOURCE_FIELDS, WayDown},
    },
    support::grouping::group,
};

/// For one version.
const MAX_OBJECTS: usize = 20_000;

pub struct Probe {
    pub object: Value,
    /// What is new in it.
    pub focus: FieldPath,
}

#[derive(Default)]
pub struct Probes {
    /// The first is the smallest. A holder comes before its fields.
    pub all: Vec<Probe>,
    /// Each has one variant of some enum, with all its fields.
    pub full_variants: Vec<Value>,
    /// Where we found no value that the server stores.
    pub gaps: Vec<FieldPath>,
}

impl Generator<'_> {
    pub fn walk(&self) -> Probes {
        let Some(base) = self.smallest() else {
            return Probes { gaps: vec![FieldPath::root()], ..Probes::default() };
        };
        let all = vec![Probe { object: base.clone(), focus: FieldPath::root() }];
        let probes = Probes { all, ..Probes::default() };
        let mut maker = Maker { generator: self, way_down: WayDown::default(), probes };
        maker.below(&base, &FieldPath::root(), &self.version.schema);

        // A value may have come whole with its holder, from a sample.
        let Probes { all, full_variants, mut gaps } = maker.probes;
        let objects_at = BTreeMap::from_iter(group(
            all.iter().map(|probe| (probe.focus.general(), &probe.object)),
        ));
        let reached = |path: &FieldPath| {
            let mut of_its_holders =
                path.ancestors().filter_map(|holder| objects_at.get(&holder)).flatten();
            of_its_holders.any(|object| has_a_value_at(object, path.steps()))
        };
        gaps.retain(|path| !reached(path));
        Probes { all, full_variants, gaps }
    }
}

fn has_a_value_at(value: &Value, steps: &[Step]) -> bool {
    let [step, rest @ ..] = steps else { return true };
    let goes_on = |child: &Value| has_a_value_at(child, rest);
    match (step, value) {
        (Step::Field(name), _) => value.get(name).is_some_and(goes_on),
        (_, Value::Array(items)) => items.iter().any(goes_on),
        (_, Value::Object(fields)) => fields.values().any(goes_on),
        _ => false,
    }
}

struct Maker<'a> {
    generator: &'a Generator<'a>,
    way_down: WayDown,
    probes: Probes,
}

impl Maker<'_> {
    /// `context` has a value at `path`.
    fn below(&mut self, context: &Value, path: &FieldPath, node: &Schema) {
        let is_resource = path.is_root() || node.embedded_resource;
        for (step, child) in node.children() {
            let step = match step {
                Step::Field(name) if is_resource && RESOURCE_FIELDS.contains(&name.as_str()) => {
                    continue;
                }
                Step::Items => Step::Index(0),
                Step::Values => Step::Key("key".to_owned()),
                other => other,
            };
            self.visit(context, &path.then(step), child);
        }
        if node.may_have_variants() && !path.is_root() {
            let values = self.generator.full_variants(node, &path.general(), &Substitutes::new());
            let objects =
                values.into_iter().map(|own| with_metadata(&path.set_in(context, Some(own))));
            let stored = objects.filter_map(|own| self.generator.cure(own, |_| None));
            self.probes.full_variants.extend(stored);
        }
        if node.preserves_unknown && !path.is_root() {
            self.add(context, &path.field("key"), json!({ "list": [1, "a"] }));
        }
    }

    fn visit(&mut self, context: &Value, path: &FieldPath, node: &Schema) {
        let examples = &self.generator.examples;
        examples.rest();
        let mut candidates = values::usable(examples, node);
        // Where all versions agree, a conversion has no reason to look at the value.
        if node.choices.is_empty()
            && node.branches().next().is_none()
            && self.is_alike_in_all_versions(path, node)
        {
            candidates.truncate(3);
        }
        let objects: Vec<_> =
            candidates.into_iter().filter_map(|value| self.add(context, path, value)).collect();
        match objects.first() {
            Some(first) => self.below(first, path, node),
            None => self.probes.gaps.push(path.general()),
        }
    }

    fn is_alike_in_all_versions(&self, path: &FieldPath, node: &Schema) -> bool {
        let is_a_leaf = node.children().next().is_none();
        is_a_leaf
            && self.generator.crd.versions.iter().all(|other| other.schema.at(path) == Some(node))
    }

    /// Adds an object with this value, if the server stores one.
    fn add(&mut self, context: &Value, path: &FieldPath, value: Value) -> Option<Value> {
        if self.probes.all.len() > MAX_OBJECTS {
            return None;
        }
        let is_stored = |object: &Value| {
            self.generator.stored(object).is_some() && path.find_in(object).is_some()
        };
        // What stands beside the value may be in its way, as another variant is.
        let made_anew = || {
            let mut object = self.way_down.build(
                &self.generator.examples,
                &self.generator.version.schema,
                path,
                Some(value.clone()),
                usize::MAX,
            )?;
            for (key, own) in context.as_object()?.iter() {
                object.as_object_mut()?.entry(key).or_insert(own.clone());
            }
            Some(object).filter(is_stored)
        };
        let object =
            Some(path.set_in(context, Some(value.clone()))).filter(is_stored).or_else(made_anew)?;
        self.probes.all.push(Probe { object: object.clone(), focus: path.clone() });
        Some(object)
    }
}
