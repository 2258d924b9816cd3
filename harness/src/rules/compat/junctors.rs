//! `allOf`, `anyOf`, `oneOf` and `not`, read as logic over which fields are present and what their values satisfy.

use std::borrow::Cow;

use serde_json::Value;

use super::{
    Pair, UNPROVEN, fields,
    values::{self, VALIDATION_LOST, WIDENED},
};
use crate::{
    diagnostic::{Findings, rules},
    model::{
        crd::{Bound, Extent, FieldPath, Schema},
        object,
    },
    support::prose::code_list,
};

rules! { Compat;
    JUNCTOR_NARROWED "junctor-narrowed" Error {
        "`oneOf`, `anyOf`, `allOf` or `not` refuses what was admitted",
        "Manifests with such a combination are refused, and so is any edit of the stored object that holds it.",
        "keep the old alternatives beside the new ones, and give no new variant a default",
    }
}

const MAX_ASSIGNMENTS: usize = 20_000;

pub fn compare(Pair { old, new, path }: &Pair, out: &mut Findings) {
    if old.branches().chain(new.branches()).next().is_none() {
        return;
    }
    let what = match (describe(old), describe(new)) {
        _ if is_same(old, new) => None,
        (Some(was), Some(now)) if was == now => Some(format!("the branches of {now} changed")),
        (Some(was), Some(now)) => Some(format!("{was} became {now}")),
        (None, now) => now.map(|now| format!("{now} was added")),
        (was, None) => was.map(|was| format!("{was} was removed")),
    };
    let is_filled_in = |(name, field): (&String, &Schema)| {
        field.default.is_some() && !old.properties.contains_key(name)
    };
    if what.is_none() && !new.fields().any(is_filled_in) {
        return;
    }
    match (counterexample(old, new, &only_junctors(new)), what) {
        (Some(harm), what) => {
            _ = out
                .add(
                    &JUNCTOR_NARROWED,
                    path,
                    what.unwrap_or("a new default meets its junctors".into()),
                )
                .harm(harm)
        }
        (None, Some(what))
            if new.branches().next().is_none()
                && counterexample(new, new, &only_junctors(old)).is_some() =>
        {
            out.add(&VALIDATION_LOST, path, what).harm("the server no longer checks this");
        }
        (None, Some(what)) => _ = out.add(&WIDENED, path, what),
        (None, None) => {}
    }
}

/// Whether the junctors of `schema` make every value satisfy `goal`.
pub fn implies(schema: &Schema, goal: &Schema) -> bool {
    schema.branches().next().is_some() && counterexample(schema, schema, goal).is_none()
}

pub fn always_has(object: &Schema, field: &str) -> bool {
    implies(object, &Schema { required: vec![field.to_owned()], ..Schema::default() })
}

pub fn needs_a_field(object: &Schema) -> bool {
    [&object.one_of, &object.any_of]
        .iter()
        .any(|all| !all.is_empty() && all.iter().all(|branch| !branch.required.is_empty()))
}

/// Moves what `allOf` says about a node into the node's own keywords, where they can hold it.
pub fn flatten(schema: &Schema) -> Cow<'_, Schema> {
    if schema.all_of.is_empty() {
        return Cow::Borrowed(schema);
    }
    let mut flat = Schema { all_of: Vec::new(), ..schema.clone() };
    for branch in &schema.all_of {
        let mut rest = flatten(branch).into_owned();
        absorb(&mut flat, &mut rest);
        flat.all_of.extend((rest != Schema::default()).then_some(rest));
    }
    Cow::Owned(flat)
}

/// Takes from `branch` whatever `node` can say itself.
fn absorb(node: &mut Schema, branch: &mut Schema) {
    let tighter = |own: Option<Bound>, other: Option<Bound>, inwards: f64| {
        own.into_iter().chain(other).max_by(|a, b| {
            (a.value * inwards).total_cmp(&(b.value * inwards)).then(a.exclusive.cmp(&b.exclusive))
        })
    };
    node.minimum = tighter(node.minimum, branch.minimum.take(), 1.0);
    node.maximum = tighter(node.maximum, branch.maximum.take(), -1.0);
    for (own, other) in [
        (&mut node.length, &mut branch.length),
        (&mut node.item_count, &mut branch.item_count),
        (&mut node.property_count, &mut branch.property_count),
    ] {
        *own = Extent {
            min: own.min.max(other.min.take()),
            max: own.max.into_iter().chain(other.max.take()).min(),
        };
    }
    node.required.append(&mut branch.required);
    node.required.sort();
    node.required.dedup();
    if node.choices.is_empty() {
        node.choices = std::mem::take(&mut branch.choices);
    }
    node.pattern = node.pattern.take().or_else(|| branch.pattern.take());
    node.multiple_of = node.multiple_of.or_else(|| branch.multiple_of.take());
    node.format = node.format.take().or_else(|| branch.format.take());
    for (name, field) in &mut node.properties {
        field.all_of.extend(branch.properties.remove(name).map(|field| *field));
    }
    if let Some(items) = &mut node.items {
        items.all_of.extend(branch.items.take().map(|items| *items));
    }
}

