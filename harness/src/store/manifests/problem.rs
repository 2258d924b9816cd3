//! What can be out of step between a manifest and the CRDs, or keep us from writing it.

use crate::model::crd::{Crd, Location};

pub enum Mismatch {
    Missing {
        file: String,
        crd: Option<String>,
    },
    /// It is for all CRDs, and this run does not know them all.
    MissingAndPartlyKnown {
        file: String,
    },
    Unreadable {
        file: String,
        crd: Option<String>,
        cause: String,
    },
    /// It lacks its header or footer, or has `{{` where Helm would run it.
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
    Orphaned {
        place: Location,
        crd: String,
        owner: Owner,
    },
    /// It has Helm actions, in a chart's `crds/`.
    NeverExpanded {
        file: String,
    },
    /// It fits a per-CRD path, and we cannot tell whose it is.
    UnreadableStray {
        file: String,
        cause: String,
    },
}

/// Whose a CRD is that the Rust types do not define.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Owner {
    Another,
    /// It shares our group or a kind, but has no snapshot where our other CRDs do.
    PerhapsThisProject,
    ThisProject,
}

/// While there is one, no manifest is written.
pub enum Obstacle {
    LeavesTheWorkspace { setting: Location, file: String },
    Collision { setting: Location, file: String, crds: [String; 2] },
    WouldLose { setting: Location, file: String, loss: Loss },
    WouldDropConversion { place: Location, crd: Option<String> },
}

pub enum Loss {
    OtherResources,
    HelmActions,
    /// It has to be edited in place, and is not written in a way that allows that.
    Structure,
    AnotherProjectsCrd(String),
    /// Those that this run does not know, in a file that cannot be read.
    UnknownCrds,
}
