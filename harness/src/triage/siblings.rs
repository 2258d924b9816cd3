//! Finds the shared types behind changes to fields, from the changes alone.
//!
//! An edit to a type shows at each place that embeds it. So the same edit to a field of the same name is
//! taken for one, and fields that change in the same objects are taken for siblings.

use std::{
    collections::{BTreeSet, HashMap, HashSet},
    hash::Hash,
};

use crate::{diagnostic::Finding, model::crd::Step, support::grouping::group};

/// A finding's field, and the object that has it.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Field<'a> {
    pub holder: Holder<'a>,
    /// With the steps to its items or values, as in `ports[*]`.
    pub name: &'a [Step],
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Holder<'a> {
    pub crd: &'a str,
    pub path: &'a [Step],
    pub version: Option<&'a str>,
}

impl<'a> Field<'a> {
    pub fn of(finding: &'a Finding) -> Self {
        let steps = finding.path.as_ref().map_or(&[][..], |path| path.steps());
        let (path, name) = split_off_name(steps);
        let (crd, version) =
            (finding.crd.as_deref().unwrap_or_default(), finding.version.as_deref());
        Self { holder: Holder { crd, path, version }, name }
    }
}

/// The CRD and the path of the object that has the finding's field, in whichever version.
pub fn holder_of(finding: &Finding) -> (&str, &[Step]) {
    let Field { holder, .. } = Field::of(finding);
    (holder.crd, holder.path)
}

pub fn split_off_name(steps: &[Step]) -> (&[Step], &[Step]) {
    steps.split_at(steps.iter().rposition(|step| matches!(step, Step::Field(_))).unwrap_or(0))
}

/// One change to one field. Only changes of one `kind` fold at all, and those that are to be taken for
/// the same also have the same `edit`.
pub struct Candidate<'a, K, E> {
    pub field: Field<'a>,
    pub kind: K,
    pub edit: E,
}

/// The positions of the candidates, in a group for each edit to a type.
pub fn fold<K: Hash + Eq, E: Hash + Eq>(candidates: &[Candidate<K, E>]) -> Vec<Vec<usize>> {
    let types = shared_types(candidates);
    let by_edit =
        candidates.iter().enumerate().map(|(position, Candidate { field, kind, edit })| {
            ((kind, field.name, edit, types.get(&(kind, field.holder))), position)
        });
    let by_holders = group(by_edit).into_iter().map(|((kind, name, ..), positions)| {
        let holders = BTreeSet::from_iter(positions.iter().map(|at| candidates[*at].field.holder));
        // The root has no name, and is no sibling of its fields.
        ((kind, holders, name.is_empty()), positions)
    });
    group(by_holders).into_iter().map(|(_, siblings)| siblings.concat()).collect()
}

/// Several fields that change together at several places are evidence of a type, which a field of one of
/// those names elsewhere is no part of. This gives the holders of each such type a number.
fn shared_types<'a, 'b, K: Hash + Eq, E>(
    candidates: &'b [Candidate<'a, K, E>],
) -> HashMap<(&'b K, Holder<'a>), usize> {
    let names = group(candidates.iter().map(|own| ((&own.kind, own.field.holder), own.field.name)));
    let by_names = names
        .into_iter()
        .map(|((kind, holder), names)| ((kind, BTreeSet::from_iter(names)), holder));
    let mut types = HashMap::new();
    for (number, ((kind, names), holders)) in group(by_names).into_iter().enumerate() {
        let places = HashSet::<_>::from_iter(holders.iter().map(|own| (own.crd, own.path)));
        if names.len() > 1 && places.len() > 1 {
            types.extend(holders.into_iter().map(|holder| ((kind, holder), number)));
        }
    }
    types
}
