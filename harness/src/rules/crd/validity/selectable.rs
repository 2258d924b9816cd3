//! `selectableFields`, which older releases drop.

use serde_json::Value;

use super::{
    KEY_DROPPED,
    definition::{INVALID_COLUMN, first_repeat},
    resolve,
};
use crate::{
    diagnostic::Findings,
    model::{
        crd::{Type, Version, items_of},
        server::{Feature, Server},
    },
};

const MAX_FIELDS: usize = 8;

pub fn check(server: Server, version: &Version, out: &mut Findings) {
    let fields = &version.selectable_fields;
    if !fields.is_empty() && !server.has(Feature::SelectableFields) {
        let what = format!(
            "`selectableFields` is dropped, since it needs Kubernetes {}",
            Feature::SelectableFields.since()
        );
        out.add_whole(&KEY_DROPPED, what).harm("a list with such a field selector gets 400");
        return;
    }
    let is_scalar = |path: &str| {
        let kind = resolve(path, &version.schema).and_then(|field| field.kind);
        matches!(kind, Some(Type::String | Type::Integer | Type::Boolean))
            && !path.contains('[')
            && !path.starts_with(".metadata.")
    };
    let unfit = fields.iter().filter(|path| !is_scalar(path));
    let unfit = unfit.map(|path| format!("the selectable field `{path}` must be a string, integer or boolean of the schema, outside metadata"));
    let repeated =
        first_repeat(fields).map(|path| format!("the selectable field `{path}` is listed twice"));
    let too_many = (fields.len() > MAX_FIELDS)
        .then(|| format!("there may be at most {MAX_FIELDS} selectable fields"));
    for problem in unfit.chain(repeated).chain(too_many) {
        out.add_whole(&INVALID_COLUMN, problem);
    }
}

/// The server moves what all versions share to the top of the CRD, and needs the fields and their
/// schema at the same level.
pub fn across_versions(
    server: Server,
    versions: &[Value],
    share_their_schema: bool,
    out: &mut Findings,
) {
    let fields: Vec<_> =
        versions.iter().map(|version| items_of(&version["selectableFields"])).collect();
    let share_their_fields = fields.windows(2).all(|pair| pair[0] == pair[1]);
    if !server.has(Feature::SelectableFields)
        || fields.iter().all(|own| own.is_empty())
        || share_their_fields == share_their_schema
    {
        return;
    }
    let (what, help) = if share_their_fields {
        (
            "all versions have the same selectable fields, so they must have the same schema too",
            "give one version another selectable field, or none",
        )
    } else {
        (
            "all versions have the same schema, so they must have the same selectable fields too",
            "give every version the same `#[kube(selectable = ..)]`, or one of them a description of its own",
        )
    };
    out.add_whole(&INVALID_COLUMN, what).help(help);
}
