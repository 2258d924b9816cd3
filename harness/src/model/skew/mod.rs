//! Does one release's operator read what the other release left in the cluster?
//!
//! Both operators' serde is real. The server between them, which does not validate what it serves, is
//! modelled. `walk` makes the objects, `handover` takes each to the other release, and `meaning` asks
//! whether the two take it for the same thing.

mod debug_text;
mod handover;
mod meaning;
mod objects;
mod places;
mod record;
mod scalars;
mod together;
mod walk;

use serde_json::Value;

pub use walk::explore;

use crate::model::{
    crd::{Crd, FieldPath, Version},
    round_trip::{self, Serde, SerdeError},
};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Direction {
    Upgrade,
    Rollback,
}

/// One version of a CRD in one release, with the type that reads it.
pub struct Side<'a> {
    pub crd: &'a Crd,
    pub version: &'a Version,
    pub serde: &'a mut dyn Serde,
}

#[derive(Default)]
pub struct Exploration {
    pub faults: Vec<Fault>,
    pub gaps: Vec<(FieldPath, GapReason)>,
}

#[derive(Debug, Clone, PartialEq)]
pub struct Fault {
    /// In the schema, or behind it where that is free-form.
    pub path: FieldPath,
    /// What the one release leaves in the cluster.
    pub object: Value,
    /// The place in `object` that matters.
    pub at: FieldPath,
    pub kind: FaultKind,
    /// Where the other release's CRD refuses or changes that place, so that the schemas alone show a break.
    pub shown_at: Vec<FieldPath>,
}

#[derive(Debug, Clone, PartialEq)]
pub enum FaultKind {
    /// With the witness's value and each other variant that fails. `None` is the lack of a value.
    Unreadable(SerdeError, Vec<Option<Value>>),
    /// The new operator passes over the field.
    Ignored,
    /// The new operator no longer tells the value from this other one.
    Merged(Value),
    /// What each operator takes the value, or the lack of one, for. One of the two may be unknown.
    Moved { was: Option<Value>, now: Option<Value> },
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum GapReason {
    Objects(round_trip::GapReason),
    /// A default that the schema hides seems to have moved, and no value was found that shows it.
    HiddenDefault,
}
