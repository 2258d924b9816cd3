//! The custom resources that the source promises, to be checked against those that the compiler built.

use super::{Attr, Body, Cfg, Crate, Index, ItemRef};

#[derive(Clone)]
pub struct Declaration<'a> {
    /// The derive's struct, the impl, or the use of a macro.
    pub at: ItemRef<'a>,
    /// The name of the type that implements `CustomResourceExt`. For a macro it is unknown.
    pub type_name: Option<String>,
    pub crd_name: Option<String>,
    pub cfg: Cfg,
}

impl<'a> Declaration<'a> {
    pub fn type_path(&self) -> String {
        self.at.sibling_path(&self.type_name.clone().unwrap_or_else(|| format!("{}!", self.at.item.name)))
    }

    pub fn is_derive(&self) -> bool {
        matches!(self.at.item.body, Body::Struct(_) | Body::Enum(_))
    }

    pub fn version(&self) -> Option<&'a str> {
        self.at.item.attrs.written().find(|attr| attr.tool == "kube" && attr.key == "version")?.value.as_deref()
    }

    /// Its `schema = "disabled"`, if that is in force.
    pub fn disabled_schema(&self) -> Option<&'a Attr> {
        self.at.item.attrs.get("kube", "schema").filter(|attr| attr.value.as_deref() == Some("disabled"))
    }

    /// How surely this is where the compiler's `type_path` is written; `None` if it is not.
    pub fn fit(&self, type_path: &str) -> Option<u8> {
        let bare =
            type_path.split_once('<').filter(|(start, _)| !start.is_empty()).map_or(type_path, |(start, _)| start);
        let name = bare.rsplit("::").next()?;
        let is_compiled = self.cfg.holds(&self.at.krate.enabled) != Some(false);
        match &self.at.item.body {
            Body::MacroCall(words) => (is_compiled && words.iter().any(|word| word == name))
                .then(|| u8::from(bare == self.at.sibling_path(name))),
            _ if self.type_name.as_deref() != Some(name) => None,
            _ if bare == self.type_path() => Some(4 + u8::from(is_compiled)),
            // An impl may stand apart from its type, and the compiler spells the way into a method or closure differently.
            _ => (is_compiled && (!self.is_derive() || !self.at.item.functions.is_empty())).then_some(2),
        }
    }
}

impl Index {
    pub fn declarations<'a>(&'a self, krate: &'a Crate) -> Vec<Declaration<'a>> {
        let all_items = self.crates.iter().flat_map(|krate| &krate.items);
        let macros: Vec<_> =
            all_items.filter(|item| matches!(item.body, Body::ResourceMacro)).map(|item| &item.name).collect();
        let declare = |at: ItemRef<'a>| {
            let plain = |type_name| Some(Declaration { at, type_name, crd_name: None, cfg: at.item.cfg.clone() });
            match &at.item.body {
                Body::Struct(_) | Body::Enum(_) => derive(at),
                Body::Impl(name) if name == "CustomResourceExt" => plain(Some(at.item.name.clone())),
                Body::MacroCall(_) if macros.contains(&&at.item.name) => plain(None),
                _ => None,
            }
        };
        krate.item_refs().filter_map(declare).collect()
    }
}

impl Crate {
    /// For a type that another crate's macro made: the struct that looks like its spec, or else a mention of it.
    pub fn guess_origin(&self, type_name: &str) -> (Option<ItemRef<'_>>, Option<ItemRef<'_>>) {
        let compiled = || self.item_refs().filter(|it| it.is_compiled());
        let spec =
            compiled().find(|it| it.item.name == format!("{type_name}Spec") && matches!(it.item.body, Body::Struct(_)));
        let mentions = |it: &ItemRef| {
            it.item.name == type_name
                || matches!(&it.item.body, Body::MacroCall(words) if words.iter().any(|word| word == type_name))
        };
        (spec, spec.or_else(|| compiled().find(mentions)))
    }
}

fn derive(at: ItemRef) -> Option<Declaration> {
    let attrs = &at.item.attrs;
    let kube = |key: &str| {
        attrs.get("kube", key).or_else(|| attrs.written().find(|attr| attr.tool == "kube" && attr.key == key))
    };
    let value = |key: &str| kube(key)?.value.clone();
    // The derive may be imported under another name, but its `kind` cannot.
    let kind = kube("kind")?;
    let derives = attrs.written().filter(|attr| attr.tool == "derive" && attr.key == "CustomResource");
    let conditions: Vec<_> = derives.map(|attr| attr.cfg.clone()).collect();
    let condition = if conditions.is_empty() { kind.cfg.clone() } else { Cfg::Any(conditions) };
    let singular = value("singular").or_else(|| value("kind")).map(|name| name.to_lowercase());
    let plural = value("plural").or_else(|| singular.map(|name| plural_of(&name)));
    Some(Declaration {
        at,
        type_name: value("root").or_else(|| value("struct")).or_else(|| value("kind")),
        crd_name: plural.zip(value("group")).map(|(plural, group)| format!("{plural}.{group}")),
        cfg: at.item.cfg.and(&condition),
    })
}

/// As kube forms it.
fn plural_of(word: &str) -> String {
    match word.strip_suffix('y') {
        _ if ["s", "x", "z", "ch", "sh"].iter().any(|ending| word.ends_with(ending)) => format!("{word}es"),
        Some(stem) if !stem.ends_with(['a', 'e', 'i', 'o', 'u']) => format!("{stem}ies"),
        _ => format!("{word}s"),
    }
}
