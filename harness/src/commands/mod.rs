//! One function for each command: gather, judge, act. They return what to print, and print nothing.

mod baseline;
pub mod check;
pub mod impact;
pub mod init;
mod last_release;
pub mod offline;
pub mod round_trip;
mod samples;
pub mod workarounds;

use std::path::Path;

use serde_yaml::Value as Ordered;

use crate::{
    codec::yaml,
    config::Config,
    diagnostic::{Error, Finding, Result},
    gather::{
        self, Gathered, Progress, Reading,
        cargo::{CargoFlags, Workspace},
        git,
    },
    inventory::{self, Inventory},
    model::{crd::Crd, server::Servers},
    report::{Format, Listed, Report, Repository, Topic},
    rules::{
        self,
        compat::baseline::Baseline,
        files::drift::{self, Acceptance},
        source::discovery,
    },
    store::{
        action::{self, Action},
        manifests, references,
        snapshots::{self, Mode, Snapshots},
    },
    support::{paths, prose},
    triage::{causes, policy::Policy},
};

/// The flags that every command takes.
#[derive(Clone, Default)]
pub struct Flags {
    pub cargo: CargoFlags,
    /// In place of the setting.
    pub kubernetes: Option<Servers>,
}

impl Flags {
    fn applied_to(&self, config: Config) -> Config {
        Config { kubernetes: self.kubernetes.unwrap_or(config.kubernetes), ..config }
    }
}

/// A workspace that has been built and rendered.
pub struct Project {
    pub workspace: Workspace,
    pub config: Config,
    pub gathered: Gathered,
}

/// What a command wants of the workspace, beyond its CRDs.
#[derive(Clone, Copy, PartialEq)]
enum Purpose {
    CrdsOnly,
    Listing,
    /// The real serde too, if the settings ask for it.
    Checking,
    RoundTrip,
}

impl Project {
    fn gather(flags: &Flags, purpose: Purpose, progress: Progress) -> Result<Self> {
        Self::from_workspace(open_outside_command(flags)?, flags, purpose, progress)
    }

    /// With the workspace's own settings.
    fn from_workspace(
        workspace: Workspace,
        flags: &Flags,
        purpose: Purpose,
        progress: Progress,
    ) -> Result<Self> {
        let config = Config::load(&workspace.root, &rules::catalogue())?;
        Self::from_settings(workspace, flags.applied_to(config), purpose, progress)
    }

    fn from_settings(
        workspace: Workspace,
        mut config: Config,
        purpose: Purpose,
        progress: Progress,
    ) -> Result<Self> {
        config.round_trip =
            purpose == Purpose::RoundTrip || (purpose == Purpose::Checking && config.round_trip);
        // `command` is to add to the CRDs as the types make them, and the patches come after it.
        if gather::is_within_command(&workspace) {
            config.patches.clear();
        }
        require_patches_inside(&workspace, &config)?;
        let reading = if purpose == Purpose::Listing {
            Reading::WithTestsAndExamples
        } else {
            Reading::Shipped
        };
        let workspace = workspace.configured(&config)?;
        let gathered = gather::gather(&workspace, &config, reading, progress)?;
        Ok(Self { workspace, config, gathered })
    }

