//! `diff`: the changes between two files, folders or charts.

use std::path::Path;

use crate::{
    diagnostic::Result,
    facts::{
        Flags,
        coverage::Coverage,
        crd_files::{self, OldAndNew},
        trials::Operator,
    },
    report::{Listed, Report, Repository},
    rules::{self, compat},
    triage::{self, Strictness},
};

pub fn run(flags: &Flags, old: &Path, new: &Path) -> Result<Report> {
    let (config, repository) = (crd_files::settings(flags)?, Repository::here(new)?);
    let mut coverage = Coverage::default();
    let OldAndNew { old, new, upgrade, ignored } =
        crd_files::pair(old, new, &config)?.record(&mut coverage);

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
    findings.extend(upgrade.iter().flat_map(rules::charts::check));
    let outcome = triage::of_files(&config, Strictness::Gate, findings, coverage);
    let saved_by_keep = upgrade.into_iter().flat_map(|own| own.saved_by_keep).collect();
    let old_crds = old.iter().map(Listed::of).collect();
    Ok(Report { ignored, saved_by_keep, old_crds, ..Report::of_files(&new, outcome, repository) })
}
