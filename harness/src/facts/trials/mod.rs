//! Experiments with the user's own code: its serde, and its conversions.

mod conversion;
mod converters;
mod operator;
mod round_trip;
mod samples;
mod ties;

pub use conversion::{
    ConversionGap, ConversionTrial, likely_function, note_unnamed, try_conversions,
};
pub use converters::{Converters, with_converters};
pub use operator::Operator;
pub use round_trip::{RoundTripGap, RoundTripTrial, try_round_trips};
pub use samples::{SampleFault, SampleTrial, try_samples};

use super::{
    baseline::Baseline,
    coverage::{Coverage, Covered},
    project::Project,
    samples::Samples,
};
use crate::{
    diagnostic::Result, inventory::Inventory, store::manifests::Shipped, support::threads,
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
            with_converters(config, &crds, Some(&gathered.functions), |converters| {
                let operator = &mut Operator::of(inventory);
                Ok((
                    try_conversions(config, &crds, samples, baselines, operator, converters),
                    try_samples(samples, config.kubernetes, operator, converters),
                ))
            })
        };
        let (converted, round_trips) =
            threads::both(convert, || try_round_trips(config, inventory, samples));
        let (conversions, samples) = converted?;
        let mut coverage = Coverage::default();
        let round_trips = round_trips?.record(&mut coverage);
        let conversions = conversions.record(&mut coverage);
        note_unnamed(project, inventory, shipped, &mut coverage);
        Ok(coverage.of(Self { round_trips, conversions, samples }))
    }
}
