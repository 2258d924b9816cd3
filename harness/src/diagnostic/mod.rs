//! What we tell users: findings about their CRDs, and errors when we could not look.

mod error;
mod finding;
mod invocation;
mod rule;
mod rust_item;

pub use error::{Error, Result};
pub use finding::{Finding, Findings, Justification, Witness};
pub use invocation::Invocation;
pub(crate) use rule::rules;
pub use rule::{Catalogue, Group, Level, Rule, Severity};
pub use rust_item::{Import, RustItem};
