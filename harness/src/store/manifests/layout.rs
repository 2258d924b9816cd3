//! Where the CRDs, the header and the footer stand in a manifest, and which of its bytes are ours.

use std::ops::Range;

use super::Contents;
use crate::{
    codec::{
        documents::CRD_KIND,
        yaml::outline::{Node, Outline, Shape},
    },
    config::Manifest,
    model::crd::{Crd, FieldPath},
};

/// A whole CRD, and where it is written.
pub struct Placed<'a> {
    pub crd: &'a Crd,
    pub node: &'a Node,
    /// The position of its document in the outline.
    pub document: usize,
    /// The `items` of the `List` that holds it, and its position in them.
    pub list: Option<(&'a Node, usize)>,
}

/// `None` if the outline does not show the CRDs that were read, as when an alias stands for one.
pub fn place<'a>(contents: &'a Contents, outline: &'a Outline) -> Option<Vec<Placed<'a>>> {
    let mut nodes = Vec::new();
    for (document, root) in outline.documents.iter().enumerate() {
        let Some(root) = &root.root else { continue };
        let kind = root.text_at("kind").unwrap_or_default();
        match root.child("items").map(|items| &items.value) {
            Some(list) if kind.ends_with("List") && matches!(list.shape, Shape::List(_)) => {
                for (position, item) in list.children.iter().enumerate() {
                    if item.value.text_at("kind").or(kind.strip_suffix("List")) == Some(CRD_KIND) {
                        nodes.push((&item.value, document, Some((list, position))));
                    }
                }
            }
            _ if kind == CRD_KIND => nodes.push((root, document, None)),
            _ => {}
        }
    }
    let crds = contents.crds.as_ref().ok().filter(|crds| crds.len() == nodes.len())?;
    let whole = crds.iter().zip(nodes).filter(|(crd, _)| crd.is_whole());
    whole
        .map(|(crd, (node, document, list))| {
            let is_it = node.text_at("metadata.name").is_none_or(|name| name == crd.name);
            is_it.then_some(Placed { crd, node, document, list })
        })
        .collect()
}

impl Placed<'_> {
    /// With its dash, if it is in a list.
    pub fn bytes(&self) -> Range<usize> {
        self.list
            .map_or(&self.node.bytes, |(list, position)| &list.children[position].bytes)
            .clone()
    }

    /// The CRD and what separates it from its neighbours, without what people put in it: comments,
    /// Helm actions and the `foreign` parts.
    pub fn our_bytes(&self, outline: &Outline, foreign: &[FieldPath]) -> Vec<Range<usize>> {
        let mut bytes = self.bytes();
        if let Some((list, position)) = self.list.filter(|(list, _)| list.is_flow()) {
            let before = position.checked_sub(1).map(|before| &list.children[before]);
            bytes.start = before.map_or(bytes.start, |item| item.bytes.end);
            bytes.end = list.children.get(position + 1).map_or(bytes.end, |item| item.bytes.start);
        }
        let mut theirs = outline.comments_in(bytes.clone()).to_vec();
        theirs.extend(outline.actions_in(bytes.clone()).iter().map(|action| action.bytes.clone()));
        let foreign = foreign.iter().filter_map(|path| self.node.child_at(path));
        theirs.extend(foreign.map(|part| part.bytes.clone()));
        theirs.sort_by_key(|bytes| bytes.start);

        let around = outline.documents.iter().skip(self.document).take(2);
        let mut ours: Vec<_> = around.map(|document| document.separator.clone()).collect();
        for own in theirs {
            ours.push(bytes.start..own.start.max(bytes.start));
            bytes.start = own.end.max(bytes.start);
        }
        ours.push(bytes.start.min(bytes.end)..bytes.end);
        ours
    }
}

/// Where the setting's header and footer stand around some CRDs. `None` for one that is missing.
/// One that is not set is empty, and at the start or the end of the file.
pub struct Frame {
    pub header: Option<Range<usize>>,
    pub footer: Option<Range<usize>>,
}

impl Frame {
    pub fn around(crds: Range<usize>, text: &str, setting: &Manifest) -> Self {
        let header = match trimmed(&setting.header) {
            "" => Some(0..0),
            header => lines_that_are(header, text).find(|found| found.end <= crds.start),
        };
        let footer = match trimmed(&setting.footer) {
            "" => Some(text.len()..text.len()),
            footer => lines_that_are(footer, text).filter(|found| found.start >= crds.end).last(),
        };
        Self { header, footer }
    }
}

pub fn trimmed(part: &Option<String>) -> &str {
    part.as_deref().unwrap_or_default().trim()
}

/// Each place where `wanted` stands on lines of its own.
pub fn lines_that_are(wanted: &str, text: &str) -> impl Iterator<Item = Range<usize>> {
    let found = text.match_indices(wanted).map(|(start, found)| start..start + found.len());
    found.filter(|bytes| {
        let before = text[..bytes.start].rsplit('\n').next().unwrap_or_default();
        let after = text[bytes.end..].split('\n').next().unwrap_or_default();
        before.trim().is_empty() && after.trim().is_empty()
    })
}
