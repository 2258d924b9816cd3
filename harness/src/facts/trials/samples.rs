//! Sends each sample to the server, to the operator's serde, and through the conversion.

use super::{ConversionGap, Converters, Operator};
use crate::{
    facts::{
        coverage::{Check, Coverage, Covered, Gap, Scope},
        samples::{Sample, Samples},
    },
    gather::{samples::Portion, source::Watch},
    model::{
        conversion::{self, Subject, try_sample},
        crd::FieldPath,
        object::{Cause, Demand, Violation},
        round_trip::Failure,
        server::{ByRelease, ON_CREATE, Server, Servers},
    },
};

pub struct SampleTrial<'a> {
    pub sample: Sample<'a>,
    pub faults: ByRelease<Vec<SampleFault>>,
}

pub enum SampleFault {
    VersionNotServed,
    /// With the value's path in the schema.
    SerdeFails(Failure, FieldPath, Option<Watch>),
    Conversion(Box<conversion::Fault>),
    /// The field's place in the object, and in the schema.
    UnknownField([FieldPath; 2]),
    Refused(Violation),
    /// Only Go's own code could say whether the value meets this demand.
    Undecided(Violation),
}

pub fn try_samples<'a>(
    samples: &Samples<'a>,
    servers: Servers,
    operator: &mut Operator,
    converters: &mut Converters,
) -> Covered<Vec<SampleTrial<'a>>> {
    let mut coverage = Coverage::default();
    let trial = |sample: &Sample<'a>| SampleTrial {
        sample: sample.clone(),
        faults: servers.each_kind(&ON_CREATE, |server| {
            faults(server, sample, operator, converters, &mut coverage)
        }),
    };
    let trials = samples.objects.iter().map(trial).collect();
    coverage.of(trials)
}

fn faults(
    server: Server,
    Sample { crd, version, object, portion, .. }: &Sample,
    operator: &mut Operator,
    converters: &mut Converters,
    coverage: &mut Coverage,
) -> Vec<SampleFault> {
    let Some(version) = crd.version(version).filter(|version| version.served) else {
        return vec![SampleFault::VersionNotServed];
    };
    let sent = if version.has_status_subresource {
        FieldPath::dotted("status").set_in(object, None)
    } else {
        object.clone()
    };
    let (mut verdict, mut faults) = (server.admit(&sent, version, None), Vec::new());
    if *portion == Portion::Excerpt {
        verdict.violations.retain(|violation| !may_be_for_what_is_left_out(&violation.demand));
    } else if verdict.violations.is_empty() {
        if let Some(failure) =
            operator.cannot_read(crd, &version.name, &verdict.stored, FieldPath::ROOT)
        {
            let path = version.schema.general_path(&failure.at);
            faults.push(SampleFault::SerdeFails(failure, path, operator.watch(crd)));
        }
        if let Some(converter) = converters.get_mut(&crd.name) {
            let subject = &mut Subject { server, converter, types: &mut operator.types_of(crd) };
            let found = try_sample(subject, crd, version, &verdict.stored);
            faults.extend(
                found.faults.into_iter().map(|fault| SampleFault::Conversion(fault.into())),
            );
            if found.is_cut_short {
                let gap = Gap::Conversion(ConversionGap::CutShort);
                coverage.gap(Check::Conversion, Scope::Crd(crd.name.clone()), gap);
            }
        }
    }

    // kubectl asks for strict validation, which refuses an unknown key even if it is null.
    let on_apply = server.refusals_of_apply(&sent, version).into_iter();
    let unknown_nulls = on_apply.filter(|violation| violation.demand == Demand::Declared);
    let pruned = verdict.pruned.into_iter().map(|change| change.path);
    for place in pruned.chain(unknown_nulls.map(|violation| violation.path)) {
        let path = version.schema.general_path(&place);
        faults.push(SampleFault::UnknownField([place, path]));
    }
    faults.extend(verdict.violations.into_iter().map(|violation| match violation.cause() {
        Cause::NotChecked => SampleFault::Undecided(violation),
        _ => SampleFault::Refused(violation),
    }));
    faults
}

fn may_be_for_what_is_left_out(demand: &Demand) -> bool {
    matches!(demand.cause(), Cause::Required | Cause::Junctor | Cause::Rule)
        || matches!(demand, Demand::AtLeast(..))
}
