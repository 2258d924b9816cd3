use std::collections::BTreeMap;

use k8s_openapi::apimachinery::pkg::api::resource::Quantity;
use kube::CustomResource;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// A replicated database.
#[derive(CustomResource, Clone, Debug, Deserialize, Serialize, JsonSchema)]
#[kube(
    group = "db.example.com",
    version = "v1",
    kind = "DatabaseCluster",
    namespaced,
    shortname = "dbc"
)]
#[kube(status = "DatabaseClusterStatus")]
#[kube(printcolumn = r#"{"name": "Primary", "type": "string", "jsonPath": ".status.primary"}"#)]
#[serde(rename_all = "camelCase")]
pub struct DatabaseClusterSpec {
    /// The database's version, such as `17.2`.
    #[schemars(regex(pattern = r"^\d+\.\d+$"))]
    pub version: String,
    /// How many instances to run, the primary included.
    #[serde(default = "default_instances")]
    #[schemars(range(min = 1, max = 9))]
    pub instances: u8,
    /// The size of each instance's volume.
    pub storage: Quantity,
    #[serde(default)]
    pub config: Config,
}

fn default_instances() -> u8 {
    3
}

#[derive(Clone, Debug, Default, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Config {
    /// Whether a commit waits for a replica.
    #[serde(default)]
    pub synchronous_commit: SynchronousCommit,
    #[serde(default)]
    pub affinity: Affinity,
}

#[derive(Clone, Copy, Debug, Default, Deserialize, Serialize, JsonSchema)]
pub enum SynchronousCommit {
    #[default]
    On,
    Off,
    Local,
}

#[derive(Clone, Debug, Default, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Affinity {
    /// Instances run only on nodes with these labels.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub node_selector: Option<NodeSelector>,
}

#[derive(Clone, Debug, Default, Deserialize, Serialize, JsonSchema)]
// Without this, schemars 0.8 gives the flattened map no schema and the cluster prunes every label:
// https://github.com/GREsau/schemars/issues/259
#[schemars(deny_unknown_fields)]
pub struct NodeSelector {
    #[serde(flatten)]
    pub labels: BTreeMap<String, String>,
}

#[derive(Clone, Debug, Default, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct DatabaseClusterStatus {
    /// The pod that takes writes.
    pub primary: Option<String>,
    pub observed_generation: Option<i64>,
}
