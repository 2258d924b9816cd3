//! The items behind a schema that is written by hand. No schema shows a change to them, but serde does.

use super::{naming::Namer, trail::Link};
use crate::{
    gather::source::{Index, RustLayout},
    inventory::RustType,
    model::crd::FieldPath,
    triage::RustItem,
};

/// The workspace's own field or variant at `path`, or the one that its holder no longer has.
pub fn item_at(
    path: &FieldPath,
    rust: &RustType,
    index: &Index,
    namer: &Namer,
) -> Option<RustItem> {
    let position_in = |layout: &RustLayout| {
        layout.slots.iter().position(|slot| slot.has_key && slot.path == *path)
    };
    if position_in(&rust.layout).is_some() {
        return None;
    }
    let layout = RustLayout::as_serde_reads(index, rust.layout.types.first()?.1);
    let (link, gone) = match position_in(&layout) {
        Some(position) => (Link::Member(&layout.slots[position]), None),
        None => {
            let (holder, name) = (path.parent()?, path.last_field()?);
            let (_, item) = layout.types.iter().rfind(|(own, _)| *own == holder)?;
            // A field that is gone from an enum was that of some variant.
            (Link::Type(*item), Some(name).filter(|_| !item.is_enum()))
        }
    };
    let item = namer
        .written(link, gone)
        .filter(|_| link.owner().is_some_and(|own| !own.krate.is_dependency()))?;
    // Whether another hidden type has the same short name is not known.
    Some(RustItem { name: item.full_name.clone(), ..item })
}
