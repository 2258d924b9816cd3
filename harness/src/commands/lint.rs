//! `lint`: the rules that need only a CRD.

use std::{
    collections::{BTreeSet, HashMap},
    path::{Path, PathBuf},
};

use super::{conversion::Conversions, samples};
use crate::{
    codec::{file, yaml::outline::Syntax},
    diagnostic::{Error, Finding, Result},
    facts::{
        Flags, crd_files,
        trials::{Converters, Operator},
    },
    gather::files::{self, Listing},
    model::{crd::Crd, server::Servers},
    report::{Listed, Report, Repository},
    rules::{self, objects::samples::Checker},
    store::manifests::Contents,
    support::{prose, threads},
    triage,
};

pub fn run(flags: &Flags, paths: &[PathBuf], sample_paths: &[PathBuf]) -> Result<Report> {
    let config = crd_files::settings(flags)?;
    let mut crds = paths
        .iter()
        .map(|path| files::read_crds(path))
        .collect::<Result<Vec<_>>>()?
        .into_iter()
        .flatten()
        .map(|crd| config.view(crd))
        .collect::<Vec<_>>();
    let ignored = crd_files::leave_out_ignored([&mut crds], &config);
    crds.sort_by(|a, b| a.name.cmp(&b.name));
    let mut findings = threads::map(&crds, |crd| {
        let mut findings = rules::lint(crd, config.kubernetes);
        findings.iter_mut().for_each(|finding| finding.locate_in(crd));
        findings
    })
    .concat();
    findings.extend(rules::crd::names::check(&crds));
    let mut conversions = Conversions::of_files(&config, &crds)?;
    for crd in &crds {
        findings.extend(conversions.check(crd, None, &mut Operator::default(), || None));
    }
    let by_name: HashMap<_, _> = crds.iter().map(|crd| (&crd.name, crd)).collect();
    for finding in findings.iter_mut().filter(|finding| finding.location.is_none()) {
        if let Some(crd) = finding.crd.as_ref().and_then(|name| by_name.get(name)) {
            finding.locate_in(crd);
        }
    }
    findings.extend(never_expanded(&crds)?);
    findings.extend(check_samples(
        &crds,
        sample_paths,
        config.kubernetes,
        &mut conversions.converters,
    )?);
    conversions.finish()?;
    Ok(Report {
        crds: crds.iter().map(Listed::of).collect(),
        findings: triage::without_source(&config, findings),
        ignored,
        repository: Repository::here(&paths[0])?,
        ..Report::default()
    })
}

fn never_expanded(crds: &[Crd]) -> Result<Vec<Finding>> {
    let mut findings = Vec::new();
    for label in
        crds.iter().filter_map(|crd| Some(&crd.origin.as_ref()?.file)).collect::<BTreeSet<_>>()
    {
        let path = Path::new(label);
        if !files::is_in_a_charts_crds(path) {
            continue;
        }
        let text = file::read_text(path)?;
        if Contents::of(&text, label, Syntax::Plain, &[]).has_actions(&text) {
            findings.push(rules::files::manifests::never_expanded(label));
        }
    }
    Ok(findings)
}

fn check_samples(
    crds: &[Crd],
    paths: &[PathBuf],
    servers: Servers,
    converters: &mut Converters,
) -> Result<Vec<Finding>> {
    let mut files = Listing::default();
    for path in paths {
        let listing = samples::files_in(path)?;
        files.files.extend(listing.files);
        files.passed_over.extend(listing.passed_over);
    }
    let crds = &Vec::from_iter(crds);
    let checker = &mut Checker { servers, crds, operator: &mut Operator::default(), converters };
    let outcome = samples::check(Path::new(""), &files, checker)?;
    if outcome.matched == 0 && !paths.is_empty() {
        let names = prose::code_list(crds.iter().map(|crd| &crd.name));
        return Err(Error::new(
            format!("no sample belongs to a CRD ({names}), so none was checked"),
            "check the paths after `--samples`",
        ));
    }
    Ok(outcome.findings)
}
