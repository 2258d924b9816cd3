//! Finds where a type that the compiler built is written.

use super::{Given, RustType, TypeRef};
use crate::{
    gather::{
        Rendering,
        source::{Crate, Declaration, ItemRef, RustLayout, Site},
    },
    model::crd::Location,
};

/// The type, placed at its declaration or failing that at the nearest thing to one.
pub fn trace<'a, 'b>(
    rendering: &'a Rendering,
    given: &'b Given<'a, '_>,
) -> (Option<&'b Declaration<'a>>, RustType<'a>) {
    let index = &given.gathered.index;
    let krate = index.crate_of(&rendering.package, &rendering.root_file);
    let declaration = krate.and_then(|krate| best_fit(&rendering.type_path, krate, given));
    let Origin { spec, site } = origin(&rendering.type_path, krate, declaration);
    let site =
        site.map(|item| &item.item.site).or_else(|| krate?.nearest_site(&rendering.type_path));
    // Only a crate that could not be parsed has no item at all.
    let location = site.map_or_else(
        || Location::new(krate.map_or("", |krate| &krate.root_label), 1),
        Site::location,
    );
    let name =
        TypeRef { path: rendering.type_path.clone(), package: rendering.package.clone(), location };
    let layout = spec.map(|spec| RustLayout::of_resource(index, spec)).unwrap_or_default();
    (
        declaration,
        RustType {
            name,
            versions: Vec::new(),
            layout,
            watch: index.watch_of(&rendering.type_path),
            serde: rendering.serde.as_ref(),
        },
    )
}

fn best_fit<'a, 'b>(
    type_path: &str,
    krate: &Crate,
    given: &'b Given<'a, '_>,
) -> Option<&'b Declaration<'a>> {
    let in_the_crate =
        given.declarations.iter().filter(|declaration| declaration.at.krate.id == krate.id);
    let fits =
        in_the_crate.filter_map(|declaration| Some((declaration.fit(type_path)?, declaration)));
    fits.max_by_key(|(fit, _)| *fit).map(|(_, declaration)| declaration)
}

struct Origin<'a> {
    /// The struct that the schema of `spec` comes from.
    spec: Option<ItemRef<'a>>,
    /// What stands for the type in a report.
    site: Option<ItemRef<'a>>,
}

fn origin<'a>(
    type_path: &str,
    krate: Option<&'a Crate>,
    declaration: Option<&Declaration<'a>>,
) -> Origin<'a> {
    if let Some(derive) = declaration
        && derive.is_derive()
    {
        return Origin { spec: Some(derive.at), site: Some(derive.at) };
    }
    let (spec, mention) = krate.map(|krate| krate.guess_origin(type_path)).unwrap_or_default();
    Origin { spec, site: declaration.map(|declaration| declaration.at).or(mention) }
}
