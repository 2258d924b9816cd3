//! The project's say over findings: levels, alpha versions and waivers.

use std::collections::BTreeSet;

use super::{baseline::Baseline, impact};
use crate::{
    config::{Alpha, Config, Waiver, release::ReleaseVersion},
    diagnostic::{Finding, Group, Severity},
    inventory::Inventory,
    model::crd::{FieldPath, Maturity, maturity},
    rules::settings::{WAIVER_LAPSED, WAIVER_UNUSED},
};

pub struct Policy<'a> {
    pub config: &'a Config,
    /// The version of the baseline, if that is a release.
    pub release: Option<&'a ReleaseVersion>,
}

impl Policy<'_> {
    /// `was_judged` says whether this run could have had a finding for a waiver, so that having none means something.
    pub fn apply(
        &self,
        mut findings: Vec<Finding>,
        was_judged: impl Fn(&Waiver) -> bool,
    ) -> Vec<Finding> {
        findings.retain_mut(|finding| self.set_level(finding));
        let mut remarks = Vec::new();
        for waiver in &self.config.waivers {
            let remark = if let Some(release) = self.lapsed_since(waiver) {
                let what = format!(
                    "{} has lapsed: it is for `{release}`, and the baseline is later",
                    name_of(waiver)
                );
                Finding::new(&WAIVER_LAPSED, what)
            } else if !waive(waiver, &mut findings) && was_judged(waiver) {
                Finding::new(
                    &WAIVER_UNUSED,
                    format!("{} is unused: it matches no finding", name_of(waiver)),
                )
            } else {
                continue;
            };
            remarks.push(remark.of(waiver.crd.clone()).at(waiver.location.clone()));
        }
        remarks.retain_mut(|finding| self.set_level(finding));
        findings.extend(remarks);
        findings
    }

    /// `false` if the rule is off.
    fn set_level(&self, finding: &mut Finding) -> bool {
        let chosen = self.config.levels.get(finding.rule.id).map(|level| level.severity());
        // A finding that was judged harmless stays a note, whatever its rule is worth elsewhere.
        let was_cleared =
            finding.severity == Severity::Note && finding.rule.level == Some(Severity::Error);
        if !was_cleared && let Some(Some(severity)) = chosen {
            finding.severity = severity;
        }
        let is_alpha = finding
            .version
            .as_deref()
            .and_then(maturity)
            .is_some_and(|(maturity, ..)| maturity == Maturity::Alpha);
        if is_alpha
            && finding.rule.group == Group::Compat
            && self.config.release.alpha == Alpha::Relaxed
        {
            finding.severity = finding.severity.max(Severity::Warning);
        }
        chosen.unwrap_or(finding.rule.level).is_some()
    }

    fn lapsed_since<'a>(&self, waiver: &'a Waiver) -> Option<&'a String> {
        if waiver.rule.group != Group::Compat {
            return None;
        }
        let against = waiver.against.as_ref()?;
        let own =
            self.config.release.version_of(against).or_else(|| ReleaseVersion::parse(against))?;
        (*self.release? > own).then_some(against)
    }
}

/// Whether the main check could have had a finding for the waiver.
pub fn was_judged(waiver: &Waiver, inventory: &Inventory, baseline: Option<&Baseline>) -> bool {
    let is_whole = inventory.selection.is_whole();
    let is_in_view = match &waiver.crd {
        Some(name) => {
            !inventory.unfinished.contains(name) && (is_whole || inventory.get(name).is_some())
        }
        None => is_whole,
    };
    if !is_in_view {
        return false;
    }
    match waiver.rule.group {
        // Against a branch, a break that is waived for the release may already be on both sides.
        Group::Compat => baseline.is_some_and(|it| {
            it.version.is_some() || waiver.against.as_ref().is_none_or(|own| *own == it.name)
        }),
        Group::Convention => baseline.is_none(),
        Group::RoundTrip => inventory
            .resources
            .iter()
            .flat_map(|it| &it.types)
            .all(|it| matches!(it.serde, Some(Ok(_)))),
        Group::Impact => waiver.rule == &impact::SAMPLE_REFUSED,
        _ => true,
    }
}

fn name_of(waiver: &Waiver) -> String {
    match waiver.path.text() {
        "" => format!("the waiver of `{}`", waiver.rule.id),
        path => format!("the waiver of `{}` at `{path}`", waiver.rule.id),
    }
}

