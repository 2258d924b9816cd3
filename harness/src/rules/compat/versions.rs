//! Versions: which are served and stored, their subresources, and what each one's schema means for
//! stored objects.

use std::collections::HashSet;

use super::{definition::DOCUMENTATION_CHANGED, schema};
use crate::{
    diagnostic::{Finding, Findings, Severity, rules},
    model::{
        crd::{Bound, Crd, FieldPath, Scale, Schema, Type, Version},
        diff,
        object::{Cause, Harm},
    },
    support::prose::code_list,
};

rules! { Compat;
    VERSION_REMOVED "version-removed" Error {
        "A version that is served or stored was removed",
        "The server refuses the update while `status.storedVersions` lists the version, and every client of it gets \
         404. It is a warning when the version was not served and nothing says whether objects are still stored in it.",
        "keep the version; deprecate it, migrate the stored objects, stop serving it, and remove it last",
    }
    VERSION_UNSERVED "version-unserved" Error {
        "A version is no longer served",
        "Every manifest and client that names the version gets 404.",
        "keep serving it, deprecated, until its users have moved",
    }
    VERSION_LACKS_FIELDS "version-lacks-fields" Warning {
        "A newly served version lacks fields of the stored one",
        "A client that reads an object through it and writes it back erases those fields.",
        "give the version the same fields, or add a conversion webhook that keeps them",
    }
    VERSION_CHANGED "version-changed" Note {
        "A version, subresource or selectable field was added, deprecated or safely retired",
        "Nobody is hurt.",
        "",
    }
    STORAGE_CHANGED "storage-changed" Error {
        "Storage moved to a version that keeps or defaults fields differently",
        "The next write of each object stores it in the new version, which prunes what it lacks and adds its defaults.",
        "give the new storage version the same fields and defaults, or add a conversion webhook",
    }
    SUBRESOURCE_CHANGED "subresource-changed" Error {
        "The `status` or `scale` subresource was removed, moved, or added over existing data",
        "Requests to a removed subresource get 404. With `status` added, status that is written with the object \
         vanishes silently. With `scale` added, replicas outside 0 to 2147483647 are refused.",
        "keep the subresource as it was, and make the change in a new version",
    }
    SELECTABLE_FIELD_REMOVED "selectable-field-removed" Error {
        "A selectable field was removed",
        "Lists and watches with that field selector fail.",
        "keep `#[kube(selectable = ..)]`",
    }
}

pub fn compare(old: &Crd, new: &Crd, out: &mut Findings) {
    // Where a finding already says that stored objects are altered.
    let mut altered = HashSet::new();
    for was in &old.versions {
        let out = &mut out.in_version(&was.name);
        match new.version(&was.name) {
            Some(now) => altered.extend(kept(was, now, stored(old, was), out)),
            None => removed(was, stored(old, was), out),
        }
    }
    for now in new
        .versions
        .iter()
        .filter(|now| now.served && old.version(&now.name).is_none_or(|was| !was.served))
    {
        newly_served(now, new, &mut out.in_version(&now.name));
    }
    for now in new.versions.iter().filter(|now| !now.served && old.version(&now.name).is_none()) {
        out.in_version(&now.name)
            .add_whole(&VERSION_CHANGED, format!("`{}` was added, and is not served", now.name));
    }
    if let (Some(was), Some(now)) = (old.storage(), new.storage())
        && was.name != now.name
    {
        storage_moved(old, new, [was, now], &altered, out);
    }
}

/// Whether objects are stored in a version.
#[derive(Clone, Copy, PartialEq)]
enum Stored {
    Yes,
    No,
    Unknown,
}

fn stored(crd: &Crd, version: &Version) -> Stored {
    match crd.stored_versions() {
        _ if version.storage => Stored::Yes,
        Some(listed) if listed.contains(&version.name) => Stored::Yes,
        Some(_) => Stored::No,
        None => Stored::Unknown,
    }
}

