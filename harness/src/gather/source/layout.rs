//! Which Rust type and field stands at each path of a CRD, as serde names them.

use super::{
    Attrs, Body, Index, ItemId, ItemRef, Member, TypeName, Unread,
    resolve::{Named, split_path},
};
use crate::model::crd::{FieldPath, Schema, Step};

/// Types nest deeper than this only when they are recursive.
const MAX_DEPTH: usize = 64;
const MAX_SLOTS: usize = 100_000;

/// A field's type, as far as it decides the JSON.
#[derive(Clone)]
pub enum FieldType<'a> {
    /// One whose source we have read, with its type arguments.
    Own(ItemRef<'a>, Vec<FieldType<'a>>),
    Option(Box<FieldType<'a>>),
    List(Box<FieldType<'a>>),
    Set(Box<FieldType<'a>>),
    /// The type of its values, and the enum whose variants are its keys.
    Map(Box<FieldType<'a>>, Option<ItemRef<'a>>),
    /// `serde_json::Value`.
    Json,
    Kubernetes(BuiltIn),
    /// Any other type, by its last name.
    Foreign(String),
}

/// A type of k8s-openapi.
#[derive(Clone)]
pub struct BuiltIn {
    pub name: String,
    /// As far as the imports show them, as in `core`, `v1`.
    pub modules: Vec<String>,
}

impl<'a> FieldType<'a> {
    pub fn without_option(&self) -> &Self {
        match self {
            Self::Option(inner) => inner.without_option(),
            other => other,
        }
    }

    pub fn own(&self) -> Option<ItemRef<'a>> {
        match self.without_option() {
            Self::Own(item, _) => Some(*item),
            _ => None,
        }
    }

    pub fn is_named(&self, names: &[&str]) -> bool {
        matches!(self.without_option(), Self::Foreign(name) | Self::Kubernetes(BuiltIn { name, .. }) if names.contains(&name.as_str()))
    }

    /// The part of it that stands at `path`, if it stands at `own` itself.
    pub fn at(&self, own: &FieldPath, path: &FieldPath) -> Option<&Self> {
        let below = path.steps().strip_prefix(own.steps())?;
        below.iter().try_fold(self.without_option(), |outer, step| match (outer, step) {
            (Self::List(inner) | Self::Set(inner), Step::Items)
            | (Self::Map(inner, _), Step::Values) => Some(inner.without_option()),
            _ => None,
        })
    }

    /// What is left inside every option, list and map, and its path.
    pub fn innermost(&self, path: &FieldPath) -> (&Self, FieldPath) {
        match self {
            Self::Option(inner) => inner.innermost(path),
            Self::List(inner) | Self::Set(inner) => inner.innermost(&path.then(Step::Items)),
            Self::Map(inner, _) => inner.innermost(&path.then(Step::Values)),
            other => (other, path.clone()),
        }
    }
}

/// A field or variant at a path. One that is flattened or unnamed has its parent's path.
pub struct Slot<'a> {
    pub path: FieldPath,
    pub owner: ItemRef<'a>,
    pub member: &'a Member,
    pub ty: FieldType<'a>,
    pub is_variant: bool,
    /// As serde spells it.
    pub name: String,
    /// Whether the last step of `path` is its own key.
    pub has_key: bool,
    /// The aliases that its type goes through.
    pub aliases: Vec<ItemRef<'a>>,
}

impl Slot<'_> {
    pub fn is_flattened(&self) -> bool {
        self.member.attrs.has("serde", "flatten")
    }

    /// Whether serde gives it every key that no other field takes.
    pub fn holds_any_key(&self) -> bool {
        self.is_flattened()
            && matches!(self.ty.without_option(), FieldType::Map(_, _) | FieldType::Json)
    }
}

#[derive(Default)]
pub struct RustLayout<'a> {
    pub types: Vec<(FieldPath, ItemRef<'a>)>,
    pub slots: Vec<Slot<'a>>,
    /// The modules without which it ends early.
    pub(super) unread: Vec<Unread>,
    /// Where a type of k8s-openapi has its own serde and schema.
    pub built_in: Vec<(FieldPath, BuiltIn)>,
    /// Fields that serde reads behind a schema that `schema_with` or a hand-written impl has replaced.
    pub undeclared: Vec<FieldPath>,
    /// The maps whose keys are variants. Until `fit_to`, their values are here both at `*` and at
    /// each key.
    keyed_by_enum: Vec<FieldPath>,
}

impl<'a> RustLayout<'a> {
    /// The layout of a type on its own.
    pub fn of_type(index: &'a Index, it: ItemRef<'a>) -> Self {
        let mut walk = Walk::new(index);
        walk.item(it, &[], &FieldPath::root());
        walk.layout
    }

