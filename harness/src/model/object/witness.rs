//! Searches for an object that the old CRD stores and the new one harms in a given way.

use serde_json::{Value, json};

use super::{
    Cause, Change, MAX_EFFORT, Violation, WayDown,
    examples::{Examples, weight},
    fate::Fate,
};
use crate::model::{
    cel::{self, Premises},
    crd::{CelRule, Crd, FieldPath, Schema, Step, Version},
    formats,
    server::Server,
};

/// What a witness has to show.
#[derive(Debug, Clone, PartialEq)]
pub enum Harm {
    /// A value that the object sets is gone.
    Loses,
    /// A key that the object sets is gone, which the old schema kept without declaring it.
    LosesUndeclaredKey,
    /// It reads differently, or is created differently.
    Alters,
    Refused(&'static [Cause]),
    FailsRule(CelRule),
    /// The server stops the rule before it ends.
    ExceedsCost(CelRule),
}

/// An object, the place in it that shows the harm, and what happens there.
pub struct Evidence {
    pub object: Value,
    pub path: FieldPath,
    pub outcome: Consequence,
}

pub enum Consequence {
    Changed(Change),
    UpdateRefused,
    CreateRefused,
    /// The object can no longer be updated to this one.
    TransitionRefused(Value),
}

impl Harm {
    /// Where, and how, the fate of `object` shows this harm at `path` of `schema`.
    fn shown_by(
        &self,
        object: &Value,
        fate: &Fate,
        schema: &Schema,
        path: &FieldPath,
    ) -> Option<(FieldPath, Consequence)> {
        let is_it = |change: &&Change| {
            let is_own_value_lost =
                || change.after.is_none() && change.path.find_in(object).is_some();
            let is_declared = || {
                change
                    .path
                    .parent()
                    .and_then(|parent| schema.at(&parent)?.field(change.path.last_field()?))
                    .is_some()
            };
            change.path.starts_with(path)
                && !change.is_only_null_against_absent()
                && match self {
                    Self::Loses => is_own_value_lost(),
                    Self::LosesUndeclaredKey => is_own_value_lost() && !is_declared(),
                    Self::Alters => true,
                    Self::Refused(_) | Self::FailsRule(_) | Self::ExceedsCost(_) => false,
                }
        };
        // A change further down may have a cause of its own.
        if let Some(change) =
            fate.changes.iter().filter(is_it).min_by_key(|change| change.path.steps().len())
        {
            return Some((change.path.clone(), Consequence::Changed(change.clone())));
        }
        let is_it = |violation: &&Violation| self.is_shown_by(violation, path);
        if let Some(violation) =
            fate.on_label_edit.iter().filter(|violation| !violation.forgiven).find(is_it)
        {
            return Some((violation.path.clone(), Consequence::UpdateRefused));
        }
        let violation = fate.on_create.iter().find(is_it)?;
        Some((violation.path.clone(), Consequence::CreateRefused))
    }

    fn is_shown_by(&self, violation: &Violation, path: &FieldPath) -> bool {
        let (is_within, is_around) =
            (violation.path.starts_with(path), path.starts_with(&violation.path));
        match self {
            Self::FailsRule(rule) | Self::ExceedsCost(rule) => {
                is_within && is_around && violation.demand.rule() == Some(&rule.rule)
            }
            Self::Refused(causes) if causes.contains(&violation.cause()) => {
                // A junctor or a count on the parent can speak for the field.
                is_within
                    || (is_around && matches!(violation.cause(), Cause::Junctor | Cause::Bound))
            }
            _ => false,
        }
    }
}

/// How many of the prover's sketches are tried, and how many objects are paired for a transition
/// rule.
const MAX_SKETCHES: usize = 12;
const MAX_ENDS: usize = 12;

/// One search, in one version of the old CRD.
pub struct Search<'a> {
    pub server: Server,
    pub old: &'a Crd,
    pub new: &'a Crd,
    pub version: &'a Version,
    pub path: &'a FieldPath,
    pub harm: &'a Harm,
    pub way_down: &'a WayDown,
}

