//! Finds the Rust item behind each finding.
//!
//! We have no copy of the source as it was, so we go by evidence: an edit to an item shows wherever
//! that item is used. The cause is the likeliest item on the trail that no other place clears.

mod naming;
mod patched;
mod suspects;
mod trail;

use std::collections::{HashMap, HashSet};

use naming::Namer;
use suspects::Suspect;
use trail::{Link, Place, Trails};

use crate::{
    diagnostic::{Finding, Group, RustItem},
    gather::cargo::lockfile::Lockfile,
    inventory::Inventory,
    model::diff::Edit,
};

/// Gives each finding about a CRD its cause, and its line if it has none yet.
pub fn attach(
    findings: &mut [Finding],
    inventory: &Inventory,
    lockfile: &Lockfile,
    at_the_baseline: Option<&Lockfile>,
) {
    if findings.iter().all(|finding| finding.crd.is_none()) {
        return;
    }
    let trails = Trails::of(inventory);
    let namer = Namer { trails: &trails, lockfile, at_the_baseline };
    let evidence = Evidence::of(findings, inventory, &trails);
    let causes: Vec<_> =
        findings.iter().map(|finding| evidence.cause_of(finding, &namer)).collect();
    let mut footprints = HashMap::new();
    for (finding, cause) in findings.iter_mut().zip(causes) {
        let resource = finding.crd.as_deref().and_then(|name| inventory.get(name));
        let footprints = resource.map_or(&[][..], |it| {
            footprints.entry(&it.crd.name).or_insert_with(|| patched::footprints(it))
        });
        if let Some(patch) = patched::behind(finding, footprints) {
            finding.location.get_or_insert_with(|| patch.clone());
            continue;
        }
        let rust = resource.and_then(|it| {
            finding.version.as_deref().and_then(|version| it.type_of(version)).or(it.types.first())
        });
        if finding.location.is_none() {
            finding.location =
                cause.as_ref().map(|it| &it.location).or(rust.map(|it| &it.name.location)).cloned();
        }
        finding.cause = cause.map(Box::new);
    }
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
            let is_about_the_whole = finding.edit.is_none()
                && (finding.is_a_change() || finding.rule.group == Group::Snapshot);
            if is_about_the_whole {
                incomparable.extend(finding.crd.as_deref());
            }
        }
        Self { inventory, trails, findings, incomparable }
    }

    fn cause_of(&self, finding: &'a Finding, namer: &Namer<'a>) -> Option<RustItem> {
        if finding.object.is_some() || finding.rule.group == Group::Config {
            return None;
        }
        let finding = self.source_of(finding).unwrap_or(finding);
        let suspects =
            place_of(finding).map(|place| (suspects::of(finding, &place, self.trails), place));
        let Some((suspects, place)) = suspects.filter(|(suspects, _)| !suspects.is_empty()) else {
            return namer.written(self.spec_of(finding)?, None);
        };
        namer.item(
            suspects.iter().find(|it| !self.clears(it, finding, &place)).unwrap_or(&suspects[0]),
        )
    }

    /// The finding that this one follows from. A renamed field's new name is an item of its own.
    fn source_of(&self, finding: &'a Finding) -> Option<&'a Finding> {
        if matches!(finding.edit.as_deref()?, Edit::FieldAdded { .. } | Edit::RequiredFieldAdded) {
            return None;
        }
        let place = Place::new(
            finding.crd.as_deref()?,
            finding.version.as_deref()?,
            finding.follows.as_ref()?,
        );
        self.findings
            .get(&(Series::of(finding), place))?
            .iter()
            .copied()
            .find(|it| it.follows.is_none())
    }

    /// The struct that derives the resource.
    fn spec_of(&self, finding: &Finding) -> Option<Link<'a>> {
        let resource = self.inventory.get(finding.crd.as_deref()?)?;
        let rust = finding
            .version
            .as_deref()
            .and_then(|version| resource.type_of(version))
            .or(resource.types.first())?;
        rust.layout.types.first().map(|(_, spec)| Link::Type(*spec))
    }

    /// Whether the suspect is used somewhere else that shows nothing of the kind.
    fn clears(&self, suspect: &Suspect<'a>, finding: &Finding, place: &Place<'a>) -> bool {
        let below = &place.path.steps()[suspect.place.path.steps().len()..];
        let is_comparable = |elsewhere: &&Place| {
            finding.edit.is_none() || !self.incomparable.contains(elsewhere.crd)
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
        let Some(edit) = finding.edit.as_deref() else {
            // Some rules spare `status`.
            return twin.path.is_under("status");
        };
        let has_own_docs =
            |link: &Link| link.has_key() && link.site().is_some_and(|site| site.has_docs());
        let is_hidden = *edit == Edit::Description
            && !suspect.link.has_key()
            && self.trails.at(twin).iter().any(has_own_docs);
        let hides_what_is_below = |it: &&Finding| {
            matches!(
                it.edit.as_deref(),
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
