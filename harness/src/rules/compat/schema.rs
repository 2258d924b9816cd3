//! The rules for changes to a schema, and which change falls under which.

use super::definition::DOCUMENTATION_CHANGED;
use crate::{
    diagnostic::{Rule, rules},
    model::{
        diff::{Change, Edit, Effect, Keyword, Refused},
        object::{Cause, Harm},
    },
};

rules! {
    Compat;
    FIELD_REMOVED "field-removed" Error {
        "A field was removed",
        "The server hides the value in every stored object at once, and erases it on the object's next write, even \
         one to a label or to status. `kubectl apply` refuses manifests that still set it.",
        "keep the field and mark it deprecated, or remove it in a new version; `impact` counts the objects that have it",
    }
    UNKNOWN_FIELDS_PRUNED "unknown-fields-pruned" Error {
        "A map or free-form object no longer keeps its keys",
        "The keys that the schema no longer covers are hidden in every stored object at once, and erased on its next \
         write.",
        "keep the map, or `x-kubernetes-preserve-unknown-fields`; after a schemars upgrade, run `workarounds`",
    }
    FIELD_ADDED "field-added" Note { "A field was added", "Nobody is hurt.", "" }
    MERGE_CHANGED "merge-changed" Error {
        "A list's type or keys, or a map's type, changed",
        "Server-side apply merges and owns the value differently, so the same apply gives another result or a \
         conflict. A set or a keyed list also refuses duplicates that were stored before. Inside an atomic list or map, \
         only that counts.",
        "keep the list or map type, and change it in a new version",
    }
    EMBEDDED_RESOURCE_CHANGED "embedded-resource-changed" Error {
        "An object became an embedded resource, or stopped being one",
        "An embedded resource must have `apiVersion` and `kind`, on every update too. Without the mark, those and \
         `metadata` are pruned.",
        "keep `x-kubernetes-embedded-resource` as it was",
    }

    REQUIRED_ADDED "required-added" Error {
        "A field became required",
        "Manifests without the field are refused. A stored object without it is refused on any edit of the object \
         that should hold it.",
        "make it an `Option`, or give a new field a default with `#[serde(default)]`",
    }
    DEFAULT_ADDED "default-added" Error {
        "An existing field gained a default",
        "Stored objects that left the field out now read as having the value, so a controller that treated absence \
         differently changes its behaviour, and GitOps tools see a difference.",
        "apply the default in the controller; if it already treats absence the same way, waive this",
    }
    DEFAULT_CHANGED "default-changed" Error {
        "A default changed or was removed",
        "The same manifest now creates an object with another value, or is refused if the field is required.",
        "keep the default, and change it in a new version",
    }
    NULLABLE_CHANGED "nullable-changed" Error {
        "Null is treated differently",
        "A null that was stored is dropped, replaced by the default or refused, or the other way round. Where it is only \
         dropped, this is a warning, though a server-side apply with the null is refused. A plain field that may now be \
         null is no finding of this rule.",
        "keep the field an `Option`, or keep it plain, as it was",
    }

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
        "Manifests with such a value are refused. `k8s-short-name` and `k8s-long-name` are enforced from Kubernetes 1.35 on, and \
         `int32` and `float` from 1.36. It is a warning if `kubernetes` names no such release.",
        "keep the wider type or format",
    }
    VALIDATION_LOST "validation-lost" Warning {
        "A check was dropped",
        "The server now stores objects that the controller may rely on never seeing, and putting the check back later \
         is a break. A generator upgrade can drop one without a word.",
        "restore it if this was not meant; after an upgrade of kube or schemars, check how the attribute is spelled now",
    }
    WIDENED "widened" Note { "A field admits more, or the same in other words", "Nobody is hurt.", "" }

    JUNCTOR_NARROWED "junctor-narrowed" Error {
        "`oneOf`, `anyOf`, `allOf` or `not` refuses what was admitted",
        "Manifests with such a combination are refused, and so is any edit of the stored object that holds it.",
        "keep the old alternatives beside the new ones, and give no new variant a default",
    }

    CEL_RULE_ADDED "cel-rule-added" Error {
        "A CEL rule is new or changed, and may refuse what was admitted",
        "Manifests that fail the rule are refused. A stored object is forgiven while the value stays the same, unless \
         the rule uses `oldSelf` or reads an absent field: then every update is refused, of status too.",
        "limit the rule to new fields with `has(..)`, or keep it no stricter than before; if it is, waive this",
    }
}

