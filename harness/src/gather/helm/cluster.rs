//! The cluster that a release leaves, as a chart's templates see it.
//!
//! `helm template` knows no cluster, so the calls that ask about one go to templates of ours.

use base64::{Engine, engine::general_purpose::STANDARD};
use serde_json::{Value, json};

use super::output::Rendering;
use crate::{
    codec::{documents::CRD_KIND, go_template},
    model::crd::text_of,
};

pub const RELEASE: &str = "release-name";
pub const NAMESPACE: &str = "default";

/// Kubernetes serves the stable versions of these, and no others by default. `v1` stands for the
/// core group. Helm's own list has no kinds, and has versions that are long gone.
const BUILT_IN_GROUPS: &str = "v1 apps autoscaling batch extensions policy \
    admissionregistration.k8s.io apiextensions.k8s.io apiregistration.k8s.io authentication.k8s.io \
    authorization.k8s.io certificates.k8s.io coordination.k8s.io discovery.k8s.io events.k8s.io \
    flowcontrol.apiserver.k8s.io networking.k8s.io node.k8s.io rbac.authorization.k8s.io \
    resource.k8s.io scheduling.k8s.io storage.k8s.io";

/// What a cluster has beside Kubernetes and the release.
#[derive(Clone, Copy, PartialEq)]
pub enum Surroundings {
    Empty,
    /// Every other object and API that the chart asks for.
    Crowded,
}

pub struct Cluster<'a> {
    /// `None` before the first install.
    pub release: Option<&'a Rendering>,
    pub surroundings: Surroundings,
}

/// Any file may be a template, since `tpl` renders values and the text of files.
pub fn with_calls_answered(bytes: &[u8]) -> Vec<u8> {
    go_template::reroute(bytes, |function| match function {
        b"lookup" => Some("include `crd-check.lookup` | fromJson"),
        _ if function.ends_with(b".APIVersions.Has") => Some("include `crd-check.has` | eq `true`"),
        _ => None,
    })
}

impl Cluster<'_> {
    /// Each as `GROUP/VERSION` and as `GROUP/VERSION/KIND`.
    pub fn apis(&self) -> Vec<String> {
        let mut apis = Vec::new();
        for crd in self.release.iter().flat_map(|release| release.crds.values()).map(|own| &own.crd)
        {
            for version in crd.versions.iter().filter(|version| version.served) {
                let api = format!("{}/{}", crd.group(), version.name);
                apis.extend([format!("{api}/{}", crd.kind()), api]);
            }
        }
        apis
    }

    /// The files to add to a chart. Each object has its own, since Helm limits a file's size.
    pub fn templates(&self) -> Vec<(String, String)> {
        let objects = self.objects();
        let index = objects.iter().map(|object| {
            json!({
                "apiVersion": text_of(&object["apiVersion"]),
                "kind": text_of(&object["kind"]),
                "namespace": text_of(&object["metadata"]["namespace"]),
                "name": text_of(&object["metadata"]["name"]),
            })
        });
        let state = json!({
            "objects": Vec::from_iter(index),
            "apis": self.apis(),
            "builtInGroups": Vec::from_iter(BUILT_IN_GROUPS.split(' ')),
            "isCrowded": self.surroundings == Surroundings::Crowded,
        });
        // Helm renders the deepest template first.
        let first = format!("templates/{}crd-check.yaml", "z/".repeat(32));
        let answers = include_str!("cluster.tpl").to_owned() + &define("cluster", &state);
        let objects = objects.iter().enumerate().map(|(number, object)| {
            let name = format!("object.{number}");
            (format!("templates/_crd-check.{name}.tpl"), define(&name, object))
        });
        objects.chain([(first, answers)]).collect()
    }

    fn objects(&self) -> Vec<Value> {
        let Some(release) = self.release else { return Vec::new() };
        let crds = release.crds.values().map(|placed| {
            stored(placed.crd.document.clone(), placed.place.placement.is_part_of_the_release())
        });
        let others = release.others.iter().map(|object| {
            stored(object.clone(), object["metadata"]["annotations"]["helm.sh/hook"].is_null())
        });
        crds.chain(others).collect()
    }
}

/// With what Helm and the server add, as far as templates look for it.
fn stored(mut object: Value, is_owned_by_helm: bool) -> Value {
    let mut added = json!({});
    if is_owned_by_helm {
        added["metadata"] = json!({
            "labels": { "app.kubernetes.io/managed-by": "Helm" },
            "annotations": {
                "meta.helm.sh/release-name": RELEASE,
                "meta.helm.sh/release-namespace": NAMESPACE,
            },
        });
    }
    if object["kind"] == CRD_KIND {
        added["status"] = json!({ "conditions": [{ "type": "Established", "status": "True" }] });
    }
    for (key, text) in object["stringData"].as_object().into_iter().flatten() {
        added["data"][key] = STANDARD.encode(text_of(text)).into();
    }
    json_patch::merge(&mut object, &added);
    object
}

/// In base64, so that no text of the user's is taken for an action.
fn define(name: &str, value: &Value) -> String {
    let encoded = STANDARD.encode(value.to_string());
    format!(r#"{{{{ define "crd-check.{name}" }}}}{{{{ b64dec "{encoded}" }}}}{{{{ end }}}}"#)
}