fn is_same(old: &Schema, new: &Schema) -> bool {
    (&old.all_of, &old.any_of, &old.one_of, &old.not)
        == (&new.all_of, &new.any_of, &new.one_of, &new.not)
}

fn only_junctors(schema: &Schema) -> Schema {
    let Schema { all_of, any_of, one_of, not, .. } = schema;
    Schema {
        all_of: all_of.clone(),
        any_of: any_of.clone(),
        one_of: one_of.clone(),
        not: not.clone(),
        ..Schema::default()
    }
}

fn describe(schema: &Schema) -> Option<String> {
    let not = schema.not.as_deref().map_or(&[][..], std::slice::from_ref);
    let junctors = [
        ("allOf", &schema.all_of[..]),
        ("anyOf", &schema.any_of),
        ("oneOf", &schema.one_of),
        ("not", not),
    ];
    let told =
        junctors.iter().filter(|(_, branches)| !branches.is_empty()).map(|(name, branches)| {
            let names_all = branches
                .iter()
                .all(|branch| !branch.required.is_empty() || !branch.choices.is_empty());
            let named = branches.iter().flat_map(|branch| {
                branch.required.iter().cloned().chain(branch.choices.iter().map(Value::to_string))
            });
            match named.collect::<Vec<_>>() {
                _ if !names_all => format!("`{name}`"),
                named => format!("`{name}` ({})", code_list(named)),
            }
        });
    Some(told.collect::<Vec<_>>().join(" and ")).filter(|told| !told.is_empty())
}

/// Who satisfies `old` and then, once `new` has defaulted them, fails `goal`.
fn counterexample(old: &Schema, new: &Schema, goal: &Schema) -> Option<String> {
    if let Some(mut values) = values::finite_values(old) {
        values.retain(|value| !object::check_value(value, None, goal).is_empty());
        return (!values.is_empty())
            .then(|| format!("objects with {} are refused", code_list(values)));
    }
    let mut logic = Logic { old, new, atoms: Vec::new(), assignments: 0 };
    let admitted = logic.formula(&only_junctors(old), &FieldPath::root(), false);
    let wanted = logic.formula(goal, &FieldPath::root(), true);
    // Objects with a removed field have that finding; here they would only repeat it.
    let removed = old
        .properties
        .keys()
        .filter(|name| new.member(name).is_none() && fields::undeclared(new).is_none());
    let optional = removed
        .filter(|name| !old.requires(name))
        .map(|name| Formula::Not(Box::new(logic.present(FieldPath::root().field(name), false))));
    let question =
        Formula::All(optional.chain([admitted, Formula::Not(Box::new(wanted))]).collect());
    let mut assignment = Vec::new();
    if !logic.is_satisfiable(&question, &mut assignment) {
        return None;
    }
    let atoms = || logic.atoms.iter().zip(&assignment);
    if logic.assignments > MAX_ASSIGNMENTS || atoms().any(|(atom, _)| atom.keywords.is_some()) {
        return Some(UNPROVEN.into());
    }
    let present: Vec<_> =
        atoms().filter(|(_, is_true)| **is_true).map(|(atom, _)| &atom.subject).collect();
    Some(match present.is_empty() {
        true => "objects that set none of these fields are refused".into(),
        false => format!("objects that set {} are refused", code_list(present)),
    })
}

enum Formula {
    Atom(usize),
    Not(Box<Formula>),
    All(Vec<Formula>),
    Any(Vec<Formula>),
    ExactlyOne(Vec<Formula>),
}

