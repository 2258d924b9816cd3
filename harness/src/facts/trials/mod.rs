//! Experiments with the user's own code: its serde, its conversions, and the serde of an earlier release.

mod conversion;
mod converters;
mod operator;
mod round_trip;
mod samples;
mod skew;
mod ties;

use std::collections::BTreeMap;

pub use conversion::{ConversionGap, ConversionTrial, likely_function};
pub use converters::{Converters, with_converters};
pub use operator::Operator;
pub use round_trip::{RoundTripGap, RoundTripTrial, try_round_trips};
pub use samples::{SampleFault, SampleTrial, try_samples};
pub use skew::{SkewGap, SkewObstacle, SkewTrial, try_skew};

use super::{
    baseline::Baseline,
    coverage::{Coverage, Covered},
    project::Project,
    samples::Samples,
};
use crate::{
    config::Config, diagnostic::Result, gather::Reach, inventory::Inventory, model::crd::Crd,
    store::manifests::Shipped, support::threads,
};

/// Every experiment on a workspace.
pub struct Trials<'a> {
    pub round_trips: Vec<RoundTripTrial<'a>>,
    pub conversions: Vec<ConversionTrial<'a>>,
    pub samples: Vec<SampleTrial<'a>>,
}

impl<'a> Trials<'a> {
    pub fn run(
        project: &Project,
        inventory: &'a Inventory,
        samples: &Samples<'a>,
        shipped: &[Shipped],
        baselines: &[Baseline],
    ) -> Result<Covered<Self>> {
        let Project { config, gathered, .. } = project;
        let crds = Vec::from_iter(inventory.finished().map(|resource| &resource.crd));
        let convert = || {
            let operator = &mut Operator::of(inventory);
            try_conversions_and_samples(
                config,
                &crds,
                Some(&gathered.functions),
                samples,
                baselines,
                operator,
            )
        };
        let (converted, round_trips) =
            threads::both(convert, || try_round_trips(config, inventory, samples));
        let mut coverage = Coverage::default();
        let (conversions, samples) = converted?.record(&mut coverage);
        let round_trips = round_trips?.record(&mut coverage);
        conversion::note_unnamed(project, inventory, shipped, &mut coverage);
        Ok(coverage.of(Self { round_trips, conversions, samples }))
    }
}

/// Both need the converters. `functions` are as for `with_converters`.
pub fn try_conversions_and_samples<'a>(
    config: &Config,
    crds: &[&'a Crd],
    functions: Option<&BTreeMap<String, Reach>>,
    samples: &Samples<'a>,
    baselines: &[Baseline],
    operator: &mut Operator,
) -> Result<Covered<(Vec<ConversionTrial<'a>>, Vec<SampleTrial<'a>>)>> {
    with_converters(config, crds, functions, |converters| {
        let mut coverage = Coverage::default();
        let conversions =
            conversion::try_conversions(config, crds, samples, baselines, operator, converters)
                .record(&mut coverage);
        let samples =
            try_samples(samples, config.kubernetes, operator, converters).record(&mut coverage);
        Ok(coverage.of((conversions, samples)))
    })
}
