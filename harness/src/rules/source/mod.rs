//! The rules that read the Rust source.

mod advice;
pub mod attributes;
pub mod discovery;
pub mod edits;
pub mod resources;
pub mod serde_gaps;
pub mod workarounds;