impl Search<'_> {
    /// The witness, and the effort that it took.
    pub fn run(&self, limit: usize) -> (Option<Evidence>, usize) {
        let roots = [Some(&self.version.schema), self.rival(&FieldPath::root())];
        let [old, new] =
            roots.map(|root| Vec::from_iter(root.iter().flat_map(|root| root.along(self.path))));
        let nodes =
            (0..=self.path.steps().len()).rev().flat_map(|depth| [old.get(depth), new.get(depth)]);
        let examples = &Examples::hinted_by(nodes.flatten().copied());
        let withheld = MAX_EFFORT.saturating_sub(limit);
        examples.spend(withheld);
        let evidence = self
            .by_cost()
            .or_else(|| self.by_sketches(examples))
            .or_else(|| {
                self.is_worth_leaving_out().then(|| self.attempt(examples, self.path, None))?
            })
            .or_else(|| self.by_varying(examples, self.path))
            .or_else(|| self.by_two_steps(examples))
            .or_else(|| self.by_varying(examples, &self.path.parent()?));
        (evidence, examples.spent() - withheld)
    }

    fn rival(&self, path: &FieldPath) -> Option<&Schema> {
        self.new.version(&self.version.name)?.schema.at(path)
    }

    /// Below a node that keeps unknown fields, any value is stored.
    fn node(&self, path: &FieldPath) -> Option<&Schema> {
        let root = &self.version.schema;
        root.at(path).or_else(|| root.along(path).last()?.preserves_unknown.then(Schema::anything))
    }

    fn by_cost(&self) -> Option<Evidence> {
        let Harm::ExceedsCost(rule) = self.harm else { return None };
        let value = Examples::default().longest_for(rule, self.node(self.path)?)?;
        self.attempt(&Examples::default(), self.path, Some(value))
    }

    /// The prover knows what a value must be like to fail a rule.
    fn by_sketches(&self, examples: &Examples) -> Option<Evidence> {
        let Harm::FailsRule(rule) = self.harm else { return None };
        let (old, new) = (self.node(self.path)?, self.rival(self.path)?);
        let premises =
            Premises { old, new, rules: &Vec::from_iter(&old.rules), is_root: self.path.is_root() };
        let mut sketches = cel::counterexamples(&premises, rule);
        let evidence = sketches.by_ref().take(MAX_SKETCHES).find_map(|sketch| {
            let value = examples.after(&sketch.of_self, old)?;
            let on_create = self.attempt(examples, self.path, Some(value.clone()));
            if on_create.is_some() || !cel::is_transition_rule(rule) {
                return on_create;
            }
            let stored = examples.after(&sketch.of_old_self, old)?;
            let [stored, updated] =
                [stored, value].map(|value| self.object_with(examples, self.path, Some(value)));
            self.attempt_update(examples, &stored?, &updated?)
        });
        examples.spend(sketches.steps / 4);
        evidence
    }

    fn by_varying(&self, examples: &Examples, at: &FieldPath) -> Option<Evidence> {
        let schema = self.node(at)?;
        let mut probes = examples.probes(schema, self.rival(at));
        // Losing an empty object shows little.
        probes.sort_by_key(|value| *value == json!({}));
        if schema.nullable || !matches!(at.steps().last(), Some(Step::Items) | None) {
            probes.push(Value::Null);
        }
        // A value is cheap to try on its own node, so those that fail there go first.
        let mut unlikely = Vec::new();
        for value in probes {
            if !self.is_refused_in_place(examples, at, &value) {
                unlikely.push(value);
            } else if let Some(evidence) = self.attempt(examples, at, Some(value)) {
                return Some(evidence);
            }
        }
        unlikely.into_iter().find_map(|value| self.attempt(examples, at, Some(value)))
    }

    fn is_refused_in_place(&self, examples: &Examples, at: &FieldPath, value: &Value) -> bool {
        matches!(self.harm, Harm::Refused(_) | Harm::FailsRule(_))
            && !value.is_null()
            && self.rival(at).is_some_and(|rival| !examples.admits(rival, value))
    }

    /// Whether leaving the value out could show the harm.
    fn is_worth_leaving_out(&self) -> bool {
        let has_default = |node: Option<&Schema>| node.is_some_and(|node| node.default.is_some());
        match self.harm {
            Harm::Refused(causes) if !causes.contains(&Cause::Required) => {
                has_default(self.node(self.path)) || has_default(self.rival(self.path))
            }
            _ => true,
        }
    }

    fn by_two_steps(&self, examples: &Examples) -> Option<Evidence> {
        if !matches!(self.harm, Harm::FailsRule(rule) if cel::is_transition_rule(rule)) {
            return None;
        }
        let probes = examples.probes(self.node(self.path)?, self.rival(self.path)).into_iter();
        let ends: Vec<_> = probes
            .filter_map(|value| self.object_with(examples, self.path, Some(value)))
            .take(MAX_ENDS)
            .collect();
        ends.iter().find_map(|stored| {
            ends.iter().find_map(|updated| self.attempt_update(examples, stored, updated))
        })
    }

    /// An object that the old CRD stores, with this value at a path.
    fn object_with(
        &self,
        examples: &Examples,
        at: &FieldPath,
        value: Option<Value>,
    ) -> Option<Value> {
        // Most rules look no further down than this.
        const NEARBY: usize = 2;
        for checked in [NEARBY, usize::MAX] {
            let object =
                self.way_down.build(examples, &self.version.schema, at, value.clone(), checked)?;
            examples.spend(weight(&object, &self.version.schema));
            if let Some(resource) = self.server.complete(object, self.old, self.version) {
                return Some(resource);
            }
        }
        None
    }

    /// Returns whether there was effort left for following the object.
    fn pay_for(&self, examples: &Examples, object: &Value) -> bool {
        let can_pay = !examples.is_exhausted();
        let schemas = [&self.version.schema].into_iter().chain(self.rival(&FieldPath::root()));
        examples.spend(4 * schemas.map(|schema| weight(object, schema)).sum::<usize>());
        can_pay
    }

    fn attempt(
        &self,
        examples: &Examples,
        at: &FieldPath,
        value: Option<Value>,
    ) -> Option<Evidence> {
        let object = self
            .object_with(examples, at, value)
            .filter(|object| self.pay_for(examples, object))?;
        let fate = self
            .server
            .fate(&object, self.old, self.new)
            .ok()
            .filter(|fate| fate.not_checked.is_empty())?;
        let (path, outcome) =
            self.harm.shown_by(&object, &fate, &self.version.schema, self.path)?;
        Some(Evidence { object, path, outcome })
    }

    fn attempt_update(
        &self,
        examples: &Examples,
        stored: &Value,
        updated: &Value,
    ) -> Option<Evidence> {
        let refusals = |version: &Version| {
            let stored = self.server.admit(stored, version, None).stored;
            self.server.admit(updated, version, Some(&stored)).violations
        };
        if !self.pay_for(examples, updated) || !refusals(self.version).is_empty() {
            return None;
        }
        let shown = refusals(self.new.version(&self.version.name)?)
            .into_iter()
            .find(|violation| !violation.forgiven && self.harm.is_shown_by(violation, self.path))?;
        Some(Evidence {
            object: stored.clone(),
            path: shown.path,
            outcome: Consequence::TransitionRefused(updated.clone()),
        })
    }
}

