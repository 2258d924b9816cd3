//! One change, in a user's words. Each is Markdown, without its field and its full stop.

use super::{Item, codes, operators};
use crate::{
    codec::{
        commonmark,
        markdown::{code, escape},
    },
    diagnostic::Fact,
    model::{
        chart::Hazard,
        crd::CelRule,
        diff::{Change, CrdChange, CrdEdit, Edit, Effect, Exposure, Keyword, Null, Refused},
    },
    rules::{
        charts::is_documentation,
        compat::{CRD_ADDED, CRD_REMOVED, wording},
    },
    support::prose,
};

const MORE_VALUES: &str = "more values are possible";

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Section {
    Broken,
    New,
    Other,
}

impl Section {
    /// Past this many, changes of one kind share a line.
    pub fn max_lines(self) -> usize {
        match self {
            Self::Broken => 18,
            Self::New => 9,
            Self::Other => 6,
        }
    }
}

#[derive(PartialEq, Eq, Hash)]
pub struct Wording {
    pub section: Section,
    pub sentence: String,
    /// What it has in common with the changes that may share its line.
    pub gist: String,
}

impl Wording {
    fn new(section: Section, sentence: impl Into<String>) -> Self {
        let sentence = sentence.into();
        Self { section, gist: sentence.clone(), sentence }
    }

    fn in_short(self, gist: &str) -> Self {
        Self { gist: gist.to_owned(), ..self }
    }
}

/// `None` for a change that makes no difference to users, or that a step tells.
pub fn of(item: Item) -> Option<Wording> {
    match item.finding.fact.as_deref() {
        Some(Fact::Skew(fault)) => Some(Wording::new(Section::Broken, operators::sentence(fault))),
        Some(Fact::Chart(risk)) => (risk.hazard == Hazard::UninstallDeletes).then(|| {
            Wording::new(
                Section::Other,
                "`helm uninstall` now deletes the CRD, with all its objects",
            )
        }),
        Some(_) => of_a_change(item, item.change()?),
        None if item.finding.rule == &CRD_ADDED => {
            Some(Wording::new(Section::New, "new in this release"))
        }
        None if item.finding.rule == &CRD_REMOVED => Some(Wording::new(
            Section::Broken,
            "no longer shipped. Deleting the CRD deletes all its objects",
        )),
        None => Some(Wording::new(Section::Broken, escape(&item.finding.message()))),
    }
}

fn of_a_change(item: Item, change: &CrdChange) -> Option<Wording> {
    let is_a_break = item.refuses_or_loses();
    let is_minor = is_documentation(change)
        || change.exposure != Exposure::Served
        || (change.follows.is_some() && !item.is_a_new_field());
    if item.is_a_new_name || (is_minor && !is_a_break) {
        return None;
    }
    let section = match &change.edit {
        _ if item.is_in_status() => return in_status(item, change),
        CrdEdit::Schema(own) if is_a_break => return Some(refusal(item, change, own)),
        CrdEdit::Schema(own) => return addition(change, own).or_else(|| loosening(own)),
        _ if is_a_break => Section::Broken,
        CrdEdit::UnservedVersionAdded => return None,
        CrdEdit::VersionServed { .. }
        | CrdEdit::NameAdded(..)
        | CrdEdit::StatusAdded { .. }
        | CrdEdit::ScaleAdded
        | CrdEdit::SelectableAdded(_) => Section::New,
        _ => Section::Other,
    };
    let version = code(change.version.as_deref().unwrap_or_default());
    let sentence = match &change.edit {
        CrdEdit::VersionRemoved { was_served: true, .. } | CrdEdit::VersionUnserved => {
            format!("{version} is no longer served. Manifests and clients that name it fail")
        }
        CrdEdit::VersionRemoved { .. } => format!("{version} is gone. It was not served"),
        CrdEdit::StorageMoved { from, to, .. } => {
            format!("objects are now stored as {}, in place of {}", code(to), code(from))
        }
        CrdEdit::WebhookAdded => {
            "a webhook now converts between its versions, and must be running for that".into()
        }
        CrdEdit::WebhookChanged { .. } => "the settings of its conversion webhook changed".into(),
        _ => as_for_authors(change, is_a_break),
    };
    Some(Wording::new(section, sentence))
}

