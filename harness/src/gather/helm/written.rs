//! The CRDs whose text a chart holds. They tell when Helm's output lacks one, and nothing more.

use std::path::Path;

use super::chart::Chart;
use crate::{
    codec::{documents::CRD_KIND, words::Words, yaml},
    support::paths,
};

pub struct Written {
    /// `None` if a template decides it, or the file is an archive that cannot be read.
    pub name: Option<String>,
    pub file: String,
    /// Whether some template may print it. A file in `crds/` is often only that.
    pub may_be_a_template: bool,
    /// Whether it is printed only through another template.
    pub is_included: bool,
}

impl Written {
    pub fn name_or_file(&self) -> &str {
        self.name.as_ref().unwrap_or(&self.file)
    }
}

impl Chart {
    pub fn written_crds(&self) -> &[Written] {
        self.written.get_or_init(|| self.search_for_crds())
    }

    fn search_for_crds(&self) -> Vec<Written> {
        let mut files = self.all_files();
        files.retain(|file| !paths::has_extension(Path::new(file.path), &["md", "txt"]));
        let templates = files.iter().filter(|file| file.path.starts_with("templates/"));
        let mut texts = templates.map(|file| yaml::decode_lossily(file.bytes));
        let reads_crds = texts.any(|text| text.contains(".Files") && text.contains("crds"));

        let mut written = Vec::new();
        for file in &files {
            let is_a_subchart = file.path.starts_with("charts/") && file.path.ends_with(".tgz");
            let names = if is_a_subchart {
                vec![None]
            } else {
                names_in(&yaml::decode_lossily(file.bytes))
            };
            written.extend(names.into_iter().map(|name| Written {
                name,
                file: file.chart.locate(file.path).file,
                may_be_a_template: reads_crds || !file.is_in_crds(),
                is_included: !file.is_a_printed_template(),
            }));
        }
        written
    }
}

/// It goes by words alone, since the text may be any template.
pub(super) fn names_in(text: &str) -> Vec<Option<String>> {
    if !text.contains(CRD_KIND) {
        return Vec::new();
    }
    let words = Words::of(text);
    // A policy or a test may name the kind, and has no versions.
    if !words.after("kind").contains(CRD_KIND) || !words.contains("versions") {
        return Vec::new();
    }
    let groups = words.after("group");
    let is_a_crds = |name: &&str| {
        name.split_once('.')
            .is_some_and(|(plural, group)| !plural.is_empty() && groups.contains(group))
    };
    let names = words.after("name").into_iter().filter(is_a_crds);
    let names = Vec::from_iter(names.map(|name| Some(name.to_owned())));
    if names.is_empty() { vec![None] } else { names }
}
