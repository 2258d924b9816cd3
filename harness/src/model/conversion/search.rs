//! The order in which objects are tried on one route, so that each fault is shown by a small one.

use std::{mem::discriminant, slice};

use serde_json::Value;

use super::{Breakdown, Exploration, Fault, FaultKind, trip::Route};
use crate::model::{
    crd::FieldPath,
    trial_objects::{Generator, Probe, Probes, Shrunk, Substitutes},
};

pub struct Search<'a> {
    pub generator: &'a Generator<'a>,
    pub route: Route<'a>,
    /// The faults of each object.
    pub faults_of: &'a mut dyn FnMut(&[Probe]) -> Vec<Vec<Fault>>,
    pub found: &'a mut Exploration,
}

impl Search<'_> {
    /// Returns whether the smallest object converts. If not, the others would only fail for the same
    /// reason, and are a gap.
    pub fn run(&mut self, probes: &Probes) -> bool {
        let Some((smallest, others)) = probes.all.split_first() else { return false };
        let faults = self.faults_of_one(&smallest.object);
        let converts = !faults.iter().any(|fault| fault.is_a_failure() && fault.path.is_root());
        self.found.add(faults);
        if !converts {
            self.found.is_cut_short = true;
            return false;
        }
        let faults = Vec::from_iter((self.faults_of)(others).into_iter().flatten());
        let failures =
            faults.iter().filter(|own| own.is_a_failure() && own.version == self.route.own.name);
        let left_out = Substitutes::from_iter(failures.map(|own| (own.path.clone(), Vec::new())));
        self.found.add(faults);

        let mut full = probes.full_variants.clone();
        full.extend(self.generator.fullest(&smallest.object, &left_out));
        let full = Vec::from_iter(full.into_iter().map(as_a_whole));
        for (probe, faults) in full.iter().zip((self.faults_of)(&full)) {
            self.narrow_down(probe.object.clone(), faults);
        }
        true
    }

    /// A failure hides every other fault, so the object is tried again without its cause.
    fn narrow_down(&mut self, object: Value, faults: Vec<Fault>) {
        let mut known = Some(faults);
        self.generator.cure(object, |object| {
            let mut cause = None;
            for fault in known.take().unwrap_or_else(|| self.faults_of_one(object)) {
                if let FaultKind::Fails(Breakdown::NotTried | Breakdown::Hangs) = fault.kind {
                    self.found.add([fault]);
                } else if fault.at.is_root() || !self.found.explains(&fault) {
                    let stops_the_trip = fault.is_a_failure() && fault.at.is_root();
                    let fault = self.shrink(object, fault);
                    cause = cause.or(stops_the_trip.then(|| fault.path.clone()));
                    self.found.add([fault]);
                }
            }
            cause.map(|path| path.places_in(object).pop().unwrap_or_default())
        });
    }

    fn shrink(&mut self, object: &Value, fault: Fault) -> Fault {
        // A message may quote the object, and so change as that shrinks. But a known one is another fault.
        let known = Vec::from_iter(self.found.faults.iter().map(|own| own.kind.clone()));
        let is_the_same = |own: &Fault| {
            own.version == fault.version
                && own.path == fault.path
                && match (&own.kind, &fault.kind) {
                    (FaultKind::Fails(one), FaultKind::Fails(other)) => {
                        one == other
                            || (discriminant(one) == discriminant(other)
                                && !known.contains(&own.kind))
                    }
                    (FaultKind::Invalid(one, _), FaultKind::Invalid(other, _)) => {
                        one.general() == other.general()
                    }
                    (one, other) => discriminant(one) == discriminant(other),
                }
        };
        let Shrunk { object, mut needed } = self
            .generator
            .shrink(object.clone(), |own| self.faults_of_one(own).iter().any(is_the_same));
        let mut small = self.faults_of_one(&object).into_iter().find(is_the_same).unwrap_or(fault);
        // A failure has no place of its own, so it takes that of the last field that it needs.
        if small.at.is_root()
            && let Some(at) = needed.iter().max_by_key(|place| !place.is_under("metadata"))
        {
            let Fault { path, at, bug, .. } =
                self.route.fault(&object, at, None, small.kind.clone());
            small = Fault { path, at, bug, ..small };
        }
        needed.retain(|place| !place.starts_with(&small.at) && !small.at.starts_with(place));
        Fault { beside: if small.object == object { needed } else { Vec::new() }, ..small }
    }

    fn faults_of_one(&mut self, object: &Value) -> Vec<Fault> {
        (self.faults_of)(slice::from_ref(&as_a_whole(object.clone()))).concat()
    }
}

fn as_a_whole(object: Value) -> Probe {
    Probe { object, focus: FieldPath::root() }
}

impl Fault {
    fn is_a_failure(&self) -> bool {
        matches!(self.kind, FaultKind::Fails(_))
    }
}
