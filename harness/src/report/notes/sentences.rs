//! One change, in a user's words. Each is Markdown, without its field and its full stop.

use super::{Item, codes, operators};
use crate::{
    codec::markdown::{code, escape},
    diagnostic::Fact,
    model::{
        crd::CelRule,
        diff::{Change, CrdEdit, Edit, Effect, Exposure, Keyword, Refused},
    },
    rules::{
        charts::is_documentation,
        compat::{CRD_ADDED, CRD_REMOVED, wording},
    },
};

/// `None` for a change that makes no difference to any object or request.
pub fn of(item: Item) -> Option<String> {
    if let Some(Fact::Skew(fault)) = item.finding.fact.as_deref() {
        return Some(operators::sentence(fault));
    }
    let Some(change) = item.change() else {
        return Some(match item.finding.rule {
            rule if rule == &CRD_ADDED => "this CRD is new".to_owned(),
            rule if rule == &CRD_REMOVED => {
                "this CRD is no longer shipped, and deleting it deletes all its objects".to_owned()
            }
            _ => escape(&item.finding.message()),
        });
    };
    let is_a_new_field = matches!(change.schema_edit(), Some(Edit::FieldAdded { .. }));
    let is_minor = is_documentation(change)
        || change.exposure != Exposure::Served
        || (change.follows.is_some() && !is_a_new_field);
    if is_minor && !item.refuses_or_loses() {
        return None;
    }
    let as_for_authors = || {
        let harm = wording::harm(&change.edit).filter(|_| item.refuses_or_loses());
        escape(&(wording::what(change) + &harm.map(|harm| format!("; {harm}")).unwrap_or_default()))
    };
    Some(match &change.edit {
        CrdEdit::Schema(own) if item.refuses_or_loses() => {
            refusal(own).unwrap_or_else(as_for_authors)
        }
        CrdEdit::Schema(own) => return addition(own),
        CrdEdit::StorageMoved { from, to, .. } => {
            format!("objects are now stored as {}, in place of {}", code(to), code(from))
        }
        CrdEdit::WebhookAdded => {
            "a webhook now converts between its versions, and must be running for that".to_owned()
        }
        CrdEdit::WebhookChanged { .. } => {
            "the settings of its conversion webhook changed".to_owned()
        }
        _ => as_for_authors(),
    })
}

/// `None` where the words for authors serve users too.
fn refusal(Change { edit, effect, for_undeclared_keys, .. }: &Change) -> Option<String> {
    let sentence = match edit {
        Edit::FieldRemoved { .. } => {
            "removed. Stored objects lose the value, and manifests that set it are refused"
                .to_owned()
        }
        Edit::RequiredFieldAdded => "new, and required".to_owned(),
        Edit::MadeRequired => "now required".to_owned(),
        Edit::RuleAdded { rule, .. } | Edit::RuleRetyped(rule) => {
            format!("now checked: {}", demand(rule))
        }
        Edit::EnumValues { lost, gained } if gained.is_empty() => {
            format!("no longer accepts {}", codes(lost))
        }
        Edit::EnumValues { lost, gained } => {
            format!("no longer accepts {}, and now accepts {}", codes(lost), codes(gained))
        }
        Edit::Keyword { keyword, to: Some(limit), .. }
        | Edit::IntegerRange { keyword, to: Some(limit), .. } => {
            format!("must now {}", bound(*keyword, limit))
        }
        Edit::Junctors { .. } | Edit::DefaultMeetsJunctors => match effect {
            Effect::Refuses(Refused::Combination(fields)) if !fields.is_empty() => {
                format!("objects that set {} are refused", codes(fields))
            }
            _ => "the combinations of fields and values that it accepts have changed".to_owned(),
        },
        _ if *effect == Effect::Refuses(Refused::Unproven) => {
            "may refuse values that it accepted".to_owned()
        }
        _ => return None,
    };
    Some(if *for_undeclared_keys {
        format!("for keys that it does not declare, {sentence}")
    } else {
        sentence
    })
}

fn addition(Change { edit, effect, .. }: &Change) -> Option<String> {
    Some(match edit {
        Edit::FieldAdded { type_name, default: None } => format!("new field ({type_name})"),
        Edit::FieldAdded { type_name, default: Some(default) } => {
            format!("new field ({type_name}), with the default {}", code(&default.to_string()))
        }
        Edit::EnumValues { gained, .. } if !gained.is_empty() => {
            format!("also accepts {}", codes(gained))
        }
        Edit::MadeOptional => "no longer required".to_owned(),
        Edit::UndeclaredKeysKept => "now keeps keys that it does not declare".to_owned(),
        Edit::NullableAdded { .. } => "may now be null".to_owned(),
        Edit::NullableRemoved { .. } if *effect != Effect::Harmless => {
            "a null is now dropped, and reads as absent".to_owned()
        }
        Edit::RuleRemoved(rule) if *effect != Effect::Harmless => {
            format!("no longer checked: {}", demand(rule))
        }
        Edit::Keyword { keyword, to: Some(limit), from: Some(_) } => {
            format!("may now {}", bound(*keyword, limit))
        }
        Edit::Keyword { keyword, from: Some(limit), .. } if *effect != Effect::Harmless => {
            format!("need no longer {}", bound(*keyword, limit))
        }
        _ if *effect != Effect::Harmless => "accepts more values than before".to_owned(),
        _ => return None,
    })
}

fn demand(rule: &CelRule) -> String {
    match rule.message.trim().trim_end_matches('.') {
        "" => code(&rule.rule),
        message => escape(message),
    }
}

/// As in "must now ..".
fn bound(keyword: Keyword, limit: &str) -> String {
    let (before, after) = match keyword {
        Keyword::Enum => ("be one of", ""),
        Keyword::Minimum => ("be at least", ""),
        Keyword::Maximum => ("be at most", ""),
        Keyword::MultipleOf => ("be a multiple of", ""),
        Keyword::MinLength => ("have at least", " characters"),
        Keyword::MaxLength => ("have at most", " characters"),
        Keyword::MinItems => ("have at least", " items"),
        Keyword::MaxItems => ("have at most", " items"),
        Keyword::MinProperties => ("have at least", " keys"),
        Keyword::MaxProperties => ("have at most", " keys"),
        Keyword::Pattern => ("match", ""),
        Keyword::Format => ("have the format", ""),
    };
    let after = if limit == "1" { after.trim_end_matches('s') } else { after };
    format!("{before} {}{after}", code(limit))
}
