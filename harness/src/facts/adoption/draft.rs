//! The settings that `init` proposes, and their text.

use std::{
    collections::{BTreeMap, BTreeSet},
    fmt,
};

use toml_edit::{Array, InlineTable, Key, Value};

use crate::{
    config::Config,
    diagnostic::{Catalogue, Result},
    model::server::Servers,
    support::prose,
};

#[derive(Clone, Default, PartialEq)]
pub struct Draft {
    pub packages: Vec<String>,
    pub features: Vec<String>,
    /// The CRDs or types that kopium generated.
    pub copies: Vec<String>,
    /// Other projects' CRDs in our manifests.
    pub vendored: BTreeSet<String>,
    /// The CRDs of our types that no manifest ships, and that are in another's domain.
    pub strangers: Vec<String>,
    /// Set if the CRDs are in several domains, and nothing shows which is the project's.
    pub domains: Vec<String>,
    pub kubernetes: String,
    pub samples: Vec<String>,
    /// Each with how many faults it has.
    pub failing_samples: Vec<(String, usize)>,
    pub release: Vec<(&'static str, String)>,
    pub webhooks: BTreeSet<String>,
    /// The conversion functions, by CRD.
    pub functions: BTreeMap<String, String>,
    /// The functions that seem to convert a CRD for which no webhook is shipped.
    pub functions_without_a_webhook: BTreeMap<String, String>,
    pub replace: BTreeMap<String, String>,
    pub manifests: Vec<Manifest>,
    /// The files with our CRDs that get no `[[manifest]]`, and why.
    pub passed_over: Vec<(String, &'static str)>,
}

impl Draft {
    /// The settings as a check would read them.
    pub fn config(&self) -> Result<Config> {
        Config::parse(&self.to_string(), &Catalogue::default())
    }

    pub fn without_what_is_set_in(mut self, config: &Config) -> Self {
        if !config.packages.is_empty() {
            self.packages.clear();
        }
        if !config.features.is_empty() {
            self.features.clear();
        }
        if config.kubernetes != Servers::Default {
            self.kubernetes.clear();
        }
        self
    }
}

#[derive(Clone, Default, PartialEq)]
pub struct Manifest {
    pub path: String,
    /// Empty for all.
    pub crds: Vec<String>,
    pub header: String,
    pub footer: String,
    pub labels: BTreeMap<String, String>,
    pub annotations: BTreeMap<String, String>,
    pub keep: Vec<&'static str>,
}

impl fmt::Display for Draft {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut top = list("packages", &self.packages) + &list("features", &self.features);
        let ignored: BTreeSet<_> =
            self.copies.iter().chain(&self.vendored).chain(&self.strangers).collect();
        if !ignored.is_empty() {
            let are_all_copies = self.vendored.is_empty() && self.strangers.is_empty();
            let whose = if are_all_copies { ", which kopium copied" } else { "" };
            if !self.strangers.is_empty() {
                let names = prose::code_list(&self.strangers);
                top += &format!(
                    "# No manifest ships {names}, and none ships a CRD of the same domain.\n"
                );
            }
            top += &format!(
                "# Other projects' CRDs{whose}.\n{}",
                list("ignore", &Vec::from_iter(ignored))
            );
        }
        if !self.domains.is_empty() {
            top += &format!(
                "# The CRDs are in the domains {}. Name any that is another project's in `ignore`,\n\
                 # or `render` prints your type for it, which would replace the real CRD.\n",
                prose::code_list(&self.domains)
            );
        }
        top += &text("kubernetes", &self.kubernetes);
        top += &list("samples", &self.samples);
        for (path, faults) in &self.failing_samples {
            top += &format!(
                "# The samples in {} have {}. Add it to `samples` to see them.\n",
                Value::from(path),
                prose::count(*faults, "fault")
            );
        }

        for (path, why) in &self.passed_over {
            top += &format!("# {} is not checked: {why}.\n", Value::from(path));
        }

        let release = self.release.iter().map(|(key, value)| text(key, value));
        let not_run = self.webhooks.iter().filter(|crd| !self.functions.contains_key(*crd));
        let function = |(crd, path): (&String, &String)| {
            format!("{} = {{ function = {} }}\n", Key::new(crd), Value::from(path))
        };
        let switched_off = not_run.map(|crd| {
            format!("{} = \"webhook\" # Not run. Name its `function` or `command` to have it checked.\n", Key::new(crd))
        });
        let offered = self.functions_without_a_webhook.iter().map(|own| {
            format!(
                "# No manifest has a webhook for this CRD. If it gets one, uncomment:\n# {}",
                function(own)
            )
        });
        let webhooks = switched_off.chain(self.functions.iter().map(function)).chain(offered);
        let tables = [
            ("[release]", release.collect()),
            ("[conversion]", webhooks.collect()),
            ("[[patch]]", map("replace", &self.replace)),
        ];
        let tables = tables
            .into_iter()
            .filter(|(_, body)| !body.is_empty())
            .map(|(name, body)| format!("{name}\n{body}"));
        let blocks =
            [top].into_iter().chain(tables).chain(self.manifests.iter().map(Manifest::to_string));
        f.write_str(&blocks.filter(|block| !block.is_empty()).collect::<Vec<_>>().join("\n"))
    }
}

impl fmt::Display for Manifest {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let crd = if self.crds.len() > 1 {
            format!("{{{}}}", self.crds.join(","))
        } else {
            self.crds.concat()
        };
        let texts = [
            ("path", &self.path),
            ("crd", &crd),
            ("header", &self.header),
            ("footer", &self.footer),
        ]
        .map(|(key, value)| text(key, value));
        write!(
            f,
            "[[manifest]]\n{}{}{}{}",
            texts.concat(),
            map("labels", &self.labels),
            map("annotations", &self.annotations),
            list("keep", &self.keep)
        )
    }
}

/// Each of these is a line, or nothing for an empty value.
fn text(key: &str, value: &str) -> String {
    if value.is_empty() { String::new() } else { format!("{key} = {}\n", Value::from(value)) }
}

fn list(key: &str, items: &[impl AsRef<str>]) -> String {
    if items.is_empty() {
        String::new()
    } else {
        format!("{key} = {}\n", Array::from_iter(items.iter().map(AsRef::as_ref)))
    }
}

fn map(key: &str, entries: &BTreeMap<String, String>) -> String {
    if entries.is_empty() {
        String::new()
    } else {
        format!("{key} = {}\n", InlineTable::from_iter(entries))
    }
}
