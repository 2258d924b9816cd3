use kube::{CustomResource, KubeSchema};
use serde::{Deserialize, Serialize};

use crate::NodeSetStatus;

/// A group of identical machines.
#[derive(CustomResource, Clone, Debug, Deserialize, Serialize, KubeSchema)]
#[kube(
    group = "infra.example.com",
    version = "v1",
    kind = "NodeSet",
    namespaced,
    status = "NodeSetStatus"
)]
#[kube(scale(spec_replicas_path = ".spec.workers", status_replicas_path = ".status.readyWorkers"))]
#[x_kube(validation = Rule::new("self.maxUnavailable <= self.workers").message("may not exceed workers"))]
#[serde(rename_all = "camelCase")]
pub struct NodeSetSpec {
    /// The machines' instance type.
    #[schemars(length(min = 1, max = 63))]
    #[x_kube(validation = Rule::new("self == oldSelf").message("is immutable"))]
    pub machine_type: String,
    /// How many machines there should be.
    #[schemars(range(max = 1000))]
    pub workers: u16,
    /// How many machines may be replaced at once.
    #[serde(default)]
    #[schemars(range(max = 1000))]
    pub max_unavailable: u16,
    /// The VLAN of the provisioning network.
    #[schemars(range(min = 1, max = 4094))]
    pub vlan: Option<u16>,
}
