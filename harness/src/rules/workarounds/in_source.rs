//! Markers in the types that a CRD is made of, and in their helpers.

use std::collections::HashSet;

use super::{
    Found, Marker, Sources,
    catalog::{self, Entry, Shape, Show},
    links::{self, Link},
};
use crate::{
    crd::FieldPath,
    source::{Attr, Attrs, Comment, ItemRef, RustLayout, Site},
};

/// Attributes that often work around something, and far more often are permanent and right.
const SUSPECTS: [&str; 4] = ["schema_with", "with", "extend", "deny_unknown_fields"];
/// Attributes whose value names a helper function.
const NAMES_A_HELPER: [&str; 4] = ["schema_with", "default", "transform", "deserialize_with"];

pub fn find(sources: &Sources) -> Vec<Marker> {
    let mut finder = Finder { sources, seen: HashSet::new(), markers: Vec::new() };
    let types = || {
        sources.inventory.resources.iter().flat_map(|resource| resource.types.iter().map(move |rust| (resource, rust)))
    };
    for (resource, rust) in types() {
        finder.layout(&rust.layout, &|path| {
            Some((resource.crd.name.clone(), rust.versions.first()?.clone(), path.clone()))
        });
    }
    // Where a macro hides what a CRD is made of, any type with a schema in that package may be part of it.
    let opaque: HashSet<_> =
        types().filter(|(_, rust)| rust.layout.types.is_empty()).map(|(_, rust)| &rust.package).collect();
    let items = sources
        .index
        .crates
        .iter()
        .filter(|krate| opaque.contains(&krate.target.package))
        .flat_map(|krate| krate.item_refs());
    for it in items.filter(|it| it.is_compiled() && it.item.attrs.has("derive", "JsonSchema")) {
        finder.layout(&RustLayout::of_type(sources.index, it), &|_| None);
    }
    finder.markers
}

type Place = Option<(String, String, FieldPath)>;

struct Finder<'a> {
    sources: &'a Sources<'a>,
    /// The sites that were looked at, by address: a type may be part of many CRDs.
    seen: HashSet<usize>,
    markers: Vec<Marker>,
}

/// A type, a field or a helper.
struct Subject<'a> {
    owner: ItemRef<'a>,
    site: &'a Site,
    attrs: &'a Attrs,
    shapes: Vec<Shape>,
    /// Its own, and those of whatever explains it: its flattened field, its helper, its impl of `JsonSchema`.
    comments: Vec<&'a Comment>,
    has_own_schema: bool,
}

impl<'a> Finder<'a> {
    fn layout(&mut self, layout: &RustLayout<'a>, place: &dyn Fn(&FieldPath) -> Place) {
        for (path, it) in &layout.types {
            if self.is_new(&it.item.site) {
                let fields: Vec<_> = layout.members_of(path, *it).collect();
                let impls: Vec<_> = self.sources.index.impls(*it, "JsonSchema").map(|it| &it.item.site).collect();
                let is_marked = it.item.attrs.has("schemars", "deny_unknown_fields");
                let flattened =
                    fields.iter().filter(|slot| is_marked && slot.holds_any_key()).map(|slot| &slot.member.site);
                let explaining: Vec<_> = flattened.chain(impls.iter().copied()).collect();
                let subject =
                    self.subject(*it, &it.item.site, &it.item.attrs, catalog::shapes_of_type(*it, &fields), explaining);
                self.inspect(&Subject { has_own_schema: !impls.is_empty(), ..subject }, &place(path));
            }
        }
        for slot in &layout.slots {
            if self.is_new(&slot.member.site) {
                let subject = self.subject(
                    slot.owner,
                    &slot.member.site,
                    &slot.member.attrs,
                    catalog::shapes_of_field(slot),
                    Vec::new(),
                );
                self.inspect(&subject, &place(&slot.path));
            }
        }
    }

    fn is_new(&mut self, site: &Site) -> bool {
        self.seen.insert(std::ptr::from_ref(site).addr())
    }

