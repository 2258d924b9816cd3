//! Whether users can go back to the old CRDs, and at what cost.

use super::{
    Item, codes,
    steps::{crds_with, loses_values},
};
use crate::{
    codec::markdown::code,
    model::{
        chart::{Hazard, Occasion},
        diff::{Change, CrdEdit, Edit, Effect},
    },
};

pub fn outlook(items: &[Item]) -> String {
    // These are about other releases than the one that a rollback returns to.
    if items.iter().all(|item| matches!(item.hazard(), Some(Hazard::SkipDeletes { .. }))) {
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
    match (paragraphs.is_empty(), costs.is_empty()) {
        (true, true) => paragraphs.push("A rollback works.".to_owned()),
        (true, false) => paragraphs.extend(["A rollback works, at this cost:".to_owned(), costs]),
        (false, true) => {}
        (false, false) => paragraphs.push(costs),
    }
    paragraphs.join("\n\n")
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