    /// Finding no CRD at all is a failure to check: it must not pass.
    pub fn inventory(&self) -> Result<Inventory<'_>> {
        let inventory = inventory::take(&self.gathered, &self.config);
        if !inventory.resources.is_empty()
            && let Some(error) = inventory.patch_errors.first()
        {
            return Err(error.clone());
        }
        if !inventory.resources.is_empty() || !inventory.is_complete() {
            return Ok(inventory);
        }
        let place =
            if self.workspace.is_whole() { "the workspace" } else { "the selected packages" };
        let reasons: String = inventory
            .left_out
            .iter()
            .map(|it| format!("\n  `{}` is left out: {}", it.rust.path, discovery::reason(it)))
            .collect();
        let next_step = "derive `kube::CustomResource` on a type, or turn on the feature that does with `--features`; for a type of a dependency, print its CRD with `command` in crd-check.toml";
        Err(Error::new(format!("no CRD was found in {place}{reasons}"), next_step))
    }

    fn review_snapshots<'a>(
        &'a self,
        inventory: &'a Inventory,
        stored: &'a Snapshots,
        mode: Mode,
    ) -> Result<snapshots::Review<'a>> {
        snapshots::Reviewer { workspace: &self.workspace, config: &self.config, inventory, mode }
            .review(stored)
    }

    fn review_manifests(
        &self,
        inventory: &Inventory,
        snapshots: &Snapshots,
    ) -> Result<manifests::Review> {
        manifests::Reviewer {
            root: &self.workspace.root,
            config: &self.config,
            inventory,
            snapshots,
        }
        .review()
    }

    fn drift(&self, review: &snapshots::Review) -> Vec<Finding> {
        let acceptance = if self.is_within_instas_reach() {
            Acceptance::ThroughInsta
        } else {
            Acceptance::ByFlagOnly
        };
        drift::check(&review.mismatches, acceptance)
    }

    /// cargo-insta looks for snapshots only inside packages.
    fn is_within_instas_reach(&self) -> bool {
        self.workspace.owner_of(&self.workspace.root.join(snapshots::FOLDER)).is_some()
    }

    fn attach_causes(
        &self,
        inventory: &Inventory,
        baseline: Option<&Baseline>,
        findings: &mut [Finding],
    ) {
        causes::attach(
            findings,
            inventory,
            &self.gathered.lockfile,
            baseline.map(|it| &it.lockfile),
        );
    }

    fn report(&self, topic: Topic, inventory: &Inventory, findings: Vec<Finding>) -> Report {
        let repository = repository(&self.workspace.root, "Cargo.toml");
        let crds = inventory.resources.iter().map(|resource| Listed {
            types: resource.types.iter().map(|rust| rust.name.clone()).collect(),
            ..Listed::of(&resource.crd)
        });
        let left_out = inventory.left_out.iter().map(|it| (it.rust.clone(), discovery::reason(it)));
        Report {
            topic,
            crds: crds.collect(),
            left_out: left_out.collect(),
            findings,
            repository,
            ..Report::default()
        }
    }

    /// Causes, levels and waivers, for a command that sees too little to call a waiver unused.
    fn judged(&self, inventory: &Inventory, mut findings: Vec<Finding>) -> Vec<Finding> {
        self.attach_causes(inventory, None, &mut findings);
        with_policy(&self.config, findings)
    }
}

/// Called by `command`, we see the CRDs before it has changed them.
/// Those must be neither compared nor written.
fn open_outside_command(flags: &Flags) -> Result<Workspace> {
    let workspace = Workspace::open(&flags.cargo)?;
    if gather::is_within_command(&workspace) {
        let cause = "`command` in crd-check.toml starts the check that runs it";
        return Err(Error::new(cause, "in `command`, call only `cargo crd-check render`"));
    }
    Ok(workspace)
}

fn with_policy(config: &Config, findings: Vec<Finding>) -> Vec<Finding> {
    Policy { config, release: None }.apply(findings, |_| false)
}

fn require_patches_inside(workspace: &Workspace, config: &Config) -> Result<()> {
    let mut files = config.patches.iter().filter_map(|patch| patch.file.as_ref());
    match files.find(|file| git::inside_the_repository(&workspace.root, &file.value).is_none()) {
        Some(file) => {
            let cause = format!("the patch `{}` is outside the repository", file.value);
            Err(Error::at(
                crate::config::FILE,
                file.location.line,
                cause,
                "move it into the repository",
            ))
        }
        None => Ok(()),
    }
}

fn repository(folder: &Path, main_file: &str) -> Repository {
    Repository {
        top: git::work_tree_of(folder).map(Path::to_owned),
        folder: folder.to_owned(),
        main_file: main_file.to_owned(),
    }
}