    /// The layout of the resource that `spec` derives, as far as its schema comes from its types.
    pub fn of_resource(index: &'a Index, spec: ItemRef<'a>) -> Self {
        Walk::new(index).resource(spec)
    }

    /// As `of_resource`, and also behind each schema that is written by hand.
    pub fn as_serde_reads(index: &'a Index, spec: ItemRef<'a>) -> Self {
        Walk { stops_at_schemas: false, ..Walk::new(index) }.resource(spec)
    }

    /// schemars 1 declares a field for each key of such a map, and schemars 0.8 does not.
    pub fn fit_to(&mut self, root: impl FnOnce() -> Schema) {
        if self.keyed_by_enum.is_empty() {
            return;
        }
        let root = root();
        let is_real = |path: &FieldPath| {
            self.keyed_by_enum.iter().filter(|map| path.starts_with(map)).all(|map| {
                let has_fields = root.at(map).is_some_and(|node| node.values().is_none());
                path.steps()
                    .get(map.steps().len())
                    .is_none_or(|step| has_fields != (*step == Step::Values))
            })
        };
        self.slots.retain(|slot| is_real(&slot.path));
        self.types.retain(|(path, _)| is_real(path));
        self.built_in.retain(|(path, _)| is_real(path));
    }

    /// The slots of the type at `path`.
    pub fn members_of(&self, path: &FieldPath, owner: ItemRef) -> impl Iterator<Item = &Slot<'a>> {
        let (path, owner) = (path.clone(), owner.id());
        let is_at = move |slot: &Slot| {
            if slot.is_flattened() {
                slot.path == path
            } else {
                slot.path.parent().as_ref() == Some(&path)
            }
        };
        self.slots.iter().filter(move |slot| slot.owner.id() == owner && is_at(slot))
    }
}

struct Walk<'a> {
    index: &'a Index,
    layout: RustLayout<'a>,
    /// The types being walked, to stop at recursion.
    open: Vec<ItemId>,
    /// Those that the field at hand has gone through.
    aliases: Vec<ItemRef<'a>>,
    /// At those that are written by hand.
    stops_at_schemas: bool,
}

impl<'a> Walk<'a> {
    fn new(index: &'a Index) -> Self {
        Self {
            index,
            layout: RustLayout::default(),
            open: Vec::new(),
            aliases: Vec::new(),
            stops_at_schemas: true,
        }
    }

