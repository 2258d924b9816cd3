//! Follows a target's modules through its files.

use std::{
    collections::{BTreeMap, HashMap},
    env,
    ffi::OsString,
    fs,
    path::{Path, PathBuf},
    sync::Arc,
};

use proc_macro2::TokenStream;
use syn::visit::Visit;

use super::{
    Attrs, Cfg, Crate, CrateId, Enabled, File, Module, Target, bodies,
    macros::{self, Piece},
    parse::ItemReader,
};
use crate::{
    model::crd::Location,
    support::paths::{self, tidy},
};

pub fn read_crate(target: &Target, workspace_root: &Path) -> Crate {
    let mut krate = Crate {
        id: CrateId::default(),
        target: target.clone(),
        root_label: paths::label_within(workspace_root, &target.root_file),
        items: Vec::new(),
        files: Vec::new(),
        modules: HashMap::new(),
        unreadable: Vec::new(),
        computed_includes: Vec::new(),
        enabled: Enabled::default(),
    };
    let cfg = Cfg::All(target.required_features.iter().cloned().map(Cfg::Feature).collect());
    let scope = Scope { cfg, folder: parent(&target.root_file), ..Scope::default() };
    let mut walk =
        Walk { krate: &mut krate, root: workspace_root, generated_in: None, calls: Vec::new() };
    walk.add_module(&target.root_file, scope);
    walk.finish();
    krate
}

pub(super) fn read_postponed(krate: &mut Crate, module: Vec<String>, workspace_root: &Path) {
    let mut walk = Walk { krate, root: workspace_root, generated_in: None, calls: Vec::new() };
    for (file, scope) in std::mem::take(&mut walk.module(module).unread) {
        walk.read_module(&file, scope);
    }
    walk.finish();
}

/// Reads the files that `include!(concat!(env!(..), ..))` names, given the package's variables.
pub fn follow_computed_includes(
    krate: &mut Crate,
    workspace_root: &Path,
    variables: &BTreeMap<String, OsString>,
) {
    let generated_in = variables.get("OUT_DIR").map(Path::new);
    let value = |piece: &Piece| match piece {
        Piece::Text(text) => Some(OsString::from(text)),
        Piece::Variable(name) => variables.get(name).cloned().or_else(|| env::var_os(name)),
    };
    while let Some(Include { pieces, location, scope }) = krate.computed_includes.pop() {
        match pieces.iter().map(value).collect::<Option<OsString>>() {
            Some(path) => {
                let mut walk =
                    Walk { krate, root: workspace_root, generated_in, calls: Vec::new() };
                walk.read_file(&scope.own_folder().join(path), scope);
                walk.finish();
            }
            None if scope.cfg.is_test_only() => {}
            None => krate.unreadable.push((
                location,
                "the path of an `include!` has a variable that is not set".into(),
            )),
        }
    }
}

pub(super) struct Include {
    pub pieces: Vec<Piece>,
    pub location: Location,
    pub scope: Scope,
}

#[derive(Clone, Default)]
pub(super) struct Scope {
    pub module: Vec<String>,
    pub functions: Vec<String>,
    pub cfg: Cfg,
    /// Where `mod name;` looks for its file.
    pub folder: PathBuf,
    pub is_inline: bool,
    /// The files being read, innermost last.
    pub files: Vec<PathBuf>,
}

impl Scope {
    pub fn own_folder(&self) -> PathBuf {
        self.files.last().map(|file| parent(file)).unwrap_or_default()
    }
}

pub(super) struct Walk<'a> {
    pub krate: &'a mut Crate,
    pub root: &'a Path,
    /// The build script's `OUT_DIR`.
    pub generated_in: Option<&'a Path>,
    /// They are read last, since a macro may be defined after its use.
    pub calls: Vec<MacroCall>,
}

pub(super) struct MacroCall {
    pub name: String,
    pub tokens: TokenStream,
    pub file: Arc<File>,
    pub scope: Scope,
}

impl Walk<'_> {
    /// Reads the file that is the whole of `scope`'s module.
    /// In a dependency, that waits until something leads there.
    pub fn add_module(&mut self, path: &Path, scope: Scope) {
        if !self.krate.is_dependency() {
            self.read_module(path, scope);
        } else if scope.cfg.holds(&self.krate.enabled) != Some(false) {
            self.module(scope.module.clone()).unread.push((path.to_owned(), scope));
        }
    }

    fn read_module(&mut self, path: &Path, scope: Scope) {
        let module = scope.module.clone();
        if let Some(file) = self.read_file(path, scope) {
            self.module(module).ends.push((file.label.clone(), file.text.len()));
        }
    }

    pub fn module(&mut self, path: Vec<String>) -> &mut Module {
        self.krate.modules.entry(path).or_default()
    }

    pub fn read_file(&mut self, path: &Path, mut scope: Scope) -> Option<Arc<File>> {
        let path = tidy(path);
        if scope.files.contains(&path) {
            return None;
        }
        let generated = self.generated_in.and_then(|folder| path.strip_prefix(folder).ok());
        let label = match generated {
            Some(name) => format!("$OUT_DIR/{}", paths::label(name)),
            None => paths::label_within(self.root, &path),
        };
        let text = match fs::read_to_string(&path) {
            Ok(text) => text.trim_start_matches('\u{feff}').to_owned(),
            Err(_) if scope.cfg != Cfg::default() && !path.exists() => return None,
            Err(error) => {
                self.krate.unreadable.push((Location::new(label, 1), error.to_string()));
                return None;
            }
        };
        // Generated code can be huge, and is read after the build, when nothing else runs beside
        // it.
        if generated.is_some() && !text.contains("CustomResource") {
            return None;
        }
        match syn::parse_file(&bodies::emptied(&text)) {
            Ok(syntax) => {
                scope.cfg = scope.cfg.and(&Attrs::read(&syntax.attrs).1);
                scope.files.push(path);
                scope.is_inline = false;
                let file = Arc::new(File::new(label, text));
                self.krate.files.push(file.clone());
                let mut reader = ItemReader { walk: self, file, scope };
                syntax.items.iter().for_each(|item| reader.visit_item(item));
                Some(reader.file)
            }
            Err(error) => {
                self.krate
                    .unreadable
                    .push((Location::new(label, error.span().start().line), error.to_string()));
                None
            }
        }
    }

    fn finish(mut self) {
        while let Some(call) = self.calls.pop() {
            self.read_call(call);
        }
        // The spans of all that was parsed are no longer needed, and would otherwise stay with the
        // thread.
        proc_macro2::extra::invalidate_current_thread_spans();
    }

    fn read_call(&mut self, MacroCall { name, tokens, file, mut scope }: MacroCall) {
        let definition = self.krate.macro_named(&name);
        // The definition may say `mod $name;`, or name a module itself.
        let mut possible_modules = Vec::new();
        if let Some(definition) = definition.filter(|definition| definition.mentions("mod")) {
            possible_modules
                .extend(definition.words.iter().cloned().chain(macros::words(tokens.clone())));
        }
        let gate = definition.and_then(|definition| definition.gate.clone()).map(Box::new);
        scope.cfg = scope.cfg.and(&Cfg::Macro { name, gate });
        let mut reader = ItemReader { walk: self, file, scope };
        for item in macros::items_in(tokens) {
            reader.visit_item(&item);
        }
        for name in possible_modules {
            reader.undeclared_module(name);
        }
    }
}

pub(super) fn parent(file: &Path) -> PathBuf {
    file.parent().unwrap_or(file).to_owned()
}
