//! Takes stock: what the compiler built against what the source promises. No CRD may go missing
//! without a word.

mod excerpt;
mod merge;
mod panics;
mod patches;
mod printed;
mod problem;
mod renderings;
mod trace;
mod unbuilt;

use std::{
    collections::{BTreeMap, BTreeSet, HashSet},
    mem::discriminant,
};

use crate::{
    config::Config,
    diagnostic::Error,
    gather::{
        self, Gathered, Reach,
        cargo::Selection,
        source::{Declaration, RustLayout, TargetKind, Watch},
    },
    model::crd::Crd,
};

pub use patches::Patching;
pub use problem::{
    Failure, LeftOut, Omission, Problem, ProblemKind, Statement, TypeRef, Unbuilt,
    describe_switches,
};

#[derive(Default)]
pub struct Inventory<'a> {
    /// Sorted by name.
    pub resources: Vec<Resource<'a>>,
    pub left_out: Vec<LeftOut>,
    pub problems: Vec<Problem>,
    /// CRDs that may lack a version or be wrong, and so must be neither compared nor written.
    pub unfinished: BTreeSet<String>,
    /// Whether something failed whose CRD is unknown. It may be any CRD that seems to be gone.
    has_unnamed_failure: bool,
    pub selection: Selection,
    /// Why a patch could not be applied.
    pub patch_errors: Vec<Error>,
}

pub struct Resource<'a> {
    pub crd: Crd,
    /// As the user's code made it, in its order of keys.
    pub shipped: serde_yaml::Value,
    pub types: Vec<RustType<'a>>,
    pub patchings: Vec<Patching>,
    /// The CRD is merged from several types, and neither they nor the settings say which is stored.
    pub is_storage_a_guess: bool,
}

pub struct RustType<'a> {
    pub name: TypeRef,
    pub versions: Vec<String>,
    pub layout: RustLayout<'a>,
    pub watch: Watch,
    /// `None` if the round trip is off, or the command needs none.
    pub serde: Option<&'a Reach>,
}

/// `stored_so_far` has, by CRD, the version to go on storing where nothing else names one.
pub fn take<'a>(
    gathered: &'a Gathered,
    config: &Config,
    stored_so_far: &BTreeMap<String, String>,
) -> Inventory<'a> {
    let index = &gathered.index;
    let declarations = gather::declarations(index, &gathered.renderings);
    let given = Given { gathered, config, declarations };
    let mut inventory = Inventory { selection: gathered.selection.clone(), ..Inventory::default() };

    let built = renderings::sort_out(&given, &mut inventory);
    unbuilt::account_for(&given, &built, &mut inventory);
    note_other_packages(&given, &built, &mut inventory);
    for (name, parts) in built.by_crd {
        let resource = merge::merge(&name, parts, config, stored_so_far.get(&name), &mut inventory);
        inventory.resources.push(resource);
    }
    if let Some(printed) = &gathered.printed {
        printed::take_as_shipped(printed, config, &mut inventory);
    }
    inventory.patch_errors = patches::apply(config, index, &mut inventory);
    note_unreadable_source(&given, &mut inventory);
    // A file that a library and a binary both include is one file.
    let mut seen = HashSet::new();
    inventory.problems.retain(|Problem { crd, location, kind }| {
        location
            .as_ref()
            .is_none_or(|at| seen.insert((discriminant(kind), crd.clone(), at.to_string())))
    });
    inventory
}

/// What every step of stock-taking reads.
struct Given<'a, 'b> {
    gathered: &'a Gathered,
    config: &'b Config,
    declarations: Vec<Declaration<'a>>,
}

impl Given<'_, '_> {
    fn is_selected(&self, package: &str) -> bool {
        self.gathered.selection.selected.contains(package)
    }

    fn may_hold_crds(&self, package: &str) -> bool {
        self.gathered.selection.holders.contains(package)
    }

    fn ignored(&self, type_path: &str, crd_name: Option<&str>) -> Option<Omission> {
        let mut names = [type_path].into_iter().chain(crd_name);
        let name = names.find(|name| self.config.ignores(name))?;
        Some(Omission::Ignored(name.to_owned()))
    }
}

fn type_ref(declaration: &Declaration) -> TypeRef {
    TypeRef {
        path: declaration.type_path(),
        package: declaration.at.krate.target.package.clone(),
        location: declaration.at.item.site.location(),
    }
}

