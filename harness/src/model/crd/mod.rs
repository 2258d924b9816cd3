//! A CustomResourceDefinition, whichever kube version or file it came from.

pub mod decoding;
mod normal;
mod origin;
mod path;
mod schema;
mod templated;

use std::cmp::Reverse;

pub use normal::{Descriptions, canonical_numbers, edit_descriptions, normalize, unify_line_ends};
pub use origin::{Layout, Location, NodeId, Origin};
pub use path::{FieldPath, Step};
pub use schema::{Additional, Bound, CelRule, Extent, ListType, MapType, Schema, Type};
use serde_json::Value;
pub use templated::{Templated, known};

/// How the description starts that kube gives a resource.
pub const DERIVED_BY_KUBE: &str = "Auto-generated derived type";

#[derive(Debug, Clone)]
pub struct Crd {
    pub name: String,
    /// As it was written, which is what the API server judges.
    pub document: Value,
    /// What snapshots hold and comparisons see.
    pub normal: Value,
    /// From the normal form, highest priority first.
    pub versions: Vec<Version>,
    /// `None` for a CRD rendered from Rust.
    pub origin: Option<Origin>,
    /// Whether something adds a conversion webhook before it reaches a cluster.
    pub gets_a_webhook: bool,
}

#[derive(Debug, Clone, PartialEq)]
pub struct Version {
    pub name: String,
    pub served: bool,
    pub storage: bool,
    pub deprecated: bool,
    pub schema: Schema,
    pub has_status_subresource: bool,
    pub scale: Option<Scale>,
    pub selectable_fields: Vec<String>,
    pub printer_columns: Vec<Value>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Scope {
    Namespaced,
    Cluster,
}

impl Scope {
    pub fn of(document: &Value) -> Option<Self> {
        let named = &document["spec"]["scope"];
        [Self::Namespaced, Self::Cluster].into_iter().find(|scope| named == scope.name())
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Namespaced => "Namespaced",
            Self::Cluster => "Cluster",
        }
    }
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Scale {
    pub spec_replicas: String,
    pub status_replicas: String,
    pub label_selector: String,
}

impl Crd {
    pub fn new(document: Value, origin: Option<Origin>) -> Self {
        Self::with(document, origin, Descriptions::Keep)
    }

    pub fn keeping(self, descriptions: Descriptions) -> Self {
        if descriptions == Descriptions::Keep {
            self
        } else {
            Self::with(self.document, self.origin, descriptions)
        }
    }

    pub fn without(self, parts: &[FieldPath]) -> Self {
        self.with_parts_of(&Value::Null, parts)
    }

    /// With what another CRD's document has at these paths, or with nothing where that has nothing.
    pub fn with_parts_of(self, other: &Value, parts: &[FieldPath]) -> Self {
        if parts.is_empty() {
            return self;
        }
        let copy = |document, path: &FieldPath| {
            // The outermost part that the document lacks comes whole.
            let is_lacking =
                |at: &FieldPath| at.find_in(&document).is_none() && path.find_in(other).is_some();
            let at = path.ancestors().take_while(is_lacking).last().unwrap_or(path.clone());
            at.set_in(&document, at.find_in(other).cloned())
        };
        Self::new(parts.iter().fold(self.document, copy), self.origin)
    }

    pub fn with(document: Value, origin: Option<Origin>, descriptions: Descriptions) -> Self {
        let normal = normalize(&document, descriptions);
        let versions = items_of(&normal["spec"]["versions"]).iter().map(Version::read).collect();
        Self {
            name: text_of(&document["metadata"]["name"]),
            document,
            normal,
            versions,
            origin,
            gets_a_webhook: false,
        }
    }

    pub fn group(&self) -> &str {
        self.normal["spec"]["group"].as_str().unwrap_or_default()
    }

    pub fn kind(&self) -> &str {
        self.names()["kind"].as_str().unwrap_or_default()
    }

    pub fn plural(&self) -> &str {
        self.names()["plural"].as_str().unwrap_or_default()
    }

    /// As the server defaults it.
    pub fn singular(&self) -> String {
        self.names()["singular"].as_str().map_or(self.kind().to_lowercase(), str::to_owned)
    }

    /// As the server defaults it.
    pub fn list_kind(&self) -> String {
        self.names()["listKind"].as_str().map_or(format!("{}List", self.kind()), str::to_owned)
    }

    pub fn names(&self) -> &Value {
        &self.normal["spec"]["names"]
    }

    /// `None` in a CRD that the server refuses.
    pub fn scope(&self) -> Option<Scope> {
        Scope::of(&self.normal)
    }

    pub fn version(&self, name: &str) -> Option<&Version> {
        self.versions.iter().find(|version| version.name == name)
    }

    /// Its entry in the document, or null.
    pub fn written_version(&self, name: &str) -> &Value {
        let mut entries = items_of(&self.document["spec"]["versions"]).iter();
        entries.find(|entry| entry["name"] == name).unwrap_or(&Value::Null)
    }

    pub fn storage(&self) -> Option<&Version> {
        self.versions.iter().find(|version| version.storage)
    }

    /// Whether it could be installed by itself, which a patch to a CRD could not.
    pub fn is_whole(&self) -> bool {
        [self.name.as_str(), self.group(), self.kind(), self.plural()]
            .iter()
            .all(|name| !name.is_empty())
            && !self.versions.is_empty()
    }

