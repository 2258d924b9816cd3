//! Do a CRD and the Rust type behind it admit the same objects?
//!
//! Objects go from the server, which is modelled, to the operator's serde, which is real, and back.

mod bulk;
mod explore;
mod observations;
mod reading;
mod together;
mod type_under_test;

use serde_json::Value;

pub use explore::{Subject, explore};
pub use reading::{Failure, SerdeError, misfit, read, unreadable};
pub use type_under_test::{Goal, MAX_OBJECTS, TypeUnderTest};

use crate::model::{crd::FieldPath, object::Demand};

/// The `Deserialize` and `Serialize` of one resource.
pub trait Serde {
    /// Reads the object, and writes it back.
    fn trip(&mut self, json: &str) -> TripResult;

    /// The fields of the struct, or the variants of the enum, that serde would read at `path`.
    fn names_at(&mut self, path: &FieldPath) -> Names;

    /// Reads the object, and formats it with `Debug`. Empty if it cannot do either.
    fn debug(&mut self, json: &str) -> String;
}

pub enum TripResult {
    Written(Value),
    /// `offset` is how many bytes serde had read.
    Unreadable {
        offset: usize,
        message: String,
    },
    Unwritable(String),
    /// It panicked or aborted, and this says how.
    Crashed(String),
    Hangs,
}

#[derive(Default)]
pub struct Names {
    pub fields: Vec<String>,
    pub variants: Vec<String>,
    /// Of that struct or enum, with its crate and modules.
    pub type_name: String,
}

#[derive(Default)]
pub struct Exploration {
    pub faults: Vec<Fault>,
    pub gaps: Vec<Untried>,
}

pub struct Fault {
    /// In the schema.
    pub path: FieldPath,
    /// What the server stores or, for a fault of writing, what the operator sends.
    pub object: Value,
    /// The place in `object` that matters.
    pub at: FieldPath,
    pub kind: FaultKind,
}

#[derive(Debug, Clone, PartialEq)]
pub enum FaultKind {
    Reading(SerdeError),
    Erased,
    /// After a write by the operator, the server has this value.
    Altered(Value),
    /// After one write by the operator, and after two.
    NeverSettles(Value, Value),
    Refused {
        demand: Demand,
        request: Request,
        breadth: Breadth,
    },
    Pruned,
    /// serde keeps any key of the object, and the server only those that the schema declares.
    OtherKeysPruned,
    /// serde writes the items of a list in a new order each time.
    Unordered,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Request {
    Any,
    ServerSideApply,
}

/// How much of a field cannot be written.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Breadth {
    SomeValues,
    AVariant,
    EveryValue,
}

/// A part of the schema that was not tried.
#[derive(Clone)]
pub struct Untried {
    pub path: FieldPath,
    pub reason: GapReason,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum GapReason {
    NoStoredValue,
    NoReadableValue,
    TooManyObjects,
    TooManyCrashes,
}
