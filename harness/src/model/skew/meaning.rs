//! Whether two operators take an object for the same thing.
//!
//! What the two write cannot be compared, since one thing has many spellings. So each operator is only
//! compared with itself: one takes two objects for the same, and the other does not.

use serde_json::Value;

use super::{FaultKind, debug_text, handover::Handover};
use crate::model::{
    crd::{FieldPath, Type},
    round_trip::{self, Serde, TypeUnderTest, misfit},
    trial_objects::in_order_of,
};

/// An object that an operator was given, and what it wrote back.
pub struct Reading {
    pub given: Value,
    pub written: Value,
}

/// The readings of one object by the old operator and by the new.
pub type Readings = [Reading; 2];

/// What an operator takes the lack of a field for.
enum Absence {
    /// As with an `Option`, whose meaning serde cannot tell.
    Nothing,
    Value(Value),
    /// A default that we could not spell, with the words that `Debug` has for it.
    Hidden(Vec<String>),
}

pub enum DefaultChange {
    Moved(FaultKind),
    Unproven,
}

impl Reading {
    pub fn of(rust: &mut TypeUnderTest, given: Value) -> Option<Self> {
        Some(Self { written: round_trip::read(rust, &given).ok()?, given })
    }

    pub fn with(&self, rust: &mut TypeUnderTest, place: &FieldPath, value: &Value) -> Option<Self> {
        Self::of(rust, place.set_in(&self.given, Some(value.clone())))
    }

    fn written_at(&self, place: &FieldPath) -> Option<&Value> {
        place.find_in(&self.written).filter(|value| !value.is_null())
    }

    fn debug(&self, rust: &mut TypeUnderTest) -> String {
        rust.debug(&self.given.to_string())
    }

    /// `Debug` shows a field that is read and never written, unless it differs each time anyway.
    fn is_like(&self, rust: &mut TypeUnderTest, other: &Self) -> bool {
        if self.written != in_order_of(&self.written, &other.written) {
            return false;
        }
        let own = self.debug(rust);
        let is_the_same = |debug: String| debug_text::words(&debug) == debug_text::words(&own);
        is_the_same(other.debug(rust)) || !is_the_same(self.debug(rust))
    }

    fn is_the_same_with(&self, rust: &mut TypeUnderTest, place: &FieldPath, value: &Value) -> bool {
        self.with(rust, place, value).is_some_and(|other| self.is_like(rust, &other))
    }

    /// `values` are worth trying for the default.
    fn absence(
        &self,
        rust: &mut TypeUnderTest,
        place: &FieldPath,
        values: &dyn Fn() -> Vec<Value>,
    ) -> Absence {
        let is_an_option = match place.find_in(&self.written) {
            Some(written) => written.is_null(),
            None => {
                self.with(rust, place, &Value::Null).is_some_and(|own| own.written == self.written)
            }
        };
        if is_an_option {
            return Absence::Nothing;
        }
        if let Some(written) =
            self.written_at(place).filter(|own| self.is_the_same_with(rust, place, own))
        {
            return Absence::Value(written.clone());
        }
        let variants = rust.variants(&self.given, place).into_iter().map(Value::from);
        let mut words = None;
        for value in variants.chain(values()) {
            let Some(other) = self.with(rust, place, &value) else { continue };
            if self.is_like(rust, &other) {
                return Absence::Value(value);
            }
            words.get_or_insert_with(|| {
                debug_text::words_beyond(&self.debug(rust), &other.debug(rust))
            });
        }
        let Some(words) = words else { return Absence::Nothing };
        // serde also reads a struct from a list, which is no spelling to give to users.
        let is_a_struct = !rust.names_at(place).fields.is_empty();
        let mut suggested = debug_text::values_behind(&words).into_iter().filter(|_| !is_a_struct);
        suggested
            .find(|own| self.is_the_same_with(rust, place, own))
            .map_or(Absence::Hidden(words), Absence::Value)
    }
}

