//! kube's panic about an enum names the property that its variants disagree on, but neither the
//! enum nor its path. This finds the enum.

use crate::gather::source::{ItemRef, RustLayout};

const WORDS_ABOUT_ENUMS: [&str; 5] = ["subschema", "variant", "Variant", "oneOf", "anyOf"];

/// Why an enum may be the one, least telling first.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Suspicion {
    HasMergedVariants,
    MixesUnitAndDataVariants,
    MergesTheProperty,
    IsTaggedByTheProperty,
}

pub fn enum_behind<'a>(message: &str, layout: &RustLayout<'a>) -> Option<ItemRef<'a>> {
    if !WORDS_ABOUT_ENUMS.iter().any(|word| message.contains(word)) {
        return None;
    }
    let property = message.split('"').nth(1).unwrap_or_default();
    let enums = layout.types.iter().map(|(_, item)| *item).filter(|item| item.is_enum());
    let suspects = enums.filter_map(|item| Some((suspicion(item, property, layout)?, item)));
    suspects.min_by(|a, b| b.0.cmp(&a.0)).map(|(_, item)| item)
}

fn suspicion(it: ItemRef, property: &str, layout: &RustLayout) -> Option<Suspicion> {
    let tag = it.item.attrs.value_for_schema("tag");
    let is_merged = tag.is_some() || it.item.attrs.for_schema("untagged").is_some();
    let mut own_slots = layout.slots.iter().filter(|slot| slot.owner.id() == it.id());
    let unit_variants = it.members().iter().filter(|variant| variant.fields.is_empty()).count();
    if tag == Some(property) {
        Some(Suspicion::IsTaggedByTheProperty)
    } else if is_merged && own_slots.any(|slot| slot.path.last_field() == Some(property)) {
        Some(Suspicion::MergesTheProperty)
    } else if (1..it.members().len()).contains(&unit_variants) {
        Some(Suspicion::MixesUnitAndDataVariants)
    } else if is_merged {
        Some(Suspicion::HasMergedVariants)
    } else {
        None
    }
}
