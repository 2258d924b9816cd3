//! A `Report`, and each format that it is told in. The same report gives the same bytes.

pub mod cargo;
mod checks;
mod github;
mod json;
mod layout;
mod markdown;
mod notes;
pub mod reference;
mod repository;
mod sarif;
mod tables;
mod text;

use std::collections::BTreeSet;

pub use repository::Repository;

use layout::Block;

use crate::{
    diagnostic::{Certainty, Finding, Group, Severity, Suggestion},
    facts::{
        adoption::SuggestedPatch, baseline::Baseline, coverage::Coverage, markers::Marker,
        project::Project, trials::SkewTrial, workspace::Facts,
    },
    inventory::{Inventory, TypeRef},
    model::crd::Crd,
    rules::{compat::wording, files::drift},
    support::grouping::distinct,
    triage::{
        Outcome, Strictness, Triaged, entries,
        totals::Totals,
        waivers::{Purpose, WaiverWriter},
    },
};

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Format {
    #[default]
    Text,
    Json,
    Sarif,
    Github,
    Markdown,
    Notes,
    Cargo,
}

/// How much of a long entry, or of a note, text shows.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Detail {
    Brief,
    Full,
}

/// Which command the report answers, which decides what text shows beside the findings.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Topic {
    #[default]
    Findings,
    Check,
    List,
    Workarounds,
    Impact,
}

#[derive(Default)]
pub struct Report {
    pub topic: Topic,
    pub crds: Vec<Listed>,
    /// Those of the first baseline, or of the old side.
    pub old_crds: Vec<Listed>,
    /// Whether flags left some packages out.
    pub is_partial: bool,
    /// Each type that gives no CRD, and why.
    pub left_out: Vec<(TypeRef, String)>,
    pub findings: Vec<Triaged>,
    /// Only the upgrade notes tell these, since their rules are off.
    pub muted: Vec<Triaged>,
    pub coverage: Coverage,
    pub strictness: Strictness,
    pub workarounds: Vec<Marker>,
    /// The last release comes first.
    pub baselines: Vec<Compared>,
    pub skew: Vec<SkewTrial>,
    /// The CRDs that have left a chart's release since the first baseline, and stay in the cluster.
    pub saved_by_keep: BTreeSet<String>,
    pub totals: Option<Totals>,
    /// What was done to files, a line each.
    pub changes: Vec<String>,
    pub patches: Vec<SuggestedPatch>,
    /// The CRDs in the given files that `ignore` leaves out.
    pub ignored: Vec<String>,
    pub repository: Repository,
    pub members: Vec<cargo_metadata::Package>,
}

pub struct Compared {
    pub name: String,
    pub is_release: bool,
    pub is_on_another_branch: bool,
}

impl From<&Baseline> for Compared {
    fn from(Baseline { name, version, is_on_another_branch, .. }: &Baseline) -> Self {
        Self {
            name: name.clone(),
            is_release: version.is_some(),
            is_on_another_branch: *is_on_another_branch,
        }
    }
}

pub struct Listed {
    pub name: String,
    pub kind: String,
    pub versions: Vec<String>,
    pub served: Vec<String>,
    pub storage: Option<String>,
    pub types: Vec<TypeRef>,
}

impl Listed {
    pub fn of(crd: &Crd) -> Self {
        let versions = crd.versions.iter().map(|version| version.name.clone()).collect();
        let served = crd.versions.iter().filter(|version| version.served);
        Self {
            name: crd.name.clone(),
            kind: crd.kind().to_owned(),
            versions,
            served: served.map(|version| version.name.clone()).collect(),
            storage: crd.storage().map(|version| version.name.clone()),
            types: Vec::new(),
        }
    }
}

impl Report {
    pub fn of(topic: Topic, project: &Project, inventory: &Inventory, outcome: Outcome) -> Self {
        let crds = inventory.resources.iter().map(|resource| Listed {
            types: resource.types.iter().map(|rust| rust.name.clone()).collect(),
            ..Listed::of(&resource.crd)
        });
        let left_out =
            inventory.left_out.iter().map(|left_out| (left_out.rust.clone(), left_out.why()));
        Self {
            topic,
            crds: crds.collect(),
            left_out: left_out.collect(),
            members: project.workspace.members().to_vec(),
            ..Self::of_files(&[], outcome, Repository::of(&project.workspace.root, "Cargo.toml"))
        }
    }

    pub fn of_the_check(facts: Facts, outcome: Outcome, changes: Vec<String>) -> Self {
        let charts = facts.baselines.first().into_iter().flat_map(|baseline| &baseline.charts);
        let old_crds = facts.baselines.first().into_iter().flat_map(|baseline| &baseline.crds);
        Self {
            old_crds: old_crds.map(Listed::of).collect(),
            is_partial: !facts.inventory.selection.is_whole(),
            saved_by_keep: charts.flat_map(|upgrade| upgrade.saved_by_keep.clone()).collect(),
            baselines: facts.baselines.iter().map(Compared::from).collect(),
            workarounds: facts.markers,
            skew: facts.skew,
            changes,
            ..Self::of(Topic::Check, facts.project, facts.inventory, outcome)
        }
    }