fn as_for_authors(change: &CrdChange, with_its_harm: bool) -> String {
    let harm = wording::harm(&change.edit).filter(|_| with_its_harm);
    escape(&(wording::what(change) + &harm.map(|harm| format!("; {harm}")).unwrap_or_default()))
}

/// The operator writes the status, so what the server accepts there is its concern.
fn in_status(item: Item, change: &CrdChange) -> Option<Wording> {
    let broken = |sentence: String| Some(Wording::new(Section::Broken, sentence));
    match (change.schema_edit(), item.new_name()) {
        (_, Some(name)) => broken(format!("now reported as {}", code(name))),
        _ if item.is_a_new_field() => Some(new_field(change, None)),
        _ if matches!(change.edit, CrdEdit::StoragePrunes { .. }) => {
            broken("no longer reported".into())
        }
        (Some(edit), _) if edit.prunes() => broken("no longer reported".into()),
        (Some(Edit::Type { to, .. }), _) => broken(format!("now of type {to}")),
        (Some(Edit::EnumValues { lost, gained }), _) => match (&lost[..], &gained[..]) {
            ([], _) => Some(
                Wording::new(Section::New, format!("can also be {}", codes(gained)))
                    .in_short(MORE_VALUES),
            ),
            (_, []) => broken(format!("is no longer {}", codes(lost))),
            _ => broken(format!("is no longer {}, and can now be {}", codes(lost), codes(gained))),
        },
        (Some(Edit::MadeOptional), _) => Some(Wording::new(Section::Other, "may now be absent")),
        _ => item.refuses_or_loses().then(|| {
            Wording::new(
                Section::Other,
                "checked differently, which matters only if your own tools write the status",
            )
        }),
    }
}

fn refusal(
    item: Item,
    change: &CrdChange,
    Change { edit, effect, for_undeclared_keys, .. }: &Change,
) -> Wording {
    const ANOTHER_DEFAULT: &str = "another default";
    let broken = |sentence: String| Wording::new(Section::Broken, sentence);
    let mut wording = match edit {
        Edit::FieldRemoved { .. } => match item.new_name() {
            Some(name) => broken(format!(
                "renamed to {}. Stored objects lose the value until you set it there",
                code(name)
            )),
            None => broken(
                "removed. Stored objects lose the value, and manifests that set it are refused"
                    .into(),
            )
            .in_short("removed, so that the value is lost"),
        },
        Edit::RequiredFieldAdded => {
            let about = summary(change).map(|text| format!(". {text}")).unwrap_or_default();
            broken(format!("new, and required{about}")).in_short("now required")
        }
        Edit::MadeRequired => broken("now required".into()),
        Edit::Type { from, to } => {
            broken(format!("now of type {to}, in place of {from}")).in_short("now of another type")
        }
        Edit::DefaultAdded(to) => {
            broken(format!("now defaults to {}", value(to))).in_short(ANOTHER_DEFAULT)
        }
        Edit::DefaultRemoved(from) if *effect == Effect::Alters => {
            broken(format!("the API server no longer fills in {}", value(from)))
                .in_short(ANOTHER_DEFAULT)
        }
        Edit::DefaultChanged { .. } => {
            broken(as_for_authors(change, false)).in_short(ANOTHER_DEFAULT)
        }
        Edit::MapType { .. } | Edit::ListType { .. } => {
            broken(escape(&wording::harm(&change.edit).unwrap_or_default()))
        }
        _ => match stricter(edit, effect) {
            Some(sentence) => broken(sentence).in_short("checked more strictly"),
            None => broken(as_for_authors(change, true)),
        },
    };
    if *for_undeclared_keys {
        wording.sentence.insert_str(0, "for keys that it does not declare, ");
    }
    wording
}

