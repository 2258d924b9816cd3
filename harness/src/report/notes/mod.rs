//! Upgrade notes for the operator's users: what to do first, what breaks, what is new, and whether
//! they can go back. They tell what changed, whatever level its rule has, and know nothing of Rust.

mod bullets;
mod helm;
mod item;
mod kinds;
mod operators;
mod rollback;
mod sentences;
mod steps;

use item::Item;
use kinds::Kinds;
use operators::Operators;
use sentences::Section;

use super::{Report, Topic};
use crate::{
    codec::markdown::{code, escape},
    diagnostic::Group,
};

pub fn render(report: &Report) -> String {
    let title = match report.baselines.first() {
        Some(baseline) => format!("## Upgrading from {}", escape(&baseline.name)),
        None if has_a_gap_in(report, Group::Compat) => {
            return "The last release was not found, so nothing was compared.\n".to_owned();
        }
        None if report.topic == Topic::Check => {
            return "There is no earlier release to compare with.\n".to_owned();
        }
        None => "## Upgrade notes".to_owned(),
    };
    let (items, kinds, operators) =
        (&item::all(report), &Kinds::of(report), &Operators::of(report));
    let told = Vec::from_iter(items.iter().filter_map(|item| Some((*item, sentences::of(*item)?))));
    let list = |section: Section| bullets::list(&told, section, kinds);
    let (before, broken) =
        (steps::before_upgrading(items, operators, kinds), list(Section::Broken));
    let has_work = !before.is_empty() || !broken.is_empty();
    let sections = [
        ("Before you upgrade", before),
        ("After you upgrade", steps::after_upgrading(items, kinds)),
        ("What is now refused or lost", broken),
        ("What is new", list(Section::New)),
        ("Other changes", list(Section::Other)),
        ("Rolling back", rollback::outlook(items, operators, &report.saved_by_keep, kinds)),
    ];
    let filled = sections.into_iter().filter(|(_, body)| !body.is_empty());
    let sections = Vec::from_iter(filled.map(|(heading, body)| format!("### {heading}\n\n{body}")));

    let mut opening = left_out(report);
    let is_tried = operators.untried.is_empty();
    if opening.is_empty() && !has_work {
        opening.push(match (items.is_empty(), sections.is_empty()) {
            (true, true) => "The CRDs have not changed.",
            (false, true) => "Only details of the CRDs changed, with no effect on your objects.",
            (_, false) if is_tried => "There is nothing to do before you upgrade.",
            (_, false) => "As far as the CRDs show, there is nothing to do before you upgrade.",
        });
    }
    if sections.is_empty() && report.topic == Topic::Check && !is_tried {
        opening.push("Whether the two operators read their objects alike was not checked.");
    }
    let opening =
        Vec::from_iter(opening.into_iter().map(str::to_owned).chain(scope(report, kinds)));
    let blocks = [title, opening.join(" ")].into_iter().chain(sections);
    Vec::from_iter(blocks.filter(|block| !block.is_empty())).join("\n\n") + "\n"
}

fn has_a_gap_in(report: &Report, group: Group) -> bool {
    report.findings.iter().any(|finding| finding.is_a_gap() && finding.rule.group == group)
}

/// What the notes cannot vouch for, waived or not.
fn left_out(report: &Report) -> Vec<&'static str> {
    let sentences = [
        (&[Group::Render, Group::Compat][..], "Not every CRD could be compared."),
        (&[Group::Chart], "What `helm upgrade` does to the CRDs was not checked in full."),
    ];
    let applies = |groups: &[Group]| groups.iter().any(|group| has_a_gap_in(report, *group));
    sentences.into_iter().filter(|(groups, _)| applies(groups)).map(|(_, text)| text).collect()
}

fn scope(report: &Report, kinds: &Kinds) -> Option<String> {
    let selected = report.crds.iter().map(|crd| kinds.name(&crd.name));
    report.is_partial.then(|| format!("These notes cover only {}.", and(selected)))
}

/// As in "a, b and c".
fn and(words: impl IntoIterator<Item = String>) -> String {
    let mut words = Vec::from_iter(words);
    match words.pop() {
        Some(last) if !words.is_empty() => format!("{} and {last}", words.join(", ")),
        last => last.unwrap_or_default(),
    }
}

/// All of them, since users have no `--verbose`.
fn codes(names: impl IntoIterator<Item = impl ToString>) -> String {
    and(names.into_iter().map(|name| code(&name.to_string())))
}
