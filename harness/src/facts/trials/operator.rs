//! The Rust types behind today's CRDs, which can be asked to read an object.

use std::collections::HashMap;

use serde_json::Value;

use crate::{
    gather::{Running, source::Watch},
    inventory::Inventory,
    model::{
        crd::{Crd, FieldPath},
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
