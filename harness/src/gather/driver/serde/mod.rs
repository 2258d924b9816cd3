//! Builds, for each member with CRDs, a program that runs their real `Deserialize` and `Serialize`,
//! and the member's conversion functions.
//!
//! `Deserialize` is generic and has no symbol, and no other crate can name a private type. So the
//! member is compiled once more, as a program, from a copy of its source with one macro call added
//! for each resource.

mod overlay;
mod program;

use std::{
    collections::{BTreeMap, BTreeSet},
    env, fs,
    path::{Path, PathBuf},
    process::Command,
};

use cargo_metadata::diagnostic::{Diagnostic, DiagnosticLevel};
use overlay::Overlay;
use serde::{Deserialize, Serialize, de::DeserializeOwned};

use super::{Rendering, library, symbols};
use crate::{
    codec::file,
    config::Config,
    diagnostic::Result,
    gather::{
        Progress,
        cargo::{
            Workspace,
            build::{Build, Start},
            environment::{self, Variables},
            libraries::extern_flag,
            unit::{Inputs, Invocation, Unit},
        },
        process,
        source::Index,
    },
    support::threads,
};

pub use program::{Endpoint, Reach, Running, Unreached};

pub const RUNTIME: &str = include_str!("../../helpers/serde_runtime.rs");

/// Reading and writing the JSON of a review is otherwise most of what a conversion costs.
const OPTIMIZED: &[&str] = &["-Copt-level=2"];

/// All that it takes to build one program.
#[derive(Clone, Serialize, Deserialize)]
pub struct Job {
    package: String,
    root_file: PathBuf,
    folder: PathBuf,
    /// The name of cargo's compilation of the same source.
    compilation: String,
    invocation: Invocation,
    /// The files of the crates that the source may name, each with that name.
    dependencies: BTreeSet<(String, PathBuf)>,
    search_flags: Vec<String>,
    variables: Variables,
    inputs: Inputs,
    runtime: PathBuf,
    type_paths: Vec<String>,
    /// For the types of a dependency, the paths to try for each.
    included: BTreeMap<String, Vec<String>>,
    /// The paths of conversion functions.
    functions: Vec<String>,
}

#[derive(Default, Serialize, Deserialize)]
pub struct ProgramStamp {
    made_from: String,
    /// The program knows the other types by their order.
    unreached: BTreeMap<String, Unreached>,
}

/// A copy has had no check, so it gets those of its original.
pub fn last_jobs(workspace: &Workspace) -> Vec<Job> {
    let Some(original) = &workspace.original else {
        return load(&jobs_file(workspace, &workspace.slot));
    };
    let jobs: Vec<Job> = load(&jobs_file(workspace, &original.slot));
    jobs.into_iter().filter_map(|job| job.moved(&original.root, &workspace.root)).collect()
}

/// Gives each rendering its serde, and returns each conversion function by its path.
pub fn reach_all(
    workspace: &Workspace,
    build: &Build,
    index: &Index,
    renderings: &mut [Rendering],
    config: &Config,
    progress: Progress,
) -> Result<BTreeMap<String, Reach>> {
    let jobs = jobs(workspace, build, index, renderings, config)?;
    save(&jobs_file(workspace, &workspace.slot), &jobs)?;
    let mut functions = BTreeMap::new();
    for (job, built) in
        jobs.iter().zip(threads::map(&jobs, |job| job.build(workspace, index, progress)))
    {
        let (built, mut next_index) = (built?, 0);
        let mut reach = |path: &String| {
            if let Some(why) = built.unreached.get(path) {
                return Err(why.clone());
            }
            next_index += 1;
            Ok(Endpoint {
                program: job.program(),
                folder: workspace.root.clone(),
                variables: job.variables.clone(),
                index: next_index - 1,
                timeout: config.render_timeout,
            })
        };
        for rendering in renderings.iter_mut().filter(|_| config.round_trip) {
            let is_its_own = rendering.root_file == job.root_file
                || job.included.contains_key(&rendering.type_path);
            if rendering.package == job.package && is_its_own {
                rendering.serde = Some(reach(&rendering.type_path));
            }
        }
        functions.extend(job.functions.iter().map(|path| (path.clone(), reach(path))));
    }
    Ok(functions)
}

