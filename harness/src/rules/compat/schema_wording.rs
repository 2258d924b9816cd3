//! The words for a change to a schema: what was edited, who is hurt, and the way out.

use std::collections::BTreeSet;

use serde_json::Value;

use crate::{
    model::{
        crd::{CelRule, FieldPath, ListType, Step},
        diff::{Change, Edit, Effect, Junctor, Keeper, Keyword, Merge, Null, Refused},
        formats,
    },
    support::prose::{self, code_list, shorten},
};

pub fn what(change: &Change) -> String {
    let is_harmless = change.effect == Effect::Harmless;
    let reassurance = match &change.edit {
        _ if !is_harmless => "",
        Edit::RuleAdded { .. } => ", and every old object satisfies it",
        Edit::RuleRemoved(_) => "; the schema still implies it",
        Edit::DefaultChanged { .. } => ", which alters no existing field",
        Edit::NullableAdded { was: Null::Dropped, .. } => "; a null reads as it did, as absent",
        Edit::NullableAdded { .. } | Edit::NullableRemoved { .. } => "; null was refused before",
        Edit::MapType { .. } | Edit::ListType { .. } => {
            ", inside a value that server-side apply takes whole"
        }
        _ => "",
    };
    let scope = if change.for_undeclared_keys { "for undeclared keys, " } else { "" };
    format!("{scope}{}{reassurance}", edit(change))
}

fn edit(Change { edit, effect, .. }: &Change) -> String {
    match edit {
        Edit::Description => "the description changed".into(),
        Edit::AllOfRespelled => "`allOf` was respelled".into(),
        Edit::Type { from, to } => format!("the type changed from {from} to {to}"),
        Edit::Keyword { keyword, from, to } | Edit::IntegerRange { keyword, from, to } => {
            match (from, to) {
                (None, Some(now)) => {
                    format!("`{}: {}` was added", keyword.name(), shorten(now, 100))
                }
                (Some(was), None) => {
                    format!("`{}: {}` was removed", keyword.name(), shorten(was, 100))
                }
                _ => {
                    let [was, now] = prose::contrast(
                        from.as_deref().unwrap_or_default(),
                        to.as_deref().unwrap_or_default(),
                    );
                    format!("`{}` changed from {was} to {now}", keyword.name())
                }
            }
        }
        Edit::EnumValues { lost, gained } => match (&lost[..], &gained[..]) {
            (_, []) => format!("`enum` lost {}", values(lost)),
            ([], _) => format!("`enum` gained {}", values(gained)),
            ([_], [_]) => format!(
                "`enum` lost {} and gained {}, which may be a rename",
                values(lost),
                values(gained)
            ),
            _ => format!("`enum` lost {} and gained {}", values(lost), values(gained)),
        },
        Edit::Junctors { from, to } => match (junctors(from), junctors(to)) {
            (_, now) if from.is_empty() => format!("{now} was added"),
            (was, _) if to.is_empty() => format!("{was} was removed"),
            (was, now) if was == now => format!("the branches of {now} changed"),
            (was, now) => format!("{was} became {now}"),
        },
        Edit::DefaultMeetsJunctors => "a new default meets its junctors".into(),
        Edit::RuleRespelled(rule) => {
            format!("the message or spelling of the CEL rule {} changed", quote(rule))
        }
        Edit::RuleAdded { rule, replaces: Some(was) } => {
            let [was, now] = prose::contrast(&was.rule, &rule.rule);
            format!("the CEL rule {was} became {now}")
        }
        Edit::RuleAdded { rule, replaces: None } => {
            format!("the CEL rule {} was added", quote(rule))
        }
        Edit::RuleRetyped(rule) => format!(
            "the CEL rule {} now reads a plain string, since a `format` is gone",
            quote(rule)
        ),
        Edit::RuleRemoved(rule) => format!("the CEL rule {} was removed", quote(rule)),
        Edit::MapType { from, to } => {
            format!("the map type changed from `{}` to `{}`", from.name(), to.name())
        }
        Edit::ListType { from, to } => {
            format!("the list type changed from {} to {}", merge(from), merge(to))
        }
        Edit::EmbeddedResourceAdded => "it became an embedded resource".into(),
        Edit::EmbeddedResourceRemoved if effect.is_break() => {
            "it is no longer an embedded resource".into()
        }
        Edit::EmbeddedResourceRemoved => "it is no longer checked as an embedded resource".into(),
        Edit::FieldAdded { type_name, default: None } => {
            format!("the field ({type_name}) was added")
        }
        Edit::FieldAdded { type_name, default: Some(default) } => {
            format!(
                "the field ({type_name}) was added, with the default `{}`",
                prose::value(default)
            )
        }
        Edit::FieldDeclared { type_name } => format!("the field ({type_name}) is now declared"),
        Edit::FieldUndeclared { type_name } => {
            format!("the field ({type_name}) is now kept only as an unknown one")
        }
        Edit::FieldRemoved { type_name, successor: Some(successor) } => {
            format!(
                "the field ({type_name}) was removed and `{successor}` was added, which may be a rename"
            )
        }
        Edit::FieldRemoved { type_name, .. } => format!("the field ({type_name}) was removed"),
        Edit::UndeclaredKeysKept => "it now keeps keys that are not declared".into(),
        Edit::UndeclaredKeysPruned(kept_by) => format!("`{}` was removed", keeper(*kept_by)),
        Edit::UndeclaredKeysForbidden(kept_by) => {
            format!("`{}` gave way to `additionalProperties: false`", keeper(*kept_by))
        }
        Edit::DefaultAdded(now) => format!("the default `{}` was added", prose::value(now)),
        Edit::DefaultRemoved(was) => format!("the default `{}` was removed", prose::value(was)),
        Edit::DefaultChanged { from, to } => changed_default(from, to),
        Edit::DefaultOverfills(max) => {
            format!("its default can take the object past `maxProperties: {max}`")
        }
        Edit::NullableAdded { .. } => "it is now nullable".into(),
        Edit::NullableRemoved { .. } => "it is no longer nullable".into(),
        Edit::RequiredFieldAdded => "a required field was added".into(),
        Edit::MadeRequired if effect.is_break() => {
            "the field went from optional to required".into()
        }
        Edit::MadeRequired => "the field is now required, and every object has it".into(),
        Edit::MadeOptional => "the field went from required to optional".into(),
    }
}

