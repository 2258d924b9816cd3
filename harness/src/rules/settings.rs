//! Findings about `crd-check.toml` itself.

use crate::{
    config::{Config, Located, glob::CrdGlob},
    diagnostic::{Finding, rules},
    inventory::{Inventory, Resource},
    model::crd::{Crd, Version},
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
    STORAGE_GUESSED "storage-guessed" Warning {
        "A CRD gained a version, and nothing says which is stored",
        "The version that Kubernetes ranks highest is taken, so storage may move without anyone having decided it.",
        "name the stored version under `[storage]` in crd-check.toml",
    }
    WAIVER_UNUSED "waiver-unused" Warning {
        "A waiver matches no finding",
        "It is misspelled or out of date, and would silently cover a later mistake.",
        "remove it, or correct its `rule`, `crd` and `path`",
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
        inventory.resources.iter().all(|it| !pattern.value.matches(&it.crd.name))
    };
    if inventory.has_every_crd() {
        let filters = config.manifests.iter().filter_map(|it| it.crd.as_ref());
        let patterns = config.webhooks.iter().chain(filters).filter(is_about_nothing);
        findings.extend(patterns.map(|it| {
            Finding::new(&UNUSED_SETTING, "this setting matches no CRD").at(it.location.clone())
        }));
    }
    findings
}

/// `earlier` are the CRDs as they were: in the snapshots, in the manifests and at the baseline.
pub fn guessed_storage(inventory: &Inventory, earlier: &[&Crd]) -> Vec<Finding> {
    let mut findings = Vec::new();
    for Resource { crd, .. } in inventory.finished().filter(|it| it.is_storage_a_guess) {
        let is_new = |version: &&Version| {
            earlier.iter().any(|old| old.name == crd.name && old.version(&version.name).is_none())
        };
        if let (Some(new), Some(stored)) = (crd.versions.iter().find(is_new), crd.storage()) {
            let what =
                format!("`{}` is new, and storing `{}` is only our guess", new.name, stored.name);
            let help = format!(
                "under `[storage]` in crd-check.toml, add `\"{}\" = \"{}\"`, or the version to store",
                crd.name, stored.name
            );
            findings.push(Finding::new(&STORAGE_GUESSED, what).of(crd.name.clone()).advising(help));
        }
    }
    findings
}

pub fn samples_without_objects(pattern: &Located<String>) -> Finding {
    let what = format!("the samples `{}` hold no object of the workspace's CRDs", pattern.value);
    Finding::new(&INVALID_SETTING, what).at(pattern.location.clone())
}
