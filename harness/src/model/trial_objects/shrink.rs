//! Takes from an object all that a failure does not need.

use serde_json::Value;

use super::Generator;
use crate::model::crd::FieldPath;

pub struct Shrunk {
    pub object: Value,
    /// The innermost places that it has beyond the smallest object.
    pub needed: Vec<FieldPath>,
}

impl Generator<'_> {
    /// Every object that `still_fails` is given is one that the server stores.
    pub fn shrink(&self, mut object: Value, mut still_fails: impl FnMut(&Value) -> bool) -> Shrunk {
        let mut needed = Vec::new();
        self.shrink_below(&FieldPath::root(), &mut object, &mut still_fails, &mut needed);
        Shrunk { object, needed }
    }

    fn shrink_below(
        &self,
        holder: &FieldPath,
        object: &mut Value,
        still_fails: &mut dyn FnMut(&Value) -> bool,
        needed: &mut Vec<FieldPath>,
    ) {
        // From the back, so that the removal of an item moves none that is still to be tried.
        let mut groups = vec![holder.children_in(object)];
        while let Some(mut group) = groups.pop() {
            let mut smaller = object.clone();
            group.iter().rev().for_each(|place| self.simplify(&mut smaller, place));
            if smaller == *object || (self.stored(&smaller).is_some() && still_fails(&smaller)) {
                *object = smaller;
            } else if group.len() > 1 {
                let back = group.split_off(group.len() / 2);
                groups.extend([group, back]);
            }
        }
        for place in holder.children_in(object) {
            let known = needed.len();
            self.shrink_below(&place, object, still_fails, needed);
            if needed.len() == known && self.simplified(object, &place).is_some() {
                needed.push(place);
            }
        }
    }

    /// Takes away each place that the server refuses or that `flaw_in` names, with as little around
    /// it as will do. `None` if nothing is left.
    pub fn cure(
        &self,
        mut object: Value,
        mut flaw_in: impl FnMut(&Value) -> Option<FieldPath>,
    ) -> Option<Value> {
        loop {
            let refused = self.refusals(&object).into_iter().next();
            let culprit = refused.map(|place| self.culprit_within(&place, &object));
            let Some(flaw) = culprit.or_else(|| flaw_in(&object)) else { return Some(object) };
            object = flaw.ancestors().find_map(|place| self.simplified(&object, &place))?;
        }
    }

    /// Where the server refuses or prunes the object.
    fn refusals(&self, object: &Value) -> Vec<FieldPath> {
        let verdict = self.server.admit(object, self.version, None);
        let refused = verdict.violations.into_iter().map(|violation| violation.path);
        refused.chain(verdict.pruned.into_iter().map(|change| change.path)).collect()
    }

    /// A rule refuses the whole value that it stands on, for a part that may be far below.
    fn culprit_within(&self, refused: &FieldPath, object: &Value) -> FieldPath {
        let is_at_fault = |child: &FieldPath| {
            self.simplified(object, child).is_some_and(|own| !self.refusals(&own).contains(refused))
        };
        let mut place = refused.clone();
        while let Some(child) = place.children_in(object).into_iter().rfind(is_at_fault) {
            place = child;
        }
        place
    }

    /// `None` if the place is as simple as can be.
    fn simplified(&self, object: &Value, place: &FieldPath) -> Option<Value> {
        let mut simpler = object.clone();
        self.simplify(&mut simpler, place);
        (simpler != *object).then_some(simpler)
    }

    /// Removes the value, or makes it plain if it must be there.
    fn simplify(&self, object: &mut Value, place: &FieldPath) {
        let root = &self.version.schema;
        let Some(holder) = place.parent() else { return };
        let is_required = match (holder.steps(), place.last_field()) {
            ([], Some("apiVersion" | "kind" | "metadata")) => return,
            ([_], Some("name")) if holder.is_under("metadata") => return,
            ([], Some("spec")) => true,
            (_, name) => root.at(&holder).zip(name).is_some_and(|(own, name)| own.requires(name)),
        };
        self.examples.rest();
        if !is_required {
            place.set(object, None);
        } else if let Some(plain) = root.at(place).and_then(|node| self.examples.first(node)) {
            place.set(object, Some(plain));
        }
    }
}
