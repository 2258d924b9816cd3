//! Gathering: what cargo, rustc, the source, git, helm, gh and kubectl say.
//!
//! Nothing here judges, and nothing writes to the user's tree.

pub mod cargo;
mod child;
pub mod cluster;
pub mod converter;
mod driver;
pub mod files;
mod generator;
pub mod git;
pub mod github;
pub mod helm;
pub mod kept_build;
mod process;
pub mod samples;
pub mod source;

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::mpsc,
};

use cargo::{
    Selection, Workspace,
    build::{self, Build, Observers, Start},
    environment,
    lockfile::Lockfile,
    targets,
    unit::Unit,
};
use source::{Declaration, Enabled, Index, Target};

use crate::{config::Config, diagnostic::Result, model::crd::Crd, support::threads};

pub use driver::{
    Output, Rendering,
    serde::{Endpoint, Reach, Running, Unreached},
};
pub use generator::is_running as is_within_command;

/// Takes a line of progress for standard error.
pub type Progress<'a> = &'a (dyn Fn(&str) + Sync);

/// Everything that a build shows.
pub struct Gathered {
    pub renderings: Vec<Rendering>,
    pub index: Index,
    pub lockfile: Lockfile,
    pub selection: Selection,
    /// The packages that were compiled, selected or not.
    pub built: BTreeSet<String>,
    /// The conversion functions by their paths, if the purpose needs them.
    pub functions: BTreeMap<String, Reach>,
    /// If no resource was found, those that `include` could name.
    pub on_offer: Vec<String>,
    /// What `command` printed, if it is set.
    pub printed: Option<Vec<Crd>>,
}

/// What a command wants of the workspace, beyond its CRDs.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Purpose {
    CrdsOnly,
    /// Also the source of tests and examples, which are never built.
    Listing,
    /// Also the conversion functions, and the real serde unless the settings switch it off.
    Checking,
    /// As `Checking`, whatever the settings say of round trips.
    RoundTrip,
}

/// Builds and renders.
pub fn gather(
    workspace: &Workspace,
    config: &Config,
    purpose: Purpose,
    progress: Progress,
) -> Result<Gathered> {
    let lock = workspace.lock(progress)?;
    let before = Lockfile::read(&workspace.lockfile());
    let read = |targets: Vec<Target>| {
        Index::new(threads::map(&targets, |target| source::read_crate(target, &workspace.root)))
    };
    let targets = targets::of_members(workspace, &before, purpose);
    let runs_code = matches!(purpose, Purpose::Checking | Purpose::RoundTrip);
    let last_jobs = if runs_code { driver::serde::last_jobs(workspace) } else { Vec::new() };
    let (send_job, jobs_to_repeat) = mpsc::channel();
    let build_and_render = || {
        let on_start = move |start: Start| {
            let outdated = last_jobs.iter().filter_map(|job| job.repeated_for(workspace, start));
            outdated.for_each(|job| _ = send_job.send(job));
        };
        // A failure to link shows again when the driver is asked for.
        let on_library =
            &|build: &Build, unit: &Unit| _ = driver::link_all(workspace, build, unit, progress);
        let observers = Observers { progress, on_start: &on_start, on_library };
        let mut build = build::run(workspace, config, &before, observers)?;
        build.units.extend(driver::included::units(workspace, &build, &config.include)?);
        let renderings = driver::render_all(workspace, &build, config, progress)?;
        Ok((build, renderings))
    };
    // Reading the source needs nothing from the build, unless that changes which members matter.
    // These steps take turns, which leaves cargo a core of its own.
    let (outcome, mut index) = threads::both(build_and_render, move || {
        let index = read(targets);
        for job in jobs_to_repeat {
            // A failure shows again when the job is asked for.
            let _ = job.build(workspace, &index, &|_| {});
        }
        index
    });
    let (build, mut renderings) = outcome?;
    if build.lockfile.text != before.text {
        index = read(targets::of_members(workspace, &build.lockfile, purpose));
    }
    for krate in index.crates_mut() {
        if let Some(package) = workspace.member(&krate.target.package) {
            source::follow_computed_includes(
                krate,
                &workspace.root,
                &environment::of_package(workspace, &build, package),
            );
        }
    }
    index.configure(|target| {
        build
            .units
            .iter()
            .find(|unit| unit.package == target.package)
            .map_or_else(Enabled::default, Unit::enabled)
    });
    read_dependencies(&mut index, workspace, &build, &renderings);
    let mut functions = BTreeMap::new();
    if runs_code {
        functions =
            driver::serde::reach_all(workspace, &build, &index, &mut renderings, config, progress)?;
    }
    drop(lock);
    let printed = match &config.command {
        Some(command) if !generator::is_running(workspace) => {
            Some(generator::run(workspace, command, progress)?)
        }
        _ => None,
    };
    let included =
        build.units.iter().filter(|unit| unit.is_a_dependency()).map(|unit| &unit.package);
    Ok(Gathered {
        on_offer: if renderings.is_empty() {
            driver::included::on_offer(workspace, &build)?
        } else {
            Vec::new()
        },
        renderings,
        index,
        selection: workspace.selection().with(included),
        built: build.units.into_iter().map(|unit| unit.package).collect(),
        lockfile: build.lockfile,
        functions,
        printed,
    })
}

/// The members' declarations, and those of the types that were included from dependencies.
pub fn declarations<'a>(index: &'a Index, renderings: &[Rendering]) -> Vec<Declaration<'a>> {
    let mut all = Vec::from_iter(index.crates().flat_map(|krate| index.declarations(krate)));
    for krate in index.dependencies() {
        let included = Vec::from_iter(
            renderings.iter().filter(|rendering| rendering.root_file == krate.target.root_file),
        );
        if !included.is_empty() {
            let is_included = |declaration: &Declaration| {
                included.iter().any(|rendering| declaration.fit(&rendering.type_path).is_some())
            };
            all.extend(index.declarations(krate).into_iter().filter(is_included));
        }
    }
    all
}

fn read_dependencies(
    index: &mut Index,
    workspace: &Workspace,
    build: &build::Build,
    renderings: &[Rendering],
) {
    let dependencies = targets::of_dependencies(workspace, build);
    if dependencies.is_empty() {
        return;
    }
    for (target, enabled) in dependencies {
        let mut krate = source::read_crate(&target, &workspace.root);
        krate.enabled = enabled;
        index.add(krate);
    }
    for rendering in renderings {
        index.read_the_way_to(&rendering.root_file, &rendering.type_path, &workspace.root);
    }
    let declared = declarations(index, renderings)
        .into_iter()
        .filter(|declaration| declaration.is_derive())
        .map(|declaration| declaration.at);
    let guessed = renderings.iter().filter_map(|rendering| {
        index
            .crate_of(&rendering.package, &rendering.root_file)?
            .guess_origin(&rendering.type_path)
            .0
    });
    let specs: BTreeSet<_> = declared.chain(guessed).map(|spec| spec.id()).collect();
    index.read_what_is_behind(specs.into_iter().collect(), &workspace.root);
}
