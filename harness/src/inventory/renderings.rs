//! Ties each rendering to its place in the source, and sorts out those that failed or are to be left out.

use std::collections::BTreeSet;

use serde_json::Value;

use super::{Inventory, LeftOut, RustType, Stock};
use crate::{
    codec::yaml,
    diagnostic::{Finding, rules},
    gather::{
        Outcome, Rendering,
        source::{Declaration, ItemRef, RustLayout},
    },
    model::crd::{Crd, Location, items_of, text_of},
    rules::compat,
    support::prose,
};

rules! { Render;
    FAILED "render-failed" Error {
        "A type's `crd()` panics, aborts or hangs",
        "The CRD cannot be generated, so it is not checked, and an operator that installs its own CRDs fails to start.",
        "correct the type or its schema functions; `render-timeout` allows a slow one more seconds",
    }
    UNSTABLE "render-unstable" Error {
        "A CRD differs from one rendering to the next",
        "Every release then ships another CRD, and objects get whichever default was current at the time.",
        "make defaults constant: no clock, no random value, and `BTreeSet` in place of `HashSet`",
    }
}

pub struct Rendered<'a> {
    pub name: String,
    pub json: &'a str,
    pub document: Value,
    pub root_file: &'a std::path::Path,
    pub rust: RustType<'a>,
}

/// A declaration, by the positions of its crate and of itself.
pub type DeclarationId = (usize, usize);

/// Returns the good renderings, and the declarations that were built whether or not they rendered.
pub(super) fn sort_out<'a>(
    stock: &Stock<'a, '_>,
    inventory: &mut Inventory,
) -> (Vec<Rendered<'a>>, BTreeSet<DeclarationId>) {
    let (mut rendered, mut built) = (Vec::new(), BTreeSet::new());
    for rendering in &stock.gathered.renderings {
        let (id, mut rust) = trace(rendering, stock);
        built.extend(id);
        let declaration = id.map(|(krate, index)| &stock.declarations[krate][index]);
        let parsed = match &rendering.outcome {
            Outcome::Json(json) | Outcome::Unstable(json, _) => {
                Some(yaml::parse_json::<Value>(json).map(|document| (json, document)))
            }
            _ => None,
        };
        let document =
            parsed.as_ref().and_then(|parsed| parsed.as_ref().ok()).map(|(_, document)| document);
        let name = (document.map(|document| text_of(&document["metadata"]["name"])))
            .or_else(|| rendering.crd_name.clone())
            .or_else(|| declaration?.crd_name.clone());
        let is_selected = stock.selected.contains(&rendering.package);
        if let Some(reason) = stock
            .reason_to_ignore(&rust.path, name.as_ref())
            .or_else(|| lacks_a_schema(declaration, document))
        {
            let RustType { path, package, location, .. } = rust;
            inventory.left_out.extend(is_selected.then_some(LeftOut {
                path,
                package,
                location,
                reason,
            }));
            continue;
        }
        let finding = match &parsed {
            Some(Err(flaw)) => Some(Finding::new(
                &FAILED,
                format!("{} cannot be read: {}", subject(&rust, name.as_ref()), flaw.cause),
            )),
            _ => failure(
                &rendering.outcome,
                &rust,
                name.as_ref(),
                stock.config.render_timeout.as_secs() as u32,
            ),
        };
        match finding.map(|finding| Finding {
            location: finding.location.clone().or(Some(rust.location.clone())),
            ..finding
        }) {
            Some(finding) if is_selected => inventory.fail(finding.of(name.clone())),
            Some(_) => inventory.unfinished.extend(name.clone()),
            None => {}
        }
        if let (Some(Ok((json, document))), Some(name)) = (parsed, name) {
            rust.versions = items_of(&document["spec"]["versions"])
                .iter()
                .map(|version| text_of(&version["name"]))
                .collect();
            rendered.push(Rendered { name, json, document, root_file: &rendering.root_file, rust });
        }
    }
    (rendered, built)
}

/// Finds where a type is written: its declaration, or failing that the nearest thing to one.
fn trace<'a>(
    rendering: &Rendering,
    stock: &Stock<'a, '_>,
) -> (Option<DeclarationId>, RustType<'a>) {
    let index = &stock.gathered.index;
    let krate = index.crates.iter().position(|it| {
        it.target.package == rendering.package && it.target.root_file == rendering.root_file
    });
    let id = krate.and_then(|krate| {
        let fits = stock.declarations[krate]
            .iter()
            .enumerate()
            .filter_map(|(index, it)| Some((it.fit(&rendering.type_path)?, index)));
        fits.max().map(|(_, index)| (krate, index))
    });
    let declaration = id.map(|(krate, index)| &stock.declarations[krate][index]);
    let (spec, site) = match declaration {
        Some(derive) if derive.is_derive() => (Some(derive.at), Some(derive.at)),
        _ => {
            let type_name = rendering.type_path.rsplit("::").next().unwrap_or_default();
            let (spec, mention) =
                krate.map(|krate| index.crates[krate].guess_origin(type_name)).unwrap_or_default();
            (spec, declaration.map(|it| it.at).or(mention))
        }
    };
    let root_label =
        || krate.map(|krate| index.crates[krate].root_label.clone()).unwrap_or_default();
    let rust = RustType {
        path: rendering.type_path.clone(),
        package: rendering.package.clone(),
        location: site.map_or_else(|| Location::new(root_label(), 1), |it| it.item.site.location()),
        versions: Vec::new(),
        layout: spec.map(|spec| RustLayout::of_resource(index, spec)).unwrap_or_default(),
    };
    (id, rust)
}

