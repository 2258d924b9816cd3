//! Helpers that know nothing of Kubernetes or cargo.

pub mod paths;
pub mod prose;
pub mod threads;
