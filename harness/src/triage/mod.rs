//! What is decided about findings once they are made.

pub mod causes;
pub mod policy;
