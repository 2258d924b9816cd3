//! Server-side apply takes an atomic list or map whole, and never looks at how its parts would merge.

use super::{Change, Edit, Merge};
use crate::model::crd::{FieldPath, ListType, Schema, Type};

/// Whether the change is only to how a part of such a value would merge.
pub(super) fn hides(Change { path, edit, .. }: &Change, old: &Schema, new: &Schema) -> bool {
    let is_only_about_merging = match edit {
        Edit::MapType { .. } => true,
        Edit::ListType { from, to } => !refuses_more_duplicates(from, to),
        _ => false,
    };
    // A holder that is atomic on one side only has a change of its own.
    is_only_about_merging && (is_inside(path, old) || is_inside(path, new))
}

/// Validation looks at every list, wherever it is.
fn refuses_more_duplicates(from: &Merge, to: &Merge) -> bool {
    match (from.list_type, to.list_type) {
        (_, ListType::Atomic) | (ListType::Map, ListType::Set) => false,
        (ListType::Map, ListType::Map) => !from.keys.iter().all(|key| to.keys.contains(key)),
        _ => true,
    }
}

fn is_inside(path: &FieldPath, root: &Schema) -> bool {
    root.along(path).take(path.steps().len()).any(|holder| match holder.kind {
        Some(Type::Array) => !holder.is_list_of(ListType::Map),
        _ => holder.is_atomic_map(),
    })
}
