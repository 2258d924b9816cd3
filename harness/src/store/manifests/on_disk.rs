//! A manifest as it is now.

use std::path::{Path, PathBuf};

use crate::{
    codec::{
        documents, file,
        yaml::{helm, outline::Outline},
    },
    diagnostic::{Error, Result},
    model::crd::{Crd, Descriptions, FieldPath},
};

pub struct OnDisk {
    pub path: PathBuf,
    pub label: String,
    pub text: String,
    pub crds: Result<Vec<Crd>>,
    pub holds_other_resources: bool,
    pub has_helm_actions: bool,
    has_crlf: bool,
}

#[derive(Clone, Copy, Default)]
pub struct ReadOptions<'a> {
    /// Whether Helm runs the file.
    pub is_template: bool,
    /// These parts are left out of its CRDs.
    pub keep: &'a [FieldPath],
    pub descriptions: Descriptions,
}

impl OnDisk {
    pub fn read(path: &Path, label: String, options: ReadOptions) -> Result<Self> {
        let text = file::read_text(path)?;
        let bytes = std::fs::read(path).map_err(|error| Error::io("read", path, &error))?;
        Ok(Self {
            has_crlf: bytes.windows(2).any(|pair| pair == b"\r\n"),
            ..Self::of(text, path, label, options)
        })
    }

    pub fn of(text: String, path: &Path, label: String, options: ReadOptions) -> Self {
        let mut has_others = false;
        let parsed = documents::parse_objects(&text, &label, |object, _| {
            has_others |= object["kind"] != documents::CRD_KIND;
            Ok(())
        });
        let is_plain = parsed.is_ok();
        // Outside a template, a description may spell out what looks like an escape.
        let crds = if is_plain && !options.is_template {
            documents::plain_crds(&text, &label)
                .map(|crds| crds.into_iter().map(|crd| crd.without(options.keep)).collect())
        } else {
            documents::parse_crds_without(&text, &label, options.keep)
        };
        Self {
            path: path.to_owned(),
            crds: crds.map(|crds: Vec<Crd>| {
                crds.into_iter().map(|crd| crd.keeping(options.descriptions)).collect()
            }),
            holds_other_resources: if is_plain {
                has_others
            } else {
                !seems_to_hold_only_crds(&text)
            },
            has_helm_actions: !is_plain && helm::has_actions(&text),
            has_crlf: false,
            label,
            text,
        }
    }

    pub fn with_its_line_ends(&self, text: String) -> String {
        if self.has_crlf { text.replace('\n', "\r\n") } else { text }
    }

    /// An action in quotes is plain YAML, so only the values show it.
    pub fn has_any_action(&self) -> bool {
        let has_one = |crd: &Crd| {
            [&crd.document["metadata"], &crd.document["spec"]["conversion"]]
                .iter()
                .any(|it| it.to_string().contains("{{"))
        };
        self.has_helm_actions || self.readable_crds().iter().any(has_one)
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
        let has_one = |documents: &str| {
            Outline::of_template(documents)
                .is_none_or(|it| it.has_actions(0..documents.lines().count()))
        };
        self.has_helm_actions
            && self.split_frame().is_none_or(|[_, documents, _]| has_one(&documents))
    }
}

/// A template or a damaged file cannot be parsed, so its lines must tell.
fn seems_to_hold_only_crds(text: &str) -> bool {
    let mut kinds = text.lines().filter_map(|line| line.strip_prefix("kind:"));
    text.contains(documents::CRD_KIND) && kinds.all(|kind| kind.contains(documents::CRD_KIND))
}
