//! Faults that two rules show. Each is told once.

use std::collections::HashSet;

use super::Triaged;
use crate::{
    diagnostic::{Finding, Group, Rule, Severity},
    rules::{
        crd::data_loss,
        objects::{
            conversion,
            round_trip::{PRUNED, REFUSED, UNREADABLE},
            skew::UPGRADE_UNREADABLE,
        },
        source::serde_gaps,
    },
};

/// The rules that can tell the same fault from the source or the schema alone.
fn static_counterparts(rule: &Rule) -> Vec<&'static Rule> {
    if rule == &UNREADABLE {
        vec![&serde_gaps::NUMBER_OVERFLOWS, &serde_gaps::FLATTEN_DENIES_KEYS]
    } else if rule == &REFUSED {
        vec![&serde_gaps::NONE_REFUSED, &data_loss::UNSTORABLE_VALUE, &data_loss::EMPTY_OBJECT]
    } else if rule == &PRUNED {
        vec![
            &serde_gaps::FLATTENED_KEYS_LOST,
            &data_loss::EMPTY_OBJECT,
            &data_loss::NESTED_VALUES_PRUNED,
        ]
    } else {
        Vec::new()
    }
}

/// Where a rule of `data-loss` says it too, that finding stays, and gains the witness.
pub fn merge(findings: Vec<Finding>) -> Vec<Finding> {
    let (tried, mut known): (Vec<_>, Vec<_>) =
        findings.into_iter().partition(|finding| finding.rule.group == Group::RoundTrip);
    let mut new = Vec::new();
    for finding in tried {
        let (rules, path) =
            (static_counterparts(finding.rule), finding.path.clone().unwrap_or_default());
        let says_it = |other: &&mut Finding| {
            // A map's fault shows at its keys.
            let is_there = other.path.as_ref().is_some_and(|own| {
                *own == path || (path.starts_with(own) && path.last_field().is_none())
            });
            rules.contains(&other.rule)
                && (&other.crd, &other.version) == (&finding.crd, &finding.version)
                && is_there
        };
        match known.iter_mut().find(says_it) {
            Some(earlier) => {
                earlier.severity = earlier.severity.min(finding.severity);
                earlier.witness = earlier.witness.take().or(finding.witness);
            }
            None => new.push(finding),
        }
    }
    known.extend(new);
    known
}

/// An object that the new operator cannot read is told once, as the break of the upgrade.
pub fn drop_warnings_behind_breaks(findings: &mut Vec<Triaged>) {
    let place = |own: &Triaged| (own.crd.clone(), own.version.clone(), own.path.clone());
    let is_a_break =
        |own: &&Triaged| own.rule == &UPGRADE_UNREADABLE && own.is_unwaived(Severity::Error);
    let broken = HashSet::<_>::from_iter(findings.iter().filter(is_a_break).map(place));
    findings.retain(|own| own.rule != &UNREADABLE || !broken.contains(&place(own)));
}

/// What a failing conversion leaves untried is news only once that failure no longer fails the check.
pub fn drop_gaps_behind_errors(findings: &mut Vec<Triaged>) {
    let is_a_failure = |finding: &&Triaged| {
        [&conversion::FAILS, &conversion::STORED_NOT_CONVERTED].contains(&finding.rule)
            && finding.is_unwaived(Severity::Error)
    };
    let failing =
        HashSet::<_>::from_iter(findings.iter().filter(is_a_failure).map(|own| own.crd.clone()));
    findings.retain(|own| {
        own.key.as_deref() != Some(conversion::CUT_SHORT) || !failing.contains(&own.crd)
    });
}
