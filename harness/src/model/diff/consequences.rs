//! One edit to the Rust often changes a schema in several places.
//! This says which changes follow from which.

use std::collections::BTreeMap;

use serde_json::Value;

use super::{CrdChange, Edit};
use crate::model::crd::{FieldPath, Step};

/// The edits to one version of a CRD.
type Edits<'a> = BTreeMap<&'a FieldPath, Vec<&'a Edit>>;

pub(super) fn link(changes: &mut [CrdChange]) {
    let mut by_version: BTreeMap<_, Edits> = BTreeMap::new();
    for change in changes.iter() {
        if let Some(edit) = change.schema_edit() {
            by_version
                .entry(&change.version)
                .or_default()
                .entry(change.path())
                .or_default()
                .push(edit);
        }
    }
    let renames: BTreeMap<_, _> =
        by_version.iter().map(|(version, edits)| (*version, renames(edits))).collect();
    let source_of = |change: &CrdChange| {
        let (edits, renames) = (by_version.get(&change.version)?, renames.get(&change.version)?);
        Version { edits, renames }.source_of(change.path(), change.schema_edit()?)
    };
    let sources: Vec<_> = changes.iter().map(source_of).collect();
    for (change, source) in changes.iter_mut().zip(sources) {
        change.follows = source;
    }
}

/// The old path of each renamed field, by its new one.
fn renames<'a>(edits: &Edits<'a>) -> BTreeMap<FieldPath, &'a FieldPath> {
    let mut renames = BTreeMap::new();
    for (path, own) in edits {
        for edit in own {
            if let Edit::FieldRemoved { successor: Some(successor), .. } = edit {
                renames.insert(path.parent().unwrap_or_default().field(successor), *path);
            }
        }
    }
    renames
}

struct Version<'a> {
    edits: &'a Edits<'a>,
    renames: &'a BTreeMap<FieldPath, &'a FieldPath>,
}

impl Version<'_> {
    fn source_of(&self, path: &FieldPath, edit: &Edit) -> Option<FieldPath> {
        match edit {
            Edit::FieldAdded { .. } | Edit::RequiredFieldAdded => {
                self.renames.get(path).map(|old| (*old).clone())
            }
            Edit::Junctors { .. } | Edit::DefaultMeetsJunctors => {
                self.sole_field_that_came_or_went(path)
            }
            // An `Option` that becomes a plain field is both.
            Edit::NullableRemoved { .. } if self.edits[path].contains(&&Edit::MadeRequired) => {
                Some(path.clone())
            }
            Edit::DefaultChanged { from, to } => self.behind_a_default(path, path, from, to),
            _ => None,
        }
    }

    /// Each variant with data is both a field and a branch.
    fn sole_field_that_came_or_went(&self, holder: &FieldPath) -> Option<FieldPath> {
        let below = self
            .edits
            .range::<&FieldPath, _>(holder..)
            .take_while(|(path, _)| path.starts_with(holder));
        let mut fields = below.filter(|(path, own)| {
            path.steps().len() == holder.steps().len() + 1
                && !self.renames.contains_key(**path)
                && own
                    .iter()
                    .any(|edit| matches!(edit, Edit::FieldAdded { .. } | Edit::FieldRemoved { .. }))
        });
        let (only, _) = fields.next()?;
        fields.next().is_none().then(|| (*only).clone())
    }

    /// A default spells out the fields and variants of its type, and so changes with them.
    /// `from` and `to` are the parts of it at `path`.
    fn behind_a_default(
        &self,
        top: &FieldPath,
        path: &FieldPath,
        from: &Value,
        to: &Value,
    ) -> Option<FieldPath> {
        let own = self.edits.get(path).map_or(&[][..], Vec::as_slice);
        let is_structural = |edit: &&Edit| match edit {
            Edit::EnumValues { lost, .. } => lost.contains(from),
            other => matches!(
                other,
                Edit::Type { .. }
                    | Edit::FieldRemoved { .. }
                    | Edit::FieldAdded { .. }
                    | Edit::RequiredFieldAdded
            ),
        };
        if own.iter().any(is_structural) {
            return Some(self.renames.get(path).map_or(path, |old| old).clone());
        }
        let parts: Vec<(FieldPath, &Value, &Value)> = match (from, to) {
            (Value::Object(was), Value::Object(now)) => was
                .keys()
                .chain(now.keys())
                .map(|key| (path.field(key), &from[key], &to[key]))
                .collect(),
            (Value::Array(was), Value::Array(now)) if was.len() == now.len() => {
                was.iter().zip(now).map(|(was, now)| (path.then(Step::Items), was, now)).collect()
            }
            _ => Vec::new(),
        };
        let changed = parts.into_iter().filter(|(path, was, now)| {
            was != now || (was.is_null() && self.edits.contains_key(path))
        });
        let sources: Option<Vec<_>> =
            changed.map(|(path, was, now)| self.behind_a_default(top, &path, was, now)).collect();
        let has_its_own = path != top
            && own
                .iter()
                .any(|edit| matches!(edit, Edit::DefaultChanged { .. } | Edit::DefaultAdded(_)));
        sources.and_then(|all| all.into_iter().next()).or_else(|| has_its_own.then(|| path.clone()))
    }
}
