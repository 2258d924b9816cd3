//! Lays an entry out in lines, for any format.

use std::{
    collections::{BTreeSet, HashMap, HashSet},
    ops::Deref,
};

use crate::{
    diagnostic::{Finding, Group, Severity},
    model::{crd::Location, diff::Edit},
    support::{grouping::group, prose::count},
    triage::{
        RustItem, Triaged,
        entries::{Entry, Folding},
    },
};

/// What stands below an entry's title.
pub type Remark = (Label, Vec<String>);

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Label {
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

/// An entry, or a part of a list, as it is printed.
pub struct Block<'a> {
    entry: Entry<'a>,
    /// Its main findings. Those that would print the same line, as in two versions, are one row.
    pub rows: Vec<&'a Triaged>,
}

/// A block ends in one piece of advice, so a list that has several is split.
pub fn blocks(entries: Vec<Entry<'_>>) -> Vec<Block<'_>> {
    let mut blocks = Vec::new();
    for entry in entries {
        if entry.folding == Folding::OneCause {
            blocks.push(Block::new(entry));
            continue;
        }
        let source_of = |finding: &Triaged| finding.follows().or(finding.path.as_ref()).cloned();
        let advice: HashMap<_, _> =
            entry.main_findings().map(|finding| (source_of(finding), &finding.help)).collect();
        let keyed = entry.findings.iter().map(|finding| match finding.follows() {
            Some(_) => {
                (advice.get(&source_of(finding)).copied().unwrap_or(&finding.help), *finding)
            }
            None => (&finding.help, *finding),
        });
        blocks.extend(
            group(keyed).into_iter().map(|(_, part)| Block::new(Entry::new(part, Folding::List))),
        );
    }
    blocks
}

impl<'a> Deref for Block<'a> {
    type Target = Entry<'a>;

    fn deref(&self) -> &Entry<'a> {
        &self.entry
    }
}

