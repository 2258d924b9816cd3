//! The user's own `cargo check`. Our build cannot stand in for it: that has stubs for the members
//! without CRDs, no tests, and no lints.

use std::{io::BufReader, path::Path, process::Stdio};

use super::{CargoFlags, messages::lossy_lines};
use crate::{
    diagnostic::Result,
    gather::{Progress, process},
    support::threads,
};

/// Hands on each line of cargo's JSON but the last, as it comes. Returns whether all compiles.
pub fn run(flags: &CargoFlags, on_message: Progress, progress: Progress) -> Result<bool> {
    let mut cargo = process::cargo(Path::new("."));
    cargo.args([
        "check",
        "--all-targets",
        "--keep-going",
        "--message-format=json",
        "--color=never",
    ]);
    cargo.args(
        flags.manifest_path.iter().flat_map(|path| ["--manifest-path".as_ref(), path.as_os_str()]),
    );
    cargo.args((flags.workspace || flags.packages.is_empty()).then_some("--workspace"));
    for (flag, values) in
        [("package", &flags.packages), ("exclude", &flags.exclude), ("features", &flags.features)]
    {
        cargo.args(values.iter().map(|value| format!("--{flag}={value}")));
    }
    cargo.args(flags.feature_switches()).args(flags.for_resolving());
    let spawned = cargo.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn();
    let mut child = spawned.map_err(|error| process::could_not_start(&cargo, &error))?;
    let (stdout, stderr) = (child.stdout.take(), child.stderr.take());
    let is_a_message =
        |line: &String| line.starts_with('{') && !line.starts_with(r#"{"reason":"build-finished""#);
    threads::both(
        || {
            stdout
                .into_iter()
                .map(BufReader::new)
                .flat_map(lossy_lines)
                .filter(is_a_message)
                .for_each(|line| on_message(&line))
        },
        || {
            stderr
                .into_iter()
                .map(BufReader::new)
                .flat_map(lossy_lines)
                .for_each(|line| progress(&line))
        },
    );
    Ok(child.wait().is_ok_and(|status| status.success()))
}
