//! The settings to paste that waive some breaks or gaps, and no other.

use std::{
    cell::RefCell,
    collections::{BTreeMap, BTreeSet},
};

use super::Triaged;
use crate::{
    config::{REASON_PLACEHOLDER, glob::Neighbours},
    diagnostic::{Group, Severity},
    model::crd::FieldPath,
    support::{grouping::group, safe_text},
};

pub struct WaiverWriter<'a> {
    release: Option<&'a str>,
    /// The versions that each CRD has today.
    versions: BTreeMap<&'a str, &'a [String]>,
    /// By rule and CRD.
    findings: BTreeMap<(&'a str, &'a str), Matchable<'a>>,
    /// The breaks by rule and Rust item.
    by_item: BTreeMap<(&'a str, &'a str), Vec<&'a Triaged>>,
    /// What `for_its_cause` has written so far.
    written: RefCell<BTreeMap<(&'a str, &'a str), String>>,
}

/// The findings that one waiver could match.
#[derive(Default)]
struct Matchable<'a> {
    paths: Neighbours<'a>,
    versions_at: BTreeMap<&'a FieldPath, BTreeSet<Option<&'a str>>>,
}

impl<'a> WaiverWriter<'a> {
    /// `release` is the baseline, if that is a release.
    pub fn new(
        all: &'a [Triaged],
        release: Option<&'a str>,
        versions: BTreeMap<&'a str, &'a [String]>,
    ) -> Self {
        let mut findings: BTreeMap<_, Matchable> = BTreeMap::new();
        // A waiver names its rule, so only the rules that have a break matter.
        // Most findings are notes.
        let broken: BTreeSet<_> = all
            .iter()
            .filter(|finding| needs_a_waiver(finding))
            .map(|finding| finding.rule.id)
            .collect();
        for finding in all.iter().filter(|finding| broken.contains(finding.rule.id)) {
            let (Some(crd), Some(path)) = (&finding.crd, &finding.path) else { continue };
            let matchable = findings.entry((finding.rule.id, crd.as_str())).or_default();
            matchable.paths.add(path);
            matchable.versions_at.entry(path).or_default().insert(finding.version.as_deref());
        }
        let mut by_item: BTreeMap<_, Vec<_>> = BTreeMap::new();
        for finding in all.iter().filter(|finding| needs_a_waiver(finding)) {
            if let Some(cause) = &finding.cause {
                by_item.entry((finding.rule.id, cause.name.as_str())).or_default().push(finding);
            }
        }
        Self { release, versions, findings, by_item, written: RefCell::default() }
    }

    /// The block for this break and all that share its rule and its Rust item.
    pub fn for_its_cause(&self, finding: &'a Triaged) -> Option<String> {
        if !must_be_waived(finding) {
            return None;
        }
        let Some(cause) = &finding.cause else { return Some(self.blocks(&[finding]).join("\n\n")) };
        let key = (finding.rule.id, cause.name.as_str());
        Some(
            self.written
                .borrow_mut()
                .entry(key)
                .or_insert_with(|| self.blocks(&self.by_item[&key]).join("\n\n"))
                .clone(),
        )
    }

    /// The shortest that cover the findings of one entry, if there is a break among them.
    pub fn blocks(&self, findings: &[&Triaged]) -> Vec<String> {
        if !findings.iter().any(|finding| must_be_waived(finding)) {
            return Vec::new();
        }
        let breaks = findings.iter().copied().filter(|finding| needs_a_waiver(finding));
        let by_change = group(breaks.map(|own| ((own.rule.id, own.key.as_deref()), own)));
        by_change.into_iter().flat_map(|(_, breaks)| self.shortest(&breaks)).collect()
    }

    /// The breaks have one rule and one key.
    fn shortest(&self, breaks: &[&Triaged]) -> Vec<String> {
        let first = breaks[0];
        if first.crd.is_none() || first.path.is_none() {
            return vec![self.block(first, &[("crd", first.crd.as_deref())])];
        }
        let has_one_place =
            breaks.iter().all(|own| (&own.crd, &own.path) == (&first.crd, &first.path));
        let by_path = self.by_path(breaks);
        if !has_one_place
            && let Some(by_item) = self.by_their_item(breaks)
            && by_item.len() <= by_path.iter().map(String::len).sum()
        {
            return vec![by_item];
        }
        by_path
    }