impl Formula {
    /// `None` while it depends on an atom that is not yet assigned.
    fn value(&self, assignment: &[bool]) -> Option<bool> {
        let tally = |parts: &[Self]| {
            let values = parts.iter().map(|part| part.value(assignment));
            values.fold((0, 0), |(sure, open), value| {
                (sure + usize::from(value == Some(true)), open + usize::from(value.is_none()))
            })
        };
        match self {
            Self::Atom(index) => assignment.get(*index).copied(),
            Self::Not(inner) => inner.value(assignment).map(|value| !value),
            Self::All(parts) => Some(tally(parts)).and_then(|(sure, open)| {
                (open == 0 || sure + open < parts.len()).then_some(sure == parts.len())
            }),
            Self::Any(parts) => Some(tally(parts))
                .and_then(|(sure, open)| (open == 0 || sure > 0).then_some(sure > 0)),
            Self::ExactlyOne(parts) => Some(tally(parts))
                .and_then(|(sure, open)| (open == 0 || sure > 1).then_some(sure == 1)),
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
    assignments: usize,
}

impl Logic<'_> {
    fn formula(&mut self, branch: &Schema, subject: &FieldPath, after_upgrade: bool) -> Formula {
        let mut each = |branches: &[Schema]| {
            branches.iter().map(|it| self.formula(it, subject, after_upgrade)).collect::<Vec<_>>()
        };
        let mut parts = each(&branch.all_of);
        parts.extend((!branch.any_of.is_empty()).then(|| Formula::Any(each(&branch.any_of))));
        parts
            .extend((!branch.one_of.is_empty()).then(|| Formula::ExactlyOne(each(&branch.one_of))));
        parts.extend(
            branch
                .not
                .as_deref()
                .map(|not| Formula::Not(Box::new(self.formula(not, subject, after_upgrade)))),
        );
        parts.extend(
            branch.required.iter().map(|name| self.present(subject.field(name), after_upgrade)),
        );
        for (name, field) in &branch.properties {
            let absent = Formula::Not(Box::new(self.present(subject.field(name), after_upgrade)));
            parts.push(Formula::Any(vec![
                absent,
                self.formula(field, &subject.field(name), after_upgrade),
            ]));
        }
        let mut keywords = Schema {
            properties: Default::default(),
            required: Vec::new(),
            ..without_junctors(branch)
        };
        if keywords != Schema::default() {
            parts.push(
                match (
                    self.old.at(subject),
                    self.new.at(subject).and_then(|field| field.default.as_ref()),
                ) {
                    (None, Some(default)) => {
                        constant(object::check_value(default, None, &keywords).is_empty())
                    }
                    _ => self.atom(Atom {
                        subject: subject.clone(),
                        keywords: Some(std::mem::take(&mut keywords)),
                    }),
                },
            );
        }
        Formula::All(parts)
    }

    fn present(&mut self, field: FieldPath, after_upgrade: bool) -> Formula {
        let has_default = |root: &Schema| root.at(&field).is_some_and(|own| own.default.is_some());
        let parent = field.parent().and_then(|parent| self.old.at(&parent));
        let is_required =
            parent.is_some_and(|parent| parent.requires(field.last_field().unwrap_or_default()));
        if is_required || has_default(self.old) || (after_upgrade && has_default(self.new)) {
            constant(true)
        } else if self.old.at(&field).is_none()
            && parent.is_some_and(|parent| fields::undeclared(parent).is_none())
        {
            constant(false)
        } else {
            self.atom(Atom { subject: field, keywords: None })
        }
    }

    fn atom(&mut self, atom: Atom) -> Formula {
        Formula::Atom(self.atoms.iter().position(|known| *known == atom).unwrap_or_else(|| {
            self.atoms.push(atom);
            self.atoms.len() - 1
        }))
    }

    /// Giving up counts as satisfiable, so that nothing is called safe without a proof.
    fn is_satisfiable(&mut self, formula: &Formula, assignment: &mut Vec<bool>) -> bool {
        self.assignments += 1;
        if self.assignments > MAX_ASSIGNMENTS {
            return true;
        }
        if formula.value(assignment) == Some(false) || !self.is_consistent(assignment) {
            return false;
        }
        assignment.len() == self.atoms.len()
            || [false, true].into_iter().any(|value| {
                assignment.push(value);
                self.is_satisfiable(formula, assignment) || assignment.pop().is_none()
            })
    }

    /// Whether some value can satisfy and fail, as assigned, the keywords about the last atom's subject.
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
        let base = self.old.at(subject).map_or_else(Schema::anything, without_junctors);
        let combined = Schema { all_of: about_it(true).cloned().collect(), ..base };
        let satisfied = flatten(&combined);
        if let Some(values) = values::finite_values(&satisfied) {
            return values.iter().any(|value| {
                about_it(false).all(|failed| !object::check_value(value, None, failed).is_empty())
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
                .any(|failed| failed.items.is_none() && values::is_within(&satisfied, failed))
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

fn constant(value: bool) -> Formula {
    if value { Formula::All(Vec::new()) } else { Formula::Any(Vec::new()) }
}
