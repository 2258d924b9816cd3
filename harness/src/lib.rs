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

mod cli;
mod codec;
mod commands;
mod config;
mod diagnostic;
mod facts;
mod gather;
mod inventory;
mod model;
mod report;
mod rules;
mod store;
mod support;
mod triage;

pub use cli::{Args, run};
