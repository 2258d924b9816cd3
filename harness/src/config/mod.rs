//! `crd-check.toml`: text in, validated settings out.

pub mod glob;
pub mod release;

use std::{collections::BTreeMap, ops::Range, path::Path};

use serde::{Deserialize, Deserializer, de::Error as _};
use toml::Spanned;

use crate::{
    codec::{file, yaml},
    config::{glob::FieldGlob, release::ReleaseVersion},
    diagnostic::{Error, Level, Result},
    model::crd::{Descriptions, Location},
    rules::{self, workarounds::catalog::Entry},
    support::prose,
};

pub const FILE: &str = "crd-check.toml";
/// The `reason` of a waiver as reports print it, for the user to replace.
pub const REASON_PLACEHOLDER: &str = "<why this is worth it>";
const MAX_BYTES: usize = 4 << 20;

#[derive(Debug, Clone, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub struct Config {
    /// The members that hold CRDs. Empty for all.
    pub packages: Vec<Spanned<String>>,
    pub features: Vec<String>,
    pub ignore: Vec<String>,
    pub descriptions: Descriptions,
    pub command: Option<Spanned<Vec<String>>>,
    /// In seconds, for one `crd()`.
    pub render_timeout: std::num::NonZeroU32,
    /// `false` lets the manifests stand in for them.
    pub snapshots: Spanned<bool>,
    pub samples: Vec<Spanned<String>>,
    pub storage: BTreeMap<String, Spanned<String>>,
    pub rules: BTreeMap<Spanned<String>, Level>,
    pub release: Release,
    #[serde(rename = "manifest")]
    pub manifests: Vec<Manifest>,
    #[serde(rename = "waiver")]
    pub waivers: Vec<Waiver>,
    #[serde(rename = "workaround")]
    pub workarounds: Vec<Entry>,
    #[serde(skip)]
    text: String,
}

#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Release {
    /// With `*` where the version stands.
    pub tags: Option<Spanned<String>>,
    pub alpha: Alpha,
    /// Unset, it is `Ancestor`, with a warning wherever `Highest` would differ.
    pub baseline: Option<Reach>,
}

/// Where the last release is looked for.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Reach {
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

#[derive(Debug, Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Manifest {
    pub path: Spanned<String>,
    pub header: Option<String>,
    pub footer: Option<String>,
    #[serde(default)]
    pub labels: BTreeMap<String, String>,
    #[serde(default)]
    pub annotations: BTreeMap<String, String>,
    /// Whether Helm runs the file as a template. Unless set, its place in a chart decides.
    pub helm: Option<bool>,
}

impl Manifest {
    pub fn is_per_crd(&self) -> bool {
        self.path.get_ref().contains('{')
    }
}

#[derive(Debug, Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Waiver {
    pub rule: Spanned<String>,
    pub crd: Option<String>,
    pub version: Option<String>,
    /// Without one, the CRD itself.
    #[serde(default = "whole_crd", deserialize_with = "field_glob")]
    pub path: FieldGlob,
    pub against: Option<String>,
    pub reason: Spanned<String>,
    pub migration: Option<String>,
    pub link: Option<String>,
}

fn whole_crd() -> FieldGlob {
    FieldGlob::new("").expect("the empty pattern is well formed")
}

fn field_glob<'de, D: Deserializer<'de>>(deserializer: D) -> Result<FieldGlob, D::Error> {
    let text = String::deserialize(deserializer)?;
    FieldGlob::new(&text)
        .map_err(|flaw| D::Error::custom(format!("the glob `{text}` is malformed: {flaw}")))
}

impl Default for Config {
    fn default() -> Self {
        Self {
            packages: Vec::new(),
            features: Vec::new(),
            ignore: Vec::new(),
            descriptions: Descriptions::Keep,
            command: None,
            render_timeout: const { std::num::NonZeroU32::new(20).unwrap() },
            snapshots: Spanned::new(0..0, true),
            samples: Vec::new(),
            storage: BTreeMap::new(),
            rules: BTreeMap::new(),
            release: Release::default(),
            manifests: Vec::new(),
            waivers: Vec::new(),
            workarounds: Vec::new(),
            text: String::new(),
        }
    }
}

