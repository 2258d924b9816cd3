//! `cargo crd-check`, and `cargo-crd-check` on its own.

use std::{env, process::ExitCode};

use clap::Parser;

#[derive(Parser)]
#[command(name = "cargo-crd-check", bin_name = "cargo crd-check")]
struct Cli {
    #[command(flatten)]
    args: crd_harness::Args,
}

fn main() -> ExitCode {
    // Cargo passes the subcommand's own name first.
    let words = env::args_os()
        .enumerate()
        .filter(|(position, word)| !(*position == 1 && word == "crd-check"));
    crd_harness::run(Cli::parse_from(words.map(|(_, word)| word)).args)
}
