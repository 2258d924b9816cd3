//! Cargo.lock as a graph. Reading it takes a few milliseconds, while a full `cargo metadata` takes
//! as long as an idle build.

use std::{
    collections::{BTreeSet, HashMap},
    fs,
    path::Path,
};

use cargo_metadata::{DependencyKind, Package};
use semver::Version;
use serde::Deserialize;

pub const FILE: &str = "Cargo.lock";

#[derive(Debug, Clone, Default)]
pub struct Lockfile {
    /// `None` if there is no such file.
    pub text: Option<String>,
    packages: Vec<Locked>,
    /// For each package, the indices of its dependencies.
    edges: Vec<Vec<usize>>,
}

#[derive(Debug, Clone, Deserialize)]
struct Locked {
    name: String,
    version: Version,
    source: Option<String>,
    #[serde(default)]
    dependencies: Vec<String>,
}

impl Lockfile {
    pub fn read(file: &Path) -> Self {
        fs::read_to_string(file).map(Self::parse).unwrap_or_default()
    }

    /// The file as it is now. It seldom changes, and parsing it takes longer than comparing it.
    pub fn read_again(&self, file: &Path) -> Self {
        match fs::read_to_string(file).ok() {
            text if text == self.text => self.clone(),
            text => text.map(Self::parse).unwrap_or_default(),
        }
    }

    /// A file that does not parse has no packages; cargo says what is wrong with it.
    pub fn parse(text: String) -> Self {
        #[derive(Default, Deserialize)]
        struct Contents {
            package: Vec<Locked>,
        }
        let packages = toml::from_str::<Contents>(&text).unwrap_or_default().package;
        let mut by_name: HashMap<&str, Vec<usize>> = HashMap::new();
        packages
            .iter()
            .enumerate()
            .for_each(|(index, package)| by_name.entry(&package.name).or_default().push(index));
        // A dependency is written `name`, with its version and source only where they are needed.
        let find = |dependency: &String| {
            let mut words = dependency.split(' ');
            let (candidates, version) = (by_name.get(words.next()?)?, words.next());
            candidates.iter().copied().find(|index| {
                version.is_none_or(|version| packages[*index].version.to_string() == version)
            })
        };
        let edges = packages
            .iter()
            .map(|package| package.dependencies.iter().filter_map(find).collect())
            .collect();
        Self { text: Some(text), packages, edges }
    }

    /// The version of `name` that is nearest to the member, unless two are equally near.
    pub fn version_for(&self, member: &str, name: &str) -> Option<&Version> {
        self.nearest(self.member(member)?, name)
    }

    /// As `version_for`, from any package.
    pub fn version_within(&self, package: &str, version: &Version, name: &str) -> Option<&Version> {
        self.nearest(self.position(package, version)?, name)
    }

    fn nearest(&self, start: usize, name: &str) -> Option<&Version> {
        let nearest = self.layers([start]).into_iter().find_map(|layer| {
            let found: Vec<_> = layer
                .into_iter()
                .map(|index| &self.packages[index])
                .filter(|package| package.name == name)
                .collect();
            (!found.is_empty()).then_some(found)
        })?;
        (nearest.len() == 1).then(|| &nearest[0].version)
    }

    pub fn dependencies_of(
        &self,
        package: &str,
        version: &Version,
    ) -> impl Iterator<Item = (&str, &Version)> {
        let edges =
            self.position(package, version).into_iter().flat_map(|index| &self.edges[index]);
        edges.map(|index| (self.packages[*index].name.as_str(), &self.packages[*index].version))
    }

    /// The packages that depend on one of this name, however indirectly.
    pub fn dependents_of(&self, name: &str) -> impl Iterator<Item = (&str, &Version)> {
        let mut dependents = vec![Vec::new(); self.packages.len()];
        for (index, edges) in self.edges.iter().enumerate() {
            edges.iter().for_each(|dependency| dependents[*dependency].push(index));
        }
        let start = (0..self.packages.len()).filter(|index| self.packages[*index].name == name);
        let above = layers(&dependents, start).into_iter().skip(1).flatten();
        above.map(|index| (self.packages[index].name.as_str(), &self.packages[index].version))
    }

    fn position(&self, name: &str, version: &Version) -> Option<usize> {
        self.packages.iter().position(|package| package.name == name && package.version == *version)
    }

    pub fn member_uses_kube(&self, name: &str) -> bool {
        self.member(name).is_some_and(|index| self.uses_kube(index))
    }

