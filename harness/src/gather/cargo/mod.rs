//! A Cargo workspace: its members, which of them are selected, and how to build them.

pub mod build;
pub mod check;
mod copy;
pub mod environment;
pub mod libraries;
pub mod lockfile;
mod messages;
mod selection;
pub mod targets;
pub mod unit;

use std::{
    collections::BTreeSet,
    fs,
    path::{Path, PathBuf},
};

use cargo_metadata::{Metadata, MetadataCommand, Package};
use environment::CargoConfig;
use lockfile::Lockfile;

use super::Progress;
use crate::{
    codec::file,
    config::Config,
    diagnostic::{Error, Result},
    gather::process,
};

pub use copy::TempCopy;
pub use selection::Selection;

/// Cargo's own flags, with their usual meaning.
#[derive(Debug, Clone, Default)]
pub struct CargoFlags {
    pub manifest_path: Option<PathBuf>,
    pub packages: Vec<String>,
    pub workspace: bool,
    pub exclude: Vec<String>,
    pub features: Vec<String>,
    pub all_features: bool,
    pub no_default_features: bool,
    pub locked: bool,
    pub offline: bool,
}

impl CargoFlags {
    fn feature_switches(&self) -> impl Iterator<Item = &'static str> {
        let switches = [
            (self.all_features, "--all-features"),
            (self.no_default_features, "--no-default-features"),
        ];
        switches.into_iter().filter(|(is_on, _)| *is_on).map(|(_, flag)| flag)
    }

    /// What every cargo command that resolves dependencies is given.
    fn for_resolving(&self) -> Vec<&'static str> {
        let mut arguments = Vec::new();
        if self.locked {
            arguments.push("--locked");
        }
        if self.offline {
            arguments.push("--offline");
        }
        arguments
    }
}

pub struct Workspace {
    pub root: PathBuf,
    pub flags: CargoFlags,
    metadata: Metadata,
    /// Where cargo runs, which decides its configuration and toolchain.
    pub(super) folder: PathBuf,
    pub(super) cargo_config: CargoConfig,
    selection: Selection,
    /// Our own files, under the target directory.
    pub(super) scratch: PathBuf,
    pub(super) build_directory: PathBuf,
    /// Names this workspace's members apart from any other's in a shared build directory.
    pub(super) slot: String,
    /// Set for a temporary copy.
    pub(super) original: Option<Original>,
}

/// The workspace that a copy was made from.
pub(super) struct Original {
    pub root: PathBuf,
    pub slot: String,
}

impl Workspace {
    pub fn open(flags: &CargoFlags) -> Result<Self> {
        let here =
            std::env::current_dir().map_err(|error| Error::io("find", Path::new("."), &error))?;
        let manifest = flags.manifest_path.as_ref().map(|path| here.join(path));
        if let Some(missing) = flags.manifest_path.as_ref().filter(|path| !path.is_file()) {
            return Err(Error::new(
                format!("{} is not a manifest", missing.display()),
                "give `--manifest-path` a Cargo.toml",
            ));
        }
        let folder = manifest.as_deref().and_then(Path::parent).unwrap_or(&here).to_owned();
        let mut command = process::cargo(&folder);
        command.args(["metadata", "--no-deps", "--format-version", "1"]);
        let json = process::output(
            &mut command,
            "run this in a Cargo workspace, or give `--manifest-path`",
        )?;
        let metadata = MetadataCommand::parse(String::from_utf8_lossy(&json)).map_err(|error| {
            Error::new(format!("could not read `cargo metadata`: {error}"), "update crd-check")
        })?;
        let root = metadata.workspace_root.clone().into_std_path_buf();
        Ok(Self {
            selection: Selection::new(&metadata.packages, flags, &Config::default())?,
            cargo_config: CargoConfig::load(&folder)?,
            scratch: metadata.target_directory.join("crd-check").into(),
            build_directory: metadata
                .build_directory
                .as_ref()
                .unwrap_or(&metadata.target_directory)
                .into(),
            slot: process::fingerprint(&root),
            original: None,
            flags: flags.clone(),
            root,
            metadata,
            folder,
        })
    }

    /// Narrows the selection to `packages`, which is known only once the root is.
    pub fn configured(self, config: &Config) -> Result<Self> {
        Ok(Self { selection: Selection::new(self.members(), &self.flags, config)?, ..self })
    }

