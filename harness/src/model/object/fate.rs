//! Follows one stored object through an upgrade of its CRD: read it, update it, create it again.

use std::collections::HashSet;

use serde_json::Value;

use super::{
    Cause, Demand,
    decode::decode,
    prune_resource,
    validate::{Update, Violation, Violations, validate},
};
use crate::model::{
    conversion::{Breakdown, Converter},
    crd::{Crd, FieldPath, Schema, Step, Version},
    server::{Feature, Server},
};

#[derive(Debug, Default)]
pub struct Fate {
    pub changes: Vec<Change>,
    /// Why it could not be created again.
    /// What the old CRD already refused is left out, here and below.
    pub on_create: Vec<Violation>,
    /// What an update of a label meets.
    pub on_label_edit: Vec<Violation>,
    /// What an update of some other field of `spec` meets.
    pub on_spec_edit: Vec<Violation>,
    /// What refuses a write to `/status`.
    pub on_status_write: Vec<Violation>,
    /// What the model could not decide.
    pub not_checked: Vec<Violation>,
}

#[derive(Debug, Clone, PartialEq)]
pub struct Change {
    pub path: FieldPath,
    pub kind: ChangeKind,
    pub before: Option<Value>,
    pub after: Option<Value>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum ChangeKind {
    Lost,
    /// The stored object reads differently.
    Altered,
    /// The stored object keeps its value, but its manifest now gives another.
    AlteredOnCreate,
}

impl Change {
    pub fn is_only_null_against_absent(&self) -> bool {
        self.before.iter().chain(&self.after).all(Value::is_null)
    }
}

/// Why an object's fate cannot be told field by field.
#[derive(Debug, Clone, PartialEq)]
pub enum Unknown {
    /// The old CRD does not have the object's version.
    ForeignVersion,
    /// The new CRD does not serve it.
    NotServed,
    Webhook,
    /// The conversion to this version fails.
    NotConverted(String, Breakdown),
}

/// What the server makes of an object that a client sends.
pub struct Admission {
    pub stored: Value,
    pub pruned: Vec<Change>,
    pub violations: Vec<Violation>,
}

impl Server {
    /// Creates `object`, or with `stored`, updates to it.
    pub fn admit(self, object: &Value, version: &Version, stored: Option<&Value>) -> Admission {
        let decoded = decode(object, &version.schema);
        let violations = self.check(
            &decoded,
            version,
            stored.map(|stored| Update { stored, edits_spec: false }),
        );
        let mut pruned = differences(object, &decoded, &version.schema, ChangeKind::Altered);
        pruned.retain(|change| {
            change.kind == ChangeKind::Lost && !change.is_only_null_against_absent()
        });
        Admission { stored: decoded, pruned, violations }
    }

    /// What a client of the new CRD gets for an object that was stored under the old one, and in
    /// which version.
    pub fn as_served<'a>(
        self,
        object: &Value,
        old: &Crd,
        new: &'a Crd,
    ) -> Option<(&'a Version, Value)> {
        let name = object["apiVersion"].as_str()?.rsplit('/').next()?;
        let version = new.version(name).filter(|version| version.served)?;
        Some((version, decode(&decode(object, &old.version(name)?.schema), &version.schema)))
    }

    pub fn fate(self, object: &Value, old: &Crd, new: &Crd) -> Result<Fate, Unknown> {
        self.fate_through(None, object, old, new)
    }

