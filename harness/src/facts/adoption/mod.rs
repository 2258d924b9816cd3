//! What a workspace needs to come under the check: the settings that fit it, and a few files.

mod building;
mod draft;
mod patches;
mod shipped;
mod survey;

use draft::Draft;
pub use patches::{SuggestedPatch, suggest as suggest_patches};

use super::{
    Flags,
    project::{self, Project, Purpose},
};
use crate::{
    config::{self, Config},
    diagnostic::Result,
    gather::{
        Progress,
        cargo::{CargoFlags, Workspace},
    },
    inventory::Resource,
    model::{crd::Crd, diff},
    store::{
        action::{Action, UserFile},
        scaffold,
    },
};

/// A reference is only offered, since the check would ask for a page that nobody has wanted yet.
const REFERENCE: &str = "\
# For an API reference from your doc comments, uncomment this and run `export`.
# [[reference]]
# path = \"docs/api.md\"
";

/// The writes that set the workspace up. `plain` are the flags that a later check gets.
pub fn plan(flags: &Flags, plain: &Flags, progress: Progress) -> Result<Vec<Action>> {
    let workspace = project::open_outside_command(flags)?;
    let root = &workspace.root;
    let given = building::from_flags(&workspace, flags);
    let (project, settings) = match UserFile::read(&root.join(config::FILE), config::FILE)? {
        Some(file) => more_settings(&file, given, plain, progress)?,
        None => first_settings(&workspace, given, plain, progress)?,
    };

    let mut actions = Vec::new();
    if project.config.snapshots && !project.is_within_instas_reach() {
        actions.extend(scaffold::snapshots_member(root)?);
    }
    actions.extend(scaffold::ignore_pending(root)?);
    actions.extend(settings);
    Ok(actions)
}

pub fn without_what_settings_say(flags: &Flags, progress: Progress) -> Flags {
    let CargoFlags { manifest_path, no_default_features, locked, offline, .. } =
        flags.cargo.clone();
    if no_default_features {
        progress("        Note no setting says `--no-default-features`, so give it to each check");
    }
    let cargo =
        CargoFlags { manifest_path, no_default_features, locked, offline, ..CargoFlags::default() };
    Flags { cargo, kubernetes: None, ..flags.clone() }
}

fn first_settings(
    workspace: &Workspace,
    given: Draft,
    plain: &Flags,
    progress: Progress,
) -> Result<(Project, Option<Action>)> {
    let (mut draft, mut project) = building::settle(workspace, given, plain, progress)?;
    let (root, files) = (&workspace.root, survey::files(workspace)?);
    shipped::tell_whose(&project, &files, &mut draft)?;
    for name in &draft.strangers {
        progress(&format!(
            "        Note `{name}` seems to be another project's, so `ignore` names it"
        ));
    }
    project.config.ignore.extend(draft.strangers.clone());
    shipped::propose(&project, &files, &mut draft)?;
    let inventory = project.inventory()?;
    (draft.samples, draft.failing_samples) = survey::samples(root, &files, &inventory);
    draft.release = survey::release(root, &inventory);
    // Naming a function says that the CRD has a webhook, and every rule then relies on that. Where no
    // file shows how the CRDs are shipped, versions that differ can only be meant to have one.
    let ships_no_file = draft.manifests.is_empty() && draft.passed_over.is_empty();
    for (name, path) in
        building::conversion_functions(&project, &inventory, &draft, plain, progress)
    {
        let Some(Resource { crd, .. }) = inventory.get(&name) else { continue };
        if draft.webhooks.contains(&name) || crd.converts_by_webhook() {
            draft.functions.insert(name, path);
        } else if ships_no_file && needs_a_webhook(crd) {
            progress(&format!(
                "        Note `{path}` is taken for the webhook of `{name}`; if none is deployed, remove it from `[conversion]`"
            ));
            draft.functions.insert(name, path);
        } else {
            draft.functions_without_a_webhook.insert(name, path);
        }
    }
    let settings = format!("{draft}\n{REFERENCE}").trim_start().to_owned();
    let action = Action::create(&root.join(config::FILE), config::FILE, settings);
    drop(inventory);
    Ok((project, Some(action)))
}

/// Whether a version lacks a field of another.
fn needs_a_webhook(crd: &Crd) -> bool {
    let mut pairs =
        crd.versions.iter().flat_map(|one| crd.versions.iter().map(move |other| (one, other)));
    pairs.any(|(one, other)| {
        diff::changes(&one.schema, &other.schema).iter().any(|own| own.edit.prunes())
    })
}

/// Adds what the flags say, and the manifests, where the file says nothing of them.
fn more_settings(
    file: &UserFile,
    given: Draft,
    plain: &Flags,
    progress: Progress,
) -> Result<(Project, Option<Action>)> {
    let workspace = Workspace::open(&plain.cargo)?;
    let own = Config::load(&workspace.root, &plain.catalogue)?;
    let above = given.without_what_is_set_in(&own).to_string();
    let config = Config::parse(&(above.clone() + file.text()), &plain.catalogue)?;
    let config = Config { patches: own.patches, ..config };
    let project = Project::from_settings(workspace, config, Purpose::CrdsOnly, progress)?;
    project.inventory()?;

    // A proposal that the user has commented out or edited is not made again.
    let mut draft = Draft::default();
    if !file.text().contains("[[manifest]]") && project.config.manifests.is_empty() {
        shipped::propose(&project, &survey::files(&project.workspace)?, &mut draft)?;
    }
    let below: String = draft.manifests.iter().map(|manifest| format!("\n{manifest}")).collect();
    if above.is_empty() && below.is_empty() {
        return Ok((project, None));
    }
    let text = above + &scaffold::appended(file.text(), &below);
    Ok((project, Some(scaffold::extended(file, &text)?)))
}
