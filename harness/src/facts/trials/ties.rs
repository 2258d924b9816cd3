//! A CEL rule may tie a field to its neighbours, as in "`decidedBy` is set once a condition says
//! so", and we may find no object that has the field. The trial is then repeated without the rules
//! above that field, which admits more objects than the server would.
//!
//! If the user's code handles all of those, the field is checked. If it does not, the gap stays:
//! an object that the server may refuse is no witness.

use crate::model::crd::{Additional, Crd, FieldPath, Schema, Step};

/// `None` if no rule stands above any of the paths.
pub fn without_rules_above<'a>(
    crd: &Crd,
    paths: impl Iterator<Item = &'a FieldPath>,
) -> Option<Crd> {
    let mut loose = None;
    for path in paths {
        for version in &mut loose.get_or_insert_with(|| crd.clone()).versions {
            remove_rules(&mut version.schema, path.steps());
        }
    }
    loose.filter(|loose| loose.versions != crd.versions)
}

/// `flaws` are the gaps of the repeated trial, and the faults that only it has.
pub fn is_settled(gap: &FieldPath, flaws: &[&FieldPath]) -> bool {
    !flaws.iter().any(|flaw| flaw.starts_with(gap) || gap.starts_with(flaw))
}

fn remove_rules(schema: &mut Schema, steps: &[Step]) {
    let [step, rest @ ..] = steps else { return };
    schema.rules.clear();
    let child = match (step, &mut schema.additional) {
        (Step::Field(name), _) => schema.properties.get_mut(name),
        (Step::Items | Step::Index(_), _) => schema.items.as_mut(),
        (_, Additional::Values(values)) => Some(values),
        _ => None,
    };
    if let Some(child) = child {
        remove_rules(child, rest);
    }
}
