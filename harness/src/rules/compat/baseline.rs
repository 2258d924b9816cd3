//! The release that a check compares with: what there is to doubt about it, and what changed since.

use std::collections::{BTreeSet, HashSet};

use super::kept_parts;
use crate::{
    diagnostic::{Finding, rules},
    facts::{
        baseline::{Baseline, BaselineGap},
        trials::Operator,
        workspace::Facts,
    },
    gather::cargo::lockfile::Lockfile,
    inventory::Resource,
    model::crd::Crd,
    rules::{charts, compat, objects::skew, source::discovery},
    support::prose,
};

rules! { Compat;
    NO_BASELINE "no-baseline" Note {
        "There is no earlier release to compare with",
        "Nobody is hurt: before the first release, nothing can break.",
        "if there are releases, fetch their tags",
    }
    RELEASE_PASSED_OVER "release-passed-over" Warning {
        "A release is higher than the baseline",
        "It is on another branch, or its tag has another form. Whatever it added can be removed unseen. It is a gap.",
        "under `[release]`, set `baseline = \"highest\"` to compare with it, or `baseline = \"ancestor\"` if this \
         branch maintains an older series; if it was never published, name it in `skip`",
    }
    TAGS_UNMATCHED "tags-unmatched" Warning {
        "The repository has tags, and none is taken for a release",
        "If they are releases, every break passes unseen. It is a gap.",
        "under `[release]`, set `tags` to their form, with `*` where the version stands, as in `tags = \"operator-v*\"`; \
         if they are no releases, name them in `skip`",
    }
    NOT_CHECKED "release-not-checked" Warning {
        "The last release, or a part of it, could not be had",
        "The clone leaves out tags or branches, a file of the release cannot be read, or a CRD of it does not render. A \
         break since then passes unseen. It is a gap.",
        "compare that part by hand, and waive this; if the release was never published, name it in `skip` under `[release]`",
    }
}

pub fn gap(gap: &BaselineGap) -> Finding {
    let paste =
        |pattern: &str| format!("under `[release]` in crd-check.toml, add `tags = {pattern:?}`");
    match gap {
        BaselineGap::PassedOver { higher, chosen } => {
            let outcome = match chosen {
                Some(chosen) => format!("the baseline is `{chosen}`"),
                None => "nothing was compared".to_owned(),
            };
            let what = format!("the release `{higher}` is not behind HEAD, so {outcome}");
            Finding::new(&RELEASE_PASSED_OVER, what).keyed(higher)
        }
        BaselineGap::OtherSeries { higher, pattern } => {
            let what = format!(
                "the tag `{higher}` is higher than every release, and is not taken for one"
            );
            Finding::new(&RELEASE_PASSED_OVER, what)
                .advising(format!("{}; if it is none, add `tags = \"*\"`", paste(pattern)))
                .keyed(higher)
        }
        BaselineGap::NoTagMatches { examples, pattern } => {
            let listed = prose::code_list(examples);
            let what = format!(
                "no tag is taken for a release, so nothing was compared; there are {listed}"
            );
            let finding = Finding::new(&TAGS_UNMATCHED, what).keyed(examples.join(", "));
            match pattern {
                Some(pattern) => finding.advising(format!(
                    "{}, or `skip = [{pattern:?}]` if those are no releases",
                    paste(pattern)
                )),
                None => finding,
            }
        }
        BaselineGap::TagsNotFetched => {
            Finding::new(&NOT_CHECKED, "this clone fetches no tags, so nothing was compared")
                .advising("run `git config --unset remote.origin.tagOpt` and `git fetch --tags`")
                .keyed("no tags")
        }
        BaselineGap::BranchesNotFetched => Finding::new(
            &NOT_CHECKED,
            "this clone fetches only one branch, which may hide the highest release",
        )
        .advising("run `git remote set-branches origin '*'` and `git fetch --tags`")
        .keyed("one branch"),
        BaselineGap::UnreadableFile { file, error } => {
            let what = format!(
                "{file} cannot be read, so not all that it shipped was compared: {}",
                error.cause
            );
            Finding::new(&NOT_CHECKED, what).keyed(file)
        }
        BaselineGap::NotRendered { baseline, problem } => {
            let what = format!(
                "a CRD of {baseline} was not compared: {}",
                discovery::finding(problem).message()
            );
            Finding::new(&NOT_CHECKED, what).of(problem.crd.clone()).keyed(baseline)
        }
    }
}

