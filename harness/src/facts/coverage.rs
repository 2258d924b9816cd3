//! What was looked at, and what was not.
//!
//! A step that cannot run at all is an `Error`. One that runs only in part returns what it did
//! learn as `Covered`, with a gap for the rest. What a gap means is for `triage` to say.

use super::{
    baseline::BaselineGap,
    charts::ChartGap,
    samples::SampleGap,
    trials::{ConversionGap, RoundTripGap, SkewGap},
};
use crate::{inventory::Problem, store::manifests::Unchecked};

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Check {
    Snapshots,
    Manifests,
    Samples,
    RoundTrip,
    Conversion,
    Chart,
    Skew,
    Release,
}

impl Check {
    pub fn name(self) -> &'static str {
        match self {
            Self::Snapshots => "snapshots",
            Self::Manifests => "manifests",
            Self::Samples => "samples",
            Self::RoundTrip => "round-trip",
            Self::Conversion => "conversion",
            Self::Chart => "chart",
            Self::Release => "release",
            Self::Skew => "skew",
        }
    }
}

/// What a check is made on.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Scope {
    Project,
    Crd(String),
    Chart(String),
    /// The tag, revision or path that is compared with.
    Baseline(String),
}

impl Scope {
    pub fn of_crd(name: Option<&str>) -> Self {
        name.map_or(Self::Project, |name| Self::Crd(name.to_owned()))
    }
}

pub enum State {
    Done,
    /// With the user's words that say so.
    Off(String),
    Gap(Box<Gap>),
}

/// Why a check that should have run did not, or only in part.
pub enum Gap {
    /// A CRD was not found, built or rendered.
    Inventory(Problem),
    Manifest(Unchecked),
    Sample(SampleGap),
    RoundTrip(RoundTripGap),
    Conversion(ConversionGap),
    Chart(ChartGap),
    Baseline(BaselineGap),
    Skew(SkewGap),
}

/// A check may have several states for one scope. A gap outweighs the others.
#[derive(Default)]
pub struct Coverage(Vec<(Check, Scope, State)>);

impl Coverage {
    pub fn done(&mut self, check: Check, scope: Scope) {
        self.0.push((check, scope, State::Done));
    }

    pub fn off(&mut self, check: Check, scope: Scope, reason: impl Into<String>) {
        self.0.push((check, scope, State::Off(reason.into())));
    }

    pub fn gap(&mut self, check: Check, scope: Scope, gap: Gap) {
        self.0.push((check, scope, State::Gap(gap.into())));
    }

    pub fn states(&self) -> &[(Check, Scope, State)] {
        &self.0
    }

    pub fn gaps(&self) -> impl Iterator<Item = (&Scope, &Gap)> {
        self.0.iter().filter_map(|(_, scope, state)| match state {
            State::Gap(gap) => Some((scope, &**gap)),
            State::Done | State::Off(_) => None,
        })
    }

    pub fn mentions(&self, check: Check) -> bool {
        self.0.iter().any(|(own, ..)| *own == check)
    }

    pub fn of<T>(self, found: T) -> Covered<T> {
        Covered { found, coverage: self }
    }
}

/// A step's result, which can be had only by recording its coverage.
#[must_use]
pub struct Covered<T> {
    found: T,
    coverage: Coverage,
}

impl<T> Covered<T> {
    pub fn record(self, all: &mut Coverage) -> T {
        all.0.extend(self.coverage.0);
        self.found
    }
}
