//! The CRDs that the project had at one commit.

use std::{collections::BTreeMap, path::Path};

use super::{Doubt, Finder, Search};
use crate::{
    codec::{
        documents, file,
        yaml::{helm, outline::Syntax},
    },
    config::{self, Config, Manifest, glob},
    diagnostic::{Error, Result},
    facts::{charts::Charts, crd_files},
    gather::{
        self, Reading,
        cargo::lockfile::{self, Lockfile},
        git::Git,
    },
    inventory,
    model::crd::{Crd, Descriptions, FieldPath, normalize},
    store::{
        manifests::{Contents, Shipped},
        snapshots::{self, format},
    },
    support::paths,
};

const IF_MALFORMED: &str = "give `--against` a file or folder with a corrected copy";

struct Revision<'a> {
    git: &'a Git<'a>,
    /// As the user knows it.
    name: &'a str,
    commit: &'a str,
}

impl Revision<'_> {
    /// Each of the files that it has, under a label such as `v1.0.0:crds.yaml`.
    fn texts(&self, files: &[String]) -> Result<Vec<(String, Result<String>)>> {
        let mut texts = Vec::new();
        for (file, bytes) in files.iter().zip(self.git.read(self.commit, files)?) {
            let Some(bytes) = bytes else { continue };
            let label = format!("{}:{file}", self.name);
            texts.push((label.clone(), file::decode(&bytes, &label)));
        }
        Ok(texts)
    }

    /// `None` if it has no such file, or that is not text.
    fn text(&self, file: &str) -> Result<Option<String>> {
        Ok(self.texts(&[file.to_owned()])?.pop().and_then(|(_, text)| text.ok()))
    }
}

