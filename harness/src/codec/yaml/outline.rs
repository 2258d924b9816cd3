//! Which bytes of a text each document, key, comment and Helm action takes up, so that the text
//! can be edited in place.

use std::ops::Range;

use granit_parser::{Event, Parser, StrInput, StructureStyle};

use super::{
    Flaw,
    helm::{self, Kind},
    json, parse,
};
use crate::model::crd::{FieldPath, Step};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Syntax {
    Plain,
    /// Helm runs the text first.
    Template,
}

pub struct Outline<'a> {
    pub text: &'a str,
    pub documents: Vec<Document>,
    /// Those of the documents that were parsed.
    pub comments: Vec<Range<usize>>,
    /// Without escapes, which are part of a value.
    pub actions: Vec<helm::Action>,
}

pub struct Document {
    /// From its `---` to the next.
    pub bytes: Range<usize>,
    /// Its `---` and the line end after it. Empty if it has none.
    pub separator: Range<usize>,
    /// `None` if it was not asked for, or cannot be parsed.
    pub root: Option<Node>,
}

pub struct Node {
    /// From its first token to its last.
    pub bytes: Range<usize>,
    pub shape: Shape,
    pub children: Vec<Child>,
}

#[derive(PartialEq)]
pub enum Shape {
    Scalar(String),
    Mapping(Style),
    List(Style),
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Style {
    Block,
    /// In brackets, as JSON is.
    Flow,
}

/// An entry of a mapping, or an item of a list.
pub struct Child {
    /// Empty in a list.
    pub key: String,
    /// From its key or its dash to the end of its value.
    pub bytes: Range<usize>,
    pub value: Node,
}

pub struct IndentingAction<'a> {
    pub start: usize,
    pub code: &'a str,
    /// Of the lines that it prints.
    pub column: usize,
}

impl<'a> Outline<'a> {
    /// Only the documents that mention `word` are parsed: in a template, others may be no YAML.
    pub fn of(text: &'a str, syntax: Syntax, word: &str) -> Result<Self, Flaw> {
        let mut actions = match syntax {
            Syntax::Template => helm::actions(text)?,
            Syntax::Plain => Vec::new(),
        };
        let masked = helm::mask(text, &actions);
        actions.retain(|action| !matches!(action.kind, Kind::Escape(_)));
        let mut outline = Self { text, documents: Vec::new(), comments: Vec::new(), actions };
        let mut start = 0;
        while start < text.len() {
            let (length, source) = first_document(&masked[start..]);
            let mut builder = Builder::new(&source, start);
            let root = if source.contains(word) { builder.root() } else { None };
            if root.is_some() {
                outline.comments.extend(builder.comments);
            }
            let separator = ["---\n", "---"].into_iter().find(|mark| source.starts_with(mark));
            let separator = start..start + separator.map_or(0, str::len);
            outline.documents.push(Document { bytes: start..start + length, separator, root });
            start += length;
        }
        Ok(outline)
    }

    /// The actions whose `if`, `range` or the like is still open at this byte, outermost first.
    pub fn blocks_open_at(&self, offset: usize) -> Vec<usize> {
        let mut open = Vec::new();
        for action in self.actions.iter().take_while(|action| action.bytes.start < offset) {
            if matches!(action.kind, Kind::Else | Kind::End) {
                open.pop();
            }
            if matches!(action.kind, Kind::Else | Kind::Open) {
                open.push(action.bytes.start);
            }
        }
        open
    }

    pub fn actions_in(&self, bytes: Range<usize>) -> &[helm::Action] {
        let first = self.actions.partition_point(|action| action.bytes.start < bytes.start);
        let end = self.actions.partition_point(|action| action.bytes.start < bytes.end);
        &self.actions[first..end.max(first)]
    }

    pub fn comments_in(&self, bytes: Range<usize>) -> &[Range<usize>] {
        let first = self.comments.partition_point(|comment| comment.start < bytes.start);
        let end = self.comments.partition_point(|comment| comment.start < bytes.end);
        &self.comments[first..end.max(first)]
    }

