//! Workarounds for faults in the generators. A marker is judged by the locked version, never by its
//! issue's state: an issue can be closed for years before the fix reaches the version in use.

pub mod catalog;
mod in_manifests;
mod in_source;
mod issues;
mod links;
mod subjects;
pub mod verify;

use std::{
    collections::{BTreeMap, BTreeSet},
    ops::Range,
    sync::Arc,
};

use semver::Version;

use crate::{
    config::workaround::{KnownWorkaround, Show, State},
    diagnostic::{Finding, Rule, Severity, rules},
    gather::{
        cargo::lockfile::Lockfile,
        github::Issue,
        source::{File, Index},
    },
    inventory::Inventory,
    model::crd::{FieldPath, Location},
};

pub use links::Link;

rules! { Workaround;
    NEEDED "workaround-needed" Note {
        "A workaround is in use, and the locked version needs it",
        "Nobody is hurt while it stays. Removing it before the upgrade brings the fault back.",
        "keep it until the version that fixes the fault",
    }
    NEEDLESS "workaround-needless" Warning {
        "A workaround is no longer needed",
        "It does nothing for the locked version, and misleads whoever reads it next.",
        "remove it",
    }
    HARMFUL "workaround-harmful" Error {
        "A workaround has become harmful",
        "With the locked version, the same attribute makes the server refuse or prune what it was added to keep.",
        "remove it",
    }
    INSUFFICIENT "workaround-insufficient" Error {
        "A workaround does not work for this type",
        "The type looks protected while the server still prunes its data or refuses its CRD.",
        "change the type as the finding says",
    }
    UNKNOWN "workaround-unknown" Note {
        "A workaround's state is unknown",
        "Nothing says which version fixes its fault, so it may outlive it.",
        "add `until CRATE VERSION` to its comment, or an entry to `[[workaround]]`",
    }
    ISSUE_CLOSED "workaround-issue-closed" Warning {
        "A workaround's issue is closed",
        "Either nothing else says when the workaround can go, or the project's own tracking issue no longer reminds anyone \
         of it. Only `workarounds --online` asks.",
        "find the version with the fix, and add `until CRATE VERSION` to the comment",
    }
    UNLINKED "workaround-unlinked" Error {
        "A workaround has no link to its issue",
        "The next maintainer cannot tell why it is there, and removes it too early or never.",
        "add a `//` comment with the issue's link",
    }
    LINK_IN_DOCS "workaround-link-in-docs" Warning {
        "A workaround's link is in a doc comment",
        "Doc comments become the CRD's descriptions, so users read about the generator in `kubectl explain`.",
        "move the link to a `//` comment",
    }
}

const UNSURE: &str = "it only resembles a known workaround: test it with `workarounds --verify`";

impl State {
    /// For a comment or a pin.
    /// Only an attribute can do harm or fall short; these are at worst out of date.
    fn as_remark(self) -> Self {
        match self {
            Self::Harmful => Self::Needless,
            Self::Insufficient => Self::Unknown,
            state => state,
        }
    }

    fn rule(self) -> &'static Rule {
        match self {
            Self::Harmful => &HARMFUL,
            Self::Insufficient => &INSUFFICIENT,
            Self::Needless => &NEEDLESS,
            Self::Needed => &NEEDED,
            Self::Unknown => &UNKNOWN,
        }
    }
}

#[derive(Debug, Clone)]
pub struct Marker {
    pub location: Location,
    /// As in `schemars(deny_unknown_fields)`.
    pub text: String,
    pub state: State,
    /// The version that decided the state, as in `schemars 0.8.22`.
    pub locked: Option<String>,
    pub upstream: Vec<String>,
    pub tracking: Vec<String>,
    /// By link. Empty unless GitHub was asked.
    pub issues: BTreeMap<String, Issue>,
    /// Where its package says that it is kept.
    repository: Option<String>,
    /// The one to show: its own first, or else its catalog entry's.
    pub link: Option<String>,
    pub next_step: String,
    pub verification: Option<Verification>,
    pub show: Show,
    /// Each CRD, version and path that it affects.
    pub places: Vec<Use>,
    pub package: String,
    /// Whether the package is a member, as against a dependency.
    pub is_ours: bool,
    /// The comment to paste, for a marker that needs a link and has none.
    missing_link: Option<String>,
    leaks_into_docs: bool,
    /// The attribute that `--verify` can take out.
    pub removable: Option<(Arc<File>, Range<usize>)>,
}

