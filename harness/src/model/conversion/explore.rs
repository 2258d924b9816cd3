//! Sends the objects of each version through each other, and keeps the first example of each fault.

use std::{mem::discriminant, slice};

use serde_json::Value;

use super::{
    Breakdown, Converter, Exploration, Fault, FaultKind, Types,
    edits::{self, Edits},
    search::Search,
    trip::Route,
};
use crate::model::{
    crd::{Crd, FieldPath, Version},
    object::decode,
    server::Server,
    trial_objects::{Generator, Probe, Probes, in_order_of, with_metadata},
};

/// A conversion, and the types that read what it gives.
pub struct Subject<'a> {
    pub server: Server,
    pub converter: &'a mut Converter,
    pub types: &'a mut dyn Types,
}

/// `samples_of` gives the user's own objects of a version.
pub fn explore(
    subject: &mut Subject,
    crd: &Crd,
    samples_of: impl Fn(&Version) -> Vec<Value>,
) -> Exploration {
    let mut exploration = Exploration::default();
    let mut smallest_that_convert = Vec::new();
    for own in crd.versions.iter().filter(|version| version.served) {
        let (generator, probes) = walk(subject.server, crd, own, &samples_of(own));
        exploration.gaps.extend(probes.gaps.iter().map(|path| (own.name.clone(), path.clone())));
        for route in Route::all(subject.server, crd, own) {
            let faults_of = &mut |probes: &[Probe]| subject.try_all(route, probes);
            let mut search =
                Search { generator: &generator, route, faults_of, found: &mut exploration };
            if search.run(&probes) {
                smallest_that_convert.push((route, probes.all[0].object.clone()));
            }
        }
    }
    let on_apply = smallest_that_convert
        .iter()
        .find_map(|(route, object)| fails_on_apply(*route, subject.converter, object));
    exploration.add(on_apply);
    exploration.drop_what_losses_explain();
    exploration
}

/// The samples lend their values only where ours leave a gap, since each is also tried by itself.
fn walk<'a>(
    server: Server,
    crd: &'a Crd,
    version: &'a Version,
    samples: &[Value],
) -> (Generator<'a>, Probes) {
    let with = |samples| {
        let generator = Generator::new(server, crd, version, samples);
        let probes = generator.walk();
        (generator, probes)
    };
    match with(&[]) {
        (_, probes) if !probes.gaps.is_empty() && !samples.is_empty() => with(samples),
        made_up => made_up,
    }
}

/// Whether it is a conversion for this CRD at all.
pub fn converts_an_object(server: Server, crd: &Crd, converter: &mut Converter) -> bool {
    crd.versions.iter().any(|own| {
        let generator = Generator::new(server, crd, own, &[]);
        let mut objects = Vec::from_iter(generator.smallest());
        objects.extend(
            objects.clone().iter().flat_map(|own| generator.fullest(own, &Default::default())),
        );
        Route::all(server, crd, own).iter().any(|route| {
            let read = |converter: &mut Converter, object: &Value| {
                route.read(converter, object, route.other)
            };
            converter.map(&objects, read).iter().any(Result::is_ok)
        })
    })
}

/// The faults of one of the project's own objects.
pub fn try_sample(subject: &mut Subject, crd: &Crd, own: &Version, sample: &Value) -> Exploration {
    let probe = Probe { object: sample.clone(), focus: FieldPath::root() };
    let mut exploration = Exploration::default();
    for route in Route::all(subject.server, crd, own) {
        exploration.add(subject.try_all(route, slice::from_ref(&probe)).into_iter().flatten());
    }
    exploration
}

/// Does what the old CRD stored convert to each version of the new one, and can that be read?
pub fn explore_stored(
    subject: &mut Subject,
    [old, new]: [&Crd; 2],
    samples_of: impl Fn(&Version) -> Vec<Value>,
) -> Exploration {
    let (server, mut exploration) = (subject.server, Exploration::default());
    let Some((was, own)) = old.storage().and_then(|was| Some((was, new.version(&was.name)?)))
    else {
        return exploration;
    };
    let (generator, probes) = walk(server, old, was, &samples_of(was));
    let others = new.versions.iter().filter(|other| other.served || other.storage);
    for other in others.filter(|other| other.name != own.name) {
        exploration.gaps.extend(probes.gaps.iter().map(|path| (was.name.clone(), path.clone())));
        let route = Route { server, crd: new, own, other };
        let faults_of = &mut |probes: &[Probe]| subject.try_stored(route, was, probes);
        Search { generator: &generator, route, faults_of, found: &mut exploration }.run(&probes);
    }
    exploration
}

