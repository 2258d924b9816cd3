//! What the notes call a CRD. Users know it by its kind.

use std::collections::{BTreeMap, BTreeSet};

use super::{and, codes};
use crate::{
    codec::markdown::{code, escape},
    report::{Listed, Report},
    support::grouping::group,
};

pub struct Kinds<'a> {
    /// By CRD, for those whose kind no other has.
    unique: BTreeMap<&'a str, &'a str>,
    /// The CRDs of both releases, with the number of versions that both serve.
    lasting: BTreeMap<&'a str, usize>,
}

impl<'a> Kinds<'a> {
    pub fn of(Report { crds, old_crds, .. }: &'a Report) -> Self {
        let by_name = |crds: &'a [Listed]| crds.iter().map(|crd| (crd.name.as_str(), crd));
        let old = BTreeMap::from_iter(by_name(old_crds));
        let all = BTreeMap::from_iter(by_name(old_crds).chain(by_name(crds)));
        let by_kind = group(all.into_iter().map(|(name, crd)| (crd.kind.as_str(), name)));
        let unique =
            by_kind.into_iter().filter(|(kind, names)| !kind.is_empty() && names.len() == 1);
        let lasting = by_name(crds).filter_map(|(name, new)| {
            Some((
                name,
                old.get(name)?.served.iter().filter(|own| new.served.contains(own)).count(),
            ))
        });
        Self {
            unique: unique.map(|(kind, names)| (names[0], kind)).collect(),
            lasting: lasting.collect(),
        }
    }

    pub fn name(&self, crd: &str) -> String {
        self.unique.get(crd).map_or_else(|| code(crd), |kind| escape(kind))
    }

    /// With the versions, if there are others in which the change is not.
    pub fn in_versions(&self, crd: &str, versions: &BTreeSet<&str>) -> String {
        let is_in_only_some =
            (1..self.lasting.get(crd).copied().unwrap_or(0)).contains(&versions.len());
        let versions = versions.iter().filter(|_| is_in_only_some).map(|own| escape(own));
        format!("{} {}", self.name(crd), Vec::from_iter(versions).join("/")).trim_end().to_owned()
    }

    /// As in "Kiln and Oven objects", or just "objects" if no kind is spared.
    pub fn objects(&self, crds: &BTreeSet<&str>) -> String {
        if self.lasting.keys().eq(crds) {
            return "objects".to_owned();
        }
        format!("{} objects", and(crds.iter().map(|crd| self.name(crd))))
    }

    /// Helm and kubectl name the CRD itself, so a step for them does too, unless there are many.
    pub fn definitions(&self, crds: &BTreeSet<&str>) -> String {
        match crds.len() {
            ..=2 => codes(crds),
            _ if !self.lasting.is_empty() && self.lasting.keys().all(|crd| crds.contains(crd)) => {
                "this release's CRDs".to_owned()
            }
            _ => format!("the CRDs of {}", and(crds.iter().map(|crd| self.name(crd)))),
        }
    }
}
