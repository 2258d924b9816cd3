//! The words for a change to a CRD: what was edited, who is hurt, and the way out.

use super::schema_wording;
use crate::{
    model::{
        crd::Scope,
        diff::{CrdChange, CrdEdit, NameKind, Setting, Stored},
    },
    support::prose::{self, code_list, optional},
};

pub fn what(change: &CrdChange) -> String {
    let version = change.version.as_deref().unwrap_or_default();
    let moved = |from: &str, to: &str| format!("storage moved from `{from}` to `{to}`");
    match &change.edit {
        CrdEdit::Schema(change) => schema_wording::what(change),

        CrdEdit::Scope { from, to } => {
            let [from, to] = [from, to].map(|scope| optional(scope.map(Scope::name)));
            format!("the scope changed from {from} to {to}")
        }
        CrdEdit::Kind { from, to } => format!("the kind changed from `{from}` to `{to}`"),
        CrdEdit::ListKind { from, to } => format!("the list kind changed from `{from}` to `{to}`"),
        CrdEdit::NameAdded(kind, name) => format!("the {} `{name}` was added", noun(*kind)),
        CrdEdit::NameRemoved(kind, name) => format!("the {} `{name}` was removed", noun(*kind)),
        CrdEdit::Metadata { map, keys } => format!("the CRD's {map} changed: {}", code_list(keys)),

        CrdEdit::WebhookAdded => "a conversion webhook was added".into(),
        CrdEdit::WebhookRemoved { versions_differ: true } => {
            "the conversion strategy changed from `Webhook` to `None`".into()
        }
        CrdEdit::WebhookRemoved { .. } | CrdEdit::ConversionSettings => {
            "the conversion settings changed; what a webhook does is not checked".into()
        }
        CrdEdit::WebhookChanged { settings, has_another_ca } => {
            let mut parts = Vec::from_iter(settings.iter().map(setting));
            parts.extend(has_another_ca.then(|| "its `caBundle`".to_owned()));
            format!("the conversion webhook changed: {}", parts.join(", "))
        }

        CrdEdit::UnservedVersionAdded => format!("`{version}` was added, and is not served"),
        CrdEdit::VersionServed { lacking, .. } if lacking.is_empty() => {
            format!("`{version}` is now served")
        }
        CrdEdit::VersionServed { lacking, .. } => {
            format!("the new version `{version}` lacks {}", code_list(lacking))
        }
        CrdEdit::VersionRequires(_) => {
            format!("the new version `{version}` requires the field, which stored objects may lack")
        }
        CrdEdit::VersionUnserved => format!("`{version}` is no longer served"),
        CrdEdit::VersionRemoved { was_served, stored } => match (stored, was_served) {
            (Stored::Yes, _) => format!("the stored version `{version}` was removed"),
            (_, true) => format!("the served version `{version}` was removed"),
            (Stored::Unknown, false) => format!("the unserved version `{version}` was removed"),
            (Stored::No, false) => {
                format!("`{version}` was removed; it was neither served nor stored")
            }
        },
        CrdEdit::VersionDeprecated => format!("`{version}` is now deprecated"),
        CrdEdit::VersionUndeprecated => format!("`{version}` is no longer deprecated"),

        CrdEdit::StorageMoved { from, to, has_a_webhook: false, .. } => moved(from, to),
        CrdEdit::StorageMoved { from, to, .. } => {
            moved(from, to) + ", by way of the conversion webhook"
        }
        CrdEdit::StoragePrunes { from, to, .. } => {
            moved(from, to) + ", which does not keep this field"
        }
        CrdEdit::StorageDefaults { from, to, .. } => {
            moved(from, to) + ", which has another default for this field"
        }

        CrdEdit::Columns { from, to } => {
            format!("the printer columns changed from {} to {}", code_list(from), code_list(to))
        }
        CrdEdit::Column { name, settings } => {
            format!(
                "the printer column `{name}` changed: {}",
                Vec::from_iter(settings.iter().map(setting)).join(", ")
            )
        }

        CrdEdit::StatusAdded { over_existing_data: true } => {
            "the `status` subresource was added over an existing status".into()
        }
        CrdEdit::StatusAdded { .. } => "the `status` subresource was added".into(),
        CrdEdit::StatusRemoved => "the `status` subresource was removed".into(),
        CrdEdit::ScaleAdded => "the `scale` subresource was added".into(),
        CrdEdit::ScaleRemoved => "the `scale` subresource was removed".into(),
        CrdEdit::ScalePath { key, from, to } if from.is_empty() => {
            format!("`scale` gained the `{key}` `{to}`")
        }
        CrdEdit::ScalePath { key, from, to } => {
            format!("the `{key}` of `scale` changed from `{from}` to `{to}`")
        }
        CrdEdit::ScaleLimits(_) => {
            format!("the new `scale` subresource limits it to 0 to {}", i32::MAX)
        }
        CrdEdit::SelectableAdded(field) => format!("`{field}` is now selectable"),
        CrdEdit::SelectableRemoved(field) => format!("`{field}` is no longer selectable"),

        CrdEdit::Invisible => "the CRD changed in a way that no object or request shows".into(),
    }
}

