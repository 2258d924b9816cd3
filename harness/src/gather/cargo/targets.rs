//! The crates whose source may be read: the members' targets, and the dependencies that can give a
//! type a schema.

use std::{collections::BTreeMap, fs};

use cargo_metadata::{Artifact, DependencyKind, Package};
use serde::Deserialize;

use super::{Workspace, build::Build, lockfile::Lockfile};
use crate::gather::{
    Purpose,
    source::{Enabled, Extern, Target, TargetKind},
};

/// They depend on schemars, but we know their types by name, and users cannot change them.
const GENERATORS: [&str; 7] =
    ["k8s-openapi", "kube", "kube-client", "kube-core", "kube-derive", "kube-runtime", "schemars"];

pub fn of_members(workspace: &Workspace, lockfile: &Lockfile, purpose: Purpose) -> Vec<Target> {
    let idle = workspace.idle_members(lockfile);
    let mut targets = Vec::new();
    for package in
        workspace.members().iter().filter(|package| !idle.contains(package.name.as_str()))
    {
        let externs = externs_of_member(package, lockfile);
        for target in package.targets.iter().filter(|target| !target.is_custom_build()) {
            let kind = kind_of(target);
            if kind != TargetKind::Auxiliary || purpose == Purpose::Listing {
                targets.push(Target {
                    package: package.name.to_string(),
                    version: package.version.clone(),
                    name: target.name.replace('-', "_"),
                    kind,
                    root_file: target.src_path.clone().into(),
                    required_features: target.required_features.clone(),
                    externs: externs.clone(),
                });
            }
        }
    }
    targets
}

fn kind_of(target: &cargo_metadata::Target) -> TargetKind {
    if target.is_bin() {
        TargetKind::Binary
    } else if target.is_test() || target.is_bench() || target.is_example() {
        TargetKind::Auxiliary
    } else {
        TargetKind::Library
    }
}

/// A package's binaries can name its own library too.
fn externs_of_member(package: &Package, lockfile: &Lockfile) -> Vec<Extern> {
    let own =
        Extern { package: package.name.to_string(), version: package.version.clone(), alias: None };
    let locked =
        lockfile.dependencies_of(&package.name, &package.version).map(|(name, version)| {
            let declared = package.dependencies.iter().filter(|dependency| {
                dependency.kind != DependencyKind::Build && dependency.name == name
            });
            let alias = declared
                .max_by_key(|dependency| dependency.req.matches(version))
                .and_then(|dependency| dependency.rename.as_ref());
            Extern {
                package: name.to_owned(),
                version: version.clone(),
                alias: alias.map(|alias| alias.replace('-', "_")),
            }
        });
    locked.chain([own]).collect()
}

/// Each with the features that it was built with. Finding them reads none of their Rust.
pub fn of_dependencies(workspace: &Workspace, build: &Build) -> Vec<(Target, Enabled)> {
    let mut targets = Vec::new();
    for (name, version) in build.lockfile.dependents_of("schemars") {
        if GENERATORS.contains(&name)
            || workspace.member(name).is_some_and(|member| member.version == *version)
        {
            continue;
        }
        let Some(artifact) = build.library(name, version) else { continue };
        let aliases = aliases_in_manifest(artifact);
        let externs =
            build.lockfile.dependencies_of(name, version).map(|(package, version)| Extern {
                package: package.to_owned(),
                version: version.clone(),
                alias: aliases.get(package).cloned(),
            });
        let target = Target {
            package: name.to_owned(),
            version: version.clone(),
            name: artifact.target.name.replace('-', "_"),
            kind: TargetKind::Dependency,
            root_file: artifact.target.src_path.clone().into(),
            required_features: Vec::new(),
            externs: externs.collect(),
        };
        let features = artifact.features.iter().map(|feature| format!("feature=\"{feature}\""));
        targets.push((target, Enabled(features.collect())));
    }
    targets
}

/// By package. A manifest that cannot be read only ends a trail early.
fn aliases_in_manifest(artifact: &Artifact) -> BTreeMap<String, String> {
    #[derive(Default, Deserialize)]
    struct Manifest {
        dependencies: BTreeMap<String, toml::Value>,
    }
    let text = fs::read_to_string(&artifact.manifest_path).unwrap_or_default();
    let renamed = toml::from_str::<Manifest>(&text).unwrap_or_default().dependencies.into_iter();
    renamed
        .filter_map(|(alias, item)| {
            Some((item.get("package")?.as_str()?.to_owned(), alias.replace('-', "_")))
        })
        .collect()
}
