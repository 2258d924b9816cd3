//! The files that `[[manifest]]` asks for: where they are, what is there now, and their text.

use std::path::{Component, Path, PathBuf};

use serde_yaml::Value as Ordered;

use crate::{
    config::{self, Config, Manifest},
    crd::{Crd, Location, items_of},
    error::{Error, Result},
    glob::FileGlob,
    input,
    inventory::{Inventory, Resource},
    yaml::{self, helm},
};

#[derive(Default)]
pub struct Plan<'a> {
    pub files: Vec<Planned<'a>>,
    /// Files that fit a per-CRD path and belong to no CRD.
    pub strays: Vec<OnDisk>,
    /// Settings that cannot be followed.
    pub problems: Vec<(Location, String)>,
}

pub struct Planned<'a> {
    pub setting: &'a Manifest,
    pub path: PathBuf,
    pub label: String,
    /// With the setting's labels and annotations; each also in its own order of keys.
    pub crds: Vec<(Crd, Ordered)>,
    pub on_disk: Option<OnDisk>,
    is_template: bool,
}

pub struct OnDisk {
    pub path: PathBuf,
    pub label: String,
    pub text: String,
    pub crds: Result<Vec<Crd>>,
    pub holds_other_resources: bool,
    pub has_helm_actions: bool,
}

/// A file for all CRDs is planned only when all of them are known.
pub fn plan<'a>(root: &Path, config: &'a Config, inventory: &Inventory, is_whole_workspace: bool) -> Result<Plan<'a>> {
    let mut plan = Plan::default();
    let knows_all = is_whole_workspace && inventory.unfinished.is_empty() && !inventory.has_unnamed_failure;
    for setting in &config.manifests {
        let pattern = setting.path.get_ref();
        let groups: Vec<Vec<&Resource>> = match pattern.contains('{') {
            true => inventory.finished().map(|resource| vec![resource]).collect(),
            false => knows_all.then(|| inventory.resources.iter().collect()).into_iter().collect(),
        };
        for resources in groups.into_iter().filter(|resources| !resources.is_empty()) {
            let label = path_for(pattern, &resources[0].crd);
            let problem = match (inside(root, &label), &resources[0].crd.name) {
                (None, _) => format!("the manifest path `{label}` leaves the workspace"),
                (Some(path), name) => match plan.files.iter().find(|other| other.path == path) {
                    Some(other) => {
                        format!("`{}` and `{name}` would both be written to `{label}`", other.crds[0].0.name)
                    }
                    None => {
                        plan.files.push(planned(setting, path, label, &resources)?);
                        continue;
                    }
                },
            };
            plan.problems.push((config.locate(&setting.path), problem));
        }
    }
    for pattern in config.manifests.iter().map(|setting| setting.path.get_ref()).filter(|pattern| pattern.contains('{'))
    {
        let matching = files_matching(root, &config::fill_placeholders(pattern, |_| "*"))?;
        let strays = matching.into_iter().filter(|file| {
            let real = inside(root, &input::label_within(root, file));
            real.is_some_and(|real| plan.files.iter().all(|planned| planned.path != real))
        });
        let strays: Vec<_> = strays.filter_map(|file| read(&file, input::label_within(root, &file)).ok()).collect();
        plan.strays.extend(strays);
    }
    Ok(plan)
}

pub fn path_for(pattern: &str, crd: &Crd) -> String {
    config::fill_placeholders(pattern, |placeholder| match placeholder {
        "{name}" => &crd.name,
        "{plural}" => crd.plural(),
        "{kind}" => crd.kind(),
        _ => crd.group(),
    })
}

/// The files whose path within the workspace fits a pattern.
pub fn files_matching(root: &Path, pattern: &str) -> Result<Vec<PathBuf>> {
    let pattern = pattern.trim_start_matches("./");
    let fixed = &pattern[..pattern.find(['*', '{']).unwrap_or(0)];
    let folder = root.join(fixed.rsplit_once('/').map_or("", |(folder, _)| folder));
    let glob = FileGlob::new(pattern).map_err(|flaw| {
        Error::new(format!("{}: the glob `{pattern}` is malformed: {flaw}", config::FILE), "correct it")
    })?;
    let mut files = if folder.is_dir() { input::files_below(&folder)? } else { Vec::new() };
    files.retain(|file| glob.matches(&input::label_within(root, file)));
    Ok(files)
}

/// The real path, if it is still in the workspace once `..` and links are followed.
fn inside(root: &Path, relative: &str) -> Option<PathBuf> {
    let root = root.canonicalize().ok()?;
    let mut path = root.clone();
    for component in Path::new(relative).components() {
        match component {
            Component::Normal(name) => path.push(name),
            Component::ParentDir => _ = path.pop(),
            Component::CurDir => {}
            Component::RootDir | Component::Prefix(_) => return None,
        }
        if path.is_symlink() {
            path = path.canonicalize().ok()?;
        }
    }
    (path.starts_with(&root) && path != root).then_some(path)
}

