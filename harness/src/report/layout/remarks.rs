//! What stands below an entry's title: where it reaches, what comes of it, and the way out.

use std::collections::BTreeSet;

use super::{Block, prefix, spell, statement};
use crate::{
    diagnostic::{Finding, Group, Severity},
    model::diff::Edit,
    support::{
        grouping::{distinct, group},
        prose::count,
    },
    triage::{
        RustItem, Triaged,
        entries::Folding,
        siblings::{Field, holder_of},
    },
};

pub type Remark = (Label, Vec<String>);

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Label {
    Fields,
    At,
    Also,
    From,
    Stale,
    Note,
    Witness,
    Help,
    Reason,
    Migration,
    Link,
}

impl Label {
    pub fn name(self) -> &'static str {
        match self {
            Self::Fields => "fields",
            Self::At => "at",
            Self::Also => "also",
            Self::From => "from",
            Self::Stale => "stale",
            Self::Note => "note",
            Self::Witness => "witness",
            Self::Help => "help",
            Self::Reason => "reason",
            Self::Migration => "migration",
            Self::Link => "link",
        }
    }
}

/// How many lines of a remark are shown.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum LineLimit {
    Lines(usize),
    Unlimited,
}

impl LineLimit {
    fn holds(self, lines: usize) -> bool {
        match self {
            Self::Lines(most) => lines <= most,
            Self::Unlimited => true,
        }
    }

    /// The names on one line.
    fn names(self, names: Vec<String>) -> String {
        if self == Self::Unlimited { names.join(", ") } else { first_few(names) }
    }

    /// One line too many is kept, since saying that it is left out takes a line too.
    fn cut(self, mut lines: Vec<String>) -> Vec<String> {
        if let Self::Lines(most) = self
            && lines.len() > most + 1
        {
            let rest = lines.split_off(most).len();
            lines.push(format!("and {rest} more"));
        }
        lines
    }
}

impl<'a> Block<'a> {
    /// Where it reaches, what else comes of it, and where it comes from.
    pub fn reach(&self, limit: LineLimit) -> Vec<Remark> {
        let mut remarks = match self.folding {
            Folding::OneCause => self.places_of_the_cause(limit),
            Folding::Siblings => self.siblings(limit),
            Folding::List if self.is_single() => Vec::new(),
            Folding::List => vec![(Label::At, self.list(limit))],
        };
        remarks.push((Label::Also, self.consequences()));
        let item = self.first().cause.as_deref().filter(|_| self.folding != Folding::List);
        remarks.push((Label::From, item.and_then(import).into_iter().collect()));
        let is_a_key = matches!(self.first().edit(), Some(Edit::FieldRemoved { .. }));
        if let Some(cause) = self.cause().filter(|cause| is_a_key && cause.is_unit_variant) {
            remarks.push((
                Label::From,
                vec![format!("the variant `{}`, which was a key of this map", cause.name)],
            ));
        }
        remarks.push((Label::Stale, self.stale_files()));
        remarks.retain(|(_, lines)| !lines.is_empty());
        remarks
    }

    fn places_of_the_cause(&self, limit: LineLimit) -> Vec<Remark> {
        if self.is_single() {
            return Vec::new();
        }
        let (main, others): (Vec<&Triaged>, Vec<_>) =
            self.rows.iter().partition(|row| statement(row) == statement(self.rows[0]));
        let has_one_crd = self.crd().is_some();
        // Without a Rust item, nothing else leads a reader to the CRD.
        let subjects = |rows: &[&Triaged]| {
            let subject = |row: &&Triaged| subject_of(row, !has_one_crd && row.cause.is_none());
            BTreeSet::from_iter(rows.iter().filter_map(subject))
        };
        let of_the_title = subjects(&main);
        let statements =
            group(others.into_iter().map(|row| (statement(row) + &self.own_harm(row), row)));
        let others = statements.into_iter().map(|(statement, rows)| match subjects(&rows) {
            own if !has_one_crd && own == of_the_title => statement,
            own => prefix_of_all(Vec::from_iter(own), limit) + &statement,
        });
        let detail =
            |row: &Triaged| row.subject().or(row.harm.clone().filter(|_| !self.has_one_harm));
        vec![
            (Label::At, self.by_crd(&main, detail, limit)),
            (Label::Also, limit.cut(others.collect())),
        ]
    }

