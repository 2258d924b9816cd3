//! Backs breaks with objects that anyone can try on a cluster.

use serde_json::Value;

use super::{UNPROVEN, cel_rules, fields, junctors, presence, values, versions};
use crate::{
    diagnostic::{Finding, Rule, Severity, Witness},
    model::{
        crd::{Crd, FieldPath, Schema, Step},
        object::{Cause, Change, ChangeKind, Fate, Violation, find_witness},
    },
    support::{prose, threads},
};

/// A search takes time in step with the fields of an object, so a CRD gets this many, divided by those of its widest.
const SEARCH_BUDGET: usize = 100_000;

pub fn attach(findings: &mut [Finding], old: &Crd, new: &Crd) {
    let breaks = findings.iter_mut().filter(|finding| finding.severity == Severity::Error);
    let widest = old
        .versions
        .iter()
        .chain(&new.versions)
        .map(|version| widest(&version.schema))
        .fold(1, usize::max);
    let breaks: Vec<_> = breaks.take(SEARCH_BUDGET / widest).collect();
    let witnesses = threads::map(&breaks, |finding| search(finding, old, new));
    for (finding, witness) in breaks.into_iter().zip(witnesses) {
        if witness.is_some() && finding.harm.as_deref() == Some(UNPROVEN) {
            finding.harm("objects like the witness are refused");
        }
        finding.witness = witness;
    }
}

fn widest(schema: &Schema) -> usize {
    let below = schema
        .properties
        .values()
        .map(Box::as_ref)
        .chain(schema.items.as_deref())
        .chain(schema.values());
    below.map(widest).fold(schema.properties.len(), usize::max)
}

fn search(finding: &Finding, old: &Crd, new: &Crd) -> Option<Witness> {
    let (path, own) = (finding.path.as_ref()?, old.version(finding.version.as_deref()?)?);
    // An object cannot be sent in a version that is not served, but it is stored through one that is.
    let mut versions = old
        .versions
        .iter()
        .filter(|version| version.served && (!own.served || version.name == own.name));
    let (object, (excerpt, fate)) = versions.find_map(|version| {
        find_witness(old, new, version, path, |object, fate| evidence(finding, path, object, fate))
    })?;
    Some(Witness { object, excerpt, fate })
}

/// The rules whose harm is a value that is lost or altered.
static SHOWN_BY_A_CHANGE: [&Rule; 8] = [
    &fields::FIELD_REMOVED,
    &fields::UNKNOWN_FIELDS_PRUNED,
    &fields::EMBEDDED_RESOURCE_CHANGED,
    &presence::DEFAULT_ADDED,
    &presence::DEFAULT_CHANGED,
    &presence::NULLABLE_CHANGED,
    &versions::STORAGE_CHANGED,
    &versions::SUBRESOURCE_CHANGED,
];

/// The refusals that show each rule's harm. A keyword inside `allOf` fails as that junctor.
static SHOWN_BY_A_REFUSAL: [(&Rule, &[Cause]); 14] = [
    (&values::TYPE_CHANGED, &[Cause::Type]),
    (&values::ENUM_NARROWED, &[Cause::Enum, Cause::Junctor]),
    (&values::BOUND_TIGHTENED, &[Cause::Bound, Cause::Junctor]),
    (&values::PATTERN_NARROWED, &[Cause::Pattern, Cause::Junctor]),
    (&values::FORMAT_NARROWED, &[Cause::Format, Cause::Junctor]),
    (&presence::REQUIRED_ADDED, &[Cause::Required, Cause::Junctor]),
    (&presence::DEFAULT_CHANGED, &[Cause::Required]),
    (&presence::NULLABLE_CHANGED, &[Cause::Type, Cause::Enum, Cause::Required]),
    (&junctors::JUNCTOR_NARROWED, &[Cause::Junctor]),
    (&cel_rules::CEL_RULE_ADDED, &[Cause::Rule]),
    (&fields::UNKNOWN_FIELDS_PRUNED, &[Cause::Type]),
    (&fields::MERGE_CHANGED, &[Cause::Duplicate]),
    (&fields::EMBEDDED_RESOURCE_CHANGED, &[Cause::Resource]),
    (&versions::SUBRESOURCE_CHANGED, &[Cause::Resource]),
];

/// The part of the object that shows this finding's harm, and what happens to it.
fn evidence(
    finding: &Finding,
    path: &FieldPath,
    object: &Value,
    fate: &Fate,
) -> Option<(String, String)> {
    let is_its_change = |change: &&Change| {
        SHOWN_BY_A_CHANGE.contains(&finding.rule)
            && change.path.starts_with(path)
            && !change.is_only_null_against_absent()
    };
    let causes = SHOWN_BY_A_REFUSAL
        .iter()
        .find(|(rule, _)| *rule == finding.rule)
        .map_or(&[][..], |(_, causes)| causes);
    let is_its_violation = |violation: &&Violation| {
        let (is_at_or_below, is_at_or_above) =
            (violation.path.starts_with(path), path.starts_with(&violation.path));
        causes.contains(&violation.cause)
            && match violation.cause {
                Cause::Rule => {
                    is_at_or_below && is_at_or_above && names_the_same_rule(finding, violation)
                }
                Cause::Junctor | Cause::Bound => is_at_or_above || is_at_or_below,
                _ => is_at_or_below,
            }
    };
    if let Some(change) = fate.changes.iter().find(is_its_change) {
        let after = change
            .after
            .as_ref()
            .map_or("nothing".to_owned(), |value| format!("`{}`", prose::value(value)));
        let fate = match change.kind {
            ChangeKind::Lost => "loses the value".to_owned(),
            ChangeKind::Altered => format!("reads as {after}"),
            ChangeKind::AlteredOnCreate => format!("gets {after} when it is created again"),
        };
        return Some((excerpt(object, &change.path), fate));
    }
    let blocks_updates =
        fate.on_label_edit.iter().filter(|violation| !violation.forgiven).find(is_its_violation);
    let violation = blocks_updates.or_else(|| fate.on_create.iter().find(is_its_violation))?;
    let fate = if blocks_updates.is_some() {
        "can no longer be updated"
    } else {
        "can no longer be created"
    };
    Some((excerpt(object, &violation.path), fate.to_owned()))
}

fn names_the_same_rule(finding: &Finding, violation: &Violation) -> bool {
    violation.detail.split('`').nth(1).is_some_and(|rule| finding.what.contains(rule))
}

fn excerpt(object: &Value, path: &FieldPath) -> String {
    let value = path.steps().iter().try_fold(object, |value, step| match step {
        Step::Field(name) | Step::Key(name) => value.get(name),
        Step::Index(index) => value.get(index),
        Step::Items | Step::Values => None,
    });
    match value {
        Some(value) if path.is_root() => format!("with `spec: {}`", prose::value(&value["spec"])),
        Some(value) => format!("with `{path}: {}`", prose::value(value)),
        None => format!("without `{path}`"),
    }
}
