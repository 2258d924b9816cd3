//! What users must do, in an order that works and loses nothing.

use std::collections::BTreeSet;

use super::{Item, Kinds, Operators, bullets, helm, item::crds_with};
use crate::{
    codec::{
        commonmark,
        markdown::{self, code},
    },
    diagnostic::Justification,
    model::{
        diff::{CrdEdit, Edit, Stored},
        formats,
    },
    rules::compat::CRD_RENAMED,
    support::grouping::group,
};

/// The paragraphs and blocks of one step.
pub type Step = Vec<String>;

/// Objects are edited between the new CRDs and the new operator: the old CRDs refuse what is new, and
/// the new operator may not read what is old.
pub fn before_upgrading(items: &[Item], operators: &Operators, kinds: &Kinds) -> String {
    numbered(
        [
            helm::do_not_skip(items, kinds),
            helm::protect(items, kinds),
            save_values(items),
            leave_removed_versions(items, kinds),
            helm::apply_by_hand(items, kinds),
            apply_first(items),
            operators.before_upgrading(kinds),
            edit_manifests(items, kinds),
            helm::add_flags(items, kinds),
        ]
        .concat(),
    )
}

pub fn after_upgrading(items: &[Item], kinds: &Kinds) -> String {
    numbered(move_storage(items, kinds))
}

fn numbered(steps: Vec<Step>) -> String {
    let items =
        steps.iter().zip(1..).map(|(blocks, number)| listed(&format!("{number}. "), blocks));
    Vec::from_iter(items).join("\n\n")
}

/// An item of a list, with its later lines indented.
fn listed(mark: &str, blocks: &[String]) -> String {
    let (text, margin) = (blocks.join("\n\n"), " ".repeat(mark.len()));
    let lines = text.lines().enumerate().map(|(index, line)| {
        format!("{}{line}", if index == 0 { mark } else { &margin }).trim_end().to_owned()
    });
    Vec::from_iter(lines).join("\n")
}

/// Only names that a server accepts get into a command, so that it is safe to paste.
pub fn words(names: &BTreeSet<&str>) -> String {
    let is_a_name = |name: &&&str| name.split('.').all(formats::is_dns_label);
    Vec::from_iter(names.iter().filter(is_a_name).copied()).join(" ")
}

pub fn shell(lines: &[String]) -> String {
    markdown::fenced("sh", &lines.join("\n"))
}

fn get_all(crds: &BTreeSet<&str>) -> String {
    format!("kubectl get {} --all-namespaces", words(crds).replace(' ', ","))
}

fn rewrite_all(crds: &BTreeSet<&str>) -> String {
    format!("{} --output json | kubectl replace --filename -", get_all(crds))
}

fn save_values(items: &[Item]) -> Vec<Step> {
    let crds = crds_with(items, |item| item.loses_values());
    let command = format!("{} --output yaml > before-upgrade.yaml", get_all(&crds));
    let text = "**Save the values of removed fields.** The new CRDs hide them at once, and the next write erases them.";
    Vec::from_iter((!crds.is_empty()).then(|| vec![text.to_owned(), shell(&[command])]))
}

fn leave_removed_versions(items: &[Item], kinds: &Kinds) -> Vec<Step> {
    let removals = items.iter().filter_map(|item| match item.edit()? {
        CrdEdit::VersionRemoved { stored, .. } => {
            Some(((item.finding.version.as_deref()?, *stored), item.crd))
        }
        _ => None,
    });
    let step = |((version, stored), crds): ((&str, Stored), Vec<&str>)| {
        let (version, crds) = (code(version), BTreeSet::from_iter(crds));
        let text = format!(
            "**Stop using {version}.** Apply the manifests of your {} through a version that stays, since server-side apply \
             fails while their `managedFields` name {version}.",
            kinds.objects(&crds)
        );
        match stored {
            Stored::No => vec![text],
            Stored::Yes => vec![format!(
                "{text} They are stored as {version}, so a cluster refuses the new CRD. First install a CRD that still has \
                 {version} and stores another version, rewrite every object, and take {version} out of its `status.storedVersions`."
            )],
            Stored::Unknown => vec![
                format!(
                    "{text} If a CRD's `status.storedVersions` lists {version}, rewrite its objects, and then take {version} out of that list:"
                ),
                shell(&[
                    rewrite_all(&crds),
                    format!("kubectl edit crd {} --subresource status", words(&crds)),
                ]),
            ],
        }
    };
    group(removals).into_iter().map(step).collect()
}