impl Server {
    /// The object with a value that the version takes wherever it had none, except at `place`.
    pub fn repaired_outside(
        self,
        place: &FieldPath,
        mut object: Value,
        version: &Version,
    ) -> Value {
        let examples = Examples::default();
        for Violation { path, .. } in self.admit(&object, version, None).violations {
            if !path.starts_with(place)
                && !place.starts_with(&path)
                && let Some(value) = version.schema.at(&path).and_then(|node| examples.first(node))
            {
                path.set(&mut object, Some(value));
            }
        }
        object
    }

    /// Makes a resource of the value, if the server would store all of it and let it be updated.
    pub fn complete(self, mut object: Value, crd: &Crd, version: &Version) -> Option<Value> {
        let name_schema = version.schema.at(&FieldPath::dotted("metadata.name"));
        let names =
            name_schema.map(|schema| Examples::default().probes(schema, None)).unwrap_or_default();
        let fields = object.as_object_mut()?;
        fields.insert("apiVersion".into(), json!(format!("{}/{}", crd.group(), version.name)));
        fields.insert("kind".into(), json!(crd.kind()));
        let is_name = |name: &Value| name.as_str().is_some_and(formats::is_dns_subdomain);
        [json!("witness")].into_iter().chain(names).filter(is_name).find_map(|name| {
            object["metadata"] = json!({ "name": name });
            let created = self.admit(&object, version, None);
            let is_sound = created.pruned.is_empty()
                && created.violations.is_empty()
                && self
                    .admit(&created.stored, version, Some(&created.stored))
                    .violations
                    .is_empty();
            is_sound.then(|| object.clone())
        })
    }
}
