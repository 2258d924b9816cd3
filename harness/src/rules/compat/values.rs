//! The values that one node admits: type, enum, bounds, lengths, pattern and format.

use std::collections::HashSet;

use serde_json::{Value, json};

use super::{Pair, UNPROVEN, fields, junctors};
use crate::{
    diagnostic::{Findings, Rule, rules},
    model::{
        crd::{Bound, Extent, Schema, Type},
        formats,
        object::{self, Cause},
        pattern::{Search, find_string},
    },
    support::prose::{self, code_list, optional},
};

rules! { Compat;
    TYPE_CHANGED "type-changed" Error {
        "A field's type no longer admits what it did",
        "Manifests with the old type are refused. Stored objects keep their values, so server-side apply on them fails \
         and a typed client cannot read the list that holds them.",
        "add a field of the new type beside the old one, or change the type in a new version",
    }
    ENUM_NARROWED "enum-narrowed" Error {
        "An enum was added, or lost a value",
        "Manifests with a value that is no longer listed are refused. Stored objects keep it, and a Rust enum without \
         that variant cannot read the list that holds them.",
        "keep the values; for a renamed variant, keep its name with `#[serde(rename = ..)]`",
    }
    BOUND_TIGHTENED "bound-tightened" Error {
        "A bound on a number, a length or a count was tightened",
        "Manifests outside the new bound are refused, and so is any edit of a stored value that stays outside it.",
        "keep the bound and enforce the limit in the controller; if no valid use is outside it, waive this",
    }
    PATTERN_NARROWED "pattern-narrowed" Error {
        "A pattern refuses strings that were admitted",
        "Manifests with such a string are refused, and so is any edit of a stored one.",
        "widen the pattern until it takes the string shown; if no valid use has one, waive this",
    }
    FORMAT_NARROWED "format-narrowed" Error {
        "A format refuses values that were admitted",
        "Manifests with such a value are refused. Servers newer than 1.34 enforce `int32` and `float` too.",
        "keep the wider type or format",
    }
    VALIDATION_LOST "validation-lost" Warning {
        "A check was dropped",
        "The server now stores objects that the controller may rely on never seeing, and putting the check back later \
         is a break. A generator upgrade can drop one without a word.",
        "restore it if this was not meant; after an upgrade of kube or schemars, check how the attribute is spelled now",
    }
    WIDENED "widened" Note { "A field admits more, or the same in other words", "Nobody is hurt.", "" }
}

/// The most integers in a range that are tried one by one.
const MAX_ENUMERATED: f64 = 512.0;

/// `false` if the type no longer admits what it did, which makes the node's other changes moot.
pub fn compare_types(Pair { old, new, path }: &Pair, out: &mut Findings) -> bool {
    let what = || format!("the type changed from {} to {}", old.type_name(), new.type_name());
    if kinds(old).any(|kind| !new.admits(kind)) {
        out.add(&TYPE_CHANGED, path, what())
            .harm("objects with a value of the old type are refused");
        return false;
    }
    if (old.kind, old.int_or_string) != (new.kind, new.int_or_string) {
        out.add(&WIDENED, path, what());
    }
    true
}

pub fn compare_keywords(Pair { old, new, path }: &Pair, out: &mut Findings) {
    let keywords = KEYWORDS.iter().filter(|keyword| (keyword.show)(old) != (keyword.show)(new));
    for keyword in keywords {
        let (was, now) = ((keyword.show)(old), (keyword.show)(new));
        let what = match (&was, &now) {
            (Some(_), Some(_)) if keyword.name == "enum" => enum_change(old, new),
            (Some(_), Some(_)) => {
                format!(
                    "`{}` changed from {} to {}",
                    keyword.name,
                    optional(was.as_ref()),
                    optional(now.as_ref())
                )
            }
            (None, _) => {
                format!(
                    "`{}: {}` was added",
                    keyword.name,
                    prose::shorten(now.as_deref().unwrap_or_default(), 100)
                )
            }
            (_, None) => {
                format!(
                    "`{}: {}` was removed",
                    keyword.name,
                    prose::shorten(was.as_deref().unwrap_or_default(), 100)
                )
            }
        };
        let is_lost = || match keyword.name {
            _ if now.is_some() => false,
            "enum" if new.pattern.is_some() && new.pattern != old.pattern => false,
            // `int32` and `float` come and go with the Rust type.
            "format" => was.as_deref().and_then(formats::enforced).is_some(),
            _ => keyword.loss(new, old).is_some(),
        };
        match keyword.loss(old, new) {
            Some(loss) if is_the_formats_own_bound(keyword.name, old, new) => out.add(keyword.rule, path, what).harm(loss).help(
                "the bound is that of the integer type, so a Rust operator could never read such an object: waive this",
            ),
            Some(loss) => out.add(keyword.rule, path, what).harm(loss),
            None if is_lost() => out.add(&VALIDATION_LOST, path, what).harm("the server no longer checks this"),
            None => out.add(&WIDENED, path, what),
        };
    }
}