pub fn harm(edit: &CrdEdit) -> Option<String> {
    let harm = match edit {
        CrdEdit::Schema(change) => return schema_wording::harm(change),
        CrdEdit::NameRemoved(_, name) => {
            return Some(format!("`kubectl get {name}` no longer finds these objects"));
        }
        CrdEdit::Scope { .. }
        | CrdEdit::Kind { .. }
        | CrdEdit::VersionRemoved { stored: Stored::Yes, .. } => {
            "the server refuses the CRD update"
        }
        CrdEdit::ListKind { .. } => "clients that expect the old one cannot read a list",
        CrdEdit::WebhookRemoved { versions_differ: true } => {
            "objects are no longer converted between versions that differ"
        }
        CrdEdit::WebhookChanged { .. } => {
            "whether it answers there is not checked, and conversions fail if it does not"
        }
        CrdEdit::VersionUnserved => "its clients get 404",
        CrdEdit::VersionRemoved { was_served: true, .. } => {
            "its clients get 404, and server-side apply fails on objects whose `managedFields` name it"
        }
        CrdEdit::VersionRemoved { stored: Stored::Unknown, .. } => {
            "a cluster that still lists it in `status.storedVersions` refuses the CRD update, and server-side apply fails \
             on objects whose `managedFields` name it"
        }
        CrdEdit::VersionRemoved { stored: Stored::No, .. } => {
            "server-side apply fails on objects whose `managedFields` still name it"
        }
        CrdEdit::VersionRequires(_) => {
            "that version shows them without it, even if it has a default"
        }
        CrdEdit::VersionServed { lacking, .. } if !lacking.is_empty() => {
            "a write through it erases them"
        }
        CrdEdit::StoragePrunes { .. } => "objects lose its value on their next write",
        CrdEdit::StorageDefaults { .. } => {
            "objects that leave it out get that value on their next write"
        }
        CrdEdit::StatusAdded { over_existing_data: true } => {
            "status that is written with the object now vanishes silently"
        }
        CrdEdit::StatusRemoved => "writes to `/status` get 404",
        CrdEdit::ScaleRemoved => "autoscalers and `kubectl scale` get 404",
        CrdEdit::ScalePath { from, .. } if !from.is_empty() => {
            "autoscalers and `kubectl scale` now use another field"
        }
        CrdEdit::ScaleLimits(_) => "objects with another value can no longer be written",
        CrdEdit::SelectableRemoved(_) => "lists with that field selector fail",
        _ => return None,
    };
    Some(harm.to_owned())
}

/// A way out that is closer than the rule's own.
pub fn help(edit: &CrdEdit) -> Option<String> {
    match edit {
        CrdEdit::Schema(change) => schema_wording::help(change),
        CrdEdit::ScaleLimits(_) => {
            Some("bound the field in one release, and add `scale` in a later one".into())
        }
        _ => None,
    }
}

fn noun(kind: NameKind) -> &'static str {
    match kind {
        NameKind::Singular => "singular",
        NameKind::ShortName => "short name",
        NameKind::Category => "category",
    }
}

fn setting(Setting { key, from, to }: &Setting) -> String {
    let [from, to] = match (from, to) {
        (Some(from), Some(to)) => prose::contrast(&from.to_string(), &to.to_string()),
        _ => [optional(from.as_ref()), optional(to.as_ref())],
    };
    format!("`{key}` from {from} to {to}")
}
