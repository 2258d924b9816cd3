//! What the server asks of a value. No demand repeats the value, which may be a secret.

use std::fmt;

use serde_json::Value;

use crate::{
    model::crd::Bound,
    support::prose::{self, code_list, count, shorten},
};

#[derive(Debug, Clone, PartialEq)]
pub enum Demand {
    Type(String),
    OneOf(Vec<Value>),
    Minimum(Bound),
    Maximum(Bound),
    MultipleOf(f64),
    AtLeast(i64, Unit),
    AtMost(i64, Unit),
    Pattern(String),
    Format(String),
    Required,
    Forbidden,
    Declared,
    Unique,
    AllOf,
    AnyOf,
    ExactlyOneOf,
    Not,
    Rule(String),
    /// The rule must not end in this error.
    RuleRuns {
        rule: String,
        error: String,
    },
    /// Of an embedded resource.
    Resource(String),
    Replicas,
    /// Not a demand: we cannot tell whether the pattern matches.
    UnreadablePattern,
    /// Not a demand: we cannot tell whether the value has this format.
    UnmodelledFormat(String),
    /// Not a demand: the rule needs something that is not modelled.
    UnmodelledRule {
        rule: String,
        needs: String,
    },
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Unit {
    Character,
    Item,
    Field,
}

impl Demand {
    pub fn cause(&self) -> Cause {
        match self {
            Self::Type(_) | Self::Forbidden | Self::Declared => Cause::Type,
            Self::OneOf(_) => Cause::Enum,
            Self::Minimum(_)
            | Self::Maximum(_)
            | Self::MultipleOf(_)
            | Self::AtLeast(..)
            | Self::AtMost(..) => Cause::Bound,
            Self::Pattern(_) => Cause::Pattern,
            Self::Format(_) => Cause::Format,
            Self::Required => Cause::Required,
            Self::Unique => Cause::Duplicate,
            Self::AllOf | Self::AnyOf | Self::ExactlyOneOf | Self::Not => Cause::Junctor,
            Self::Rule(_) | Self::RuleRuns { .. } => Cause::Rule,
            Self::Resource(_) | Self::Replicas => Cause::Resource,
            Self::UnreadablePattern | Self::UnmodelledFormat(_) | Self::UnmodelledRule { .. } => {
                Cause::NotChecked
            }
        }
    }

    /// The CEL rule that refuses the value.
    pub fn rule(&self) -> Option<&str> {
        match self {
            Self::Rule(rule) | Self::RuleRuns { rule, .. } => Some(rule),
            _ => None,
        }
    }
}

/// Reads as a sentence after "it".
impl fmt::Display for Demand {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let amount = |limit: &i64, unit: &Unit| {
            let noun = match unit {
                Unit::Character => "character",
                Unit::Item => "item",
                Unit::Field => "field",
            };
            count(usize::try_from(*limit).unwrap_or_default(), noun)
        };
        match self {
            Self::Type(name) => write!(f, "must be of type {name}"),
            Self::OneOf(choices) => {
                write!(f, "must be one of {}", code_list(choices.iter().map(prose::value)))
            }
            Self::Minimum(Bound { value, exclusive: false }) => {
                write!(f, "must be at least {value}")
            }
            Self::Minimum(Bound { value, exclusive: true }) => write!(f, "must be above {value}"),
            Self::Maximum(Bound { value, exclusive: false }) => {
                write!(f, "must be at most {value}")
            }
            Self::Maximum(Bound { value, exclusive: true }) => write!(f, "must be below {value}"),
            Self::MultipleOf(factor) => write!(f, "must be a multiple of {factor}"),
            Self::AtLeast(limit, unit) => write!(f, "must have at least {}", amount(limit, unit)),
            Self::AtMost(limit, unit) => write!(f, "must have at most {}", amount(limit, unit)),
            Self::Pattern(pattern) => write!(f, "must match `{}`", shorten(pattern, 100)),
            Self::Format(name) => write!(f, "must have the format `{name}`"),
            Self::UnmodelledFormat(name) => {
                write!(f, "it is an unusual spelling of the format `{name}`")
            }
            Self::Required => f.write_str("is required"),
            Self::Forbidden => f.write_str("is a forbidden property"),
            Self::Declared => f.write_str("is not in the schema"),
            Self::Unique => f.write_str("repeats an earlier item"),
            Self::AllOf => f.write_str("must match every branch of `allOf`"),
            Self::AnyOf => f.write_str("must match a branch of `anyOf`"),
            Self::ExactlyOneOf => f.write_str("must match exactly one branch of `oneOf`"),
            Self::Not => f.write_str("must not match `not`"),
            Self::Rule(rule) => write!(f, "must satisfy `{}`", shorten(rule, 100)),
            Self::RuleRuns { rule, error } => {
                write!(f, "makes `{}` fail: {error}", shorten(rule, 100))
            }
            Self::Resource(demand) => f.write_str(demand),
            Self::Replicas => {
                write!(f, "must be from 0 to {}, as the replicas of `scale`", i32::MAX)
            }
            Self::UnreadablePattern => f.write_str("the pattern is invalid or beyond the limits"),
            Self::UnmodelledRule { rule, needs } => {
                write!(f, "`{}` needs {needs}", shorten(rule, 100))
            }
        }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Cause {
    Type,
    Enum,
    Bound,
    Pattern,
    Format,
    Required,
    Junctor,
    Duplicate,
    Rule,
    /// An embedded resource, or the replicas of `scale`.
    Resource,
    /// Not a violation: we cannot tell.
    NotChecked,
}
