//! `diff` and `lint`, which need only files.

use std::{
    collections::{BTreeSet, HashMap},
    path::{Path, PathBuf},
};

use super::{Flags, charts, conversion::Conversions, repository, samples};
use crate::{
    codec::{file, yaml::outline::Syntax},
    config::Config,
    diagnostic::{Error, Finding, Result},
    gather::files::{self, Listing},
    model::{
        chart::Chart,
        crd::{
            Crd,
            decoding::{self, FlawKind},
        },
        server::Servers,
    },
    report::{Listed, Report},
    rules::{
        self,
        charts::Upgrade,
        compat,
        objects::{
            impact::{Converters, NoOperator},
            samples::Checker,
        },
    },
    store::manifests::Contents,
    support::{prose, threads},
    triage,
};

pub fn diff(flags: &Flags, old: &Path, new: &Path) -> Result<Report> {
    let config = settings(flags)?;
    let repository = repository::here(new)?;
    let in_files = sides(old, new);
    let upgrade =
        charts::between(old, new, in_files.as_ref().map_or(&[], |[_, new]| new), &config)?;
    let mut sides = match upgrade.as_ref().and_then(Upgrade::charts) {
        Some(charts) => with_rendered(in_files, charts)?,
        None => in_files.map_err(|error| match upgrade.as_ref().and_then(Upgrade::failure) {
            Some(helm) => {
                Error::new(format!("{}; and {}", error.cause, helm.cause), &helm.next_step)
            }
            None => error,
        })?,
    };
    let ignored = leave_out_ignored(&mut sides, &config);
    let [old, new] =
        sides.map(|side| side.into_iter().map(|crd| config.view(crd)).collect::<Vec<_>>());
    let mut findings = compat::compare_all(
        config.kubernetes,
        &old.iter().collect::<Vec<_>>(),
        &new.iter().collect::<Vec<_>>(),
        &mut NoOperator,
    );
    for finding in &mut findings {
        // What is gone is shown where it was.
        let sides = if finding.rule == &compat::schema::FIELD_REMOVED {
            [&old, &new]
        } else {
            [&new, &old]
        };
        if let Some(crd) =
            sides.into_iter().flatten().find(|crd| Some(&crd.name) == finding.crd.as_ref())
        {
            locate(finding, crd);
        }
    }
    findings.extend(upgrade.iter().flat_map(|upgrade| rules::charts::check(upgrade, &old)));
    let crds = new.iter().map(Listed::of).collect();
    Ok(Report {
        crds,
        findings: triage::without_source(&config, findings),
        ignored,
        repository,
        ..Report::default()
    })
}

/// A chart's files have lines to point at, and the CRDs that its values leave out. Helm has the
/// CRDs that only it can read.
fn with_rendered(in_files: Result<[Vec<Crd>; 2]>, charts: [&Chart; 2]) -> Result<[Vec<Crd>; 2]> {
    if charts.iter().all(|chart| chart.crds.is_empty()) {
        return in_files;
    }
    let mut sides = in_files.unwrap_or_default();
    for (side, chart) in sides.iter_mut().zip(charts) {
        for placed in chart.crds.values() {
            if side.iter().all(|crd| crd.name != placed.crd.name) {
                side.push(placed.crd.clone());
            }
        }
        require_readable(side, "correct it; `helm template` shows it")?;
    }
    Ok(sides)
}

pub fn lint(flags: &Flags, paths: &[PathBuf], sample_paths: &[PathBuf]) -> Result<Report> {
    let config = settings(flags)?;
    let mut crds = paths
        .iter()
        .map(|path| files::read_crds(path))
        .collect::<Result<Vec<_>>>()?
        .into_iter()
        .flatten()
        .map(|crd| config.view(crd))
        .collect::<Vec<_>>();
    let ignored = leave_out_ignored([&mut crds], &config);
    crds.sort_by(|a, b| a.name.cmp(&b.name));
    let mut findings = threads::map(&crds, |crd| {
        let mut findings = rules::lint(crd, config.kubernetes);
        findings.iter_mut().for_each(|finding| locate(finding, crd));
        findings
    })
    .concat();
    findings.extend(rules::crd::names::check(&crds));
    let mut conversions = Conversions::of_files(&config, &crds)?;
    for crd in &crds {
        findings.extend(conversions.check(crd, None, &mut NoOperator, || None));
    }
    let by_name: HashMap<_, _> = crds.iter().map(|crd| (&crd.name, crd)).collect();
    for finding in findings.iter_mut().filter(|finding| finding.location.is_none()) {
        if let Some(crd) = finding.crd.as_ref().and_then(|name| by_name.get(name)) {
            locate(finding, crd);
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
        repository: repository::here(&paths[0])?,
        ..Report::default()
    })
}

/// Returns their names. Files that hold nothing else were named on purpose, and are judged.
pub fn leave_out_ignored<'a>(
    sides: impl IntoIterator<Item = &'a mut Vec<Crd>>,
    config: &Config,
) -> Vec<String> {
    let sides = Vec::from_iter(sides);
    let mut ignored = BTreeSet::new();
    if sides.iter().flat_map(|side| side.iter()).any(|crd| !config.ignores(&crd.name)) {
        for side in sides {
            ignored
                .extend(side.extract_if(.., |crd| config.ignores(&crd.name)).map(|crd| crd.name));
        }
    }
    Vec::from_iter(ignored)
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
    let checker = &mut Checker { servers, crds, operator: &mut NoOperator, converters };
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

/// The nearest settings, so that levels and waivers mean the same as in the main check.
pub fn settings(flags: &Flags) -> Result<Config> {
    let start = flags.cargo.manifest_path.as_deref().unwrap_or(Path::new("."));
    let start = std::path::absolute(start).map_err(|error| Error::io("find", start, &error))?;
    Ok(flags.applied_to(Config::find(&start, &rules::catalogue())?))
}

pub fn sides(old: &Path, new: &Path) -> Result<[Vec<Crd>; 2]> {
    if old == new && old == Path::new("-") {
        return Err(Error::new(
            "both sides are `-`, but standard input can be read only once",
            "give one side as a file",
        ));
    }
    let (old, new) = threads::both(|| side(old), || side(new));
    Ok([old?, new?])
}

/// The CRDs to compare.
pub fn side(path: &Path) -> Result<Vec<Crd>> {
    let crds = files::read_distinct_crds(path)?;
    require_readable(&crds, "correct it; `cargo crd-check lint` lists every such fault")?;
    Ok(crds)
}

pub fn require_readable(crds: &[Crd], next_step: &str) -> Result<()> {
    for crd in crds {
        let Some((version, flaw)) = decoding::first_unreadable_value(crd) else { continue };
        let (state, next_step) = match flaw.kind {
            FlawKind::Templated => ("a template", decoding::RENDER_THE_CHART),
            _ => ("malformed", next_step),
        };
        let place = if flaw.path.is_root() { String::new() } else { format!("`{}`: ", flaw.path) };
        let cause = format!("`{}` is {state}, so it cannot be compared: {place}{flaw}", crd.name);
        return Err(match crd.locate(version, &flaw.path) {
            Some(at) => Error::at(&at.file, at.line, cause, next_step),
            None => Error::new(cause, next_step),
        });
    }
    Ok(())
}

fn locate(finding: &mut Finding, crd: &Crd) {
    finding.location =
        crd.locate(finding.version.as_deref(), &finding.path.clone().unwrap_or_default());
}
