//! Folds findings for a reader: one entry for the same kind of change at many paths, and one row for many versions.

use std::collections::{BTreeSet, HashMap};

use super::Report;
use crate::{
    finding::{Finding, Group, Severity},
    glob, prose,
};

pub struct Entry<'a> {
    /// One finding for each path and statement. They share their rule, CRD, severity, help and waiver.
    pub rows: Vec<&'a Finding>,
    versions: BTreeSet<&'a str>,
}

pub fn fold<'a>(findings: impl IntoIterator<Item = &'a Finding>) -> Vec<Entry<'a>> {
    let (mut entries, mut positions, mut seen) = (Vec::<Entry>::new(), HashMap::new(), BTreeSet::new());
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
            entries.push(Entry { rows: Vec::new(), versions: BTreeSet::new() });
        }
        entries[position].versions.extend(finding.version.as_deref());
        let in_rust = finding.location.as_ref().filter(|at| at.snippet.is_some()).map(|at| (&at.file, at.line));
        if seen.insert((position, &finding.path, &finding.what, &finding.object, in_rust)) {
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

    pub fn paths(&self) -> Vec<String> {
        self.rows
            .iter()
            .map(|row| row.path.clone().unwrap_or_default().to_string())
            .collect::<BTreeSet<_>>()
            .into_iter()
            .collect()
    }

    /// The rule's summary as the start of a sentence, with the count.
    pub fn headline(&self) -> String {
        let summary = self.first().rule.summary;
        let lowered = summary.split_at_checked(1).map(|(first, rest)| first.to_lowercase() + rest).unwrap_or_default();
        format!("{lowered} ({})", prose::count(self.rows.len(), "place"))
    }

    /// The harm, if every row has the same.
    pub fn shared_harm(&self) -> Option<&'a str> {
        self.first().harm.as_deref().filter(|_| self.rows.iter().all(|row| row.harm == self.first().harm))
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
            groups[position].1.extend(row.subject());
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

    /// The settings that waive exactly this entry, if it is a break.
    pub fn waiver_block(&self, report: &Report) -> Option<String> {
        waiver_block(
            self.first(),
            &glob::covering(&self.paths().iter().map(String::as_str).collect::<Vec<_>>()),
            report,
        )
    }
}

pub fn waiver_block(finding: &Finding, path: &str, report: &Report) -> Option<String> {
    let crd =
        finding.crd.as_ref().filter(|_| finding.rule.group == Group::Compat && finding.is_unwaived(Severity::Error))?;
    let release = report
        .baseline
        .as_ref()
        .filter(|baseline| baseline.is_release)
        .map(|baseline| ("against", baseline.name.as_str()));
    let keys = [("rule", finding.rule.id), ("crd", crd), ("path", path)]
        .into_iter()
        .chain(release)
        .chain([("reason", "<why this is worth it>")]);
    // A JSON string is also a TOML string.
    Some(keys.fold("[[waiver]]".to_owned(), |block, (key, value)| {
        format!("{block}\n{key} = {}", serde_json::Value::from(value))
    }))
}
