//! Follows a target's modules through its files, and keeps the items that matter to a CRD.

use std::{
    collections::HashMap,
    fs,
    path::{Path, PathBuf},
    sync::Arc,
};

use proc_macro2::{Delimiter, Span, TokenStream, TokenTree};
use syn::{ext::IdentExt, visit::Visit};

use super::{
    Attrs, Body, Cfg, Crate, Enabled, File, Item, Member, Site, Target, TypeName,
    attrs::{end_of, start_of, string_in},
};
use crate::{
    crd::Location,
    input::{self, tidy},
};

pub fn read_crate(target: &Target, workspace_root: &Path) -> Crate {
    let mut krate = Crate {
        target: target.clone(),
        root_label: input::label_within(workspace_root, &target.root_file),
        items: Vec::new(),
        modules: HashMap::new(),
        unreadable: Vec::new(),
        enabled: Enabled::default(),
    };
    let cfg = Cfg::All(target.required_features.iter().cloned().map(Cfg::Feature).collect());
    let scope = Scope { cfg, folder: parent(&target.root_file), ..Scope::default() };
    read_file(&mut krate, workspace_root, &target.root_file, scope);
    // The spans of all that was parsed are no longer needed, and would otherwise stay with the thread.
    proc_macro2::extra::invalidate_current_thread_spans();
    krate
}

#[derive(Clone, Default)]
struct Scope {
    module: Vec<String>,
    functions: Vec<String>,
    cfg: Cfg,
    /// Where `mod name;` looks for its file.
    folder: PathBuf,
    is_inline: bool,
    /// The files being read, innermost last.
    files: Vec<PathBuf>,
}

fn read_file(krate: &mut Crate, root: &Path, path: &Path, mut scope: Scope) {
    let label = input::label_within(root, &tidy(path));
    if scope.files.contains(&tidy(path)) {
        return;
    }
    let text = match fs::read_to_string(path) {
        Ok(text) => text.trim_start_matches('\u{feff}').to_owned(),
        Err(_) if scope.cfg != Cfg::default() && !path.exists() => return,
        Err(error) => return krate.unreadable.push((Location::new(label, 1), error.to_string())),
    };
    match syn::parse_file(&text) {
        Ok(syntax) => {
            scope.cfg = scope.cfg.and(&Attrs::read(&syntax.attrs).1);
            scope.files.push(tidy(path));
            scope.is_inline = false;
            let mut reader = Reader { krate, root, file: Arc::new(File::new(label, text)), scope };
            syntax.items.iter().for_each(|item| reader.visit_item(item));
        }
        Err(error) => krate.unreadable.push((Location::new(label, error.span().start().line), error.to_string())),
    }
}

struct Reader<'a> {
    krate: &'a mut Crate,
    root: &'a Path,
    file: Arc<File>,
    scope: Scope,
}

impl<'ast> Visit<'ast> for Reader<'_> {
    fn visit_item_struct(&mut self, it: &'ast syn::ItemStruct) {
        let body = Body::Struct(self.fields(&it.fields));
        self.add(&it.ident, &it.attrs, Some(&it.generics), None, body);
    }

    fn visit_item_enum(&mut self, it: &'ast syn::ItemEnum) {
        let variant = |it: &syn::Variant| Member {
            fields: self.fields(&it.fields),
            ..self.member(it.ident.unraw().to_string(), it.ident.span(), &it.attrs, TypeName::default())
        };
        let body = Body::Enum(it.variants.iter().map(variant).collect());
        self.add(&it.ident, &it.attrs, Some(&it.generics), None, body);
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
            && let (Some(implemented), Some(own)) = (implemented.segments.last(), own.path.segments.last())
        {
            let body = Body::Impl(implemented.ident.to_string());
            self.add(&own.ident, &it.attrs, Some(&it.generics), Some(it.brace_token.span.close()), body);
        }
        self.within(&it.attrs, |reader| syn::visit::visit_item_impl(reader, it));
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
        let name = it.ident.unraw().to_string();
        let attrs = Attrs::read(&it.attrs).0;
        let paths: Vec<_> = attrs.written().filter(|attr| attr.tool.is_empty() && attr.key == "path").collect();
        self.within(&it.attrs, |reader| {
            let outer = reader.scope.clone();
            let path_base = if outer.is_inline { outer.folder.clone() } else { reader.own_folder() };
            reader.scope.module.push(name.clone());
            reader.krate.modules.entry(reader.scope.module.clone()).or_default();
            reader.scope.folder = outer.folder.join(&name);
            if let Some((_, items)) = &it.content {
                reader.scope.is_inline = true;
                reader.scope.folder = paths
                    .first()
                    .and_then(|attr| attr.value.as_ref())
                    .map_or(outer.folder.join(&name), |path| path_base.join(path));
                return items.iter().for_each(|item| reader.visit_item(item));
            }
            for attr in &paths {
                let file = path_base.join(attr.value.as_deref().unwrap_or_default());
                let scope =
                    Scope { folder: parent(&file), cfg: reader.scope.cfg.and(&attr.cfg), ..reader.scope.clone() };
                read_file(reader.krate, reader.root, &file, scope);
            }
            let candidates = [outer.folder.join(format!("{name}.rs")), reader.scope.folder.join("mod.rs")];
            if let Some(file) = candidates
                .iter()
                .find(|file| file.exists())
                .filter(|_| paths.iter().all(|attr| attr.cfg != Cfg::default()))
            {
                read_file(reader.krate, reader.root, file, reader.scope.clone());
            }
        });
    }

    fn visit_item_macro(&mut self, it: &'ast syn::ItemMacro) {
        let (Some(name), words) = (it.mac.path.segments.last().map(|last| &last.ident), words(it.mac.tokens.clone()))
        else {
            return;
        };
        match (&it.ident, words.as_slice()) {
            (Some(defined), _) if words.iter().any(|word| word == "CustomResource" || word == "CustomResourceExt") => {
                self.add(defined, &it.attrs, None, None, Body::ResourceMacro);
            }
            (Some(_), _) => {}
            (None, [file]) if name == "include" => self.within(&it.attrs, |reader| {
                read_file(reader.krate, reader.root, &reader.own_folder().join(file), reader.scope.clone());
            }),
            (None, _) => {
                self.add(name, &it.attrs, None, None, Body::MacroCall(words));
                if name == "cfg_if" {
                    self.within(&it.attrs, |reader| reader.cfg_if(it.mac.tokens.clone()));
                }
            }
        }
    }
}

