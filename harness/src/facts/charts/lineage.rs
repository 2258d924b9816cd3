//! Which of today's charts the users of an earlier one upgrade to.

use std::{collections::BTreeSet, ptr};

use super::Edition;

#[derive(Clone, Copy)]
pub enum Pair<'a> {
    Both(&'a Edition, &'a Edition),
    New(&'a Edition),
    Gone(&'a Edition),
}

/// A chart is known by its name, or else by its folder, or else by its files.
pub fn pairs<'a>(earlier: &'a [Edition], today: &'a [Edition]) -> Vec<Pair<'a>> {
    let (mut pairs, mut new_charts) = (Vec::new(), Vec::new());
    for new in today {
        let kinship =
            |old: &&Edition| (old.chart.name == new.chart.name, old.chart.label == new.chart.label);
        match earlier.iter().max_by_key(kinship).filter(|old| kinship(old) != (false, false)) {
            Some(old) => pairs.push(Pair::Both(old, new)),
            None => new_charts.push(new),
        }
    }
    for old in earlier {
        let is_paired = |pair: &Pair| matches!(pair, Pair::Both(own, _) if ptr::eq(*own, old));
        // What a dependency held is judged in the chart that took it in.
        if pairs.iter().any(is_paired) || is_a_dependency(old, earlier) {
            continue;
        }
        let heirs = new_charts.iter().copied().filter(|new| !is_a_dependency(new, today));
        match most_like(old, heirs) {
            Some(heir) => {
                new_charts.retain(|new| !ptr::eq(*new, heir));
                pairs.push(Pair::Both(old, heir));
            }
            None => pairs.push(Pair::Gone(old)),
        }
    }
    pairs.extend(new_charts.into_iter().map(Pair::New));
    pairs
}

fn is_a_dependency(edition: &Edition, all: &[Edition]) -> bool {
    all.iter().any(|other| other.chart.depends_on(&edition.chart))
}

/// The one that shares the most templates and CRDs with `old`, if that has CRDs and there is no tie.
fn most_like<'a>(old: &Edition, heirs: impl Iterator<Item = &'a Edition>) -> Option<&'a Edition> {
    let traits = |Edition { chart, .. }: &Edition| {
        let crds = chart.written_crds().iter().filter_map(|crd| crd.name.clone());
        BTreeSet::from_iter(crds.chain(chart.template_names().map(str::to_owned)))
    };
    let own = traits(old);
    let mut ranked = Vec::from_iter(heirs.map(|new| (traits(new).intersection(&own).count(), new)));
    ranked.sort_by_key(|(shared, _)| *shared);
    let (shared, best) = ranked.pop()?;
    let runner_up = ranked.last().map_or(0, |(shared, _)| *shared);
    (shared > runner_up && !old.chart.written_crds().is_empty()).then_some(best)
}
