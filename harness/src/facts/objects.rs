//! The user's own objects, from files or from a cluster, one at a time.

use std::path::PathBuf;

use serde_json::Value;

use crate::{
    codec::{documents, file},
    diagnostic::Result,
    gather::{
        Progress,
        cluster::{Cluster, Installed},
        files::{self, Listing},
    },
    model::crd::{Crd, Origin},
    support::paths,
};

/// Where the objects are.
pub enum Objects<'a> {
    Files(&'a [PathBuf]),
    Cluster { context: Option<&'a str>, namespace: Option<&'a str> },
}

pub enum ObjectSource<'a> {
    Files(&'a [PathBuf]),
    /// With the cluster's own copies of the CRDs in question.
    Cluster(Cluster, Vec<Crd>),
}

impl<'a> ObjectSource<'a> {
    pub fn open(
        objects: &Objects<'a>,
        named_old: Option<&[Crd]>,
        new: &[Crd],
        announce: Progress,
    ) -> Result<Self> {
        let (context, namespace) = match *objects {
            Objects::Files(paths) => return Ok(Self::Files(paths)),
            Objects::Cluster { context, namespace } => (context, namespace),
        };
        let cluster = Cluster::connect(context, namespace)?;
        announce(&format!("     Reading {}", cluster.description));
        let installed = installed(&cluster, named_old, new, announce)?;
        Ok(Self::Cluster(cluster, installed))
    }

    pub fn installed(&self) -> &[Crd] {
        match self {
            Self::Files(_) => &[],
            Self::Cluster(_, installed) => installed,
        }
    }

    /// Returns the files and folders that it did not read.
    pub fn read(
        &self,
        new: &[Crd],
        announce: Progress,
        mut take: impl FnMut(&Value, Option<&Origin>),
    ) -> Result<Vec<String>> {
        let (cluster, installed) = match self {
            Self::Files(paths) => return read_files(paths, take),
            Self::Cluster(cluster, installed) => (cluster, installed),
        };
        for crd in installed {
            match version_to_read(crd, new) {
                Some(version) => cluster.read_objects(crd, version, |object| take(object, None))?,
                None => {
                    announce(&format!("    Skipping {}, which serves no version to read", crd.name))
                }
            }
        }
        Ok(Vec::new())
    }
}

fn read_files(
    named: &[PathBuf],
    mut take: impl FnMut(&Value, Option<&Origin>),
) -> Result<Vec<String>> {
    let mut unread = Vec::new();
    for path in named {
        let Listing { files, passed_over } = files::listing(path, files::can_hold_objects)?;
        unread.extend(passed_over.iter().map(|file| paths::label(file)));
        for file in files {
            let text = file::read_text(&file)?;
            documents::parse_objects(&text, &paths::label(&file), |object, origin| {
                take(&object, Some(&origin));
                Ok(())
            })?;
        }
    }
    Ok(unread)
}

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

/// A version that stays served, if there is any. The stored one shows every field that the objects have.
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