    fn uses_kube(&self, package: usize) -> bool {
        self.layers([package])
            .iter()
            .flatten()
            .any(|index| self.packages[*index].name == "kube-core")
    }

    /// How many packages from outside the workspace it takes to build these members.
    pub fn outside_dependencies<'a>(
        &self,
        built: impl Iterator<Item = &'a str>,
        members: &[Package],
    ) -> usize {
        let needed = self.layers(built.filter_map(|name| self.member(name))).into_iter().flatten();
        needed
            .filter(|index| members.iter().all(|member| member.name != self.packages[*index].name))
            .count()
    }

    /// The members that neither use kube, nor convert, nor are used by anything that is built in earnest.
    pub fn members_unrelated_to_crds<'a>(
        &self,
        members: &'a [Package],
        converters: &BTreeSet<String>,
    ) -> BTreeSet<&'a str> {
        let is_outsider = |index: &usize| {
            self.packages[*index].source.is_some()
                || members.iter().all(|member| member.name != self.packages[*index].name)
        };
        let in_earnest =
            members.iter().filter_map(|member| self.member(&member.name)).filter(|index| {
                self.uses_kube(*index) || converters.contains(&self.packages[*index].name)
            });
        let needed: BTreeSet<_> = self
            .layers(in_earnest.chain((0..self.packages.len()).filter(is_outsider)))
            .into_iter()
            .flatten()
            .collect();
        // An entry that lacks one of the manifest's dependencies is out of date, and says nothing.
        let is_current = |package: &Package| {
            let locked = self.member(&package.name).map(|index| &self.edges[index]);
            let is_locked = |name: &str| {
                locked.is_some_and(|edges| {
                    edges.iter().any(|index| self.packages[*index].name == name)
                })
            };
            locked.is_some()
                && package.dependencies.iter().all(|dependency| {
                    dependency.kind == DependencyKind::Development || is_locked(&dependency.name)
                })
        };
        if !members.iter().all(is_current) {
            return BTreeSet::new();
        }
        members
            .iter()
            .map(|member| member.name.as_str())
            .filter(|name| self.member(name).is_some_and(|index| !needed.contains(&index)))
            .collect()
    }

    /// Whether some package comes from a folder without being a member.
    pub fn has_local_outsiders(&self, members: &[Package]) -> bool {
        self.packages.iter().any(|locked| {
            locked.source.is_none() && members.iter().all(|member| member.name != locked.name)
        })
    }

    fn member(&self, name: &str) -> Option<usize> {
        self.packages.iter().position(|package| package.name == name && package.source.is_none())
    }

    fn layers(&self, start: impl IntoIterator<Item = usize>) -> Vec<Vec<usize>> {
        layers(&self.edges, start)
    }
}

/// The nodes that `start` leads to, by distance.
fn layers(edges: &[Vec<usize>], start: impl IntoIterator<Item = usize>) -> Vec<Vec<usize>> {
    let mut seen = vec![false; edges.len()];
    let mut unseen = |indices: Vec<usize>| {
        let layer: Vec<_> = indices
            .into_iter()
            .filter(|index| !std::mem::replace(&mut seen[*index], true))
            .collect();
        (!layer.is_empty()).then_some(layer)
    };
    let first = unseen(start.into_iter().collect());
    std::iter::successors(first, |layer| {
        unseen(layer.iter().flat_map(|index| edges[*index].clone()).collect())
    })
    .collect()
}

/// The text with a member that has no dependencies, where cargo would put it.
/// Cargo itself would also raise the file's format version, which older toolchains cannot read.
pub fn with_empty_member(text: &str, name: &str, version: &str) -> String {
    let opening = "[[package]]\nname = \"";
    let entry = format!("{opening}{name}\"\nversion = \"{version}\"\n");
    let is_later = |start: &usize| {
        text[start + opening.len()..].split('"').next().is_some_and(|own| own > name)
    };
    let starts: Vec<_> = text.match_indices(opening).map(|(start, _)| start).collect();
    // Other tables, such as `[[patch.unused]]`, come after the last package.
    let after_the_last = || {
        let last = starts.last()?;
        Some(last + text[*last..].find("\n[")? + 1)
    };
    match starts.iter().copied().find(is_later).or_else(after_the_last) {
        Some(start) => format!("{}{entry}\n{}", &text[..start], &text[start..]),
        None => format!("{text}\n{entry}"),
    }
}
