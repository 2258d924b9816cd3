//! One difference between two schemas.

use serde_json::Value;

use crate::model::crd::{CelRule, FieldPath, ListType, MapType};

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct Change {
    pub path: FieldPath,
    pub edit: Edit,
    pub effect: Effect,
    /// It concerns keys that the old schema kept without a node, so `path` is the object that holds
    /// them.
    pub for_undeclared_keys: bool,
}

impl Change {
    pub(super) fn new(path: FieldPath, edit: Edit, effect: Effect) -> Self {
        Self { path, edit, effect, for_undeclared_keys: false }
    }

    /// Whether it harms an object that is only read from storage and written back.
    pub fn alters_stored_objects(&self) -> bool {
        let is_about_a_default = matches!(
            self.edit,
            Edit::DefaultAdded(_) | Edit::DefaultRemoved(_) | Edit::DefaultChanged { .. }
        );
        self.effect.is_break() && (self.edit.prunes() || is_about_a_default)
    }
}

/// What a change does to the objects that the old schema admitted.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub enum Effect {
    Harmless,
    /// Nothing, but the server now stores objects that it refused.
    Unchecked,
    /// A null is dropped where it was kept, or the other way round.
    NullAgainstAbsent,
    /// Some lose a value, get another, or are merged differently.
    Alters,
    Refuses(Refused),
}

impl Effect {
    pub fn is_break(&self) -> bool {
        matches!(self, Self::Alters | Self::Refuses(_))
    }
}

/// Which objects are refused.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub enum Refused {
    /// Those that the edit itself names, such as the ones without a field that is now required.
    AsEdited,
    /// Those with one of exactly these values.
    Values(Vec<Value>),
    /// Those with this string, among others.
    StringsLike(String),
    /// Those that set exactly these of the fields that the junctors name.
    Combination(Vec<FieldPath>),
    /// Values that do not fit the format, on the releases that enforce it.
    BeyondFormat,
    /// Those with lists so long that the server stops the rule.
    LongLists,
    /// There is no proof that none is.
    Unproven,
}

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub enum Edit {
    Description,
    AllOfRespelled,
    Type {
        from: &'static str,
        to: &'static str,
    },
    Keyword {
        keyword: Keyword,
        from: Option<String>,
        to: Option<String>,
    },
    /// A bound that only spells out the range of the node's integer format.
    IntegerRange {
        keyword: Keyword,
        from: Option<String>,
        to: Option<String>,
    },
    EnumValues {
        lost: Vec<Value>,
        gained: Vec<Value>,
    },
    Junctors {
        from: Vec<Junctor>,
        to: Vec<Junctor>,
    },
    /// The junctors are the same, but they now see a new field's default.
    DefaultMeetsJunctors,
    /// The same check, with another message or spelling.
    RuleRespelled(CelRule),
    RuleAdded {
        rule: CelRule,
        replaces: Option<CelRule>,
    },
    RuleRemoved(CelRule),
    /// The rule is the same, but a string that it reads has another type in CEL now.
    RuleRetyped(CelRule),
    MapType {
        from: MapType,
        to: MapType,
    },
    ListType {
        from: Merge,
        to: Merge,
    },
    EmbeddedResourceAdded,
    EmbeddedResourceRemoved,
    FieldAdded {
        type_name: &'static str,
        default: Option<Value>,
    },
    /// It was kept as an undeclared key before.
    FieldDeclared {
        type_name: &'static str,
    },
    /// It is kept as an undeclared key now.
    FieldUndeclared {
        type_name: &'static str,
    },
    /// `successor` is a new field that looks like the same one under another name.
    FieldRemoved {
        type_name: &'static str,
        successor: Option<String>,
    },
    UndeclaredKeysKept,
    UndeclaredKeysPruned(Keeper),
    UndeclaredKeysForbidden(Keeper),
    DefaultAdded(Value),
    DefaultRemoved(Value),
    DefaultChanged {
        from: Value,
        to: Value,
    },
    /// A new field's default can take its object past this `maxProperties`.
    DefaultOverfills(i64),
    NullableAdded {
        was: Null,
        now: Null,
    },
    NullableRemoved {
        was: Null,
        now: Null,
    },
    RequiredFieldAdded,
    MadeRequired,
    MadeOptional,
}

impl Edit {
    /// Whether the new schema has no place for what the old one kept here.
    pub fn prunes(&self) -> bool {
        matches!(
            self,
            Self::FieldRemoved { .. }
                | Self::UndeclaredKeysPruned(_)
                | Self::UndeclaredKeysForbidden(_)
        )
    }
}

/// A keyword that limits the values of one node.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Keyword {
    Enum,
    Minimum,
    Maximum,
    MultipleOf,
    MinLength,
    MaxLength,
    MinItems,
    MaxItems,
    MinProperties,
    MaxProperties,
    Pattern,
    Format,
}

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct Junctor {
    pub keyword: &'static str,
    /// The fields and values that tell its branches apart; empty unless every branch has some.
    pub variants: Vec<String>,
}

/// How server-side apply merges a list.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct Merge {
    pub list_type: ListType,
    pub keys: Vec<String>,
}

/// The keyword that kept an object's undeclared keys.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Keeper {
    PreserveUnknownFields,
    AdditionalProperties,
}

/// What the server does with a null.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Null {
    Kept,
    Dropped,
    Defaulted,
    Refused,
}