impl<'a> Block<'a> {
    fn new(entry: Entry<'a>) -> Self {
        let mut lines = HashSet::new();
        let is_a_new_line = |row: &&'a Triaged| {
            let item = row
                .cause
                .as_ref()
                .filter(|_| entry.folding == Folding::List)
                .map(|cause| &cause.full_name);
            let object = row
                .object
                .as_ref()
                .map(|object| (object, row.location.as_ref().map(|at| (&at.file, at.line))));
            let place = item.is_none().then_some((&row.crd, &row.path, object));
            lines.insert((item, place, statement(row)))
        };
        Self { rows: entry.main_findings().filter(is_a_new_line).collect(), entry }
    }

    pub fn is_single(&self) -> bool {
        self.rows.len() == 1
    }

    pub fn cause(&self) -> Option<&'a RustItem> {
        if self.folding == Folding::OneCause { self.first().cause.as_deref() } else { None }
    }

    /// A stale manifest's findings point into the manifest.
    /// An entry that folds several of them points at their Rust item instead.
    pub fn location(&self) -> Option<&'a Location> {
        match self.cause() {
            Some(cause) if self.first().stale_file().is_some() && !self.is_single() => {
                Some(&cause.location)
            }
            _ => self.first().location.as_ref(),
        }
    }

    /// The CRD and its versions, as in `widgets.example.com v1, v2`, if there is only one.
    pub fn crd(&self) -> Option<String> {
        let name = self.first().crd.as_ref()?;
        self.findings
            .iter()
            .all(|finding| finding.crd.as_ref() == Some(name))
            .then(|| self.with_versions(name))
    }

    fn with_versions(&self, crd: &str) -> String {
        let own = self.findings.iter().filter(|finding| finding.crd.as_deref() == Some(crd));
        let versions: BTreeSet<_> = own.filter_map(|finding| finding.version.as_deref()).collect();
        format!("{crd} {}", Vec::from_iter(versions).join(", ")).trim_end().to_owned()
    }

    /// Without the CRD and the harm.
    pub fn title(&self) -> String {
        let first = self.first();
        if self.is_single() {
            let since = first.stale_file().map(|file| format!("since {file} was written, "));
            return format!(
                "{}{}{}",
                prefix(first.subject()),
                since.unwrap_or_default(),
                statement(first)
            );
        }
        let crds = self.rows.iter().map(|row| &row.crd).collect::<BTreeSet<_>>().len();
        let places = self
            .rows
            .iter()
            .map(|row| (&row.crd, &row.path, row.object.as_ref().map(|object| &object.name)))
            .collect::<BTreeSet<_>>()
            .len();
        let places =
            count(if self.folding == Folding::List { self.rows.len() } else { places }, "place");
        if self.folding == Folding::List {
            let (initial, rest) = first.rule.summary.split_at(1);
            return format!("{}{rest} ({places})", initial.to_lowercase());
        }
        let subject = match self.cause() {
            Some(cause) => Some(cause.name.as_str()),
            _ => first.path.as_ref().and_then(|path| path.last_field()),
        };
        let reach = if crds > 1 { format!("{places} in {crds} CRDs") } else { places };
        format!("{}{} ({reach})", prefix(subject.map(|name| format!("`{name}`"))), statement(first))
    }

    /// The harm, unless the rows of a list have different ones.
    pub fn harm(&self) -> Option<&'a str> {
        let is_shared = self.folding == Folding::OneCause
            || self.rows.iter().all(|row| row.harm == self.first().harm);
        if is_shared { self.first().harm.as_deref() } else { None }
    }

    /// Where it reaches, what else comes of it, and where it comes from.
    pub fn reach(&self, limit: LineLimit) -> Vec<Remark> {
        let mut remarks = match self.folding {
            Folding::OneCause => self.places_of_the_cause(limit),
            Folding::List if self.is_single() => Vec::new(),
            Folding::List => vec![(Label::At, self.list(limit))],
        };
        remarks.push((Label::Also, self.consequences()));
        remarks.push((Label::From, self.cause().and_then(import).into_iter().collect()));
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
        let mut statements = group(self.rows.iter().map(|row| (statement(row), *row))).into_iter();
        let Some((_, main)) = statements.next() else { return Vec::new() };
        let has_one_crd = self.crd().is_some();
        let by_crd =
            group(main.iter().map(|row| (row.crd.as_deref().unwrap_or_default(), row.subject())));
        let places = by_crd.into_iter().map(|(crd, paths)| {
            let paths = limit.names(paths.into_iter().flatten().collect());
            let parts = [if has_one_crd { String::new() } else { self.with_versions(crd) }, paths];
            parts.into_iter().filter(|part| !part.is_empty()).collect::<Vec<_>>().join(": ")
        });
        let others = statements.map(|(statement, rows)| {
            // Without a Rust item, nothing else leads a reader to the CRD.
            let subject = |row: &&Triaged| match (&row.crd, row.subject()) {
                (Some(crd), Some(path)) if !has_one_crd && row.cause.is_none() => {
                    Some(format!("{path} of {crd}"))
                }
                (_, path) => path,
            };
            let paths: BTreeSet<_> = rows.iter().filter_map(subject).collect();
            prefix_of_all(Vec::from_iter(paths), limit) + &statement
        });
        vec![
            (Label::At, limit.cut(places.filter(|line| !line.is_empty()).collect())),
            (Label::Also, limit.cut(others.collect())),
        ]
    }

    /// A line for each row, or in a long list, for each distinct statement.
    fn list(&self, limit: LineLimit) -> Vec<String> {
        if self.first().object.is_some() {
            return self.list_of_objects();
        }
        let (is_long, has_own_harms) = (!limit.holds(self.rows.len()), self.harm().is_none());
        let keyed = self.rows.iter().enumerate().map(|(position, row)| {
            let mut text = statement(row);
            if has_own_harms && let Some(harm) = &row.harm {
                text += &format!("; {harm}");
            }
            let own_line = if is_long { None } else { Some(position) };
            ((text, own_line), subject_in_a_list(row))
        });
        let line = |((statement, _), subjects): ((String, _), Vec<Option<String>>)| {
            prefix_of_all(subjects.into_iter().flatten().collect(), limit) + &statement
        };
        let lines = group(keyed).into_iter().map(line).collect();
        if self.first().cause.is_some() { limit.cut(lines) } else { lines }
    }

    /// Each fault once, and every file that has it, since nothing else leads a reader there.
    fn list_of_objects(&self) -> Vec<String> {
        let has_own_harms = self.harm().is_none();
        let fault = |row: &Triaged| {
            let harm = if has_own_harms { row.harm.clone() } else { None };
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

fn statement(finding: &Finding) -> String {
    finding.conditions() + &finding.what
}

fn subject_in_a_list(row: &Triaged) -> Option<String> {
    match &row.cause {
        Some(cause) => Some(format!(
            "`{}` ({})",
            cause.name,
            cause.import.as_ref().map_or(&cause.location, |import| &import.location)
        )),
        _ => row.subject(),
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

fn prefix(subject: Option<String>) -> String {
    subject.map(|subject| subject + ": ").unwrap_or_default()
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
