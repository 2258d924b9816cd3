//! The rules that read the project's snapshots, manifests, reference pages and settings.

mod changed_fields;
pub mod drift;
pub mod manifests;
pub mod references;
pub mod settings;

pub use changed_fields::Gate;