    /// Today's conversion also stands in for the one that the old CRD had.
    pub fn fate_through(
        self,
        mut converter: Option<&mut Converter>,
        object: &Value,
        old: &Crd,
        new: &Crd,
    ) -> Result<Fate, Unknown> {
        let name = object["apiVersion"]
            .as_str()
            .and_then(|api| api.rsplit('/').next())
            .unwrap_or_default();
        let old_version = old.version(name).ok_or(Unknown::ForeignVersion)?;
        let new_version =
            new.version(name).filter(|version| version.served).ok_or(Unknown::NotServed)?;
        let old_storage = old.storage().unwrap_or(old_version);
        let new_storage = new.storage().unwrap_or(new_version);
        let has_a_converter = converter.is_some();
        let mut convert = |mut object: Value, crd: &Crd, from: &Version, to: &Version| {
            if from.name == to.name {
                return Ok(object);
            }
            if !crd.converts_by_webhook() {
                // Without a webhook, converting only drops what the other version lacks.
                prune_resource(&mut object, &to.schema);
                return Ok(object);
            }
            let converter = converter.as_deref_mut().ok_or(Unknown::Webhook)?;
            converter
                .convert(&object, crd, to)
                .map_err(|breakdown| Unknown::NotConverted(to.name.clone(), breakdown))
        };

        let sent = decode(object, &old_version.schema);
        let in_etcd = convert(sent.clone(), old, old_version, old_storage)?;
        // A dump is what the old conversion showed, whatever today's would.
        let before = match old.converts_by_webhook() {
            true => sent.clone(),
            false => convert(decode(&in_etcd, &old_storage.schema), old, old_storage, old_version)?,
        };

        let stored_as = new.version(&old_storage.name).unwrap_or(new_storage);
        let from_etcd = decode(&in_etcd, &stored_as.schema);
        for version in new.versions.iter().filter(|version| version.served && has_a_converter) {
            convert(from_etcd.clone(), new, stored_as, version)?;
        }
        let read = convert(from_etcd, new, stored_as, new_version)?;
        let updated = decode(&read, &new_version.schema);
        let mut created = decode(object, &new_version.schema);
        if let Some(fields) = created.as_object_mut()
            && new_version.has_status_subresource
            && !old_version.has_status_subresource
        {
            // A client of the old CRD writes status with the object, which the server now ignores.
            fields.remove("status");
        }
        let mut write_and_read = |value: &Value| {
            if new_storage.name == name {
                return Ok(value.clone());
            }
            let written = convert(value.clone(), new, new_version, new_storage)?;
            convert(decode(&written, &new_storage.schema), new, new_storage, new_version)
        };
        let mut changes = differences(
            &before,
            &write_and_read(&updated)?,
            &old_version.schema,
            ChangeKind::Altered,
        );
        let on_read: HashSet<_> = changes.iter().map(|change| change.path.clone()).collect();
        for change in differences(
            &before,
            &write_and_read(&created)?,
            &old_version.schema,
            ChangeKind::AlteredOnCreate,
        ) {
            if !change.path.ancestors().any(|path| on_read.contains(&path)) {
                changes.push(Change { kind: ChangeKind::AlteredOnCreate, ..change });
            }
        }

        let update = |edits_spec| {
            self.check(&updated, new_version, Some(Update { stored: &read, edits_spec }))
        };
        let (on_create, on_label_edit) = (self.check(&created, new_version, None), update(false));
        if on_create.is_empty() && on_label_edit.is_empty() {
            return Ok(Fate { changes, ..Fate::default() });
        }
        let mut already = self.check(&sent, old_version, None);
        already.extend(self.check(
            &before,
            old_version,
            Some(Update { stored: &before, edits_spec: true }),
        ));
        let already = Violations::from_iter(&already);
        let mut not_checked = Vec::new();
        let mut only_new = |mut violations: Vec<Violation>| {
            violations.retain(|found| !already.has(found));
            let known = Violations::from_iter(&not_checked);
            let undecided = violations.extract_if(.., |found| found.cause() == Cause::NotChecked);
            let undecided: Vec<_> = undecided.filter(|found| !known.has(found)).collect();
            not_checked.extend(undecided);
            violations
        };
        let (on_create, on_label_edit, on_spec_edit) =
            (only_new(on_create), only_new(on_label_edit), only_new(update(true)));
        let on_status_write = on_label_edit
            .iter()
            .filter(|violation| {
                new_version.has_status_subresource && self.blocks_status_writes(violation)
            })
            .map(|violation| Violation { forgiven: false, ..violation.clone() })
            .collect();
        Ok(Fate { changes, on_create, on_label_edit, on_spec_edit, on_status_write, not_checked })
    }

    fn check(self, object: &Value, version: &Version, update: Option<Update>) -> Vec<Violation> {
        let mut violations = validate(self, object, &version.schema, update);
        for path in
            version.scale.iter().flat_map(|scale| [&scale.spec_replicas, &scale.status_replicas])
        {
            let replicas = object.pointer(&path.replace('.', "/"));
            if replicas.is_some_and(|count| {
                !count.as_i64().is_some_and(|count| (0..=i32::MAX.into()).contains(&count))
            }) {
                violations.push(Violation {
                    path: FieldPath::dotted(path),
                    demand: Demand::Replicas,
                    forgiven: false,
                });
            }
        }
        violations
    }

    /// A write to `/status` meets the schema of `status`, and the CEL rules of the whole object.
    fn blocks_status_writes(self, violation: &Violation) -> bool {
        let is_met = violation.path.is_under("status") || violation.cause() == Cause::Rule;
        is_met && !(violation.forgiven && self.has(Feature::StatusRatcheting))
    }
}

/// A value that appears counts only where `schema` had a place for it: a new field's default alters
/// nothing.
pub fn differences(
    before: &Value,
    after: &Value,
    schema: &Schema,
    altered: ChangeKind,
) -> Vec<Change> {
    let mut changes = Vec::new();
    let mut pending = vec![(FieldPath::root(), Some(before), Some(after), Some(schema))];
    while let Some((path, before, after, schema)) = pending.pop() {
        match (before, after) {
            _ if before == after => {}
            (Some(Value::Object(was)), Some(Value::Object(now))) => {
                for name in was.keys().chain(now.keys().filter(|name| !was.contains_key(*name))) {
                    let (step, own) = schema.and_then(|schema| schema.member(name)).unzip();
                    let step = step.unwrap_or_else(|| Step::Field(name.clone()));
                    pending.push((path.then(step), was.get(name), now.get(name), own));
                }
            }
            (Some(Value::Array(was)), Some(Value::Array(now))) if was.len() == now.len() => {
                let own = schema.and_then(|schema| schema.items.as_deref());
                let pairs = was.iter().zip(now).enumerate();
                pending.extend(pairs.map(|(index, (was, now))| {
                    (path.then(Step::Index(index)), Some(was), Some(now), own)
                }));
            }
            (None, _) if schema.is_none() => {}
            _ => {
                let kind = if after.is_none() { ChangeKind::Lost } else { altered };
                changes.push(Change { path, kind, before: before.cloned(), after: after.cloned() });
            }
        }
    }
    changes.sort_by(|a, b| a.path.cmp(&b.path));
    changes
}