pub fn harm(Change { edit, effect, .. }: &Change) -> Option<String> {
    Some(match (effect, edit) {
        (Effect::Harmless, _)
        | (Effect::Unchecked, Edit::EmbeddedResourceRemoved | Edit::FieldUndeclared { .. }) => {
            return None;
        }
        (Effect::Unchecked, _) => "the server no longer checks this".into(),
        (Effect::Refuses(Refused::Unproven), _) => "could not prove this safe".into(),
        (Effect::Refuses(Refused::LongLists), _) => {
            "on a long list it costs more than the server allows, and the object is refused".into()
        }
        (Effect::Refuses(Refused::Values(refused)), _) => {
            format!("objects with {} are refused", values(refused))
        }
        (Effect::Refuses(Refused::StringsLike(text)), _) => {
            format!(
                "objects with a string such as `{}` are refused",
                prose::value(&text.as_str().into())
            )
        }
        (Effect::Refuses(Refused::Combination(fields)), _) if fields.is_empty() => {
            "objects that set none of these fields are refused".into()
        }
        (Effect::Refuses(Refused::Combination(fields)), _) => {
            format!("objects that set {} are refused", code_list(fields))
        }
        (
            Effect::Refuses(refused),
            Edit::Keyword { keyword: Keyword::Format, to: Some(format), .. },
        ) => match refused {
            Refused::BeyondFormat => {
                format!(
                    "Kubernetes {} and later refuse values that do not fit `{format}`",
                    formats::enforced_from(format)?.since()
                )
            }
            _ => format!("objects with a string that is no `{format}` are refused"),
        },
        _ => plain_harm(edit, effect)?.into(),
    })
}

/// The harm that follows from the edit alone.
fn plain_harm(edit: &Edit, effect: &Effect) -> Option<&'static str> {
    Some(match edit {
        Edit::Type { .. } => "objects with a value of the old type are refused",
        Edit::Keyword { keyword, .. } | Edit::IntegerRange { keyword, .. } => match keyword {
            Keyword::Enum | Keyword::Pattern | Keyword::Format => {
                "objects with any other value are refused"
            }
            Keyword::Minimum => "objects with a lower value are refused",
            Keyword::Maximum => "objects with a higher value are refused",
            Keyword::MultipleOf => "objects with other values are refused",
            Keyword::MinLength => "objects with a shorter string are refused",
            Keyword::MaxLength => "objects with a longer string are refused",
            Keyword::MinItems => "objects with fewer items here are refused",
            Keyword::MaxItems => "objects with more items here are refused",
            Keyword::MinProperties => "objects with fewer keys here are refused",
            Keyword::MaxProperties => "objects with more keys here are refused",
        },
        Edit::MapType { .. } => "server-side apply now merges it differently",
        Edit::ListType { to, .. } if to.list_type == ListType::Atomic => {
            "server-side apply now replaces the list whole"
        }
        Edit::ListType { .. } => {
            "server-side apply now merges it differently, and duplicates are refused"
        }
        Edit::EmbeddedResourceAdded => {
            "objects without `apiVersion` and `kind` here can no longer be written"
        }
        Edit::EmbeddedResourceRemoved => "its `apiVersion`, `kind` and `metadata` are pruned",
        Edit::FieldRemoved { .. } => {
            "stored objects lose the value, and manifests that set it are refused"
        }
        Edit::UndeclaredKeysPruned(_) => "stored objects lose every key here that is not declared",
        Edit::UndeclaredKeysForbidden(_) => {
            "objects with any undeclared key here can no longer be written"
        }
        Edit::DefaultAdded(_) => "objects that leave the field out now get that value",
        Edit::DefaultRemoved(_) if *effect == Effect::Alters => {
            "manifests that leave the field out no longer get the value"
        }
        Edit::DefaultRemoved(_) => "manifests that leave the field out are now refused",
        Edit::DefaultChanged { .. } => "manifests that leave the field out get another value",
        Edit::DefaultOverfills(_) => "objects that were full are refused",
        Edit::NullableAdded { was, now } | Edit::NullableRemoved { was, now } => match (was, now) {
            (_, Null::Refused) => "objects with null here are refused",
            (_, Null::Defaulted) => "a null now becomes the default",
            (Null::Defaulted, _) => "a null no longer becomes the default",
            (_, Null::Dropped) => {
                "a server-side apply with a null here is refused, and other writes drop the null"
            }
            (_, Null::Kept) => "a null is now stored, where it was dropped",
        },
        Edit::RequiredFieldAdded | Edit::MadeRequired => "objects without it are refused",
        _ => return None,
    })
}

