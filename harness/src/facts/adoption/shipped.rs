//! Finds the manifests that a project already ships, and the settings that would give them.
//! Each `[[manifest]]` is tried on its files before it is proposed.

use std::{
    collections::{BTreeMap, BTreeSet},
    path::{Path, PathBuf},
};

use serde_json::Value;

use super::{
    draft::{Draft, Manifest},
    survey::is_test_data,
};
use crate::{
    codec::{documents::CRD_KIND, yaml::outline::Syntax},
    config::{self, Config},
    diagnostic::Result,
    facts::project::Project,
    gather::files,
    inventory::Inventory,
    model::crd::{Crd, FieldPath, text_of},
    store::{
        action::UserFile,
        manifests::{Contents, Mismatch, Reviewer, layout},
        snapshots::Snapshots,
    },
    support::paths,
};

/// What a file may have beyond the types' own CRD, and keep for itself.
const KEEPABLE: [&str; 5] = [
    "metadata.annotations",
    "metadata.finalizers",
    "metadata.labels",
    "metadata.namespace",
    "spec.conversion",
];

/// A file that holds some of our CRDs.
struct ShippedFile {
    file: UserFile,
    contents: Contents,
}

/// One of our CRDs as a file has it, and as the types make it.
struct ShippedAndRendered<'a> {
    shipped: &'a Crd,
    rendered: &'a Crd,
}

/// An operator may have a small type for another project's CRD, which it must never install.
pub fn tell_whose(project: &Project, files: &[PathBuf], draft: &mut Draft) -> Result<()> {
    let inventory = project.inventory()?;
    let found = Vec::from_iter(files.iter().filter_map(|path| read(project, path, &inventory)));
    let crds = || inventory.resources.iter().map(|resource| &resource.crd);
    let is_shipped = |crd: &&Crd| found.iter().any(|own| own.file.text().contains(&crd.name));
    let own_domains = BTreeSet::from_iter(crds().filter(is_shipped).map(domain));
    let all_domains = BTreeSet::from_iter(crds().map(domain));
    let (ours, strangers): (Vec<_>, Vec<_>) =
        crds().partition(|crd| own_domains.contains(domain(crd)));
    // If most are not shipped, the files more likely hold what the project vendors.
    if strangers.len() <= ours.len() {
        draft.strangers = strangers.into_iter().map(|crd| crd.name.clone()).collect();
    } else if all_domains.len() > 1 {
        draft.domains = all_domains.into_iter().map(str::to_owned).collect();
    }
    Ok(())
}

/// The last two labels of its group, as in `example.com`.
fn domain(crd: &Crd) -> &str {
    let group = crd.group();
    group.rmatch_indices('.').nth(1).map_or(group, |(dot, _)| &group[dot + 1..])
}

/// Adds the manifests to the draft, with the patch and the webhooks that they show.
pub fn propose(project: &Project, files: &[PathBuf], draft: &mut Draft) -> Result<()> {
    let inventory = project.inventory()?;
    let mut by_pattern: BTreeMap<String, Vec<Manifest>> = BTreeMap::new();
    for found in files.iter().filter_map(|path| read(project, path, &inventory)) {
        let label = found.file.label.clone();
        let pairs = found.pairs(&inventory);
        if is_archived(&label) {
            draft.passed_over.push((label, "it seems to be an earlier release"));
        } else if found.contents.crds.is_err() {
            draft.passed_over.push((label, "`cargo crd-check lint` says why it cannot be read"));
        } else if pairs.is_empty() {
            draft.passed_over.push((label, "its CRD stands inside something else"));
        } else {
            note_differences(&pairs, draft);
            draft.vendored.extend(found.vendored_crds(&inventory));
            let manifest = manifest(&found, &pairs);
            let pattern = match &pairs[..] {
                [only] if !found.contents.has_other_resources => pattern(&label, only.shipped),
                _ => label,
            };
            by_pattern.entry(pattern).or_default().push(manifest);
        }
    }

    let mut config = project.config.clone();
    let drafted = draft.config()?;
    config.ignore.extend(drafted.ignore);
    config.patches.extend(drafted.patches);
    let trial = ManifestTrial { project, inventory: project.take_stock(&config)?, config };
    for (pattern, files) in by_pattern {
        match trial.one_for_all(pattern, &files) {
            Some(manifest) => draft.manifests.push(manifest),
            None => files.into_iter().for_each(|manifest| trial.one_for_each(manifest, draft)),
        }
    }
    Ok(())
}

