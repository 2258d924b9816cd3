//! A manifest as it is now.

use std::path::{Path, PathBuf};

use crate::{
    codec::{documents, file, yaml::helm},
    diagnostic::Result,
    model::crd::Crd,
};

pub struct OnDisk {
    pub path: PathBuf,
    pub label: String,
    pub text: String,
    pub crds: Result<Vec<Crd>>,
    pub holds_other_resources: bool,
    pub has_helm_actions: bool,
}

impl OnDisk {
    pub fn read(path: &Path, label: String) -> Result<Self> {
        let text = file::read_text(path)?;
        let mut has_others = false;
        let parsed = documents::parse_objects(&text, &label, |object, _| {
            has_others |= object["kind"] != documents::CRD_KIND;
            Ok(())
        });
        let is_plain = parsed.is_ok();
        Ok(Self {
            path: path.to_owned(),
            crds: documents::parse_crds(&text, &label),
            holds_other_resources: if is_plain {
                has_others
            } else {
                !seems_to_hold_only_crds(&text)
            },
            has_helm_actions: !is_plain && helm::has_actions(&text),
            label,
            text,
        })
    }

    /// None if the file cannot be read.
    pub fn readable_crds(&self) -> &[Crd] {
        self.crds.as_deref().unwrap_or_default()
    }

    /// The lines before the first document, of the documents, and after the last.
    pub fn split_frame(&self) -> Option<[String; 3]> {
        let lines: Vec<_> = self.text.trim_end().lines().collect();
        let start = lines.iter().position(|line| line.starts_with("apiVersion:"))?;
        let end = lines.iter().rposition(|line| !line.starts_with("{{"))? + 1;
        Some([&lines[..start], lines.get(start..end)?, &lines[end..]].map(|part| part.join("\n")))
    }

    /// Whether it has more Helm actions than a header and a footer can keep.
    pub fn has_actions_within(&self) -> bool {
        self.has_helm_actions
            && self.split_frame().is_none_or(|[_, documents, _]| helm::has_actions(&documents))
    }
}

/// A template or a damaged file cannot be parsed, so its lines must tell.
fn seems_to_hold_only_crds(text: &str) -> bool {
    let mut kinds = text.lines().filter_map(|line| line.strip_prefix("kind:"));
    text.contains(documents::CRD_KIND) && kinds.all(|kind| kind.contains(documents::CRD_KIND))
}
