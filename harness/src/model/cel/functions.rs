//! CEL's operators, and its functions on strings, lists and optionals.

use std::cmp::Ordering;

use super::{
    ast::Access,
    calendar, kubernetes, quantity, signatures,
    value::{
        Fault, Outcome,
        Val::{
            self, Bool, Bytes, Double, Duration, Int, List, Map, Optional, Str, Timestamp, Uint,
        },
        fail,
    },
};
use crate::model::{
    formats::{self, NANOS_PER_SECOND},
    pattern,
    server::Feature,
};

const MAX_TEXT_BYTES: usize = 16 << 20;

/// `None` when the function is not of this family, or does not take these arguments.
type Family = fn(&str, &[Val]) -> Option<Outcome>;

pub fn call(function: &str, args: &[Val]) -> Outcome {
    let families: [Family; 9] = [
        comparison,
        arithmetic,
        collection,
        text,
        optional,
        conversion,
        calendar::call,
        quantity::call,
        kubernetes::call,
    ];
    families.iter().find_map(|family| family(function, args)).unwrap_or_else(|| {
        let types: Vec<_> = args.iter().map(Val::type_name).collect();
        let call = format!("`{function}` on ({})", types.join(", "));
        // These are in the signatures but need Go's formatting or parsing.
        // Any other miss is a type error.
        let is_beyond_us = function.starts_with("get")
            || matches!(function, "format" | "string" | "strings.quote")
            || signatures::of(function)
                .first()
                .is_some_and(|signature| signature.since >= Feature::ListExtensions.since());
        if is_beyond_us {
            Err(Fault::Unsupported(call))
        } else {
            fail(format!("no such overload: {call}"))
        }
    })
}

fn comparison(operator: &str, args: &[Val]) -> Option<Outcome> {
    Some(Ok(Bool(match (operator, args) {
        ("!", [Bool(value)]) => !value,
        ("==", [a, b]) => a == b,
        ("!=", [a, b]) => a != b,
        ("<", [a, b]) => a.compare(b)?.is_lt(),
        ("<=", [a, b]) => a.compare(b)?.is_le(),
        (">", [a, b]) => a.compare(b)?.is_gt(),
        (">=", [a, b]) => a.compare(b)?.is_ge(),
        _ => return None,
    })))
}

fn arithmetic(operator: &str, args: &[Val]) -> Option<Outcome> {
    let whole = |a: i128, b: i128| match operator {
        "+" => a.checked_add(b),
        "-" => a.checked_sub(b),
        "*" => a.checked_mul(b),
        "/" => a.checked_div(b),
        _ => a.checked_rem(b),
    };
    let result = match (operator, args) {
        ("-", [Int(a)]) => a.checked_neg().map(Int),
        ("-", [Double(a)]) => Some(Double(-a)),
        ("+" | "-" | "*" | "/" | "%", [Int(a), Int(b)]) => {
            whole((*a).into(), (*b).into()).and_then(int)
        }
        ("+" | "-" | "*" | "/" | "%", [Uint(a), Uint(b)]) => {
            whole((*a).into(), (*b).into()).and_then(uint)
        }
        // The sum of no doubles is an int here, since we keep no types while a rule runs.
        (_, [Int(0), Double(b)]) => return arithmetic(operator, &[Double(0.0), Double(*b)]),
        (_, [Double(a), Int(0)]) => return arithmetic(operator, &[Double(*a), Double(0.0)]),
        ("+", [Double(a), Double(b)]) => Some(Double(a + b)),
        ("-", [Double(a), Double(b)]) => Some(Double(a - b)),
        ("*", [Double(a), Double(b)]) => Some(Double(a * b)),
        ("/", [Double(a), Double(b)]) => Some(Double(a / b)),
        ("+" | "-", [Duration(a), Duration(b)]) | ("-", [Timestamp(a), Timestamp(b)]) => {
            whole(*a, *b).map(Duration)
        }
        ("+" | "-", [Timestamp(a), Duration(b)]) | ("+", [Duration(a), Timestamp(b)]) => {
            whole(*a, *b).map(Timestamp)
        }
        ("+", [Str(a), Str(b)]) => Some(Val::text(format!("{a}{b}"))),
        ("+", [Bytes(a), Bytes(b)]) => Some(Bytes([&**a, &**b].concat().into())),
        ("+", [List { items: a, ordered }, List { items: b, .. }]) => {
            let added = b.iter().filter(|item| *ordered || !a.contains(item));
            Some(List { items: a.iter().chain(added).cloned().collect(), ordered: *ordered })
        }
        _ => return None,
    };
    Some(result.map_or_else(|| fail(format!("`{operator}` overflows, or divides by zero")), Ok))
}

