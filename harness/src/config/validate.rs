//! Turns the text of `crd-check.toml` into settings that the rest of the program can trust.

use std::{collections::BTreeMap, ops::Range, time::Duration};

use toml::Spanned;

use super::{
    Config, Conversion, FILE, Located, Manifest, PathPattern, REASON_PLACEHOLDER, Reference,
    Release, TagPattern, Via, WaivedPlace, Waiver,
    glob::{CrdGlob, FieldGlob},
    patch::{self, Patch},
    raw,
};
use crate::{
    codec::yaml,
    diagnostic::{Catalogue, Error, Justification, Result, Rule},
    model::crd::{FieldPath, Location},
    support::prose,
};

const MAX_BYTES: usize = 4 << 20;
const CORRECT_IT: &str = "correct the setting, or remove it";

pub fn parse(text: &str, catalogue: &Catalogue) -> Result<Config> {
    if text.len() > MAX_BYTES {
        let cause = "the file is larger than the limit of 4 MiB";
        return Err(Error::at(FILE, 1, cause, "is this the right file?"));
    }
    let line_ends = text.match_indices('\n').map(|(offset, _)| offset).collect();
    let validator = Validator { catalogue, line_ends };
    match toml::from_str(text) {
        Ok(raw) => validator.config(raw, text),
        Err(error) => {
            let line = validator.line_of(&error.span().unwrap_or_default());
            // On another line, the same text may be part of a string, such as a `migration`.
            let own_text = text.lines().nth(line - 1).unwrap_or_default();
            Err(
                match yaml::familiar_cause(own_text).or_else(|| yaml::false_space_near(1, own_text))
                {
                    Some(flaw) => Error::at(FILE, line, flaw.cause, flaw.next_step),
                    None => Error::at(FILE, line, error.message().trim(), CORRECT_IT),
                },
            )
        }
    }
}

struct Validator<'a> {
    catalogue: &'a Catalogue,
    line_ends: Vec<usize>,
}