impl Config {
    /// The settings in `folder`, or the defaults if it has none.
    pub fn load(folder: &Path) -> Result<Self> {
        let path = folder.join(FILE);
        if path.exists() || path.is_symlink() {
            Self::parse(file::read_text(&path)?)
        } else {
            Ok(Self::default())
        }
    }

    /// The settings of an earlier release, to build it with. Its waivers have no say today, however they are written.
    pub fn load_without_waivers(folder: &Path) -> Result<Self> {
        let text = file::read_text(&folder.join(FILE))?;
        let Ok(mut document) = text.parse::<toml_edit::DocumentMut>() else {
            return Self::parse(text);
        };
        document.remove("waiver");
        Self::parse(document.to_string())
    }

    /// For commands that need no workspace: the nearest settings at or above `folder`.
    pub fn find(folder: &Path) -> Result<Self> {
        folder
            .ancestors()
            .find(|folder| folder.join(FILE).exists())
            .map_or_else(|| Ok(Self::default()), Self::load)
    }

    pub fn parse(text: String) -> Result<Self> {
        if text.len() > MAX_BYTES {
            return Err(Error::at(
                FILE,
                1,
                "the file is larger than the limit of 4 MiB",
                "is this the right file?",
            ));
        }
        let parsed = toml::from_str::<Self>(&text).map_err(|error| {
            let line = line_of(&text, &error.span().unwrap_or_default());
            // On another line, the same text may be part of a string, as a code fence in a `migration` is.
            match yaml::familiar_cause(text.lines().nth(line - 1).unwrap_or_default()) {
                Some(flaw) => Error::at(FILE, line, flaw.cause, flaw.next_step),
                None => Error::at(
                    FILE,
                    line,
                    error.message().trim(),
                    "correct it; docs/settings.md lists every setting",
                ),
            }
        })?;
        let config = Self { text, ..parsed };
        config.validate()?;
        Ok(config)
    }

    fn validate(&self) -> Result<()> {
        let refuse = |span: Range<usize>, cause: &str, next_step: &str| {
            Err(Error::at(FILE, line_of(&self.text, &span), cause, next_step))
        };
        for id in self.rules.keys().chain(self.waivers.iter().map(|waiver| &waiver.rule)) {
            if let Err(error) = rules::find(id.get_ref()) {
                return refuse(id.span(), &error.cause, &error.next_step);
            }
        }
        for waiver in &self.waivers {
            let is_about_a_file =
                rules::find(waiver.rule.get_ref()).is_ok_and(rules::may_have_no_crd);
            if waiver.reason.get_ref().trim().is_empty() {
                return refuse(
                    waiver.reason.span(),
                    "the waiver's `reason` is empty",
                    "say why the finding is acceptable",
                );
            } else if waiver.reason.get_ref().contains(REASON_PLACEHOLDER) {
                return refuse(
                    waiver.reason.span(),
                    "the waiver's `reason` is still the placeholder",
                    "say why the finding is acceptable",
                );
            } else if waiver.crd.as_ref().map_or(!is_about_a_file, |crd| crd.contains('*')) {
                return refuse(
                    waiver.rule.span(),
                    "a waiver must name one CRD",
                    "set `crd` to the CRD's full name",
                );
            }
        }
        if let Some(command) = self.command.as_ref().filter(|command| command.get_ref().is_empty())
        {
            return refuse(
                command.span(),
                "`command` is empty",
                "list the program and its arguments, or remove it",
            );
        }
        if let Some(tags) =
            self.release.tags.as_ref().filter(|tags| tags.get_ref().matches('*').count() != 1)
        {
            return refuse(
                tags.span(),
                "`tags` needs exactly one `*`",
                "put it where the version stands, as in `operator-v*`",
            );
        }
        if !self.snapshots.get_ref() && self.manifests.is_empty() {
            return refuse(
                self.snapshots.span(),
                "without snapshots, nothing would be compared",
                "add a `[[manifest]]`",
            );
        }
        for path in self.manifests.iter().map(|manifest| &manifest.path) {
            if fill_placeholders(path.get_ref(), |_| "").contains(['{', '}']) {
                let known = prose::code_list(PLACEHOLDERS);
                return refuse(
                    path.span(),
                    "the path has an unknown placeholder",
                    &format!("use {known}"),
                );
            }
        }
        Ok(())
    }

