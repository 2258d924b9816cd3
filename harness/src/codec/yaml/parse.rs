//! Builds values from the parser's events: aliases, merge keys and YAML 1.1 scalars, as kubectl has
//! them.

use std::{
    borrow::Cow,
    collections::{HashMap, HashSet},
};

use granit_parser::{Event, Parser, ScalarStyle, ScanError, StrInput, Tag};
use serde_json::{Map, Value};

use super::{
    Document, Flaw, diagnose,
    limits::{self, MAX_DEPTH, Size},
    scalar::{self, Plain},
};
use crate::model::crd::{Layout, NodeId};

pub fn events(text: &str) -> Parser<'_, StrInput<'_>> {
    let options = granit_parser::options! {
        block_scalar_eof_without_line_feed: true,
        // Our own limit comes first, and has the better message.
        flow_nesting_limit: 2 * MAX_DEPTH,
        block_nesting_limit: 2 * MAX_DEPTH,
    };
    Parser::new_from_str_with_options(text, options)
}

pub fn read(text: &str, take: &mut impl FnMut(Document) -> Result<(), Flaw>) -> Result<(), Flaw> {
    let mut events = events(text);
    while let Some(event) = events.next() {
        if let (Event::DocumentStart { .. }, _) =
            event.map_err(|error| syntax_flaw(&error, text))?
        {
            let mut builder = Builder { events: &mut events, text, state: State::default() };
            let (event, first_line) = builder.next()?;
            let value = builder.value(event, first_line, NodeId::ROOT, 0)?;
            take(Document { value, first_line, layout: builder.state.layout })?;
        }
    }
    Ok(())
}

struct Builder<'a, 'text> {
    events: &'a mut Parser<'text, StrInput<'text>>,
    text: &'text str,
    state: State,
}

#[derive(Default)]
struct State {
    layout: Layout,
    anchors: HashMap<usize, (Value, Size)>,
    size: Size,
    aliased: Size,
}

impl<'text> Builder<'_, 'text> {
    fn next(&mut self) -> Result<(Event<'text>, usize), Flaw> {
        match self.events.next() {
            Some(Ok((event, span))) => Ok((event, span.start.line())),
            Some(Err(error)) => Err(syntax_flaw(&error, self.text)),
            None => Err(truncated(self.text.lines().count(), "the document never ends")),
        }
    }

    fn value(
        &mut self,
        event: Event<'text>,
        line: usize,
        node: NodeId,
        depth: usize,
    ) -> Result<Value, Flaw> {
        if depth > MAX_DEPTH {
            return Err(limits::too_deep(line));
        }
        if let Some(excess) = self.state.size.excess() {
            return Err(limits::too_large(line, excess));
        }
        let before = self.state.size;
        self.state.size.values += 1;
        let (value, anchor) = match event {
            Event::Scalar { value, style, anchor_id, tag, .. } => {
                self.state.size.text_bytes += value.len();
                let (value, bare_word) = scalar(value, style, tag.as_deref(), line)?;
                self.state.layout.bare_words.extend(bare_word.map(|word| (node, word)));
                (value, anchor_id)
            }
            Event::SequenceStart { anchor_id, .. } => (self.sequence(node, depth)?, anchor_id),
            Event::MappingStart { anchor_id, .. } => (self.mapping(node, depth)?, anchor_id),
            Event::Alias { anchor_id, .. } => return self.alias(anchor_id, line, depth),
            _ => (Value::Null, 0),
        };
        if anchor != 0 {
            let size = self.state.size.since(before);
            self.state.aliased.add(size);
            self.state.aliased.check_aliased(line)?;
            self.state.anchors.insert(anchor, (value.clone(), size));
        }
        Ok(value)
    }

    fn alias(&mut self, anchor: usize, line: usize, depth: usize) -> Result<Value, Flaw> {
        let Some((value, size)) = self.state.anchors.get(&anchor) else {
            return Err(Flaw::new(
                line,
                "an alias refers to the node that holds it",
                "remove the cycle",
            ));
        };
        self.state.size.add(*size);
        self.state.aliased.add(*size);
        self.state.aliased.check_aliased(line)?;
        if depth + height(value) > MAX_DEPTH {
            return Err(limits::too_deep(line));
        }
        Ok(value.clone())
    }

    fn sequence(&mut self, node: NodeId, depth: usize) -> Result<Value, Flaw> {
        self.state.size.collections += 1;
        let mut items = Vec::new();
        loop {
            let (event, line) = self.next()?;
            if matches!(event, Event::SequenceEnd { .. }) {
                return Ok(Value::Array(items));
            }
            let node = node.index(items.len());
            self.state.layout.lines.push((node, line));
            items.push(self.value(event, line, node, depth + 1)?);
        }
    }

    fn mapping(&mut self, node: NodeId, depth: usize) -> Result<Value, Flaw> {
        self.state.size.collections += 1;
        let (mut fields, mut top_level_keys) = (Map::new(), HashSet::new());
        loop {
            let (event, line) = self.next()?;
            if matches!(event, Event::MappingEnd { .. }) {
                return Ok(Value::Object(fields));
            }
            let is_merge = matches!(event.scalar(), Some(("<<", ScalarStyle::Plain { .. })));
            let key = self.key(event, line, node, depth)?;
            // kubectl would keep only the last, and so drop a whole object of two joined files.
            if depth == 0 && !is_merge && !top_level_keys.insert(key.clone()) {
                let next_step = "put `---` between two documents, or remove one of the two keys";
                return Err(Flaw::new(
                    line,
                    format!("the top-level key `{key}` is repeated"),
                    next_step,
                ));
            }
            let node = node.key(&key);
            self.state.layout.lines.push((node, line));
            let (event, value_line) = self.next()?;
            let value = self.value(event, value_line, node, depth + 1)?;
            if is_merge {
                merge(&mut fields, value, line)?;
            } else {
                fields.insert(key, value);
            }
        }
    }

    fn key(
        &mut self,
        event: Event<'text>,
        line: usize,
        parent: NodeId,
        depth: usize,
    ) -> Result<String, Flaw> {
        if let Some((word, ScalarStyle::Plain { .. })) = event.scalar()
            && word.starts_with(diagnose::is_a_false_space)
        {
            return Err(diagnose::false_space(line));
        }
        let bare_words = self.state.layout.bare_words.len();
        let key = match self.value(event, line, parent, depth + 1)? {
            Value::String(text) => text,
            scalar @ (Value::Bool(_) | Value::Number(_)) => scalar.to_string(),
            Value::Null => return Err(Flaw::new(line, "a key is null", "put the key in quotes")),
            _ => {
                return Err(Flaw::new(
                    line,
                    "a key is a list or a mapping",
                    "put text that starts with `{` in quotes",
                ));
            }
        };
        if let Some((node, _)) = self.state.layout.bare_words.get_mut(bare_words) {
            *node = parent.key(&key);
        }
        Ok(key)
    }
}

