//! Helpers that know nothing of Kubernetes or cargo.

pub mod grouping;
pub mod paths;
pub mod prose;
pub mod safe_text;
#[cfg(test)]
pub mod testing;
pub mod threads;
