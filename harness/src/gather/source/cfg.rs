//! `#[cfg]` conditions, and what they come to under a build's features.

use std::{collections::BTreeSet, fmt};

use proc_macro2::TokenTree;

use super::attrs::{split_at_commas, string_in};

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Cfg {
    Feature(String),
    /// `test`, `unix`, `target_os="linux"` and the like.
    Other(String),
    /// Inside a macro, which may leave its input out.
    /// The gate is what its definition seems to ask for.
    Macro {
        name: String,
        gate: Option<Box<Cfg>>,
    },
    Not(Box<Cfg>),
    All(Vec<Cfg>),
    Any(Vec<Cfg>),
}

/// A change to a build's features.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Switch {
    On(String),
    Off(String),
}

/// The `--cfg` arguments of a build, such as `feature="schemars"`.
#[derive(Debug, Clone, Default)]
pub struct Enabled(pub BTreeSet<String>);

impl Default for Cfg {
    fn default() -> Self {
        Self::All(Vec::new())
    }
}

impl Cfg {
    pub fn parse(tokens: &[TokenTree]) -> Self {
        let name = tokens.first().map(ToString::to_string).unwrap_or_default();
        let Some(TokenTree::Group(group)) = tokens.get(1) else {
            return match tokens.get(2).and_then(string_in) {
                Some(feature) if name == "feature" => Self::Feature(feature),
                _ => Self::Other(tokens.iter().map(ToString::to_string).collect()),
            };
        };
        let parts: Vec<_> =
            split_at_commas(group.stream()).iter().map(|part| Self::parse(part)).collect();
        match name.as_str() {
            "any" => Self::Any(parts),
            "not" => Self::Not(Box::new(Self::All(parts))),
            _ => Self::All(parts),
        }
    }

    pub fn and(&self, other: &Self) -> Self {
        let parts = |cfg: &Self| match cfg {
            Self::All(parts) => parts.clone(),
            other => vec![other.clone()],
        };
        Self::All([parts(self), parts(other)].concat())
    }

    /// The innermost macro that this is inside.
    pub fn enclosing_macro(&self) -> Option<&str> {
        match self {
            Self::Macro { name, .. } => Some(name),
            Self::All(parts) => parts.iter().rev().find_map(Self::enclosing_macro),
            _ => None,
        }
    }

    /// With each macro's gate taken at its word.
    /// That explains why an item was not built, and proves nothing.
    pub fn with_gates(&self) -> Self {
        match self {
            Self::Macro { gate: Some(gate), .. } => gate.as_ref().clone(),
            Self::All(parts) => Self::All(parts.iter().map(Self::with_gates).collect()),
            other => other.clone(),
        }
    }

    /// `None` if it depends on the platform or on a macro.
    pub fn holds(&self, enabled: &Enabled) -> Option<bool> {
        self.evaluate(&|atom| match atom {
            Self::Other(name) if !enabled.0.contains(name) && !is_never_shipped(name) => None,
            Self::Other(name) => Some(enabled.0.contains(name)),
            Self::Feature(name) => Some(enabled.0.contains(&format!("feature=\"{name}\""))),
            _ => None,
        })
    }

    /// Whether no choice of features or platform builds it outside tests.
    pub fn is_test_only(&self) -> bool {
        self.evaluate(&|atom| {
            matches!(atom, Self::Other(name) if is_never_shipped(name)).then_some(false)
        }) == Some(false)
    }

    /// The features to turn on or off, so that the condition holds.
    pub fn switches_to_hold(&self, enabled: &Enabled) -> Vec<Switch> {
        match self {
            _ if self.holds(enabled) == Some(true) => Vec::new(),
            Self::Feature(name) => vec![Switch::On(name.clone())],
            Self::Other(_) | Self::Macro { .. } => Vec::new(),
            Self::Not(inner) => inner.switches_to_fail(enabled),
            Self::All(parts) => {
                parts.iter().flat_map(|part| part.switches_to_hold(enabled)).collect()
            }
            Self::Any(parts) => first_way(parts.iter().map(|part| part.switches_to_hold(enabled))),
        }
    }

    pub fn switches_to_fail(&self, enabled: &Enabled) -> Vec<Switch> {
        match self {
            _ if self.holds(enabled) == Some(false) => Vec::new(),
            Self::Feature(name) => vec![Switch::Off(name.clone())],
            Self::Other(_) | Self::Macro { .. } => Vec::new(),
            Self::Not(inner) => inner.switches_to_hold(enabled),
            Self::All(parts) => first_way(parts.iter().map(|part| part.switches_to_fail(enabled))),
            Self::Any(parts) => {
                parts.iter().flat_map(|part| part.switches_to_fail(enabled)).collect()
            }
        }
    }

    fn evaluate(&self, atom: &impl Fn(&Self) -> Option<bool>) -> Option<bool> {
        match self {
            Self::Not(inner) => inner.evaluate(atom).map(|value| !value),
            Self::All(parts) | Self::Any(parts) => {
                let deciding = matches!(self, Self::Any(_));
                let values: Vec<_> = parts.iter().map(|part| part.evaluate(atom)).collect();
                if values.contains(&Some(deciding)) {
                    Some(deciding)
                } else {
                    (!values.contains(&None)).then_some(!deciding)
                }
            }
            _ => atom(self),
        }
    }
}

fn first_way(mut ways: impl Iterator<Item = Vec<Switch>>) -> Vec<Switch> {
    ways.find(|switches| !switches.is_empty()).unwrap_or_default()
}

fn is_never_shipped(name: &str) -> bool {
    matches!(name, "test" | "doctest" | "doc" | "false")
}

impl fmt::Display for Cfg {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let list =
            |parts: &[Self]| parts.iter().map(Self::to_string).collect::<Vec<_>>().join(", ");
        match self {
            Self::Feature(name) => write!(f, "feature = \"{name}\""),
            Self::Other(text) => f.write_str(text),
            Self::Macro { name, .. } => write!(f, "{name}!"),
            Self::Not(inner) => write!(f, "not({inner})"),
            Self::All(parts) | Self::Any(parts) if parts.len() == 1 => f.write_str(&list(parts)),
            Self::All(parts) => write!(f, "all({})", list(parts)),
            Self::Any(parts) => write!(f, "any({})", list(parts)),
        }
    }
}
