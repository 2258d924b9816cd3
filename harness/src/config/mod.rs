//! `crd-check.toml`: text in, validated settings out. It is handed the rule catalogue.

pub mod glob;
pub mod patch;
mod path_pattern;
mod raw;
pub mod release;
mod validate;
pub mod waiver_text;
pub mod workaround;

pub use path_pattern::PathPattern;

use std::{
    collections::{BTreeMap, BTreeSet},
    path::{Path, PathBuf},
    time::Duration,
};

use glob::{CrdGlob, FieldGlob};
use patch::Patch;
use release::ReleaseVersion;
use serde::Deserialize;
use workaround::KnownWorkaround;

use crate::{
    codec::file,
    diagnostic::{Catalogue, Group, Justification, Level, Result, Rule, Severity},
    model::{
        crd::{Crd, Descriptions, FieldPath, Location, Maturity, maturity},
        server::Servers,
    },
};

pub const FILE: &str = "crd-check.toml";
/// The `reason` of a waiver as reports print it, for the user to replace.
pub const REASON_PLACEHOLDER: &str = "<why this is worth it>";

#[derive(Debug, Clone)]
pub struct Config {
    /// Where the file is.
    pub folder: PathBuf,
    /// As it was read.
    pub text: String,
    /// The members that hold CRDs. Empty for all.
    pub packages: Vec<Located<String>>,
    pub features: Vec<String>,
    /// The paths of dependencies' types.
    pub include: Vec<Located<String>>,
    pub ignore: Vec<String>,
    pub descriptions: Descriptions,
    /// Never empty.
    pub command: Option<Vec<String>>,
    /// For one `crd()`, and for one object's round trip.
    pub render_timeout: Duration,
    /// `false` lets the manifests stand in for them.
    pub snapshots: bool,
    pub round_trip: bool,
    pub kubernetes: Servers,
    pub samples: Vec<Located<String>>,
    /// The version to store, by CRD.
    pub storage: BTreeMap<String, Located<String>>,
    /// The CRDs to which something else adds a conversion webhook.
    pub webhooks: Vec<Located<CrdGlob>>,
    /// The webhooks that we can run.
    pub conversions: Vec<Conversion>,
    /// The files of values to render a chart with, by the chart's name.
    pub chart_values: BTreeMap<String, Vec<Located<String>>>,
    pub patches: Vec<Patch>,
    /// By rule id.
    pub levels: BTreeMap<&'static str, Level>,
    pub release: Release,
    pub manifests: Vec<Manifest>,
    pub references: Vec<Reference>,
    pub waivers: Vec<Waiver>,
    pub workarounds: Vec<KnownWorkaround>,
}

#[derive(Debug, Clone)]
pub struct Conversion {
    pub crd: Located<CrdGlob>,
    pub via: Via,
}

#[derive(Debug, Clone, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Via {
    /// The function's path, which starts with its crate.
    Function(String),
    /// A program and its arguments. Never empty.
    Command(Vec<String>),
}

/// A setting that a finding may have to point at.
#[derive(Debug, Clone)]
pub struct Located<T> {
    pub value: T,
    pub location: Location,
}

#[derive(Debug, Clone, Default)]
pub struct Release {
    pub tags: Option<TagPattern>,
    pub alpha: Alpha,
    /// Unset, it is `Ancestor`, with a gap wherever `Highest` would differ.
    pub baseline: Option<Lineage>,
    /// Globs of the tags that were never published.
    pub skip: Vec<String>,
}

/// What stands around the version in a release's tag.
#[derive(Debug, Clone)]
pub struct TagPattern {
    prefix: String,
    suffix: String,
}

/// Where the last release is looked for.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Lineage {
    /// On any branch.
    Highest,
    /// Behind HEAD.
    Ancestor,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Alpha {
    #[default]
    Strict,
    Relaxed,
}

#[derive(Debug, Clone)]
pub struct Manifest {
    pub path: Located<PathPattern>,
    pub header: Option<String>,
    pub footer: Option<String>,
    pub labels: BTreeMap<String, String>,
    pub annotations: BTreeMap<String, String>,
    /// Whether Helm runs the file as a template. Unless set, its place in a chart decides.
    pub helm: Option<bool>,
    /// Only these CRDs.
    pub crd: Option<Located<CrdGlob>>,
    /// The parts of each CRD that are the file's own.
    pub keep: Vec<FieldPath>,
}

