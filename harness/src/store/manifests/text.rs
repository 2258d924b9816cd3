//! The text of a manifest that does not exist yet.

use serde_yaml::Value as Ordered;

use super::target::Target;
use crate::{
    codec::yaml::{self, helm, outline::Syntax},
    support::paths,
};

impl Target<'_> {
    pub fn first_text(&self) -> String {
        let crds: Vec<_> = self.rendered.iter().map(|crd| &crd.document).collect();
        [as_lines(&self.setting.header), self.body(&crds), as_lines(&self.setting.footer)].concat()
    }

    pub fn body(&self, crds: &[&Ordered]) -> String {
        if paths::has_extension(&self.path, &["json"]) {
            return json_as(self.syntax, &json(crds));
        }
        crds.iter().map(|crd| yaml::write_as(self.syntax, crd)).collect::<Vec<_>>().join("---\n")
    }
}

pub fn as_lines(part: &Option<String>) -> String {
    let text = part.as_deref().unwrap_or_default();
    if text.is_empty() || text.ends_with('\n') { text.to_owned() } else { format!("{text}\n") }
}

/// In a template, what Helm renders as the same JSON.
pub fn json_as(syntax: Syntax, json: &str) -> String {
    match syntax {
        Syntax::Plain => json.to_owned(),
        Syntax::Template => helm::escape(&json.replace(helm::NO_VALUE, r"<no\u0020value>")),
    }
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
