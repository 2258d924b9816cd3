//! Changes the values in a text, and leaves its comments and its layout as they are.
//!
//! It goes down to the keys and items that differ. To raise `maxLength` in
//!
//! ```yaml
//! # do not rename
//! name:
//!   maxLength: 10 # as in the database
//!   type: string
//! ```
//!
//! it replaces `maxLength: 10`, and no other byte.

use std::{
    collections::{HashMap, VecDeque},
    ops::Range,
};

use serde_json::Value;
use serde_yaml::Value as Ordered;

use super::outline::{Child, IndentingAction, Node, Outline, Shape, Style, Syntax};
use crate::{codec::saved::Splice, model::crd::canonical_numbers};

pub struct Editor<'a> {
    outline: &'a Outline<'a>,
    syntax: Syntax,
    pub splices: Vec<Splice>,
}

/// The byte at which a change would alter what a Helm action does.
pub struct BesideAnAction(pub usize);

type Edited = Result<(), BesideAnAction>;

impl<'a> Editor<'a> {
    pub fn new(outline: &'a Outline<'a>, syntax: Syntax) -> Self {
        Self { outline, syntax, splices: Vec::new() }
    }

    /// Turns a block mapping that reads as `old` into one that reads as `new`.
    pub fn update(&mut self, mapping: &Node, old: &Value, new: &Ordered) -> Edited {
        let first = mapping.bytes.start;
        let mut last_kept: Option<&Child> = None;
        for (key, value) in new.as_mapping().into_iter().flatten() {
            let name = key.as_str().unwrap_or_default();
            match mapping.child(name) {
                Some(child) => {
                    self.change(mapping, child, &old[name], value, &entry(key, value))?;
                    last_kept = Some(child);
                }
                // A merge key may have brought it in.
                None if old.get(name).is_some_and(|old| *old == as_json(value)) => {}
                None => self.insert(first, last_kept, &entry(key, value)),
            }
        }
        let is_gone =
            |child: &Child| old.get(&child.key).is_some() && new.get(&child.key).is_none();
        self.remove_children(mapping, &Vec::from_iter(mapping.children.iter().map(is_gone)))
    }

    fn update_list(&mut self, list: &Node, old: &[Value], new: &[Ordered]) -> Edited {
        let mut positions: HashMap<_, VecDeque<_>> = HashMap::new();
        for (position, item) in old.iter().enumerate() {
            positions.entry(identity(item)).or_default().push_back(position);
        }
        let (mut is_gone, mut last_kept) = (vec![true; old.len()], None);
        for item in new {
            let alone = Ordered::Sequence(vec![item.clone()]);
            let mut namesakes = positions.get_mut(&identity(&as_json(item)));
            let mut unused = std::iter::from_fn(|| namesakes.as_mut()?.pop_front());
            match unused.find(|position| Some(*position) > last_kept) {
                Some(position) => {
                    self.change(list, &list.children[position], &old[position], item, &alone)?;
                    (is_gone[position], last_kept) = (false, Some(position));
                }
                None => {
                    let after = last_kept.map(|position| &list.children[position]);
                    self.insert(list.bytes.start, after, &alone);
                }
            }
        }
        self.remove_children(list, &is_gone)
    }

    /// `whole` is the child with its new value, as a mapping or a list of one.
    fn change(
        &mut self,
        holder: &Node,
        child: &Child,
        old: &Value,
        new: &Ordered,
        whole: &Ordered,
    ) -> Edited {
        let node = &child.value;
        match (&node.shape, old, new) {
            _ if *old == as_json(new) => Ok(()),
            (Shape::Mapping(Style::Block), _, Ordered::Mapping(fields)) if !fields.is_empty() => {
                if fields.keys().filter_map(Ordered::as_str).any(|key| old.get(key).is_none()) {
                    let column = self.outline.column(node.bytes.start);
                    self.require_room_for_an_entry(holder, child, column)?;
                }
                self.update(node, old, new)
            }
            (Shape::Scalar(_), Value::Null, Ordered::Mapping(_)) => {
                let Some(column) = self.column_of_optional_entries(child) else {
                    return self.replace_child(holder, child, whole);
                };
                self.require_room_for_an_entry(holder, child, column)?;
                let below_the_key = self.outline.next_line(child.bytes.end);
                self.insert_lines(below_the_key, &self.block(new, column));
                Ok(())
            }
            (Shape::List(Style::Block), Value::Array(old), Ordered::Sequence(new))
                if !new.is_empty() && old.len() == node.children.len() =>
            {
                self.update_list(node, old, new)
            }
            _ => self.replace_child(holder, child, whole),
        }
    }

