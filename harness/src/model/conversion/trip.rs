//! One object's way through the server: create it, read it in another version, write that back
//! unchanged, and read it again.

use serde_json::Value;

use super::{Breakdown, Bug, Converter, Fault, FaultKind};
use crate::model::{
    crd::{Crd, FieldPath, Schema, Version},
    formats,
    object::{Cause, Change, ChangeKind, decode, differences},
    server::Server,
    trial_objects::in_order_of,
};

#[derive(Clone, Copy)]
pub struct Route<'a> {
    pub server: Server,
    pub crd: &'a Crd,
    pub own: &'a Version,
    pub other: &'a Version,
}

pub struct Trip {
    /// What the other version shows.
    pub shown: Value,
    /// What its own version shows after the write.
    pub back: Value,
    /// Whether the conversion changed the labels or the annotations at any step.
    pub touches_metadata: bool,
}

/// The version that an object could not be converted to, and why.
pub type Stop = (String, Breakdown);

impl<'a> Route<'a> {
    /// From `own` through each other served version, or else through the stored one.
    pub fn all(server: Server, crd: &'a Crd, own: &'a Version) -> Vec<Self> {
        let others = || crd.versions.iter().filter(|other| other.name != own.name);
        let has_served_others = others().any(|other| other.served);
        let through =
            others().filter(|other| if has_served_others { other.served } else { other.storage });
        through.map(|other| Self { server, crd, own, other }).collect()
    }

    pub fn reversed(self) -> Self {
        Self { own: self.other, other: self.own, ..self }
    }

    pub fn follow(&self, converter: &mut Converter, object: &Value) -> Result<Trip, Stop> {
        let stored = self.write(converter, object, self.own)?;
        let shown = self.read(converter, &stored, self.other)?;
        let rewritten = self.write(converter, &shown, self.other)?;
        let back = self.read(converter, &rewritten, self.own)?;
        let touches_metadata = [&stored, &shown, &rewritten, &back]
            .iter()
            .any(|own| own["metadata"] != object["metadata"]);
        Ok(Trip { back: in_order_of(object, &back), shown, touches_metadata })
    }

    /// What the server then reads from storage.
    pub fn write(
        &self,
        converter: &mut Converter,
        object: &Value,
        version: &Version,
    ) -> Result<Value, Stop> {
        let storage = self.crd.storage().unwrap_or(version);
        let converted = self.read(converter, &decode(object, &version.schema), storage)?;
        Ok(decode(&converted, &storage.schema))
    }

    pub fn read(
        &self,
        converter: &mut Converter,
        stored: &Value,
        version: &Version,
    ) -> Result<Value, Stop> {
        converter
            .convert(stored, self.crd, version)
            .map_err(|breakdown| (version.name.clone(), breakdown))
    }

    /// `focus` is blamed for what has no place of its own.
    pub fn faults(
        &self,
        object: &Value,
        focus: &FieldPath,
        outcome: &Result<Trip, Stop>,
    ) -> Vec<Fault> {
        let trip = match outcome {
            Ok(trip) => trip,
            Err((to, breakdown)) => {
                let through = if *to == self.own.name { &self.other.name } else { to };
                return vec![Fault {
                    through: through.clone(),
                    ..self.fault(object, focus, None, FaultKind::Fails(breakdown.clone()))
                }];
            }
        };
        let fault = |at: &FieldPath, kind| self.fault(object, at, Some(trip), kind);
        let mut faults = Vec::new();
        for change in differences(object, &trip.back, &self.own.schema, ChangeKind::Altered) {
            if is_a_loss(&change, self.own.schema.at(&change.path)) {
                let after = change.after.filter(|value| !value.is_null());
                faults.push(fault(&change.path, after.map_or(FaultKind::Loses, FaultKind::Alters)));
            }
        }
        if faults.is_empty() {
            let violations =
                self.server.admit(&trip.shown, self.other, None).violations.into_iter();
            let sure = violations.filter(|violation| violation.cause() != Cause::NotChecked);
            faults.extend(sure.map(|violation| {
                fault(focus, FaultKind::Invalid(violation.path, violation.demand))
            }));
        }
        faults
    }

    pub fn fault(
        &self,
        object: &Value,
        at: &FieldPath,
        trip: Option<&Trip>,
        kind: FaultKind,
    ) -> Fault {
        // A label is lost with all the others.
        let at: FieldPath = at
            .steps()
            .iter()
            .take(if at.is_under("metadata") { 2 } else { usize::MAX })
            .cloned()
            .collect();
        let path = self.own.schema.general_path(&at);
        Fault {
            version: self.own.name.clone(),
            bug: self.bug(&path, &kind),
            path,
            beside: Vec::new(),
            object: object.clone(),
            at,
            through: self.other.name.clone(),
            shown: trip.map(|trip| trip.shown.clone()),
            back: trip.map(|trip| trip.back.clone()),
            kind,
        }
    }

    fn bug(&self, path: &FieldPath, kind: &FaultKind) -> Bug {
        let is_shared = |path: &FieldPath| self.other.schema.at(path).is_some();
        let Some(node) = self.own.schema.at(path) else { return Bug::At(path.clone()) };
        // A value that is another may be its neighbour's.
        if is_shared(path) && !matches!(kind, FaultKind::Alters(_)) {
            return Bug::At(path.clone());
        }
        Bug::Below(path.ancestors().skip(1).find(is_shared).unwrap_or_default(), node.kind)
    }
}

/// A value that the trip only adds is none, nor is another spelling of nothing, of a time or of a
/// float.
fn is_a_loss(Change { before, after, .. }: &Change, node: Option<&Schema>) -> bool {
    let (Some(before), after) = (before, after.as_ref().unwrap_or(&Value::Null)) else {
        return false;
    };
    match (before, after) {
        (Value::Null, _) => false,
        (Value::String(text), Value::Null) => !text.is_empty(),
        (Value::Array(items), Value::Null) => !items.is_empty(),
        // An object that declares no fields is a marker, which says something by being there.
        (Value::Object(fields), Value::Null) => {
            !fields.is_empty()
                || node
                    .is_some_and(|node| node.children().next().is_none() && !node.preserves_unknown)
        }
        (Value::String(was), Value::String(now)) => {
            formats::timestamp(was).is_none_or(|time| Some(time) != formats::timestamp(now))
        }
        (Value::Number(was), Value::Number(now))
            if node.is_some_and(|node| node.format.as_deref() == Some("float")) =>
        {
            was.as_f64().map(|float| float as f32) != now.as_f64().map(|float| float as f32)
        }
        _ => true,
    }
}
