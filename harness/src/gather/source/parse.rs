//! Keeps the items of one file that matter to a CRD.

use std::{path::PathBuf, sync::Arc};

use proc_macro2::{Delimiter, Span, TokenStream, TokenTree};
use syn::{ext::IdentExt, spanned::Spanned, visit::Visit};

use super::{
    Attrs, Body, Cfg, File, Item, Member, Module, Site, TypeName,
    attrs::{end_of, start_of},
    macros::{self, MacroDefinition, Piece},
    walk::{Include, MacroCall, Scope, Walk, parent},
};
use crate::model::crd::Location;

/// What a module can have that is no macro.
const BUILT_IN_ATTRIBUTES: [&str; 13] = [
    "allow",
    "cfg",
    "cfg_attr",
    "clippy",
    "coverage",
    "deny",
    "deprecated",
    "doc",
    "expect",
    "forbid",
    "macro_use",
    "path",
    "warn",
];

pub(super) struct ItemReader<'a, 'b> {
    pub walk: &'a mut Walk<'b>,
    pub file: Arc<File>,
    pub scope: Scope,
}

impl<'ast> Visit<'ast> for ItemReader<'_, '_> {
    fn visit_item_struct(&mut self, it: &'ast syn::ItemStruct) {
        let body = Body::Struct(self.fields(&it.fields));
        self.add(&it.ident, &it.attrs, Some(&it.generics), None, body);
        self.note_end(it);
    }

    fn visit_item_enum(&mut self, it: &'ast syn::ItemEnum) {
        let variant = |variant: &syn::Variant| Member {
            fields: self.fields(&variant.fields),
            ..self.member(
                variant.ident.unraw().to_string(),
                variant.ident.span(),
                &variant.attrs,
                TypeName::default(),
            )
        };
        let body = Body::Enum(it.variants.iter().map(variant).collect());
        self.add(&it.ident, &it.attrs, Some(&it.generics), None, body);
        self.note_end(it);
    }

    fn visit_item_type(&mut self, it: &'ast syn::ItemType) {
        self.add(&it.ident, &it.attrs, Some(&it.generics), None, Body::Alias(type_name(&it.ty)));
    }

    fn visit_item_fn(&mut self, it: &'ast syn::ItemFn) {
        self.function(&it.sig.ident, &it.attrs, &it.block);
    }

    fn visit_impl_item_fn(&mut self, it: &'ast syn::ImplItemFn) {
        self.function(&it.sig.ident, &it.attrs, &it.block);
    }

    fn visit_item_impl(&mut self, it: &'ast syn::ItemImpl) {
        if let (Some((implemented, _)), syn::Type::Path(own)) = (&it.trait_, &*it.self_ty)
            && let Some(own) = own.path.segments.last()
        {
            let may_be_crd = |item: &syn::ImplItem| match item {
                syn::ImplItem::Fn(function) => function.sig.ident == "crd",
                other => matches!(other, syn::ImplItem::Macro(_)),
            };
            let body = Body::Impl {
                trait_path: implemented
                    .segments
                    .iter()
                    .map(|step| step.ident.to_string())
                    .collect(),
                may_have_crd: it.items.iter().any(may_be_crd),
            };
            self.add(
                &own.ident,
                &it.attrs,
                Some(&it.generics),
                Some(it.brace_token.span.close()),
                body,
            );
            self.note_end(it);
        }
        self.within(&it.attrs, |reader| syn::visit::visit_item_impl(reader, it));
    }

    fn visit_item_trait(&mut self, it: &'ast syn::ItemTrait) {
        self.add(&it.ident, &it.attrs, None, None, Body::Trait);
        self.within(&it.attrs, |reader| syn::visit::visit_item_trait(reader, it));
    }

    fn visit_item_const(&mut self, it: &'ast syn::ItemConst) {
        self.within(&it.attrs, |reader| reader.visit_expr(&it.expr));
    }