fn read(project: &Project, path: &Path, inventory: &Inventory) -> Option<ShippedFile> {
    let label = paths::label_from(&project.workspace.root, path);
    // What a link leads to is found under its own name.
    if !paths::has_extension(path, &["yaml", "yml", "json"])
        || is_test_data(&label)
        || path.is_symlink()
    {
        return None;
    }
    let file = UserFile::read(path, &label).ok()??;
    let names_ours = inventory.resources.iter().any(|ours| file.text().contains(&ours.crd.name));
    if !names_ours || !file.text().contains(CRD_KIND) {
        return None;
    }
    let syntax = files::syntax_by_place(path).unwrap_or(Syntax::Plain);
    let contents = Contents::of(file.text(), &label, syntax, &[]);
    let may_hold_ours = match &contents.crds {
        // As in a ConfigMap that a hook applies.
        Ok(crds) if crds.is_empty() => file.text().contains("openAPIV3Schema"),
        Ok(_) => contents.whole_crds().any(|crd| inventory.get(&crd.name).is_some()),
        Err(_) => true,
    };
    may_hold_ours.then_some(ShippedFile { file, contents })
}

/// As in `releases/crds.yaml`, `bundle/0.1.0/crds.yaml` and `install-v1.2.yaml`.
fn is_archived(label: &str) -> bool {
    const WORDS: [&str; 9] = [
        "archive", "archived", "archives", "backup", "history", "legacy", "old", "previous",
        "releases",
    ];
    let has_a_version = label.as_bytes().windows(3).any(|bytes| {
        matches!(bytes, [major, b'.', minor] if major.is_ascii_digit() && minor.is_ascii_digit())
    });
    let mut folders = label.rsplit('/').skip(1);
    has_a_version || folders.any(|folder| WORDS.contains(&folder.to_lowercase().as_str()))
}

fn note_differences(pairs: &[ShippedAndRendered], draft: &mut Draft) {
    for ShippedAndRendered { shipped, rendered } in pairs {
        draft.replace.extend(placeholders(shipped, rendered));
        if shipped.converts_by_webhook() && !rendered.converts_by_webhook() {
            draft.webhooks.insert(shipped.name.clone());
        }
    }
}

