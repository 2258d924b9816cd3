//! Changes to the keywords that limit one node's values: enum, bounds, lengths, pattern and format.

use std::collections::HashSet;

use serde_json::Value;

use super::{
    Change, Edit, Effect, Keyword, Pair, Refused, junctors,
    values::{finite_values, is_whole, item_count, key_count, kinds, length, range},
};
use crate::model::{
    crd::{Bound, Extent, Schema, Type},
    formats, object,
    pattern::{Search, find_string},
};

pub(super) fn compare(pair: &Pair, changes: &mut Vec<Change>) {
    let Pair { old, new, .. } = pair;
    for keyword in Keyword::ALL {
        let (from, to) = (keyword.value_in(old), keyword.value_in(new));
        if from == to {
            continue;
        }
        let effect = match keyword.refuses(old, new) {
            Some(refused) => Effect::Refuses(refused),
            None if to.is_none() && keyword.checked_something(old, new) => Effect::Unchecked,
            None => Effect::Harmless,
        };
        let edit = if keyword == Keyword::Enum && from.is_some() && to.is_some() {
            Edit::EnumValues { lost: only_in(old, new), gained: only_in(new, old) }
        } else if is_the_formats_own_bound(keyword, old, new) {
            Edit::IntegerRange { keyword, from, to }
        } else {
            Edit::Keyword { keyword, from, to }
        };
        changes.push(pair.change(edit, effect));
    }
}

/// schemars 1 spells out the range of small integers, which 0.8 left to the format.
fn is_the_formats_own_bound(keyword: Keyword, old: &Schema, new: &Schema) -> bool {
    let Some(integer) =
        formats::INTEGERS.iter().find(|integer| Some(integer.format) == old.format.as_deref())
    else {
        return false;
    };
    let inclusive = |value| Some(Bound { value, exclusive: false });
    old.format == new.format
        && match keyword {
            Keyword::Minimum => new.minimum == inclusive(integer.min as f64),
            Keyword::Maximum => new.maximum == inclusive(integer.max as f64),
            _ => false,
        }
}

/// Whether every value that `inner`'s own keywords admit, `outer`'s admit too.
pub fn is_within(inner: &Schema, outer: &Schema) -> bool {
    let is_no_tighter = |keyword: Keyword| {
        keyword.value_in(inner) == keyword.value_in(outer)
            || keyword.refuses(inner, outer).is_none()
    };
    kinds(inner).all(|kind| outer.admits(kind)) && Keyword::ALL.into_iter().all(is_no_tighter)
}

impl Keyword {
    const ALL: [Self; 12] = [
        Self::Enum,
        Self::Minimum,
        Self::Maximum,
        Self::MultipleOf,
        Self::MinLength,
        Self::MaxLength,
        Self::MinItems,
        Self::MaxItems,
        Self::MinProperties,
        Self::MaxProperties,
        Self::Pattern,
        Self::Format,
    ];

