//! The Rust behind a finding.

use semver::Version;

use crate::model::crd::Location;

pub const K8S_OPENAPI: &str = "k8s-openapi";

/// A field, a variant or a type.
#[derive(Debug, Clone)]
pub struct RustItem {
    /// As in `api::Shelf::height`.
    /// The name has the type's modules only if the CRDs use two types of that name.
    pub name: String,
    /// With the modules in any case.
    pub full_name: String,
    pub package: String,
    pub version: Option<Version>,
    /// A removed field has no line, so this is the line of its struct. A type of k8s-openapi has
    /// the line of the field that uses it.
    pub location: Location,
    /// Whether the item is a variant without data. If a field is gone with it, that field was a map's key.
    pub is_unit_variant: bool,
    /// Whether it is a member that its type no longer has.
    pub is_gone: bool,
    /// `None` for an item of the workspace.
    pub import: Option<Import>,
}

impl RustItem {
    /// Whether it is a type of Kubernetes, whose library has moved since the baseline.
    pub fn came_with_kubernetes(&self) -> bool {
        self.package == K8S_OPENAPI
            && self.import.as_ref().is_some_and(|own| own.earlier_version.is_some())
    }

    /// The full name of the type that had it, if it is gone.
    pub fn former_owner(&self) -> Option<&str> {
        Some(self.full_name.rsplit_once("::").filter(|_| self.is_gone)?.0)
    }
}

/// How an item of a dependency comes into a CRD.
#[derive(Debug, Clone)]
pub struct Import {
    /// The workspace's own field that brings it in.
    pub field: String,
    pub location: Location,
    /// The dependency's version at the baseline, if that was another.
    pub earlier_version: Option<Version>,
}
