//! Searches for an object that the old CRD stores and the new one harms in a given way.

use serde_json::{Value, json};

use super::{Cause, Change, Violation, examples::Examples, fate::Fate};
use crate::model::{
    crd::{Crd, FieldPath, Schema, Step, Version},
    formats,
    server::Server,
};

/// What a witness has to show.
#[derive(Debug, Clone, PartialEq)]
pub struct Claim {
    pub harm: Harm,
    /// Whether the harm is certain without a witness.
    pub is_proven: bool,
}

#[derive(Debug, Clone, PartialEq)]
pub enum Harm {
    /// A value that the object sets is gone.
    Loses,
    /// A key that the object sets is gone, which the old schema kept without declaring it.
    LosesUndeclaredKey,
    /// It reads differently, or is created differently.
    Alters,
    Refused(&'static [Cause]),
    FailsRule(String),
}

/// An object, the place in it that shows the harm, and what happens there.
pub struct Evidence {
    pub object: Value,
    pub path: FieldPath,
    pub outcome: Outcome,
}

pub enum Outcome {
    Changed(Change),
    UpdateRefused,
    CreateRefused,
}

impl Harm {
    /// Where, and how, the fate of `object` shows this harm at `path` of `schema`.
    fn shown_by(
        &self,
        object: &Value,
        fate: &Fate,
        schema: &Schema,
        path: &FieldPath,
    ) -> Option<(FieldPath, Outcome)> {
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
                    Self::Refused(_) | Self::FailsRule(_) => false,
                }
        };
        // A change further down may have a cause of its own.
        if let Some(change) =
            fate.changes.iter().filter(is_it).min_by_key(|it| it.path.steps().len())
        {
            return Some((change.path.clone(), Outcome::Changed(change.clone())));
        }
        let is_it = |violation: &&Violation| self.is_shown_by(violation, path);
        if let Some(violation) = fate.on_label_edit.iter().filter(|it| !it.forgiven).find(is_it) {
            return Some((violation.path.clone(), Outcome::UpdateRefused));
        }
        let violation = fate.on_create.iter().find(is_it)?;
        Some((violation.path.clone(), Outcome::CreateRefused))
    }

    fn is_shown_by(&self, violation: &Violation, path: &FieldPath) -> bool {
        let (is_within, is_around) =
            (violation.path.starts_with(path), path.starts_with(&violation.path));
        match self {
            Self::FailsRule(rule) => {
                is_within && is_around && violation.demand.rule() == Some(rule)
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

impl Server {
    /// Tries leaving `path` out, then values at it, then varying its parent.
    pub fn find_witness(
        self,
        old: &Crd,
        new: &Crd,
        version: &Version,
        path: &FieldPath,
        harm: &Harm,
    ) -> Option<Evidence> {
        let root = &version.schema;
        let rival_root = new.version(&version.name).map(|version| &version.schema);
        let rival = |path: &FieldPath| rival_root?.at(path);
        let examples = Examples::hinted_by(
            path.ancestors().flat_map(|path| [root.at(&path), rival(&path)]).flatten(),
        );
        let anything = Schema::anything();
        let node = |path: &FieldPath| {
            let nearest = path.ancestors().find_map(|path| root.at(&path))?;
            root.at(path).or(nearest.preserves_unknown.then_some(&anything))
        };
        let attempt = |at: &FieldPath, value: Option<Value>| {
            let mut value = value;
            for (step, parent) in at.steps().iter().rev().zip(at.ancestors().skip(1)) {
                value = Some(examples.around(node(&parent)?, step, value)?);
            }
            let object = self.complete(value?, old, version)?;
            let fate =
                self.fate(&object, old, new).ok().filter(|fate| fate.not_checked.is_empty())?;
            let (path, outcome) = harm.shown_by(&object, &fate, root, path)?;
            Some(Evidence { object, path, outcome })
        };
        let vary = |at: &FieldPath| {
            let schema = node(at)?;
            let null = (!matches!(at.steps().last(), Some(Step::Items) | None) || schema.nullable)
                .then_some(Value::Null);
            let mut probes = examples.probes(schema, rival(at));
            // Losing an empty object shows little.
            probes.sort_by_key(|value| *value == json!({}));
            probes.into_iter().chain(null).find_map(|value| attempt(at, Some(value)))
        };
        attempt(path, None).or_else(|| vary(path)).or_else(|| vary(&path.parent()?))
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