impl Manifest {
    /// The parts of a CRD that charts and generators commonly set for themselves.
    pub const COMMONLY_KEPT: [&str; 3] =
        ["metadata.annotations", "metadata.labels", "spec.conversion"];

    pub fn is_for(&self, crd: &str) -> bool {
        self.crd.as_ref().is_none_or(|pattern| pattern.value.matches(crd))
    }
}

#[derive(Debug, Clone)]
pub struct Reference {
    pub path: Located<PathPattern>,
}

#[derive(Debug, Clone)]
pub struct Waiver {
    pub rule: &'static Rule,
    pub location: Location,
    pub places: Vec<WaivedPlace>,
    pub against: Option<String>,
    pub justification: Justification,
}

#[derive(Debug, Clone)]
pub struct WaivedPlace {
    pub location: Location,
    pub crd: Option<CrdGlob>,
    /// A Rust item, wherever it is used.
    pub item: Option<String>,
    pub version: Option<String>,
    pub path: FieldGlob,
    /// Which of the findings at that place. `None` for all.
    pub change: Option<String>,
}

impl Default for Config {
    fn default() -> Self {
        Self {
            folder: PathBuf::from("."),
            text: String::new(),
            packages: Vec::new(),
            features: Vec::new(),
            include: Vec::new(),
            ignore: Vec::new(),
            descriptions: Descriptions::Keep,
            command: None,
            render_timeout: Duration::from_secs(20),
            snapshots: true,
            round_trip: true,
            kubernetes: Servers::Default,
            samples: Vec::new(),
            storage: BTreeMap::new(),
            webhooks: Vec::new(),
            conversions: Vec::new(),
            chart_values: BTreeMap::new(),
            patches: Vec::new(),
            levels: BTreeMap::new(),
            release: Release::default(),
            manifests: Vec::new(),
            references: Vec::new(),
            waivers: Vec::new(),
            workarounds: Vec::new(),
        }
    }
}

impl Config {
    /// The settings in `folder`, or the defaults if it has none.
    pub fn load(folder: &Path, catalogue: &Catalogue) -> Result<Self> {
        let path = folder.join(FILE);
        if !path.exists() && !path.is_symlink() {
            return Ok(Self::default());
        }
        Self::parse(&file::read_text(&path)?, catalogue)?.in_folder(folder)
    }

    /// The settings of an earlier release, to build it with. Its waivers and levels have no say
    /// today, however they are written.
    pub fn load_for_building(folder: &Path) -> Result<Self> {
        let text = file::read_text(&folder.join(FILE))?;
        Self::parse_only(&text, |key| key != "waiver" && key != "rules")?.in_folder(folder)
    }

    /// Only `snapshots` and `[[manifest]]` of an earlier release's settings, whatever else they say.
    pub fn parse_outputs(text: &str) -> Result<Self> {
        Self::parse_only(text, |key| key == "snapshots" || key == "manifest")
    }

    fn parse_only(text: &str, is_wanted: fn(&str) -> bool) -> Result<Self> {
        let Ok(mut document) = text.parse::<toml_edit::DocumentMut>() else {
            return Self::parse(text, &Catalogue::default());
        };
        document.retain(|key, _| is_wanted(key));
        Self::parse(&document.to_string(), &Catalogue::default())
    }

    /// For commands that need no workspace: the nearest settings at or above `folder`.
    pub fn find(folder: &Path, catalogue: &Catalogue) -> Result<Self> {
        match folder.ancestors().find(|folder| folder.join(FILE).exists()) {
            Some(folder) => Self::load(folder, catalogue),
            None => Ok(Self::default()),
        }
    }

    pub fn parse(text: &str, catalogue: &Catalogue) -> Result<Self> {
        validate::parse(text, catalogue)
    }

    /// Whether `ignore` names this CRD or type.
    pub fn ignores(&self, name: &str) -> bool {
        self.ignore.iter().any(|pattern| glob::matches(pattern, name))
    }

