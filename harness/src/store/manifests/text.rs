//! The text of a manifest that is written whole.

use serde_yaml::Value as Ordered;

use super::{
    OnDisk,
    target::{Share, Target, Wanted},
};
use crate::{
    codec::{
        documents,
        yaml::{self, helm},
    },
    model::crd::Crd,
    support::paths,
};

pub fn whole(target: &Target) -> String {
    let mut documents = Vec::new();
    match &target.on_disk {
        Some(on_disk) if target.share == Share::Part => {
            for crd in on_disk.readable_crds() {
                documents.push(match target.wanted_crd(&crd.name) {
                    Some(wanted) => wanted.document.clone(),
                    None => serde_yaml::to_value(&crd.document).unwrap_or_default(),
                });
            }
            documents.extend(new_to(on_disk, target).cloned());
        }
        _ => documents.extend(target.wanted.iter().map(|wanted| wanted.document.clone())),
    }
    framed(target, &Vec::from_iter(&documents))
}

/// JSON has no comments, so its kept parts are kept as values.
pub fn json_with_kept_parts(target: &Target, on_disk: &OnDisk) -> String {
    let shipped = documents::plain_crds(&on_disk.text, &on_disk.label).unwrap_or_default();
    let updated = |wanted: &Wanted| {
        let crd = Crd::new(serde_json::to_value(&wanted.document).unwrap_or_default(), None);
        match shipped.iter().find(|old| old.name == crd.name) {
            Some(old) => crd.with_parts_of(&old.document, &target.setting.keep).document,
            None => crd.document,
        }
    };
    let is_out_of_view =
        |crd: &&Crd| target.share == Share::Part && target.wanted_crd(&crd.name).is_none();
    let all = target
        .wanted
        .iter()
        .map(updated)
        .chain(shipped.iter().filter(is_out_of_view).map(|crd| crd.document.clone()));
    let documents: Vec<_> = all.map(|it| serde_yaml::to_value(it).unwrap_or_default()).collect();
    framed(target, &Vec::from_iter(&documents))
}

/// Whether the file has the setting's header and footer, and if Helm runs it, descriptions that
/// come through unharmed.
pub fn has_its_frame(target: &Target, text: &str) -> bool {
    let [header, footer] = [&target.setting.header, &target.setting.footer]
        .map(|part| part.as_deref().unwrap_or_default().trim());
    let body = text.trim().strip_prefix(header).and_then(|rest| rest.strip_suffix(footer));
    let has_braces =
        target.wanted.iter().any(|wanted| wanted.crd.document.to_string().contains("{{"));
    let survives_helm =
        |body: &str| (!has_braces || helm::has_escapes(body)) && !body.contains(helm::NO_VALUE);
    body.is_some_and(|body| !target.is_template() || survives_helm(body))
}

fn framed(target: &Target, documents: &[&Ordered]) -> String {
    let before = target.on_disk.as_ref().map_or("", |on_disk| &on_disk.text);
    let body = if is_json(target) {
        let text = json(documents);
        if target.is_template() {
            helm::escape(&text.replace(helm::NO_VALUE, r"<no\u0020value>"))
        } else {
            text
        }
    } else {
        // `println!` after serde_yaml leaves an empty line behind each document.
        let gap =
            if before.ends_with("\n\n") && target.setting.footer.is_none() { "\n" } else { "" };
        documents
            .iter()
            .map(|document| yaml(target, document) + gap)
            .collect::<Vec<_>>()
            .join("---\n")
    };
    let header = match &target.setting.header {
        Some(header) => as_lines(header),
        None => opening_comments(before),
    };
    let footer = as_lines(target.setting.footer.as_deref().unwrap_or_default());
    format!("{header}{body}{footer}")
}

pub fn yaml(target: &Target, document: &Ordered) -> String {
    if target.is_template() { yaml::write_for_helm(document) } else { yaml::write(document) }
}

pub fn new_to<'a>(on_disk: &OnDisk, target: &'a Target) -> impl Iterator<Item = &'a Ordered> {
    let is_there = |name: &str| on_disk.readable_crds().iter().any(|crd| crd.name == name);
    target
        .wanted
        .iter()
        .filter(move |wanted| !is_there(&wanted.crd.name))
        .map(|wanted| &wanted.document)
}

pub fn is_json(target: &Target) -> bool {
    paths::has_extension(&target.path, &["json"])
}

fn as_lines(text: &str) -> String {
    if text.is_empty() || text.ends_with('\n') { text.to_owned() } else { format!("{text}\n") }
}

fn opening_comments(text: &str) -> String {
    let opening =
        text.lines().take_while(|line| line.starts_with('#') || line.is_empty() || *line == "---");
    opening.map(|line| format!("{line}\n")).collect()
}

/// One CRD by itself, and several as a `List`.
pub fn json(documents: &[&Ordered]) -> String {
    #[derive(serde::Serialize)]
    #[serde(rename_all = "camelCase")]
    struct List<'a> {
        api_version: &'a str,
        items: &'a [&'a Ordered],
        kind: &'a str,
    }
    let text = match documents {
        [one] => serde_json::to_string_pretty(one),
        items => serde_json::to_string_pretty(&List { api_version: "v1", items, kind: "List" }),
    };
    text.unwrap_or_default() + "\n"
}
