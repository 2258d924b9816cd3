//! The settings to paste that waive some breaks or gaps, and no other.

use std::{
    collections::{BTreeMap, BTreeSet, HashMap},
    rc::Rc,
};

use super::{
    Triaged,
    entries::{self, Entry, Folding},
};
use crate::{
    config::{REASON_PLACEHOLDER, glob::Neighbours},
    diagnostic::{Group, Rule, Severity},
    model::crd::FieldPath,
    rules::files::settings::{WAIVER_LAPSED, WAIVER_UNUSED},
    support::{grouping::group, safe_text},
};

/// A longer block is not repeated for each of its findings, or their text would grow with the square.
const MAX_REPEATED_BYTES: usize = 4096;

pub struct WaiverWriter<'a> {
    release: Option<&'a str>,
    purpose: Purpose<'a>,
    /// The versions that each CRD has today.
    versions: BTreeMap<&'a str, &'a [String]>,
    /// By rule and CRD.
    findings: BTreeMap<(&'a str, &'a str), Matchable<'a>>,
    /// The breaks by rule and Rust item.
    by_item: BTreeMap<(&'a str, &'a str), Vec<&'a Triaged>>,
}

#[derive(Clone, Copy)]
pub enum Purpose<'a> {
    /// For the breaks and gaps, with the reason left to the reader.
    ToPaste,
    /// For every error and warning, or for those of these rules.
    ToSave { rules: &'a [&'static Rule], reason: &'a str },
}

impl Purpose<'_> {
    fn wants(self, finding: &Triaged) -> bool {
        let Self::ToSave { rules, .. } = self else { return needs_a_waiver(finding) };
        let is_open = finding.waiver.is_none() && finding.severity != Severity::Note;
        // A waiver would leave the file out of date for good, where accepting the change is all it takes.
        let wants_a_review = finding.rule.group == Group::Snapshot
            && finding.severity == Severity::Error
            && !finding.is_a_gap();
        let is_about_a_waiver = [&WAIVER_LAPSED, &WAIVER_UNUSED].contains(&finding.rule);
        let can_be_named = finding.crd.is_some() || !finding.rule.needs_a_crd();
        let is_chosen =
            if rules.is_empty() { !wants_a_review } else { rules.contains(&finding.rule) };
        is_open && is_chosen && can_be_named && !is_about_a_waiver
    }
}

/// The keys that say where a waiver applies.
#[derive(Default)]
struct Place<'a> {
    crd: Option<String>,
    item: Option<&'a str>,
    version: Option<&'a str>,
    path: Option<String>,
    change: Option<&'a str>,
}

