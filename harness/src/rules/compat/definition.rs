//! What a CRD says beside its versions: names, scope, conversion and metadata.

use std::collections::BTreeSet;

use serde_json::Value;

use crate::{
    diagnostic::{Findings, Severity, rules},
    model::crd::{Crd, Scope, known, strings_of},
    support::prose::{code_list, optional},
};

rules! { Compat;
    SCOPE_CHANGED "scope-changed" Error {
        "The scope changed",
        "The server refuses the update, so the upgrade fails on every cluster that has the CRD.",
        "keep the scope, or ship a new CRD beside this one",
    }
    KIND_CHANGED "kind-changed" Error {
        "The kind changed",
        "The server refuses the update, so the upgrade fails on every cluster that has the CRD.",
        "keep `#[kube(kind = ..)]`; `root = ..` renames the Rust type alone",
    }
    NAME_REMOVED "name-removed" Error {
        "A short name, category, singular or list kind is gone",
        "Scripts that call `kubectl get` with that name fail, and typed clients cannot decode a list of another kind.",
        "keep the old name beside any new one",
    }
    NAME_ADDED "name-added" Note { "The CRD answers to a new name", "Nobody is hurt.", "" }
    CONVERSION_REMOVED "conversion-removed" Error {
        "The conversion webhook was removed while the versions differ",
        "The server then converts by changing `apiVersion` alone, and prunes what the other version lacks.",
        "keep the webhook until a single version, or only identical ones, are served and stored",
    }
    CONVERSION_CHANGED "conversion-changed" Warning {
        "The conversion webhook is called at another address, or in another way",
        "We cannot tell whether anything answers there. If nothing does, every request that needs a conversion fails, \
         and so do garbage collection and the deletion of namespaces. A first webhook is a note.",
        "check that the webhook answers at the new address before the CRD is updated; then waive this",
    }
    DOCUMENTATION_CHANGED "documentation-changed" Note {
        "A description, label, annotation, printer column or the like changed",
        "Nobody is hurt: every object and request is treated as before.",
        "",
    }
}

pub fn compare(old: &Crd, new: &Crd, out: &mut Findings) {
    const REFUSED: &str = "the server refuses the CRD update";
    if old.scope() != new.scope() {
        out.add_whole(
            &SCOPE_CHANGED,
            format!(
                "the scope changed from {} to {}",
                optional(old.scope().map(Scope::name)),
                optional(new.scope().map(Scope::name))
            ),
        )
        .harm(REFUSED);
    }
    if old.kind() == new.kind() {
        names(old, new, out);
    } else {
        out.add_whole(
            &KIND_CHANGED,
            format!("the kind changed from `{}` to `{}`", old.kind(), new.kind()),
        )
        .harm(REFUSED);
    }

    conversion(old, new, out);
    for key in ["labels", "annotations"] {
        let changed = changed_keys(&old.normal["metadata"][key], &new.normal["metadata"][key]);
        if !changed.is_empty() {
            out.add_whole(
                &DOCUMENTATION_CHANGED,
                format!("the CRD's {key} changed: {}", code_list(changed)),
            );
        }
    }
}

fn conversion(old: &Crd, new: &Crd, out: &mut Findings) {
    let (was, now) = (&old.normal["spec"]["conversion"], &new.normal["spec"]["conversion"]);
    // A webhook that is added later cannot be compared.
    let is_unseen = |crd: &Crd, own: &Value| crd.gets_a_webhook && own["strategy"] != "Webhook";
    if was == now || is_unseen(old, was) || is_unseen(new, now) {
        return;
    }
    let versions_differ =
        new.versions.windows(2).any(|pair| pair[0].schema.properties != pair[1].schema.properties);
    match (old.converts_by_webhook(), new.converts_by_webhook()) {
        (true, false) if versions_differ => {
            out.add_whole(
                &CONVERSION_REMOVED,
                "the conversion strategy changed from `Webhook` to `None`",
            )
            .harm("objects are no longer converted between versions that differ");
        }
        (true, true) => {
            let changed = webhook_changes(&was["webhook"], &now["webhook"]).join(", ");
            if changed.is_empty() {
                return;
            }
            out.add_whole(
                &CONVERSION_CHANGED,
                format!("the conversion webhook changed: {changed}"),
            )
            .harm("whether it answers there is not checked, and conversions fail if it does not");
        }
        (false, true) => {
            out.add_whole(
                &CONVERSION_CHANGED,
                "a conversion webhook was added; what it does is not checked",
            )
            .severity = Severity::Note;
        }
        (_, false) => {
            out.add_whole(
                &DOCUMENTATION_CHANGED,
                "the conversion settings changed; what a webhook does is not checked",
            );
        }
    }
}

fn webhook_changes(old: &Value, new: &Value) -> Vec<String> {
    let mut changes = Vec::new();
    let service =
        ["name", "namespace", "path", "port"].map(|key| format!("clientConfig/service/{key}"));
    for key in
        service.iter().map(String::as_str).chain(["clientConfig/url", "conversionReviewVersions"])
    {
        let [was, now] = [old, new].map(|webhook| webhook.pointer(&format!("/{key}")));
        if was != now && [was, now].into_iter().flatten().all(|value| known(value).is_ok()) {
            let name = key.trim_start_matches("clientConfig/").replace('/', ".");
            changes.push(format!("`{name}` from {} to {}", optional(was), optional(now)));
        }
    }
    if old["clientConfig"]["caBundle"] != new["clientConfig"]["caBundle"] {
        changes.push("its `caBundle`".to_owned());
    }
    changes
}

fn names(old: &Crd, new: &Crd, out: &mut Findings) {
    if old.list_kind() != new.list_kind() {
        out.add_whole(
            &NAME_REMOVED,
            format!("the list kind changed from `{}` to `{}`", old.list_kind(), new.list_kind()),
        )
        .harm("clients that expect the old one cannot read a list");
    }
    // kubectl also knows a resource by its kind, so only a singular that differs from it is a name
    // of its own.
    for (key, noun) in
        [("singular", "singular"), ("shortNames", "short name"), ("categories", "category")]
    {
        let of = |crd: &Crd| {
            crd.names()[key]
                .as_str()
                .map_or(strings_of(&crd.names()[key]), |name| vec![name.to_owned()])
        };
        let (was, now) = (of(old), of(new));
        for name in was.iter().filter(|name| !now.contains(name)) {
            out.add_whole(&NAME_REMOVED, format!("the {noun} `{name}` was removed"))
                .harm(format!("`kubectl get {name}` no longer finds these objects"));
        }
        for name in now.iter().filter(|name| !was.contains(name)) {
            out.add_whole(&NAME_ADDED, format!("the {noun} `{name}` was added"));
        }
    }
}

fn changed_keys<'a>(old: &'a Value, new: &'a Value) -> BTreeSet<&'a String> {
    let keys = [old, new].into_iter().filter_map(Value::as_object).flat_map(|map| map.keys());
    keys.filter(|key| old[key] != new[key]).collect()
}