impl ShippedFile {
    fn pairs<'a>(&'a self, inventory: &'a Inventory) -> Vec<ShippedAndRendered<'a>> {
        let pair = |shipped: &'a Crd| {
            Some(ShippedAndRendered { shipped, rendered: &inventory.get(&shipped.name)?.crd })
        };
        self.contents.whole_crds().filter_map(pair).collect()
    }

    /// In a bundle, other projects' CRDs need no word.
    fn vendored_crds(&self, inventory: &Inventory) -> Vec<String> {
        let is_anothers = |crd: &&Crd| {
            !self.contents.has_other_resources
                && inventory.resources.iter().all(|ours| !ours.crd.is_related_to(crd))
        };
        self.contents.whole_crds().filter(is_anothers).map(|crd| crd.name.clone()).collect()
    }

    /// The text above the CRDs and below them, unless each has an `if` of its own.
    fn frame(&self) -> Option<[String; 2]> {
        let text = self.file.text();
        let outline = self.contents.outline(text)?;
        let placed = layout::place(&self.contents, &outline)?;
        let (first, last) = (placed.first()?.bytes(), placed.last()?.bytes());
        let open = outline.blocks_open_at(first.start);
        let is_one_frame = placed
            .iter()
            .all(|crd| crd.list.is_none() && outline.blocks_open_at(crd.bytes().start) == open);
        let below = outline.actions_in(last.end..text.len()).iter();
        // An `if` around the last key ends after the CRD, and is still part of it.
        let mut own_ends =
            below.filter(|action| outline.blocks_open_at(action.bytes.start).len() > open.len());
        let end = own_ends.next_back().map_or(last.end, |action| action.bytes.end);
        let parts = [&text[..outline.line_start(first.start)], &text[outline.next_line(end)..]];
        is_one_frame.then(|| parts.map(|part| part.trim_end().to_owned()))
    }

    /// The parts of our CRDs in which a Helm action stands, or beside which one does.
    fn templated_parts(&self) -> Vec<&'static str> {
        let Some(outline) = self.contents.outline(self.file.text()) else { return Vec::new() };
        let placed = layout::place(&self.contents, &outline).unwrap_or_default();
        let is_templated = |part: &&str| {
            let path = FieldPath::dotted(part);
            placed.iter().any(|crd| {
                let Some(child) = crd.node.child_at(&path) else { return false };
                let is_quoted = self.file.text()[child.bytes.clone()].contains("{{");
                is_quoted || outline.printing_action_after(child).is_some()
            })
        };
        KEEPABLE.into_iter().filter(is_templated).collect()
    }
}

/// The setting for this one file.
fn manifest(found: &ShippedFile, pairs: &[ShippedAndRendered]) -> Manifest {
    let mut manifest = Manifest {
        path: found.file.label.clone(),
        crds: pairs.iter().map(|pair| pair.shipped.name.clone()).collect(),
        ..Manifest::default()
    };
    if !found.contents.has_other_resources
        && let Some([header, footer]) = found.frame()
    {
        (manifest.header, manifest.footer) = (header, footer);
    }
    let templated = found.templated_parts();
    for part in KEEPABLE {
        let path = FieldPath::dotted(part);
        let added: Vec<_> = pairs.iter().map(|pair| pair.added_at(&path)).collect();
        let is_a_plain_map = !templated.contains(&part) && added.iter().all(|own| *own == added[0]);
        let is_the_files_own = |pair: &ShippedAndRendered| {
            path.find_in(&pair.shipped.normal).is_some()
                && path.find_in(&pair.rendered.normal).is_none()
        };
        match part {
            "metadata.annotations" if is_a_plain_map => manifest.annotations = added[0].clone(),
            "metadata.labels" if is_a_plain_map => manifest.labels = added[0].clone(),
            _ if !is_a_plain_map || pairs.iter().any(is_the_files_own) => manifest.keep.push(part),
            _ => {}
        }
    }
    manifest
}

impl ShippedAndRendered<'_> {
    /// The entries of the map at `path` that only the file has.
    fn added_at(&self, path: &FieldPath) -> BTreeMap<String, String> {
        let entries =
            path.find_in(&self.shipped.normal).and_then(Value::as_object).into_iter().flatten();
        let added =
            entries.filter(|(key, _)| path.field(key).find_in(&self.rendered.normal).is_none());
        added.map(|(key, value)| (key.clone(), text_of(value))).collect()
    }
}

/// Tries a `[[manifest]]` on the files as they are.
struct ManifestTrial<'a> {
    project: &'a Project,
    config: Config,
    inventory: Inventory<'a>,
}

