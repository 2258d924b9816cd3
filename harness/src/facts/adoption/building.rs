//! The settings that decide what is built: `packages`, `features` and `ignore`.
//! They can change what compiles, so each proposal is built before it is made.

use std::collections::{BTreeMap, BTreeSet};

use super::{draft::Draft, survey};
use crate::{
    diagnostic::Result,
    facts::{
        Flags,
        project::{Project, Purpose},
        trials,
    },
    gather::{Progress, cargo::Workspace},
    inventory::{Inventory, Resource},
    model::{conversion, server::Servers},
};

/// The settings that say what the flags do.
pub fn from_flags(workspace: &Workspace, flags: &Flags) -> Draft {
    let selected = workspace.selected();
    let named = flags.cargo.features.iter().flat_map(|list| list.split([' ', ',']));
    let mut features: Vec<_> = named.filter(|name| !name.is_empty()).map(str::to_owned).collect();
    if flags.cargo.all_features {
        for package in selected.iter().filter_map(|name| workspace.member(name)) {
            let own = package.features.keys().filter(|feature| *feature != "default");
            features.extend(own.map(|feature| format!("{}/{feature}", package.name)));
        }
    }
    let is_narrowed = !flags.cargo.packages.is_empty() || !flags.cargo.exclude.is_empty();
    Draft {
        packages: if is_narrowed { selected.iter().cloned().collect() } else { Vec::new() },
        features,
        kubernetes: match flags.kubernetes {
            Some(Servers::Between(oldest, newest)) if oldest == newest => oldest.to_string(),
            Some(Servers::Between(oldest, newest)) => format!("{oldest}..{newest}"),
            Some(Servers::Default) | None => String::new(),
        },
        ..Draft::default()
    }
}

/// The settings, and the project as they build it.
pub fn settle(
    workspace: &Workspace,
    mut given: Draft,
    plain: &Flags,
    progress: Progress,
) -> Result<(Draft, Project)> {
    let may_choose_packages = given.packages.is_empty() && !workspace.flags.workspace;
    if may_choose_packages {
        given.packages = worth_building(workspace, progress);
    }
    let build = |draft: &Draft| {
        Project::from_settings(
            Workspace::open(&plain.cargo)?,
            draft.config()?,
            Purpose::CrdsOnly,
            progress,
        )
    };
    let first = build(&given)?;
    let inventory = first.inventory()?;

    let ignoring = Draft { copies: survey::copies(&first), ..given.clone() };
    let mut with_features = ignoring.clone();
    with_features.features.extend(survey::features(&inventory, &ignoring.copies));
    let mut with_packages = with_features.clone();
    if may_choose_packages
        && let Some(holders) = survey::holders(&first, &inventory, &ignoring.copies)
    {
        with_packages.packages = holders;
    }

    let mut drafts = vec![with_packages, with_features, ignoring];
    drafts.dedup();
    for draft in drafts.into_iter().filter(|draft| *draft != given) {
        if let Ok(project) = build(&draft)
            && has_the_same_crds(&project, &inventory)
        {
            return Ok((draft, project));
        }
    }
    drop(inventory);
    Ok((given, first))
}

/// For each CRD with several versions, the function that the source seems to have for it, if that
/// converts one of its objects.
pub fn conversion_functions(
    project: &Project,
    inventory: &Inventory,
    draft: &Draft,
    plain: &Flags,
    progress: Progress,
) -> BTreeMap<String, String> {
    let with_versions = inventory.finished().filter(|resource| resource.crd.versions.len() > 1);
    let mut functions: BTreeMap<_, _> = with_versions
        .filter_map(|resource| {
            Some((resource.crd.name.clone(), trials::likely_function(project, resource)?))
        })
        .collect();
    if functions.is_empty() {
        return functions;
    }
    let trial = Draft { functions: functions.clone(), ..draft.clone() };
    let tried = trial.config().and_then(|config| {
        Project::from_settings(Workspace::open(&plain.cargo)?, config, Purpose::Checking, progress)
    });
    functions.retain(|name, _| {
        let Some((tried, Resource { crd, .. })) = tried.as_ref().ok().zip(inventory.get(name))
        else {
            return false;
        };
        let (config, reached) = (&tried.config, Some(&tried.gathered.functions));
        let converts = trials::with_converters(config, &[crd], reached, |converters| {
            let server = config.kubernetes.newest();
            Ok(converters.values_mut().any(|own| conversion::converts_an_object(server, crd, own)))
        });
        converts.unwrap_or(false)
    });
    functions
}

/// The members that use kube, if the others would bring dependencies of their own into the build.
/// Empty for all.
fn worth_building(workspace: &Workspace, progress: Progress) -> Vec<String> {
    if workspace.members().len() == 1 {
        return Vec::new();
    }
    let lockfile = workspace.resolve();
    let names = || workspace.members().iter().map(|package| package.name.as_str());
    let users: BTreeSet<_> = names().filter(|name| lockfile.member_uses_kube(name)).collect();
    if users.len() > 1 {
        progress(&format!(
            "        Note {} members use kube, and all are built; if only some hold CRDs, `init -p NAME` is quicker",
            users.len()
        ));
    }
    let is_worth_it = !users.is_empty()
        && lockfile.outside_dependencies(users.iter().copied(), workspace.members())
            < lockfile.outside_dependencies(names(), workspace.members());
    if is_worth_it { users.into_iter().map(str::to_owned).collect() } else { Vec::new() }
}

fn has_the_same_crds(project: &Project, before: &Inventory) -> bool {
    let Ok(now) = project.inventory() else { return false };
    let mut wanted = before.finished().filter(|old| !project.config.ignores(&old.crd.name));
    wanted.all(|old| now.get(&old.crd.name).is_some_and(|new| new.crd.normal == old.crd.normal))
}
