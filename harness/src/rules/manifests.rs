//! The manifests that a project ships against today's CRDs, and what to write because of it.

use std::collections::BTreeSet;

use super::{drift, settings::INVALID_SETTING};
use crate::{
    config::Config,
    crd::{Crd, Location},
    files::Action,
    finding::{Finding, Severity, rules},
    inventory::Inventory,
    manifest::{self, OnDisk, Plan, Planned},
};

rules! { Snapshot;
    STALE "manifest-stale" Error {
        "A shipped manifest differs from the Rust types",
        "Users install the file, so their cluster's schema is not the one that the operator was built for.",
        "run `crd-check export`, and commit the file",
    }
    MISSING "manifest-missing" Error {
        "A shipped manifest is missing",
        "Users who install the project do not get the CRD.",
        "run `crd-check export`, and commit the file",
    }
    ORPHANED "manifest-orphaned" Error {
        "A shipped manifest has a CRD that the Rust types no longer define",
        "Users install a CRD that nothing reconciles. It is a warning for a CRD that seems to be another project's.",
        "run `crd-check export`, which removes it",
    }
}

pub struct Shipping<'a> {
    pub config: &'a Config,
    pub inventory: &'a Inventory<'a>,
    /// The CRDs that have a snapshot, which shows that they were this project's.
    pub snapshots: BTreeSet<&'a str>,
    pub is_whole_workspace: bool,
    pub writes: bool,
}

impl Shipping<'_> {
    pub fn judge(&self, plan: &Plan) -> (Vec<Finding>, Vec<Action>) {
        let mut refusals: Vec<_> = plan
            .problems
            .iter()
            .map(|(location, what)| Finding::new(&INVALID_SETTING, what).at(location.clone()))
            .collect();
        let (mut findings, mut actions) = (Vec::new(), Vec::new());
        for planned in &plan.files {
            let found = self.compare(planned);
            match planned
                .on_disk
                .as_ref()
                .filter(|_| !found.is_empty())
                .and_then(|on_disk| self.reason_to_keep(planned, on_disk))
            {
                Some(what) => refusals.push(
                    Finding::new(&INVALID_SETTING, format!("{} cannot be written: {what}", planned.label))
                        .advising(
                            "give the CRDs a file of their own, or put the template's lines in `header` and `footer`",
                        )
                        .at(self.config.locate(&planned.setting.path)),
                ),
                None if !found.is_empty() => actions.push(Action::Write(planned.path.clone(), manifest::text(planned))),
                None => {}
            }
            findings.extend(found);
        }
        let mut foreign = Vec::new();
        for stray in plan.strays.iter().filter(|stray| !stray.holds_other_resources) {
            let crds = stray.crds.as_deref().unwrap_or_default();
            let is_in_doubt = |crd: &Crd| {
                self.config.ignores(&crd.name)
                    || !(self.inventory.lacks(&crd.name) || self.inventory.finished().any(|it| it.crd.name == crd.name))
            };
            let Some(first) = crds.first().filter(|_| self.is_whole_workspace && !crds.iter().any(is_in_doubt)) else {
                continue;
            };
            let finding = orphaned(first, &stray.label);
            if crds.iter().all(|crd| self.is_ours(crd)) {
                actions.push(Action::Remove(stray.path.clone()));
                findings.push(finding);
            } else {
                foreign.push(Finding {
                    severity: Severity::Warning,
                    ..finding.advising("delete the file, or name its CRD in `ignore`")
                });
            }
        }
        // With one bad setting, nothing is written at all.
        if self.writes && refusals.is_empty() {
            (foreign, actions)
        } else {
            ([refusals, findings, foreign].concat(), Vec::new())
        }
    }

    fn is_ours(&self, crd: &Crd) -> bool {
        let is_related = |own: &Crd| own.group() == crd.group() || own.kind() == crd.kind();
        !self.config.ignores(&crd.name)
            && (self.snapshots.contains(crd.name.as_str())
                || self.inventory.resources.iter().any(|it| is_related(&it.crd)))
    }

    fn reason_to_keep(&self, planned: &Planned, on_disk: &OnDisk) -> Option<String> {
        let foreign = on_disk.crds.iter().flatten().find(|crd| !self.is_ours(crd));
        if on_disk.holds_other_resources {
            Some("it holds something other than CRDs".to_owned())
        } else if on_disk.has_helm_actions && planned.setting.header.is_none() && planned.setting.footer.is_none() {
            Some("its Helm actions would be lost".to_owned())
        } else {
            foreign.map(|crd| format!("it holds `{}`, which seems to be another project's", crd.name))
        }
    }

    fn compare(&self, planned: &Planned) -> Vec<Finding> {
        let label = &planned.label;
        let whole_file = |rule, what: String| {
            let crd = planned.crds.first().filter(|_| planned.crds.len() == 1).map(|(crd, _)| crd.name.clone());
            vec![Finding::new(rule, what).of(crd).at(Location::new(label, 1))]
        };
        let Some(on_disk) = &planned.on_disk else { return whole_file(&MISSING, format!("{label} does not exist")) };
        let shipped = match &on_disk.crds {
            Ok(shipped) => shipped,
            Err(error) => return whole_file(&STALE, format!("the manifest cannot be read: {}", error.cause)),
        };
        let mut findings = Vec::new();
        for (wanted, _) in &planned.crds {
            let copies: Vec<_> = shipped.iter().filter(|crd| crd.name == wanted.name).collect();
            if copies.is_empty() {
                findings.push(
                    Finding::new(&MISSING, format!("{label} lacks `{}`", wanted.name))
                        .of(wanted.name.clone())
                        .at(Location::new(label, 1)),
                );
            }
            for (old, mut finding) in copies
                .into_iter()
                .flat_map(|old| drift::differences(&STALE, old, wanted).into_iter().map(move |it| (old, it)))
            {
                finding.what = format!("since {label} was written, {}", finding.what);
                finding.location = old.locate(finding.version.as_deref(), &finding.path.clone().unwrap_or_default());
                findings.push(finding);
            }
        }
        let extra = shipped.iter().filter(|crd| {
            planned.crds.iter().all(|(wanted, _)| wanted.name != crd.name) && !self.config.ignores(&crd.name)
        });
        findings.extend(extra.map(|crd| orphaned(crd, label)));
        if findings.is_empty() && !manifest::has_its_frame(planned, &on_disk.text) {
            return whole_file(
                &STALE,
                format!("{label} lacks its header or footer, or has `{{{{` where Helm would run it"),
            );
        }
        findings
    }
}

fn orphaned(crd: &Crd, file: &str) -> Finding {
    let finding = Finding::new(&ORPHANED, format!("{file} holds `{}`, which does not belong there any more", crd.name));
    finding.of(crd.name.clone()).at(crd.origin.as_ref().map(|origin| origin.location()))
}