    pub fn of_files(crds: &[Crd], outcome: Outcome, repository: Repository) -> Self {
        let Outcome { findings, muted, coverage, strictness } = outcome;
        let crds = crds.iter().map(Listed::of).collect();
        Self { crds, findings, muted, coverage, strictness, repository, ..Self::default() }
    }

    pub fn has(&self, severity: Severity) -> bool {
        self.told().any(|finding| finding.is_unwaived(severity))
    }

    /// The line on what was checked, if that has a gap.
    pub fn gaps(&self) -> Option<String> {
        self.coverage.gaps().next().and_then(|_| checks::last_line(&self.coverage))
    }

    /// Each edit that `--fix` would make.
    pub fn certain_edits(&self) -> Vec<&Suggestion> {
        let open = self.told().filter(|finding| finding.waiver.is_none());
        let certain = open
            .filter_map(|own| own.suggestion.as_deref())
            .filter(|own| own.certainty == Certainty::Certain);
        distinct(certain)
    }

    pub fn waivers(&self, purpose: Purpose) -> Vec<String> {
        let (writer, entries) =
            (self.waiver_writer(purpose), entries::by_cause(&Vec::from_iter(self.told())));
        distinct(entries.iter().flat_map(|entry| writer.blocks(entry)))
    }

    /// In an editor, drift is work in progress, and no gate is at hand to say what a break does.
    pub fn fit_for_an_editor(&mut self) {
        if self.strictness != Strictness::Everyday {
            return;
        }
        for Triaged { finding, .. } in
            self.findings.iter_mut().filter(|own| own.rule.group == Group::Snapshot)
        {
            if finding.is_harmless_drift() || finding.rule == &drift::MISSING {
                finding.severity = Severity::Note;
            }
            let loss = finding.change().and_then(|own| wording::harm(&own.edit));
            if let (Some(harm), Some(loss)) = (&mut finding.harm, loss) {
                *harm += &format!(": {loss}");
            }
        }
    }

    /// The entries to show, and the number of waived warnings, which are only counted.
    fn entries(&self, detail: Detail) -> (Vec<entries::Entry<'_>>, usize) {
        let mut entries = entries::by_cause(&Vec::from_iter(self.told()));
        let counted = entries
            .extract_if(.., |entry| detail == Detail::Brief && entry.is_a_waived_warning())
            .count();
        (entries, counted)
    }

    fn blocks(&self, detail: Detail) -> (Vec<Block<'_>>, usize) {
        let (entries, counted) = self.entries(detail);
        (layout::blocks(entries::with_lists(entries)), counted)
    }

    fn waiver_writer<'a>(&'a self, purpose: Purpose<'a>) -> WaiverWriter<'a> {
        let release = self.baselines.iter().find(|baseline| baseline.is_release);
        let versions = self.crds.iter().map(|crd| (crd.name.as_str(), &crd.versions[..])).collect();
        WaiverWriter::new(
            &self.findings,
            release.map(|baseline| baseline.name.as_str()),
            versions,
            purpose,
        )
    }

    /// The findings for a reader. Those that only say that a marker exists are left out, since the
    /// table and the count show them.
    fn told(&self) -> impl Iterator<Item = &Triaged> {
        self.findings.iter().filter(|finding| {
            finding.rule.group != Group::Workaround || finding.severity != Severity::Note
        })
    }

    /// Text has colour codes in it, which the printer strips where they are not wanted.
    pub fn render(&mut self, format: Format, detail: Detail) -> String {
        self.findings.sort_by(|a, b| order(a, self.topic).cmp(&order(b, self.topic)));
        match format {
            Format::Text => text::render(self, detail),
            Format::Json => json::render(self),
            Format::Sarif => sarif::render(self),
            Format::Github => github::render(self, detail),
            Format::Markdown => markdown::render(self, detail),
            Format::Notes => notes::render(self),
            Format::Cargo => cargo::render(self, detail),
        }
    }
}

fn order(finding: &Triaged, topic: Topic) -> impl Ord {
    let Finding { severity, rule, crd, object, path, version, location, .. } = &finding.finding;
    let (object, waiver) = (object.as_ref().map(|object| &object.name), &finding.waiver);
    // Two files may each hold an object of one name.
    let which_object = match topic {
        Topic::Impact => Some((crd, location.as_ref().map(|at| (&at.file, at.line)))),
        _ => None,
    };
    (object, which_object, severity, waiver.is_some(), rule.group, crd, rule.id, path, version)
}

#[cfg(test)]
mod tests;