    fn visit_expr_block(&mut self, it: &'ast syn::ExprBlock) {
        self.within(&it.attrs, |reader| reader.visit_block(&it.block));
    }

    fn visit_item_use(&mut self, it: &'ast syn::ItemUse) {
        self.import(&it.tree, Vec::new());
    }

    fn visit_item_mod(&mut self, it: &'ast syn::ItemMod) {
        let attrs = Attrs::read(&it.attrs).0;
        let paths: Vec<_> =
            attrs.written().filter(|attr| attr.tool.is_empty() && attr.key == "path").collect();
        self.within(&it.attrs, |reader| {
            let path_base = if reader.scope.is_inline {
                reader.scope.folder.clone()
            } else {
                reader.scope.own_folder()
            };
            let (name, macro_name) = (it.ident.unraw().to_string(), attribute_macro(&it.attrs));
            if macro_name.is_some() {
                reader.module().disguised.push(name.clone());
            }
            // Such a macro may merge a module inside it with the one that it makes.
            if reader.module().is_disguised {
                reader.module().globs.push(vec!["self".to_owned(), name.clone()]);
            }
            let default_file = reader.enter_module(name);
            reader.module().site = Some(reader.site(it.ident.span(), &it.attrs, None));
            if let Some((braces, items)) = &it.content {
                reader.scope.is_inline = true;
                if let Some(path) = paths.first().and_then(|attr| attr.value.as_ref()) {
                    reader.scope.folder = path_base.join(path);
                }
                if let Some(name) = macro_name {
                    // Such a macro often wraps the items in modules of its own, which see the names
                    // around them.
                    reader.module().globs.push(vec!["super".to_owned()]);
                    reader.module().is_disguised = true;
                    reader.scope.cfg = reader.scope.cfg.and(&Cfg::Macro { name, gate: None });
                } else {
                    let end = (
                        reader.file.label.clone(),
                        reader.file.offset(start_of(braces.span.close())),
                    );
                    reader.module().ends.push(end);
                }
                return items.iter().for_each(|item| reader.visit_item(item));
            }
            for attr in &paths {
                let file = path_base.join(attr.value.as_deref().unwrap_or_default());
                let scope = Scope {
                    folder: parent(&file),
                    cfg: reader.scope.cfg.and(&attr.cfg),
                    ..reader.scope.clone()
                };
                reader.walk.add_module(&file, scope);
            }
            let always_has_a_path = paths.iter().any(|attr| attr.cfg == Cfg::default());
            // The compiler read a dependency's file, so one that is gone since is worth a word.
            let expected =
                reader.walk.krate.is_dependency().then(|| reader.scope.folder.with_extension("rs"));
            if !always_has_a_path && let Some(file) = default_file.or(expected) {
                reader.walk.add_module(&file, reader.scope.clone());
            }
        });
    }

    fn visit_item_macro(&mut self, it: &'ast syn::ItemMacro) {
        let (Some(last), tokens) = (it.mac.path.segments.last(), it.mac.tokens.clone()) else {
            return;
        };
        if let Some(defined) = &it.ident {
            return self.add(
                defined,
                &it.attrs,
                None,
                None,
                Body::MacroDefinition(MacroDefinition::read(&tokens)),
            );
        }
        if last.ident == "include" {
            return self.within(&it.attrs, |reader| reader.include(tokens, last.ident.span()));
        }
        self.add(
            &last.ident,
            &it.attrs,
            None,
            None,
            Body::MacroCall(macros::words(tokens.clone())),
        );
        self.within(&it.attrs, |reader| match last.ident.to_string() {
            name if name == "cfg_if" => reader.cfg_if(tokens),
            name => {
                let (file, scope) = (reader.file.clone(), reader.scope.clone());
                reader.walk.calls.push(MacroCall { name, tokens, file, scope });
            }
        });
    }
}

impl ItemReader<'_, '_> {
    fn module(&mut self) -> &mut Module {
        self.walk.module(self.scope.module.clone())
    }