fn stricter(edit: &Edit, effect: &Effect) -> Option<String> {
    Some(match edit {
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
    })
}

fn addition(change: &CrdChange, Change { edit, .. }: &Change) -> Option<Wording> {
    let sentence = match edit {
        Edit::FieldAdded { default, .. } => return Some(new_field(change, default.as_ref())),
        Edit::EnumValues { gained, .. } if !gained.is_empty() => {
            format!("also accepts {}", codes(gained))
        }
        _ => return None,
    };
    Some(Wording::new(Section::New, sentence).in_short(MORE_VALUES))
}

fn new_field(change: &CrdChange, default: Option<&serde_json::Value>) -> Wording {
    let is_telling = |default: &&serde_json::Value| {
        !["{}", "[]", "\"\""].contains(&default.to_string().as_str())
    };
    let default =
        default.filter(is_telling).map(|default| format!("The default is {}", value(default)));
    let sentences = Vec::from_iter(summary(change).into_iter().chain(default));
    Wording::new(Section::New, sentences.join(". ")).in_short("")
}

/// A change that refuses no object that users can have.
fn loosening(Change { edit, effect, .. }: &Change) -> Option<Wording> {
    let is_harmless = *effect == Effect::Harmless;
    let sentence = match edit {
        Edit::NullableRemoved { now: Null::Dropped, .. } if !is_harmless => {
            return Some(Wording::new(
                Section::Broken,
                "a server-side apply with a null here is refused. Other writes drop the null",
            ));
        }
        // A check that only the newest servers make, or that only spells out what the operator can read.
        _ if effect.is_break() => {
            return stricter(edit, effect).map(|own| Wording::new(Section::Other, own));
        }
        Edit::MadeOptional => return Some(Wording::new(Section::Other, "no longer required")),
        Edit::UndeclaredKeysKept => "now keeps keys that it does not declare".to_owned(),
        Edit::Type { .. } => "accepts more types of value".to_owned(),
        Edit::Keyword { keyword: Keyword::Pattern | Keyword::Format, .. } if is_harmless => {
            return None;
        }
        Edit::Keyword { keyword, to: Some(limit), from: Some(_) } => {
            format!("may now {}", bound(*keyword, limit))
        }
        _ if is_harmless => return None,
        Edit::NullableAdded { .. } => "may now be null".to_owned(),
        Edit::RuleRemoved(rule) => format!("no longer checked: {}", demand(rule)),
        Edit::Keyword { keyword: Keyword::Pattern | Keyword::Enum, .. } => {
            "no longer limited to certain values".to_owned()
        }
        Edit::Keyword { keyword, from: Some(limit), .. } => {
            format!("no longer checked: {}", code(&format!("{}: {limit}", keyword.name())))
        }
        _ => "accepts more values than before".to_owned(),
    };
    Some(Wording::new(Section::Other, sentence).in_short("checked less strictly"))
}

/// The first sentence of a new field's description.
fn summary(change: &CrdChange) -> Option<String> {
    let sentence = prose::first_sentence(change.description.as_deref()?);
    let blocks = commonmark::as_blocks(sentence.trim_end_matches(['.', ':']));
    Some(Vec::from_iter(blocks.first()?.split_whitespace()).join(" "))
}

fn value(value: &serde_json::Value) -> String {
    code(&prose::value(value))
}

fn demand(rule: &CelRule) -> String {
    match rule.message.trim().trim_end_matches('.') {
        "" => code(&prose::shorten(&rule.rule, prose::MAX_QUOTED)),
        message => escape(message),
    }
}

/// As in "must now ..".
fn bound(keyword: Keyword, limit: &str) -> String {
    /// Nobody reads a longer pattern, or one with alternatives, in a sentence.
    const MAX_PATTERN: usize = 40;
    let (before, after) = match keyword {
        Keyword::Pattern if limit.len() > MAX_PATTERN || limit.contains('|') => {
            return "match the pattern in the CRD".to_owned();
        }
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
