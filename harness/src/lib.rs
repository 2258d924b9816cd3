//! Snapshot tests and a release gate for Kubernetes CRDs generated from Rust.
//!
//! The library is the `crd-check` command, to embed in an xtask:
//!
//! ```no_run
//! #[derive(clap::Parser)]
//! enum Task {
//!     CrdCheck(crd_harness::Args),
//! }
//!
//! fn main() -> std::process::ExitCode {
//!     match clap::Parser::parse() {
//!         Task::CrdCheck(args) => crd_harness::run(args),
//!     }
//! }
//! ```

mod cel;
mod cli;
mod commands;
mod config;
mod crd;
#[cfg(test)]
mod differential;
mod error;
mod files;
mod finding;
mod formats;
mod glob;
mod input;
mod inventory;

mod object;
mod pattern;
mod policy;
mod prose;
mod release;
mod report;
mod rules;

mod source;
mod store;
#[cfg(test)]
mod testing;
mod threads;
mod workspace;
mod yaml;

pub use cli::{Args, run};