/// A way out that is closer than the rule's own.
pub fn help(Change { edit, effect, path, .. }: &Change) -> Option<String> {
    match edit {
        Edit::FieldRemoved { successor: Some(successor), .. } => Some(format!(
            "if it was renamed to `{}`, keep the old name with `#[serde(rename = \"{}\")]`; the server does not \
             move the value",
            successor.escape_debug(),
            path.last_field()?.escape_debug(),
        )),
        Edit::IntegerRange { .. } if effect.is_break() => Some(
            "the bound is that of the integer type, so a Rust operator could never read such an object: waive this".into(),
        ),
        Edit::RuleAdded { .. } if *effect == Effect::Refuses(Refused::LongLists) => {
            Some("write the rule without a loop in a loop; if no list of your users is that long, waive this".into())
        }
        Edit::DefaultRemoved(_) if *effect == Effect::Alters => Some(
            "keep the default; or, if the controller now applies the same one, waive this".into(),
        ),
        Edit::NullableRemoved { now: Null::Dropped, .. } => Some(
            "keep it nullable; or, if no client applies a null here, as an `Option` without `skip_serializing_if` does, waive this".into(),
        ),
        Edit::RuleRetyped(_) => Some("keep the `format`, or rewrite the rule for a plain string".into()),
        _ => None,
    }
}

/// A default that is too long to show is told by the parts of it that changed.
fn changed_default(from: &Value, to: &Value) -> String {
    const SHOWN: usize = 3;
    let is_short = |value: &Value| value.to_string().chars().count() <= prose::MAX_QUOTED;
    let mut parts = Vec::new();
    changed_parts(FieldPath::root(), Some(from), Some(to), &mut parts);
    if (is_short(from) && is_short(to)) || parts.iter().all(|(path, ..)| path.is_root()) {
        let [was, now] = prose::contrast(&from.to_string(), &to.to_string());
        return format!("the default changed from {was} to {now}");
    }
    // A part that only came or went is most often a new field, which harms nobody.
    parts.sort_by_key(|(_, was, now)| was.is_none() || now.is_none());
    let mut told: Vec<_> = parts
        .iter()
        .take(SHOWN)
        .map(|(path, was, now)| {
            format!("`{path}` from {} to {}", prose::optional(*was), prose::optional(*now))
        })
        .collect();
    if parts.len() > SHOWN {
        told.push(format!("and {} more", parts.len() - SHOWN));
    }
    format!("the default changed: {}", told.join(", "))
}

fn changed_parts<'a>(
    path: FieldPath,
    from: Option<&'a Value>,
    to: Option<&'a Value>,
    parts: &mut Vec<(FieldPath, Option<&'a Value>, Option<&'a Value>)>,
) {
    match (from, to) {
        _ if from == to => {}
        (Some(Value::Object(was)), Some(Value::Object(now))) => {
            for key in BTreeSet::from_iter(was.keys().chain(now.keys())) {
                changed_parts(path.field(key), was.get(key), now.get(key), parts);
            }
        }
        (Some(Value::Array(was)), Some(Value::Array(now))) => {
            for index in 0..was.len().max(now.len()) {
                changed_parts(path.then(Step::Index(index)), was.get(index), now.get(index), parts);
            }
        }
        _ => parts.push((path, from, to)),
    }
}

fn values(values: &[Value]) -> String {
    code_list(values.iter().map(prose::value))
}

fn quote(rule: &CelRule) -> String {
    format!("`{}`", shorten(&rule.rule, 100))
}

fn junctors(junctors: &[Junctor]) -> String {
    let describe = |Junctor { keyword, variants }: &Junctor| match variants[..] {
        [] => format!("`{keyword}`"),
        _ => format!("`{keyword}` ({})", code_list(variants)),
    };
    junctors.iter().map(describe).collect::<Vec<_>>().join(" and ")
}

fn merge(Merge { list_type, keys }: &Merge) -> String {
    match list_type {
        ListType::Map => format!("`map` by {}", code_list(keys)),
        other => format!("`{}`", other.name()),
    }
}

fn keeper(keeper: Keeper) -> &'static str {
    match keeper {
        Keeper::PreserveUnknownFields => "x-kubernetes-preserve-unknown-fields",
        Keeper::AdditionalProperties => "additionalProperties",
    }
}
