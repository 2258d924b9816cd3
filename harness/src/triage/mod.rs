//! What is decided about findings once they are made: their causes, levels and waivers, and which
//! of them fold together. It goes by their types, and changes none of their words.

mod causes;
pub mod entries;
mod overlaps;
mod policy;
mod rust_item;
pub mod siblings;
#[cfg(test)]
mod tests;
pub mod totals;
pub mod waivers;

use std::ops::Deref;

use policy::{Judged, Policy};

use crate::{
    config::{Config, WaivedPlace, Waiver},
    diagnostic::{Finding, Justification, Severity},
    facts::{coverage::Coverage, project::Project, workspace::Facts},
    inventory::Inventory,
    rules::gaps,
};

pub use rust_item::{Import, RustItem};

/// A finding, with its level as the settings have it.
#[derive(Debug, Clone)]
pub struct Triaged {
    pub finding: Finding,
    pub cause: Option<Box<RustItem>>,
    pub waiver: Option<Justification>,
}

impl Triaged {
    pub fn is_unwaived(&self, severity: Severity) -> bool {
        self.severity == severity && self.waiver.is_none()
    }
}

impl From<Finding> for Triaged {
    fn from(finding: Finding) -> Self {
        Self { finding, cause: None, waiver: None }
    }
}

impl Deref for Triaged {
    type Target = Finding;

    fn deref(&self) -> &Finding {
        &self.finding
    }
}

/// What a gap is worth.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Strictness {
    /// A warning, unless `[rules]` says otherwise.
    #[default]
    Everyday,
    /// An error until it is closed or waived.
    Gate,
}

/// A command's findings, with one for each gap, and what it looked at.
#[derive(Default)]
pub struct Outcome {
    pub findings: Vec<Triaged>,
    /// What the rules that are off found out about an upgrade. It fails nothing, and is still true.
    pub muted: Vec<Triaged>,
    pub coverage: Coverage,
    pub strictness: Strictness,
}

/// For the main check. It runs every rule, so a waiver that matches nothing is reported.
pub fn of_the_check(facts: &Facts, findings: Vec<Finding>, coverage: Coverage) -> Outcome {
    let Facts { project, inventory, baselines, options, .. } = facts;
    let is_a_gate = options.release || options.against.is_some();
    let policy = Policy {
        config: &project.config,
        release: baselines.iter().find_map(|baseline| baseline.version.as_ref()),
        strictness: if is_a_gate { Strictness::Gate } else { Strictness::Everyday },
    };
    let (today, earlier) = (&project.gathered, baselines.first().map(|own| &own.lockfile));
    let trace = |findings| causes::find(overlaps::merge(findings), inventory, today, earlier);
    conclude(&policy, findings, coverage, trace, |waiver, place| {
        policy::was_judged(waiver, place, facts)
    })
}

/// For a command that runs only some of the rules on a workspace.
pub fn of_a_workspace(
    project: &Project,
    inventory: &Inventory,
    findings: Vec<Finding>,
    coverage: Coverage,
) -> Outcome {
    let policy =
        Policy { config: &project.config, release: None, strictness: Strictness::Everyday };
    let trace =
        |findings| causes::find(overlaps::merge(findings), inventory, &project.gathered, None);
    conclude(&policy, findings, coverage, trace, |_, _| false)
}

/// For findings about files, which have no Rust behind them.
pub fn of_files(
    config: &Config,
    strictness: Strictness,
    findings: Vec<Finding>,
    coverage: Coverage,
) -> Outcome {
    let untraced = |findings: Vec<Finding>| findings.into_iter().map(Triaged::from).collect();
    conclude(&Policy { config, release: None, strictness }, findings, coverage, untraced, |_, _| {
        false
    })
}

fn conclude(
    policy: &Policy,
    mut findings: Vec<Finding>,
    coverage: Coverage,
    with_causes: impl FnOnce(Vec<Finding>) -> Vec<Triaged>,
    was_judged: impl Fn(&Waiver, &WaivedPlace) -> bool,
) -> Outcome {
    findings.extend(gaps::findings(&coverage));
    let Judged { mut findings, muted } = policy.apply(with_causes(findings), was_judged);
    overlaps::drop_gaps_behind_errors(&mut findings);
    overlaps::drop_warnings_behind_breaks(&mut findings);
    Outcome { findings, muted, coverage, strictness: policy.strictness }
}
