//! What cargo's configuration and the build scripts add to the environment of the programs that we
//! start.

use std::{
    collections::BTreeMap,
    env,
    ffi::OsString,
    fs,
    path::{Path, PathBuf},
    process::Command,
};

use cargo_metadata::Package;

use super::{Workspace, build::Build};
use crate::diagnostic::{Error, Result};

const LIBRARY_PATH: &str = if cfg!(windows) {
    "PATH"
} else if cfg!(target_os = "macos") {
    "DYLD_FALLBACK_LIBRARY_PATH"
} else {
    "LD_LIBRARY_PATH"
};
pub const LOCKFILE_PATH: &str = "CARGO_RESOLVER_LOCKFILE_PATH";
const PROFILE_FILE: &str = "LLVM_PROFILE_FILE";

pub type Variables = BTreeMap<String, OsString>;

/// From `.cargo/config.toml`, and the variables that override it.
pub struct CargoConfig {
    pub rustc: PathBuf,
    pub rustc_wrapper: Option<PathBuf>,
    pub workspace_wrapper: Option<PathBuf>,
    /// From `resolver.lockfile-path`.
    pub lockfile: Option<PathBuf>,
    /// What `[env]` changes.
    variables: Variables,
}

impl CargoConfig {
    pub fn load(folder: &Path) -> Result<Self> {
        let config = cargo_config2::Config::load_with_cwd(folder).map_err(|error| {
            Error::new(
                format!("could not read cargo's configuration: {error}"),
                "correct .cargo/config.toml",
            )
        })?;
        let in_force = config
            .env
            .into_iter()
            .filter(|(name, entry)| entry.force || env::var_os(name).is_none());
        // An empty value turns a wrapper off.
        let program = |path: Option<PathBuf>| path.filter(|path| !path.as_os_str().is_empty());
        Ok(Self {
            rustc: config.build.rustc.unwrap_or("rustc".into()),
            rustc_wrapper: program(config.build.rustc_wrapper),
            workspace_wrapper: program(config.build.rustc_workspace_wrapper),
            lockfile: lockfile_path(folder),
            variables: in_force.map(|(name, entry)| (name, entry.value)).collect(),
        })
    }

    /// Makes a compiler cache run the workspace wrapper that it is given.
    /// `RUSTC_WRAPPER` itself stays as it is, since build scripts watch it.
    pub fn keep_the_cache_from_bypassing_us(&self, cargo: &mut Command) {
        if self.rustc_wrapper.is_none() {
            return;
        }
        // sccache takes `wrapper rustc ..` for clippy, and runs rustc by itself.
        // With a path there, it does not.
        if let Some(rustc) = on_path(&self.rustc) {
            cargo.env(
                if env::var_os("RUSTC").is_some() { "RUSTC" } else { "CARGO_BUILD_RUSTC" },
                rustc,
            );
        }
        // Without `CARGO`, which a subcommand inherits and we may not have, it takes the wrapper
        // for a C compiler.
        if env::var_os("CARGO").is_none()
            && let Some(path) = on_path(Path::new("cargo"))
        {
            cargo.env("CARGO", path);
        }
    }
}

/// cargo-config2 does not know this key. A path in a file starts above that file's `.cargo` folder.
fn lockfile_path(folder: &Path) -> Option<PathBuf> {
    let in_file = |file: PathBuf| {
        let settings: toml::Table = fs::read_to_string(&file).ok()?.parse().ok()?;
        Some(
            file.parent()?
                .parent()?
                .join(settings.get("resolver")?.get("lockfile-path")?.as_str()?),
        )
    };
    env::var_os(LOCKFILE_PATH)
        .map(|path| folder.join(path))
        .or_else(|| cargo_config2::Walk::new(folder).find_map(in_file))
}

/// What `cargo run` gives a program of this package, and what `env!` sees in its source.
pub fn of_package(workspace: &Workspace, build: &Build, package: &Package) -> Variables {
    let version = &package.version;
    let text = |value: &Option<String>| value.clone().unwrap_or_default();
    let about_the_package = [
        (
            "CARGO_MANIFEST_DIR",
            package.manifest_path.parent().map(ToString::to_string).unwrap_or_default(),
        ),
        ("CARGO_MANIFEST_PATH", package.manifest_path.to_string()),
        ("CARGO_PKG_NAME", package.name.to_string()),
        ("CARGO_PKG_VERSION", version.to_string()),
        ("CARGO_PKG_VERSION_MAJOR", version.major.to_string()),
        ("CARGO_PKG_VERSION_MINOR", version.minor.to_string()),
        ("CARGO_PKG_VERSION_PATCH", version.patch.to_string()),
        ("CARGO_PKG_VERSION_PRE", version.pre.to_string()),
        ("CARGO_PKG_AUTHORS", package.authors.join(":")),
        ("CARGO_PKG_DESCRIPTION", text(&package.description)),
        ("CARGO_PKG_HOMEPAGE", text(&package.homepage)),
        ("CARGO_PKG_REPOSITORY", text(&package.repository)),
        ("CARGO_PKG_LICENSE", text(&package.license)),
    ];
    let mut variables = workspace.cargo_config.variables.clone();
    variables.extend(about_the_package.map(|(name, value)| (name.to_owned(), value.into())));
    if let Some(script) = build.scripts.iter().rfind(|script| script.package_id == package.id) {
        variables.insert("OUT_DIR".to_owned(), script.out_dir.clone().into());
        variables.extend(script.env.iter().map(|(name, value)| (name.clone(), value.into())));
    }
    if let Ok(path) = env::join_paths(library_folders(workspace, build, &variables)) {
        variables.insert(LIBRARY_PATH.to_owned(), path);
    }
    variables.insert(PROFILE_FILE.to_owned(), coverage_file(workspace).into());
    variables
}

/// Under coverage flags, a build script or a generator would leave a `.profraw` file among the
/// user's sources.
pub fn keep_coverage_out_of_the_sources(workspace: &Workspace, command: &mut Command) {
    if env::var_os(PROFILE_FILE).is_none()
        && !workspace.cargo_config.variables.contains_key(PROFILE_FILE)
    {
        command.env(PROFILE_FILE, coverage_file(workspace));
    }
}

fn coverage_file(workspace: &Workspace) -> PathBuf {
    workspace.scratch.join("coverage/%m.profraw")
}

/// Where build scripts have put shared libraries, and then where the system was told to look.
fn library_folders(workspace: &Workspace, build: &Build, variables: &Variables) -> Vec<PathBuf> {
    let searched = build.scripts.iter().flat_map(|script| &script.linked_paths);
    let mut folders: Vec<PathBuf> = searched
        .map(|path| {
            path.as_str().split_once('=').map_or(path.as_str(), |(_kind, folder)| folder).into()
        })
        .collect();
    folders.retain(|folder| {
        folder.starts_with(&workspace.build_directory) || folder.starts_with(&workspace.scratch)
    });
    if let Some(inherited) =
        variables.get(LIBRARY_PATH).cloned().or_else(|| env::var_os(LIBRARY_PATH))
    {
        folders.extend(env::split_paths(&inherited));
    }
    folders
}

/// `None` unless `program` is a bare name that PATH has.
fn on_path(program: &Path) -> Option<PathBuf> {
    if program.components().count() > 1 {
        return None;
    }
    let file = program.with_extension(env::consts::EXE_EXTENSION);
    env::split_paths(&env::var_os("PATH")?)
        .map(|folder| folder.join(&file))
        .find(|path| path.is_file())
}