    /// For the item that was added last.
    fn note_end(&mut self, item: &impl Spanned) {
        if !self.scope.functions.is_empty()
            && let Some(added) = self.walk.krate.items.last_mut()
        {
            added.end_in_function = Some(end_of(item.span()));
        }
    }

    /// Returns the module's file, if it has one where the compiler looks by default.
    fn enter_module(&mut self, name: String) -> Option<PathBuf> {
        let file = self.default_file(&name);
        self.scope.folder.push(&name);
        self.scope.module.push(name);
        self.module();
        file
    }

    fn default_file(&self, module: &str) -> Option<PathBuf> {
        let folder = &self.scope.folder;
        [folder.join(format!("{module}.rs")), folder.join(module).join("mod.rs")]
            .into_iter()
            .find(|file| file.exists())
    }

    /// Reads the file of that name as a module, unless a `mod` has already brought it in.
    pub(super) fn undeclared_module(&mut self, name: String) {
        let is_declared = self
            .walk
            .krate
            .modules
            .contains_key(&[&self.scope.module[..], std::slice::from_ref(&name)].concat());
        let is_a_root = ["lib", "main", "mod"].contains(&name.as_str());
        if is_declared || is_a_root {
            return;
        }
        if let Some(file) = self.default_file(&name) {
            self.within(&[], |reader| {
                reader.enter_module(name);
                reader.walk.add_module(&file, reader.scope.clone());
            });
        }
    }

    fn include(&mut self, tokens: TokenStream, span: Span) {
        let (location, scope) =
            (Location::new(&self.file.label, span.start().line), self.scope.clone());
        match macros::path_pieces(tokens) {
            Some(pieces) => match pieces.as_slice() {
                [Piece::Text(file)] => {
                    _ = self.walk.read_file(&scope.own_folder().join(file), scope)
                }
                _ => self.walk.krate.computed_includes.push(Include { pieces, location, scope }),
            },
            None => self
                .walk
                .krate
                .unreadable
                .push((location, "the path of an `include!` comes from a macro".into())),
        }
    }

    /// Runs `read` under the conditions in `attributes`, and then restores the scope.
    fn within(&mut self, attributes: &[syn::Attribute], read: impl FnOnce(&mut Self)) {
        let outer = self.scope.clone();
        self.scope.cfg = outer.cfg.and(&Attrs::read(attributes).1);
        read(self);
        self.scope = outer;
    }

    /// `if #[cfg(a)] { .. } else if #[cfg(b)] { .. } else { .. }`
    fn cfg_if(&mut self, tokens: TokenStream) {
        let (mut otherwise, mut condition) = (self.scope.cfg.clone(), Cfg::default());
        for token in tokens {
            let TokenTree::Group(group) = token else { continue };
            if group.delimiter() == Delimiter::Bracket {
                condition = Cfg::parse(&group.stream().into_iter().collect::<Vec<_>>());
            } else {
                self.scope.cfg = otherwise.and(&condition);
                macros::items_in(group.stream()).iter().for_each(|item| self.visit_item(item));
                otherwise = otherwise.and(&Cfg::Not(Box::new(std::mem::take(&mut condition))));
            }
        }
    }

    fn function(&mut self, name: &syn::Ident, attributes: &[syn::Attribute], body: &syn::Block) {
        self.add(name, attributes, None, Some(body.brace_token.span.close()), Body::Function);
        self.within(attributes, |reader| {
            reader.scope.functions.push(name.to_string());
            reader.visit_block(body);
        });
    }