    /// What the project makes of a finding that its rule gave this severity. `None` if it is off.
    pub fn level_of(
        &self,
        rule: &Rule,
        severity: Severity,
        version: Option<&str>,
    ) -> Option<Severity> {
        let chosen = self.levels.get(rule.id).map(|level| level.severity());
        let of_the_rule = chosen.unwrap_or(rule.level)?;
        // A finding that was judged harmless stays a note, whatever its rule is worth elsewhere.
        let was_cleared =
            severity == Severity::Note && rule.level.is_some_and(|own| own < severity);
        let severity = if chosen.is_some() && !was_cleared { of_the_rule } else { severity };
        let is_alpha = matches!(version.and_then(maturity), Some((Maturity::Alpha, ..)));
        let is_relaxed = is_alpha
            && matches!(rule.group, Group::Compat | Group::Skew)
            && self.release.alpha == Alpha::Relaxed;
        Some(if is_relaxed { severity.max(Severity::Warning) } else { severity })
    }

    pub fn conversion_of(&self, crd: &str) -> Option<&Conversion> {
        let matching =
            self.conversions.iter().filter(|conversion| conversion.crd.value.matches(crd));
        // A name comes before a glob.
        matching.min_by_key(|conversion| conversion.crd.value.name().is_none())
    }

    pub fn conversion_functions(&self) -> BTreeSet<&str> {
        let functions = self.conversions.iter().filter_map(|conversion| match &conversion.via {
            Via::Function(path) => Some(path.as_str()),
            Via::Command(_) => None,
        });
        functions.collect()
    }

    /// The CRD as the rules are to see it.
    pub fn view(&self, crd: Crd) -> Crd {
        let gets_a_webhook = self.webhooks.iter().any(|pattern| pattern.value.matches(&crd.name));
        Crd { gets_a_webhook, ..crd.keeping(self.descriptions) }
    }

    fn in_folder(mut self, folder: &Path) -> Result<Self> {
        self.patches.iter_mut().try_for_each(|patch| patch.read_its_file(folder))?;
        self.folder = folder.to_owned();
        Ok(self)
    }
}

impl TagPattern {
    /// `None` unless it has exactly one `*`.
    pub fn new(pattern: &str) -> Option<Self> {
        let (prefix, suffix) =
            pattern.split_once('*').filter(|(_, suffix)| !suffix.contains('*'))?;
        Some(Self { prefix: prefix.to_owned(), suffix: suffix.to_owned() })
    }
}

impl Release {
    pub fn skips(&self, tag: &str) -> bool {
        self.skip.iter().any(|pattern| glob::matches(pattern, tag))
    }

    /// The version that a tag names, if it is a release's.
    pub fn version_of(&self, tag: &str) -> Option<ReleaseVersion> {
        let Some(TagPattern { prefix, suffix }) = &self.tags else {
            // A bare `1234` or `2024-01-01` is as often a build or a backup, so it counts only if
            // `tags` says so.
            let is_plainly_a_version = tag.starts_with(['v', 'V']) || tag.contains('.');
            return if is_plainly_a_version { ReleaseVersion::parse(tag) } else { None };
        };
        ReleaseVersion::parse(tag.strip_prefix(prefix)?.strip_suffix(suffix)?)
    }
}

#[cfg(test)]
mod tests {
    use insta::assert_snapshot;

    use super::*;
    use crate::diagnostic::Catalogue;

    crate::diagnostic::rules! { Compat;
        FIELD_REMOVED "field-removed" Error { "", "", "" }
    }

    fn parse(text: &str) -> Result<Config> {
        Config::parse(text, &Catalogue::new(RULES.to_vec()))
    }

    fn refusal(text: &str) -> String {
        parse(text).unwrap_err().to_string()
    }