fn int(whole: i128) -> Option<Val> {
    whole.try_into().ok().map(Int)
}

fn uint(whole: i128) -> Option<Val> {
    whole.try_into().ok().map(Uint)
}

fn position(index: Option<usize>) -> Val {
    Int(index.map_or(-1, |index| index as i64))
}

fn collection(function: &str, args: &[Val]) -> Option<Outcome> {
    let order = |a: &&Val, b: &&Val| a.compare(b).unwrap_or(Ordering::Equal);
    let includes = |all: &[Val], some: &[Val]| some.iter().all(|item| all.contains(item));
    let of_some = |item: Option<&Val>| {
        item.cloned().map_or_else(|| fail(format!("`{function}` of an empty list")), Ok)
    };
    Some(Ok(match (function, args) {
        ("size", [value]) => Int(value.size()? as i64),
        ("in", [item, List { items, .. }]) => Bool(items.contains(item)),
        ("in", [key, Map(entries)]) => Bool(entries.iter().any(|(own, _)| own == key)),
        ("[]", [container, key]) => return index(container, key, Access::Plain),
        ("[?]", [container, key]) => return index(container, key, Access::Optional),
        ("indexOf", [List { items, .. }, item]) => {
            position(items.iter().position(|own| own == item))
        }
        ("lastIndexOf", [List { items, .. }, item]) => {
            position(items.iter().rposition(|own| own == item))
        }
        ("isSorted", [List { items, .. }]) => {
            Bool(items.iter().is_sorted_by(|a, b| order(a, b).is_le()))
        }
        ("min", [List { items, .. }]) => return Some(of_some(items.iter().min_by(order))),
        ("max", [List { items, .. }]) => return Some(of_some(items.iter().max_by(order))),
        ("sum", [List { items, .. }]) => {
            let first = items.first().cloned().unwrap_or(Int(0));
            return Some(
                items.iter().skip(1).try_fold(first, |sum, item| call("+", &[sum, item.clone()])),
            );
        }
        ("sets.contains", [List { items: a, .. }, List { items: b, .. }]) => Bool(includes(a, b)),
        ("sets.equivalent", [List { items: a, .. }, List { items: b, .. }]) => {
            Bool(includes(a, b) && includes(b, a))
        }
        ("sets.intersects", [List { items: a, .. }, List { items: b, .. }]) => {
            Bool(a.iter().any(|x| b.contains(x)))
        }
        _ => return None,
    }))
}

fn index(container: &Val, key: &Val, access: Access) -> Option<Outcome> {
    let found = match (container, key) {
        (List { items, .. }, Int(index)) => {
            usize::try_from(*index).ok().and_then(|index| items.get(index))
        }
        (Map(entries), _) => entries.iter().find(|(own, _)| own == key).map(|(_, value)| value),
        (Val::Object(fields), Str(name)) => fields.get(&**name),
        (Optional(Some(inner)), _) => return index(inner, key, Access::Optional),
        (Optional(None), _) => return Some(Ok(Optional(None))),
        _ => return None,
    };
    Some(match found.cloned() {
        found if access == Access::Optional => Ok(Val::optional(found)),
        found => found.map_or_else(|| fail("no such key or index"), Ok),
    })
}

