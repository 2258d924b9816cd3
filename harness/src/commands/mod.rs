//! One module for each command: gather, judge, act. They return what to print, and print nothing.

mod baseline;
mod charts;
pub mod check;
mod conversion;
pub mod export;
pub mod impact;
pub mod init;
mod last_release;
pub mod list;
pub mod offline;
mod project;
#[cfg(test)]
mod reading_tests;
pub mod render;
mod repository;
pub mod round_trip;
mod samples;
pub mod workarounds;

use crate::{config::Config, gather::cargo::CargoFlags, model::server::Servers};

/// The flags that every command takes.
#[derive(Clone, Default)]
pub struct Flags {
    pub cargo: CargoFlags,
    /// In place of the setting.
    pub kubernetes: Option<Servers>,
}

impl Flags {
    fn applied_to(&self, config: Config) -> Config {
        Config { kubernetes: self.kubernetes.unwrap_or(config.kubernetes), ..config }
    }
}