#[derive(Debug, Clone)]
pub struct Use {
    crd: String,
    version: String,
    path: FieldPath,
}

impl Marker {
    /// Whether its own finding says that data is lost at this path.
    pub fn fails_at(&self, crd: &str, path: &FieldPath) -> bool {
        self.show == Show::Always
            && matches!(self.state, State::Harmful | State::Insufficient)
            && self.places.iter().any(|place| place.crd == crd && place.path == *path)
    }
}

/// What `--verify` made of a marker.
#[derive(Debug, Clone)]
pub enum Verification {
    Seen(String),
    NotTried(&'static str),
}

/// What an entry has in common with a marker. Removal is advised only on the whole.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Fit {
    /// The attribute, the shape and the cited issue.
    Whole,
    /// The attribute and the shape, which together are seldom anything but this workaround.
    Uncited,
    /// Only the issue, or only an attribute that has many other uses.
    Loose,
}

pub struct Sources<'a> {
    pub inventory: &'a Inventory<'a>,
    pub index: &'a Index,
    pub lockfile: &'a Lockfile,
    pub members: &'a [cargo_metadata::Package],
    pub manifests: &'a [CargoManifest],
    pub own_entries: &'a [KnownWorkaround],
}

pub struct CargoManifest {
    pub file: String,
    pub text: String,
    /// The member that decides its versions.
    pub package: String,
    pub version: Version,
}

/// The package that a marker is in.
#[derive(Clone, Copy)]
struct Holder<'a> {
    name: &'a str,
    version: &'a Version,
    is_member: bool,
}

/// Every marker in order of place, including those that show only on request.
pub fn find(sources: &Sources) -> Vec<Marker> {
    let mut markers = in_source::find(sources);
    markers.extend(in_manifests::find(sources));
    markers.sort_by(|a, b| {
        (&a.location.file, a.location.line).cmp(&(&b.location.file, b.location.line))
    });
    let mut seen = BTreeSet::new();
    markers.retain(|marker| {
        seen.insert((marker.location.file.clone(), marker.location.line, marker.text.clone()))
    });
    markers
}

pub fn findings(markers: &[Marker]) -> Vec<Finding> {
    let mut findings = Vec::new();
    for marker in markers.iter().filter(|marker| marker.show == Show::Always) {
        let place = marker.places.first();
        let finding = |rule, what: String| Finding {
            crd: place.map(|place| place.crd.clone()),
            version: place.map(|place| place.version.clone()),
            path: place.map(|place| place.path.clone()),
            ..Finding::new(rule, what).at(marker.location.clone())
        };
        let (text, state) = (&marker.text, marker.state);
        let with_version =
            marker.locked.as_ref().map(|locked| format!(" with {locked}")).unwrap_or_default();
        let what = if state == State::Unknown {
            format!("the state of `{text}` is unknown")
        } else {
            format!("`{text}` is {}{with_version}", state.name())
        };
        let link = marker.link.as_ref().map(|link| format!("\nsee {link}"));
        let mut verdict = finding(state.rule(), what)
            .advising(marker.next_step.clone() + &link.unwrap_or_default());
        if !marker.is_ours {
            // Only what hurts this project is its concern.
            if state == State::Needless {
                verdict.severity = Severity::Note;
            }
            findings.push(verdict);
            continue;
        }
        findings.push(verdict);
        findings.extend(
            issues::closed(marker).map(|(what, help)| finding(&ISSUE_CLOSED, what).advising(help)),
        );
        // One that has to go needs no link first.
        if matches!(state, State::Needed | State::Unknown)
            && let Some(comment) = &marker.missing_link
        {
            findings.push(
                finding(&UNLINKED, format!("`{text}` has no link to its issue"))
                    .advising(format!("add this line above it:\n{comment}")),
            );
        }
        if marker.leaks_into_docs {
            findings.push(finding(
                &LINK_IN_DOCS,
                format!(
                    "the link of `{text}` is in a `///` comment, so it is in the CRD's description"
                ),
            ));
        }
    }
    findings
}

