//! The changes that users can notice.

use std::collections::{BTreeSet, HashSet};

use crate::{
    diagnostic::{Fact, Group},
    model::{
        chart::{Hazard, Risk},
        crd::FieldPath,
        diff::{CrdChange, CrdEdit, Edit},
    },
    report::Report,
    rules::{
        compat::{CRD_ADDED, CRD_REMOVED, CRD_RENAMED},
        objects::skew::{CHANGES_MEANING, UPGRADE_UNREADABLE},
    },
    triage::Triaged,
};

#[derive(Clone, Copy)]
pub struct Item<'a> {
    pub crd: &'a str,
    pub finding: &'a Triaged,
    /// Whether it is a field under a new name. The waiver of the old name confirms that.
    pub is_a_new_name: bool,
}

/// In an order that no level changes.
pub fn all(report: &Report) -> Vec<Item<'_>> {
    let findings = report.findings.iter().chain(&report.muted).filter(|finding| {
        finding.rule.group.is_about_an_upgrade()
            && !finding.is_a_gap()
            && finding.only_against.is_none()
    });
    let mut items = Vec::from_iter(findings.filter_map(|finding| {
        Some(Item { crd: finding.crd.as_deref()?, finding, is_a_new_name: false })
    }));
    items.retain(|item| {
        (item.finding.fact.is_some() && item.finding.rule.group != Group::Skew)
            || item.refuses_or_loses()
            || item.finding.rule == &CRD_ADDED
    });
    items.sort_by_key(|item| {
        (item.crd, item.path(), item.finding.rule.id, &item.finding.what, &item.finding.version)
    });
    let renamed = items.iter().filter(|item| item.new_name().is_some());
    let renamed =
        HashSet::<_>::from_iter(renamed.map(|own| (own.crd, &own.finding.version, own.path())));
    for item in items.iter_mut().filter(|item| item.is_a_new_field()) {
        let source = item.finding.follows().map(|path| (item.crd, &item.finding.version, path));
        item.is_a_new_name = source.is_some_and(|source| renamed.contains(&source));
    }
    items
}

pub fn crds_with<'a>(items: &[Item<'a>], holds: impl Fn(Item) -> bool) -> BTreeSet<&'a str> {
    items.iter().filter(|item| holds(**item)).map(|item| item.crd).collect()
}

impl<'a> Item<'a> {
    pub fn path(self) -> &'a FieldPath {
        self.finding.path.as_ref().unwrap_or(FieldPath::ROOT)
    }

    pub fn change(self) -> Option<&'a CrdChange> {
        self.finding.change()
    }

    pub fn edit(self) -> Option<&'a CrdEdit> {
        Some(&self.change()?.edit)
    }

    pub fn risk(self) -> Option<&'a Risk> {
        match self.finding.fact.as_deref()? {
            Fact::Chart(risk) => Some(risk),
            _ => None,
        }
    }

    pub fn hazard(self) -> Option<&'a Hazard> {
        Some(&self.risk()?.hazard)
    }

    /// Users read the status, and set the rest.
    pub fn is_in_status(self) -> bool {
        self.path().is_under("status")
    }

    pub fn is_built_in(self) -> bool {
        self.change().is_some_and(|change| change.is_built_in)
            || self.finding.cause.as_ref().is_some_and(|cause| cause.came_with_kubernetes())
    }

    pub fn is_a_new_field(self) -> bool {
        matches!(self.finding.edit(), Some(Edit::FieldAdded { .. } | Edit::RequiredFieldAdded))
    }

    /// For a removed field with a likely successor. A waiver confirms that, unless its `migration`
    /// tells another story.
    pub fn new_name(self) -> Option<&'a str> {
        let Edit::FieldRemoved { successor: Some(name), .. } = self.finding.edit()? else {
            return None;
        };
        let agrees = |text: &String| text.contains(name) || text.to_lowercase().contains("rename");
        self.finding.waiver.as_ref()?.migration.as_ref().is_none_or(agrees).then_some(name)
    }

    /// A break, or a change of versions that can cost a client its data or its access.
    pub fn refuses_or_loses(self) -> bool {
        match self.edit() {
            Some(CrdEdit::VersionServed { lacking, .. }) => !lacking.is_empty(),
            Some(CrdEdit::VersionRequires(_) | CrdEdit::VersionRemoved { .. }) => true,
            Some(_) => matches!(self.finding.fact.as_deref(), Some(Fact::Break(_))),
            None => [&CRD_REMOVED, &CRD_RENAMED, &UPGRADE_UNREADABLE, &CHANGES_MEANING]
                .contains(&self.finding.rule),
        }
    }

    /// Whether stored objects lose something that users have set.
    pub fn loses_values(self) -> bool {
        let prunes = self.finding.edit().is_some_and(Edit::prunes)
            || matches!(self.edit(), Some(CrdEdit::StoragePrunes { .. }));
        prunes && self.refuses_or_loses() && !self.is_in_status()
    }
}
