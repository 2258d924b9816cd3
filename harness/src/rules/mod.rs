//! Judging: facts in, findings out. There is a folder for each kind of input, and nothing here
//! reads or writes a file. `compat` and `impact` do put objects to the user's code.

pub mod charts;
pub mod compat;
pub mod crd;
pub mod files;
pub mod gaps;
pub mod objects;
pub mod releases;
pub mod source;
#[cfg(test)]
pub mod testing;
pub mod workspace;

pub use crd::lint;
use crd::{conventions, data_loss, misleading, names, pointers, validity};
use files::{drift, manifests, references, settings};
use objects::{conversion, impact, round_trip, samples, skew};
use source::{discovery, serde_gaps, workarounds};

use crate::diagnostic::Catalogue;

pub fn catalogue() -> Catalogue {
    let by_file = [
        discovery::RULES,
        settings::RULES,
        validity::definition::RULES,
        validity::decoding::RULES,
        validity::structure::RULES,
        validity::defaults::RULES,
        validity::cel_rules::RULES,
        validity::RULES,
        serde_gaps::RULES,
        source::attributes::RULES,
        data_loss::RULES,
        names::RULES,
        pointers::RULES,
        misleading::RULES,
        round_trip::RULES,
        conversion::RULES,
        compat::schema::RULES,
        compat::versions::RULES,
        compat::definition::RULES,
        compat::RULES,
        compat::baseline::RULES,
        skew::RULES,
        charts::RULES,
        impact::RULES,
        samples::RULES,
        workarounds::RULES,
        drift::RULES,
        manifests::RULES,
        references::RULES,
        conventions::RULES,
    ];
    Catalogue::new(by_file.concat())
}
