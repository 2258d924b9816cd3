//! Runs a baseline's serde against today's, for each version that both serve.

use crate::{
    config::Config,
    diagnostic::{Error, Result},
    facts::{
        baseline::{Baseline, BaselineFinder},
        coverage::{Check, Coverage, Covered, Gap, Scope},
        samples::Samples,
    },
    gather::{Endpoint, Unreached, kept_build::KeptType, source::Watch},
    inventory::{Inventory, Resource, RustType},
    model::{
        crd::{Crd, FieldPath, Version},
        skew::{self, Direction, Fault, GapReason, Side},
    },
    support::threads,
};

/// One direction, for one version of a CRD.
pub struct SkewTrial {
    pub baseline: String,
    pub crd: String,
    pub version: String,
    pub direction: Direction,
    /// Of the operator that reads the other's objects.
    pub watch: Watch,
    pub faults: Vec<Fault>,
    pub has_status_subresource: bool,
}

pub struct SkewGap {
    pub baseline: String,
    pub cause: SkewObstacle,
}

pub enum SkewObstacle {
    DoesNotBuild(Error),
    /// The baseline's build has no type for this version.
    NoOldType(String),
    Unreached {
        version: String,
        type_path: String,
        why: Unreached,
    },
    Untried {
        version: String,
        path: FieldPath,
        reason: GapReason,
    },
}

/// A version of a CRD in one release.
struct Party<'a> {
    crd: &'a Crd,
    version: &'a Version,
    serde: &'a Endpoint,
    watch: Watch,
}

pub fn try_skew(
    finder: &BaselineFinder,
    baseline: &Baseline,
    samples: &Samples,
) -> Result<Covered<Vec<SkewTrial>>> {
    let BaselineFinder { config, current, .. } = finder;
    let mut coverage = Coverage::default();
    if baseline.commit.is_some() && !config.round_trip {
        coverage.off(Check::Skew, Scope::Baseline(baseline.name.clone()), "`round-trip = false`");
    }
    let mut gap = |scope, cause| {
        coverage.gap(
            Check::Skew,
            scope,
            Gap::Skew(SkewGap { baseline: baseline.name.clone(), cause }),
        )
    };
    let old_types = match finder.old_types(baseline)? {
        Some(Ok(types)) => types,
        Some(Err(error)) => {
            gap(Scope::Baseline(baseline.name.clone()), SkewObstacle::DoesNotBuild(error));
            return Ok(coverage.of(Vec::new()));
        }
        None => return Ok(coverage.of(Vec::new())),
    };
    let mut pairs = Vec::new();
    for shared in shared_versions(baseline, current) {
        match parties(shared, &old_types) {
            Ok(pair) => pairs.push(pair),
            Err(obstacle) => gap(Scope::Crd(shared.old.name.clone()), obstacle),
        }
    }
    let runs = Vec::from_iter(pairs.iter().flat_map(|[old, new]| {
        [(Direction::Upgrade, [old, new]), (Direction::Rollback, [new, old])]
    }));
    let mut trials = Vec::new();
    for trial in threads::map(&runs, |&(direction, parties)| {
        try_one(config, &baseline.name, direction, parties, samples)
    }) {
        trials.push(trial?.record(&mut coverage));
    }
    Ok(coverage.of(trials))
}

/// A version that both releases serve, and that a Rust type reads today.
#[derive(Clone, Copy)]
struct Shared<'a> {
    old: &'a Crd,
    new: &'a Resource<'a>,
    versions: [&'a Version; 2],
    rust: &'a RustType<'a>,
}

fn shared_versions<'a>(
    baseline: &'a Baseline,
    inventory: &'a Inventory,
) -> impl Iterator<Item = Shared<'a>> {
    inventory.finished().flat_map(move |new| {
        new.crd.versions.iter().filter(|now| now.served).filter_map(move |now| {
            let old = baseline.crd(&new.crd.name)?;
            let was = old.version(&now.name).filter(|was| was.served)?;
            Some(Shared { old, new, versions: [was, now], rust: new.type_of(&now.name)? })
        })
    })
}

/// The old one and the new.
fn parties<'a>(
    Shared { old, new, versions: [was, now], rust }: Shared<'a>,
    old_types: &'a [KeptType],
) -> Result<[Party<'a>; 2], SkewObstacle> {
    let kept = old_types.iter().find(|own| own.crd == old.name && own.versions.contains(&was.name));
    let kept = kept.ok_or_else(|| SkewObstacle::NoOldType(was.name.clone()))?;
    let unreached = |type_path: &str, why: &Unreached| SkewObstacle::Unreached {
        version: now.name.clone(),
        type_path: type_path.to_owned(),
        why: why.clone(),
    };
    let serde = rust.serde.unwrap_or(&Err(Unreached::Nameless)).as_ref();
    let serde = serde.map_err(|why| unreached(&rust.name.path, why))?;
    let old_serde = kept.serde.as_ref().map_err(|why| unreached(&kept.path, why))?;
    Ok([
        Party { crd: old, version: was, serde: old_serde, watch: kept.watch },
        Party { crd: &new.crd, version: now, serde, watch: new.watch().unwrap_or(rust.watch) },
    ])
}

fn try_one(
    config: &Config,
    baseline: &str,
    direction: Direction,
    [source, target]: [&Party; 2],
    samples: &Samples,
) -> Result<Covered<SkewTrial>> {
    let (crd, version) = (&source.crd.name, &source.version.name);
    let sides = [
        Side { crd: source.crd, version: source.version, serde: &mut source.serde.start()? },
        Side { crd: target.crd, version: target.version, serde: &mut target.serde.start()? },
    ];
    // The oldest server enforces the least, and so has stored the most.
    let found = skew::explore(
        config.kubernetes.oldest(),
        direction,
        sides,
        &samples.objects_of(source.crd, source.version),
    );

    let mut coverage = Coverage::default();
    coverage.done(Check::Skew, Scope::Crd(crd.clone()));
    for (path, reason) in found.gaps {
        let cause = SkewObstacle::Untried { version: version.clone(), path, reason };
        coverage.gap(
            Check::Skew,
            Scope::Crd(crd.clone()),
            Gap::Skew(SkewGap { baseline: baseline.to_owned(), cause }),
        );
    }
    Ok(coverage.of(SkewTrial {
        baseline: baseline.to_owned(),
        crd: crd.clone(),
        version: version.clone(),
        direction,
        watch: target.watch,
        faults: found.faults,
        has_status_subresource: target.version.has_status_subresource,
    }))
}
