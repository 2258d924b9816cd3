//! An index of Rust source: where types are, their attributes, and the comments around them.
//!
//! The compiler says which CRDs exist. This only says where they are written, and what should have
//! been built. The members are read whole, and of their dependencies only the modules that a CRD's
//! types lead to.

mod attrs;
mod bodies;
mod call_sites;
mod cfg;
mod comments;
mod conversions;
mod declarations;
mod layout;
mod lex;
mod macros;
mod merges;
mod parse;
mod resolve;
mod walk;
mod watches;

use std::{
    collections::{BTreeSet, HashMap},
    ops::{Range, RangeInclusive},
    path::{Path, PathBuf},
    sync::Arc,
};

use macros::MacroDefinition;
use semver::Version;

use crate::{
    diagnostic::{Certainty, Replacement, Suggestion},
    model::crd::Location,
};

pub use attrs::{Attr, Attrs};
pub use call_sites::CallSite;
pub use cfg::{Cfg, Enabled, Switch};
pub use comments::Comment;
pub use declarations::Declaration;
pub use layout::{BuiltIn, FieldType, RustLayout, Slot};
pub use merges::Merge;
pub use walk::{follow_computed_includes, read_crate};
pub use watches::Watch;

pub struct Index {
    /// A crate's id is its position.
    crates: Vec<Crate>,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct CrateId(usize);

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ItemId {
    krate: CrateId,
    position: usize,
}

/// One compilation target of a member, or the library of a dependency.
#[derive(Debug, Clone)]
pub struct Target {
    pub package: String,
    pub version: Version,
    /// As it starts a type's path.
    pub name: String,
    pub kind: TargetKind,
    pub root_file: PathBuf,
    pub required_features: Vec<String>,
    /// The packages that it can name.
    pub externs: Vec<Extern>,
}

#[derive(Debug, Clone)]
pub struct Extern {
    pub package: String,
    pub version: Version,
    /// The name that Cargo.toml gives it in place of its library's.
    pub alias: Option<String>,
}

/// A module of a dependency that a path leads into.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Unread {
    krate: CrateId,
    module: Vec<String>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum TargetKind {
    Library,
    Binary,
    /// A test, benchmark or example, which is never built.
    Auxiliary,
    /// The library of a package that is no member.
    Dependency,
}

pub struct Crate {
    pub id: CrateId,
    pub target: Target,
    pub root_label: String,
    pub items: Vec<Item>,
    files: Vec<Arc<File>>,
    modules: HashMap<Vec<String>, Module>,
    pub unreadable: Vec<(Location, String)>,
    /// Those whose path has a variable in it, until the build has said what that is.
    computed_includes: Vec<walk::Include>,
    /// What the build turned on. Empty until `configure`.
    pub enabled: Enabled,
}

#[derive(Default)]
struct Module {
    /// Indices into the crate's items, by name.
    items: HashMap<String, Vec<usize>>,
    imports: HashMap<String, Vec<String>>,
    globs: Vec<Vec<String>>,
    /// The file and the byte at which its text ends. Twins under opposite `cfg`s have one each.
    ends: Vec<(String, usize)>,
    /// Of its `mod`.
    site: Option<Site>,
    /// Its modules under an attribute macro, which may give them other names.
    disguised: Vec<String>,
    is_disguised: bool,
    /// In a dependency, its files until something leads here.
    unread: Vec<(PathBuf, walk::Scope)>,
}

#[derive(Debug)]
pub struct File {
    pub label: String,
    pub text: String,
    line_starts: Vec<usize>,
    comments: Vec<Comment>,
}

/// Where a name is written.
#[derive(Debug, Clone)]
pub struct Site {
    pub file: Arc<File>,
    pub line: usize,
    /// In characters.
    columns: (usize, usize),
    /// From the first attribute to the end of what belongs to this name alone.
    extent: RangeInclusive<usize>,
}

#[derive(Debug)]
pub struct Item {
    /// Among the items of its crate.
    position: usize,
    pub name: String,
    pub module: Vec<String>,
    /// The functions that it is written inside.
    pub functions: Vec<String>,
    /// The line and column just after it, if it is inside a function.
    end_in_function: Option<(usize, usize)>,
    pub site: Site,
    /// Its own conditions, and those of everything around it.
    pub cfg: Cfg,
    pub attrs: Attrs,
    generics: Vec<String>,
    pub body: Body,
}

#[derive(Debug)]
pub enum Body {
    Struct(Vec<Member>),
    Enum(Vec<Member>),
    Alias(TypeName),
    Function,
    Trait,
    /// `impl Trait for Name`.
    Impl {
        trait_path: Vec<String>,
        /// Whether it has a function `crd`, or a macro that may write one.
        may_have_crd: bool,
    },
    /// A use of the macro `name`, with the identifiers and strings that it is given.
    MacroCall(Vec<String>),
    MacroDefinition(MacroDefinition),
}

/// A field, or a variant with its fields.
#[derive(Debug)]
pub struct Member {
    /// Empty in a tuple.
    pub name: String,
    pub site: Site,
    cfg: Cfg,
    pub attrs: Attrs,
    ty: TypeName,
    pub fields: Vec<Member>,
}

#[derive(Debug, Clone, Default)]
pub struct TypeName {
    path: Vec<String>,
    arguments: Vec<TypeName>,
}

/// An item, with the crate that gives its names their meaning.
#[derive(Clone, Copy)]
pub struct ItemRef<'a> {
    pub krate: &'a Crate,
    pub item: &'a Item,
}

