//! Which lines of a block-style file each document and key takes up, so that it can be edited in
//! place.

use std::ops::Range;

use super::helm::{self, ACTION};
use crate::model::crd::{FieldPath, Step};

pub struct Outline {
    /// With a mark for each Helm action, if the file is a template.
    lines: Vec<String>,
}

/// A key and its value. The comments and Helm actions that follow it are no part of it.
pub struct Block {
    pub key: String,
    pub lines: Range<usize>,
    pub indent: usize,
    /// Whether its value starts on the key's own line.
    is_inline: bool,
}

impl Outline {
    pub fn of_yaml(text: &str) -> Self {
        Self { lines: text.lines().map(str::to_owned).collect() }
    }

    /// `None` if an action is never closed.
    pub fn of_template(text: &str) -> Option<Self> {
        Some(Self::of_yaml(&helm::mark_actions(text).ok()?))
    }

    /// Each starts after its `---`.
    pub fn documents(&self) -> Vec<Range<usize>> {
        let breaks = (0..self.lines.len()).filter(|number| self.lines[*number].starts_with("---"));
        let mut start = 0;
        breaks
            .chain([self.lines.len()])
            .map(|end| std::mem::replace(&mut start, end + 1)..end)
            .collect()
    }

    /// `None` unless the lines are a mapping with a key to a line.
    pub fn blocks(&self, lines: Range<usize>) -> Option<Vec<Block>> {
        let mut blocks: Vec<Block> = Vec::new();
        for number in lines {
            let line = self.lines[number].as_str();
            let (body, indent) = (line.trim(), line.len() - line.trim_start().len());
            match blocks.last_mut() {
                _ if body.is_empty() => {}
                Some(open)
                    if indent > open.indent
                        || (indent == open.indent && (body == "-" || body.starts_with("- "))) =>
                {
                    open.lines.end = number + 1;
                }
                _ if self.is_filler(number) => {}
                Some(open) if indent < open.indent => return None,
                _ => {
                    let (key, value) = split_key(body)?;
                    let is_inline = !value.is_empty() && !value.starts_with('#');
                    blocks.push(Block {
                        key: key.to_owned(),
                        lines: number..number + 1,
                        indent,
                        is_inline,
                    });
                }
            }
        }
        Some(blocks)
    }

    pub fn children(&self, block: &Block) -> Option<Vec<Block>> {
        if block.is_inline {
            return None;
        }
        self.blocks(block.lines.start + 1..block.lines.end)
    }

    pub fn has_actions(&self, lines: Range<usize>) -> bool {
        self.lines[lines].iter().any(|line| line.contains(ACTION))
    }

    fn is_filler(&self, number: usize) -> bool {
        let line = self.lines[number].trim();
        line.is_empty() || line.starts_with('#') || helm::is_bare_action(line)
    }

    /// Whether some document has an action in its value at `path`.
    pub fn is_templated(&self, path: &FieldPath) -> bool {
        self.blocks_at(path).into_iter().any(|block| self.has_actions(block.lines))
    }

    /// The lines of the value at `path` in each document, with the actions that wrap it.
    pub fn lines_at(&self, path: &FieldPath) -> Vec<Range<usize>> {
        let is_filler = |number: &usize| self.is_filler(*number);
        let widen = |Block { lines, .. }| {
            let above = (0..lines.start).rev().take_while(is_filler).last();
            let below = (lines.end..self.lines.len()).take_while(is_filler).last();
            above.unwrap_or(lines.start)..below.map_or(lines.end, |last| last + 1)
        };
        self.blocks_at(path).into_iter().map(widen).collect()
    }

    fn blocks_at(&self, path: &FieldPath) -> Vec<Block> {
        let mut blocks: Vec<Block> =
            self.documents().into_iter().filter_map(|lines| self.blocks(lines)).flatten().collect();
        for (depth, step) in path.steps().iter().enumerate() {
            if depth > 0 {
                blocks = blocks.iter().filter_map(|block| self.children(block)).flatten().collect();
            }
            blocks.retain(|block| matches!(step, Step::Field(name) if *name == block.key));
        }
        blocks
    }
}

fn split_key(line: &str) -> Option<(&str, &str)> {
    if line.starts_with(['{', '[', '-', '&', '*', '?']) {
        return None;
    }
    let (key, value) = line.split_once(": ").or_else(|| Some((line.strip_suffix(':')?, "")))?;
    Some((key.trim_matches(['"', '\'']), value.trim()))
}
