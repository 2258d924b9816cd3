//! Workarounds for faults in the generators. A marker is judged by the locked version, never by its
//! issue's state: an issue can be closed for years before the fix reaches the version in use.

pub mod catalog;
mod edits;
mod in_manifests;
mod in_source;
mod issues;
pub mod links;
mod subjects;

use std::{
    collections::{BTreeMap, BTreeSet},
    ops::Range,
    sync::Arc,
};

use semver::Version;

use super::project::Project;
use crate::{
    codec::file,
    config::workaround::{KnownWorkaround, Show, State},
    diagnostic::Result,
    gather::{
        cargo::lockfile::Lockfile,
        github::Issue,
        source::{File, Index},
    },
    inventory::Inventory,
    model::crd::{FieldPath, Location},
    support::paths,
};

pub use edits::Edits;
pub use issues::ask_github;
use links::Link;

pub const STATE_A_VERSION: &str =
    "add `until CRATE VERSION` to its comment, or an entry to `[[workaround]]`";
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
    pub repository: Option<String>,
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
    pub missing_link: Option<String>,
    pub leaks_into_docs: bool,
    /// The attribute that `--verify` can take out.
    pub removable: Option<(Arc<File>, Range<usize>)>,
    pub edits: Edits,
}

#[derive(Debug, Clone)]
pub struct Use {
    pub crd: String,
    pub version: String,
    pub path: FieldPath,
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

struct Sources<'a> {
    inventory: &'a Inventory<'a>,
    index: &'a Index,
    lockfile: &'a Lockfile,
    members: &'a [cargo_metadata::Package],
    manifests: &'a [CargoManifest],
    own_entries: &'a [KnownWorkaround],
}

struct CargoManifest {
    file: String,
    text: String,
    /// The member that decides its versions.
    package: String,
    version: Version,
}

/// The package that a marker is in.
#[derive(Clone, Copy)]
struct Holder<'a> {
    name: &'a str,
    version: &'a Version,
    is_member: bool,
}

/// Every marker in order of place, including those that show only on request.
pub fn find(project: &Project, inventory: &Inventory) -> Result<Vec<Marker>> {
    let Project { workspace, config, gathered } = project;
    let with_crds: Vec<_> = workspace
        .members()
        .iter()
        .filter(|member| {
            inventory
                .resources
                .iter()
                .flat_map(|resource| &resource.types)
                .any(|rust| rust.name.package == member.name.as_str())
        })
        .collect();
    // The root's patches and shared dependencies hold for every member.
    let root = with_crds.first().map(|package| (workspace.root.join("Cargo.toml"), package));
    let paths = root
        .into_iter()
        .chain(with_crds.iter().map(|package| (package.manifest_path.clone().into(), package)));
    let mut manifests = Vec::new();
    for (path, package) in paths {
        manifests.push(CargoManifest {
            file: paths::label_within(&workspace.root, &path),
            text: file::read_text(&path)?,
            package: package.name.to_string(),
            version: package.version.clone(),
        });
    }
    Ok(find_in(&Sources {
        inventory,
        index: &gathered.index,
        lockfile: &gathered.lockfile,
        members: workspace.members(),
        manifests: &manifests,
        own_entries: &config.workarounds,
    }))
}

fn find_in(sources: &Sources) -> Vec<Marker> {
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
    fn marker(&self, found: UnjudgedMarker) -> Marker {
        let UnjudgedMarker { location, text, entry, comments, links, package } = found;
        let stated = stated_in(comments, &links);
        let trusted = entry
            .filter(|(entry, fit)| self.may_speak(entry, *fit, package))
            .map(|(entry, _)| entry);
        let judge = trusted.or(stated.as_ref());
        let locked = judge.and_then(|entry| self.locked(entry, package));
        let next_step = match (judge, entry) {
            (Some(judge), _) => judge.next_step(),
            (None, Some(_)) => format!("{UNSURE}; or {STATE_A_VERSION}"),
            (None, None) => STATE_A_VERSION.to_owned(),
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
            edits: Edits::default(),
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
struct UnjudgedMarker<'a> {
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