    fn resource(mut self, spec: ItemRef<'a>) -> RustLayout<'a> {
        let place = if spec.item.attrs.has("kube", "no_spec") { "" } else { "spec" };
        self.item(spec, &[], &FieldPath::dotted(place));
        if let Some(status) = spec.item.attrs.for_kube("status") {
            let name = TypeName { path: split_path(status), arguments: Vec::new() };
            let status = self.field_type(spec, &name, &[], 0);
            self.value(&status, &FieldPath::dotted("status"));
        }
        self.layout
    }

    fn value(&mut self, ty: &FieldType<'a>, path: &FieldPath) {
        match ty {
            FieldType::Own(item, arguments) => self.item(*item, arguments, path),
            FieldType::Kubernetes(built_in) => {
                self.layout.built_in.push((path.clone(), built_in.clone()))
            }
            FieldType::Option(inner) => self.value(inner, path),
            FieldType::List(items) | FieldType::Set(items) => {
                self.value(items, &path.then(Step::Items))
            }
            FieldType::Map(values, keys) => {
                self.value(values, &path.then(Step::Values));
                if let Some(keys) = keys {
                    self.keys(*keys, values, path);
                }
            }
            FieldType::Json | FieldType::Foreign(_) => {}
        }
    }

    fn keys(&mut self, owner: ItemRef<'a>, values: &FieldType<'a>, map: &FieldPath) {
        self.layout.keyed_by_enum.push(map.clone());
        self.layout.types.push((map.clone(), owner));
        for member in owner.members() {
            let name = serialized_name(
                &member.name,
                &member.attrs,
                owner.item.attrs.value_for_schema("rename_all"),
            );
            let (path, ty) = (map.field(&name), FieldType::Foreign(String::new()));
            self.layout.slots.push(Slot {
                path: path.clone(),
                owner,
                member,
                ty,
                is_variant: true,
                name,
                has_key: true,
                aliases: Vec::new(),
            });
            self.value(values, &path);
        }
    }

    fn note_undeclared(&mut self, ty: &FieldType<'a>, path: &FieldPath) {
        /// We have no source of k8s-openapi. These are in the types that operators embed most.
        const BUILT_IN: [&str; 5] = ["spec", "metadata", "name", "limits", "nodeAffinity"];
        match ty.innermost(path) {
            (FieldType::Own(item, _), path) if !item.is_enum() => {
                let case = item.item.attrs.value_for_schema("rename_all");
                let names = item
                    .members()
                    .iter()
                    .map(|member| serialized_name(&member.name, &member.attrs, case));
                self.layout.undeclared.extend(names.map(|name| path.field(&name)));
            }
            (FieldType::Own(item, _), path) => self.note_fields_of_variants(*item, &path),
            (FieldType::Kubernetes(_), path) => {
                self.layout.undeclared.extend(BUILT_IN.map(|name| path.field(name)))
            }
            _ => {}
        }
    }

    /// Those that stand beside the tag.
    fn note_fields_of_variants(&mut self, owner: ItemRef<'a>, path: &FieldPath) {
        let attrs = &owner.item.attrs;
        if attrs.for_schema("tag").is_none() || attrs.for_schema("content").is_some() {
            return;
        }
        for variant in owner.members() {
            let case = variant
                .attrs
                .value_for_schema("rename_all")
                .or(attrs.value_for_schema("rename_all_fields"));
            for field in &variant.fields {
                if !field.name.is_empty() {
                    self.layout.undeclared.push(path.field(&serialized_name(
                        &field.name,
                        &field.attrs,
                        case,
                    )));
                } else if let FieldType::Own(inner, arguments) =
                    self.field_type(owner, &field.ty, &[], 0)
                    && !inner.is_enum()
                {
                    self.note_undeclared(&FieldType::Own(inner, arguments), path);
                }
            }
        }
    }

    /// A helper's comment may explain a workaround.
    fn want_helper(&mut self, from: ItemRef<'a>, attrs: &Attrs) {
        if let Some(helper) = attrs.value_for_schema("schema_with")
            && let Named::Unread(module, _) = self.index.resolve(from, &split_path(helper))
        {
            self.layout.unread.push(module);
        }
    }

    fn item(&mut self, owner: ItemRef<'a>, arguments: &[FieldType<'a>], path: &FieldPath) {
        let is_open = self.open.contains(&owner.id());
        if (is_open && arguments.is_empty())
            || self.open.len() > MAX_DEPTH
            || self.layout.slots.len() > MAX_SLOTS
        {
            return;
        }
        self.layout.types.push((path.clone(), owner));
        let attrs = &owner.item.attrs;
        self.want_helper(owner, attrs);
        let has_own_schema =
            attrs.replaces_schema() || self.index.impls(owner, "JsonSchema").next().is_some();
        if has_own_schema && self.stops_at_schemas {
            return self.note_fields_of_variants(owner, path);
        }
        self.open.push(owner.id());
        if owner.is_enum() {
            owner
                .members()
                .iter()
                .for_each(|variant| self.variant(owner, arguments, variant, path));
        } else {
            let case = attrs.value_for_schema("rename_all");
            self.fields(owner, arguments, owner.members(), path, case);
        }
        self.open.pop();
    }

