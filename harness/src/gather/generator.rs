//! Runs `command`, the project's own program that prints CRDs.
//! It may call `cargo crd-check render` in turn.

use std::env;

use super::{
    Progress,
    cargo::{Workspace, environment},
    process,
};
use crate::{
    codec::{documents, file},
    diagnostic::{Error, Result},
    model::crd::Crd,
};

/// The workspaces whose `command` is running, as a list of paths.
const RUNNING: &str = "CRD_CHECK_COMMAND_OF";
const SOURCE: &str = "<output of `command`>";

/// Whether this process was started by the workspace's `command`, which it must then not start
/// again.
pub fn is_running(workspace: &Workspace) -> bool {
    env::var_os(RUNNING)
        .is_some_and(|roots| env::split_paths(&roots).any(|root| root == workspace.root))
}

pub fn run(workspace: &Workspace, command: &[String], progress: Progress) -> Result<Vec<Crd>> {
    progress(&format!("     Running `{}`", command.join(" ")));
    let Some((program, arguments)) = command.split_first() else { return Ok(Vec::new()) };
    let outer = env::var_os(RUNNING).unwrap_or_default();
    let roots = env::join_paths(env::split_paths(&outer).chain([workspace.root.clone()])).map_err(
        |error| {
            Error::new(format!("could not run `command`: {error}"), "rename the workspace's folder")
        },
    )?;
    let mut generator = process::command(program, &workspace.root);
    environment::keep_coverage_out_of_the_sources(workspace, &mut generator);
    let output = process::output(
        generator.args(arguments).env(RUNNING, roots),
        "correct `command` in crd-check.toml",
    )?;
    documents::parse_crds(&file::decode(&output, SOURCE)?, SOURCE)
}
