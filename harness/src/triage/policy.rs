//! The project's say over findings: gaps, levels, alpha versions and waivers.

use std::{
    cell::LazyCell,
    collections::{BTreeSet, HashMap, HashSet},
};

use super::{Strictness, Triaged};
use crate::{
    config::{Config, WaivedPlace, Waiver, release::ReleaseVersion, waiver_text},
    diagnostic::{Finding, Group, Severity},
    facts::{baseline::Baseline, workspace::Facts},
    model::crd::FieldPath,
    rules::{
        files::settings::{WAIVER_LAPSED, WAIVER_UNUSED, unknown_kubernetes},
        objects::{
            conversion::{NOT_CHECKED, STORED_NOT_CONVERTED},
            samples::SAMPLE_REFUSED,
        },
        source::workarounds::ISSUE_CLOSED,
    },
};

pub struct Policy<'a> {
    pub config: &'a Config,
    /// The version of the baseline, if that is a release.
    pub release: Option<&'a ReleaseVersion>,
    pub strictness: Strictness,
}

pub struct Judged {
    pub findings: Vec<Triaged>,
    /// What the rules that are off found out about an upgrade.
    pub muted: Vec<Triaged>,
}

impl Policy<'_> {
    /// `was_judged` says whether this run could have had a finding for a waiver's place, so that
    /// having none means something.
    pub fn apply(
        &self,
        mut findings: Vec<Triaged>,
        was_judged: impl Fn(&Waiver, &WaivedPlace) -> bool,
    ) -> Judged {
        // The waiver of a muted change still has a migration for the notes.
        let mut are_on = Vec::new();
        findings.retain_mut(|own| {
            let is_on = self.set_level(&mut own.finding);
            let stays = is_on || own.rule.group.is_about_an_upgrade();
            are_on.extend(stays.then_some(is_on));
            stays
        });
        let mut remarks = Vec::from_iter(unknown_kubernetes(self.config));
        let candidates = Candidates::of(&findings, &self.config.waivers);
        let removals = LazyCell::new(|| waiver_text::removals(&self.config.text));
        for (position, waiver) in self.config.waivers.iter().enumerate() {
            if let Some(release) = self.lapsed_since(waiver) {
                remarks.push(lapsed(waiver, release).suggesting(removals.get(position).cloned()));
                continue;
            }
            for place in &waiver.places {
                let is_used =
                    waive(waiver, place, candidates.for_place(waiver, place), &mut findings);
                remarks
                    .extend((!is_used && was_judged(waiver, place)).then(|| unused(waiver, place)));
            }
        }
        waive_consequences(&mut findings);
        let mut are_on = are_on.into_iter();
        let muted = findings.extract_if(.., |_| are_on.next() == Some(false)).collect();
        remarks.retain_mut(|finding| self.set_level(finding));
        findings.extend(remarks.into_iter().map(Triaged::from));
        Judged { findings, muted }
    }

    /// `false` if the rule is off.
    fn set_level(&self, finding: &mut Finding) -> bool {
        if finding.is_a_gap() && self.strictness == Strictness::Gate {
            finding.severity = Severity::Error;
            return true;
        }
        let level =
            self.config.level_of(finding.rule, finding.severity, finding.version.as_deref());
        finding.severity = level.unwrap_or(finding.severity);
        level.is_some()
    }

    fn lapsed_since<'a>(&self, waiver: &'a Waiver) -> Option<&'a String> {
        if !waiver.rule.group.is_about_an_upgrade() {
            return None;
        }
        let against = waiver.against.as_ref()?;
        let own =
            self.config.release.version_of(against).or_else(|| ReleaseVersion::parse(against))?;
        (*self.release? > own).then_some(against)
    }
}

/// Whether the main check could have had a finding for the waiver at this place.
pub fn was_judged(
    waiver: &Waiver,
    place: &WaivedPlace,
    Facts { inventory, baselines, skew, .. }: &Facts,
) -> bool {
    let baseline = baselines.first();
    let is_whole = inventory.selection.is_whole();
    let is_in_view = match crd_name(place) {
        Some(name) => {
            !inventory.unfinished.contains(name) && (is_whole || inventory.get(name).is_some())
        }
        None if place.crd.is_some() || place.item.is_some() => inventory.has_every_crd(),
        None => is_whole,
    };
    if !is_in_view {
        return false;
    }
    // Against a branch, a break that is waived for the release may already be on both sides.
    let is_its_baseline = |baseline: &Baseline| {
        baseline.version.is_some()
            || waiver.against.as_ref().is_none_or(|own| *own == baseline.name)
    };
    match waiver.rule.group {
        Group::Compat => baseline.is_some_and(is_its_baseline),
        Group::Skew => baseline.is_some_and(|own| {
            is_its_baseline(own) && skew.iter().any(|trial| trial.baseline == own.name)
        }),
        Group::Chart => baseline.is_some_and(|baseline| {
            baseline.version.is_some()
                && baseline.charts.iter().all(|upgrade| upgrade.failure().is_none())
        }),
        Group::Convention => baseline.is_none(),
        Group::Conversion
            if baseline.is_none()
                && [&STORED_NOT_CONVERTED, &NOT_CHECKED].contains(&waiver.rule) =>
        {
            false
        }
        Group::RoundTrip | Group::Conversion => inventory
            .resources
            .iter()
            .flat_map(|resource| &resource.types)
            .all(|rust| matches!(rust.serde, Some(Ok(_)))),
        Group::Workaround => waiver.rule != &ISSUE_CLOSED,
        Group::Impact => waiver.rule == &SAMPLE_REFUSED,
        _ => true,
    }
}

