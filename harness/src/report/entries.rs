//! Folds findings for a reader: one entry for the same kind of change at many paths, and one row for many versions.

use std::collections::{BTreeSet, HashMap};

use crate::{diagnostic::Finding, support::prose};

pub struct Entry<'a> {
    /// One finding for each path and statement. They share their rule, CRD, severity, help and waiver.
    pub rows: Vec<&'a Finding>,
    /// With those that repeat a row in another version.
    pub findings: Vec<&'a Finding>,
    versions: BTreeSet<&'a str>,
}

pub fn fold<'a>(findings: impl IntoIterator<Item = &'a Finding>) -> Vec<Entry<'a>> {
    let (mut entries, mut positions, mut seen) =
        (Vec::<Entry>::new(), HashMap::new(), BTreeSet::new());
    for finding in findings {
        // Without a path, findings have nothing to be listed by.
        let alone = finding.path.is_none().then_some(&finding.what);
        let key = (
            finding.rule.id,
            &finding.crd,
            finding.severity.name(),
            &finding.help,
            finding.waiver.as_ref().map(|it| &it.reason),
            alone,
        );
        let position = *positions.entry(key).or_insert(entries.len());
        if position == entries.len() {
            entries.push(Entry {
                rows: Vec::new(),
                findings: Vec::new(),
                versions: BTreeSet::new(),
            });
        }
        entries[position].versions.extend(finding.version.as_deref());
        entries[position].findings.push(finding);
        // Versions have their own lines in a CRD's file, but a Rust field or an object elsewhere is another row.
        let place =
            finding.location.as_ref().filter(|at| at.snippet.is_some() || finding.object.is_some());
        let place = place.map(|at| (&at.file, at.line));
        if seen.insert((position, &finding.path, &finding.what, &finding.object, place)) {
            entries[position].rows.push(finding);
        }
    }
    entries
}

impl<'a> Entry<'a> {
    pub fn first(&self) -> &'a Finding {
        self.rows[0]
    }

    /// The CRD and its versions, as in `widgets.example.com v1, v2`.
    pub fn subject(&self) -> Option<String> {
        let versions = self.versions.iter().copied().collect::<Vec<_>>().join(", ");
        self.first().crd.as_ref().map(|crd| format!("{crd} {versions}").trim_end().to_owned())
    }

    /// The rule's summary as the start of a sentence, with the count.
    pub fn headline(&self) -> String {
        let summary = self.first().rule.summary;
        let lowered = summary
            .split_at_checked(1)
            .map(|(first, rest)| first.to_lowercase() + rest)
            .unwrap_or_default();
        format!("{lowered} ({})", prose::count(self.rows.len(), "place"))
    }

    /// The harm, if every row has the same.
    pub fn shared_harm(&self) -> Option<&'a str> {
        self.first()
            .harm
            .as_deref()
            .filter(|_| self.rows.iter().all(|row| row.harm == self.first().harm))
    }

    /// A line for each row, or for a long entry, for each distinct statement with its first `shown` paths.
    pub fn lines(&self, shown: usize) -> Vec<String> {
        let has_own_harms = self.shared_harm().is_none();
        let statement = |row: &Finding| match row.harm.as_ref().filter(|_| has_own_harms) {
            Some(harm) => format!("{}; {harm}", row.what),
            None => row.what.clone(),
        };
        let (mut groups, mut positions) = (Vec::<(String, Vec<String>)>::new(), HashMap::new());
        for row in &self.rows {
            let position = match self.rows.len() > shown {
                true => *positions.entry(statement(row)).or_insert(groups.len()),
                false => groups.len(),
            };
            if position == groups.len() {
                groups.push((statement(row), Vec::new()));
            }
            let file = row
                .object
                .as_ref()
                .and(row.location.as_ref())
                .map(|at| format!(" ({}:{})", at.file, at.line));
            groups[position]
                .1
                .extend(row.subject().map(|subject| subject + &file.unwrap_or_default()));
        }
        let line = |(statement, places): (String, Vec<String>)| match places.as_slice() {
            [] => statement,
            [first, second, more @ ..] if more.len() > 1 => {
                format!("{first}, {second} and {} more: {statement}", more.len())
            }
            all => format!("{}: {statement}", all.join(", ")),
        };
        groups.into_iter().map(line).collect()
    }
}