impl Finder<'_> {
    /// From the commit's snapshots, or else its manifests, or else a build.
    pub(super) fn at(&self, git: &Git, name: &str, commit: &str) -> Result<Search> {
        let revision = &Revision { git, name, commit };
        let mut crds = self.snapshots(revision)?;
        if crds.is_empty() {
            let files = git.data_files_with(commit, documents::CRD_KIND)?;
            crds = self.own_manifests(revision.texts(&files)?).unwrap_or_default();
            if crds.is_empty() || self.had_unshipped_crd(revision, &crds)? {
                crds = self.build(revision)?;
            }
        }
        crd_files::require_readable(&crds, IF_MALFORMED)?;
        let in_the_repository =
            Some(paths::label_within(&self.workspace.root, &self.workspace.lockfile()))
                .filter(|file| Path::new(file).is_relative());
        let lockfile = revision
            .text(in_the_repository.as_deref().unwrap_or(lockfile::FILE))?
            .map(Lockfile::parse)
            .unwrap_or_default();
        let (shipped, doubts) = self.kept_parts(revision, &crds)?;
        let mut baseline = self.baseline(name, crds, shipped, lockfile);
        baseline.charts = Charts::find(self.workspace, self.config)?.since_commit(
            git,
            commit,
            &self.crds_of_both(&baseline),
        )?;
        Ok(Search { baseline: Some(baseline), doubts })
    }

    /// The CRDs of the commit's manifests, if its settings or today's keep any part of them.
    fn kept_parts(&self, revision: &Revision, crds: &[Crd]) -> Result<(Vec<Shipped>, Vec<Doubt>)> {
        let own = revision
            .text(config::FILE)?
            .map(|text| Config::manifests_in(&text))
            .unwrap_or_default();
        let settings: Vec<_> = own.iter().chain(&self.config.manifests).collect();
        let (mut shipped, mut doubts) = (Vec::new(), Vec::new());
        if settings.iter().all(|setting| setting.keep.is_empty()) {
            return Ok((shipped, doubts));
        }
        let mut kept_in: BTreeMap<String, Vec<FieldPath>> = BTreeMap::new();
        for setting in settings {
            for crd in crds.iter().filter(|crd| setting.is_for(&crd.name)) {
                kept_in
                    .entry(setting.path.value.path_for(crd))
                    .or_default()
                    .extend(setting.keep.clone());
            }
        }
        for (file, mut kept) in kept_in {
            kept.sort();
            kept.dedup();
            let Some((label, text)) = revision.texts(std::slice::from_ref(&file))?.pop() else {
                continue;
            };
            match text.and_then(|text| read_manifest(&text, &label, &kept)) {
                Ok(crds) => shipped.extend(crds.into_iter().map(|crd| Shipped {
                    file: file.clone(),
                    crd,
                    kept: kept.clone(),
                })),
                Err(error) => doubts.push(Doubt::UnreadableManifest(error)),
            }
        }
        Ok((shipped, doubts))
    }

    fn snapshots(&self, revision: &Revision) -> Result<Vec<Crd>> {
        // Any that are left from before that setting were not kept up to date.
        if revision.text(config::FILE)?.is_some_and(|text| Config::turns_snapshots_off(&text)) {
            return Ok(Vec::new());
        }
        let mut files = revision.git.files_in(revision.commit, snapshots::FOLDER)?;
        files.retain(|file| format::crd_name(Path::new(file)).is_some());
        let mut crds = Vec::new();
        for (label, text) in revision.texts(&files)? {
            crds.extend(self.snapshot(&label, text)?);
        }
        Ok(crds)
    }

    /// `None` for another tool's file.
    fn snapshot(&self, label: &str, text: Result<String>) -> Result<Option<Crd>> {
        let name = format::crd_name(Path::new(label)).unwrap_or_default();
        let is_ours =
            self.current.get(name).is_some() || text.as_deref().is_ok_and(format::has_our_header);
        match text
            .and_then(|text| format::parse(&text, label).map_err(format::Unreadable::into_error))
        {
            Ok(crd) => Ok((is_ours || crd.name == name).then_some(crd)),
            Err(error) if is_ours => Err(error),
            Err(_) => Ok(None),
        }
    }

    /// `None` if the manifests cannot be trusted: two disagree, or one of ours cannot be read.
    fn own_manifests(&self, mut files: Vec<(String, Result<String>)>) -> Option<Vec<Crd>> {
        // Where the settings say which files are shipped, copies in tests and in docs have no say.
        let is_shipped = |label: &str| {
            let file = label.split_once(':').map_or(label, |(_, file)| file);
            self.config.manifests.iter().any(|manifest| {
                glob::matches(manifest.path.value.glob().trim_start_matches("./"), file)
            })
        };
        if files.iter().any(|(label, _)| is_shipped(label)) {
            files.retain(|(label, _)| is_shipped(label));
        }
        let is_ours = |crd: &Crd| self.current_crds().any(|own| own.is_related_to(crd));
        let api =
            |crd: &Crd| normalize(&crd.document, Descriptions::Ignore)["spec"]["versions"].take();
        let (mut crds, mut unreadable) = (Vec::<Crd>::new(), String::new());
        for (label, text) in files {
            let text = text.ok()?;
            let Ok(found) = self.as_rendered(&text, &label) else {
                unreadable.push_str(&text);
                continue;
            };
            for crd in found.into_iter().filter(is_ours) {
                match crds.iter().find(|known| known.name == crd.name) {
                    Some(known)
                        if (api(known), known.names(), known.scope())
                            != (api(&crd), crd.names(), crd.scope()) =>
                    {
                        return None;
                    }
                    Some(_) => {}
                    None => crds.push(crd),
                }
            }
        }
        let is_hidden = |own: &Crd| {
            unreadable.contains(&own.name) && crds.iter().all(|crd| crd.name != own.name)
        };
        if self.current_crds().any(is_hidden) { None } else { Some(crds) }
    }

    /// What a manifest keeps for itself, or a template fills in, is taken to be as it is today.
    fn as_rendered(&self, text: &str, label: &str) -> Result<Vec<Crd>> {
        let mut parts: Vec<_> =
            self.config.manifests.iter().flat_map(|manifest| manifest.keep.clone()).collect();
        if helm::has_actions(text) {
            parts.extend(Manifest::COMMONLY_KEPT.map(FieldPath::dotted));
        }
        let crds = read_manifest(text, label, &parts)?.into_iter();
        let crds: Vec<_> = crds.map(|crd| self.with_todays(crd, &parts)).collect();
        crd_files::require_readable(&crds, IF_MALFORMED)?;
        Ok(crds)
    }

    pub(super) fn with_todays(&self, crd: Crd, parts: &[FieldPath]) -> Crd {
        match self.current.get(&crd.name) {
            Some(today) => crd.with_parts_of(&today.crd.document, parts),
            None => crd.without(parts),
        }
    }

    /// Whether the commit's source declares one of today's CRDs that its manifests lack.
    /// That one would pass as new.
    fn had_unshipped_crd(&self, revision: &Revision, shipped: &[Crd]) -> Result<bool> {
        for crd in
            self.current_crds().filter(|crd| shipped.iter().all(|old| old.kind() != crd.kind()))
        {
            let declaration = format!("kind *= *\"{}\"", regex_syntax::escape(crd.kind()));
            if revision.git.rust_source_has(revision.commit, &declaration)? {
                return Ok(true);
            }
        }
        Ok(false)
    }

    fn build(&self, &Revision { git, name, commit }: &Revision) -> Result<Vec<Crd>> {
        (self.progress)(&format!(
            "    Building {name} in a temporary copy, since it lacks snapshots or manifests"
        ));
        let explain = |cause: String| {
            Error::new(
                format!("could not get the CRDs of `{name}`: {cause}"),
                "give `--against` a file or folder with that release's CRDs",
            )
        };
        let copy = git.check_out(commit, self.workspace)?;
        let old = copy.open(self.workspace).map_err(|error| explain(error.cause))?;
        let mut config = if copy.root.join(config::FILE).exists() {
            Config::load_for_building(&copy.root)?
        } else {
            self.config.clone()
        };
        config.round_trip = false;
        config.features.retain(|feature| old.has_feature(feature));
        if config.packages.iter().any(|name| old.member(&name.value).is_none()) {
            config.packages.clear();
        }
        let old = old.configured(&config)?;
        let gathered = gather::gather(&old, &config, Reading::Shipped, self.progress)
            .map_err(|error| explain(error.cause))?;
        let inventory = inventory::take(&gathered, &config);
        match inventory.problems.iter().find(|problem| problem.spoils_a_crd()) {
            Some(_) => Err(explain("not all of them render".to_owned())),
            None => Ok(inventory.finished().map(|resource| resource.crd.clone()).collect()),
        }
    }
}

/// The whole CRDs in a file whose place in a chart is not known.
fn read_manifest(text: &str, label: &str, kept: &[FieldPath]) -> Result<Vec<Crd>> {
    let syntax = if helm::has_escapes(text) || helm::has_actions(text) {
        Syntax::Template
    } else {
        Syntax::Plain
    };
    let crds = Contents::of(text, label, syntax, kept)
        .crds
        .or_else(|_| documents::parse_crds(text, label))?;
    Ok(crds.into_iter().filter(Crd::is_whole).collect())
}
