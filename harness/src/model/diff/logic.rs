//! Junctors, read as logic over which fields are present and what their values satisfy.

use std::collections::HashMap;

use super::{
    Refused,
    junctors::{flatten, only_junctors},
    keywords, values,
};
use crate::model::{
    crd::{FieldPath, Schema},
    object,
};

/// Each assignment that is tried takes a step for each atom.
const MAX_STEPS: usize = 400_000;

/// Who satisfies `old` and then, once `new` has defaulted them, fails `goal`.
pub(super) fn counterexample(old: &Schema, new: &Schema, goal: &Schema) -> Option<Refused> {
    if let Some(mut values) = values::finite_values(old) {
        values.retain(|value| !object::check_value(value, goal).is_empty());
        return if values.is_empty() { None } else { Some(Refused::Values(values)) };
    }
    let mut logic = Logic { old, new, atoms: Vec::new(), steps: 0, positions: HashMap::new() };
    let admitted = logic.formula(&only_junctors(old), &FieldPath::root(), Time::Before);
    let wanted = logic.formula(goal, &FieldPath::root(), Time::After);

    let mut question = Vec::new();
    for name in old.properties.keys() {
        // Objects with a removed field have that change; here they would only repeat it.
        if new.member(name).is_none() && new.undeclared().is_none() && !old.requires(name) {
            question.push(logic.present(FieldPath::root().field(name), Time::Before).negated());
        }
    }
    question.extend([admitted, wanted.negated()]);

    let mut assignment = Vec::new();
    if !logic.is_satisfiable(&Formula::All(question), &mut assignment) {
        return None;
    }
    let assigned = || logic.atoms.iter().zip(&assignment);
    if logic.steps > MAX_STEPS || assigned().any(|(atom, _)| atom.keywords.is_some()) {
        return Some(Refused::Unproven);
    }
    let present = assigned().filter(|(_, is_true)| **is_true);
    Some(Refused::Combination(present.map(|(atom, _)| atom.subject.clone()).collect()))
}

/// Before or after the upgrade, which fills in the new defaults.
#[derive(Clone, Copy, PartialEq)]
enum Time {
    Before,
    After,
}

enum Formula {
    Atom(usize),
    Not(Box<Formula>),
    All(Vec<Formula>),
    Any(Vec<Formula>),
    ExactlyOne(Vec<Formula>),
}

const TRUE: Formula = Formula::All(Vec::new());
const FALSE: Formula = Formula::Any(Vec::new());

impl Formula {
    fn negated(self) -> Self {
        Self::Not(Box::new(self))
    }

    /// `None` while it depends on an atom that is not yet assigned.
    fn value(&self, assignment: &[bool]) -> Option<bool> {
        let (parts, wanted) = match self {
            Self::Atom(index) => return assignment.get(*index).copied(),
            Self::Not(inner) => return inner.value(assignment).map(|value| !value),
            Self::All(parts) => (parts, parts.len()..=parts.len()),
            Self::Any(parts) => (parts, 1..=usize::MAX),
            Self::ExactlyOne(parts) => (parts, 1..=1),
        };
        // How many parts are true for sure, and how many may yet be.
        let (mut fewest, mut most) = (0, 0);
        for value in parts.iter().map(|part| part.value(assignment)) {
            fewest += usize::from(value == Some(true));
            most += usize::from(value != Some(false));
        }
        if wanted.contains(&fewest) && wanted.contains(&most) {
            Some(true)
        } else if most < *wanted.start() || fewest > *wanted.end() {
            Some(false)
        } else {
            None
        }
    }
}

/// That a field is present, or with `keywords`, that its value satisfies them.
#[derive(PartialEq)]
struct Atom {
    subject: FieldPath,
    keywords: Option<Schema>,
}

struct Logic<'a> {
    old: &'a Schema,
    new: &'a Schema,
    atoms: Vec<Atom>,
    /// Those of the atoms about each subject.
    positions: HashMap<FieldPath, Vec<usize>>,
    steps: usize,
}

