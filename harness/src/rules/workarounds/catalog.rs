//! Known workarounds as data: what each looks like, and what it does under each version of the crate at fault.

use std::sync::LazyLock;

use semver::Version;
use serde::{Deserialize, Deserializer, de::Error as _};

use super::{State, links::Link};
use crate::{
    config::{glob, lenient_version},
    gather::source::{ItemRef, Shape as RustShape, Slot},
};

#[derive(Debug, Clone, Default, PartialEq, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
pub struct Entry {
    /// With none, only a comment that cites a link marks it.
    #[serde(default, deserialize_with = "one_or_many")]
    pub marker: Vec<String>,
    #[serde(default)]
    pub shape: Shape,
    pub links: Vec<String>,
    #[serde(rename = "crate")]
    pub package: String,
    #[serde(default, deserialize_with = "version")]
    pub since: Option<Version>,
    #[serde(default, deserialize_with = "version")]
    pub fixed: Option<Version>,
    pub while_affected: Option<State>,
    pub once_fixed: Option<State>,
    #[serde(default)]
    pub show: Show,
    pub then: Option<String>,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Show {
    /// It is listed, has a finding, and needs a link.
    #[default]
    Always,
    /// It is listed, and that is all.
    Listed,
    /// It is usually permanent and right, so it counts only beside a comment that cites the issue.
    Cited,
}

/// The kind of type that a marker must stand on.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Shape {
    #[default]
    Any,
    FlattenedMap,
    FlattenedMapBesideFields,
    FlattenedJson,
    Set,
    Json,
    JsonMap,
    Quantity,
    OptionalIntOrString,
    OptionalUnitEnum,
    SmallInteger,
    #[serde(rename = "32-bit-integer")]
    Integer32,
    Conditions,
    TaggedEnum,
    UntaggedEnum,
}

pub fn built_in() -> &'static [Entry] {
    #[derive(Deserialize)]
    struct Catalog {
        workaround: Vec<Entry>,
    }
    static CATALOG: LazyLock<Catalog> = LazyLock::new(|| {
        toml::from_str(include_str!("catalog.toml")).expect("the catalog is valid")
    });
    &CATALOG.workaround
}

impl Entry {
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
        self.links.iter().any(|own| links.contains(&Link::from_url(own)))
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
        match slot.shape.without_option() {
            RustShape::Map(values) if !matches!(**values, RustShape::Json) && fields.len() == 1 => {
                Shape::FlattenedMap
            }
            RustShape::Map(values) if !matches!(**values, RustShape::Json) => {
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
    let (shape, (innermost, _)) = (slot.shape.without_option(), slot.shape.innermost(&slot.path));
    let is_optional = matches!(slot.shape, RustShape::Option(_));
    let is_unit_enum =
        |it: ItemRef| it.is_enum() && it.members().iter().all(|variant| variant.fields.is_empty());
    let tests = [
        (Shape::Set, matches!(shape, RustShape::Set(_))),
        (Shape::Json, matches!(innermost, RustShape::Json)),
        (
            Shape::JsonMap,
            matches!(shape, RustShape::Map(values) if matches!(**values, RustShape::Json)),
        ),
        (Shape::Quantity, innermost.is_named(&["Quantity"])),
        (Shape::OptionalIntOrString, is_optional && shape.is_named(&["IntOrString", "Quantity"])),
        (Shape::OptionalUnitEnum, is_optional && shape.own().is_some_and(is_unit_enum)),
        (Shape::SmallInteger, shape.is_named(&["u8", "i8", "u16", "i16"])),
        (Shape::Integer32, shape.is_named(&["u32", "i32"])),
        (
            Shape::Conditions,
            matches!(shape, RustShape::List(_)) && innermost.is_named(&["Condition"]),
        ),
    ];
    let of_its_type = innermost.own().map_or(vec![Shape::Any], |it| shapes_of_type(it, &[]));
    tests
        .into_iter()
        .filter(|(_, holds)| *holds)
        .map(|(shape, _)| shape)
        .chain(of_its_type)
        .collect()
}

fn one_or_many<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Vec<String>, D::Error> {
    #[derive(Deserialize)]
    #[serde(untagged, expecting = "expected an attribute, or a list of them")]
    enum OneOrMany {
        One(String),
        Many(Vec<String>),
    }
    Ok(match OneOrMany::deserialize(deserializer)? {
        OneOrMany::One(one) => vec![one],
        OneOrMany::Many(many) => many,
    })
}

fn version<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<Version>, D::Error> {
    let text = String::deserialize(deserializer)?;
    lenient_version(&text)
        .map(Some)
        .ok_or_else(|| D::Error::custom(format!("`{text}` is not a version such as `1.2.3`")))
}
