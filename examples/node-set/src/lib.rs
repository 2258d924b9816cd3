//! The API of an operator that provisions machines, on the newest kube. Each version is a type of its own.

pub mod v1;
pub mod v1beta1;
pub mod webhook;

use k8s_openapi::apimachinery::pkg::apis::meta::v1::Condition;
use kube::KubeSchema;
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Default, Deserialize, Serialize, KubeSchema)]
#[serde(rename_all = "camelCase")]
pub struct NodeSetStatus {
    /// How many machines have joined the cluster.
    #[serde(default)]
    #[schemars(range(max = 1000))]
    pub ready_workers: u16,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[x_kube(merge_strategy = ListMerge::Map(vec!["type".into()]))]
    pub conditions: Vec<Condition>,
}