/// Whether it makes no difference what stands at the place. The readings have several values there.
pub fn ignores<'r>(
    rust: &mut TypeUnderTest,
    place: &FieldPath,
    readings: impl IntoIterator<Item = &'r Reading>,
) -> bool {
    readings
        .into_iter()
        .all(|own| own.written_at(place).is_none() && own.is_the_same_with(rust, place, &misfit()))
}

impl Handover<'_> {
    /// The first of the objects, which differ at the place, that the new operator takes for something else.
    pub fn change_of_values<'r>(
        &mut self,
        place: &FieldPath,
        all: &'r [Readings],
    ) -> Option<(&'r Value, FaultKind)> {
        let value = |[old, _]: &'r Readings| place.find_in(&old.given).filter(|own| !own.is_null());
        let set = Vec::from_iter(all.iter().filter_map(|own| Some((own, value(own)?))));
        let ([first, _], _) = set.first()?;
        if ignores(&mut self.target, place, set.iter().map(|([_, new], _)| new)) {
            return Some((&first.given, FaultKind::Ignored));
        }
        let scalars =
            Vec::from_iter(set.iter().filter(|(_, own)| !own.is_object() && !own.is_array()));
        for (position, (readings @ [old, new], value)) in scalars.iter().enumerate() {
            if let Some(kind) = self.respelling(place, readings, value) {
                return Some((&old.given, kind));
            }
            // `1` and `"1"` may well be one value.
            let earlier =
                scalars[..position].iter().filter(|(_, own)| Type::of(own) == Type::of(value));
            for ([other_old, other_new], other) in earlier {
                if new.is_like(&mut self.target, other_new)
                    && !old.is_like(&mut self.source, other_old)
                {
                    return Some((&old.given, FaultKind::Merged((*other).clone())));
                }
            }
        }
        None
    }

    /// Each operator writes the value as something that the other takes for another value.
    fn respelling(
        &mut self,
        place: &FieldPath,
        [old, new]: &Readings,
        value: &Value,
    ) -> Option<FaultKind> {
        let (was, now) = (old.written_at(place)?, new.written_at(place)?);
        let has_moved = ![value, now].contains(&was)
            && now != value
            && old.is_the_same_with(&mut self.source, place, was)
            && new.is_the_same_with(&mut self.target, place, now)
            && !old.is_the_same_with(&mut self.source, place, now)
            && !new.is_the_same_with(&mut self.target, place, was);
        has_moved.then(|| FaultKind::Moved { was: Some(was.clone()), now: Some(now.clone()) })
    }

    /// For a field that the stored object lacks. `values` are worth trying for its default.
    pub fn change_of_default(
        &mut self,
        place: &FieldPath,
        [old, new]: &Readings,
        values: &dyn Fn() -> Vec<Value>,
    ) -> Option<DefaultChange> {
        if old.written_at(place).is_some_and(|was| new.written_at(place) == Some(was)) {
            return None;
        }
        let was = match old.absence(&mut self.source, place, values) {
            Absence::Nothing => return None,
            Absence::Value(was) if new.is_the_same_with(&mut self.target, place, &was) => {
                return None;
            }
            was => was,
        };
        let now = match place.find_in(&new.given) {
            Some(from_the_schema) => Absence::Value(from_the_schema.clone()),
            None => new.absence(&mut self.target, place, values),
        };
        match (was, now) {
            (_, Absence::Nothing) => None,
            (_, Absence::Value(now)) if old.is_the_same_with(&mut self.source, place, &now) => None,
            (Absence::Hidden(was), Absence::Hidden(now)) => {
                (was != now).then_some(DefaultChange::Unproven)
            }
            (was, now) => {
                Some(DefaultChange::Moved(FaultKind::Moved { was: was.value(), now: now.value() }))
            }
        }
    }
}

impl Absence {
    fn value(self) -> Option<Value> {
        match self {
            Self::Value(value) => Some(value),
            Self::Nothing | Self::Hidden(_) => None,
        }
    }
}
