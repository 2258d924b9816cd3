//! The objects that trials send to the user's code. The same schema always gives the same ones.
//!
//! They come from both ends. `walk` starts from the smallest object, and changes one value at a
//! time. `fullest` sets everything at once, and `shrink` then finds what a failure needs of that.

mod fullest;
mod order;
mod shrink;
pub mod values;
mod walk;

use serde_json::{Value, json};

pub use fullest::Substitutes;
pub use order::in_order_of;
pub use shrink::Shrunk;
pub use walk::{Probe, Probes};

use crate::model::{
    crd::{Crd, FieldPath, Version},
    object::Examples,
    server::Server,
};

pub struct Generator<'a> {
    pub server: Server,
    pub crd: &'a Crd,
    pub version: &'a Version,
    pub examples: Examples,
}

impl<'a> Generator<'a> {
    /// The samples lend their values where we can make up none.
    pub fn new(server: Server, crd: &'a Crd, version: &'a Version, samples: &[Value]) -> Self {
        Self { server, crd, version, examples: Examples::with_samples(&version.schema, samples) }
    }

    /// It has a `spec` and a name, and no label or annotation, as `kubectl create` leaves it.
    pub fn smallest(&self) -> Option<Value> {
        let schema = &self.version.schema;
        let spec = schema.properties.keys().filter(|name| *name == "spec");
        self.server.complete(self.examples.smallest_with(schema, spec)?, self.crd, self.version)
    }

    /// What the server stores of the object, if it takes all of it.
    pub fn stored(&self, object: &Value) -> Option<Value> {
        let verdict = self.server.admit(object, self.version, None);
        (verdict.violations.is_empty() && verdict.pruned.is_empty()).then_some(verdict.stored)
    }

    /// A stored object with `value` at `path`.
    /// What holds the value is made anew if its other fields are in the way.
    pub fn place(
        &self,
        context: &Value,
        path: &FieldPath,
        mut value: Option<Value>,
    ) -> Option<Value> {
        let mut path = path.clone();
        loop {
            let object = path.set_in(context, value.clone());
            if self.stored(&object).is_some() {
                return Some(object);
            }
            let holder = path.parent().filter(|holder| !holder.is_root())?;
            let node = self.version.schema.at(&holder)?;
            // Only a junctor, a rule or a count can refuse a value for what stands beside it.
            let is_own_fault = value
                .as_ref()
                .zip(node.child(path.steps().last()?))
                .is_some_and(|(value, own)| !self.examples.admits(own, value));
            if is_own_fault {
                return None;
            }
            value = Some(self.examples.around(node, path.steps().last()?, value)?);
            path = holder;
        }
    }
}

/// The object as one that has lived in a cluster for a while.
pub fn with_metadata(object: &Value) -> Value {
    let mut object = object.clone();
    let metadata = json!({
        "labels": { "example.com/label": "a", "tier": "b" },
        "annotations": { "example.com/annotation": "c", "note": "d" },
        "resourceVersion": "7",
    });
    json_patch::merge(&mut object["metadata"], &metadata);
    object
}
