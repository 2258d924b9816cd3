//! Names the item behind a finding, and says how one of a dependency comes into the CRD.

use semver::Version;

use super::{
    suspects::{Part, Suspect},
    trail::{Link, Trails},
};
use crate::{
    gather::{cargo::lockfile::Lockfile, source::ItemRef},
    triage::{Import, RustItem, rust_item::K8S_OPENAPI},
};

pub struct Namer<'a> {
    pub trails: &'a Trails<'a>,
    pub lockfile: &'a Lockfile,
    pub at_the_baseline: Option<&'a Lockfile>,
}

impl<'a> Namer<'a> {
    pub fn item(&self, suspect: &Suspect<'a>) -> Option<RustItem> {
        let outwards =
            || suspect.place.ancestors().flat_map(|at| self.trails.at(&at).iter().rev().copied());
        let is_own = |link: &Link| link.owner().is_some_and(|item| !item.krate.is_dependency());
        // The resource's own struct stands in for the field of `status`.
        let importer = outwards()
            .filter(is_own)
            .find(|link| matches!(link, Link::Member(_)))
            .or_else(|| outwards().find(is_own));

        let (link, gone) = match &suspect.part {
            Part::Whole => (suspect.link, None),
            Part::Variant(variant) => (*variant, None),
            Part::Gone(name, heir) => (heir.unwrap_or(suspect.link), Some(name.as_str())),
        };
        let mut item = match link {
            Link::Kubernetes(name) => {
                let holder = importer?.owner()?.krate;
                let name = format!("k8s_openapi::{name}");
                RustItem {
                    full_name: name.clone(),
                    name,
                    package: K8S_OPENAPI.to_owned(),
                    version: self
                        .lockfile
                        .version_for(&holder.target.package, K8S_OPENAPI)
                        .cloned(),
                    location: importer?.site()?.location(),
                    is_unit_variant: false,
                    is_gone: false,
                    import: None,
                }
            }
            _ => self.written(link, gone)?,
        };
        if !is_own(&link)
            && let Some(importer) = importer
        {
            let field = self.written(importer, None)?;
            let earlier = self
                .at_the_baseline
                .and_then(|lockfile| lockfile.version_for(&field.package, &item.package));
            let earlier_version: Option<Version> =
                earlier.filter(|own| Some(*own) != item.version.as_ref()).cloned();
            item.import =
                Some(Import { field: field.name, location: field.location, earlier_version });
        }
        Some(item)
    }

    /// The item itself, or the member that its type used to have.
    pub fn written(&self, link: Link<'a>, gone: Option<&str>) -> Option<RustItem> {
        let owner = link.owner()?;
        let gone = gone.map(|name| rust_name(name, owner));
        // It may be still there, and skipped or renamed by an attribute.
        let remnant = owner.members().iter().find(|member| Some(&member.name) == gone.as_ref());
        let is_gone = gone.is_some() && remnant.is_none();
        let member = match (gone, link) {
            (Some(name), _) => format!("::{name}"),
            (None, Link::Member(slot)) if !slot.member.name.is_empty() => {
                format!("::{}", slot.member.name)
            }
            (None, _) => String::new(),
        };
        let target = &owner.krate.target;
        let full_name = owner.sibling_path(&owner.item.name) + &member;
        let short_name = format!("{}::{}{member}", target.name, owner.item.name);
        Some(RustItem {
            name: if self.trails.has_a_namesake(owner) { full_name.clone() } else { short_name },
            full_name,
            package: target.package.clone(),
            version: Some(target.version.clone()),
            location: remnant.map_or(link.site()?, |member| &member.site).location(),
            is_unit_variant: owner.is_enum()
                && !member.is_empty()
                && owner.members().iter().all(|variant| variant.fields.is_empty()),
            is_gone,
            import: None,
        })
    }
}

/// What a field or variant that serde spelled this way is called by Rust's conventions.
fn rust_name(serialized: &str, owner: ItemRef) -> String {
    if owner.is_enum() && owner.item.attrs.for_schema("rename_all").is_none() {
        return serialized.to_owned();
    }
    let mut words = vec![String::new()];
    let mut is_after_lowercase = false;
    for c in serialized.chars() {
        if matches!(c, '_' | '-') || (c.is_uppercase() && is_after_lowercase) {
            words.push(String::new());
        }
        is_after_lowercase = c.is_lowercase() || c.is_ascii_digit();
        if let Some(word) = words.last_mut()
            && !matches!(c, '_' | '-')
        {
            word.extend(c.to_lowercase());
        }
    }
    if !owner.is_enum() {
        return words.join("_");
    }
    let capitalized = |word: &String| {
        word.split_at_checked(1).map_or(word.clone(), |(first, rest)| first.to_uppercase() + rest)
    };
    words.iter().map(capitalized).collect()
}
