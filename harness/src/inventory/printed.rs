//! What `command` prints is what the project ships, so it settles whatever was in doubt about
//! those CRDs.

use std::collections::BTreeSet;

use super::{Inventory, Problem, ProblemKind, Resource};
use crate::{config::Config, model::crd::Crd};

pub fn take_as_shipped(printed: &[Crd], config: &Config, inventory: &mut Inventory) {
    let is_printed = |name: &str| printed.iter().any(|crd| crd.name == name);
    inventory.problems.retain(|problem| {
        matches!(problem.kind, ProblemKind::Unstable { .. })
            || !problem.crd.as_deref().is_some_and(is_printed)
    });
    for Resource { crd, types, .. } in &inventory.resources {
        if !is_printed(&crd.name) {
            let rust = types[0].name.clone();
            let (name, location) = (Some(crd.name.clone()), rust.location.clone());
            inventory.problems.push(Problem::new(name, location, ProblemKind::NotPrinted { rust }));
        }
    }

    let mut seen = BTreeSet::new();
    for crd in printed.iter().filter(|crd| !config.ignores(&crd.name)) {
        if seen.insert(&crd.name) {
            inventory.unfinished.remove(&crd.name);
            replace(crd, config, &mut inventory.resources);
        } else {
            let crd = Some(crd.name.clone());
            inventory.fail(Problem { crd, location: None, kind: ProblemKind::PrintedTwice });
        }
    }
    inventory.resources.sort_by(|a, b| a.crd.name.cmp(&b.crd.name));
}

fn replace(printed: &Crd, config: &Config, resources: &mut Vec<Resource>) {
    let mut document = printed.document.clone();
    document.sort_all_objects();
    let shipped = serde_yaml::to_value(document).unwrap_or_default();
    let crd = config.view(printed.clone());
    match resources.iter_mut().find(|resource| resource.crd.name == crd.name) {
        Some(resource) => {
            (resource.crd, resource.shipped, resource.is_storage_a_guess) = (crd, shipped, false)
        }
        None => resources.push(Resource {
            crd,
            shipped,
            types: Vec::new(),
            patchings: Vec::new(),
            is_storage_a_guess: false,
        }),
    }
}
