//! The `change` of a waiver, which tells one change from the next of its rule at its path.
//! Users store these texts, so their form must stay as it was released.

use serde_json::Value;

use crate::model::diff::{CrdEdit, Edit, Junctor, Setting};

/// `None` where the rule and the place leave only one change.
pub fn of(edit: &CrdEdit) -> Option<String> {
    Some(match edit {
        CrdEdit::Schema(change) => return in_a_schema(&change.edit),
        CrdEdit::Kind { to, .. } => format!("kind: {to}"),
        CrdEdit::ListKind { to, .. } => format!("listKind: {to}"),
        CrdEdit::NameRemoved(_, name) | CrdEdit::SelectableRemoved(name) => format!("no {name}"),
        CrdEdit::WebhookChanged { settings, .. } => {
            let spell = |Setting { key, to, .. }: &Setting| {
                format!("{key}: {}", to.as_ref().unwrap_or(&Value::Null))
            };
            Vec::from_iter(settings.iter().map(spell)).join(", ")
        }
        CrdEdit::StoragePrunes { to, .. } => format!("pruned in {to}"),
        CrdEdit::StorageDefaults { to, .. } => format!("default in {to}"),
        CrdEdit::StatusAdded { .. } => "status".to_owned(),
        CrdEdit::StatusRemoved => "no status".to_owned(),
        CrdEdit::ScaleRemoved => "no scale".to_owned(),
        CrdEdit::ScalePath { key, to, .. } => format!("{key}: {to}"),
        _ => return None,
    })
}

fn in_a_schema(edit: &Edit) -> Option<String> {
    Some(match edit {
        Edit::Type { to, .. } => format!("type: {to}"),
        Edit::Keyword { keyword, to, .. } | Edit::IntegerRange { keyword, to, .. } => match to {
            Some(value) => format!("{}: {value}", keyword.name()),
            None => format!("no {}", keyword.name()),
        },
        Edit::EnumValues { lost, .. } => format!("without {}", Value::from(lost.clone())),
        Edit::Junctors { to, .. } if to.is_empty() => "no junctor".to_owned(),
        Edit::Junctors { to, .. } => {
            let spell = |Junctor { keyword, variants }: &Junctor| {
                format!("{keyword}: [{}]", variants.join(", "))
            };
            Vec::from_iter(to.iter().map(spell)).join(", ")
        }
        Edit::RuleAdded { rule, .. } | Edit::RuleRetyped(rule) | Edit::RuleRemoved(rule) => {
            Vec::from_iter(rule.rule.split_whitespace()).join(" ")
        }
        Edit::MapType { to, .. } => format!("map-type: {}", to.name()),
        Edit::ListType { to, .. } if to.keys.is_empty() => {
            format!("list-type: {}", to.list_type.name())
        }
        Edit::ListType { to, .. } => format!("list-map-keys: [{}]", to.keys.join(", ")),
        Edit::DefaultAdded(to) | Edit::DefaultChanged { to, .. } => format!("default: {to}"),
        Edit::DefaultRemoved(_) => "no default".to_owned(),
        _ => return None,
    })
}
