//! Everything outside the schema: names, versions, columns, subresources and conversion.

use std::collections::BTreeSet;

use serde_json::Value;

use crate::{
    diagnostic::{Findings, rules},
    model::{
        crd::{Scope, Templated, Version, items_of, known, strings_of, text_of},
        formats::{self, Url},
        pattern,
    },
    support::prose::code_list,
};

rules! { Validity;
    INVALID_NAME "invalid-name" Error {
        "The CRD's name, group, kind, scope or metadata is not allowed",
        "The server refuses the CRD, so nobody can install the operator.",
        "correct it in `#[kube(..)]`; if the CRD is another project's, name it in `ignore`",
    }
    INVALID_VERSION "invalid-version" Error {
        "The versions are misnamed, lack a schema, or do not have exactly one stored",
        "The server refuses the CRD, so nobody can install the operator.",
        "give each version a name such as `v1alpha1` and a schema, and store exactly one",
    }
    INVALID_COLUMN "invalid-column" Error {
        "A printer column, selectable field or `scale` path is not allowed",
        "The server refuses the CRD, so nobody can install the operator.",
        "correct `printcolumn`, `selectable` or `scale` in `#[kube(..)]`",
    }
    INVALID_CONVERSION "invalid-conversion" Error {
        "The conversion settings are incomplete or not allowed",
        "The server refuses the CRD, so nobody can install the operator.",
        "use `strategy: None` alone, or `Webhook` with a `clientConfig` and `conversionReviewVersions: [v1]`",
    }
}

const LABEL_RULE: &str = "must be lower-case letters, digits and `-`, start with a letter, and have at most 63 characters";

pub fn check(document: &Value, out: &mut Findings) {
    let spec = &document["spec"];
    for problem in names(document).into_iter().chain(metadata(document)) {
        out.add_whole(&INVALID_NAME, problem);
    }
    for problem in conversion(&spec["conversion"]) {
        out.add_whole(&INVALID_CONVERSION, problem);
    }
    let versions = items_of(&spec["versions"]);
    let stored = versions.iter().filter(|version| version["storage"] == true).count();
    if stored != 1 && !versions.iter().any(|version| is_templated(&version["storage"])) {
        out.add_whole(
            &INVALID_VERSION,
            format!("exactly one version must be stored, and {stored} are"),
        );
    }
    if let Some(name) = first_repeat(versions.iter().map(|version| text_of(&version["name"]))) {
        out.add_whole(&INVALID_VERSION, format!("the version `{name}` is listed twice"));
    }
    if spec["preserveUnknownFields"] == true {
        out.add_whole(&INVALID_VERSION, "`spec.preserveUnknownFields` may not be true")
            .help("set `x-kubernetes-preserve-unknown-fields` in the schema instead");
    }
}

pub fn check_version(entry: &Value, version: &Version, out: &mut Findings) {
    let name = &version.name;
    if !formats::is_dns_name(name) {
        out.add_whole(&INVALID_VERSION, format!("the version name `{name}` {LABEL_RULE}"));
    }
    if entry["schema"]["openAPIV3Schema"].is_null() {
        out.add_whole(&INVALID_VERSION, format!("the version `{name}` has no schema"));
    }
    if let Some(warning) = entry["deprecationWarning"].as_str() {
        let is_printable = pattern::is_match(r"^[\pL\pM\pN\pP\pS ]*$", warning) == Some(true);
        if !(version.deprecated || is_templated(&entry["deprecated"]))
            || !(1..=256).contains(&warning.len())
            || !is_printable
        {
            out.add_whole(
                &INVALID_VERSION,
                "`deprecationWarning` needs `deprecated: true`, and 1 to 256 printable bytes",
            )
            .help("correct `#[kube(deprecated = ..)]`");
        }
    }
    for problem in columns(version).into_iter().chain(scale(version)) {
        out.add_whole(&INVALID_COLUMN, problem);
    }
}

pub(super) fn first_repeat<T: Ord + Clone>(items: impl IntoIterator<Item = T>) -> Option<T> {
    let mut seen = BTreeSet::new();
    items.into_iter().find(|item| !seen.insert(item.clone()))
}

