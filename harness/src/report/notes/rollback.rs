//! Whether users can go back to the old release, and at what cost.

use std::collections::BTreeSet;

use super::{Item, Kinds, Operators, helm, item::crds_with};
use crate::{
    codec::markdown::code,
    model::{
        chart::{Hazard, Occasion, Placement, Risk},
        diff::{Change, CrdEdit, Edit, Effect},
    },
    rules::charts::is_documentation,
    support::grouping::group,
};

pub fn outlook(
    items: &[Item],
    operators: &Operators,
    saved_by_keep: &BTreeSet<String>,
    kinds: &Kinds,
) -> String {
    // A skipped release is another than the one that a rollback returns to.
    let is_no_concern = |item: &Item| match item.hazard() {
        Some(Hazard::NotApplied { changes: Some(changes) }) => changes.iter().all(is_documentation),
        Some(hazard) => matches!(hazard, Hazard::SkipDeletes { .. }),
        None => item.change().is_some_and(is_documentation),
    };
    if !operators.differ() && saved_by_keep.is_empty() && items.iter().all(is_no_concern) {
        return String::new();
    }
    let mut paragraphs = blockers(items, kinds);
    let can_apply_old_crds = paragraphs.is_empty();
    paragraphs.extend(operators.after_a_rollback(items, can_apply_old_crds, kinds));
    paragraphs.extend(doubts(items, operators, kinds));
    let costs = [costs_under_helm(items, saved_by_keep, kinds), costs(items, kinds)].concat();
    let opening = match (paragraphs.is_empty(), costs.is_empty()) {
        (true, true) => Some("A rollback works."),
        (true, false) => Some("A rollback works, at this cost:"),
        (false, true) => None,
        (false, false) => Some("Going back to the old CRDs has this cost:"),
    };
    paragraphs.extend(opening.map(str::to_owned));
    let list = Vec::from_iter(costs.iter().map(|cost| format!("- {cost}."))).join("\n");
    paragraphs.extend((!costs.is_empty()).then_some(list));
    paragraphs.join("\n\n")
}

fn blockers(items: &[Item], kinds: &Kinds) -> Vec<String> {
    let moves = items.iter().filter_map(|item| match item.edit()? {
        CrdEdit::StorageMoved { to, is_new: true, .. } => Some((to, item.crd)),
        _ => None,
    });
    let mut paragraphs = Vec::from_iter(group(moves).into_iter().map(|(to, crds)| {
        format!(
            "**A rollback does not work** once the new CRDs are applied. They store {} as {}, which the old CRDs lack, so the \
             cluster refuses those.",
            kinds.objects(&BTreeSet::from_iter(crds)),
            code(to)
        )
    }));
    let replaced = crds_with(items, |item| {
        matches!(item.edit(), Some(CrdEdit::Scope { .. } | CrdEdit::Kind { .. }))
    });
    paragraphs.extend((!replaced.is_empty()).then(|| {
        format!(
            "**A rollback does not work** without deleting {}, with all objects.",
            kinds.definitions(&replaced)
        )
    }));
    paragraphs
}

fn costs_under_helm(
    items: &[Item],
    saved_by_keep: &BTreeSet<String>,
    kinds: &Kinds,
) -> Vec<String> {
    let is_deleted = |risk: &Risk| {
        risk.hazard == Hazard::RollbackDeletes
            || (helm::needs_taking_over(risk)
                && risk.placements()[1] != Some(Placement::KeptTemplate))
    };
    let mut costs = Vec::from_iter(helm::by_values(items, is_deleted).into_iter().map(|(condition, crds)| {
        format!(
            "{condition}**`helm rollback` deletes** {} with all objects, unless you annotate the CRD with `helm.sh/resource-policy=keep`",
            kinds.definitions(&crds)
        )
    }));
    // Users who protect a CRD that the upgrade would delete meet this too.
    let mut saved = crds_with(items, is_deleted_by_the_upgrade);
    saved.extend(saved_by_keep.iter().map(String::as_str));
    costs.extend((!saved.is_empty()).then(|| {
        format!(
            "**`helm rollback` fails under Helm 3,** without loss, once `keep` has saved {}. Run `helm upgrade` with the old chart instead",
            kinds.definitions(&saved)
        )
    }));
    costs
}

fn is_deleted_by_the_upgrade(item: Item) -> bool {
    item.hazard() == Some(&Hazard::Deleted(Occasion::ThisUpgrade))
}

fn costs(items: &[Item], kinds: &Kinds) -> Vec<String> {
    let cost = |holds: fn(Item) -> bool, [before, after]: [&str; 2]| {
        let crds = crds_with(items, |item| holds(item) && !item.is_in_status());
        (!crds.is_empty()).then(|| format!("{before} {} {after}", kinds.objects(&crds)))
    };
    let costs = [
        cost(is_deleted_by_the_upgrade, ["The", "that the upgrade deleted do not come back"]),
        cost(
            |item| item.loses_values(),
            ["Your", "do not get the values of removed fields back, once they were written"],
        ),
        cost(|item| item.is_a_new_field(), ["Your", "lose what was set in the new fields"]),
        cost(accepts_more, ["The old CRDs refuse", "with values that only the new ones accept"]),
        cost(
            |item| matches!(item.edit(), Some(CrdEdit::VersionServed { is_new: true, .. })),
            [
                "Server-side apply fails on",
                "that were written through the new version, until their `managedFields` are cleared",
            ],
        ),
    ];
    costs.into_iter().flatten().collect()
}

/// What the old operator was not tried with.
fn doubts(items: &[Item], operators: &Operators, kinds: &Kinds) -> Vec<String> {
    let gained_a_version = crds_with(items, |item| {
        matches!(item.edit(), Some(CrdEdit::VersionServed { .. }))
            && !operators.untried.contains(item.crd)
    });
    let doubts = [
        (&operators.untried, "that the new release leaves"),
        (&gained_a_version, "that were written through the new version"),
    ];
    let sentence = |(crds, which)| {
        format!(
            "Whether the old operator can read the {} {which} was **not checked**.",
            kinds.objects(crds)
        )
    };
    doubts.into_iter().filter(|(crds, _)| !crds.is_empty()).map(sentence).collect()
}

fn accepts_more(item: Item) -> bool {
    match item.edit() {
        Some(CrdEdit::Schema(
            Change { effect: Effect::Unchecked, .. } | Change { edit: Edit::MadeOptional, .. },
        )) => true,
        Some(CrdEdit::Schema(Change { edit: Edit::EnumValues { gained, .. }, .. })) => {
            !gained.is_empty()
        }
        _ => false,
    }
}
