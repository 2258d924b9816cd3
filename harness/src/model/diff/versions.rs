//! Changes to the versions: which are served and stored, their subresources and their schemas.

use std::collections::HashSet;

use serde_json::Value;

use super::{
    CrdChange, CrdEdit, Exposure, Setting, Stored, changes, definition::changed_keys, is_within,
    lacking,
};
use crate::model::{
    crd::{Bound, Crd, FieldPath, Scale, Schema, Type, Version, text_of},
    object::is_in_a_resource_field,
};

pub(super) fn compare(old: &Crd, new: &Crd) -> Vec<CrdChange> {
    let mut all = Vec::new();
    for was in &old.versions {
        let stored = stored(old, was);
        match new.version(&was.name) {
            Some(now) => all.extend(kept(was, now, stored)),
            None => {
                let edit = CrdEdit::VersionRemoved { was_served: was.served, stored };
                all.push(CrdChange::new(Some(&was.name), edit));
            }
        }
    }
    for now in &new.versions {
        let edits = match old.version(&now.name) {
            None if !now.served => vec![CrdEdit::UnservedVersionAdded],
            was if now.served && was.is_none_or(|was| !was.served) => newly_served(now, old, new),
            _ => continue,
        };
        all.extend(edits.into_iter().map(|edit| CrdChange::new(Some(&now.name), edit)));
    }
    if let (Some(was), Some(now)) = (old.storage(), new.storage())
        && was.name != now.name
    {
        let has_a_webhook = new.converts_by_webhook();
        let edit = CrdEdit::StorageMoved {
            from: was.name.clone(),
            to: now.name.clone(),
            has_a_webhook,
            is_new: old.version(&now.name).is_none(),
        };
        all.push(CrdChange::new(None, edit));
        if !has_a_webhook {
            all.extend(effects_of_a_move(old, [was, now], &altered_paths(&all)));
        }
    }
    all
}

fn stored(crd: &Crd, version: &Version) -> Stored {
    match crd.stored_versions() {
        _ if version.storage => Stored::Yes,
        Some(listed) if listed.contains(&version.name) => Stored::Yes,
        Some(_) => Stored::No,
        None => Stored::Unknown,
    }
}

fn kept(was: &Version, now: &Version, stored: Stored) -> Vec<CrdChange> {
    let mut to_the_version = Vec::new();
    if was.served && !now.served {
        to_the_version.push(CrdEdit::VersionUnserved);
    }
    match (was.deprecated, now.deprecated) {
        (false, true) => to_the_version.push(CrdEdit::VersionDeprecated),
        (true, false) => to_the_version.push(CrdEdit::VersionUndeprecated),
        _ => {}
    }
    to_the_version.extend(columns(&was.printer_columns, &now.printer_columns));

    let mut to_objects = subresources(was, now);
    to_objects.extend(changes(&was.schema, &now.schema).into_iter().map(CrdEdit::Schema));
    let exposure = if was.served && now.served {
        Exposure::Served
    } else {
        Exposure::Unserved(if now.storage { Stored::Yes } else { stored })
    };

    let change = |edit| CrdChange::new(Some(&was.name), edit);
    let exposed = to_objects.into_iter().map(|edit| CrdChange { exposure, ..change(edit) });
    to_the_version.into_iter().map(change).chain(exposed).collect()
}

fn columns(old: &[Value], new: &[Value]) -> Vec<CrdEdit> {
    let names =
        |columns: &[Value]| Vec::from_iter(columns.iter().map(|column| text_of(&column["name"])));
    let mut edits = Vec::new();
    if names(old) != names(new) {
        edits.push(CrdEdit::Columns { from: names(old), to: names(new) });
    }
    for was in old.iter().filter(|column| !new.contains(column)) {
        let is_its_successor = |now: &&Value| now["name"] == was["name"] && !old.contains(now);
        let Some(now) = new.iter().find(is_its_successor) else { continue };
        let setting =
            |key: String| Setting { from: was.get(&key).cloned(), to: now.get(&key).cloned(), key };
        let settings = changed_keys(was, now).into_iter().map(setting).collect();
        edits.push(CrdEdit::Column { name: text_of(&was["name"]), settings });
    }
    edits
}

