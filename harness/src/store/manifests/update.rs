//! Plans the edits that bring a manifest up to date: CRDs that change, go and come, and the frame.

use std::ops::Range;

use serde_yaml::Value as Ordered;

use super::{
    Contents, Reason, Refusal,
    layout::{self, Frame, Placed},
    respell,
    target::{Rendered, Target, Wanted},
    text,
};
use crate::{
    codec::yaml::{
        self,
        edit::{BesideAnAction, Editor, indented},
        helm::Kind,
        outline::{Node, Outline},
    },
    model::crd::{Crd, FieldPath},
    store::action::{Action, NotOurs, UserFile},
};

/// What becomes of one whole CRD in the file.
pub enum Fate {
    Current(Wanted),
    Stale(Wanted),
    /// With the parts of it that are not ours to remove.
    Dropped(Vec<FieldPath>),
    /// It is not this run's to judge: `ignore` names it, or its package is not selected.
    Untouched,
    /// It seems to be another project's.
    Foreign,
}

/// How much of a stale CRD is written anew, least first.
#[derive(Clone, Copy, PartialEq)]
pub enum EditDepth {
    /// The keys whose meaning differs.
    Meaning,
    /// In its versions, also the keys that are spelled differently. A keyword that said nothing
    /// beside `x-kubernetes-int-or-string` says something once that is gone.
    Spelling,
    /// For a CRD in which anchors or merge keys tie one key to another.
    WholeCrd,
}

pub struct Update<'a> {
    pub target: &'a Target<'a>,
    pub file: &'a UserFile,
    pub contents: &'a Contents,
    /// One for each whole CRD.
    pub fates: &'a [Fate],
}

