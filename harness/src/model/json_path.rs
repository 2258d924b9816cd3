//! The JSONPath of a printer column, as far as it says which field is shown.

use super::crd::{Schema, Type};

/// Where a path leads in a schema.
pub enum Target<'a> {
    Field(&'a Schema),
    /// Into a part that the schema leaves open, or by a way that we do not follow.
    Unknown,
    /// The key is pruned, beside these others.
    Missing {
        key: String,
        beside: Vec<&'a str>,
    },
    /// It indexes what is no list.
    NoList,
    Malformed,
}

enum Segment<'a> {
    Key(String),
    /// An index, a slice, `*`, or a filter that tests this path of each item.
    Items(Option<&'a str>),
    Anywhere,
}

pub fn follow<'a>(path: &str, root: &'a Schema) -> Target<'a> {
    let Some(segments) = segments(path) else { return Target::Malformed };
    if matches!(segments.first(), Some(Segment::Key(key)) if super::object::RESOURCE_FIELDS.contains(&key.as_str()))
    {
        return Target::Unknown;
    }
    descend(&segments, root)
}

fn descend<'a>(segments: &[Segment], schema: &'a Schema) -> Target<'a> {
    let Some((segment, rest)) = segments.split_first() else { return Target::Field(schema) };
    let is_open =
        schema.kind.is_none() || schema.undeclared().is_some() || schema.embedded_resource;
    match segment {
        Segment::Key(key) => match schema.for_key(key) {
            Some(field) => descend(rest, field),
            None if is_open => Target::Unknown,
            None => Target::Missing {
                key: key.clone(),
                beside: schema.properties.keys().map(String::as_str).collect(),
            },
        },
        Segment::Items(tested) => match schema.items.as_deref() {
            Some(items) => {
                match tested.and_then(self::segments).map(|tested| descend(&tested, items)) {
                    Some(missing @ Target::Missing { .. }) => missing,
                    _ => descend(rest, items),
                }
            }
            None if is_open || schema.kind == Some(Type::Object) => Target::Unknown,
            None => Target::NoList,
        },
        Segment::Anywhere => Target::Unknown,
    }
}

fn segments(mut path: &str) -> Option<Vec<Segment<'_>>> {
    let mut segments = Vec::new();
    while !path.is_empty() {
        let (segment, rest) = if let Some(filter) = path.strip_prefix("[?(") {
            let (test, rest) = filter.split_once(")]")?;
            let tested = test
                .trim()
                .strip_prefix('@')
                .and_then(|rest| rest.split(['=', '!', '<', '>', ' ']).next());
            (Segment::Items(tested), rest)
        } else if let Some(bracket) = path.strip_prefix('[') {
            let (inside, rest) = bracket.split_once(']')?;
            let is_an_index =
                inside == "*" || inside.chars().all(|c| c.is_ascii_digit() || "-:, ".contains(c));
            match inside.strip_prefix('\'').and_then(|rest| rest.strip_suffix('\'')) {
                Some(key) if !key.contains(['.', ',']) => (Segment::Key(key.to_owned()), rest),
                Some(_) => (Segment::Anywhere, rest),
                None => (is_an_index.then_some(Segment::Items(None))?, rest),
            }
        } else if let Some(rest) = path
            .strip_prefix('.')
            .filter(|rest| !rest.starts_with(['.', '*', '[']) && !rest.is_empty())
        {
            let is_the_end =
                |(at, c): &(usize, char)| ".[ ,".contains(*c) && !rest[..*at].ends_with('\\');
            let (key, rest) = rest
                .split_at(rest.char_indices().find(is_the_end).map_or(rest.len(), |(at, _)| at));
            (Segment::Key(key.replace('\\', "")), rest)
        } else {
            (Segment::Anywhere, "")
        };
        segments.push(segment);
        path = rest;
    }
    Some(segments)
}