    pub fn name(self) -> &'static str {
        match self {
            Self::Enum => "enum",
            Self::Minimum => "minimum",
            Self::Maximum => "maximum",
            Self::MultipleOf => "multipleOf",
            Self::MinLength => "minLength",
            Self::MaxLength => "maxLength",
            Self::MinItems => "minItems",
            Self::MaxItems => "maxItems",
            Self::MinProperties => "minProperties",
            Self::MaxProperties => "maxProperties",
            Self::Pattern => "pattern",
            Self::Format => "format",
        }
    }

    /// The type of the values that it limits; `None` for all.
    fn applies_to(self) -> Option<Type> {
        match self {
            Self::Enum | Self::Format => None,
            Self::Minimum | Self::Maximum | Self::MultipleOf => Some(Type::Integer),
            Self::MinLength | Self::MaxLength | Self::Pattern => Some(Type::String),
            Self::MinItems | Self::MaxItems => Some(Type::Array),
            Self::MinProperties | Self::MaxProperties => Some(Type::Object),
        }
    }

    fn value_in(self, schema: &Schema) -> Option<String> {
        let limit = |limit: Option<i64>| limit.map(|limit| limit.to_string());
        match self {
            Self::Enum if schema.choices.is_empty() => None,
            Self::Enum => Some(Value::from(schema.choices.clone()).to_string()),
            Self::Minimum => schema.minimum.map(show_bound),
            Self::Maximum => schema.maximum.map(show_bound),
            Self::MultipleOf => schema.multiple_of.map(|factor| factor.to_string()),
            Self::MinLength => limit(schema.length.min),
            Self::MaxLength => limit(schema.length.max),
            Self::MinItems => limit(schema.item_count.min),
            Self::MaxItems => limit(schema.item_count.max),
            Self::MinProperties => limit(schema.property_count.min),
            Self::MaxProperties => limit(schema.property_count.max),
            Self::Pattern => schema.pattern.clone(),
            Self::Format => schema.format.clone(),
        }
    }

    /// A schema with nothing but this keyword of `schema`.
    fn alone(self, schema: &Schema) -> Schema {
        let mut alone = Schema::default();
        match self {
            Self::Enum => alone.choices.clone_from(&schema.choices),
            Self::Minimum => alone.minimum = schema.minimum,
            Self::Maximum => alone.maximum = schema.maximum,
            Self::MultipleOf => alone.multiple_of = schema.multiple_of,
            Self::MinLength => alone.length.min = schema.length.min,
            Self::MaxLength => alone.length.max = schema.length.max,
            Self::MinItems => alone.item_count.min = schema.item_count.min,
            Self::MaxItems => alone.item_count.max = schema.item_count.max,
            Self::MinProperties => alone.property_count.min = schema.property_count.min,
            Self::MaxProperties => alone.property_count.max = schema.property_count.max,
            Self::Pattern => alone.pattern.clone_from(&schema.pattern),
            Self::Format => alone.format.clone_from(&schema.format),
        }
        alone
    }

    /// Whether this keyword of `old`, which `new` lacks, refused anything that `new` admits.
    fn checked_something(self, old: &Schema, new: &Schema) -> bool {
        match self {
            // A new pattern has taken its place.
            Self::Enum | Self::Format if new.pattern.is_some() && new.pattern != old.pattern => {
                false
            }
            // `int32` and `float` come and go with the Rust type.
            Self::Format if old.format.as_deref().and_then(formats::enforced).is_none() => false,
            _ => self.refuses(new, old).is_some(),
        }
    }

    /// Which of the values that `old` admits are refused by this keyword of `new`.
    fn refuses(self, old: &Schema, new: &Schema) -> Option<Refused> {
        self.value_in(new)?;
        if self.applies_to().is_some_and(|kind| !old.admits(kind)) {
            return None;
        }
        let alone = self.alone(new);
        let Some(mut values) = finite_values(old) else {
            let refused = self.refuses_among_many(old, &alone)?;
            return if junctors::implies(old, &alone) { None } else { Some(refused) };
        };
        if old.nullable && old.choices.is_empty() {
            values.push(Value::Null);
        }
        if self == Self::Enum {
            let listed: HashSet<_> = alone.choices.iter().collect();
            values.retain(|value| value.is_null() || !listed.contains(value));
        } else {
            values.retain(|value| !object::check_value(value, &alone).is_empty());
        }
        if values.is_empty() { None } else { Some(Refused::Values(values)) }
    }

    /// As `refuses`, where `old` admits too many values to try. `new` has only this keyword.
    fn refuses_among_many(self, old: &Schema, new: &Schema) -> Option<Refused> {
        let as_edited_if = |is_refused: bool| is_refused.then_some(Refused::AsEdited);
        match self {
            Self::Enum => as_edited_if(!is_covered_by_enum(old, new)),
            Self::Minimum => as_edited_if(is_beyond(range(old).0, new.minimum?, -1.0)),
            Self::Maximum => as_edited_if(is_beyond(range(old).1, new.maximum?, 1.0)),
            Self::MultipleOf => {
                let (step, factor) =
                    (old.multiple_of.or(is_whole(old).then_some(1.0)), new.multiple_of?);
                as_edited_if(!step.is_some_and(|step| object::is_multiple(step, factor)))
            }
            Self::MinLength => {
                let max = Some(length(old).most().min(new.length.least() - 1));
                refused_length(old, Extent { max, ..length(old) })
            }
            Self::MaxLength => {
                let min = Some(length(old).least().max(new.length.most().saturating_add(1)));
                refused_length(old, Extent { min, ..length(old) })
            }
            Self::MinItems => refused_count(old.item_count, new.item_count),
            Self::MaxItems => refused_count(item_count(old), new.item_count),
            Self::MinProperties | Self::MaxProperties => {
                refused_count(key_count(old), new.property_count)
            }
            Self::Pattern => match find_string(
                old.pattern.as_deref().as_slice(),
                new.pattern.as_deref(),
                old.length,
            ) {
                Search::NoneExists => None,
                Search::Found(text) => Some(Refused::StringsLike(text)),
                Search::GaveUp => Some(Refused::Unproven),
            },
            Self::Format => refused_by_format(old, new),
        }
    }
}