fn names(document: &Value) -> Vec<String> {
    let (spec, mut problems) = (&document["spec"], Vec::new());
    let name_of = |key: &str| text_of(&spec["names"][key]);
    let (name, group, kind) =
        (text_of(&document["metadata"]["name"]), text_of(&spec["group"]), name_of("kind"));
    if name != format!("{}.{group}", name_of("plural")) || name.len() > 253 {
        problems.push(format!(
            "the name `{name}` must be `{}.{group}`, within 253 characters",
            name_of("plural")
        ));
    }
    if !formats::is_dns_subdomain(&group) || !group.contains('.') {
        problems
            .push(format!("the group `{group}` must be a lower-case domain with at least one dot"));
    }
    if Scope::of(document).is_none() {
        problems.push(format!(
            "the scope `{}` must be `Namespaced` or `Cluster`",
            text_of(&spec["scope"])
        ));
    }
    let list_kind =
        Some(name_of("listKind")).filter(|own| !own.is_empty()).unwrap_or(format!("{kind}List"));
    if let Some(bad) =
        [&kind, &list_kind].into_iter().find(|kind| !formats::is_dns_name(&kind.to_lowercase()))
    {
        problems.push(format!("the kind `{bad}` may have capitals, but otherwise {LABEL_RULE}"));
    } else if kind == list_kind {
        problems.push(format!("the kind and the list kind are both `{kind}`"));
    }
    let mut labels = vec![("plural", name_of("plural"))];
    labels.extend(
        Some(("singular", name_of("singular"))).filter(|(_, singular)| !singular.is_empty()),
    );
    for (key, noun) in [("shortNames", "short name"), ("categories", "category")] {
        labels.extend(items_of(&spec["names"][key]).iter().map(|name| (noun, text_of(name))));
    }
    let malformed = labels.into_iter().filter(|(_, label)| !formats::is_dns_name(label));
    problems.extend(malformed.map(|(noun, label)| format!("the {noun} `{label}` {LABEL_RULE}")));
    problems
}

fn metadata(document: &Value) -> Vec<String> {
    const APPROVAL: &str = "api-approved.kubernetes.io";
    let (metadata, mut problems) = (&document["metadata"], Vec::new());
    let entries = |key: &str| metadata[key].as_object().into_iter().flatten();
    for (key, value) in entries("labels") {
        if !formats::is_qualified_name(key) || !plain(value).is_none_or(formats::is_label_value) {
            problems.push(format!("the label `{key}: {value}` is not a valid label"));
        }
    }
    let malformed =
        entries("annotations").filter(|(key, _)| !formats::is_qualified_name(&key.to_lowercase()));
    problems.extend(malformed.map(|(key, _)| format!("`{key}` is not a valid annotation key")));
    let malformed = strings_of(&metadata["finalizers"])
        .into_iter()
        .filter(|name| !formats::is_qualified_name(name));
    problems.extend(malformed.map(|name| format!("`{name}` is not a valid finalizer")));
    if entries("annotations").map(|(key, value)| key.len() + text_of(value).len()).sum::<usize>()
        > 256 << 10
    {
        problems.push("the annotations total more than 262144 bytes".to_owned());
    }
    let group = text_of(&document["spec"]["group"]);
    let approval = text_of(&metadata["annotations"][APPROVAL]);
    let is_reserved = ["k8s.io", "kubernetes.io"]
        .iter()
        .any(|domain| format!(".{group}").ends_with(&format!(".{domain}")));
    if is_reserved
        && !approval.starts_with("unapproved")
        && Url::parse(&approval).is_none_or(|url| url.host.is_empty())
    {
        problems.push(format!(
            "the group `{group}` is reserved, and needs the annotation `{APPROVAL}` with a URL or `unapproved`"
        ));
    }
    problems
}

fn columns(version: &Version) -> Vec<String> {
    const TYPES: [&str; 5] = ["boolean", "date", "integer", "number", "string"];
    const FORMATS: [&str; 8] =
        ["byte", "date", "date-time", "double", "float", "int32", "int64", "password"];
    let mut problems = Vec::new();
    for column in &version.printer_columns {
        let [name, kind, format, path] =
            ["name", "type", "format", "jsonPath"].map(|key| text_of(&column[key]));
        let flaws = [
            (name.is_empty(), "a name".to_owned()),
            (
                !TYPES.contains(&kind.as_str()),
                format!("a type among {}, not `{kind}`", code_list(TYPES)),
            ),
            (
                !format.is_empty() && !FORMATS.contains(&format.as_str()),
                format!("a format among {}, not `{format}`", code_list(FORMATS)),
            ),
            (!path.starts_with('.'), format!("a `jsonPath` that starts with a dot, not `{path}`")),
        ];
        problems.extend(
            flaws
                .into_iter()
                .filter(|(found, _)| *found)
                .map(|(_, need)| format!("the printer column `{name}` needs {need}")),
        );
    }
    problems
}