/// schemars 1 spells out the range of small integers, which 0.8 left to the format.
fn is_the_formats_own_bound(keyword: &str, old: &Schema, new: &Schema) -> bool {
    let own_range = formats::INTEGERS
        .iter()
        .find(|it| Some(it.format) == old.format.as_deref() && old.format == new.format);
    own_range.is_some_and(|it| match keyword {
        "minimum" => {
            new.minimum.is_some_and(|bound| !bound.exclusive && bound.value == it.min as f64)
        }
        "maximum" => {
            new.maximum.is_some_and(|bound| !bound.exclusive && bound.value == it.max as f64)
        }
        _ => false,
    })
}

/// Whether every value that `inner`'s own keywords admit, `outer`'s admit too.
pub fn is_within(inner: &Schema, outer: &Schema) -> bool {
    kinds(inner).all(|kind| outer.admits(kind))
        && KEYWORDS.iter().all(|keyword| {
            (keyword.show)(inner) == (keyword.show)(outer) || keyword.loss(inner, outer).is_none()
        })
}

/// Every value that the node admits, null apart, where there are few.
pub fn finite_values(schema: &Schema) -> Option<Vec<Value>> {
    let mut values = match (schema.kind, range(schema)) {
        _ if !schema.choices.is_empty() => schema.choices.clone(),
        _ if schema.int_or_string => return None,
        (Some(Type::Boolean), _) => vec![json!(true), json!(false)],
        (Some(Type::Integer), (Some(low), Some(high)))
            if high.value - low.value <= MAX_ENUMERATED =>
        {
            (low.value as i64..=high.value as i64).map(Value::from).collect()
        }
        _ => return None,
    };
    let rest = schema.without_choices();
    let passes = |value: &Value| {
        object::check_value(value, None, &rest).iter().all(|found| found.cause == Cause::NotChecked)
    };
    values.retain(|value| !value.is_null() && passes(value));
    Some(values)
}

/// The types of the values that the node really admits.
fn kinds(schema: &Schema) -> impl Iterator<Item = Type> {
    let listed = (!schema.choices.is_empty()).then(|| finite_values(schema)).flatten();
    Type::ALL.into_iter().filter(move |kind| match &listed {
        Some(values) => values.iter().any(|value| Type::of(value) == Some(*kind)),
        None => schema.admits(*kind) && (*kind != Type::Number || !is_whole(schema)),
    })
}

fn is_whole(schema: &Schema) -> bool {
    !schema.admits(Type::Number) || schema.multiple_of.is_some_and(|factor| factor.fract() == 0.0)
}

/// The bounds, pulled in to the nearest value that the node admits.
fn range(schema: &Schema) -> (Option<Bound>, Option<Bound>) {
    let step = schema
        .multiple_of
        .filter(|factor| *factor >= 1.0 && factor.fract() == 0.0)
        .or(is_whole(schema).then_some(1.0));
    let pull_in = |bound: Bound, inwards: f64| match step {
        Some(step) => {
            let steps = bound.value / step * inwards;
            let value =
                if bound.exclusive { steps.floor() + 1.0 } else { steps.ceil() } * step * inwards;
            Bound { value, exclusive: false }
        }
        None => bound,
    };
    (
        schema.minimum.map(|bound| pull_in(bound, 1.0)),
        schema.maximum.map(|bound| pull_in(bound, -1.0)),
    )
}

struct Keyword {
    name: &'static str,
    rule: &'static Rule,
    /// The type of the values that it constrains; `None` for all.
    applies_to: Option<Type>,
    show: fn(&Schema) -> Option<String>,
    /// Copies this keyword alone.
    copy: fn(&Schema, &mut Schema),
    /// Who is refused, given the old node and one with only the new keyword.
    refused: fn(&Schema, &Schema) -> Option<String>,
}