fn show_bound(bound: Bound) -> String {
    format!("{}{}", bound.value, if bound.exclusive { " (exclusive)" } else { "" })
}

/// Whether values that reach `old` can pass `new`, going in the direction of `outwards`.
fn is_beyond(old: Option<Bound>, new: Bound, outwards: f64) -> bool {
    old.is_none_or(|old| {
        old.value * outwards > new.value * outwards
            || (old.value == new.value && new.exclusive && !old.exclusive)
    })
}

fn only_in(own: &Schema, other: &Schema) -> Vec<Value> {
    let others: HashSet<_> = other.choices.iter().collect();
    own.choices.iter().filter(|choice| !others.contains(choice)).cloned().collect()
}

/// Whether the old pattern took nothing but strings that the new `enum` lists.
fn is_covered_by_enum(old: &Schema, new: &Schema) -> bool {
    let texts: Vec<_> =
        new.choices.iter().filter_map(Value::as_str).map(|text| format!(r"\Q{text}\E")).collect();
    let is_only_text =
        old.kind == Some(Type::String) && !old.int_or_string && !old.nullable && !texts.is_empty();
    is_only_text
        && old.pattern.as_deref().is_some_and(|pattern| {
            find_string(&[pattern], Some(&format!("^(?:{})$", texts.join("|"))), old.length)
                == Search::NoneExists
        })
}

/// Whether `old` admits a string whose length is within `outlawed`.
fn refused_length(old: &Schema, outlawed: Extent) -> Option<Refused> {
    let Some(pattern) = &old.pattern else {
        return (outlawed.least() <= outlawed.most()).then_some(Refused::AsEdited);
    };
    match find_string(&[pattern], None, outlawed) {
        Search::NoneExists => None,
        Search::Found(_) => Some(Refused::AsEdited),
        Search::GaveUp => Some(Refused::Unproven),
    }
}

fn refused_count(old: Extent, new: Extent) -> Option<Refused> {
    (old.least() < new.least() || old.most() > new.most()).then_some(Refused::AsEdited)
}

fn refused_by_format(old: &Schema, new: &Schema) -> Option<Refused> {
    const NARROWER: [(&str, &str); 6] = [
        ("uuid3", "uuid"),
        ("uuid4", "uuid"),
        ("uuid5", "uuid"),
        ("isbn10", "isbn"),
        ("isbn13", "isbn"),
        ("k8sshortname", "k8slongname"),
    ];
    let (was, now) = (old.format.as_deref().unwrap_or_default(), new.format.as_deref()?);
    if let Some(format) = formats::enforced(now)
        && old.admits(Type::String)
    {
        let was = formats::enforced(was).map_or("", |format| format.name);
        let is_wider = was == format.name || NARROWER.contains(&(was, format.name));
        return (!is_wider).then_some(if formats::enforced_from(now).is_some() {
            Refused::BeyondFormat
        } else {
            Refused::AsEdited
        });
    }
    let narrower = match now {
        "int32" if old.admits(Type::Integer) => &["int8", "int16", "uint8", "uint16"][..],
        "float" if old.admits(Type::Number) => &["float"],
        _ => return None,
    };
    let (lowest, highest) = formats::range_of(now)?;
    let fits = matches!(range(old), (Some(low), Some(high)) if low.value >= lowest && high.value <= highest);
    (!fits && !narrower.contains(&was)).then_some(Refused::BeyondFormat)
}