fn planned<'a>(setting: &'a Manifest, path: PathBuf, label: String, resources: &[&Resource]) -> Result<Planned<'a>> {
    let on_disk = path.exists().then(|| read(&path, label.clone())).transpose()?;
    let shipped_before = on_disk.iter().flat_map(|it| it.crds.iter().flatten()).collect::<Vec<_>>();
    let position = |resource: &Resource| shipped_before.iter().position(|old| old.name == resource.crd.name);
    // A file keeps its order of CRDs and of versions, so that a change shows as no more than itself.
    let mut resources = resources.to_vec();
    resources.sort_by_key(|resource| position(resource).unwrap_or(usize::MAX));
    let crds = resources.into_iter().map(|resource| {
        let document = decorated(&resource.shipped, setting, position(resource).map(|index| shipped_before[index]));
        (Crd::new(serde_json::to_value(&document).unwrap_or_default(), None), document)
    });
    let crds = crds.collect();
    let is_in_a_chart =
        path.ancestors().any(|folder| folder.ends_with("templates") && folder.with_file_name("Chart.yaml").exists());
    let has_actions = [&setting.header, &setting.footer].into_iter().flatten().any(|text| text.contains("{{"));
    Ok(Planned {
        setting,
        path,
        label,
        crds,
        on_disk,
        is_template: setting.helm.unwrap_or(is_in_a_chart || has_actions),
    })
}

fn decorated(shipped: &Ordered, setting: &Manifest, before: Option<&Crd>) -> Ordered {
    let mut document = shipped.clone();
    if let Some(metadata) = document.get_mut("metadata").and_then(Ordered::as_mapping_mut) {
        for (key, added) in [("annotations", &setting.annotations), ("labels", &setting.labels)]
            .into_iter()
            .filter(|(_, added)| !added.is_empty())
        {
            let mut entries = metadata.get(key).and_then(Ordered::as_mapping).cloned().unwrap_or_default();
            entries.extend(added.iter().map(|(name, value)| (name.as_str().into(), value.as_str().into())));
            metadata.insert(key.into(), sorted(entries).into());
            *metadata = sorted(std::mem::take(metadata));
        }
    }
    if let Some(versions) =
        document.get_mut("spec").and_then(|spec| spec.get_mut("versions")).and_then(Ordered::as_sequence_mut)
    {
        let earlier = before.map_or(&[][..], |old| items_of(&old.document["spec"]["versions"]));
        versions.sort_by_key(|version| {
            earlier.iter().position(|old| old["name"].as_str() == version["name"].as_str()).unwrap_or(usize::MAX)
        });
    }
    document
}

/// As k8s-openapi would have written it.
fn sorted(mapping: serde_yaml::Mapping) -> serde_yaml::Mapping {
    let mut entries: Vec<_> = mapping.into_iter().collect();
    entries.sort_by(|a, b| a.0.as_str().cmp(&b.0.as_str()));
    entries.into_iter().collect()
}

pub fn read(path: &Path, label: String) -> Result<OnDisk> {
    let text = input::read_text(path)?;
    let mut others = 0;
    let is_plain = input::parse_objects(&text, &label, |object, _| {
        others += usize::from(object["kind"] != input::CRD_KIND);
        Ok(())
    })
    .is_ok();
    // A template or a damaged file cannot be parsed, so its lines must tell.
    let kinds: Vec<_> = text.lines().filter_map(|line| line.strip_prefix("kind:")).collect();
    let has_only_crds = text.contains(input::CRD_KIND) && kinds.iter().all(|kind| kind.contains(input::CRD_KIND));
    let holds_other_resources = if is_plain { others > 0 } else { !has_only_crds };
    let has_helm_actions = !is_plain && helm::has_actions(&text);
    Ok(OnDisk {
        path: path.to_owned(),
        crds: input::parse_crds(&text, &label),
        label,
        text,
        holds_other_resources,
        has_helm_actions,
    })
}

pub fn has_its_frame(planned: &Planned, text: &str) -> bool {
    let [header, footer] =
        [&planned.setting.header, &planned.setting.footer].map(|part| part.as_deref().unwrap_or_default().trim());
    let body = text.trim().strip_prefix(header).and_then(|rest| rest.strip_suffix(footer));
    let has_braces = planned.crds.iter().any(|(crd, _)| crd.document.to_string().contains("{{"));
    body.is_some_and(|body| !has_braces || helm::has_escapes(body) == planned.is_template)
}

pub fn text(planned: &Planned) -> String {
    let documents: Vec<_> = planned.crds.iter().map(|(_, document)| document).collect();
    let before = planned.on_disk.as_ref().map_or("", |on_disk| &on_disk.text);
    // Without a header in the settings, the comments and the `---` that open the file stay.
    let opening: Vec<_> =
        before.lines().take_while(|line| line.starts_with('#') || line.is_empty() || *line == "---").collect();
    let mut body = if input::has_extension(&planned.path, &["json"]) {
        json(&documents)
    } else {
        // `println!` after serde_yaml leaves an empty line behind each document.
        let gap = if before.ends_with("\n\n") && planned.setting.footer.is_none() { "\n" } else { "" };
        documents.iter().map(|document| yaml::write(document) + gap).collect::<Vec<_>>().join("---\n")
    };
    if planned.is_template {
        body = helm::escape(&body);
    }
    let lines =
        |text: &str| if text.is_empty() || text.ends_with('\n') { text.to_owned() } else { format!("{text}\n") };
    let header = planned
        .setting
        .header
        .as_deref()
        .map_or_else(|| opening.iter().map(|line| format!("{line}\n")).collect(), lines);
    format!("{header}{body}{}", lines(planned.setting.footer.as_deref().unwrap_or_default()))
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
