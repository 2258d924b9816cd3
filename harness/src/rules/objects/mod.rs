//! The rules that read objects: stored ones, samples, and those that we make up for a round trip.

pub mod conversion;
pub mod impact;
pub mod round_trip;
pub mod samples;
pub mod skew;
mod versions;
