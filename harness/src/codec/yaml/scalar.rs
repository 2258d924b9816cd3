//! What an unquoted word means to kubectl, which reads YAML 1.1.

use serde_json::Value;

use crate::model::crd::canonical_numbers;

pub enum Plain {
    Text,
    Value(Value),
    /// `.inf` or `.nan`, which JSON cannot hold.
    NotFinite,
}

pub fn resolve(word: &str) -> Plain {
    match word {
        "" | "~" | "null" | "Null" | "NULL" => Plain::Value(Value::Null),
        "y" | "Y" | "yes" | "Yes" | "YES" | "on" | "On" | "ON" | "true" | "True" | "TRUE" => {
            Plain::Value(true.into())
        }
        "n" | "N" | "no" | "No" | "NO" | "off" | "Off" | "OFF" | "false" | "False" | "FALSE" => {
            Plain::Value(false.into())
        }
        ".nan" | ".NaN" | ".NAN" => Plain::NotFinite,
        _ if matches!(without_sign(word), ".inf" | ".Inf" | ".INF") => Plain::NotFinite,
        _ if word.starts_with(|c: char| c.is_ascii_digit() || "+-.".contains(c)) => {
            number(&word.replace('_', "")).map_or(Plain::Text, Plain::Value)
        }
        _ => Plain::Text,
    }
}

fn number(word: &str) -> Option<Value> {
    let unsigned = without_sign(word);
    let (radix, digits) = match unsigned.as_bytes() {
        [b'0', b'x' | b'X', ..] => (16, &unsigned[2..]),
        [b'0', b'o' | b'O', ..] => (8, &unsigned[2..]),
        [b'0', b'b' | b'B', ..] => (2, &unsigned[2..]),
        [b'0', ..] => (8, unsigned),
        _ => (10, unsigned),
    };
    // Rust would take a second sign.
    let magnitude =
        if digits.starts_with('+') { None } else { u64::from_str_radix(digits, radix).ok() };
    let mut number = match magnitude
        .map(|n| i128::from(n) * if word.starts_with('-') { -1 } else { 1 })
    {
        Some(whole) => i64::try_from(whole).map_or_else(|_| Value::from(whole as f64), Value::from),
        None => Value::from(word.parse::<f64>().ok().filter(|float| float.is_finite())?),
    };
    canonical_numbers(&mut number);
    Some(number)
}

fn without_sign(word: &str) -> &str {
    word.strip_prefix(['+', '-']).unwrap_or(word)
}
