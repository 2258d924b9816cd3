//! Sends made-up objects through each conversion.

use super::{Converters, Operator, ties};
use crate::{
    config::Config,
    facts::{
        baseline::Baseline,
        coverage::{Check, Coverage, Covered, Gap, Scope},
        project::Project,
        samples::Samples,
    },
    inventory::{Inventory, Resource},
    model::{
        conversion::{Exploration, Fault, Subject, explore, explore_stored},
        crd::{Crd, FieldPath, Version},
    },
    store::manifests::Shipped,
};

pub struct ConversionTrial<'a> {
    pub crd: &'a Crd,
    pub faults: Vec<Fault>,
    /// The faults that only an object of a baseline shows.
    pub of_stored_objects: Vec<Fault>,
}

pub enum ConversionGap {
    /// The CRD has a webhook, and the settings do not say how to run it.
    Unnamed { crd: Crd, likely_function: Option<String> },
    /// The conversion failed in a way that left objects untried.
    CutShort,
    /// `baseline` is set if the objects were to be those that it stored.
    Untried { version: String, path: FieldPath, baseline: Option<String> },
}

pub fn try_conversions<'a>(
    config: &Config,
    crds: &[&'a Crd],
    samples: &Samples,
    baselines: &[Baseline],
    operator: &mut Operator,
    converters: &mut Converters,
) -> Covered<Vec<ConversionTrial<'a>>> {
    let (server, mut coverage, mut trials) =
        (config.kubernetes.newest(), Coverage::default(), Vec::new());
    for &crd in crds {
        let scope = || Scope::Crd(crd.name.clone());
        let Some(converter) = converters.get_mut(&crd.name) else {
            if crd.gets_a_webhook && config.conversion_of(&crd.name).is_none() {
                coverage.off(Check::Conversion, scope(), "`\"webhook\"` under `[conversion]`");
            }
            continue;
        };
        let samples_of = |version: &Version| samples.objects_of(crd, version);
        let subject = &mut Subject { server, converter, types: &mut operator.types_of(crd) };
        let today = with_ties_settled(crd, |crd| explore(subject, crd, samples_of));
        let mut gaps = Vec::from_iter(today.gaps.into_iter().map(|place| (place, None)));
        let mut is_cut_short = today.is_cut_short;
        let mut of_stored_objects = Vec::<Fault>::new();
        for (name, old) in baselines.iter().filter_map(|own| Some((&own.name, own.crd(&crd.name)?)))
        {
            let stored =
                with_ties_settled(old, |old| explore_stored(subject, [old, crd], samples_of));
            gaps.extend(stored.gaps.into_iter().map(|place| (place, Some(name.clone()))));
            is_cut_short |= stored.is_cut_short;
            for fault in stored.faults {
                if !today
                    .faults
                    .iter()
                    .chain(&of_stored_objects)
                    .any(|known| known.explains(&fault))
                {
                    of_stored_objects.push(fault);
                }
            }
        }
        coverage.done(Check::Conversion, scope());
        if is_cut_short {
            coverage.gap(Check::Conversion, scope(), Gap::Conversion(ConversionGap::CutShort));
        }
        for ((version, path), baseline) in gaps {
            let gap = ConversionGap::Untried { version, path, baseline };
            coverage.gap(Check::Conversion, scope(), Gap::Conversion(gap));
        }
        trials.push(ConversionTrial { crd, faults: today.faults, of_stored_objects });
    }
    coverage.of(trials)
}

/// `explore` makes its objects from the CRD that it is given.
fn with_ties_settled(crd: &Crd, mut explore: impl FnMut(&Crd) -> Exploration) -> Exploration {
    let Exploration { faults, mut gaps, is_cut_short } = explore(crd);
    if let Some(crd) = ties::without_rules_above(crd, gaps.iter().map(|(_, path)| path)) {
        let loose = explore(&crd);
        let is_new = |fault: &&Fault| !faults.iter().any(|known| known.explains(fault));
        let new_faults = loose.faults.iter().filter(is_new).map(|fault| &fault.path);
        let flaws = Vec::from_iter(new_faults.chain(loose.gaps.iter().map(|(_, path)| path)));
        gaps.retain(|(_, path)| loose.is_cut_short || !ties::is_settled(path, &flaws));
    }
    Exploration { faults, gaps, is_cut_short }
}

/// A webhook that the CRD or a manifest has is a gap until the settings speak of it.
pub fn note_unnamed(
    project: &Project,
    inventory: &Inventory,
    shipped: &[Shipped],
    coverage: &mut Coverage,
) {
    for resource @ Resource { crd, .. } in inventory.finished() {
        let copies = shipped.iter().map(|copy| &copy.crd).filter(|copy| copy.name == crd.name);
        let has_a_webhook = copies.chain([crd]).any(Crd::converts_by_webhook);
        let needs_one = crd.versions.iter().any(|version| version.served && !version.storage);
        if has_a_webhook && needs_one && !crd.gets_a_webhook {
            let likely_function = likely_function(project, resource);
            let gap = ConversionGap::Unnamed { crd: crd.clone(), likely_function };
            coverage.gap(Check::Conversion, Scope::Crd(crd.name.clone()), Gap::Conversion(gap));
        }
    }
}

/// The function that the source seems to have for converting the CRD.
pub fn likely_function(project: &Project, resource: &Resource) -> Option<String> {
    let rust = resource.types.first()?;
    project
        .gathered
        .index
        .likely_conversion(&rust.name.path, rust.layout.types.first().map(|(_, spec)| *spec))
}
