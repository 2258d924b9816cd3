//! The settings to paste that waive some breaks, and no other.

use std::collections::{BTreeMap, BTreeSet};

use super::{Report, safe_text};
use crate::{
    config::{REASON_PLACEHOLDER, glob::Neighbours},
    diagnostic::{Finding, Group, Severity},
    model::crd::FieldPath,
};

pub struct WaiverWriter<'a> {
    release: Option<&'a str>,
    /// By rule and CRD.
    findings: BTreeMap<(&'a str, &'a str), Kin<'a>>,
}

/// The findings that one waiver could match.
#[derive(Default)]
struct Kin<'a> {
    paths: Neighbours<'a>,
    versions_at: BTreeMap<&'a FieldPath, BTreeSet<Option<&'a str>>>,
}

impl<'a> WaiverWriter<'a> {
    pub fn new(report: &'a Report) -> Self {
        let mut findings: BTreeMap<_, Kin> = BTreeMap::new();
        for finding in &report.findings {
            let (Some(crd), Some(path)) = (&finding.crd, &finding.path) else { continue };
            let kin = findings.entry((finding.rule.id, crd.as_str())).or_default();
            kin.paths.add(path);
            kin.versions_at.entry(path).or_default().insert(finding.version.as_deref());
        }
        let release = report.baseline.as_ref().filter(|baseline| baseline.is_release);
        Self { release: release.map(|baseline| baseline.name.as_str()), findings }
    }

    /// The findings share their rule, CRD and level. There is no block unless they are unwaived breaks.
    pub fn blocks(&self, breaks: &[&Finding]) -> Option<String> {
        let first = breaks
            .first()
            .filter(|it| it.rule.group == Group::Compat && it.is_unwaived(Severity::Error))?;
        let crd = first.crd.as_deref()?;
        let kin = self.findings.get(&(first.rule.id, crd))?;
        let mut own_versions_at: BTreeMap<&FieldPath, BTreeSet<_>> = BTreeMap::new();
        for finding in breaks {
            own_versions_at
                .entry(finding.path.as_ref()?)
                .or_default()
                .insert(finding.version.as_deref());
        }
        // A block names a version only where it would otherwise cover another version's finding too.
        let mut paths_by_version: BTreeMap<Option<&str>, Vec<_>> = BTreeMap::new();
        for (path, versions) in own_versions_at {
            let named =
                if kin.versions_at.get(path) == Some(&versions) { [None].into() } else { versions };
            for version in named {
                paths_by_version.entry(version).or_default().push(path);
            }
        }
        let blocks = paths_by_version.into_iter().map(|(version, paths)| {
            block(&[
                ("rule", Some(first.rule.id)),
                ("crd", Some(crd)),
                ("version", version),
                ("path", Some(&kin.paths.covering(&paths))),
                ("against", self.release),
                ("reason", Some(REASON_PLACEHOLDER)),
            ])
        });
        Some(blocks.collect::<Vec<_>>().join("\n\n"))
    }
}

fn block(keys: &[(&str, Option<&str>)]) -> String {
    let mut block = "[[waiver]]".to_owned();
    for (key, value) in keys {
        if let Some(value) = value {
            block += &format!("\n{key} = {}", toml_string(value));
        }
    }
    block
}

/// With escapes for whatever a report would replace, so that what is pasted is what was meant.
fn toml_string(text: &str) -> String {
    let spell = |c: char| match c {
        '"' | '\\' => format!("\\{c}"),
        _ if c == '#' || c.is_control() || safe_text::is_unsafe(c) => {
            format!("\\u{:04X}", u32::from(c))
        }
        _ => c.to_string(),
    };
    format!("\"{}\"", text.chars().map(spell).collect::<String>())
}
