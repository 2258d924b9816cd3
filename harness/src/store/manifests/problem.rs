//! What can be out of step between a manifest and the CRDs, or keep us from writing it.

use crate::{
    diagnostic::Error,
    model::crd::{Crd, FieldPath, Location},
};

pub enum Mismatch {
    Missing {
        file: String,
        crd: Option<String>,
    },
    /// It is for all CRDs, and this run does not know them all.
    MissingAndPartlyKnown {
        file: String,
    },
    /// It lacks its header or footer.
    Unframed {
        file: String,
        crd: Option<String>,
    },
    Lacks {
        file: String,
        crd: String,
    },
    Stale {
        file: String,
        shipped: Box<Crd>,
        wanted: Box<Crd>,
    },
    /// These labels or annotations are stale, and a Helm action keeps us from writing them.
    StaleBesideAnAction {
        place: Location,
        crd: String,
        paths: Vec<FieldPath>,
    },
    /// Values in the metadata that we do not render, and that no setting accounts for. They stay.
    Unclaimed {
        place: Location,
        crd: String,
        paths: Vec<FieldPath>,
        /// Without snapshots, nothing shows whether the Rust types once had it.
        may_be_left_over: bool,
    },
    Orphaned {
        place: Location,
        crd: String,
        owner: Owner,
    },
    /// The CRD is gone, and its file has more in it, from this line on.
    OrphanedAmongOtherText {
        place: Location,
        crd: String,
    },
    /// It has Helm actions, in a chart's `crds/`.
    NeverExpanded {
        file: String,
    },
}

/// What could not be compared with the CRDs.
#[derive(Clone)]
pub enum Unchecked {
    /// While there is one, no manifest is written.
    Unreadable { file: String, crd: Option<String>, error: Error },
    /// No `[[manifest]]` is for this CRD.
    NotShipped { crd: String },
    /// A Helm action decides a value that we render.
    Templated { place: Location, crd: String, paths: Vec<FieldPath> },
    /// A file that fits a per-CRD path, and that no setting names, has a copy of a current CRD.
    Copy { place: Location, crd: String },
    /// It fits a per-CRD path, and we cannot tell whose it is.
    UnreadableStray { file: String, cause: String },
}

impl Unchecked {
    pub fn crd(&self) -> Option<&str> {
        match self {
            Self::NotShipped { crd } | Self::Templated { crd, .. } | Self::Copy { crd, .. } => {
                Some(crd)
            }
            Self::Unreadable { crd, .. } => crd.as_deref(),
            Self::UnreadableStray { .. } => None,
        }
    }
}

/// Whose a CRD is that the Rust types do not define.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Owner {
    Another,
    /// It shares our group or a kind, and nothing else shows that we wrote it.
    PerhapsThisProject,
    ThisProject,
}

/// While there is one, no manifest is written.
pub enum Obstacle {
    LeavesTheWorkspace { setting: Location, file: String },
    Collision { setting: Location, file: String, crds: [String; 2] },
    Refused { file: String, refusal: Refusal },
    WouldDropConversion { place: Location, crd: String },
}

/// Why a file cannot be brought up to date, and at which of its lines.
pub struct Refusal {
    pub line: usize,
    pub reason: Reason,
}

pub enum Reason {
    /// A Helm action, a comment or a value of the file's own would be lost or changed.
    NotOurs,
    /// Another object would change its meaning, as when it shares a part through an alias.
    ChangesANeighbour,
    NoCrdOfOurs,
    /// A document has this CRD's name, and is only a part of one.
    PartialCrd(String),
    /// The setting's header or footer is missing, and other actions or resources are there.
    AnotherFrame,
    /// Every place for a new CRD is under an `if`, or behind a `-}}`.
    NoPlaceForACrd,
    /// The edited text would not read as the CRDs.
    Layout,
}
