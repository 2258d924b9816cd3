//! Upgrade notes for the operator's users: what to do first, what breaks, what is new, and whether
//! they can go back. They are written from the facts of the findings, and know nothing of Rust.

mod helm;
mod operators;
mod rollback;
mod sentences;
mod steps;

use std::collections::BTreeSet;

use operators::Operators;

use super::{Report, Topic};
use crate::{
    codec::markdown::{code, escape},
    diagnostic::{Fact, Group},
    model::{
        chart::{Hazard, Risk},
        diff::{CrdChange, CrdEdit},
    },
    rules::{
        compat::{CRD_ADDED, CRD_REMOVED, CRD_RENAMED},
        objects::skew::{CHANGES_MEANING, UPGRADE_UNREADABLE},
    },
    support::grouping::group,
    triage::Triaged,
};

/// A finding about a CRD that users can notice.
#[derive(Clone, Copy)]
struct Item<'a> {
    crd: &'a str,
    finding: &'a Triaged,
}

impl<'a> Item<'a> {
    fn change(self) -> Option<&'a CrdChange> {
        self.finding.change()
    }

    fn edit(self) -> Option<&'a CrdEdit> {
        Some(&self.change()?.edit)
    }

    fn risk(self) -> Option<&'a Risk> {
        match self.finding.fact.as_deref()? {
            Fact::Chart(risk) => Some(risk),
            _ => None,
        }
    }

    fn hazard(self) -> Option<&'a Hazard> {
        Some(&self.risk()?.hazard)
    }

    /// A break, or a change of versions that can cost a client its data or its access.
    fn refuses_or_loses(self) -> bool {
        match self.edit() {
            Some(CrdEdit::VersionServed { lacking, .. }) => !lacking.is_empty(),
            Some(CrdEdit::VersionRequires(_) | CrdEdit::VersionRemoved { .. }) => true,
            Some(_) => matches!(self.finding.fact.as_deref(), Some(Fact::Break(_))),
            None => [&CRD_REMOVED, &CRD_RENAMED, &UPGRADE_UNREADABLE, &CHANGES_MEANING]
                .contains(&self.finding.rule),
        }
    }
}

pub fn render(report: &Report) -> String {
    let has_a_gap_in = |group: Group| {
        report.findings.iter().any(|finding| finding.is_a_gap() && finding.rule.group == group)
    };
    let title = match report.baselines.first() {
        Some(baseline) => format!("## Upgrading from {}", escape(&baseline.name)),
        None if has_a_gap_in(Group::Compat) => {
            return "The last release was not found, so nothing was compared.\n".to_owned();
        }
        None if report.topic == Topic::Check => {
            return "There is no earlier release to compare with.\n".to_owned();
        }
        None => "## Upgrade notes".to_owned(),
    };
    let for_users = report
        .findings
        .iter()
        .filter(|finding| matches!(finding.rule.group, Group::Compat | Group::Skew | Group::Chart))
        .filter(|finding| !finding.is_a_gap() && finding.only_against.is_none());
    let items =
        for_users.filter_map(|finding| Some(Item { crd: finding.crd.as_deref()?, finding }));
    let items: Vec<_> = items
        .filter(|item| {
            (item.finding.fact.is_some() && item.finding.rule.group != Group::Skew)
                || item.refuses_or_loses()
                || item.finding.rule == &CRD_ADDED
        })
        .collect();
    let operators =
        &Operators::of(report, &steps::crds_with(&items, |item| item.finding.rule == &CRD_ADDED));
    if items.is_empty() && !operators.differ() && report.saved_by_keep.is_empty() {
        let outcome = if has_a_gap_in(Group::Render) || has_a_gap_in(Group::Compat) {
            "Not every CRD could be compared."
        } else if report.topic == Topic::Check && !operators.untried.is_empty() {
            "The CRDs have not changed. Whether the two operators read their objects alike was not checked."
        } else {
            "The CRDs have not changed."
        };
        return format!("{title}\n\n{outcome}\n");
    }

    let steps = steps::before_upgrading(&items, operators);
    let (breaks, others): (Vec<_>, Vec<_>) = items
        .iter()
        .copied()
        .filter(|item| item.hazard().is_none())
        .partition(|item| item.refuses_or_loses());
    let sections = [
        (
            "Before you upgrade",
            if steps.is_empty() { "There is nothing to do.".to_owned() } else { steps },
        ),
        ("What is now refused or lost", by_crd(&breaks, report)),
        ("What is new", [by_crd(&others, report), details(&others)].join("\n\n").trim().to_owned()),
        ("Rolling back", rollback::outlook(&items, operators, &report.saved_by_keep)),
    ];
    let filled = sections.into_iter().filter(|(_, body)| !body.is_empty());
    title
        + &String::from_iter(filled.map(|(heading, body)| format!("\n\n### {heading}\n\n{body}")))
        + "\n"
}

/// A list for each CRD. What holds in several versions is said once.
fn by_crd(items: &[Item], report: &Report) -> String {
    let told = items.iter().filter_map(|item| Some((item.crd, (*item, sentences::of(*item)?))));
    let list = |(crd, mut own): (&str, Vec<(Item, String)>)| {
        let all_versions = report
            .crds
            .iter()
            .find(|listed| listed.name == crd)
            .map_or(0, |listed| listed.versions.len());
        own.sort_by_key(|(item, _)| item.finding.path.clone());
        let keyed = own.into_iter().map(|(item, sentence)| {
            let field = item.finding.path.as_ref().filter(|path| !path.is_root());
            ((field, sentence), item.finding.version.as_deref())
        });
        let lines = group(keyed).into_iter().map(|((field, sentence), versions)| {
            let versions = BTreeSet::from_iter(versions.into_iter().flatten());
            let subject = field.map(|path| code(&path.to_string()));
            let is_in_only_some = (1..all_versions).contains(&versions.len())
                && !versions.iter().all(|name| sentence.contains(&format!("`{name}`")));
            let scope = is_in_only_some.then(|| format!("in {}", codes(versions)));
            match Vec::from_iter(subject.into_iter().chain(scope)).join(" ") {
                opening if opening.is_empty() => format!("- {}.", capitalized(&sentence)),
                opening => format!("- {}: {sentence}.", capitalized(&opening)),
            }
        });
        format!("#### {}\n\n{}", escape(crd), Vec::from_iter(lines).join("\n"))
    };
    Vec::from_iter(group(told).into_iter().map(list)).join("\n\n")
}

/// One line for the changes that have no sentence of their own.
fn details(items: &[Item]) -> String {
    let minor = items
        .iter()
        .filter(|item| item.finding.follows().is_none() && sentences::of(**item).is_none());
    match BTreeSet::from_iter(minor.map(|item| item.crd)) {
        crds if crds.is_empty() => String::new(),
        crds => format!(
            "Descriptions or other details changed in {}, with no effect on your objects.",
            codes(crds)
        ),
    }
}

/// All of them, since users have no `--verbose`.
fn codes(names: impl IntoIterator<Item = impl ToString>) -> String {
    Vec::from_iter(names.into_iter().map(|name| code(&name.to_string()))).join(", ")
}

fn capitalized(text: &str) -> String {
    let mut letters = text.chars();
    letters.next().into_iter().flat_map(char::to_uppercase).chain(letters).collect()
}