/// Returns whether the waiver covers anything.
fn waive(waiver: &Waiver, findings: &mut [Finding]) -> bool {
    let is_about_it = |finding: &&mut Finding| {
        finding.rule == waiver.rule
            && finding.crd == waiver.crd
            && (waiver.version.is_none() || finding.version == waiver.version)
    };
    let path_of = |finding: &Finding| finding.path.clone().unwrap_or_default();
    let (mut covered, others): (Vec<_>, Vec<_>) = findings
        .iter_mut()
        .filter(is_about_it)
        .partition(|finding| waiver.path.matches(&path_of(finding)));

    // `spec.oven.cfg` means the key `oven.cfg` only where it does not mean the field `cfg`.
    let taken: BTreeSet<String> =
        covered.iter().map(|finding| path_of(finding).to_string()).collect();
    let is_meant =
        |path: &FieldPath| waiver.path.matches_unquoted(path) && !taken.contains(&path.unquoted());
    covered.extend(others.into_iter().filter(|finding| is_meant(&path_of(finding))));

    for finding in &mut covered {
        finding.waiver.get_or_insert_with(|| waiver.justification.clone());
    }
    !covered.is_empty()
}

#[cfg(test)]
mod tests {
    use insta::assert_snapshot;

    use super::*;
    use crate::{rules::compat, rules::testing::crd_with_field};

    const WAIVER: &str =
        "[[waiver]]\nrule = 'field-removed'\ncrd = 'widgets.example.com'\nreason = 'r'\n";

    /// Removes `spec.x.a` and `spec.x.b` since v1.4.0, in a version of this name.
    fn judge(settings: &str, version: &str) -> String {
        let old =
            crd_with_field("type: object, properties: {a: {type: string}, b: {type: string}}");
        let mut findings = compat::compare(&old, &crd_with_field("type: object"));
        findings.iter_mut().for_each(|finding| finding.version = Some(version.to_owned()));
        let policy = Policy {
            config: &Config::parse(settings, &crate::rules::catalogue()).unwrap(),
            release: Some(&ReleaseVersion::parse("1.4.0").unwrap()),
        };
        let told = policy.apply(findings, |_| true).into_iter();
        told.map(|it| {
            format!(
                "{} {}{}",
                it.severity.name(),
                it.rule.id,
                if it.waiver.is_some() { " (waived)" } else { "" }
            )
        })
        .collect::<Vec<_>>()
        .join(", ")
    }

    #[test]
    fn a_waiver_covers_its_path_and_no_other() {
        assert_snapshot!(judge(&format!("{WAIVER}path = 'spec.x.a'\nagainst = 'v1.4.0'"), "v1"), @"error field-removed (waived), error field-removed");
        assert_snapshot!(judge(&format!("{WAIVER}path = 'spec.x.*'"), "v1"), @"error field-removed (waived), error field-removed (waived)");
        assert_snapshot!(judge(&format!("{WAIVER}path = 'spec.x'"), "v1"), @"error field-removed, error field-removed, warning waiver-unused");
        assert_snapshot!(judge(&format!("{WAIVER}path = 'spec.x.*'\nversion = 'v2'"), "v1"), @"error field-removed, error field-removed, warning waiver-unused");
    }

    #[test]
    fn a_waiver_lapses_with_the_next_release() {
        assert_snapshot!(judge(&format!("{WAIVER}path = 'spec.x.*'\nagainst = 'v1.3.9'"), "v1"), @"error field-removed, error field-removed, warning waiver-lapsed");
    }

    #[test]
    fn levels_and_alpha_versions_follow_the_settings() {
        assert_snapshot!(judge("", "v1alpha1"), @"error field-removed, error field-removed");
        assert_snapshot!(judge("release.alpha = 'relaxed'", "v1alpha1"), @"warning field-removed, warning field-removed");
        assert_snapshot!(judge("release.alpha = 'relaxed'", "v1beta1"), @"error field-removed, error field-removed");
        assert_snapshot!(judge("rules.field-removed = 'note'", "v1"), @"note field-removed, note field-removed");
        assert_snapshot!(judge("rules.field-removed = 'off'", "v1"), @"");
    }

    #[test]
    fn a_dotted_key_is_told_from_a_nested_field_and_its_bare_spelling_still_matches() {
        let waived = |removed: &[&FieldPath], pattern: &str| {
            let mut findings = Vec::new();
            for path in removed {
                let mut out =
                    crate::diagnostic::Findings::new("widgets.example.com", None, &mut findings);
                out.add(&compat::schema::FIELD_REMOVED, path, "");
            }
            let config =
                Config::parse(&format!("{WAIVER}path = '{pattern}'"), &crate::rules::catalogue())
                    .unwrap();
            waive(&config.waivers[0], &mut findings);
            findings.iter().map(|finding| finding.waiver.is_some()).collect::<Vec<_>>()
        };
        let (dotted, nested) =
            (FieldPath::dotted("spec").field("oven.cfg"), FieldPath::dotted("spec.oven.cfg"));
        assert_eq!(waived(&[&dotted, &nested], r#"spec["oven.cfg"]"#), [true, false]);
        assert_eq!(waived(&[&dotted, &nested], "spec.oven.cfg"), [false, true]);
        assert_eq!(waived(&[&dotted], "spec.oven.cfg"), [true]);
        assert_eq!(waived(&[&dotted], "spec.{a,oven.*}"), [true]);
        assert_eq!(waived(&[&FieldPath::dotted("spec.a}")], "spec.a}"), [true]);
    }
}