impl Subject<'_> {
    /// The faults of each object.
    fn try_all(&mut self, route: Route, probes: &[Probe]) -> Vec<Vec<Fault>> {
        let known = &mut Edits::default();
        let mut each = self.converter.map(probes, |converter, Probe { object, focus }| {
            let outcome = route.follow(converter, object);
            let mut faults = route.faults(object, focus, &outcome);
            let Ok(trip) = outcome else { return faults };
            faults.extend(edits::faults(route.reversed(), converter, known, &trip.shown, object));
            faults.extend(edits::faults(route, converter, known, &trip.back, object));
            // What it writes there may take the place of the user's own.
            if trip.touches_metadata && object["metadata"]["annotations"].is_null() {
                let object = &with_metadata(object);
                faults.extend(route.faults(object, focus, &route.follow(converter, object)));
            }
            faults
        });
        for faults in &mut each {
            faults.retain(|fault| {
                fault.kind != FaultKind::Loses || !self.reads_alike(route.own, fault)
            });
        }
        each
    }

    /// As `false` and nothing are, for a field with a default.
    fn reads_alike(&mut self, version: &Version, Fault { object, at, .. }: &Fault) -> bool {
        let with_it = self.types.rewrite(version, object);
        let without_it = self.types.rewrite(version, &at.set_in(object, None));
        with_it.zip(without_it).is_some_and(|(one, other)| one == in_order_of(&one, &other))
    }

    /// `was` is the route's own version as it stored the objects.
    fn try_stored(&mut self, route: Route, was: &Version, probes: &[Probe]) -> Vec<Vec<Fault>> {
        let Route { own, other, .. } = route;
        let stored = |probe: &Probe| decode(&decode(&probe.object, &was.schema), &own.schema);
        let shown = self
            .converter
            .map(probes, |converter, probe| route.read(converter, &stored(probe), other));
        let fault = |(probe, shown): (&Probe, Result<Value, (String, Breakdown)>)| {
            let (kind, shown) = match shown {
                Err((_, breakdown)) => (FaultKind::Fails(breakdown), None),
                Ok(shown) => {
                    let failure = self.types.cannot_read(other, &shown)?;
                    // What its own version's type cannot read was unreadable before.
                    if self.types.cannot_read(own, &stored(probe)).is_some() {
                        return None;
                    }
                    (FaultKind::Unreadable(failure.error), Some(shown))
                }
            };
            Some(Fault { shown, ..route.fault(&probe.object, &probe.focus, None, kind) })
        };
        probes.iter().zip(shown).map(fault).map(Vec::from_iter).collect()
    }
}

/// Server-side apply makes an object without `spec`, and one without each field of it. The server
/// converts these directly from one manager's version to another's.
fn fails_on_apply(route: Route, converter: &mut Converter, object: &Value) -> Option<Fault> {
    let (whole, spec) = (decode(object, &route.own.schema), FieldPath::dotted("spec"));
    let fields = whole["spec"].as_object().into_iter().flat_map(|fields| fields.keys());
    let paths =
        Vec::from_iter([spec.clone()].into_iter().chain(fields.map(|name| spec.field(name))));
    let faults = converter.map(&paths, |converter, path| {
        let partial = path.set_in(&whole, None);
        let kind = match route.read(converter, &partial, route.other).err()? {
            (_, Breakdown::NotTried) => FaultKind::Fails(Breakdown::NotTried),
            (_, breakdown) => FaultKind::FailsOnApply(breakdown),
        };
        Some(Fault { path: FieldPath::root(), ..route.fault(&partial, path, None, kind) })
    });
    faults.into_iter().flatten().next()
}

impl Exploration {
    pub(super) fn add(&mut self, faults: impl IntoIterator<Item = Fault>) {
        for fault in faults {
            if fault.kind == FaultKind::Fails(Breakdown::NotTried) {
                self.is_cut_short = true;
            } else if !self.explains(&fault) {
                self.faults.push(fault);
            }
        }
    }

    pub(super) fn explains(&self, fault: &Fault) -> bool {
        self.faults.iter().any(|known| known.explains(fault))
    }

    /// A value that is lost on its way into a version is also missing there.
    fn drop_what_losses_explain(&mut self) {
        let losses = self.faults.iter().filter(|fault| fault.kind == FaultKind::Loses);
        let lost = Vec::from_iter(losses.map(|fault| (fault.version.clone(), fault.path.clone())));
        self.faults.retain(|fault| match &fault.kind {
            FaultKind::Invalid(place, _) => !lost
                .iter()
                .any(|(version, path)| *version == fault.through && place.starts_with(path)),
            _ => true,
        });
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
