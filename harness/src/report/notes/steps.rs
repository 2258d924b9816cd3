//! What users must do before they upgrade, in an order that loses nothing.

use std::collections::BTreeSet;

use super::{Item, Operators, helm};
use crate::{
    codec::{
        commonmark,
        markdown::{self, code},
    },
    model::{
        diff::{CrdEdit, Edit, Stored},
        formats,
    },
    support::grouping::group,
};

/// The paragraphs and blocks of one step.
pub type Step = Vec<String>;

/// A numbered list, or nothing.
pub fn before_upgrading(items: &[Item], operators: &Operators) -> String {
    let steps = [
        helm::do_not_skip(items),
        helm::protect(items),
        save_values(items),
        operators.before_upgrading(),
        leave_removed_versions(items),
        helm::apply_by_hand(items),
        helm::add_flags(items),
        move_storage(items),
        edit_manifests(items),
    ];
    let numbered = steps
        .into_iter()
        .flatten()
        .enumerate()
        .map(|(index, blocks)| listed(&format!("{}. ", index + 1), &blocks));
    Vec::from_iter(numbered).join("\n\n")
}

/// An item of a list, with its later lines indented.
fn listed(mark: &str, blocks: &[String]) -> String {
    let (text, margin) = (blocks.join("\n\n"), " ".repeat(mark.len()));
    let lines = text.lines().enumerate().map(|(index, line)| {
        format!("{}{line}", if index == 0 { mark } else { &margin }).trim_end().to_owned()
    });
    Vec::from_iter(lines).join("\n")
}

pub fn crds_with<'a>(items: &[Item<'a>], holds: impl Fn(Item) -> bool) -> BTreeSet<&'a str> {
    items.iter().filter(|item| holds(**item)).map(|item| item.crd).collect()
}

/// Only names that a server accepts get into a command, so that it is safe to paste.
pub fn words(names: &BTreeSet<&str>) -> String {
    let is_a_name = |name: &&&str| name.split('.').all(formats::is_dns_label);
    Vec::from_iter(names.iter().filter(is_a_name).copied()).join(" ")
}

pub fn shell(lines: &[String]) -> String {
    markdown::fenced("sh", &lines.join("\n"))
}

pub fn loses_values(item: Item) -> bool {
    item.refuses_or_loses()
        && (item.finding.edit().is_some_and(Edit::prunes)
            || matches!(item.edit(), Some(CrdEdit::StoragePrunes { .. })))
}

fn save_values(items: &[Item]) -> Vec<Step> {
    let is_the_users =
        |item: Item| item.finding.path.as_ref().is_some_and(|path| !path.is_under("status"));
    let crds = crds_with(items, |item| loses_values(item) && is_the_users(item));
    let command = format!(
        "kubectl get {} --all-namespaces --output yaml > before-upgrade.yaml",
        words(&crds).replace(' ', ",")
    );
    let text = "**Save the values of removed fields.** The new CRDs hide them at once, and the next write erases them.";
    Vec::from_iter((!crds.is_empty()).then(|| vec![text.to_owned(), shell(&[command])]))
}

fn rewrite_all(crd: &str) -> String {
    format!(
        "kubectl get {} --all-namespaces --output json | kubectl replace --filename -",
        words(&[crd].into())
    )
}

fn leave_removed_versions(items: &[Item]) -> Vec<Step> {
    let step = |item: &Item| {
        let CrdEdit::VersionRemoved { stored, .. } = item.edit()? else { return None };
        let version = code(item.finding.version.as_deref()?);
        let mut step = vec![format!(
            "**Stop using {version} of {}.** Apply each manifest through a version that stays: server-side apply fails on an \
             object whose `managedFields` still name {version}.",
            code(item.crd)
        )];
        match stored {
            Stored::No => {}
            Stored::Yes => step.push(format!(
                "Your objects are stored as {version}, so a cluster refuses the new CRD. First install a CRD that still has \
                 {version} and stores another version, rewrite every object, and take {version} out of its `status.storedVersions`."
            )),
            Stored::Unknown => step.extend([
                format!("If the CRD's `status.storedVersions` lists {version}, rewrite every object, and then take {version} out of that list:"),
                shell(&[rewrite_all(item.crd), format!("kubectl edit crd {} --subresource status", words(&[item.crd].into()))]),
            ]),
        }
        Some(step)
    };
    items.iter().filter_map(step).collect()
}

fn move_storage(items: &[Item]) -> Vec<Step> {
    let step = |item: &Item| {
        let CrdEdit::StorageMoved { from, to, .. } = item.edit()? else { return None };
        let text = format!(
            "**Plan to migrate storage.** Objects of {} are now stored as {}, each from its next write. Once the new release is \
             running, and before a later one drops {}, rewrite them all:",
            code(item.crd),
            code(to),
            code(from)
        );
        let status =
            serde_json::json!({ "status": { "storedVersions": [words(&[to.as_str()].into())] } });
        let patch = format!(
            "kubectl patch crd {} --subresource status --type merge --patch '{status}'",
            words(&[item.crd].into())
        );
        Some(vec![text, shell(&[rewrite_all(item.crd), patch])])
    };
    items.iter().filter_map(step).collect()
}

/// With each waiver's migration, once for all the fields that share it.
fn edit_manifests(items: &[Item]) -> Vec<Step> {
    let with_advice = items.iter().filter_map(|item| {
        let waiver = item
            .finding
            .waiver
            .as_ref()
            .filter(|waiver| waiver.migration.is_some() || waiver.link.is_some())?;
        let field = item
            .finding
            .path
            .as_ref()
            .filter(|path| !path.is_root())
            .map(|path| code(&path.to_string()) + " of ");
        item.finding.follows().is_none().then(|| {
            ((&waiver.migration, &waiver.link), field.unwrap_or_default() + &code(item.crd))
        })
    });
    let migrations = group(with_advice).into_iter().map(|((migration, link), subjects)| {
        let mut blocks =
            vec![format!("For {}:", Vec::from_iter(BTreeSet::from_iter(subjects)).join(", "))];
        blocks.extend(migration.iter().flat_map(|text| commonmark::as_blocks(text)));
        blocks.extend(link.iter().map(|url| format!("See {}.", markdown::link(url))));
        listed("- ", &blocks)
    });
    let has_breaks = items.iter().any(|item| item.refuses_or_loses());
    let opening = if has_breaks {
        "**Edit your manifests and objects,** if they use anything that is now refused or lost."
    } else {
        "**Also:**"
    };
    let step = Vec::from_iter([opening.to_owned()].into_iter().chain(migrations));
    Vec::from_iter((has_breaks || step.len() > 1).then_some(step))
}
