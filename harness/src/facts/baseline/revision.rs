//! The CRDs that the project had at one commit.

use std::{
    collections::{BTreeMap, HashSet},
    path::Path,
};

use super::{Baseline, BaselineFinder, BaselineGap};
use crate::{
    codec::{documents, file},
    config::{self, Config, Manifest, glob},
    diagnostic::Result,
    facts::{
        coverage::{Check, Coverage, Covered, Gap, Scope},
        crd_files,
    },
    gather::{
        cargo::lockfile::{self, Lockfile},
        git::Git,
    },
    model::crd::{Crd, Descriptions, FieldPath, normalize},
    store::{
        manifests::{Contents, Shipped},
        snapshots::{self, format},
    },
    support::paths,
};

const IF_MALFORMED: &str =
    "in place of `--release`, give `--against` a file or folder with a corrected copy";

struct Revision<'a> {
    git: &'a Git<'a>,
    /// As the user knows it.
    name: &'a str,
    commit: &'a str,
    gaps: Vec<BaselineGap>,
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

    /// `None` if it has no such file, or if that cannot be read, which is a gap.
    fn read<T>(
        &mut self,
        file: &str,
        parse: impl FnOnce(&str, &str) -> Result<T>,
    ) -> Result<Option<T>> {
        let Some((label, text)) = self.texts(&[file.to_owned()])?.pop() else { return Ok(None) };
        match text.and_then(|text| parse(&text, &label)) {
            Ok(parsed) => return Ok(Some(parsed)),
            Err(error) => self.gaps.push(BaselineGap::UnreadableFile { file: label, error }),
        }
        Ok(None)
    }
}

impl BaselineFinder<'_> {
    pub(super) fn at(&self, git: &Git, name: &str, commit: &str) -> Result<Covered<Baseline>> {
        let revision = &mut Revision { git, name, commit, gaps: Vec::new() };
        let settings = revision.read(config::FILE, |text, _| Config::parse_outputs(text))?;
        let settings = settings.unwrap_or_default();
        let crds = self.crds(revision, &settings)?;
        let in_the_repository =
            Some(paths::label_within(&self.workspace.root, &self.workspace.lockfile()))
                .filter(|file| Path::new(file).is_relative());
        let lockfile = in_the_repository.as_deref().unwrap_or(lockfile::FILE);
        let lockfile = revision.read(lockfile, |text, _| Ok(Lockfile::parse(text.to_owned())))?;
        let shipped = self.kept_parts(revision, &settings, &crds)?;
        let mut baseline = self.baseline(name, crds, shipped, lockfile.unwrap_or_default());
        baseline.commit = Some(commit.to_owned());
        baseline.charts = self.charts.since_commit(git, commit, &baseline.crds)?;

        let (mut coverage, scope) = (Coverage::default(), || Scope::Baseline(name.to_owned()));
        coverage.done(Check::Release, scope());
        for gap in revision.gaps.drain(..) {
            coverage.gap(Check::Release, scope(), Gap::Baseline(gap));
        }
        baseline.charts.iter().for_each(|upgrade| upgrade.note_coverage(&mut coverage));
        Ok(coverage.of(baseline))
    }

    /// From the commit's snapshots, or else its manifests, or else a build.
    fn crds(&self, revision: &mut Revision, settings: &Config) -> Result<Vec<Crd>> {
        let declared = revision.git.groups_and_kinds(revision.commit)?;
        // A CRD that the source had, and the files lack, would pass as new.
        let are_all = |crds: &[Crd]| {
            let is_lacking = |today: &Crd| {
                declared.contains(today.kind()) && crds.iter().all(|old| old.kind() != today.kind())
            };
            !crds.is_empty() && !self.current_crds().any(is_lacking)
        };
        // Any snapshots that are left from before `snapshots = false` were not kept up to date.
        let mut crds = if settings.snapshots { self.snapshots(revision)? } else { Vec::new() };
        if crds.is_empty() {
            let files = revision.git.data_files_with(revision.commit, documents::CRD_KIND)?;
            let shipped = self.own_manifests(revision.texts(&files)?, &declared);
            crds.extend(shipped.filter(|crds| are_all(crds)).into_iter().flatten());
        }
        if !are_all(&crds) {
            let (mut built, problems) =
                self.built_crds(revision.git, revision.name, revision.commit)?;
            for problem in problems {
                let (baseline, problem) = (revision.name.to_owned(), problem.into());
                revision.gaps.push(BaselineGap::NotRendered { baseline, problem });
            }
            built.retain(|crd| crds.iter().all(|known| known.name != crd.name));
            crds.extend(built);
        }
        crd_files::require_readable(&crds, IF_MALFORMED)?;
        Ok(crds)
    }

    /// The CRDs of the commit's manifests, if its settings or today's keep any part of them.
    fn kept_parts(
        &self,
        revision: &mut Revision,
        own: &Config,
        crds: &[Crd],
    ) -> Result<Vec<Shipped>> {
        let settings: Vec<_> = own.manifests.iter().chain(&self.config.manifests).collect();
        let mut shipped = Vec::new();
        if settings.iter().all(|setting| setting.keep.is_empty()) {
            return Ok(shipped);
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
            let crds = revision.read(&file, |text, label| read_manifest(text, label, &kept))?;
            let in_the_file = |crd| Shipped { file: file.clone(), crd, kept: kept.clone() };
            shipped.extend(crds.into_iter().flatten().map(in_the_file));
        }
        Ok(shipped)
    }

    fn snapshots(&self, revision: &Revision) -> Result<Vec<Crd>> {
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
    fn own_manifests(
        &self,
        mut files: Vec<(String, Result<String>)>,
        declared: &HashSet<String>,
    ) -> Option<Vec<Crd>> {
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
        // Any other CRD is one that the project only vendored.
        let is_ours = |crd: &Crd| {
            let had_a_type = [crd.group(), crd.kind()].iter().all(|name| declared.contains(*name));
            self.current_crds().any(|own| own.is_related_to(crd))
                || (had_a_type && !self.current.leaves_out(crd.kind()))
        };
        let api =
            |crd: &Crd| normalize(&crd.document, Descriptions::Ignore)["spec"]["versions"].take();
        let (mut crds, mut unreadable) = (Vec::<Crd>::new(), String::new());
        for (label, text) in files {
            let Ok(text) = text else { return None };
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
        if Contents::of(text, label, None, &parts).has_actions(text) {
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
}

/// The whole CRDs in a file whose place in a chart is not known.
fn read_manifest(text: &str, label: &str, kept: &[FieldPath]) -> Result<Vec<Crd>> {
    let crds = Contents::of(text, label, None, kept).crds?;
    Ok(crds.into_iter().filter(Crd::is_whole).collect())
}
