//! Does a conversion webhook keep every object whole?
//!
//! The webhook is real. The server, which stands between each two calls of it, is modelled.

mod converter;
mod edits;
mod exchange;
mod explore;
mod objects;
mod trip;

use serde_json::Value;

pub use converter::Converter;
pub use exchange::review_of;
pub use explore::{explore, explore_stored, try_sample};

use crate::model::{
    crd::{FieldPath, Location},
    object::Demand,
    round_trip::SerdeError,
};

pub trait Webhook {
    /// How many objects are worth sending at once.
    fn objects_in_a_review(&self) -> usize;

    /// Takes a ConversionReview, and gives one.
    fn send(&mut self, review: &Value) -> Result<Value, Breakdown>;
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
}

pub struct Fault {
    /// The version of `path`.
    pub version: String,
    /// In the schema.
    pub path: FieldPath,
    pub object: Value,
    /// The place in `object` that matters.
    pub at: FieldPath,
    /// The other version.
    pub through: String,
    /// The object as the other version shows it.
    pub shown: Option<Value>,
    /// The object as it reads in the end.
    pub back: Option<Value>,
    pub kind: FaultKind,
}

#[derive(Debug, Clone, PartialEq)]
pub enum FaultKind {
    Fails(Breakdown),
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