fn jobs(
    workspace: &Workspace,
    build: &Build,
    index: &Index,
    renderings: &[Rendering],
    config: &Config,
) -> Result<Vec<Job>> {
    let functions = config.conversion_functions();
    let is_from = |rendering: &Rendering, unit: &Unit| {
        rendering.package == unit.package && rendering.root_file == unit.root_file
    };
    let mut jobs = Vec::new();
    for unit in &build.units {
        let own =
            renderings.iter().filter(|rendering| config.round_trip && is_from(rendering, unit));
        let type_paths: Vec<_> = own.map(|rendering| rendering.type_path.clone()).collect();
        if unit.is_a_dependency() {
            if !type_paths.is_empty() {
                jobs.push(from_outside(workspace, build, unit, type_paths)?);
            }
            continue;
        }
        let is_here = |path: &&&str| {
            index.crate_with(path).is_some_and(|krate| krate.target.root_file == unit.root_file)
        };
        let functions: Vec<_> =
            functions.iter().filter(is_here).map(|path| path.to_string()).collect();
        // A member that only converts borrows the copy of kube of one that has a CRD.
        let with_kube = if type_paths.is_empty() {
            build.units.iter().find(|other| {
                !functions.is_empty()
                    && renderings.iter().any(|rendering| is_from(rendering, other))
            })
        } else {
            Some(unit)
        };
        let (Some(package), Some(with_kube)) = (workspace.member(&unit.package), with_kube) else {
            continue;
        };
        jobs.push(Job {
            package: unit.package.clone(),
            root_file: unit.root_file.clone(),
            folder: folder_of(workspace, &unit.rlib),
            compilation: unit.compilation.clone(),
            invocation: unit.invocation.clone(),
            dependencies: files_to_link(build, unit.invocation.externs()),
            search_flags: build.libraries.search_flags(),
            variables: environment::of_package(workspace, build, package),
            inputs: unit.inputs.clone(),
            runtime: runtime(workspace, build, unit, with_kube)?,
            type_paths,
            included: BTreeMap::new(),
            functions,
        });
    }
    Ok(jobs)
}

/// A dependency's types are named from an empty crate, which uses it.
fn from_outside(
    workspace: &Workspace,
    build: &Build,
    unit: &Unit,
    type_paths: Vec<String>,
) -> Result<Job> {
    let empty = workspace.scratch.join("serde/empty.rs");
    if !empty.exists() {
        file::write(&empty, "")?;
    }
    Ok(Job {
        package: unit.package.clone(),
        folder: folder_of(workspace, &unit.rlib),
        compilation: unit.compilation.clone(),
        invocation: unit.invocation.clone(),
        dependencies: files_to_link(build, [(overlay::INCLUDED, unit.rlib.as_path())]),
        search_flags: build.libraries.search_flags(),
        variables: Variables::new(),
        inputs: Inputs {
            files: vec![empty.strip_prefix(&workspace.root).unwrap_or(&empty).to_owned()],
            variables: BTreeMap::new(),
        },
        root_file: empty,
        runtime: runtime(workspace, build, unit, unit)?,
        type_paths,
        included: unit.included.clone(),
        functions: Vec::new(),
    })
}

fn files_to_link<'a>(
    build: &Build,
    externs: impl IntoIterator<Item = (&'a str, &'a Path)>,
) -> BTreeSet<(String, PathBuf)> {
    let files = |(name, file): (&'a str, &Path)| {
        build.libraries.files_to_link(file).into_iter().map(move |file| (name.to_owned(), file))
    };
    externs.into_iter().flat_map(files).collect()
}

/// Our library for the unit, compiled against the copy of kube that `with_kube` uses.
fn runtime(workspace: &Workspace, build: &Build, unit: &Unit, with_kube: &Unit) -> Result<PathBuf> {
    let resources = symbols::read(&with_kube.rlib)?.resources;
    let kube_core = resources.first().and_then(|first| first.kube_core);
    library(workspace, build, unit, kube_core, RUNTIME, OPTIMIZED)
}

fn folder_of(workspace: &Workspace, rlib: &Path) -> PathBuf {
    workspace.scratch.join("serde").join(process::fingerprint(&rlib))
}

impl Job {
    /// The job for a crate that cargo is compiling again, to run beside that compile. It is only a
    /// guess at what `reach_all` will ask for. A dependency that is not fresh may be half written.
    pub fn repeated_for(
        &self,
        workspace: &Workspace,
        Start { root_file, rlib, compilation, fresh }: Start,
    ) -> Option<Self> {
        let folder = folder_of(workspace, rlib);
        let is_its_crate = match workspace.original {
            Some(_) => self.root_file == root_file,
            None => self.folder == folder,
        };
        let can_start = is_its_crate
            && self.compilation != compilation
            && self.dependencies.iter().all(|(_, file)| fresh.contains(file));
        can_start.then(|| Self { folder, compilation: compilation.to_owned(), ..self.clone() })
    }

