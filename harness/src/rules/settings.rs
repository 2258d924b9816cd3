//! Findings about `crd-check.toml` itself.

use crate::{
    config::{Config, Located},
    diagnostic::{Finding, rules},
    inventory::Inventory,
};

rules! { Config;
    INVALID_SETTING "invalid-setting" Error {
        "A setting cannot be followed",
        "Following it would store the wrong version, write outside the workspace or over something else, or check nothing.",
        "correct the setting in crd-check.toml",
    }
    UNUSED_SETTING "unused-setting" Warning {
        "A setting names a CRD that does not exist",
        "It is misspelled or out of date, so the CRD that was meant does not get it.",
        "correct the name, or remove the setting",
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
    findings
}

pub fn samples_without_objects(pattern: &Located<String>) -> Finding {
    let what = format!("the samples `{}` hold no object of the workspace's CRDs", pattern.value);
    Finding::new(&INVALID_SETTING, what).at(pattern.location.clone())
}
