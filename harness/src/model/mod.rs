//! The API server, as pure functions: what it makes of a CRD, and what it does to an object.
//!
//! Nothing here reads a file or knows of findings.

mod built_in;
pub mod cel;
pub mod chart;
pub mod conversion;
pub mod crd;
pub mod diff;
pub mod formats;
pub mod json_path;
pub mod object;
pub mod pattern;
pub mod round_trip;
pub mod server;
pub mod skew;
pub mod trial_objects;