/// A hand-written CRD without a schema is not left out: the server refuses it, and `validity` says so.
fn lacks_a_schema(declaration: Option<&Declaration>, document: Option<&Value>) -> Option<String> {
    let has_none =
        |document: &Value| document["spec"]["versions"][0]["schema"]["openAPIV3Schema"].is_null();
    match declaration {
        Some(it) if it.is_derive() => super::unbuilt::reason_for_no_schema(it),
        Some(it) if it.type_name.is_some() => None,
        _ => document.is_some_and(has_none).then(|| "its schema is disabled".to_owned()),
    }
}

fn subject(rust: &RustType, name: Option<&String>) -> String {
    let of_crd = name.map(|name| format!(" for `{name}`")).unwrap_or_default();
    format!("`{}::crd()`{of_crd} ({}:{})", rust.path, rust.location.file, rust.location.line)
}

fn failure(
    outcome: &Outcome,
    rust: &RustType,
    name: Option<&String>,
    timeout: u32,
) -> Option<Finding> {
    let subject = subject(rust, name);
    Some(match outcome {
        Outcome::Json(_) => return None,
        Outcome::TimedOut => Finding::new(
            &FAILED,
            format!(
                "{subject} hangs: it timed out after {}",
                prose::count(timeout as usize, "second")
            ),
        ),
        Outcome::Died(how) => {
            Finding::new(&FAILED, format!("{subject} aborted: {}", prose::shorten(how, 300)))
        }
        Outcome::Panicked(message) => match enum_behind(message, &rust.layout) {
            Some(culprit) => {
                let at = culprit.item.site.location();
                let cause = format!(
                    "kube cannot merge the variants of the enum `{}` ({}:{})",
                    culprit.item.name, at.file, at.line
                );
                Finding::new(&FAILED, format!("{subject} panicked: {cause}, and says: {}", prose::shorten(message, 120)))
                    .advising("drop `tag` or `untagged`, so that each variant has a key of its own: https://github.com/kube-rs/kube/issues/1279")
                    .at(at)
            }
            None => Finding::new(
                &FAILED,
                format!("{subject} panicked: {}", prose::shorten(message, 300)),
            ),
        },
        Outcome::Unstable(first, second) => {
            let [first, second] = [first, second]
                .map(|json| Crd::new(yaml::parse_json(json).unwrap_or_default(), None));
            let difference = compat::compare(&first, &second).into_iter().next();
            let (version, path) = difference.map(|it| (it.version, it.path)).unwrap_or_default();
            let location = path.as_ref().and_then(|path| rust.layout.locate(path));
            Finding {
                version,
                path,
                ..Finding::new(&UNSTABLE, format!("{subject} differs between two renderings"))
                    .at(location)
            }
        }
    })
}

/// kube's panic names the property that the variants disagree on, but neither the enum nor its path.
fn enum_behind<'a>(message: &str, layout: &RustLayout<'a>) -> Option<ItemRef<'a>> {
    if !["subschema", "variant", "Variant", "oneOf", "anyOf"]
        .iter()
        .any(|word| message.contains(word))
    {
        return None;
    }
    let property = message.split('"').nth(1).unwrap_or_default();
    let enums = || layout.types.iter().map(|(_, it)| *it).filter(|it| it.is_enum());
    let tag = |it: &ItemRef<'a>| it.item.attrs.value_for_schema("tag");
    let is_merged =
        |it: &ItemRef<'a>| tag(it).is_some() || it.item.attrs.for_schema("untagged").is_some();
    let has_the_property = |it: &ItemRef<'a>| {
        let of_this_enum =
            layout.slots.iter().filter(|slot| std::ptr::eq(slot.owner.item, it.item));
        is_merged(it)
            && of_this_enum.into_iter().any(|slot| slot.path.last_field() == Some(property))
    };
    let mixes_kinds = |it: &ItemRef<'a>| {
        it.members().windows(2).any(|pair| pair[0].fields.is_empty() != pair[1].fields.is_empty())
    };
    (enums().find(|it| tag(it) == Some(property)))
        .or_else(|| enums().find(has_the_property))
        .or_else(|| enums().find(mixes_kinds))
        .or_else(|| enums().find(is_merged))
}
