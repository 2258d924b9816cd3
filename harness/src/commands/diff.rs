//! `diff`: the changes between two files, folders or charts.

use std::path::Path;

use crate::{
    diagnostic::{Error, Result},
    facts::{
        Flags,
        charts::{self, Upgrade},
        crd_files,
        trials::Operator,
    },
    report::{Listed, Report, Repository},
    rules::{self, compat},
    triage,
};

pub fn run(flags: &Flags, old: &Path, new: &Path) -> Result<Report> {
    let config = crd_files::settings(flags)?;
    let repository = Repository::here(new)?;
    let in_files = crd_files::sides(old, new);
    let upgrade =
        charts::between(old, new, in_files.as_ref().map_or(&[], |[_, new]| new), &config)?;
    let mut sides = match upgrade.as_ref().and_then(Upgrade::charts) {
        Some(charts) => crd_files::with_rendered(in_files, charts)?,
        None => in_files.map_err(|error| match upgrade.as_ref().and_then(Upgrade::failure) {
            Some(helm) => {
                Error::new(format!("{}; and {}", error.cause, helm.cause), &helm.next_step)
            }
            None => error,
        })?,
    };
    let ignored = crd_files::leave_out_ignored(&mut sides, &config);
    let [old, new] =
        sides.map(|side| side.into_iter().map(|crd| config.view(crd)).collect::<Vec<_>>());
    let mut findings = compat::compare_all(
        config.kubernetes,
        &old.iter().collect::<Vec<_>>(),
        &new.iter().collect::<Vec<_>>(),
        &mut Operator::default(),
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
            finding.locate_in(crd);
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
