//! Changes to what a CRD says beside its versions: names, scope, conversion and metadata.

use std::collections::BTreeSet;

use serde_json::Value;

use super::{CrdEdit, NameKind, Setting, differ};
use crate::model::crd::{Crd, known, strings_of};

pub(super) fn compare(old: &Crd, new: &Crd) -> Vec<CrdEdit> {
    let mut edits = Vec::new();
    if old.scope() != new.scope() {
        edits.push(CrdEdit::Scope { from: old.scope(), to: new.scope() });
    }
    if old.kind() == new.kind() {
        edits.extend(names(old, new));
    } else {
        edits.push(CrdEdit::Kind { from: old.kind().to_owned(), to: new.kind().to_owned() });
    }
    edits.extend(conversion(old, new));
    for map in ["labels", "annotations"] {
        let keys = changed_keys(&old.normal["metadata"][map], &new.normal["metadata"][map]);
        if !keys.is_empty() {
            edits.push(CrdEdit::Metadata { map, keys });
        }
    }
    edits
}

fn names(old: &Crd, new: &Crd) -> Vec<CrdEdit> {
    let mut edits = Vec::new();
    if old.list_kind() != new.list_kind() {
        edits.push(CrdEdit::ListKind { from: old.list_kind(), to: new.list_kind() });
    }
    // The normal form has a singular only if it is not the kind, by which kubectl also goes.
    for (key, kind) in [
        ("singular", NameKind::Singular),
        ("shortNames", NameKind::ShortName),
        ("categories", NameKind::Category),
    ] {
        let [was, now] = [old, new].map(|crd| match &crd.names()[key] {
            Value::String(name) => vec![name.clone()],
            list => strings_of(list),
        });
        let removed = was.iter().filter(|name| !now.contains(name));
        edits.extend(removed.map(|name| CrdEdit::NameRemoved(kind, name.clone())));
        let added = now.iter().filter(|name| !was.contains(name));
        edits.extend(added.map(|name| CrdEdit::NameAdded(kind, name.clone())));
    }
    edits
}

fn conversion(old: &Crd, new: &Crd) -> Option<CrdEdit> {
    let (was, now) = (&old.normal["spec"]["conversion"], &new.normal["spec"]["conversion"]);
    // A webhook that is added later cannot be compared.
    let is_unseen = |crd: &Crd, own: &Value| crd.gets_a_webhook && own["strategy"] != "Webhook";
    if was == now || is_unseen(old, was) || is_unseen(new, now) {
        return None;
    }
    match (old.converts_by_webhook(), new.converts_by_webhook()) {
        (true, true) => webhook(&was["webhook"], &now["webhook"]),
        (true, false) => {
            let mut neighbours = new.versions.windows(2);
            let versions_differ = neighbours.any(|pair| differ(&pair[0].schema, &pair[1].schema));
            Some(CrdEdit::WebhookRemoved { versions_differ })
        }
        (false, true) => Some(CrdEdit::WebhookAdded),
        (false, false) => Some(CrdEdit::ConversionSettings),
    }
}

fn webhook(old: &Value, new: &Value) -> Option<CrdEdit> {
    const KEYS: [(&str, &str); 6] = [
        ("service.name", "/clientConfig/service/name"),
        ("service.namespace", "/clientConfig/service/namespace"),
        ("service.path", "/clientConfig/service/path"),
        ("service.port", "/clientConfig/service/port"),
        ("url", "/clientConfig/url"),
        ("conversionReviewVersions", "/conversionReviewVersions"),
    ];
    let mut settings = Vec::new();
    for (key, pointer) in KEYS {
        let [from, to] = [old, new].map(|webhook| webhook.pointer(pointer).cloned());
        if from != to && from.iter().chain(&to).all(|value| known(value).is_ok()) {
            settings.push(Setting { key: key.to_owned(), from, to });
        }
    }
    let has_another_ca = old["clientConfig"]["caBundle"] != new["clientConfig"]["caBundle"];
    (has_another_ca || !settings.is_empty())
        .then_some(CrdEdit::WebhookChanged { settings, has_another_ca })
}

pub(super) fn changed_keys(old: &Value, new: &Value) -> Vec<String> {
    let keys = [old, new].into_iter().filter_map(Value::as_object).flat_map(|map| map.keys());
    let changed: BTreeSet<_> = keys.filter(|key| old[key] != new[key]).cloned().collect();
    Vec::from_iter(changed)
}