impl Index {
    pub fn new(crates: Vec<Crate>) -> Self {
        let mut index = Self { crates: Vec::new() };
        for krate in crates {
            index.add(krate);
        }
        index
    }

    pub fn add(&mut self, krate: Crate) {
        self.crates.push(Crate { id: CrateId(self.crates.len()), ..krate });
    }

    /// The members' targets.
    pub fn crates(&self) -> impl Iterator<Item = &Crate> {
        self.crates.iter().filter(|krate| !krate.is_dependency())
    }

    pub fn dependencies(&self) -> impl Iterator<Item = &Crate> {
        self.crates.iter().filter(|krate| krate.is_dependency())
    }

    pub fn crate_of(&self, package: &str, root_file: &Path) -> Option<&Crate> {
        self.crates
            .iter()
            .find(|krate| krate.target.package == package && krate.target.root_file == root_file)
    }

    pub fn crates_mut(&mut self) -> &mut [Crate] {
        &mut self.crates
    }
    pub fn configure(&mut self, enabled_for: impl Fn(&Target) -> Enabled) {
        for krate in &mut self.crates {
            krate.enabled = enabled_for(&krate.target);
            krate.configure_from(0);
        }
    }

    /// If the crate is a dependency, reads the modules around one of its types.
    pub fn read_the_way_to(&mut self, root_file: &Path, type_path: &str, workspace_root: &Path) {
        let is_it =
            |krate: &&mut Crate| krate.is_dependency() && krate.target.root_file == root_file;
        let Some(krate) = self.crates.iter_mut().find(is_it) else { return };
        let (steps, known) = (resolve::split_path(type_path), krate.items.len());
        for end in 1..steps.len() {
            walk::read_postponed(krate, steps[1..end].to_vec(), workspace_root);
        }
        krate.configure_from(known);
    }

    /// Reads the modules of dependencies that the types of these resources lead to.
    pub fn read_what_is_behind(&mut self, mut specs: Vec<ItemId>, workspace_root: &Path) {
        while !specs.is_empty() {
            let mut wanted = BTreeSet::new();
            specs.retain(|ItemId { krate, position }| {
                let krate = &self.crates[krate.0];
                let layout =
                    RustLayout::of_resource(self, ItemRef { krate, item: &krate.items[*position] });
                wanted.extend(layout.unread.iter().cloned());
                !layout.unread.is_empty()
            });
            for Unread { krate, module } in wanted {
                let krate = &mut self.crates[krate.0];
                let known = krate.items.len();
                walk::read_postponed(krate, module, workspace_root);
                krate.configure_from(known);
            }
        }
    }
}

impl Crate {
    pub fn item_refs(&self) -> impl Iterator<Item = ItemRef<'_>> {
        self.items.iter().map(|item| ItemRef { krate: self, item })
    }

    pub fn is_dependency(&self) -> bool {
        self.target.kind == TargetKind::Dependency
    }

    /// Drops the fields and attributes that the build's features leave out.
    fn configure_from(&mut self, first_item: usize) {
        fn configure_members(members: &mut Vec<Member>, enabled: &Enabled) {
            members.retain(|member| member.cfg.holds(enabled) != Some(false));
            for member in members {
                member.attrs.configure(enabled);
                configure_members(&mut member.fields, enabled);
            }
        }
        for item in &mut self.items[first_item..] {
            item.attrs.configure(&self.enabled);
            if let Body::Struct(members) | Body::Enum(members) = &mut item.body {
                configure_members(members, &self.enabled);
            }
        }
    }
}

