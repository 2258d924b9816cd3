//! The release that a check compares with: what there is to doubt about it, and what changed since.

use std::collections::BTreeSet;

use crate::{
    config::release::ReleaseVersion,
    diagnostic::{Error, Finding, rules},
    gather::cargo::lockfile::Lockfile,
    inventory::{Inventory, Resource},
    model::{crd::Crd, server::Servers},
    rules::{charts::Upgrade, compat, crd::validity::NOT_CHECKED, objects::impact::Operator},
    store::manifests::Shipped,
    support::prose,
};

rules! { Compat;
    NO_BASELINE "no-baseline" Note {
        "There is no earlier release to compare with",
        "Nobody is hurt: before the first release, nothing can break.",
        "if there are releases, set `tags` under `[release]` to match their tags",
    }
    RELEASE_PASSED_OVER "release-passed-over" Warning {
        "A release is higher than the baseline",
        "It is on another branch, or its tag has another form. Whatever it added can be removed unseen.",
        "under `[release]`, set `baseline = \"highest\"` to compare with it, or `baseline = \"ancestor\"` if this \
         branch maintains an older series",
    }
    TAGS_UNMATCHED "tags-unmatched" Warning {
        "The repository has tags, and none is taken for a release",
        "If they are releases, every break passes unseen.",
        "under `[release]`, set `tags` to their form, with `*` where the version stands, as in `tags = \"operator-v*\"`",
    }
}

/// A reason to think that the baseline is not the last release, or not all of it.
pub enum Doubt {
    /// `higher` is not behind HEAD.
    PassedOver {
        higher: String,
        chosen: Option<String>,
    },
    /// `higher` is named after a package, and `pattern` would match it.
    OtherSeries {
        higher: String,
        pattern: String,
    },
    /// A manifest of the baseline kept parts of a CRD, and cannot be read.
    UnreadableManifest(Error),
    NoTagMatches {
        examples: Vec<String>,
        pattern: Option<String>,
    },
}

impl Doubt {
    pub fn finding(&self) -> Finding {
        let paste = |pattern: &str| {
            format!("under `[release]` in crd-check.toml, add `tags = {pattern:?}`")
        };
        match self {
            Self::PassedOver { higher, chosen } => {
                let outcome = match chosen {
                    Some(chosen) => format!("the baseline is `{chosen}`"),
                    None => "nothing was compared".to_owned(),
                };
                Finding::new(
                    &RELEASE_PASSED_OVER,
                    format!("the release `{higher}` is not behind HEAD, so {outcome}"),
                )
            }
            Self::OtherSeries { higher, pattern } => {
                let what = format!(
                    "the tag `{higher}` is higher than every release, and is not taken for one"
                );
                Finding::new(&RELEASE_PASSED_OVER, what)
                    .advising(format!("{}; if it is none, add `tags = \"*\"`", paste(pattern)))
            }
            Self::UnreadableManifest(error) => {
                let what =
                    format!("the parts that a manifest keeps were not compared: {}", error.cause);
                Finding::new(&NOT_CHECKED, what).advising("compare them by hand")
            }
            Self::NoTagMatches { examples, pattern } => {
                let examples = prose::code_list(examples);
                let what = format!(
                    "no tag is taken for a release, so nothing was compared; there are {examples}"
                );
                let finding = Finding::new(&TAGS_UNMATCHED, what);
                match pattern {
                    Some(pattern) => finding.advising(paste(pattern)),
                    None => finding,
                }
            }
        }
    }
}

pub struct Baseline {
    /// The tag, revision or path.
    pub name: String,
    /// Set if it is a release.
    pub version: Option<ReleaseVersion>,
    pub is_on_another_branch: bool,
    pub crds: Vec<Crd>,
    /// As its manifests had them, with the parts that those kept.
    pub shipped: Vec<Shipped>,
    pub lockfile: Lockfile,
    /// From its charts to today's.
    pub charts: Vec<Upgrade>,
}

pub fn changes_since(
    baseline: &Baseline,
    inventory: &Inventory,
    lockfile: &Lockfile,
    servers: Servers,
    operator: &mut dyn Operator,
) -> Vec<Finding> {
    let current: Vec<&Crd> = inventory.finished().map(|resource| &resource.crd).collect();
    let can_be_judged =
        |old: &&Crd| current.iter().any(|crd| crd.name == old.name) || inventory.is_gone(&old.name);
    let old: Vec<&Crd> = baseline.crds.iter().filter(can_be_judged).collect();
    let mut findings = compat::compare_all(servers, &old, &current, operator);
    let changed: BTreeSet<_> = findings.iter().filter_map(|finding| finding.crd.clone()).collect();
    for resource in changed.iter().filter_map(|name| inventory.get(name)) {
        findings.extend(generator_moved(resource, baseline, lockfile));
    }
    findings
}

fn generator_moved(
    resource: &Resource,
    baseline: &Baseline,
    lockfile: &Lockfile,
) -> Option<Finding> {
    const GENERATORS: [(&str, &str); 3] =
        [("kube", "kube-core"), ("schemars", "schemars"), ("k8s-openapi", "k8s-openapi")];
    let mut moves = BTreeSet::new();
    for rust in &resource.types {
        for (name, package) in GENERATORS {
            if let Some(was) = baseline.lockfile.version_for(&rust.name.package, package)
                && let Some(now) = lockfile.version_for(&rust.name.package, package)
                && was != now
            {
                moves.insert(format!("{name} moved from {was} to {now}"));
            }
        }
    }
    if moves.is_empty() {
        return None;
    }
    let what = format!("since {}, {}", baseline.name, Vec::from_iter(moves).join(", "));
    Some(Finding::new(&compat::GENERATOR_MOVED, what).of(resource.crd.name.clone()))
}
