//! What can go wrong between the source and a finished CRD. The rules put it into words.

use crate::{
    gather::source::{Cfg, Switch},
    model::crd::{Crd, Location},
};

#[derive(Clone)]
pub struct Problem {
    /// `None` where the CRD's name is unknown.
    pub crd: Option<String>,
    pub location: Option<Location>,
    pub kind: ProblemKind,
}

#[derive(Clone)]
pub enum ProblemKind {
    NotBuilt {
        rust: TypeRef,
        why: Unbuilt,
    },
    /// The type is a version of a CRD whose other versions were rendered.
    NotSelected {
        rust: TypeRef,
    },
    /// As `NotSelected`, and no run selects its package.
    OutsidePackages {
        rust: TypeRef,
    },
    RenderFailed {
        rust: TypeRef,
        failure: Failure,
    },
    Unstable {
        rust: TypeRef,
        renderings: Box<[Crd; 2]>,
    },
    DuplicateVersion {
        version: String,
        first: TypeRef,
        second: TypeRef,
    },
    /// `key` is `kind` or `scope`.
    VersionsConflict {
        key: &'static str,
        stored: Statement,
        other: Statement,
    },
    UnknownStorage {
        chosen: String,
        known: Vec<String>,
    },
    NotPrinted {
        rust: TypeRef,
    },
    PrintedTwice,
    DependencyUnreadable {
        /// The package's name and version.
        package: String,
        file: String,
        cause: String,
    },
    SourceUnreadable {
        file: String,
        cause: String,
    },
}

/// A Rust type, as a message names it.
#[derive(Debug, Clone)]
pub struct TypeRef {
    pub path: String,
    pub package: String,
    pub location: Location,
}

/// What one version's type says about the whole CRD.
#[derive(Clone)]
pub struct Statement {
    pub type_path: String,
    pub value: String,
}

#[derive(Clone)]
pub enum Unbuilt {
    NeedsFeatures(Vec<Switch>),
    /// Its impl is generic or `#[inline]`, and so has no code of its own.
    NoSymbol,
    /// `include` names it, and it has no schema.
    IncludedWithoutSchema,
    InsideMacro(String),
    NeedsCfg(Cfg),
}

#[derive(Clone)]
pub enum Failure {
    Unreadable(String),
    TimedOut(std::time::Duration),
    Died(String),
    Panicked(String),
    /// kube panicked, since it cannot merge the variants of this enum.
    UnmergeableEnum {
        name: String,
        location: Location,
        message: String,
    },
}

/// A type that gives no CRD, on purpose.
#[derive(Debug, Clone)]
pub struct LeftOut {
    pub rust: TypeRef,
    pub reason: Omission,
}

#[derive(Debug, Clone)]
pub enum Omission {
    AuxiliaryTarget,
    TestOnly,
    /// By this name, of the type or of its CRD.
    Ignored(String),
    OutsidePackages,
    /// A twin under the opposite `cfg` is built.
    Twin(Cfg),
    /// By `schema = "disabled"`, which these switches would turn off.
    SchemaDisabled(Vec<Switch>),
    /// A macro made the type, so only its CRD shows that.
    NoSchema,
}

impl Problem {
    /// Whether a CRD is missing or wrong because of it.
    pub fn spoils_a_crd(&self) -> bool {
        !matches!(
            self.kind,
            ProblemKind::NotSelected { .. }
                | ProblemKind::UnknownStorage { .. }
                | ProblemKind::DependencyUnreadable { .. }
                | ProblemKind::SourceUnreadable { .. }
        )
    }

    /// Whether a CRD is, or may be, left unchecked because of it.
    pub fn is_a_gap(&self) -> bool {
        !matches!(
            self.kind,
            ProblemKind::NotPrinted { .. } | ProblemKind::DependencyUnreadable { .. }
        )
    }

    pub fn new(crd: Option<String>, location: Location, kind: ProblemKind) -> Self {
        Self { crd, location: Some(location), kind }
    }
}

impl LeftOut {
    /// Why the type gives no CRD.
    pub fn why(&self) -> String {
        let Self { rust, reason } = self;
        match reason {
            Omission::AuxiliaryTarget => "it is in a test, benchmark or example target".to_owned(),
            Omission::TestOnly => "it is built only for tests".to_owned(),
            Omission::Ignored(name) => format!("`ignore` names `{name}`"),
            Omission::OutsidePackages => format!("`packages` does not name `{}`", rust.package),
            Omission::Twin(cfg) => {
                format!(
                    "a type of the same path is built in its place; this one needs `cfg({cfg})`"
                )
            }
            Omission::SchemaDisabled(switches) if switches.is_empty() => {
                "it has `schema = \"disabled\"`".to_owned()
            }
            Omission::SchemaDisabled(switches) => {
                let remedy = describe_switches(&rust.package, switches);
                format!("it has `schema = \"disabled\"`; it has one with {remedy}")
            }
            Omission::NoSchema => "its schema is disabled".to_owned(),
        }
    }
}

pub fn describe_switches(package: &str, switches: &[Switch]) -> String {
    let each = switches.iter().map(|switch| match switch {
        Switch::On(feature) => format!("the feature `{package}/{feature}`"),
        Switch::Off(feature) => format!("the feature `{package}/{feature}` turned off"),
    });
    each.collect::<Vec<_>>().join(" and ")
}