fn removed(was: &Version, stored: Stored, out: &mut Findings) {
    let name = &was.name;
    if stored == Stored::Yes {
        out.add_whole(&VERSION_REMOVED, format!("the stored version `{name}` was removed"))
            .harm("the server refuses the CRD update");
    } else if was.served {
        out.add_whole(&VERSION_REMOVED, format!("the served version `{name}` was removed"))
            .harm("its clients get 404");
    } else if stored == Stored::Unknown {
        out.add_whole(&VERSION_REMOVED, format!("the unserved version `{name}` was removed"))
            .harm("a cluster that still lists it in `status.storedVersions` refuses the CRD update")
            .severity = Severity::Warning;
    } else {
        out.add_whole(
            &VERSION_CHANGED,
            format!("`{name}` was removed; it was neither served nor stored"),
        );
    }
}

/// Returns the paths at which stored objects are altered.
fn kept(was: &Version, now: &Version, stored: Stored, out: &mut Findings) -> Vec<FieldPath> {
    let name = &was.name;
    if was.served && !now.served {
        out.add_whole(&VERSION_UNSERVED, format!("`{name}` is no longer served"))
            .harm("its clients get 404");
    }
    if was.deprecated != now.deprecated {
        let state = if now.deprecated { "now" } else { "no longer" };
        out.add_whole(&VERSION_CHANGED, format!("`{name}` is {state} deprecated"));
    }
    if was.printer_columns != now.printer_columns {
        let names = |version: &Version| {
            code_list(version.printer_columns.iter().filter_map(|column| column["name"].as_str()))
        };
        out.add_whole(
            &DOCUMENTATION_CHANGED,
            format!("the printer columns changed from {} to {}", names(was), names(now)),
        );
    }

    // No request goes through a version that is not served, so it matters only to the objects
    // stored in it.
    let is_served = was.served && now.served;
    let stored = if now.storage { Stored::Yes } else { stored };

    let mut to_requests = Vec::new();
    subresources(was, now, &mut out.apart(&mut to_requests));
    if !is_served {
        to_requests.iter_mut().for_each(|finding| lower_as_unserved(finding, name));
    }
    out.extend(to_requests);

    let mut altered = Vec::new();
    for change in diff::changes(&was.schema, &now.schema) {
        let finding = schema::report(&change, out);
        match stored {
            _ if is_served => {}
            Stored::Yes if change.alters_stored_objects() => {}
            Stored::Unknown if change.alters_stored_objects() => {
                finding.severity = Severity::Warning
            }
            _ => lower_as_unserved(finding, name),
        }
        if change.alters_stored_objects() && (is_served || stored == Stored::Yes) {
            altered.push(change.path);
        }
    }
    altered
}

fn lower_as_unserved(finding: &mut Finding, unserved: &str) {
    if finding.severity != Severity::Note {
        finding.severity = Severity::Note;
        finding.harm(format!("`{unserved}` is not served")).help = None;
    }
}

fn newly_served(now: &Version, new: &Crd, out: &mut Findings) {
    let lacking = match new.storage() {
        Some(stored) if !new.converts_by_webhook() => diff::lacking(&stored.schema, &now.schema),
        _ => Vec::new(),
    };
    if lacking.is_empty() {
        out.add_whole(&VERSION_CHANGED, format!("`{}` is now served", now.name));
    } else {
        let what = format!("the new version `{}` lacks {}", now.name, code_list(lacking));
        out.add_whole(&VERSION_LACKS_FIELDS, what).harm("a write through it erases them");
    }
}

fn storage_moved(
    old: &Crd,
    new: &Crd,
    [was, now]: [&Version; 2],
    already_told: &HashSet<FieldPath>,
    out: &mut Findings,
) {
    let moved = format!("storage moved from `{}` to `{}`", was.name, now.name);
    if new.converts_by_webhook() {
        out.add_whole(
            &VERSION_CHANGED,
            format!("{moved}; what the conversion webhook does is not checked"),
        );
        return;
    }
    out.add_whole(&VERSION_CHANGED, &moved);
    for change in diff::changes(&was.schema, &now.schema) {
        if !change.alters_stored_objects() || already_told.contains(&change.path) {
            continue;
        }
        let (path, is_pruned) = (change.path, change.edit.prunes());
        // A version that fills in a default of its own never lets the storage version's show.
        let is_affected = |version: &&Version| {
            version.schema.at(&path).is_some_and(|own| is_pruned || own.default.is_none())
        };
        let Some(affected) = old.versions.iter().filter(|version| version.served).find(is_affected)
        else {
            continue;
        };
        let out = &mut out.in_version(&affected.name);
        if is_pruned {
            out.add(&STORAGE_CHANGED, &path, format!("{moved}, which does not keep this field"))
                .harm("objects lose its value on their next write")
                .claim(Harm::Loses);
        } else {
            out.add(
                &STORAGE_CHANGED,
                &path,
                format!("{moved}, which has another default for this field"),
            )
            .harm("objects that leave it out get that value on their next write")
            .claim(Harm::Alters);
        }
    }
}

