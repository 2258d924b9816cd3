//! Folds findings for a reader: one entry for each cause, however many paths and CRDs it reaches.

use std::collections::{BTreeMap, HashMap, HashSet};

use crate::{
    diagnostic::{Finding, Group, Justification, Severity},
    model::crd::{FieldPath, Step},
};

/// Past this many causes, the warnings or notes of one rule are a list.
const MAX_APART: usize = 3;

pub struct Entry<'a> {
    /// The one that speaks for the entry comes first.
    pub findings: Vec<&'a Finding>,
    /// Without consequences, and without those that only repeat another in a snapshot, a manifest
    /// or a version.
    pub rows: Vec<&'a Finding>,
    pub folding: Folding,
}

/// What the findings of an entry have in common.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Folding {
    /// One Rust item or, without source, one change in several CRDs.
    OneCause,
    /// Findings of one rule, which share their level, help and waiver.
    List,
}

impl<'a> Entry<'a> {
    pub fn first(&self) -> &'a Finding {
        self.findings[0]
    }

    fn new(mut findings: Vec<&'a Finding>, folding: Folding) -> Self {
        findings.sort_by_key(|it| {
            (it.follows.is_some(), it.severity, it.rule.group, it.stale_file.is_some())
        });
        let (first, mut seen) = (findings[0], HashSet::new());
        let is_a_row = |it: &&'a Finding| {
            let is_alike = (it.rule.group, it.stale_file.is_some(), it.follows.is_some())
                == (first.rule.group, first.stale_file.is_some(), first.follows.is_some());
            let item = match &it.cause {
                Some(cause) if folding == Folding::List => Some(&cause.full_name),
                _ => None,
            };
            let file = it.object.as_ref().and(it.location.as_ref()).map(|at| (&at.file, at.line));
            let place = item.is_none().then_some((&it.crd, &it.path, &it.object, file));
            is_alike && seen.insert((item, place, &it.what, &it.releases))
        };
        Self { rows: findings.iter().copied().filter(is_a_row).collect(), findings, folding }
    }

    /// That of its gravest finding, which may be a consequence of the first.
    pub fn severity(&self) -> Severity {
        self.findings.iter().map(|finding| finding.severity).min().unwrap_or(Severity::Note)
    }

    pub fn is_waived(&self) -> bool {
        self.first().waiver.is_some()
    }
}

#[derive(PartialEq, Eq, Hash)]
enum Key<'a> {
    /// The rule is `None` for a change, which snapshots, manifests and the baseline each show under
    /// their own.
    Item {
        name: &'a str,
        rule: Option<(&'a str, Severity)>,
    },
    Same {
        what: &'a str,
        step: Option<&'a Step>,
        rule: Option<(&'a str, Severity)>,
    },
    List {
        rule: &'a str,
        severity: Severity,
        help: Option<&'a str>,
        crd: Option<&'a str>,
        alone: Option<&'a str>,
    },
}

impl<'a> Key<'a> {
    fn of_cause(finding: &'a Finding) -> Self {
        let rule = (!finding.is_a_change()).then_some((finding.rule.id, finding.severity));
        match (&finding.path, &finding.cause) {
            (Some(_), Some(cause)) => Self::Item { name: &cause.full_name, rule },
            (Some(path), None) if finding.object.is_none() => {
                Self::Same { what: &finding.what, step: path.steps().last(), rule }
            }
            _ => Self::of_list(finding),
        }
    }

    fn of_list(finding: &'a Finding) -> Self {
        let is_listed_by_item = finding.path.is_some() && finding.cause.is_some();
        Self::List {
            rule: finding.rule.id,
            severity: finding.severity,
            help: finding.help.as_deref(),
            crd: if is_listed_by_item { None } else { finding.crd.as_deref() },
            // Without a path, findings have nothing to be listed by.
            alone: finding.path.is_none().then_some(&finding.what),
        }
    }
}

/// An entry for each cause, in the order of the findings.
pub fn by_cause<'a>(findings: &[&'a Finding]) -> Vec<Entry<'a>> {
    let sources = findings.iter().filter(|it| it.follows.is_none() && it.is_a_change());
    let sources: BTreeMap<_, _> = sources.map(|it| (address(it, it.path.as_ref()), *it)).collect();
    let source_of =
        |it: &'a Finding| sources.get(&address(it, it.follows.as_ref())).copied().unwrap_or(it);
    let groups = group(findings.iter().map(|it| ((Key::of_cause(source_of(it)), &it.waiver), *it)));

    // Without source, a change in one CRD joins the others of its rule there.
    let keyed = groups.into_iter().map(|((key, waiver), findings)| {
        let first = Entry::new(findings.clone(), Folding::List).first();
        let is_listed =
            matches!(key, Key::Same { .. }) && findings.iter().all(|it| it.crd == first.crd);
        let key = if is_listed { Key::of_list(first) } else { key };
        ((key, waiver), findings)
    });
    let entry = |((key, _), findings): ((Key, _), Vec<Vec<_>>)| {
        Entry::new(
            findings.concat(),
            if matches!(key, Key::List { .. }) { Folding::List } else { Folding::OneCause },
        )
    };
    group(keyed).into_iter().map(entry).collect()
}

/// Advice that fits many items is one list, so that it does not bury the errors.
pub fn with_lists(entries: Vec<Entry>) -> Vec<Entry> {
    let keyed = entries.into_iter().enumerate().map(|(position, entry)| {
        let first = entry.first();
        let is_advice = entry.severity() != Severity::Error
            && entry.folding == Folding::OneCause
            && first.cause.is_some();
        ((Key::of_list(first), &first.waiver, (!is_advice).then_some(position)), entry)
    });
    let listed = group(keyed).into_iter().flat_map(|(_, entries)| match entries.len() {
        ..=MAX_APART => entries,
        _ => {
            vec![Entry::new(
                entries.into_iter().flat_map(|it| it.findings).collect(),
                Folding::List,
            )]
        }
    });
    listed.collect()
}

type Address<'a> =
    (Group, Option<&'a str>, Option<&'a str>, Option<&'a FieldPath>, Option<&'a Justification>);

fn address<'a>(finding: &'a Finding, path: Option<&'a FieldPath>) -> Address<'a> {
    (
        finding.rule.group,
        finding.crd.as_deref(),
        finding.version.as_deref(),
        path,
        finding.waiver.as_ref(),
    )
}

/// In the order in which the keys first appear.
pub fn group<K: std::hash::Hash + Eq, T>(
    keyed: impl IntoIterator<Item = (K, T)>,
) -> Vec<(K, Vec<T>)> {
    let mut groups: HashMap<K, (usize, Vec<T>)> = HashMap::new();
    for (key, item) in keyed {
        let position = groups.len();
        groups.entry(key).or_insert((position, Vec::new())).1.push(item);
    }
    let mut groups = Vec::from_iter(groups);
    groups.sort_by_key(|(_, (position, _))| *position);
    groups.into_iter().map(|(key, (_, items))| (key, items)).collect()
}
