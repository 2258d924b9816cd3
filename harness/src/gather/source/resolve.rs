//! Follows a path through modules, imports and members to the item that it names.

use std::collections::HashSet;

use super::{Body, Crate, CrateId, Extern, Index, ItemRef, Target, TargetKind, Unread};
use crate::gather::source::Module;

pub enum Named<'a> {
    Item(ItemRef<'a>),
    /// Outside the source that we read, by the fullest path that the imports give.
    Foreign(Vec<String>),
    /// As `Foreign`, until this module is read.
    Unread(Unread, Vec<String>),
}

impl Index {
    /// What `path` means where `from` is written.
    pub(super) fn resolve<'a>(&'a self, from: ItemRef<'a>, path: &[String]) -> Named<'a> {
        let mut lookup = Lookup { index: self, from, visited: HashSet::new() };
        lookup
            .path(from.krate, &from.item.module, path, Start::Anywhere)
            .unwrap_or_else(|| Named::Foreign(path.to_vec()))
    }

    /// The function that an attribute's value names, as in `schema_with = "helpers::any_object"`.
    pub fn function<'a>(&'a self, from: ItemRef<'a>, path: &str) -> Option<ItemRef<'a>> {
        let path = split_path(path);
        let is_function = |item: &ItemRef| matches!(item.item.body, Body::Function);
        match self.resolve(from, &path) {
            Named::Item(found) if is_function(&found) => Some(found),
            _ => None,
        }
    }

    /// The library that `krate` knows by this name.
    fn extern_crate(&self, krate: &Crate, name: &str) -> Option<&Crate> {
        let is_it = |library: &Target, used: &Extern| {
            (&used.package, &used.version) == (&library.package, &library.version)
                && used.alias.as_ref().unwrap_or(&library.name) == name
        };
        let mut libraries = self.crates.iter().filter(|krate| {
            matches!(krate.target.kind, TargetKind::Library | TargetKind::Dependency)
        });
        libraries
            .find(|library| krate.target.externs.iter().any(|used| is_it(&library.target, used)))
    }
}

/// The type that a derive makes `name` from: `Config` with `#[derive(Fragment)]` for
/// `ConfigFragment`, or one that names it in a macro's attribute.
fn generated_from<'a>(krate: &'a Crate, module: &Module, name: &str) -> Option<ItemRef<'a>> {
    if ["String", "Option", "Vec"].contains(&name) || name.starts_with(char::is_lowercase) {
        return None;
    }
    let makes_it = |item: &ItemRef| {
        let own = item.item.name.as_str();
        let affix = name.strip_prefix(own).or(name.strip_suffix(own));
        item.item.attrs.active().any(|attr| match attr.tool.as_str() {
            "derive" => affix.is_some_and(|affix| attr.key.contains(affix)),
            "" | "kube" | "schemars" | "serde" => false,
            _ => attr.key == "name" && attr.value.as_deref() == Some(name),
        })
    };
    let items = module
        .items
        .values()
        .flatten()
        .map(|position| ItemRef { krate, item: &krate.items[*position] });
    let types = items.filter(|item| matches!(item.item.body, Body::Struct(_) | Body::Enum(_)));
    types.filter(|item| makes_it(item) && item.is_compiled()).min_by_key(|item| item.id())
}

pub fn split_path(path: &str) -> Vec<String> {
    let without_arguments = path.split('<').next().unwrap_or(path);
    without_arguments
        .split("::")
        .map(str::trim)
        .filter(|step| !step.is_empty())
        .map(str::to_owned)
        .collect()
}

/// What the first name of a path can be.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Start {
    /// Something in the module, or a crate.
    Anywhere,
    InModule,
}

struct Lookup<'a> {
    index: &'a Index,
    from: ItemRef<'a>,
    /// Glob imports can form cycles.
    visited: HashSet<(CrateId, Vec<String>, Vec<String>)>,
}