/// The value, and the word as written if it is a boolean only in YAML 1.1.
fn scalar(
    word: Cow<str>,
    style: ScalarStyle,
    tag: Option<&Tag>,
    line: usize,
) -> Result<(Value, Option<String>), Flaw> {
    let resolves = match tag {
        Some(tag) => matches!(tag.core_suffix(), Some("int" | "float" | "bool" | "null")),
        None => matches!(style, ScalarStyle::Plain { .. }),
    };
    match if resolves { scalar::resolve(&word) } else { Plain::Text } {
        Plain::Text => Ok((Value::String(word.into_owned()), None)),
        Plain::Value(value) => {
            let surprising = value.is_boolean() && word.len() < "true".len();
            Ok((value, surprising.then(|| word.into_owned())))
        }
        Plain::NotFinite => {
            Err(Flaw::new(line, format!("`{word}` is not a JSON number"), "put it in quotes"))
        }
    }
}

/// A merge overrides the keys before it, and the first of several sources wins.
fn merge(fields: &mut Map<String, Value>, source: Value, line: usize) -> Result<(), Flaw> {
    match source {
        Value::Object(source) => {
            fields.extend(source);
            Ok(())
        }
        Value::Array(sources) => {
            sources.into_iter().rev().try_for_each(|source| merge(fields, source, line))
        }
        _ => Err(Flaw::new(
            line,
            "`<<` merges something that is not a mapping",
            "put `<<` in quotes if it is a key",
        )),
    }
}

fn height(value: &Value) -> usize {
    match value {
        Value::Array(items) => 1 + items.iter().map(height).max().unwrap_or(0),
        Value::Object(fields) => 1 + fields.values().map(height).max().unwrap_or(0),
        _ => 0,
    }
}

fn syntax_flaw(error: &ScanError, text: &str) -> Flaw {
    let (line, cause) = (error.marker().line(), error.info());
    // The parser may point at the start of the value that the tab interrupts.
    let mut nearby = (1..).zip(text.lines()).skip(line.saturating_sub(1)).take(2);
    if let Some((line, _)) = nearby.find(|(_, text)| text.trim_start_matches(' ').starts_with('\t'))
    {
        Flaw::new(line, "a tab is used as indentation", "indent with spaces")
    } else if let Some(flaw) = diagnose::false_space_near(line, text) {
        flaw
    } else if cause.contains("recursion") || cause.contains("nesting") {
        limits::too_deep(line)
    } else if line >= text.lines().count() && (!text.ends_with('\n') || cause.contains("unclosed"))
    {
        truncated(line, &cause)
    } else {
        Flaw::new(
            line,
            format!("not valid YAML: {cause}"),
            "correct the syntax at or just above that line",
        )
    }
}

pub fn truncated(line: usize, cause: &str) -> Flaw {
    Flaw::new(
        line,
        format!("the file ends early and may be truncated: {cause}"),
        "write or download it again",
    )
}
