//! The rule and the level of a change, and what a witness of it has to show.

use super::{
    definition::{
        CONVERSION_CHANGED, CONVERSION_REMOVED, DOCUMENTATION_CHANGED, KIND_CHANGED, NAME_ADDED,
        NAME_REMOVED, SCOPE_CHANGED,
    },
    schema,
    versions::{
        SELECTABLE_FIELD_REMOVED, STORAGE_CHANGED, SUBRESOURCE_CHANGED, VERSION_CHANGED,
        VERSION_LACKS_FIELDS, VERSION_REMOVED, VERSION_REQUIRES_FIELD, VERSION_UNSERVED,
    },
};
use crate::{
    diagnostic::{Rule, Severity},
    gather::source::Watch,
    model::{
        diff::{Change, CrdChange, CrdEdit, Edit, Effect, Exposure, Keyword, Stored},
        formats,
        object::{Cause, Harm},
        server::{Feature, Servers},
    },
};

pub struct Verdict {
    pub rule: &'static Rule,
    pub severity: Severity,
    /// Whether it would be graver, if the version were served.
    pub is_out_of_reach: bool,
}

impl Verdict {
    /// The one place that decides whether a change is a break. `watch` is `None` if no Rust type
    /// is known to read the CRD.
    pub fn of(change: &CrdChange, servers: Servers, watch: Option<Watch>) -> Self {
        let rule = rule(&change.edit);
        let if_served = match &change.edit {
            CrdEdit::WebhookAdded | CrdEdit::VersionServed { are_deprecated: true, .. } => {
                Severity::Note
            }
            CrdEdit::VersionRemoved { was_served: false, stored: Stored::Unknown } => {
                Severity::Warning
            }
            CrdEdit::Schema(Change { effect: Effect::NullAgainstAbsent, .. }) => Severity::Warning,
            _ if watch.is_some() && is_the_types_own_bound(change) => Severity::Warning,
            _ if servers != Servers::Default
                && first_enforced(change).is_some_and(|feature| !servers.newest().has(feature)) =>
            {
                Severity::Warning
            }
            _ => rule.level.unwrap_or(Severity::Note),
        };
        let alters_stored_objects =
            matches!(&change.edit, CrdEdit::Schema(own) if own.alters_stored_objects());
        let severity = match change.exposure {
            Exposure::Served => if_served,
            Exposure::Unserved(Stored::Yes) if alters_stored_objects => if_served,
            Exposure::Unserved(Stored::Unknown) if alters_stored_objects => Severity::Warning,
            Exposure::Unserved(_) => Severity::Note,
        };
        Self {
            rule,
            severity,
            is_out_of_reach: severity == Severity::Note && if_served != Severity::Note,
        }
    }

    /// By what the change does, whatever level the project gives its rule.
    pub fn is_a_break(&self) -> bool {
        self.severity == Severity::Error
    }
}

pub fn rule(edit: &CrdEdit) -> &'static Rule {
    match edit {
        CrdEdit::Schema(change) => schema::rule(change),

        CrdEdit::Scope { .. } => &SCOPE_CHANGED,
        CrdEdit::Kind { .. } => &KIND_CHANGED,
        CrdEdit::ListKind { .. } | CrdEdit::NameRemoved(..) => &NAME_REMOVED,
        CrdEdit::NameAdded(..) => &NAME_ADDED,
        CrdEdit::WebhookRemoved { versions_differ: true } => &CONVERSION_REMOVED,
        CrdEdit::WebhookAdded | CrdEdit::WebhookChanged { .. } => &CONVERSION_CHANGED,
        CrdEdit::WebhookRemoved { .. }
        | CrdEdit::ConversionSettings
        | CrdEdit::Metadata { .. }
        | CrdEdit::Columns { .. }
        | CrdEdit::Column { .. }
        | CrdEdit::Invisible => &DOCUMENTATION_CHANGED,

        CrdEdit::VersionRemoved { was_served: false, stored: Stored::No } => &VERSION_CHANGED,
        CrdEdit::VersionRemoved { .. } => &VERSION_REMOVED,
        CrdEdit::VersionUnserved => &VERSION_UNSERVED,
        CrdEdit::VersionServed { lacking, .. } if !lacking.is_empty() => &VERSION_LACKS_FIELDS,
        CrdEdit::VersionRequires(_) => &VERSION_REQUIRES_FIELD,
        CrdEdit::StoragePrunes { .. } | CrdEdit::StorageDefaults { .. } => &STORAGE_CHANGED,
        CrdEdit::ScalePath { from, .. } if from.is_empty() => &VERSION_CHANGED,
        CrdEdit::StatusRemoved
        | CrdEdit::StatusAdded { over_existing_data: true }
        | CrdEdit::ScaleRemoved
        | CrdEdit::ScalePath { .. }
        | CrdEdit::ScaleLimits(_) => &SUBRESOURCE_CHANGED,
        CrdEdit::SelectableRemoved(_) => &SELECTABLE_FIELD_REMOVED,
        CrdEdit::UnservedVersionAdded
        | CrdEdit::VersionServed { .. }
        | CrdEdit::VersionDeprecated
        | CrdEdit::VersionUndeprecated
        | CrdEdit::StorageMoved { .. }
        | CrdEdit::StatusAdded { .. }
        | CrdEdit::ScaleAdded
        | CrdEdit::SelectableAdded(_) => &VERSION_CHANGED,
    }
}

/// Whether it refuses only numbers that the field's integer type never held.
pub fn is_the_types_own_bound(change: &CrdChange) -> bool {
    matches!(
        &change.edit,
        CrdEdit::Schema(Change { edit: Edit::IntegerRange { .. }, effect: Effect::Refuses(_), .. })
    )
}

/// For a break by a format that only newer releases enforce.
pub fn first_enforced(change: &CrdChange) -> Option<Feature> {
    match &change.edit {
        CrdEdit::Schema(Change {
            edit: Edit::Keyword { keyword: Keyword::Format, to: Some(format), .. },
            effect,
            ..
        }) if effect.is_break() => formats::enforced_from(format),
        _ => None,
    }
}

/// `None` if no single object can show the change.
pub fn harm_to_show(edit: &CrdEdit) -> Option<Harm> {
    match edit {
        CrdEdit::Schema(change) => schema::harm_to_show(change),
        CrdEdit::StoragePrunes { .. } => Some(Harm::Loses),
        CrdEdit::StorageDefaults { .. } | CrdEdit::StatusAdded { over_existing_data: true } => {
            Some(Harm::Alters)
        }
        CrdEdit::ScaleLimits(_) => Some(Harm::Refused(&[Cause::Resource])),
        _ => None,
    }
}