    #[test]
    fn a_mistake_gets_its_line_and_a_next_step() {
        assert_snapshot!(refusal("\n[release]\ntag = 'v*'"), @"
        crd-check.toml:3: unknown field `tag`, expected one of `tags`, `alpha`, `baseline`, `skip`
        help: correct the setting, or remove it
        ");
        assert_snapshot!(refusal("[rules]\nfield-remove = 'off'"), @"
        crd-check.toml:2: there is no rule `field-remove`
        help: did you mean `field-removed`? `cargo crd-check explain` lists the rules
        ");
        assert_snapshot!(refusal("[[waiver]]\nrule = 'field-removed'\ncrd = 'a.b.c'\nreason = ' '"), @"
        crd-check.toml:4: the waiver's `reason` is empty
        help: say why the finding is acceptable
        ");
        assert_snapshot!(refusal("[[waiver]]\nrule = 'field-removed'\nreason = 'x'"), @"
        crd-check.toml:2: a waiver must name a CRD or a Rust item
        help: set `crd` to the CRD's full name, or `item` to the Rust item
        ");
        assert_snapshot!(refusal("features = []\n<<<<<<< HEAD"), @"
        crd-check.toml:2: a git conflict marker
        help: resolve the merge conflict
        ");
        assert_snapshot!(refusal("[[manifest]]\npath = '{singular}.yaml'"), @"
        crd-check.toml:2: the path has an unknown placeholder
        help: use `{name}`, `{plural}`, `{kind}`, `{group}`
        ");
    }

    #[test]
    fn a_code_fence_in_a_string_is_not_blamed_for_another_mistake() {
        let cause = refusal("[[waiver]]\nmigration = \'\'\'\n```sh\n```\n\'\'\'\nreasn = \'r\'");
        assert!(cause.starts_with("crd-check.toml:6: unknown field `reasn`"), "{cause}");
    }

    #[test]
    fn tags_are_read_through_the_pattern() {
        let version = |settings: &str, tag| parse(settings).unwrap().release.version_of(tag);
        assert_eq!(version("", "v1.2"), ReleaseVersion::parse("1.2.0"));
        assert_eq!(
            version("release.tags = 'op-*'", "op-v1.2.3-rc.1"),
            ReleaseVersion::parse("1.2.3-rc.1")
        );
        assert!(version("", "v1").is_some() && version("release.tags = '*'", "20240101").is_some());
        assert_eq!(
            [
                version("", "chart-1.2.3"),
                version("", "20240101"),
                version("release.tags = 'op-*'", "v1.2.3")
            ],
            [None, None, None]
        );
    }

    #[test]
    fn the_places_of_a_waiver_are_each_checked() {
        let with = |keys: &str| {
            refusal(&format!("[[waiver]]\nrule = 'field-removed'\nreason = 'r'\n{keys}"))
        };
        assert_snapshot!(with("places = []"), @"
        crd-check.toml:4: `places` is empty
        help: list them, or remove the waiver
        ");
        assert_snapshot!(with("path = 'spec.a'\nplaces = [{ crd = 'a.b.c' }]"), @"
        crd-check.toml:5: `places` stands beside `crd`, `item`, `version` or `path`
        help: move those keys into `places`
        ");
        assert_snapshot!(with("places = [\n{ crd = 'a.b.c' },\n{ path = 'spec.a' },\n]"), @"
        crd-check.toml:6: a waiver must name a CRD or a Rust item
        help: set `crd` to the CRD's full name, or `item` to the Rust item
        ");
        assert_snapshot!(with("places = [{ crd = 'a.b.c', paths = 'spec.a' }]"), @"
        crd-check.toml:4: unknown field `paths`, expected one of `crd`, `item`, `version`, `path`, `change`
        help: correct the setting, or remove it
        ");
        assert_snapshot!(with("places = ['a.b.c']"), @r#"
        crd-check.toml:4: invalid type: string "a.b.c", expected struct Place
        help: correct the setting, or remove it
        "#);
    }

    #[test]
    fn a_placeholder_reason_and_a_malformed_glob_are_refused() {
        let waiver = "[[waiver]]\nrule = 'field-removed'\ncrd = 'a.b.c'\n";
        assert_snapshot!(refusal(&format!("{waiver}reason = '{REASON_PLACEHOLDER}'")), @"
        crd-check.toml:4: the waiver's `reason` is still the placeholder
        help: say why the finding is acceptable
        ");
        assert_snapshot!(refusal(&format!("{waiver}reason = 'r'\npath = 'spec.{{a,b'")), @"
        crd-check.toml:5: the glob `spec.{a,b` is malformed: a `{` is never closed
        help: correct the setting, or remove it
        ");
    }
}