pub fn check(facts: &Facts) -> Vec<Finding> {
    let operator = &mut Operator::of(facts.inventory);
    let mut each = facts.baselines.iter().map(|own| (own, changes_since(own, facts, operator)));
    let mut findings = each.next().map(|(_, findings)| findings).unwrap_or_default();
    // A change since both baselines is told once, for the first.
    for (baseline, more) in each {
        let told = HashSet::<_>::from_iter(findings.iter().map(Finding::identity));
        let new = more.into_iter().filter(|finding| !told.contains(&finding.identity()));
        findings.extend(
            new.map(|finding| Finding { only_against: Some(baseline.name.clone()), ..finding }),
        );
    }
    if let Some(upgrades) = &facts.first_charts {
        let told = HashSet::<_>::from_iter(findings.iter().map(Finding::identity));
        let of_charts = upgrades.iter().flat_map(charts::check);
        findings.extend(of_charts.filter(|finding| !told.contains(&finding.identity())));
        findings.push(Finding::new(&NO_BASELINE, "there is no earlier release to compare with"));
    }
    findings
}

fn changes_since(baseline: &Baseline, facts: &Facts, operator: &mut Operator) -> Vec<Finding> {
    let Facts { project, inventory, .. } = facts;
    let current: Vec<&Crd> = inventory.finished().map(|resource| &resource.crd).collect();
    let can_be_judged =
        |old: &&Crd| current.iter().any(|crd| crd.name == old.name) || inventory.is_gone(&old.name);
    let old: Vec<&Crd> = baseline.crds.iter().filter(can_be_judged).collect();
    let mut findings = compat::compare_all(project.config.kubernetes, &old, &current, operator);
    let changed: BTreeSet<_> = findings.iter().filter_map(|finding| finding.crd.clone()).collect();
    for resource in changed.iter().filter_map(|name| inventory.get(name)) {
        findings.extend(generator_moved(resource, baseline, &project.gathered.lockfile));
    }
    for trial in facts.skew.iter().filter(|trial| trial.baseline == baseline.name) {
        skew::add_to(&mut findings, trial);
    }
    findings.extend(kept_parts::changes_since(baseline, &facts.manifests.shipped, inventory));
    findings.extend(baseline.charts.iter().flat_map(charts::check));
    findings.extend(baseline.earlier_upgrades.iter().map(charts::check_earlier));
    findings
}

fn generator_moved(
    resource: &Resource,
    baseline: &Baseline,
    lockfile: &Lockfile,
) -> Option<Finding> {
    const GENERATORS: [(&str, &str); 3] =
        [("kube", "kube-core"), ("schemars", "schemars"), ("k8s-openapi", "k8s-openapi")];
    let mut moves = BTreeSet::new();
    for rust in &resource.types {
        for (name, package) in GENERATORS {
            if let Some(was) = baseline.lockfile.version_for(&rust.name.package, package)
                && let Some(now) = lockfile.version_for(&rust.name.package, package)
                && was != now
            {
                moves.insert(format!("{name} moved from {was} to {now}"));
            }
        }
    }
    if moves.is_empty() {
        return None;
    }
    let what = format!("since {}, {}", baseline.name, Vec::from_iter(moves).join(", "));
    Some(Finding::new(&compat::GENERATOR_MOVED, what).of(resource.crd.name.clone()))
}

#[cfg(test)]
mod tests {
    use insta::assert_snapshot;

