//! Whatever a manifest holds, a write either does not happen or keeps every byte that is not
//! ours, and what every other object means.

use std::fs;

use fastrand::Rng;
use serde::Deserialize;
use serde_json::Value;

use crate::project::{NEW, Project, resource};

const FILE: &str = "deploy/crds.yaml";
const SETTINGS: [&str; 4] = [
    "path = 'deploy/crds.yaml'",
    "path = 'deploy/crds.yaml'\nheader = '{{- if .Values.crds }}'\nfooter = '{{- end }}'",
    "path = 'deploy/crds.yaml'\nkeep = ['metadata.labels']",
    "path = 'deploy/{plural}.yaml'",
];

/// A file, and the pieces of it that are somebody's own, in order.
#[derive(Default)]
struct Mixture {
    text: String,
    foreign: Vec<String>,
}

impl Mixture {
    fn of(crds: &[String], random: &mut Rng) -> Self {
        let mut mixture = Self::default();
        if random.usize(..5) == 0 {
            mixture.add_foreign("\u{feff}");
        }
        let mut crds = crds.to_vec();
        random.shuffle(&mut crds);
        for position in 0..random.usize(1..5) {
            let line_end = if random.usize(..4) == 0 { "\r\n" } else { "\n" };
            if position > 0 {
                mixture.text += &format!("---{line_end}");
            }
            let is_under_an_if = random.usize(..4) == 0;
            if is_under_an_if {
                mixture.add_foreign(&format!("{{{{- if .Values.crds }}}}{line_end}"));
            }
            match crds.pop_if(|_| random.usize(..4) > 0) {
                Some(crd) if random.usize(..3) == 0 => mixture.add_list(&crd, line_end, random),
                Some(crd) => mixture.add_ours(&crd, line_end, random),
                None => mixture.add_foreign(&foreign_document(random).replace('\n', line_end)),
            }
            if is_under_an_if {
                mixture.add_foreign(&format!("{{{{- end }}}}{line_end}"));
            }
            if random.usize(..8) == 0 {
                mixture.add_foreign(&format!("{{{{ include \"rbac\" . }}}}{line_end}"));
            }
        }
        mixture
    }

    fn add_ours(&mut self, crd: &str, line_end: &str, random: &mut Rng) {
        for line in crd.lines() {
            let comment = format!("# note {}{line_end}", self.foreign.len());
            match random.usize(..400) {
                0 => self.add_foreign(&format!("<<<<<<< HEAD{line_end}")),
                1..20 => {
                    self.text += &line[..line.len() - line.trim_start().len()];
                    self.add_foreign(&comment);
                }
                20..40 => {
                    self.text += &format!("{line} ");
                    self.add_foreign(&comment);
                    continue;
                }
                _ => {}
            }
            self.text += &format!("{line}{line_end}");
            let Some(margin) = line.strip_suffix("metadata:") else { continue };
            if random.usize(..6) == 0 {
                self.text += &format!("{margin}  labels:\n{margin}    release: ");
                self.add_foreign("{{ .Release.Name }}\n");
            }
            if random.usize(..3) == 0 {
                self.text += &format!("{margin}  annotations:\n{margin}    ");
                self.add_foreign("helm.sh/resource-policy: keep\n");
            }
        }
    }

    /// A `List` in which another object has an alias to a part of our CRD, which may be stale.
    fn add_list(&mut self, crd: &str, line_end: &str, random: &mut Rng) {
        let part = ["names:", "schema:", "subresources:"][random.usize(..3)];
        let item = crd.replacen(part, &format!("{part} &shared"), 1).replace('\n', "\n  ");
        self.add_foreign(&format!("apiVersion: v1{line_end}kind: List{line_end}items:{line_end}"));
        self.add_ours(&format!("- {}", item.trim_end()), line_end, random);
        self.add_foreign(&format!("- {{kind: ConfigMap, data: *shared}}{line_end}"));
    }

    fn add_foreign(&mut self, text: &str) {
        self.text += text;
        self.foreign.push(text.to_owned());
    }

    /// The first piece that `after` lacks.
    fn lost_in(&self, mut after: &str) -> Option<&String> {
        self.foreign
            .iter()
            .find(|piece| after.split_once(piece.as_str()).map(|(_, rest)| after = rest).is_none())
    }
}

/// What each `List` holds beside its first item, by another parser than the product's.
fn neighbours_in(text: &str) -> Vec<Value> {
    let lines = text.trim_start_matches('\u{feff}').lines().filter(|line| !line.starts_with("{{"));
    let yaml = Vec::from_iter(lines).join("\n").replace("{{ .Release.Name }}", "a");
    let documents =
        serde_yaml::Deserializer::from_str(&yaml).map_while(|it| Value::deserialize(it).ok());
    documents.filter_map(|document| document["items"].get(1).cloned()).collect()
}

fn foreign_document(random: &mut Rng) -> String {
    let crd =
        "apiVersion: apiextensions.k8s.io/v1\nkind: CustomResourceDefinition\nmetadata:\n  name:";
    let documents = [
        "kind:   ConfigMap # by hand\napiVersion: v1\ndata:\n  a: |\n    b\n".to_owned(),
        "# Only a comment.\n".to_owned(),
        format!("{crd} widgets.example.com\n  annotations: {{ca: ns/cert}}\n"),
        crate::crd_files::crd("gizmos", "")
            .replace("example.com", "vendor.io")
            .replace("Widget", "Gizmo"),
    ];
    documents[random.usize(..documents.len())].clone()
}

#[test]
fn no_command_loses_a_foreign_byte() {
    let source = resource("Widget", "/// The size.\nsize: i64") + &resource("Gadget", "dial: bool");
    let project = Project::package("foreign-text", NEW, &source);
    let stale = |name: &str| {
        let current = project.check(&format!("render {name}")).passes().stdout;
        current.replace("The size.", "Old.").replace("dial", "knob")
    };
    let crds = [stale("widgets"), stale("gadgets")];
    let rounds = std::env::var("CRD_CHECK_FUZZ").map_or(30, |rounds| rounds.parse().unwrap());
    let (random, mut edits) = (&mut Rng::with_seed(20), 0);
    for round in 0..rounds {
        let mixture = Mixture::of(&crds, random);
        let _ = fs::remove_dir_all(project.root.join("deploy"));
        let setting = SETTINGS[random.usize(..SETTINGS.len())];
        project
            .write(FILE, &mixture.text)
            .write("crd-check.toml", &format!("[[manifest]]\n{setting}"));
        let commands: &[&str] = [&["export"][..], &["--accept"], &["init", "export"]][round % 3];
        if commands[0] == "init" {
            project.write("crd-check.toml", "");
        }
        for command in commands {
            let stderr = project.check(command).stderr;
            assert!(!stderr.contains("panicked"), "{stderr}\n{}", mixture.text);
        }
        let after = fs::read_to_string(project.root.join(FILE)).unwrap_or_default();
        let lost = mixture.lost_in(&after);
        assert_eq!(
            lost, None,
            "{commands:?} with {setting} turned\n{}\ninto\n{after}",
            mixture.text
        );
        assert_eq!(neighbours_in(&after), neighbours_in(&mixture.text), "{}", mixture.text);
        edits += usize::from(after != mixture.text);
    }
    assert!(edits > rounds / 5, "only {edits} of {rounds} files were written");
}
