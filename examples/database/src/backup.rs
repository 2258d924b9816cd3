use kube::CustomResource;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// Regular backups of a database cluster.
#[derive(CustomResource, Clone, Debug, Deserialize, Serialize, JsonSchema)]
#[kube(group = "db.example.com", version = "v1", kind = "BackupSchedule", namespaced)]
#[serde(rename_all = "camelCase")]
pub struct BackupScheduleSpec {
    /// The name of a DatabaseCluster in the same namespace.
    pub cluster: String,
    /// When to back up, in cron syntax.
    pub schedule: String,
    pub destination: Destination,
    /// How many backups to keep. All are kept unless this is set.
    #[schemars(range(min = 1, max = 365))]
    pub keep: Option<u16>,
}

#[derive(Clone, Debug, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub enum Destination {
    Bucket { url: String },
    Volume { claim: String },
}