/// Lists the types that `packages` leaves out.
fn note_other_packages(given: &Given, built: &renderings::Built, inventory: &mut Inventory) {
    for declaration in &given.declarations {
        let package = &declaration.at.krate.target.package;
        let is_a_version_of_ours =
            declaration.crd_name.as_ref().is_some_and(|name| built.by_crd.contains_key(name));
        if !given.may_hold_crds(package) && !given.is_selected(package) && !is_a_version_of_ours {
            let rust = type_ref(declaration);
            inventory.left_out.push(LeftOut { rust, reason: Omission::OutsidePackages });
        }
    }
}

fn note_unreadable_source(given: &Given, inventory: &mut Inventory) {
    for krate in given.gathered.index.dependencies() {
        for (location, cause) in &krate.unreadable {
            let package = format!("{} {}", krate.target.package, krate.target.version);
            let kind = ProblemKind::DependencyUnreadable {
                package,
                file: location.file.clone(),
                cause: cause.clone(),
            };
            inventory.problems.push(Problem { crd: None, location: None, kind });
        }
    }
    for krate in given.gathered.index.crates() {
        if krate.target.kind == TargetKind::Auxiliary || !given.is_selected(&krate.target.package) {
            continue;
        }
        for (location, cause) in &krate.unreadable {
            let kind =
                ProblemKind::SourceUnreadable { file: location.file.clone(), cause: cause.clone() };
            inventory.problems.push(Problem::new(None, location.clone(), kind));
        }
    }
}

impl<'a> Inventory<'a> {
    /// Records a problem that leaves its CRD in doubt.
    fn fail(&mut self, problem: Problem) {
        self.has_unnamed_failure |= problem.crd.is_none();
        self.unfinished.extend(problem.crd.clone());
        self.problems.push(problem);
    }

    /// Whether nothing failed, so that every CRD of the selected packages is here and whole.
    pub fn is_complete(&self) -> bool {
        self.unfinished.is_empty() && !self.has_unnamed_failure
    }

    /// Whether every CRD of the project is here and whole.
    pub fn has_every_crd(&self) -> bool {
        self.selection.is_whole() && self.is_complete()
    }

    pub fn finished(&self) -> impl Iterator<Item = &Resource<'a>> {
        self.resources.iter().filter(|resource| !self.unfinished.contains(&resource.crd.name))
    }

    pub fn get(&self, name: &str) -> Option<&Resource<'a>> {
        let found =
            self.resources.binary_search_by(|resource| resource.crd.name.as_str().cmp(name));
        Some(&self.resources[found.ok()?])
    }

    /// Whether the Rust types surely no longer define this CRD, as far as the selected packages
    /// show.
    pub fn lacks(&self, name: &str) -> bool {
        !self.has_unnamed_failure && !self.unfinished.contains(name) && self.get(name).is_none()
    }

    /// Whether a type of this name gives no CRD, on purpose.
    pub fn leaves_out(&self, kind: &str) -> bool {
        self.left_out.iter().any(|own| own.rust.path.rsplit("::").next() == Some(kind))
    }

    /// Whether no package of the project defines this CRD.
    pub fn is_gone(&self, name: &str) -> bool {
        self.selection.is_whole() && self.lacks(name)
    }
}

impl<'a> Resource<'a> {
    /// `None` if only `command` prints it. An operator watches one version, so one guard is enough.
    pub fn watch(&self) -> Option<Watch> {
        self.types.iter().map(|rust| rust.watch).max_by_key(|watch| *watch == Watch::Guarded)
    }

    pub fn type_of(&self, version: &str) -> Option<&RustType<'a>> {
        self.types.iter().find(|rust| rust.versions.iter().any(|own| own == version))
    }
}

#[cfg(test)]
impl Inventory<'_> {
    /// As if the workspace's types had made these CRDs.
    pub fn of_documents(documents: &[serde_json::Value]) -> Self {
        let resource = |document: &serde_json::Value| Resource {
            crd: Crd::new(document.clone(), None),
            shipped: serde_yaml::to_value(document).unwrap(),
            types: Vec::new(),
            patchings: Vec::new(),
            is_storage_a_guess: false,
        };
        let mut resources: Vec<_> = documents.iter().map(resource).collect();
        resources.sort_by(|a, b| a.crd.name.cmp(&b.crd.name));
        Self { resources, ..Self::default() }
    }
}
