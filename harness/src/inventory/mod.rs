//! Takes stock: what the compiler built against what the source promises. No CRD may go missing without a word.

pub mod merge;
pub mod renderings;
pub mod unbuilt;

use std::collections::{BTreeMap, BTreeSet};

use renderings::Rendered;

use crate::{
    config::Config,
    diagnostic::{Finding, rules},
    gather::{
        Gathered,
        source::{Declaration, RustLayout, TargetKind},
    },
    model::crd::{Crd, FieldPath, Location},
};

rules! { Render;
    NOT_PRINTED "crd-not-printed" Error {
        "`command` does not print a CRD that the workspace defines",
        "The project's generator has a list of types, and this one is not on it, so the CRD is never shipped.",
        "add it to the generator, or to `ignore` if it belongs to another project",
    }
    SOURCE_UNREADABLE "source-unreadable" Warning {
        "A Rust source file could not be parsed",
        "Its CRDs are still found if they are built, but its markers and line numbers are not, nor is a derive in it \
         that a feature leaves out.",
        "correct the file; if the compiler accepts it, report this",
    }
}

#[derive(Default)]
pub struct Inventory<'a> {
    /// Sorted by name.
    pub resources: Vec<Resource<'a>>,
    pub left_out: Vec<LeftOut>,
    pub findings: Vec<Finding>,
    /// CRDs that may lack a version or be wrong, and so must be neither compared nor written.
    pub unfinished: BTreeSet<String>,
    /// Whether something failed whose CRD is unknown. It may be any CRD that seems to be gone.
    pub has_unnamed_failure: bool,
}

pub struct Resource<'a> {
    pub crd: Crd,
    /// As the user's code made it, in its order of keys.
    pub shipped: serde_yaml::Value,
    pub types: Vec<RustType<'a>>,
}

pub struct RustType<'a> {
    pub path: String,
    pub package: String,
    pub location: Location,
    pub versions: Vec<String>,
    pub layout: RustLayout<'a>,
}

#[derive(Debug, Clone)]
pub struct LeftOut {
    pub path: String,
    pub package: String,
    pub location: Location,
    pub reason: String,
}

pub fn take<'a>(
    gathered: &'a Gathered,
    config: &Config,
    selected: &BTreeSet<String>,
) -> Inventory<'a> {
    let mut inventory = Inventory::default();
    let declarations: Vec<Vec<Declaration>> =
        gathered.index.crates.iter().map(|krate| gathered.index.declarations(krate)).collect();
    let stock = Stock { gathered, config, selected, declarations: &declarations };

    let (rendered, built) = renderings::sort_out(&stock, &mut inventory);
    let mut by_name: BTreeMap<String, Vec<_>> = BTreeMap::new();
    rendered.into_iter().for_each(|one| by_name.entry(one.name.clone()).or_default().push(one));
    by_name.retain(|_, parts| parts.iter().any(|part| selected.contains(&part.rust.package)));
    unbuilt::account_for(&stock, &built, &by_name, &mut inventory);
    note_other_packages(&stock, &by_name, &mut inventory);
    for (name, parts) in by_name {
        let resource = merge::merge(&name, parts, config, &mut inventory);
        inventory.resources.push(resource);
    }
    if let Some(printed) = &gathered.printed {
        replace_with_printed(printed, &stock, &mut inventory);
    }

    let shipped_crates = gathered.index.crates.iter().filter(|it| {
        it.target.kind != TargetKind::Auxiliary && selected.contains(&it.target.package)
    });
    for (location, cause) in shipped_crates.flat_map(|krate| &krate.unreadable) {
        inventory.findings.push(
            Finding::new(
                &SOURCE_UNREADABLE,
                format!("{} could not be parsed: {cause}", location.file),
            )
            .at(location.clone()),
        );
    }
    // A file that a library and a binary both include is one file.
    let mut seen = BTreeSet::new();
    inventory.findings.retain(|it| {
        seen.insert((
            it.rule.id,
            it.crd.clone(),
            it.version.clone(),
            it.location.clone().map(|at| (at.file, at.line)),
        ))
    });
    inventory
}

/// Lists the types that `packages` leaves out.
fn note_other_packages(
    stock: &Stock,
    rendered: &BTreeMap<String, Vec<Rendered>>,
    inventory: &mut Inventory,
) {
    for declaration in stock.declarations.iter().flatten() {
        let package = &declaration.at.krate.target.package;
        let is_a_version_of_ours =
            declaration.crd_name.as_ref().is_some_and(|name| rendered.contains_key(name));
        if !stock.gathered.holders.contains(package)
            && !stock.selected.contains(package)
            && !is_a_version_of_ours
        {
            inventory.left_out.push(LeftOut {
                path: declaration.type_path(),
                package: package.clone(),
                location: declaration.at.item.site.location(),
                reason: format!("`packages` does not name `{package}`"),
            });
        }
    }
}

