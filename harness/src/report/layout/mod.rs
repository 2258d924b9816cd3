//! Lays an entry out in lines, for any format: its rows and its title here, and the rest in `remarks`.

mod remarks;

use std::{
    collections::{BTreeSet, HashMap, HashSet},
    hash::Hash,
    ops::Deref,
};

pub use remarks::{Label, LineLimit, Remark};

use crate::{
    diagnostic::{Fact, Finding},
    model::crd::{FieldPath, Location, Step},
    support::{grouping::group, prose::count},
    triage::{
        RustItem, Triaged,
        entries::{Entry, Folding},
        siblings::{Field, holder_of},
    },
};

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
                    (self.distinct(|row| Field::of(row).name), self.distinct(|row| holder_of(row)));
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
            _ if row.subject().is_none() => Some(row.what.clone()),
            _ if has_many_crds => Some(spell(Field::of(row).name)),
            _ => row.subject(),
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
}

fn statement(finding: &Finding) -> String {
    finding.conditions() + &finding.what
}

fn spell(steps: &[Step]) -> String {
    format!("`{}`", FieldPath::from_iter(steps.iter().cloned()))
}

fn prefix(subject: Option<String>) -> String {
    subject.map(|subject| subject + ": ").unwrap_or_default()
}
