//! Tells the findings that a patch is behind, and not the Rust.

use std::mem::discriminant;

use crate::{
    diagnostic::Finding,
    inventory::{Patching, Resource},
    model::{
        crd::{Crd, Location},
        diff::Edit,
        server::Servers,
    },
    rules::{self, compat},
};

/// What one operation of a patch changed, and the faults that it brought.
pub struct Footprint<'a> {
    location: &'a Location,
    changes: Vec<Finding>,
    faults: Vec<Finding>,
}

/// The last operation first, since it has the last word.
pub fn footprints<'a>(resource: &'a Resource) -> Vec<Footprint<'a>> {
    let footprint = |Patching { location, before, after }: &'a Patching| {
        let [before, after] = [before, after].map(|document| Crd::new(document.clone(), None));
        let (known, mut faults) =
            (rules::lint(&before, Servers::Default), rules::lint(&after, Servers::Default));
        faults.retain(|fault| !known.iter().any(|it| is_same_fault(it, fault)));
        Footprint { location, changes: compat::compare(&before, &after), faults }
    };
    resource.patchings.iter().rev().map(footprint).collect()
}

pub fn behind<'a>(finding: &Finding, footprints: &[Footprint<'a>]) -> Option<&'a Location> {
    let explains_it = |it: &&Footprint| {
        it.faults.iter().any(|fault| is_same_fault(fault, finding))
            || it.changes.iter().any(|change| is_within(finding, change))
    };
    footprints.iter().find(explains_it).map(|it| it.location)
}

fn is_same_fault(one: &Finding, other: &Finding) -> bool {
    (one.rule, &one.version, &one.path, &one.what)
        == (other.rule, &other.version, &other.path, &other.what)
}

fn is_within(finding: &Finding, change: &Finding) -> bool {
    let (Some(path), Some(patched)) = (&finding.path, &change.path) else { return false };
    if finding.version != change.version {
        return false;
    }
    match (finding.edit.as_deref(), change.edit.as_deref()) {
        (_, Some(Edit::FieldAdded { .. } | Edit::RequiredFieldAdded)) => path.starts_with(patched),
        (_, None) => path == patched && finding.at_a_release.unwrap_or(finding.rule) == change.rule,
        // The Rust may well make such an edit to a field of which a patch changes something else.
        (
            Some(
                own @ (Edit::Description
                | Edit::Type { .. }
                | Edit::FieldAdded { .. }
                | Edit::FieldRemoved { .. }),
            ),
            Some(edit),
        ) => path == patched && discriminant(own) == discriminant(edit),
        (_, Some(edit)) => path == patched && *edit != Edit::Description,
    }
}