pub fn rule(Change { edit, effect, .. }: &Change) -> &'static Rule {
    match edit {
        Edit::Description | Edit::RuleRespelled(_) => &DOCUMENTATION_CHANGED,
        Edit::FieldAdded { .. } | Edit::FieldDeclared { .. } => &FIELD_ADDED,
        Edit::AllOfRespelled | Edit::UndeclaredKeysKept | Edit::MadeOptional => &WIDENED,
        _ if *effect == Effect::Harmless => &WIDENED,
        Edit::RuleRemoved(_) | Edit::FieldUndeclared { .. } => &VALIDATION_LOST,
        _ if *effect == Effect::Unchecked => &VALIDATION_LOST,
        Edit::Type { .. } => &TYPE_CHANGED,
        Edit::Keyword { keyword: Keyword::Enum, .. } | Edit::EnumValues { .. } => &ENUM_NARROWED,
        Edit::Keyword { keyword: Keyword::Pattern, .. } => &PATTERN_NARROWED,
        Edit::Keyword { keyword: Keyword::Format, .. } => &FORMAT_NARROWED,
        Edit::Keyword { .. } | Edit::IntegerRange { .. } | Edit::DefaultOverfills(_) => {
            &BOUND_TIGHTENED
        }
        Edit::Junctors { .. } | Edit::DefaultMeetsJunctors => &JUNCTOR_NARROWED,
        Edit::RuleAdded { .. } | Edit::RuleRetyped(_) => &CEL_RULE_ADDED,
        Edit::MapType { .. } | Edit::ListType { .. } => &MERGE_CHANGED,
        Edit::EmbeddedResourceAdded | Edit::EmbeddedResourceRemoved => &EMBEDDED_RESOURCE_CHANGED,
        Edit::FieldRemoved { .. } => &FIELD_REMOVED,
        Edit::UndeclaredKeysPruned(_) | Edit::UndeclaredKeysForbidden(_) => &UNKNOWN_FIELDS_PRUNED,
        Edit::DefaultAdded(_) => &DEFAULT_ADDED,
        Edit::DefaultRemoved(_) | Edit::DefaultChanged { .. } => &DEFAULT_CHANGED,
        Edit::NullableAdded { .. } | Edit::NullableRemoved { .. } => &NULLABLE_CHANGED,
        Edit::RequiredFieldAdded | Edit::MadeRequired => &REQUIRED_ADDED,
    }
}

/// What an object would have to suffer to show the change.
/// A keyword inside `allOf` fails as that junctor.
pub fn harm_to_show(Change { edit, effect, .. }: &Change) -> Option<Harm> {
    if *effect == Effect::Alters {
        return match edit {
            Edit::FieldRemoved { .. } | Edit::EmbeddedResourceRemoved => Some(Harm::Loses),
            Edit::UndeclaredKeysPruned(_) => Some(Harm::LosesUndeclaredKey),
            // Only two writers show how a value is merged.
            Edit::MapType { .. } | Edit::ListType { .. } => None,
            _ => Some(Harm::Alters),
        };
    }
    if !effect.is_break() {
        return None;
    }
    Some(Harm::Refused(match edit {
        Edit::RuleAdded { rule, .. } if *effect == Effect::Refuses(Refused::LongLists) => {
            return Some(Harm::ExceedsCost(rule.clone()));
        }
        Edit::RuleAdded { rule, .. } | Edit::RuleRetyped(rule) => {
            return Some(Harm::FailsRule(rule.clone()));
        }
        Edit::Type { .. } | Edit::UndeclaredKeysForbidden(_) => &[Cause::Type],
        Edit::Keyword { keyword: Keyword::Enum, .. } | Edit::EnumValues { .. } => {
            &[Cause::Enum, Cause::Junctor]
        }
        Edit::Keyword { keyword: Keyword::Pattern, .. } => &[Cause::Pattern, Cause::Junctor],
        Edit::Keyword { keyword: Keyword::Format, .. } => &[Cause::Format, Cause::Junctor],
        Edit::Keyword { .. } | Edit::IntegerRange { .. } | Edit::DefaultOverfills(_) => {
            &[Cause::Bound, Cause::Junctor]
        }
        Edit::RequiredFieldAdded | Edit::MadeRequired => &[Cause::Required, Cause::Junctor],
        Edit::DefaultRemoved(_) => &[Cause::Required],
        Edit::NullableAdded { .. } | Edit::NullableRemoved { .. } => {
            &[Cause::Type, Cause::Enum, Cause::Required]
        }
        Edit::Junctors { .. } | Edit::DefaultMeetsJunctors => &[Cause::Junctor],
        Edit::ListType { .. } => &[Cause::Duplicate],
        Edit::EmbeddedResourceAdded => &[Cause::Resource],
        _ => return None,
    }))
}
