//! What a finding is about, as a value. Findings are told apart by this, and never by their words.

use std::fmt;

use crate::model::{
    cel::CompileError,
    chart::Risk,
    conversion,
    crd::FieldPath,
    diff::CrdChange,
    object::{ChangeKind, Demand},
    round_trip::FaultKind,
    skew,
};

/// A finding needs none if its rule and its place say it all.
#[derive(Debug, Clone, PartialEq)]
pub enum Fact {
    Change(CrdChange),
    /// A change since a baseline that harms users.
    Break(CrdChange),
    /// A change that a shipped file lacks.
    Stale {
        change: CrdChange,
        file: String,
    },
    /// What happens at this place in an object.
    Object(FieldPath, ObjectFate),
    /// A CEL expression, with its cost or why it has none.
    Expression(String, Result<u64, CompileError>),
    /// The keywords of a schema that are at fault.
    Keywords(Vec<String>),
    /// One version lacks a field of another. The cause is that version, and not the field.
    VersionLacks,
    /// kube renders the same Rust without this fault from this version on.
    FixedInKube(semver::Version),
    RoundTrip(FaultKind),
    Conversion(conversion::Bug),
    Skew(skew::Fault),
    Chart(Risk),
    /// Something should have been checked, and was not.
    Gap,
}

#[derive(Debug, Clone, PartialEq)]
pub enum ObjectFate {
    Changed(ChangeKind),
    Refused(Demand, RefusedRequests),
    Unreadable,
    /// This newly served version requires a field that the object lacks.
    Incomplete(String),
    Unreachable(Unreachable),
}

/// The requests for an object that the server refuses.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum RefusedRequests {
    All,
    Updates,
    Creates,
    CreatesAndStatusWrites,
    CreatesAndSpecEdits,
}

/// Why an object is out of reach as a whole.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub enum Unreachable {
    CrdRemoved,
    CrdReplaced,
    VersionUnserved(String),
    /// The conversion to this version fails.
    NotConverted(String),
    /// Its `managedFields` name this version, which is removed.
    ManagedThrough(String),
}

impl fmt::Display for Unreachable {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::CrdRemoved => f.write_str("its CRD is gone"),
            Self::NotConverted(version) => write!(f, "it cannot be converted to `{version}`"),
            Self::ManagedThrough(version) => {
                write!(f, "its `managedFields` name `{version}`, which is removed")
            }
            Self::CrdReplaced => f.write_str("its CRD's scope or kind changed"),
            Self::VersionUnserved(version) => write!(f, "`{version}` is no longer served"),
        }
    }
}