impl Place<'_> {
    fn keys(&self) -> Vec<String> {
        assignments(&[
            ("crd", self.crd.as_deref()),
            ("item", self.item),
            ("version", self.version),
            ("path", self.path.as_deref()),
            ("change", self.change),
        ])
    }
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
        purpose: Purpose<'a>,
    ) -> Self {
        let mut findings: BTreeMap<_, Matchable> = BTreeMap::new();
        // A waiver names its rule, so only the rules that have a break matter.
        // Most findings are notes.
        let broken: BTreeSet<_> = all
            .iter()
            .filter(|finding| purpose.wants(finding))
            .map(|finding| finding.rule.id)
            .collect();
        for finding in all.iter().filter(|finding| broken.contains(finding.rule.id)) {
            let (Some(crd), Some(path)) = (&finding.crd, &finding.path) else { continue };
            let matchable = findings.entry((finding.rule.id, crd.as_str())).or_default();
            matchable.paths.add(path);
            matchable.versions_at.entry(path).or_default().insert(finding.version.as_deref());
        }
        let mut by_item: BTreeMap<_, Vec<_>> = BTreeMap::new();
        for finding in all.iter().filter(|finding| purpose.wants(finding)) {
            if let Some(cause) = &finding.cause {
                by_item.entry((finding.rule.id, cause.name.as_str())).or_default().push(finding);
            }
        }
        Self { release, purpose, versions, findings, by_item }
    }

    /// A block for each rule of the entry, if there is a break in it. The changes of a list have nothing
    /// to do with each other, so each gets a block, and a reason, of its own.
    pub fn blocks(&self, entry: &Entry<'a>) -> Vec<String> {
        let has_a_break = entry.findings.iter().any(|finding| must_be_waived(finding));
        if !has_a_break && matches!(self.purpose, Purpose::ToPaste) {
            return Vec::new();
        }
        let breaks = entry.findings.iter().copied().filter(|finding| self.purpose.wants(finding));
        let change =
            |own: &'a Triaged| own.key.as_deref().filter(|_| entry.folding == Folding::List);
        let keyed = breaks.map(|own| ((own.rule.id, change(own)), own));
        group(keyed).into_iter().map(|(_, breaks)| self.block(&breaks)).collect()
    }

    /// For each break and gap, the block that covers it, and all that share its rule and its cause.
    pub fn for_each(&self, all: &'a [Triaged]) -> HashMap<*const Triaged, Rc<str>> {
        let mut blocks = HashMap::new();
        for entry in
            entries::by_cause(&Vec::from_iter(all.iter().filter(|own| needs_a_waiver(own))))
        {
            for (_, breaks) in group(entry.findings.iter().map(|own| (own.rule.id, *own))) {
                let shared =
                    (entry.folding != Folding::List).then(|| Rc::<str>::from(self.block(&breaks)));
                let shared = shared.filter(|block| block.len() <= MAX_REPEATED_BYTES);
                for own in breaks.into_iter().filter(|own| must_be_waived(own)) {
                    let block = shared.clone().unwrap_or_else(|| self.block(&[own]).into());
                    blocks.insert(std::ptr::from_ref(own), block);
                }
            }
        }
        blocks
    }

    /// The breaks have one rule.
    fn block(&self, breaks: &[&'a Triaged]) -> String {
        let by_change = group(breaks.iter().map(|own| (own.key.as_deref(), *own)));
        let places_of = |(change, breaks): &(Option<&'a str>, Vec<&'a Triaged>)| {
            let change = change.filter(|_| by_change.len() > 1);
            self.shortest(breaks).into_iter().map(move |place| Place { change, ..place })
        };
        let subject = match &Vec::from_iter(by_change.iter().flat_map(places_of))[..] {
            [only] => only.keys(),
            places => {
                let lines =
                    places.iter().map(|place| format!("  {{ {} }},\n", place.keys().join(", ")));
                vec![format!("places = [\n{}]", String::from_iter(lines))]
            }
        };
        let can_lapse = breaks[0].rule.group.is_about_an_upgrade() || breaks[0].is_a_gap();
        let reason = match self.purpose {
            Purpose::ToPaste => toml_string(REASON_PLACEHOLDER),
            Purpose::ToSave { reason, .. } => toml_edit::Value::from(reason).to_string(),
        };
        let ending = assignments(&[
            ("change", breaks[0].key.as_deref().filter(|_| by_change.len() == 1)),
            (
                "against",
                self.release.filter(|_| can_lapse || matches!(self.purpose, Purpose::ToPaste)),
            ),
        ]);
        let lines = [assignments(&[("rule", Some(breaks[0].rule.id))]), subject, ending];
        format!("[[waiver]]\n{}\nreason = {reason}", lines.concat().join("\n"))
    }

    /// The breaks have one rule and one key.
    fn shortest(&self, breaks: &[&'a Triaged]) -> Vec<Place<'a>> {
        let first = breaks[0];
        if first.crd.is_none() || first.path.is_none() {
            return vec![Place { crd: first.crd.clone(), ..Place::default() }];
        }
        let has_one_place =
            breaks.iter().all(|own| (&own.crd, &own.path) == (&first.crd, &first.path));
        let length = |place: &Place| place.keys().concat().len();
        let by_path = self.by_path(breaks);
        if !has_one_place
            && let Some(by_item) = self.by_their_item(breaks)
            && length(&by_item) <= by_path.iter().map(length).sum()
        {
            return vec![by_item];
        }
        by_path
    }

    /// `None` unless these are all such breaks of one item.
    fn by_their_item(&self, breaks: &[&'a Triaged]) -> Option<Place<'a>> {
        let first = breaks[0];
        let item = first.cause.as_ref()?.name.as_str();
        let of_the_item = self.by_item.get(&(first.rule.id, item))?.iter();
        let is_exact = breaks
            .iter()
            .all(|finding| finding.cause.as_ref().is_some_and(|cause| cause.name == item))
            && of_the_item.filter(|own| own.key == first.key).count() == breaks.len();
        is_exact.then(|| Place { item: Some(item), ..Place::default() })
    }

    /// CRDs with the same paths share a place.
    fn by_path(&self, breaks: &[&'a Triaged]) -> Vec<Place<'a>> {
        let by_crd = group(
            breaks.iter().map(|finding| (finding.crd.as_deref().unwrap_or_default(), *finding)),
        );
        let patterns = by_crd.iter().flat_map(|(crd, own)| {
            self.patterns(breaks[0].rule.id, crd, own).into_iter().map(|pattern| (pattern, *crd))
        });
        let place = |((version, path), crds): ((Option<&'a str>, String), Vec<&str>)| Place {
            crd: Some(any_of(&crds)),
            version,
            path: Some(path),
            ..Place::default()
        };
        group(patterns).into_iter().map(place).collect()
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
}

/// As in `path = "spec.a"`, for each key that has a value.
fn assignments(keys: &[(&str, Option<&str>)]) -> Vec<String> {
    keys.iter()
        .filter_map(|(key, value)| Some(format!("{key} = {}", toml_string((*value)?))))
        .collect()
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