    /// A line for each CRD, with what `detail` says of its rows.
    fn by_crd(
        &self,
        rows: &[&'a Triaged],
        detail: impl Fn(&'a Triaged) -> Option<String>,
        limit: LineLimit,
    ) -> Vec<String> {
        let has_one_crd = self.crd().is_some();
        let by_crd =
            group(rows.iter().map(|row| (row.crd.as_deref().unwrap_or_default(), detail(row))));
        let lines = by_crd.into_iter().map(|(crd, details)| {
            let details = limit.names(distinct(details.into_iter().flatten()));
            let parts =
                [if has_one_crd { String::new() } else { self.with_versions(crd) }, details];
            parts.into_iter().filter(|part| !part.is_empty()).collect::<Vec<_>>().join(": ")
        });
        limit.cut(lines.filter(|line| !line.is_empty()).collect())
    }

    /// Every field is named, since one waiver will cover them all.
    fn siblings(&self, limit: LineLimit) -> Vec<Remark> {
        let keyed =
            self.rows.iter().map(|row| (statement(row) + &self.own_harm(row), Field::of(row).name));
        let fields = group(keyed).into_iter().map(|(statement, names)| {
            let names = BTreeSet::from_iter(names).into_iter().map(spell);
            prefix_of_all(names.collect(), LineLimit::Unlimited) + &statement
        });
        let holder =
            |row: &Triaged| Some(holder_of(row).1).filter(|path| !path.is_empty()).map(spell);
        vec![(Label::Fields, fields.collect()), (Label::At, self.by_crd(&self.rows, holder, limit))]
    }

    /// The end of a row's line, where the rows have different harms.
    fn own_harm(&self, row: &Triaged) -> String {
        row.harm
            .as_ref()
            .filter(|_| !self.has_one_harm)
            .map(|harm| format!("; {harm}"))
            .unwrap_or_default()
    }

    /// A line for each row, or in a long list, for each distinct statement.
    fn list(&self, limit: LineLimit) -> Vec<String> {
        if self.first().object.is_some() {
            return self.list_of_objects();
        }
        let (is_long, has_many_crds) = (!limit.holds(self.rows.len()), self.crd().is_none());
        let keyed = self.rows.iter().enumerate().map(|(position, row)| {
            let own_line = if is_long { None } else { Some(position) };
            (
                (statement(row) + &self.own_harm(row), own_line),
                subject_in_a_list(row, has_many_crds),
            )
        });
        let line = |((statement, _), subjects): ((String, _), Vec<Option<String>>)| {
            prefix_of_all(subjects.into_iter().flatten().collect(), limit) + &statement
        };
        let lines = group(keyed).into_iter().map(line).collect();
        if self.first().cause.is_some() { limit.cut(lines) } else { lines }
    }

    /// Each fault once, and every file that has it, since nothing else leads a reader there.
    fn list_of_objects(&self) -> Vec<String> {
        let fault = |row: &Triaged| {
            let harm = row.harm.clone().filter(|_| !self.has_one_harm);
            Finding { object: None, harm, ..row.finding.clone() }.message()
        };
        let line = |(fault, rows): (String, Vec<&Triaged>)| {
            let places = rows.iter().filter_map(|row| {
                Some(row.location.as_ref().map_or(row.object.clone()?.name, ToString::to_string))
            });
            format!("{fault} ({})", places.collect::<Vec<_>>().join(", "))
        };
        group(self.rows.iter().map(|row| (fault(row), *row))).into_iter().map(line).collect()
    }

    /// The other rules that the same edit breaks, since each needs a waiver.
    fn consequences(&self) -> Vec<String> {
        let breaks = self.findings.iter().filter(|finding| {
            finding.follows().is_some()
                && finding.rule.group == Group::Compat
                && finding.severity == Severity::Error
                && finding.rule != self.first().rule
        });
        let by_rule = group(breaks.map(|finding| (finding.rule.id, *finding))).into_iter();
        by_rule
            .map(|(id, all)| {
                format!(
                    "{}{} (`{id}`, {})",
                    prefix(all[0].subject()),
                    all[0].what,
                    count(all.len(), "place")
                )
            })
            .collect()
    }

    /// The snapshots and manifests that lack the change, where the title does not say so.
    fn stale_files(&self) -> Vec<String> {
        let first = self.first();
        let mut lines = Vec::new();
        let drift = self.findings.iter().find(|finding| {
            finding.rule.group == Group::Snapshot && finding.stale_file().is_none()
        });
        if let Some(help) = drift
            .filter(|finding| finding.rule != first.rule)
            .and_then(|finding| finding.help.as_ref())
        {
            lines.push(format!("the snapshots; {help}"));
        }
        let stale = || self.findings.iter().filter(|finding| finding.stale_file().is_some());
        let files: BTreeSet<_> =
            stale().filter_map(|finding| finding.stale_file().map(str::to_owned)).collect();
        let files = first_few(Vec::from_iter(files));
        match stale().find_map(|finding| finding.help.as_ref()) {
            Some(help) if first.stale_file().is_none() => lines.push(format!("{files}; {help}")),
            Some(_) if !self.is_single() => lines.push(files),
            _ => {}
        }
        lines
    }

    /// What its waiver says, or else the way out.
    pub fn ending(&self) -> Vec<Remark> {
        let parts = match &self.first().waiver {
            Some(it) => vec![
                (Label::Reason, Some(&it.reason)),
                (Label::Migration, it.migration.as_ref()),
                (Label::Link, it.link.as_ref()),
            ],
            None => vec![(Label::Help, self.first().help.as_ref())],
        };
        parts
            .into_iter()
            .filter_map(|(label, text)| Some((label, vec![text?.trim().to_owned()])))
            .collect()
    }
}

fn subject_of(row: &Triaged, with_its_crd: bool) -> Option<String> {
    match (row.subject(), row.crd.as_ref().filter(|_| with_its_crd)) {
        (Some(field), Some(crd)) => Some(format!("{field} of {crd}")),
        (field, crd) => field.or(crd.cloned()),
    }
}

fn subject_in_a_list(row: &Triaged, with_its_crd: bool) -> Option<String> {
    match &row.cause {
        Some(cause) => Some(format!(
            "`{}` ({})",
            cause.name,
            cause.import.as_ref().map_or(&cause.location, |import| &import.location)
        )),
        _ => subject_of(row, with_its_crd),
    }
}

fn import(cause: &RustItem) -> Option<String> {
    let import = cause.import.as_ref()?;
    let version = cause.version.as_ref().map(|version| format!(" {version}")).unwrap_or_default();
    let earlier = import
        .earlier_version
        .as_ref()
        .map(|version| format!(" (it was {version})"))
        .unwrap_or_default();
    Some(format!(
        "`{}` of {}{version}{earlier}, which `{}` brings in ({})",
        cause.name, cause.package, import.field, import.location
    ))
}

fn first_few(names: Vec<String>) -> String {
    match &names[..] {
        [first, second, more @ ..] if more.len() > 1 => {
            format!("{first}, {second} and {} more", more.len())
        }
        all => all.join(", "),
    }
}

/// As `prefix`, for several subjects or none.
fn prefix_of_all(subjects: Vec<String>, limit: LineLimit) -> String {
    if subjects.is_empty() { String::new() } else { limit.names(subjects) + ": " }
}