fn text(function: &str, args: &[Val]) -> Option<Outcome> {
    let (subject, rest) = match args {
        [Str(subject), rest @ ..] => (&**subject, rest),
        [List { items, .. }, rest @ ..] if function == "join" => return join(items, rest),
        _ => return None,
    };
    let limit = |rest: &[Val]| match rest {
        [Int(limit)] => usize::try_from(*limit).unwrap_or(usize::MAX),
        _ => usize::MAX,
    };
    let length = || subject.chars().count() as i64;
    let result = match (function, rest) {
        ("contains", [Str(part)]) => Some(Bool(subject.contains(&**part))),
        ("startsWith", [Str(part)]) => Some(Bool(subject.starts_with(&**part))),
        ("endsWith", [Str(part)]) => Some(Bool(subject.ends_with(&**part))),
        ("lowerAscii", []) => Some(Val::text(subject.to_ascii_lowercase())),
        ("upperAscii", []) => Some(Val::text(subject.to_ascii_uppercase())),
        ("trim", []) => Some(Val::text(subject.trim())),
        ("matches", [Str(regex)]) => pattern::is_match(regex, subject).map(Bool),
        ("find", [Str(regex)]) => {
            pattern::find_all(regex, subject).map(|all| Val::text(all.first().map_or("", |s| s)))
        }
        ("findAll", [Str(regex), rest @ ..]) => pattern::find_all(regex, subject)
            .map(|all| Val::list(all.iter().take(limit(rest)).map(Val::text))),
        ("replace", [_, Str(to), ..])
            if subject.len().saturating_mul(to.len()) > MAX_TEXT_BYTES =>
        {
            return Some(Err(Fault::Unsupported("`replace` with a very large result".into())));
        }
        ("replace", [Str(from), Str(to), rest @ ..]) => {
            Some(Val::text(subject.replacen(&**from, to, limit(rest))))
        }
        ("split", [Str(at), ..]) if at.is_empty() => {
            Some(Val::list(subject.chars().map(|c| Val::text(c.to_string()))))
        }
        ("split", [Str(at), rest @ ..]) => {
            Some(Val::list(subject.splitn(limit(rest), &**at).map(Val::text)))
        }
        ("charAt", [Int(at)]) => {
            slice(subject, *at, at.saturating_add(1).min(length())).map(Val::text)
        }
        ("substring", [Int(from)]) => slice(subject, *from, length()).map(Val::text),
        ("substring", [Int(from), Int(to)]) => slice(subject, *from, *to).map(Val::text),
        ("indexOf" | "lastIndexOf", [Str(part), Int(offset)])
            if part.is_empty() && *offset >= 0 =>
        {
            Some(Int(*offset))
        }
        ("lastIndexOf", [Str(_), Int(offset)]) if *offset >= length() => Some(Int(-1)),
        ("indexOf", [Str(part), rest @ ..]) => offset(rest, 0)
            .map(|start| position(occurrences(subject, part).find(|index| *index >= start))),
        ("lastIndexOf", [Str(part), rest @ ..]) => offset(rest, usize::MAX)
            .map(|end| position(occurrences(subject, part).filter(|index| *index <= end).last())),
        _ => return None,
    };
    Some(result.map_or_else(
        || fail(format!("`{function}` got an index out of range, or a bad pattern")),
        Ok,
    ))
}

/// By characters, as CEL counts.
fn slice(text: &str, from: i64, to: i64) -> Option<&str> {
    let offset = |index: i64| {
        text.char_indices().map(|(at, _)| at).chain([text.len()]).nth(index.try_into().ok()?)
    };
    text.get(offset(from)?..offset(to)?)
}

/// `None` for a negative one.
fn offset(optional_argument: &[Val], default: usize) -> Option<usize> {
    match optional_argument {
        [Int(offset)] => usize::try_from(*offset).ok(),
        _ => Some(default),
    }
}

/// In characters, and overlapping.
fn occurrences(text: &str, part: &str) -> impl Iterator<Item = usize> {
    let offsets = text.char_indices().map(|(offset, _)| offset).chain([text.len()]);
    offsets
        .enumerate()
        .filter(move |(_, offset)| text[*offset..].starts_with(part))
        .map(|(index, _)| index)
}

fn join(items: &[Val], separator: &[Val]) -> Option<Outcome> {
    let texts = |values: &[Val]| {
        values
            .iter()
            .map(|value| if let Str(text) = value { Some(text.clone()) } else { None })
            .collect::<Option<Vec<_>>>()
    };
    Some(Ok(Val::text(texts(items)?.join(&texts(separator)?.concat()))))
}

