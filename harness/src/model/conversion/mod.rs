//! Does a conversion webhook keep every object whole?
//!
//! The webhook is real. The server, which stands between each two calls of it, is modelled.

mod converter;
mod edits;
mod exchange;
mod explore;
#[cfg(test)]
mod planted;
mod search;
#[cfg(test)]
mod tests;
mod trip;

use serde_json::Value;

pub use converter::Converter;
pub use exchange::review_of;
pub use explore::{Subject, converts_an_object, explore, explore_stored, try_sample};

use crate::model::{
    crd::{FieldPath, Location, Type, Version},
    object::Demand,
    round_trip::{Failure, SerdeError},
};

pub trait Webhook {
    /// How many objects are worth sending at once.
    fn objects_in_a_review(&self) -> usize;

    /// Takes a ConversionReview, and gives one.
    fn send(&mut self, review: &Value) -> Result<Value, Breakdown>;
}

/// The Rust types of a CRD's versions. Each method gives `None` where there is no type.
pub trait Types {
    /// What the type writes after it has read the object.
    fn rewrite(&mut self, version: &Version, object: &Value) -> Option<Value>;

    fn cannot_read(&mut self, version: &Version, object: &Value) -> Option<Failure>;
}

/// Why an object is not converted.
#[derive(Debug, Clone, PartialEq)]
pub enum Breakdown {
    /// With the webhook's own message.
    Refused(String),
    Crashed {
        how: String,
        site: Option<Location>,
    },
    Hangs,
    /// The server refuses the answer, for this reason.
    BadAnswer(String),
    /// We cannot call the webhook at all, which is no fault of its own.
    CannotRun(String),
    /// It has hung, or failed too often, to be asked again.
    NotTried,
}

#[derive(Default)]
pub struct Exploration {
    pub faults: Vec<Fault>,
    /// The versions and paths for which nothing was tried.
    pub gaps: Vec<(String, FieldPath)>,
    /// Whether objects were left, since the conversion failed on the smallest, hung or failed too often.
    pub is_cut_short: bool,
}

#[derive(Clone)]
pub struct Fault {
    /// The version of `path`.
    pub version: String,
    /// In the schema.
    pub path: FieldPath,
    pub object: Value,
    /// The place in `object` that matters.
    pub at: FieldPath,
    /// The other places that must be set for it to show, where that is known.
    pub beside: Vec<FieldPath>,
    pub bug: Bug,
    /// The other version.
    pub through: String,
    /// The object as the other version shows it.
    pub shown: Option<Value>,
    /// The object as it reads in the end.
    pub back: Option<Value>,
    pub kind: FaultKind,
}

/// The same for the faults that one mistake seems to cause, in both directions and under each name.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub enum Bug {
    /// At a path that both versions have.
    At(FieldPath),
    /// In values of this type below this path, which are renamed, moved or mixed up.
    Below(FieldPath, Option<Type>),
}

#[derive(Debug, Clone, PartialEq)]
pub enum FaultKind {
    Fails(Breakdown),
    /// Only with what an annotation kept from before the edit.
    FailsAfterEdit(Breakdown),
    /// On an object that server-side apply has taken apart.
    FailsOnApply(Breakdown),
    Loses,
    Alters(Value),
    /// The other version refuses what it shows, at this place.
    Invalid(FieldPath, Demand),
    /// A value is edited to this, or removed, and a kept annotation brings the old one back.
    UndoesEdit(Option<Value>),
    Unreadable(SerdeError),
}
