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
    config::Config,
    diagnostic::{Finding, Rule, Severity},
    inventory::{Inventory, Resource},
    model::{
        crd::Crd,
        diff::{self, CrdChange},
    },
    rules::compat::{Verdict, wording},
};

/// What the release gate would go by.
#[derive(Clone, Copy)]
pub struct Gate<'a> {
    pub config: &'a Config,
    pub inventory: &'a Inventory<'a>,
}

impl Gate<'_> {
    /// A finding for each path of each version, which says whether its changes would fail a release.
    /// It comes with the change by which its cause is looked for.
    pub fn changed_fields(
        self,
        rule: &'static Rule,
        old: &Crd,
        new: &Crd,
    ) -> Vec<(Finding, CrdChange)> {
        let mut by_path: BTreeMap<_, Vec<_>> = BTreeMap::new();
        for change in diff::between(old, new) {
            by_path
                .entry((change.version.clone(), change.path().clone()))
                .or_default()
                .push(change);
        }
        let mut fields = Vec::new();
        for ((version, path), changes) in by_path {
            let edits: Vec<_> = changes.iter().map(wording::what).collect();
            let first_break = changes.iter().find_map(|change| self.fails_under(new, change));
            let finding = Finding {
                version,
                path: Some(path),
                harm: first_break.map(|rule| format!("this is a break ({})", rule.id)),
                ..Finding::new(rule, edits.join(", and ")).of(new.name.clone())
            };
            // An edit to the schema comes before any other, an edit before its consequences, and a
            // break before a harmless edit.
            let main = changes.into_iter().min_by_key(|change| {
                let is_harmless = self.fails_under(new, change).is_none();
                (change.schema_edit().is_none(), change.follows.is_some(), is_harmless)
            });
            fields.extend(main.map(|change| (finding, change)));
        }
        fields
    }

    fn fails_under(self, crd: &Crd, change: &CrdChange) -> Option<&'static Rule> {
        let watch = self.inventory.get(&crd.name).and_then(Resource::watch);
        let Verdict { rule, severity, .. } = Verdict::of(change, self.config.kubernetes, watch);
        let level = self.config.level_of(rule, severity, change.version.as_deref());
        (level == Some(Severity::Error)).then_some(rule)
    }
}
