//! The changes between two CRDs, or two schemas, as values: what was edited, and what that does to
//! objects.
//!
//! It asks which objects each side admits, and gives each cause one change.
//! Wording is left to the rules.

mod atomic;
mod cel_rules;
mod change;
mod consequences;
mod crd_change;
mod definition;
mod fields;
mod implied;
mod junctors;
mod keywords;
mod logic;
mod presence;
mod values;
mod versions;

pub use change::{Change, Edit, Effect, Junctor, Keeper, Keyword, Merge, Null, Refused};
pub use crd_change::{CrdChange, CrdEdit, Exposure, NameKind, Setting, Stored};
pub use keywords::is_within;

use super::{
    built_in,
    crd::{Crd, FieldPath, Schema},
};

/// The two schemas that govern one place in an object.
struct Pair<'a> {
    old: &'a Schema,
    new: &'a Schema,
    path: FieldPath,
}

impl Pair<'_> {
    fn change(&self, edit: Edit, effect: Effect) -> Change {
        Change::new(self.path.clone(), edit, effect)
    }
}

/// Every change between two states of one CRD. There is none only if their normal forms are equal.
pub fn between(old: &Crd, new: &Crd) -> Vec<CrdChange> {
    if old.normal == new.normal {
        return Vec::new();
    }
    let of_the_whole = definition::compare(old, new).into_iter();
    let mut changes = Vec::from_iter(of_the_whole.map(|edit| CrdChange::new(None, edit)));
    changes.extend(versions::compare(old, new));
    if changes.is_empty() {
        changes.push(CrdChange::new(None, CrdEdit::Invisible));
    }
    consequences::link(&mut changes);
    changes.iter_mut().for_each(|change| add_context(change, old, new));
    changes
}

fn add_context(change: &mut CrdChange, old: &Crd, new: &Crd) {
    let version = change.version.as_deref().unwrap_or_default();
    let (Some(old), Some(new)) = (old.version(version), new.version(version)) else { return };
    change.is_built_in = built_in::has(&old.schema, &new.schema, change.path());
    if matches!(change.schema_edit(), Some(Edit::FieldAdded { .. } | Edit::RequiredFieldAdded)) {
        change.description = new.schema.at(change.path()).and_then(|own| own.description.clone());
    }
}

/// Compares the schemas of two resources. Parents come before their children.
pub fn changes(old: &Schema, new: &Schema) -> Vec<Change> {
    let mut changes = Vec::new();
    fields::compare(&Pair { old, new, path: FieldPath::root() }, &mut changes);
    for change in &mut changes {
        if atomic::hides(change, old, new) || implied::by_rules(change, old, new) {
            change.effect = Effect::Harmless;
        }
    }
    changes
}

/// The outermost fields of `full` that `other` would prune.
pub fn lacking(full: &Schema, other: &Schema) -> Vec<FieldPath> {
    let pruned = changes(full, other).into_iter().filter(|change| change.edit.prunes());
    pruned.map(|change| change.path).collect()
}

/// Whether some object is treated differently by the two schemas.
pub fn differ(one: &Schema, other: &Schema) -> bool {
    let mut both_ways = changes(one, other).into_iter().chain(changes(other, one));
    both_ways.any(|change| change.effect != Effect::Harmless)
}
