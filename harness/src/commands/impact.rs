//! `impact`: what a change does to the user's own objects, from files or from a cluster.

use std::path::{Path, PathBuf};

use super::conversion::Conversions;
use crate::{
    codec::{documents, file},
    diagnostic::{Error, Result},
    facts::{
        Flags, crd_files,
        project::{Project, Purpose},
        trials::Operator,
    },
    gather::{
        Progress,
        cluster::{Cluster, Installed},
        files::{self, Listing},
    },
    inventory::Inventory,
    model::crd::Crd,
    report::{Listed, Report, Repository, Topic},
    rules::objects::impact::{Results, Survey, Values},
    support::{paths, prose},
    triage::{self, totals::Totals},
};

pub struct Options<'a> {
    /// The old CRDs and the new, as far as they are named.
    pub sides: &'a [PathBuf],
    pub objects: Objects<'a>,
    pub values: Values,
}

/// Where the objects are.
pub enum Objects<'a> {
    Files(&'a [PathBuf]),
    Cluster { context: Option<&'a str>, namespace: Option<&'a str> },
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
    let (new, mut operator, mut conversions) = match named_new {
        Some(new) => {
            let conversions = Conversions::of_files(&config, &new)?;
            (new, Operator::default(), conversions)
        }
        None => {
            let purpose =
                if config.conversions.is_empty() { Purpose::Checking } else { Purpose::RoundTrip };
            project = Project::gather(flags, purpose, progress)?;
            inventory = project.inventory()?;
            (
                rendered(&inventory)?,
                Operator::of(&inventory),
                Conversions::of_project(&project, &inventory)?,
            )
        }
    };
    let Results { findings, census } = match options.objects {
        Objects::Files(paths) => {
            let survey = Survey::new(
                config.kubernetes,
                named_old.as_ref().unwrap_or(&new),
                &new,
                options.values,
            );
            survey_files(
                paths,
                survey.read_by(&mut operator).converted_by(&mut conversions.converters),
            )?
        }
        Objects::Cluster { context, namespace } => {
            let cluster = Cluster::connect(context, namespace)?;
            announce(&format!("     Reading {}", cluster.description));
            let installed = installed(&cluster, named_old.as_deref(), &new, announce)?;
            let survey = Survey::new(
                config.kubernetes,
                named_old.as_ref().unwrap_or(&installed),
                &new,
                options.values,
            );
            let mut survey =
                survey.read_by(&mut operator).converted_by(&mut conversions.converters);
            for crd in &installed {
                match version_to_read(crd, &new) {
                    Some(version) => {
                        cluster.read_objects(crd, version, |object| survey.add(object, None))?
                    }
                    None => announce(&format!(
                        "    Skipping {}, which serves no version to read",
                        crd.name
                    )),
                }
            }
            survey.finish()
        }
    };
    conversions.finish()?;
    if census.matched.values().all(|objects| *objects == 0) {
        let names =
            prose::code_list(named_old.as_ref().unwrap_or(&new).iter().map(|crd| &crd.name));
        let cause = format!(
            "no object matches a CRD ({names}), so nothing was checked; {} of other kinds skipped",
            census.skipped + census.not_checked
        );
        return Err(Error::new(cause, "check the paths, or the context and the namespace"));
    }
    let findings = triage::without_source(&config, findings);
    let crds = new.iter().map(Listed::of).collect();
    Ok(Report {
        topic: Topic::Impact,
        crds,
        totals: Some(Totals::new(census, &findings)),
        findings,
        ignored,
        repository: Repository::here(
            options.sides.last().map_or(Path::new("Cargo.toml"), PathBuf::as_path),
        )?,
        ..Report::default()
    })
}

fn survey_files(named: &[PathBuf], mut survey: Survey) -> Result<Results> {
    let mut unread = Vec::new();
    for path in named {
        let Listing { files, passed_over } = files::listing(path, files::can_hold_objects)?;
        unread.extend(passed_over.iter().map(|file| paths::label(file)));
        for file in files {
            let text = file::read_text(&file)?;
            documents::parse_objects(&text, &paths::label(&file), |object, origin| {
                survey.add(&object, Some(&origin));
                Ok(())
            })?;
        }
    }
    let mut results = survey.finish();
    results.census.passed_over = unread;
    Ok(results)
}

/// The cluster's own copies of the CRDs in question.
fn installed(
    cluster: &Cluster,
    named_old: Option<&[Crd]>,
    new: &[Crd],
    announce: Progress,
) -> Result<Vec<Crd>> {
    let mut installed = Vec::new();
    for crd in named_old.unwrap_or(new) {
        match cluster.installed(&crd.name)? {
            Installed::Found(found) => installed.push(*found),
            Installed::Absent => {
                announce(&format!("    Skipping {}, which is not installed there", crd.name))
            }
            // OLD says as well where the objects are.
            Installed::Forbidden(_) if named_old.is_some() => installed.push(crd.clone()),
            Installed::Forbidden(error) => return Err(error),
        }
    }
    Ok(installed)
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

/// One that stays served, if there is any. The stored one shows every field that the objects have.
fn version_to_read<'a>(installed: &'a Crd, new: &[Crd]) -> Option<&'a str> {
    let stays = |name: &str| {
        new.iter().any(|crd| {
            crd.name == installed.name && crd.version(name).is_some_and(|version| version.served)
        })
    };
    let served = installed.versions.iter().filter(|version| version.served);
    served
        .min_by_key(|version| (!stays(&version.name), !version.storage))
        .map(|version| version.name.as_str())
}
