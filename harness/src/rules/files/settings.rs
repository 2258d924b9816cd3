//! Findings about `crd-check.toml` itself.

use crate::{
    config::{Config, Located, glob::CrdGlob},
    diagnostic::{Finding, rules},
    gather::source::Merge,
    inventory::{Inventory, Resource},
    model::{crd::Crd, server::Release},
};

rules! { Config;
    INVALID_SETTING "invalid-setting" Error {
        "A setting cannot be followed",
        "Following it would store the wrong version, write outside the repository or over something else, or check nothing.",
        "correct the setting in crd-check.toml",
    }
    UNUSED_SETTING "unused-setting" Warning {
        "A setting names a CRD that does not exist",
        "It is misspelled or out of date, so the CRD that was meant does not get it.",
        "correct the name, or remove the setting",
    }
    KUBERNETES_UNKNOWN "kubernetes-unknown" Note {
        "A release of Kubernetes is newer than we know",
        "It is judged as the newest that we do know, so whatever it changed is not checked.",
        "update crd-check",
    }
    STORAGE_GUESSED "storage-guessed" Error {
        "Storage moves to another version, and nobody has chosen that",
        "Once a cluster has stored the new version, it refuses every CRD that lacks it, so users cannot roll back.",
        "name the stored version under `[storage]` in crd-check.toml",
    }
    STORAGE_DISAGREES "storage-disagrees" Warning {
        "The code stores another version than the one that is checked",
        "A call of `merge_crds` names the stored version. If the operator installs that CRD, every finding about storage \
         is about one that no cluster has.",
        "make `[storage]` in crd-check.toml and the call name the same version",
    }
    WAIVER_UNUSED "waiver-unused" Warning {
        "A waiver matches no finding",
        "It is misspelled or out of date, and would silently cover a later mistake.",
        "remove it, or correct its `rule`, `crd`, `path` and `change`",
    }
    WAIVER_LAPSED "waiver-lapsed" Warning {
        "A waiver is for an earlier release",
        "The break that it covered has shipped. It no longer waives anything, so that the next break is seen.",
        "remove it",
    }
}

/// The settings that name a CRD which the project does not have.
pub fn unused(config: &Config, inventory: &Inventory) -> Vec<Finding> {
    let mut findings = Vec::new();
    for (name, version) in &config.storage {
        if inventory.is_gone(name) {
            let what = format!("`[storage]` names `{name}`, which no type defines");
            findings.push(Finding::new(&UNUSED_SETTING, what).at(version.location.clone()));
        }
    }
    let is_about_nothing = |pattern: &&Located<CrdGlob>| {
        inventory.resources.iter().all(|resource| !pattern.value.matches(&resource.crd.name))
    };
    if inventory.has_every_crd() {
        let filters = config.manifests.iter().filter_map(|manifest| manifest.crd.as_ref());
        let patterns = config.webhooks.iter().chain(filters).filter(is_about_nothing);
        findings.extend(patterns.map(|pattern| {
            Finding::new(&UNUSED_SETTING, "this setting matches no CRD")
                .at(pattern.location.clone())
        }));
    }
    findings
}

/// `earlier` are the CRDs as they were: in the snapshots, in the manifests and at the baseline.
pub fn guessed_storage(inventory: &Inventory, earlier: &[&Crd]) -> Vec<Finding> {
    let mut findings = Vec::new();
    for Resource { crd, .. } in inventory.finished().filter(|resource| resource.is_storage_a_guess)
    {
        let Some(stored) = crd.storage() else { continue };
        let own = earlier.iter().filter(|old| old.name == crd.name);
        if let Some(was) = own.filter_map(|old| old.storage()).find(|was| was.name != stored.name) {
            let what = format!(
                "storage moves from `{}` to `{}`, and no setting says so",
                was.name, stored.name
            );
            let help = format!(
                "under `[storage]` in crd-check.toml, add `\"{}\" = \"{}\"`, or the version to store",
                crd.name,
                crd.version(&was.name).unwrap_or(stored).name
            );
            findings.push(Finding::new(&STORAGE_GUESSED, what).of(crd.name.clone()).advising(help));
        }
    }
    findings
}

/// A test may merge the versions in another way, so one call that agrees is enough.
pub fn storage_in_the_code(inventory: &Inventory, merges: &[Merge]) -> Vec<Finding> {
    let mut findings = Vec::new();
    for Resource { crd, types, .. } in
        inventory.finished().filter(|resource| resource.types.len() > 1)
    {
        let Some(stored) = crd.storage() else { continue };
        let names_a_type = |merge: &&Merge| {
            types
                .iter()
                .filter_map(|rust| rust.name.path.rsplit("::").next())
                .any(|name| merge.words.contains(name))
        };
        let own: Vec<_> = merges.iter().filter(names_a_type).collect();
        if let Some(merge) = own.iter().find(|merge| crd.version(&merge.stored).is_some())
            && own.iter().all(|merge| merge.stored != stored.name)
        {
            let what = format!(
                "this `merge_crds` stores `{}`, and the check takes `{}` as stored",
                merge.stored, stored.name
            );
            findings.push(
                Finding::new(&STORAGE_DISAGREES, what)
                    .of(crd.name.clone())
                    .at(merge.location.clone()),
            );
        }
    }
    findings
}

pub fn unknown_kubernetes(config: &Config) -> Option<Finding> {
    let what = format!(
        "Kubernetes {} is newer than we know, and is judged as {}",
        config.kubernetes.unknown()?,
        Release::NEWEST
    );
    Some(Finding::new(&KUBERNETES_UNKNOWN, what))
}
