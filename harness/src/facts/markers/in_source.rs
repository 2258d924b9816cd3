//! Markers in the types that a CRD is made of, and in their helpers.

use std::{collections::HashSet, ops::Range, sync::Arc};

use super::{
    Fit, Holder, Marker, Sources, UnjudgedMarker,
    links::{self, Link},
    subjects::{self, Subject},
};
use crate::{
    config::workaround::{KnownWorkaround, Show},
    gather::source::{Attr, Comment, File},
    model::crd::Location,
};

/// Attributes that often work around something, and far more often are permanent and right.
const SUSPECTS: [&str; 4] = ["schema_with", "with", "extend", "deny_unknown_fields"];

const OWN_SCHEMA: &str = "impl JsonSchema";

pub(super) fn find(sources: &Sources) -> Vec<Marker> {
    let finder = MarkerFinder { sources };
    let mut all = Vec::new();
    // A helper's comment may explain many fields, and is one marker.
    let mut seen_comments = HashSet::new();
    for subject in subjects::all(sources) {
        let mut markers = finder.attribute_markers(&subject);
        let is_explained = markers.iter().any(|marker| marker.show != Show::Cited);
        for comment in &subject.comments {
            if seen_comments.insert(comment.location().to_string()) && !is_explained {
                markers.extend(finder.comment_marker(&subject, comment));
            }
        }
        for marker in markers {
            let leaks_into_docs = finder.leaks_into_docs(&subject, &marker);
            all.push(Marker { leaks_into_docs, places: subject.places.clone(), ..marker });
        }
    }
    all
}

struct MarkerFinder<'a> {
    sources: &'a Sources<'a>,
}

impl<'a> MarkerFinder<'a> {
    fn attribute_markers(&self, subject: &Subject<'a>) -> Vec<Marker> {
        let mut markers = Vec::new();
        for attr in
            subject.attrs.active().filter(|attr| attr.tool != "derive" && attr.tool != "kube")
        {
            let entry = self.entry_for(subject, &attr.text());
            if entry.is_some() || is_suspect(attr) {
                let location = subject.site.file.locate_between(attr.start, attr.end);
                let marker = self.code_marker(subject, location, attr.text(), entry);
                markers.push(Marker { removable: subject.removable(attr), ..marker });
            }
        }
        if subject.has_own_schema {
            let entry = self.entry_for(subject, OWN_SCHEMA);
            markers.push(self.code_marker(
                subject,
                subject.site.location(),
                OWN_SCHEMA.to_owned(),
                entry,
            ));
        }
        markers
    }

    fn entry_for(&self, subject: &Subject, text: &str) -> Option<&'a KnownWorkaround> {
        self.sources
            .entries()
            .find(|entry| subject.shapes.contains(&entry.shape) && entry.is_marked_by(text))
    }

    /// An attribute, or a hand-written schema.
    fn code_marker(
        &self,
        subject: &Subject,
        location: Location,
        text: String,
        entry: Option<&KnownWorkaround>,
    ) -> Marker {
        let links: Vec<Link> =
            subject.comments.iter().flat_map(|comment| self.links_of(subject, comment)).collect();
        let comments: String =
            subject.comments.iter().map(|comment| format!("{}\n", comment.text)).collect();
        let (show, fit) = match entry {
            None => (Show::Cited, Fit::Loose),
            Some(entry) if entry.is_cited_by(&links) && entry.show == Show::Cited => {
                (Show::Always, Fit::Whole)
            }
            Some(entry) if entry.is_cited_by(&links) => (entry.show, Fit::Whole),
            Some(entry) if entry.show == Show::Cited => (Show::Cited, Fit::Loose),
            // Whoever wrote the entry knows what the attribute is for in this project.
            Some(entry) if self.sources.is_own(entry) => (entry.show, Fit::Whole),
            Some(entry) => (entry.show, Fit::Uncited),
        };
        let has_links = !links.is_empty();
        let (package, judged_by) = (subject.package(), entry.map(|entry| (entry, fit)));
        let mut marker = self.sources.marker(UnjudgedMarker {
            location,
            text,
            entry: judged_by,
            comments: &comments,
            links,
            package,
        });
        marker.show = show;
        if !has_links
            && let Some(entry) = entry.filter(|entry| self.sources.may_speak(entry, fit, package))
        {
            marker.missing_link =
                entry.links.first().map(|link| format!("// Workaround for {link}"));
        }
        marker
    }

    fn comment_marker(&self, subject: &Subject, comment: &Comment) -> Option<Marker> {
        let links = self.links_of(subject, comment);
        let cited = self.sources.entries().filter(|entry| entry.is_cited_by(&links));
        let entry = cited.min_by_key(|entry| !subject.shapes.contains(&entry.shape));
        let is_explicit = links::is_explicit(&comment.text);
        let blames_a_generator = links.iter().any(|link| link.upstream_crate().is_some());
        if entry.is_none()
            && !is_explicit
            && !(blames_a_generator && links::admits_to_a_workaround(&comment.text))
        {
            return None;
        }
        let has_links = !links.is_empty();
        let mut marker = self.sources.marker(UnjudgedMarker {
            location: comment.location(),
            text: if is_explicit { "WORKAROUND comment" } else { "comment" }.to_owned(),
            entry: entry.map(|entry| (entry, subject.fit_of_a_comment(entry))),
            comments: &comment.text,
            links,
            package: subject.package(),
        });
        marker.state = marker.state.as_remark();
        marker.removable = subject.suspects().find_map(|attr| subject.removable(attr));
        if !has_links {
            marker.missing_link =
                Some("// WORKAROUND: <the issue's link> until <crate> <version>".to_owned());
        }
        Some(marker)
    }

    /// The comments that may be about a workaround, as against documentation.
    fn links_of(&self, subject: &Subject, comment: &Comment) -> Vec<Link> {
        let mut links = self.sources.links_in(&comment.text, subject.package());
        if !links::is_explicit(&comment.text) {
            links.retain(|link| link.is_to_an_issue() || link.upstream_crate().is_some());
        }
        links
    }

    fn leaks_into_docs(&self, subject: &Subject, marker: &Marker) -> bool {
        let docs = subject.site.comments().iter().filter(|comment| comment.is_doc);
        docs.flat_map(|comment| self.links_of(subject, comment))
            .any(|link| marker.upstream.contains(&link.url))
    }
}

impl Subject<'_> {
    fn package(&self) -> Holder<'_> {
        let krate = self.owner.krate;
        Holder {
            name: &krate.target.package,
            version: &krate.target.version,
            is_member: !krate.is_dependency(),
        }
    }

    fn suspects(&self) -> impl Iterator<Item = &Attr> {
        self.attrs.active().filter(|attr| is_suspect(attr))
    }

    /// Only what schemars alone reads can be taken out with no change to the program.
    fn removable(&self, attr: &Attr) -> Option<(Arc<File>, Range<usize>)> {
        let file = &self.site.file;
        (attr.tool == "schemars")
            .then(|| (file.clone(), file.offset(attr.start)..file.offset(attr.end)))
    }

    /// A comment that cites the entry's issue may be left over from its attribute, or explain
    /// another way around it.
    fn fit_of_a_comment(&self, entry: &KnownWorkaround) -> Fit {
        let has_another_way = self.has_own_schema || self.suspects().next().is_some();
        if self.shapes.contains(&entry.shape) && (entry.marker.is_empty() || !has_another_way) {
            Fit::Whole
        } else {
            Fit::Loose
        }
    }
}

fn is_suspect(attr: &Attr) -> bool {
    SUSPECTS.contains(&attr.key.as_str())
}