/// For a command that names its files from the current folder.
fn repository_here(main_file: &Path) -> Result<Repository> {
    let here =
        std::env::current_dir().map_err(|error| Error::io("find", Path::new("."), &error))?;
    Ok(repository(&here, &paths::label(main_file)))
}

pub fn list(flags: &Flags, progress: Progress) -> Result<Report> {
    let project = Project::gather(flags, Purpose::Listing, progress)?;
    let inventory = project.inventory()?;
    Ok(project.report(
        Topic::List,
        &inventory,
        project.judged(&inventory, discovery::check(&inventory)),
    ))
}

/// The CRDs, and a report for standard error.
/// A CRD that lacks a version is never printed: applying it would do harm.
pub fn render(
    flags: &Flags,
    names: &[String],
    format: Format,
    progress: Progress,
) -> Result<(String, Report)> {
    let project = Project::from_workspace(
        Workspace::open(&flags.cargo)?,
        flags,
        Purpose::CrdsOnly,
        progress,
    )?;
    let inventory = project.inventory()?;
    let answers_to = |name: &str, crd: &Crd| {
        [&crd.name, crd.plural(), crd.kind()].iter().any(|own| own.eq_ignore_ascii_case(name))
    };
    let is_known = |name: &&String| {
        inventory.unfinished.contains(*name)
            || inventory.resources.iter().any(|it| answers_to(name, &it.crd))
    };
    if let Some(unknown) = names.iter().find(|name| !is_known(name)) {
        let known = prose::code_list(inventory.resources.iter().map(|it| &it.crd.name));
        return Err(Error::new(
            format!("there is no CRD `{unknown}`"),
            format!("the workspace has {known}"),
        ));
    }
    let is_wanted = |crd: &Crd| names.is_empty() || names.iter().any(|name| answers_to(name, crd));
    let documents: Vec<&Ordered> =
        inventory.finished().filter(|it| is_wanted(&it.crd)).map(|it| &it.shipped).collect();
    let text = match format {
        Format::Json => manifests::json(&documents),
        _ => documents.iter().map(yaml::write).collect::<Vec<_>>().join("---\n"),
    };
    let mut findings = discovery::check(&inventory);
    findings.retain(|it| {
        it.crd.as_ref().is_none_or(|name| {
            names.is_empty()
                || names.contains(name)
                || inventory.get(name).is_some_and(|it| is_wanted(&it.crd))
        })
    });
    Ok((text, project.report(Topic::Findings, &inventory, project.judged(&inventory, findings))))
}

pub fn export(flags: &Flags, progress: Progress) -> Result<Report> {
    let project = Project::gather(flags, Purpose::CrdsOnly, progress)?;
    if project.config.manifests.is_empty() && project.config.references.is_empty() {
        let next_step = "add one with a `path`, such as \"crds/{name}.yaml\"; `cargo crd-check init` proposes one for existing files";
        return Err(Error::new(
            "crd-check.toml has no `[[manifest]]` or `[[reference]]`, so there is nothing to export",
            next_step,
        ));
    }
    let inventory = project.inventory()?;
    let root = &project.workspace.root;
    let mut review =
        project.review_manifests(&inventory, &snapshots::read_all(root, &inventory)?)?;
    let mut pages = references::review(root, &project.config, &inventory)?;
    let changes = action::apply(&exports(&mut review, &mut pages))?;
    let findings = [
        discovery::check(&inventory),
        rules::files::manifests::check(&review),
        rules::files::references::check(&pages),
    ];
    let findings = project.judged(&inventory, findings.concat());
    Ok(Report { changes, ..project.report(Topic::Findings, &inventory, findings) })
}

/// Nothing is written while anything stands in the way.
fn exports(manifests: &mut manifests::Review, pages: &mut references::Review) -> Vec<Action> {
    if !manifests.obstacles.is_empty() || !pages.obstacles.is_empty() {
        return Vec::new();
    }
    [manifests.take_actions(), pages.take_actions()].concat()
}

#[cfg(test)]
mod reading_tests;
