//! Which tag is the last release, and why that choice may be wrong.

use std::collections::{BTreeMap, BTreeSet};

use super::BaselineGap;
use crate::{
    config::{
        Lineage, Release,
        release::{self, ReleaseVersion},
    },
    gather::git::Tags,
};

pub struct Choice<'a> {
    /// The release that HEAD itself is.
    pub own: Option<&'a str>,
    pub earlier: Option<&'a str>,
    /// The last release in the history of HEAD, which `earlier` may be higher than.
    pub behind_head: Option<&'a str>,
    pub gaps: Vec<BaselineGap>,
}

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
struct Tagged<'a> {
    version: ReleaseVersion,
    tag: &'a str,
}

/// `packages` are the members that hold CRDs, whose names may start their tags.
pub fn choose<'a>(tags: &'a Tags, settings: &Release, packages: &BTreeSet<&str>) -> Choice<'a> {
    let anywhere = releases(&tags.all, settings);
    let behind_head = releases(&tags.behind_head, settings);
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

    let mut gaps = Vec::new();
    if let (None, Some(highest)) = (settings.baseline, &highest)
        && ancestor.as_ref().is_none_or(|ancestor| ancestor.version != highest.version)
    {
        let chosen = ancestor.as_ref().map(|release| release.tag.to_owned());
        gaps.push(BaselineGap::PassedOver { higher: highest.tag.to_owned(), chosen });
    }
    // A tag without a digit, such as `nightly`, names no release.
    let may_be_a_release =
        |tag: &&String| !settings.skips(tag) && tag.contains(|c: char| c.is_ascii_digit());
    let others = Vec::from_iter(tags.all.iter().filter(may_be_a_release));
    let series = series(&others, packages);
    match anywhere.iter().max() {
        None if others.is_empty() => {}
        None => gaps.push(BaselineGap::NoTagMatches {
            examples: if series.is_empty() {
                others.iter().copied().cloned().collect()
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
                gaps.push(BaselineGap::OtherSeries {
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
        gaps,
    }
}

/// `baseline`, and then each release that users may still run, from the highest down.
pub fn back_from<'a>(baseline: &'a str, tags: &'a Tags, settings: &Release) -> Vec<&'a str> {
    let (all, limit) = (releases(&tags.all, settings), settings.version_of(baseline));
    let mut earlier = Vec::from_iter(all.iter().filter(|Tagged { version, .. }| {
        let is_moving = all.iter().any(|other| version.is_series_of(&other.version));
        Some(version) < limit.as_ref() && !version.is_candidate() && !is_moving
    }));
    earlier.sort();
    [baseline].into_iter().chain(earlier.iter().rev().map(|release| release.tag)).collect()
}

fn releases<'a>(tags: &'a [String], settings: &Release) -> Vec<Tagged<'a>> {
    let published = tags.iter().filter(|tag| !settings.skips(tag));
    published.filter_map(|tag| Some(Tagged { version: settings.version_of(tag)?, tag })).collect()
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
fn series<'a>(tags: &[&'a String], packages: &BTreeSet<&str>) -> Vec<Series<'a>> {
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
