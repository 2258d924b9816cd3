//! YAML as serde_yaml writes it, which is what projects already ship, plus the quotes that kubectl
//! needs.

use serde::Serialize;
use serde_yaml::Value;

use super::{
    diagnose, helm,
    outline::Syntax,
    scalar::{self, Plain},
};

pub fn write(value: &impl Serialize) -> String {
    write_quoting(value, quote)
}

/// In a template, what Helm renders as the same YAML.
pub fn write_as(syntax: Syntax, value: &impl Serialize) -> String {
    if syntax == Syntax::Plain {
        return write(value);
    }
    let quote = |text: &str| match text.contains(helm::NO_VALUE) {
        true => Some(with_escapes(text).replace(helm::NO_VALUE, r"<no\x20value>")),
        false => quote(text),
    };
    helm::escape(&write_quoting(value, quote))
}

fn write_quoting(value: &impl Serialize, quote: fn(&str) -> Option<String>) -> String {
    // Only maps with keys that are not strings could fail, and JSON has none.
    let mut value = serde_yaml::to_value(value).unwrap_or_default();
    let plain = serde_yaml::to_string(&value).unwrap_or_default();

    // serde_yaml cannot be told to quote, so such strings go through it as tokens and are put back
    // afterwards.
    let mut token = "QUOTED".to_owned();
    while plain.contains(&token) {
        token.push('X');
    }
    let mut quoted = Vec::new();
    replace_strings(&mut value, &mut |text| {
        quoted.push(quote(text)?);
        // The number keeps two such keys of one mapping apart.
        Some(format!("{token}{}_", quoted.len()))
    });
    if quoted.is_empty() {
        return plain;
    }
    let with_tokens = serde_yaml::to_string(&value).unwrap_or_default();
    let mut pieces = with_tokens.split(&token);
    let mut yaml = pieces.next().unwrap_or_default().to_owned();
    for (piece, quoted) in pieces.zip(quoted) {
        yaml.push_str(&quoted);
        yaml.push_str(piece.split_once('_').map_or(piece, |(_, rest)| rest));
    }
    yaml
}

/// YAML 1.1 takes these for line ends and 1.2 does not; both read the escapes alike.
const LINE_ENDS: [char; 3] = ['\u{85}', '\u{2028}', '\u{2029}'];

/// The quoted form of a string that serde_yaml's own form would change for some reader.
fn quote(text: &str) -> Option<String> {
    if text.contains(LINE_ENDS) {
        return Some(with_escapes(text));
    }
    if text.starts_with(diagnose::is_a_false_space) {
        return Some(with_escapes(text));
    }
    (text == "<<" || !matches!(scalar::resolve(text), Plain::Text)).then(|| format!("'{text}'"))
}

fn with_escapes(text: &str) -> String {
    let escape = |c: char| match c {
        '"' | '\\' => format!("\\{c}"),
        _ if c.is_control() || LINE_ENDS.contains(&c) => format!("\\u{:04X}", u32::from(c)),
        _ => c.to_string(),
    };
    format!("\"{}\"", text.chars().map(escape).collect::<String>())
}

/// Visits keys and values in the order that they are written.
fn replace_strings(value: &mut Value, replace: &mut impl FnMut(&str) -> Option<String>) {
    match value {
        Value::String(text) => {
            if let Some(replacement) = replace(text) {
                *text = replacement;
            }
        }
        Value::Sequence(items) => items.iter_mut().for_each(|item| replace_strings(item, replace)),
        Value::Mapping(fields) => {
            for (mut key, mut field) in std::mem::take(fields) {
                replace_strings(&mut key, replace);
                replace_strings(&mut field, replace);
                fields.insert(key, field);
            }
        }
        _ => {}
    }
}
