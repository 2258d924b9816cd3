//! One file that `[[manifest]]` asks for, and the CRDs that belong in it.

use std::path::{Path, PathBuf};

use serde_yaml::Value as Ordered;

use super::Contents;
use crate::{
    codec::yaml::{edit::as_json, outline::Syntax},
    config::{Config, Manifest},
    diagnostic::Result,
    gather::files,
    inventory::Resource,
    model::crd::{Crd, Descriptions, items_of},
    store::action::UserFile,
};

pub struct Target<'a> {
    pub setting: &'a Manifest,
    pub path: PathBuf,
    pub label: String,
    /// What a new file is written as. One that exists may turn out to be a template.
    pub syntax: Syntax,
    pub wanted: Vec<Wanted>,
    pub share: Share,
    pub on_disk: Option<(UserFile, Contents)>,
    descriptions: Descriptions,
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
        config: &Config,
    ) -> Result<Self> {
        let (syntax, descriptions) = (syntax_of(setting, &path), config.descriptions);
        let on_disk = UserFile::read(&path, &label)?.map(|file| {
            let contents = Contents::of(file.text(), &label, syntax, &setting.keep);
            (file, contents)
        });
        let mut wanted = Vec::new();
        for resource in resources {
            let mut document = resource.shipped.clone();
            add_metadata(&mut document, setting);
            let mut before = on_disk.iter().flat_map(|(_, contents)| contents.whole_crds());
            if let Some(before) = before.find(|old| old.name == resource.crd.name) {
                order_versions_as_in(before, &mut document);
            }
            let crd =
                Crd::new(as_json(&document), None).without(&setting.keep).keeping(descriptions);
            wanted.push(Wanted { crd, document });
        }
        Ok(Self { setting, path, label, syntax, wanted, share, on_disk, descriptions })
    }

    pub fn is_template(&self) -> bool {
        self.syntax == Syntax::Template
    }

    /// One of the file's CRDs, without what the settings leave out of the comparison.
    pub fn as_compared(&self, crd: &Crd) -> Crd {
        crd.clone().without(&self.setting.keep).keeping(self.descriptions)
    }

    pub fn wants_the_same_as(&self, other: &Self) -> bool {
        let [own, others] =
            [self, other].map(|target| target.wanted.iter().map(|crd| &crd.document));
        own.eq(others)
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

/// Whether Helm runs the file at `path`.
pub fn syntax_of(setting: &Manifest, path: &Path) -> Syntax {
    let has_actions =
        [&setting.header, &setting.footer].into_iter().flatten().any(|text| text.contains("{{"));
    let is_template = setting.helm.unwrap_or(files::is_in_a_charts_templates(path) || has_actions);
    if is_template { Syntax::Template } else { Syntax::Plain }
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

/// A file keeps its order of versions, so that a change shows as no more than itself.
pub fn order_versions_as_in(before: &Crd, document: &mut Ordered) {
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