    use super::*;
    use crate::{
        config::Config, facts::baseline::tags::choose, gather::git::Tags, rules::testing::lines,
    };

    /// The baseline and the gaps, given the tags on HEAD, behind it and elsewhere.
    fn choice(settings: &str, [on_head, behind, elsewhere]: [&str; 3]) -> String {
        let list = |tags: &[&str]| tags.join(" ").split_whitespace().map(str::to_owned).collect();
        let tags = Tags {
            on_head: list(&[on_head]),
            behind_head: list(&[on_head, behind]),
            all: list(&[on_head, behind, elsewhere]),
        };
        let choice = choose(
            &tags,
            &Config::parse(settings, &crate::rules::catalogue()).unwrap().release,
            &["api"].into(),
        );
        let findings: Vec<_> = choice.gaps.iter().map(gap).collect();
        let helps: String = findings.iter().filter_map(|finding| finding.help.clone()).collect();
        format!("{}\n{}{helps}", choice.earlier.unwrap_or("none"), lines(&findings))
    }

    #[test]
    fn a_release_on_another_branch_is_taken_or_named() {
        let tags = ["", "v0.1.0", "v1.0.0 v1.1.0 v1.2.0-rc.1"];
        assert_snapshot!(choice("", tags), @r#"
        v0.1.0
        warning release-passed-over: the release `v1.1.0` is not behind HEAD, so the baseline is `v0.1.0`
        under `[release]`, set `baseline = "highest"` to compare with it, or `baseline = "ancestor"` if this branch maintains an older series; if it was never published, name it in `skip`
        "#);
        assert_snapshot!(choice("release.baseline = 'highest'", tags), @"v1.1.0");
        assert_snapshot!(choice("release.baseline = 'ancestor'", tags), @"v0.1.0");
        assert_snapshot!(choice("", ["", "", "v1.0.0"]), @r#"
        none
        warning release-passed-over: the release `v1.0.0` is not behind HEAD, so nothing was compared
        under `[release]`, set `baseline = "highest"` to compare with it, or `baseline = "ancestor"` if this branch maintains an older series; if it was never published, name it in `skip`
        "#);
    }

    #[test]
    fn a_patch_of_an_old_series_is_not_compared_with_a_later_one() {
        let tags = ["v1.0.1", "v1.0.0", "v2.0.0"];
        assert_snapshot!(choice("", tags), @"v1.0.0");
        assert_snapshot!(choice("release.baseline = 'highest'", tags), @"v1.0.0");
    }

    #[test]
    fn a_moving_short_tag_hides_no_release() {
        assert_snapshot!(choice("", ["v1", "v1.3.0 v1.4.0", ""]), @"v1.4.0");
        assert_snapshot!(choice("", ["v2", "v1", ""]), @"v1");
    }

    #[test]
    fn tags_that_do_not_match_are_named_with_the_line_to_paste() {
        assert_snapshot!(choice("", ["", "chart-1.0.0 chart-1.1.0 api/v1.0.0", ""]), @r#"
        none
        warning tags-unmatched: no tag is taken for a release, so nothing was compared; there are `api/v1.0.0`, `chart-1.1.0`
        under `[release]` in crd-check.toml, add `tags = "api/v*"`, or `skip = ["api/v*"]` if those are no releases
        "#);
        assert_snapshot!(choice("", ["", "nightly", ""]), @"none");
        assert_snapshot!(choice("", ["", "v0.9.0 api-v1.0.0", ""]), @r#"
        v0.9.0
        warning release-passed-over: the tag `api-v1.0.0` is higher than every release, and is not taken for one
        under `[release]` in crd-check.toml, add `tags = "api-v*"`; if it is none, add `tags = "*"`
        "#);
        assert_snapshot!(choice("", ["", "v0.9.0 chart-1.0.0", ""]), @"v0.9.0");
        assert_snapshot!(choice("", ["v0.1.0", "", ""]), @"none");
    }
}