impl<'a> Lookup<'a> {
    fn path(
        &mut self,
        krate: &'a Crate,
        module: &[String],
        path: &[String],
        start: Start,
    ) -> Option<Named<'a>> {
        const MAX_LOOKUPS: usize = 2_000;
        let (first, rest) = path.split_first()?;
        let key = (krate.id, module.to_vec(), path.to_vec());
        if self.visited.len() > MAX_LOOKUPS || !self.visited.insert(key) {
            return None;
        }
        match first.as_str() {
            "crate" => return self.path(krate, &[], rest, Start::InModule),
            "self" => return self.path(krate, module, rest, Start::InModule),
            "super" => return self.path(krate, module.split_last()?.1, rest, Start::InModule),
            _ => {}
        }
        let scope = krate.modules.get(module)?;
        if !scope.unread.is_empty() {
            return Some(Named::Unread(
                Unread { krate: krate.id, module: module.to_vec() },
                path.to_vec(),
            ));
        }
        let inner = [module, std::slice::from_ref(first)].concat();
        if !rest.is_empty() && krate.modules.contains_key(&inner) {
            let found = self.path(krate, &inner, rest, Start::InModule);
            if found.is_some() || !scope.is_disguised {
                return found;
            }
        }
        // `Type::function` is indexed beside its type.
        let name =
            if rest.len() == 1 && scope.items.contains_key(first) { &rest[0] } else { first };
        let same_name = match scope.items.get(name) {
            Some(positions) if rest.len() <= 1 => positions.as_slice(),
            _ => &[],
        };
        let visible = same_name
            .iter()
            .map(|index| ItemRef { krate, item: &krate.items[*index] })
            .filter(|item| {
                let is_named = !matches!(
                    item.item.body,
                    Body::Impl { .. } | Body::MacroCall(_) | Body::MacroDefinition(_)
                );
                is_named
                    && item.is_compiled()
                    && self.from.item.functions.starts_with(&item.item.functions)
            });
        if let Some(found) = visible.max_by_key(|item| item.item.functions.len()) {
            return Some(Named::Item(found));
        }
        if let Some(imported) = scope.imports.get(first) {
            let full = [imported, rest].concat();
            return self.path(krate, module, &full, Start::Anywhere).or(Some(Named::Foreign(full)));
        }
        if start == Start::Anywhere
            && let Some(other) = self.index.extern_crate(krate, first)
        {
            return self.path(other, &[], rest, Start::InModule);
        }
        if rest.is_empty()
            && let Some(source) = generated_from(krate, scope, first)
        {
            return Some(Named::Item(source));
        }
        if let Some(found) = self.in_disguised_module(krate, module, path, start) {
            return Some(found);
        }
        // Looking for a glob's own first name through the globs would never end.
        if scope.globs.iter().any(|glob| glob.first() == Some(first)) {
            return None;
        }
        scope
            .globs
            .iter()
            .find_map(|glob| self.path(krate, module, &[glob, path].concat(), Start::Anywhere))
    }

    /// `v1::Shelf`, where an attribute macro makes `v1` of a module that has `Shelf` and another
    /// name.
    fn in_disguised_module(
        &mut self,
        krate: &'a Crate,
        module: &[String],
        path: &[String],
        start: Start,
    ) -> Option<Named<'a>> {
        let [first, name, ..] = path else { return None };
        let is_a_crate = ["std", "core", "alloc"].contains(&first.as_str())
            || krate.target.externs.iter().any(|dependency| {
                dependency.alias.as_ref().unwrap_or(&dependency.package).replace('-', "_") == *first
            });
        if start == Start::Anywhere && is_a_crate {
            return None;
        }
        let disguised = krate.modules.get(module)?.disguised.iter();
        let mut holders = disguised.map(|own| [module, std::slice::from_ref(own)].concat());
        let holder = holders.find(|inner| {
            krate.modules.get(inner).is_some_and(|own| {
                own.items.contains_key(name) || generated_from(krate, own, name).is_some()
            })
        })?;
        self.path(krate, &holder, &path[1..], Start::InModule)
    }
}

impl ItemRef<'_> {
    /// For a path that leads out of the workspace.
    pub(super) fn imports_from_k8s_openapi(self, path: &[String]) -> bool {
        let is_its = |path: &[String]| {
            path.iter().any(|step| step == "k8s_openapi")
                || path.ends_with(&["ObjectMeta".to_owned()])
        };
        let [name] = path else { return is_its(path) };
        let is_from_the_prelude = name == "String" || name.starts_with(char::is_lowercase);
        let globs =
            self.krate.modules.get(&self.item.module).into_iter().flat_map(|module| &module.globs);
        !is_from_the_prelude && globs.into_iter().any(|glob| is_its(glob))
    }
}