fn scale(version: &Version) -> Vec<String> {
    let Some(scale) = &version.scale else { return Vec::new() };
    let mut paths = vec![
        ("specReplicasPath", &scale.spec_replicas, &[".spec."][..]),
        ("statusReplicasPath", &scale.status_replicas, &[".status."]),
    ];
    if !scale.label_selector.is_empty() {
        paths.push(("labelSelectorPath", &scale.label_selector, &[".spec.", ".status."]));
    }
    let misplaced = paths
        .into_iter()
        .filter(|(_, path, roots)| !roots.iter().any(|root| path.starts_with(root)));
    misplaced
        .map(|(key, path, roots)| {
            format!("the `{key}` of `scale` is `{path}`, and must start with {}", code_list(roots))
        })
        .collect()
}

fn conversion(conversion: &Value) -> Vec<String> {
    let (client, reviews) = (
        &conversion["webhook"]["clientConfig"],
        strings_of(&conversion["webhook"]["conversionReviewVersions"]),
    );
    let flaws = match text_of(&conversion["strategy"]).as_str() {
        _ if !conversion.is_object() || is_templated(&conversion["strategy"]) => vec![],
        "None" => {
            vec![(
                !client.is_null() || !reviews.is_empty(),
                "`webhook` may be set only with `strategy: Webhook`",
            )]
        }
        "Webhook" => vec![
            (
                client["url"].is_null() == client["service"].is_null(),
                "`clientConfig` needs exactly one of `url` and `service`",
            ),
            (
                plain(&client["url"]).is_some_and(|url| !is_webhook_url(url)),
                "the `url` must be https, with a host and no user, query or fragment",
            ),
            (
                client["service"].is_object() && !is_service(&client["service"]),
                "the `service` needs a name, a namespace, a port from 1 to 65535 and a plain path",
            ),
            (
                plain(&client["caBundle"])
                    .is_some_and(|bundle| formats::base64(&bundle.replace('\n', "")).is_none()),
                "the `caBundle` must be base64",
            ),
            (
                !reviews.iter().any(|review| review == "v1" || review == "v1beta1")
                    && !is_templated(&conversion["webhook"]["conversionReviewVersions"]),
                "`conversionReviewVersions` must list `v1` or `v1beta1`",
            ),
            (
                first_repeat(&reviews).is_some()
                    || !reviews.iter().all(|review| formats::is_dns_name(review)),
                "`conversionReviewVersions` must be distinct version names",
            ),
        ],
        _ => vec![(true, "the strategy must be `None` or `Webhook`")],
    };
    flaws
        .into_iter()
        .filter(|(found, _)| *found)
        .map(|(_, problem)| format!("conversion: {problem}"))
        .collect()
}

fn is_webhook_url(text: &str) -> bool {
    Url::parse(text).is_some_and(|url| {
        url.scheme == "https"
            && !url.host.is_empty()
            && url.user.is_none()
            && url.query.is_empty()
            && url.fragment.is_empty()
    })
}

fn is_service(service: &Value) -> bool {
    let path = plain(&service["path"]).unwrap_or_default();
    let segments =
        path.strip_prefix('/').map(|rest| rest.strip_suffix('/').unwrap_or(rest).split('/'));
    ["name", "namespace"].iter().all(|key| !text_of(&service[key]).is_empty())
        && service["port"].as_i64().is_none_or(|port| (1..=65535).contains(&port))
        && (path.is_empty()
            || path == "/"
            || segments.is_some_and(|mut all| all.all(formats::is_dns_subdomain)))
}

fn is_templated(value: &Value) -> bool {
    known(value) == Err(Templated)
}

/// The text, unless a Helm expression decides it.
fn plain(value: &Value) -> Option<&str> {
    known(value).ok()?.as_str()
}
