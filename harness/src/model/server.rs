//! The API server that a question is put to.

use std::fmt;

/// A minor release of Kubernetes 1.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Release(pub u8);

impl fmt::Display for Release {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "1.{}", self.0)
    }
}

/// A kube-apiserver with its default feature gates. Its methods are in `object`.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Server {
    pub release: Release,
}

impl Default for Server {
    fn default() -> Self {
        Self { release: Release(34) }
    }
}
