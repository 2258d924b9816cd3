//! Helpers that know nothing of Kubernetes or cargo.

pub mod prose;
pub mod threads;