impl<'a> ItemRef<'a> {
    pub fn id(self) -> ItemId {
        ItemId { krate: self.krate.id, position: self.item.position }
    }
    /// The path that an item of this name would have in this one's place.
    pub fn sibling_path(self, name: &str) -> String {
        let parents = [&self.krate.target.name]
            .into_iter()
            .chain(&self.item.module)
            .chain(&self.item.functions);
        parents.map(String::as_str).chain([name]).collect::<Vec<_>>().join("::")
    }

    pub fn is_compiled(self) -> bool {
        self.item.cfg.holds(&self.krate.enabled) != Some(false)
    }

    pub fn members(self) -> &'a [Member] {
        match &self.item.body {
            Body::Struct(members) | Body::Enum(members) => members,
            _ => &[],
        }
    }

    pub fn is_enum(self) -> bool {
        matches!(self.item.body, Body::Enum(_))
    }
}

impl File {
    fn new(label: String, text: String) -> Self {
        let line_starts =
            [0].into_iter().chain(text.match_indices('\n').map(|(offset, _)| offset + 1)).collect();
        Self { comments: comments::scan(&text, &label.as_str().into()), label, line_starts, text }
    }

    fn line(&self, number: usize) -> &str {
        let start =
            self.line_starts.get(number.saturating_sub(1)).copied().unwrap_or(self.text.len());
        self.text[start..].lines().next().unwrap_or_default()
    }

    /// The byte offset of a line and a column in characters.
    pub fn offset(&self, (line, column): (usize, usize)) -> usize {
        self.line_starts
            .get(line.saturating_sub(1))
            .map_or(self.text.len(), |start| start + byte_of(self.line(line), column))
    }

    pub fn bytes_of(&self, attr: &Attr) -> Range<usize> {
        self.offset(attr.start)..self.offset(attr.end)
    }

    /// An edit of these bytes. `None` for a file that is generated, or outside the workspace.
    pub fn suggest(
        &self,
        title: impl Into<String>,
        certainty: Certainty,
        parts: impl IntoIterator<Item = (Range<usize>, String)>,
    ) -> Option<Suggestion> {
        let replacement = |(bytes, text): (Range<usize>, String)| {
            let line = self.line_starts.partition_point(|start| *start <= bytes.start);
            Replacement::new(&self.text, line, bytes, text)
        };
        let replacements = parts.into_iter().map(replacement).collect();
        self.is_in_the_workspace().then(|| Suggestion {
            title: title.into(),
            certainty,
            file: self.label.clone(),
            replacements,
        })
    }

    pub fn is_in_the_workspace(&self) -> bool {
        !Path::new(&self.label).is_absolute() && !self.label.starts_with('$')
    }

    /// Points at the text between two lines and columns, as far as its first line goes.
    pub fn locate_between(
        &self,
        (line, from): (usize, usize),
        (last_line, to): (usize, usize),
    ) -> Location {
        let text = self.line(line).trim_end();
        let underline =
            byte_of(text, from)..if last_line == line { byte_of(text, to) } else { text.len() };
        Location { file: self.label.clone(), line, snippet: Some((text.to_owned(), underline)) }
    }
}

fn byte_of(line: &str, column: usize) -> usize {
    line.char_indices().nth(column).map_or(line.len(), |(offset, _)| offset)
}

impl Site {
    pub fn location(&self) -> Location {
        self.file.locate_between((self.line, self.columns.0), (self.line, self.columns.1))
    }

    /// The comments just above it, among its attributes, and at the ends of its lines.
    pub fn comments(&self) -> &[Comment] {
        let all = &self.file.comments;
        let end = all.partition_point(|comment| comment.line <= *self.extent.end());
        let (mut start, mut top) = (
            all.partition_point(|comment| comment.line < *self.extent.start()),
            *self.extent.start(),
        );
        while let Some(above) =
            all[..start].last().filter(|above| above.last_line + 1 >= top && !above.is_trailing)
        {
            (start, top) = (start - 1, above.line);
        }
        &all[start..end]
    }

    /// Tells it from every other site. A file that two targets include has each site once.
    pub fn position(&self) -> (&str, usize, usize) {
        (&self.file.label, self.line, self.columns.0)
    }

    pub fn name_bytes(&self) -> Range<usize> {
        self.file.offset((self.line, self.columns.0))..self.file.offset((self.line, self.columns.1))
    }

    pub fn has_docs(&self) -> bool {
        self.comments().iter().any(|comment| comment.is_doc)
    }

    /// Whether the line is its own, or that of one of its attributes.
    pub fn covers(&self, at: &Location) -> bool {
        self.file.label == at.file && self.extent.contains(&at.line)
    }
}
