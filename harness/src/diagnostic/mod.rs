//! What we tell users: findings about their CRDs, and errors when we could not look.

mod error;
mod fact;
mod finding;
mod invocation;
mod rule;

pub use error::{Error, Result};
pub use fact::{Fact, ObjectFate, RefusedRequests, Unreachable};
pub use finding::{Finding, Findings, Justification, ObjectRef, Witness};
pub(crate) use rule::rules;
pub use rule::{Catalogue, Group, Level, Rule, Severity};
