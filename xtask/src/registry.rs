//! Published crates, as source to run on.

use std::{
    env,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result};
use xshell::{Shell, cmd};

/// Makes a fresh copy of a crate in `folder`, and returns its path.
pub fn unpack(shell: &Shell, name: &str, version: &str, folder: &Path) -> Result<PathBuf> {
    // Asking about a crate leaves it unpacked in cargo's cache.
    cmd!(shell, "cargo info --quiet {name}@{version}").quiet().ignore_stdout().run()?;
    let cargo_home = env::var_os("CARGO_HOME")
        .map(PathBuf::from)
        .or_else(|| Some(env::home_dir()?.join(".cargo")));
    let registries =
        shell.read_dir(cargo_home.context("CARGO_HOME is not set")?.join("registry/src"))?;
    let mut candidates =
        registries.iter().map(|registry| registry.join(format!("{name}-{version}")));
    let source = candidates.find(|path| path.exists()).context("cargo did not unpack the crate")?;
    let copy = folder.join(format!("{name}-{version}"));
    shell.remove_path(&copy)?;
    cmd!(shell, "cp -R {source} {copy}").quiet().run()?;
    Ok(copy)
}