fn lapsed(waiver: &Waiver, release: &str) -> Finding {
    let (name, crd) = match &waiver.places[..] {
        [only] => (name_of(waiver, only), crd_name(only)),
        _ => (format!("the waiver of `{}`", waiver.rule.id), None),
    };
    let what = format!("{name} has lapsed: it is for `{release}`, and the baseline is later");
    Finding::new(&WAIVER_LAPSED, what).of(crd.map(str::to_owned)).at(waiver.location.clone())
}

fn unused(waiver: &Waiver, place: &WaivedPlace) -> Finding {
    let what = format!("{} is unused: it matches no finding", name_of(waiver, place));
    Finding::new(&WAIVER_UNUSED, what)
        .of(crd_name(place).map(str::to_owned))
        .at(place.location.clone())
}

fn name_of(waiver: &Waiver, place: &WaivedPlace) -> String {
    let change = place.change.as_ref().map(|own| format!(" for `{own}`")).unwrap_or_default();
    match place.item.as_deref().unwrap_or(place.path.text()) {
        "" => format!("the waiver of `{}`{change}", waiver.rule.id),
        path => format!("the waiver of `{}`{change} at `{path}`", waiver.rule.id),
    }
}

fn crd_name(place: &WaivedPlace) -> Option<&str> {
    place.crd.as_ref()?.name()
}

/// The positions of findings, so that no waiver has to look at them all.
#[derive(Default)]
struct Candidates {
    by_rule: HashMap<&'static str, Vec<usize>>,
    /// By each spelling of the path, and by each name of the Rust item.
    by_name: HashMap<String, Vec<usize>>,
}

impl Candidates {
    fn of(findings: &[Triaged], waivers: &[Waiver]) -> Self {
        let mut candidates = Self::default();
        let rules: HashSet<_> = waivers.iter().map(|waiver| waiver.rule.id).collect();
        for (position, finding) in
            findings.iter().enumerate().filter(|(_, finding)| rules.contains(finding.rule.id))
        {
            candidates.by_rule.entry(finding.rule.id).or_default().push(position);
            let path = finding.path.clone().unwrap_or_default();
            let items = finding
                .cause
                .iter()
                .flat_map(|cause| [cause.name.clone(), cause.full_name.clone()]);
            for name in [path.to_string(), path.unquoted()]
                .into_iter()
                .chain(items)
                .collect::<BTreeSet<_>>()
            {
                candidates.by_name.entry(name).or_default().push(position);
            }
        }
        candidates
    }

    fn for_place(&self, waiver: &Waiver, place: &WaivedPlace) -> &[usize] {
        let found = match &place.item {
            Some(item) => self.by_name.get(item),
            None if place.path.is_plain() => self.by_name.get(place.path.text()),
            None => self.by_rule.get(waiver.rule.id),
        };
        found.map_or(&[], Vec::as_slice)
    }
}

/// Returns whether the waiver covers anything at this place.
fn waive(
    waiver: &Waiver,
    place: &WaivedPlace,
    candidates: &[usize],
    findings: &mut [Triaged],
) -> bool {
    let is_about_it = |position: &usize| {
        let finding = &findings[*position];
        let is_its_crd = match (&place.crd, &finding.crd) {
            (Some(pattern), Some(name)) => pattern.matches(name),
            (None, name) => name.is_none() || place.item.is_some(),
            (Some(_), None) => false,
        };
        finding.rule == waiver.rule
            && is_its_crd
            && (place.version.is_none() || finding.version == place.version)
            && (place.change.is_none() || finding.key == place.change)
    };
    let path_of = |position: &usize| findings[*position].path.clone().unwrap_or_default();
    let (mut covered, others): (Vec<_>, Vec<_>) = candidates
        .iter()
        .copied()
        .filter(is_about_it)
        .partition(|position| place.path.matches(&path_of(position)));
    // `spec.oven.cfg` means the key `oven.cfg` only where it does not mean the field `cfg`.
    let taken: BTreeSet<String> =
        covered.iter().map(|position| path_of(position).to_string()).collect();
    let is_meant =
        |path: &FieldPath| place.path.matches_unquoted(path) && !taken.contains(&path.unquoted());
    covered.extend(others.into_iter().filter(|position| is_meant(&path_of(position))));
    for position in &covered {
        findings[*position].waiver.get_or_insert_with(|| waiver.justification.clone());
    }
    !covered.is_empty()
}

/// Whoever accepts a break accepts what comes with it, unless that is a break too.
fn waive_consequences(findings: &mut [Triaged]) {
    let is_compat = |finding: &Triaged| finding.rule.group == Group::Compat;
    let mut waived = HashMap::new();
    for finding in
        findings.iter().filter(|finding| is_compat(finding) && finding.follows().is_none())
    {
        if let (Some(waiver), Some(path)) = (&finding.waiver, &finding.path) {
            waived.insert(
                (finding.crd.clone(), finding.version.clone(), path.clone()),
                waiver.clone(),
            );
        }
    }
    for finding in findings.iter_mut().filter(|finding| is_compat(finding)) {
        if let (Some(source), None) = (finding.follows(), &finding.waiver)
            && finding.severity != Severity::Error
        {
            finding.waiver = waived
                .get(&(finding.crd.clone(), finding.version.clone(), source.clone()))
                .cloned();
        }
    }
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
            strictness: Strictness::Gate,
        };
        let told = policy
            .apply(findings.into_iter().map(Triaged::from).collect(), |_, _| true)
            .findings
            .into_iter();
        told.map(|finding| {
            format!(
                "{} {}{}",
                finding.severity.name(),
                finding.rule.id,
                if finding.waiver.is_some() { " (waived)" } else { "" }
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
            let findings = Policy { config: &config, release: None, strictness: Strictness::Gate }
                .apply(findings.into_iter().map(Triaged::from).collect(), |_, _| false)
                .findings;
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
