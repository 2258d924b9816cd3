//! `lint`: the rules that need only a CRD.

use std::{collections::HashMap, path::PathBuf};

use crate::{
    diagnostic::Result,
    facts::{
        Flags,
        coverage::Coverage,
        crd_files, samples,
        trials::{self, Operator},
    },
    report::{Report, Repository},
    rules::{self, crd::Known, files::manifests, objects},
    support::threads,
    triage::{self, Strictness},
};

pub fn run(flags: &Flags, paths: &[PathBuf], sample_paths: &[PathBuf]) -> Result<Report> {
    let config = crd_files::settings(flags)?;
    let mut crds = crd_files::read_all(paths, &config)?;
    let ignored = crd_files::leave_out_ignored([&mut crds], &config);
    let never_expanded = crd_files::templates_in_a_charts_crds(&crds)?;
    let mut coverage = Coverage::default();
    let samples = samples::in_paths(sample_paths, &crds)?.record(&mut coverage);
    let (each, operator) = (Vec::from_iter(&crds), &mut Operator::default());
    let (conversions, sample_trials) =
        trials::try_conversions_and_samples(&config, &each, None, &samples, &[], operator)?
            .record(&mut coverage);

    let of_each = threads::map(&crds, |crd| {
        let known = Known { is_only_in_charts: crd_files::is_in_a_chart(crd), ..Known::NOTHING };
        let mut findings = rules::lint(crd, config.kubernetes, &known);
        findings.extend(objects::conversion::not_run_without_a_build(crd, &config));
        findings.iter_mut().for_each(|finding| finding.locate_in(crd));
        findings
    });
    let findings = [
        of_each.concat(),
        rules::crd::names::check(&crds),
        objects::conversion::check(&conversions),
        never_expanded.into_iter().map(manifests::never_expanded).collect(),
        objects::samples::check(&samples, &sample_trials),
    ];
    let mut outcome = triage::of_files(&config, Strictness::Everyday, findings.concat(), coverage);
    let by_name: HashMap<_, _> = crds.iter().map(|crd| (&crd.name, crd)).collect();
    for triaged in outcome.findings.iter_mut().filter(|finding| finding.location.is_none()) {
        if let Some(crd) = triaged.crd.as_ref().and_then(|name| by_name.get(name)) {
            triaged.finding.locate_in(crd);
        }
    }
    Ok(Report { ignored, ..Report::of_files(&crds, outcome, Repository::here(&paths[0])?) })
}
