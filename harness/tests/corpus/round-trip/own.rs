//! More ways to disagree, which compile on every kube. The fields of `Healthy` are the near misses.

use std::{collections::*, net::IpAddr};

use k8s_openapi::{
    api::core::v1::PodTemplateSpec,
    apimachinery::pkg::{api::resource::Quantity, apis::meta::v1::Condition},
};
use kube::CustomResource;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

#[derive(CustomResource, Serialize, Deserialize, Clone, Debug, JsonSchema)]
#[kube(group = "own.example.com", version = "v1", kind = "Faulty", status = "Progress")]
#[serde(rename_all = "camelCase")]
pub struct FaultySpec {
    target: Target,
    address: Option<IpAddr>,
    port: Option<u32>,
    #[schemars(with = "Option<BTreeMap<String, String>>")]
    by_port: Option<BTreeMap<u16, String>>,
    #[serde(rename(serialize = "renamed"), skip_serializing_if = "Option::is_none")]
    one_way: Option<String>,
    #[schemars(skip)]
    #[serde(skip_serializing_if = "Option::is_none")]
    hidden: Option<Inner>,
    #[serde(default)]
    mode: Mode,
    #[serde(default, deserialize_with = "clamped")]
    limit: i64,
    #[serde(default, serialize_with = "anchored")]
    pattern: String,
    #[serde(default = "yes", skip_serializing_if = "std::ops::Not::not")]
    enabled: bool,
    #[serde(default, deserialize_with = "unwrapping")]
    #[schemars(with = "String")]
    count: Option<String>,
}

#[derive(Serialize, Deserialize, Clone, Debug, JsonSchema)]
pub struct Progress {
    attempts: u8,
    #[schemars(skip)]
    #[serde(default)]
    cursor: String,
}

#[derive(CustomResource, Serialize, Deserialize, Clone, Debug, JsonSchema)]
#[kube(group = "own.example.com", version = "v1", kind = "Healthy", status = "Health")]
#[serde(rename_all = "camelCase")]
pub struct HealthySpec {
    #[schemars(with = "String", regex(pattern = "^[a-z]+/[a-z]+$"))]
    target: Target,
    memory: Option<Quantity>,
    template: Option<PodTemplateSpec>,
    #[schemars(range(min = 1, max = 65535))]
    port: Option<u32>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(max = 3))]
    items: Vec<Inner>,
    #[serde(default, skip_serializing_if = "String::is_empty")]
    #[schemars(length(max = 8))]
    note: String,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    paused: bool,
    #[serde(default, serialize_with = "lowercased")]
    host: String,
    #[serde(default)]
    ratio: f32,
    #[serde(skip_serializing_if = "Option::is_none")]
    source: Option<Source>,
    #[serde(default)]
    by_name: BTreeMap<String, Inner>,
    #[serde(skip)]
    cache: u64,
}

#[derive(Serialize, Deserialize, Clone, Debug, JsonSchema)]
pub struct Health {
    conditions: Option<Vec<Condition>>,
    #[schemars(with = "Option<String>")]
    owner: Option<Target>,
}

#[derive(Serialize, Deserialize, Clone, Debug, JsonSchema)]
pub struct Inner {
    name: String,
    size: Option<i64>,
}

#[derive(Serialize, Deserialize, Clone, Debug, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub enum Source {
    Git { url: String },
    Image(String),
}

#[derive(Serialize, Deserialize, Clone, Debug, Default, JsonSchema)]
pub enum Mode {
    #[default]
    Fast,
    Safe,
    #[schemars(skip)]
    Legacy,
}

#[derive(Serialize, Deserialize, Clone, Debug, JsonSchema)]
#[serde(try_from = "String")]
pub struct Target(String);

impl TryFrom<String> for Target {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        if text.contains('/') { Ok(Self(text)) } else { Err("expected a namespace and a name") }
    }
}

fn yes() -> bool {
    true
}

fn clamped<'de, D: serde::Deserializer<'de>>(input: D) -> Result<i64, D::Error> {
    Ok(i64::deserialize(input)?.min(100))
}

fn unwrapping<'de, D: serde::Deserializer<'de>>(input: D) -> Result<Option<String>, D::Error> {
    let text = Option::<String>::deserialize(input)?;
    assert!(text.as_deref() != Some("b"), "not that one");
    Ok(text.or(Some(String::new())))
}

fn anchored<S: serde::Serializer>(text: &str, output: S) -> Result<S::Ok, S::Error> {
    output.serialize_str(&format!("^{text}$"))
}

fn lowercased<S: serde::Serializer>(text: &str, output: S) -> Result<S::Ok, S::Error> {
    output.serialize_str(&text.to_lowercase())
}
