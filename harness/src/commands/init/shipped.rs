//! Finds the manifests that a project already ships, and the settings that would give them.

use std::{
    collections::{BTreeMap, BTreeSet},
    path::Path,
};

use serde_json::Value;

use super::{draft::Manifest, survey::is_test_data};
use crate::{
    codec::{documents, file, yaml::outline::Outline},
    config,
    diagnostic::Result,
    gather::{files, git},
    inventory::Inventory,
    model::crd::{Crd, FieldPath, text_of},
    store::manifests::{OnDisk, ReadOptions},
    support::paths,
};

#[derive(Default)]
pub struct Shipped {
    pub manifests: Vec<Manifest>,
    /// The placeholders in descriptions, and what the files have for them.
    pub replace: BTreeMap<String, String>,
    pub webhooks: Vec<String>,
}

pub fn survey(root: &Path, inventory: &Inventory) -> Result<Shipped> {
    let mut shipped = Shipped::default();
    let mut by_pattern: BTreeMap<String, Vec<Manifest>> = BTreeMap::new();
    for found in candidates(root)? {
        let pairs: Vec<_> = found
            .readable_crds()
            .iter()
            .filter_map(|crd| Some((crd, &inventory.get(&crd.name)?.crd)))
            .collect();
        // A list of CRDs that has others' too is no file that we could write.
        if pairs.is_empty()
            || (pairs.len() < found.readable_crds().len() && !found.holds_other_resources)
        {
            continue;
        }
        let manifest = manifest(&found, &pairs);
        for (own, rendered) in pairs {
            shipped.replace.extend(placeholders(own, rendered));
            if own.converts_by_webhook()
                && !rendered.converts_by_webhook()
                && !shipped.webhooks.contains(&own.name)
            {
                shipped.webhooks.push(own.name.clone());
            }
        }
        by_pattern.entry(manifest.path.clone()).or_default().push(manifest);
    }
    for mut alike in by_pattern.into_values() {
        let crds: BTreeSet<_> = alike.iter().flat_map(|it| it.crds.clone()).collect();
        let keep: BTreeSet<_> = alike.iter().flat_map(|it| it.keep.clone()).collect();
        let crds =
            if crds.len() == inventory.resources.len() { Vec::new() } else { Vec::from_iter(crds) };
        shipped.manifests.push(Manifest {
            crds,
            keep: Vec::from_iter(keep),
            ..alike.swap_remove(0)
        });
    }
    Ok(shipped)
}

/// Anywhere in the repository, labelled from the workspace's root.
fn candidates(root: &Path) -> Result<Vec<OnDisk>> {
    let top = git::work_tree_of(root).unwrap_or(root);
    let mut candidates = Vec::new();
    for file in files::files_below(top)?
        .iter()
        .filter(|file| paths::has_extension(file, &["yaml", "yml", "json"]))
    {
        let (steps_up, shared) = root
            .ancestors()
            .enumerate()
            .find(|(_, folder)| file.starts_with(folder))
            .unwrap_or((0, root));
        let label = "../".repeat(steps_up) + &paths::label_within(shared, file);
        if is_test_data(&label)
            || !file::read_text(file).is_ok_and(|text| text.contains(documents::CRD_KIND))
        {
            continue;
        }
        let read = |keep| {
            OnDisk::read(
                file,
                label.clone(),
                ReadOptions {
                    is_template: files::is_in_a_charts_templates(file),
                    keep,
                    ..ReadOptions::default()
                },
            )
        };
        let found = read(&[])?;
        // What cannot be read whole may be a template in the parts that can be kept.
        candidates.push(if found.crds.is_ok() {
            found
        } else {
            read(&config::Manifest::COMMONLY_KEPT.map(FieldPath::dotted))?
        });
    }
    Ok(candidates)
}

