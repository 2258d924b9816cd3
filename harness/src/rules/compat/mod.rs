//! The rules that read two states of a CRD, for `diff`, `--against` and `--release`.
//!
//! `model::diff` says what changed. `verdict` picks the rule and the level, `witnesses` looks for
//! evidence, and `comparison` puts it all into one finding.

pub mod baseline;
mod comparison;
pub mod definition;
mod kept_parts;
mod keys;
pub mod schema;
mod schema_wording;
mod verdict;
pub mod versions;
mod witnesses;
pub mod wording;

pub use comparison::{Comparison, compare};
pub use verdict::{Verdict, rule as rule_for};

use crate::{
    diagnostic::{Finding, Findings, rules},
    facts::trials::Operator,
    model::{crd::Crd, server::Servers},
};

rules! { Compat;
    CRD_REMOVED "crd-removed" Error {
        "A CRD is gone",
        "A tool that prunes what a release no longer ships deletes the CRD, and the server then deletes every object \
         of it. Elsewhere the objects stay, and nothing reconciles them.",
        "keep shipping the CRD, deprecated, until users have moved their objects",
    }
    CRD_RENAMED "crd-renamed" Error {
        "A CRD's group or plural changed",
        "To the server this is a new, empty CRD. Stored objects stay under the old name, and RBAC rules and manifests \
         still point there.",
        "restore the name with `#[kube(group = .., plural = ..)]`, or ship both CRDs and migrate the objects; within one \
         group, the new CRD then needs another kind and other short names, or the server does not serve it",
    }
    CRD_ADDED "crd-added" Note { "A CRD is new", "Nobody is hurt.", "" }
    GENERATOR_MOVED "generator-moved" Note {
        "kube, schemars or k8s-openapi moved since the baseline",
        "These crates write the schema, so a change may come from the upgrade and not from the Rust types.",
        "",
    }
}

/// Compares two sets of CRDs, and backs each break with a witness where one can be found.
pub fn compare_all(
    servers: Servers,
    old: &[&Crd],
    new: &[&Crd],
    operator: &mut Operator,
) -> Vec<Finding> {
    let mut findings = Vec::new();
    let mut added: Vec<&Crd> =
        new.iter().copied().filter(|crd| old.iter().all(|old| old.name != crd.name)).collect();
    for old in old {
        if let Some(new) = new.iter().find(|new| new.name == old.name) {
            findings.extend(
                Comparison { servers, old, new, watch: operator.watch(new) }.findings(operator),
            );
            continue;
        }
        let mut out = Findings::new(&old.name, None, &mut findings);
        match added.iter().position(|new| is_renamed(old, new)).map(|index| added.remove(index)) {
            Some(new) => out
                .add_whole(
                    &CRD_RENAMED,
                    format!("the CRD was renamed from `{}` to `{}`", old.name, new.name),
                )
                .harm("stored objects stay behind under the old name"),
            None => out
                .add_whole(&CRD_REMOVED, "the CRD was removed")
                .harm("uninstalling it deletes all its objects"),
        };
    }
    for new in added {
        Findings::new(&new.name, None, &mut findings).add_whole(&CRD_ADDED, "the CRD was added");
    }
    findings
}

fn is_renamed(old: &Crd, new: &Crd) -> bool {
    let spec =
        |crd: &'_ Crd| crd.storage().and_then(|version| version.schema.field("spec")).cloned();
    let has_the_same_fields =
        || spec(old).is_some_and(|old| !old.properties.is_empty() && Some(old) == spec(new));
    old.kind() == new.kind()
        || old.plural() == new.plural()
        || (old.group() == new.group() && has_the_same_fields())
}

#[cfg(test)]
mod tests;
