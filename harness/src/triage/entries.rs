//! Folds findings for a reader: one entry for each cause, however many paths and CRDs it reaches.

use std::collections::BTreeMap;

use super::{
    Triaged,
    siblings::{self, Candidate, Field},
};
use crate::{
    diagnostic::{Fact, Group, Justification, Severity, Suggestion},
    model::{
        conversion::Bug,
        crd::FieldPath,
        diff::{CrdEdit, Edit},
    },
    rules::compat::{rule_for, wording},
    support::grouping::{distinct, group},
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
    /// One Rust item or, without source, one change or fault at several places.
    OneCause,
    /// Several fields of one type, which were edited alike.
    Siblings,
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

    pub fn is_all_alike<T: PartialEq>(&self, aspect: impl Fn(&'a Triaged) -> T) -> bool {
        let of_the_first = aspect(self.first());
        self.main_findings().all(|finding| aspect(finding) == of_the_first)
    }

    /// The severity of the gravest finding, which may be a consequence of the first.
    pub fn severity(&self) -> Severity {
        self.findings.iter().map(|finding| finding.severity).min().unwrap_or(Severity::Note)
    }

    pub fn is_waived(&self) -> bool {
        self.first().waiver.is_some()
    }

    /// A break is none, whatever level the project gives it.
    pub fn is_a_waived_warning(&self) -> bool {
        let is_a_break = |own: &&Triaged| matches!(own.fact.as_deref(), Some(Fact::Break(_)));
        self.is_waived()
            && self.severity() == Severity::Warning
            && !self.findings.iter().any(is_a_break)
    }

    /// The edit that would clear it, if that is only one.
    pub fn suggestion(&self) -> Option<&'a Suggestion> {
        let all = distinct(self.findings.iter().filter_map(|own| own.suggestion.as_deref()));
        all.first().copied().filter(|_| all.len() == 1 && !self.is_waived())
    }
}

/// `rule` is `None` for a change, which snapshots, manifests and the baseline each show under a
/// rule of their own.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Key<'a> {
    Item {
        name: &'a str,
        rule: Option<(&'a str, Severity)>,
    },
    /// Fields that are gone have no lines of their own, so their cause is this Rust type.
    Trimmed(&'a str),
    /// Without source, the number that `siblings` gives an edit to a type.
    SchemaEdit(usize),
    /// Anything else without source: the same words, wherever they apply.
    Statement {
        what: &'a str,
        help: Option<&'a str>,
        rule: Option<(&'a str, Severity)>,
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
        let stating =
            |what| Self::Statement { what, help: rule.and(finding.help.as_deref()), rule };
        match (finding.fact.as_deref(), &finding.cause) {
            _ if finding.path.is_none() => Self::Alone(finding),
            (Some(Fact::VersionLacks), _) => stating(&finding.what),
            // One command or one flag serves for all the CRDs of the chart, which the key names.
            (Some(Fact::Chart(_)), _) => stating(finding.key.as_deref().unwrap_or_default()),
            (_, Some(cause)) => match (finding.edit(), cause.former_owner()) {
                (Some(Edit::FieldRemoved { successor: None, .. }), Some(owner)) => {
                    Self::Trimmed(owner)
                }
                _ => Self::Item { name: &cause.full_name, rule },
            },
            (_, None) if finding.object.is_some() => Self::of_list(finding),
            (_, None) => stating(&finding.what),
        }
    }

    fn of_list(finding: &'a Triaged) -> Self {
        let crd = finding.crd.as_deref().filter(|_| finding.cause.is_none());
        Self::List { rule: finding.rule.id, severity: finding.severity, crd }
    }

    /// The key of the entry that a cause with these findings goes into.
    fn of_entry(self, entry: &Entry<'a>) -> Self {
        let first = entry.first();
        let has_one_holder = entry.is_all_alike(|own| siblings::holder_of(own));
        match (self, first.fact.as_deref()) {
            (Self::Item { .. }, Some(Fact::Conversion(bug))) => {
                Self::Bug { rule: first.rule.id, crd: first.crd.as_deref(), bug }
            }
            (_, Some(Fact::VersionLacks | Fact::Chart(_))) => self,
            // What one object alone shows joins the others of its rule in that CRD.
            (Self::SchemaEdit(_) | Self::Statement { .. }, _) if has_one_holder => {
                Self::of_list(first)
            }
            _ => self,
        }
    }

    fn folding(self, entry: &Entry) -> Folding {
        match self {
            Self::List { .. } | Self::Alone(_) => Folding::List,
            Self::Trimmed(_) | Self::SchemaEdit(_)
                if !entry.is_all_alike(|own| Field::of(own).name) =>
            {
                Folding::Siblings
            }
            _ => Folding::OneCause,
        }
    }
}

/// An entry for each cause, in the order of the findings.
pub fn by_cause<'a>(findings: &[&'a Triaged]) -> Vec<Entry<'a>> {
    let sources =
        findings.iter().filter(|finding| finding.follows().is_none() && finding.is_a_change());
    let sources: BTreeMap<_, _> =
        sources.map(|finding| (address(finding, finding.path.as_ref()), *finding)).collect();
    let source_of = |finding: &&'a Triaged| {
        sources.get(&address(finding, finding.follows())).copied().unwrap_or(finding)
    };
    let keys = keys_of(&Vec::from_iter(findings.iter().map(source_of)));
    let causes = group(keys.into_iter().zip(findings).map(|(key, own)| ((key, &own.waiver), *own)));
    let entries = causes.into_iter().map(|((key, waiver), findings)| {
        let cause = Entry::new(findings, Folding::OneCause);
        ((key.of_entry(&cause), waiver), cause.findings)
    });
    let entry = |((key, _), findings): ((Key, _), Vec<Vec<_>>)| {
        let entry = Entry::new(findings.concat(), Folding::OneCause);
        Entry { folding: key.folding(&entry), ..entry }
    };
    group(entries).into_iter().map(entry).collect()
}

fn keys_of<'a>(findings: &[&'a Triaged]) -> Vec<Key<'a>> {
    let mut keys = Vec::from_iter(findings.iter().map(|finding| Key::of_cause(finding)));
    let (mut positions, mut candidates) = (Vec::new(), Vec::new());
    for (position, finding) in findings.iter().enumerate().filter(|(_, own)| own.cause.is_none()) {
        if let Some(edit @ CrdEdit::Schema(change)) = finding.change().map(|change| &change.edit) {
            let kind =
                (rule_for(edit).id, change.effect.is_break(), wording::help(edit), &finding.waiver);
            positions.push(position);
            candidates.push(Candidate { field: Field::of(finding), kind, edit: &change.edit });
        }
    }
    for (number, members) in siblings::fold(&candidates).into_iter().enumerate() {
        members.into_iter().for_each(|member| keys[positions[member]] = Key::SchemaEdit(number));
    }
    keys
}

/// Advice that fits many items is one list, so that it does not bury the errors.
pub fn with_lists(entries: Vec<Entry>) -> Vec<Entry> {
    let keyed = entries.into_iter().enumerate().map(|(position, entry)| {
        let first = entry.first();
        let is_advice =
            entry.severity() != Severity::Error && first.path.is_some() && first.object.is_none();
        let list = (first.rule.id, first.severity, first.cause.is_some(), &first.waiver);
        ((list, (!is_advice).then_some(position)), entry)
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
