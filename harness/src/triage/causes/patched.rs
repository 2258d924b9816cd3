//! Tells the findings that a patch is behind, and not the Rust.

use std::mem::discriminant;

use serde_json::Value;

use crate::{
    diagnostic::{Finding, Group, Witness},
    inventory::{Patching, Resource},
    model::{
        crd::{Crd, FieldPath, Location, Step, Version},
        diff::{self, CrdChange, Edit},
        server::Server,
    },
    rules::compat::rule_for,
};

/// What one operation of a patch did to a CRD.
pub struct Operation<'a> {
    pub location: &'a Location,
    before: Crd,
    after: Crd,
    changes: Vec<CrdChange>,
}

/// The last one first, since it has the last word.
pub fn operations<'a>(resource: &'a Resource) -> Vec<Operation<'a>> {
    let operation = |Patching { location, before, after }: &'a Patching| {
        let [before, after] = [before, after].map(|document| Crd::new(document.clone(), None));
        Operation { location, changes: diff::between(&before, &after), before, after }
    };
    resource.patchings.iter().rev().map(operation).collect()
}

impl Operation<'_> {
    pub fn explains(&self, finding: &Finding) -> bool {
        let Some(path) = &finding.path else { return false };
        let mut in_its_version =
            self.changes.iter().filter(|change| change.version == finding.version);
        if in_its_version
            .clone()
            .any(|change| adds_a_field(change) && path.starts_with(change.path()))
        {
            return true;
        }
        match (finding.change(), &finding.witness) {
            (Some(found), _) => in_its_version.any(|own| may_be_the_same(own, found)),
            (None, Some(witness)) => self.treats_differently(witness, finding.version.as_deref()),
            (None, None) => self.rewrites(finding.version.as_deref(), path, finding.rule.group),
        }
    }

    /// Whether the server does something else with the witness because of this operation.
    fn treats_differently(
        &self,
        Witness { object, place, .. }: &Witness,
        version: Option<&str>,
    ) -> bool {
        let at_the_place = |version: &Version| {
            let mut verdict = Server::default().admit(object, version, None);
            verdict.violations.retain(|violation| place.starts_with(&violation.path));
            (verdict.violations, place.find_in(&verdict.stored).cloned())
        };
        let [before, after] =
            [&self.before, &self.after].map(|crd| crd.version(version?).map(at_the_place));
        before != after
    }

    /// Whether the operation changes what the CRD itself says at that place. The documents are compared as
    /// they are written, since a misspelled keyword is in no schema.
    fn rewrites(&self, version: Option<&str>, path: &FieldPath, group: Group) -> bool {
        let [before, after] = [&self.before, &self.after].map(|crd| {
            let Some(version) = version else {
                let metadata =
                    (group == Group::Validity).then(|| own_keys(&crd.document["metadata"]));
                return (own_keys(&crd.document["spec"]), metadata);
            };
            let entry = crd.written_version(version);
            let node =
                path.steps().iter().fold(&entry["schema"]["openAPIV3Schema"], |node, step| {
                    match step {
                        Step::Field(name) => &node["properties"][name],
                        Step::Items | Step::Index(_) => &node["items"],
                        Step::Values | Step::Key(_) => &node["additionalProperties"],
                    }
                });
            (own_keys(node), path.is_root().then(|| own_keys(entry)))
        });
        before != after
    }
}

/// Without its description, and without the nodes below it.
fn own_keys(node: &Value) -> Vec<(&String, &Value)> {
    let is_own = |(key, value): &(&String, &Value)| match key.as_str() {
        "description" | "properties" | "schema" | "versions" => false,
        "items" | "additionalProperties" => !value.is_object(),
        _ => true,
    };
    node.as_object().into_iter().flatten().filter(is_own).collect()
}

fn adds_a_field(change: &CrdChange) -> bool {
    matches!(change.schema_edit(), Some(Edit::FieldAdded { .. } | Edit::RequiredFieldAdded))
}

/// A change since the baseline starts from another state than the patch does, so its values differ.
fn may_be_the_same(patched: &CrdChange, found: &CrdChange) -> bool {
    if patched.path() != found.path() {
        return false;
    }
    match (patched.schema_edit(), found.schema_edit()) {
        // The Rust may well make such an edit to a field of which a patch changes something else.
        (
            Some(own),
            Some(
                edit @ (Edit::Description
                | Edit::Type { .. }
                | Edit::FieldAdded { .. }
                | Edit::FieldRemoved { .. }),
            ),
        ) => discriminant(own) == discriminant(edit),
        (Some(own), Some(_)) => *own != Edit::Description,
        _ => rule_for(&patched.edit) == rule_for(&found.edit),
    }
}
