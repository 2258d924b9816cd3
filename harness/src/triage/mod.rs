//! What is decided about findings once they are made: their causes, levels and waivers, and which
//! of them fold together. It goes by their types, and changes none of their words.

mod causes;
pub mod entries;
mod overlaps;
mod policy;
mod rust_item;
#[cfg(test)]
mod tests;
pub mod totals;
pub mod waivers;

use std::ops::Deref;

use policy::Policy;

use crate::{
    config::{Config, Waiver},
    diagnostic::{Finding, Justification, Severity},
    facts::{baseline::Baseline, project::Project},
    inventory::Inventory,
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

/// What triage knows of a workspace.
pub struct Context<'a> {
    pub project: &'a Project,
    pub inventory: &'a Inventory<'a>,
    pub baseline: Option<&'a Baseline>,
}

impl Context<'_> {
    /// For the main check. It runs every rule, so a waiver that matches nothing is reported.
    pub fn triage_all(&self, findings: Vec<Finding>) -> Vec<Triaged> {
        let was_judged =
            |waiver: &Waiver| policy::was_judged(waiver, self.inventory, self.baseline);
        self.policy().apply(self.with_causes(findings), was_judged)
    }

    fn with_causes(&self, findings: Vec<Finding>) -> Vec<Triaged> {
        let at_the_baseline = self.baseline.map(|baseline| &baseline.lockfile);
        causes::find(
            overlaps::merge(findings),
            self.inventory,
            &self.project.gathered.lockfile,
            at_the_baseline,
        )
    }

    fn policy(&self) -> Policy<'_> {
        Policy {
            config: &self.project.config,
            release: self.baseline.and_then(|baseline| baseline.version.as_ref()),
        }
    }
}

/// For a command that runs only some of the rules.
pub fn some(project: &Project, inventory: &Inventory, findings: Vec<Finding>) -> Vec<Triaged> {
    let context = Context { project, inventory, baseline: None };
    context.policy().apply(context.with_causes(findings), |_| false)
}

/// For findings about files, which have no Rust behind them.
pub fn without_source(config: &Config, findings: Vec<Finding>) -> Vec<Triaged> {
    Policy { config, release: None }
        .apply(findings.into_iter().map(Triaged::from).collect(), |_| false)
}
