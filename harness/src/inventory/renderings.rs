//! Sorts the renderings into the good, the failed and those that are to be left out.

use std::{
    collections::{BTreeMap, BTreeSet},
    path::Path,
};

use serde_json::Value;

use super::{
    Failure, Given, Inventory, LeftOut, Omission, Problem, ProblemKind, RustType, Unbuilt, panics,
    trace::trace, unbuilt,
};
use crate::{
    codec::yaml,
    gather::{
        Output,
        source::{Declaration, ItemId},
    },
    model::crd::{Crd, Schema, items_of, text_of},
};

#[derive(Default)]
pub struct Built<'a> {
    /// The good renderings of each CRD that a selected package has a part in.
    pub by_crd: BTreeMap<String, Vec<Rendered<'a>>>,
    /// The declarations that the compiler built, whether or not they rendered.
    pub declarations: BTreeSet<ItemId>,
}

pub struct Rendered<'a> {
    pub json: &'a str,
    pub document: Value,
    pub root_file: &'a Path,
    pub rust: RustType<'a>,
}

pub fn sort_out<'a>(given: &Given<'a, '_>, inventory: &mut Inventory) -> Built<'a> {
    let mut built = Built::default();
    for rendering in &given.gathered.renderings {
        let (declaration, mut rust) = trace(rendering, given);
        built.declarations.extend(declaration.map(|declaration| declaration.at.id()));
        let output = read(&rendering.outcome, &rust, given);
        let document = output.as_ref().ok().map(|(_, document)| document);
        let name = match document {
            Some(document) => Some(text_of(&document["metadata"]["name"])),
            None => rendering.crd_name.clone().or_else(|| declaration?.crd_name.clone()),
        };

        let ignored = given.ignored(&rust.name.path, name.as_deref());
        let schemaless = lack_of_a_schema(declaration, document);
        if rendering.is_included && ignored.is_none() && schemaless.is_some() {
            let why = Unbuilt::IncludedWithoutSchema;
            let kind = ProblemKind::NotBuilt { rust: rust.name.clone(), why };
            fail(name, &rust, kind, given, inventory);
            continue;
        }
        if let Some(reason) = ignored.or(schemaless) {
            if given.is_selected(&rendering.package) {
                inventory.left_out.push(LeftOut { rust: rust.name, reason });
            }
            continue;
        }

        let (json, document) = match output {
            Ok(output) => output,
            Err(failure) => {
                let kind = ProblemKind::RenderFailed { rust: rust.name.clone(), failure };
                fail(name, &rust, kind, given, inventory);
                continue;
            }
        };
        if let Output::Unstable(first, second) = &rendering.outcome {
            let renderings = [first, second]
                .map(|json| Crd::new(yaml::parse_json(json).unwrap_or_default(), None));
            let kind =
                ProblemKind::Unstable { rust: rust.name.clone(), renderings: renderings.into() };
            fail(name.clone(), &rust, kind, given, inventory);
        }
        let versions = items_of(&document["spec"]["versions"]);
        rust.versions = versions.iter().map(|version| text_of(&version["name"])).collect();
        rust.layout
            .fit_to(|| Schema::read(&document["spec"]["versions"][0]["schema"]["openAPIV3Schema"]));
        let rendered = Rendered { json, document, root_file: &rendering.root_file, rust };
        built.by_crd.entry(name.unwrap_or_default()).or_default().push(rendered);
    }
    built
        .by_crd
        .retain(|_, parts| parts.iter().any(|part| given.is_selected(&part.rust.name.package)));
    inventory.problems.retain(|problem| {
        !matches!(problem.kind, ProblemKind::NotSelected { .. })
            || problem.crd.as_ref().is_some_and(|name| built.by_crd.contains_key(name))
    });
    built
}

/// What `crd()` returned, as text and as a value.
fn read<'a>(
    outcome: &'a Output,
    rust: &RustType,
    given: &Given,
) -> Result<(&'a str, Value), Failure> {
    match outcome {
        Output::Json(json) | Output::Unstable(json, _) => match yaml::parse_json(json) {
            Ok(document) => Ok((json, document)),
            Err(flaw) => Err(Failure::Unreadable(flaw.cause)),
        },
        Output::TimedOut => Err(Failure::TimedOut(given.config.render_timeout)),
        Output::Died(how) => Err(Failure::Died(how.clone())),
        Output::Panicked(message) => Err(match panics::enum_behind(message, &rust.layout) {
            Some(culprit) => Failure::UnmergeableEnum {
                name: culprit.item.name.clone(),
                location: culprit.item.site.location(),
                message: message.clone(),
            },
            None => Failure::Panicked(message.clone()),
        }),
    }
}

/// A package that was not selected has no problems of its own, but its CRD is still in doubt.
fn fail(
    crd: Option<String>,
    rust: &RustType,
    kind: ProblemKind,
    given: &Given,
    inventory: &mut Inventory,
) {
    if given.is_selected(&rust.name.package) {
        inventory.fail(Problem::new(crd, rust.name.location.clone(), kind));
    } else {
        inventory.unfinished.extend(crd.clone());
        let kind = ProblemKind::NotSelected { rust: rust.name.clone() };
        inventory.problems.push(Problem::new(crd, rust.name.location.clone(), kind));
    }
}

fn lack_of_a_schema(
    declaration: Option<&Declaration>,
    document: Option<&Value>,
) -> Option<Omission> {
    match declaration {
        Some(derive) if derive.is_derive() => unbuilt::disabled_schema(derive),
        // A hand-written CRD without a schema is one that the server refuses, and a rule says so.
        Some(by_hand) if by_hand.type_name.is_some() => None,
        _ => {
            let schema = &document?["spec"]["versions"][0]["schema"]["openAPIV3Schema"];
            schema.is_null().then_some(Omission::NoSchema)
        }
    }
}
