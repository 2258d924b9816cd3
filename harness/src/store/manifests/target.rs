//! One file that `[[manifest]]` asks for, and the CRDs that belong in it.

use std::path::{Path, PathBuf};

use serde_yaml::Value as Ordered;

use super::{
    Contents, Reason, Refusal,
    ownership::{self, Merged, Ownership},
    place_of,
};
use crate::{
    codec::yaml::{edit::as_json, outline::Syntax},
    config::{Config, Manifest},
    diagnostic::Result,
    gather::files,
    inventory::Resource,
    model::crd::{Crd, Descriptions, FieldPath, items_of},
    store::action::UserFile,
};

pub struct Target<'a> {
    pub setting: &'a Manifest,
    pub path: PathBuf,
    pub label: String,
    /// What a new file is written as. One that exists may turn out to be a template.
    pub syntax: Syntax,
    pub rendered: Vec<Rendered>,
    pub share: Share,
    pub on_disk: Option<(UserFile, Contents)>,
    descriptions: Descriptions,
}

/// A CRD with the setting's labels and annotations.
pub struct Rendered {
    pub name: String,
    /// In its own order of keys.
    pub document: Ordered,
}

/// What one of the file's CRDs should be.
pub struct Wanted {
    /// As it is compared.
    pub crd: Crd,
    pub merged: Merged,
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
        let (syntax, descriptions) = (told_syntax(setting, &path), config.descriptions);
        let on_disk = UserFile::read(&path, &label)?.map(|file| {
            let contents = Contents::of(file.text(), &label, syntax, &setting.keep);
            (file, contents)
        });
        let rendered = |resource: &&Resource| {
            let mut document = resource.shipped.clone();
            add_metadata(&mut document, setting);
            Rendered { name: resource.crd.name.clone(), document }
        };
        let rendered = resources.iter().map(rendered).collect();
        Ok(Self { setting, path, label, syntax, rendered, share, on_disk, descriptions })
    }

    pub fn is_template(&self) -> bool {
        self.syntax == Syntax::Template
    }

    /// Without its descriptions, if the settings ignore those.
    pub fn as_compared(&self, crd: &Crd) -> Crd {
        crd.clone().keeping(self.descriptions)
    }

    pub fn wants_the_same_as(&self, other: &Self) -> bool {
        let [own, others] =
            [self, other].map(|target| target.rendered.iter().map(|crd| &crd.document));
        own.eq(others)
    }

    pub fn rendered(&self, name: &str) -> Option<&Rendered> {
        self.rendered.iter().find(|rendered| rendered.name == name)
    }

    /// `None` if the CRD does not belong in the file.
    pub fn wanted_in_place_of(&self, shipped: &Crd, ownership: &Ownership) -> Option<Wanted> {
        let mut merged = ownership.merge(&self.rendered(&shipped.name)?.document, shipped);
        order_versions_as_in(shipped, &mut merged.document);
        Some(Wanted { crd: Crd::with(as_json(&merged.document), None, self.descriptions), merged })
    }

    /// The file's whole CRDs that belong in it.
    pub fn shipped(&self) -> impl Iterator<Item = &Crd> {
        let all = self.on_disk.iter().flat_map(|(_, contents)| contents.whole_crds());
        all.filter(|crd| self.rendered(&crd.name).is_some())
    }

    /// The CRD that a statement about the whole file is about, if there is only one.
    pub fn sole_crd(&self) -> Option<String> {
        match self.rendered.as_slice() {
            [only] => Some(only.name.clone()),
            _ => None,
        }
    }

    pub fn cannot_be_edited(&self) -> Refusal {
        let line = self.shipped().next().map_or(1, |crd| place_of(crd, &self.label).line);
        Refusal { line, reason: Reason::Layout }
    }
}

/// What the setting says of the file at `path`, or else its place. We write a file that neither
/// makes a template as plain YAML.
pub fn told_syntax(setting: &Manifest, path: &Path) -> Syntax {
    let has_actions =
        [&setting.header, &setting.footer].into_iter().flatten().any(|text| text.contains("{{"));
    match setting.helm.or(has_actions.then_some(true)) {
        Some(true) => Syntax::Template,
        Some(false) => Syntax::Plain,
        None => files::syntax_by_place(path).unwrap_or(Syntax::Plain),
    }
}

pub fn add_metadata(document: &mut Ordered, setting: &Manifest) {
    for (map, added) in [("annotations", &setting.annotations), ("labels", &setting.labels)] {
        for (name, value) in added {
            let path = FieldPath::dotted("metadata").field(map).field(name);
            ownership::set(document, path.steps(), Some(&value.as_str().into()));
        }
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
