//! The resources of dependencies, which `include` names.
//!
//! Cargo has built their rlibs already, and those export `crd()` as a member's do.

use std::collections::{BTreeMap, BTreeSet};

use super::symbols;
use crate::{
    config::{self, Located, glob},
    diagnostic::{Error, Result},
    gather::cargo::{
        Workspace,
        build::Build,
        unit::{Inputs, Unit},
    },
    support::prose,
};

/// A unit for each dependency that has a type which one of the patterns names.
pub fn units(
    workspace: &Workspace,
    build: &Build,
    patterns: &[Located<String>],
) -> Result<Vec<Unit>> {
    if patterns.is_empty() {
        return Ok(Vec::new());
    }
    let mut units = all(workspace, build)?;
    let names_it = |pattern: &Located<String>, names: &Vec<String>| {
        names.iter().any(|name| glob::matches(&pattern.value.replace('-', "_"), name))
    };
    let is_unused = |pattern: &&Located<String>| {
        !units.iter().flat_map(|unit| unit.included.values()).any(|names| names_it(pattern, names))
    };
    // With `-p`, the dependency may not have been built.
    if let Some(unused) = patterns.iter().find(is_unused).filter(|_| workspace.is_whole()) {
        let cause =
            format!("`include` names `{}`, which is no resource of a dependency", unused.value);
        let known = prose::code_list(units.iter().flat_map(|unit| unit.included.keys()));
        return Err(Error::at(
            config::FILE,
            unused.location.line,
            cause,
            format!("check its path and its features; the dependencies have {known}"),
        ));
    }
    for unit in &mut units {
        unit.included.retain(|_, names| patterns.iter().any(|pattern| names_it(pattern, names)));
    }
    units.retain(|unit| !unit.included.is_empty());
    Ok(units)
}

/// The paths of the resources in the selected members' own dependencies.
pub fn on_offer(workspace: &Workspace, build: &Build) -> Result<Vec<String>> {
    let selected = || workspace.selected().iter().filter_map(|name| workspace.member(name));
    let is_direct = |unit: &Unit| {
        selected()
            .flat_map(|member| &member.dependencies)
            .any(|dependency| dependency.name == unit.package)
    };
    Ok(all(workspace, build)?
        .into_iter()
        .filter(is_direct)
        .flat_map(|unit| unit.included.into_keys())
        .collect())
}

fn all(workspace: &Workspace, build: &Build) -> Result<Vec<Unit>> {
    let mut units = Vec::new();
    for (package, version) in build
        .lockfile
        .dependents_of("kube-core")
        .filter(|(name, _)| workspace.member(name).is_none())
    {
        let user = build
            .units
            .iter()
            .find(|unit| build.lockfile.version_for(&unit.package, package) == Some(version));
        let (Some(user), Some(artifact)) = (user, build.library(package, version)) else {
            continue;
        };
        let Some(rlib) = artifact.filenames.iter().find(|file| file.extension() == Some("rlib"))
        else {
            continue;
        };
        let paths = Vec::from_iter(
            symbols::read(rlib.as_ref())?.resources.into_iter().map(|resource| resource.type_path),
        );
        units.push(Unit {
            package: package.to_owned(),
            root_file: artifact.target.src_path.clone().into(),
            rlib: rlib.into(),
            // Our wrapper does not see a dependency.
            compilation: format!("{:?}", super::modified(rlib.as_ref())),
            invocation: user.invocation.clone(),
            inputs: Inputs::default(),
            included: BTreeMap::from_iter(
                paths.iter().map(|path| (path.clone(), public_paths(path, &paths))),
            ),
        });
    }
    Ok(units)
}

/// The compiler names a type by the modules that define it, which may be private. So these are that
/// path, and those that a `pub use` could give it and no other resource.
fn public_paths(path: &str, all: &[String]) -> Vec<String> {
    let name = path.rsplit("::").next();
    let namesakes = all.iter().filter(|other| *other != path && other.rsplit("::").next() == name);
    let taken = BTreeSet::from_iter(
        namesakes.flat_map(|other| shortened(other).into_iter().chain([other.clone()])),
    );
    let own = shortened(path).into_iter().filter(|short| !taken.contains(short));
    [path.to_owned()].into_iter().chain(own).collect()
}

/// With each run of modules left out: `a::b::c::T` gives `a::b::T`, `a::T` and `a::c::T`.
fn shortened(path: &str) -> Vec<String> {
    let parts = Vec::from_iter(path.split("::"));
    let mut paths = Vec::new();
    for end in (2..parts.len()).rev() {
        for start in (1..end).rev() {
            paths.push([&parts[..start], &parts[end..]].concat().join("::"));
        }
    }
    paths
}
