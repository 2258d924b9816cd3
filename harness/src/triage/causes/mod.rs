//! Finds the Rust item behind each finding.
//!
//! We have no copy of the source as it was, so we go by evidence: an edit to an item shows wherever
//! that item is used. The cause is the likeliest item on the trail that no other place clears.

mod hidden;
mod naming;
mod patched;
mod suspects;
mod trail;

use std::collections::{HashMap, HashSet};

use naming::Namer;
use suspects::Suspect;
use trail::{Link, Place, Trails};

use super::{RustItem, Triaged};
use crate::{
    diagnostic::{Finding, Group},
    gather::{Gathered, cargo::lockfile::Lockfile},
    inventory::{Inventory, Resource, RustType},
    model::diff::Edit,
};

/// Gives each finding about a CRD its cause, and its line if it has none yet.
pub fn find(
    findings: Vec<Finding>,
    inventory: &Inventory,
    Gathered { lockfile, index, .. }: &Gathered,
    at_the_baseline: Option<&Lockfile>,
) -> Vec<Triaged> {
    if findings.iter().all(|finding| finding.crd.is_none()) {
        return findings.into_iter().map(Triaged::from).collect();
    }
    let trails = Trails::of(inventory);
    let namer = Namer { trails: &trails, lockfile, at_the_baseline };
    let evidence = Evidence::of(&findings, inventory, &trails);
    let behind_a_schema = |finding: &Finding| {
        let resource =
            inventory.get(finding.crd.as_deref().filter(|_| finding.rule.group == Group::Skew)?)?;
        hidden::item_at(finding.path.as_ref()?, type_behind(finding, resource)?, index, &namer)
    };
    let cause_of =
        |finding| behind_a_schema(finding).or_else(|| evidence.cause_of(finding, &namer));
    let causes = Vec::from_iter(findings.iter().map(cause_of));

    let mut patches = HashMap::new();
    let mut with_its_place = |mut finding: Finding, cause: Option<RustItem>| {
        let Some(resource) = finding.crd.as_deref().and_then(|name| inventory.get(name)) else {
            return Triaged::from(finding);
        };
        let operations =
            patches.entry(&resource.crd.name).or_insert_with(|| patched::operations(resource));
        if let Some(operation) = operations.iter().find(|operation| operation.explains(&finding)) {
            finding.location.get_or_insert_with(|| operation.location.clone());
            return Triaged::from(finding);
        }
        if finding.location.is_none() {
            let of_the_type = type_behind(&finding, resource).map(|rust| &rust.name.location);
            finding.location = cause.as_ref().map(|cause| &cause.location).or(of_the_type).cloned();
        }
        Triaged { finding, cause: cause.map(Box::new), waiver: None }
    };
    findings
        .into_iter()
        .zip(causes)
        .map(|(finding, cause)| with_its_place(finding, cause))
        .collect()
}

fn type_behind<'a>(finding: &Finding, resource: &'a Resource) -> Option<&'a RustType<'a>> {
    finding
        .version
        .as_deref()
        .and_then(|version| resource.type_of(version))
        .or(resource.types.first())
}

/// Findings that speak of one comparison, or of one fault. An item shows in each series apart.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Series {
    Baseline,
    Rule(&'static str),
}

impl Series {
    fn of(finding: &Finding) -> Self {
        if finding.rule.group == Group::Compat {
            Self::Baseline
        } else {
            Self::Rule(finding.rule.id)
        }
    }
}

struct Evidence<'a> {
    inventory: &'a Inventory<'a>,
    trails: &'a Trails<'a>,
    findings: HashMap<(Series, Place<'a>), Vec<&'a Finding>>,
    /// CRDs that may have nothing to be compared with, so that their silence says nothing.
    incomparable: HashSet<&'a str>,
}

