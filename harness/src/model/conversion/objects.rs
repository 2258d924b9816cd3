//! The objects to convert: the smallest one, and then a few for each node of the schema.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use crate::{
    model::{
        crd::{Crd, FieldPath, Schema, Step, Version},
        formats,
        object::{Examples, RESOURCE_FIELDS, WayDown},
        round_trip::values,
        server::Server,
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
    /// Where we found no value that the server stores.
    pub gaps: Vec<FieldPath>,
}

/// The samples lend their values only where ours leave a gap, since each is also tried by itself.
pub fn probes(server: Server, crd: &Crd, version: &Version, samples: &[Value]) -> Probes {
    let made_up = probes_with(server, crd, version, &[]);
    if made_up.gaps.is_empty() || samples.is_empty() {
        return made_up;
    }
    probes_with(server, crd, version, samples)
}

fn probes_with(server: Server, crd: &Crd, version: &Version, samples: &[Value]) -> Probes {
    let examples = Examples::with_samples(&version.schema, samples);
    let spec = version.schema.properties.keys().filter(|name| *name == "spec");
    let smallest = examples
        .smallest_with(&version.schema, spec)
        .and_then(|object| server.complete(object, crd, version));
    let Some(mut base) = smallest else {
        return Probes { all: Vec::new(), gaps: vec![FieldPath::root()] };
    };
    base["metadata"]["labels"] = json!({ "example.com/label": "a" });
    base["metadata"]["annotations"] = json!({ "example.com/annotation": "a" });

    let mut maker = Maker {
        server,
        crd,
        version,
        examples,
        way_down: WayDown::default(),
        probes: Probes::default(),
    };
    maker.probes.all.push(Probe { object: base.clone(), focus: FieldPath::root() });
    maker.below(&base, &FieldPath::root(), &version.schema);
    let Probes { all, mut gaps } = maker.probes;
    // A value may have come whole with its holder, from a sample.
    let objects_at =
        BTreeMap::from_iter(group(all.iter().map(|probe| (probe.focus.general(), &probe.object))));
    let reached = |path: &FieldPath| {
        let mut of_its_holders =
            path.ancestors().filter_map(|holder| objects_at.get(&holder)).flatten();
        of_its_holders.any(|object| has_a_value_at(object, path.steps()))
    };
    gaps.retain(|path| !reached(path));
    Probes { all, gaps }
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
    server: Server,
    crd: &'a Crd,
    version: &'a Version,
    examples: Examples,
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
        if node.preserves_unknown && !path.is_root() {
            self.add(context, &path.field("key"), json!({ "list": [1, "a"] }));
        }
    }

    fn visit(&mut self, context: &Value, path: &FieldPath, node: &Schema) {
        self.examples.rest();
        let mut candidates = values::candidates(&self.examples, node);
        candidates.retain(|value| {
            fits_its_integer_type(value, node) && self.examples.admits(node, value)
        });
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
        is_a_leaf && self.crd.versions.iter().all(|other| other.schema.at(path) == Some(node))
    }

    /// Adds an object with this value, if the server stores one.
    fn add(&mut self, context: &Value, path: &FieldPath, value: Value) -> Option<Value> {
        if self.probes.all.len() > MAX_OBJECTS {
            return None;
        }
        let is_stored = |object: &Value| {
            let verdict = self.server.admit(object, self.version, None);
            verdict.violations.is_empty()
                && verdict.pruned.is_empty()
                && path.find_in(object).is_some()
        };
        // What stands beside the value may be in its way, as another variant is.
        let made_anew = || {
            let mut object = self.way_down.build(
                &self.examples,
                &self.version.schema,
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

/// No operator reads a number that its own type cannot hold, and the round trip says so.
fn fits_its_integer_type(value: &Value, node: &Schema) -> bool {
    let integer =
        formats::INTEGERS.iter().find(|integer| Some(integer.format) == node.format.as_deref());
    integer
        .zip(value.as_i64())
        .is_none_or(|(integer, number)| (integer.min..=integer.max).contains(&number))
}

/// What server-side apply makes of an object: one without `spec`, and one without each field of it.
pub fn partial(object: &Value) -> Vec<Probe> {
    let spec = FieldPath::dotted("spec");
    let fields = object["spec"].as_object().into_iter().flat_map(|fields| fields.keys());
    let paths = [spec.clone()].into_iter().chain(fields.map(|name| spec.field(name)));
    paths.map(|focus| Probe { object: focus.set_in(object, None), focus }).collect()
}
