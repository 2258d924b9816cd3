//! `impact`: what a change does to the user's own objects, from files or from a cluster.

use std::path::{Path, PathBuf};

use crate::{
    diagnostic::{Error, Result},
    facts::{
        Flags,
        coverage::Coverage,
        crd_files,
        objects::{ObjectSource, Objects},
        project::{Project, Purpose},
        trials::{self, Operator},
    },
    gather::Progress,
    inventory::Inventory,
    model::crd::Crd,
    report::{Report, Repository, Topic},
    rules::objects::impact::{Results, Survey, Values},
    support::prose,
    triage::{self, Strictness, totals::Totals},
};

pub struct Options<'a> {
    /// The old CRDs and the new, as far as they are named.
    pub sides: &'a [PathBuf],
    pub objects: Objects<'a>,
    pub values: Values,
}

/// `announce` is heard even under `--quiet`: the user must know which cluster is read.
pub fn run(
    flags: &Flags,
    options: &Options,
    progress: Progress,
    announce: Progress,
) -> Result<Report> {
    let config = crd_files::settings(flags)?;
    let (mut named_old, mut named_new) = match (options.sides, &options.objects) {
        ([old, new], _) => crd_files::sides(old, new).map(|[old, new]| (Some(old), Some(new)))?,
        ([new], Objects::Cluster { .. }) => (None, Some(crd_files::side(new)?)),
        ([old], Objects::Files(_)) => (Some(crd_files::side(old)?), None),
        (_, Objects::Cluster { .. }) => (None, None),
        (_, Objects::Files(_)) => {
            let next_step = "run `cargo crd-check impact OLD NEW --objects PATH`";
            return Err(Error::new("`impact` needs the old CRDs", next_step));
        }
    };
    let ignored = crd_files::leave_out_ignored(named_old.iter_mut().chain(&mut named_new), &config);
    let in_view = |crds: Vec<Crd>| Vec::from_iter(crds.into_iter().map(|crd| config.view(crd)));
    let (named_old, named_new) = (named_old.map(in_view), named_new.map(in_view));
    let (project, inventory);
    let (new, mut operator, functions) = match named_new {
        Some(new) => (new, Operator::default(), None),
        None => {
            project = Project::gather(flags, Purpose::Checking, progress)?;
            inventory = project.inventory()?;
            (rendered(&inventory)?, Operator::of(&inventory), Some(&project.gathered.functions))
        }
    };
    let source = ObjectSource::open(&options.objects, named_old.as_deref(), &new, announce)?;
    let old = named_old.as_deref().unwrap_or(source.installed());

    let Results { findings, census } =
        trials::with_converters(&config, &Vec::from_iter(&new), functions, |converters| {
            let survey = Survey::new(config.kubernetes, old, &new, options.values);
            let mut survey = survey.read_by(&mut operator).converted_by(converters);
            let passed_over =
                source.read(&new, announce, |object, origin| survey.add(object, origin))?;
            let mut results = survey.finish();
            results.census.passed_over = passed_over;
            Ok(results)
        })?;
    if census.matched.values().all(|objects| *objects == 0) {
        let names =
            prose::code_list(named_old.as_ref().unwrap_or(&new).iter().map(|crd| &crd.name));
        let cause = format!(
            "no object matches a CRD ({names}), so nothing was checked; {} of other kinds skipped",
            census.skipped + census.not_checked
        );
        return Err(Error::new(cause, "check the paths, or the context and the namespace"));
    }
    let outcome = triage::of_files(&config, Strictness::Everyday, findings, Coverage::default());
    let totals = Some(Totals::new(census, &outcome.findings));
    let repository =
        Repository::here(options.sides.last().map_or(Path::new("Cargo.toml"), PathBuf::as_path))?;
    Ok(Report {
        topic: Topic::Impact,
        totals,
        ignored,
        ..Report::of_files(&new, outcome, repository)
    })
}

fn rendered(inventory: &Inventory) -> Result<Vec<Crd>> {
    if !inventory.is_complete() {
        return Err(Error::new(
            "some of the workspace's CRDs could not be rendered",
            "run `cargo crd-check list` to see why",
        ));
    }
    Ok(inventory.resources.iter().map(|resource| resource.crd.clone()).collect())
}
