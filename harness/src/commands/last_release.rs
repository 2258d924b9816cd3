//! Which tag is the last release, and what there is to doubt about that choice.

use std::collections::{BTreeMap, BTreeSet};

use crate::{
    config::{
        Lineage, Release,
        release::{self, ReleaseVersion},
    },
    gather::git::Tags,
    rules::compat::baseline::Doubt,
};

pub struct Choice<'a> {
    /// The release that HEAD itself is.
    pub own: Option<&'a str>,
    pub earlier: Option<&'a str>,
    /// The last release in the history of HEAD, which `earlier` may be higher than.
    pub behind_head: Option<&'a str>,
    pub doubts: Vec<Doubt>,
}

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
struct Tagged<'a> {
    version: ReleaseVersion,
    tag: &'a str,
}

/// `packages` are the members that hold CRDs, whose names may start their tags.
pub fn choose<'a>(tags: &'a Tags, settings: &Release, packages: &BTreeSet<&str>) -> Choice<'a> {
    let releases = |tags: &'a [String]| -> Vec<Tagged<'a>> {
        tags.iter()
            .filter_map(|tag| Some(Tagged { version: settings.version_of(tag)?, tag }))
            .collect()
    };
    let (anywhere, behind_head) = (releases(&tags.all), releases(&tags.behind_head));
    let is_on_head = |release: &Tagged| tags.on_head.iter().any(|tag| tag == release.tag);
    // A `v1` that is moved along with each `v1.x` says nothing of which release HEAD is.
    let is_moving =
        |short: &Tagged| behind_head.iter().any(|other| short.version.is_series_of(&other.version));
    let own = behind_head.iter().filter(|release| is_on_head(release) && !is_moving(release)).max();

    let last_of = |releases: &[Tagged<'a>]| {
        let is_earlier = |release: &&Tagged| {
            !is_on_head(release) && own.is_none_or(|own| release.version < own.version)
        };
        // Users upgrade from releases, so a release candidate is the baseline only where there is
        // nothing else.
        releases
            .iter()
            .filter(is_earlier)
            .max_by_key(|release| (!release.version.is_candidate(), *release))
            .cloned()
    };
    let (highest, ancestor) = (last_of(&anywhere), last_of(&behind_head));
    let earlier = if settings.baseline == Some(Lineage::Highest) { &highest } else { &ancestor };

    let mut doubts = Vec::new();
    if let (None, Some(highest)) = (settings.baseline, &highest)
        && ancestor.as_ref().is_none_or(|ancestor| ancestor.version != highest.version)
    {
        let chosen = ancestor.as_ref().map(|release| release.tag.to_owned());
        doubts.push(Doubt::PassedOver { higher: highest.tag.to_owned(), chosen });
    }
    let series = series(&tags.all, packages);
    match anywhere.iter().max() {
        None if tags.all.is_empty() => {}
        None => doubts.push(Doubt::NoTagMatches {
            examples: if series.is_empty() {
                tags.all.clone()
            } else {
                series.iter().map(|series| series.last.tag.to_owned()).collect()
            },
            pattern: series.first().map(Series::pattern),
        }),
        Some(last) if settings.tags.is_none() => {
            if let Some(later) = series
                .iter()
                .find(|series| series.names_a_package && series.last.version > last.version)
            {
                doubts.push(Doubt::OtherSeries {
                    higher: later.last.tag.to_owned(),
                    pattern: later.pattern(),
                });
            }
        }
        Some(_) => {}
    }
    Choice {
        own: own.map(|release| release.tag),
        earlier: earlier.as_ref().map(|release| release.tag),
        behind_head: ancestor.map(|release| release.tag),
        doubts,
    }
}

/// The tags that have one prefix before their version.
struct Series<'a> {
    prefix: &'a str,
    last: Tagged<'a>,
    length: usize,
    names_a_package: bool,
}

impl Series<'_> {
    fn pattern(&self) -> String {
        format!("{}*", self.prefix)
    }
}

/// The likeliest to be the operator's releases first.
fn series<'a>(tags: &'a [String], packages: &BTreeSet<&str>) -> Vec<Series<'a>> {
    let mut by_prefix: BTreeMap<&str, Vec<Tagged>> = BTreeMap::new();
    for tag in tags {
        if let Some((prefix, version)) = release::split_tag(tag) {
            by_prefix.entry(prefix).or_default().push(Tagged { version, tag });
        }
    }
    let mut all = Vec::new();
    for (prefix, releases) in by_prefix {
        let name = prefix.trim_end_matches(['v', 'V']).trim_end_matches(['-', '_', '/', '@']);
        let (length, names_a_package) = (releases.len(), packages.contains(name));
        all.extend(releases.into_iter().max().map(|last| Series {
            prefix,
            last,
            length,
            names_a_package,
        }));
    }
    all.sort_by_key(|series| std::cmp::Reverse((series.names_a_package, series.length)));
    all
}

#[cfg(test)]
mod tests {
    use insta::assert_snapshot;

    use super::*;
    use crate::{config::Config, rules::testing::lines};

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
