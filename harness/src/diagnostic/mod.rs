//! What we tell users: findings about their CRDs, and errors when we could not look.

pub mod error;
pub mod finding;