fn subresources(was: &Version, now: &Version, out: &mut Findings) {
    let held_status = was.schema.properties.contains_key("status") || was.schema.preserves_unknown;
    match (was.has_status_subresource, now.has_status_subresource) {
        (true, false) => {
            out.add_whole(&SUBRESOURCE_CHANGED, "the `status` subresource was removed")
                .harm("writes to `/status` get 404");
        }
        (false, true) if held_status => {
            out.add_whole(
                &SUBRESOURCE_CHANGED,
                "the `status` subresource was added over an existing status",
            )
            .harm("status that is written with the object now vanishes silently")
            .claim(Harm::Alters);
        }
        (false, true) => _ = out.add_whole(&VERSION_CHANGED, "the `status` subresource was added"),
        _ => {}
    }
    match (&was.scale, &now.scale) {
        (Some(_), None) => {
            out.add_whole(&SUBRESOURCE_CHANGED, "the `scale` subresource was removed")
                .harm("autoscalers and `kubectl scale` get 404");
        }
        (Some(old), Some(new)) => scale_paths(old, new, out),
        (None, Some(scale)) => scale_added(scale, &was.schema, out),
        (None, None) => {}
    }
    for field in was.selectable_fields.iter().filter(|field| !now.selectable_fields.contains(field))
    {
        out.add_whole(&SELECTABLE_FIELD_REMOVED, format!("`{field}` is no longer selectable"))
            .harm("lists with that field selector fail");
    }
    for field in now.selectable_fields.iter().filter(|field| !was.selectable_fields.contains(field))
    {
        out.add_whole(&VERSION_CHANGED, format!("`{field}` is now selectable"));
    }
}

fn scale_paths(old: &Scale, new: &Scale, out: &mut Findings) {
    for (key, was, now) in [
        ("specReplicasPath", &old.spec_replicas, &new.spec_replicas),
        ("statusReplicasPath", &old.status_replicas, &new.status_replicas),
        ("labelSelectorPath", &old.label_selector, &new.label_selector),
    ] {
        if was.is_empty() && !now.is_empty() {
            out.add_whole(&VERSION_CHANGED, format!("`scale` gained the `{key}` `{now}`"));
        } else if was != now {
            out.add_whole(
                &SUBRESOURCE_CHANGED,
                format!("the `{key}` of `scale` changed from `{was}` to `{now}`"),
            )
            .harm("autoscalers and `kubectl scale` now use another field");
        }
    }
}

fn scale_added(scale: &Scale, old_root: &Schema, out: &mut Findings) {
    let bound = |value: i32| Some(Bound { value: value.into(), exclusive: false });
    let replicas = Schema {
        kind: Some(Type::Integer),
        minimum: bound(0),
        maximum: bound(i32::MAX),
        ..Schema::default()
    };
    out.add_whole(&VERSION_CHANGED, "the `scale` subresource was added");
    for path in [&scale.spec_replicas, &scale.status_replicas].map(|path| FieldPath::dotted(path)) {
        if old_root.at(&path).is_some_and(|field| !diff::is_within(field, &replicas)) {
            out.add(
                &SUBRESOURCE_CHANGED,
                &path,
                format!("the new `scale` subresource limits it to 0 to {}", i32::MAX),
            )
            .harm("objects with another value can no longer be written")
            .claim(Harm::Refused(&[Cause::Resource]))
            .help("bound the field in one release, and add `scale` in a later one");
        }
    }
}