impl Sources<'_> {
    fn entries(&self) -> impl Iterator<Item = &KnownWorkaround> {
        self.own_entries.iter().chain(catalog::built_in())
    }

    fn repository_of(&self, package: Holder) -> Option<&str> {
        self.members.iter().find(|member| member.name == package.name)?.repository.as_deref()
    }

    fn links_in(&self, text: &str, package: Holder) -> Vec<Link> {
        links::links_in(text, self.repository_of(package))
    }

    /// Judges a marker by its catalog entry, or else by an `until` in its comments.
    fn marker(&self, found: Found) -> Marker {
        let Found { location, text, entry, comments, links, package } = found;
        let stated = stated_in(comments, &links);
        let trusted = entry
            .filter(|(entry, fit)| self.may_speak(entry, *fit, package))
            .map(|(entry, _)| entry);
        let judge = trusted.or(stated.as_ref());
        let locked = judge.and_then(|entry| self.locked(entry, package));
        let next_step = match (judge, entry) {
            (Some(judge), _) => judge.next_step(),
            (None, Some(_)) => format!("{UNSURE}; or {}", UNKNOWN.way_out),
            (None, None) => UNKNOWN.way_out.to_owned(),
        };

        let next_step = if package.is_member {
            next_step
        } else {
            format!(
                "it is in {} {}, which has to mend it; {next_step}",
                package.name, package.version
            )
        };
        let (mut upstream, mut tracking) = (Vec::new(), Vec::new());
        for link in links {
            let is_its_issue =
                entry.is_some_and(|(entry, _)| entry.is_cited_by(std::slice::from_ref(&link)));
            let urls = if is_its_issue || link.upstream_crate().is_some() {
                &mut upstream
            } else {
                &mut tracking
            };
            if !urls.contains(&link.url) {
                urls.push(link.url);
            }
        }
        Marker {
            location,
            text,
            state: judge.map_or(State::Unknown, |entry| entry.state(locked)),
            locked: judge
                .zip(locked)
                .map(|(entry, version)| format!("{} {version}", entry.package)),
            link: upstream
                .iter()
                .chain(&tracking)
                .chain(trusted.into_iter().flat_map(|entry| &entry.links))
                .next()
                .cloned(),
            upstream,
            tracking,
            issues: BTreeMap::new(),
            repository: self.repository_of(package).map(str::to_owned),
            next_step,
            verification: None,
            show: Show::Always,
            places: Vec::new(),
            package: package.name.to_owned(),
            is_ours: package.is_member,
            missing_link: None,
            leaks_into_docs: false,
            removable: None,
        }
    }

    /// Whether the entry fits well enough for what it would say.
    fn may_speak(&self, entry: &KnownWorkaround, fit: Fit, package: Holder) -> bool {
        let is_needless = entry.state(self.locked(entry, package)) == State::Needless;
        match fit {
            Fit::Whole => true,
            Fit::Uncited => !is_needless,
            Fit::Loose => !is_needless && entry.fixed.is_none(),
        }
    }

    /// The version of the entry's crate that this workspace builds the package with.
    fn locked(&self, entry: &KnownWorkaround, package: Holder) -> Option<&Version> {
        let version_of =
            |name: &str| self.lockfile.version_within(package.name, package.version, name);
        // A package may reach kube only through a re-export, which always leads to kube-core.
        version_of(&entry.package).or_else(|| version_of(&format!("{}-core", entry.package)))
    }

    fn is_own(&self, entry: &KnownWorkaround) -> bool {
        self.own_entries.contains(entry)
    }
}

/// A marker before it is judged.
struct Found<'a> {
    location: Location,
    text: String,
    entry: Option<(&'a KnownWorkaround, Fit)>,
    comments: &'a str,
    links: Vec<Link>,
    package: Holder<'a>,
}

/// The entry that an `until` in a comment amounts to.
fn stated_in(comments: &str, links: &[Link]) -> Option<KnownWorkaround> {
    let (named, fixed) = links::until(comments)?;
    let package =
        named.or_else(|| links.iter().find_map(Link::upstream_crate).map(str::to_owned))?;
    Some(KnownWorkaround { package, fixed: Some(fixed), ..KnownWorkaround::default() })
}
