//! Whether users can go back to the old release, and at what cost.

use std::collections::BTreeSet;

use super::{
    Item, Operators, codes,
    steps::{crds_with, loses_values},
};
use crate::{
    codec::markdown::code,
    model::{
        chart::{Hazard, Occasion},
        diff::{Change, CrdEdit, Edit, Effect},
    },
};

pub fn outlook(items: &[Item], operators: &Operators, saved_by_keep: &BTreeSet<String>) -> String {
    // These are about other releases than the one that a rollback returns to.
    if !operators.differ()
        && saved_by_keep.is_empty()
        && items.iter().all(|item| matches!(item.hazard(), Some(Hazard::SkipDeletes { .. })))
    {
        return String::new();
    }
    let blocker = |item: &Item| match item.edit()? {
        CrdEdit::StorageMoved { to, is_new: true, .. } => Some(format!(
            "**A rollback does not work** once the new {} is applied. Its `status.storedVersions` then has {}, which the old CRD \
             lacks, so the cluster refuses the old one.",
            code(item.crd),
            code(to)
        )),
        CrdEdit::Scope { .. } | CrdEdit::Kind { .. } => Some(format!(
            "**A rollback does not work** without deleting {} and its objects.",
            code(item.crd)
        )),
        _ => None,
    };
    let mut paragraphs: Vec<_> = items.iter().filter_map(blocker).collect();

    let cost = |holds: fn(Item) -> bool, [before, after]: [&str; 2]| {
        let crds = crds_with(items, holds);
        (!crds.is_empty()).then(|| format!("- {before} {}{after}.", codes(crds)))
    };
    let costs = [
        cost(
            |item| matches!(item.hazard(), Some(Hazard::RollbackDeletes)),
            [
                "**`helm rollback` deletes**",
                " and its objects, unless you annotate the CRD with `helm.sh/resource-policy=keep`",
            ],
        ),
        cost(
            |item| matches!(item.hazard(), Some(Hazard::NotOwned | Hazard::MayNotBeOwned)),
            [
                "Once Helm has taken over",
                ", **`helm rollback` deletes it** and its objects, unless it has the annotation `helm.sh/resource-policy=keep`",
            ],
        ),
        under_helm_3(items, saved_by_keep),
        cost(
            |item| matches!(item.hazard(), Some(Hazard::UninstallDeletes)),
            ["**`helm uninstall` now deletes**", " and its objects"],
        ),
        cost(
            |item| matches!(item.hazard(), Some(Hazard::Deleted(Occasion::ThisUpgrade))),
            ["Objects of", " that the upgrade deleted do not come back"],
        ),
        cost(
            loses_values,
            ["Values of removed fields in", " do not come back once the object was written"],
        ),
        cost(
            |item| {
                matches!(
                    item.finding.edit(),
                    Some(Edit::FieldAdded { .. } | Edit::RequiredFieldAdded)
                )
            },
            ["Objects of", " lose what was set in the new fields"],
        ),
        cost(accepts_more, ["The old", " refuses values that only the new one accepts"]),
        cost(
            |item| matches!(item.edit(), Some(CrdEdit::VersionServed { is_new: true, .. })),
            [
                "Server-side apply fails on objects of",
                " that were written through its new version, until their `managedFields` are cleared",
            ],
        ),
    ];
    let costs = Vec::from_iter(costs.into_iter().flatten()).join("\n");
    paragraphs.extend(operators.after_a_rollback());
    let doubts = doubts(items, operators);
    let opening = match (paragraphs.is_empty(), doubts.is_empty(), costs.is_empty()) {
        (true, true, true) => Some("A rollback works."),
        (true, true, false) => Some("A rollback works, at this cost:"),
        (_, _, true) => None,
        (_, _, false) => Some("Going back to the old CRDs has this cost:"),
    };
    paragraphs.extend(doubts);
    paragraphs.extend(opening.map(str::to_owned));
    paragraphs.extend((!costs.is_empty()).then_some(costs));
    paragraphs.join("\n\n")
}

/// Users who protect a CRD that the upgrade would delete meet this too.
fn under_helm_3(items: &[Item], saved_by_keep: &BTreeSet<String>) -> Option<String> {
    let mut crds =
        crds_with(items, |item| item.hazard() == Some(&Hazard::Deleted(Occasion::ThisUpgrade)));
    crds.extend(saved_by_keep.iter().map(String::as_str));
    (!crds.is_empty()).then(|| {
        format!("- **`helm rollback` fails under Helm 3,** without loss, once `keep` has saved {}. Run `helm upgrade` with the old chart instead.", codes(crds))
    })
}

/// What the old operator was not tried with.
fn doubts(items: &[Item], operators: &Operators) -> Vec<String> {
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
            "Whether the old operator can read the objects of {} {which} was **not checked**.",
            codes(crds)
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
