//! The Rust types behind today's CRDs, which can be asked to read an object.

use std::collections::HashMap;

use serde_json::Value;

use crate::{
    gather::{Running, source::Watch},
    inventory::Inventory,
    model::{
        conversion::Types,
        crd::{Crd, FieldPath, Version},
        round_trip::{self, Failure},
    },
};

/// The default has no types, as for CRDs that come from files.
#[derive(Default)]
pub struct Operator {
    /// By CRD and version.
    serde: HashMap<(String, String), Running>,
    watches: HashMap<String, Watch>,
}

impl Operator {
    pub fn of(inventory: &Inventory) -> Self {
        let mut operator = Self::default();
        for resource in inventory.finished() {
            let name = &resource.crd.name;
            operator.watches.extend(resource.watch().map(|watch| (name.clone(), watch)));
            for rust in &resource.types {
                let Some(Ok(endpoint)) = rust.serde else { continue };
                for version in &rust.versions {
                    operator.serde.insert((name.clone(), version.clone()), endpoint.lazily());
                }
            }
        }
        operator
    }

    /// `None` if no Rust type is known to read the CRD.
    pub fn watch(&self, crd: &Crd) -> Option<Watch> {
        self.watches.get(&crd.name).copied()
    }

    pub fn types_of<'a>(&'a mut self, crd: &'a Crd) -> impl Types + 'a {
        TypesOf { operator: self, crd }
    }

    /// Looks only within `place` of the object. `None` also where no type is at hand.
    pub fn cannot_read(
        &mut self,
        crd: &Crd,
        version: &str,
        object: &Value,
        place: &FieldPath,
    ) -> Option<Failure> {
        let serde = self.serde.get_mut(&(crd.name.clone(), version.to_owned()))?;
        round_trip::unreadable(serde, object, place)
    }
}

struct TypesOf<'a> {
    operator: &'a mut Operator,
    crd: &'a Crd,
}

impl Types for TypesOf<'_> {
    fn rewrite(&mut self, version: &Version, object: &Value) -> Option<Value> {
        let serde = self.operator.serde.get_mut(&(self.crd.name.clone(), version.name.clone()))?;
        round_trip::read(serde, object).ok()
    }

    fn cannot_read(&mut self, version: &Version, object: &Value) -> Option<Failure> {
        self.operator.cannot_read(self.crd, &version.name, object, FieldPath::ROOT)
    }
}
