//! Helpers that know nothing of Kubernetes or cargo.

pub mod paths;
pub mod prose;
#[cfg(test)]
pub mod testing;
pub mod threads;
