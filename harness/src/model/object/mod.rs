//! What the API server does to an object: prune, default, validate, and forgive on update.
//!
//! It is pure, and knows nothing of findings.

mod apply;
mod decode;
mod demand;
mod embedded;
mod examples;
mod fate;
mod keywords;
mod unguarded;
mod validate;
mod way_down;
mod witness;

pub use decode::{apply_defaults, decode, drop_stray_nulls, prune_resource, prune_value};
pub use demand::{Cause, Demand};
pub use embedded::is_metadata;
pub use examples::{Examples, MAX_EFFORT};
pub use fate::{Change, ChangeKind, Fate, Unknown, differences};
pub use keywords::is_multiple;
pub use unguarded::harmful_reads;
pub use validate::{Violation, Violations, check_value};
pub use way_down::WayDown;
pub use witness::{Consequence, Evidence, Harm, Search};

use super::crd::FieldPath;

/// Every resource has these, whatever its schema says.
pub const RESOURCE_FIELDS: [&str; 3] = ["apiVersion", "kind", "metadata"];

pub fn is_in_a_resource_field(path: &FieldPath) -> bool {
    RESOURCE_FIELDS.iter().any(|name| path.is_under(name))
}