    /// Under an `if` of the mapping's own, the entry would come and go. And a named template may
    /// print the same key, which strict readers of YAML refuse. `column` is that of its entries.
    fn require_room_for_an_entry(&self, holder: &Node, mapping: &Child, column: usize) -> Edited {
        let calls_a_template = |action: &IndentingAction| {
            action.column == column
                && ["include ", "template ", "tpl "].iter().any(|call| action.code.contains(call))
        };
        let call = self.outline.indenting_actions(mapping).into_iter().find(calls_a_template);
        match self.condition_of(holder, mapping).or(call.map(|action| action.start)) {
            Some(action) => Err(BesideAnAction(action)),
            None => Ok(()),
        }
    }

    /// For a key whose only entries come from a `with` or an `if` below it. Without such a guard,
    /// `toYaml` prints `{}` for no entries, and nothing can stand beside that.
    fn column_of_optional_entries(&self, child: &Child) -> Option<usize> {
        let outline = self.outline;
        let action = outline.indenting_actions(child).into_iter().next()?;
        let is_guarded = outline.blocks_open_at(action.start)
            != outline.blocks_open_at(outline.next_line(child.bytes.end));
        is_guarded.then_some(action.column)
    }

    fn replace_child(&mut self, holder: &Node, child: &Child, whole: &Ordered) -> Edited {
        self.require_no_action_depends_on(holder, child)?;
        self.replace(child.bytes.clone(), whole);
        Ok(())
    }

    /// Writes a value in block style over these bytes. Their comments stay.
    pub fn replace(&mut self, bytes: Range<usize>, value: &Ordered) {
        let text = self.block(value, self.outline.column(bytes.start));
        let (first_line, rest) = text.trim_start_matches(' ').split_once('\n').unwrap_or_default();
        let line_end = self.outline.line_end(bytes.start);
        let comment = self.outline.comments_in(bytes.start..line_end).first();
        let content = &self.outline.text[..comment.map_or(line_end, |comment| comment.start)];
        self.splice(bytes.start..content.trim_end().len(), first_line);

        let second_line = self.outline.next_line(bytes.start);
        self.insert_lines(second_line, rest);
        if second_line < bytes.end {
            self.remove_lines(second_line..self.outline.next_line(bytes.end), bytes.start);
        }
    }

    /// Adds a child to the mapping or list that starts at `first`.
    fn insert(&mut self, first: usize, after: Option<&Child>, child: &Ordered) {
        let text = self.block(child, self.outline.column(first));
        // Past an action, it might land inside an `if`, or among the lines that the action prints.
        let is_clear = |child: &&Child| {
            let end = self.outline.next_line(child.bytes.end);
            self.outline.actions_in(self.top_of(first)..end).is_empty()
                && self.outline.printing_action_after(child).is_none()
        };
        match after.filter(is_clear) {
            Some(child) => self.insert_lines(self.outline.next_line(child.bytes.end), &text),
            None if self.follows_a_dash(first) => {
                let indentation = " ".repeat(self.outline.column(first));
                self.splice(first..first, &(text.trim_start().to_owned() + &indentation));
            }
            None => self.insert_lines(self.top_of(first), &text),
        }
    }

    pub fn insert_lines(&mut self, offset: usize, lines: &str) {
        let before = &self.outline.text[..offset];
        if before.is_empty() || before.ends_with('\n') || lines.is_empty() {
            self.splice(offset..offset, lines);
        } else {
            self.splice(offset..offset, &format!("\n{}", lines.trim_end_matches('\n')));
        }
    }

    fn remove_children(&mut self, holder: &Node, is_gone: &[bool]) -> Edited {
        let mut start_of_the_line_is_free = self.follows_a_dash(holder.bytes.start);
        for (position, child) in holder.children.iter().enumerate() {
            if !is_gone[position] {
                start_of_the_line_is_free = false;
                continue;
            }
            // An action prints more entries, which still need the key above them.
            if child.value.shape == Shape::Mapping(Style::Block)
                && !self.outline.indenting_actions(child).is_empty()
            {
                self.remove_children(&child.value, &vec![true; child.value.children.len()])?;
                continue;
            }
            self.require_no_action_depends_on(holder, child)?;
            // The next child moves up beside the dash, unless a comment is in its way.
            let up_to_the_next = holder.children.get(position + 1).map(|next| next.bytes.start);
            match up_to_the_next.map(|next| child.bytes.start..next) {
                Some(bytes)
                    if start_of_the_line_is_free
                        && self.outline.comments_in(bytes.clone()).is_empty() =>
                {
                    self.splice(bytes, "")
                }
                _ if start_of_the_line_is_free => {
                    let end = self.outline.line_end(child.bytes.end);
                    self.remove_lines(child.bytes.start..end, child.bytes.start);
                    start_of_the_line_is_free = false;
                }
                _ => self.remove(child.bytes.clone()),
            }
        }
        Ok(())
    }