impl Reader<'_> {
    fn own_folder(&self) -> PathBuf {
        self.scope.files.last().map(|file| parent(file)).unwrap_or_default()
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
            } else if let Ok(branch) = syn::parse2::<syn::File>(group.stream()) {
                self.scope.cfg = otherwise.and(&condition);
                branch.items.iter().for_each(|item| self.visit_item(item));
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
        let module = self.krate.modules.entry(self.scope.module.clone()).or_default();
        module.items.entry(name.clone()).or_default().push(self.krate.items.len());
        self.krate.items.push(Item {
            name,
            module: self.scope.module.clone(),
            functions: self.scope.functions.clone(),
            site,
            cfg: self.scope.cfg.and(&cfg),
            attrs,
            generics: generics
                .into_iter()
                .flat_map(syn::Generics::type_params)
                .map(|it| it.ident.to_string())
                .collect(),
            body,
        });
    }

    fn fields(&self, fields: &syn::Fields) -> Vec<Member> {
        let field = |it: &syn::Field| {
            let name = it.ident.as_ref().map(|name| name.unraw().to_string()).unwrap_or_default();
            let span = it.ident.as_ref().map_or_else(|| syn::spanned::Spanned::span(&it.ty), syn::Ident::span);
            self.member(name, span, &it.attrs, type_name(&it.ty))
        };
        fields.iter().map(field).collect()
    }

    fn member(&self, name: String, span: Span, attributes: &[syn::Attribute], ty: TypeName) -> Member {
        let (attrs, cfg) = Attrs::read(attributes);
        Member { name, site: self.site(span, attributes, None), cfg, attrs, ty, fields: Vec::new() }
    }

    fn site(&self, name: Span, attributes: &[syn::Attribute], end: Option<Span>) -> Site {
        let ((line, from), (_, to)) = (start_of(name), end_of(name));
        let first_line =
            attributes.first().map_or(line, |first| first.bracket_token.span.open().start().line.min(line));
        let extent = first_line..=end.map_or(line, |end| end.end().line);
        Site { file: self.file.clone(), line, columns: (from, to.max(from)), extent }
    }

    fn import(&mut self, tree: &syn::UseTree, mut path: Vec<String>) {
        let (name, alias) = match tree {
            syn::UseTree::Path(step) => {
                path.push(step.ident.unraw().to_string());
                return self.import(&step.tree, path);
            }
            syn::UseTree::Group(group) => return group.items.iter().for_each(|tree| self.import(tree, path.clone())),
            syn::UseTree::Glob(_) => {
                return self.krate.modules.entry(self.scope.module.clone()).or_default().globs.push(path);
            }
            syn::UseTree::Name(it) => (&it.ident, None),
            syn::UseTree::Rename(it) => (&it.ident, Some(it.rename.to_string())),
        };
        path.extend((name != "self").then(|| name.unraw().to_string()));
        if let Some(alias) = alias.or_else(|| path.last().cloned()) {
            self.krate.modules.entry(self.scope.module.clone()).or_default().imports.insert(alias, path);
        }
    }
}

fn type_name(ty: &syn::Type) -> TypeName {
    let list_of = |item| TypeName { path: vec!["Vec".to_owned()], arguments: vec![type_name(item)] };
    match ty {
        syn::Type::Path(it) => {
            let arguments = it.path.segments.last().into_iter().flat_map(|last| match &last.arguments {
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

/// The identifiers and strings in a macro's input.
fn words(tokens: TokenStream) -> Vec<String> {
    let of_token = |token: TokenTree| match &token {
        TokenTree::Group(group) => words(group.stream()),
        TokenTree::Ident(name) => vec![name.to_string()],
        _ => string_in(&token).into_iter().collect(),
    };
    tokens.into_iter().flat_map(of_token).collect()
}

fn parent(file: &Path) -> PathBuf {
    file.parent().unwrap_or(file).to_owned()
}
