//! The Rust items that stand at each path of the CRDs, and every place where each of them stands.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use crate::{
    gather::source::{Attrs, ItemRef, RustLayout, Site, Slot},
    inventory::Inventory,
    model::crd::{FieldPath, Step},
};

/// One item on the way from a resource to a path.
#[derive(Clone, Copy)]
pub enum Link<'a> {
    /// A field or a variant.
    Member(&'a Slot<'a>),
    /// A struct, an enum or an alias.
    Type(ItemRef<'a>),
    /// A type of k8s-openapi, by its name.
    Kubernetes(&'a str),
}

/// What tells one item from every other.
#[derive(PartialEq, Eq, Hash)]
pub enum Identity<'a> {
    Written((&'a str, usize, usize)),
    Kubernetes(&'a str),
}

impl<'a> Link<'a> {
    pub fn site(self) -> Option<&'a Site> {
        match self {
            Self::Member(slot) => Some(&slot.member.site),
            Self::Type(it) => Some(&it.item.site),
            Self::Kubernetes(_) => None,
        }
    }

    pub fn attrs(self) -> Option<&'a Attrs> {
        match self {
            Self::Member(slot) => Some(&slot.member.attrs),
            Self::Type(it) => Some(&it.item.attrs),
            Self::Kubernetes(_) => None,
        }
    }

    /// The type that it is, or is a member of.
    pub fn owner(self) -> Option<ItemRef<'a>> {
        match self {
            Self::Member(slot) => Some(slot.owner),
            Self::Type(it) => Some(it),
            Self::Kubernetes(_) => None,
        }
    }

    pub fn has_key(self) -> bool {
        matches!(self, Self::Member(slot) if slot.has_key)
    }

    fn identity(self) -> Identity<'a> {
        match self {
            Self::Member(slot) => Identity::Written(slot.member.site.position()),
            Self::Type(it) => Identity::Written(it.item.site.position()),
            Self::Kubernetes(name) => Identity::Kubernetes(name),
        }
    }
}

/// A path in one version of one CRD.
/// Its keys have neither case nor separators, since a macro may rename them all.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Place<'a> {
    pub crd: &'a str,
    pub version: &'a str,
    pub path: FieldPath,
}

impl<'a> Place<'a> {
    pub fn new(crd: &'a str, version: &'a str, path: &FieldPath) -> Self {
        let loosen = |step: &Step| match step {
            Step::Field(name) => Step::Field(name.replace(['_', '-'], "").to_lowercase()),
            other => other.clone(),
        };
        Self { crd, version, path: path.steps().iter().map(loosen).collect() }
    }

    /// This place, then each that holds it.
    pub fn ancestors(&self) -> impl Iterator<Item = Self> {
        self.path.ancestors().map(|path| Self { path, ..*self })
    }
}

#[derive(Default)]
pub struct Trails<'a> {
    /// Outermost first: a field, its aliases, its type, and what that type wraps or flattens.
    links: HashMap<Place<'a>, Vec<Link<'a>>>,
    uses: HashMap<Identity<'a>, BTreeSet<Place<'a>>>,
    /// The modules of the types that have each name, by crate.
    modules: BTreeMap<(&'a str, &'a str), BTreeSet<&'a [String]>>,
}

impl<'a> Trails<'a> {
    pub fn of(inventory: &'a Inventory<'a>) -> Self {
        let mut trails = Self::default();
        for resource in &inventory.resources {
            for rust in &resource.types {
                rust.versions
                    .iter()
                    .for_each(|version| trails.add(&resource.crd.name, version, &rust.layout));
            }
        }
        trails
    }

    fn add(&mut self, crd: &'a str, version: &'a str, layout: &'a RustLayout<'a>) {
        let (keyed, unkeyed): (Vec<_>, Vec<_>) = layout.slots.iter().partition(|slot| slot.has_key);
        let with_aliases = |slot: &'a Slot<'a>| {
            let links = [Link::Member(slot)]
                .into_iter()
                .chain(slot.aliases.iter().map(|alias| Link::Type(*alias)));
            links.map(move |link| (&slot.path, link))
        };
        let links = keyed
            .into_iter()
            .flat_map(with_aliases)
            .chain(layout.types.iter().map(|(path, item)| (path, Link::Type(*item))))
            .chain(unkeyed.into_iter().flat_map(with_aliases))
            .chain(
                layout
                    .built_in
                    .iter()
                    .map(|(path, built_in)| (path, Link::Kubernetes(&built_in.name))),
            );
        for (path, link) in links {
            let place = Place::new(crd, version, path);
            self.uses.entry(link.identity()).or_default().insert(place.clone());
            self.links.entry(place).or_default().push(link);
            if let Link::Type(ItemRef { krate, item }) = link {
                self.modules
                    .entry((&krate.target.name, &item.name))
                    .or_default()
                    .insert(&item.module);
            }
        }
    }

    pub fn at(&self, place: &Place<'a>) -> &[Link<'a>] {
        self.links.get(place).map_or(&[], Vec::as_slice)
    }

    pub fn uses(&self, link: Link<'a>) -> impl Iterator<Item = &Place<'a>> {
        self.uses.get(&link.identity()).into_iter().flatten()
    }

    pub fn has_a_namesake(&self, ItemRef { krate, item }: ItemRef<'a>) -> bool {
        self.modules.get(&(&krate.target.name, &item.name)).is_some_and(|modules| modules.len() > 1)
    }
}
