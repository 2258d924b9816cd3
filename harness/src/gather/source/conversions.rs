//! Finds conversion functions in the source.

use super::{Body, Crate, Index, ItemRef, TargetKind};

impl Index {
    /// The member's crate that a path leads into. A library and a binary may share their name.
    pub fn crate_with(&self, path: &str) -> Option<&Crate> {
        let steps: Vec<_> = path.split("::").map(str::to_owned).collect();
        let (name, below) = steps.split_first()?;
        let steps_known = |krate: &Crate| {
            let is_known = |depth: &usize| {
                let has_it = |module: &super::Module| {
                    module.items.contains_key(&below[*depth])
                        || module.imports.contains_key(&below[*depth])
                };
                krate.modules.contains_key(&below[..=*depth])
                    || krate.modules.get(&below[..*depth]).is_some_and(has_it)
            };
            (0..below.len()).take_while(is_known).count()
        };
        let namesakes = self.crates().filter(|krate| {
            krate.target.name == *name && krate.target.kind != TargetKind::Auxiliary
        });
        namesakes.max_by_key(|krate| (steps_known(krate), krate.target.kind == TargetKind::Library))
    }

    /// The function that most likely converts the resource with this type, and this spec.
    pub fn likely_conversion(&self, type_path: &str, spec: Option<ItemRef>) -> Option<String> {
        let steps: Vec<_> = type_path.split("::").collect();
        // operator-rs writes a module for each version, and beside those an enum of them all.
        if let ([module @ .., _version, kind], Some(spec)) = (&steps[..], spec)
            && spec.item.attrs.active().any(|attr| attr.tool == "versioned")
        {
            return Some(format!("{}::{kind}::try_convert", module.join("::")));
        }
        let items = self.crates().flat_map(Crate::item_refs);
        let functions = items.filter(|function| {
            matches!(function.item.body, Body::Function) && function.item.functions.is_empty()
        });
        let candidates =
            functions.filter(|function| !function.item.cfg.is_test_only()).filter_map(|function| {
                let (shape, path) =
                    (shape_of(function)?, function.sibling_path(&function.item.name));
                let shared =
                    path.split("::").zip(&steps).take_while(|(one, other)| one == *other).count();
                Some((shared, shape, path))
            });
        candidates.max().map(|(.., path)| path)
    }
}

/// A function of a whole review comes last, since it is the one that the server calls.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Shape {
    Object,
    Review,
}

fn shape_of(ItemRef { item, .. }: ItemRef) -> Option<Shape> {
    let file = &item.site.file;
    let signature =
        file.text[file.offset((item.site.line, item.site.columns.1))..].split(['{', ';']).next()?;
    let (arguments, output) = signature.split_once("->")?;
    let types: Vec<_> =
        arguments.split(',').filter_map(|argument| Some(argument.split_once(':')?.1)).collect();
    let names_any = |text: &str, words: &[&str]| words.iter().any(|word| text.contains(word));
    match types[..] {
        [review]
            if names_any(review, &["ConversionReview", "ConversionRequest"])
                && names_any(output, &["ConversionReview", "ConversionResponse"]) =>
        {
            Some(Shape::Review)
        }
        [object, version]
            if item.name.contains("conver")
                && names_any(object, &["Value", "DynamicObject"])
                && names_any(version, &["str", "String"]) =>
        {
            Some(Shape::Object)
        }
        _ => None,
    }
}
