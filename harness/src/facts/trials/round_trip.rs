//! Sends made-up objects through the serde of each served version.

use super::ties;
use crate::{
    config::Config,
    diagnostic::Result,
    facts::{
        coverage::{Check, Coverage, Covered, Gap, Scope},
        samples::Samples,
    },
    gather::{Unreached, source::Watch},
    inventory::{Inventory, Resource},
    model::{
        crd::{FieldPath, Version},
        round_trip::{self, Exploration, Fault, GapReason, Serde, Subject, Untried},
        server::{ByRelease, ON_CREATE, Servers},
    },
    support::threads,
};

pub struct RoundTripTrial<'a> {
    pub crd: &'a str,
    pub version: &'a Version,
    /// `None` if no Rust type defines the version.
    pub outcome: Option<(Watch, ByRelease<Exploration>)>,
}

pub enum RoundTripGap {
    Unreached { version: String, type_path: String, why: Unreached },
    Untried { version: String, part: Untried },
}

pub fn try_round_trips<'a>(
    config: &Config,
    inventory: &'a Inventory,
    samples: &Samples,
) -> Result<Covered<Vec<RoundTripTrial<'a>>>> {
    let (mut coverage, mut subjects) = (Coverage::default(), Vec::new());
    for resource @ Resource { crd, .. } in inventory.finished() {
        if config.round_trip {
            let served = crd.versions.iter().filter(|version| version.served);
            subjects.extend(served.map(|version| (resource, version)));
        } else {
            coverage.off(Check::RoundTrip, Scope::Crd(crd.name.clone()), "`round-trip = false`");
        }
    }
    let tried = threads::map(&subjects, |(resource, version)| {
        try_one(config.kubernetes, resource, version, samples)
    });
    let mut trials = Vec::new();
    for trial in tried {
        trials.extend(trial?.record(&mut coverage));
    }
    Ok(coverage.of(trials))
}

/// `None` if the type cannot be reached.
fn try_one<'a>(
    servers: Servers,
    resource @ Resource { crd, .. }: &'a Resource,
    version: &'a Version,
    samples: &Samples,
) -> Result<Covered<Option<RoundTripTrial<'a>>>> {
    let (mut coverage, scope) = (Coverage::default(), || Scope::Crd(crd.name.clone()));
    let trial = |outcome| Some(RoundTripTrial { crd: &crd.name, version, outcome });
    let Some(rust) = resource.type_of(&version.name) else { return Ok(coverage.of(trial(None))) };
    let serde = &mut match rust.serde.cloned().unwrap_or(Err(Unreached::Nameless)) {
        Ok(endpoint) => endpoint.start()?,
        Err(why) => {
            let (version, type_path) = (version.name.clone(), rust.name.path.clone());
            let gap = RoundTripGap::Unreached { version, type_path, why };
            coverage.gap(Check::RoundTrip, scope(), Gap::RoundTrip(gap));
            return Ok(coverage.of(None));
        }
    };
    let built_in = &Vec::from_iter(rust.layout.built_in.iter().map(|(path, _)| path.clone()));
    let (undeclared, samples) = (&rust.layout.undeclared, &samples.objects_of(crd, version));
    let parts = &[FieldPath::root()];
    let explorations = servers.each_kind(&ON_CREATE, |server| {
        explore(&Subject { server, crd, version, built_in, undeclared, samples, parts }, serde)
    });
    coverage.done(Check::RoundTrip, scope());
    for part in explorations.iter().flat_map(|(_, exploration)| &exploration.gaps) {
        let gap = RoundTripGap::Untried { version: version.name.clone(), part: part.clone() };
        coverage.gap(Check::RoundTrip, scope(), Gap::RoundTrip(gap));
    }
    Ok(coverage.of(trial(Some((resource.watch().unwrap_or(rust.watch), explorations)))))
}

fn explore(subject: &Subject, serde: &mut dyn Serde) -> Exploration {
    let Exploration { faults, mut gaps } = round_trip::explore(subject, serde);
    let may_be_tied = |gap: &Untried| gap.reason == GapReason::NoStoredValue;
    let parts =
        &Vec::from_iter(gaps.iter().filter(|gap| may_be_tied(gap)).map(|gap| gap.path.clone()));
    if let Some(crd) = &ties::without_rules_above(subject.crd, parts.iter())
        && let Some(version) = crd.version(&subject.version.name)
    {
        let loose = round_trip::explore(&Subject { crd, version, parts, ..*subject }, serde);
        let is_new = |fault: &&Fault| faults.iter().all(|known| known.path != fault.path);
        let new_faults = loose.faults.iter().filter(is_new).map(|fault| &fault.path);
        let flaws = Vec::from_iter(new_faults.chain(loose.gaps.iter().map(|gap| &gap.path)));
        gaps.retain(|gap| !may_be_tied(gap) || !ties::is_settled(&gap.path, &flaws));
    }
    Exploration { faults, gaps }
}