impl Logic<'_> {
    fn formula(&mut self, branch: &Schema, subject: &FieldPath, time: Time) -> Formula {
        let mut each = |branches: &[Schema]| {
            branches.iter().map(|branch| self.formula(branch, subject, time)).collect::<Vec<_>>()
        };
        let mut parts = each(&branch.all_of);
        if !branch.any_of.is_empty() {
            parts.push(Formula::Any(each(&branch.any_of)));
        }
        if !branch.one_of.is_empty() {
            parts.push(Formula::ExactlyOne(each(&branch.one_of)));
        }
        if let Some(not) = &branch.not {
            parts.push(self.formula(not, subject, time).negated());
        }
        for name in &branch.required {
            parts.push(self.present(subject.field(name), time));
        }
        for (name, field) in &branch.properties {
            let absent = self.present(subject.field(name), time).negated();
            parts.push(Formula::Any(vec![absent, self.formula(field, &subject.field(name), time)]));
        }

        let keywords = Schema {
            properties: Default::default(),
            defaulted: Vec::new(),
            required: Default::default(),
            ..without_junctors(branch)
        };
        if keywords != Schema::default() {
            let new_default = self.new.at(subject).and_then(|field| field.default.as_ref());
            parts.push(match (self.old.at(subject), new_default) {
                (None, Some(default)) if object::check_value(default, &keywords).is_empty() => TRUE,
                (None, Some(_)) => FALSE,
                _ => self.atom(Atom { subject: subject.clone(), keywords: Some(keywords) }),
            });
        }
        Formula::All(parts)
    }

    fn present(&mut self, field: FieldPath, time: Time) -> Formula {
        let has_default = |root: &Schema| root.at(&field).is_some_and(|own| own.default.is_some());
        let parent = field.parent().and_then(|parent| self.old.at(&parent));
        let is_required =
            parent.is_some_and(|parent| parent.requires(field.last_field().unwrap_or_default()));
        if is_required || has_default(self.old) || (time == Time::After && has_default(self.new)) {
            TRUE
        } else if self.old.at(&field).is_none()
            && parent.is_some_and(|parent| parent.undeclared().is_none())
        {
            FALSE
        } else {
            self.atom(Atom { subject: field, keywords: None })
        }
    }

    fn atom(&mut self, atom: Atom) -> Formula {
        let known = self.positions.entry(atom.subject.clone()).or_default();
        Formula::Atom(
            known.iter().copied().find(|position| self.atoms[*position] == atom).unwrap_or_else(
                || {
                    known.push(self.atoms.len());
                    self.atoms.push(atom);
                    self.atoms.len() - 1
                },
            ),
        )
    }

    /// Giving up counts as satisfiable, so that nothing is called safe without a proof.
    fn is_satisfiable(&mut self, formula: &Formula, assignment: &mut Vec<bool>) -> bool {
        self.steps += 1 + self.atoms.len();
        if self.steps > MAX_STEPS {
            return true;
        }
        if formula.value(assignment) == Some(false) || !self.is_consistent(assignment) {
            return false;
        }
        if assignment.len() == self.atoms.len() {
            return true;
        }
        for value in [false, true] {
            assignment.push(value);
            if self.is_satisfiable(formula, assignment) {
                return true;
            }
            assignment.pop();
        }
        false
    }

    /// Whether some value can satisfy and fail, as assigned, the keywords about the last atom's
    /// subject.
    fn is_consistent(&self, assignment: &[bool]) -> bool {
        let assigned = || self.atoms.iter().zip(assignment);
        let Some((Atom { subject, keywords: Some(_) }, _)) = assigned().next_back() else {
            return true;
        };
        let about_it = |wanted: bool| {
            assigned()
                .filter(move |(atom, value)| atom.subject == *subject && **value == wanted)
                .filter_map(|(atom, _)| atom.keywords.as_ref())
        };
        let base = without_junctors(self.old.at(subject).unwrap_or(Schema::anything()));
        let combined = Schema { all_of: about_it(true).cloned().collect(), ..base };
        let satisfied = flatten(&combined);
        if let Some(values) = values::finite_values(&satisfied) {
            return values.iter().any(|value| {
                about_it(false).all(|failed| !object::check_value(value, failed).is_empty())
            });
        }
        let is_empty = satisfied.length.least() > satisfied.length.most()
            || satisfied
                .minimum
                .zip(satisfied.maximum)
                .is_some_and(|(low, high)| low.value > high.value);
        let satisfied = without_junctors(&satisfied);
        !is_empty
            && !about_it(false)
                .any(|failed| failed.items.is_none() && keywords::is_within(&satisfied, failed))
    }
}

fn without_junctors(schema: &Schema) -> Schema {
    Schema {
        all_of: Vec::new(),
        any_of: Vec::new(),
        one_of: Vec::new(),
        not: None,
        ..schema.clone()
    }
}
