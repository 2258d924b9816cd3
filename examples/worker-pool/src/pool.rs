use std::collections::BTreeMap;

use kube::CustomResource;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// Workers that scale with the length of a queue.
#[derive(CustomResource, Clone, Debug, Deserialize, Serialize, JsonSchema)]
#[kube(group = "jobs.example.com", version = "v1alpha1", kind = "WorkerPool", namespaced)]
#[kube(status = "WorkerPoolStatus", selectable = ".spec.queue")]
#[serde(rename_all = "camelCase")]
pub struct WorkerPoolSpec {
    /// The queue that the workers take jobs from.
    pub queue: String,
    pub image: String,
    /// The most workers to run.
    pub max_workers: u16,
    /// How many waiting jobs call for one more worker.
    #[schemars(range(min = 1))]
    pub jobs_per_worker: u16,
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub env: BTreeMap<String, String>,
}

#[derive(Clone, Debug, Default, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct WorkerPoolStatus {
    #[serde(default)]
    pub phase: Phase,
    pub waiting_jobs: u64,
}

#[derive(Clone, Debug, Default, Deserialize, Serialize, JsonSchema)]
pub enum Phase {
    Idle,
    Working,
    // After a rollback, this release meets the phases that a later one wrote.
    #[default]
    #[serde(other)]
    Unknown,
}

impl WorkerPoolSpec {
    pub fn workers_for(&self, waiting_jobs: u64) -> u64 {
        waiting_jobs.div_ceil(self.jobs_per_worker.into()).min(self.max_workers.into())
    }
}