impl Validator<'_> {
    fn config(&self, raw: raw::Config, text: &str) -> Result<Config> {
        if let Some(command) = &raw.command
            && command.get_ref().is_empty()
        {
            let next_step = "list the program and its arguments, or remove it";
            return Err(self.error(command, "`command` is empty", next_step));
        }
        if let Some(snapshots) = &raw.snapshots
            && !snapshots.get_ref()
            && raw.manifest.is_empty()
        {
            let cause = "without snapshots, nothing would be compared";
            return Err(self.error(snapshots, cause, "add a `[[manifest]]`"));
        }
        let mut levels = BTreeMap::new();
        for (id, level) in &raw.rules {
            levels.insert(self.rule(id)?.id, *level);
        }
        let defaults = Config::default();
        Ok(Config {
            folder: defaults.folder,
            text: text.to_owned(),
            packages: raw.packages.into_iter().map(|name| self.located(name)).collect(),
            features: raw.features,
            include: raw.include.into_iter().map(|pattern| self.located(pattern)).collect(),
            ignore: raw.ignore,
            descriptions: raw.descriptions,
            command: raw.command.map(Spanned::into_inner),
            render_timeout: raw.render_timeout.map_or(defaults.render_timeout, |seconds| {
                Duration::from_secs(seconds.get().into())
            }),
            snapshots: raw.snapshots.map_or(defaults.snapshots, Spanned::into_inner),
            round_trip: raw.round_trip.unwrap_or(defaults.round_trip),
            kubernetes: match &raw.kubernetes {
                Some(range) => range
                    .get_ref()
                    .parse()
                    .map_err(|cause: String| self.error(range, &cause, "correct `kubernetes`"))?,
                None => defaults.kubernetes,
            },
            samples: raw.samples.into_iter().map(|pattern| self.located(pattern)).collect(),
            storage: raw
                .storage
                .into_iter()
                .map(|(crd, setting)| (crd, self.located(setting)))
                .collect(),
            levels,
            webhooks: raw
                .conversion
                .keys()
                .map(|pattern| self.crd_glob(pattern))
                .collect::<Result<_>>()?,
            conversions: raw
                .conversion
                .iter()
                .filter(|(_, value)| value.as_str() != Some("webhook"))
                .map(|(crd, value)| self.conversion(crd, value))
                .collect::<Result<_>>()?,
            chart_values: raw
                .chart_values
                .into_iter()
                .map(|(chart, files)| {
                    (chart, files.into_iter().map(|file| self.located(file)).collect())
                })
                .collect(),
            patches: raw.patch.into_iter().map(|patch| self.patch(patch)).collect::<Result<_>>()?,
            release: self.release(raw.release)?,
            manifests: raw
                .manifest
                .into_iter()
                .map(|manifest| self.manifest(manifest))
                .collect::<Result<_>>()?,
            references: raw
                .reference
                .into_iter()
                .map(|reference| self.reference(reference))
                .collect::<Result<_>>()?,
            waivers: raw
                .waiver
                .into_iter()
                .map(|waiver| self.waiver(waiver))
                .collect::<Result<_>>()?,
            workarounds: raw.workaround,
        })
    }

    fn release(&self, raw: raw::Release) -> Result<Release> {
        let tags = |pattern: &Spanned<String>| {
            let next_step = "put it where the version stands, as in `operator-v*`";
            TagPattern::new(pattern.get_ref())
                .ok_or_else(|| self.error(pattern, "`tags` needs exactly one `*`", next_step))
        };
        Ok(Release {
            tags: raw.tags.as_ref().map(tags).transpose()?,
            alpha: raw.alpha,
            baseline: raw.baseline,
            skip: raw.skip,
        })
    }

    fn patch(&self, raw: Spanned<raw::Patch>) -> Result<Patch> {
        let location = self.locate(&raw);
        let raw::Patch { crd, file, replace } = raw.get_ref();
        if file.is_none() && replace.is_empty() {
            return Err(self.error(
                &raw,
                "the patch does nothing",
                "give it a `file` or a `replace`",
            ));
        }
        if replace.contains_key("") {
            return Err(self.error(&raw, "`replace` has an empty key", "give the text to replace"));
        }
        if let Some(unknown) = replace.values().find_map(|text| patch::unknown_placeholder(text)) {
            let cause = format!("`replace` has the unknown placeholder `{unknown}`");
            let known = prose::code_list(patch::PLACEHOLDERS);
            let next_step = format!("use {known}; for those braces as text, write a patch `file`");
            return Err(self.error(&raw, &cause, &next_step));
        }
        Ok(Patch {
            location,
            crd: crd.as_ref().map(|pattern| self.crd_glob(pattern)).transpose()?,
            file: file.clone().map(|file| self.located(file)),
            operations: Vec::new(),
            replace: replace.clone(),
        })
    }

    fn conversion(&self, crd: &Spanned<String>, value: &raw::Conversion) -> Result<Conversion> {
        let is_a_name =
            |word: &str| !word.is_empty() && word.chars().all(|c| c.is_alphanumeric() || c == '_');
        let cause = match value.clone().try_into() {
            Ok(Via::Function(path))
                if !path.contains("::") || !path.replace('-', "_").split("::").all(is_a_name) =>
            {
                format!("`{path}` is no path of a function")
            }
            Ok(Via::Command(words)) if words.is_empty() => {
                "the conversion's `command` is empty".to_owned()
            }
            Ok(Via::Function(path)) => {
                return Ok(Conversion {
                    crd: self.crd_glob(crd)?,
                    via: Via::Function(path.replace('-', "_")),
                });
            }
            Ok(via) => return Ok(Conversion { crd: self.crd_glob(crd)?, via }),
            Err(_) => format!("the conversion of `{crd}` is none that we know"),
        };
        let next_step = r#"write `{ function = "my_crate::webhook::convert" }`, `{ command = ["program", "argument"] }` or `"webhook"`"#;
        Err(self.error(crd, &cause, next_step))
    }

    fn crd_glob(&self, pattern: &Spanned<String>) -> Result<Located<CrdGlob>> {
        Ok(Located { value: self.glob(pattern, CrdGlob::new)?, location: self.locate(pattern) })
    }

    fn manifest(&self, raw: raw::Manifest) -> Result<Manifest> {
        Ok(Manifest {
            path: self.path_pattern(raw.path)?,
            header: raw.header,
            footer: raw.footer,
            labels: raw.labels,
            annotations: raw.annotations,
            helm: raw.helm,
            crd: raw.crd.as_ref().map(|pattern| self.crd_glob(pattern)).transpose()?,
            keep: raw.keep.iter().map(|path| self.kept_part(path)).collect::<Result<_>>()?,
        })
    }

    /// The key of a label or an annotation may have dots, in quotes or not.
    fn kept_part(&self, setting: &Spanned<String>) -> Result<FieldPath> {
        let text = setting.get_ref().trim_start_matches('.');
        for map in ["metadata.annotations", "metadata.labels"] {
            let rest = text.strip_prefix(map).unwrap_or_default();
            if let Some(key) =
                rest.strip_prefix('.').or_else(|| rest.strip_prefix("[\"")?.strip_suffix("\"]"))
            {
                return Ok(FieldPath::dotted(map).field(key));
            }
        }
        match text.split('.').collect::<Vec<_>>()[..] {
            ["metadata", "annotations" | "finalizers" | "labels" | "namespace"]
            | ["spec", "conversion" | "preserveUnknownFields", ..]
            | ["spec", "names", "categories" | "shortNames"]
            | ["status"]
                if !text.contains(['[', '*']) =>
            {
                Ok(FieldPath::dotted(text))
            }
            _ => {
                let next_step = "name `spec.conversion`, `metadata.annotations`, `metadata.labels` or a part of one, or \
                `spec.names.categories` or `shortNames`; change the API itself with a `[[patch]]`";
                Err(self.error(setting, &format!("`{text}` cannot be kept"), next_step))
            }
        }
    }

    fn reference(&self, raw: raw::Reference) -> Result<Reference> {
        Ok(Reference { path: self.path_pattern(raw.path)? })
    }

    fn path_pattern(&self, path: Spanned<String>) -> Result<Located<PathPattern>> {
        let Some(pattern) = PathPattern::new(path.get_ref()) else {
            let next_step = format!("use {}", prose::code_list(PathPattern::PLACEHOLDERS));
            return Err(self.error(&path, "the path has an unknown placeholder", &next_step));
        };
        Ok(Located { value: pattern, location: self.locate(&path) })
    }

    fn waiver(&self, raw: raw::Waiver) -> Result<Waiver> {
        let rule = self.rule(&raw.rule)?;
        let reason = raw.reason.get_ref();
        let say_why = "say why the finding is acceptable";
        if reason.trim().is_empty() {
            return Err(self.error(&raw.reason, "the waiver's `reason` is empty", say_why));
        }
        if reason.contains(REASON_PLACEHOLDER) {
            let cause = "the waiver's `reason` is still the placeholder";
            return Err(self.error(&raw.reason, cause, say_why));
        }
        let raw::Waiver { crd, item, version, path, change, .. } = raw;
        let beside = raw::Place { crd, item, version, path, change: None };
        let places = match raw.places {
            None => vec![Spanned::new(raw.rule.span(), beside)],
            Some(places) if places.get_ref().is_empty() => {
                return Err(self.error(
                    &places,
                    "`places` is empty",
                    "list them, or remove the waiver",
                ));
            }
            Some(places) if beside != raw::Place::default() => {
                let cause = "`places` stands beside `crd`, `item`, `version` or `path`";
                return Err(self.error(&places, cause, "move those keys into `places`"));
            }
            Some(places) => places.into_inner(),
        };
        let places = places.into_iter().map(|place| self.waived_place(rule, place, &change));
        Ok(Waiver {
            rule,
            location: self.locate(&raw.rule),
            places: places.collect::<Result<_>>()?,
            against: raw.against,
            justification: Justification {
                reason: raw.reason.into_inner(),
                migration: raw.migration,
                link: raw.link,
            },
        })
    }

    /// `change` is the waiver's own, for a place that has none.
    fn waived_place(
        &self,
        rule: &Rule,
        place: Spanned<raw::Place>,
        change: &Option<String>,
    ) -> Result<WaivedPlace> {
        let raw = place.get_ref();
        let path = match &raw.path {
            Some(path) => self.glob(path, FieldGlob::new)?,
            None if raw.item.is_some() => FieldGlob::any_path(),
            None => FieldGlob::whole_crd(),
        };
        if rule.needs_a_crd() && raw.crd.is_none() && raw.item.is_none() {
            let next_step = "set `crd` to the CRD's full name, or `item` to the Rust item";
            return Err(self.error(&place, "a waiver must name a CRD or a Rust item", next_step));
        }
        if let Some(item) = &raw.item
            && (!item.get_ref().contains("::") || item.get_ref().contains('*'))
        {
            let next_step = "start it with its crate, as in `api::Shelf::height`";
            return Err(self.error(item, "`item` must be the path of one Rust item", next_step));
        }
        Ok(WaivedPlace {
            location: self.locate(&place),
            crd: raw.crd.as_ref().map(|pattern| self.glob(pattern, CrdGlob::new)).transpose()?,
            item: raw.item.clone().map(Spanned::into_inner),
            version: raw.version.clone(),
            path,
            change: raw.change.clone().or_else(|| change.clone()),
        })
    }

    fn glob<T>(
        &self,
        pattern: &Spanned<String>,
        new: fn(&str) -> Result<T, &'static str>,
    ) -> Result<T> {
        new(pattern.get_ref()).map_err(|flaw| {
            self.error(pattern, &format!("the glob `{pattern}` is malformed: {flaw}"), CORRECT_IT)
        })
    }

    fn rule(&self, id: &Spanned<String>) -> Result<&'static Rule> {
        let found = self.catalogue.find(id.get_ref());
        found.map_err(|error| self.error(id, &error.cause, &error.next_step))
    }

    fn located<T>(&self, setting: Spanned<T>) -> Located<T> {
        Located { location: self.locate(&setting), value: setting.into_inner() }
    }

    fn locate<T>(&self, setting: &Spanned<T>) -> Location {
        Location::new(FILE, self.line_of(&setting.span()))
    }

    fn error<T>(&self, setting: &Spanned<T>, cause: &str, next_step: &str) -> Error {
        Error::at(FILE, self.line_of(&setting.span()), cause, next_step)
    }

    fn line_of(&self, span: &Range<usize>) -> usize {
        1 + self.line_ends.partition_point(|end| *end < span.start)
    }
}
