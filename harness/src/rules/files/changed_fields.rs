//! A snapshot or a manifest that is out of date gets one finding for each field that differs.
//!
//! Making `size: Option<u8>` a plain `u8` is two changes to the CRD, and one finding:
//!
//! ```text
//! `spec.size`: it is no longer nullable, and the field went from optional to required;
//! this is a break (required-added)
//! ```

use std::collections::BTreeMap;

use crate::{
    diagnostic::{Finding, Rule},
    model::{
        crd::Crd,
        diff::{self, CrdChange},
        server::Servers,
    },
    rules::compat::{Verdict, wording},
};

/// The changes at one path of one version. There is at least one.
pub struct ChangedField(Vec<CrdChange>);

pub fn changed_fields(old: &Crd, new: &Crd) -> Vec<ChangedField> {
    let mut by_path: BTreeMap<_, Vec<_>> = BTreeMap::new();
    for change in diff::between(old, new) {
        by_path.entry((change.version.clone(), change.path().clone())).or_default().push(change);
    }
    by_path.into_values().map(ChangedField).collect()
}

impl ChangedField {
    /// It says whether the changes would pass a release.
    pub fn finding(&self, rule: &'static Rule, crd: &Crd) -> Finding {
        let edits: Vec<_> = self.0.iter().map(wording::what).collect();
        let first_break = self.0.iter().map(verdict).find(Verdict::is_a_break);
        Finding {
            version: self.0[0].version.clone(),
            path: Some(self.0[0].path().clone()),
            harm: first_break.map(|verdict| format!("this is a break ({})", verdict.rule.id)),
            ..Finding::new(rule, edits.join(", and ")).of(crd.name.clone())
        }
    }

    /// The change that the finding's cause is looked for by. An edit to the schema comes before
    /// any other, an edit comes before its consequences, and a break comes before a harmless edit.
    pub fn main_change(&self) -> &CrdChange {
        let rank = |change: &&CrdChange| {
            (
                change.schema_edit().is_none(),
                change.follows.is_some(),
                !verdict(change).is_a_break(),
            )
        };
        self.0.iter().min_by_key(rank).unwrap_or(&self.0[0])
    }
}

fn verdict(change: &CrdChange) -> Verdict {
    Verdict::for_rust(change, Servers::Default)
}
