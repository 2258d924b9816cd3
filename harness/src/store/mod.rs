//! The files that we keep in the user's project.
//! Each part says what is out of step, and plans the writes.

pub mod action;
pub mod manifests;
pub mod references;
pub mod snapshots;
