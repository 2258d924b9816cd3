//! The CRDs in files that the user names, which need no workspace.

use std::{
    collections::BTreeSet,
    path::{Path, PathBuf},
};

use super::{
    Flags,
    charts::{self, Upgrade},
    coverage::{Coverage, Covered},
};
use crate::{
    codec::{file, yaml::outline::Syntax},
    config::Config,
    diagnostic::{Error, Result},
    gather::files,
    model::crd::{
        Crd,
        decoding::{self, FlawKind},
    },
    store::manifests::Contents,
    support::threads,
};

/// Sorted by name.
pub fn read_all(paths: &[PathBuf], config: &Config) -> Result<Vec<Crd>> {
    let mut crds = Vec::new();
    for path in paths {
        crds.extend(files::read_crds(path)?.into_iter().map(|crd| config.view(crd)));
    }
    crds.sort_by(|a, b| a.name.cmp(&b.name));
    Ok(crds)
}

/// The files of these CRDs that have Helm actions where Helm does not expand them.
pub fn templates_in_a_charts_crds(crds: &[Crd]) -> Result<Vec<&str>> {
    let labels = crds.iter().filter_map(|crd| Some(crd.origin.as_ref()?.file.as_ref()));
    let mut found = Vec::new();
    for label in BTreeSet::<&str>::from_iter(labels) {
        if files::is_in_a_charts_crds(Path::new(label)) {
            let text = file::read_text(Path::new(label))?;
            let has_actions = Contents::of(&text, label, Syntax::Plain, &[]).has_actions(&text);
            found.extend(has_actions.then_some(label));
        }
    }
    Ok(found)
}

pub fn is_in_a_chart(crd: &Crd) -> bool {
    crd.origin.as_ref().is_some_and(|origin| files::is_installed_by_helm(Path::new(&*origin.file)))
}

/// Two sides to compare, and the upgrade between them if both are charts.
pub struct OldAndNew {
    pub old: Vec<Crd>,
    pub new: Vec<Crd>,
    pub upgrade: Option<Upgrade>,
    /// The names of the CRDs that `ignore` leaves out.
    pub ignored: Vec<String>,
}

pub fn pair(old: &Path, new: &Path, config: &Config) -> Result<Covered<OldAndNew>> {
    let in_files = sides(old, new);
    let mut upgrade =
        charts::between(old, new, in_files.as_ref().map_or(&[], |[old, _]| old), config)?;
    let rendered = upgrade.as_mut().and_then(|upgrade| upgrade.crds.take());
    let mut sides = match rendered.filter(|sides| sides.iter().any(|side| !side.is_empty())) {
        Some(rendered) => with_rendered(in_files, rendered)?,
        None => in_files.map_err(|error| match upgrade.as_ref().and_then(Upgrade::failure) {
            Some(helm) => {
                Error::new(format!("{}; and {}", helm.cause, error.cause), helm.next_step)
            }
            None => error,
        })?,
    };
    let ignored = leave_out_ignored(&mut sides, config);
    let [old, new] = sides.map(|side| side.into_iter().map(|crd| config.view(crd)).collect());
    let mut coverage = Coverage::default();
    upgrade.iter().for_each(|upgrade| upgrade.note_coverage(&mut coverage));
    Ok(coverage.of(OldAndNew { old, new, upgrade, ignored }))
}

/// A chart's files have lines to point at, and the CRDs that its values leave out. Helm has the
/// CRDs that only it can read.
fn with_rendered(
    in_files: Result<[Vec<Crd>; 2]>,
    rendered: [Vec<Crd>; 2],
) -> Result<[Vec<Crd>; 2]> {
    let mut sides = in_files.unwrap_or_default();
    for (side, mut rendered) in sides.iter_mut().zip(rendered) {
        rendered.retain(|crd| side.iter().all(|own| own.name != crd.name));
        side.extend(rendered);
        require_readable(side, "correct it; `helm template` shows it")?;
    }
    Ok(sides)
}

/// Returns the names of the ignored CRDs. Files that hold nothing else were named on purpose, and are judged.
pub fn leave_out_ignored<'a>(
    sides: impl IntoIterator<Item = &'a mut Vec<Crd>>,
    config: &Config,
) -> Vec<String> {
    let sides = Vec::from_iter(sides);
    let mut ignored = BTreeSet::new();
    if sides.iter().flat_map(|side| side.iter()).any(|crd| !config.ignores(&crd.name)) {
        for side in sides {
            ignored
                .extend(side.extract_if(.., |crd| config.ignores(&crd.name)).map(|crd| crd.name));
        }
    }
    Vec::from_iter(ignored)
}

/// The nearest settings, so that levels and waivers mean the same as in the main check.
pub fn settings(flags: &Flags) -> Result<Config> {
    let start = flags.cargo.manifest_path.as_deref().unwrap_or(Path::new("."));
    let start = std::path::absolute(start).map_err(|error| Error::io("find", start, &error))?;
    Ok(flags.applied_to(Config::find(&start, &flags.catalogue)?))
}

pub fn sides(old: &Path, new: &Path) -> Result<[Vec<Crd>; 2]> {
    if old == new && old == Path::new("-") {
        return Err(Error::new(
            "both sides are `-`, but standard input can be read only once",
            "give one side as a file",
        ));
    }
    let (old, new) = threads::both(|| side(old), || side(new));
    Ok([old?, new?])
}

/// The CRDs to compare.
pub fn side(path: &Path) -> Result<Vec<Crd>> {
    let crds = files::read_distinct_crds(path)?;
    require_readable(&crds, "correct it; `cargo crd-check lint` lists every such fault")?;
    Ok(crds)
}

pub fn require_readable(crds: &[Crd], next_step: &str) -> Result<()> {
    for crd in crds {
        let Some((version, flaw)) = decoding::first_unreadable_value(crd) else { continue };
        let (state, next_step) = match flaw.kind {
            FlawKind::Templated => ("a template", decoding::RENDER_THE_CHART),
            _ => ("malformed", next_step),
        };
        let place = if flaw.path.is_root() { String::new() } else { format!("`{}`: ", flaw.path) };
        let cause = format!("`{}` is {state}, so it cannot be compared: {place}{flaw}", crd.name);
        return Err(match crd.locate(version, &flaw.path) {
            Some(at) => Error::at(&at.file, at.line, cause, next_step),
            None => Error::new(cause, next_step),
        });
    }
    Ok(())
}
