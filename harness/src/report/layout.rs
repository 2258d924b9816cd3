//! Lays an entry out in lines, for any format.

use std::{
    collections::{BTreeSet, HashMap, HashSet},
    hash::Hash,
    ops::Deref,
};

use crate::{
    diagnostic::{Fact, Finding, Group, Severity},
    model::{
        crd::{FieldPath, Location, Step},
        diff::Edit,
    },
    support::{grouping::group, prose::count},
    triage::{
        RustItem, Triaged,
        entries::{Entry, Folding},
        siblings::Field,
    },
};

/// What stands below an entry's title.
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

/// An entry, or a part of a list, as it is printed.
pub struct Block<'a> {
    entry: Entry<'a>,
    /// Its main findings. Those that would print the same line, as in two versions, are one row.
    pub rows: Vec<&'a Triaged>,
    /// Whether the harm of the first row stands for them all.
    has_one_harm: bool,
}

/// A block ends in one piece of advice, so a list that has several is split.
pub fn blocks(entries: Vec<Entry<'_>>) -> Vec<Block<'_>> {
    let mut blocks = Vec::new();
    for entry in entries {
        if entry.folding != Folding::List {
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
        let rows = Vec::from_iter(entry.main_findings().filter(is_a_new_line));
        let is_one_edit = entry.folding == Folding::OneCause && rows[0].subject().is_some();
        Self {
            has_one_harm: is_one_edit || rows.iter().all(|row| row.harm == rows[0].harm),
            rows,
            entry,
        }
    }

    pub fn is_single(&self) -> bool {
        self.rows.len() == 1
    }

    pub fn cause(&self) -> Option<&'a RustItem> {
        let is_the_version = self.first().fact.as_deref() == Some(&Fact::VersionLacks);
        let is_an_item = self.folding == Folding::OneCause && (self.is_single() || !is_the_version);
        self.first().cause.as_deref().filter(|_| is_an_item)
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
        let (initial, rest) = first.rule.summary.split_at(1);
        let summary = format!("{}{rest}", initial.to_lowercase());
        let last_field = |row: &'a Triaged| row.path.as_ref().and_then(|path| path.last_field());
        match (self.folding, self.cause()) {
            (Folding::List, _) => format!("{summary} ({})", count(self.rows.len(), "place")),
            (Folding::Siblings, _) => {
                let owner = first.cause.as_ref().and_then(|cause| cause.name.rsplit_once("::"));
                let (names, holders) =
                    (self.distinct(|row| Field::of(row).name), self.distinct(holder_of));
                let subject = prefix(owner.map(|(owner, _)| format!("`{owner}`")));
                format!("{subject}{summary} ({names} fields, at {})", self.in_crds(holders))
            }
            (Folding::OneCause, cause) => {
                let field = last_field(first).filter(|_| self.is_all_alike(last_field));
                let subject = cause.map(|cause| cause.name.as_str()).or(field);
                let places = self.distinct(|row| (&row.crd, &row.path, &row.object));
                let subject = prefix(subject.map(|name| format!("`{name}`")));
                format!("{subject}{} ({})", statement(first), self.in_crds(places))
            }
        }
    }

    fn distinct<T: Hash + Eq>(&self, aspect: impl Fn(&'a Triaged) -> T) -> usize {
        HashSet::<_>::from_iter(self.rows.iter().copied().map(aspect)).len()
    }

    /// As in "6 places in 2 CRDs".
    fn in_crds(&self, places: usize) -> String {
        match self.distinct(|row| &row.crd) {
            1 => count(places, "place"),
            crds if self.is_about_whole_crds() => count(crds, "CRD"),
            crds => format!("{} in {crds} CRDs", count(places, "place")),
        }
    }

    /// The first few of what it is about, where the title names none.
    pub fn examples(&self) -> Vec<String> {
        const SHOWN: usize = 3;
        let has_many_crds = self.crd().is_none();
        let example = |row: &&Triaged| match (self.folding, &row.cause) {
            (Folding::OneCause, _) => row.crd.clone().filter(|_| self.is_about_whole_crds()),
            (_, Some(cause)) => Some(format!("`{}`", cause.name)),
            _ if has_many_crds => Some(format!("`{}`", row.path.as_ref()?.last_field()?)),
            _ => row.subject().or_else(|| Some(row.what.clone())),
        };
        if self.is_single() || (self.folding == Folding::OneCause && !has_many_crds) {
            return Vec::new();
        }
        let mut seen = HashSet::new();
        let distinct = self.rows.iter().filter_map(example).filter(|own| seen.insert(own.clone()));
        let mut examples = Vec::from_iter(distinct.take(SHOWN + 1));
        if let Some(one_more) = examples.get_mut(SHOWN) {
            *one_more = "…".to_owned();
        }
        examples
    }

    fn is_about_whole_crds(&self) -> bool {
        self.first().subject().is_none()
    }

    /// The harm, unless the rows each tell their own.
    pub fn harm(&self) -> Option<&'a str> {
        self.first().harm.as_deref().filter(|_| self.has_one_harm)
    }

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
        let statements =
            group(others.into_iter().map(|row| (statement(row) + &self.own_harm(row), row)))
                .into_iter();
        let has_one_crd = self.crd().is_some();
        let others = statements.map(|(statement, rows)| {
            // Without a Rust item, nothing else leads a reader to the CRD.
            let subject = |row: &&Triaged| subject_of(row, !has_one_crd && row.cause.is_none());
            let mut paths: BTreeSet<_> = rows.iter().filter_map(subject).collect();
            if !has_one_crd && paths == main.iter().filter_map(subject).collect() {
                paths.clear();
            }
            prefix_of_all(Vec::from_iter(paths), limit) + &statement
        });
        let places = self.by_crd(
            &main,
            |row| row.subject().or(row.harm.clone().filter(|_| !self.has_one_harm)),
            limit,
        );
        vec![(Label::At, places), (Label::Also, limit.cut(others.collect()))]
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
            let distinct = group(details.into_iter().flatten().map(|detail| (detail, ())));
            let details = limit.names(distinct.into_iter().map(|(detail, _)| detail).collect());
            let parts =
                [if has_one_crd { String::new() } else { self.with_versions(crd) }, details];
            parts.into_iter().filter(|part| !part.is_empty()).collect::<Vec<_>>().join(": ")
        });
        limit.cut(lines.filter(|line| !line.is_empty()).collect())
    }

    /// Every field is named, since one waiver will cover them all.
    fn siblings(&self, limit: LineLimit) -> Vec<Remark> {
        let spell = |steps: &[Step]| format!("`{}`", FieldPath::from_iter(steps.iter().cloned()));
        let keyed =
            self.rows.iter().map(|row| (statement(row) + &self.own_harm(row), Field::of(row).name));
        let fields = group(keyed).into_iter().map(|(statement, names)| {
            let names = BTreeSet::from_iter(names).into_iter().map(spell);
            prefix_of_all(names.collect(), LineLimit::Unlimited) + &statement
        });
        let holder = |row| Some(holder_of(row).1).filter(|path| !path.is_empty()).map(spell);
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

fn statement(finding: &Finding) -> String {
    finding.conditions() + &finding.what
}

fn holder_of(row: &Triaged) -> (&str, &[Step]) {
    let Field { holder, .. } = Field::of(row);
    (holder.crd, holder.path)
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
