use kube::CustomResource;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::NodeSetStatus;

/// A group of identical machines.
#[derive(CustomResource, Clone, Debug, Deserialize, Serialize, JsonSchema)]
#[kube(
    group = "infra.example.com",
    version = "v1beta1",
    kind = "NodeSet",
    namespaced,
    status = "NodeSetStatus"
)]
#[kube(deprecated = "use infra.example.com/v1")]
#[serde(rename_all = "camelCase")]
pub struct NodeSetSpec {
    /// It is `machineType` in v1.
    #[schemars(length(min = 1, max = 63))]
    pub instance_type: String,
    #[schemars(range(max = 1000))]
    pub workers: u16,
    #[schemars(range(min = 1, max = 4094))]
    pub vlan: Option<u16>,
}