fn apply_first(items: &[Item]) -> Vec<Step> {
    let with_additions = crds_with(items, |item| item.is_a_new_field());
    let needs_the_new_crd = |item: Item| match item.finding.edit() {
        _ if item.is_in_status() || !item.refuses_or_loses() => false,
        Some(Edit::RequiredFieldAdded | Edit::Type { .. }) => true,
        Some(Edit::EnumValues { gained, .. }) => !gained.is_empty(),
        // What is gone may have moved into a new field.
        _ => (item.loses_values() || advice(item).is_some()) && with_additions.contains(item.crd),
    };
    let by_hand = crds_with(items, helm::is_applied_by_hand);
    let is_needed = !crds_with(items, needs_the_new_crd).is_subset(&by_hand);
    let text = "**Apply the new CRDs,** and do not start the new operator yet. The old CRDs refuse the new fields and values.";
    Vec::from_iter(is_needed.then(|| vec![text.to_owned()]))
}

fn advice(item: Item<'_>) -> Option<&Justification> {
    item.finding
        .waiver
        .as_ref()
        .filter(|waiver| waiver.migration.is_some() || waiver.link.is_some())
}

/// With each waiver's migration, once for all the fields that share it.
fn edit_manifests(items: &[Item], kinds: &Kinds) -> Vec<Step> {
    let sources = items.iter().filter(|item| item.finding.follows().is_none());
    let with_advice =
        sources.filter_map(|item| advice(*item).map(|own| ((&own.migration, &own.link), *item)));
    let migrations = group(with_advice).into_iter().map(|((migration, link), items)| {
        let mut blocks =
            Vec::from_iter(migration.iter().flat_map(|text| commonmark::as_blocks(text)));
        blocks.extend(link.iter().map(|url| format!("See {}.", markdown::link(url))));
        blocks.insert(0, format!("{}:", bullets::subject(&items, kinds)));
        if blocks.iter().all(|block| !block.contains('\n')) {
            blocks = vec![blocks.join(" ")];
        }
        listed("- ", &blocks)
    });
    let is_in_manifests = |item: &Item| match item.edit() {
        Some(CrdEdit::VersionUnserved | CrdEdit::Kind { .. } | CrdEdit::Scope { .. }) => true,
        _ if item.path().is_root() => {
            item.finding.rule == &CRD_RENAMED || item.finding.edit().is_some()
        }
        _ => !item.is_in_status(),
    };
    let has_breaks = items.iter().any(|item| item.refuses_or_loses() && is_in_manifests(item));
    let opening = if has_breaks {
        "**Edit your manifests and objects,** if they use anything that is now refused or lost."
    } else {
        "**Note these changes:**"
    };
    match Vec::from_iter(migrations).join("\n") {
        list if list.is_empty() => Vec::from_iter(has_breaks.then(|| vec![opening.to_owned()])),
        list => vec![vec![opening.to_owned(), list]],
    }
}

fn move_storage(items: &[Item], kinds: &Kinds) -> Vec<Step> {
    let moves = items.iter().filter_map(|item| match item.edit()? {
        CrdEdit::StorageMoved { from, to, .. } => Some(((from, to), item.crd)),
        _ => None,
    });
    let step = |((from, to), crds): ((&String, &String), Vec<&str>)| {
        let crds = BTreeSet::from_iter(crds);
        let text = format!(
            "**Migrate storage.** Your {} are stored as {} only from their next write. Rewrite them all, before a later \
             release drops {}:",
            kinds.objects(&crds),
            code(to),
            code(from)
        );
        let status =
            serde_json::json!({ "status": { "storedVersions": [words(&[to.as_str()].into())] } });
        let patch = format!(
            "kubectl patch crd {} --subresource status --type merge --patch '{status}'",
            words(&crds)
        );
        vec![text, shell(&[rewrite_all(&crds), patch])]
    };
    group(moves).into_iter().map(step).collect()
}
