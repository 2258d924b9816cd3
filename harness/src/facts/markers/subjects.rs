//! The types and fields that the CRDs are made of, each once, with the comments that explain it.

use std::collections::{HashMap, HashSet};

use super::{Sources, Use, catalog};
use crate::{
    config::workaround::Shape,
    gather::source::{Attrs, Comment, Index, ItemRef, RustLayout, Site, Slot},
    model::crd::FieldPath,
};

/// Attributes whose value names a helper function.
const NAMES_A_HELPER: [&str; 4] = ["schema_with", "default", "transform", "deserialize_with"];

/// A type or a field.
pub struct Subject<'a> {
    pub owner: ItemRef<'a>,
    pub site: &'a Site,
    pub attrs: &'a Attrs,
    pub shapes: Vec<Shape>,
    /// The subject's own comments, and those of its flattened field, its helpers and its impl of `JsonSchema`.
    pub comments: Vec<&'a Comment>,
    pub has_own_schema: bool,
    /// None where a macro hides which CRD it is part of.
    pub places: Vec<Use>,
}

pub(super) fn all<'a>(sources: &Sources<'a>) -> Vec<Subject<'a>> {
    let mut collector =
        Collector { index: sources.index, seen: HashMap::new(), subjects: Vec::new() };
    let mut opaque_packages = HashSet::new();
    for resource in &sources.inventory.resources {
        for rust in &resource.types {
            let version = rust.versions.first().map(|version| (&resource.crd.name, version));
            collector.add(&rust.layout, version);
            if rust.layout.types.is_empty() {
                opaque_packages.insert(&rust.name.package);
            }
        }
    }
    // Where a macro hides what a CRD is made of, any type with a schema may be part of it.
    for krate in sources.index.crates() {
        if !opaque_packages.contains(&krate.target.package) {
            continue;
        }
        for it in krate.item_refs() {
            if it.is_compiled() && it.item.attrs.has("derive", "JsonSchema") {
                collector.add(&RustLayout::of_type(sources.index, it), None);
            }
        }
    }
    collector.subjects
}

struct Collector<'a> {
    index: &'a Index,
    /// A type may be part of many CRDs.
    seen: HashMap<(&'a str, usize, usize), usize>,
    subjects: Vec<Subject<'a>>,
}

impl<'a> Collector<'a> {
    fn add(&mut self, layout: &RustLayout<'a>, crd_and_version: Option<(&String, &String)>) {
        let place = |path: &FieldPath| {
            let (crd, version) = crd_and_version?;
            Some(Use { crd: crd.clone(), version: version.clone(), path: path.clone() })
        };
        for (path, it) in &layout.types {
            let make = |collector: &Self| {
                collector.of_type(*it, &Vec::from_iter(layout.members_of(path, *it)))
            };
            self.subject_at(&it.item.site, make).places.extend(place(path));
        }
        for slot in &layout.slots {
            self.subject_at(&slot.member.site, |collector| collector.of_field(slot))
                .places
                .extend(place(&slot.path));
        }
    }

    fn subject_at(
        &mut self,
        site: &'a Site,
        make: impl Fn(&Self) -> Subject<'a>,
    ) -> &mut Subject<'a> {
        let position = *self.seen.entry(site.position()).or_insert(self.subjects.len());
        if position == self.subjects.len() {
            self.subjects.push(make(self));
        }
        &mut self.subjects[position]
    }

    fn of_type(&self, it: ItemRef<'a>, fields: &[&Slot<'a>]) -> Subject<'a> {
        let (site, attrs) = (&it.item.site, &it.item.attrs);
        let mut comments = Vec::from_iter(site.comments());
        if attrs.has("schemars", "deny_unknown_fields") {
            let flattened = fields.iter().filter(|slot| slot.holds_any_key());
            comments.extend(flattened.flat_map(|slot| slot.member.site.comments()));
        }
        let impls: Vec<_> = self.index.impls(it, "JsonSchema").collect();
        comments.extend(impls.iter().flat_map(|item| item.item.site.comments()));
        comments.extend(self.comments_of_helpers(it, attrs));
        let shapes = catalog::shapes_of_type(it, fields);
        Subject {
            owner: it,
            site,
            attrs,
            shapes,
            comments,
            has_own_schema: !impls.is_empty(),
            places: Vec::new(),
        }
    }

    fn of_field(&self, slot: &Slot<'a>) -> Subject<'a> {
        let (owner, site, attrs) = (slot.owner, &slot.member.site, &slot.member.attrs);
        let mut comments = Vec::from_iter(site.comments());
        comments.extend(self.comments_of_helpers(owner, attrs));
        let shapes = catalog::shapes_of_field(slot);
        Subject { owner, site, attrs, shapes, comments, has_own_schema: false, places: Vec::new() }
    }

    fn comments_of_helpers(&self, owner: ItemRef<'a>, attrs: &Attrs) -> Vec<&'a Comment> {
        let mut comments = Vec::new();
        for attr in attrs.active().filter(|attr| NAMES_A_HELPER.contains(&attr.key.as_str())) {
            if let Some(path) = &attr.value
                && let Some(helper) = self.index.function(owner, path)
            {
                comments.extend(helper.item.site.comments());
            }
        }
        comments
    }
}
