//! `crd-check.toml` as it is written. Spans are kept, so that a mistake gets its line.

use std::{collections::BTreeMap, num::NonZeroU32};

use serde::Deserialize;
use toml::Spanned;

use super::{Alpha, Lineage, workaround::KnownWorkaround};
use crate::{diagnostic::Level, model::crd::Descriptions};

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub struct Config {
    pub packages: Vec<Spanned<String>>,
    pub features: Vec<String>,
    pub include: Vec<Spanned<String>>,
    pub ignore: Vec<String>,
    pub descriptions: Descriptions,
    pub command: Option<Spanned<Vec<String>>>,
    pub render_timeout: Option<NonZeroU32>,
    pub snapshots: Option<Spanned<bool>>,
    pub round_trip: Option<bool>,
    pub kubernetes: Option<Spanned<String>>,
    pub samples: Vec<Spanned<String>>,
    pub storage: BTreeMap<String, Spanned<String>>,
    pub conversion: BTreeMap<Spanned<String>, Conversion>,
    pub chart_values: BTreeMap<String, Vec<Spanned<String>>>,
    pub rules: BTreeMap<Spanned<String>, Level>,
    pub release: Release,
    pub manifest: Vec<Manifest>,
    pub patch: Vec<Spanned<Patch>>,
    pub reference: Vec<Reference>,
    pub waiver: Vec<Waiver>,
    pub workaround: Vec<KnownWorkaround>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Release {
    pub tags: Option<Spanned<String>>,
    pub alpha: Alpha,
    pub baseline: Option<Lineage>,
    pub skip: Vec<String>,
}

/// A word or a table. `validate` has better words for a mistake here than serde.
pub type Conversion = toml::Value;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Patch {
    pub crd: Option<Spanned<String>>,
    pub file: Option<Spanned<String>>,
    #[serde(default)]
    pub replace: BTreeMap<String, String>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Manifest {
    pub path: Spanned<String>,
    pub header: Option<String>,
    pub footer: Option<String>,
    #[serde(default)]
    pub labels: BTreeMap<String, String>,
    #[serde(default)]
    pub annotations: BTreeMap<String, String>,
    pub helm: Option<bool>,
    pub crd: Option<Spanned<String>>,
    #[serde(default)]
    pub keep: Vec<Spanned<String>>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Reference {
    pub path: Spanned<String>,
    /// Stored settings have it. It has no effect.
    #[serde(default, rename = "markdown")]
    _markdown: bool,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Waiver {
    pub rule: Spanned<String>,
    pub crd: Option<Spanned<String>>,
    pub item: Option<Spanned<String>>,
    pub version: Option<String>,
    pub path: Option<Spanned<String>>,
    pub change: Option<String>,
    pub places: Option<Spanned<Vec<Spanned<Place>>>>,
    pub against: Option<String>,
    pub reason: Spanned<String>,
    pub migration: Option<String>,
    pub link: Option<String>,
}

#[derive(Default, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Place {
    pub crd: Option<Spanned<String>>,
    pub item: Option<Spanned<String>>,
    pub version: Option<String>,
    pub path: Option<Spanned<String>>,
    pub change: Option<String>,
}
