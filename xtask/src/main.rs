//! This repository's tasks. `crd-check` is embedded as in any project's xtask.

use std::process::ExitCode;

use clap::Parser;

#[derive(Parser)]
#[command(bin_name = "cargo xtask")]
enum Task {
    CrdCheck(crd_harness::Args),
}

fn main() -> ExitCode {
    match Task::parse() {
        Task::CrdCheck(args) => crd_harness::run(args),
    }
}