    /// An indented action that prints, between the child and the next line of YAML.
    /// What it prints may belong to the child.
    pub fn printing_action_after(&self, child: &Child) -> Option<usize> {
        let mut end = child.bytes.end;
        for helm::Action { bytes, kind } in self.actions_in(end..self.text.len()) {
            let mut between = self.text[end..bytes.start].lines().map(str::trim);
            if !between.all(|line| line.is_empty() || line.starts_with('#')) {
                return None;
            }
            let is_indented =
                self.column(bytes.start) > 0 || self.text[bytes.clone()].contains("indent");
            if *kind == Kind::Output && is_indented {
                return Some(bytes.start);
            }
            end = bytes.end;
        }
        None
    }

    /// Those that print lines of their own within the child, or right after it, as
    /// `{{ toYaml . | nindent 4 }}` does.
    pub fn indenting_actions(&self, child: &Child) -> Vec<IndentingAction<'a>> {
        let end = self.printing_action_after(child).map_or(child.bytes.end, |start| start + 1);
        let indenting = |action: &helm::Action| {
            let code = &self.text[action.bytes.clone()];
            let mut numbers = code.rsplit_once("indent ")?.1.split(|c: char| !c.is_ascii_digit());
            let column = numbers.next()?.parse().ok()?;
            Some(IndentingAction { start: action.bytes.start, code, column })
        };
        self.actions_in(child.bytes.start..end).iter().filter_map(indenting).collect()
    }

    pub fn column(&self, offset: usize) -> usize {
        offset - self.line_start(offset)
    }

    pub fn line_start(&self, offset: usize) -> usize {
        self.text[..offset].rfind('\n').map_or(0, |line_end| line_end + 1)
    }

    /// Before the line's `\n`.
    pub fn line_end(&self, offset: usize) -> usize {
        self.text[offset..].find('\n').map_or(self.text.len(), |length| offset + length)
    }

    pub fn next_line(&self, offset: usize) -> usize {
        self.text.len().min(self.line_end(offset) + 1)
    }
}

impl Node {
    pub fn child(&self, key: &str) -> Option<&Child> {
        self.children.iter().rfind(|child| child.key == key)
    }

    pub fn child_at(&self, path: &FieldPath) -> Option<&Child> {
        let (mut node, mut found) = (self, None);
        for step in path.steps() {
            let Step::Field(key) = step else { return None };
            let child = node.child(key)?;
            (node, found) = (&child.value, Some(child));
        }
        found
    }

    /// The scalar at a dotted path.
    pub fn text_at(&self, path: &str) -> Option<&str> {
        match &self.child_at(&FieldPath::dotted(path))?.value.shape {
            Shape::Scalar(text) => Some(text),
            _ => None,
        }
    }

    pub fn is_flow(&self) -> bool {
        matches!(self.shape, Shape::Mapping(Style::Flow) | Shape::List(Style::Flow))
    }
}

/// The length of the first document, and its text in a form that the YAML parser takes.
fn first_document(text: &str) -> (usize, String) {
    if let Some(length) = json::length_of_first(text) {
        // YAML refuses JSON's tabs and surrogate pairs.
        let source = text[..length].replace('\t', " ").replace(r"\\", "xx").replace(r"\u", "xx");
        return (length, source);
    }
    let separators = text.match_indices("\n---").map(|(line_end, _)| line_end + 1);
    let is_a_separator =
        |start: &usize| text[start + "---".len()..].chars().next().is_none_or(char::is_whitespace);
    let length = separators.into_iter().find(is_a_separator).unwrap_or(text.len());
    (length, text[..length].to_owned())
}

/// Builds one document's nodes from the parser's events.
struct Builder<'a> {
    source: &'a str,
    events: Parser<'a, StrInput<'a>>,
    /// Where `source` starts in the whole text.
    base: usize,
    /// The end of the last token, in `source`.
    done: usize,
    comments: Vec<Range<usize>>,
}

