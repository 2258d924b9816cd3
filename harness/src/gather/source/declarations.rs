//! The custom resources that the source promises, to be checked against those that the compiler
//! built.

use super::{
    Attr, Body, Cfg, Crate, Index, Item, ItemRef, MacroDefinition, Site,
    resolve::{Named, split_path},
};

/// How surely a declaration is where one of the compiler's types is written, least sure first.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Fit {
    /// A macro writes its `#[kube]` attribute, from one that has the name.
    NamedForAMacro,
    NamedForAMacroNearby,
    /// It has the name, inside a macro that may have moved it.
    MovedByAMacro,
    NamedInAMacroCall,
    NamedInAMacroCallInPlace,
    SameName,
    /// It has the whole path, but its `cfg` is off.
    InPlaceButOff,
    InPlace,
}

#[derive(Clone)]
pub struct Declaration<'a> {
    /// The derive's struct, the impl, or the use of a macro.
    pub at: ItemRef<'a>,
    /// The name of the type that implements `CustomResourceExt`.
    /// It is unknown where a macro writes it.
    pub type_name: Option<String>,
    pub crd_name: Option<String>,
    pub cfg: Cfg,
}

impl<'a> Declaration<'a> {
    pub fn type_path(&self) -> String {
        match &self.type_name {
            Some(name) => self.at.sibling_path(name),
            None if self.is_derive() => self.at.sibling_path(&self.at.item.name),
            None => self.at.sibling_path(&format!("{}!", self.at.item.name)),
        }
    }

    pub fn is_derive(&self) -> bool {
        matches!(self.at.item.body, Body::Struct(_) | Body::Enum(_))
    }

    pub fn version(&self) -> Option<&'a str> {
        self.at
            .item
            .attrs
            .written()
            .find(|attr| attr.tool == "kube" && attr.key == "version")?
            .value
            .as_deref()
    }

    /// Its `schema = "disabled"`, if that is in force.
    pub fn disabled_schema(&self) -> Option<&'a Attr> {
        self.at
            .item
            .attrs
            .get("kube", "schema")
            .filter(|attr| attr.value.as_deref() == Some("disabled"))
    }

    fn kind_for_a_macro(&self) -> Option<&'a str> {
        if !self.is_derive() {
            return None;
        }
        let item = self.at.item;
        item.attrs.for_kube("kind").or(item.name.strip_suffix("Spec"))
    }

    /// How surely this is where the compiler's `type_path` is written; `None` if it is not.
    pub fn fit(&self, type_path: &str) -> Option<Fit> {
        let bare = type_path
            .split_once('<')
            .filter(|(start, _)| !start.is_empty())
            .map_or(type_path, |(start, _)| start);
        let name = bare.rsplit("::").next()?;
        let is_compiled = self.cfg.holds(&self.at.krate.enabled) != Some(false);
        match &self.at.item.body {
            Body::MacroCall(words) if !is_compiled || !words.iter().any(|word| word == name) => {
                None
            }
            Body::MacroCall(_) if bare == self.at.sibling_path(name) => {
                Some(Fit::NamedInAMacroCallInPlace)
            }
            Body::MacroCall(_) => Some(Fit::NamedInAMacroCall),
            _ if self.type_name.is_none()
                && is_compiled
                && self.kind_for_a_macro() == Some(name) =>
            {
                let around = self.at.item.module.split_last().map_or(&[][..], |(_, around)| around);
                let is_nearby = around.iter().all(|module| bare.contains(&format!("::{module}::")));
                Some(if is_nearby { Fit::NamedForAMacroNearby } else { Fit::NamedForAMacro })
            }
            _ if self.type_name.as_deref() != Some(name) => None,
            _ if bare == self.type_path() => {
                Some(if is_compiled { Fit::InPlace } else { Fit::InPlaceButOff })
            }
            _ if !is_compiled => None,
            // An impl may stand apart from its type, and the compiler spells the way into a method
            // or closure differently.
            _ if !self.is_derive() || !self.at.item.functions.is_empty() => Some(Fit::SameName),
            _ if self.cfg.enclosing_macro().is_some() => Some(Fit::MovedByAMacro),
            _ => None,
        }
    }
}

