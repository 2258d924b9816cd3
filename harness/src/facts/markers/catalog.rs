//! The built-in workarounds, and how a known workaround is recognized and judged.

use std::sync::LazyLock;

use semver::Version;
use serde::Deserialize;

use super::links::Link;
use crate::{
    config::{
        glob,
        workaround::{KnownWorkaround, Shape, State},
    },
    gather::source::{FieldType, ItemRef, Slot},
};

pub fn built_in() -> &'static [KnownWorkaround] {
    #[derive(Deserialize)]
    struct Catalog {
        workaround: Vec<KnownWorkaround>,
    }
    static CATALOG: LazyLock<Catalog> = LazyLock::new(|| {
        toml::from_str(include_str!("catalog.toml")).expect("the catalog is valid")
    });
    &CATALOG.workaround
}

impl KnownWorkaround {
    /// `text` is an attribute without spaces. `tool(key)` stands for that key with any value.
    pub fn is_marked_by(&self, text: &str) -> bool {
        self.marker.iter().any(|marker| {
            let marker: String =
                marker.trim_start_matches("#[").trim_end_matches(']').split_whitespace().collect();
            let with_a_value = |opening| {
                marker
                    .strip_suffix(')')
                    .is_some_and(|key| text.starts_with(&format!("{key}{opening}")))
            };
            glob::matches(&marker, &text.replace(' ', "")) || with_a_value('=') || with_a_value('(')
        })
    }

    pub fn is_cited_by(&self, links: &[Link]) -> bool {
        links.iter().any(|link| self.links.iter().any(|own| *link == Link::from_url(own)))
    }

    pub fn state(&self, locked: Option<&Version>) -> State {
        let affected = self.while_affected.unwrap_or(State::Needed);
        match locked {
            _ if self.since.is_none() && self.fixed.is_none() => affected,
            None => State::Unknown,
            Some(locked) if self.fixed.as_ref().is_some_and(|fixed| locked >= fixed) => {
                self.once_fixed.unwrap_or(State::Needless)
            }
            Some(locked) if self.since.as_ref().is_some_and(|since| locked < since) => {
                State::Needless
            }
            Some(_) => affected,
        }
    }

    /// Which version fixes the fault, and what to do then.
    pub fn next_step(&self) -> String {
        match (&self.fixed, &self.then) {
            (Some(fixed), then) => {
                format!(
                    "fixed in {} {fixed}: {}",
                    self.package,
                    then.as_deref().unwrap_or("remove it from there on")
                )
            }
            (None, then) => {
                format!(
                    "no release of {} fixes this: {}",
                    self.package,
                    then.as_deref().unwrap_or("keep it")
                )
            }
        }
    }
}

/// The shapes of a struct or an enum, given its fields.
pub fn shapes_of_type(it: ItemRef, fields: &[&Slot]) -> Vec<Shape> {
    let flattened = fields.iter().find(|slot| slot.holds_any_key()).map(|slot| {
        match slot.ty.without_option() {
            FieldType::Map(values, _)
                if !matches!(**values, FieldType::Json) && fields.len() == 1 =>
            {
                Shape::FlattenedMap
            }
            FieldType::Map(values, _) if !matches!(**values, FieldType::Json) => {
                Shape::FlattenedMapBesideFields
            }
            _ => Shape::FlattenedJson,
        }
    });
    let has = |key| it.is_enum() && it.item.attrs.for_schema(key).is_some();
    [
        Some(Shape::Any),
        flattened,
        has("tag").then_some(Shape::TaggedEnum),
        has("untagged").then_some(Shape::UntaggedEnum),
    ]
    .into_iter()
    .flatten()
    .collect()
}

pub fn shapes_of_field(slot: &Slot) -> Vec<Shape> {
    let (shape, (innermost, _)) = (slot.ty.without_option(), slot.ty.innermost(&slot.path));
    let is_optional = matches!(slot.ty, FieldType::Option(_));
    let is_unit_enum = |item: ItemRef| {
        item.is_enum() && item.members().iter().all(|variant| variant.fields.is_empty())
    };
    let tests = [
        (Shape::Set, matches!(shape, FieldType::Set(_))),
        (Shape::Json, matches!(innermost, FieldType::Json)),
        (
            Shape::JsonMap,
            matches!(shape, FieldType::Map(values, _) if matches!(**values, FieldType::Json)),
        ),
        (Shape::Quantity, innermost.is_named(&["Quantity"])),
        (Shape::OptionalIntOrString, is_optional && shape.is_named(&["IntOrString", "Quantity"])),
        (Shape::OptionalUnitEnum, is_optional && shape.own().is_some_and(is_unit_enum)),
        (Shape::SmallInteger, shape.is_named(&["u8", "i8", "u16", "i16"])),
        (Shape::Integer32, shape.is_named(&["u32", "i32"])),
        (
            Shape::Conditions,
            matches!(shape, FieldType::List(_)) && innermost.is_named(&["Condition"]),
        ),
    ];
    let of_its_type = innermost.own().map_or(vec![Shape::Any], |item| shapes_of_type(item, &[]));
    tests
        .into_iter()
        .filter(|(_, holds)| *holds)
        .map(|(shape, _)| shape)
        .chain(of_its_type)
        .collect()
}