impl Update<'_> {
    /// The action, and the text that it leaves.
    pub fn plan(&self, reach: EditDepth) -> Result<(Action, String), Refusal> {
        let unplaceable = || Refusal { line: 1, reason: Reason::Layout };
        let outline = &self.contents.outline(self.file.text()).ok_or_else(unplaceable)?;
        let placed = layout::place(self.contents, outline).ok_or_else(unplaceable)?;
        let crds: Vec<_> = placed.iter().zip(self.fates).collect();
        let editor = &mut Editor::new(outline, self.contents.syntax);
        let mut ours = Vec::new();
        for (placed, fate) in &crds {
            match fate {
                Fate::Stale(wanted) => {
                    self.rewrite(placed, wanted, reach, outline, editor)?;
                    // The file's own values are in `wanted`, so they are written again if need be.
                    ours.extend(placed.our_bytes(outline, &[]));
                }
                Fate::Dropped(foreign) => ours.extend(placed.our_bytes(outline, foreign)),
                Fate::Current(_) | Fate::Untouched | Fate::Foreign => {}
            }
        }
        drop_crds(&crds, outline, editor);

        let with_fate = |is_it: fn(&Fate) -> bool| {
            Vec::from_iter(crds.iter().filter(|(_, fate)| is_it(fate)).map(|(placed, _)| *placed))
        };
        // The CRDs that a new one goes after.
        let mut anchors = with_fate(|fate| !matches!(fate, Fate::Foreign | Fate::Untouched));
        if anchors.is_empty() {
            anchors = with_fate(|fate| matches!(fate, Fate::Untouched));
        }
        let span = anchors.first().zip(anchors.last()).map(|(a, b)| a.bytes().start..b.bytes().end);
        let frame = self.frame(span.clone());
        self.require_room_for(&frame, outline)?;
        if frame.header.is_none() {
            editor.insert_lines(0, &text::as_lines(&self.target.setting.header));
        }
        let new = self.new_crds()?;
        if !new.is_empty() {
            match anchors.last() {
                Some(last) if yaml::looks_like_json(outline.text) => {
                    ours.extend(self.add_to_json(last, &crds, &new, outline, editor))
                }
                _ => self.add_documents(span, &frame, &new, outline, editor)?,
            }
        }
        if frame.footer.is_none() {
            editor.insert_lines(outline.text.len(), &text::as_lines(&self.target.setting.footer));
        }

        let edited = self.file.edit(&ours, std::mem::take(&mut editor.splices));
        edited.map_err(|NotOurs { line }| Refusal { line, reason: Reason::NotOurs })
    }

    fn rewrite(
        &self,
        placed: &Placed,
        wanted: &Wanted,
        reach: EditDepth,
        outline: &Outline,
        editor: &mut Editor,
    ) -> Result<(), Refusal> {
        let (old, node, wanted) = (&placed.crd.document, placed.node, &wanted.merged.document);
        let mut new = respell::nearest(old, wanted);
        if reach != EditDepth::Meaning {
            new["spec"]["versions"] = wanted["spec"]["versions"].clone();
        }
        if yaml::looks_like_json(&outline.text[node.bytes.clone()]) {
            editor.splice(node.bytes.clone(), &self.json_in_place_of(node, &new, outline));
            return Ok(());
        }
        match reach {
            EditDepth::Meaning | EditDepth::Spelling if !node.is_flow() => {
                editor.update(node, old, &new).map_err(|BesideAnAction(offset)| Refusal {
                    line: self.file.line_at(offset),
                    reason: Reason::NotOurs,
                })?
            }
            _ => editor.replace(node.bytes.clone(), &new),
        }
        Ok(())
    }

    /// On one line if the node was, and otherwise indented as the node's line is.
    fn json_in_place_of(&self, node: &Node, new: &Ordered, outline: &Outline) -> String {
        let json = if outline.text[node.bytes.clone()].contains('\n') {
            let line = &outline.text[outline.line_start(node.bytes.start)..];
            indented(&text::json(&[new]), line.len() - line.trim_start().len())
        } else {
            serde_json::to_string(new).unwrap_or_default()
        };
        text::json_as(self.contents.syntax, json.trim())
    }

    fn new_crds(&self) -> Result<Vec<&Ordered>, Refusal> {
        let mut new = Vec::new();
        for Rendered { name, document } in &self.target.rendered {
            let is_it = |old: &&Crd| old.name == *name;
            if self.contents.whole_crds().any(|old| is_it(&old)) {
                continue;
            }
            if let Some(part) = self.contents.crds.iter().flatten().find(is_it) {
                let line = part.origin.as_ref().map_or(1, |origin| origin.location().line);
                return Err(Refusal { line, reason: Reason::PartialCrd(name.clone()) });
            }
            new.push(document);
        }
        Ok(new)
    }

    fn frame(&self, crds: Option<Range<usize>>) -> Frame {
        let text = self.file.text();
        // With no CRD between them, the header may end and the footer start anywhere.
        Frame::around(
            crds.unwrap_or(Range { start: text.len(), end: 0 }),
            text,
            self.target.setting,
        )
    }

    /// A header or footer with actions would change what the file's other actions and resources do.
    fn require_room_for(&self, frame: &Frame, outline: &Outline) -> Result<(), Refusal> {
        let setting = self.target.setting;
        let adds_actions = [(&frame.header, &setting.header), (&frame.footer, &setting.footer)]
            .iter()
            .any(|(found, part)| found.is_none() && layout::trimmed(part).contains("{{"));
        let is_in_a_crd = |offset: usize| {
            outline
                .documents
                .iter()
                .flat_map(|document| &document.root)
                .any(|root| root.bytes.contains(&offset))
        };
        let mut actions = outline.actions.iter().filter(|action| action.kind != Kind::Comment);
        let other = actions.find(|action| !is_in_a_crd(action.bytes.start));
        if adds_actions && (other.is_some() || self.contents.has_other_resources) {
            let line = other.map_or(1, |action| self.file.line_at(action.bytes.start));
            return Err(Refusal { line, reason: Reason::AnotherFrame });
        }
        Ok(())
    }

    /// After the last of our CRDs, within the frame, and under no other `if`.
    fn add_documents(
        &self,
        crds: Option<Range<usize>>,
        frame: &Frame,
        new: &[&Ordered],
        outline: &Outline,
        editor: &mut Editor,
    ) -> Result<(), Refusal> {
        let (text, header) = (outline.text, frame.header.clone().unwrap_or_default());
        if crds.is_none() {
            self.require_nothing_else(frame)?;
        }
        let after = crds.as_ref().map_or(header.end, |crds| crds.end);
        let mut places: Vec<_> =
            outline.documents.iter().map(|document| document.bytes.end).collect();
        places.push(text.len());
        let footer = layout::trimmed(&self.target.setting.footer);
        if !footer.is_empty() {
            places.extend(
                layout::lines_that_are(footer, text).map(|line| outline.line_start(line.start)),
            );
        }
        // `-}}` eats the line end before our `---`.
        let is_free = |place: &usize| {
            *place >= after
                && outline.blocks_open_at(*place) == outline.blocks_open_at(header.end)
                && (crds.is_none() || !text[..*place].trim_end().ends_with("-}}"))
        };
        let place = places.into_iter().filter(is_free).min();
        let line = self.file.line_at(after);
        let place = place.ok_or(Refusal { line, reason: Reason::NoPlaceForACrd })?;

        if crds.is_none() {
            editor.insert_lines(place, &self.target.body(new));
            return Ok(());
        }
        // `println!` after serde_yaml leaves an empty line behind each document.
        let gap = if text[..place].ends_with("\n\n") { "\n" } else { "" };
        let documents = new.iter().map(|crd| format!("---\n{}{gap}", editor.block(crd, 0)));
        editor.insert_lines(place, &documents.collect::<String>());
        Ok(())
    }

    /// A file that has something else, and no CRD of ours, was most likely named by mistake.
    fn require_nothing_else(&self, frame: &Frame) -> Result<(), Refusal> {
        let mut start = 0;
        for line in self.file.text().split_inclusive('\n') {
            let end = start + line.trim_end().len();
            let is_in_the_frame = [&frame.header, &frame.footer]
                .into_iter()
                .flatten()
                .any(|part| (part.start + 1..=part.end).contains(&end));
            if !is_in_the_frame && !["", "---"].contains(&line.trim()) && !line.starts_with('#') {
                return Err(Refusal {
                    line: self.file.line_at(start),
                    reason: Reason::NoCrdOfOurs,
                });
            }
            start += line.len();
        }
        Ok(())
    }

    /// Returns the bytes that are ours to replace.
    fn add_to_json(
        &self,
        last: &Placed,
        crds: &[(&Placed, &Fate)],
        new: &[&Ordered],
        outline: &Outline,
        editor: &mut Editor,
    ) -> Vec<Range<usize>> {
        let texts = new.iter().map(|crd| self.json_in_place_of(last.node, crd, outline));
        let mut texts: Vec<_> = texts.collect();
        let bytes = last.bytes();
        match (last.list, crds) {
            (Some((list, _)), _) => {
                let margin = &outline.text[outline.line_start(bytes.start)..bytes.start];
                let comma =
                    if margin.trim().is_empty() { format!(",\n{margin}") } else { ",".into() };
                let dropped = crds.iter().filter(|(placed, fate)| {
                    matches!(fate, Fate::Dropped(_)) && placed.document == last.document
                });
                if dropped.count() < list.children.len() {
                    texts.insert(0, String::new());
                }
                let end = list.children.last().map_or(bytes.end, |item| item.bytes.end);
                editor.splice(end..end, &texts.join(&comma));
                Vec::new()
            }
            // A file of one CRD becomes a `List`.
            (None, [(only, fate)]) if !self.contents.has_other_resources => {
                let mut foreign: &[FieldPath] = &[];
                let old = match fate {
                    Fate::Dropped(parts) => {
                        foreign = parts;
                        None
                    }
                    Fate::Stale(wanted) => {
                        Some(respell::nearest(&only.crd.document, &wanted.merged.document))
                    }
                    _ => yaml::parse_json(&outline.text[bytes.clone()]).ok(),
                };
                let all: Vec<_> = old.iter().chain(new.iter().copied()).collect();
                editor.splices.retain(|splice| !bytes.contains(&splice.bytes.start));
                editor.splice(
                    bytes,
                    text::json_as(self.contents.syntax, &text::json(&all)).trim_end(),
                );
                only.our_bytes(outline, foreign)
            }
            (None, _) => {
                editor.insert_lines(outline.next_line(bytes.end), &(texts.join("\n") + "\n"));
                Vec::new()
            }
        }
    }
}

