//! What the API server does to an object: prune, default, validate, and forgive on update.
//!
//! It is pure, and knows nothing of findings.

mod decode;
mod embedded;
mod examples;
mod fate;
mod keywords;
mod validate;
mod witness;

pub use decode::{apply_defaults, prune};
pub use fate::{Change, ChangeKind, Fate, Unknown, admit, fate};
pub use keywords::{Cause, is_multiple};
pub use validate::{Violation, check_value};
pub use witness::find_witness;

/// Every resource has these, whatever its schema says.
pub const RESOURCE_FIELDS: [&str; 3] = ["apiVersion", "kind", "metadata"];
