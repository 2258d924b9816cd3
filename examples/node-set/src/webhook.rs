//! What the operator's conversion webhook does to each object.
//!
//! It works on JSON, since server-side apply also sends objects that lack required fields.

use serde_json::Value;

/// Holds `maxUnavailable` while the object is in v1beta1, which has no such field.
const KEPT: &str = "infra.example.com/max-unavailable";

pub fn convert(mut object: Value, api_version: &str) -> Result<Value, String> {
    match api_version {
        "infra.example.com/v1" => to_v1(&mut object),
        "infra.example.com/v1beta1" => to_v1beta1(&mut object),
        other => return Err(format!("there is no version {other}")),
    }
    object["apiVersion"] = api_version.into();
    Ok(object)
}

fn to_v1(object: &mut Value) {
    if let Some(machine_type) = take(object, "/spec", "instanceType") {
        object["spec"]["machineType"] = machine_type;
    }
    let kept = take(object, "/metadata/annotations", KEPT);
    let kept = kept.and_then(|text| text.as_str()?.parse::<u64>().ok());
    if let (Some(kept), Some(workers)) = (kept, object["spec"]["workers"].as_u64()) {
        // A client of v1beta1 may have lowered `workers` meanwhile.
        object["spec"]["maxUnavailable"] = kept.min(workers).into();
    }
}

fn to_v1beta1(object: &mut Value) {
    if let Some(instance_type) = take(object, "/spec", "machineType") {
        object["spec"]["instanceType"] = instance_type;
    }
    if let Some(count) = take(object, "/spec", "maxUnavailable").filter(|count| count != 0) {
        object["metadata"]["annotations"][KEPT] = count.to_string().into();
    }
}

fn take(object: &mut Value, holder: &str, key: &str) -> Option<Value> {
    object.pointer_mut(holder)?.as_object_mut()?.remove(key)
}