    /// kube's derive signs the schema, unless `doc` gives it another description.
    pub fn is_derived_by_kube(&self) -> bool {
        items_of(&self.document["spec"]["versions"]).iter().any(|version| {
            text_of(&version["schema"]["openAPIV3Schema"]["description"])
                .starts_with(DERIVED_BY_KUBE)
        })
    }

    /// Whether the two look like one project's.
    pub fn is_related_to(&self, other: &Self) -> bool {
        self.group() == other.group() || self.kind() == other.kind()
    }

    pub fn converts_by_webhook(&self) -> bool {
        self.gets_a_webhook || self.normal["spec"]["conversion"]["strategy"] == "Webhook"
    }

    /// The versions that a cluster has stored objects in, if this CRD came from one.
    pub fn stored_versions(&self) -> Option<Vec<String>> {
        Some(strings_of(&self.document["status"]["storedVersions"]))
            .filter(|versions| !versions.is_empty())
    }

    /// The nodes of `path` and of each of its parents in the file, outermost first.
    pub fn nodes(&self, version: &str, path: &FieldPath) -> Vec<NodeId> {
        let index = items_of(&self.document["spec"]["versions"])
            .iter()
            .position(|entry| entry["name"] == version);
        let (Some(origin), Some(index)) = (&self.origin, index) else { return Vec::new() };
        let entry = origin.node.key("spec").key("versions").index(index);
        let mut node = entry.key("schema").key("openAPIV3Schema");
        let mut nodes = vec![entry];
        for step in path.steps() {
            node = match step {
                Step::Field(name) => node.key("properties").key(name),
                Step::Items | Step::Index(_) => node.key("items"),
                Step::Values | Step::Key(_) => node.key("additionalProperties"),
            };
            nodes.push(node);
        }
        nodes
    }

    /// The line of a field in the file that this CRD was read from, or of its nearest parent there.
    pub fn locate(&self, version: Option<&str>, path: &FieldPath) -> Option<Location> {
        let origin = self.origin.as_ref()?;
        let nodes = version.map(|version| self.nodes(version, path)).unwrap_or_default();
        let line = nodes.into_iter().rev().find_map(|node| origin.line_of(node));
        Some(line.map_or_else(|| origin.location(), |line| Location::new(&origin.file, line)))
    }
}

impl Version {
    pub fn read(json: &Value) -> Self {
        let scale = &json["subresources"]["scale"];
        Self {
            name: text_of(&json["name"]),
            served: json["served"] == true,
            storage: json["storage"] == true,
            deprecated: json["deprecated"] == true,
            schema: Schema::read(&json["schema"]["openAPIV3Schema"]),
            has_status_subresource: json["subresources"]["status"].is_object(),
            scale: scale.is_object().then(|| Scale {
                spec_replicas: text_of(&scale["specReplicasPath"]),
                status_replicas: text_of(&scale["statusReplicasPath"]),
                label_selector: text_of(&scale["labelSelectorPath"]),
            }),
            selectable_fields: items_of(&json["selectableFields"])
                .iter()
                .map(|f| text_of(&f["jsonPath"]))
                .collect(),
            printer_columns: items_of(&json["additionalPrinterColumns"]).to_vec(),
        }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Maturity {
    Alpha,
    Beta,
    Stable,
}

/// The maturity, major and minor number of a version named as Kubernetes names its own.
pub fn maturity(version: &str) -> Option<(Maturity, u64, u64)> {
    let number = |digits: &str| {
        digits.bytes().all(|b| b.is_ascii_digit()).then(|| digits.parse().ok()).flatten()
    };
    let numbers = version.strip_prefix('v')?;
    for (word, maturity) in [("alpha", Maturity::Alpha), ("beta", Maturity::Beta)] {
        if let Some((major, minor)) = numbers.split_once(word) {
            return Some((maturity, number(major)?, number(minor)?));
        }
    }
    Some((Maturity::Stable, number(numbers)?, 0))
}

/// Sorts versions as the API server prefers them: `v2`, `v1`, `v2beta1`, `v1alpha1`, then others by
/// name.
pub fn priority(version: &str) -> impl Ord + use<> {
    (Reverse(maturity(version)), version.to_owned())
}

/// The CRD of an object, and the version that the object names.
pub fn crd_of<'a, 'b>(
    object: &'b Value,
    crds: impl IntoIterator<Item = &'a Crd>,
) -> Option<(&'a Crd, &'b str)> {
    let (group, version) = object["apiVersion"].as_str()?.split_once('/')?;
    crds.into_iter()
        .find(|crd| crd.group() == group && object["kind"] == crd.kind())
        .map(|crd| (crd, version))
}

/// Whether the object's `apiVersion` has the group of one of the CRDs. If none has its kind, that
/// may be misspelled or out of date.
pub fn shares_a_group<'a>(object: &Value, crds: impl IntoIterator<Item = &'a Crd>) -> bool {
    let group = object["apiVersion"].as_str().and_then(|api_version| api_version.split('/').next());
    group.is_some_and(|group| crds.into_iter().any(|crd| crd.group().eq_ignore_ascii_case(group)))
}

pub fn text_of(value: &Value) -> String {
    value.as_str().unwrap_or_default().to_owned()
}

pub fn items_of(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

pub fn strings_of(value: &Value) -> Vec<String> {
    items_of(value).iter().filter_map(Value::as_str).map(str::to_owned).collect()
}