impl Keyword {
    fn loss(&self, old: &Schema, new: &Schema) -> Option<String> {
        (self.show)(new)?;
        if self.applies_to.is_some_and(|kind| !old.admits(kind)) {
            return None;
        }
        let mut alone = Schema::default();
        (self.copy)(new, &mut alone);
        let Some(mut values) = finite_values(old) else {
            return (self.refused)(old, &alone).filter(|_| !junctors::implies(old, &alone));
        };
        values.extend((old.nullable && old.choices.is_empty()).then_some(Value::Null));
        let listed: HashSet<_> = alone.choices.iter().collect();
        values.retain(|value| match listed.is_empty() {
            true => !object::check_value(value, None, &alone).is_empty(),
            false => value.is_null() || !listed.contains(value),
        });
        (!values.is_empty()).then(|| {
            format!("objects with {} are refused", code_list(values.iter().map(prose::value)))
        })
    }
}

macro_rules! extent_keyword {
    ($name:literal, $kind:ident, $extent:ident.$end:ident, $refused:expr) => {
        Keyword {
            name: $name,
            rule: &BOUND_TIGHTENED,
            applies_to: Some(Type::$kind),
            show: |schema| schema.$extent.$end.map(|limit| limit.to_string()),
            copy: |from, to| to.$extent.$end = from.$extent.$end,
            refused: $refused,
        }
    };
}

static KEYWORDS: [Keyword; 12] = [
    Keyword {
        name: "enum",
        rule: &ENUM_NARROWED,
        applies_to: None,
        show: |schema| {
            (!schema.choices.is_empty()).then(|| Value::from(schema.choices.clone()).to_string())
        },
        copy: |from, to| to.choices.clone_from(&from.choices),
        refused: refused_by_enum,
    },
    Keyword {
        name: "minimum",
        rule: &BOUND_TIGHTENED,
        applies_to: Some(Type::Integer),
        show: |schema| schema.minimum.map(show_bound),
        copy: |from, to| to.minimum = from.minimum,
        refused: |old, new| {
            is_beyond(range(old).0, new.minimum?, -1.0)
                .then(|| "objects with a lower value are refused".into())
        },
    },
    Keyword {
        name: "maximum",
        rule: &BOUND_TIGHTENED,
        applies_to: Some(Type::Integer),
        show: |schema| schema.maximum.map(show_bound),
        copy: |from, to| to.maximum = from.maximum,
        refused: |old, new| {
            is_beyond(range(old).1, new.maximum?, 1.0)
                .then(|| "objects with a higher value are refused".into())
        },
    },
    Keyword {
        name: "multipleOf",
        rule: &BOUND_TIGHTENED,
        applies_to: Some(Type::Integer),
        show: |schema| schema.multiple_of.map(|factor| factor.to_string()),
        copy: |from, to| to.multiple_of = from.multiple_of,
        refused: |old, new| {
            let (step, factor) =
                (old.multiple_of.or(is_whole(old).then_some(1.0)), new.multiple_of?);
            (!step.is_some_and(|step| object::is_multiple(step, factor)))
                .then(|| "objects with other values are refused".into())
        },
    },
    extent_keyword!("minLength", String, length.min, |old, new| {
        refused_string(
            old,
            None,
            Extent { max: Some(old.length.most().min(new.length.least() - 1)), ..old.length },
            "a shorter string",
        )
    }),
    extent_keyword!("maxLength", String, length.max, |old, new| {
        let min = Some(old.length.least().max(new.length.most().saturating_add(1)));
        refused_string(old, None, Extent { min, ..old.length }, "a longer string")
    }),
    extent_keyword!("minItems", Array, item_count.min, |old, new| refused_count(
        old.item_count,
        new.item_count,
        "items"
    )),
    extent_keyword!("maxItems", Array, item_count.max, |old, new| refused_count(
        item_count(old),
        new.item_count,
        "items"
    )),
    extent_keyword!("minProperties", Object, property_count.min, |old, new| refused_count(
        key_count(old),
        new.property_count,
        "keys"
    )),
    extent_keyword!("maxProperties", Object, property_count.max, |old, new| refused_count(
        key_count(old),
        new.property_count,
        "keys"
    )),
    Keyword {
        name: "pattern",
        rule: &PATTERN_NARROWED,
        applies_to: Some(Type::String),
        show: |schema| schema.pattern.clone(),
        copy: |from, to| to.pattern.clone_from(&from.pattern),
        refused: |old, new| refused_string(old, new.pattern.as_deref(), old.length, ""),
    },
    Keyword {
        name: "format",
        rule: &FORMAT_NARROWED,
        applies_to: None,
        show: |schema| schema.format.clone(),
        copy: |from, to| to.format.clone_from(&from.format),
        refused: refused_by_format,
    },
];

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

