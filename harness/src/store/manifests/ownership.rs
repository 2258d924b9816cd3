//! Which values of a shipped CRD are the file's own, and so stay whatever the Rust types say.
//!
//! Those are the parts that `keep` names, the values that a Helm action decides, and all metadata
//! that we do not render and cannot show that we once did.

use serde_json::Value;
use serde_yaml::{Mapping, Value as Ordered};

use crate::{
    codec::yaml::edit::as_json,
    model::crd::{Crd, FieldPath, Step, known},
};

/// We own single entries of these, so keeping a whole one does not keep our entries out of it.
const SHARED_MAPS: [&str; 2] = ["annotations", "labels"];

pub struct Ownership<'a> {
    pub keep: &'a [FieldPath],
    /// The CRD as we rendered it before.
    pub earlier: Vec<&'a Crd>,
}

/// What we render, with the file's own values in it.
pub struct Merged {
    pub document: Ordered,
    /// The metadata that stays, and that `keep` does not account for.
    pub unclaimed: Vec<FieldPath>,
    /// Where we render a value and Helm decides the file's, unless `keep` names the place.
    pub templated: Vec<FieldPath>,
}

impl Ownership<'_> {
    pub fn merge(&self, rendered: &Ordered, shipped: &Crd) -> Merged {
        let (mut document, mut unclaimed, mut templated) = (rendered.clone(), vec![], vec![]);
        let spec = FieldPath::dotted("spec");
        take_templated(&shipped.document["spec"], &mut document["spec"], &spec, &mut templated);
        for part in self.kept_whole() {
            set(&mut document, part.steps(), part.find_in(&shipped.document));
        }
        let ours =
            Crd::new(serde_json::json!({ "metadata": as_json(&document["metadata"]) }), None);
        for (path, value) in metadata_of(&shipped.document) {
            let is_templated = known(value).is_err();
            let stays = match path.find_in(&ours.normal) {
                _ if self.was_rendered(&path, value) => false,
                // An action prints the whole map, and our entries belong beside what it prints.
                Some(Value::Object(_)) => false,
                Some(_) if is_templated => {
                    templated.push(path.clone());
                    true
                }
                Some(own) if own == value || !self.is_kept(&path) => false,
                // The file overrides our value in a map that it keeps.
                Some(_) => {
                    unclaimed.push(path.clone());
                    true
                }
                None => {
                    let is_claimed = is_templated || self.is_kept(&path);
                    if !is_claimed && path.find_in(&shipped.normal).is_some() {
                        unclaimed.push(path.clone());
                    }
                    true
                }
            };
            if stays {
                set(&mut document, path.steps(), Some(value));
            }
        }
        templated.retain(|path| !self.is_kept(path));
        Merged { document, unclaimed, templated }
    }

    /// The parts that keep us from removing a CRD that is gone.
    /// `added` has the metadata that the settings give every CRD of the file.
    pub fn foreign_parts(&self, shipped: &Crd, added: &Value) -> Vec<FieldPath> {
        let foreign = metadata_of(&shipped.normal).into_iter().filter(|(path, value)| {
            path.find_in(added) != Some(value) && !self.was_rendered(path, value)
        });
        foreign.map(|(path, _)| path).chain(self.kept_whole().cloned()).collect()
    }

    fn was_rendered(&self, path: &FieldPath, value: &Value) -> bool {
        let is_named = self.kept_whole().any(|part| path.starts_with(part));
        !is_named && self.earlier.iter().any(|crd| path.find_in(&crd.normal) == Some(value))
    }

    fn is_kept(&self, path: &FieldPath) -> bool {
        self.keep.iter().any(|part| path.starts_with(part))
    }

    fn kept_whole(&self) -> impl Iterator<Item = &FieldPath> {
        let shared = SHARED_MAPS.map(|map| FieldPath::dotted("metadata").field(map));
        self.keep.iter().filter(move |part| !shared.contains(part))
    }
}

/// Each annotation and label, and each other key of `metadata` but the name.
pub fn metadata_of(document: &Value) -> Vec<(FieldPath, &Value)> {
    let mut parts = Vec::new();
    for (key, value) in document["metadata"].as_object().into_iter().flatten() {
        let path = FieldPath::dotted("metadata").field(key);
        match value {
            _ if key == "name" => {}
            Value::Object(entries) if SHARED_MAPS.contains(&key.as_str()) => {
                parts.extend(entries.iter().map(|(name, value)| (path.field(name), value)))
            }
            _ => parts.push((path, value)),
        }
    }
    parts
}

/// Copies each value that a Helm action decides, in the parts that we render too.
fn take_templated(shipped: &Value, ours: &mut Ordered, at: &FieldPath, taken: &mut Vec<FieldPath>) {
    let fields = shipped.as_object().into_iter().flatten();
    for (key, value) in fields.filter(|(_, value)| known(value).is_err()) {
        let path = at.field(key);
        match (value, ours.get_mut(key)) {
            (Value::Array(versions), Some(Ordered::Sequence(ours))) if key == "versions" => {
                for version in versions {
                    let name = version["name"].as_str().unwrap_or_default();
                    if let Some(ours) = ours.iter_mut().find(|own| own["name"] == name) {
                        take_templated(version, ours, &path.field(name), taken);
                    }
                }
            }
            (Value::Object(_), Some(ours)) => take_templated(value, ours, &path, taken),
            (Value::Object(_), None) => {}
            _ => {
                set(ours, &[Step::Field(key.clone())], Some(value));
                taken.push(path);
            }
        }
    }
}

/// Sets or removes the value below these keys. A new key goes where k8s-openapi would write it.
pub fn set(document: &mut Ordered, steps: &[Step], value: Option<&Value>) {
    let (Some((Step::Field(key), below)), Some(fields)) =
        (steps.split_first(), document.as_mapping_mut())
    else {
        return;
    };
    if value.is_some() && !fields.contains_key(key) {
        let mut entries = Vec::from_iter(std::mem::take(fields));
        let place = entries.partition_point(|(other, _)| other.as_str() < Some(key));
        entries.insert(place, (key.as_str().into(), Mapping::new().into()));
        *fields = Mapping::from_iter(entries);
    }
    match (fields.get_mut(key), below, value) {
        (Some(_), [], None) => _ = fields.shift_remove(key),
        (Some(own), [], Some(value)) => *own = serde_yaml::to_value(value).unwrap_or_default(),
        (Some(own), ..) => set(own, below, value),
        (None, ..) => {}
    }
}