fn newly_served(now: &Version, old: &Crd, new: &Crd) -> Vec<CrdEdit> {
    let is_new = old.version(&now.name).is_none();
    let (Some(was_stored), Some(stored), false) =
        (old.storage(), new.storage(), new.converts_by_webhook())
    else {
        return vec![CrdEdit::VersionServed { lacking: Vec::new(), are_deprecated: false, is_new }];
    };
    let lacking = lacking(&stored.schema, &now.schema);
    let are_deprecated =
        lacking.iter().all(|path| stored.schema.at(path).is_some_and(|own| own.is_deprecated()));
    let mut edits = vec![CrdEdit::VersionServed { lacking, are_deprecated, is_new }];
    // An object gets the defaults of the version that it is stored in, and of no other.
    let has_a_default = |path: &FieldPath| {
        let field = new.version(&was_stored.name).and_then(|version| version.schema.at(path));
        field.is_some_and(|field| field.default.is_some())
    };
    now.schema.walk(FieldPath::ROOT, &mut |path, node| {
        let Some(holder) = was_stored.schema.at(path) else { return };
        // A field that the stored version now requires too is a break of that version.
        let today = new
            .version(&was_stored.name)
            .filter(|own| own.served)
            .and_then(|own| own.schema.at(path));
        let is_known =
            |name: &str| holder.requires(name) || today.is_some_and(|own| own.requires(name));
        let unsure =
            node.required.iter().filter(|name| !is_known(name)).map(|name| path.field(name));
        edits.extend(
            unsure
                .filter(|field| !has_a_default(field) && !is_in_a_resource_field(field))
                .map(CrdEdit::VersionRequires),
        );
    });
    edits
}

/// Where one of these changes already alters the stored objects.
fn altered_paths(changes: &[CrdChange]) -> HashSet<FieldPath> {
    let alters = |change: &&CrdChange| {
        matches!(change.exposure, Exposure::Served | Exposure::Unserved(Stored::Yes))
            && matches!(&change.edit, CrdEdit::Schema(own) if own.alters_stored_objects())
    };
    changes.iter().filter(alters).map(|change| change.path().clone()).collect()
}

/// Without a webhook, the next write of an object prunes and defaults it by the new storage version.
fn effects_of_a_move(
    old: &Crd,
    [was, now]: [&Version; 2],
    already_altered: &HashSet<FieldPath>,
) -> Vec<CrdChange> {
    let mut effects = Vec::new();
    for change in changes(&was.schema, &now.schema) {
        if !change.alters_stored_objects() || already_altered.contains(&change.path) {
            continue;
        }
        let (path, is_pruned) = (change.path, change.edit.prunes());
        // A version that fills in a default of its own never lets the storage version's show.
        let is_affected = |version: &&Version| {
            version.served
                && version.schema.at(&path).is_some_and(|own| is_pruned || own.default.is_none())
        };
        let Some(affected) = old.versions.iter().find(is_affected) else { continue };
        let (from, to) = (was.name.clone(), now.name.clone());
        let edit = if is_pruned {
            CrdEdit::StoragePrunes { from, to, path }
        } else {
            CrdEdit::StorageDefaults { from, to, path }
        };
        effects.push(CrdChange::new(Some(&affected.name), edit));
    }
    effects
}

fn subresources(was: &Version, now: &Version) -> Vec<CrdEdit> {
    let mut edits = Vec::new();
    match (was.has_status_subresource, now.has_status_subresource) {
        (true, false) => edits.push(CrdEdit::StatusRemoved),
        (false, true) => {
            let over_existing_data =
                was.schema.field("status").is_some() || was.schema.preserves_unknown;
            edits.push(CrdEdit::StatusAdded { over_existing_data });
        }
        _ => {}
    }
    match (&was.scale, &now.scale) {
        (Some(_), None) => edits.push(CrdEdit::ScaleRemoved),
        (Some(old), Some(new)) => edits.extend(scale_paths(old, new)),
        (None, Some(scale)) => edits.extend(scale_added(scale, &was.schema)),
        (None, None) => {}
    }
    let (old, new) = (&was.selectable_fields, &now.selectable_fields);
    edits.extend(
        old.iter().filter(|field| !new.contains(field)).cloned().map(CrdEdit::SelectableRemoved),
    );
    edits.extend(
        new.iter().filter(|field| !old.contains(field)).cloned().map(CrdEdit::SelectableAdded),
    );
    edits
}

fn scale_paths(old: &Scale, new: &Scale) -> Vec<CrdEdit> {
    let paths = [
        ("specReplicasPath", &old.spec_replicas, &new.spec_replicas),
        ("statusReplicasPath", &old.status_replicas, &new.status_replicas),
        ("labelSelectorPath", &old.label_selector, &new.label_selector),
    ];
    let changed = paths.into_iter().filter(|(_, from, to)| from != to);
    changed
        .map(|(key, from, to)| CrdEdit::ScalePath { key, from: from.clone(), to: to.clone() })
        .collect()
}

fn scale_added(scale: &Scale, old_root: &Schema) -> Vec<CrdEdit> {
    let bound = |value: i32| Some(Bound { value: value.into(), exclusive: false });
    let replicas = Schema {
        kind: Some(Type::Integer),
        minimum: bound(0),
        maximum: bound(i32::MAX),
        ..Schema::default()
    };
    let mut edits = vec![CrdEdit::ScaleAdded];
    for path in [&scale.spec_replicas, &scale.status_replicas].map(|path| FieldPath::dotted(path)) {
        if old_root.at(&path).is_some_and(|field| !is_within(field, &replicas)) {
            edits.push(CrdEdit::ScaleLimits(path));
        }
    }
    edits
}
