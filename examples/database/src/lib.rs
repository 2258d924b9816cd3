//! The API of a database operator that is still on kube 0.99 and schemars 0.8.

pub mod backup;
pub mod cluster;
