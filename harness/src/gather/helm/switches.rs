//! The booleans that a chart's users can set, read from its values, its dependencies and its templates.

use std::collections::BTreeSet;

use serde_json::Value;

use super::{VALUES_FILE, chart::Chart};
use crate::{
    codec::yaml::{
        self,
        helm::{self, Kind},
    },
    model::{
        chart::Switch,
        crd::{strings_of, text_of},
    },
};

impl Chart {
    /// Each with the value that is not its default.
    pub fn switches(&self) -> BTreeSet<Switch> {
        let defaults = self.data(VALUES_FILE);
        let mut switches = BTreeSet::from_iter(flipped(&defaults, ""));
        for path in self.values_in_conditions() {
            if path.split('.').fold(&defaults, |value, key| &value[key]).is_null() {
                switches.insert(Switch { path, value: true });
            }
        }
        for subchart in &self.subcharts {
            let keys = self.keys_of(subchart);
            for Switch { path, value } in subchart.switches() {
                let is_shared = path.starts_with("global.") || path.starts_with("tags.");
                switches.extend(keys.iter().map(|key| Switch {
                    path: if is_shared { path.clone() } else { format!("{key}.{path}") },
                    value,
                }));
            }
        }
        // `--set` gives other characters a meaning.
        switches.retain(|switch| {
            switch.path.chars().all(|c| c.is_ascii_alphanumeric() || "._-".contains(c))
        });
        switches
    }

    fn values_in_conditions(&self) -> Vec<String> {
        let mut paths = Vec::new();
        for entry in self.dependencies() {
            paths
                .extend(text_of(&entry["condition"]).split(',').map(|path| path.trim().to_owned()));
            paths.extend(strings_of(&entry["tags"]).iter().map(|tag| format!("tags.{tag}")));
        }
        for (_, bytes) in self.files.iter().filter(|(path, _)| path.starts_with("templates/")) {
            // `(.Values.crds).enabled` is how a template reads a value whose map may be absent.
            for condition in conditions_in(&yaml::decode_lossily(bytes)) {
                let condition = condition.replace(").", ".");
                let words = condition.split(|c: char| !c.is_alphanumeric() && !"._".contains(c));
                let values = words.filter_map(|word| Some(word.split_once(".Values.")?.1));
                paths.extend(values.map(str::to_owned));
            }
        }
        paths.retain(|path| !path.is_empty());
        paths
    }
}

/// The actions that decide whether a part of the template is printed.
pub(super) fn conditions_in(template: &str) -> impl Iterator<Item = &str> {
    let actions = helm::actions(template).unwrap_or_default().into_iter();
    let conditions = actions.filter(|action| matches!(action.kind, Kind::Open | Kind::Else));
    conditions.map(|action| &template[action.bytes])
}

fn flipped(values: &Value, prefix: &str) -> Vec<Switch> {
    let below = |(key, value): (&String, &Value)| match value {
        Value::Bool(value) => vec![Switch { path: format!("{prefix}{key}"), value: !value }],
        _ => flipped(value, &format!("{prefix}{key}.")),
    };
    values.as_object().into_iter().flatten().flat_map(below).collect()
}
