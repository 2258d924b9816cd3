//! A file may spell a CRD in its own way: without `categories: []`, say, or with a `status`.
//! An update keeps that spelling wherever the meaning has not changed.

use serde_json::Value;
use serde_yaml::Value as Ordered;

use crate::{
    codec::yaml::edit::as_json,
    model::crd::{Crd, FieldPath, items_of},
};

/// A document that means what `new` does, and is as near to `old` as it can be.
pub fn nearest(old: &Value, new: &Ordered) -> Ordered {
    let [was, now] = [old.clone(), as_json(new)].map(|document| Crd::new(document, None));
    let old = Spelled { text: Some(old), meaning: Some(&was.normal) };
    let new = Spelled { text: Some(new), meaning: Some(&now.normal) };
    part(&FieldPath::root(), old, new).unwrap_or_default()
}

/// One place in a document, as it is written and in normal form. `None` where there is nothing.
struct Spelled<'a, T> {
    text: Option<&'a T>,
    meaning: Option<&'a Value>,
}

fn part(path: &FieldPath, old: Spelled<Value>, new: Spelled<Ordered>) -> Option<Ordered> {
    // The normal form leaves out a `singular` that follows from the kind, whichever kind that is.
    let is_implied = old.meaning.is_none()
        && old.text.is_some_and(Value::is_string)
        && new.text.is_some_and(Ordered::is_string);
    if old.meaning == new.meaning && !is_implied {
        let same = new.text.filter(|new| old.text == Some(&as_json(new)));
        return same.cloned().or_else(|| serde_yaml::to_value(old.text?).ok());
    }
    match (old.text, new.text) {
        (Some(Value::Object(fields)), Some(Ordered::Mapping(new_fields))) => {
            let mut keys: Vec<_> = new_fields.keys().filter_map(Ordered::as_str).collect();
            for key in fields.keys().filter(|key| !new_fields.contains_key(key)) {
                keys.insert(keys.partition_point(|earlier| *earlier < key.as_str()), key);
            }
            let entry = |key: &str| {
                let old = Spelled {
                    text: fields.get(key),
                    meaning: old.meaning.and_then(|at| at.get(key)),
                };
                let new = Spelled {
                    text: new_fields.get(key),
                    meaning: new.meaning.and_then(|at| at.get(key)),
                };
                Some((key.into(), part(&path.field(key), old, new)?))
            };
            Some(Ordered::Mapping(keys.into_iter().filter_map(entry).collect()))
        }
        (Some(_), Some(Ordered::Sequence(versions)))
            if *path == FieldPath::dotted("spec.versions") =>
        {
            let version = |version: &Ordered| {
                let name = version["name"].as_str();
                let old =
                    Spelled { text: named(old.text, name), meaning: named(old.meaning, name) };
                let new = Spelled { text: Some(version), meaning: named(new.meaning, name) };
                part(&path.field(name?), old, new)
            };
            Some(versions.iter().filter_map(version).collect())
        }
        _ => new.text.cloned(),
    }
}

fn named<'a>(versions: Option<&'a Value>, name: Option<&str>) -> Option<&'a Value> {
    items_of(versions?).iter().find(|version| version["name"].as_str() == name)
}
