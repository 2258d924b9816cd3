//! Builds the members through our wrapper, sharing the user's compiled dependencies.

use std::{
    collections::BTreeSet,
    env, fs,
    path::{Path, PathBuf},
    process::Command,
};

use cargo_metadata::{Artifact, BuildScript, MetadataCommand};
use semver::Version;

use super::{
    Workspace, environment, libraries::Libraries, lockfile::Lockfile, messages, unit::Unit,
};
use crate::{
    codec::file,
    config::Config,
    diagnostic::{Error, Result},
    gather::{Progress, process},
};

const WRAPPER: &str = include_str!("../helpers/wrapper.rs");
/// Tells our wrapper of the user's own, which it runs in the compiler's place.
const USERS_WRAPPER: &str = "CRD_CHECK_USERS_WRAPPER";
const KUBERNETES_VERSION: &str = "K8S_OPENAPI_ENABLED_VERSION";

#[derive(Default)]
pub struct Build {
    pub units: Vec<Unit>,
    /// The rlibs of each copy of these two crates.
    pub kube_cores: Vec<PathBuf>,
    pub k8s_openapis: Vec<PathBuf>,
    pub scripts: Vec<BuildScript>,
    /// As cargo resolved it for this build.
    pub lockfile: Lockfile,
    pub libraries: Libraries,
    /// Cargo's message about each thing that it built.
    pub(super) artifacts: Vec<Artifact>,
}

impl Build {
    pub fn library(&self, package: &str, version: &Version) -> Option<&Artifact> {
        let (with_the_name, alone) = (format!("{package}@{version}"), version.to_string());
        self.artifacts.iter().find(|Artifact { package_id, target, .. }| {
            // A package's id leaves its name out where its folder or repository has that name.
            let (place, fragment) = package_id.repr.rsplit_once('#').unwrap_or_default();
            let folder = place.split('?').next().and_then(|url| url.rsplit('/').next());
            let is_it = fragment == with_the_name || (fragment == alone && folder == Some(package));
            is_it && !target.is_custom_build() && !target.is_proc_macro()
        })
    }
}

/// Who hears of a build while it runs.
#[derive(Clone, Copy)]
pub struct Observers<'a> {
    pub progress: Progress<'a>,
    pub on_start: &'a dyn Fn(Start),
    /// Takes a member's library that can be linked, while cargo is still at work on its binaries.
    pub on_library: &'a dyn Fn(&Build, &Unit),
}

/// The compiler starts on a member's crate, or cargo replays that for a fresh one.
#[derive(Clone, Copy)]
pub struct Start<'a> {
    pub root_file: &'a Path,
    pub rlib: &'a Path,
    pub compilation: &'a str,
    /// The files of the crates that cargo has found to be fresh so far.
    pub fresh: &'a BTreeSet<PathBuf>,
}

pub fn run(
    workspace: &Workspace,
    config: &Config,
    before: &Lockfile,
    observers: Observers,
) -> Result<Build> {
    let build = run_once(workspace, config, before, observers)?;
    // A stale lockfile may have hidden that a member uses kube, and a stub was then built in its
    // place.
    let stubbed = |lockfile: &Lockfile| workspace.idle_members(lockfile);
    if build.lockfile.text == before.text || stubbed(before).is_subset(&stubbed(&build.lockfile)) {
        return Ok(build);
    }
    run_once(workspace, config, &build.lockfile, observers)
}

fn run_once(
    workspace: &Workspace,
    config: &Config,
    before: &Lockfile,
    observers: Observers,
) -> Result<Build> {
    // Cargo does not track the wrappers around ours, so it would not rebuild when one is added or
    // removed.
    let wrappers =
        (WRAPPER, &workspace.cargo_config.rustc_wrapper, &workspace.cargo_config.workspace_wrapper);
    let slot = workspace.scratch.join(format!(
        "{}-{}",
        workspace.slot,
        &process::fingerprint(&wrappers)[..8]
    ));
    let wrapper = compile_wrapper(workspace, &slot)?;
    place_stubs(&slot, &workspace.idle_members(before))?;

    // A library may leave k8s-openapi's version to its users.
    // We then choose one, which holds until the lockfile changes.
    let choice = slot.join(format!("kubernetes-version-{}", process::fingerprint(&before.text)));
    let attempt = |version: Option<&str>| {
        messages::follow(
            workspace,
            command(workspace, config, before, &wrapper, version),
            observers,
        )
    };
    let remembered = fs::read_to_string(&choice).ok();
    let mut outcome = attempt(remembered.as_deref());
    let is_about_the_version = |outcome: &Result<Build>| {
        outcome
            .as_ref()
            .is_err_and(|error| error.cause.contains("custom build command for `k8s-openapi"))
    };
    if is_about_the_version(&outcome) && remembered.is_some() {
        file::remove(&choice)?;
        outcome = attempt(None);
    }
    if is_about_the_version(&outcome)
        && env::var_os(KUBERNETES_VERSION).is_none()
        && let Some(version) = newest_kubernetes(workspace, config)
    {
        (observers.progress)(&format!(
            "    Choosing Kubernetes {version} for k8s-openapi, since no feature does"
        ));
        file::write(&choice, &version)?;
        outcome = attempt(Some(&version));
    }

    Ok(Build { lockfile: before.read_again(&workspace.lockfile()), ..outcome? })
}

