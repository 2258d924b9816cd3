//! What `helm template` wrote.

use std::{collections::BTreeSet, path::Path};

use serde::Deserialize;
use serde_json::Value;
use walkdir::WalkDir;

use super::{
    chart::{Chart, File, MissingDependency},
    written::{self, Written},
};
use crate::{
    codec::{documents::CRD_KIND, file, yaml},
    diagnostic::{Error, Result},
    model::{
        chart::{Crds, Place, Placed, Placement},
        crd::{Crd, items_of},
    },
    support::paths,
};

/// The key under which the stand-in for a dependency says that it was rendered.
pub(super) const MISSING_DEPENDENCY: &str = "crd-check-missing-dependency";

#[derive(Default)]
pub struct Rendering {
    pub crds: Crds,
    /// The CRDs that are only text in another object, as in a ConfigMap that a job applies.
    pub carried: BTreeSet<String>,
    /// The missing dependencies that the values turn on.
    pub missing: Vec<MissingDependency>,
    /// All that the templates print.
    pub manifest: String,
    /// The templates that fail without a missing dependency, by their paths in the copy.
    pub left_out: Vec<String>,
    pub(super) others: Vec<Value>,
}

impl Rendering {
    /// Helm writes a file for each source.
    pub(super) fn read(folder: &Path, chart: &Chart) -> Result<Self> {
        let mut rendering = Self::default();
        let entries = WalkDir::new(folder).sort_by_file_name().into_iter().flatten();
        for entry in entries.filter(|entry| entry.file_type().is_file()) {
            let source = paths::label_within(folder, entry.path());
            let file = chart.file(&source);
            let bytes = file::read_bytes(entry.path())?;
            let text = yaml::decode_lossily(&bytes);
            let is_in_crds = file.as_ref().is_some_and(File::is_in_crds);
            if !is_in_crds {
                rendering.manifest.push_str(&text);
            }
            let location = file.map_or_else(|| chart.location(), |own| own.chart.locate(own.path));
            for object in objects_in(&text, &location.file)? {
                if object["kind"] != CRD_KIND {
                    rendering.add_other(object);
                    continue;
                }
                let crd = Crd::new(object, None);
                // Of two copies, the template is the one that an upgrade can harm.
                if is_in_crds && rendering.crds.contains_key(&crd.name) {
                    continue;
                }
                let placement =
                    if is_in_crds { Placement::CrdsFolder } else { Placement::of_template(&crd) };
                let place = Place { placement, source: source.clone(), location: location.clone() };
                rendering.crds.insert(crd.name.clone(), Placed { crd, place });
            }
        }
        Ok(rendering)
    }

    pub fn has_in_the_release(&self, crd: &str) -> bool {
        self.crds.get(crd).is_some_and(|own| own.place.placement.is_part_of_the_release())
    }

    /// Whether it does not have the CRD, or has it outside the release while `other` is in one.
    pub fn lacks(&self, other: &Placed) -> bool {
        if other.place.placement.is_part_of_the_release() {
            !self.has_in_the_release(&other.crd.name)
        } else {
            !self.crds.contains_key(&other.crd.name)
        }
    }

    /// Whether other values could bring this text into the release, or render it at all.
    pub fn may_hide(&self, crd: &Written) -> bool {
        match &crd.name {
            Some(name) if crd.may_be_a_template => !self.has_in_the_release(name),
            Some(name) => !self.crds.contains_key(name),
            None => true,
        }
    }

    fn add_other(&mut self, object: Value) {
        if let Ok(missing) = MissingDependency::deserialize(&object[MISSING_DEPENDENCY]) {
            self.missing.push(MissingDependency { values: object["values"].clone(), ..missing });
            return;
        }
        let texts = object["data"].as_object().into_iter().flatten();
        let texts = texts.filter_map(|(_, text)| text.as_str());
        self.carried.extend(texts.flat_map(written::names_in).flatten());
        self.others.push(object);
    }
}

fn objects_in(text: &str, file: &str) -> Result<Vec<Value>> {
    let (lines, mut objects) = (Vec::from_iter(text.lines()), Vec::new());
    for document in lines.split(|line| line.split(' ').next() == Some("---")) {
        let document = document.join("\n");
        // As in Helm, the last of two equal keys wins. So two CRDs without a `---` are only one.
        match serde_yaml::from_str::<Value>(&document) {
            Ok(list) if list["items"].is_array() => {
                objects.extend(items_of(&list["items"]).to_vec())
            }
            Ok(object) => objects.push(object),
            Err(error) if document.contains(CRD_KIND) => {
                let cause = format!("what {file} renders cannot be read: {error}");
                return Err(Error::new(cause, "check it with `helm template`"));
            }
            Err(_) => {}
        }
    }
    objects.retain(Value::is_object);
    Ok(objects)
}
