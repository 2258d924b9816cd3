//! All that a command learns, as plain data, each part with its `coverage`. Nothing here runs a rule.

pub mod adoption;
pub mod baseline;
pub mod charts;
pub mod coverage;
pub mod crd_files;
pub mod markers;
pub mod objects;
pub mod project;
pub mod samples;
pub mod trials;
pub mod workspace;

use crate::{
    config::Config, diagnostic::Catalogue, gather::cargo::CargoFlags, model::server::Servers,
};

/// The flags that every command takes.
#[derive(Clone)]
pub struct Flags {
    pub cargo: CargoFlags,
    /// In place of the setting.
    pub kubernetes: Option<Servers>,
    /// The rules that the settings may name.
    pub catalogue: Catalogue,
}

impl Flags {
    fn applied_to(&self, config: Config) -> Config {
        Config { kubernetes: self.kubernetes.unwrap_or(config.kubernetes), ..config }
    }
}
