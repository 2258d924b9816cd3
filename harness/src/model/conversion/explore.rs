//! Sends the objects of each version through each other, and keeps the first example of each fault.

use std::mem::discriminant;

use serde_json::Value;

use super::{
    Breakdown, Converter, Exploration, Fault, FaultKind, edits,
    objects::{self, Probe, Probes},
    trip::Route,
};
use crate::model::{
    crd::{Crd, FieldPath, Version},
    object::decode,
    round_trip::Failure,
    server::Server,
};

/// `samples_of` gives the user's own objects of a version.
pub fn explore(
    server: Server,
    crd: &Crd,
    samples_of: impl Fn(&Version) -> Vec<Value>,
    converter: &mut Converter,
) -> Exploration {
    let mut exploration = Exploration::default();
    let mut smallest_that_convert = Vec::new();
    for own in crd.versions.iter().filter(|version| version.served) {
        let probes = objects::probes(server, crd, own, &samples_of(own));
        exploration.gaps.extend(probes.gaps.into_iter().map(|path| (own.name.clone(), path)));
        let Some((smallest, others)) = probes.all.split_first() else { continue };
        for route in Route::all(server, crd, own) {
            // If even that fails, the others would only fail for the same reason.
            let faults = try_all(route, converter, std::slice::from_ref(smallest));
            let has_failed = faults.iter().any(|fault| matches!(fault.kind, FaultKind::Fails(_)));
            exploration.add(faults);
            if !has_failed {
                exploration.add(try_all(route, converter, others));
                smallest_that_convert.push((route, smallest.object.clone()));
            }
        }
    }
    let on_apply = smallest_that_convert
        .iter()
        .find_map(|(route, object)| fails_on_apply(*route, converter, object));
    exploration.add(on_apply);
    exploration
}

/// The faults of one of the project's own objects.
pub fn try_sample(
    server: Server,
    crd: &Crd,
    own: &Version,
    converter: &mut Converter,
    sample: &Value,
) -> Exploration {
    let probe = [Probe { object: sample.clone(), focus: FieldPath::root() }];
    let mut exploration = Exploration::default();
    for route in Route::all(server, crd, own) {
        exploration.add(try_all(route, converter, &probe));
    }
    exploration
}

/// Does what the old CRD stored convert to each version of the new one, and can that be read?
pub fn explore_stored(
    server: Server,
    [old, new]: [&Crd; 2],
    samples_of: impl Fn(&Version) -> Vec<Value>,
    converter: &mut Converter,
    mut cannot_read: impl FnMut(&Version, &Value) -> Option<Failure>,
) -> Exploration {
    let mut exploration = Exploration::default();
    let Some((was, own)) = old.storage().and_then(|was| Some((was, new.version(&was.name)?)))
    else {
        return exploration;
    };
    let Probes { all: probes, gaps } = objects::probes(server, old, was, &samples_of(was));
    for other in new
        .versions
        .iter()
        .filter(|other| (other.served || other.storage) && other.name != own.name)
    {
        exploration.gaps.extend(gaps.iter().map(|path| (was.name.clone(), path.clone())));
        let route = Route { server, crd: new, own, other };
        let stored = |probe: &Probe| decode(&decode(&probe.object, &was.schema), &own.schema);
        let shown =
            converter.map(&probes, |converter, probe| route.read(converter, &stored(probe), other));
        for (probe, shown) in probes.iter().zip(shown) {
            let (kind, shown) = match shown {
                Err((_, breakdown)) => (FaultKind::Fails(breakdown), None),
                // What its own version's type cannot read was unreadable before.
                Ok(shown) => match cannot_read(other, &shown)
                    .filter(|_| cannot_read(own, &stored(probe)).is_none())
                {
                    Some(failure) => (FaultKind::Unreadable(failure.error), Some(shown)),
                    None => continue,
                },
            };
            exploration
                .add([Fault { shown, ..route.fault(&probe.object, &probe.focus, None, kind) }]);
        }
    }
    exploration
}

fn try_all(route: Route, converter: &mut Converter, probes: &[Probe]) -> Vec<Fault> {
    let each = converter.map(probes, |converter, Probe { object, focus }| {
        let outcome = route.follow(converter, object);
        let mut faults = route.faults(object, focus, &outcome);
        if let Ok(trip) = &outcome {
            faults.extend(edits::undone(route.reversed(), converter, &trip.shown, object));
            faults.extend(edits::undone(route, converter, &trip.back, object));
        }
        faults
    });
    each.into_iter().flatten().collect()
}

/// The server converts these directly from one manager's version to another's.
fn fails_on_apply(route: Route, converter: &mut Converter, object: &Value) -> Option<Fault> {
    let partial = objects::partial(&decode(object, &route.own.schema));
    let outcomes = converter
        .map(&partial, |converter, probe| route.read(converter, &probe.object, route.other));
    partial.iter().zip(outcomes).find_map(|(probe, outcome)| {
        let (_, breakdown) =
            outcome.err().filter(|(_, breakdown)| *breakdown != Breakdown::NotTried)?;
        let fault =
            route.fault(&probe.object, &probe.focus, None, FaultKind::FailsOnApply(breakdown));
        Some(Fault { path: FieldPath::root(), ..fault })
    })
}

impl Exploration {
    fn add(&mut self, faults: impl IntoIterator<Item = Fault>) {
        for fault in faults {
            if fault.kind == FaultKind::Fails(Breakdown::NotTried) {
                let gap = (fault.version, FieldPath::root());
                if !self.gaps.contains(&gap) {
                    self.gaps.push(gap);
                }
            } else if !self.faults.iter().any(|known| known.explains(&fault)) {
                self.faults.push(fault);
            }
        }
    }
}

impl Fault {
    /// Whether a later fault seems to have the same cause.
    pub fn explains(&self, later: &Self) -> bool {
        use FaultKind::{Alters, Fails, Invalid, Loses};
        let is_within = later.path.starts_with(&self.path);
        // These are no version's own.
        let is_shared = self.path.is_root() || self.path.is_under("metadata");
        let is_there =
            is_within && (self.version == later.version || (is_shared && self.path == later.path));
        match (&self.kind, &later.kind) {
            (
                Fails(Breakdown::Crashed { site: Some(one), .. }),
                Fails(Breakdown::Crashed { site: Some(other), .. }),
            ) => one == other,
            (Invalid(one, _), Invalid(other, _)) => {
                self.through == later.through && one.general() == other.general()
            }
            (Loses | Alters(_), Loses | Alters(_)) => is_there,
            (one, other) => discriminant(one) == discriminant(other) && is_there,
        }
    }
}