    /// The same job in another copy of the workspace.
    fn moved(mut self, from: &Path, to: &Path) -> Option<Self> {
        self.root_file = to.join(self.root_file.strip_prefix(from).ok()?);
        for name in ["CARGO_MANIFEST_DIR", "CARGO_MANIFEST_PATH"] {
            let path = self.variables.get_mut(name)?;
            *path = to.join(Path::new(path).strip_prefix(from).ok()?).into();
        }
        Some(self)
    }

    fn program(&self) -> PathBuf {
        self.folder.join(format!("serde{}", env::consts::EXE_SUFFIX))
    }

    /// Leaves out each type whose macro call does not compile, and tries again with the others.
    pub fn build(
        &self,
        workspace: &Workspace,
        index: &Index,
        progress: Progress,
    ) -> Result<ProgramStamp> {
        let stamp = self.folder.join("built.json");
        let mut overlay = Overlay::plan(self, workspace, index);
        // The calls count too: a file may have been saved between our reading and cargo's.
        // Of the variables, only those in `inputs` count. The others differ under `cargo run`.
        let made_from = process::fingerprint(&(
            (&self.compilation, &self.inputs, &self.dependencies, &self.runtime),
            (&self.invocation.compiler, Vec::from_iter(self.invocation.flags_for_the_source())),
            (&overlay.calls, overlay.unreached.keys().collect::<Vec<_>>()),
        ));
        let earlier: ProgramStamp = load(&stamp);
        if earlier.made_from == made_from {
            return Ok(earlier);
        }
        progress(&format!("   Compiling the serde of {}", self.package));
        file::remove(&stamp)?;

        while !overlay.calls.is_empty() {
            let rustc = self.rustc(workspace, &overlay.write()?);
            let output = process::finish(&mut process::within_the_limit(
                rustc,
                &self.folder.join("arguments"),
            )?)?;
            if output.status.success() {
                break;
            }
            let said = String::from_utf8_lossy(&output.stderr);
            let diagnostics =
                said.lines().filter_map(|line| serde_json::from_str::<Diagnostic>(line).ok());
            let errors: Vec<_> = diagnostics
                .filter(|diagnostic| diagnostic.level == DiagnosticLevel::Error)
                .collect();
            if !overlay.revise_calls_behind(&errors) {
                let why = errors.first().map_or(said.trim(), |error| &error.message);
                overlay.drop_all(&Unreached::CrateFails(why.to_owned()));
                // The cause may be the machine's, such as a full disk, so the next run tries again.
                return Ok(ProgramStamp { made_from, unreached: overlay.unreached });
            }
        }
        let built = ProgramStamp { made_from, unreached: overlay.unreached };
        save(&stamp, &built)?;
        Ok(built)
    }

    /// As cargo ran it, but for a program, which gets code only for what its `main` reaches.
    fn rustc(&self, workspace: &Workspace, root_file: &Path) -> Command {
        let mut rustc = process::command(&self.invocation.compiler, &workspace.root);
        rustc.args(self.invocation.flags_for_the_source()).args(&self.search_flags);
        rustc.args(self.dependencies.iter().map(|(name, file)| extern_flag(name, file)));
        rustc.arg(extern_flag("crd_check_serde", &self.runtime));
        rustc.args(["--crate-type=bin", "--error-format=json", "-Cstrip=symbols"]);
        if self.invocation.is_incremental() && workspace.original.is_none() {
            rustc.arg(format!("-Cincremental={}", self.folder.join("incremental").display()));
        }
        // `file!()` and panics then name the user's files, as in a build by cargo.
        let copy_of_the_root = overlay::copy_of(&self.folder, &workspace.root);
        rustc.arg(format!("--remap-path-prefix={}=", copy_of_the_root.display()));
        rustc.arg(root_file).arg("-o").arg(self.program());
        // A nightly compiler would leave its crash report among the user's files.
        rustc.envs(&self.variables).envs(&self.inputs.variables).env("RUSTC_ICE", "0");
        rustc
    }
}

fn jobs_file(workspace: &Workspace, slot: &str) -> PathBuf {
    workspace.scratch.join("serde").join(format!("{slot}.json"))
}

/// A file of ours that is missing or stale only means more work.
fn load<T: DeserializeOwned + Default>(path: &Path) -> T {
    fs::read(path).ok().and_then(|bytes| serde_json::from_slice(&bytes).ok()).unwrap_or_default()
}

fn save(path: &Path, value: &impl Serialize) -> Result<()> {
    file::write(path, &serde_json::to_string(value).unwrap_or_default())
}
