//! The changes between two schemas, as values: what was edited, and what that does to objects.
//!
//! It asks which objects each side admits, and gives each cause one change.
//! Wording is left to the rules.

mod cel_rules;
mod change;
mod fields;
mod junctors;
mod keywords;
mod logic;
mod presence;
mod values;

pub use change::{Change, Edit, Effect, Junctor, Keeper, Keyword, Merge, Null, Refused};
pub use keywords::is_within;

use crate::model::crd::{FieldPath, Schema};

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

/// Compares the schemas of two resources. Parents come before their children.
pub fn changes(old: &Schema, new: &Schema) -> Vec<Change> {
    let mut changes = Vec::new();
    fields::compare(&Pair { old, new, path: FieldPath::root() }, &mut changes);
    changes
}

/// The outermost fields of `full` that `other` would prune.
pub fn lacking(full: &Schema, other: &Schema) -> Vec<FieldPath> {
    let pruned = changes(full, other).into_iter().filter(|change| change.edit.prunes());
    pruned.map(|change| change.path).collect()
}
