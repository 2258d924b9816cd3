//! Experiments with the user's own code: its serde, and its conversions.

mod operator;

use std::collections::BTreeMap;

pub use operator::Operator;

use crate::model::conversion::Converter;

/// By the name of their CRD.
pub type Converters = BTreeMap<String, Converter>;
