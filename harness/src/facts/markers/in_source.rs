//! Markers in the types that a CRD is made of, and in their helpers.

use std::{collections::HashSet, ops::Range, sync::Arc};

use super::{
    Fit, Holder, Marker, Sources, UnjudgedMarker,
    edits::{self, Edits},
    links::{self, Link},
    subjects::{self, Subject},
};
use crate::{
    config::workaround::{KnownWorkaround, Removal, Show},
    diagnostic::Suggestion,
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
            let cites = |text: &str| {
                finder
                    .links_in(&subject, text)
                    .iter()
                    .any(|link| marker.upstream.contains(&link.url))
            };
            let leaks_into_docs =
                subject.site.comments().iter().any(|own| own.is_doc && cites(&own.text));
            let link_out_of_docs =
                leaks_into_docs.then(|| edits::link_out_of_docs(&subject, &cites)).flatten();
            let edits = Edits { link_out_of_docs, ..marker.edits };
            all.push(Marker { leaks_into_docs, edits, places: subject.places.clone(), ..marker });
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
                let edits = Edits {
                    removal: self.removal(subject, Some(attr), entry),
                    link: marker
                        .missing_link
                        .as_ref()
                        .and_then(|own| edits::link(subject, attr, own)),
                    link_out_of_docs: None,
                };
                markers.push(Marker { removable: subject.removable(attr), edits, ..marker });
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
        let links: Vec<Link> = subject
            .comments
            .iter()
            .flat_map(|comment| self.links_in(subject, &comment.text))
            .collect();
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
        let links = self.links_in(subject, &comment.text);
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
        // A helper's comment does not say which attribute it is about, and nor does one among several.
        let suspects = Vec::from_iter(subject.suspects());
        if subject.site.comments().contains(comment)
            && suspects.len() <= 1
            && !subject.has_own_schema
        {
            marker.edits.removal = self.removal(subject, suspects.first().copied(), entry);
        }
        if !has_links {
            marker.missing_link =
                Some("// WORKAROUND: <the issue's link> until <crate> <version>".to_owned());
        }
        Some(marker)
    }

    fn removal(
        &self,
        subject: &Subject,
        attr: Option<&Attr>,
        entry: Option<&KnownWorkaround>,
    ) -> Option<Suggestion> {
        let is_its_own = |text: &str| {
            let links = self.links_in(subject, text);
            let others = subject
                .attrs
                .active()
                .filter(|other| attr.is_some_and(|own| own.start != other.start));
            let explains_another = others
                .filter_map(|other| self.entry_for(subject, &other.text()))
                .any(|other| other.is_cited_by(&links));
            match entry {
                _ if explains_another => false,
                Some(entry) if !links.is_empty() => entry.is_cited_by(&links),
                _ => {
                    links::is_explicit(text)
                        || links.iter().any(|own| own.upstream_crate().is_some())
                }
            }
        };
        match entry.map_or(Removal::All, |entry| entry.remove) {
            Removal::All => edits::removal(subject, attr, &is_its_own),
            Removal::Comment => edits::removal(subject, None, &is_its_own),
            Removal::Nothing => None,
        }
    }

    /// The links that may be about a workaround, as against documentation.
    fn links_in(&self, subject: &Subject, comment: &str) -> Vec<Link> {
        let mut links = self.sources.links_in(comment, subject.package());
        if !links::is_explicit(comment) {
            links.retain(|link| link.is_to_an_issue() || link.upstream_crate().is_some());
        }
        links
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
        (attr.tool == "schemars").then(|| (file.clone(), file.bytes_of(attr)))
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
