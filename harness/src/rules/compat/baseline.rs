//! The release that a check compares with: what there is to doubt about it, and what changed since.

use std::collections::BTreeSet;

use crate::{
    diagnostic::{Finding, rules},
    facts::{
        baseline::{Baseline, Doubt},
        trials::Operator,
    },
    gather::cargo::lockfile::Lockfile,
    inventory::{Inventory, Resource},
    model::{crd::Crd, server::Servers},
    rules::{compat, crd::validity::NOT_CHECKED},
    support::prose,
};

rules! { Compat;
    NO_BASELINE "no-baseline" Note {
        "There is no earlier release to compare with",
        "Nobody is hurt: before the first release, nothing can break.",
        "if there are releases, set `tags` under `[release]` to match their tags",
    }
    RELEASE_PASSED_OVER "release-passed-over" Warning {
        "A release is higher than the baseline",
        "It is on another branch, or its tag has another form. Whatever it added can be removed unseen.",
        "under `[release]`, set `baseline = \"highest\"` to compare with it, or `baseline = \"ancestor\"` if this \
         branch maintains an older series",
    }
    TAGS_UNMATCHED "tags-unmatched" Warning {
        "The repository has tags, and none is taken for a release",
        "If they are releases, every break passes unseen.",
        "under `[release]`, set `tags` to their form, with `*` where the version stands, as in `tags = \"operator-v*\"`",
    }
}

impl Doubt {
    pub fn finding(&self) -> Finding {
        let paste = |pattern: &str| {
            format!("under `[release]` in crd-check.toml, add `tags = {pattern:?}`")
        };
        match self {
            Self::PassedOver { higher, chosen } => {
                let outcome = match chosen {
                    Some(chosen) => format!("the baseline is `{chosen}`"),
                    None => "nothing was compared".to_owned(),
                };
                Finding::new(
                    &RELEASE_PASSED_OVER,
                    format!("the release `{higher}` is not behind HEAD, so {outcome}"),
                )
            }
            Self::OtherSeries { higher, pattern } => {
                let what = format!(
                    "the tag `{higher}` is higher than every release, and is not taken for one"
                );
                Finding::new(&RELEASE_PASSED_OVER, what)
                    .advising(format!("{}; if it is none, add `tags = \"*\"`", paste(pattern)))
            }
            Self::UnreadableManifest(error) => {
                let what =
                    format!("the parts that a manifest keeps were not compared: {}", error.cause);
                Finding::new(&NOT_CHECKED, what).advising("compare them by hand")
            }
            Self::NoTagMatches { examples, pattern } => {
                let examples = prose::code_list(examples);
                let what = format!(
                    "no tag is taken for a release, so nothing was compared; there are {examples}"
                );
                let finding = Finding::new(&TAGS_UNMATCHED, what);
                match pattern {
                    Some(pattern) => finding.advising(paste(pattern)),
                    None => finding,
                }
            }
        }
    }
}

pub fn changes_since(
    baseline: &Baseline,
    inventory: &Inventory,
    lockfile: &Lockfile,
    servers: Servers,
    operator: &mut Operator,
) -> Vec<Finding> {
    let current: Vec<&Crd> = inventory.finished().map(|resource| &resource.crd).collect();
    let can_be_judged =
        |old: &&Crd| current.iter().any(|crd| crd.name == old.name) || inventory.is_gone(&old.name);
    let old: Vec<&Crd> = baseline.crds.iter().filter(can_be_judged).collect();
    let mut findings = compat::compare_all(servers, &old, &current, operator);
    let changed: BTreeSet<_> = findings.iter().filter_map(|finding| finding.crd.clone()).collect();
    for resource in changed.iter().filter_map(|name| inventory.get(name)) {
        findings.extend(generator_moved(resource, baseline, lockfile));
    }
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

    /// The baseline and the doubts, given the tags on HEAD, behind it and elsewhere.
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
        let findings: Vec<_> = choice.doubts.iter().map(Doubt::finding).collect();
        let helps: String = findings.iter().filter_map(|finding| finding.help.clone()).collect();
        format!("{}\n{}{helps}", choice.earlier.unwrap_or("none"), lines(&findings))
    }

    #[test]
    fn a_release_on_another_branch_is_taken_or_named() {
        let tags = ["", "v0.1.0", "v1.0.0 v1.1.0 v1.2.0-rc.1"];
        assert_snapshot!(choice("", tags), @r#"
        v0.1.0
        warning release-passed-over: the release `v1.1.0` is not behind HEAD, so the baseline is `v0.1.0`
        under `[release]`, set `baseline = "highest"` to compare with it, or `baseline = "ancestor"` if this branch maintains an older series
        "#);
        assert_snapshot!(choice("release.baseline = 'highest'", tags), @"v1.1.0");
        assert_snapshot!(choice("release.baseline = 'ancestor'", tags), @"v0.1.0");
        assert_snapshot!(choice("", ["", "", "v1.0.0"]), @r#"
        none
        warning release-passed-over: the release `v1.0.0` is not behind HEAD, so nothing was compared
        under `[release]`, set `baseline = "highest"` to compare with it, or `baseline = "ancestor"` if this branch maintains an older series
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
        under `[release]` in crd-check.toml, add `tags = "api/v*"`
        "#);
        assert_snapshot!(choice("", ["", "nightly", ""]), @r#"
        none
        warning tags-unmatched: no tag is taken for a release, so nothing was compared; there are `nightly`
        under `[release]`, set `tags` to their form, with `*` where the version stands, as in `tags = "operator-v*"`
        "#);
        assert_snapshot!(choice("", ["", "v0.9.0 api-v1.0.0", ""]), @r#"
        v0.9.0
        warning release-passed-over: the tag `api-v1.0.0` is higher than every release, and is not taken for one
        under `[release]` in crd-check.toml, add `tags = "api-v*"`; if it is none, add `tags = "*"`
        "#);
        assert_snapshot!(choice("", ["", "v0.9.0 chart-1.0.0", ""]), @"v0.9.0");
        assert_snapshot!(choice("", ["v0.1.0", "", ""]), @"none");
    }
}
