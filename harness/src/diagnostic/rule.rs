//! A rule: a kind of problem, with its level and its explanation.

use serde::Deserialize;

use super::{Error, Result};
use crate::support::prose;

/// A kind of problem. `explain`, SARIF and the rule reference all print this text.
#[derive(Debug)]
pub struct Rule {
    pub id: &'static str,
    pub group: Group,
    /// `None` for a rule that is off until `[rules]` turns it on.
    pub level: Option<Severity>,
    pub summary: &'static str,
    /// What breaks, and for whom.
    pub harm: &'static str,
    pub way_out: &'static str,
}

impl Rule {
    /// Whether its waivers must name a CRD or an item. Some lesser rules of any group are about the whole project.
    pub fn needs_a_crd(&self) -> bool {
        self.level == Some(Severity::Error) && !self.group.may_have_no_crd()
    }
}

impl PartialEq for Rule {
    fn eq(&self, other: &Self) -> bool {
        self.id == other.id
    }
}

/// Declares the rules of one file, and `RULES`, which lists them for the catalogue.
macro_rules! rules {
    ($group:ident; $($name:ident $id:literal $level:ident { $summary:literal, $harm:literal, $way_out:expr $(,)? })+) => {
        $(pub static $name: $crate::diagnostic::Rule = $crate::diagnostic::Rule {
            id: $id,
            group: $crate::diagnostic::Group::$group,
            level: $crate::diagnostic::Level::$level.severity(),
            summary: $summary,
            harm: $harm,
            way_out: $way_out,
        };)+
        pub static RULES: &[&$crate::diagnostic::Rule] = &[$(&$name),+];
    };
}
pub(crate) use rules;

/// Every rule, by group.
#[derive(Clone, Default)]
pub struct Catalogue(Vec<&'static Rule>);

impl Catalogue {
    pub fn new(mut rules: Vec<&'static Rule>) -> Self {
        rules.sort_by_key(|rule| rule.group);
        Self(rules)
    }

    pub fn rules(&self) -> &[&'static Rule] {
        &self.0
    }

    pub fn find(&self, id: &str) -> Result<&'static Rule> {
        if let Some(rule) = self.0.iter().find(|rule| rule.id == id) {
            return Ok(rule);
        }
        let suggestion = match prose::closest(id, self.0.iter().map(|rule| rule.id)) {
            Some(similar) => format!("did you mean `{similar}`? "),
            None => String::new(),
        };
        Err(Error::new(
            format!("there is no rule `{id}`"),
            format!("{suggestion}`cargo crd-check explain` lists the rules"),
        ))
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Group {
    Render,
    Config,
    Validity,
    DataLoss,
    RoundTrip,
    Conversion,
    Compat,
    Skew,
    Chart,
    Impact,
    Workaround,
    Snapshot,
    Convention,
}

impl Group {
    pub fn name(self) -> &'static str {
        match self {
            Self::Render => "render",
            Self::Config => "config",
            Self::Validity => "validity",
            Self::DataLoss => "data-loss",
            Self::RoundTrip => "round-trip",
            Self::Conversion => "conversion",
            Self::Compat => "compat",
            Self::Skew => "skew",
            Self::Chart => "chart",
            Self::Impact => "impact",
            Self::Workaround => "workaround",
            Self::Snapshot => "snapshot",
            Self::Convention => "convention",
        }
    }

    pub fn is_about_an_upgrade(self) -> bool {
        matches!(self, Self::Compat | Self::Skew | Self::Chart)
    }

    /// Whether a finding can be about a file, so that its waiver need not name a CRD.
    fn may_have_no_crd(self) -> bool {
        matches!(
            self,
            Self::Render | Self::Config | Self::Chart | Self::Workaround | Self::Snapshot
        )
    }
}

/// Ordered worst first.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Severity {
    Error,
    Warning,
    Note,
}

impl Severity {
    pub fn name(self) -> &'static str {
        match self {
            Self::Error => "error",
            Self::Warning => "warning",
            Self::Note => "note",
        }
    }
}

/// A severity as a setting, which can also turn a rule off.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Level {
    Error,
    Warning,
    Note,
    Off,
}

impl Level {
    pub const fn severity(self) -> Option<Severity> {
        match self {
            Self::Error => Some(Severity::Error),
            Self::Warning => Some(Severity::Warning),
            Self::Note => Some(Severity::Note),
            Self::Off => None,
        }
    }
}