    /// Whether `ignore` names this CRD or type.
    pub fn ignores(&self, name: &str) -> bool {
        self.ignore.iter().any(|pattern| glob::matches(pattern, name))
    }

    pub fn locate<T>(&self, setting: &Spanned<T>) -> Location {
        Location::new(FILE, line_of(&self.text, &setting.span()))
    }
}

impl Release {
    /// The version that a tag names, if it is a release's.
    pub fn version_of(&self, tag: &str) -> Option<ReleaseVersion> {
        let Some((prefix, suffix)) =
            self.tags.as_ref().and_then(|tags| tags.get_ref().split_once('*'))
        else {
            // A bare `1234` or `2024-01-01` is as often a build or a backup, so it counts only if `tags` says so.
            let is_plainly_a_version = tag.starts_with(['v', 'V']) || tag.contains('.');
            return if is_plainly_a_version { ReleaseVersion::parse(tag) } else { None };
        };
        ReleaseVersion::parse(tag.strip_prefix(prefix)?.strip_suffix(suffix)?)
    }
}

/// Semver, or its first one or two numbers.
pub fn lenient_version(text: &str) -> Option<semver::Version> {
    ["", ".0", ".0.0"].iter().find_map(|zeros| format!("{text}{zeros}").parse().ok())
}

const PLACEHOLDERS: [&str; 4] = ["{name}", "{plural}", "{kind}", "{group}"];

pub fn fill_placeholders<'a>(path: &str, value: impl Fn(&str) -> &'a str) -> String {
    PLACEHOLDERS
        .iter()
        .fold(path.to_owned(), |path, placeholder| path.replace(placeholder, value(placeholder)))
}

fn line_of(text: &str, span: &Range<usize>) -> usize {
    yaml::line_at(text.as_bytes(), span.start)
}

#[cfg(test)]
mod tests {
    use insta::assert_snapshot;

    use super::*;

    fn refusal(text: &str) -> String {
        Config::parse(text.to_owned()).unwrap_err().to_string()
    }

    #[test]
    fn a_mistake_gets_its_line_and_a_next_step() {
        assert_snapshot!(refusal("\n[release]\ntag = 'v*'"), @"
        crd-check.toml:3: unknown field `tag`, expected one of `tags`, `alpha`, `baseline`
        help: correct it; docs/settings.md lists every setting
        ");
        assert_snapshot!(refusal("[rules]\nfield-remove = 'off'"), @"
        crd-check.toml:2: there is no rule `field-remove`
        help: did you mean `field-removed`? `crd-check explain` lists the rules
        ");
        assert_snapshot!(refusal("[[waiver]]\nrule = 'field-removed'\ncrd = 'a.b.c'\nreason = ' '"), @"
        crd-check.toml:4: the waiver's `reason` is empty
        help: say why the finding is acceptable
        ");
        assert_snapshot!(refusal("[[waiver]]\nrule = 'field-removed'\ncrd = '*'\nreason = 'x'"), @"
        crd-check.toml:2: a waiver must name one CRD
        help: set `crd` to the CRD's full name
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
        let version =
            |settings: &str, tag| Config::parse(settings.into()).unwrap().release.version_of(tag);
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
    fn a_placeholder_reason_and_a_malformed_glob_are_refused() {
        let waiver = "[[waiver]]\nrule = 'field-removed'\ncrd = 'a.b.c'\n";
        assert_snapshot!(refusal(&format!("{waiver}reason = '{REASON_PLACEHOLDER}'")), @"
        crd-check.toml:4: the waiver's `reason` is still the placeholder
        help: say why the finding is acceptable
        ");
        assert_snapshot!(refusal(&format!("{waiver}reason = 'r'\npath = 'spec.{{a,b'")), @"
        crd-check.toml:5: the glob `spec.{a,b` is malformed: a `{` is never closed
        help: correct it; docs/settings.md lists every setting
        ");
    }
}
