//! A manifest as it is now.

use crate::{
    codec::{
        documents::{self, CRD_KIND},
        yaml::{
            helm,
            outline::{Outline, Syntax},
        },
    },
    diagnostic::Result,
    model::crd::{Crd, FieldPath, known},
};

/// What the text of a manifest holds.
pub struct Contents {
    pub syntax: Syntax,
    /// In their order, also those that are not whole, such as a kustomize patch.
    pub crds: Result<Vec<Crd>>,
    pub has_other_resources: bool,
}

impl Contents {
    /// A text that is no YAML may be a template all the same.
    /// Helm actions may decide the parts of a CRD at the `kept` paths.
    pub fn of(text: &str, label: &str, syntax: Syntax, kept: &[FieldPath]) -> Self {
        if syntax == Syntax::Plain {
            let mut has_other_resources = false;
            let crds = documents::crds_among(text, label, || has_other_resources = true);
            if crds.is_ok() || !helm::has_actions(text) {
                return Self { syntax, crds, has_other_resources };
            }
        }
        let mut kinds = text.lines().filter_map(|line| line.strip_prefix("kind:"));
        Self {
            syntax: Syntax::Template,
            crds: documents::template_crds(text, label, kept),
            has_other_resources: kinds.any(|kind| !kind.contains(CRD_KIND)),
        }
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