    /// `None` unless these are all such breaks of one item.
    fn by_their_item(&self, breaks: &[&Triaged]) -> Option<String> {
        let first = breaks[0];
        let item = first.cause.as_ref()?.name.as_str();
        let of_the_item = self.by_item.get(&(first.rule.id, item))?.iter();
        let is_exact = breaks
            .iter()
            .all(|finding| finding.cause.as_ref().is_some_and(|cause| cause.name == item))
            && of_the_item.filter(|own| own.key == first.key).count() == breaks.len();
        is_exact.then(|| self.block(first, &[("item", Some(item))]))
    }

    /// CRDs with the same paths share a block.
    fn by_path(&self, breaks: &[&Triaged]) -> Vec<String> {
        let by_crd = group(
            breaks.iter().map(|finding| (finding.crd.as_deref().unwrap_or_default(), *finding)),
        );
        let patterns = by_crd.iter().flat_map(|(crd, own)| {
            self.patterns(breaks[0].rule.id, crd, own).into_iter().map(|pattern| (pattern, *crd))
        });
        let block = |((version, path), crds): ((Option<&str>, String), Vec<&str>)| {
            self.block(
                breaks[0],
                &[("crd", Some(&any_of(&crds))), ("version", version), ("path", Some(&path))],
            )
        };
        group(patterns).into_iter().map(block).collect()
    }

    /// A version is named where the pattern would otherwise cover another's finding, today or later.
    fn patterns<'b>(
        &self,
        rule: &str,
        crd: &str,
        breaks: &[&'b Triaged],
    ) -> Vec<(Option<&'b str>, String)> {
        let Some(matchable) = self.findings.get(&(rule, crd)) else { return Vec::new() };
        let mut paths_by_version: BTreeMap<Option<&str>, Vec<_>> = BTreeMap::new();
        for (path, versions) in group(
            breaks
                .iter()
                .filter_map(|finding| Some((finding.path.as_ref()?, finding.version.as_deref()))),
        ) {
            let versions = BTreeSet::from_iter(versions);
            let mut of_the_crd = self.versions.get(crd).copied().unwrap_or_default().iter();
            let are_all = of_the_crd.all(|name| versions.contains(&Some(name.as_str())));
            let named = if are_all && matchable.versions_at.get(path) == Some(&versions) {
                [None].into()
            } else {
                versions
            };
            named
                .into_iter()
                .for_each(|version| paths_by_version.entry(version).or_default().push(path));
        }
        paths_by_version
            .into_iter()
            .map(|(version, paths)| (version, matchable.paths.covering(&paths)))
            .collect()
    }

    fn block(&self, like: &Triaged, subject: &[(&str, Option<&str>)]) -> String {
        let ending = [
            ("change", like.key.as_deref()),
            ("against", self.release),
            ("reason", Some(REASON_PLACEHOLDER)),
        ];
        let keys = [&[("rule", Some(like.rule.id))], subject, &ending].concat();
        let lines = keys
            .into_iter()
            .filter_map(|(key, value)| Some(format!("\n{key} = {}", toml_string(value?))));
        format!("[[waiver]]{}", String::from_iter(lines))
    }
}

fn must_be_waived(finding: &Triaged) -> bool {
    let is_a_break = matches!(
        finding.rule.group,
        Group::Compat | Group::Skew | Group::Conversion | Group::Chart
    ) && finding.severity == Severity::Error
        && finding.crd.is_some()
        && finding.path.is_some();
    finding.waiver.is_none() && (is_a_break || finding.is_a_gap())
}

/// A warning that only follows from a break is covered by the waiver of that break.
fn needs_a_waiver(finding: &Triaged) -> bool {
    let is_a_warning_of_its_own =
        finding.is_unwaived(Severity::Warning) && finding.follows().is_none();
    must_be_waived(finding)
        || (finding.change().is_some()
            && finding.rule.group == Group::Compat
            && is_a_warning_of_its_own)
}

/// A glob that lists these CRDs, with a group that they share written once.
fn any_of(crds: &[&str]) -> String {
    if let [only] = crds {
        return (*only).to_owned();
    }
    let group = crds[0].find('.').map_or("", |dot| &crds[0][dot..]);
    match crds.iter().map(|name| name.strip_suffix(group)).collect::<Option<Vec<_>>>() {
        Some(plurals) => format!("{{{}}}{group}", plurals.join(",")),
        None => format!("{{{}}}", crds.join(",")),
    }
}

/// With escapes for whatever a report would replace, so that what is pasted is what was meant.
fn toml_string(text: &str) -> String {
    let spell = |c: char| match c {
        '"' | '\\' => format!("\\{c}"),
        _ if c == '#' || c.is_control() || safe_text::is_unsafe(c) => {
            format!("\\u{:04X}", u32::from(c))
        }
        _ => c.to_string(),
    };
    format!("\"{}\"", text.chars().map(spell).collect::<String>())
}