fn optional(function: &str, args: &[Val]) -> Option<Outcome> {
    let is_zero = |value: &Val| {
        value.size() == Some(0) || [Val::Null, Bool(false), Int(0), Duration(0)].contains(value)
    };
    Some(Ok(match (function, args) {
        ("optional.none", []) => Optional(None),
        ("optional.of", [value]) => Val::optional(Some(value.clone())),
        ("optional.ofNonZeroValue", [value]) => {
            Val::optional((!is_zero(value)).then(|| value.clone()))
        }
        ("hasValue", [Optional(inner)]) => Bool(inner.is_some()),
        ("value", [Optional(Some(inner))]) => Val::clone(inner),
        ("value", [Optional(None)]) => return Some(fail("`value` of an empty optional")),
        ("first", [List { items, .. }]) => Val::optional(items.first().cloned()),
        ("last", [List { items, .. }]) => Val::optional(items.last().cloned()),
        ("optional.unwrap" | "unwrapOpt", [List { items, .. }]) => {
            Val::list(items.iter().filter_map(|item| match item {
                Optional(inner) => inner.as_deref().cloned(),
                _ => None,
            }))
        }
        _ => return None,
    }))
}

fn conversion(function: &str, args: &[Val]) -> Option<Outcome> {
    let [value] = args else { return None };
    let converted = match (function, value) {
        ("type", _) => Some(Val::Type(value.type_name())),
        ("dyn", _) | ("duration", Duration(_)) | ("timestamp", Timestamp(_)) => Some(value.clone()),
        _ if function == value.type_name() => Some(value.clone()),
        ("int", Uint(whole)) => int((*whole).into()),
        ("uint", Int(whole)) => uint((*whole).into()),
        ("int", Double(double)) if double.is_finite() => int(*double as i128),
        ("uint", Double(double)) if *double >= 0.0 => uint(*double as i128),
        ("int" | "uint", Double(_)) => None,
        ("int", Timestamp(nanos)) => int(nanos.div_euclid(NANOS_PER_SECOND)),
        ("int", Duration(nanos)) => int(*nanos),
        ("double", Int(whole)) => Some(Double(*whole as f64)),
        ("double", Uint(whole)) => Some(Double(*whole as f64)),
        ("int", Str(text)) => text.parse().ok().map(Int),
        ("uint", Str(text)) if text.starts_with('+') => None,
        ("uint", Str(text)) => text.parse().ok().map(Uint),
        ("double", Str(text))
            if text.contains(['_', 'x', 'X']) && text.contains(|c: char| c.is_ascii_digit()) =>
        {
            return Some(Err(Fault::Unsupported("a number in one of Go's rarer spellings".into())));
        }
        // Digits that are too large are an error, and not infinity.
        ("double", Str(text)) => text
            .parse()
            .ok()
            .filter(|number: &f64| number.is_finite() || text.ends_with(char::is_alphabetic))
            .map(Double),
        ("bool", Str(text)) => match &**text {
            "1" | "t" | "T" | "true" | "True" | "TRUE" => Some(Bool(true)),
            "0" | "f" | "F" | "false" | "False" | "FALSE" => Some(Bool(false)),
            _ => None,
        },
        ("bytes", Str(text)) => Some(Bytes(text.as_bytes().into())),
        ("duration", Int(_)) => None,
        ("duration", Str(text)) => formats::duration(text).map(Duration),
        ("timestamp", Str(text)) => formats::go_timestamp(text).map(Timestamp),
        ("timestamp", Int(seconds)) => Some(Timestamp(i128::from(*seconds) * NANOS_PER_SECOND)),
        ("string", Int(whole)) => Some(Val::text(whole.to_string())),
        ("string", Uint(whole)) => Some(Val::text(whole.to_string())),
        ("string", Bool(bool)) => Some(Val::text(bool.to_string())),
        ("string", Bytes(bytes)) => str::from_utf8(bytes).ok().map(Val::text),
        ("getHours", Duration(nanos)) => int(nanos / NANOS_PER_SECOND / 3600),
        ("getMinutes", Duration(nanos)) => int(nanos / NANOS_PER_SECOND / 60),
        ("getSeconds", Duration(nanos)) => int(nanos / NANOS_PER_SECOND),
        ("getMilliseconds", Duration(nanos)) => int(nanos / 1_000_000),
        _ => return None,
    };
    Some(converted.map_or_else(
        || fail(format!("this {} cannot be converted to {function}", value.type_name())),
        Ok,
    ))
}
