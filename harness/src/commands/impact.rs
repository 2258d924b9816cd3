//! `impact`: what a change does to the user's own objects, from files or from a cluster.

use std::path::{Path, PathBuf};

use super::{Project, offline, repository_here, with_policy};
use crate::{
    codec::{documents, file},
    diagnostic::{Error, Result},
    gather::{
        Progress,
        cargo::CargoFlags,
        cluster::{Cluster, Installed},
        files,
    },
    model::crd::Crd,
    report::{Listed, Report, Topic},
    rules::impact::Survey,
    support::{paths, prose},
};

#[derive(Debug, Clone, clap::Args)]
#[command(group = clap::ArgGroup::new("source").required(true).args(["objects", "cluster"]))]
pub struct Options {
    /// OLD and NEW, each a file, a folder or `-`. With --cluster, OLD defaults to the installed CRDs. NEW defaults to the workspace's
    #[arg(value_name = "CRDS", num_args = 0..=2)]
    sides: Vec<PathBuf>,
    /// Files or folders of objects, in YAML or JSON
    #[arg(long, value_name = "PATH", num_args = 1..)]
    objects: Vec<PathBuf>,
    /// Read the objects from a cluster, with kubectl. Nothing is written to it
    #[arg(long)]
    cluster: bool,
    /// The kubeconfig context
    #[arg(long, conflicts_with = "objects")]
    context: Option<String>,
    /// Only this namespace, instead of all
    #[arg(short, long, conflicts_with = "objects")]
    namespace: Option<String>,
    /// Print the values that are lost or changed. They may be secrets
    #[arg(long)]
    show_values: bool,
}

/// `announce` is heard even under `--quiet`: the user must know which cluster is read.
pub fn run(
    flags: &CargoFlags,
    options: &Options,
    progress: Progress,
    announce: Progress,
) -> Result<Report> {
    let config = offline::settings(flags)?;
    let (named_old, new) = match (options.sides.as_slice(), options.cluster) {
        ([old, new], _) => offline::sides(old, new).map(|[old, new]| (Some(old), new))?,
        ([new], true) => (None, offline::side(new)?),
        ([old], false) => (Some(offline::side(old)?), rendered(flags, progress)?),
        (_, true) => (None, rendered(flags, progress)?),
        (_, false) => {
            return Err(Error::new(
                "`impact` needs the old CRDs",
                "run `crd-check impact OLD NEW --objects PATH`",
            ));
        }
    };
    let mut installed = Vec::new();
    let mut cluster = None;
    if options.cluster {
        let cluster = cluster
            .insert(Cluster::connect(options.context.as_deref(), options.namespace.as_deref())?);
        announce(&format!("     Reading {}", cluster.description));
        for crd in named_old.as_ref().unwrap_or(&new) {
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
    }

    let old = named_old.as_ref().unwrap_or(&installed);
    let mut survey = Survey::new(old, &new, options.show_values);
    if let Some(cluster) = &cluster {
        for crd in &installed {
            match version_to_read(crd, &new) {
                Some(version) => {
                    cluster.read_objects(crd, version, |object| survey.add(object, None))?
                }
                None => {
                    announce(&format!("    Skipping {}, which serves no version to read", crd.name))
                }
            }
        }
    }
    for file in options
        .objects
        .iter()
        .map(|path| files::files_in(path))
        .collect::<Result<Vec<_>>>()?
        .concat()
    {
        documents::parse_objects(
            &file::read_text(&file)?,
            &paths::label(&file),
            |object, origin| {
                survey.add(&object, Some(&origin));
                Ok(())
            },
        )?;
    }

    let Survey { findings, totals, .. } = survey;
    if totals.matched.values().all(|objects| *objects == 0) {
        let names =
            prose::code_list(named_old.as_ref().unwrap_or(&new).iter().map(|crd| &crd.name));
        let cause = format!(
            "no object matches a CRD ({names}), so nothing was checked; {} of other kinds skipped",
            totals.skipped
        );
        return Err(Error::new(cause, "check the paths, or the context and the namespace"));
    }
    let crds = new.iter().map(Listed::of).collect();
    Ok(Report {
        topic: Topic::Impact,
        crds,
        findings: with_policy(&config, findings),
        totals: Some(totals),
        repository: repository_here(
            options.sides.last().map_or(Path::new("Cargo.toml"), PathBuf::as_path),
        )?,
        ..Report::default()
    })
}

fn rendered(flags: &CargoFlags, progress: Progress) -> Result<Vec<Crd>> {
    let project = Project::gather(flags, false, progress)?;
    let inventory = project.inventory()?;
    if !inventory.is_complete() {
        return Err(Error::new(
            "some of the workspace's CRDs could not be rendered",
            "run `crd-check list` to see why",
        ));
    }
    Ok(inventory.resources.into_iter().map(|resource| resource.crd).collect())
}

/// One that stays served, if there is any. The stored one shows every field that the objects have.
fn version_to_read<'a>(installed: &'a Crd, new: &[Crd]) -> Option<&'a str> {
    let stays = |name: &str| {
        new.iter()
            .any(|crd| crd.name == installed.name && crd.version(name).is_some_and(|it| it.served))
    };
    let served = installed.versions.iter().filter(|version| version.served);
    served
        .min_by_key(|version| (!stays(&version.name), !version.storage))
        .map(|version| version.name.as_str())
}
