//! Follows a path through modules, imports and members to the item that it names.

use std::collections::HashSet;

use super::{Body, Crate, CrateId, Index, ItemRef, TargetKind};

pub enum Named<'a> {
    Item(ItemRef<'a>),
    /// Outside the workspace, by the fullest path that the imports give.
    Foreign(Vec<String>),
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
        let is_function = |it: &ItemRef| matches!(it.item.body, Body::Function);
        match self.resolve(from, &path) {
            Named::Item(found) if is_function(&found) => Some(found),
            _ => None,
        }
    }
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
        let inner = [module, std::slice::from_ref(first)].concat();
        if !rest.is_empty() && krate.modules.contains_key(&inner) {
            return self.path(krate, &inner, rest, Start::InModule);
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
            .filter(|it| {
                let is_named = !matches!(
                    it.item.body,
                    Body::Impl { .. } | Body::MacroCall(_) | Body::MacroDefinition(_)
                );
                is_named
                    && it.is_compiled()
                    && self.from.item.functions.starts_with(&it.item.functions)
            });
        if let Some(found) = visible.max_by_key(|it| it.item.functions.len()) {
            return Some(Named::Item(found));
        }
        if let Some(imported) = scope.imports.get(first) {
            let full = [imported, rest].concat();
            return self.path(krate, module, &full, Start::Anywhere).or(Some(Named::Foreign(full)));
        }
        if start == Start::Anywhere
            && let Some(member) = self.sibling(krate, first)
        {
            return self.path(member, &[], rest, Start::InModule);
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

    fn sibling(&self, krate: &Crate, name: &str) -> Option<&'a Crate> {
        let (_, package) = krate.target.siblings.iter().find(|(own, _)| own == name)?;
        self.index
            .crates
            .iter()
            .find(|it| it.target.package == *package && it.target.kind == TargetKind::Library)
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