    fn variant(
        &mut self,
        owner: ItemRef<'a>,
        arguments: &[FieldType<'a>],
        variant: &'a Member,
        path: &FieldPath,
    ) {
        let attrs = &owner.item.attrs;
        let is_untagged =
            [attrs, &variant.attrs].iter().any(|attrs| attrs.for_schema("untagged").is_some());
        let name =
            serialized_name(&variant.name, &variant.attrs, attrs.value_for_schema("rename_all"));
        let has_key =
            attrs.for_schema("tag").is_none() && !is_untagged && !variant.fields.is_empty();
        let path = match attrs.value_for_schema("content") {
            Some(content) => path.field(content),
            None if has_key => path.field(&name),
            None => path.clone(),
        };
        self.layout.slots.push(Slot {
            path: path.clone(),
            owner,
            member: variant,
            ty: FieldType::Foreign(String::new()),
            is_variant: true,
            name,
            has_key,
            aliases: Vec::new(),
        });
        let case = variant
            .attrs
            .value_for_schema("rename_all")
            .or(attrs.value_for_schema("rename_all_fields"));
        self.fields(owner, arguments, &variant.fields, &path, case);
    }

    fn fields(
        &mut self,
        owner: ItemRef<'a>,
        arguments: &[FieldType<'a>],
        fields: &'a [Member],
        parent: &FieldPath,
        case: Option<&str>,
    ) {
        let is_transparent = owner.item.attrs.for_schema("transparent").is_some();
        for member in fields.iter().filter(|field| field.attrs.for_schema("skip").is_none()) {
            let has_no_key = is_transparent
                || member.name.is_empty()
                || member.attrs.for_schema("flatten").is_some();
            let name = serialized_name(&member.name, &member.attrs, case);
            let path = if has_no_key { parent.clone() } else { parent.field(&name) };
            let ty = self.field_type(owner, &member.ty, arguments, 0);
            self.layout.slots.push(Slot {
                path: path.clone(),
                owner,
                member,
                ty: ty.clone(),
                is_variant: false,
                name,
                has_key: !has_no_key,
                aliases: std::mem::take(&mut self.aliases),
            });
            self.want_helper(owner, &member.attrs);
            // What stands beside a flattened type is not that type's.
            let is_shared = member.attrs.for_schema("flatten").is_some()
                && matches!(ty.without_option(), FieldType::Kubernetes(_));
            if member.attrs.replaces_schema() && self.stops_at_schemas {
                self.note_undeclared(&ty, &path);
            } else if !is_shared {
                self.value(&ty, &path);
            }
        }
    }

    fn field_type(
        &mut self,
        from: ItemRef<'a>,
        ty: &TypeName,
        bound: &[FieldType<'a>],
        depth: usize,
    ) -> FieldType<'a> {
        let unknown = || FieldType::Foreign(String::new());
        if let Some(position) =
            from.item.generics.iter().position(|parameter| ty.path == [parameter.clone()])
        {
            return bound.get(position).cloned().unwrap_or_else(unknown);
        }
        let arguments: Vec<_> = ty
            .arguments
            .iter()
            .map(|argument| self.field_type(from, argument, bound, depth))
            .collect();
        let inner =
            |position: usize| Box::new(arguments.get(position).cloned().unwrap_or_else(unknown));
        let path = match self.index.resolve(from, &ty.path) {
            Named::Item(found) => match &found.item.body {
                Body::Alias(target) if depth < MAX_DEPTH => {
                    self.aliases.push(found);
                    return self.field_type(found, target, &arguments, depth + 1);
                }
                Body::Struct(_) | Body::Enum(_) => return FieldType::Own(found, arguments),
                _ => return unknown(),
            },
            Named::Foreign(path) => path,
            Named::Unread(module, path) => {
                self.layout.unread.push(module);
                path
            }
        };
        match path.last().map_or("", String::as_str) {
            "Option" => FieldType::Option(inner(0)),
            "Box" | "Arc" | "Rc" | "Cow" => *inner(0),
            "Vec" | "VecDeque" | "LinkedList" => FieldType::List(inner(0)),
            "BTreeSet" | "HashSet" | "IndexSet" => FieldType::Set(inner(0)),
            "BTreeMap" | "HashMap" | "IndexMap" | "Map" => {
                FieldType::Map(inner(1), inner(0).own().filter(|key| key.is_enum()))
            }
            "Value" if path.len() == 1 || path.iter().any(|step| step == "serde_json") => {
                FieldType::Json
            }
            name if from.imports_from_k8s_openapi(&path) => FieldType::Kubernetes(BuiltIn {
                name: name.to_owned(),
                modules: path[..path.len() - 1].to_vec(),
            }),
            name => FieldType::Foreign(name.to_owned()),
        }
    }
}

impl Index {
    /// The hand-written impls of a trait for a type, beside that type.
    pub fn impls<'a>(
        &self,
        of: ItemRef<'a>,
        name: &'a str,
    ) -> impl Iterator<Item = ItemRef<'a>> + use<'a> {
        let same_name = of
            .krate
            .modules
            .get(&of.item.module)
            .and_then(|module| module.items.get(&of.item.name));
        let items = same_name
            .into_iter()
            .flatten()
            .map(move |index| ItemRef { item: &of.krate.items[*index], ..of });
        items.filter(move |item| {
            matches!(&item.item.body, Body::Impl { trait_path, .. } if trait_path.last().is_some_and(|own| own == name))
                && item.is_compiled()
        })
    }
}

/// Takes a field's `snake_case` or a variant's `PascalCase` to the case that `rename_all` names.
fn serialized_name(name: &str, attrs: &Attrs, case: Option<&str>) -> String {
    if let Some(renamed) = attrs.value_for_schema("rename") {
        return renamed.to_owned();
    }
    let mut snake = String::new();
    for c in name.chars() {
        if c.is_uppercase() && !snake.is_empty() {
            snake.push('_');
        }
        snake.push(c.to_ascii_lowercase());
    }
    let pascal: String =
        name.split('_').map(|word| change_first(word, str::to_ascii_uppercase)).collect();
    match case.unwrap_or_default() {
        "lowercase" => name.to_ascii_lowercase(),
        "UPPERCASE" => name.to_ascii_uppercase(),
        "PascalCase" => pascal,
        "camelCase" => change_first(&pascal, str::to_ascii_lowercase),
        "snake_case" => snake,
        "SCREAMING_SNAKE_CASE" => snake.to_ascii_uppercase(),
        "kebab-case" => snake.replace('_', "-"),
        "SCREAMING-KEBAB-CASE" => snake.replace('_', "-").to_ascii_uppercase(),
        _ => name.to_owned(),
    }
}

fn change_first(word: &str, change: fn(&str) -> String) -> String {
    word.split_at_checked(1).map_or(word.to_owned(), |(first, rest)| change(first) + rest)
}