/// Its path goes into the hash of every member that it builds, which keeps them apart from the
/// user's own.
fn compile_wrapper(workspace: &Workspace, slot: &Path) -> Result<PathBuf> {
    let name = format!("wrapper{}", env::consts::EXE_SUFFIX);
    let shared = workspace.scratch.join(format!("{}-{name}", process::fingerprint(&WRAPPER)));
    if !shared.exists() {
        let (source, unfinished) =
            (workspace.scratch.join("wrapper.rs"), workspace.scratch.join(&name));
        file::write(&source, WRAPPER)?;
        let mut rustc = process::command(&workspace.cargo_config.rustc, &workspace.folder);
        rustc.args(["--edition=2021", "-Cstrip=symbols", "-o"]).args([&unfinished, &source]);
        process::output(&mut rustc, "check that rustc can link a program here")?;
        fs::rename(&unfinished, &shared).map_err(|error| Error::io("write", &shared, &error))?;
    }
    let own = slot.join(name);
    if !own.exists() {
        let linked = fs::create_dir_all(slot).and_then(|()| {
            fs::hard_link(&shared, &own).or_else(|_| fs::copy(&shared, &own).map(drop))
        });
        linked.map_err(|error| Error::io("write", &own, &error))?;
    }
    Ok(own)
}

/// The whole workspace is built so that features unify as in the user's own build; stubs make the
/// rest of it cheap.
fn place_stubs(slot: &Path, packages: &BTreeSet<&str>) -> Result<()> {
    let wanted: Vec<_> =
        packages.iter().map(|name| slot.join("stubs").join(format!("{name}.rs"))).collect();
    let present =
        fs::read_dir(slot.join("stubs")).into_iter().flatten().flatten().map(|entry| entry.path());
    present.filter(|stub| !wanted.contains(stub)).try_for_each(|stub| file::remove(&stub))?;
    wanted
        .iter()
        .filter(|stub| !stub.exists())
        .try_for_each(|stub| file::write(stub, "fn main() {}\n"))
}

fn command(
    workspace: &Workspace,
    config: &Config,
    lockfile: &Lockfile,
    wrapper: &Path,
    kubernetes: Option<&str>,
) -> Command {
    let mut cargo = process::cargo(&workspace.folder);
    cargo.args(["build", "--message-format=json", "--color=never"]);
    if workspace.selected().len() == workspace.members().len() {
        cargo.arg("--workspace");
    } else {
        cargo.args(
            workspace
                .selected()
                .union(&workspace.selection().converters)
                .map(|name| format!("--package={name}")),
        );
    }
    cargo.args(feature_arguments(workspace, config));
    cargo.args(workspace.flags.for_resolving());

    // Cargo leaves the hash out of the names of dynamic libraries, and of executables on Windows,
    // so ours would overwrite the user's. The same goes for a copy's local packages, which the
    // wrapper does not set apart.
    let mut targets = workspace.members().iter().flat_map(|package| &package.targets);
    let would_collide = targets.any(|target| {
        target.is_cdylib() || target.is_dylib() || (cfg!(windows) && target.is_bin())
    }) || (workspace.original.is_some()
        && lockfile.has_local_outsiders(workspace.members()));
    let build_directory = if would_collide {
        workspace.scratch.join(&workspace.slot)
    } else {
        workspace.build_directory.clone()
    };
    cargo
        .env("RUSTC_WORKSPACE_WRAPPER", wrapper)
        .env("CARGO_TARGET_DIR", &workspace.scratch)
        .env("CARGO_BUILD_BUILD_DIR", build_directory);
    cargo.envs(
        workspace.cargo_config.lockfile.iter().map(|file| (environment::LOCKFILE_PATH, file)),
    );
    // The compiler cannot use the cache of one copy for another.
    cargo.envs(workspace.original.as_ref().map(|_| ("CARGO_INCREMENTAL", "0")));
    cargo.envs(kubernetes.map(|version| (KUBERNETES_VERSION, version)));
    cargo.env(USERS_WRAPPER, workspace.cargo_config.workspace_wrapper.clone().unwrap_or_default());
    workspace.cargo_config.keep_the_cache_from_bypassing_us(&mut cargo);
    environment::keep_coverage_out_of_the_sources(workspace, &mut cargo);
    cargo
}

fn feature_arguments(workspace: &Workspace, config: &Config) -> Vec<String> {
    // The settings hold for the whole workspace, but cargo refuses a feature of a package that `-p`
    // leaves out.
    let is_left_out = |feature: &&String| {
        let mut owners =
            workspace.members().iter().filter(|package| match feature.split_once('/') {
                Some((name, _)) => package.name == name,
                None => package.features.contains_key(*feature),
            });
        owners.clone().next().is_some()
            && !owners.any(|package| workspace.selected().contains(package.name.as_str()))
    };
    let features = config
        .features
        .iter()
        .filter(|feature| !is_left_out(feature))
        .chain(&workspace.flags.features);
    let switches = workspace.flags.feature_switches().map(str::to_owned);
    features.map(|feature| format!("--features={feature}")).chain(switches).collect()
}

/// The newest Kubernetes version that every k8s-openapi in the workspace has, such as `1.33`.
fn newest_kubernetes(workspace: &Workspace, config: &Config) -> Option<String> {
    let mut cargo = process::cargo(&workspace.folder);
    cargo
        .args(["metadata", "--format-version=1", "--filter-platform=host-tuple"])
        .args(feature_arguments(workspace, config))
        .args(workspace.flags.for_resolving());
    let json = process::output(&mut cargo, "").ok()?;
    let packages = MetadataCommand::parse(String::from_utf8_lossy(&json)).ok()?.packages;
    let minors = packages.iter().filter(|package| package.name == "k8s-openapi").map(|package| {
        package
            .features
            .keys()
            .filter_map(|feature| feature.strip_prefix("v1_")?.parse().ok())
            .collect::<BTreeSet<u32>>()
    });
    minors.reduce(|a, b| &a & &b)?.last().map(|minor| format!("1.{minor}"))
}
