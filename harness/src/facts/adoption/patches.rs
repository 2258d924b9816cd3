//! The patch that turns a rendered CRD into the one that is shipped.

use serde_json::Value;

use crate::{
    codec::yaml::{self, edit::as_json},
    inventory::Inventory,
    model::crd::{Crd, FieldPath, known},
    store::manifests::{self, Shipped, respell},
};

/// A JSON Patch that turns a rendered CRD into the one in a shipped file.
#[derive(serde::Serialize)]
pub struct SuggestedPatch {
    pub crd: String,
    pub file: String,
    pub text: String,
}

/// A file that needs more is far likelier to be out of date than to differ on purpose.
const MAX_OPERATIONS: usize = 30;

/// A patch changes a CRD in every file, so it explains a difference only if all of them have it.
pub fn suggest(inventory: &Inventory, review: &manifests::Review) -> Vec<SuggestedPatch> {
    let mut suggestions = Vec::new();
    for resource in inventory.finished() {
        let copies: Vec<_> =
            review.shipped.iter().filter(|copy| copy.crd.name == resource.crd.name).collect();
        let patches: Vec<_> = copies.iter().map(|copy| patch(&resource.crd, copy)).collect();
        if let Some(Value::Array(operations)) = patches.first()
            && review.is_stale(&resource.crd.name)
            && (1..=MAX_OPERATIONS).contains(&operations.len())
            && patches.iter().all(|other| *other == patches[0] && known(other).is_ok())
        {
            suggestions.push(SuggestedPatch {
                crd: resource.crd.name.clone(),
                file: copies[0].file.clone(),
                text: yaml::write(operations),
            });
        }
    }
    suggestions
}

fn patch(rendered: &Crd, copy: &Shipped) -> Value {
    // `labels` and `annotations` of the manifest account for its metadata.
    let left_alone = [&copy.kept[..], &[FieldPath::dotted("metadata")]].concat();
    let shipped = copy.crd.clone().with_parts_of(&rendered.document, &left_alone);
    let mut shipped = serde_yaml::to_value(&shipped.document).unwrap_or_default();
    manifests::order_versions_as_in(rendered, &mut shipped);
    let before = as_json(&serde_yaml::to_value(&rendered.document).unwrap_or_default());
    let after = as_json(&respell::nearest(&before, &shipped));
    serde_json::to_value(json_patch::diff(&before, &after)).unwrap_or_default()
}