impl ManifestTrial<'_> {
    /// One setting with a placeholder, if the files differ only in their CRDs.
    fn one_for_all(&self, pattern: String, files: &[Manifest]) -> Option<Manifest> {
        let alike =
            |own: &Manifest| Manifest { path: pattern.clone(), crds: Vec::new(), ..own.clone() };
        if files[0].path == pattern || files.iter().any(|file| alike(file) != alike(&files[0])) {
            return None;
        }
        let crds = files.iter().flat_map(|file| file.crds.clone()).collect();
        let manifest = self.without_a_needless_filter(Manifest { crds, ..alike(&files[0]) });
        self.passes(&manifest).then_some(manifest)
    }

    fn one_for_each(&self, mut manifest: Manifest, draft: &mut Draft) {
        // Comments stay without a word. Only actions need a new CRD to stand between them.
        if !manifest.header.contains("{{") && !manifest.footer.contains("{{") {
            (manifest.header, manifest.footer) = Default::default();
        }
        let manifest = self.without_a_needless_filter(manifest);
        if self.passes(&manifest) {
            draft.manifests.push(manifest);
        } else {
            draft.passed_over.push((manifest.path, "`export` could not keep it as it is"));
        }
    }

    fn without_a_needless_filter(&self, mut manifest: Manifest) -> Manifest {
        if self.inventory.resources.iter().all(|ours| manifest.crds.contains(&ours.crd.name)) {
            manifest.crds.clear();
        }
        manifest
    }

    /// Whether `export` would do no more than bring CRDs up to date.
    fn passes(&self, manifest: &Manifest) -> bool {
        let draft = Draft { manifests: vec![manifest.clone()], ..Draft::default() };
        let Ok(parsed) = draft.config() else { return false };
        let config = &Config { manifests: parsed.manifests, ..self.config.clone() };
        let (root, snapshots) = (&self.project.workspace.root, &Snapshots::new());
        let is_about_a_crd = |mismatch: &Mismatch| {
            matches!(mismatch, Mismatch::Stale { .. } | Mismatch::Orphaned { .. })
        };
        let review = Reviewer { root, config, inventory: &self.inventory, snapshots }.review();
        review.is_ok_and(|review| !review.is_blocked() && review.curable.iter().all(is_about_a_crd))
    }
}

/// The path with placeholders, if its file is named after the CRD.
fn pattern(label: &str, crd: &Crd) -> String {
    let (folder, name) = label.split_at(label.rfind('/').map_or(0, |slash| slash + 1));
    let placeholders = [
        (crd.name.as_str(), "{name}"),
        (crd.group(), "{group}"),
        (crd.plural(), "{plural}"),
        (crd.kind(), "{kind}"),
    ];
    let per_crd = placeholders
        .iter()
        .fold(name.to_owned(), |name, (value, placeholder)| name.replace(value, placeholder));
    if per_crd.replace("{group}", "").contains('{') {
        format!("{folder}{per_crd}")
    } else {
        label.to_owned()
    }
}

/// Each word such as `DOCS_URL` whose replacement alone turns a rendered description into the
/// shipped one.
fn placeholders(shipped: &Crd, rendered: &Crd) -> BTreeMap<String, String> {
    let mut found = BTreeMap::new();
    for version in &rendered.versions {
        version.schema.walk(&FieldPath::root(), &mut |path, node| {
            let other = shipped
                .version(&version.name)
                .and_then(|own| own.schema.at(path)?.description.as_ref());
            found.extend(
                node.description
                    .as_ref()
                    .zip(other)
                    .and_then(|(rendered, shipped)| replacement(rendered, shipped)),
            );
        });
    }
    found
}

fn replacement(rendered: &str, shipped: &str) -> Option<(String, String)> {
    let mut words = rendered.split(|c: char| !c.is_ascii_alphanumeric() && c != '_');
    let word = words.find(|word| {
        word.contains('_') && !word.contains(char::is_lowercase) && !shipped.contains(word)
    })?;
    let times = rendered.matches(word).count();
    let length = shipped.len().checked_sub(rendered.len() - times * word.len())? / times;
    let start = rendered.find(word)?;
    let value = shipped.get(start..start + length)?;
    let is_it = rendered.replace(word, value) == shipped
        && config::patch::unknown_placeholder(value).is_none();
    is_it.then(|| (word.to_owned(), value.to_owned()))
}
