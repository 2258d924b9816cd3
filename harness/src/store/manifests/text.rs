//! The text that a manifest should have.

use std::ops::Range;

use serde_yaml::Value as Ordered;

use super::{
    OnDisk,
    target::{Share, Target},
};
use crate::{
    codec::yaml::{self, helm},
    model::crd::{Crd, Place},
    support::paths,
};

pub fn of(target: &Target) -> String {
    let wanted = target.wanted.iter().map(|wanted| &wanted.document);
    let (Share::Part, Some(on_disk)) = (target.share, &target.on_disk) else {
        return whole(target, &wanted.collect::<Vec<_>>());
    };
    if let Some(text) = spliced(target, on_disk) {
        return text;
    }
    let mut documents = Vec::new();
    for crd in on_disk.readable_crds() {
        documents.push(match target.wanted_crd(&crd.name) {
            Some(wanted) => wanted.document.clone(),
            None => serde_yaml::to_value(&crd.document).unwrap_or_default(),
        });
    }
    documents.extend(new_to(on_disk, target).cloned());
    whole(target, &documents.iter().collect::<Vec<_>>())
}

/// Whether the file has the setting's header and footer, and `{{` escaped exactly if Helm runs it.
pub fn has_its_frame(target: &Target, text: &str) -> bool {
    let [header, footer] = [&target.setting.header, &target.setting.footer]
        .map(|part| part.as_deref().unwrap_or_default().trim());
    let body = text.trim().strip_prefix(header).and_then(|rest| rest.strip_suffix(footer));
    let has_braces =
        target.wanted.iter().any(|wanted| wanted.crd.document.to_string().contains("{{"));
    body.is_some_and(|body| !has_braces || helm::has_escapes(body) == target.is_template)
}

fn whole(target: &Target, documents: &[&Ordered]) -> String {
    let before = target.on_disk.as_ref().map_or("", |on_disk| &on_disk.text);
    let body = if is_json(target) {
        json(documents)
    } else {
        // `println!` after serde_yaml leaves an empty line behind each document.
        let gap =
            if before.ends_with("\n\n") && target.setting.footer.is_none() { "\n" } else { "" };
        documents
            .iter()
            .map(|document| yaml::write(document) + gap)
            .collect::<Vec<_>>()
            .join("---\n")
    };
    let header = match &target.setting.header {
        Some(header) => as_lines(header),
        None => opening_comments(before),
    };
    let footer = as_lines(target.setting.footer.as_deref().unwrap_or_default());
    format!("{header}{}{footer}", escaped(target, body))
}

/// Replaces only the documents that differ. `None` unless each CRD is a YAML document of its own.
fn spliced(target: &Target, on_disk: &OnDisk) -> Option<String> {
    if is_json(target) || !has_its_frame(target, &on_disk.text) {
        return None;
    }
    let lines: Vec<_> = on_disk.text.split_inclusive('\n').collect();
    let (mut text, mut copied) = (String::new(), 0);
    for crd in on_disk.readable_crds() {
        let own = lines_of(crd, &lines)?;
        text += &lines.get(copied..own.start)?.concat();
        text += &match target.wanted_crd(&crd.name) {
            Some(wanted) if wanted.crd.normal != crd.normal => {
                escaped(target, yaml::write(&wanted.document))
            }
            _ => as_lines(&lines[own.clone()].concat()),
        };
        copied = own.end;
    }
    for document in new_to(on_disk, target) {
        text += &format!("---\n{}", escaped(target, yaml::write(document)));
    }
    Some(text + &lines[copied..].concat())
}

/// Without the comments and the Helm actions that follow it.
fn lines_of(crd: &Crd, lines: &[&str]) -> Option<Range<usize>> {
    let origin = crd.origin.as_ref().filter(|origin| origin.place == Place::ROOT)?;
    let start = origin.first_line.checked_sub(1)?;
    if !lines.get(start)?.starts_with(|c: char| c.is_ascii_alphabetic()) {
        return None;
    }
    let document =
        lines[start..].iter().take_while(|line| !line.starts_with("---")).collect::<Vec<_>>();
    let is_content =
        |line: &str| !line.trim().is_empty() && !line.starts_with('#') && !line.starts_with("{{");
    Some(start..start + document.iter().rposition(|line| is_content(line))? + 1)
}

fn new_to<'a>(on_disk: &OnDisk, target: &'a Target) -> impl Iterator<Item = &'a Ordered> {
    let is_there = |name: &str| on_disk.readable_crds().iter().any(|crd| crd.name == name);
    target
        .wanted
        .iter()
        .filter(move |wanted| !is_there(&wanted.crd.name))
        .map(|wanted| &wanted.document)
}

fn is_json(target: &Target) -> bool {
    paths::has_extension(&target.path, &["json"])
}

fn escaped(target: &Target, text: String) -> String {
    if target.is_template { helm::escape(&text) } else { text }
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
