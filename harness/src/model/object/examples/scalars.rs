//! Strings and numbers to try.

use serde_json::Value;

use super::{Examples, MAX_SIZE};
use crate::model::{
    cel,
    crd::{Extent, Schema, canonical_numbers},
    formats,
    pattern::{Search, find_string},
};

impl Examples {
    pub(super) fn strings(&self, schema: &Schema, both: &[&Schema]) -> Vec<String> {
        let of_rules = cel::required_patterns(schema);
        let own_pattern: Vec<&str> =
            schema.pattern.iter().chain(&of_rules).map(String::as_str).collect();
        let search = |also: Option<&str>, refused_by: Option<&str>, min: i64| {
            let length =
                Extent { min: Some(min.max(schema.length.least())), max: schema.length.max };
            let accepted_by = [own_pattern.as_slice(), also.as_slice()].concat();
            if length.least() > MAX_SIZE {
                None
            } else if accepted_by.is_empty() && refused_by.is_none() {
                Some("a".repeat(length.least() as usize))
            } else if let Search::Found(text) = find_string(&accepted_by, refused_by, length) {
                Some(text)
            } else {
                None
            }
        };
        let mut texts: Vec<String> = search(None, None, 1).into_iter().collect();
        texts.extend(self.hints(both).iter().filter_map(Value::as_str).map(str::to_owned));
        texts.extend(["b", "", "A b!", "1"].map(str::to_owned));
        for node in both {
            let formats = node.format.as_deref().and_then(formats::enforced);
            texts.extend(formats.map(|format| format.example.to_owned()));
            texts.extend(node.length.max.and_then(|max| search(None, None, max.saturating_add(1))));
            texts.extend(node.length.min.and_then(|_| search(None, None, 0)));
            if let Some(other) =
                node.pattern.as_deref().filter(|other| !own_pattern.contains(other))
            {
                texts.extend(
                    [
                        search(None, Some(other), 1),
                        search(None, Some(other), 0),
                        search(Some(other), None, 1),
                    ]
                    .into_iter()
                    .flatten(),
                );
            }
        }
        let sizes = self.hints(both).into_iter().filter_map(|hint| hint.as_i64());
        texts.extend(sizes.filter_map(|size| search(None, None, size)));
        texts.extend(own_pattern.first().and_then(|_| search(None, None, 2)));
        texts
    }

    pub(super) fn numbers(&self, both: &[&Schema]) -> Vec<Value> {
        let mut anchors = vec![1.0, 0.0];
        anchors.extend(
            both.iter()
                .flat_map(|node| [node.minimum, node.maximum])
                .flatten()
                .map(|bound| bound.value),
        );
        anchors.extend(self.hints(both).iter().filter_map(Value::as_f64));
        let unit = both[0].multiple_of.unwrap_or(1.0);
        let near = |anchor: &f64| {
            [0.0, 1.0, -1.0, 2.0, 3.0].map(|steps| ((anchor / unit).ceil() + steps) * unit)
        };
        let mut numbers: Vec<f64> = anchors.iter().flat_map(near).collect();
        numbers.extend(anchors.iter().flat_map(|anchor| [*anchor, anchor + 0.5, anchor - 0.5]));
        numbers.extend(
            both[0].minimum.zip(both[0].maximum).map(|(low, high)| low.value.midpoint(high.value)),
        );
        numbers.push(f64::from(i32::MAX) + 1.0);
        let mut numbers: Vec<Value> =
            numbers.into_iter().map(Value::from).filter(Value::is_number).collect();
        numbers.iter_mut().for_each(canonical_numbers);
        numbers
    }
}
