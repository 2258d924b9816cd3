//! Judges a marker by experiment: the CRDs with it, against the CRDs of a copy without it.

use super::{Marker, Verification};
use crate::{
    config::workaround::State,
    diagnostic::{Group, Severity},
    inventory::Inventory,
    model::{crd::Crd, server::Servers},
    rules::{self, compat},
    support::prose,
};

/// The marker's file and its text without the attribute, or why there is nothing to try.
pub fn source_without(marker: &Marker) -> Result<(&str, String), &'static str> {
    if !marker.is_ours {
        return Err("it is in a dependency");
    }
    let (file, range) =
        marker.removable.as_ref().ok_or("only a `schemars` attribute can be taken out")?;
    if std::path::Path::new(&file.label).is_absolute() || file.label.starts_with('$') {
        return Err("its file is generated, or outside the workspace");
    }
    let after = &file.text[range.end..];
    let after = after.trim_start().strip_prefix(',').unwrap_or(after);
    Ok((&file.label, format!("{}{after}", &file.text[..range.start])))
}

/// `without` is the copy's inventory, or why it does not build.
pub fn judge(marker: &mut Marker, with: &Inventory, without: Result<&Inventory, &str>) {
    let (state, seen) = match without.map(|without| compare(marker.state, with, without)) {
        Err(cause) => {
            (State::Unknown, format!("the copy without it does not build: {}", first_error(cause)))
        }
        Ok((State::Needless, _)) if !with.has_every_crd() => (
            State::Unknown,
            "without it, nothing changes in the CRDs that this run could render".to_owned(),
        ),
        Ok(outcome) => outcome,
    };
    if state != marker.state {
        marker.next_step = next_step(state).to_owned();
    }
    marker.state = state;
    marker.verification = Some(Verification::Seen(seen));
}

fn next_step(state: State) -> &'static str {
    match state {
        State::Needless => "remove it: the CRDs are the same without it",
        State::Harmful => "remove it: the CRDs have fewer faults without it",
        State::Needed | State::Insufficient => "keep it: the CRDs change without it",
        State::Unknown => "keep it until an experiment shows what it does",
    }
}

fn compare(expected: State, with: &Inventory, without: &Inventory) -> (State, String) {
    if let Some(name) = with
        .finished()
        .map(|own| &own.crd.name)
        .find(|name| without.finished().all(|resource| resource.crd.name != **name))
    {
        return (State::Needed, format!("without it, `{name}` fails to render"));
    }
    let pairs: Vec<_> = with
        .resources
        .iter()
        .filter_map(|own| Some((&own.crd, &without.get(&own.crd.name)?.crd)))
        .collect();
    let changes: Vec<_> =
        pairs.iter().flat_map(|(with, without)| compat::compare(with, without)).collect();
    let flaws = |crd: &Crd| {
        rules::lint(crd, Servers::Default)
            .iter()
            .filter(|finding| {
                finding.rule.group != Group::Convention && finding.severity != Severity::Note
            })
            .count()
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
    if changes.len() > told.len() {
        told.push(format!("and {} more", changes.len() - told.len()));
    }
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