fn drop_crds(crds: &[(&Placed, &Fate)], outline: &Outline, editor: &mut Editor) {
    let is_dropped = |node: &Node| {
        let mut dropped = crds.iter().filter(|(_, fate)| matches!(fate, Fate::Dropped(_)));
        dropped.any(|(placed, _)| placed.node.bytes == node.bytes)
    };
    // Whether every document so far was dropped, and the file did not open with `---`.
    let mut is_at_the_top =
        outline.documents.first().is_some_and(|document| document.separator.is_empty());
    for (index, (placed, fate)) in crds.iter().enumerate() {
        is_at_the_top &= matches!(fate, Fate::Dropped(_)) && placed.document == index;
        if !matches!(fate, Fate::Dropped(_)) {
            continue;
        }
        let (mut bytes, document) = (placed.bytes(), &outline.documents[placed.document]);
        match placed.list {
            // It takes the comma before it, or if nothing stays there, the one after it.
            Some((list, position)) if list.is_flow() => {
                let (before, after) = (&list.children[..position], list.children.get(position + 1));
                match before.last() {
                    Some(item) if !before.iter().all(|item| is_dropped(&item.value)) => {
                        bytes.start = item.bytes.end
                    }
                    _ => bytes.end = after.map_or(bytes.end, |item| item.bytes.start),
                }
                editor.splice(bytes, "");
            }
            Some(_) => editor.remove(bytes),
            None => {
                let (below, end) = (outline.next_line(bytes.end), document.bytes.end);
                editor.remove(bytes.clone());
                if below < end && outline.text[below..end].trim().is_empty() {
                    editor.splice(below..end, "");
                }
                // Its `---` goes too, unless that also sets something else apart.
                let rest = [document.separator.end..bytes.start, bytes.end..end];
                let is_alone = rest.into_iter().all(|rest| outline.text[rest].trim().is_empty());
                let next = crds.get(index + 1).filter(|(next, _)| next.document == index + 1);
                let prints = outline
                    .actions_in(document.bytes.clone())
                    .iter()
                    .any(|action| action.kind == Kind::Output);
                match next {
                    Some((next, _)) if is_at_the_top && !prints => {
                        editor.splice(outline.documents[next.document].separator.clone(), "")
                    }
                    _ if is_alone => editor.splice(document.separator.clone(), ""),
                    _ => {}
                }
            }
        }
    }
}
