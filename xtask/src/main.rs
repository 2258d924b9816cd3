//! This repository's tasks. `crd-check` is embedded as in any project's xtask.

mod bench;
mod real_crates;
mod registry;

use std::{
    path::{Path, PathBuf},
    process::ExitCode,
};

use anyhow::{Context, Result};
use clap::Parser;
use xshell::{Shell, cmd};

#[derive(Parser)]
#[command(bin_name = "cargo xtask")]
enum Task {
    CrdCheck(crd_harness::Args),
    /// Run crd-check on published operators, with no edit to their source
    RealCrates(real_crates::Args),
    /// Measure crd-check beside what it replaces
    Bench(bench::Args),
}

fn main() -> Result<ExitCode> {
    match Task::parse() {
        Task::CrdCheck(args) => return Ok(crd_harness::run(args)),
        Task::RealCrates(args) => real_crates::run(&args)?,
        Task::Bench(args) => bench::run(&args)?,
    }
    Ok(ExitCode::SUCCESS)
}

fn repository() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().expect("xtask is a folder of the repository")
}

/// Builds `cargo-crd-check` under a cargo profile, and returns its path.
fn build_checker(profile: &str) -> Result<PathBuf> {
    let shell = Shell::new()?;
    shell.change_dir(repository());
    let messages = cmd!(
        shell,
        "cargo build --package crd-harness --profile {profile} --message-format json-render-diagnostics"
    );
    let executable = |line| {
        Some(serde_json::from_str::<serde_json::Value>(line).ok()?["executable"].as_str()?.into())
    };
    messages.read()?.lines().find_map(executable).context("cargo built no executable")
}

/// A shell whose builds share a target folder, apart from this repository's own.
fn shell_for(task: &str) -> Result<Shell> {
    let shell = Shell::new()?;
    shell.set_var("CARGO_TARGET_DIR", repository().join("target").join(task));
    shell.set_var("CARGO_PROFILE_DEV_DEBUG", "false");
    Ok(shell)
}