impl<'a> Evidence<'a> {
    fn of(all: &'a [Finding], inventory: &'a Inventory<'a>, trails: &'a Trails<'a>) -> Self {
        let mut findings: HashMap<_, Vec<_>> = HashMap::new();
        let mut incomparable: HashSet<_> =
            inventory.unfinished.iter().map(String::as_str).collect();
        for finding in all {
            if let Some(place) = place_of(finding) {
                findings.entry((Series::of(finding), place)).or_default().push(finding);
            }
            let is_about_the_whole = finding.edit().is_none()
                && (finding.is_a_change() || finding.rule.group == Group::Snapshot);
            if is_about_the_whole {
                incomparable.extend(finding.crd.as_deref());
            }
        }
        Self { inventory, trails, findings, incomparable }
    }

    fn cause_of(&self, finding: &'a Finding, namer: &Namer<'a>) -> Option<RustItem> {
        if finding.object.is_some() || matches!(finding.rule.group, Group::Config | Group::Chart) {
            return None;
        }
        let finding = self.source_of(finding).unwrap_or(finding);
        let suspects =
            place_of(finding).map(|place| (suspects::of(finding, &place, self.trails), place));
        let Some((suspects, place)) = suspects.filter(|(suspects, _)| !suspects.is_empty()) else {
            return namer.written(self.spec_of(finding)?, None);
        };
        namer.item(
            suspects
                .iter()
                .find(|suspect| !self.clears(suspect, finding, &place))
                .unwrap_or(&suspects[0]),
        )
    }

    /// The finding that this one follows from. A renamed field's new name is an item of its own.
    fn source_of(&self, finding: &'a Finding) -> Option<&'a Finding> {
        if matches!(finding.edit()?, Edit::FieldAdded { .. } | Edit::RequiredFieldAdded) {
            return None;
        }
        let place =
            Place::new(finding.crd.as_deref()?, finding.version.as_deref()?, finding.follows()?);
        self.findings
            .get(&(Series::of(finding), place))?
            .iter()
            .copied()
            .find(|finding| finding.follows().is_none())
    }

    /// The struct that derives the resource.
    fn spec_of(&self, finding: &Finding) -> Option<Link<'a>> {
        let resource = self.inventory.get(finding.crd.as_deref()?)?;
        let rust = type_behind(finding, resource)?;
        rust.layout.types.first().map(|(_, spec)| Link::Type(*spec))
    }

    /// Whether the suspect is used somewhere else that shows nothing of the kind.
    fn clears(&self, suspect: &Suspect<'a>, finding: &Finding, place: &Place<'a>) -> bool {
        let below = &place.path.steps()[suspect.place.path.steps().len()..];
        let is_comparable = |elsewhere: &&Place| {
            finding.edit().is_none() || !self.incomparable.contains(elsewhere.crd)
        };
        self.trails.uses(suspect.link).filter(is_comparable).any(|elsewhere| {
            let twin = Place {
                path: elsewhere.path.steps().iter().chain(below).cloned().collect(),
                ..*elsewhere
            };
            !self.may_show(&twin, suspect, finding)
        })
    }

    fn may_show(&self, twin: &Place<'a>, suspect: &Suspect<'a>, finding: &Finding) -> bool {
        let found = |at: &Place<'a>| {
            self.findings.get(&(Series::of(finding), at.clone())).into_iter().flatten()
        };
        if found(twin).next().is_some() {
            return true;
        }
        let Some(edit) = finding.edit() else {
            // Some rules spare `status`.
            return twin.path.is_under("status");
        };
        let has_own_docs =
            |link: &Link| link.has_key() && link.site().is_some_and(|site| site.has_docs());
        let is_hidden = *edit == Edit::Description
            && !suspect.link.has_key()
            && self.trails.at(twin).iter().any(has_own_docs);
        let hides_what_is_below = |finding: &&Finding| {
            matches!(
                finding.edit(),
                Some(
                    Edit::FieldAdded { .. }
                        | Edit::RequiredFieldAdded
                        | Edit::Type { .. }
                        | Edit::Junctors { .. }
                )
            )
        };
        is_hidden || twin.ancestors().any(|at| found(&at).any(hides_what_is_below))
    }
}

fn place_of(finding: &Finding) -> Option<Place<'_>> {
    Some(Place::new(finding.crd.as_deref()?, finding.version.as_deref()?, finding.path.as_ref()?))
}