/// What every step of stock-taking reads.
struct Stock<'a, 'b> {
    gathered: &'a Gathered,
    config: &'b Config,
    selected: &'b BTreeSet<String>,
    /// For each crate of the index.
    declarations: &'b [Vec<Declaration<'a>>],
}

impl Stock<'_, '_> {
    fn is_printed(&self, name: Option<&String>) -> bool {
        self.gathered.printed.iter().flatten().any(|crd| Some(&crd.name) == name)
    }

    fn reason_to_ignore(&self, type_path: &str, crd_name: Option<&String>) -> Option<String> {
        let ignored = [Some(type_path), crd_name.map(String::as_str)]
            .into_iter()
            .flatten()
            .find(|name| self.config.ignores(name))?;
        Some(format!("`ignore` names `{ignored}`"))
    }
}

/// What `command` prints is what the project ships, so it settles whatever was in doubt about those CRDs.
fn replace_with_printed(printed: &[Crd], stock: &Stock, inventory: &mut Inventory) {
    for resource in
        inventory.resources.iter().filter(|resource| !stock.is_printed(Some(&resource.crd.name)))
    {
        let name = &resource.crd.name;
        let finding = Finding::new(
            &NOT_PRINTED,
            format!(
                "`command` does not print `{name}`, which `{}` defines",
                resource.types[0].path
            ),
        );
        inventory.findings.push(finding.of(name.clone()).at(resource.types[0].location.clone()));
    }
    inventory.findings.retain(|finding| {
        finding.rule == &renderings::UNSTABLE || !stock.is_printed(finding.crd.as_ref())
    });
    for (index, crd) in
        printed.iter().enumerate().filter(|(_, crd)| !stock.config.ignores(&crd.name))
    {
        inventory.unfinished.remove(&crd.name);
        if printed[..index].iter().any(|earlier| earlier.name == crd.name) {
            inventory.fail(
                Finding::new(
                    &merge::DUPLICATE_VERSION,
                    format!("`command` prints `{}` twice", crd.name),
                )
                .of(crd.name.clone()),
            );
            continue;
        }
        let mut document = crd.document.clone();
        document.sort_all_objects();
        let (crd, shipped) = (
            crd.clone().keeping(stock.config.descriptions),
            serde_yaml::to_value(document).unwrap_or_default(),
        );
        match inventory.resources.iter_mut().find(|resource| resource.crd.name == crd.name) {
            Some(resource) => (resource.crd, resource.shipped) = (crd, shipped),
            None => inventory.resources.push(Resource { crd, shipped, types: Vec::new() }),
        }
    }
    inventory.resources.sort_by(|a, b| a.crd.name.cmp(&b.crd.name));
}

impl<'a> Inventory<'a> {
    /// Reports a finding that leaves its CRD in doubt.
    fn fail(&mut self, finding: Finding) {
        self.has_unnamed_failure |= finding.crd.is_none();
        self.unfinished.extend(finding.crd.clone());
        self.findings.push(finding);
    }

    /// Whether nothing failed, so that every CRD of the selected packages is here and whole.
    pub fn is_complete(&self) -> bool {
        self.unfinished.is_empty() && !self.has_unnamed_failure
    }

    pub fn finished(&self) -> impl Iterator<Item = &Resource<'a>> {
        self.resources.iter().filter(|resource| !self.unfinished.contains(&resource.crd.name))
    }

    pub fn get(&self, name: &str) -> Option<&Resource<'a>> {
        self.resources
            .binary_search_by(|resource| resource.crd.name.as_str().cmp(name))
            .ok()
            .map(|index| &self.resources[index])
    }

    /// Whether the Rust types surely no longer define this CRD, as far as the selected packages show.
    pub fn lacks(&self, name: &str) -> bool {
        !self.has_unnamed_failure && !self.unfinished.contains(name) && self.get(name).is_none()
    }

    /// Points each finding that has no place yet at its Rust field.
    pub fn locate(&self, findings: &mut [Finding]) {
        for finding in findings.iter_mut().filter(|finding| finding.location.is_none()) {
            let resource = finding.crd.as_deref().and_then(|name| self.get(name));
            finding.location = resource
                .and_then(|it| it.locate(finding.version.as_deref(), finding.path.as_ref()));
        }
    }
}

impl Resource<'_> {
    fn locate(&self, version: Option<&str>, path: Option<&FieldPath>) -> Option<Location> {
        let of_version = self
            .types
            .iter()
            .find(|rust| rust.versions.iter().any(|own| Some(own.as_str()) == version));
        let field = of_version.zip(path).and_then(|(rust, path)| rust.layout.locate(path));
        field.or_else(|| Some(of_version.or(self.types.first())?.location.clone()))
    }
}
