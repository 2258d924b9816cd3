//! One file that `[[manifest]]` asks for, and the CRDs that belong in it.

use std::path::{Path, PathBuf};

use serde_yaml::Value as Ordered;

use super::{OnDisk, on_disk::ReadOptions};
use crate::{
    config::Manifest,
    diagnostic::Result,
    gather::files,
    inventory::Resource,
    model::crd::{Crd, Descriptions, items_of},
};

pub struct Target<'a> {
    pub setting: &'a Manifest,
    pub path: PathBuf,
    pub label: String,
    pub wanted: Vec<Wanted>,
    pub share: Share,
    pub on_disk: Option<OnDisk>,

    pub read_options: ReadOptions<'a>,
}

/// A CRD with the setting's labels and annotations.
pub struct Wanted {
    /// As it is compared: without the parts that are kept.
    pub crd: Crd,
    /// In its own order of keys.
    pub document: Ordered,
}

/// How much of the file this run knows.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Share {
    Whole,
    /// Its other CRDs were not selected or did not render, and stay as they are.
    Part,
}

impl<'a> Target<'a> {
    pub fn new(
        setting: &'a Manifest,
        path: PathBuf,
        label: String,
        resources: &[&Resource],
        share: Share,
        descriptions: Descriptions,
    ) -> Result<Self> {
        let options = ReadOptions {
            is_template: is_template(setting, &path),
            keep: &setting.keep,
            descriptions,
        };
        let on_disk =
            if path.exists() { Some(OnDisk::read(&path, label.clone(), options)?) } else { None };
        let before = on_disk.as_ref().map_or(&[][..], OnDisk::readable_crds);
        let position =
            |resource: &Resource| before.iter().position(|old| old.name == resource.crd.name);

        // A file keeps its order of CRDs and of versions, so that a change shows as no more than
        // itself.
        let mut resources = resources.to_vec();
        resources.sort_by_key(|resource| position(resource).unwrap_or(usize::MAX));
        let mut wanted = Vec::new();
        for resource in resources {
            let mut document = resource.shipped.clone();
            add_metadata(&mut document, setting);
            if let Some(index) = position(resource) {
                order_versions_as_in(&before[index], &mut document);
            }
            wanted.push(Wanted {
                crd: Crd::new(serde_json::to_value(&document).unwrap_or_default(), None)
                    .without(&setting.keep)
                    .keeping(descriptions),
                document,
            });
        }
        Ok(Self { read_options: options, setting, path, label, wanted, share, on_disk })
    }

    /// Whether Helm runs the file.
    pub fn is_template(&self) -> bool {
        self.read_options.is_template
    }

    pub fn wanted_crd(&self, name: &str) -> Option<&Wanted> {
        self.wanted.iter().find(|wanted| wanted.crd.name == name)
    }

    /// The CRD that a statement about the whole file is about, if there is only one.
    pub fn sole_crd(&self) -> Option<String> {
        match self.wanted.as_slice() {
            [only] => Some(only.crd.name.clone()),
            _ => None,
        }
    }
}

fn is_template(setting: &Manifest, path: &Path) -> bool {
    let has_actions =
        [&setting.header, &setting.footer].into_iter().flatten().any(|text| text.contains("{{"));
    setting.helm.unwrap_or(files::is_in_a_charts_templates(path) || has_actions)
}

fn add_metadata(document: &mut Ordered, setting: &Manifest) {
    let Some(metadata) = document.get_mut("metadata").and_then(Ordered::as_mapping_mut) else {
        return;
    };
    for (key, added) in [("annotations", &setting.annotations), ("labels", &setting.labels)] {
        if added.is_empty() {
            continue;
        }
        let mut entries =
            metadata.get(key).and_then(Ordered::as_mapping).cloned().unwrap_or_default();
        entries.extend(
            added.iter().map(|(name, value)| (name.as_str().into(), value.as_str().into())),
        );
        metadata.insert(key.into(), sorted(entries).into());
        *metadata = sorted(std::mem::take(metadata));
    }
}

fn order_versions_as_in(before: &Crd, document: &mut Ordered) {
    let versions = document.get_mut("spec").and_then(|spec| spec.get_mut("versions"));
    let Some(versions) = versions.and_then(Ordered::as_sequence_mut) else { return };
    let earlier = items_of(&before.document["spec"]["versions"]);
    versions.sort_by_key(|version| {
        earlier
            .iter()
            .position(|old| old["name"].as_str() == version["name"].as_str())
            .unwrap_or(usize::MAX)
    });
}

/// As k8s-openapi would have written it.
fn sorted(mapping: serde_yaml::Mapping) -> serde_yaml::Mapping {
    let mut entries: Vec<_> = mapping.into_iter().collect();
    entries.sort_by(|a, b| a.0.as_str().cmp(&b.0.as_str()));
    entries.into_iter().collect()
}