impl<'a> Builder<'a> {
    fn new(source: &'a str, base: usize) -> Self {
        Self { source, events: parse::events(source), base, done: 0, comments: Vec::new() }
    }

    fn root(&mut self) -> Option<Node> {
        loop {
            let (event, bytes) = self.next()?;
            if !matches!(event, Event::StreamStart { .. } | Event::DocumentStart { .. }) {
                let root = self.node(event, bytes)?;
                self.pass(self.source.len());
                return Some(root);
            }
        }
    }

    fn next(&mut self) -> Option<(Event<'a>, Range<usize>)> {
        let (event, span) = self.events.next()?.ok()?;
        Some((event, span.byte_range()?))
    }

    fn node(&mut self, event: Event<'a>, bytes: Range<usize>) -> Option<Node> {
        let style = |style| if style == StructureStyle::Flow { Style::Flow } else { Style::Block };
        let shape = match event {
            Event::MappingStart { style: own, .. } => Shape::Mapping(style(own)),
            Event::SequenceStart { style: own, .. } => Shape::List(style(own)),
            Event::Scalar { value, .. } => Shape::Scalar(value.into_owned()),
            _ => Shape::Scalar(String::new()),
        };
        let mut node = Node { bytes: self.base + self.done..0, shape, children: Vec::new() };
        if matches!(node.shape, Shape::Scalar(_)) {
            node.bytes = self.token(bytes);
            return Some(node);
        }
        if node.is_flow() {
            node.bytes = self.token(bytes);
        }
        loop {
            let (event, bytes) = self.next()?;
            if matches!(event, Event::MappingEnd { .. } | Event::SequenceEnd { .. }) {
                if node.is_flow() {
                    self.token(bytes);
                } else {
                    node.bytes.start = node.children.first()?.bytes.start;
                }
                node.bytes.end = self.base + self.done;
                return Some(node);
            }
            node.children.push(self.child(&node.shape, event, bytes)?);
        }
    }

    fn child(&mut self, holder: &Shape, event: Event<'a>, bytes: Range<usize>) -> Option<Child> {
        let (key, start, value) = match holder {
            Shape::List(Style::Block) => {
                let dash = self.mark('-')?;
                (String::new(), dash, self.node(event, bytes)?)
            }
            Shape::List(Style::Flow) => {
                let item = self.node(event, bytes)?;
                (String::new(), item.bytes.start, item)
            }
            _ => {
                let Node { bytes, shape: Shape::Scalar(key), .. } = self.node(event, bytes)? else {
                    return None;
                };
                if self.source[self.done..].trim_start_matches(' ').starts_with(':') {
                    self.mark(':');
                }
                let (event, value_bytes) = self.next()?;
                (key, bytes.start, self.node(event, value_bytes)?)
            }
        };
        Some(Child { key, bytes: start..self.base + self.done, value })
    }

    /// Moves past a token, and returns its bytes in the whole text. An absent value has none.
    fn token(&mut self, bytes: Range<usize>) -> Range<usize> {
        let length = self.source.get(bytes.clone()).map_or(0, |token| token.trim_end().len());
        if length == 0 || bytes.start < self.done {
            return self.base + self.done..self.base + self.done;
        }
        self.pass(bytes.start);
        self.done += length;
        self.base + bytes.start..self.base + self.done
    }

    /// Moves past the next `-` or `:` that is in no comment, and returns where it is.
    fn mark(&mut self, mark: char) -> Option<usize> {
        let mut offset = self.done;
        loop {
            offset += self.source[offset..].find([mark, '#'])?;
            if self.source[offset..].starts_with(mark) {
                return Some(self.token(offset..offset + 1).start);
            }
            offset += self.source[offset..].find('\n')?;
        }
    }

    /// Between two tokens, every `#` starts a comment.
    fn pass(&mut self, end: usize) {
        for line in self.source[self.done..end].split_inclusive('\n') {
            let start = self.base + self.done;
            if let Some(hash) = line.find('#') {
                self.comments.push(start + hash..start + line.trim_end_matches('\n').len());
            }
            self.done += line.len();
        }
    }
}
