//! A manifest as it is now.

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};

use serde_json::Value;

use crate::{
    codec::{
        documents::{self, CRD_KIND},
        yaml::{
            helm,
            outline::{Outline, Syntax},
        },
    },
    diagnostic::Result,
    model::crd::{Crd, FieldPath, Origin, known},
};

/// What the text of a manifest holds.
pub struct Contents {
    pub syntax: Syntax,
    /// In their order, also those that are not whole, such as a kustomize patch.
    pub crds: Result<Vec<Crd>>,
    /// The objects that are no CRD. Of a template, only those in one `List` with a CRD are read.
    pub others: Vec<Object>,
    pub has_other_resources: bool,
}

#[derive(Clone, Copy)]
pub struct Object {
    pub line: usize,
    /// A hash of its value.
    pub meaning: u64,
}

impl Object {
    pub fn new(value: &Value, origin: &Origin) -> Self {
        let meaning = BuildHasherDefault::<DefaultHasher>::default().hash_one(value);
        Self { line: origin.location().line, meaning }
    }
}

impl Contents {
    /// Helm actions may decide the parts of a CRD at the `kept` paths.
    pub fn of(
        text: &str,
        label: &str,
        told: impl Into<Option<Syntax>>,
        kept: &[FieldPath],
    ) -> Self {
        if documents::syntax_of(text, told.into()) == Syntax::Plain {
            return Self::of_yaml(text, label);
        }
        let (crds, others) = match documents::template_as_yaml(text, label, kept) {
            Ok(yaml) => {
                let Self { crds, others, .. } = Self::of_yaml(&yaml, label);
                (crds, others)
            }
            Err(error) => (Err(error), Vec::new()),
        };
        let has_other_resources = !others.is_empty() || helm::has_other_resources(text);
        Self { syntax: Syntax::Template, crds, others, has_other_resources }
    }

    fn of_yaml(yaml: &str, label: &str) -> Self {
        let mut others = Vec::new();
        let crds =
            documents::crds_among(yaml, label, |value, at| others.push(Object::new(value, at)));
        Self { syntax: Syntax::Plain, crds, has_other_resources: !others.is_empty(), others }
    }

    /// None if the file cannot be read.
    pub fn whole_crds(&self) -> impl Iterator<Item = &Crd> {
        self.crds.iter().flatten().filter(|crd| crd.is_whole())
    }

    /// An action in quotes is plain YAML, so only the values show it.
    pub fn has_actions(&self, text: &str) -> bool {
        let has_one = |crd: &Crd| {
            [&crd.document["metadata"], &crd.document["spec"]["conversion"]]
                .iter()
                .any(|part| known(part).is_err() || part.to_string().contains("{{"))
        };
        (self.syntax == Syntax::Template && helm::has_actions(text))
            || self.whole_crds().any(has_one)
    }

    pub fn outline<'a>(&self, text: &'a str) -> Option<Outline<'a>> {
        Outline::of(text, self.syntax, CRD_KIND).ok()
    }
}
