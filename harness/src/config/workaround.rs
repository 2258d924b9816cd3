//! `[[workaround]]`: what a workaround looks like, and what it does under each version of the crate
//! at fault. The built-in catalog has the same form.

use semver::Version;
use serde::{Deserialize, Deserializer, Serialize, de::Error as _};

#[derive(Debug, Clone, Default, PartialEq, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
pub struct KnownWorkaround {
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
    #[serde(default)]
    pub remove: Removal,
}

/// What can simply be removed, once the workaround is needless or harmful.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Removal {
    /// The attribute and its comment.
    #[default]
    All,
    Comment,
    /// The code has to be rewritten, as `then` says.
    Nothing,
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

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum State {
    Harmful,
    Insufficient,
    Needless,
    Needed,
    Unknown,
}

impl State {
    pub fn name(self) -> &'static str {
        match self {
            Self::Harmful => "harmful",
            Self::Insufficient => "insufficient",
            Self::Needless => "needless",
            Self::Needed => "needed",
            Self::Unknown => "unknown",
        }
    }
}

/// Semver, or its first one or two numbers.
pub fn lenient_version(text: &str) -> Option<semver::Version> {
    ["", ".0", ".0.0"].iter().find_map(|zeros| format!("{text}{zeros}").parse().ok())
}
