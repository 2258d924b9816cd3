//! What the server sends a webhook, and what it makes of the answer.

use serde_json::{Value, json};

use super::Breakdown;
use crate::model::{
    crd::{FieldPath, Scope, Version, canonical_numbers, items_of, text_of},
    object::{drop_stray_nulls, is_metadata, prune_resource},
};

const REVIEW_UID: &str = "705ab4f5-6393-11e8-b7cc-42010a800002";

pub fn review_of(objects: &[Value], api_version: &str) -> Value {
    json!({
        "kind": "ConversionReview",
        "apiVersion": "apiextensions.k8s.io/v1",
        "request": { "uid": REVIEW_UID, "desiredAPIVersion": api_version, "objects": objects },
        "response": { "uid": "", "convertedObjects": null, "result": { "metadata": {} } },
    })
}

/// With the metadata that the server gives every object. A `resourceVersion` is not among that.
pub fn as_sent(object: &Value, scope: Option<Scope>) -> Value {
    let mut metadata = json!({
        "name": "witness",
        "uid": "3153df27-6619-4b6b-bc75-adbf92ef7266",
        "generation": 1,
        "creationTimestamp": "2024-01-01T00:00:00Z",
        "managedFields": [{
            "apiVersion": object["apiVersion"],
            "fieldsType": "FieldsV1",
            "fieldsV1": { "f:spec": {} },
            "manager": "kubectl",
            "operation": "Update",
            "time": "2024-01-01T00:00:00Z",
        }],
    });
    if scope == Some(Scope::Namespaced) {
        metadata["namespace"] = "default".into();
    }
    for (key, value) in
        object["metadata"].as_object().into_iter().flatten().filter(|(_, value)| !value.is_null())
    {
        metadata[key] = value.clone();
    }
    FieldPath::dotted("metadata").set_in(object, Some(metadata))
}

/// The objects of an answer to a review that had `count`.
pub fn objects_in(answer: &Value, count: usize) -> Result<&[Value], Breakdown> {
    let bad = |why: String| Err(Breakdown::BadAnswer(why));
    let response = &answer["response"];
    let objects = items_of(&response["convertedObjects"]);
    if answer["kind"] != "ConversionReview" || answer["apiVersion"] != "apiextensions.k8s.io/v1" {
        bad("it is no `ConversionReview` of `apiextensions.k8s.io/v1`".to_owned())
    } else if !response.is_object() {
        bad("it has no `response`".to_owned())
    } else if response["result"]["status"] != "Success" {
        Err(Breakdown::Refused(text_of(&response["result"]["message"])))
    } else if response["uid"] != REVIEW_UID {
        bad("its `response.uid` is not that of the request".to_owned())
    } else if objects.len() != count {
        bad("it has another number of objects than the request".to_owned())
    } else {
        Ok(objects)
    }
}

/// Whether the server would take `converted` for `sent`.
pub fn check(sent: &Value, converted: &Value, api_version: &str) -> Result<(), Breakdown> {
    let bad = |why: String| Err(Breakdown::BadAnswer(why));
    if converted["apiVersion"] != api_version {
        return bad("the object's `apiVersion` is not the one that was asked for".to_owned());
    }
    for path in
        ["kind", "metadata.name", "metadata.namespace", "metadata.uid"].map(FieldPath::dotted)
    {
        let [was, now] =
            [sent, converted].map(|object| path.find_in(object).map(text_of).unwrap_or_default());
        if was != now {
            return bad(format!("the object's `{path}` is not the one that was sent"));
        }
    }
    let [labels, annotations] = ["labels", "annotations"].map(|key| &converted["metadata"][key]);
    let mut entries = [labels, annotations].into_iter().filter_map(Value::as_object).flatten();
    if entries.any(|(_, value)| value.is_null())
        || !is_metadata(&json!({ "labels": labels, "annotations": annotations }))
    {
        return bad("a label or an annotation is invalid".to_owned());
    }
    Ok(())
}

/// Of the answer's metadata, only the labels and the annotations count. It is pruned, and neither
/// defaulted nor validated.
pub fn accepted(original: &Value, mut converted: Value, to: &Version) -> Value {
    let mut metadata = Value::Object(original["metadata"].as_object().cloned().unwrap_or_default());
    for key in ["labels", "annotations"] {
        let entries = Some(converted["metadata"][key].take())
            .filter(|map| map.as_object().is_some_and(|map| !map.is_empty()));
        FieldPath::dotted(key).set(&mut metadata, entries);
    }
    converted["metadata"] = metadata;
    canonical_numbers(&mut converted);
    prune_resource(&mut converted, &to.schema);
    drop_stray_nulls(&mut converted, &to.schema);
    converted
}
