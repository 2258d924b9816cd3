//! `diff` and `lint`, which need only files.

use std::path::{Path, PathBuf};

use super::{repository_here, with_policy};
use crate::{
    config::Config,
    diagnostic::{Error, Finding, Result},
    gather::{cargo::CargoFlags, files},
    model::{crd::Crd, server::Server},
    report::{Listed, Report},
    rules::{self, compat},
    support::threads,
};

pub fn diff(flags: &CargoFlags, old: &Path, new: &Path) -> Result<Report> {
    let config = settings(flags)?;
    let repository = repository_here(new)?;
    let [old, new] = sides(old, new)?
        .map(|side| side.into_iter().map(|crd| config.view(crd)).collect::<Vec<_>>());
    let mut findings = compat::compare_all(
        Server::default(),
        &old.iter().collect::<Vec<_>>(),
        &new.iter().collect::<Vec<_>>(),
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
    let crds = new.iter().map(Listed::of).collect();
    threads::drop_unseen((old, new));
    Ok(Report { crds, findings: with_policy(&config, findings), repository, ..Report::default() })
}

pub fn lint(flags: &CargoFlags, paths: &[PathBuf]) -> Result<Report> {
    let config = settings(flags)?;
    let mut crds = paths
        .iter()
        .map(|path| files::read_crds(path))
        .collect::<Result<Vec<_>>>()?
        .into_iter()
        .flatten()
        .map(|crd| config.view(crd))
        .collect::<Vec<_>>();
    crds.sort_by(|a, b| a.name.cmp(&b.name));
    let per_crd = threads::map(&crds, |crd| {
        let mut findings = rules::lint(crd);
        findings.iter_mut().for_each(|finding| locate(finding, crd));
        findings
    });
    Ok(Report {
        crds: crds.iter().map(Listed::of).collect(),
        findings: with_policy(&config, per_crd.concat()),
        repository: repository_here(&paths[0])?,
        ..Report::default()
    })
}

/// The nearest settings, so that levels and waivers mean the same as in the main check.
pub fn settings(flags: &CargoFlags) -> Result<Config> {
    let start = flags.manifest_path.as_deref().unwrap_or(Path::new("."));
    let start = std::path::absolute(start).map_err(|error| Error::io("find", start, &error))?;
    Config::find(&start, &rules::catalogue())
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
    require_readable(&crds, "correct it; `crd-check lint` lists every such fault")?;
    Ok(crds)
}

pub fn require_readable(crds: &[Crd], next_step: &str) -> Result<()> {
    for crd in crds {
        if let Some(mut finding) = rules::validity::decoding::first_unreadable_value(crd) {
            locate(&mut finding, crd);
            let (state, next_step) = match finding
                .help
                .as_deref()
                .filter(|_| finding.rule == &rules::validity::NOT_CHECKED)
            {
                Some(help) => ("a template", help),
                None => ("malformed", next_step),
            };
            let cause = format!(
                "`{}` is {state}, so it cannot be compared: {}",
                crd.name,
                finding.message()
            );
            return Err(match finding.location {
                Some(at) => Error::at(&at.file, at.line, cause, next_step),
                None => Error::new(cause, next_step),
            });
        }
    }
    Ok(())
}

fn locate(finding: &mut Finding, crd: &Crd) {
    finding.location =
        crd.locate(finding.version.as_deref(), &finding.path.clone().unwrap_or_default());
}
