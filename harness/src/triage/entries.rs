//! Folds findings for a reader: one entry for each cause, however many paths and CRDs it reaches.

use std::collections::BTreeMap;

use super::Triaged;
use crate::{
    diagnostic::{Fact, Group, Justification, Severity},
    model::{
        conversion::Bug,
        crd::{FieldPath, Step},
        diff::{CrdEdit, Edit},
    },
    support::grouping::group,
};

/// Past this many causes, the warnings or notes of one rule are a list.
const MAX_APART: usize = 3;

pub struct Entry<'a> {
    /// The one that speaks for the entry comes first.
    pub findings: Vec<&'a Triaged>,
    pub folding: Folding,
}

/// What the findings of an entry have in common.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Folding {
    /// One Rust item or, without source, one change in several CRDs.
    OneCause,
    /// Findings of one rule, which share their level and their waiver.
    List,
}

impl<'a> Entry<'a> {
    pub fn first(&self) -> &'a Triaged {
        self.findings[0]
    }

    pub fn new(mut findings: Vec<&'a Triaged>, folding: Folding) -> Self {
        findings.sort_by_key(|finding| {
            (
                finding.follows().is_some(),
                finding.severity,
                finding.rule.group,
                finding.stale_file().is_some(),
            )
        });
        Self { findings, folding }
    }

    /// Without consequences, and without those that only repeat the first in a snapshot or in a
    /// manifest.
    pub fn main_findings(&self) -> impl Iterator<Item = &'a Triaged> {
        let role = |finding: &Triaged| {
            (finding.rule.group, finding.stale_file().is_some(), finding.follows().is_some())
        };
        self.findings.iter().copied().filter(move |finding| role(finding) == role(self.first()))
    }

    /// The severity of the gravest finding, which may be a consequence of the first.
    pub fn severity(&self) -> Severity {
        self.findings.iter().map(|finding| finding.severity).min().unwrap_or(Severity::Note)
    }

    pub fn is_waived(&self) -> bool {
        self.first().waiver.is_some()
    }
}

/// `rule` is `None` for a change, which snapshots, manifests and the baseline each show under a
/// rule of their own.
#[derive(PartialEq, Eq, Hash)]
enum Key<'a> {
    Item {
        name: &'a str,
        rule: Option<(&'a str, Severity)>,
    },
    /// Without source, fields of one name that have one thing wrong are taken for one field.
    Field {
        step: Option<&'a Step>,
        edit: Option<&'a CrdEdit>,
        rule: Option<(&'a str, Severity)>,
    },
    SchemaEdit {
        step: Option<&'a Step>,
        edit: &'a Edit,
    },
    List {
        rule: &'a str,
        severity: Severity,
        crd: Option<&'a str>,
    },
    /// One mistake in a conversion shows at a Rust item of each version.
    Bug {
        rule: &'a str,
        crd: Option<&'a str>,
        bug: &'a Bug,
    },
    /// A finding without a path has nothing to be listed by.
    Alone(*const Triaged),
}

impl<'a> Key<'a> {
    fn of_cause(finding: &'a Triaged) -> Self {
        let rule = (!finding.is_a_change()).then_some((finding.rule.id, finding.severity));
        let Some(path) = &finding.path else { return Self::of_list(finding) };
        let (step, edit) = (path.steps().last(), finding.change().map(|change| &change.edit));
        match (&finding.cause, edit) {
            (Some(cause), _) => Self::Item { name: &cause.full_name, rule },
            (None, Some(CrdEdit::Schema(change))) => Self::SchemaEdit { step, edit: &change.edit },
            (None, None) if path.is_root() || finding.object.is_some() => Self::of_list(finding),
            (None, edit) => Self::Field { step, edit, rule },
        }
    }

    fn of_list(finding: &'a Triaged) -> Self {
        let crd = match (&finding.path, &finding.cause) {
            (None, _) => return Self::Alone(finding),
            (Some(_), Some(_)) => None,
            (Some(_), None) => finding.crd.as_deref(),
        };
        Self::List { rule: finding.rule.id, severity: finding.severity, crd }
    }
}

/// An entry for each cause, in the order of the findings.
pub fn by_cause<'a>(findings: &[&'a Triaged]) -> Vec<Entry<'a>> {
    let sources =
        findings.iter().filter(|finding| finding.follows().is_none() && finding.is_a_change());
    let sources: BTreeMap<_, _> =
        sources.map(|finding| (address(finding, finding.path.as_ref()), *finding)).collect();
    let source_of = |finding: &'a Triaged| {
        sources.get(&address(finding, finding.follows())).copied().unwrap_or(finding)
    };
    let groups = group(
        findings
            .iter()
            .map(|finding| ((Key::of_cause(source_of(finding)), &finding.waiver), *finding)),
    );

    // Without source, a change in one CRD joins the others of its rule there.
    let keyed = groups.into_iter().map(|((key, waiver), findings)| {
        let first = Entry::new(findings.clone(), Folding::List).first();
        let is_listed = matches!(key, Key::Field { .. } | Key::SchemaEdit { .. })
            && findings.iter().all(|finding| finding.crd == first.crd);
        let key = match (first.fact.as_deref(), &key) {
            _ if is_listed => Key::of_list(first),
            (Some(Fact::Conversion(bug)), Key::Item { .. }) => {
                Key::Bug { rule: first.rule.id, crd: first.crd.as_deref(), bug }
            }
            _ => key,
        };
        ((key, waiver), findings)
    });
    let entry = |((key, _), findings): ((Key, _), Vec<Vec<_>>)| {
        Entry::new(
            findings.concat(),
            if matches!(key, Key::List { .. } | Key::Alone(_)) {
                Folding::List
            } else {
                Folding::OneCause
            },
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
                entries.into_iter().flat_map(|entry| entry.findings).collect(),
                Folding::List,
            )]
        }
    });
    listed.collect()
}

type Address<'a> =
    (Group, Option<&'a str>, Option<&'a str>, Option<&'a FieldPath>, Option<&'a Justification>);

fn address<'a>(finding: &'a Triaged, path: Option<&'a FieldPath>) -> Address<'a> {
    (
        finding.rule.group,
        finding.crd.as_deref(),
        finding.version.as_deref(),
        path,
        finding.waiver.as_ref(),
    )
}
