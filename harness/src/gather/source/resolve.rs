//! Follows a path through modules, imports and members to the item that it names.

use std::collections::HashSet;

use super::{Body, Crate, Index, ItemRef, TargetKind};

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
            .path(from.krate, &from.item.module, path, true)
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

struct Lookup<'a> {
    index: &'a Index,
    from: ItemRef<'a>,
    /// Glob imports can form cycles.
    visited: HashSet<(usize, Vec<String>, Vec<String>)>,
}

impl<'a> Lookup<'a> {
    /// `is_start` says that the first name may also be a crate.
    fn path(
        &mut self,
        krate: &'a Crate,
        module: &[String],
        path: &[String],
        is_start: bool,
    ) -> Option<Named<'a>> {
        const MAX_LOOKUPS: usize = 2_000;
        let (first, rest) = path.split_first()?;
        let key = (std::ptr::from_ref(krate).addr(), module.to_vec(), path.to_vec());
        if self.visited.len() > MAX_LOOKUPS || !self.visited.insert(key) {
            return None;
        }
        match first.as_str() {
            "crate" => return self.path(krate, &[], rest, false),
            "self" => return self.path(krate, module, rest, false),
            "super" => return self.path(krate, module.split_last()?.1, rest, false),
            _ => {}
        }
        let scope = krate.modules.get(module)?;
        let inner = [module, std::slice::from_ref(first)].concat();
        if !rest.is_empty() && krate.modules.contains_key(&inner) {
            return self.path(krate, &inner, rest, false);
        }
        // `Type::function` is indexed beside its type.
        let name =
            if rest.len() == 1 && scope.items.contains_key(first) { &rest[0] } else { first };
        let same_name = scope.items.get(name).filter(|_| rest.len() <= 1).into_iter().flatten();
        let visible =
            same_name.map(|index| ItemRef { krate, item: &krate.items[*index] }).filter(|it| {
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
            return self.path(krate, module, &full, true).or(Some(Named::Foreign(full)));
        }
        if let Some(member) = self.sibling(krate, first).filter(|_| is_start) {
            return self.path(member, &[], rest, false);
        }
        let is_a_globs_own_start = |glob: &Vec<String>| glob.first() == Some(first);
        let globs = scope.globs.iter().filter(|_| !scope.globs.iter().any(is_a_globs_own_start));
        globs.into_iter().find_map(|glob| self.path(krate, module, &[glob, path].concat(), true))
    }

    fn sibling(&self, krate: &Crate, name: &str) -> Option<&'a Crate> {
        let (_, package) = krate.target.siblings.iter().find(|(own, _)| own == name)?;
        self.index
            .crates
            .iter()
            .find(|it| it.target.package == *package && it.target.kind == TargetKind::Library)
    }
}