fn enum_change(old: &Schema, new: &Schema) -> String {
    let only_in = |a: &Schema, b: &Schema| {
        let others: HashSet<_> = b.choices.iter().collect();
        a.choices.iter().filter(|it| !others.contains(it)).map(prose::value).collect::<Vec<_>>()
    };
    let changes = [("lost", only_in(old, new)), ("gained", only_in(new, old))];
    let told: Vec<_> = changes
        .iter()
        .filter(|(_, values)| !values.is_empty())
        .map(|(verb, values)| format!("{verb} {}", code_list(values)))
        .collect();
    format!("`enum` {}", told.join(" and "))
}

fn refused_by_enum(old: &Schema, new: &Schema) -> Option<String> {
    let texts: Vec<_> =
        new.choices.iter().filter_map(Value::as_str).map(|text| format!(r"\Q{text}\E")).collect();
    let is_only_text =
        old.kind == Some(Type::String) && !old.int_or_string && !old.nullable && !texts.is_empty();
    let is_covered = is_only_text
        && old.pattern.as_deref().is_some_and(|pattern| {
            find_string(&[pattern], Some(&format!("^(?:{})$", texts.join("|"))), old.length)
                == Search::NoneExists
        });
    (!is_covered).then(|| "objects with any other value are refused".into())
}

/// Looks for a string of this length that the old pattern takes and `pattern` does not.
fn refused_string(
    old: &Schema,
    pattern: Option<&str>,
    length: Extent,
    description: &str,
) -> Option<String> {
    let refused = format!("objects with {description} are refused");
    if old.pattern.is_none() && pattern.is_none() {
        return (length.least() <= length.most()).then_some(refused);
    }
    match find_string(old.pattern.as_deref().as_slice(), pattern, length) {
        Search::NoneExists => None,
        Search::Found(text) if pattern.is_some() => Some(format!(
            "objects with a string such as `{}` are refused",
            prose::value(&text.into())
        )),
        Search::Found(_) => Some(refused),
        Search::GaveUp => Some(UNPROVEN.into()),
    }
}

fn refused_count(old: Extent, new: Extent, noun: &str) -> Option<String> {
    let word = if old.least() < new.least() {
        "fewer"
    } else {
        (old.most() > new.most()).then_some("more")?
    };
    Some(format!("objects with {word} {noun} here are refused"))
}

fn item_count(list: &Schema) -> Extent {
    let distinct = list.items.as_deref().filter(|_| list.is_list_of("set")).and_then(finite_values);
    Extent {
        max: distinct
            .map(|values| list.item_count.most().min(values.len() as i64))
            .or(list.item_count.max),
        ..list.item_count
    }
}

fn key_count(object: &Schema) -> Extent {
    let defaulted =
        object.fields().filter(|(name, field)| field.default.is_some() && !object.requires(name));
    let always =
        (object.required.len() + defaulted.count()).max(junctors::needs_a_field(object).into());
    let is_closed = fields::undeclared(object).is_none() && !object.embedded_resource;
    let declared = if is_closed { object.properties.len() as i64 } else { i64::MAX };
    Extent {
        min: Some(object.property_count.least().max(always as i64)),
        max: Some(object.property_count.most().min(declared)),
    }
}

fn refused_by_format(old: &Schema, new: &Schema) -> Option<String> {
    const NARROWER: [(&str, &str); 6] = [
        ("uuid3", "uuid"),
        ("uuid4", "uuid"),
        ("uuid5", "uuid"),
        ("isbn10", "isbn"),
        ("isbn13", "isbn"),
        ("k8sshortname", "k8slongname"),
    ];
    let (was, now) = (old.format.as_deref().unwrap_or_default(), new.format.as_deref()?);
    if let Some(format) = formats::enforced(now).filter(|_| old.admits(Type::String)) {
        let was = formats::enforced(was).map_or("", |format| format.name);
        let is_wider = was == format.name || NARROWER.contains(&(was, format.name));
        return (!is_wider)
            .then(|| format!("objects with a string that is no `{now}` are refused"));
    }
    let (lowest, highest, narrower) = match now {
        "int32" if old.admits(Type::Integer) => {
            (f64::from(i32::MIN), f64::from(i32::MAX), ["int8", "int16", "uint8", "uint16"])
        }
        "float" if old.admits(Type::Number) => {
            (f64::from(f32::MIN), f64::from(f32::MAX), ["float"; 4])
        }
        _ => return None,
    };
    let fits = matches!(range(old), (Some(low), Some(high)) if low.value >= lowest && high.value <= highest);
    (!fits && !narrower.contains(&was))
        .then(|| format!("servers newer than 1.34 refuse values that do not fit `{now}`"))
}
