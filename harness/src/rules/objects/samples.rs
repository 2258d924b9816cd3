//! A project's example objects against its CRDs.

use super::{
    conversion,
    impact::{OBJECT_NOT_CHECKED, about, exact, unknown_kind},
    round_trip,
};
use crate::{
    diagnostic::{Fact, Finding, Findings, ObjectFate, RefusedRequests, rules},
    facts::{
        samples::{Malformed, Sample, SampleGap, Samples},
        trials::{SampleFault, SampleTrial},
    },
    model::{
        crd::{Location, text_of},
        object::Violation,
    },
    rules::{files::settings::INVALID_SETTING, releases},
};

rules! { Impact;
    SAMPLE_REFUSED "sample-refused" Error {
        "A sample manifest would be refused or pruned",
        "Whoever follows the project's own example gets an error, or an object without part of it.",
        "update the sample, or the type; in Markdown, mark a block that shows only a part with `# crd-check: excerpt`",
    }
}

pub fn check(samples: &Samples, trials: &[SampleTrial]) -> Vec<Finding> {
    let mut findings = Vec::new();
    for SampleTrial { sample, faults } in trials {
        let Sample { crd, version, object, origin, .. } = sample;
        let found = releases::each_result(faults, |faults| {
            let mut found = Vec::new();
            let out = &mut Findings::new(&crd.name, Some(version), &mut found);
            faults.iter().for_each(|fault| report(sample, fault, out));
            found
        });
        findings.extend(
            found.into_iter().map(|own| about(own, object, origin.first_line, Some(origin))),
        );
    }
    for Malformed { crd, location, cause } in &samples.malformed {
        let finding = Finding::new(&SAMPLE_REFUSED, format!("the sample cannot be read: {cause}"));
        findings.push(finding.of(crd.name.clone()).at(location.clone()));
    }
    for (object, origin) in &samples.of_other_kinds {
        findings.push(about(unknown_kind(object), object, origin.first_line, Some(origin)));
    }
    findings
}

fn report(Sample { version, origin, .. }: &Sample, fault: &SampleFault, out: &mut Findings) {
    let refusal = |Violation { path, demand, .. }: &Violation| {
        Fact::Object(path.clone(), ObjectFate::Refused(demand.clone(), RefusedRequests::Creates))
    };
    match fault {
        SampleFault::VersionNotServed => {
            out.add_whole(&SAMPLE_REFUSED, format!("the CRD does not serve `{version}`"))
                .harm("the sample is refused");
        }
        SampleFault::SerdeFails(failure, path, watch) => {
            round_trip::sample_unreadable(
                failure,
                path,
                *watch,
                &mut out.at(origin.locate(&failure.at)),
            );
        }
        SampleFault::Conversion(fault) => {
            let rule = conversion::rule_for(&fault.kind);
            conversion::report(fault, rule, &mut out.at(origin.locate(&fault.at)));
        }
        SampleFault::UnknownField([place, path]) => {
            out.at(origin.locate(place))
                .add(&SAMPLE_REFUSED, path, "the CRD has no such field")
                .harm("it is pruned, or kubectl refuses the sample");
        }
        SampleFault::Refused(violation @ Violation { path, demand, .. }) => {
            out.at(origin.locate(path))
                .add(&SAMPLE_REFUSED, &path.general(), format!("it {demand}{}", exact(path)))
                .harm("the sample is refused")
                .about(refusal(violation));
        }
        SampleFault::Undecided(violation @ Violation { path, demand, .. }) => {
            out.at(origin.locate(path))
                .add(&OBJECT_NOT_CHECKED, &path.general(), format!("not checked: {demand}"))
                .about(refusal(violation));
        }
    }
}

pub fn gap(gap: &SampleGap) -> Finding {
    let not_checked = |at: &Location, why: &str, help: &str| {
        let finding = Finding::new(&OBJECT_NOT_CHECKED, format!("not checked: {why}"));
        finding.advising(help).at(at.clone()).keyed(&at.file)
    };
    match gap {
        SampleGap::NoneMatches(pattern) => {
            let what =
                format!("the samples `{}` hold no object of the workspace's CRDs", pattern.value);
            Finding::new(&INVALID_SETTING, what).at(pattern.location.clone()).keyed(&pattern.value)
        }
        SampleGap::MalformedExcerpt { location, cause } => not_checked(
            location,
            &format!("the excerpt cannot be read: {cause}"),
            "make it valid YAML, with a comment for what it leaves out",
        ),
        SampleGap::ExcerptWithoutKind(location) => not_checked(
            location,
            "the excerpt does not say what it is a part of",
            "give it its `apiVersion` and `kind`, or remove the mark `crd-check: excerpt`",
        ),
        SampleGap::UnknownKind(object, origin) => {
            about(unknown_kind(object), object, origin.first_line, Some(origin))
                .keyed(text_of(&object["kind"]))
        }
        SampleGap::FileNotRead(file) => not_checked(
            &Location::new(file, 1),
            &format!("{file} seems to hold a sample, and has no extension that we read"),
            "name the file itself among the samples, or name its neighbours with a glob such as `*.yaml`",
        ),
    }
}