    fn add(
        &mut self,
        name: &syn::Ident,
        attributes: &[syn::Attribute],
        generics: Option<&syn::Generics>,
        end: Option<Span>,
        body: Body,
    ) {
        let (attrs, cfg) = Attrs::read(attributes);
        let site = self.site(name.span(), attributes, end);
        let name = name.unraw().to_string();
        let krate = &mut self.walk.krate;
        let module = krate.modules.entry(self.scope.module.clone()).or_default();
        module.items.entry(name.clone()).or_default().push(krate.items.len());
        krate.items.push(Item {
            position: krate.items.len(),
            name,
            module: self.scope.module.clone(),
            functions: self.scope.functions.clone(),
            end_in_function: None,
            site,
            cfg: self.scope.cfg.and(&cfg),
            attrs,
            generics: generics
                .into_iter()
                .flat_map(syn::Generics::type_params)
                .map(|parameter| parameter.ident.to_string())
                .collect(),
            body,
        });
    }

    fn fields(&self, fields: &syn::Fields) -> Vec<Member> {
        let field = |field: &syn::Field| {
            let name =
                field.ident.as_ref().map(|name| name.unraw().to_string()).unwrap_or_default();
            let span = field.ident.as_ref().map_or_else(|| field.ty.span(), syn::Ident::span);
            self.member(name, span, &field.attrs, type_name(&field.ty))
        };
        fields.iter().map(field).collect()
    }

    fn member(
        &self,
        name: String,
        span: Span,
        attributes: &[syn::Attribute],
        ty: TypeName,
    ) -> Member {
        let (attrs, cfg) = Attrs::read(attributes);
        Member { name, site: self.site(span, attributes, None), cfg, attrs, ty, fields: Vec::new() }
    }

    fn site(&self, name: Span, attributes: &[syn::Attribute], end: Option<Span>) -> Site {
        let ((line, from), (_, to)) = (start_of(name), end_of(name));
        let first_line = attributes
            .first()
            .map_or(line, |first| first.bracket_token.span.open().start().line.min(line));
        let extent = first_line..=end.map_or(line, |end| end.end().line);
        Site { file: self.file.clone(), line, columns: (from, to.max(from)), extent }
    }

    fn import(&mut self, tree: &syn::UseTree, mut path: Vec<String>) {
        let (name, alias) = match tree {
            syn::UseTree::Path(step) => {
                path.push(step.ident.unraw().to_string());
                return self.import(&step.tree, path);
            }
            syn::UseTree::Group(group) => {
                return group.items.iter().for_each(|tree| self.import(tree, path.clone()));
            }
            syn::UseTree::Glob(_) => {
                return self.module().globs.push(path);
            }
            syn::UseTree::Name(it) => (&it.ident, None),
            syn::UseTree::Rename(it) => (&it.ident, Some(it.rename.to_string())),
        };
        if name != "self" {
            path.push(name.unraw().to_string());
        }
        if let Some(alias) = alias.or_else(|| path.last().cloned()) {
            self.module().imports.insert(alias, path);
        }
    }
}

fn type_name(ty: &syn::Type) -> TypeName {
    let list_of =
        |item| TypeName { path: vec!["Vec".to_owned()], arguments: vec![type_name(item)] };
    match ty {
        syn::Type::Path(it) => {
            let arguments =
                it.path.segments.last().into_iter().flat_map(|last| match &last.arguments {
                    syn::PathArguments::AngleBracketed(list) => list.args.iter().collect(),
                    _ => Vec::new(),
                });
            let types = arguments.filter_map(|argument| match argument {
                syn::GenericArgument::Type(ty) => Some(type_name(ty)),
                _ => None,
            });
            TypeName {
                path: it.path.segments.iter().map(|step| step.ident.unraw().to_string()).collect(),
                arguments: types.collect(),
            }
        }
        syn::Type::Array(it) => list_of(&it.elem),
        syn::Type::Slice(it) => list_of(&it.elem),
        syn::Type::Reference(it) => type_name(&it.elem),
        _ => TypeName::default(),
    }
}

fn attribute_macro(attributes: &[syn::Attribute]) -> Option<String> {
    let mut names = attributes
        .iter()
        .filter_map(|attribute| Some(attribute.path().segments.first()?.ident.to_string()));
    names.find(|name| name != "rustfmt" && !BUILT_IN_ATTRIBUTES.contains(&name.as_str()))
}
