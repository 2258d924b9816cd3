//! Conversion webhooks, which decide what one version of an object looks like in another.

use crate::{
    diagnostic::{Findings, rules},
    model::{
        crd::{Crd, FieldPath, Version},
        diff::{self, Edit, Effect},
    },
    support::prose::code_list,
};

rules! { Conversion;
    NOT_CHECKED "conversion-not-checked" Note {
        "Versions that differ are converted by a webhook, which was not run",
        "The webhook may lose the fields that one version has and the other lacks, or fail on some objects.",
        "test the webhook with objects that set these fields",
    }
}

pub fn check(crd: &Crd, out: &mut Findings) {
    let Some(stored) = crd.storage().filter(|_| crd.converts_by_webhook()) else { return };
    for version in
        crd.versions.iter().filter(|version| version.served && version.name != stored.name)
    {
        let differences = differences(version, stored);
        if !differences.is_empty() {
            let what = format!(
                "the conversion between `{}` and the stored `{}` was not checked: {}",
                version.name,
                stored.name,
                differences.join("; ")
            );
            out.in_version(&version.name).add_whole(&NOT_CHECKED, what);
        }
    }
}

fn differences(version: &Version, stored: &Version) -> Vec<String> {
    let (mut phrases, mut altered) = (Vec::new(), Vec::<FieldPath>::new());
    for (one, other) in [(version, stored), (stored, version)] {
        let changes = diff::changes(&one.schema, &other.schema);
        let (lacking, rest): (Vec<_>, Vec<_>) =
            changes.iter().partition(|change| change.edit.prunes());
        if !lacking.is_empty() {
            let paths = code_list(lacking.iter().map(|change| &change.path));
            phrases.push(format!("`{}` has no place for {paths}", other.name));
        }
        let differing = rest.into_iter().filter(|change| {
            change.effect != Effect::Harmless && change.edit != Edit::RequiredFieldAdded
        });
        altered.extend(differing.map(|change| change.path.clone()));
    }
    altered.sort();
    altered.dedup();
    if !altered.is_empty() {
        phrases.push(format!("they take other values at {}", code_list(altered)));
    }
    phrases
}
