//! Judges a marker by experiment: the CRDs with it, against the CRDs of a copy without it.

use super::{Marker, State};
use crate::{
    crd::Crd,
    finding::{Group, Severity},
    inventory::Inventory,
    prose,
    rules::{self, compat},
};

/// The text of the marker's file without its attribute, if it has one that the schema depends on.
pub fn source_without(marker: &Marker) -> Option<(&str, String)> {
    let (file, range) = marker.removable.as_ref()?;
    let after = &file.text[range.end..];
    Some((
        &file.label,
        format!("{}{}", &file.text[..range.start], after.trim_start().strip_prefix(',').unwrap_or(after)),
    ))
}

pub fn judge(marker: &mut Marker, with: &Inventory, without: Result<&Inventory, &str>) {
    let (state, seen) = match without {
        Err(cause) => (State::Unknown, format!("the copy without it does not build: {}", first_error(cause))),
        Ok(without) => compare(marker.state, with, without),
    };
    marker.state = state;
    marker.verification = Some(seen);
}

fn compare(expected: State, with: &Inventory, without: &Inventory) -> (State, String) {
    if let Some(name) = without.unfinished.difference(&with.unfinished).next() {
        return (State::Needed, format!("without it, `{name}` fails to render"));
    }
    let pairs: Vec<_> =
        with.resources.iter().filter_map(|own| Some((&own.crd, &without.get(&own.crd.name)?.crd))).collect();
    let changes: Vec<_> = pairs.iter().flat_map(|(with, without)| compat::compare(with, without)).collect();
    let flaws = |crd: &Crd| {
        rules::lint(crd).iter().filter(|it| it.rule.group != Group::Convention && it.severity != Severity::Note).count()
    };
    let (flaws_with, flaws_without) =
        pairs.iter().fold((0, 0), |(a, b), (with, without)| (a + flaws(with), b + flaws(without)));
    let breaks = changes.iter().any(|change| change.severity == Severity::Error);
    let state = match expected {
        // The schema is wrong either way, which a comparison of the two cannot show.
        State::Insufficient => State::Insufficient,
        _ if changes.is_empty() => State::Needless,
        _ if flaws_without < flaws_with => State::Harmful,
        State::Harmful if flaws_without == flaws_with && !breaks => State::Harmful,
        _ => State::Needed,
    };
    let mut told: Vec<_> = changes.iter().take(3).map(|change| change.message()).collect();
    told.extend((changes.len() > told.len()).then(|| format!("and {} more", changes.len() - 3)));
    (
        state,
        if told.is_empty() {
            "without it, nothing changes".to_owned()
        } else {
            format!("without it, {}", told.join("; "))
        },
    )
}

fn first_error(cause: &str) -> String {
    prose::shorten(cause.lines().find(|line| line.starts_with("error")).unwrap_or(cause), 200)
}
