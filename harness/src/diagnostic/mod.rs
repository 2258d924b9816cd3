//! What we tell users: findings about their CRDs, and errors when we could not look.

mod error;
mod fact;
mod finding;
mod invocation;
mod rule;
mod suggestion;

pub use error::{Error, Result};
pub use fact::{Fact, ObjectFate, RefusedRequests, Unreachable};
pub use finding::{Finding, Findings, Justification, ObjectRef, Witness};
pub use invocation::as_invoked;
pub(crate) use rule::rules;
pub use rule::{Catalogue, Group, Level, Rule, Severity};
pub use suggestion::{Certainty, Position, Replacement, Suggestion};
