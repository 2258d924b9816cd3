//! Edits a manifest that has more in it than we would write: other resources, Helm actions, or
//! parts to keep. Only the keys that differ are replaced.

use std::ops::Range;

use serde_json::Value;
use serde_yaml::Value as Ordered;

use super::{
    Loss, OnDisk,
    target::{Target, Wanted},
    text,
};
use crate::{
    codec::yaml::outline::{Block, Outline},
    model::crd::{Crd, FieldPath, NodeId},
};

/// `is_dropped` says which of the file's CRDs are to go.
pub fn edit(
    target: &Target,
    on_disk: &OnDisk,
    is_dropped: impl Fn(&Crd) -> bool,
) -> Result<String, Loss> {
    let outline = if target.is_template() || on_disk.has_helm_actions {
        Outline::of_template(&on_disk.text).ok_or(Loss::Structure)?
    } else {
        Outline::of_yaml(&on_disk.text)
    };
    let documents = outline.documents();
    let mut editor = Editor { target, outline, edits: Vec::new() };
    let lines: Vec<_> = on_disk.text.lines().collect();
    let mut end_of_ours = None;
    for crd in on_disk.readable_crds() {
        let wanted = target.wanted_crd(&crd.name);
        if wanted.is_none() && !is_dropped(crd) {
            continue;
        }
        let origin = crd
            .origin
            .as_ref()
            .filter(|origin| origin.node == NodeId::ROOT)
            .ok_or(Loss::Structure)?;
        let document =
            documents.iter().find(|lines| origin.first_line <= lines.end).ok_or(Loss::Structure)?;
        let blocks = editor.outline.blocks(document.clone()).ok_or(Loss::Structure)?;
        let own = blocks
            .first()
            .zip(blocks.last())
            .map(|(first, last)| first.lines.start..last.lines.end)
            .ok_or(Loss::Structure)?;
        end_of_ours = Some(own.end);
        match wanted {
            Some(Wanted { crd: new, document }) => {
                editor.mapping(
                    &blocks,
                    own.start,
                    &FieldPath::root(),
                    [&crd.normal, &new.normal],
                    document,
                )?;
            }
            // Its `---` goes with it, unless something else stands between them.
            None => editor.replace(
                if own.start == document.start { own.start.saturating_sub(1) } else { own.start }
                    ..own.end,
                String::new(),
            )?,
        }
    }
    let end = end_of_ours.unwrap_or(lines.len());
    for document in text::new_to(on_disk, target) {
        editor.edits.push((end..end, format!("---\n{}", text::yaml(target, document))));
    }

    editor.edits.sort_by_key(|(lines, _)| (lines.start, lines.end));
    let copy =
        |range: Range<usize>| String::from_iter(lines[range].iter().flat_map(|line| [*line, "\n"]));
    let (mut text, mut copied) = (String::new(), 0);
    for (range, replacement) in editor.edits {
        text += &(copy(copied..range.start) + &replacement);
        copied = range.end;
    }
    Ok(text + &copy(copied..lines.len()))
}

struct Editor<'a> {
    target: &'a Target<'a>,
    outline: Outline,
    /// Lines, and what takes their place.
    edits: Vec<(Range<usize>, String)>,
}

impl Editor<'_> {
    /// `old` and `new` are in normal form and without what is kept.
    /// `start` is the line after the mapping's own key.
    fn mapping(
        &mut self,
        blocks: &[Block],
        start: usize,
        path: &FieldPath,
        [old, new]: [&Value; 2],
        fresh: &Ordered,
    ) -> Result<(), Loss> {
        for block in blocks.iter().filter(|block| old[&block.key] != new[&block.key]) {
            let (key, path) = (&block.key, path.field(&block.key));
            let holds_a_kept_part =
                self.target.setting.keep.iter().any(|kept| kept.starts_with(&path));
            let is_worth_entering = holds_a_kept_part || path.steps().len() == 1;
            match self.outline.children(block).filter(|it| is_worth_entering && !it.is_empty()) {
                Some(children) => self.mapping(
                    &children,
                    block.lines.start + 1,
                    &path,
                    [&old[key], &new[key]],
                    &fresh[key],
                )?,
                None if holds_a_kept_part => return Err(Loss::Structure),
                None => self.replace(block.lines.clone(), self.entry(key, fresh, block.indent))?,
            }
        }

        let is_missing =
            |key: &&String| old[*key] != new[*key] && blocks.iter().all(|block| block.key != **key);
        for key in new.as_object().into_iter().flat_map(|fields| fields.keys()).filter(is_missing) {
            // Past an action, the key might land inside an `if`.
            let before = blocks.iter().take_while(|block| {
                block.key < *key && !self.outline.has_actions(start..block.lines.end)
            });
            let line = before.last().map_or(start, |block| block.lines.end);
            self.edits.push((line..line, self.entry(key, fresh, blocks[0].indent)));
        }
        Ok(())
    }

    fn replace(&mut self, lines: Range<usize>, text: String) -> Result<(), Loss> {
        if self.outline.has_actions(lines.clone()) {
            return Err(Loss::HelmActions);
        }
        self.edits.push((lines, text));
        Ok(())
    }

    /// Empty if the mapping has no such key.
    fn entry(&self, key: &str, mapping: &Ordered, indent: usize) -> String {
        let Some(value) = mapping.get(key) else { return String::new() };
        let text = text::yaml(
            self.target,
            &Ordered::Mapping([(key.into(), value.clone())].into_iter().collect()),
        );
        text.lines()
            .map(
                |line| {
                    if line.is_empty() {
                        "\n".to_owned()
                    } else {
                        format!("{:indent$}{line}\n", "")
                    }
                },
            )
            .collect()
    }
}
