//! The parts of the unknown value, and what the two schemas say about them.

use super::{
    Want,
    facts::{Sort, Term, size_of},
    run::{Eval, Run, Stop, Sym},
};
use crate::model::{
    cel::{types::unescape, value::Val},
    crd::{Bound, FieldPath, Schema, Step, Type},
    object::{RESOURCE_FIELDS, apply_defaults},
};

/// The old rules saw the value under the old schema, and the goal sees it under the new one.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Time {
    Before,
    After,
}

#[derive(Clone)]
pub struct Place<'a> {
    /// `self` or `oldSelf`.
    pub variable: &'static str,
    pub path: FieldPath,
    pub old: &'a Schema,
    pub new: &'a Schema,
    pub time: Time,
    pub role: Role,
}

/// A resource and its metadata have fields that their schema need not declare.
#[derive(Clone, Copy, PartialEq)]
pub enum Role {
    Resource,
    Metadata,
    Plain,
}

impl Role {
    pub fn of(schema: &Schema) -> Self {
        if schema.embedded_resource { Self::Resource } else { Self::Plain }
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Presence {
    Absent,
    Present,
    Null,
}

impl<'a> Place<'a> {
    /// The same before and after.
    pub fn name(&self) -> String {
        format!("{}:{}", self.variable, self.path)
    }

    /// Stands for the whole value, which the new schema may prune, default or type differently.
    pub fn key(&self) -> String {
        let has_changed = self.time == Time::After && !reads_alike(self.old, self.new);
        self.name() + if has_changed { "'" } else { "" }
    }

    pub fn item(&self, index: usize) -> Option<Self> {
        let (old, new) = (self.old.items.as_deref()?, self.new.items.as_deref()?);
        (!old.nullable).then(|| Self {
            path: self.path.then(Step::Index(index)),
            old,
            new,
            role: Role::of(old),
            ..*self
        })
    }

    /// Whether both schemas say that it is an object or a map.
    pub fn has_members(&self) -> bool {
        self.is_plainly(Type::Object)
            && self.old.values().is_some() == self.new.values().is_some()
            && self.old.values().is_none_or(|schema| !schema.nullable)
    }

    pub fn is_plainly(&self, kind: Type) -> bool {
        [self.old, self.new].iter().all(|schema| {
            schema.kind == Some(kind)
                && !schema.int_or_string
                && !schema.has_a_cel_type_of_its_own()
        })
    }
}

fn reads_alike(old: &Schema, new: &Schema) -> bool {
    let facets = |own: &Schema| {
        (
            own.kind,
            own.int_or_string,
            own.nullable,
            own.preserves_unknown,
            own.list_type,
            own.has_a_cel_type_of_its_own().then(|| own.format.clone()),
        )
    };
    let is_kept = |(step, was): (Step, &Schema)| {
        new.child(&step).is_some_and(|now| was.default == now.default && reads_alike(was, now))
    };
    let adds_nothing = |(name, now): (&String, &Schema)| {
        old.field(name).is_some() || (now.default.is_none() && old.undeclared().is_none())
    };
    std::ptr::eq(old, new)
        || (facets(old) == facets(new)
            && old.children().all(is_kept)
            && new.fields().all(adds_nothing))
}

impl<'a> Run<'a> {
    /// `None` if the field or key is absent.
    pub(super) fn member(&mut self, holder: &Place<'a>, field: &str) -> Eval<Option<Sym<'a>>> {
        let is_map = holder.old.values().is_some();
        let name = if is_map { field.to_owned() } else { unescape(field) };
        let may_be_implied = match holder.role {
            Role::Resource => RESOURCE_FIELDS.contains(&name.as_str()),
            Role::Metadata => true,
            Role::Plain => false,
        };
        let old =
            holder
                .old
                .for_key(&name)
                .or((may_be_implied || holder.old.undeclared().is_some())
                    .then_some(Schema::anything()));
        let new = holder.new.for_key(&name).unwrap_or(Schema::anything());
        let place = Place {
            path: holder.path.field(&name),
            old: old.unwrap_or(Schema::anything()),
            new,
            role: match old {
                _ if holder.role == Role::Resource && name == "metadata" => Role::Metadata,
                old => old.map_or(Role::Plain, Role::of),
            },
            ..*holder
        };

        let presence = match old {
            None => Presence::Absent,
            Some(old) => {
                let may_be_left_out = !holder.old.requires(&name) || old.default.is_some();
                let options = [
                    (Presence::Absent, may_be_left_out),
                    (Presence::Present, true),
                    (Presence::Null, old.nullable),
                ];
                let options: Vec<_> = options
                    .into_iter()
                    .filter(|(_, is_possible)| *is_possible)
                    .map(|(own, _)| own)
                    .collect();
                self.facts
                    .decide(format!("has({})", place.name()), &options)
                    .ok_or(Stop::Excluded)?
            }
        };
        let own = if holder.time == Time::Before { place.old } else { new };
        match presence {
            Presence::Present => return Ok(Some(self.enter(place))),
            Presence::Null => self.want(&place, Want::Value(serde_json::Value::Null)),
            Presence::Absent => self.want(&place, Want::Absent),
        }
        let takes_the_default = !is_map && (presence == Presence::Absent || !own.nullable);
        if !takes_the_default {
            return Ok(None);
        }
        Ok(own.default.clone().map(|mut default| {
            apply_defaults(&mut default, own);
            Sym::Constant(Val::from_json(&default, own))
        }))
    }

    /// A place that has a value, and so satisfied its own old rules.
    pub(super) fn enter(&mut self, place: Place<'a>) -> Sym<'a> {
        if self
            .entered
            .iter()
            .all(|known| (known.variable, &known.path) != (place.variable, &place.path))
        {
            self.want(&place, Want::Present);
            self.entered.push(place.clone());
        }
        Sym::At(place)
    }

    pub(super) fn want(&mut self, place: &Place, want: Want) {
        let wants = if place.variable == "self" {
            &mut self.sketch.of_self
        } else {
            &mut self.sketch.of_old_self
        };
        wants.push((place.path.clone(), want));
    }

    /// A scalar as a constant if it has few values, and otherwise as a term with what its schema
    /// says of it.
    pub(super) fn settle(&mut self, sym: Sym<'a>) -> Eval<Sym<'a>> {
        let Sym::At(place) = sym else { return Ok(sym) };
        let (old, key) = (place.old, place.name());
        let is_scalar = [Type::String, Type::Integer, Type::Boolean]
            .into_iter()
            .any(|kind| place.is_plainly(kind));
        if is_scalar && (!old.choices.is_empty() || old.kind == Some(Type::Boolean)) {
            let both = [false.into(), true.into()];
            let value = self
                .facts
                .decide(key, if old.choices.is_empty() { &both } else { &old.choices })
                .filter(|choice| !choice.is_null());
            let value = value.ok_or(Stop::Excluded)?;
            self.want(&place, Want::Value(value.clone()));
            return Ok(Sym::Constant(Val::from_json(&value, old)));
        }
        let is_either = old.int_or_string && place.new.int_or_string;
        let is_text = is_either && self.facts.is(format!("{key} is a string"));
        let is_whole = place.is_plainly(Type::Integer) || (is_either && !is_text);
        if is_text || place.is_plainly(Type::String) {
            let term = Term { key, sort: Sort::Text(old) };
            return Ok(self
                .facts
                .known_text(&term)
                .map(Val::text)
                .map_or(Sym::Term(term), Sym::Constant));
        }
        if is_whole || place.is_plainly(Type::Number) {
            let term = Term { key, sort: if is_whole { Sort::Whole } else { Sort::Real } };
            // For a whole number, the server drops the fraction of a bound.
            let step = |bound: Bound| {
                f64::from(
                    bound.exclusive
                        && bound.value.fract() == 0.0
                        && matches!(term.sort, Sort::Whole),
                )
            };
            self.facts.bound(
                &term,
                old.minimum.map(|bound| bound.value.floor() + step(bound)),
                old.maximum.map(|bound| bound.value.ceil() - step(bound)),
            );
            return Ok(Sym::Term(term));
        }
        if place.is_plainly(Type::Array) || place.has_members() {
            return Ok(Sym::At(place));
        }
        self.unknown(place.key())
    }

    /// Of a list or a map.
    pub(super) fn size(&mut self, place: &Place<'a>) -> Option<Term<'a>> {
        let extent = match place.old.values() {
            None if place.is_plainly(Type::Array) => place.old.item_count,
            Some(_) if place.has_members() => place.old.property_count,
            _ => return None,
        };
        let size = size_of(&place.name());
        self.facts.bound(&size, Some(extent.least() as f64), extent.max.map(|max| max as f64));
        Some(size)
    }
}