/// `pairs` are our CRDs as the file has them, and as the types make them.
fn manifest(found: &OnDisk, pairs: &[(&Crd, &Crd)]) -> Manifest {
    let (first, _) = pairs[0];
    let mut manifest = Manifest {
        path: if pairs.len() == 1 && !found.holds_other_resources {
            pattern(&found.label, first)
        } else {
            found.label.clone()
        },
        crds: pairs.iter().map(|(crd, _)| crd.name.clone()).collect(),
        ..Manifest::default()
    };
    // A licence at the top of each file should be at the top of the next CRD's too.
    let needs_its_frame = found.has_helm_actions || manifest.path.contains('{');
    if needs_its_frame
        && !found.holds_other_resources
        && let Some([header, _, footer]) = found.split_frame()
    {
        (manifest.header, manifest.footer) = (header, footer);
    }

    let outline = if found.has_any_action() { Outline::of_template(&found.text) } else { None };
    for part in config::Manifest::COMMONLY_KEPT {
        let path = FieldPath::dotted(part);
        let is_templated = outline.as_ref().is_some_and(|outline| outline.is_templated(&path));
        let added = |(own, rendered): &(&Crd, &Crd)| {
            let entries =
                path.find_in(&own.normal).and_then(Value::as_object).into_iter().flatten();
            let new =
                entries.filter(|(key, _)| path.field(key).find_in(&rendered.normal).is_none());
            BTreeMap::from_iter(new.map(|(key, value)| (key.clone(), text_of(value))))
        };
        let is_alike_in_all = pairs.iter().all(|pair| added(pair) == added(&pairs[0]));
        match part {
            "metadata.annotations" if !is_templated && is_alike_in_all => {
                manifest.annotations = added(&pairs[0])
            }
            "metadata.labels" if !is_templated && is_alike_in_all => {
                manifest.labels = added(&pairs[0])
            }
            _ if is_templated || pairs.iter().any(|pair| !added(pair).is_empty()) => {
                manifest.keep.push(part)
            }
            _ => {}
        }
    }
    manifest
}

/// The path with placeholders, if its file is named after the CRD.
fn pattern(label: &str, crd: &Crd) -> String {
    let (folder, name) = label.split_at(label.rfind('/').map_or(0, |slash| slash + 1));
    let placeholders = [
        (crd.name.as_str(), "{name}"),
        (crd.group(), "{group}"),
        (crd.plural(), "{plural}"),
        (crd.kind(), "{kind}"),
    ];
    let per_crd = placeholders
        .iter()
        .fold(name.to_owned(), |name, (value, placeholder)| name.replace(value, placeholder));
    if per_crd.replace("{group}", "").contains('{') {
        format!("{folder}{per_crd}")
    } else {
        label.to_owned()
    }
}

/// Each word such as `DOCS_URL` whose replacement alone turns a rendered description into the
/// shipped one.
fn placeholders(shipped: &Crd, rendered: &Crd) -> BTreeMap<String, String> {
    let mut found = BTreeMap::new();
    for version in &rendered.versions {
        version.schema.walk(&FieldPath::root(), &mut |path, node| {
            let other = shipped
                .version(&version.name)
                .and_then(|it| it.schema.at(path)?.description.as_ref());
            found.extend(
                node.description
                    .as_ref()
                    .zip(other)
                    .and_then(|(rendered, shipped)| replacement(rendered, shipped)),
            );
        });
    }
    found
}

fn replacement(rendered: &str, shipped: &str) -> Option<(String, String)> {
    let mut words = rendered.split(|c: char| !c.is_ascii_alphanumeric() && c != '_');
    let word = words.find(|word| {
        word.contains('_') && !word.contains(char::is_lowercase) && !shipped.contains(word)
    })?;
    let times = rendered.matches(word).count();
    let length = shipped.len().checked_sub(rendered.len() - times * word.len())? / times;
    let start = rendered.find(word)?;
    let value = shipped.get(start..start + length)?;
    (rendered.replace(word, value) == shipped).then(|| (word.to_owned(), value.to_owned()))
}
