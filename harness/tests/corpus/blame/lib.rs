//! Faults that are easy to miss, or to lay at the wrong door. Each resource has one.
use kube::CustomResource;
use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;

#[derive(Clone, Debug, Deserialize, Serialize, JsonSchema, PartialEq, Eq, PartialOrd, Ord)]
#[serde(try_from = "String")]
pub struct Word(String);

impl TryFrom<String> for Word {
    type Error = &'static str;
    fn try_from(text: String) -> Result<Self, Self::Error> {
        if text.contains(['=', ' ']) { Err("no word") } else { Ok(Self(text)) }
    }
}

fn free_form(_: &mut SchemaGenerator) -> Schema {
    json_schema!({"type": "object", "x-kubernetes-preserve-unknown-fields": true})
}

#[derive(CustomResource, Clone, Debug, Deserialize, Serialize, JsonSchema)]
#[kube(group = "example.com", version = "v1", kind = "Key")]
pub struct KeySpec {
    #[schemars(with = "BTreeMap<String, String>")]
    pub labels: BTreeMap<Word, String>,
}

#[derive(CustomResource, Clone, Debug, Deserialize, Serialize, JsonSchema)]
#[kube(group = "example.com", version = "v1", kind = "Hidden")]
pub struct HiddenSpec {
    #[serde(flatten)]
    pub common: FreeForm,
}

#[derive(Clone, Debug, Deserialize, Serialize, JsonSchema)]
pub struct FreeForm {
    #[schemars(schema_with = "free_form")]
    pub pod: k8s_openapi::api::core::v1::PodTemplateSpec,
    #[schemars(schema_with = "free_form")]
    pub timer: Timer,
}

#[derive(CustomResource, Clone, Debug, Deserialize, Serialize, JsonSchema)]
#[kube(group = "example.com", version = "v1", kind = "Sibling")]
pub struct SiblingSpec {
    #[serde(flatten)]
    pub common: Timers,
    pub trays: BTreeMap<String, String>,
}

#[derive(Clone, Debug, Deserialize, Serialize, JsonSchema)]
pub struct Timers {
    #[serde(default)]
    pub optional: Timer,
    pub required: Timer,
}

#[derive(Clone, Debug, Default, Deserialize, Serialize, JsonSchema)]
pub struct Timer {
    pub minutes: Option<Word>,
}

#[derive(CustomResource, Clone, Debug, Deserialize, Serialize, JsonSchema)]
#[kube(group = "example.com", version = "v1", kind = "Format")]
pub struct FormatSpec {
    pub ip: std::net::Ipv4Addr,
}

#[derive(CustomResource, Clone, Debug, Deserialize, Serialize, JsonSchema)]
#[kube(group = "example.com", version = "v1", kind = "Guarded")]
pub struct GuardedSpec {
    pub name: Word,
}

pub type Watched = kube::core::DeserializeGuard<Guarded>;

#[derive(CustomResource, Clone, Debug, Deserialize, Serialize, JsonSchema)]
#[kube(group = "example.com", version = "v1", kind = "Marker")]
pub struct MarkerSpec {
    pub gzip: Option<Empty>,
    pub job: k8s_openapi::api::batch::v1::JobSpec,
    pub raw: k8s_openapi::apimachinery::pkg::runtime::RawExtension,
}

#[derive(Clone, Debug, Deserialize, Serialize, JsonSchema)]
pub struct Empty {}

#[derive(CustomResource, Clone, Debug, Deserialize, Serialize, JsonSchema)]
#[kube(group = "example.com", version = "v1", kind = "Oven")]
pub struct OvenSpec {
    pub fans: PerZone<Zone>,
}

#[derive(Clone, Debug, Deserialize, Serialize, JsonSchema)]
pub struct PerZone<K: Ord> {
    pub zones: BTreeMap<K, Fan>,
}

#[derive(Clone, Debug, Deserialize, Serialize, JsonSchema, PartialEq, Eq, PartialOrd, Ord)]
pub enum Zone {
    Top,
    Middle,
}

#[derive(Clone, Debug, Deserialize, Serialize, JsonSchema)]
pub struct Fan {
    pub speed: Option<Speed>,
}

#[derive(Clone, Debug, Deserialize, Serialize, JsonSchema)]
pub enum Speed {
    Slow,
    Medium,
}
