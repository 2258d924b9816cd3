//! The CRDs to compare with: those of the last release, of a revision, or of some files.

use std::path::Path;

use super::{Progress, Workspace, git::Git, lockfile, lockfile::Lockfile};
use crate::{
    config::{self, Config},
    crd::Crd,
    error::{Error, Result},
    finding::{Group, Severity},
    input, inventory, snapshot,
};

pub struct Baseline {
    /// The tag, revision or path.
    pub name: String,
    /// Set if it is a release.
    pub version: Option<semver::Version>,
    pub crds: Vec<Crd>,
    pub lockfile: Lockfile,
}

pub struct Finder<'a> {
    pub workspace: &'a Workspace,
    pub config: &'a Config,
    /// Today's CRDs, which tell the project's own manifests from those that it only vendors.
    pub current: &'a [&'a Crd],
    pub progress: Progress<'a>,
}

impl Finder<'_> {
    /// A path if there is one by that name, and otherwise a revision.
    pub fn named(&self, name: &str) -> Result<Baseline> {
        if name == "-" || Path::new(name).exists() {
            return Ok(self.baseline(name, input::read_distinct_crds(Path::new(name))?, Lockfile::default()));
        }
        let git = Git::open(&self.workspace.root)?;
        self.at(&git, name, &git.commit(name)?)
    }

    /// `None` if there has been no release.
    pub fn last_release(&self) -> Result<Option<Baseline>> {
        let git = Git::open(&self.workspace.root)?;
        let releases = |relation| -> Result<Vec<_>> {
            Ok(git
                .tags(relation)?
                .into_iter()
                .filter_map(|tag| Some((self.config.release.version_of(&tag)?, tag)))
                .collect())
        };
        let at_tag = |tag: &str| self.at(&git, tag, &git.commit(&format!("refs/tags/{tag}"))?);
        let on_head = releases("--points-at")?;
        // Uncommitted changes to the CRDs come after the release that HEAD is.
        if let Some((_, tag)) = on_head.iter().max()
            && git.has_uncommitted_changes()?
            && let Some(baseline) = Some(at_tag(tag)?).filter(|baseline| self.differs_from(baseline))
        {
            return Ok(Some(baseline));
        }
        let mut earlier = releases("--merged")?;
        earlier
            .retain(|release| !on_head.contains(release) && on_head.iter().max().is_none_or(|own| release.0 < own.0));
        // Users upgrade from releases, so a release candidate is the baseline only where there is nothing else.
        let last = earlier
            .into_iter()
            .max_by_key(|(version, _)| (version.pre.is_empty(), version.clone()))
            .map(|(_, tag)| tag);
        git.require_history_since(last.as_deref())?;
        last.as_deref().map(at_tag).transpose()
    }

    fn differs_from(&self, baseline: &Baseline) -> bool {
        let is_same = |crd: &&Crd| baseline.crds.iter().any(|old| old.normal["spec"] == crd.normal["spec"]);
        !self.current.iter().all(is_same) || (self.workspace.is_whole() && baseline.crds.len() > self.current.len())
    }

    fn baseline(&self, name: &str, crds: Vec<Crd>, lockfile: Lockfile) -> Baseline {
        let own = crds.into_iter().filter(|crd| !self.config.ignores(&crd.name));
        let crds = own.map(|crd| crd.keeping(self.config.descriptions)).collect();
        Baseline { name: name.to_owned(), version: self.config.release.version_of(name), crds, lockfile }
    }

    fn at(&self, git: &Git, name: &str, commit: &str) -> Result<Baseline> {
        let texts = |files: Vec<String>| -> Result<Vec<(String, Result<String>)>> {
            let contents = git.read(commit, &files)?;
            let labelled =
                files.iter().zip(contents).filter_map(|(file, bytes)| Some((format!("{name}:{file}"), bytes?)));
            Ok(labelled.map(|(label, bytes)| (label.clone(), input::decode(bytes, &label))).collect())
        };
        let mut snapshots = git.files_in(commit, snapshot::FOLDER)?;
        snapshots.retain(|file| snapshot::crd_name(Path::new(file)).is_some());
        let mut crds = texts(snapshots)?
            .into_iter()
            .map(|(label, text)| snapshot::parse(&text?, &label))
            .collect::<Result<Vec<_>>>()?;
        if crds.is_empty() {
            crds = self.own_manifests(texts(git.data_files_with(commit, input::CRD_KIND))?).unwrap_or_default();
        }
        if crds.is_empty() {
            crds = self.build(git, name, commit)?;
        }
        let lockfile = texts(vec![lockfile::FILE.to_owned()])?.pop().and_then(|(_, text)| text.ok());
        Ok(self.baseline(name, crds, lockfile.map(Lockfile::parse).unwrap_or_default()))
    }

    /// `None` if the manifests cannot be trusted: two disagree, or one of ours cannot be read.
    fn own_manifests(&self, files: Vec<(String, Result<String>)>) -> Option<Vec<Crd>> {
        let is_ours = |crd: &Crd| self.current.iter().any(|own| own.group() == crd.group() || own.kind() == crd.kind());
        let (mut crds, mut unreadable) = (Vec::<Crd>::new(), String::new());
        for (label, text) in files {
            let text = text.ok()?;
            let Ok(found) = input::parse_crds(&text, &label) else {
                unreadable.push_str(&text);
                continue;
            };
            for crd in found.into_iter().filter(is_ours) {
                match crds.iter().find(|known| known.name == crd.name) {
                    Some(known) if known.normal["spec"] != crd.normal["spec"] => return None,
                    Some(_) => {}
                    None => crds.push(crd),
                }
            }
        }
        let is_hidden = |own: &&Crd| unreadable.contains(&own.name) && crds.iter().all(|crd| crd.name != own.name);
        (!self.current.iter().any(is_hidden)).then_some(crds)
    }

    fn build(&self, git: &Git, name: &str, commit: &str) -> Result<Vec<Crd>> {
        (self.progress)(&format!("    Building {name} in a temporary copy, since it has no snapshots or manifests"));
        let explain = |cause: String| {
            Error::new(
                format!("could not get the CRDs of `{name}`: {cause}"),
                "give `--against` a file or folder with that release's CRDs",
            )
        };
        let copy = git.check_out(commit, self.workspace)?;
        let old = copy.open(self.workspace).map_err(|error| explain(error.cause))?;
        let mut config =
            if copy.root.join(config::FILE).exists() { Config::load(&copy.root)? } else { self.config.clone() };
        config.features.retain(|feature| old.has_feature(feature));
        let gathered = old.gather(&config, false, self.progress).map_err(|error| explain(error.cause))?;
        let inventory = inventory::take(&gathered, &config, old.selected());
        match inventory
            .findings
            .iter()
            .find(|finding| finding.severity == Severity::Error && finding.rule.group == Group::Render)
        {
            Some(finding) => Err(explain(finding.message())),
            None => Ok(inventory.resources.into_iter().map(|resource| resource.crd).collect()),
        }
    }
}