    fn subject(
        &self,
        owner: ItemRef<'a>,
        site: &'a Site,
        attrs: &'a Attrs,
        shapes: Vec<Shape>,
        explaining: Vec<&'a Site>,
    ) -> Subject<'a> {
        let named = attrs.active().filter(|attr| NAMES_A_HELPER.contains(&attr.key.as_str()));
        let helpers =
            named.filter_map(|attr| self.sources.index.function(owner, attr.value.as_deref()?)).map(|it| &it.item.site);
        let comments = [site].into_iter().chain(explaining).chain(helpers).flat_map(Site::comments).collect();
        Subject { owner, site, attrs, shapes, comments, has_own_schema: false }
    }

    fn inspect(&mut self, subject: &Subject<'a>, place: &Place) {
        let (sources, package) = (self.sources, &subject.owner.krate.target.package);
        let links_of = |comment: &Comment| {
            let mut links = sources.links_in(&comment.text, package);
            links.retain(|link| {
                link.is_to_an_issue() || links::is_explicit(&comment.text) || link.upstream_crate().is_some()
            });
            links
        };
        let links: Vec<Link> = subject.comments.iter().flat_map(|comment| links_of(comment)).collect();
        let text: String = subject.comments.iter().map(|comment| format!("{}\n", comment.text)).collect();
        let judge = |location, marker_text, entry, links: &[Link], comments: &str| {
            let marker =
                sources.marker(Found { location, text: marker_text, entry, comments, links: links.to_vec(), package });
            let is_leak = |comment: &Comment| {
                comment.is_doc && links_of(comment).iter().any(|link| marker.upstream.contains(&link.url))
            };
            Marker { leaks_into_docs: subject.site.comments().iter().any(is_leak), place: place.clone(), ..marker }
        };
        let file = &subject.site.file;
        let removable = |attr: &Attr| {
            (attr.tool == "schemars").then(|| (file.clone(), file.offset(attr.start)..file.offset(attr.end)))
        };
        let mut explained = false;

        let attributes = subject
            .attrs
            .active()
            .filter(|attr| attr.tool != "derive" && attr.tool != "kube")
            .map(|attr| (attr.text(), Some(attr)));
        for (marker_text, attr) in
            attributes.chain(subject.has_own_schema.then(|| ("impl JsonSchema".to_owned(), None)))
        {
            let entry = sources
                .entries()
                .find(|entry| subject.shapes.contains(&entry.shape) && entry.is_marked_by(&marker_text));
            if entry.is_none() && attr.is_some_and(|attr| !SUSPECTS.contains(&attr.key.as_str())) {
                continue;
            }
            let show = match entry {
                Some(entry) if entry.show == Show::Cited && entry.is_cited_by(&links) => Show::Always,
                Some(entry) => entry.show,
                None => Show::Cited,
            };
            explained |= show != Show::Cited;
            let location =
                attr.map_or_else(|| subject.site.location(), |attr| file.locate_between(attr.start, attr.end));
            let known_link = entry.and_then(|entry| entry.links.first()).filter(|_| links.is_empty());
            let marker = judge(location, marker_text, entry, &links, &text);
            let missing_link = known_link.map(|link| format!("// Workaround for {link}"));
            self.markers.push(Marker { show, missing_link, removable: attr.and_then(removable), ..marker });
        }

        let is_taken = |comment: &Comment| self.seen.contains(&std::ptr::from_ref(comment).addr());
        let fresh: Vec<_> = subject.comments.iter().copied().filter(|comment| !is_taken(comment)).collect();
        for comment in fresh {
            self.seen.insert(std::ptr::from_ref(comment).addr());
            let (links, is_explicit) = (links_of(comment), links::is_explicit(&comment.text));
            let cited = |entry: &&Entry| entry.is_cited_by(&links);
            let entry = sources.entries().filter(cited).min_by_key(|entry| !subject.shapes.contains(&entry.shape));
            let admits = || {
                links.iter().any(|link| link.upstream_crate().is_some()) && links::admits_to_a_workaround(&comment.text)
            };
            if explained || !(entry.is_some() || is_explicit || admits()) {
                continue;
            }
            let marker_text = if is_explicit { "WORKAROUND comment" } else { "comment" };
            let mut marker = judge(comment.location(), marker_text.to_owned(), entry, &links, &comment.text);
            marker.state = marker.state.as_remark();
            marker.missing_link =
                links.is_empty().then(|| "// WORKAROUND: <the issue's link> until <crate> <version>".to_owned());
            marker.removable =
                subject.attrs.active().filter(|attr| SUSPECTS.contains(&attr.key.as_str())).find_map(removable);
            self.markers.push(marker);
        }
    }
}