impl Index {
    pub fn declarations<'a>(&'a self, krate: &'a Crate) -> Vec<Declaration<'a>> {
        let macros = self.resource_macros();
        let declare = |at: ItemRef<'a>| match &at.item.body {
            Body::Struct(_) | Body::Enum(_) => derive(at),
            Body::Impl { trait_path, may_have_crd: true }
                if self.is_kubes_trait(at, trait_path) =>
            {
                Some(Declaration {
                    at,
                    type_name: Some(at.item.name.clone()),
                    crd_name: None,
                    cfg: at.item.cfg.clone(),
                })
            }
            Body::MacroCall(_) => {
                let (name, definition) = macros.iter().find(|(name, _)| *name == at.item.name)?;
                let inside = Cfg::Macro {
                    name: (*name).to_owned(),
                    gate: definition.gate.clone().map(Box::new),
                };
                Some(Declaration {
                    at,
                    type_name: None,
                    crd_name: None,
                    cfg: at.item.cfg.and(&inside),
                })
            }
            _ => None,
        };
        krate.item_refs().filter_map(declare).collect()
    }

    /// A project may have a trait of its own by that name.
    fn is_kubes_trait(&self, from: ItemRef, path: &[String]) -> bool {
        matches!(self.resolve(from, path), Named::Foreign(path) | Named::Unread(_, path) if path.last().is_some_and(|name| name == "CustomResourceExt"))
    }

    /// Those that write a custom resource, by themselves or through another.
    fn resource_macros(&self) -> Vec<(&str, &MacroDefinition)> {
        let all = self.crates().flat_map(|krate| &krate.items).filter_map(macro_definition);
        let (mut found, mut others): (Vec<_>, Vec<_>) =
            all.partition(|(_, definition)| definition.writes_a_resource());
        let mut followed = 0;
        while let Some(&(name, _)) = found.get(followed) {
            found.extend(others.extract_if(.., |(_, definition)| definition.mentions(name)));
            followed += 1;
        }
        found
    }
}

fn macro_definition(item: &Item) -> Option<(&str, &MacroDefinition)> {
    match &item.body {
        Body::MacroDefinition(definition) => Some((&item.name, definition)),
        _ => None,
    }
}

impl Crate {
    pub(super) fn macro_named(&self, name: &str) -> Option<&MacroDefinition> {
        self.items
            .iter()
            .filter_map(macro_definition)
            .find(|(own, _)| *own == name)
            .map(|(_, definition)| definition)
    }
    /// For a type that another crate's macro made: the struct that looks like its spec, or else a
    /// mention of it.
    pub fn guess_origin(&self, type_path: &str) -> (Option<ItemRef<'_>>, Option<ItemRef<'_>>) {
        let type_name = type_path.rsplit("::").next().unwrap_or_default();
        let compiled = || self.item_refs().filter(|item| item.is_compiled());
        let spec = compiled().find(|item| {
            item.item.name == format!("{type_name}Spec")
                && matches!(item.item.body, Body::Struct(_))
        });
        let mentions = |item: &ItemRef| {
            item.item.name == type_name
                || matches!(&item.item.body, Body::MacroCall(words) if words.iter().any(|word| word == type_name))
        };
        (spec, spec.or_else(|| compiled().find(mentions)))
    }

    /// For a type that the source does not mention: the innermost of its modules that is written
    /// out.
    pub fn nearest_site(&self, type_path: &str) -> Option<&Site> {
        let steps: Vec<_> = split_path(type_path).into_iter().skip(1).collect();
        let module = (1..steps.len())
            .rev()
            .find_map(|depth| self.modules.get(&steps[..depth])?.site.as_ref());
        let first_call = self.items.iter().find(|item| matches!(item.body, Body::MacroCall(_)));
        module.or(first_call.or(self.items.first()).map(|item| &item.site))
    }
}

fn derive(at: ItemRef) -> Option<Declaration> {
    let attrs = &at.item.attrs;
    let kube = |key: &str| {
        attrs
            .get("kube", key)
            .or_else(|| attrs.written().find(|attr| attr.tool == "kube" && attr.key == key))
    };
    let value = |key: &str| kube(key)?.value.clone();
    let derives =
        attrs.written().filter(|attr| attr.tool == "derive" && attr.key == "CustomResource");
    let conditions: Vec<_> = derives.map(|attr| attr.cfg.clone()).collect();
    // The derive may be imported under another name, and an attribute macro may write the `kind`.
    let condition =
        if conditions.is_empty() { kube("kind")?.cfg.clone() } else { Cfg::Any(conditions) };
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
        _ if ["s", "x", "z", "ch", "sh"].iter().any(|ending| word.ends_with(ending)) => {
            format!("{word}es")
        }
        Some(stem) if !stem.ends_with(['a', 'e', 'i', 'o', 'u']) => format!("{stem}ies"),
        _ => format!("{word}s"),
    }
}