    /// Removes the lines that these bytes are on. Their comments stay.
    pub fn remove(&mut self, bytes: Range<usize>) {
        let lines = self.outline.line_start(bytes.start)..self.outline.next_line(bytes.end);
        self.remove_lines(lines, bytes.start);
    }

    /// A comment at the end of a line gets the line to itself, in the column of `anchor`.
    fn remove_lines(&mut self, lines: Range<usize>, anchor: usize) {
        let mut start = lines.start;
        for comment in self.outline.comments_in(lines.clone()) {
            let line_start = self.outline.line_start(comment.start).max(start);
            if self.outline.text[line_start..comment.start].trim().is_empty() {
                self.splice(start..line_start, "");
            } else {
                self.splice(start..comment.start, &" ".repeat(self.outline.column(anchor)));
            }
            start = self.outline.next_line(comment.end).min(lines.end);
        }
        self.splice(start..lines.end, "");
    }

    /// A child under an `if` of its own is somebody's work, and so is a key whose value an action
    /// goes on to print.
    fn require_no_action_depends_on(&self, holder: &Node, child: &Child) -> Edited {
        let may_go_on =
            child.value.bytes.is_empty() || !matches!(child.value.shape, Shape::Scalar(_));
        let printing = self.outline.printing_action_after(child).filter(|_| may_go_on);
        match self.condition_of(holder, child).or(printing) {
            Some(action) => Err(BesideAnAction(action)),
            None => Ok(()),
        }
    }

    /// The `if` or the like that governs the child, and not the whole of its holder.
    fn condition_of(&self, holder: &Node, child: &Child) -> Option<usize> {
        let outside = self.outline.blocks_open_at(self.top_of(holder.bytes.start));
        let own_block = self.outline.blocks_open_at(child.bytes.start).into_iter().last();
        let is_at_the_top = self.outline.column(child.bytes.start) == 0;
        own_block.filter(|block| !outside.contains(block) && !is_at_the_top)
    }

    /// The start of the comments and actions that stand right above a mapping or a list.
    fn top_of(&self, first: usize) -> usize {
        let mut top = self.outline.line_start(first);
        while top > 0 && self.outline.column(first) > 0 && !self.follows_a_dash(first) {
            let above = self.outline.line_start(top - 1);
            let line = self.outline.text[above..top].trim_start();
            if !line.is_empty() && !line.starts_with('#') && !line.starts_with("{{") {
                break;
            }
            top = above;
        }
        top
    }

    fn follows_a_dash(&self, offset: usize) -> bool {
        self.outline.text[self.outline.line_start(offset)..offset].trim_end().ends_with('-')
    }

    pub fn block(&self, value: &Ordered, column: usize) -> String {
        indented(&super::write_as(self.syntax, value), column)
    }

    pub fn splice(&mut self, bytes: Range<usize>, text: &str) {
        if !bytes.is_empty() || !text.is_empty() {
            self.splices.push(Splice { bytes, text: text.to_owned() });
        }
    }
}

pub fn indented(text: &str, column: usize) -> String {
    let indent = |line: &str| match line {
        "\n" => line.to_owned(),
        _ => format!("{:column$}{line}", ""),
    };
    text.split_inclusive('\n').map(indent).collect()
}

fn entry(key: &Ordered, value: &Ordered) -> Ordered {
    Ordered::Mapping([(key.clone(), value.clone())].into_iter().collect())
}

/// As it reads once it is written.
pub fn as_json(value: &Ordered) -> Value {
    let mut json = serde_json::to_value(value).unwrap_or_default();
    canonical_numbers(&mut json);
    json
}

/// Versions and printer columns stay the same item while their name does.
fn identity(item: &Value) -> String {
    item.get("name").unwrap_or(item).to_string()
}