    /// The members that need no real build: they have no CRD and no conversion, and nothing that
    /// has one uses them.
    pub fn idle_members(&self, lockfile: &Lockfile) -> BTreeSet<&str> {
        lockfile.members_unrelated_to_crds(self.members(), &self.selection.converters)
    }

    pub fn members(&self) -> &[Package] {
        &self.metadata.packages
    }

    pub fn selected(&self) -> &BTreeSet<String> {
        &self.selection.selected
    }

    pub fn member(&self, name: &str) -> Option<&Package> {
        self.members().iter().find(|package| package.name == name)
    }

    /// Whether every CRD of the project is in view.
    pub fn is_whole(&self) -> bool {
        self.selection.is_whole()
    }

    /// The member whose folder holds `path` most closely.
    pub fn owner_of(&self, path: &Path) -> Option<&Package> {
        let holders = self.members().iter().filter(|package| {
            package.manifest_path.parent().is_some_and(|folder| path.starts_with(folder))
        });
        holders.max_by_key(|package| package.manifest_path.as_str().len())
    }

    /// `spec` is as `--package` takes it.
    pub fn has_package(&self, spec: &str) -> bool {
        self.members().iter().any(|package| selection::is_named(spec, &package.name))
    }

    /// For an earlier commit, which may lack a member or a feature that today's flags name.
    pub fn drop_unknown_flags(&mut self) {
        let mut flags = self.flags.clone();
        if !flags.packages.iter().all(|spec| self.has_package(spec)) {
            flags.packages.clear();
        }
        flags.exclude.retain(|spec| self.has_package(spec));
        let features = self.flags.features.iter().flat_map(|list| list.split([',', ' ']));
        flags.features = features.filter(|own| self.has_feature(own)).map(str::to_owned).collect();
        self.flags = flags;
    }

    /// `feature` or `package/feature`. A dependency's feature is taken on trust.
    pub fn has_feature(&self, feature: &str) -> bool {
        match feature.split_once('/') {
            Some((name, own)) => self
                .members()
                .iter()
                .all(|package| package.name != name || package.features.contains_key(own)),
            None => self.members().iter().any(|package| package.features.contains_key(feature)),
        }
    }

    /// The lockfile that a build would leave. If cargo cannot resolve it, the build says why.
    pub fn resolve(&self) -> Lockfile {
        let mut update = process::cargo(&self.folder);
        update.args(["update", "--workspace", "--quiet"]).args(self.flags.for_resolving());
        let _ = process::finish(&mut update);
        Lockfile::read(&self.lockfile())
    }

    /// Cargo before 1.97 does not follow `resolver.lockfile-path`, and so makes no file there.
    pub fn lockfile(&self) -> PathBuf {
        self.cargo_config
            .lockfile
            .clone()
            .filter(|file| file.exists())
            .unwrap_or(self.root.join(lockfile::FILE))
    }

    pub fn is_build_output(&self, path: &Path) -> bool {
        path.starts_with(&self.metadata.target_directory) || path.starts_with(&self.build_directory)
    }

    /// Cargo tags the target folder only if it is the one to create it. Backup tools, and our own
    /// search for files, go by that tag.
    fn create_scratch(&self) -> Result<()> {
        const TAG: &str = "Signature: 8a477f597d28d172789f06886806bc55\n\
            # This is a cache directory tag. See https://bford.info/cachedir/\n";
        let target = self.metadata.target_directory.as_std_path();
        if !target.exists() {
            file::write(&target.join("CACHEDIR.TAG"), TAG)?;
        }
        fs::create_dir_all(&self.scratch)
            .map_err(|error| Error::io("create", &self.scratch, &error))
    }

    /// Two checks at once take turns, since they share the drivers.
    pub(super) fn lock(&self, progress: Progress) -> Result<fs::File> {
        let path = self.scratch.join("lock");
        self.create_scratch()?;
        let file = fs::File::create(&path).map_err(|error| Error::io("create", &path, &error))?;
        if let Err(fs::TryLockError::WouldBlock) = file.try_lock() {
            progress("    Blocking waiting for another crd-check");
            file.lock().map_err(|error| Error::io("lock", &path, &error))?;
        }
        Ok(file)
    }

    pub fn selection(&self) -> &Selection {
        &self.selection
    }
}
